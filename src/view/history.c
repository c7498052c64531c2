/* Totals are rebuilt from the nearest key frame, so frames leave a run at a time: from one key
 * frame to the next. When the cap cuts into a run, the frames that leave are summed up in a ledger.
 * A thread that runs in the next frame too is left out of that, since its totals are there. */
#include "countertop/view/history.h"

#include "countertop/base/vector.h"
#include "countertop/frame/ledger.h"

enum {
    MAX_FRAMES = 20 * HISTORY_FRAMES
};

struct kept {
    const struct frame *frame;
    size_t bytes;
};

struct history {
    VECTOR(struct kept) frames;
    uint64_t first;
    struct eras eras;
    size_t bytes, max_bytes;
    struct ledger *departed; /* the frames of the oldest run that have left; NULL for none */
    bool oldest_in_departed; /* it has followed the oldest frame too, which someone looked at */
    VECTOR(int32_t) exits;   /* the threads that exited in the last frame to leave */
    struct ledger *reader;
    uint64_t read_to; /* the position after the last that `reader` followed; 0 for none */
};

struct history *history_new(size_t max_bytes)
{
    struct history *history = calloc(1, sizeof *history);

    if (history)
        history->max_bytes = max_bytes;
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    history_clear(history);
    VECTOR_FREE(&history->frames);
    VECTOR_FREE(&history->exits);
    eras_free(&history->eras);
    ledger_free(history->reader);
    free(history);
}

static void drop_oldest(struct history *history, size_t count)
{
    struct kept *frames = history->frames.items;

    for (size_t i = 0; i < count; i++) {
        history->bytes -= frames[i].bytes;
        frame_unref(frames[i].frame);
    }
    history->first += count;
    history->frames.count -= count;
    if (count)
        memmove(frames, frames + count, history->frames.count * sizeof *frames);
}

static void forget_departed(struct history *history)
{
    ledger_free(history->departed);
    history->departed = NULL;
    history->oldest_in_departed = false;
}

void history_clear(struct history *history)
{
    drop_oldest(history, history->frames.count);
    forget_departed(history);
    history->read_to = 0;
    history->eras.list.count = 0;
}

/* The length of the oldest run; 0 if it has not ended yet. */
static size_t oldest_run(const struct history *history)
{
    for (size_t i = 1; i < history->frames.count; i++)
        if (history->frames.items[i].frame->key)
            return i;
    return 0;
}

static bool follow_in_departed(struct history *history, const struct frame *frame)
{
    if (!history->departed)
        history->departed = ledger_new();
    return history->departed && ledger_follow(history->departed, frame);
}

/* Fills `lapsing` with the threads of its basis whose totals `next` does not supersede. The table
 * is by thread id, and a collision only costs work. Around an exit nothing is left out, since a
 * ledger folds a thread unless it goes on at once. */
static bool pick_lapsing(const struct history *history, const struct frame *next,
                         struct frame *lapsing)
{
    const struct frame *frame = lapsing->basis;
    const size_t size = 2 * next->thread_count + 1;
    const struct thread_row **going_on =
        ARENA_NEW(&lapsing->arena, const struct thread_row *, size);

    lapsing->threads = ARENA_NEW(&lapsing->arena, struct thread_row, frame->thread_count);
    lapsing->thread_count = 0;
    if (lapsing->arena.failed)
        return false;
    for (size_t i = 0; i < next->thread_count; i++)
        going_on[(uint32_t)next->threads[i].who.tid % size] = &next->threads[i];
    VECTOR_FOR_EACH (tid, &history->exits)
        going_on[(uint32_t)*tid % size] = NULL;
    FOR_EACH (thread, frame->threads, frame->thread_count) {
        const struct thread_row *later = going_on[(uint32_t)thread->who.tid % size];

        if (thread->who.exited || !later || later->who.tid != thread->who.tid ||
            later->who.start_ns != thread->who.start_ns)
            lapsing->threads[lapsing->thread_count++] = *thread;
    }
    return true;
}

static bool note_exits(struct history *history, const struct thread_row *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i].who.exited && !VECTOR_PUSH(&history->exits, threads[i].who.tid))
            return false;
    return true;
}

static bool depart(struct history *history, const struct frame *frame, const struct frame *next)
{
    if (!history->oldest_in_departed) {
        struct frame *lapsing = frame_borrow(frame);
        const bool followed =
            lapsing && pick_lapsing(history, next, lapsing) && follow_in_departed(history, lapsing);

        frame_unref(lapsing);
        if (!followed)
            return false;
    }
    history->oldest_in_departed = false;
    history->exits.count = 0;
    return note_exits(history, frame->threads, frame->thread_count) &&
           note_exits(history, frame->resting, frame->resting_count);
}

static bool drop_one(struct history *history)
{
    const struct frame *next = history->frames.items[1].frame;

    if (next->key)
        forget_departed(history);
    else if (!depart(history, history->frames.items[0].frame, next))
        return false;
    drop_oldest(history, 1);
    return true;
}

/* By time too, so that the short frames of a held key or a busy script do not push out the past. */
static bool is_enough_from(const struct history *history, size_t index)
{
    const struct frame *oldest = history->frames.items[index].frame;
    const struct frame *newest = history->frames.items[history->frames.count - 1].frame;
    const uint64_t span_ns = frame_moment(newest) - frame_moment(oldest);

    return history->frames.count - index >= HISTORY_FRAMES &&
           span_ns / (HISTORY_FRAMES - 1) >= newest->schema->delay_ns;
}

static bool trim(struct history *history)
{
    for (size_t run; (run = oldest_run(history)) && is_enough_from(history, run);) {
        drop_oldest(history, run);
        forget_departed(history);
    }
    while (history->frames.count > 2 &&
           (history->bytes > history->max_bytes || history->frames.count > MAX_FRAMES))
        if (!drop_one(history))
            return false;
    return true;
}

/* A new reference to the frame, in its era. */
static const struct frame *place_in_time(struct eras *eras, const struct frame *frame)
{
    if (!eras_add(eras, frame->time_ns, frame->time_ns))
        return NULL;

    struct era *era = &eras->list.items[eras->list.count - 1];
    if (frame->shift_ns)
        era->shift_ns = frame->shift_ns;
    return frame_shifted(frame_ref(frame), era->shift_ns);
}

static void trim_eras(struct eras *eras, const struct frame *oldest)
{
    const size_t gone = (size_t)(eras_find(eras, frame_moment(oldest)) - eras->list.items);

    eras->list.count -= gone;
    memmove(eras->list.items, eras->list.items + gone, eras->list.count * sizeof(struct era));
    eras->list.items[0].first_ns = oldest->time_ns;
}

bool history_add(struct history *history, const struct frame *frame)
{
    const struct frame *last = history_at(history, history_end(history) - 1);
    size_t bytes = last && last->schema == frame->schema ? 0 : frame->schema->arena.bytes;

    frame = place_in_time(&history->eras, frame);
    for (const struct frame *part = frame; part; part = part->basis)
        bytes += part->arena.bytes;
    if (!frame || !VECTOR_PUSH(&history->frames, (struct kept){frame, bytes})) {
        frame_unref(frame);
        return false;
    }
    history->bytes += bytes;

    const bool ok = trim(history);
    trim_eras(&history->eras, history->frames.items[0].frame);
    return ok;
}

bool history_shorten(struct history *history, size_t frames)
{
    bool ok = true;

    while (ok && history->frames.count > frames)
        ok = drop_one(history);
    if (history->frames.count)
        trim_eras(&history->eras, history->frames.items[0].frame);
    return ok;
}

const struct eras *history_eras(const struct history *history)
{
    return &history->eras;
}

uint64_t history_first(const struct history *history)
{
    return history->first;
}

uint64_t history_end(const struct history *history)
{
    return history->first + history->frames.count;
}

const struct frame *history_at(const struct history *history, uint64_t position)
{
    if (position < history->first || position >= history_end(history))
        return NULL;
    return history->frames.items[position - history->first].frame;
}

uint64_t history_find(const struct history *history, uint64_t moment_ns)
{
    for (size_t i = history->frames.count; i--;)
        if (frame_moment(history->frames.items[i].frame) <= moment_ns)
            return history->first + i;
    return history->first;
}

/* For the start of a run. */
static const struct frame *key_frame_at(struct history *history, uint64_t position)
{
    const struct frame *frame = history_at(history, position);

    if (frame->key)
        return frame_ref(frame);
    if (!history->oldest_in_departed)
        history->oldest_in_departed = follow_in_departed(history, frame);
    return history->oldest_in_departed ? ledger_complete(history->departed, frame) : NULL;
}

static bool start_reading(struct history *history, uint64_t start)
{
    if (!history->reader)
        history->reader = ledger_new();

    const struct frame *key = history->reader ? key_frame_at(history, start) : NULL;
    const bool ok = key && ledger_follow(history->reader, key);

    frame_unref(key);
    history->read_to = ok ? start + 1 : 0;
    return ok;
}

const struct frame *history_complete(struct history *history, uint64_t position)
{
    uint64_t start = position;

    if (!history_at(history, position))
        return NULL;
    while (start > history->first && !history_at(history, start)->key)
        start--;
    if (start == position)
        return key_frame_at(history, start);

    const bool on_the_way = history->read_to > start && history->read_to <= position + 1;
    if (!on_the_way && !start_reading(history, start))
        return NULL;
    for (; history->read_to <= position; history->read_to++) {
        if (!ledger_follow(history->reader, history_at(history, history->read_to))) {
            history->read_to = 0;
            return NULL;
        }
    }
    return ledger_complete(history->reader, history_at(history, position));
}
