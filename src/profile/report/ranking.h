/* Samples added up by some key: one table of a report. Its texts belong to the table or to the
 * session that fed it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/report/detail.h"
#include "profile/symbols/session.h"

/* A sample, with all that is needed to place it. */
struct observation {
    struct session *session;
    struct arena *names; /* the table's */
    const struct sample *sample;
    struct detail detail;
};

struct ranking_key {
    uint64_t function; /* its address, or 0 */
    uint64_t number;
    pid_t pid;
    uint32_t event; /* its index; 0 in a table that is not split by event */
};

/* What only the studies' tables need. */
struct ranking_sums {
    uint64_t samples[TRAIT_COUNT];
    uint64_t branch_events;
    uint64_t timed; /* samples that have a latency */
    uint64_t latency;
    uint64_t longest;
    uint64_t longest_period;
    uint64_t cpus;    /* how many different ones */
    uint64_t threads; /* likewise */
    uint64_t words;   /* a bit for each 8 bytes of a cache line that were touched */
};

struct ranking_row {
    struct ranking_key key;
    const char *name;
    const char *remark; /* such as the object that a function is in; or NULL */
    uint64_t samples;
    uint64_t weight; /* the events that the table ranks by */
    struct ranking_sums *sums;
};

enum measure {
    MEASURE_PID,
    MEASURE_TID,
    MEASURE_TRAIT,
    MEASURE_MISPREDICTION_RATE,
    MEASURE_MEAN_LATENCY,
    MEASURE_LONGEST_LATENCY,
    MEASURE_CPUS,
    MEASURE_THREADS,
    MEASURE_WORDS,
    MEASURE_TOTAL_MS, /* these three take periods for nanoseconds */
    MEASURE_MEAN_MS,
    MEASURE_LONGEST_MS,
};

struct ranking_column {
    const char *key; /* in JSON; NULL ends a list of columns */
    const char *heading;
    enum measure measure;
    enum trait trait;
};

struct ranking_kind {
    const char *name;
    const char *title;
    const char *name_heading;
    const char *remark_key; /* NULL if rows have no remark */
    const char *needs;      /* what a recording lacks if no sample has a place here */
    const struct ranking_column *columns;
    bool by_event; /* each event has rows of its own, since their counts do not add up */
    bool has_sums;
    bool has_no_share; /* its rows count different things */
    bool counts_sharers;
    bool walks_branch_stacks;

    /* Fills in the key, or returns false if the sample does not belong here. */
    bool (*place)(const struct observation *seen, struct ranking_key *key);
    /* Names a row, for its first sample or for each. */
    void (*label)(const struct observation *seen, struct ranking_row *row);
    bool relabels;
    /* Only samples with one of these traits add weight; 0 for all. */
    uint32_t ranks_by;
    /* Whether a finished row is worth showing; NULL for all. */
    bool (*keep)(const struct ranking_row *row);
};

/* NULL if there is none. */
const struct ranking_kind *ranking_kind_find(const char *name);

struct ranking_total {
    uint64_t samples;
    uint64_t weight;
};

struct ranking {
    const struct ranking_kind *kind;
    struct arena arena;
    struct hashmap index;
    uint32_t recent[1024]; /* guesses at a row's index, by a few bits of its key */
    struct hashmap sharers;
    VECTOR(struct ranking_row) rows;
    VECTOR(struct ranking_total) totals; /* by the keys' event; no filter lessens them */
    uint32_t known;                      /* the traits that some sample could have shown */
};

void ranking_init(struct ranking *table, const struct ranking_kind *kind);
void ranking_free(struct ranking *table);

/* False when memory runs out. */
bool ranking_add(struct ranking *table, struct session *session, const struct sample *sample);

/* Keeps the rows that have `filter` in their name or remark, unless it is NULL, and sorts them: by
 * event, then the heaviest first. Add nothing afterwards. */
void ranking_finish(struct ranking *table, const char *filter);

/* Both give NAN for what was not measured. A share is in percent. */
double ranking_share(const struct ranking *table, const struct ranking_row *row);
double ranking_cell(const struct ranking *table, const struct ranking_row *row,
                    const struct ranking_column *column);
