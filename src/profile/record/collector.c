#include "profile/record/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/kernel/cgroup.h"
#include "countertop/kernel/kernel.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/procfs.h"
#include "profile/perf_data/append.h"
#include "profile/record/blocked_stack.h"
#include "profile/record/describe.h"
#include "profile/record/lineage.h"
#include "profile/record/rings.h"
#include <poll.h>

enum {
    ANY_CPU = -1,
    TRACKER = 0,
};

struct descriptor {
    int fd;
    int cpu;
    size_t source;
    bool needs_enabling;
};

struct outcome {
    uint64_t lost;
    uint64_t running_ns;
};

struct collector {
    struct sampling_plan plan;
    const struct scope *scope;
    struct collector_request request;
    int epoll_fd;
    int cgroup_fd;
    uint64_t cgroup_id;
    uint64_t cgroup_checked_ns;
    uint64_t gap_ns;
    bool started;

    struct rings rings;
    struct hashmap members;
    VECTOR(struct descriptor) descriptors;
    struct cpuset *covered; /* for each source, the CPUs where it is open */
    struct cpuset online;
    struct hashmap lineage; /* only if the scope has names */
    size_t watched;         /* descriptors that wake us for their ring, and have not hung up */

    struct outcome *outcomes; /* for each event, from descriptors that are closed */
};

static bool follows_tasks(const struct collector *collector)
{
    return collector->scope->kind != SCOPE_SYSTEM && collector->scope->kind != SCOPE_CGROUP;
}

static bool inherits(const struct collector *collector)
{
    return collector->scope->kind == SCOPE_PROCESSES || collector->scope->kind == SCOPE_COMMAND;
}

/* See members.h. */
static bool is_unscoped(const struct collector *collector, const struct sampling_source *source)
{
    return source->config.probe && inherits(collector);
}

static bool is_on_whole_cpus(const struct collector *collector,
                             const struct sampling_source *source)
{
    return source->shared || is_unscoped(collector, source);
}

/* Takes the descriptor over, also on failure. */
static bool adopt(struct collector *collector, struct descriptor descriptor, struct error *err)
{
    const struct sampling_source *source = &collector->plan.sources.items[descriptor.source];
    struct epoll_event watch = {.events = EPOLLIN, .data.fd = descriptor.fd};

    if (!VECTOR_PUSH(&collector->descriptors, descriptor)) {
        close(descriptor.fd);
        return error_no_memory(err);
    }
    if (!rings_attach(&collector->rings, descriptor.fd, descriptor.cpu, source->event,
                      is_unscoped(collector, source), err))
        return false;
    if (descriptor.source != TRACKER && descriptor.cpu != ANY_CPU)
        return true;
    if (epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, descriptor.fd, &watch) != 0)
        return error_system(err, errno, "cannot watch the ring of CPU %d", descriptor.cpu);
    collector->watched++;
    return true;
}

static bool belongs_on(const struct collector *collector, size_t index, int cpu)
{
    const struct sampling_source *source = &collector->plan.sources.items[index];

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
           !cpuset_has(&collector->plan.online, cpu);
}

/* The group's first event among the descriptors from `first` on, or -1. */
static int find_leader(const struct collector *collector, size_t first, uint32_t group)
{
    for (size_t i = first; group && i < collector->descriptors.count; i++) {
        const struct descriptor *descriptor = &collector->descriptors.items[i];

        if (collector->plan.sources.items[descriptor->source].group == group)
            return descriptor->fd;
    }
    return -1;
}

static bool open_source(struct collector *collector, size_t index, struct perf_target target,
                        struct error *err)
{
    const struct sampling_plan *plan = &collector->plan;
    const struct sampling_source *source = &plan->sources.items[index];
    const enum scope_kind kind =
        is_on_whole_cpus(collector, source) ? SCOPE_SYSTEM : collector->scope->kind;
    const bool leads = target.group_fd < 0;
    union perf_attr attr = source->attr;

    attr.fields.disabled = leads;
    attr.fields.pinned &= leads;
    attr.fields.inherit = kind == SCOPE_PROCESSES || kind == SCOPE_COMMAND;
    attr.fields.enable_on_exec = leads && kind == SCOPE_COMMAND && !collector->started;

    const int fd = kernel_open_event(&linux_kernel, &source->config, attr, target);
    if (fd >= 0)
        return adopt(
            collector,
            (struct descriptor){fd, target.cpu, index, leads && !attr.fields.enable_on_exec}, err);

    /* A CPU that was offline may turn out to be of another type. */
    if (fd == -ENOENT && target.cpu != ANY_CPU && !cpuset_has(&plan->online, target.cpu))
        return true;
    if (fd == -ENOENT && target.cgroup) {
        error_fail(err, "the cgroup %s has no perf_event controller", collector->scope->cgroup);
        return error_remedy(err, "enable any controller in the root's cgroup.subtree_control, and "
                                 "keep perf_event off cgroup v1");
    }
    return access_explain(&plan->access, &source->config, target, -fd, err) == REFUSAL_GONE ||
           (target.cpu != ANY_CPU && !cpuset_has(&collector->online, target.cpu)) ||
           error_context(err, "cannot sample %s",
                         plan->events.items[index ? source->event : 0].name);
}

/* Opens either the sources that are on whole CPUs whatever the scope, or the others. */
static bool open_sources(struct collector *collector, struct perf_target target, bool whole_cpus,
                         struct error *err)
{
    const size_t first = collector->descriptors.count;

    for (size_t i = 0; i < collector->plan.sources.count; i++) {
        const struct sampling_source *source = &collector->plan.sources.items[i];

        if (is_on_whole_cpus(collector, source) != whole_cpus ||
            !belongs_on(collector, i, target.cpu))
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
    AUTO(vector_free) task_list tasks = {0};
    bool ok = !follows_tasks(collector) || scope_list_tasks(collector->scope, &tasks, err);

    if (collector->scope->name_count && !collector->started)
        ok = ok && (lineage_add(&collector->lineage, &tasks) || error_no_memory(err));
    if (collector->request.one_ring)
        ok = ok && open_on_cpu(collector, &tasks, ANY_CPU, err);
    else
        CPUSET_FOR_EACH (cpu, cpus)
            ok = ok && open_on_cpu(collector, &tasks, cpu, err);
    return ok;
}

static bool open_cgroup(struct collector *collector, struct error *err)
{
    const char *directory = collector->scope->cgroup_directory;
    const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status = {0};

    if (fd < 0)
        return error_system(err, errno, "cannot open %s", directory);
    fstat(fd, &status);
    file_close(&collector->cgroup_fd);
    collector->cgroup_fd = fd;
    collector->cgroup_id = status.st_ino;
    collector->cgroup_checked_ns = clock_monotonic_ns();
    return true;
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
    if (collector->scope->kind == SCOPE_CGROUP && !open_cgroup(collector, err))
        return false;
    return open_on_cpus(collector, &cpus, err) &&
           (collector->watched || collector->scope->name_count ||
            error_fail(err, "what was to be sampled has ended"));
}

struct collector *collector_new(const struct scope *scope, struct error *err)
{
    struct collector *collector = allocate_or_fail(sizeof *collector, err);

    if (collector)
        *collector = (struct collector){
            .scope = scope, .epoll_fd = -1, .cgroup_fd = -1, .lineage = HASHMAP_OF(pid_t, bool)};
    return collector;
}

bool collector_choose(struct collector *collector, const struct selection *selection,
                      const struct sampling_request *request, struct error *err)
{
    sampling_plan_free(&collector->plan);
    return sampling_plan_make(&collector->plan, selection, request, err);
}

static bool prepare_chains(struct collector *collector, struct error *err)
{
    if (collector->plan.unwinds &&
        !sampling_plan_size_stacks(&collector->plan, collector->rings.size,
                                   collector->request.stack_copy, err))
        return false;
    collector->rings.chain_maker = chain_maker_open(&collector->plan);
    return collector->rings.chain_maker || error_no_memory(err);
}

bool collector_open(struct collector *collector, struct collector_request request,
                    struct error *err)
{
    const struct sampling_plan *plan = &collector->plan;

    VECTOR_FOR_EACH (source, &plan->sources)
        if (source->shared && request.one_ring)
            return error_fail(err, "%s belongs to a socket, not to a thread",
                              plan->events.items[source->event].name);
    collector->request = request;
    collector->covered = calloc(plan->sources.count, sizeof *collector->covered);
    collector->online = plan->online;
    collector->outcomes = calloc(plan->events.count, sizeof *collector->outcomes);
    rings_init(&collector->rings, request.ring_size,
               request.one_ring ? 1 : cpuset_count(&plan->online), plan->unwinds);
    if (!collector->covered || !collector->outcomes)
        return error_no_memory(err);
    return (!(plan->unwinds || plan->times_waits) || prepare_chains(collector, err)) &&
           open_all(collector, err);
}

void collector_close(struct collector *collector)
{
    if (!collector)
        return;
    VECTOR_FOR_EACH (descriptor, &collector->descriptors)
        close(descriptor->fd);
    session_close(collector->rings.chain_maker);
    rings_close(&collector->rings);
    hashmap_free(&collector->members);
    file_close(&collector->epoll_fd);
    file_close(&collector->cgroup_fd);
    VECTOR_FREE(&collector->descriptors);
    sampling_plan_free(&collector->plan);
    hashmap_free(&collector->lineage);
    free(collector->covered);
    free(collector->outcomes);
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

static bool may_find_waits(const struct collector *collector)
{
    return collector->plan.times_waits && collector->rings.chain_maker &&
           collector->scope->kind != SCOPE_COMMAND;
}

static void find_waits(struct collector *collector, struct buffer *out)
{
    if (!may_find_waits(collector))
        return;

    const struct collector_request *request = &collector->request;
    struct blocked_reader reader = {.session = collector->rings.chain_maker,
                                    .unwinds = collector->plan.unwinds};
    AUTO(vector_free) task_list tasks = {0};
    struct error err;

    out->failed |= !scope_list_tasks(collector->scope, &tasks, &err) && err.errnum == ENOMEM;
    VECTOR_FOR_EACH (task, &tasks)
        if (!request->wants || request->wants(*task, request->context))
            collector->rings.counts.samples +=
                describe_wait(&collector->plan, collector->scope, &reader, *task, out);
    out->failed |= reader.session->symbols.failed;
    blocked_reader_free(&reader);
}

uint64_t collector_start(struct collector *collector, struct buffer *out)
{
    enable(collector, true);
    if (collector->rings.unscoped_ids.count && !collector->rings.members) {
        collector->rings.members = &collector->members;
        out->failed |= !members_begin(&collector->members, collector->scope);
    }
    if (collector->scope->kind != SCOPE_COMMAND)
        collector_describe_tasks(collector, out);
    /* It takes long enough for a ring to fill. */
    if (may_find_waits(collector))
        symbols_load_kernel(&collector->rings.chain_maker->symbols);

    const uint64_t now = clock_monotonic_ns();
    enable(collector, false);
    find_waits(collector, out);
    collector->started = true;
    return now;
}

int collector_fd(const struct collector *collector)
{
    return collector->epoll_fd;
}

/* A descriptor hangs up when its task, and all that inherited it, have ended. */
static void notice_ended_tasks(struct collector *collector)
{
    struct epoll_event ready[64];
    size_t before;

    do {
        const int count = epoll_wait(collector->epoll_fd, ready, COUNT_OF(ready), 0);

        before = collector->watched;
        for (int i = 0; i < count; i++)
            if (ready[i].events & (EPOLLHUP | EPOLLERR) &&
                epoll_ctl(collector->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL) == 0)
                collector->watched--;
    } while (collector->watched < before);
}

/* All that happened before `time` is in the rings by now. */
static void drain_until(struct collector *collector, uint64_t time, struct buffer *out)
{
    const size_t start = out->length;

    notice_ended_tasks(collector);
    rings_drain(&collector->rings, out);
    out->failed |= collector->scope->name_count && !lineage_follow(&collector->lineage, out, start);
    if (collector->plan.times_waits)
        describe_time(&collector->plan, time, out);
}

void collector_drain(struct collector *collector, struct buffer *out)
{
    drain_until(collector, clock_monotonic_ns(), out);
}

bool collector_is_deserted(const struct collector *collector)
{
    return follows_tasks(collector) && !collector->watched && !collector->scope->name_count;
}

/* A ring tells of a loss only once it has room again, so the true number is read at the end. */
static void retire(struct collector *collector, const struct descriptor *descriptor)
{
    struct outcome *outcome =
        &collector->outcomes[collector->plan.sources.items[descriptor->source].event];
    struct {
        uint64_t value;
        uint64_t running_ns;
        uint64_t lost;
    } reading = {0};

    ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
    if (read(descriptor->fd, &reading, sizeof reading) > 0) {
        outcome->lost += reading.lost;
        /* The tracker is also on the CPUs that -C leaves out. */
        if (descriptor->source != TRACKER || scope_has_cpu(collector->scope, descriptor->cpu))
            outcome->running_ns += reading.running_ns;
    }
}

/* A CPU's own events stop for good when it goes. The kernel moves shared ones to another. */
static void close_on_cpus(struct collector *collector, const struct cpuset *cpus)
{
    size_t kept = 0;

    VECTOR_FOR_EACH (descriptor, &collector->descriptors) {
        if (!cpuset_has(cpus, descriptor->cpu) ||
            collector->plan.sources.items[descriptor->source].shared) {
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

/* What started on a new CPU or in a new cgroup before we got there is unknown, so all is described
 * again. The time places that after what is known already, and before the first sample from there.
 */
static void take_up_new_descriptors(struct collector *collector, struct buffer *out)
{
    enable(collector, true);
    collector_drain(collector, out);
    enable(collector, false);

    const size_t start = out->length;
    collector_describe_tasks(collector, out);
    rings_date_records(&collector->rings, out, start);
}

bool collector_follow_cpus(struct collector *collector, const struct cpuset *changed,
                           struct buffer *out, struct error *err)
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

    const bool ok = open_on_cpus(collector, &arrived, err);
    take_up_new_descriptors(collector, out);
    return ok;
}

bool collector_follow_cgroup(struct collector *collector, struct buffer *out, struct error *err)
{
    const uint64_t last_look = collector->cgroup_checked_ns;

    if (collector->cgroup_fd < 0)
        return true;
    collector->cgroup_checked_ns = clock_monotonic_ns();

    const uint64_t id = cgroup_id(collector->scope->cgroup_directory);
    if (!id || id == collector->cgroup_id)
        return true;
    if (!open_cgroup(collector, err))
        return err->errnum == ENOENT; /* gone again */
    close_on_cpus(collector, &collector->online);

    const bool ok = open_on_cpus(collector, &collector->online, err);
    take_up_new_descriptors(collector, out);
    collector->gap_ns += clock_monotonic_ns() - last_look;
    find_waits(collector, out);

    const size_t start = append_begin_extras(out);
    append_extra(out, EXTRA_GAP, "%" PRIu64, collector->gap_ns);
    append_end(out, start);
    return ok;
}

/* Returns whether its task, and all that inherited it, had ended. */
static bool close_if_ended(struct collector *collector, const struct descriptor *descriptor)
{
    struct pollfd state = {.fd = descriptor->fd};

    if (poll(&state, 1, 0) != 1 || !(state.revents & POLLHUP))
        return false;
    retire(collector, descriptor);
    collector->watched -= epoll_ctl(collector->epoll_fd, EPOLL_CTL_DEL, descriptor->fd, NULL) == 0;
    close(descriptor->fd);
    return true;
}

static bool open_for_strangers(struct collector *collector, const task_list *tasks,
                               struct buffer *out, struct error *err)
{
    struct cpuset cpus;
    bool ok = (lineage_add(&collector->lineage, tasks) || error_no_memory(err)) &&
              machine_present_cpus(&cpus, err);

    if (!ok)
        return false;
    VECTOR_KEEP(descriptor, &collector->descriptors, !close_if_ended(collector, descriptor));
    for (size_t i = 0; i < collector->plan.sources.count; i++)
        if (!collector->plan.sources.items[i].shared)
            collector->covered[i] = (struct cpuset){0};
    CPUSET_FOR_EACH (cpu, &cpus)
        ok = ok && open_on_cpu(collector, tasks, cpu, err);
    take_up_new_descriptors(collector, out);
    return ok;
}

bool collector_follow_names(struct collector *collector, struct buffer *out, struct error *err)
{
    AUTO(vector_free) task_list tasks = {0};

    if (!collector->scope->name_count)
        return true;

    /* Listed first, so that the forks of all who are listed are in the rings. */
    const bool ok = scope_list_tasks(collector->scope, &tasks, err);

    collector_drain(collector, out);
    lineage_keep_strangers(&collector->lineage, &tasks);
    return ok && (!tasks.count || open_for_strangers(collector, &tasks, out, err));
}

bool collector_awaits_names(const struct collector *collector)
{
    return collector->scope->name_count && !collector->watched;
}

uint64_t collector_gap_ns(const struct collector *collector)
{
    return collector->gap_ns;
}

void collector_stop(struct collector *collector, struct buffer *out)
{
    const struct sampling_plan *plan = &collector->plan;
    const uint64_t end = clock_monotonic_ns();

    VECTOR_FOR_EACH (descriptor, &collector->descriptors)
        retire(collector, descriptor);
    drain_until(collector, end, out);
    if (!(plan->sources.items[TRACKER].attr.fields.read_format & READ_FORMAT_LOST))
        return;

    collector->rings.counts.lost = collector->rings.dropped;
    for (size_t event = 0; event < plan->events.count; event++) {
        if (collector->outcomes[event].lost)
            append_lost_samples(out, plan_id_of_event(event), collector->outcomes[event].lost);
        if (event != plan->sources.items[TRACKER].event)
            collector->rings.counts.lost += collector->outcomes[event].lost;
    }
}

bool collector_never_ran(const struct collector *collector, size_t index)
{
    const struct outcome *scope =
        &collector->outcomes[collector->plan.sources.items[TRACKER].event];

    return scope->running_ns && !collector->outcomes[index].running_ns;
}

struct ring_counts collector_counts(const struct collector *collector)
{
    return collector->rings.counts;
}

const struct sampling_plan *collector_plan(const struct collector *collector)
{
    return &collector->plan;
}

const char *collector_event(const struct collector *collector, size_t index)
{
    /* The last is the tracker's. */
    return index + 1 < collector->plan.events.count ? collector->plan.events.items[index].name
                                                    : NULL;
}

const struct error *collector_refusal(const struct collector *collector, size_t index)
{
    return index < collector->plan.refusals.count ? &collector->plan.refusals.items[index] : NULL;
}

void collector_describe_events(const struct collector *collector, struct buffer *out)
{
    describe_events(&collector->plan, out);

    const size_t start = append_begin_extras(out);
    describe_sampling(&collector->plan, out);
    append_end(out, start);
}

void collector_describe_tasks(const struct collector *collector, struct buffer *out)
{
    const size_t start = out->length;

    describe_tasks(&collector->plan, collector->scope, out);
    if (collector->rings.chain_maker)
        chain_maker_follow(collector->rings.chain_maker, out, start);
}
