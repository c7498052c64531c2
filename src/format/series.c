#include "countertop/format/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/text.h"
#include "countertop/base/vector.h"
#include "countertop/frame/cgroup_path.h"
#include "countertop/frame/throttling.h"

#define HALF_LIFE_NS (60 * NS_PER_SECOND)
#define OTHER_NAME   "(other)"
#define UNKNOWN_NAME "(unknown)"

enum {
    /* To take a place, a name needs so many times its holder's load, and one part in so many of the
     * whole. Each change costs the monitoring system a new series. */
    LEAD = 2,
    PARTS = 100,
    MAX_CHANGES = 16, /* in one frame, since each is a search */
    SPARE_LOADS = 4096,
};

const char *const series_kind_names[SERIES_KIND_COUNT] = {
    [SERIES_BY_CGROUP] = "cgroup",
    [SERIES_BY_PROCESS] = "process",
    [SERIES_BY_CONTAINER] = "container",
    [SERIES_BY_UNIT] = "unit",
};

/* Names and events are known by their 64-bit hashes. */
struct series {
    char *name;
    uint64_t busy_ns;
    struct hashmap totals; /* uint64_t, by event */
};

struct series_set {
    enum series_kind kind;
    size_t limit;
    struct hashmap by_name; /* struct series */
    struct hashmap loads;   /* double: the busy time of each name, fading */
    double whole_load;
    uint64_t time_ns;
    struct cgroup_names cgroups; /* of the frame in hand */
    struct buffer name;          /* of the thread in hand */
};

struct member {
    const struct thread_row *thread;
    uint64_t key;
    double load; /* of its name */
};

struct series_set *series_set_new(enum series_kind kind, size_t limit)
{
    struct series_set *set = calloc(1, sizeof *set);

    if (set) {
        set->kind = kind;
        set->limit = limit ? limit : DEFAULT_SERIES_LIMIT;
        set->by_name = HASHMAP_OF(uint64_t, struct series);
        set->loads = HASHMAP_OF(uint64_t, double);
    }
    return set;
}

static void remove_series(struct series_set *set, struct series *series)
{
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
        remove_series(set, hashmap_value_at(&set->by_name, set->by_name.count - 1));
    hashmap_free(&set->loads);
    hashmap_free(&set->by_name);
    buffer_free(&set->name);
    free(set);
}

static struct series *find_series(const struct series_set *set, const char *name)
{
    return hashmap_get(&set->by_name, &(uint64_t){hash_text(name)});
}

static bool is_full(const struct series_set *set)
{
    return set->by_name.count - (find_series(set, OTHER_NAME) != NULL) >= set->limit;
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

static struct series *other_series(struct series_set *set)
{
    return find_series(set, OTHER_NAME) ?: add_series(set, OTHER_NAME);
}

static bool add_to_total(struct series *series, const uint64_t *event, uint64_t count)
{
    uint64_t *total = hashmap_put(&series->totals, event, NULL);

    if (total)
        *total += count;
    return total;
}

static double load_of(const struct series_set *set, const uint64_t *key)
{
    const double *load = hashmap_get(&set->loads, key);

    return load ? *load : 0;
}

/* Of those that are outdone, the one with the least to leave behind. NULL if there is none. */
static const char *find_outdone(const struct series_set *set, double load)
{
    const struct series *least = NULL;

    for (size_t i = 0; i < set->by_name.count && load * PARTS >= set->whole_load; i++) {
        const struct series *series = hashmap_value_at(&set->by_name, i);

        if (load > LEAD * load_of(set, hashmap_key_at(&set->by_name, i)) &&
            (!least || series->busy_ns < least->busy_ns) && strcmp(series->name, OTHER_NAME) != 0)
            least = series;
    }
    return least ? least->name : NULL;
}

static bool demote(struct series_set *set, const char *name)
{
    struct series *other = other_series(set);
    struct series *series = find_series(set, name);

    for (size_t i = 0; other && i < series->totals.count; i++)
        if (!add_to_total(other, hashmap_key_at(&series->totals, i),
                          *(const uint64_t *)hashmap_value_at(&series->totals, i)))
            return false;
    if (other)
        remove_series(set, series);
    return other;
}

static const char *plain_name_of(struct series_set *set, const struct thread_identity *who)
{
    switch (set->kind) {
    case SERIES_BY_PROCESS:
        return who->process;
    case SERIES_BY_CONTAINER:
        return cgroup_names_find(&set->cgroups, who->cgroup).container;
    case SERIES_BY_UNIT:
        return cgroup_names_find(&set->cgroups, who->cgroup).unit;
    default:
        return who->cgroup;
    }
}

/* Escaped here, so that two names which would look alike are one series and not a duplicate. */
static const char *name_of(struct series_set *set, const struct thread_row *thread)
{
    const char *name = plain_name_of(set, &thread->who);

    buffer_clear(&set->name);
    text_escape(&set->name, *name ? name : UNKNOWN_NAME, CHARSET_UTF8);
    return set->name.failed || set->cgroups.arena->failed ? NULL : set->name.data;
}

/* Members come heaviest first, so after one has found no place the rest need not look. */
static struct series *series_of(struct series_set *set, const struct member *member, int *changes)
{
    struct series *series = hashmap_get(&set->by_name, &member->key);

    if (series)
        return series;
    if (is_full(set)) {
        const char *outdone = *changes < MAX_CHANGES ? find_outdone(set, member->load) : NULL;

        *changes = outdone ? *changes + 1 : MAX_CHANGES;
        if (!outdone)
            return other_series(set);
        if (!demote(set, outdone))
            return NULL;
    }

    const char *name = name_of(set, member->thread);
    series = name ? find_series(set, name) : NULL; /* a process may call itself (other) */
    return series || !name ? series : add_series(set, name);
}

static bool add_row(struct series *series, const struct schema *schema, const struct row *row)
{
    series->busy_ns += row->busy.delta;
    for (size_t i = 0; i < schema->event_count; i++) {
        const struct count *count = row_count(schema, row, i);

        if (!quality_has_value(count->quality) || schema->events[i].label.level)
            continue;

        const uint64_t event = hash_text(schema->events[i].label.name);
        if (!add_to_total(series, &event, count->delta))
            return false;
    }
    return true;
}

/* Where names are many, it also forgets those that are far from earning a place. */
static void fade_loads(struct series_set *set, uint64_t now_ns)
{
    const double factor =
        exp2(-(double)(now_ns - MIN(now_ns, set->time_ns)) / (double)HALF_LIFE_NS);
    const bool crowded = set->loads.count > set->limit + SPARE_LOADS;

    set->time_ns = now_ns;
    set->whole_load *= factor;
    for (size_t i = set->loads.count; i-- > 0;) {
        const uint64_t key = *(const uint64_t *)hashmap_key_at(&set->loads, i);
        double *load = hashmap_value_at(&set->loads, i);

        *load *= factor;
        if (crowded && *load * (SPARE_LOADS / 2.0) <= set->whole_load &&
            !hashmap_get(&set->by_name, &key))
            hashmap_remove(&set->loads, &key);
    }
}

static bool weigh(struct series_set *set, const struct thread_row *thread, struct member *out)
{
    const char *name = name_of(set, thread);

    *out = (struct member){.thread = thread, .key = name ? hash_text(name) : 0};

    double *load = name ? hashmap_put(&set->loads, &out->key, NULL) : NULL;
    if (load)
        *load += (double)thread->row.busy.delta;
    set->whole_load += (double)thread->row.busy.delta;
    return load;
}

static DEFINE_ORDER(compare_heaviest_first, struct member, COMPARE(b->load, a->load));

/* It comes last, when no name changes its place any more. */
static bool add_throttling(struct series_set *set, const struct frame *frame,
                           const struct member *members, size_t count)
{
    struct throttling throttling = throttling_begin(frame);
    const uint64_t other = hash_text(OTHER_NAME);
    bool ok = true;

    for (size_t i = 0; throttling_is_counted(&throttling) && i < count; i++)
        throttling_join(&throttling,
                        hashmap_get(&set->by_name, &members[i].key) ? members[i].key : other,
                        members[i].thread->who.cgroup);
    for (size_t i = 0; ok && throttling_is_counted(&throttling) && i < set->by_name.count; i++) {
        const struct count *sum =
            throttling_of(&throttling, *(const uint64_t *)hashmap_key_at(&set->by_name, i));
        const uint64_t event = hash_text(frame->schema->events[throttling.event].label.name);

        if (sum && quality_has_value(sum->quality))
            ok = add_to_total(hashmap_value_at(&set->by_name, i), &event, sum->delta);
    }
    return throttling_end(&throttling) && ok;
}

bool series_set_follow(struct series_set *set, const struct frame *frame)
{
    AUTO(vector_free) VECTOR(struct member) members = {0};
    bool ok = true;
    int changes = 0;
    AUTO(arena_free) struct arena scratch = {0};

    set->cgroups = (struct cgroup_names){.frame = frame, .arena = &scratch};
    fade_loads(set, frame->time_ns);
    for (size_t i = 0; i < frame->thread_count; i++) {
        FOR_EACH_STAY (stay, &frame->threads[i]) {
            struct member member;

            if (ok && (stay == &frame->threads[i] || thread_ran(stay)))
                ok = weigh(set, stay, &member) && VECTOR_PUSH(&members, member);
        }
    }
    VECTOR_FOR_EACH (member, &members)
        member->load = load_of(set, &member->key);
    VECTOR_SORT(&members, compare_heaviest_first);
    for (size_t i = 0; ok && i < members.count; i++) {
        struct series *series = series_of(set, &members.items[i], &changes);

        ok = series && add_row(series, frame->schema, &members.items[i].thread->row);
    }
    if (ok && set->kind != SERIES_BY_PROCESS)
        ok = add_throttling(set, frame, members.items, members.count);
    cgroup_names_free(&set->cgroups);
    return ok;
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
