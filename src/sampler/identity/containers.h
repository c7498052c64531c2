/* Finds the names of the containers whose threads run, and puts them in a registry. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/registry.h"

/* A zeroed one is ready. */
struct containers {
    struct lookups *lookups;
    struct hashmap tries; /* by the hash of the cgroup */
    size_t unanswered;
    uint64_t interval;
};

void containers_free(struct containers *containers);
/* False when memory runs out. */
bool containers_update(struct containers *containers, const struct frame *draft,
                       struct registry *registry);
