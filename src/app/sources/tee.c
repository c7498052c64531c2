#include "app/sources/tee.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "app/messages.h"
#include "app/present.h"
#include "countertop/base/file.h"
#include "countertop/control/server.h"
#include "countertop/store/log_writer.h"

struct tee {
    struct source source;
    struct source *inner;
    struct server *server;
    int epoll;              /* of the inner source and the server */
    struct log_writer *log; /* NULL if there is none, or it has failed */
    bool log_is_vital; /* its failure ends the run; on a screen or a server, counting goes on */
    bool notice_due;
    struct error log_error; /* empty until it fails */
};

static struct tee *tee_of(struct source *source)
{
    return CONTAINER_OF(source, struct tee, source);
}

static void give_up_log(struct tee *tee)
{
    struct error err;

    log_writer_close(tee->log);
    tee->log = NULL;
    tee->log_error.errnum = 0;
    if (tee->log_is_vital)
        tee->inner->ops->command(tee->inner, &(struct command){.kind = COMMAND_FINISH}, &err);
    else
        tee->notice_due = true;
}

static bool is_for_a_client(const struct tee *tee, const struct update *update)
{
    return tee->server && update->kind == UPDATE_REPLY && update->ticket & SERVER_TICKET;
}

static void tee_next(struct source *source, struct update *out)
{
    struct tee *tee = tee_of(source);

    if (tee->notice_due) {
        *out = (struct update){.kind = UPDATE_NOTICE, .message = tee->log_error};
        error_context(&out->message, "the log has stopped");
        tee->notice_due = false;
        return;
    }
    for (tee->inner->ops->next(tee->inner, out); is_for_a_client(tee, out);
         tee->inner->ops->next(tee->inner, out))
        server_reply(tee->server, out);
    if (out->kind == UPDATE_FRAME && tee->log &&
        !log_writer_add(tee->log, out->frame, &tee->log_error))
        give_up_log(tee);
    if (out->kind == UPDATE_FRAME && tee->server)
        server_publish(tee->server, out->frame);
    /* After frames too, so that a run of them does not starve the clients. */
    if ((out->kind == UPDATE_NONE || out->kind == UPDATE_FRAME) && tee->server)
        server_work(tee->server);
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
    if (!tee->server)
        return false;
    tee->source.fd = tee->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (tee->epoll < 0 || !file_watch(tee->epoll, tee->inner->fd) ||
        !file_watch(tee->epoll, server_fd(tee->server)))
        return error_system(err, errno, "cannot serve on %s", path);
    return true;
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

struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err)
{
    if (!options->log && !socket)
        return inner;

    struct tee *tee = malloc(sizeof *tee);
    if (!tee) {
        inner->ops->close(inner);
        error_no_memory(err);
        return NULL;
    }
    *tee = (struct tee){.source = *inner, .inner = inner, .epoll = -1};
    tee->source.ops = inner->ops->seek ? &recording_ops : &live_ops;
    if ((!socket || open_server(tee, options, socket, err)) &&
        (!options->log || open_log(tee, options, err)))
        return &tee->source;
    tee_close(&tee->source);
    return NULL;
}
