/* A client's end of the socket. It trusts the server no more than it would a file, and never waits.
 * One thread uses a connection. */
#pragma once

#include <stdbool.h>

#include "countertop/control/protocol.h"

struct connection;

/* Borrows `path`. */
struct connection *connection_open(const char *path, struct error *err);
/* Accepts NULL. */
void connection_close(struct connection *connection);

int connection_fd(const struct connection *connection);

/* Whether the other end has said that it is a server that we understand. */
bool connection_greeted(const struct connection *connection);

/* Each request gets an UPDATE_REPLY, in order and without a ticket, unless the end comes first. */
bool connection_send(struct connection *connection, const struct client_request *request,
                     struct error *err);

/* An UPDATE_END is always a failure, with EPROTONOSUPPORT if the server is too new for us. */
void connection_next(struct connection *connection, struct update *out);
