/* What a cgroup's path says about the container and the systemd unit that it belongs to. */
#pragma once

#include <stddef.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"

#define HOST_NAME "(host)" /* in place of a container's */

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12,
    POD_UID_LENGTH = 36,
};

/* Whether it is `top` or below it. */
bool cgroup_lies_in(const char *cgroup, const char *top);

/* All are empty outside containers. Of nested ones, the innermost counts. */
struct container_place {
    char id[CONTAINER_ID_LENGTH + 1]; /* Docker, podman, containerd and CRI-O give one */
    char pod[POD_UID_LENGTH + 1];     /* and Kubernetes this too */
    char name[256];                   /* LXC and nspawn give this instead */
};

struct container_place cgroup_container(const char *path);

struct frame;

/* These two live as long as the arena and the frame, and are "" for an unknown cgroup. */

/* Its name, or else the start of its id; or HOST_NAME. */
const char *cgroup_container_name(const struct frame *frame, const char *path, struct arena *arena);
/* Under a user's own service manager, the user's unit; or "(none)". */
const char *cgroup_unit_name(const char *path, struct arena *arena);

/* The same two for many threads, each worked out once. Set the first two in a zeroed one. */
struct cgroup_names {
    const struct frame *frame;
    struct arena *arena;
    struct hashmap known;
};

struct cgroup_name_pair {
    const char *container, *unit;
};

/* Check `arena->failed`. */
struct cgroup_name_pair cgroup_names_find(struct cgroup_names *names, const char *path);
void cgroup_names_free(struct cgroup_names *names);
