/* A server's frames, encoded: the recent ones, and the latest in a form that stands alone.
 * One thread uses a feed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "control/line_queue.h"
#include "countertop/frame/frame.h"

struct feed;

/* NULL when memory runs out. */
struct feed *feed_new(size_t history_bytes);
/* Accepts NULL. */
void feed_free(struct feed *feed);

/* The frame's line, valid until the next call; NULL when memory runs out. */
struct line *feed_add(struct feed *feed, const struct frame *frame);

/* Each queues frames that begin with a key frame and end with the latest, or none if there has been
 * no frame yet. False when memory runs out. */
bool feed_give_latest(struct feed *feed, struct line_queue *queue);
bool feed_give_history(struct feed *feed, struct line_queue *queue);
