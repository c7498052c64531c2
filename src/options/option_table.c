#include <stddef.h>

#include "countertop/base/limits.h"
#include "countertop/options/options.h"

#define ON(name)    (1U << SUBCOMMAND_##name)
#define FIELD(name) offsetof(struct options, name)

enum {
    COUNTING = ON(MONITOR) | ON(SERVE),
    SCOPED = COUNTING | ON(RECORD) | ON(ENCODE),
    SHOWING = ON(MONITOR) | ON(REPLAY) | ON(ATTACH),
};

static const char *const engines[] = {"auto", "bpf", "tasks", "proc", "none", NULL};
static const char *const frame_formats[] = {"text", "json", "csv", "prometheus", "collectd", NULL};
static const char *const report_formats[] = {"text", "json", "folded", "svg", NULL};
static const char *const call_graphs[] = {"auto", "fp", NULL};
static const char *const plain_formats[] = {"text", "json", NULL};
static const char *const thread_groupings[] = {"thread", "process", "name", "user", "cgroup", NULL};
static const char *const cpu_groupings[] = {"cpu", "core", "socket", "node", "type", NULL};

#define OPTION(letter_, name_, argument_, type_, field_, subcommands_, ...)                        \
    {                                                                                              \
        .section = SECTION, .letter = (letter_), .name = (name_), .argument = (argument_),         \
        .type = OPTION_##type_, .field = FIELD(field_), .subcommands = (subcommands_), __VA_ARGS__ \
    }

/* clang-format off */
const struct option_spec option_table[] = {
#define SECTION "Events"
    OPTION('e', "events", "LIST", LIST, events, SCOPED, .configurable = true,
           .help = "Count these events, in perf's syntax, instead of the default set"),
    OPTION(0, "set", "NAME", LIST, sets, COUNTING | ON(ENCODE), .configurable = true,
           .help = "Count a named set of events and metrics"),
    OPTION(0, "set", "NAME", LIST, sets, ON(RECORD),
           .help = "Sample the events of a named set"),
    OPTION('m', "metric", "NAME=FORMULA", LIST, metrics, COUNTING | ON(ENCODE), .configurable = true,
           .help = "Add a derived column; NAME alone takes a metric of the event list"),
    OPTION(0, "define", "NAME=VALUE", LIST, defines, COUNTING | ON(ENCODE), .configurable = true,
           .help = "Set a constant of a set or formula"),
    OPTION(0, "event-list", "PATH", PATH, event_list, SCOPED | ON(LIST), .configurable = true,
           .help = "Read vendor events from a JSON file, or a directory with a mapfile.csv"),
    OPTION(0, "names", NULL, FLAG, names, ON(LIST),
           .help = "Print only the names, without trying them"),
#undef SECTION
#define SECTION "Scope"
    OPTION('C', "cpus", "LIST", TEXT, cpus, SCOPED,
           .help = "Only these CPUs, as in 0-3,8; combines with the other scopes"),
    OPTION('p', "pid", "LIST", TEXT, pids, SCOPED,
           .help = "Only these processes and their descendants"),
    OPTION('t', "tid", "LIST", TEXT, tids, SCOPED,
           .help = "Only these threads"),
    OPTION('G', "cgroup", "CGROUP", TEXT, cgroup, SCOPED,
           .help = "Only this cgroup and those below it"),
    OPTION('a', "all", NULL, FLAG, all, SCOPED,
           .help = "Everything, even when a command is given"),
#undef SECTION
#define SECTION "Counting"
    OPTION('d', "delay", "SECONDS", SECONDS, delay_ns, COUNTING, .configurable = true,
           .least = MIN_DELAY_MS / 1000.0, .most = MAX_DELAY_MS / 1000.0,
           .help = "Time between readings, from 0.01 to 3600 (default 1)"),
    OPTION('I', "interval", "MS", MILLISECONDS, delay_ns, COUNTING,
           .least = MIN_DELAY_MS, .most = MAX_DELAY_MS,
           .help = "The same in milliseconds"),
    OPTION('n', "frames", "N", INTEGER, frames, SHOWING | ON(SERVE), .least = 1, .most = 1e15,
           .help = "Stop after N frames"),
    OPTION(0, "disabled", NULL, FLAG, disabled, COUNTING, .configurable = true,
           .help = "Start with all counters disabled"),
    OPTION(0, "engine", "ENGINE", CHOICE, engine, COUNTING, .configurable = true, .choices = engines,
           .help = "How threads are counted"),
#undef SECTION
#define SECTION "Output"
    OPTION('b', "batch", NULL, FLAG, batch, SHOWING,
           .help = "Print frames instead of showing the screen"),
    OPTION('f', "format", "FORMAT", TEXT, format, SHOWING, .choices = frame_formats,
           .help = "Print frames in this format; implies -b"),
    OPTION('f', "format", "FORMAT", TEXT, format, ON(REPORT), .choices = report_formats,
           .help = "Write the report in this format"),
    OPTION('f', "format", "FORMAT", TEXT, format, ON(CTL), .choices = plain_formats,
           .help = "Print the counters in this format"),
    OPTION('o', "output", "FILE", PATH, output, SHOWING | ON(REPORT),
           .help = "Write to this file instead of standard output"),
    OPTION(0, "log", "FILE", PATH, log, SHOWING | ON(SERVE), .configurable = true,
           .help = "Also append every frame to this file, as JSON"),
    OPTION(0, "series", "KEY", LIST, series, SHOWING, .configurable = true,
           .help = "Prometheus and collectd: add series by cgroup, or by process (its name)"),
    OPTION(0, "series-limit", "N", INTEGER, series_limit, SHOWING, .configurable = true,
           .least = 1, .most = 100000,
           .help = "At most N cgroups and N names get series of their own"),
    OPTION(0, "collectd-plugin", "NAME", TEXT, collectd_plugin, SHOWING, .configurable = true,
           .help = "The plugin name in collectd identifiers (default countertop)"),
    OPTION(0, "collectd-raw", NULL, FLAG, collectd_raw, SHOWING, .configurable = true,
           .help = "Also give collectd the raw count, time enabled and time running"),
#undef SECTION
#define SECTION "Rows and columns"
    OPTION(0, "group-by", "KEY", CHOICE, group_by, SHOWING, .configurable = true,
           .choices = thread_groupings, .help = "Sum threads by this key"),
    OPTION(0, "cpus-by", "KEY", CHOICE, cpus_by, SHOWING, .configurable = true,
           .choices = cpu_groupings, .help = "Sum CPUs by this key"),
    OPTION(0, "sort", "COLUMN", TEXT, sort, SHOWING, .configurable = true,
           .help = "Sort by this column, largest first"),
    OPTION(0, "invert", NULL, FLAG, invert, SHOWING, .configurable = true,
           .help = "Invert the order"),
    OPTION(0, "filter", "TEXT", TEXT, filter, SHOWING | ON(REPORT),
           .help = "Only threads that match by name, id, user or cgroup"),
    OPTION(0, "top", "N", INTEGER, top, SHOWING | ON(REPORT), .configurable = true,
           .least = 1, .most = 1e9, .help = "Print only the first N rows"),
    OPTION(0, "totals", NULL, FLAG, totals, SHOWING, .configurable = true,
           .help = "Show totals instead of rates"),
    OPTION(0, "raw", NULL, FLAG, raw, SHOWING, .configurable = true,
           .help = "Show counts as they were read, not scaled for multiplexing"),
    OPTION(0, "by-counter", NULL, FLAG, by_counter, SHOWING, .configurable = true,
           .help = "Show one row for each counter"),
    OPTION(0, "hide-zero", NULL, FLAG, hide_zero, SHOWING | ON(CTL), .configurable = true,
           .help = "In a list of counters, leave out those that are 0"),
#undef SECTION
#define SECTION "Screen"
    OPTION(0, "snapshot-dir", "DIR", PATH, snapshot_dir, SHOWING, .configurable = true,
           .help = "Save snapshots here instead of in the current directory"),
    OPTION(0, "ascii", NULL, FLAG, ascii, SHOWING, .configurable = true,
           .help = "Use only ASCII"),
    OPTION(0, "no-color", NULL, FLAG, no_color, SHOWING, .configurable = true,
           .help = "Use no colour, as with NO_COLOR"),
    OPTION(0, "no-mouse", NULL, FLAG, no_mouse, SHOWING, .configurable = true,
           .help = "Leave the mouse to the terminal"),
    OPTION(0, "history", "MIB", INTEGER, history_mib, SHOWING | ON(SERVE), .configurable = true,
           .least = 1, .most = 65536, .help = "Keep past frames in at most this much memory"),
    OPTION(0, "speed", "FACTOR", REAL, speed, ON(REPLAY), .least = 0.01, .most = 10000,
           .help = "Play this many times as fast as it was logged"),
    OPTION(0, "at", "TIME", TEXT, at, ON(REPLAY),
           .help = "Start at this time of the log"),
    OPTION(0, "from", "TIME", TEXT, from, ON(REPLAY),
           .help = "Leave out the frames before this time; with --totals, sum the rest"),
    OPTION(0, "to", "TIME", TEXT, to, ON(REPLAY),
           .help = "Leave out the frames after this time"),
#undef SECTION
#define SECTION "Service"
    OPTION(0, "socket", "PATH", PATH, socket, COUNTING | ON(ATTACH) | ON(CTL),
           .help = "The Unix socket to serve on, or to connect to"),
    OPTION(0, "group", "NAME", TEXT, group, COUNTING, .configurable = true,
           .help = "Let this group use the socket too"),
#undef SECTION
#define SECTION "Sampling"
    OPTION('c', "period", "N", INTEGER, period, ON(RECORD), .least = 1, .most = 1e15,
           .help = "Take a sample every N events"),
    OPTION('F', "frequency", "HZ", INTEGER, frequency, ON(RECORD), .least = 1, .most = 1e9,
           .help = "Take about this many samples a second"),
    OPTION(0, "study", "NAME", TEXT, study, ON(RECORD) | ON(ENCODE) | ON(REPORT),
           .help = "Sample what answers one kind of question"),
    OPTION(0, "time", "SECONDS", SECONDS, time_ns, ON(RECORD), .least = 0.001, .most = 1e9,
           .help = "Stop after this long"),
    OPTION('g', "call-chains", NULL, FLAG, call_chains, ON(RECORD),
           .help = "Record call chains"),
    OPTION(0, "no-call-chains", NULL, FLAG, no_call_chains, ON(RECORD),
           .help = "Record none, even if the study would"),
    OPTION(0, "call-graph", "METHOD", TEXT, call_graph, ON(RECORD), .choices = call_graphs,
           .help = "Find callers by unwinding, or by frame pointers alone"),
    OPTION(0, "stack-size", "KIB", INTEGER, stack_kib, ON(RECORD), .least = 1, .most = 64,
           .help = "Unwind from this much of each stack (default up to 32)"),
    OPTION(0, "ring-pages", "N", INTEGER, ring_pages, ON(RECORD), .least = 1, .most = 1 << 20,
           .help = "The size of each CPU's buffer, a power of two"),
    OPTION('o', "output", "FILE", PATH, output, ON(RECORD),
           .help = "Record to this file (default countertop.data)"),
    OPTION(0, "force", NULL, FLAG, force, ON(RECORD),
           .help = "Overwrite the file if it exists"),
    OPTION('i', "input", "FILE", PATH, input, ON(REPORT),
           .help = "Read this recording (default countertop.data)"),
    OPTION(0, "by", "KEY", TEXT, by, ON(REPORT),
           .help = "Count samples by function, thread, cpu, event, page or line"),
    OPTION('e', "event", "NAME", TEXT, only_event, ON(REPORT),
           .help = "Only the samples of this event"),
#undef SECTION
#define SECTION "General"
    OPTION(0, "config", "FILE", PATH, config, EVERY_SUBCOMMAND,
           .help = "Read defaults from this file instead of the usual one"),
    OPTION('h', "help", NULL, FLAG, help, EVERY_SUBCOMMAND,
           .help = "Show the options and exit"),
    OPTION('V', "version", NULL, FLAG, version, EVERY_SUBCOMMAND,
           .help = "Show the version and exit"),
#undef SECTION
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);
_Static_assert(COUNT_OF(option_table) <= MAX_OPTIONS, "struct options has no room for these");
