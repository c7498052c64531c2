/* Totals are rebuilt from the nearest key frame, so frames leave a run at a time: from one key
 * frame to the next. When the cap cuts into a run, the frames that leave are summed up in a ledger.
 */
#include "countertop/view/history.h"

#include "countertop/base/vector.h"
#include "countertop/frame/ledger.h"

struct kept {
    const struct frame *frame;
    size_t bytes;
};

struct history {
    VECTOR(struct kept) frames;
    uint64_t first;
    size_t bytes, most_bytes;
    struct ledger *departed; /* if the oldest frame is no key frame: all up to and including it */
    struct ledger *reader;
    uint64_t read_to; /* the position after the last that `reader` followed; 0 for none */
};

struct history *history_new(size_t most_bytes)
{
    struct history *history = calloc(1, sizeof *history);

    if (history)
        history->most_bytes = most_bytes;
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    history_clear(history);
    VECTOR_FREE(&history->frames);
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
}

void history_clear(struct history *history)
{
    drop_oldest(history, history->frames.count);
    forget_departed(history);
    history->read_to = 0;
}

/* The length of the oldest run; 0 if it has not ended yet. */
static size_t oldest_run(const struct history *history)
{
    for (size_t i = 1; i < history->frames.count; i++)
        if (history->frames.items[i].frame->key)
            return i;
    return 0;
}

static bool begin_departed(struct history *history)
{
    if (history->departed)
        return true;
    history->departed = ledger_new();
    if (history->departed && ledger_follow(history->departed, history->frames.items[0].frame))
        return true;
    forget_departed(history);
    return false;
}

static bool drop_one(struct history *history)
{
    const struct frame *next = history->frames.items[1].frame;

    if (next->key)
        forget_departed(history);
    else if (!begin_departed(history) || !ledger_follow(history->departed, next))
        return false;
    drop_oldest(history, 1);
    return true;
}

static bool trim(struct history *history)
{
    for (size_t run;
         (run = oldest_run(history)) && history->frames.count - run >= HISTORY_FRAMES;) {
        drop_oldest(history, run);
        forget_departed(history);
    }
    while (history->frames.count > 2 && (history->bytes > history->most_bytes ||
                                         history->frames.count > 2 * (size_t)HISTORY_FRAMES))
        if (!drop_one(history))
            return false;
    return true;
}

bool history_add(struct history *history, const struct frame *frame)
{
    const struct frame *last = history_at(history, history_end(history) - 1);
    size_t bytes = last && last->schema == frame->schema ? 0 : frame->schema->arena.bytes;

    for (const struct frame *part = frame; part; part = part->basis)
        bytes += part->arena.bytes;
    if (!VECTOR_PUSH(&history->frames, (struct kept){frame, bytes}))
        return false;
    frame_ref(frame);
    history->bytes += bytes;
    return (last || frame->key || begin_departed(history)) && trim(history);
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

uint64_t history_find(const struct history *history, uint64_t time_ns)
{
    for (size_t i = history->frames.count; i--;)
        if (history->frames.items[i].frame->time_ns <= time_ns)
            return history->first + i;
    return history->first;
}

/* For the start of a run. */
static const struct frame *key_frame_at(const struct history *history, uint64_t position)
{
    const struct frame *frame = history_at(history, position);

    if (frame->key)
        return frame_ref(frame);
    return history->departed ? ledger_complete(history->departed, frame) : NULL;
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
