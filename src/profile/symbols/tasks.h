/* The names of threads and the mappings of processes, as they are at one moment of a recording.
 * Nothing is dropped at once at an exit, since samples still follow it. The functions that change
 * something return false when memory runs out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/kernel/procfs.h"
#include "profile/symbols/symbols.h"

struct address_space {
    VECTOR(struct mapping) mappings; /* ascending, and none overlaps another */
    uint64_t version;                /* no other space or state of one has the same; never 0 */
    size_t users;                    /* a fork shares it, until either side changes it */
};

enum {
    REMEMBERED_EXITS = 1024
};

struct tasks {
    struct string_pool names;
    struct hashmap name_of_thread;
    struct hashmap space_of_process;
    uint64_t last_version;
    pid_t exited[REMEMBERED_EXITS];
    size_t exit_count;
};

void tasks_init(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

bool tasks_rename(struct tasks *tasks, pid_t tid, const char *name);
bool tasks_fork(struct tasks *tasks, struct task_id parent, struct task_id child);
void tasks_unmap_all(struct tasks *tasks, pid_t pid);
/* For tasks of this machine and this moment: forgets one that exited long before, so that a machine
 * that forks does not fill the memory. */
void tasks_note_exit(struct tasks *tasks, pid_t tid);
/* The new mapping replaces whatever it overlaps. */
bool tasks_map(struct tasks *tasks, pid_t pid, struct mapping mapping);

/* Equal names have equal addresses. */
const char *tasks_name(const struct tasks *tasks, pid_t tid);

/* Both may return NULL, and the second accepts it. */
struct address_space *tasks_space(const struct tasks *tasks, pid_t pid);
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
