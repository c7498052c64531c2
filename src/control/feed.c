#include "countertop/control/feed.h"

#include "countertop/format/json.h"
#include "countertop/frame/ledger.h"

enum {
    HISTORY_FRAMES = 360 /* at least 300 of them follow a key frame */
};

struct feed {
    struct line_queue history;
    size_t history_bytes;
    struct ledger *ledger;
    bool ledger_whole; /* it has followed every frame since a key frame */
    const struct frame *latest;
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
    line_unref(feed->latest_as_key);
    buffer_free(&feed->text);
    free(feed);
}

static struct line *encode(struct feed *feed, const struct frame *frame)
{
    buffer_clear(&feed->text);
    json_write_frame(&feed->text, frame);
    return line_new(&feed->text, frame->key);
}

struct line *feed_add(struct feed *feed, const struct frame *frame)
{
    struct line_queue *history = &feed->history;
    struct line *line = encode(feed, frame);
    const bool kept = line_queue_push(history, line);

    feed->ledger_whole = ledger_follow(feed->ledger, frame) && (frame->key || feed->ledger_whole);
    frame_unref(feed->latest);
    feed->latest = frame_ref(frame);
    line_unref(feed->latest_as_key);
    feed->latest_as_key = NULL;
    if (kept && frame->key) {
        feed->latest_as_key = line;
    } else {
        line_unref(line);
    }
    if (!kept) {
        line_queue_free(history); /* rather none than one with a hole */
        return NULL;
    }
    while (line_queue_count(history) > HISTORY_FRAMES ||
           (line_queue_count(history) > 1 && history->bytes > feed->history_bytes))
        line_queue_drop_first(history);
    return line_queue_at(history, line_queue_count(history) - 1);
}

bool feed_give_latest(struct feed *feed, struct line_queue *queue)
{
    if (!feed->latest)
        return true;
    if (!feed->latest_as_key && feed->ledger_whole) {
        const struct frame *whole = ledger_complete(feed->ledger, feed->latest);

        feed->latest_as_key = whole ? encode(feed, whole) : NULL;
        frame_unref(whole);
    }
    return line_queue_push(queue, feed->latest_as_key);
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
    return at == count;
}
