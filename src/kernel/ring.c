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

uint64_t ring_head(const struct ring *ring)
{
    /* Acquire: the records below the head are complete before we look at them. */
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position,
                                            struct buffer *spare)
{
    const struct perf_event_header *header = ring_word(ring, position, 0);
    const size_t before_wrap = ring->size - ((size_t)position & (ring->size - 1));

    if (header->size <= before_wrap)
        return header;
    buffer_clear(spare);
    buffer_add(spare, header, before_wrap);
    buffer_add(spare, ring->data, header->size - before_wrap);
    return spare->failed ? NULL : (const void *)spare->data;
}

void ring_release(struct ring *ring, uint64_t position)
{
    /* Release: we have done with the space before the kernel reuses it. */
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}
