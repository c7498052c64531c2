/* The buffer through which the kernel hands over samples. One thread uses a ring. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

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

/* Moves all waiting records to the end of `out`, where one that wrapped is whole again. If memory
 * runs out they stay in the ring. */
void ring_drain(struct ring *ring, struct buffer *out);
