/* Who a thread is, from the engine that saw it to the row that shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"

enum {
    NO_ID = -1
};

/* Whatever holds one also holds its texts. */
struct thread_identity {
    int32_t tid;       /* NO_ID in a fold */
    int32_t pid;       /* NO_ID in a fold of whole processes */
    uint64_t start_ns; /* since boot; with `tid`, it names the thread for good */
    uint32_t uid;      /* (uint32_t)NO_ID if unknown */
    int32_t cpu;       /* where it last ran, or NO_ID */
    const char *comm;
    const char *process; /* the name of its main thread */
    const char *user;
    const char *cgroup; /* "" if unknown */
    bool exited;
    int32_t branch; /* 0, but in one of a frame's `branches` */
};

/* A time at which `pid` named its process. A fold that has none means the latest with that id. */
static inline uint64_t identity_alive_at(const struct thread_identity *who)
{
    return who->tid == NO_ID && !who->start_ns ? UINT64_MAX : who->start_ns;
}

/* The process at which it lies in the tree, or NO_ID. */
static inline int32_t identity_branch(const struct thread_identity *who)
{
    return who->branch ?: who->pid;
}

/* Replaces the texts with copies. `neighbour` is NULL, or has copies there that may be shared. */
void identity_copy_texts(struct thread_identity *who, const struct thread_identity *neighbour,
                         struct arena *arena);

/* Whose account a thread works on. It can change in the thread's life. */
struct owner {
    uint32_t uid;
    const char *cgroup;
};

struct owner owner_of(const struct thread_identity *who);
bool owner_equal(struct owner a, struct owner b);

struct process {
    int32_t pid;
    int32_t ppid;      /* who started it, or had adopted it when it was first seen; or NO_ID */
    uint64_t start_ns; /* since boot */
    const char *name;
    const char *command_line; /* "" if it has none, or it is unknown or withheld */
    bool exited;
    bool news; /* it is new or has changed in this frame; all in a key frame are */
};

struct container {
    const char *id;
    const char *name; /* as its runtime has it */
};

/* What names a thread for good, as the key of a hashmap. */
struct thread_key {
    uint64_t start_ns;
    int64_t tid;
};

struct hashmap thread_map(size_t value_size);
struct hashmap process_map(size_t value_size); /* by pid */
