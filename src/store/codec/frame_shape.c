/* What a store keeps of a frame. The schema goes as JSON, and needs nothing here. */
#include <assert.h>
#include <string.h>

#include "countertop/base/limits.h"
#include "countertop/base/macros.h"
#include "store/codec/shape.h"

#define FIELD(tag_, kind_, member, ...)                                                            \
    {                                                                                              \
        .tag = (tag_), .kind = FIELD_##kind_, .offset = offsetof(TYPE, member),                    \
        .size = sizeof(((TYPE *)0)->member), __VA_ARGS__                                           \
    }
#define NUMBER(tag, member, ...)    FIELD(tag, NUMBER, member, __VA_ARGS__)
#define FLAG(tag, member)           FIELD(tag, NUMBER, member, .most = 1)
#define TEXT(tag, member)           FIELD(tag, TEXT, member)
#define STRUCT(tag, member, shape_) FIELD(tag, STRUCT, member, .shape = &(shape_))
#define ARRAY(tag, member, shape_, how)                                                            \
    FIELD(tag, ARRAY, member, .shape = &(shape_), .width = (how))
#define LIST(tag, member, count, shape_, ...)                                                      \
    FIELD(tag, LIST, member, .shape = &(shape_), .count_offset = offsetof(TYPE, count), __VA_ARGS__)
#define SHAPE(fields_, ...)                                                                        \
    {                                                                                              \
        .size = sizeof(TYPE), .fields = (fields_), .field_count = COUNT_OF(fields_), __VA_ARGS__   \
    }

/* Has a zero for each member of the struct, so that it stops compiling when the struct gains one.
 * Give the new member a row in the table above it, and then its zero. */
#define MEMBERS(...) static_assert(sizeof((TYPE){__VA_ARGS__}), "")
#pragma GCC diagnostic error "-Wmissing-field-initializers"

static const struct shape thread_shape, stay_shape;

static uint64_t number_at(const void *item, size_t offset)
{
    uint64_t number;

    memcpy(&number, (const char *)item + offset, sizeof number);
    return number;
}

static uint64_t nothing(UNUSED const struct clues *clues)
{
    return 0;
}

static uint64_t as_earlier(const struct clues *clues)
{
    return clues->earlier;
}

static uint64_t as_above(const struct clues *clues)
{
    return clues->above;
}

static uint64_t the_interval(const struct clues *clues)
{
    return clues->frame->interval_ns;
}

static uint64_t one_more(const struct clues *clues)
{
    return clues->earlier + 1;
}

static uint64_t an_interval_more(const struct clues *clues)
{
    return clues->earlier + clues->frame->interval_ns;
}

/* ---- Counts */

static const struct count *count_in(const struct clues *clues)
{
    return (const void *)clues->cell->item;
}

static const struct row *row_around(const struct clues *clues)
{
    return (const void *)clues->cell->parent->item;
}

static uint64_t as_slot_before(const struct clues *clues)
{
    return clues->cell->slot > 0 ? number_at(count_in(clues) - 1, clues->offset) : 0;
}

static uint64_t the_busy_time(const struct clues *clues)
{
    return clues->cell->slot == NO_SLOT ? 0 : row_around(clues)->busy.delta;
}

static uint64_t the_enabled_time(const struct clues *clues)
{
    return count_in(clues)->enabled_ns;
}

static uint64_t one(UNUSED const struct clues *clues)
{
    return 1;
}

/* Events often go together: waits with context switches, instructions with cycles. */
static uint64_t the_first_count(const struct clues *clues)
{
    return clues->cell->slot > 0 ? row_around(clues)->counts[0].raw : 0;
}

static uint64_t at_the_rate_above(const struct clues *clues)
{
    const unsigned __int128 product = (unsigned __int128)clues->sum * clues->weight;

    return clues->weights ? (uint64_t)((product + clues->weights / 2) / clues->weights) : 0;
}

static uint64_t the_raw_count(const struct clues *clues)
{
    return count_in(clues)->raw;
}

static uint64_t the_scaled_count(const struct clues *clues)
{
    const struct count *count = count_in(clues);

    return count_scale((struct reading){count->raw, count->enabled_ns, count->running_ns}).delta;
}

static uint64_t the_new_total(const struct clues *clues)
{
    const struct count *count = count_in(clues);

    return count->total_quality == QUALITY_ABSENT ? 0 : clues->earlier + count->delta;
}

static uint64_t the_new_raw_total(const struct clues *clues)
{
    return clues->earlier ? clues->earlier + count_in(clues)->raw : count_in(clues)->total;
}

static uint64_t the_total(const struct clues *clues)
{
    return count_in(clues)->total;
}

/* A thread that ran on several CPUs has their sum, but for the times of `busy`: those are the
 * interval's. */
static bool sum_of_shares(const struct clues *clues, uint64_t *out)
{
    const struct cell *owner = clues->cell->parent->parent;
    const struct thread_row *thread = (const void *)owner->item;
    const int slot = clues->cell->slot;

    if (owner->shape != &thread_shape || !thread->by_cpu_count || !thread->row.narrow ||
        (slot == NO_SLOT && clues->offset != offsetof(struct count, raw)))
        return false;
    *out = 0;
    for (size_t i = 0; i < thread->by_cpu_count; i++) {
        const struct row *share = &thread->by_cpu[i].row;

        if (slot == NO_SLOT || share->counts)
            *out += number_at(slot == NO_SLOT ? &share->busy : &share->counts[slot], clues->offset);
    }
    return true;
}

/* clang-format off */
#define TYPE struct count
static const struct field count_fields[] = {
    NUMBER(1, quality, .guesses = {as_above}, .most = QUALITY_ESTIMATE),
    NUMBER(2, total_quality, .guesses = {as_above, as_earlier}, .remembered = true,
           .most = QUALITY_ESTIMATE),
    NUMBER(3, enabled_ns, .guesses = {the_busy_time, as_slot_before, the_interval, nothing},
           .derive = sum_of_shares),
    NUMBER(4, running_ns, .guesses = {the_enabled_time, as_slot_before}, .derive = sum_of_shares),
    NUMBER(5, raw, .guesses = {nothing, as_earlier, the_enabled_time, as_slot_before,
                               at_the_rate_above, at_the_rate_above, at_the_rate_above},
           .weights = {[4] = the_enabled_time, the_first_count, one},
           .remembered = true, .derive = sum_of_shares, .shared_out = true),
    NUMBER(6, delta, .guesses = {the_raw_count, the_scaled_count}),
    NUMBER(7, total, .guesses = {the_new_total, as_above}, .remembered = true),
    NUMBER(8, raw_total, .guesses = {the_total, the_new_raw_total}, .remembered = true),
};
MEMBERS(0, 0, 0, 0, 0, 0, 0, 0);
static const struct shape count_shape = SHAPE(count_fields);
#undef TYPE
/* clang-format on */

/* ---- Rows */

static uint64_t the_new_lifetime(const struct clues *clues)
{
    const struct row *row = row_around(clues);

    if (!row->counts || row->narrow)
        return clues->earlier;

    const struct count *count = &row->counts[clues->cell->slot];
    const struct lifetime step = {count->delta, count->raw, count->enabled_ns, count->running_ns};
    return clues->earlier + number_at(&step, clues->offset);
}

static size_t row_width(const void *item, const struct schema *schema)
{
    return ((const struct row *)item)->narrow ? schema->split_count : schema->event_count;
}

static size_t event_count(UNUSED const void *item, const struct schema *schema)
{
    return schema->event_count;
}

static uint64_t socket_key(const void *item)
{
    return (uint64_t)((const struct row *)item)->socket;
}

static bool row_is_sound(const void *item)
{
    const struct row *row = item;

    return row->socket >= PLACE_UNKNOWN && (!row->lifetimes || (row->counts && !row->narrow));
}

static uint64_t cpu_key(const void *item)
{
    return (uint64_t)((const struct cpu_row *)item)->cpu;
}

static bool cpu_is_sound(const void *item)
{
    const struct cpu_row *cpu = item;

    return !cpu->row.narrow && cpu->cpu >= 0 && cpu->cpu < MAX_CPUS;
}

static bool share_is_sound(const void *item)
{
    const struct thread_share *share = item;

    return share->row.narrow && share->cpu >= NO_ID && share->cpu < MAX_CPUS;
}

static uint64_t thread_key(const void *item)
{
    const struct thread_row *thread = item;

    return thread->who.start_ns << 22 ^ (uint32_t)thread->who.tid;
}

static uint64_t stay_key(const void *item)
{
    const struct thread_row *stay = item;

    return thread_key(stay) ^ hash_text(stay->who.cgroup) ^ stay->who.uid;
}

static bool thread_is_sound(const void *item)
{
    const struct thread_row *thread = item;

    return thread->row.narrow && thread->who.tid >= NO_ID && thread->who.pid >= NO_ID &&
           thread->who.cpu >= NO_ID && thread->who.cpu < MAX_CPUS;
}

static uint64_t process_key(const void *item)
{
    const struct process *process = item;

    return process->start_ns << 22 ^ (uint32_t)process->pid;
}

static uint64_t container_key(const void *item)
{
    const char *id = ((const struct container *)item)->id;

    return hash_text(id);
}

static uint64_t limit_key(const void *item)
{
    const char *cgroup = ((const struct cpu_limit *)item)->cgroup;

    return hash_text(cgroup);
}

static uint64_t holdup_key(const void *item)
{
    return (uint32_t)((const struct holdup *)item)->tid;
}

static uint64_t the_new_tally(const struct clues *clues)
{
    const struct frame *frame = clues->frame;
    const struct count *count = row_count(frame->schema, &frame->all, (size_t)clues->cell->slot);
    const struct tally step = {frame->interval_ns, count->enabled_ns, count->running_ns};

    return clues->earlier + number_at(&step, clues->offset);
}

static bool frame_is_sound(const void *item)
{
    const struct frame *frame = item;

    for (size_t i = 1; i < frame->cpu_count; i++)
        if (frame->cpus[i].cpu <= frame->cpus[i - 1].cpu)
            return false;
    for (size_t i = 0; i < frame->socket_count; i++)
        if (frame->sockets[i].narrow ||
            (i && frame->sockets[i].socket <= frame->sockets[i - 1].socket))
            return false;
    return !frame->all.narrow && frame->idle.narrow && frame->unattributed.narrow;
}

/* clang-format off */
#define TYPE struct lifetime
static const struct field lifetime_fields[] = {
    NUMBER(1, count, .guesses = {the_new_lifetime}, .remembered = true),
    NUMBER(2, raw, .guesses = {the_new_lifetime}, .remembered = true),
    NUMBER(3, enabled_ns, .guesses = {the_new_lifetime}, .remembered = true),
    NUMBER(4, running_ns, .guesses = {the_new_lifetime}, .remembered = true),
};
MEMBERS(0, 0, 0, 0);
static const struct shape lifetime_shape = SHAPE(lifetime_fields);
#undef TYPE

#define TYPE struct syscall_count
static const struct field syscall_fields[] = {
    FIELD(1, TEXT, name, .guesses = {nothing}),
    FIELD(2, TEXT, error, .guesses = {nothing}),
    NUMBER(3, calls, .guesses = {nothing}),
    NUMBER(4, time_ns, .guesses = {nothing, as_above}),
};
MEMBERS(0, 0, 0, 0);
static const struct shape syscall_shape = SHAPE(syscall_fields);
#undef TYPE

#define TYPE struct row
static const struct field row_fields[] = {
    FLAG(1, narrow),
    NUMBER(2, socket),
    STRUCT(3, busy, count_shape),
    ARRAY(4, counts, count_shape, row_width),
    ARRAY(5, lifetimes, lifetime_shape, event_count),
    FLAG(6, roamed),
    LIST(8, syscalls.items, syscalls.count, syscall_shape),
};
MEMBERS({}, 0, 0, {0, 0, 0}, 0, 0, 0);
static const struct shape row_shape = SHAPE(row_fields, .key = socket_key, .is_sound = row_is_sound);
#undef TYPE

#define TYPE struct cpu_row
static const struct field cpu_fields[] = {
    NUMBER(1, cpu),
    FLAG(2, online),
    NUMBER(3, offline_since_ns),
    STRUCT(4, row, row_shape),
};
MEMBERS({}, 0, 0, 0);
static const struct shape cpu_shape = SHAPE(cpu_fields, .key = cpu_key, .is_sound = cpu_is_sound);
#undef TYPE

#define TYPE struct thread_share
static const struct field share_fields[] = {
    NUMBER(1, cpu, .guesses = {nothing}),
    STRUCT(2, row, row_shape),
};
MEMBERS({}, 0);
static const struct shape share_shape = SHAPE(share_fields, .is_sound = share_is_sound);
#undef TYPE

#define TYPE struct thread_row
static const struct field thread_fields[] = {
    NUMBER(1, who.tid),
    NUMBER(2, who.pid),
    NUMBER(3, who.start_ns),
    NUMBER(4, who.uid),
    NUMBER(5, who.cpu),
    TEXT(6, who.comm),
    TEXT(7, who.process),
    TEXT(8, who.user),
    TEXT(9, who.cgroup),
    FLAG(10, who.exited),
    NUMBER(24, who.branch),
    NUMBER(11, folded),
    LIST(12, by_cpu, by_cpu_count, share_shape),
    STRUCT(13, row, row_shape),
    LIST(31, stays, stay_count, stay_shape), /* last, since a stay has every field but this */
};
MEMBERS({}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 0, 0, 0, 0, 0);
static const struct shape thread_shape =
    SHAPE(thread_fields, .key = thread_key, .is_sound = thread_is_sound);
static const struct shape stay_shape = {
    sizeof(TYPE), thread_fields, COUNT_OF(thread_fields) - 1, stay_key, thread_is_sound};
#undef TYPE

#define TYPE struct process
static const struct field process_fields[] = {
    NUMBER(1, pid),
    NUMBER(2, ppid),
    NUMBER(3, start_ns),
    TEXT(4, name),
    TEXT(5, command_line),
    FLAG(6, exited),
    FLAG(7, news),
};
MEMBERS(0, 0, 0, 0, 0, 0, 0);
static const struct shape process_shape = SHAPE(process_fields, .key = process_key);
#undef TYPE

#define TYPE struct container
static const struct field container_fields[] = {
    TEXT(1, id),
    TEXT(2, name),
};
MEMBERS(0, 0);
static const struct shape container_shape = SHAPE(container_fields, .key = container_key);
#undef TYPE

#define TYPE struct cpu_limit
static const struct field limit_fields[] = {
    TEXT(1, cgroup),
    NUMBER(2, quota_ns),
    NUMBER(3, period_ns),
    NUMBER(4, throttled_ns),
    NUMBER(5, throttled_total_ns),
};
MEMBERS(0, 0, 0, 0, 0);
static const struct shape limit_shape = SHAPE(limit_fields, .key = limit_key);
#undef TYPE

#define TYPE struct holdup
static const struct field holdup_fields[] = {
    NUMBER(1, tid),
    NUMBER(2, pid),
    TEXT(3, cgroup),
    TEXT(4, limit),
    TEXT(5, function),
};
MEMBERS(0, 0, 0, 0, 0);
static const struct shape holdup_shape = SHAPE(holdup_fields, .key = holdup_key);
#undef TYPE

#define TYPE struct tally
static const struct field tally_fields[] = {
    NUMBER(1, counted_ns, .guesses = {the_new_tally, as_earlier}, .remembered = true),
    NUMBER(2, enabled_ns, .guesses = {the_new_tally}, .remembered = true),
    NUMBER(3, running_ns, .guesses = {the_new_tally}, .remembered = true),
};
MEMBERS(0, 0, 0);
static const struct shape tally_shape = SHAPE(tally_fields);
#undef TYPE

#define TYPE const char *
static const struct field text_fields[] = {{.tag = 1, .kind = FIELD_TEXT, .size = sizeof(TYPE)}};
static const struct shape text_shape = SHAPE(text_fields);
#undef TYPE

#define TYPE struct frame
static const struct field frame_fields[] = {
    NUMBER(1, seq, .guesses = {one_more}, .remembered = true),
    NUMBER(2, interval_ns),
    NUMBER(3, time_ns, .guesses = {an_interval_more}, .remembered = true),
    FLAG(4, key),
    FLAG(5, hotplug),
    FLAG(6, self.known),
    NUMBER(7, self.cpu_ns),
    NUMBER(8, self.switch_ns),
    LIST(9, notes, note_count, text_shape),
    STRUCT(10, all, row_shape),
    ARRAY(11, tallies, tally_shape, event_count),
    STRUCT(12, idle, row_shape),
    STRUCT(13, unattributed, row_shape),
    LIST(14, cpus, cpu_count, cpu_shape),
    LIST(15, sockets, socket_count, row_shape),
    LIST(16, threads, thread_count, thread_shape),
    LIST(17, resting, resting_count, thread_shape, .ids_of = 16),
    LIST(24, processes, process_count, process_shape),
    LIST(25, containers, container_count, container_shape),
    LIST(26, branches, branch_count, thread_shape),
    NUMBER(27, syscalls, .most = QUALITY_ESTIMATE),
    LIST(22, limits, limit_count, limit_shape),
    LIST(23, holdups, holdup_count, holdup_shape),
    FLAG(30, threads_missed),
    FLAG(31, threads_missed_in_totals),
};
MEMBERS(0, {}, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {0, 0, 0}, 0, 0, 0, {}, {}, {}, 0, 0, 0, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
const struct shape frame_shape = SHAPE(frame_fields, .is_sound = frame_is_sound);
#undef TYPE
/* clang-format on */
