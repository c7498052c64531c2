/* The kernel samples a task, a cgroup or a CPU, and knows nothing of groups by name or user. These
 * are the scopes that take in a row of the screen, and perhaps more, the best first. */
#pragma once

#include "countertop/kernel/scope.h"
#include "countertop/view/functions.h"

struct live_scopes {
    struct arena arena; /* of the choices */
    struct scope choices[3];
    size_t count;
    pid_t pid;            /* if the row is just that process, or a thread of it; else 0 */
    bool last_leaves_out; /* it has only the user's own processes among the row's */
};

/* `members` are the row's threads so far. `counted` is the scope of the screen. Free the arena
 * whatever the result. */
bool live_scopes_find(const struct function_request *request, const struct listing *members,
                      const struct scope *counted, struct live_scopes *out, struct error *err);
