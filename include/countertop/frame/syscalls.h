/* The system calls of a row, and their sums. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/string_pool.h"
#include "countertop/base/vector.h"

/* The calls of one name that ended in one way. A call in progress has time, and no count yet. */
struct syscall_count {
    const char *name;
    const char *error; /* "EBADF"; "" for calls that did not fail */
    uint64_t calls;
    uint64_t time_ns;
};

/* In no order, and counts that are alike add up. A zeroed list is empty. */
struct syscall_list {
    struct syscall_count *items;
    size_t count;
    const struct syscall_list *more; /* never in a frame's own rows */
};

/* Both put what they make into `arena`: check its `failed`. The first borrows the items. The second
 * is in one piece, by name and then by error, with texts of its own. */
void syscall_list_join(struct syscall_list *list, const struct syscall_list *part,
                       struct arena *arena);
struct syscall_list syscall_list_copy(const struct syscall_list *list, struct arena *arena);

/* A zeroed sum is empty. */
struct syscall_sum {
    VECTOR(struct syscall_count) counts;
    size_t merged; /* so many of the first are in order, and all different */
};

/* Keeps the texts in `texts`, or with NULL borrows them. False when memory runs out. */
bool syscall_sum_add(struct syscall_sum *sum, const struct syscall_list *list,
                     struct string_pool *texts);
void syscall_sum_free(struct syscall_sum *sum);

/* It lasts until the sum changes. */
static inline struct syscall_list syscall_sum_list(const struct syscall_sum *sum)
{
    return (struct syscall_list){sum->counts.items, sum->counts.count, NULL};
}

/* All calls of one name. */
struct syscall_row {
    const char *name;
    uint64_t calls;
    uint64_t errors;
    uint64_t time_ns;
    const struct syscall_count *failures; /* one for each error */
    size_t failure_count;
    const struct syscall_count *commonest; /* of those, or NULL */
};

enum syscall_order {
    SYSCALLS_BY_CALLS,
    SYSCALLS_BY_ERRORS,
    SYSCALLS_BY_TIME,
    SYSCALLS_BY_NAME,
};

struct syscall_table {
    struct syscall_row *rows;
    size_t count;
    struct syscall_row whole; /* their sum, without a name or failures */
};

/* It lies wholly in `arena`. If memory runs out it is empty, and `arena->failed` is set. */
struct syscall_table syscall_table_of(struct syscall_list list, enum syscall_order order,
                                      struct arena *arena);
