#include "countertop/control/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"
#include "countertop/format/json.h"
#include "countertop/format/splitter.h"

struct connection {
    const char *path;
    int fd;
    struct splitter splitter;
    struct json_reader *json;
    bool greeted;
};

static bool explain_refusal(const char *path, int errnum, struct error *err)
{
    error_system(err, errnum, "cannot connect to %s", path);
    if (errnum == EACCES)
        return error_remedy(err, "be the server's user, or in the group that its --group names");
    if (errnum == ENOENT || errnum == ECONNREFUSED)
        return error_remedy(err,
                            "start one with countertop serve, or name its socket with --socket");
    return false;
}

/* A server's socket appears a moment before it listens, and scripts wait only for the former. */
static bool connect_patiently(int fd, const struct sockaddr_un *address)
{
    enum {
        TRIES = 50,
        PAUSE_MS = 20
    };

    for (int tries = 1; connect(fd, (const struct sockaddr *)address, sizeof *address) != 0;
         tries++) {
        if (errno != ECONNREFUSED || tries == TRIES)
            return false;
        poll(NULL, 0, PAUSE_MS);
    }
    return true;
}

static bool connect_to(struct connection *connection, struct error *err)
{
    struct sockaddr_un address;

    if (!socket_address(connection->path, &address, err))
        return false;
    connection->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    const bool connected =
        AS_USER(connection->fd >= 0 && connect_patiently(connection->fd, &address));
    return connected || explain_refusal(connection->path, errno, err);
}

struct connection *connection_open(const char *path, struct error *err)
{
    struct connection *connection = allocate_or_fail(sizeof *connection, err);

    if (!connection)
        return NULL;
    *connection = (struct connection){.path = path, .fd = -1, .json = json_reader_new()};
    if (connection->json ? connect_to(connection, err) : error_no_memory(err))
        return connection;
    connection_close(connection);
    return NULL;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    file_close(&connection->fd);
    splitter_free(&connection->splitter);
    json_reader_free(connection->json);
    free(connection);
}

int connection_fd(const struct connection *connection)
{
    return connection->fd;
}

bool connection_greeted(const struct connection *connection)
{
    return connection->greeted;
}

/* If the server has closed its end, reading will tell why. A Unix socket takes a line this short
 * whole or not at all. */
bool connection_send(struct connection *connection, const struct client_request *request,
                     struct error *err)
{
    AUTO(buffer_free) struct buffer line = {0};
    return request_write(&line, request, err) &&
           (send(connection->fd, line.data, line.length, MSG_NOSIGNAL) >= 0 || errno == EPIPE ||
            errno == ECONNRESET ||
            error_system(err, errno, "cannot write to %s", connection->path));
}

static void end(struct update *out)
{
    out->kind = UPDATE_END;
    out->failed = true;
}

static void take_greeting(struct connection *connection, const struct answer *answer,
                          struct update *out)
{
    connection->greeted = answer->kind == ANSWER_GREETING && answer->version == PROTOCOL_VERSION;
    if (connection->greeted)
        return;
    end(out);
    if (answer->kind != ANSWER_GREETING) {
        error_fail(&out->message, "what listens on %s is not a countertop server",
                   connection->path);
        return;
    }
    error_fail(&out->message,
               "the server on %s speaks version %" PRIu64 ", and this countertop version %d",
               connection->path, answer->version, PROTOCOL_VERSION);
    error_remedy(&out->message, "use the same release as the server");
    out->message.errnum = EPROTONOSUPPORT;
}

static void take_line(struct connection *connection, const struct record *line, struct update *out)
{
    struct answer answer;

    answer_parse(line->text, line->length, &answer);
    if (answer.kind == ANSWER_BYE) {
        out->message = answer.message;
        error_context(&out->message, "%s", connection->path);
        end(out);
    } else if (!connection->greeted) {
        take_greeting(connection, &answer, out);
    } else if (answer.kind == ANSWER_FRAME) {
        out->kind = UPDATE_FRAME;
        out->frame = json_read_frame(connection->json, line->text, line->length, &out->message);
        if (!out->frame) {
            error_context(&out->message, "%s", connection->path);
            end(out);
        }
    } else if (answer.kind == ANSWER_OK || answer.kind == ANSWER_ERROR) {
        out->kind = UPDATE_REPLY;
        out->failed = answer.kind == ANSWER_ERROR;
        out->message = answer.message;
    }
}

void connection_next(struct connection *connection, struct update *out)
{
    struct record line;
    struct error err;

    *out = (struct update){.kind = UPDATE_NONE};
    while (out->kind == UPDATE_NONE) {
        if (splitter_take(&connection->splitter, &line)) {
            if (!line.unterminated)
                take_line(connection, &line, out);
        } else if (connection->splitter.ended) {
            error_fail(&out->message, "%s: the server has closed the connection", connection->path);
            end(out);
        } else if (!splitter_fill(&connection->splitter, connection->fd, connection->path, &err)) {
            if (err.errnum == EAGAIN)
                return;
            out->message = err;
            end(out);
        }
    }
}
