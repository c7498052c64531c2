#include "countertop/kernel/ring.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t control_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool ring_map(struct ring *ring, int fd, size_t size)
{
    /* Writable, which tells the kernel not to overwrite what has not been read. */
    void *map = mmap(NULL, control_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (map == MAP_FAILED)
        return false;
    *ring = (struct ring){map, (const char *)map + control_size(), size};
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, control_size() + ring->size);
    *ring = (struct ring){0};
}

bool ring_share(int fd, int owner_fd)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner_fd) == 0;
}

void ring_drain(struct ring *ring, struct buffer *out)
{
    if (!ring->control)
        return;

    /* Acquire: the records below the head are complete before we look at them. */
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    const uint64_t tail = ring->control->data_tail;
    const size_t length = (size_t)(head - tail);
    const size_t start = (size_t)tail & (ring->size - 1);
    const size_t before_wrap = MIN(length, ring->size - start);

    if (!length || !buffer_reserve(out, length))
        return;
    buffer_add(out, ring->data + start, before_wrap);
    buffer_add(out, ring->data, length - before_wrap);

    /* Release: our copy is complete before the kernel reuses the space. */
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}
