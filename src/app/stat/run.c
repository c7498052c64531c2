#include "app/stat/run.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/sources/live_source.h"
#include "app/stat/events.h"
#include "countertop/base/clock.h"
#include "countertop/frame/sum.h"

#define NEVER UINT64_MAX

/* An engine without BPF finds new threads only when it reads. With it, reading is just a cost. */
#define SEARCHING_DELAY_NS (100 * NS_PER_MS)
#define RESTFUL_DELAY_NS   NS_PER_SECOND

struct running {
    struct stat_run *run;
    struct source *source;
    struct sum *calls; /* a frame has no totals of them; NULL until there are any */
    uint64_t enable_at, timeout_at;
    uint64_t counted_ns;
    uint64_t intervals;
    bool waiting; /* for the counters to be enabled, under -D */
    bool stopped; /* by us, and not by the command's end */
};

static void send_command(struct running *running, struct command command)
{
    struct error ignored;

    running->source->ops->command(running->source, &command, &ignored);
}

static void stop(struct running *running)
{
    running->stopped = true;
    running->timeout_at = NEVER;
    send_command(running, (struct command){.kind = COMMAND_FINISH});
}

/* The terminal sends Ctrl-C to the command too, which decides for itself whether that ends it. */
static void take_signals(struct running *running)
{
    struct signalfd_siginfo signal;

    while (read(running->run->signals, &signal, sizeof signal) > 0) {
        running->run->interrupted = true;
        if (!running->run->options->command || signal.ssi_code != SI_KERNEL ||
            signal.ssi_signo == SIGHUP)
            stop(running);
    }
}

static void await_update(struct running *running)
{
    const uint64_t now_ns = clock_monotonic_ns();
    const uint64_t until_ns = MIN(running->enable_at, running->timeout_at);
    struct pollfd waits[] = {
        {.fd = running->source->fd, .events = POLLIN},
        {.fd = running->run->signals, .events = POLLIN},
    };

    if (now_ns >= running->enable_at) {
        running->enable_at = NEVER;
        send_command(running, (struct command){.kind = COMMAND_RESET, .target = BUSY_COLUMN_NAME});
        send_command(running, (struct command){.kind = COMMAND_ENABLE, .ticket = 1});
    } else if (now_ns >= running->timeout_at) {
        stop(running);
    } else {
        const uint64_t wait_ms = (until_ns - now_ns) / NS_PER_MS + 1;

        poll(waits, COUNT_OF(waits), until_ns == NEVER ? -1 : (int)MIN(wait_ms, INT32_MAX));
    }
}

static bool scope_has_ended(const struct scope *scope)
{
    if (scope->kind != SCOPE_PROCESSES && scope->kind != SCOPE_THREADS)
        return false;
    for (size_t i = 0; i < scope->id_count; i++)
        if (kill(scope->ids[i], 0) == 0 || errno != ESRCH)
            return false;
    return true;
}

static bool add_calls(struct running *running, const struct frame *frame, struct error *err)
{
    if (frame->syscalls == QUALITY_ABSENT)
        return true;
    running->calls = running->calls ?: sum_new();
    return running->calls ? sum_add(running->calls, frame, err) : error_no_memory(err);
}

static bool take_frame(struct running *running, const struct frame *frame, struct error *err)
{
    struct stat_run *run = running->run;
    const struct options *options = run->options;

    if (!run->totals && !run->take_interval && frame->schema->engine == ENGINE_BPF)
        send_command(running,
                     (struct command){.kind = COMMAND_SET_DELAY, .delay_ns = RESTFUL_DELAY_NS});
    frame_unref(run->totals);
    run->totals = frame;
    if (!options->command && scope_has_ended(running->source->scope))
        stop(running);
    if (running->waiting)
        return true;
    running->counted_ns += frame->interval_ns;
    if (!add_calls(running, frame, err))
        return false;
    if (!run->take_interval ||
        (options->stat.intervals && running->intervals == options->stat.intervals))
        return true;
    if (++running->intervals == options->stat.intervals)
        stop(running);
    return run->take_interval(run->context, frame, (double)running->counted_ns / NS_PER_SECOND,
                              err);
}

static bool read_to_the_end(struct running *running, struct error *err)
{
    struct update update;

    do {
        take_signals(running);
        running->source->ops->next(running->source, &update);
        if (update.kind == UPDATE_NONE)
            await_update(running);
        else if (update.kind == UPDATE_FRAME && !take_frame(running, update.frame, err))
            return false;
        else if (update.kind == UPDATE_REPLY && update.ticket)
            running->waiting = false;
    } while (update.kind != UPDATE_END);
    *err = update.message;
    return !update.failed && (running->run->totals || error_fail(err, "nothing was counted"));
}

/* Under -D the kernel's two times would cover more than the counts do. */
static void take_times(const struct running *running)
{
    const struct launch *command = live_source_command(running->source);
    struct stat_run *run = running->run;

    run->elapsed = (double)running->counted_ns / NS_PER_SECOND;
    run->user = run->system = NAN;
    if (!command || !command->ended || run->options->stat.wait_ns)
        return;
    run->elapsed = (double)(command->ended_ns - command->started_ns) / NS_PER_SECOND;
    if (running->source->scope->kind != SCOPE_COMMAND)
        return;
    run->user = (double)command->user_ns / NS_PER_SECOND;
    run->system = (double)command->system_ns / NS_PER_SECOND;
}

bool stat_run(struct stat_run *run, struct error *err)
{
    const struct stat_options *stat = &run->options->stat;
    struct options options = *run->options;

    options.delay_ns = options.delay_ns ? options.delay_ns : SEARCHING_DELAY_NS;
    options.no_command_lines = true;
    options.disabled = stat->wait_ns;
    options.engine = stat->null ? ENGINE_PROC : options.engine;

    struct running running = {
        .run = run,
        .source = live_source_open_choosing(&options, stat_choose_events, err),
        .waiting = stat->wait_ns,
    };
    if (!running.source)
        return false;

    const uint64_t now_ns = clock_monotonic_ns();
    running.enable_at = stat->wait_ns ? now_ns + stat->wait_ns : NEVER;
    running.timeout_at = stat->timeout_ns ? now_ns + stat->wait_ns + stat->timeout_ns : NEVER;

    const bool ok = read_to_the_end(&running, err) &&
                    (!running.calls || (run->calls = sum_frame(running.calls, err)));
    sum_free(running.calls);
    take_times(&running);
    run->status = running.source->ops->close(running.source);
    /* It ended as it was told to. */
    if (running.stopped && !run->interrupted && run->status == LAUNCH_SIGNALLED + SIGTERM)
        run->status = 0;
    return ok;
}
