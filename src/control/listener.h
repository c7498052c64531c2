/* A listening Unix socket, and its name in the file system. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

#include "countertop/base/error.h"

struct listener {
    int fd;
    int lock; /* on PATH.lock, so that two servers that start at once cannot both win */
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
    gid_t group;
    ino_t inode; /* of the socket that we made; else 0 */
};

/* Only the owner can connect, and the members of `group` unless that is NULL. Replaces a stale
 * socket; refuses a live one, and anything that is not a socket. Leaves nothing open on failure. */
bool listener_open(struct listener *listener, const char *path, const char *group,
                   struct error *err);

/* Whether the path still leads to our socket. */
bool listener_is_reachable(const struct listener *listener);
/* For one that is not. It closes `fd`, and leaves it at -1 on failure, to be tried again. */
bool listener_renew(struct listener *listener, struct error *err);

/* Removes the socket. */
void listener_close(struct listener *listener);
