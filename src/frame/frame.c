#include "countertop/frame/frame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"

struct frame *frame_new(const struct schema *schema)
{
    struct arena arena = {0};
    struct frame *frame = ARENA_NEW(&arena, struct frame, 1);
    struct tally *tallies = ARENA_NEW(&arena, struct tally, schema->event_count);

    if (!frame || !tallies) {
        arena_free(&arena);
        return NULL;
    }
    atomic_init(&frame->references, 1);
    frame->arena = arena;
    frame->schema = schema_ref(schema);
    frame->tallies = tallies;
    frame->all.socket = PLACE_UNKNOWN;
    frame->idle = frame->unattributed = (struct row){.socket = PLACE_UNKNOWN, .narrow = true};
    return frame;
}

struct frame *frame_borrow(const struct frame *frame)
{
    /* Not a plain assignment: another thread may be changing the reference count. */
    const size_t start = offsetof(struct frame, seq);
    struct frame *copy = frame_new(frame->schema);

    if (!copy)
        return NULL;
    memcpy((char *)copy + start, (const char *)frame + start, sizeof *frame - start);
    copy->basis = frame_ref(frame);
    return copy;
}

const struct frame *frame_ref(const struct frame *frame)
{
    atomic_fetch_add_explicit(&UNCONST(struct frame, frame)->references, 1, memory_order_relaxed);
    return frame;
}

void frame_unref(const struct frame *frame)
{
    struct frame *owned = UNCONST(struct frame, frame);

    if (!owned || atomic_fetch_sub_explicit(&owned->references, 1, memory_order_acq_rel) != 1)
        return;
    frame_unref(owned->basis);
    schema_unref(owned->schema);
    arena_free(&owned->arena);
}

/* Frames that another program made may have no numbers. */
bool seq_follows(uint64_t seq, uint64_t before)
{
    return seq == before + 1 || (!seq && !before);
}

bool frame_was_cut_short(const struct frame *frame)
{
    return frame->interval_ns < MIN(frame->schema->delay_ns / 2, 50 * NS_PER_MS);
}

bool frame_restarts_totals(const struct frame *frame, const struct frame *before)
{
    const struct count *busy = &frame->all.busy;

    return frame->key && quality_has_value(busy->total_quality) && !busy->total &&
           (busy->delta || (before && before->all.busy.total));
}

bool row_init(struct row *row, enum row_shape shape, const struct schema *schema,
              struct arena *arena)
{
    const size_t width = shape == ROW_NARROW ? schema->split_count : schema->event_count;

    *row = (struct row){
        .counts = ARENA_NEW(arena, struct count, width),
        .socket = PLACE_UNKNOWN,
        .narrow = shape == ROW_NARROW,
    };
    if (shape != ROW_WITH_LIFETIMES)
        return row->counts;
    row->lifetimes = ARENA_NEW(arena, struct lifetime, width);
    return row->counts && row->lifetimes;
}

struct row *row_new(enum row_shape shape, const struct schema *schema, struct arena *arena)
{
    struct row *row = ARENA_NEW(arena, struct row, 1);

    return row && row_init(row, shape, schema, arena) ? row : NULL;
}

static struct count *find_count(const struct schema *schema, const struct row *row, size_t event)
{
    if (!row->counts)
        return NULL;
    if (!row->narrow)
        return &row->counts[event];

    const int32_t slot = schema->events[event].thread_slot;
    return slot == NOT_SPLIT ? NULL : &row->counts[slot];
}

static struct count none_of(const struct count *all)
{
    return (struct count){
        .quality = quality_has_value(all->quality) ? QUALITY_EXACT : QUALITY_ABSENT,
        .total_quality = quality_has_value(all->total_quality) ? QUALITY_EXACT : QUALITY_ABSENT,
    };
}

const struct row *row_at_rest(const struct frame *frame, struct arena *arena)
{
    const struct schema *schema = frame->schema;
    struct row *row = row_new(ROW_NARROW, schema, arena);

    if (!row || schema->engine == ENGINE_NONE)
        return row;
    row->busy = none_of(&frame->all.busy);
    for (size_t event = 0; event < schema->event_count; event++)
        if (schema->events[event].thread_slot != NOT_SPLIT)
            row->counts[schema->events[event].thread_slot] =
                none_of(row_count(schema, &frame->all, event));
    return row;
}

const struct count *row_count(const struct schema *schema, const struct row *row, size_t event)
{
    static const struct count absent;
    const struct count *count = find_count(schema, row, event);

    return count ? count : &absent;
}

static void lifetime_add(struct lifetime *sum, const struct lifetime *part)
{
    sum->count += part->count;
    sum->raw += part->raw;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

void row_add(const struct schema *schema, struct row *sum, const struct row *part)
{
    count_add(&sum->busy, &part->busy);
    sum->roamed |= part->roamed;
    if (!part->counts)
        return;
    if (sum->narrow && part->narrow) {
        for (size_t slot = 0; slot < schema->split_count; slot++)
            count_add(&sum->counts[slot], &part->counts[slot]);
        return;
    }
    for (size_t event = 0; event < schema->event_count; event++) {
        struct count *count = find_count(schema, sum, event);

        if (count)
            count_add(count, row_count(schema, part, event));
        if (sum->lifetimes && part->lifetimes)
            lifetime_add(&sum->lifetimes[event], &part->lifetimes[event]);
    }
}

double event_coverage(const struct frame *frame, const struct row *row, size_t event, bool totals)
{
    const struct tally *tally = &frame->tallies[event];

    if (!totals)
        return count_coverage(row_count(frame->schema, row, event));
    return tally->enabled_ns ? (double)tally->running_ns / (double)tally->enabled_ns : NAN;
}

DEFINE_ORDER(cpu_row_compare, struct cpu_row, COMPARE(a->cpu, b->cpu));

DEFINE_ORDER(socket_row_compare, struct row, COMPARE(a->socket, b->socket));

static int compare_to_cpu_row(const void *key, const void *item)
{
    return COMPARE(*(const int *)key, ((const struct cpu_row *)item)->cpu);
}

const struct cpu_row *frame_find_cpu(const struct frame *frame, int cpu)
{
    if (!frame->cpu_count)
        return NULL;
    return bsearch(&cpu, frame->cpus, frame->cpu_count, sizeof *frame->cpus, compare_to_cpu_row);
}

const struct row *frame_find_socket(const struct frame *frame, int socket)
{
    return FIND(row, frame->sockets, frame->socket_count, row->socket == socket);
}
