/* The part of a frame's JSON that is new each time. */
#include <inttypes.h>
#include <stdlib.h>

#include "countertop/base/limits.h"
#include "format/json_count.h"
#include "format/json_document.h"
#include "format/json_holdups.h"
#include "format/json_syscalls.h"

enum {
    /* A few bytes of JSON can ask for a row of a thousand counts. A true frame takes less memory
     * than text, give or take the rows that list few of their events. */
    MEMORY_PER_BYTE = 8,
    MEMORY_ALLOWANCE = 32 << 20,
    MAX_NOTES = 1024,
    MAX_STAYS = 1 << 16,
};

struct decoder {
    struct json_input in;
    const struct json_document *document;
    struct frame *frame;
    const json_t *event_index;
    size_t memory_limit;
};

/* A quality that is spelled out cannot give a value to null, or take one away. */
static enum quality read_quality(struct json_input *in, const json_t *object, const char *key,
                                 enum quality implied)
{
    const enum quality quality = (enum quality)input_choice(in, object, key, quality_names,
                                                            COUNT_OF(quality_names), implied);

    if (quality_has_value(quality) != quality_has_value(implied))
        input_fail(in, key, "contradicts its number");
    return quality;
}

static struct count read_count(struct json_input *in, const json_t *object)
{
    struct count count = {
        .delta = input_u64(in, object, "delta", 0),
        .total = input_u64(in, object, "total", 0),
        .enabled_ns = input_u64(in, object, "enabled_ns", 0),
        .running_ns = input_u64(in, object, "running_ns", 0),
    };

    count.raw = input_u64(in, object, "raw", count.delta);
    count.raw_total = input_u64(in, object, "raw_total", count.total);
    count.quality =
        read_quality(in, object, "quality", implied_quality(&count, input_has(object, "delta")));
    count.total_quality = read_quality(in, object, "total_quality",
                                       implied_total_quality(&count, input_has(object, "total")));
    return count;
}

static struct lifetime read_lifetime(struct json_input *in, const json_t *object,
                                     const struct count *count)
{
    const json_t *sums = input_array(in, object, "lifetime", SIZE_MAX);

    if (sums)
        return (struct lifetime){input_u64_at(in, sums, 0), input_u64_at(in, sums, 1),
                                 input_u64_at(in, sums, 2), input_u64_at(in, sums, 3)};
    if (!quality_has_value(count->total_quality))
        return (struct lifetime){0};
    /* The total is the nearest thing that such a frame has. */
    return (struct lifetime){count->total, count->raw_total, MAX(count->enabled_ns, 1),
                             MAX(count->running_ns, 1)};
}

static struct count read_busy(struct decoder *decoder, const json_t *object)
{
    struct json_input *in = &decoder->in;
    const uint64_t interval_ns = decoder->frame->interval_ns;
    const enum quality quality = read_quality(
        in, object, "busy_quality", input_has(object, "busy_ns") ? QUALITY_EXACT : QUALITY_ABSENT);
    struct count busy = {0};

    if (quality == QUALITY_UNKNOWN)
        busy = count_unknown(interval_ns);
    else if (quality != QUALITY_ABSENT)
        busy = count_exact(input_u64(in, object, "busy_ns", 0), interval_ns);
    busy.quality = quality;
    busy.total = busy.raw_total = input_u64(in, object, "busy_total_ns", 0);
    busy.total_quality =
        read_quality(in, object, "busy_total_quality",
                     input_has(object, "busy_total_ns") ? QUALITY_EXACT : QUALITY_ABSENT);
    return busy;
}

/* False after any fault too, so that nothing more is built. */
static bool may_grow(struct decoder *decoder, size_t bytes)
{
    if (decoder->frame->arena.bytes + bytes > decoder->memory_limit)
        input_fail(&decoder->in, "counts", "are missing from far too many rows");
    return !decoder->in.failed;
}

static void *allocate(struct decoder *decoder, size_t count, size_t size)
{
    return may_grow(decoder, count * size) ? arena_array(&decoder->frame->arena, count, size)
                                           : NULL;
}

/* -1 if the frame has no such event. */
static json_int_t find_event(const struct decoder *decoder, const char *name)
{
    const json_t *index = json_object_get(decoder->event_index, name);

    return index ? json_integer_value(index) : -1;
}

static void read_counts(struct decoder *decoder, json_t *counts, struct row *row)
{
    const struct schema *schema = decoder->frame->schema;

    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const char *name = json_object_iter_key(at);
        const json_int_t event = find_event(decoder, name);
        const json_int_t place =
            event >= 0 && row->narrow ? schema->events[event].thread_slot : event;

        if (place < 0)
            continue;

        const json_t *count = input_object(&decoder->in, counts, name);
        row->counts[place] = read_count(&decoder->in, count);
        if (row->lifetimes)
            row->lifetimes[place] = read_lifetime(&decoder->in, count, &row->counts[place]);
    }
}

static struct row read_row(struct decoder *decoder, const json_t *object, enum row_shape shape)
{
    struct frame *frame = decoder->frame;
    json_t *counts = input_object(&decoder->in, object, "counts");
    struct row row = {.narrow = shape == ROW_NARROW};

    if (json_object_size(counts) && may_grow(decoder, 0) &&
        row_init(&row, shape, frame->schema, &frame->arena))
        read_counts(decoder, counts, &row);
    row.busy = read_busy(decoder, object);
    row.syscalls = input_syscalls(&decoder->in, object, &frame->arena);
    row.socket = (int32_t)input_id(&decoder->in, object, "socket", INT32_MAX);
    row.roamed = input_bool(&decoder->in, object, "roamed", false);
    return row;
}

static int32_t read_cpu_number(struct json_input *in, const json_t *object)
{
    const int32_t cpu = (int32_t)input_id(in, object, "cpu", MAX_CPUS - 1);

    if (cpu == NO_ID)
        input_fail(in, "cpu", "is missing");
    return cpu;
}

static void read_cpus(struct decoder *decoder)
{
    struct json_input *in = &decoder->in;
    struct json_list list = document_list(in, decoder->document, LIST_CPUS, MAX_CPUS);
    size_t count = 0;
    struct cpu_row *cpus = allocate(decoder, list.count, sizeof *cpus);

    if (!cpus)
        return;
    for (const json_t *cpu; (cpu = list_next(in, &list));) {
        cpus[count++] = (struct cpu_row){
            .row = read_row(decoder, cpu, ROW_WITH_LIFETIMES),
            .cpu = read_cpu_number(in, cpu),
            .online = input_bool(in, cpu, "online", true),
            .offline_since_ns = input_u64(in, cpu, "offline_since_ns", 0),
        };
    }
    qsort(cpus, count, sizeof *cpus, cpu_row_compare);
    for (size_t i = 1; i < count; i++)
        if (cpus[i].cpu == cpus[i - 1].cpu)
            input_fail(in, "cpus", "has a CPU twice");
    decoder->frame->cpus = cpus;
    decoder->frame->cpu_count = count;
}

static void read_sockets(struct decoder *decoder, const json_t *root)
{
    const json_t *array = input_objects(&decoder->in, root, "sockets", MAX_CPUS);
    const size_t count = json_array_size(array);
    struct row *sockets = allocate(decoder, count, sizeof *sockets);

    for (size_t i = 0; sockets && i < count; i++) {
        sockets[i] = read_row(decoder, json_array_get(array, i), ROW_WITH_LIFETIMES);
        if (i && sockets[i].socket <= sockets[i - 1].socket)
            input_fail(&decoder->in, "sockets", "are not in ascending order");
    }
    decoder->frame->sockets = sockets;
    decoder->frame->socket_count = count;
}

static void read_shares(struct decoder *decoder, const json_t *object, struct thread_row *thread)
{
    const json_t *array = input_objects(&decoder->in, object, "by_cpu", MAX_CPUS);
    const size_t count = json_array_size(array);

    thread->by_cpu = count ? allocate(decoder, count, sizeof *thread->by_cpu) : NULL;
    for (size_t i = 0; thread->by_cpu && i < count; i++) {
        const json_t *share = json_array_get(array, i);

        thread->by_cpu[thread->by_cpu_count++] = (struct thread_share){
            .row = read_row(decoder, share, ROW_NARROW),
            .cpu = read_cpu_number(&decoder->in, share),
        };
    }
}

/* What a thread's row and each of its stays have of their own. */
static void read_stay(struct decoder *decoder, const json_t *object, struct thread_row *thread)
{
    struct json_input *in = &decoder->in;
    struct arena *arena = &decoder->frame->arena;

    thread->row = read_row(decoder, object, ROW_NARROW);
    thread->who.uid = (uint32_t)input_id(in, object, "uid", UINT32_MAX);
    thread->who.cpu = (int32_t)input_id(in, object, "cpu", MAX_CPUS - 1);
    thread->who.cgroup = input_text(in, object, "cgroup", arena);
    thread->who.user = input_has(object, "user") || thread->who.uid == (uint32_t)NO_ID
                           ? input_text(in, object, "user", arena)
                           : arena_printf(arena, "%" PRIu32, thread->who.uid);
    read_shares(decoder, object, thread);
}

static void read_stays(struct decoder *decoder, const json_t *object, struct thread_row *thread)
{
    const json_t *array = input_objects(&decoder->in, object, "stays", MAX_STAYS);
    const size_t count = json_array_size(array);

    thread->stays = count ? allocate(decoder, count, sizeof *thread->stays) : NULL;
    for (; thread->stays && thread->stay_count < count; thread->stay_count++) {
        struct thread_row *stay = &thread->stays[thread->stay_count];

        *stay = (struct thread_row){.who = thread->who, .folded = thread->folded};
        read_stay(decoder, json_array_get(array, thread->stay_count), stay);
    }
}

static struct thread_row read_thread(struct decoder *decoder, const json_t *object, bool is_branch)
{
    struct json_input *in = &decoder->in;
    struct arena *arena = &decoder->frame->arena;
    const int64_t folded = input_id(in, object, "folded", UINT32_MAX);
    struct thread_row thread = {
        .who.tid = (int32_t)input_id(in, object, "tid", INT32_MAX),
        .who.pid = (int32_t)input_id(in, object, "pid", INT32_MAX),
        .who.start_ns = input_u64(in, object, "start", 0),
        .who.comm = input_text(in, object, "comm", arena),
        .who.process =
            input_text(in, object, input_has(object, "process") ? "process" : "comm", arena),
        .who.exited = input_bool(in, object, "exited", false),
        .folded = (uint32_t)MAX(folded, 0),
    };

    if (is_branch) {
        thread.who.branch = (int32_t)input_id(in, object, "branch", INT32_MAX) ?: NO_ID;
        thread.folded = MAX(thread.folded, 1);
    }
    read_stay(decoder, object, &thread);
    read_stays(decoder, object, &thread);
    return thread;
}

static struct thread_row *read_threads(struct decoder *decoder, enum json_list_name name,
                                       size_t *count)
{
    struct json_list list = document_list(&decoder->in, decoder->document, name, SIZE_MAX);
    struct thread_row *threads = allocate(decoder, list.count, sizeof *threads);

    *count = 0;
    for (const json_t *thread; threads && (thread = list_next(&decoder->in, &list));)
        threads[(*count)++] = read_thread(decoder, thread, name == LIST_BRANCHES);
    return threads;
}

static void read_notes(struct decoder *decoder, const json_t *root)
{
    struct frame *frame = decoder->frame;
    const json_t *notes = input_array(&decoder->in, root, "notes", MAX_NOTES);

    frame->notes = (const char **)allocate(decoder, json_array_size(notes), sizeof *frame->notes);
    for (size_t i = 0; frame->notes && i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));

        if (!note)
            input_fail(&decoder->in, "notes", "holds something that is not a string");
        frame->notes[frame->note_count++] = schema_copy_text(&frame->arena, note);
    }
}

static void read_heading(struct decoder *decoder, const json_t *root)
{
    struct json_input *in = &decoder->in;
    struct frame *frame = decoder->frame;
    const json_t *self = input_object(in, root, "self");
    const json_t *tallies = input_object(in, root, "tallies");

    frame->seq = input_u64(in, root, "seq", 0);
    frame->time_ns = input_time(in, root, "time", "time_ns");
    frame->interval_ns = input_time(in, root, "interval", "interval_ns");
    frame->hotplug = input_bool(in, root, "hotplug", false);
    frame->threads_missed = input_bool(in, root, "threads_missed", false);
    frame->threads_missed_in_totals = input_bool(in, root, "threads_missed_in_totals", false);
    frame->self = (struct self_cost){self != NULL, input_u64(in, self, "cpu_ns", 0),
                                     input_u64(in, self, "switch_ns", 0)};
    read_notes(decoder, root);
    for (size_t i = 0; i < frame->schema->event_count; i++) {
        const json_t *tally = input_object(in, tallies, frame->schema->events[i].label.name);

        frame->tallies[i] = (struct tally){
            .counted_ns = input_u64(in, tally, "counted_ns", 0),
            .enabled_ns = input_u64(in, tally, "enabled_ns", 0),
            .running_ns = input_u64(in, tally, "running_ns", 0),
        };
    }
}

static void read_rows(struct decoder *decoder, const json_t *root)
{
    struct json_input *in = &decoder->in;
    struct frame *frame = decoder->frame;

    frame->all = read_row(decoder, input_object(in, root, "all"), ROW_WITH_LIFETIMES);
    frame->syscalls = read_quality(
        in, root, "syscalls_quality",
        input_has(input_object(in, root, "all"), "syscalls") ? QUALITY_EXACT : QUALITY_ABSENT);
    frame->idle = read_row(decoder, input_object(in, root, "idle"), ROW_NARROW);
    frame->unattributed = read_row(decoder, input_object(in, root, "unattributed"), ROW_NARROW);
    read_cpus(decoder);
    read_sockets(decoder, root);
    input_holdups(in, root, frame);
    frame->threads = read_threads(decoder, LIST_THREADS, &frame->thread_count);
    if (!frame->key)
        return;
    frame->resting = read_threads(decoder, LIST_RESTING, &frame->resting_count);
    frame->branches = read_threads(decoder, LIST_BRANCHES, &frame->branch_count);
}

bool input_frame(const struct json_document *document, const json_t *event_index,
                 struct frame *frame, struct error *err)
{
    struct decoder decoder = {
        .in = {.err = err},
        .document = document,
        .frame = frame,
        .event_index = event_index,
        .memory_limit = MEMORY_ALLOWANCE + MEMORY_PER_BYTE * document->length,
    };

    read_heading(&decoder, document->root);
    read_rows(&decoder, document->root);
    return frame->arena.failed ? error_no_memory(err) : !decoder.in.failed;
}
