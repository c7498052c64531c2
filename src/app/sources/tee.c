#include "app/sources/tee.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "app/present.h"
#include "countertop/base/file.h"
#include "countertop/base/output.h"
#include "countertop/control/server.h"
#include "countertop/format/json.h"
#include "countertop/store/log_writer.h"

struct tee {
    struct source source;
    struct source *inner;
    struct server *server;
    int epoll; /* of the inner source and the server */
    struct output log;
    struct buffer line;
    uint64_t logged_ns; /* the time of the last frame, so that a seek logs none twice */
    bool rewound;
    bool log_is_vital; /* its failure ends the run; on a screen or a server, counting goes on */
    bool log_failed;
    bool notice_due;
    struct error log_error;
};

static struct tee *tee_of(struct source *source)
{
    return CONTAINER_OF(source, struct tee, source);
}

static void give_up_log(struct tee *tee)
{
    struct error err;

    file_close(&tee->log.fd);
    tee->log_failed = true;
    tee->log_error.errnum = 0;
    if (tee->log_is_vital)
        tee->inner->ops->command(tee->inner, &(struct command){.kind = COMMAND_FINISH}, &err);
    else
        tee->notice_due = true;
}

static void log_frame(struct tee *tee, const struct frame *frame)
{
    if (tee->rewound && frame->time_ns <= tee->logged_ns)
        return;
    tee->rewound = false;
    tee->logged_ns = frame->time_ns;
    buffer_clear(&tee->line);
    json_write_frame(&tee->line, frame);
    if (tee->line.failed ? !error_no_memory(&tee->log_error)
                         : !output_write(&tee->log, &tee->line, &tee->log_error))
        give_up_log(tee);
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
    if (out->kind == UPDATE_FRAME && tee->log.fd >= 0)
        log_frame(tee, out->frame);
    if (out->kind == UPDATE_FRAME && tee->server)
        server_publish(tee->server, out->frame);
    /* After frames too, so that a run of them does not starve the clients. */
    if ((out->kind == UPDATE_NONE || out->kind == UPDATE_FRAME) && tee->server)
        server_work(tee->server);
    if (out->kind == UPDATE_END && tee->log_failed && !out->failed)
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = tee->log_error};
}

static bool tee_command(struct source *source, const struct command *command, struct error *err)
{
    struct tee *tee = tee_of(source);

    tee->log.parting |= command->kind == COMMAND_FINISH;
    return tee->inner->ops->command(tee->inner, command, err);
}

static bool tee_seek(struct source *source, uint64_t time_ns, struct error *err)
{
    struct tee *tee = tee_of(source);

    tee->rewound = true;
    return tee->inner->ops->seek(tee->inner, time_ns, err);
}

static int tee_close(struct source *source)
{
    struct tee *tee = tee_of(source);

    server_close(tee->server);
    file_close(&tee->epoll);
    file_close(&tee->log.fd);
    buffer_free(&tee->line);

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
    tee->log_is_vital = options->subcommand != SUBCOMMAND_SERVE && !screen_wanted(options);
    tee->log = output_for(log_open_for_append(options->log, err), options->log);
    return tee->log.fd >= 0;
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
    *tee = (struct tee){.source = *inner, .inner = inner, .epoll = -1, .log.fd = -1};
    tee->source.ops = inner->ops->seek ? &recording_ops : &live_ops;
    if ((!socket || open_server(tee, options, socket, err)) &&
        (!options->log || open_log(tee, options, err)))
        return &tee->source;
    tee_close(&tee->source);
    return NULL;
}
