/* The buffer through which the kernel hands over samples. One thread uses a ring. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"

/* A zeroed ring is not mapped. */
struct ring {
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size; /* of the data: a power of two */
};

/* Maps `size` bytes, a power of two of pages, for the event `fd`. On failure errno says why. */
bool ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Sends an event's records to the ring of `owner_fd`, which is on the same CPU. */
bool ring_share(int fd, int owner_fd);

/* A position counts all the bytes that the ring has ever held. The first record is at 0, and the
 * newest ends at the head. */
uint64_t ring_head(const struct ring *ring);

/* The Nth word of the record at a position. */
static inline const void *ring_word(const struct ring *ring, uint64_t position, size_t index)
{
    return ring->data + ((position + index * sizeof(uint64_t)) & (ring->size - 1));
}

/* The record itself; or, if it wraps, a copy in `spare`. NULL when memory runs out. */
const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position,
                                            struct buffer *spare);

/* Gives what lies before the position back to the kernel. */
void ring_release(struct ring *ring, uint64_t position);
