#include "countertop/format/series.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/text.h"
#include "countertop/base/vector.h"

#define SILENCE_NS   (3600 * NS_PER_SECOND)
#define OTHER_NAME   "(other)"
#define UNKNOWN_NAME "(unknown)"

const char *const series_kind_names[SERIES_KIND_COUNT] = {
    [SERIES_BY_CGROUP] = "cgroup",
    [SERIES_BY_PROCESS] = "process",
};

/* Names and events are known by their 64-bit hashes. */
struct series {
    char *name;
    uint64_t active_ns;
    struct hashmap totals; /* uint64_t, by event */
};

struct series_set {
    enum series_kind kind;
    size_t limit;
    struct hashmap by_name; /* struct series */
    struct buffer name;     /* of the thread in hand */
};

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

struct series_set *series_set_new(enum series_kind kind, size_t limit)
{
    struct series_set *set = calloc(1, sizeof *set);

    if (set) {
        set->kind = kind;
        set->limit = limit ? limit : DEFAULT_SERIES_LIMIT;
        set->by_name = HASHMAP_OF(uint64_t, struct series);
    }
    return set;
}

static void remove_series(struct series_set *set, size_t index)
{
    struct series *series = hashmap_value_at(&set->by_name, index);
    const uint64_t key = hash_text(series->name);

    free(series->name);
    hashmap_free(&series->totals);
    hashmap_remove(&set->by_name, &key);
}

void series_set_free(struct series_set *set)
{
    if (!set)
        return;
    while (set->by_name.count)
        remove_series(set, set->by_name.count - 1);
    hashmap_free(&set->by_name);
    buffer_free(&set->name);
    free(set);
}

static struct series *find_series(const struct series_set *set, const char *name)
{
    const uint64_t key = hash_text(name);

    return hashmap_get(&set->by_name, &key);
}

static bool is_full(const struct series_set *set)
{
    return set->by_name.count - (find_series(set, OTHER_NAME) != NULL) >= set->limit;
}

static void retire_silent(struct series_set *set, uint64_t now_ns)
{
    for (size_t i = set->by_name.count; i-- > 0;) {
        const struct series *series = hashmap_value_at(&set->by_name, i);

        if (now_ns > series->active_ns && now_ns - series->active_ns > SILENCE_NS)
            remove_series(set, i);
    }
}

static struct series *add_series(struct series_set *set, const char *name)
{
    const uint64_t key = hash_text(name);
    char *copy = strdup(name);
    struct series *series = copy ? hashmap_put(&set->by_name, &key, NULL) : NULL;

    if (series)
        *series = (struct series){.name = copy, .totals = HASHMAP_OF(uint64_t, uint64_t)};
    else
        free(copy);
    return series;
}

static struct series *series_of(struct series_set *set, const struct thread_row *thread)
{
    const char *name = set->kind == SERIES_BY_CGROUP ? thread->cgroup : thread->process;

    /* Escaped here, so that two names which would look alike are one series and not a duplicate. */
    buffer_clear(&set->name);
    text_escape(&set->name, *name ? name : UNKNOWN_NAME, CHARSET_UTF8);
    if (set->name.failed)
        return NULL;
    name = set->name.data;
    if (!find_series(set, name) && is_full(set))
        name = OTHER_NAME;

    struct series *series = find_series(set, name);
    return series ? series : add_series(set, name);
}

static bool add_thread(struct series_set *set, const struct frame *frame,
                       const struct thread_row *thread)
{
    const struct schema *schema = frame->schema;
    struct series *series = series_of(set, thread);

    if (!series)
        return false;
    series->active_ns = frame->time_ns;
    for (size_t i = 0; i < schema->event_count; i++) {
        const struct count *count = row_count(schema, &thread->row, i);

        if (!quality_has_value(count->quality) || schema->events[i].label.level)
            continue;

        const uint64_t key = hash_text(schema->events[i].label.name);
        uint64_t *total = hashmap_put(&series->totals, &key, NULL);
        if (!total)
            return false;
        *total += count->delta;
    }
    return true;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const uint64_t a = (*(const struct thread_row *const *)left)->row.busy.delta;
    const uint64_t b = (*(const struct thread_row *const *)right)->row.busy.delta;

    return (a < b) - (a > b);
}

bool series_set_follow(struct series_set *set, const struct frame *frame)
{
    VECTOR(const struct thread_row *) threads = {0};
    bool whole = true;

    if (is_full(set))
        retire_silent(set, frame->time_ns);
    for (size_t i = 0; whole && i < frame->thread_count; i++)
        whole = VECTOR_PUSH(&threads, &frame->threads[i]);
    VECTOR_SORT(&threads, compare_busiest_first);
    for (size_t i = 0; whole && i < threads.count; i++)
        whole = add_thread(set, frame, threads.items[i]);
    VECTOR_FREE(&threads);
    return whole;
}

size_t series_count(const struct series_set *set)
{
    return set->by_name.count;
}

const char *series_name(const struct series_set *set, size_t index)
{
    const struct series *series = hashmap_value_at(&set->by_name, index);

    return series->name;
}

bool series_total(const struct series_set *set, size_t index, const char *event, uint64_t *out)
{
    const struct series *series = hashmap_value_at(&set->by_name, index);
    const uint64_t key = hash_text(event);
    const uint64_t *total = hashmap_get(&series->totals, &key);

    if (total)
        *out = *total;
    return total;
}
