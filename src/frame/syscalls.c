#include "countertop/frame/syscalls.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"

void syscall_list_join(struct syscall_list *list, const struct syscall_list *part,
                       struct arena *arena)
{
    for (; part; part = part->more)
        if (part->count)
            *list = (struct syscall_list){part->items, part->count,
                                          list->count ? arena_copy(arena, list, 1, sizeof *list)
                                                      : NULL};
}

static DEFINE_ORDER(compare_counts, struct syscall_count,
                    strcmp(a->name, b->name) ?: strcmp(a->error, b->error));

/* Returns how many are left. */
static size_t merge(struct syscall_count *counts, size_t count)
{
    size_t kept = 0;

    if (count > 1)
        qsort(counts, count, sizeof *counts, compare_counts);
    for (size_t i = 0; i < count; i++) {
        if (kept && compare_counts(&counts[kept - 1], &counts[i]) == 0) {
            counts[kept - 1].calls += counts[i].calls;
            counts[kept - 1].time_ns += counts[i].time_ns;
        } else {
            counts[kept++] = counts[i];
        }
    }
    return kept;
}

static void put_in_order(struct syscall_sum *sum)
{
    sum->merged = sum->counts.count = merge(sum->counts.items, sum->counts.count);
}

static bool add_count(struct syscall_sum *sum, struct syscall_count count,
                      struct string_pool *texts)
{
    struct syscall_count *known =
        sum->merged ? bsearch(&count, sum->counts.items, sum->merged, sizeof count, compare_counts)
                    : NULL;

    if (known) {
        known->calls += count.calls;
        known->time_ns += count.time_ns;
        return true;
    }
    if (texts) {
        count.name = string_pool_intern(texts, count.name);
        count.error = string_pool_intern(texts, count.error);
    }
    if (!count.name || !count.error || !VECTOR_PUSH(&sum->counts, count))
        return false;
    if (sum->counts.count > 2 * sum->merged)
        put_in_order(sum);
    return true;
}

bool syscall_sum_add(struct syscall_sum *sum, const struct syscall_list *list,
                     struct string_pool *texts)
{
    for (; list; list = list->more)
        for (size_t i = 0; i < list->count; i++)
            if (!add_count(sum, list->items[i], texts))
                return false;
    return true;
}

struct syscall_list syscall_list_copy(const struct syscall_list *list, struct arena *arena)
{
    AUTO(syscall_sum_free) struct syscall_sum sum = {0};
    struct syscall_list copy = {0};

    arena->failed |= !syscall_sum_add(&sum, list, NULL);
    put_in_order(&sum);
    if (sum.merged)
        copy.items = arena_copy(arena, sum.counts.items, sum.merged, sizeof *copy.items);
    for (; !arena->failed && copy.count < sum.merged; copy.count++) {
        struct syscall_count *count = &copy.items[copy.count];

        count->name = arena_strdup(arena, count->name);
        count->error = *count->error ? arena_strdup(arena, count->error) : "";
    }
    return arena->failed ? (struct syscall_list){0} : copy;
}

void syscall_sum_free(struct syscall_sum *sum)
{
    VECTOR_FREE(&sum->counts);
    sum->merged = 0;
}

static void add_to_row(struct syscall_row *row, const struct syscall_count *count)
{
    row->calls += count->calls;
    row->time_ns += count->time_ns;
    if (!*count->error)
        return;
    row->errors += count->calls;
    if (!row->commonest || count->calls > row->commonest->calls)
        row->commonest = count;
}

static int compare_rows(const void *first, const void *second, void *order)
{
    const struct syscall_row *a = first;
    const struct syscall_row *b = second;
    const int by_calls = COMPARE(b->calls, a->calls);
    const int by_time = COMPARE(b->time_ns, a->time_ns);
    const int outcomes[SYSCALLS_BY_NAME + 1] = {
        [SYSCALLS_BY_CALLS] = by_calls,
        [SYSCALLS_BY_ERRORS] = COMPARE(b->errors, a->errors) ?: by_calls,
        [SYSCALLS_BY_TIME] = by_time,
    };

    return outcomes[*(enum syscall_order *)order] ?: strcmp(a->name, b->name);
}

struct syscall_table syscall_table_of(struct syscall_list list, enum syscall_order order,
                                      struct arena *arena)
{
    const struct syscall_list merged = syscall_list_copy(&list, arena);
    struct syscall_table table = {
        .rows = ARENA_NEW(arena, struct syscall_row, merged.count),
        .whole.name = "",
    };

    for (size_t i = 0; table.rows && i < merged.count; i++) {
        const struct syscall_count *count = &merged.items[i];

        if (!table.count || strcmp(table.rows[table.count - 1].name, count->name) != 0)
            table.rows[table.count++] =
                (struct syscall_row){count->name, .failures = count + !*count->error};
        table.rows[table.count - 1].failure_count += *count->error != '\0';
        add_to_row(&table.rows[table.count - 1], count);
        add_to_row(&table.whole, count);
    }
    if (table.count && order != SYSCALLS_BY_NAME)
        qsort_r(table.rows, table.count, sizeof *table.rows, compare_rows, &order);
    return table;
}
