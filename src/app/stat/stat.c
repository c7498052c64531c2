/* countertop stat: a command's counts in one summary, over one run or many. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "app/messages.h"
#include "app/stat/run.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/output.h"
#include "countertop/base/signals.h"
#include "countertop/summary/formats.h"

enum {
    HOOK_POLL_MS = 200
};

struct stat_job {
    struct options options; /* borrows from the user's, with perf's meanings worked in */
    struct arena arena;
    summary_writer *write;
    struct summary_style style;
    enum cpu_grouping cpus_by;
    enum thread_grouping threads_by;
    struct output output;
    bool stale; /* the output holds an earlier result */
    int signals;
    const char *command;
    struct summary summary;
    int status;
};

static bool refuse(struct error *err, const char *cause, const char *remedy)
{
    error_usage(err, "%s", cause);
    return error_remedy(err, "%s", remedy);
}

static bool check_options(const struct options *options, struct error *err)
{
    const struct stat_options *stat = &options->stat;
    const bool repeats = option_was_typed(options, "repeat") && stat->repeat != 1;

    if (!!options->format + !!stat->separator + stat->perf_json > 1)
        return refuse(err, "-f, -x and -j each choose the format", "give one of them");
    if (stat->per_cpu + stat->per_core + stat->per_socket + stat->per_node + stat->per_thread +
            option_was_typed(options, "group-by") >
        1)
        return refuse(err, "-A, --group-by and the --per options exclude each other",
                      "give one of them");
    if (stat->all_user && stat->all_kernel)
        return refuse(err, "--all-user and --all-kernel leave nothing to count",
                      "give one of them");
    if (stat->null && options->syscalls)
        return refuse(err, "-n counts nothing, not even system calls",
                      "leave out -n or --syscalls");
    if (stat->separator && !*stat->separator)
        return refuse(err, "-x needs something to put between the fields", "try -x,");
    if (options->output && stat->log_fd)
        return refuse(err, "-o and --log-fd each say where to write", "give one of them");
    if (stat->intervals && !options->delay_ns)
        return refuse(err, "--interval-count needs intervals", "add -I 1000");
    if (repeats && options->delay_ns)
        return refuse(err, "-I follows one run, and -r sums up several", "give one of them");
    if (repeats && !options->command && !stat->timeout_ns)
        return refuse(err, "-r needs a run that ends", "add a command, or --timeout");
    return true;
}

/* perf wants the cgroup once for each event. */
static bool take_one_cgroup(struct stat_job *job, struct error *err)
{
    char *rest = arena_strdup(&job->arena, job->options.cgroup);

    if (!rest)
        return !job->arena.failed || error_no_memory(err);
    job->options.cgroup = strsep(&rest, ",");
    while (rest)
        if (strcmp(strsep(&rest, ","), job->options.cgroup) != 0)
            return refuse(err, "-G takes one cgroup for all events",
                          "for several, use -a --group-by cgroup");
    return true;
}

/* In perf, -C counts all that runs on those CPUs, and -G comes with -a. */
static bool choose_scope(struct stat_job *job, struct error *err)
{
    struct options *options = &job->options;

    options->all =
        (options->all || options->cpus) && !options->pids && !options->tids && !options->cgroup;
    return take_one_cgroup(job, err);
}

static void choose_parts(struct stat_job *job)
{
    const struct options *options = &job->options;
    const struct stat_options *stat = &options->stat;
    const bool by_cpu = stat->per_cpu || stat->per_core || stat->per_socket || stat->per_node;

    job->cpus_by = stat->per_core     ? GROUP_BY_CORE
                   : stat->per_socket ? GROUP_BY_SOCKET
                   : stat->per_node   ? GROUP_BY_NODE
                                      : GROUP_BY_CPU;
    job->threads_by = (enum thread_grouping)options->group_by;
    /* Each run of a command has new ids. */
    if (options->command && stat->repeat != 1 && !options->pids && !options->tids &&
        (job->threads_by == GROUP_BY_THREAD || job->threads_by == GROUP_BY_PROCESS))
        job->threads_by = GROUP_BY_NAME;
    job->style.parts_only = by_cpu || stat->per_thread || option_was_typed(options, "group-by");
    job->style.parts =
        by_cpu ? entry_kind_of_cpus(job->cpus_by) : entry_kind_of_threads(job->threads_by);
}

static void choose_format(struct stat_job *job)
{
    const struct options *options = &job->options;
    const struct stat_options *stat = &options->stat;
    const char *format = options->format ? options->format : "";

    job->write = stat->separator               ? summary_write_perf_fields
                 : stat->perf_json             ? summary_write_perf_json
                 : strcmp(format, "json") == 0 ? summary_write_json
                 : strcmp(format, "csv") == 0  ? summary_write_csv
                                               : summary_write_text;
    job->style = (struct summary_style){
        .first = true,
        .metrics_only = stat->metrics_only,
        .separator =
            stat->separator && strcmp(stat->separator, "\\t") == 0 ? "\t" : stat->separator,
        .charset = charset_of_locale(),
        .sort = options->sort,
        .top = (size_t)options->top,
        .big_numbers = stat->big_numbers && !stat->plain_numbers,
        .verbose = stat->verbose,
        .each_run = stat->table,
        .times_only = stat->null,
    };
    choose_parts(job);
}

/* A file is emptied only when there is something to put in it, so a typo costs no earlier result.
 */
static bool open_output(struct stat_job *job, struct error *err)
{
    const struct options *options = &job->options;
    const int given = options->output        ? STDOUT_FILENO
                      : options->stat.log_fd ? (int)options->stat.log_fd
                                             : STDERR_FILENO;

    if (options->output && strcmp(options->output, "-") != 0) {
        job->output =
            output_for(file_create(options->output, FILE_APPEND, 0666, err), options->output);
        job->style.first = !options->stat.append || lseek(job->output.fd, 0, SEEK_END) <= 0;
        job->stale = !options->stat.append && !job->output.may_stall;
        return job->output.fd >= 0;
    }
    job->output = output_for(fcntl(given, F_DUPFD_CLOEXEC, 0), "the output");
    return job->output.fd >= 0 || error_system(err, errno, "cannot write to descriptor %d", given);
}

static bool print(struct stat_job *job, const struct summary *summary, double at, struct error *err)
{
    struct buffer text = {.failed = summary->failed};

    if (job->stale && ftruncate(job->output.fd, 0) != 0)
        return file_write_failed(job->output.name, errno, err);
    job->stale = false;
    job->style.at = at;
    job->write(summary, &job->style, &text);
    job->style.first = false;

    const bool ok = output_write(&job->output, &text, err);
    buffer_free(&text);
    return ok;
}

static void note_remedies(struct summary *summary, const struct schema *schema)
{
    for (size_t i = 0; i < schema->event_count; i++) {
        const struct event_info *event = &schema->events[i];

        if ((event->state == EVENT_DENIED || event->state == EVENT_UNAUTHORIZED) && *event->remedy)
            summary_add_note(summary, event->remedy);
    }
}

static void add_run(struct stat_job *job, struct summary *summary, struct run run)
{
    const bool by_cpu = job->style.parts == entry_kind_of_cpus(job->cpus_by);

    run.raw = job->options.raw;
    run.cpus_by = job->style.parts_only && by_cpu ? &job->cpus_by : NULL;
    run.threads_by = job->style.parts_only && !by_cpu ? &job->threads_by : NULL;
    summary->command = job->command;
    summary_add_run(summary, &run);
    note_remedies(summary, run.frame->schema);
}

static bool take_interval(void *context, const struct frame *frame, double at, struct error *err)
{
    const double seconds = (double)frame->interval_ns / NS_PER_SECOND;
    struct summary summary;

    summary_init(&summary);
    add_run(context, &summary,
            (struct run){frame, RUN_INTERVAL, .elapsed = seconds, .user = NAN, .system = NAN,
                         .calls = frame});

    const bool ok = print(context, &summary, at, err);
    summary_free(&summary);
    return ok;
}

static bool run_hook(const char *option, const char *script, struct error *err)
{
    char *const argv[] = {UNCONST(char, "/bin/sh"), UNCONST(char, "-c"), UNCONST(char, script),
                          NULL};
    struct launch launch;

    if (!script)
        return true;
    if (!launch_prepare(&launch, argv, (struct launch_streams){-1, -1, -1, false}, err))
        return false;

    const bool started = launch_release(&launch, err);
    while (started && !launch_check(&launch) && !signals_stop_is_pending())
        poll(&(struct pollfd){.fd = launch.exit_fd, .events = POLLIN}, 1, HOOK_POLL_MS);

    const int status = launch_close(&launch);
    return started &&
           (!status || error_fail(err, "%s ended with status %d: %s", option, status, script));
}

/* A run that was cut short would spoil the mean of the whole ones. */
static void take_run(struct stat_job *job, const struct stat_run *run)
{
    struct summary *summary = &job->summary;

    if (run->interrupted && summary->runs) {
        summary_add_note(summary, "the run that was interrupted is left out");
        return;
    }
    add_run(job, summary,
            (struct run){run->totals, RUN_TOTALS, .elapsed = run->elapsed, .user = run->user,
                         .system = run->system, .calls = run->calls});
    summary->failed_runs += run->status != 0;
}

static bool run_once(struct stat_job *job, bool *interrupted, struct error *err)
{
    const struct stat_options *stat = &job->options.stat;
    struct stat_run run = {
        .options = &job->options,
        .signals = job->signals,
        .take_interval = job->options.delay_ns ? take_interval : NULL,
        .context = job,
    };
    struct rlimit descriptors;

    if (!run_hook("--pre", stat->before, err))
        return false;
    if (stat->sync)
        sync();
    /* The sampler raises the limit, and each run must find it as the first did. */
    getrlimit(RLIMIT_NOFILE, &descriptors);

    const bool ok = stat_run(&run, err);
    setrlimit(RLIMIT_NOFILE, &descriptors);
    if (ok)
        take_run(job, &run);
    frame_unref(run.totals);
    frame_unref(run.calls);
    job->status = run.status ? run.status : job->status;
    *interrupted = run.interrupted;
    return ok && run_hook("--post", stat->after, err);
}

static void add_closing_notes(struct stat_job *job)
{
    struct summary *summary = &job->summary;
    struct buffer note = {0};

    if (job->options.stat.null)
        summary->notes.count = 0; /* they are about counts */
    if (summary->failed_runs && summary->runs > 1)
        buffer_printf(&note, "%" PRIu64 " of the runs failed, the last of them with status %d",
                      summary->failed_runs, job->status);
    else if (summary->failed_runs)
        buffer_printf(&note, "the command ended with status %d", job->status);
    if (note.length)
        summary_add_note(summary, note.data);
    if (job->style.sort && summary_find_named(summary, job->style.sort) < 0) {
        summary_add_note(summary, "--sort names no counter, so the programs go by CPU time");
        job->style.sort = NULL;
    }
    buffer_free(&note);
}

/* Runs that were made are reported even if a later one fails. */
static bool run_and_print(struct stat_job *job, struct error *err)
{
    const struct stat_options *stat = &job->options.stat;
    const bool is_text = job->write == summary_write_text;
    bool interrupted = false;
    struct error later;
    bool ok;

    do
        ok = run_once(job, &interrupted, err);
    while (ok && !interrupted && job->summary.runs != stat->repeat && !signals_stop_is_pending());
    if (!job->summary.runs)
        return false;
    add_closing_notes(job);

    const bool summed_up = !job->options.delay_ns || stat->summary;
    if (summed_up && !print(job, &job->summary, NAN, ok ? err : &later))
        return false;
    /* Scripts read standard error, unless the output goes elsewhere. */
    if (is_text ? !summed_up : job->options.output || stat->log_fd)
        VECTOR_FOR_EACH (note, &job->summary.notes)
            report_warning("%s", *note);
    return ok;
}

int stat_main(const struct options *options)
{
    struct stat_job job = {.options = *options, .output.fd = -1, .signals = -1};
    struct error err;

    if (!option_was_typed(options, "repeat"))
        job.options.stat.repeat = 1;
    job.command = options->command ? options_join(&job.arena, options->command) : "";
    summary_init(&job.summary);
    choose_format(&job);

    const bool ok = check_options(options, &err) && (job.command || error_no_memory(&err)) &&
                    choose_scope(&job, &err) && open_output(&job, &err) &&
                    (job.signals = signals_open(NULL, &err)) >= 0 && run_and_print(&job, &err);
    const int status = ok || err.errnum == EPIPE ? EXIT_OK : report_error(&err);

    summary_free(&job.summary);
    arena_free(&job.arena);
    file_close(&job.signals);
    file_close(&job.output.fd);
    return exit_status_with_command(status, job.status);
}
