#include "profile/record/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"
#include "countertop/kernel/ring.h"
#include "profile/record/sampling_plan.h"

enum {
    MODEST_RING_SIZE = 512 << 10, /* what the kernel grants anyone, for each CPU */
    LARGE_RING_SIZE = 4 << 20,
    RING_BUDGET = 64 << 20,
    SAMPLE_TIME_WORD = 4, /* after the header, the id, the address of the code and the thread */
};

struct cpu_ring {
    struct ring ring;
    int owner_fd; /* keeps the ring through hotplug, for the next events to share */
};

static size_t default_size(size_t cpu_count)
{
    size_t size = cpu_count && rights_has(CAP_IPC_LOCK) ? LARGE_RING_SIZE : MODEST_RING_SIZE;

    while (size > MODEST_RING_SIZE && size * cpu_count > RING_BUDGET)
        size /= 2;
    return size;
}

void rings_init(struct rings *rings, size_t size, size_t cpu_count)
{
    *rings = (struct rings){
        .size = size ?: default_size(cpu_count),
        .may_shrink = !size,
        .ring_of_cpu = HASHMAP_OF(int, struct cpu_ring),
        .event_of_id = HASHMAP_OF(uint64_t, size_t),
    };
}

void rings_close(struct rings *rings)
{
    for (size_t i = 0; i < rings->ring_of_cpu.count; i++) {
        struct cpu_ring *shared = hashmap_value_at(&rings->ring_of_cpu, i);

        if (shared->ring.control)
            file_close(&shared->owner_fd);
        ring_unmap(&shared->ring);
    }
    hashmap_free(&rings->ring_of_cpu);
    hashmap_free(&rings->event_of_id);
}

static bool map_ring(const struct rings *rings, struct cpu_ring *shared, int fd, struct error *err)
{
    for (size_t size = rings->size; !ring_map(&shared->ring, fd, size); size /= 2) {
        if (!rings->may_shrink || size <= (size_t)sysconf(_SC_PAGESIZE)) {
            error_system(err, errno, "cannot lock %zu KiB for a ring of samples", size >> 10);
            return error_remedy(err, "use fewer --ring-pages, or raise ulimit -l or "
                                     "kernel.perf_event_mlock_kb");
        }
    }
    shared->owner_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return shared->owner_fd >= 0 || error_system(err, errno, "cannot keep a ring of samples");
}

static bool share_ring(struct rings *rings, int owner_fd, int fd, int cpu, struct error *err)
{
    if (ring_share(fd, owner_fd))
        return true;
    if (errno != EINVAL || cpu >= 0)
        return error_system(err, errno, "cannot share the ring of CPU %d", cpu);

    /* Older kernels keep a thread's hardware events out of the ring of its software events. */
    const int no_cpu = cpu - (int)rings->ring_of_cpu.count;
    struct cpu_ring *own = hashmap_put(&rings->ring_of_cpu, &no_cpu, NULL);

    return own ? map_ring(rings, own, fd, err) : error_no_memory(err);
}

bool rings_attach(struct rings *rings, int fd, int cpu, size_t event, struct error *err)
{
    uint64_t id = 0;

    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_system(err, errno, "cannot identify an event");

    struct cpu_ring *shared = hashmap_put(&rings->ring_of_cpu, &cpu, NULL);
    size_t *known = hashmap_put(&rings->event_of_id, &id, NULL);
    if (!shared || !known)
        return error_no_memory(err);
    *known = event;
    if (!shared->ring.control)
        return map_ring(rings, shared, fd, err);
    return share_ring(rings, shared->owner_fd, fd, cpu, err);
}

static void rewrite_id(struct rings *rings, uint64_t *id)
{
    if (*id != rings->last_id) {
        const size_t *event = hashmap_get(&rings->event_of_id, id);

        /* What is no event's of ours must not be taken for one. */
        rings->last_rewritten = event ? plan_id_of_event(*event) : UINT64_MAX;
        rings->last_id = *id;
    }
    *id = rings->last_rewritten;
}

/* The kernel's records are whole words, and so are ours, which keeps them aligned in the buffer. */
static struct trailer *trailer_of(struct perf_event_header *header)
{
    return (struct trailer *)(void *)((char *)header + header->size) - 1;
}

static void take_in(struct rings *rings, struct perf_event_header *header)
{
    uint64_t *words = (uint64_t *)(void *)header;

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        rings->latest = MAX(rings->latest, words[SAMPLE_TIME_WORD]);
        rings->counts.samples++;
        rewrite_id(rings, &words[1]);
        return;
    case PERF_RECORD_MMAP2:
        rings->counts.mappings++;
        break;
    case PERF_RECORD_LOST:
        rings->counts.lost += words[2];
        rewrite_id(rings, &words[1]);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        rings->counts.lost += words[1];
        rings->dropped += words[1];
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        rings->counts.throttled += header->type == PERF_RECORD_THROTTLE;
        rewrite_id(rings, &words[2]);
        break;
    default:
        break;
    }
    struct trailer *trailer = trailer_of(header);
    rings->latest = MAX(rings->latest, trailer->time);
    rewrite_id(rings, &trailer->id);
}

void rings_drain(struct rings *rings, struct buffer *out)
{
    size_t at = out->length;

    for (size_t i = 0; i < rings->ring_of_cpu.count; i++)
        ring_drain(&((struct cpu_ring *)hashmap_value_at(&rings->ring_of_cpu, i))->ring, out);
    while (at < out->length) {
        struct perf_event_header *header = (void *)(out->data + at);

        take_in(rings, header);
        at += header->size;
    }
}

void rings_date_records(const struct rings *rings, struct buffer *records, size_t start)
{
    for (size_t at = start; at < records->length && !records->failed;) {
        struct perf_event_header *header = (void *)(records->data + at);

        trailer_of(header)->time = rings->latest;
        at += header->size;
    }
}
