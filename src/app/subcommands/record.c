/* countertop record: samples into a file. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "app/choose.h"
#include "app/exit_status.h"
#include "app/messages.h"
#include "app/progress.h"
#include "app/sources/command_run.h"
#include "app/subcommands/record_file.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/number.h"
#include "countertop/base/signals.h"
#include "countertop/kernel/access.h"
#include "countertop/kernel/hotplug.h"
#include "countertop/profile/collector.h"
#include "countertop/profile/recording_writer.h"
#include "countertop/profile/study.h"

/* The longest that a sample waits for the file, and so the most that SIGKILL can take. */
#define TICK_NS (250 * NS_PER_MS)
/* The kernel does not tell when a cgroup is made, so this is the most of one that can be missed. */
#define CGROUP_TICK_NS (20 * NS_PER_MS)

struct recorder {
    const struct options *options;
    struct scope scope;
    struct resolver *resolver;
    struct study *study; /* NULL if the user chose the events */

    struct command_run command;
    int signal_fd;
    struct hotplug *hotplug;
    struct collector *collector;
    struct recording_writer *writer;
    struct buffer records;
    struct record_file file;
    struct progress progress;

    uint64_t start_ns;
    bool command_ended; /* by itself, rather than because the recording did */
};

static bool names_events(const struct options *options)
{
    return options->events.count || options->sets.count;
}

static const char *study_name(const struct options *options)
{
    return names_events(options) ? NULL : options->study ?: "default";
}

static bool wants_frame_pointers(const struct options *options)
{
    return options->call_graph && strcmp(options->call_graph, "fp") == 0;
}

static bool check_options(const struct options *options, struct error *err)
{
    if (options->period && options->frequency)
        return error_usage(err, "-c and -F exclude each other: give a period or a frequency");
    if (options->study && names_events(options))
        return error_usage(err, "--study and %s exclude each other: a study chooses its events",
                           options->events.count ? "-e" : "--set");
    if (options->stack_kib && wants_frame_pointers(options))
        return error_usage(err, "--stack-size is for unwinding: --call-graph fp copies no stack");
    if (options->ring_pages & (options->ring_pages - 1))
        return error_usage(err, "--ring-pages must be a power of two, not %" PRIu64,
                           options->ring_pages);
    return true;
}

static enum call_graph choose_call_graph(const struct recorder *recorder)
{
    const struct options *options = recorder->options;
    const bool wanted = options->call_chains || options->call_graph || options->stack_kib ||
                        (recorder->study && study_wants_call_chains(recorder->study));

    if (!wanted || options->no_call_chains)
        return CALL_GRAPH_NONE;
    return wants_frame_pointers(options) ? CALL_GRAPH_FP : CALL_GRAPH_AUTO;
}

static bool make_plan(struct recorder *recorder, const struct selection *selection,
                      struct error *err)
{
    const struct options *options = recorder->options;
    const struct sampling_request request = {
        .period = options->period,
        .frequency = options->frequency,
        .call_graph = choose_call_graph(recorder),
        .times_waits = recorder->study && study_times_waits(recorder->study),
        .per_task = recorder->scope.kind != SCOPE_SYSTEM && recorder->scope.kind != SCOPE_CGROUP,
    };

    return collector_choose(recorder->collector, selection, &request, err);
}

/* A set whose events only feed its metrics, as topdown's do, has nothing to sample. */
static bool has_own_events(const struct options *options, const struct selection *selection,
                           struct error *err)
{
    return VECTOR_FIND(event, &selection->events, !event->label.hidden) || !options->sets.count ||
           error_fail(err, "set '%s' cannot be sampled, since its columns are ratios of counts",
                      options->sets.items[0]);
}

static bool plan_events(struct recorder *recorder, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    const bool ok =
        choose_events(recorder->options, recorder->resolver, &recorder->scope, &selection, err) &&
        has_own_events(recorder->options, &selection, err) && make_plan(recorder, &selection, err);

    /* If none is left, the first refusal is the error. */
    for (size_t i = ok ? 0 : 1; collector_refusal(recorder->collector, i); i++)
        report_error(collector_refusal(recorder->collector, i));

    AUTO(buffer_free) struct buffer moot = {0};
    VECTOR_FOR_EACH (event, &selection.events)
        event_tell_moot_modifiers(event, USE_SAMPLED, &moot);
    if (ok && moot.length)
        report_warning("%s", moot.data);
    return ok;
}

/* A PMU that is there may still refuse to sample, so each variant that fits is tried in turn. */
static bool plan_study(struct recorder *recorder, struct error *err)
{
    recorder->study = study_open(study_name(recorder->options), err);
    if (!recorder->study)
        return false;
    if (study_times_waits(recorder->study) &&
        (recorder->options->period || recorder->options->frequency))
        return error_usage(err, "the study '%s' times every wait, so it takes neither -c nor -F",
                           recorder->options->study);
    for (bool tried = false;; tried = true) {
        AUTO(selection_free) struct selection selection = {0};
        struct error unfit;
        const bool fits = study_next(recorder->study, recorder->resolver, &selection, &unfit);
        const bool planned = fits && make_plan(recorder, &selection, err);

        if (planned && !collector_refusal(recorder->collector, 0))
            return true;
        if (planned)
            *err = *collector_refusal(recorder->collector, 0);
        if (!fits && !tried)
            *err = unfit;
        if (!fits)
            return false;
    }
}

static bool prepare(struct recorder *recorder, struct error *err)
{
    const struct options *options = recorder->options;
    const struct collector_request request = {
        .ring_size = (size_t)options->ring_pages * (size_t)sysconf(_SC_PAGESIZE),
        .stack_copy = (uint32_t)options->stack_kib << 10,
    };

    if (!check_options(options, err) || !scope_from_options(options, &recorder->scope, err) ||
        !(recorder->resolver = resolver_open(options->event_list, err)) ||
        !(recorder->collector = collector_new(&recorder->scope, err)) ||
        !command_run_prepare(&recorder->command, options, false, &recorder->scope, err))
        return false;
    access_raise_descriptor_limit();
    if (!(names_events(options) ? plan_events : plan_study)(recorder, err))
        return false;

    recorder->hotplug = hotplug_open();
    return collector_open(recorder->collector, request, err);
}

static bool start(struct recorder *recorder, struct error *err)
{
    struct buffer *records = &recorder->records;
    struct update failure;

    recorder->signal_fd = signals_open(NULL, err);
    if (recorder->signal_fd < 0)
        return false;
    recorder->writer = recording_writer_open(recorder->collector, &recorder->scope,
                                             recorder->options->command_line,
                                             study_name(recorder->options), records, err);
    if (!recorder->writer)
        return false;

    const size_t tasks_at = records->length;
    recorder->start_ns = collector_start(recorder->collector, records);
    if (command_run_advance(&recorder->command, &failure)) {
        *err = failure.message;
        return false;
    }

    /* A busy host has hundreds of containers, which mostly outlive the recording. */
    if (recorder->scope.kind != SCOPE_SYSTEM)
        recording_save_symbols(recorder->writer, records, tasks_at);
    return record_file_write(&recorder->file, records, err);
}

static bool write_round(struct recorder *recorder, struct error *err)
{
    if (!recorder->records.length && !recorder->records.failed)
        return true;
    recording_end_round(recorder->writer, &recorder->records);
    return record_file_write(&recorder->file, &recorder->records, err);
}

static void describe_progress(const struct recorder *recorder, struct buffer *out)
{
    const struct ring_counts counts = collector_counts(recorder->collector);

    buffer_printf(out, "%.1f s, %sB, %" PRIu64 " samples, %" PRIu64 " lost",
                  (double)(clock_monotonic_ns() - recorder->start_ns) / NS_PER_SECOND,
                  number_shorten((double)recorder->file.size).text, counts.samples, counts.lost);
    if (counts.throttled)
        buffer_printf(out, ", throttled %" PRIu64 " times", counts.throttled);
}

static void show_progress(struct recorder *recorder)
{
    AUTO(buffer_free) struct buffer line = {0};

    buffer_puts(&line, "recording: ");
    describe_progress(recorder, &line);
    progress_show(&recorder->progress, buffer_text(&line));
}

static void follow_cpus(struct recorder *recorder)
{
    struct cpuset changed = {0};
    struct error err;

    hotplug_drain(recorder->hotplug, &changed);
    if (!collector_follow_cpus(recorder->collector, &changed, &recorder->records, &err))
        report_warning("a CPU that came online is not sampled: %s", err.cause);
}

static bool run(struct recorder *recorder, struct error *err)
{
    enum {
        SAMPLES,
        SIGNALS,
        COMMAND,
        HOTPLUG
    };
    struct pollfd watched[] = {
        [SAMPLES] = {collector_fd(recorder->collector), POLLIN, 0},
        [SIGNALS] = {recorder->signal_fd, POLLIN, 0},
        [COMMAND] = {recorder->options->command ? recorder->command.launch.exit_fd : -1, POLLIN, 0},
        [HOTPLUG] = {hotplug_fd(recorder->hotplug), POLLIN, 0},
    };
    const uint64_t limit = recorder->options->time_ns;
    const uint64_t end = limit ? recorder->start_ns + limit : UINT64_MAX;
    const uint64_t longest_wait = recorder->scope.kind == SCOPE_CGROUP ? CGROUP_TICK_NS : TICK_NS;
    uint64_t tick = recorder->start_ns + TICK_NS;

    if (collector_awaits_names(recorder->collector))
        report_warning("no process is named %s yet; it will be sampled when it starts",
                       recorder->scope.names[0]);
    for (uint64_t now; (now = clock_monotonic_ns()) < end;) {
        if (now >= tick || watched[HOTPLUG].revents) {
            tick = now + TICK_NS;
            follow_cpus(recorder);
            if (!collector_follow_names(recorder->collector, &recorder->records, err))
                report_warning("a new process is not sampled: %s", err->cause);
            show_progress(recorder);
        }

        const uint64_t wait_ns = MIN(MIN(tick, end) - now, longest_wait);
        if (poll(watched, COUNT_OF(watched), (int)(wait_ns / NS_PER_MS) + 1) < 0 && errno != EINTR)
            return error_system(err, errno, "cannot wait for samples");

        recorder->command_ended = watched[COMMAND].revents && !watched[SIGNALS].revents;
        if (watched[COMMAND].revents || watched[SIGNALS].revents)
            break;
        if (!collector_follow_cgroup(recorder->collector, &recorder->records, err))
            report_warning("the cgroup was made again, and is not sampled: %s", err->cause);
        collector_drain(recorder->collector, &recorder->records);
        if (!write_round(recorder, err))
            return false;
        if (!recorder->options->command && collector_is_deserted(recorder->collector))
            break;
    }
    return true;
}

static void lay_out_file(struct recorder *recorder)
{
    AUTO(buffer_free) struct buffer head = {0};
    AUTO(buffer_free) struct buffer tail = {0};
    struct error err;

    recording_lay_out(recorder->writer, recorder->file.size, &head, &tail);
    if (!record_file_rewrite(&recorder->file, &head, &tail, &err))
        report_warning("the recording is whole, but keeps the pipe layout, which some versions of "
                       "perf cannot read: %s",
                       err.cause);
}

/* Having no samples must not pass for the event not happening. Fails if none of them ran. */
static bool check_events_ran(const struct recorder *recorder, struct error *err)
{
    const char *name;
    bool any_ran = false;

    for (size_t i = 0; (name = collector_event(recorder->collector, i)); i++) {
        const bool ran = !collector_never_ran(recorder->collector, i);

        any_ran |= ran;
        if (ran)
            continue;
        error_fail(err, "%s was never on a counter, and so has no samples", name);
        error_remedy(err, "sample fewer events, end other users of the PMU, or choose the CPUs and "
                          "core type that the work runs on");
        if (any_ran || collector_event(recorder->collector, i + 1))
            report_error(err);
    }
    return any_ran;
}

static bool finish(struct recorder *recorder, struct error *err)
{
    const uint64_t duration = clock_monotonic_ns() - recorder->start_ns;
    AUTO(buffer_free) struct buffer summary = {0};

    collector_stop(recorder->collector, &recorder->records);
    if (!write_round(recorder, err))
        return false;
    recording_end(&recorder->records, duration);
    if (!record_file_write(&recorder->file, &recorder->records, err))
        return false;

    if (!recorder->file.is_stream)
        lay_out_file(recorder);
    describe_progress(recorder, &summary);
    report_warning("recorded %s%s to %s: %s", collector_event(recorder->collector, 0),
                   collector_event(recorder->collector, 1) ? " and more" : "",
                   recorder->file.output.name, buffer_text(&summary));
    if (collector_gap_ns(recorder->collector))
        report_warning(GAP_WARNING, (double)collector_gap_ns(recorder->collector) / NS_PER_MS);
    if (collector_counts(recorder->collector).lost)
        report_warning("the recorder fell behind: sample less often%s or give more --ring-pages",
                       choose_call_graph(recorder) == CALL_GRAPH_AUTO ? ", use --call-graph fp,"
                                                                      : "");
    return check_events_ran(recorder, err);
}

static bool record(struct recorder *recorder, struct error *err)
{
    const struct options *options = recorder->options;
    struct error later;

    if (!record_file_open(&recorder->file, options->output ?: DEFAULT_RECORDING, options->force,
                          err))
        return false;

    recorder->progress.aside = recorder->options->command;

    bool ok = start(recorder, err) && run(recorder, err);
    progress_clear(&recorder->progress);
    ok = ok && finish(recorder, err);
    return record_file_close(&recorder->file, ok ? err : &later) && ok;
}

int record_main(const struct options *options)
{
    struct recorder recorder = {.options = options, .signal_fd = -1};
    struct error err;
    const bool ok = prepare(&recorder, &err) && record(&recorder, &err);
    const int status = ok ? EXIT_OK : report_error(&err);

    collector_close(recorder.collector);

    /* The status of a command that we stop is only our doing. */
    const bool ended_by_itself = recorder.command_ended || recorder.command.launch.ended;
    const int command_status = command_run_close(&recorder.command);

    hotplug_close(recorder.hotplug);
    file_close(&recorder.signal_fd);
    recording_writer_close(recorder.writer);
    buffer_free(&recorder.records);
    resolver_close(recorder.resolver);
    scope_free(&recorder.scope);
    study_close(recorder.study);
    return exit_status_with_command(status, ended_by_itself ? command_status : EXIT_OK);
}
