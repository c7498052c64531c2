#include "app/sources/tee.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "app/messages.h"
#include "app/present.h"
#include "app/sources/redactor.h"
#include "app/sources/store_tee.h"
#include "countertop/base/file.h"
#include "countertop/control/server.h"
#include "countertop/store/log_writer.h"

struct tee {
    struct source source;
    struct source *inner;
    struct server *server;
    int epoll;              /* of the inner source, the server and the log */
    struct log_writer *log; /* NULL if there is none, or no more */
    bool log_is_vital; /* its failure ends the run; on a screen or a server, counting goes on */
    bool log_is_missing_frames;
    int log_fd;             /* while it is in the epoll set; else -1 */
    struct error log_error; /* empty until it fails */
    struct error notice;    /* empty unless one is due */
};

static struct tee *tee_of(struct source *source)
{
    return CONTAINER_OF(source, struct tee, source);
}

static void watch_log(struct tee *tee)
{
    const int fd = tee->log ? log_writer_fd(tee->log) : -1;

    if (fd != tee->log_fd)
        epoll_ctl(tee->epoll, fd < 0 ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, MAX(fd, tee->log_fd),
                  &(struct epoll_event){.events = EPOLLOUT});
    tee->log_fd = fd;
}

static void close_log(struct tee *tee)
{
    struct log_writer *log = tee->log;

    tee->log = NULL;
    watch_log(tee);
    log_writer_close(log);
}

/* A slow reader is no failure. A disk may have room again, but a closed pipe stays closed. */
static void take_log_trouble(struct tee *tee, const struct error *trouble)
{
    const bool failed = trouble->errnum != EAGAIN;
    const bool for_good = failed && (tee->log_is_vital || trouble->errnum == EPIPE);

    if (failed) {
        tee->log_error = *trouble;
        tee->log_error.errnum = 0;
    }
    if (for_good)
        close_log(tee);
    if (for_good && tee->log_is_vital) {
        tee->inner->ops->command(tee->inner, &(struct command){.kind = COMMAND_FINISH},
                                 IGNORE_ERROR);
    } else if (for_good || !tee->log_is_missing_frames) {
        tee->notice = *trouble;
        error_context(&tee->notice, "the log has stopped%s", for_good ? "" : " for now");
    }
    tee->log_is_missing_frames = true;
}

/* A replay has time to wait for the log's reader. */
static void log_frame(struct tee *tee, const struct frame *frame)
{
    struct error err;

    if (!log_writer_add(tee->log, frame, &err) ||
        (!tee->source.feeds_others && !log_writer_flush(tee->log, &err))) {
        take_log_trouble(tee, &err);
    } else if (tee->log_is_missing_frames) {
        error_fail(&tee->notice, "the log is being written again");
        tee->log_is_missing_frames = false;
    }
}

static void tend_log(struct tee *tee, const struct update *update)
{
    struct error err;

    if (update->kind == UPDATE_FRAME)
        log_frame(tee, update->frame);
    else if (update->kind == UPDATE_END ? !log_writer_flush(tee->log, &err)
                                        : tee->log_fd >= 0 && !log_writer_send(tee->log, &err))
        take_log_trouble(tee, &err);
    watch_log(tee);
}

static bool is_for_a_client(const struct tee *tee, const struct update *update)
{
    return tee->server && update->kind == UPDATE_REPLY && update->ticket & SERVER_TICKET;
}

static void give_notice(struct tee *tee, struct update *out)
{
    *out = (struct update){.kind = UPDATE_NOTICE, .message = tee->notice};
    *tee->notice.cause = '\0';
}

static void tee_next(struct source *source, struct update *out)
{
    struct tee *tee = tee_of(source);

    if (*tee->notice.cause) {
        give_notice(tee, out);
        return;
    }
    for (tee->inner->ops->next(tee->inner, out); is_for_a_client(tee, out);
         tee->inner->ops->next(tee->inner, out))
        server_reply(tee->server, out);
    if (tee->log)
        tend_log(tee, out);
    if (out->kind == UPDATE_FRAME && tee->server)
        server_publish(tee->server, out->frame);
    /* After frames too, so that a run of them does not starve the clients. */
    if ((out->kind == UPDATE_NONE || out->kind == UPDATE_FRAME) && tee->server)
        server_work(tee->server);
    if (out->kind == UPDATE_NONE && tee->server && !*tee->notice.cause)
        server_take_notice(tee->server, &tee->notice);
    if (out->kind == UPDATE_NONE && *tee->notice.cause)
        give_notice(tee, out);
    if (out->kind == UPDATE_END && *tee->log_error.cause && !out->failed)
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = tee->log_error};
}

static bool tee_command(struct source *source, const struct command *command, struct error *err)
{
    struct tee *tee = tee_of(source);

    if (tee->log && command->kind == COMMAND_FINISH)
        log_writer_hurry(tee->log);
    return tee->inner->ops->command(tee->inner, command, err);
}

static bool tee_seek(struct source *source, uint64_t time_ns, struct error *err)
{
    struct tee *tee = tee_of(source);

    if (tee->log)
        log_writer_skip_own(tee->log);
    return tee->inner->ops->seek(tee->inner, time_ns, err);
}

static int tee_close(struct source *source)
{
    struct tee *tee = tee_of(source);

    server_close(tee->server);
    file_close(&tee->epoll);
    log_writer_close(tee->log);

    const int status = tee->inner->ops->close(tee->inner);
    free(tee);
    return status;
}

static const struct source_ops live_ops = {tee_next, tee_command, NULL, tee_close};
static const struct source_ops recording_ops = {tee_next, tee_command, tee_seek, tee_close};

static bool submit(void *source, const struct command *command, struct error *err)
{
    return tee_command(source, command, err);
}

static bool open_server(struct tee *tee, const struct options *options, const char *path,
                        struct error *err)
{
    const uint64_t history_mib = options->history_mib ? options->history_mib : SERVER_HISTORY_MIB;
    const struct server_setup setup = {
        .path = path,
        .group = options->group,
        .history_bytes = (size_t)MIN(history_mib << 20, SIZE_MAX),
        .submit = submit,
        .context = &tee->source,
    };

    tee->server = server_open(&setup, err);
    return tee->server && (file_watch(tee->epoll, server_fd(tee->server)) ||
                           error_system(err, errno, "cannot serve on %s", path));
}

static bool open_poll_set(struct tee *tee, struct error *err)
{
    tee->source.fd = tee->epoll = epoll_create1(EPOLL_CLOEXEC);
    return (tee->epoll >= 0 && file_watch(tee->epoll, tee->inner->fd)) ||
           error_system(err, errno, "cannot make a poll set");
}

static bool open_log(struct tee *tee, const struct options *options, struct error *err)
{
    const bool attached = options->subcommand == SUBCOMMAND_ATTACH;

    tee->log_is_vital = options->subcommand != SUBCOMMAND_SERVE && !screen_wanted(options);
    tee->log = log_writer_open(options->log, err);
    if (tee->log && attached)
        log_writer_skip_earlier(tee->log);
    if (tee->log || !attached || err->errnum != EWOULDBLOCK || option_was_typed(options, "log"))
        return tee->log;
    /* The server reads the configuration too, and will have taken the log that it names. */
    report_warning("%s, so this one does not", err->cause);
    return true;
}

/* A log that the configuration names is for new frames. */
static bool wants_log(const struct options *options)
{
    return options->log &&
           (options->subcommand != SUBCOMMAND_REPLAY || option_was_typed(options, "log"));
}

struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err)
{
    inner = redactor_open(inner, options, err);
    inner = inner ? store_tee_open(inner, options, err) : NULL;
    if (!inner || (!wants_log(options) && !socket))
        return inner;

    struct tee *tee = allocate_or_fail(sizeof *tee, err);
    if (!tee) {
        inner->ops->close(inner);
        return NULL;
    }
    *tee = (struct tee){.source = *inner, .inner = inner, .epoll = -1, .log_fd = -1};
    tee->source.feeds_others = options->subcommand != SUBCOMMAND_REPLAY;
    tee->source.ops = inner->ops->seek ? &recording_ops : &live_ops;
    if ((!tee->source.feeds_others || open_poll_set(tee, err)) &&
        (!socket || open_server(tee, options, socket, err)) &&
        (!wants_log(options) || open_log(tee, options, err)))
        return &tee->source;
    tee_close(&tee->source);
    return NULL;
}
