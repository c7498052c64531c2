/* The latest frames, under a memory cap. Each has a position, which counts up for good.
 * One thread uses a history. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/frame/eras.h"

enum {
    HISTORY_FRAMES = 300 /* at least so many, and so many delays, if the cap allows */
};

struct history;

/* The two newest frames are kept whatever their size. NULL when memory runs out. */
struct history *history_new(size_t max_bytes);
/* Accepts NULL. */
void history_free(struct history *history);

/* Takes a reference of its own. False when memory runs out. */
bool history_add(struct history *history, const struct frame *frame);
/* Drops all but the latest frames, at least 2. False when memory runs out. */
bool history_shorten(struct history *history, size_t frames);
void history_clear(struct history *history);

/* The frames are at first <= position < end. */
uint64_t history_first(const struct history *history);
uint64_t history_end(const struct history *history);

/* NULL if there is none. */
const struct frame *history_at(const struct history *history, uint64_t position);

/* Of its frames, of which there must be one. A frame that comes without a shift gets that of its
 * era. */
const struct eras *history_eras(const struct history *history);

/* The last frame at or before that moment, else the first. */
uint64_t history_find(const struct history *history, uint64_t moment_ns);

/* The frame with the totals of its resting threads: a new reference, or NULL if there is no such
 * frame or memory runs out. Only this call does work for threads that did not run. */
const struct frame *history_complete(struct history *history, uint64_t position);
