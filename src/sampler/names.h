/* Names of users and cgroups, looked up once and remembered. A zeroed struct is not ready. */
#pragma once

#include <stdint.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/kernel/procfs.h"

struct names {
    struct string_pool texts;
    struct hashmap users;
    struct hashmap cgroups;
    struct buffer cgroup_mount;
    bool walked;         /* the whole hierarchy, in this interval */
    uint64_t generation; /* a name lasts until this changes */
};

void names_init(struct names *names);
void names_free(struct names *names);

/* These three give "" when there is no telling. `member` is a thread in the cgroup, alive or not.
 */
const char *names_user(struct names *names, uint32_t uid);
const char *names_cgroup(struct names *names, uint64_t id, struct task_id member);
const char *names_keep(struct names *names, const char *text);

/* Forgets everything if it has grown large. */
void names_end_interval(struct names *names);
