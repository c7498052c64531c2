/* Serves frames on a Unix socket, and takes enable, disable, reset and read from its clients.
 * It never waits for a client, and what a client can cost is bounded. One thread uses a server. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/error.h"
#include "countertop/frame/command.h"

enum {
    MAX_CLIENTS = 512,
    SERVER_HISTORY_MIB = 16,
};

/* Marks the tickets of clients' commands. */
#define SERVER_TICKET (UINT64_C(1) << 63)

struct server_setup {
    const char *path;
    const char *group; /* NULL keeps the socket to its owner */
    size_t history_bytes;
    /* Either fails, or has server_reply() called later. */
    bool (*submit)(void *context, const struct command *command, struct error *err);
    void *context;
};

struct server;

struct server *server_open(const struct server_setup *setup, struct error *err);
/* Accepts NULL. Gives clients up to a second to take their last frames. */
void server_close(struct server *server);

/* Readable while server_work() has something to do. */
int server_fd(const struct server *server);
void server_work(struct server *server);
/* False unless there is news for the user, which is that the socket was removed. */
bool server_take_notice(struct server *server, struct error *out);

void server_publish(struct server *server, const struct frame *frame);
void server_reply(struct server *server, const struct update *reply);
