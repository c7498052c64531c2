/* countertop attach: a server as the source of frames, which outlasts the server's restarts. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "app/batch/batch.h"
#include "app/messages.h"
#include "app/present.h"
#include "app/sources/tee.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/control/connection.h"

enum {
    RETRY_MS = 500
};

struct attachment {
    struct source source; /* its descriptor is an epoll set of the connection and the timer */
    const char *path;
    char path_room[PATH_MAX];
    struct buffer label;
    enum client_request_kind watch;
    struct connection *connection; /* NULL while the server is away */
    int timer;
    VECTOR(uint64_t) tickets; /* of the commands not yet answered, oldest first */
    bool watch_unanswered;
    bool ever_greeted;
    bool away; /* and the user has been told */
    bool catching_up;
    bool finished;
    uint64_t last_seq;
    uint64_t last_time_ns;
};

static struct attachment *attachment_of(struct source *source)
{
    return CONTAINER_OF(source, struct attachment, source);
}

static bool wake_on(const struct attachment *attachment, int fd, struct error *err)
{
    return file_watch(attachment->source.fd, fd) ||
           error_system(err, errno, "cannot wait for the server");
}

static void disconnect(struct attachment *attachment)
{
    const struct itimerspec retry = {.it_value.tv_nsec = RETRY_MS * NS_PER_MS};

    connection_close(attachment->connection);
    attachment->connection = NULL;
    timerfd_settime(attachment->timer, 0, &retry, NULL);
}

static bool connect_and_watch(struct attachment *attachment, struct error *err)
{
    struct connection *connection = connection_open(attachment->path, err);

    attachment->connection = connection;
    attachment->watch_unanswered = attachment->catching_up = true;
    if (connection && wake_on(attachment, connection_fd(connection), err) &&
        connection_send(connection, &(struct client_request){.kind = attachment->watch}, err))
        return true;
    disconnect(attachment);
    return false;
}

/* Leaves UPDATE_NONE for a frame that came before the connection broke. */
static void take_frame(struct attachment *attachment, struct update *update)
{
    const struct frame *frame = update->frame;

    if (attachment->catching_up && frame->seq <= attachment->last_seq &&
        frame->time_ns <= attachment->last_time_ns) {
        frame_unref(frame);
        *update = (struct update){.kind = UPDATE_NONE};
        return;
    }
    attachment->catching_up = false;
    attachment->last_seq = frame->seq;
    attachment->last_time_ns = frame->time_ns;
}

static void give_oldest_ticket(struct attachment *attachment, struct update *update)
{
    uint64_t *tickets = attachment->tickets.items;

    update->ticket = tickets[0];
    memmove(tickets, tickets + 1, --attachment->tickets.count * sizeof *tickets);
}

static void take_reply(struct attachment *attachment, struct update *update)
{
    if (!attachment->watch_unanswered && attachment->tickets.count) {
        give_oldest_ticket(attachment, update);
        return;
    }
    attachment->watch_unanswered = false;
    if (update->failed) {
        update->kind = UPDATE_END;
        attachment->finished = true;
    } else if (attachment->away) {
        update->kind = UPDATE_NOTICE;
        error_fail(&update->message, "attached to %s again", attachment->path);
        attachment->away = false;
    } else {
        update->kind = UPDATE_NONE;
    }
}

static void take_end(struct attachment *attachment, struct update *update)
{
    attachment->ever_greeted |= connection_greeted(attachment->connection);
    disconnect(attachment);
    if (!attachment->ever_greeted || update->message.errnum == EPROTONOSUPPORT) {
        attachment->finished = true;
        return;
    }
    update->kind = attachment->away ? UPDATE_NONE : UPDATE_NOTICE;
    update->failed = false;
    error_remedy(&update->message, "waiting to reconnect");
    attachment->away = true;
}

/* False if there is nothing to do but wait. */
static bool step(struct attachment *attachment, struct update *out)
{
    uint64_t expirations;
    struct error err;

    if (!attachment->connection && attachment->tickets.count) {
        *out = (struct update){.kind = UPDATE_REPLY, .failed = true};
        error_fail(&out->message, "the server went away before it answered");
        give_oldest_ticket(attachment, out);
        return true;
    }
    if (!attachment->connection)
        return read(attachment->timer, &expirations, sizeof expirations) > 0 &&
               connect_and_watch(attachment, &err);

    connection_next(attachment->connection, out);
    if (out->kind == UPDATE_NONE)
        return false;
    if (out->kind == UPDATE_FRAME)
        take_frame(attachment, out);
    else if (out->kind == UPDATE_REPLY)
        take_reply(attachment, out);
    else
        take_end(attachment, out);
    return true;
}

static void attachment_next(struct source *source, struct update *out)
{
    struct attachment *attachment = attachment_of(source);

    *out = (struct update){.kind = attachment->finished ? UPDATE_END : UPDATE_NONE};
    while (out->kind == UPDATE_NONE && step(attachment, out))
        continue;
}

static bool forward(struct attachment *attachment, const struct client_request *request,
                    uint64_t ticket, struct error *err)
{
    if (!attachment->connection)
        return error_fail(err, "the server on %s is away", attachment->path);
    if (!VECTOR_RESERVE(&attachment->tickets, attachment->tickets.count + 1))
        return error_no_memory(err);
    return connection_send(attachment->connection, request, err) &&
           VECTOR_PUSH(&attachment->tickets, ticket);
}

static bool attachment_command(struct source *source, const struct command *command,
                               struct error *err)
{
    struct attachment *attachment = attachment_of(source);

    if (command->kind == COMMAND_FINISH) {
        /* Whoever is about to poll must come back for the end. */
        timerfd_settime(attachment->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
        attachment->finished = true;
        return true;
    }
    for (enum client_request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++)
        if (request_specs[kind].is_command && request_specs[kind].command == command->kind)
            return forward(attachment, &(struct client_request){kind, command->target},
                           command->ticket, err);
    error_fail(err, "a server's clients can only enable, disable and reset");
    return error_remedy(err, "its events and delay are set where it is started");
}

static int attachment_close(struct source *source)
{
    struct attachment *attachment = attachment_of(source);

    connection_close(attachment->connection);
    file_close(&attachment->timer);
    file_close(&source->fd);
    VECTOR_FREE(&attachment->tickets);
    buffer_free(&attachment->label);
    return 0;
}

static const struct source_ops attachment_ops = {
    .next = attachment_next,
    .command = attachment_command,
    .close = attachment_close,
};

/* Whoever counts frames or feeds a monitoring system wants the present. */
static bool wants_history(const struct options *options)
{
    return !options->frames && (screen_wanted(options) || !batch_format(options)->exports);
}

static bool prepare(struct attachment *attachment, const struct options *options, struct error *err)
{
    attachment->source.ops = &attachment_ops;
    attachment->source.fd = epoll_create1(EPOLL_CLOEXEC);
    attachment->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (attachment->source.fd < 0 || attachment->timer < 0)
        return error_system(err, errno, "cannot wait for the server");
    if (!present_check(options, err))
        return false;

    attachment->path = socket_path(options->socket, false, attachment->path_room);
    buffer_printf(&attachment->label, "attached to %s", attachment->path);
    attachment->source.label = buffer_text(&attachment->label);
    attachment->watch = wants_history(options) ? REQUEST_HISTORY : REQUEST_WATCH;
    if (attachment->label.failed)
        return error_no_memory(err);
    return wake_on(attachment, attachment->timer, err) && connect_and_watch(attachment, err);
}

int attach_main(const struct options *options)
{
    struct attachment attachment = {0};
    struct source *source = NULL;
    struct error err;

    if (prepare(&attachment, options, &err))
        source = tee_open(&attachment.source, options, NULL, &err);
    else
        attachment_close(&attachment.source);
    return source ? present(source, options) : report_error(&err);
}
