/* What a server and its clients say to each other: lines of text, which docs/service.md describes.
 * Later releases must keep understanding all of it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/frame/command.h"

#define SYSTEM_SOCKET_DIRECTORY "/run/countertop"
#define SYSTEM_SOCKET           SYSTEM_SOCKET_DIRECTORY "/socket"

enum {
    PROTOCOL_VERSION = 1,
    MAX_REQUEST_BYTES = 4096, /* with its newline */
};

/* All that a client can ask for. */
enum client_request_kind {
    REQUEST_ENABLE,
    REQUEST_DISABLE,
    REQUEST_RESET,
    REQUEST_READ,
    REQUEST_WATCH,
    REQUEST_HISTORY,
    REQUEST_HOLD_SYSCALLS, /* until the client releases them, or goes */
    REQUEST_RELEASE_SYSCALLS,
    REQUEST_KIND_COUNT,
};

struct request_spec {
    const char *word;
    bool takes_target;
    bool is_command; /* for the sampler, and then `command` says which */
    enum command_kind command;
};

extern const struct request_spec request_specs[REQUEST_KIND_COUNT];

struct client_request {
    enum client_request_kind kind;
    const char *target; /* NULL for all */
};

/* `line` has `length` bytes and then a NUL, and no newline. The target points into it. */
bool request_parse(char *line, size_t length, struct client_request *out, struct error *err);
/* Fails for a target that the protocol cannot carry. */
bool request_write(struct buffer *out, const struct client_request *request, struct error *err);

enum answer_kind {
    ANSWER_OTHER, /* from a later release, and to be ignored */
    ANSWER_GREETING,
    ANSWER_FRAME,
    ANSWER_OK,
    ANSWER_ERROR,
    ANSWER_BYE,
};

struct answer {
    enum answer_kind kind;
    uint64_t version;     /* of a greeting */
    struct error message; /* of an error or a bye */
};

/* `line` need not end in a NUL. */
void answer_parse(const char *line, size_t length, struct answer *out);
/* `message` is for an error or a bye; else NULL. */
void answer_write(struct buffer *out, enum answer_kind kind, const struct error *message);

/* Fails for a path that is empty or too long. */
bool socket_address(const char *path, struct sockaddr_un *out, struct error *err);

/* `given`, or if that is NULL the usual path, which may lie in `room`. Root serves on the system's
 * socket, and others in their runtime directory; a client prefers the user's own, if it is there.
 */
const char *socket_path(const char *given, bool to_serve, char room[static PATH_MAX]);
