/* countertop replay: a log, a store, a snapshot or a pipe as the source of frames. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/messages.h"
#include "app/present.h"
#include "app/sources/past.h"
#include "app/sources/tee.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/file.h"
#include "countertop/frame/ledger.h"
#include "countertop/store/log_reader.h"
#include "countertop/store/store_setup.h"

struct replay {
    struct source source;
    int fd;
    const char *name;
    struct buffer label;
    struct log_reader *pipe; /* if the source has no archive */
    const struct frame *sum; /* of a range: the only frame, if that was asked for */
    bool finished;
    const struct frame *ahead[2]; /* read while looking for --at, and to be given first */
};

static struct replay *replay_of(struct source *source)
{
    return CONTAINER_OF(source, struct replay, source);
}

static void replay_next(struct source *source, struct update *out)
{
    struct replay *replay = replay_of(source);

    if (replay->finished) {
        *out = (struct update){.kind = UPDATE_END};
    } else if (replay->sum) {
        *out = (struct update){.kind = UPDATE_FRAME, .frame = frame_ref(replay->sum)};
        replay->finished = true;
    } else if (replay->ahead[0]) {
        *out = (struct update){.kind = UPDATE_FRAME, .frame = replay->ahead[0]};
        replay->ahead[0] = replay->ahead[1];
        replay->ahead[1] = NULL;
    } else if (replay->pipe) {
        log_reader_next(replay->pipe, out);
    } else {
        do
            archive_next(source->archive, out);
        while (out->kind == UPDATE_NONE);
    }
}

static bool replay_command(struct source *source, const struct command *command, struct error *err)
{
    if (command->kind != COMMAND_FINISH)
        return error_fail(err, "a replay cannot change what was counted");
    replay_of(source)->finished = true;
    return true;
}

static bool replay_seek(struct source *source, uint64_t moment_ns, struct error *err)
{
    struct replay *replay = replay_of(source);

    replay->finished = false;
    return archive_seek(source->archive, moment_ns, err);
}

static int replay_close(struct source *source)
{
    struct replay *replay = replay_of(source);

    frame_unref(replay->ahead[0]);
    frame_unref(replay->ahead[1]);
    frame_unref(replay->sum);
    log_reader_free(replay->pipe);
    archive_close(source->archive);
    buffer_free(&replay->label);
    file_close(&replay->fd);
    return 0;
}

static const struct source_ops pipe_ops = {replay_next, replay_command, NULL, replay_close};
static const struct source_ops file_ops = {replay_next, replay_command, replay_seek, replay_close};

static bool open_input(struct replay *replay, const char *path, struct error *err)
{
    if (strcmp(path, "-") != 0) {
        replay->name = path;
        replay->fd = file_open(path, err);
        return replay->fd >= 0;
    }
    if (isatty(STDIN_FILENO)) {
        error_usage(err, "replay - reads frames from standard input, which is a terminal");
        return error_remedy(err, "try: ssh HOST countertop -f json | countertop replay -");
    }
    /* A copy, so that the screen may take its keys from descriptor 0. */
    replay->name = "standard input";
    replay->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return replay->fd >= 0 || error_system(err, errno, "cannot read standard input");
}

static bool is_recording(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 &&
           (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0));
}

static bool open_reader(struct replay *replay, struct error *err)
{
    const bool recording = is_recording(replay->fd);

    buffer_printf(&replay->label, "%s %s", recording ? "replay of" : "frames from", replay->name);
    if (replay->label.failed)
        return error_no_memory(err);
    replay->source.ops = recording ? &file_ops : &pipe_ops;
    replay->source.fd = recording ? -1 : replay->fd;
    replay->source.label = replay->label.data;
    if (recording)
        return (replay->source.archive = archive_open(replay->fd, replay->name, err));
    return (replay->pipe = log_reader_new(replay->fd, replay->name)) || error_no_memory(err);
}

/* NULL at the end, which the reader will give again. */
static const struct frame *read_frame(struct replay *replay)
{
    struct update update;

    for (archive_next(replay->source.archive, &update);
         update.kind != UPDATE_FRAME && update.kind != UPDATE_END;
         archive_next(replay->source.archive, &update))
        if (update.kind == UPDATE_NOTICE)
            report_warning("%s", update.message.cause);
    return update.frame;
}

/* Reads on from a key frame to the last frame by that moment, and makes that one a key frame too.
 */
static bool skip_to(struct replay *replay, uint64_t moment_ns, struct error *err)
{
    struct ledger *ledger = ledger_new();
    const struct frame *last = NULL;
    const struct frame *next = read_frame(replay);
    bool whole = ledger;

    while (whole && next && (!last || frame_moment(next) <= moment_ns)) {
        frame_unref(last);
        last = next;
        whole = ledger_follow(ledger, last);
        next = read_frame(replay);
    }
    if (whole && last) {
        replay->ahead[0] = ledger_complete(ledger, last);
        whole = replay->ahead[0];
    }
    replay->ahead[1] = next;
    frame_unref(last);
    ledger_free(ledger);
    return whole || error_no_memory(err);
}

static bool sums_a_range(const struct options *options)
{
    return (options->from || options->to) && options->totals && option_was_typed(options, "totals");
}

/* The screen goes to --at by itself, since it can also go back from there. */
static bool go_to_start(struct replay *replay, const struct options *options, struct error *err)
{
    struct source *source = &replay->source;
    struct archive *archive = source->archive;
    const char *needy = options->from ? "--from" : options->to ? "--to" : "--at";

    if (!options->at && !options->from && !options->to)
        return true;
    if (!archive) {
        error_usage(err, "%s needs a file, and %s is not one", needy, replay->name);
        return error_remedy(err, "save the frames first");
    }
    if (!past_confine(archive, replay->fd, options->from, options->to, err))
        return false;
    if (sums_a_range(options))
        return (replay->sum = past_sum(archive, NULL, err));
    if (!options->at)
        return true;
    if (!moment_parse(options->at, past_context(archive, replay->fd), &source->start_ns, err))
        return error_context(err, "--at");
    return screen_wanted(options) ||
           (archive_seek(archive, source->start_ns, err) && skip_to(replay, source->start_ns, err));
}

static bool is_same_directory(const char *path, const char *other)
{
    struct stat a;
    struct stat b;

    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool check_options(const struct options *options, const char *path, struct error *err)
{
    const char *input = strcmp(path, "-") == 0 ? "/dev/stdin" : path;

    if (file_is_same(input, options->output) ||
        (option_was_typed(options, "log") && file_is_same(input, options->log)) ||
        file_is_same(input, "/dev/stdout")) {
        error_usage(err, "the output would go into %s, which is being replayed", path);
        return error_remedy(err, "write to another file");
    }
    if (options->store && option_was_typed(options, "store") &&
        is_same_directory(path, options->store)) {
        error_usage(err, "--store would add to %s, which is being replayed", path);
        return error_remedy(err, "to show that store, write: countertop replay %s", path);
    }
    if (options->at && sums_a_range(options)) {
        error_usage(err, "--totals makes one frame of the range, so --at has nowhere to go");
        return error_remedy(err, "leave out one of the two");
    }
    return present_check(options, err);
}

static bool explain_default(const struct options *options, struct error *err)
{
    if (options->operands.count || !err->errnum)
        return false;
    if (err->errnum == EACCES)
        return error_remedy(err, "root and the group countertop may read the service's store");
    if (err->errnum == ENOENT)
        err->kind = ERROR_USAGE;
    return error_remedy(err, "name a log, a store or - for standard input; or start the service, "
                             "which keeps a store: systemctl enable --now countertop");
}

int replay_main(const struct options *options)
{
    const char *path = options->operands.count ? options->operands.items[0]
                       : options->store        ? options->store
                                               : SERVICE_STORE;
    struct replay replay = {.fd = -1};
    struct error err;

    if (!check_options(options, path, &err) ||
        !(open_input(&replay, path, &err) || explain_default(options, &err)) ||
        !open_reader(&replay, &err) || !go_to_start(&replay, options, &err)) {
        replay_close(&replay.source);
        return report_error(&err);
    }

    struct source *source = tee_open(&replay.source, options, NULL, &err);
    return source ? present(source, options) : report_error(&err);
}
