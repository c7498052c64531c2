/* The names of system calls and their errors. A zeroed set of names is empty. */
#pragma once

#include <stdint.h>

#include "countertop/base/string_pool.h"

struct syscall_names {
    struct hashmap known;
    struct string_pool texts;
};

/* Of an entry's number. Equal texts have one address, and last as long as the set. NULL when memory
 * runs out. */
const char *syscall_name(struct syscall_names *names, uint32_t number);
const char *syscall_error_name(struct syscall_names *names, uint32_t error);

void syscall_names_free(struct syscall_names *names);
