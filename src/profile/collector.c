#include "countertop/profile/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/rights.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/procfs.h"
#include "countertop/kernel/ring.h"
#include "countertop/profile/describe.h"
#include "countertop/profile/store.h"

enum {
    ANY_CPU = -1,
    TRACKER = 0,
    MODEST_RING_SIZE = 512 << 10, /* what the kernel grants anyone, for each CPU */
    LARGE_RING_SIZE = 4 << 20,
    RING_BUDGET = 64 << 20,
};

struct descriptor {
    int fd;
    int cpu;
    size_t source;
    bool needs_enabling;
};

struct cpu_ring {
    struct ring ring;
    int owner_fd; /* keeps the ring through hotplug, for the next events to share */
};

struct collector {
    const struct plan *plan;
    const struct scope *scope;
    struct collector_request request;
    int epoll_fd;
    int cgroup_fd;
    bool started;

    struct hashmap ring_of_cpu;
    struct hashmap event_of_id;
    uint64_t last_id; /* records come in runs */
    uint64_t last_rewritten;
    VECTOR(struct descriptor) descriptors;
    struct cpuset *covered; /* for each source, the CPUs where it is open */
    struct cpuset online;
    size_t live_trackers;

    struct collector_counts counts;
    uint64_t dropped; /* the part of the loss that the hardware reported */
    uint64_t *lost;   /* for each event, from descriptors that are closed */
};

static bool follows_tasks(const struct collector *collector)
{
    return collector->scope->kind != SCOPE_SYSTEM && collector->scope->kind != SCOPE_CGROUP;
}

static size_t default_ring_size(size_t cpu_count)
{
    size_t size = rights_has(CAP_IPC_LOCK) ? LARGE_RING_SIZE : MODEST_RING_SIZE;

    while (size > MODEST_RING_SIZE && size * cpu_count > RING_BUDGET)
        size /= 2;
    return size;
}

static bool map_ring(const struct collector *collector, struct ring *ring, int fd,
                     struct error *err)
{
    const size_t wanted = collector->request.ring_size;
    size_t size = wanted ? wanted
                  : collector->request.one_ring
                      ? MODEST_RING_SIZE
                      : default_ring_size(cpuset_count(&collector->online));

    while (!ring_map(ring, fd, size)) {
        if (wanted || size <= (size_t)sysconf(_SC_PAGESIZE)) {
            error_system(err, errno, "cannot lock %zu KiB for a ring of samples", size >> 10);
            return error_remedy(err, "use fewer --ring-pages, or raise ulimit -l or "
                                     "kernel.perf_event_mlock_kb");
        }
        size /= 2;
    }
    return true;
}

static bool attach_to_ring(struct collector *collector, int fd, int cpu, struct error *err)
{
    struct cpu_ring *shared = hashmap_put(&collector->ring_of_cpu, &cpu, NULL);

    if (!shared)
        return error_no_memory(err);
    if (shared->ring.control)
        return ring_share(fd, shared->owner_fd) ||
               error_system(err, errno, "cannot share the ring of CPU %d", cpu);
    if (!map_ring(collector, &shared->ring, fd, err))
        return false;
    shared->owner_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return shared->owner_fd >= 0 || error_system(err, errno, "cannot keep the ring of CPU %d", cpu);
}

/* Takes the descriptor over, also on failure. */
static bool adopt(struct collector *collector, struct descriptor descriptor, struct error *err)
{
    struct epoll_event watch = {.events = EPOLLIN, .data.fd = descriptor.fd};
    uint64_t id = 0;

    if (!VECTOR_PUSH(&collector->descriptors, descriptor)) {
        close(descriptor.fd);
        return error_no_memory(err);
    }
    if (!attach_to_ring(collector, descriptor.fd, descriptor.cpu, err))
        return false;
    if (ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (descriptor.source == TRACKER &&
         epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, descriptor.fd, &watch) != 0))
        return error_system(err, errno, "cannot watch the ring of CPU %d", descriptor.cpu);
    collector->live_trackers += descriptor.source == TRACKER;

    size_t *event = hashmap_put(&collector->event_of_id, &id, NULL);
    if (event)
        *event = collector->plan->sources.items[descriptor.source].event;
    return event || error_no_memory(err);
}

static bool belongs_on(const struct collector *collector, size_t index, int cpu)
{
    const struct plan_source *source = &collector->plan->sources.items[index];

    if (cpu == ANY_CPU)
        return true;
    if (cpuset_has(&collector->covered[index], cpu))
        return false;
    if (source->shared)
        return !collector->started && (!source->cpus || cpuset_has(source->cpus, cpu));

    /* Code that runs on the chosen CPUs may have been mapped on any other. */
    if (index != TRACKER && !scope_has_cpu(collector->scope, cpu))
        return false;
    /* A PMU lists only its online CPUs. */
    return !source->cpus || cpuset_has(source->cpus, cpu) ||
           !cpuset_has(&collector->plan->online, cpu);
}

/* The group's first event among the descriptors from `first` on, or -1. */
static int find_leader(const struct collector *collector, size_t first, uint32_t group)
{
    for (size_t i = first; group && i < collector->descriptors.count; i++) {
        const struct descriptor *descriptor = &collector->descriptors.items[i];

        if (collector->plan->sources.items[descriptor->source].group == group)
            return descriptor->fd;
    }
    return -1;
}

static bool open_source(struct collector *collector, size_t index, struct perf_target target,
                        struct error *err)
{
    const struct plan *plan = collector->plan;
    const struct plan_source *source = &plan->sources.items[index];
    const enum scope_kind kind = source->shared ? SCOPE_SYSTEM : collector->scope->kind;
    const bool leads = target.group_fd < 0;
    union perf_attr attr = source->attr;

    attr.fields.disabled = leads;
    attr.fields.inherit = kind == SCOPE_PROCESSES || kind == SCOPE_COMMAND;
    attr.fields.enable_on_exec = leads && kind == SCOPE_COMMAND && !collector->started;

    const int fd = perf_open(&attr, target);
    if (fd >= 0)
        return adopt(
            collector,
            (struct descriptor){fd, target.cpu, index, leads && !attr.fields.enable_on_exec}, err);

    /* A CPU that was offline may turn out to be of another type. */
    if (fd == -ENOENT && target.cpu != ANY_CPU && !cpuset_has(&plan->online, target.cpu))
        return true;
    return access_explain(&plan->access, &source->config, target, -fd, err) == REFUSAL_GONE ||
           (target.cpu != ANY_CPU && !cpuset_has(&collector->online, target.cpu)) ||
           error_context(err, "cannot sample %s",
                         plan->events.items[index ? source->event : 0].name);
}

/* Opens either the shared sources or the others. */
static bool open_sources(struct collector *collector, struct perf_target target, bool shared,
                         struct error *err)
{
    const size_t first = collector->descriptors.count;

    for (size_t i = 0; i < collector->plan->sources.count; i++) {
        const struct plan_source *source = &collector->plan->sources.items[i];

        if (source->shared != shared || !belongs_on(collector, i, target.cpu))
            continue;
        target.group_fd = find_leader(collector, first, source->group);
        if (!open_source(collector, i, target, err))
            return false;
    }
    return true;
}

static bool open_on_cpu(struct collector *collector, const task_list *tasks, int cpu,
                        struct error *err)
{
    const size_t first = collector->descriptors.count;
    const struct perf_target everything = {
        .pid = collector->cgroup_fd, .cpu = cpu, .cgroup = collector->cgroup_fd >= 0};

    if (!follows_tasks(collector) && !open_sources(collector, everything, false, err))
        return false;
    VECTOR_FOR_EACH (task, tasks)
        if (!open_sources(collector, (struct perf_target){.pid = task->tid, .cpu = cpu}, false,
                          err))
            return false;
    if (!open_sources(collector, (struct perf_target){.pid = -1, .cpu = cpu}, true, err))
        return false;
    for (size_t i = first; i < collector->descriptors.count; i++)
        cpuset_add(&collector->covered[collector->descriptors.items[i].source], cpu);
    return true;
}

static bool open_on_cpus(struct collector *collector, const struct cpuset *cpus, struct error *err)
{
    task_list tasks = {0};
    bool fine = !follows_tasks(collector) || procfs_list_tasks(collector->scope, &tasks) ||
                error_no_memory(err);

    if (collector->request.one_ring)
        fine = fine && open_on_cpu(collector, &tasks, ANY_CPU, err);
    else
        CPUSET_FOR_EACH (cpu, cpus)
            fine = fine && open_on_cpu(collector, &tasks, cpu, err);
    VECTOR_FREE(&tasks);
    return fine;
}

static bool open_all(struct collector *collector, struct error *err)
{
    struct cpuset cpus = collector->online;

    /* A task's events can wait on a CPU that is offline, and so pass to its children in time. */
    if (follows_tasks(collector) && !machine_present_cpus(&cpus, err))
        return false;
    collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (collector->epoll_fd < 0)
        return error_system(err, errno, "cannot watch for samples");
    if (collector->scope->kind == SCOPE_CGROUP) {
        const char *directory = collector->scope->cgroup_directory;

        collector->cgroup_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (collector->cgroup_fd < 0)
            return error_system(err, errno, "cannot open %s", directory);
    }
    return open_on_cpus(collector, &cpus, err) &&
           (collector->live_trackers || error_fail(err, "what was to be sampled has ended"));
}

struct collector *collector_open(const struct plan *plan, const struct scope *scope,
                                 struct collector_request request, struct error *err)
{
    struct collector *collector = malloc(sizeof *collector);

    if (!collector) {
        error_no_memory(err);
        return NULL;
    }
    *collector = (struct collector){
        .plan = plan,
        .scope = scope,
        .request = request,
        .epoll_fd = -1,
        .cgroup_fd = -1,
        .ring_of_cpu = HASHMAP_OF(int, struct cpu_ring),
        .event_of_id = HASHMAP_OF(uint64_t, size_t),
        .covered = calloc(plan->sources.count, sizeof *collector->covered),
        .online = plan->online,
        .lost = calloc(plan->events.count, sizeof *collector->lost),
    };
    if (collector->covered && collector->lost ? open_all(collector, err) : error_no_memory(err))
        return collector;
    collector_close(collector);
    return NULL;
}

void collector_close(struct collector *collector)
{
    if (!collector)
        return;
    VECTOR_FOR_EACH (descriptor, &collector->descriptors)
        close(descriptor->fd);
    for (size_t i = 0; i < collector->ring_of_cpu.count; i++) {
        struct cpu_ring *shared = hashmap_value_at(&collector->ring_of_cpu, i);

        if (shared->ring.control)
            file_close(&shared->owner_fd);
        ring_unmap(&shared->ring);
    }
    file_close(&collector->epoll_fd);
    file_close(&collector->cgroup_fd);
    VECTOR_FREE(&collector->descriptors);
    hashmap_free(&collector->ring_of_cpu);
    hashmap_free(&collector->event_of_id);
    free(collector->covered);
    free(collector->lost);
    free(collector);
}

static void enable(struct collector *collector, bool trackers_only)
{
    VECTOR_FOR_EACH (descriptor, &collector->descriptors) {
        if (descriptor->needs_enabling && (!trackers_only || descriptor->source == TRACKER)) {
            ioctl(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0);
            descriptor->needs_enabling = false;
        }
    }
}

void collector_start(struct collector *collector, struct buffer *out)
{
    enable(collector, true);
    if (collector->scope->kind != SCOPE_COMMAND)
        describe_tasks(collector->plan, collector->scope, out);
    enable(collector, false);
    collector->started = true;
}

int collector_fd(const struct collector *collector)
{
    return collector->epoll_fd;
}

static void rewrite_id(struct collector *collector, uint64_t *id)
{
    if (*id != collector->last_id) {
        const size_t *event = hashmap_get(&collector->event_of_id, id);

        /* What is no event's of ours must not be taken for one. */
        collector->last_rewritten = event ? plan_id_of_event(*event) : UINT64_MAX;
        collector->last_id = *id;
    }
    *id = collector->last_rewritten;
}

/* The kernel's records are whole words, and so are ours, which keeps them aligned in the buffer. */
static void take_in(struct collector *collector, struct perf_event_header *header)
{
    uint64_t *words = (uint64_t *)(void *)header;

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        collector->counts.samples++;
        rewrite_id(collector, &words[1]);
        return;
    case PERF_RECORD_MMAP2:
        collector->counts.mappings++;
        break;
    case PERF_RECORD_LOST:
        collector->counts.lost += words[2];
        rewrite_id(collector, &words[1]);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        collector->counts.lost += words[1];
        collector->dropped += words[1];
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        collector->counts.throttled += header->type == PERF_RECORD_THROTTLE;
        rewrite_id(collector, &words[2]);
        break;
    default:
        break;
    }
    rewrite_id(collector, &words[header->size / sizeof *words - 1]);
}

/* A tracker hangs up when its task, and all that inherited it, have ended. */
static void notice_ended_tasks(struct collector *collector)
{
    struct epoll_event ready[64];
    size_t before;

    do {
        const int count = epoll_wait(collector->epoll_fd, ready, COUNT_OF(ready), 0);

        before = collector->live_trackers;
        for (int i = 0; i < count; i++)
            if (ready[i].events & (EPOLLHUP | EPOLLERR) &&
                epoll_ctl(collector->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL) == 0)
                collector->live_trackers--;
    } while (collector->live_trackers < before);
}

void collector_drain(struct collector *collector, struct buffer *out)
{
    size_t at = out->length;

    notice_ended_tasks(collector);
    for (size_t i = 0; i < collector->ring_of_cpu.count; i++)
        ring_drain(&((struct cpu_ring *)hashmap_value_at(&collector->ring_of_cpu, i))->ring, out);
    while (at < out->length) {
        struct perf_event_header *header = (void *)(out->data + at);

        take_in(collector, header);
        at += header->size;
    }
}

bool collector_is_deserted(const struct collector *collector)
{
    return follows_tasks(collector) && !collector->live_trackers;
}

/* A ring tells of a loss only once it has room again, so the true number is read at the end. */
static void retire(struct collector *collector, const struct descriptor *descriptor)
{
    struct {
        uint64_t value;
        uint64_t lost;
    } reading;

    ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
    if (read(descriptor->fd, &reading, sizeof reading) == sizeof reading)
        collector->lost[collector->plan->sources.items[descriptor->source].event] += reading.lost;
}

/* A CPU's own events stop for good when it goes. The kernel moves shared ones to another. */
static void close_on_cpus(struct collector *collector, const struct cpuset *cpus)
{
    size_t kept = 0;

    VECTOR_FOR_EACH (descriptor, &collector->descriptors) {
        if (!cpuset_has(cpus, descriptor->cpu) ||
            collector->plan->sources.items[descriptor->source].shared) {
            collector->descriptors.items[kept++] = *descriptor;
            continue;
        }
        retire(collector, descriptor);
        epoll_ctl(collector->epoll_fd, EPOLL_CTL_DEL, descriptor->fd, NULL);
        close(descriptor->fd);
        cpuset_remove(&collector->covered[descriptor->source], descriptor->cpu);
    }
    collector->descriptors.count = kept;
}

bool collector_follow_cpus(struct collector *collector, const struct cpuset *changed,
                           struct error *err)
{
    struct cpuset online;
    struct cpuset arrived = {0};

    if (!machine_online_cpus(&online, err))
        return false;
    CPUSET_FOR_EACH (cpu, &online)
        if (cpuset_has(changed, cpu) || !cpuset_has(&collector->online, cpu))
            cpuset_add(&arrived, cpu);
    collector->online = online;
    if (!cpuset_count(&arrived))
        return true;
    if (!follows_tasks(collector))
        close_on_cpus(collector, &arrived);

    const bool fine = open_on_cpus(collector, &arrived, err);
    enable(collector, false);
    return fine;
}

void collector_stop(struct collector *collector, struct buffer *out)
{
    const struct plan *plan = collector->plan;

    VECTOR_FOR_EACH (descriptor, &collector->descriptors)
        retire(collector, descriptor);
    collector_drain(collector, out);
    if (!plan->sources.items[TRACKER].attr.fields.read_format)
        return;

    collector->counts.lost = collector->dropped;
    for (size_t event = 0; event < plan->events.count; event++) {
        if (collector->lost[event])
            store_lost_samples(out, plan_id_of_event(event), collector->lost[event]);
        if (event != plan->sources.items[TRACKER].event)
            collector->counts.lost += collector->lost[event];
    }
}

struct collector_counts collector_counts(const struct collector *collector)
{
    return collector->counts;
}
