#include "countertop/summary/summary.h"

#include <math.h>

#include "countertop/base/text.h"
#include "countertop/frame/names.h"
#include "summary/summary.h"

enum {
    MAX_NOTES = 32
};

const char *const quantity_kind_names[QUANTITY_KIND_COUNT] = {
    [QUANTITY_TIME] = "time",
    [QUANTITY_EVENT] = "event",
    [QUANTITY_METRIC] = "metric",
};

struct index_key {
    int64_t kind;
    int64_t id;
    uint64_t name; /* its address in the pool */
};

struct figure_key {
    uint32_t part;
    uint32_t quantity;
};

const char *part_kind_name(enum entry_kind kind)
{
    static const char *const names[] = {
        [ENTRY_THREAD] = "thread",  [ENTRY_PROCESS] = "process",     [ENTRY_NAME] = "program",
        [ENTRY_USER] = "user",      [ENTRY_CGROUP] = "cgroup",       [ENTRY_CPU] = "cpu",
        [ENTRY_CORE] = "core",      [ENTRY_SOCKET] = "socket",       [ENTRY_NODE] = "node",
        [ENTRY_CORE_TYPE] = "type", [ENTRY_CONTAINER] = "container", [ENTRY_UNIT] = "unit",
    };

    return kind < COUNT_OF(names) && names[kind] ? names[kind] : "group";
}

void summary_init(struct summary *summary)
{
    *summary = (struct summary){
        .host = "",
        .scope = "",
        .command = "",
        .engine = "",
        .quantity_index = HASHMAP_OF(struct index_key, size_t),
        .part_index = HASHMAP_OF(struct index_key, size_t),
        .figures = HASHMAP_OF(struct figure_key, struct figure),
    };
}

void summary_free(struct summary *summary)
{
    VECTOR_FOR_EACH (quantity, &summary->quantities)
        VECTOR_FREE(&quantity->values);
    VECTOR_FREE(&summary->quantities);
    VECTOR_FREE(&summary->parts);
    VECTOR_FREE(&summary->notes);
    hashmap_free(&summary->quantity_index);
    hashmap_free(&summary->part_index);
    hashmap_free(&summary->figures);
    string_pool_free(&summary->texts);
}

const char *summary_text(struct summary *summary, const char *text)
{
    AUTO(buffer_free) struct buffer valid = {0};

    text_repair(&valid, text ? text : "");

    const char *kept =
        valid.failed ? NULL : string_pool_intern(&summary->texts, buffer_text(&valid));
    summary->failed |= !kept;
    return kept ? kept : "";
}

void summary_add_note(struct summary *summary, const char *note)
{
    if (summary->notes.count == MAX_NOTES)
        return;
    note = summary_text(summary, note);
    if (!VECTOR_FIND(said, &summary->notes, *said == note))
        summary->failed |= !VECTOR_PUSH(&summary->notes, note);
}

static ptrdiff_t find(const struct summary *summary, const struct hashmap *index, int64_t kind,
                      int64_t id, const char *name)
{
    const struct index_key key = {kind, id, (uintptr_t)string_pool_find(&summary->texts, name)};
    const size_t *at = hashmap_get(index, &key);

    return at ? (ptrdiff_t)*at : -1;
}

static ptrdiff_t enter(struct summary *summary, struct hashmap *index, struct index_key key)
{
    size_t *at = summary->failed ? NULL : hashmap_put(index, &key, NULL);

    summary->failed |= !at;
    return at ? (ptrdiff_t)(*at = index->count - 1) : -1;
}

ptrdiff_t summary_find_quantity(const struct summary *summary, enum quantity_kind kind,
                                const char *name)
{
    return find(summary, &summary->quantity_index, kind, 0, name);
}

ptrdiff_t summary_find_part(const struct summary *summary, const struct part *like)
{
    return find(summary, &summary->part_index, like->kind, like->id, like->name);
}

ptrdiff_t summary_find_named(const struct summary *summary, const char *name)
{
    struct name_search search = {.wanted = name};
    ptrdiff_t found = -1;

    VECTOR_FOR_EACH (quantity, &summary->quantities)
        if (name_search_offer(&search, quantity->name, NULL))
            found = quantity - summary->quantities.items;
    return found;
}

ptrdiff_t summary_put_quantity(struct summary *summary, const struct quantity *like)
{
    struct quantity copy = *like;

    copy.name = summary_text(summary, like->name);

    const ptrdiff_t known = summary_find_quantity(summary, like->kind, copy.name);
    if (known >= 0)
        return known;
    copy.unit = summary_text(summary, like->unit);
    copy.reason = summary_text(summary, like->reason);
    copy.of_event = summary_text(summary, like->of_event);
    summary->failed |= !VECTOR_PUSH(&summary->quantities, copy);
    return enter(summary, &summary->quantity_index,
                 (struct index_key){copy.kind, 0, (uintptr_t)copy.name});
}

ptrdiff_t summary_put_part(struct summary *summary, const struct part *like)
{
    struct part copy = *like;

    copy.name = summary_text(summary, like->name);

    const ptrdiff_t known = summary_find_part(summary, &copy);
    if (known >= 0)
        return known;
    summary->failed |= !VECTOR_PUSH(&summary->parts, copy);
    return enter(summary, &summary->part_index,
                 (struct index_key){copy.kind, copy.id, (uintptr_t)copy.name});
}

/* A mean that lacks some of the runs is an estimate. */
static void figure_merge(struct figure *sum, struct figure more)
{
    if (sum->quality != QUALITY_ABSENT && more.quality != QUALITY_ABSENT &&
        sum->quality != more.quality)
        sum->quality = QUALITY_ESTIMATE;
    else
        sum->quality = MAX(sum->quality, more.quality);
    moments_merge(&sum->moments, more.moments);
    sum->no_activity |= more.no_activity;
    sum->enabled_ns += more.enabled_ns;
    sum->running_ns += more.running_ns;
}

void summary_put_whole(struct summary *summary, ptrdiff_t quantity, uint64_t earlier,
                       struct figure figure)
{
    if (summary->failed)
        return;

    struct quantity *to = &summary->quantities.items[quantity];
    while (!summary->failed && to->values.count < earlier)
        summary->failed = !VECTOR_PUSH(&to->values, NAN);
    summary->failed |= !VECTOR_PUSH(&to->values, figure.moments.count ? figure.moments.mean : NAN);
    figure_merge(&to->whole, figure);
}

void summary_put_figure(struct summary *summary, ptrdiff_t part, ptrdiff_t quantity,
                        struct figure figure)
{
    const struct figure_key key = {(uint32_t)part, (uint32_t)quantity};

    if (summary->failed || (figure.quality == QUALITY_ABSENT && !figure.no_activity))
        return;

    struct figure *sum = hashmap_put(&summary->figures, &key, NULL);
    if (sum)
        figure_merge(sum, figure);
    summary->failed = !sum;
}

struct figure summary_figure(const struct summary *summary, size_t part, size_t quantity)
{
    const struct figure_key key = {(uint32_t)part, (uint32_t)quantity};
    const struct figure *known = hashmap_get(&summary->figures, &key);
    const struct quantity *what = &summary->quantities.items[quantity];
    struct figure figure = known ? *known : (struct figure){0};
    const uint64_t runs = MIN(what->whole.moments.count, summary->runs);

    if (figure.moments.count && figure.moments.count < runs && what->kind != QUANTITY_METRIC &&
        !what->level)
        moments_merge(&figure.moments, (struct moments){.count = runs - figure.moments.count});
    return figure;
}

void summary_take_spread(struct summary *summary, const struct summary *stretches, uint64_t fewest)
{
    VECTOR_FOR_EACH (quantity, &summary->quantities) {
        const ptrdiff_t at = summary_find_quantity(stretches, quantity->kind, quantity->name);
        struct moments *own = &quantity->whole.moments;

        if (at < 0 || !own->count)
            continue;

        const struct moments theirs = stretches->quantities.items[at].whole.moments;
        if (theirs.count >= fewest)
            *own = (struct moments){theirs.count, own->mean, theirs.squares};
    }
}
