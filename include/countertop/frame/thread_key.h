/* What names a thread for good, as the key of a hashmap. */
#pragma once

#include "countertop/base/hashmap.h"

struct thread_key {
    uint64_t start_ns;
    int64_t tid;
};

struct hashmap thread_map(size_t value_size);
