#include "control/feed.h"

#include "countertop/format/json.h"
#include "countertop/frame/ledger.h"

enum {
    HISTORY_FRAMES = 360, /* at least 300 of them follow a key frame */
    /* Each command makes a frame, so a client that never pauses would push out the past. The
     * history takes a burst of frames, and then only so many in each delay. */
    BURST_FRAMES = 60,
    FRAMES_PER_DELAY = 2,
};

struct feed {
    struct line_queue history;
    size_t history_bytes;
    uint64_t debt_ns; /* by how much the history's frames have come too fast */
    bool behind;      /* the latest frame is not in the history */
    struct ledger *ledger;
    bool ledger_whole; /* it has followed every frame since a key frame */
    const struct frame *latest;
    struct line *latest_line;
    struct line *latest_as_key; /* made when it is first asked for */
    struct buffer text;
};

struct feed *feed_new(size_t history_bytes)
{
    struct feed *feed = calloc(1, sizeof *feed);
    struct ledger *ledger = ledger_new();

    if (!feed || !ledger) {
        free(feed);
        ledger_free(ledger);
        return NULL;
    }
    *feed = (struct feed){.history_bytes = history_bytes, .ledger = ledger, .ledger_whole = true};
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    line_queue_free(&feed->history);
    ledger_free(feed->ledger);
    frame_unref(feed->latest);
    line_unref(feed->latest_line);
    line_unref(feed->latest_as_key);
    buffer_free(&feed->text);
    free(feed);
}

static struct line *encode(struct feed *feed, const struct frame *frame)
{
    json_write_frame(&feed->text, frame);

    struct line *line = line_new(&feed->text, frame->key);
    buffer_recycle(&feed->text);
    return line;
}

/* NULL when memory runs out. */
static struct line *latest_as_key(struct feed *feed)
{
    if (feed->latest->key)
        return feed->latest_line;
    if (!feed->latest_as_key && feed->ledger_whole) {
        const struct frame *whole = ledger_complete(feed->ledger, feed->latest);

        feed->latest_as_key = whole ? encode(feed, whole) : NULL;
        frame_unref(whole);
    }
    return feed->latest_as_key;
}

static bool earns_a_place(struct feed *feed, const struct frame *frame)
{
    const uint64_t price_ns = frame->schema->delay_ns / FRAMES_PER_DELAY;

    feed->debt_ns = MIN(feed->debt_ns, BURST_FRAMES * price_ns); /* the delay may have shrunk */
    feed->debt_ns -= MIN(feed->debt_ns, frame->interval_ns);
    if (feed->debt_ns + price_ns > BURST_FRAMES * price_ns)
        return false;
    feed->debt_ns += price_ns;
    return true;
}

/* After a gap comes a key frame, so that totals stay true. */
static void keep_latest(struct feed *feed)
{
    struct line_queue *history = &feed->history;

    if (!line_queue_push(history, feed->behind ? latest_as_key(feed) : feed->latest_line))
        line_queue_free(history); /* rather none than one with a hole */
    while (line_queue_count(history) > HISTORY_FRAMES ||
           (line_queue_count(history) > 1 && history->bytes > feed->history_bytes))
        line_queue_drop_first(history);
}

struct line *feed_add(struct feed *feed, const struct frame *frame)
{
    const bool kept = earns_a_place(feed, frame);

    feed->ledger_whole = ledger_follow(feed->ledger, frame) && (frame->key || feed->ledger_whole);
    frame_unref(feed->latest);
    line_unref(feed->latest_line);
    line_unref(feed->latest_as_key);
    feed->latest = frame_ref(frame);
    feed->latest_line = encode(feed, frame);
    feed->latest_as_key = NULL;
    if (kept)
        keep_latest(feed);
    feed->behind = !kept;
    return feed->latest_line;
}

bool feed_give_latest(struct feed *feed, struct line_queue *queue)
{
    return !feed->latest || line_queue_push(queue, latest_as_key(feed));
}

bool feed_give_history(struct feed *feed, struct line_queue *queue)
{
    const size_t count = line_queue_count(&feed->history);
    size_t at = 0;

    while (at < count && !line_queue_at(&feed->history, at)->key)
        at++;
    if (at == count)
        return feed_give_latest(feed, queue);
    while (at < count && line_queue_push(queue, line_queue_at(&feed->history, at)))
        at++;
    return at == count && (!feed->behind || feed_give_latest(feed, queue));
}
