#include "app/sources/live_source.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/epoll.h>

#include "app/batch/batch.h"
#include "app/choose.h"
#include "app/sources/command_run.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/sampler/sampler.h"

/* The screen's first interval: long enough for useful rates, too short to feel like waiting. */
#define FIRST_SCREEN_DELAY_NS (100 * NS_PER_MS)

struct live_source {
    struct source source;
    const struct options *options;
    struct scope scope;
    struct sampler *sampler;
    struct command_run command;
    bool finishing;
};

static struct live_source *live_of(struct source *source)
{
    return CONTAINER_OF(source, struct live_source, source);
}

static bool finish(struct live_source *live, struct error *err)
{
    live->command.cancelled = true;
    if (live->finishing)
        return true;
    /* An ended command stays readable, and would keep the caller spinning until the last frame. */
    if (live->options->command)
        epoll_ctl(live->source.fd, EPOLL_CTL_DEL, live->command.launch.exit_fd, NULL);
    live->finishing =
        sampler_submit(live->sampler, &(struct command){.kind = COMMAND_FINISH}, NULL, err);
    return live->finishing;
}

static void live_next(struct source *source, struct update *out)
{
    struct live_source *live = live_of(source);

    if (command_run_advance(&live->command, out))
        return;
    if (command_run_ended(&live->command) && !finish(live, &out->message)) {
        out->kind = UPDATE_END;
        out->failed = true;
        return;
    }
    sampler_next(live->sampler, out);
    if (out->kind == UPDATE_END && !out->failed)
        command_run_describe_end(&live->command, &out->message);
}

static bool live_command(struct source *source, const struct command *command, struct error *err)
{
    struct live_source *live = live_of(source);
    AUTO(selection_free) struct selection selection = {0};
    bool taken;

    if (command->kind == COMMAND_FINISH)
        return finish(live, err);
    if (live->finishing)
        return error_fail(err, "counting has ended");
    if (command->kind == COMMAND_ADD) {
        taken = resolver_add(source->resolver, command->target, &selection, err);
    } else if (command->kind == COMMAND_USE_SET) {
        /* The sampler is reading the real scope, so a set must not widen it now. */
        struct scope scope = live->scope;

        taken =
            choose_set(command->target, live->options, source->resolver, &scope, &selection, err);
    } else if (command->kind == COMMAND_SHOW_TREE) {
        taken = choose_tree(command->target, live->options, source->resolver, &selection, err);
    } else {
        return sampler_submit(live->sampler, command, NULL, err);
    }
    return taken && sampler_submit(live->sampler, command, &selection, err);
}

static int live_close(struct source *source)
{
    struct live_source *live = live_of(source);

    sampler_close(live->sampler);

    const int status = command_run_close(&live->command);
    resolver_close(source->resolver);
    scope_free(&live->scope);
    file_close(&source->fd);
    free(live);
    return status;
}

static const struct source_ops live_ops = {
    .next = live_next,
    .command = live_command,
    .close = live_close,
};

/* Where /proc keeps users from each other's processes, our privilege must not be a way round it. */
static bool may_read_command_lines(const struct options *options)
{
    const bool for_others =
        options->subcommand == SUBCOMMAND_SERVE || options->socket || getauxval(AT_SECURE);

    return !options->no_command_lines && !(for_others && procfs_hides_processes());
}

static bool start_sampler(struct live_source *live, const struct selection *selection,
                          bool for_screen, struct error *err)
{
    const struct options *options = live->options;
    const uint64_t delay_ns =
        options->delay_ns ? options->delay_ns : batch_default_delay_ns(options);
    const bool command_lines = may_read_command_lines(options);
    const struct sampler_setup setup = {
        .scope = &live->scope,
        .engine = (enum engine_kind)options->engine,
        .budget = options->budget,
        .delay_ns = delay_ns ? delay_ns : NS_PER_SECOND,
        .first_delay_ns = for_screen ? FIRST_SCREEN_DELAY_NS : 0,
        .frame_limit = options->frames,
        .syscalls = options->syscalls,
        .disabled = options->disabled,
        .command_lines = command_lines,
        .command_line = command_lines ? options->command_line : "",
    };

    live->sampler = sampler_open(&setup, selection, err);
    return live->sampler;
}

static bool open_poll_fd(struct live_source *live, struct error *err)
{
    const int fd = live->source.fd = epoll_create1(EPOLL_CLOEXEC);

    return (fd >= 0 && (!live->options->command || file_watch(fd, live->command.launch.exit_fd))) ||
           error_system(err, errno, "cannot make a poll set");
}

static struct source *open_live(const struct options *options, bool for_screen,
                                event_chooser *choose, struct error *err)
{
    struct live_source *live = allocate_or_fail(sizeof *live, err);
    AUTO(selection_free) struct selection selection = {0};

    if (!live)
        return NULL;
    live->source = (struct source){.ops = &live_ops, .fd = -1, .label = "", .scope = &live->scope};
    live->options = options;

    const bool opened =
        scope_from_options(options, &live->scope, err) &&
        (live->source.resolver = resolver_open(options->event_list, err)) &&
        choose(options, live->source.resolver, &live->scope, &selection, err) &&
        command_run_prepare(&live->command, options, for_screen, &live->scope, err) &&
        open_poll_fd(live, err) && start_sampler(live, &selection, for_screen, err) &&
        (file_watch(live->source.fd, sampler_fd(live->sampler)) ||
         error_system(err, errno, "cannot watch the sampler"));

    if (!opened)
        live_close(&live->source);
    return opened ? &live->source : NULL;
}

struct source *live_source_open(const struct options *options, bool for_screen, struct error *err)
{
    return open_live(options, for_screen, choose_events, err);
}

struct source *live_source_open_choosing(const struct options *options, event_chooser *choose,
                                         struct error *err)
{
    return open_live(options, false, choose, err);
}

const struct launch *live_source_command(struct source *source)
{
    struct live_source *live = live_of(source);

    return live->options->command ? &live->command.launch : NULL;
}
