#include "profile/record/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "countertop/base/rights.h"
#include "countertop/kernel/ring.h"
#include "profile/record/sampling_plan.h"

enum {
    MODEST_RING_SIZE = 512 << 10, /* what the kernel grants anyone, for each CPU */
    LARGE_RING_SIZE = 4 << 20,
    RING_BUDGET = 64 << 20,
    STACK_RING_SIZE = 16 << 20,
    STACK_RING_BUDGET = 256 << 20,
    RELEASE_STEP =
        64 << 10,         /* the kernel reads the tail for each record, so it is seldom written */
    SAMPLE_TIME_WORD = 4, /* after the header, the id, the address of the code and the thread */
};

struct cpu_ring {
    struct ring ring;
    int owner_fd;    /* keeps the ring through hotplug, for the next events to share */
    uint64_t listed; /* positions: up to where its records are in `waiting` */
    uint64_t taken;
    uint64_t time; /* of the last one listed */
};

struct waiting_record {
    uint64_t time;
    struct cpu_ring *ring;
};

/* What an ordinary user may lock besides the kernel's grant. */
static size_t lockable_bytes(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    return rights_has(CAP_IPC_LOCK) ? SIZE_MAX : (size_t)limit.rlim_cur;
}

static size_t default_size(size_t count, bool carry_stacks)
{
    const size_t wanted = carry_stacks ? STACK_RING_BUDGET : RING_BUDGET;
    const size_t lockable = lockable_bytes();
    size_t size = carry_stacks ? STACK_RING_SIZE : LARGE_RING_SIZE;

    while (size > MODEST_RING_SIZE &&
           (size * count > wanted || (size - MODEST_RING_SIZE) * count > lockable))
        size /= 2;
    return size;
}

void rings_init(struct rings *rings, size_t size, size_t count, bool carry_stacks)
{
    *rings = (struct rings){
        .size = size ?: default_size(count, carry_stacks),
        .may_shrink = !size,
        .ring_of_cpu = HASHMAP_OF(int, struct cpu_ring),
        .event_of_id = HASHMAP_OF(uint64_t, size_t),
        .unscoped_ids = HASHMAP_OF(uint64_t, bool),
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
    hashmap_free(&rings->unscoped_ids);
    VECTOR_FREE(&rings->waiting);
    buffer_free(&rings->spare);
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

bool rings_attach(struct rings *rings, int fd, int cpu, size_t event, bool unscoped,
                  struct error *err)
{
    uint64_t id = 0;

    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_system(err, errno, "cannot identify an event");

    struct cpu_ring *shared = hashmap_put(&rings->ring_of_cpu, &cpu, NULL);
    size_t *known = hashmap_put(&rings->event_of_id, &id, NULL);
    if (!shared || !known || (unscoped && !hashmap_put(&rings->unscoped_ids, &id, NULL)))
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
    rewrite_id(rings, &trailer_of(header)->id);
}

static uint64_t time_at(const struct ring *ring, uint64_t position)
{
    const struct perf_event_header *header = ring_word(ring, position, 0);
    const size_t in_trailer =
        (header->size - sizeof(struct trailer) + offsetof(struct trailer, time)) / sizeof(uint64_t);

    return *(const uint64_t *)ring_word(
        ring, position, header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_WORD : in_trailer);
}

/* Within a ring the order stays, though an interrupt may have put a later record first. */
static bool list_records(struct rings *rings, uint64_t until)
{
    for (size_t i = 0; i < rings->ring_of_cpu.count; i++) {
        struct cpu_ring *shared = hashmap_value_at(&rings->ring_of_cpu, i);
        const uint64_t head = shared->ring.control ? ring_head(&shared->ring) : 0;

        while (shared->listed < head) {
            const struct perf_event_header *header = ring_word(&shared->ring, shared->listed, 0);
            const uint64_t time = time_at(&shared->ring, shared->listed);

            if (time > until)
                break;
            shared->time = MAX(shared->time, time);
            if (!VECTOR_PUSH(&rings->waiting, (struct waiting_record){shared->time, shared}))
                return false;
            shared->listed += header->size;
            rings->latest = MAX(rings->latest, time);
        }
    }
    return true;
}

static DEFINE_ORDER(compare_times, struct waiting_record, COMPARE(a->time, b->time));

static void sort_waiting(struct rings *rings)
{
    size_t sorted = 1;

    while (sorted < rings->waiting.count &&
           rings->waiting.items[sorted - 1].time <= rings->waiting.items[sorted].time)
        sorted++;
    if (sorted < rings->waiting.count)
        VECTOR_SORT(&rings->waiting, compare_times);
}

static bool is_stranger(const struct rings *rings, const struct perf_event_header *sample)
{
    return hashmap_get(&rings->unscoped_ids, sample + 1) && !members_made(rings->members, sample);
}

static void take_record(struct rings *rings, const struct perf_event_header *header,
                        struct buffer *out)
{
    const bool is_sample = header->type == PERF_RECORD_SAMPLE;
    const size_t *event =
        is_sample && rings->chain_maker ? hashmap_get(&rings->event_of_id, header + 1) : NULL;
    const size_t start = out->length;

    if (rings->members && is_sample && is_stranger(rings, header))
        return;
    out->failed |= rings->members && !members_follow(rings->members, header);
    if (event)
        chain_maker_convert(rings->chain_maker, *event, header, out);
    else
        buffer_add(out, header, header->size);
    if (out->failed)
        return;
    take_in(rings, (void *)(out->data + start));
    if (!is_sample && rings->chain_maker)
        chain_maker_follow(rings->chain_maker, out, start);
}

void rings_drain(struct rings *rings, struct buffer *out)
{
    /* A mapping may reach a ring that has been looked at, and then its sample one that has not. So
     * a second look takes all that is as old as the newest record of the first. */
    out->failed |= !list_records(rings, UINT64_MAX) || !list_records(rings, rings->latest);
    sort_waiting(rings);
    VECTOR_FOR_EACH (waiting, &rings->waiting) {
        struct cpu_ring *shared = waiting->ring;
        const struct perf_event_header *header = ring_word(&shared->ring, shared->taken, 0);
        const struct perf_event_header *whole =
            ring_record(&shared->ring, shared->taken, &rings->spare);
        const uint64_t before = shared->taken;

        if (whole)
            take_record(rings, whole, out);
        out->failed |= !whole;
        shared->taken += header->size;
        if (shared->taken == shared->listed ||
            shared->taken / RELEASE_STEP != before / RELEASE_STEP)
            ring_release(&shared->ring, shared->taken);
    }
    rings->waiting.count = 0;
}

void rings_date_records(const struct rings *rings, struct buffer *records, size_t start)
{
    for (size_t at = start; at < records->length && !records->failed;) {
        struct perf_event_header *header = (void *)(records->data + at);

        trailer_of(header)->time = rings->latest;
        at += header->size;
    }
}
