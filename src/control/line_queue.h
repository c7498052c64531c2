/* Lines on their way to clients. A frame is encoded once, and every queue that holds it shares the
 * bytes. One thread uses all of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/vector.h"

struct line {
    size_t references;
    size_t length;
    bool key; /* a key frame */
    char text[];
};

/* A copy with one reference; NULL if `text` has failed or memory runs out. */
struct line *line_new(const struct buffer *text, bool key);
/* Accepts NULL. */
void line_unref(struct line *line);

/* A zeroed queue is empty. */
struct line_queue {
    VECTOR(struct line *) lines;
    size_t first;  /* those before it are gone */
    size_t offset; /* of the first, so much has been sent */
    size_t bytes;  /* still to send */
    uint64_t sent; /* ever */
};

/* Takes a reference of its own. False for NULL, and when memory runs out. */
bool line_queue_push(struct line_queue *queue, struct line *line);
void line_queue_drop_first(struct line_queue *queue);

size_t line_queue_count(const struct line_queue *queue);
struct line *line_queue_at(const struct line_queue *queue, size_t index);

/* Sends what the socket takes without waiting. False if it will never take any more. */
bool line_queue_send(struct line_queue *queue, int fd);

/* Leaves the queue empty and usable. */
void line_queue_free(struct line_queue *queue);
