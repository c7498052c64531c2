/* The command line. One table drives parsing, the configuration file, help, the manual and
 * completion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/error.h"
#include "countertop/base/vector.h"

enum subcommand_id {
    SUBCOMMAND_MONITOR,
    SUBCOMMAND_STAT,
    SUBCOMMAND_DIFF,
    SUBCOMMAND_LIST,
    SUBCOMMAND_ENCODE,
    SUBCOMMAND_DOCTOR,
    SUBCOMMAND_REPLAY,
    SUBCOMMAND_RECORD,
    SUBCOMMAND_REPORT,
    SUBCOMMAND_SERVE,
    SUBCOMMAND_ATTACH,
    SUBCOMMAND_CTL,
    SUBCOMMAND_COUNT,
};

struct subcommand {
    const char *name; /* "" for the monitor itself */
    const char *synopsis;
    const char *summary;
    size_t min_operands, max_operands;
    const char *needs; /* what its first operand is */
    bool takes_command;
    bool like_perf; /* the command needs no --, and perf's other options are refused by name */
};

extern const struct subcommand subcommands[SUBCOMMAND_COUNT];

typedef VECTOR(const char *) text_list;

enum {
    MAX_OPTIONS = 192,
    EVERY_SUBCOMMAND = (1U << SUBCOMMAND_COUNT) - 1,
};

/* What was not given is NULL, 0 or false. A choice is its index in the option's `choices`. */
struct options {
    struct arena arena;
    bool given[MAX_OPTIONS]; /* on the command line, by row of the table */
    enum subcommand_id subcommand;
    text_list operands;
    char *const *command;     /* what follows `--`, ending in NULL */
    const char *command_line; /* all of it, quoted as for a shell */

    text_list events;
    text_list event_filters;
    text_list filtered_events; /* for each of those, the item of `events` that it follows */
    text_list sets;
    text_list metrics;
    text_list defines;
    const char *event_list;

    const char *cpus;
    const char *pids;
    const char *tids;
    const char *cgroup;
    bool all;

    uint64_t delay_ns;
    uint64_t frames;
    bool disabled;
    bool no_command_lines;
    bool syscalls;
    double budget;   /* in percent; 0 if it is off */
    uint32_t engine; /* enum engine_kind */

    bool batch;
    const char *format;
    const char *output;
    const char *log;
    const char *store;
    uint64_t store_bytes;
    uint64_t store_age_ns;
    const char *collectd_plugin;
    bool collectd_raw;
    text_list series;
    uint64_t series_limit;

    uint32_t group_by; /* enum thread_grouping */
    uint32_t cpus_by;  /* enum cpu_grouping */
    const char *sort;
    bool invert;
    const char *filter;
    uint64_t top;
    bool totals;
    bool raw;
    bool tree;
    bool show_commands;
    bool by_counter;
    bool hide_zero;

    const char *snapshot_dir;
    bool ascii;
    bool no_color;
    bool no_mouse;
    uint64_t history_mib;

    double speed;
    const char *at;
    const char *from;
    const char *to;

    const char *socket;
    const char *group;

    uint64_t period;
    uint64_t frequency;
    const char *study;
    uint64_t time_ns;
    bool force;
    bool call_chains;
    bool no_call_chains;
    const char *call_graph;
    uint64_t stack_kib;
    uint64_t ring_pages;
    const char *input;
    const char *by;
    const char *only_event;

    struct stat_options {
        uint64_t repeat;
        uint64_t detail;
        uint64_t intervals;
        uint64_t wait_ns;
        uint64_t timeout_ns;
        uint64_t log_fd;
        text_list metrics;
        const char *separator;
        const char *before;
        const char *after;
        bool topdown, null, sync, all_user, all_kernel;
        bool per_cpu, per_core, per_socket, per_node, per_thread;
        bool perf_json, append, summary, table, metrics_only, big_numbers, plain_numbers, verbose;
    } stat;

    double fail_above;

    bool names;
    const char *config;
    bool help;
    bool version;
};

enum option_type {
    OPTION_FLAG,         /* bool */
    OPTION_TALLY,        /* uint64_t: how often the flag was given */
    OPTION_TEXT,         /* const char *; one of `choices`, if it has any */
    OPTION_PATH,         /* const char * */
    OPTION_LIST,         /* text_list: it may be repeated */
    OPTION_CHOICE,       /* uint32_t */
    OPTION_INTEGER,      /* uint64_t */
    OPTION_REAL,         /* double */
    OPTION_LIMIT,        /* likewise, and 0 for "off" */
    OPTION_SECONDS,      /* uint64_t nanoseconds */
    OPTION_MILLISECONDS, /* likewise */
    OPTION_DURATION,     /* likewise, from seconds or a unit: 14d */
    OPTION_BYTES,        /* uint64_t, perhaps with a unit: 2G */
};

struct option_spec {
    const char *section; /* its heading in help; rows of one section stand together */
    const char *name;
    const char *argument; /* NULL for a flag */
    const char *help;
    const char *const *choices; /* ending in NULL */
    size_t field;               /* its offset in struct options */
    double least, most;         /* of a number, in the unit that the user writes */
    enum option_type type;
    unsigned subcommands; /* a bit for each subcommand_id that takes it */
    char letter;
    bool configurable; /* the configuration file may set it */
};

extern const struct option_spec option_table[];
extern const size_t option_count;

static inline bool option_taken_by(const struct option_spec *option, enum subcommand_id subcommand)
{
    return option->subcommands & 1u << subcommand;
}

/* Call options_free() whatever the result. Borrows `argv`. */
bool options_parse(int argc, char *argv[], struct options *out, struct error *err);
void options_free(struct options *options);

/* Checks and stores a value, which is copied. A flag takes NULL, or yes/no, true/false, on/off,
 * 1/0. The error does not name the option. */
bool option_apply(struct options *options, const struct option_spec *option, const char *value,
                  struct error *err);

/* The words as one line, quoted as for a shell; NULL when memory runs out. */
const char *options_join(struct arena *arena, char *const argv[]);

/* Whether the command line, and not the configuration, set the option of this name. */
bool option_was_typed(const struct options *options, const char *name);
