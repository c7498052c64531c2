#include "profile/record/sampling_plan.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "countertop/base/text.h"
#include "countertop/kernel/contention.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/procfs.h"
#include "countertop/kernel/trial.h"
#include "profile/perf_data/layout.h"
#include "profile/unwind/architecture.h"
#include <time.h>

enum {
    DEFAULT_FREQUENCY = 4000,
    IBS_PERIOD_STEP = 16,
    SHORTEST_TIMER_NS = 10000,
    SHORT_STACK_COPY = 8 << 10,
    WAIT_STACK_COPY = 16 << 10, /* a thread that reads has its buffer on the stack */
    LONG_STACK_COPY = 32 << 10,
    LONGEST_STACK_COPY = 65528,
    MEM_LOADS_AUX = 0x8203,
};

/* An event of a group, kept open since the later ones are tried beside it. */
struct open_member {
    uint32_t group;
    int cpu;
    int fd;
};

struct planner {
    struct sampling_plan *plan;
    const struct sampling_request *request;
    uint64_t highest_frequency;
    uint64_t read_format;
    uint16_t max_frames;
    VECTOR(struct open_member) members;
    uint32_t last_group;
};

static struct perf_target trial_target(const struct planner *planner,
                                       const struct sampling_source *source)
{
    struct cpuset cpus = planner->plan->online;

    if (source->cpus)
        cpuset_intersect(&cpus, source->cpus);

    struct perf_target target = {
        .pid = planner->request->per_task && !source->shared ? 0 : -1,
        .cpu = cpuset_next(&cpus, -1),
        .group_fd = -1,
    };
    VECTOR_FOR_EACH (member, &planner->members)
        if (target.group_fd < 0 && member->group == source->group && member->cpu == target.cpu)
            target.group_fd = member->fd;
    return target;
}

static bool gets_a_counter(const struct trial *trial, int fd, struct error *err)
{
    const int leader = trial->target.group_fd;

    if (leader >= 0)
        linux_kernel.set_enabled(fd, true);
    if (contention_leaves_room(&linux_kernel, leader >= 0 ? leader : fd, trial->target))
        return true;

    const struct holders holders =
        contention_find_holders(&linux_kernel, &trial->config, trial->target);
    const struct culprit culprit = contention_blame(&holders, trial->access);

    error_fail(err, "%s, so it would never run%s", culprit.cause,
               leader >= 0 ? " with the rest of its group" : "");
    return error_remedy(err, "%s", culprit.remedy);
}

static bool try_source(struct planner *planner, struct sampling_source *source, const char *pmu,
                       struct error *err)
{
    const struct perf_target target = trial_target(planner, source);
    struct trial trial = {&linux_kernel, &planner->plan->access,   pmu,
                          target,        .config = source->config, .attr = source->attr};

    trial.config.pinned |= source->competes && target.group_fd < 0;

    const int fd = trial_open(&trial);
    if (fd < 0) {
        *err = trial.why;
        return false;
    }
    source->attr = trial.attr;
    source->attr.fields.pinned = source->config.pinned;

    const bool runs = !source->competes || gets_a_counter(&trial, fd, err);
    if (!runs || !source->group ||
        !VECTOR_PUSH(&planner->members, (struct open_member){source->group, target.cpu, fd}))
        close(fd);
    return runs;
}

static bool adopt_source(struct planner *planner, struct sampling_source *source, const char *pmu,
                         struct error *err)
{
    return try_source(planner, source, pmu, err) &&
           (VECTOR_PUSH(&planner->plan->sources, *source) || error_no_memory(err));
}

static bool is_page_fault(const struct perf_config *config)
{
    return config->type == PERF_TYPE_SOFTWARE && (config->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                  config->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                  config->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* What an event can tell besides where it happened. */
static uint64_t extra_fields(const struct encoding *encoding)
{
    const struct perf_config *config = &encoding->config;
    const uint64_t access = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    const uint64_t code = config->config & 0xff;

    if (strcmp(encoding->pmu, "ibs_op") == 0)
        return PERF_SAMPLE_RAW | access;
    if (strcmp(encoding->pmu, "ibs_fetch") == 0 || config->type == PERF_TYPE_TRACEPOINT)
        return PERF_SAMPLE_RAW;
    if (is_page_fault(config) || config->type == PERF_TYPE_BREAKPOINT)
        return PERF_SAMPLE_ADDR;

    /* Intel's events from 0xcd to 0xd3 are those of loads and stores. */
    const bool precise = config->precise_ip || config->precise_max;
    return precise && config->type >= PERF_TYPE_RAW && code >= 0xcd && code <= 0xd3 ? access : 0;
}

static bool set_rate(const struct planner *planner, const struct encoding *encoding,
                     struct perf_event_attr *attr, struct error *err)
{
    const struct perf_config *config = &encoding->config;
    const bool from_user = planner->request->period || planner->request->frequency;
    const uint64_t frequency = from_user ? planner->request->frequency : config->frequency;
    uint64_t period = from_user ? planner->request->period : config->period;

    if (!period && !frequency &&
        (perf_is_trace_event(config) || config->type == PERF_TYPE_BREAKPOINT))
        period = 1;
    if (frequency > planner->highest_frequency && !planner->request->or_slower) {
        error_fail(err, "%" PRIu64 " Hz is above the kernel's limit of %" PRIu64, frequency,
                   planner->highest_frequency);
        return error_remedy(err, "ask for less, or raise kernel.perf_event_max_sample_rate");
    }
    if (period && !frequency) {
        /* The kernel would stretch a shorter one silently, and the file must tell the true one. */
        attr->sample_period = perf_is_clock(config) ? MAX(period, SHORTEST_TIMER_NS) : period;
        return !text_after(encoding->pmu, "ibs_") || period % IBS_PERIOD_STEP == 0 ||
               error_fail(err, "IBS needs a period that is a multiple of %d", IBS_PERIOD_STEP);
    }

    /* Only here: with a fixed period, this field makes software events sample every time. */
    attr->sample_type |= PERF_SAMPLE_PERIOD;
    attr->freq = true;
    attr->sample_freq = MIN(frequency ?: DEFAULT_FREQUENCY, planner->highest_frequency);
    return true;
}

static struct sampling_source new_source(const struct planner *planner,
                                         const struct perf_config *config)
{
    struct sampling_source source = {
        .event = planner->plan->events.count,
        .config = *config,
        .attr = perf_attr_from(config),
    };

    source.attr.fields.sample_type = PERF_SAMPLE_IP | TRAILER_FIELDS;
    source.attr.fields.read_format = planner->read_format;
    source.attr.fields.exclude_callchain_kernel = config->exclude_kernel;
    source.attr.fields.sample_id_all = true;
    source.attr.fields.disabled = true;
    if (planner->plan->times_waits) {
        source.attr.fields.use_clockid = true;
        source.attr.fields.clockid = CLOCK_MONOTONIC;
    }
    return source;
}

/* From Sapphire Rapids and Alder Lake on, a load's source is told only in a group that has this
 * event before it. It takes no samples. */
static bool add_auxiliary(struct planner *planner, struct sampling_source *loads, const char *pmu,
                          struct error *err)
{
    struct perf_config config = loads->config;

    config.config = MEM_LOADS_AUX;
    config.config1 = config.precise_ip = config.precise_max = 0;
    loads->config.pinned = loads->config.exclusive = false;
    loads->group = loads->group ?: ++planner->last_group;

    struct sampling_source auxiliary = *loads;
    auxiliary.config = config;
    auxiliary.attr = new_source(planner, &config).attr;
    return adopt_source(planner, &auxiliary, pmu, err);
}

/* In user mode alone, the event would open and never fire. */
static bool sees_switches(const struct sampling_source *source, struct error *err)
{
    if (!source->attr.fields.exclude_kernel)
        return true;
    error_fail(err, "threads block in the kernel, which this user may not sample");
    return error_remedy(err, "run as root, or lower kernel.perf_event_paranoid to 1");
}

static bool add_source(struct planner *planner, const struct event_spec *spec,
                       const struct encoding *encoding, struct error *err)
{
    struct sampling_plan *plan = planner->plan;
    struct sampling_source source = new_source(planner, &encoding->config);
    struct perf_event_attr *attr = &source.attr.fields;
    struct cpuset *cpus =
        encoding->cpus ? arena_copy(&plan->arena, encoding->cpus, 1, sizeof *cpus) : NULL;
    struct topology topology;

    if (cpus && encoding->within && machine_topology(&plan->arena, &topology, err))
        *cpus = topology_choose_domains(&topology, cpus, encoding->within, false);
    source.cpus = cpus;
    source.group = spec->group;
    source.shared = encoding->role == PMU_SHARED;
    source.competes = encoding->role == PMU_CORE;
    if (planner->request->call_graph != CALL_GRAPH_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->sample_max_stack = planner->max_frames; /* so that readers can tell a cut chain */
    }
    if (plan->unwinds) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = architecture_sample_mask(architecture_native());
    }
    if (!planner->request->code_only)
        attr->sample_type |= extra_fields(&spec->encodings[0]);

    if (!set_rate(planner, encoding, attr, err))
        return false;
    if (adopt_source(planner, &source, encoding->pmu, err))
        return !plan->times_waits || sees_switches(&source, err);
    return err->errnum == ENODATA && add_auxiliary(planner, &source, encoding->pmu, err) &&
           adopt_source(planner, &source, encoding->pmu, err);
}

static bool add_sources(struct planner *planner, const struct event_spec *spec, struct error *err)
{
    if (spec->state != EVENT_ENABLED || !spec->encoding_count) {
        error_fail(err, "%s", spec->reason ?: "this machine does not have it");
        return error_remedy(err, "%s", spec->remedy ?: "");
    }

    const size_t before = planner->plan->sources.count;
    FOR_EACH (encoding, spec->encodings, spec->encoding_count) {
        /* The kernel refuses a core type while all its CPUs are offline. */
        if ((!encoding->cpus || cpuset_count(encoding->cpus)) &&
            !add_source(planner, spec, encoding, err))
            return false;
    }
    return planner->plan->sources.count > before ||
           error_fail(err, "all the CPUs that count it are offline");
}

/* False when memory runs out. */
static bool add_event(struct planner *planner, const struct event_spec *spec)
{
    struct sampling_plan *plan = planner->plan;
    const size_t first = plan->sources.count;
    struct error refusal;

    if (!add_sources(planner, spec, &refusal)) {
        plan->sources.count = first;
        error_context(&refusal, "cannot sample %s", spec->label.name);
        return VECTOR_PUSH(&plan->refusals, refusal);
    }

    const struct sampling_source *source = &plan->sources.items[plan->sources.count - 1];
    const bool forced = source->attr.fields.exclude_kernel && !source->config.exclude_kernel;
    struct sampling_event event = {
        arena_printf(&plan->arena, "%s%s", spec->label.name, forced ? ":u" : ""), source->attr};

    if (source->config.probe)
        event.attr.fields.config1 = 0; /* an address of ours */
    if (event.attr.fields.sample_type & PERF_SAMPLE_ADDR)
        plan->sources.items[0].attr.fields.mmap_data = true;
    return VECTOR_PUSH(&plan->events, event);
}

/* It also shows which of the newer features this kernel has. */
static bool add_tracker(struct planner *planner, struct error *err)
{
    struct sampling_source tracker = new_source(planner, &perf_dummy);
    struct perf_event_attr *attr = &tracker.attr.fields;

    attr->sample_period = 1;
    attr->mmap = attr->mmap2 = attr->build_id = true;
    attr->comm = attr->comm_exec = attr->task = attr->ksymbol = true;
    attr->context_switch = planner->plan->times_waits;
    if (!try_source(planner, &tracker, NULL, err))
        return error_context(err, "cannot sample");
    planner->read_format = attr->read_format;
    return VECTOR_PUSH(&planner->plan->sources, tracker) || error_no_memory(err);
}

/* Counters of a whole CPU go before a task's, and would starve it for good unless it is pinned.
 * Several groups are left to take turns. */
static void pin_lone_group(struct sampling_plan *plan)
{
    const struct sampling_source *first = NULL;

    VECTOR_FOR_EACH (source, &plan->sources) {
        if (!source->competes)
            continue;
        first = first ?: source;
        if (source->event != first->event && !(source->group && source->group == first->group))
            return;
    }
    VECTOR_FOR_EACH (source, &plan->sources)
        source->attr.fields.pinned |= source->competes;
}

static bool add_events(struct planner *planner, const struct selection *selection,
                       struct error *err)
{
    struct sampling_plan *plan = planner->plan;

    VECTOR_FOR_EACH (spec, &selection->events)
        if (!add_event(planner, spec))
            return error_no_memory(err);
    if (!plan->events.count) {
        if (!plan->refusals.count)
            return error_usage(err, "there is no event to sample");
        *err = plan->refusals.items[0];
        return false;
    }

    if (planner->request->per_task)
        pin_lone_group(plan);

    struct sampling_source *tracker = &plan->sources.items[0];
    tracker->event = plan->events.count;
    return (VECTOR_PUSH(&plan->events, (struct sampling_event){"dummy:u", tracker->attr}) &&
            !plan->arena.failed) ||
           error_no_memory(err);
}

bool sampling_plan_make(struct sampling_plan *plan, const struct selection *selection,
                        const struct sampling_request *request, struct error *err)
{
    struct planner planner = {
        .plan = plan,
        .request = request,
        .highest_frequency =
            (uint64_t)procfs_setting("kernel/perf_event_max_sample_rate", 0) ?: UINT64_MAX,
        .max_frames = (uint16_t)procfs_setting("kernel/perf_event_max_stack", 0),
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | READ_FORMAT_LOST,
        .last_group = selection->last_group,
    };

    *plan = (struct sampling_plan){.access = access_read(),
                                   .times_waits = request->times_waits,
                                   .unwinds = request->call_graph == CALL_GRAPH_AUTO &&
                                              architecture_native()};

    const bool ok = machine_online_cpus(&plan->online, err) && add_tracker(&planner, err) &&
                    add_events(&planner, selection, err);
    VECTOR_FOR_EACH (member, &planner.members)
        close(member->fd);
    VECTOR_FREE(&planner.members);
    return ok;
}

/* Such an event can give a million samples a second, and the kernel never slows it down. */
static bool may_flood(const struct sampling_source *source)
{
    enum {
        SHORT_PERIOD = 100
    };

    return !source->attr.fields.freq && source->attr.fields.sample_period <= SHORT_PERIOD &&
           source->attr.fields.sample_type & PERF_SAMPLE_STACK_USER;
}

/* Each sample takes the whole size in the ring, however short its stack is. */
static size_t default_stack_copy(const struct sampling_plan *plan, size_t ring_size)
{
    size_t longest = LONG_STACK_COPY;

    VECTOR_FOR_EACH (source, &plan->sources)
        if (may_flood(source))
            longest = plan->times_waits ? WAIT_STACK_COPY : SHORT_STACK_COPY;
    return MIN(longest, MAX(ring_size / 128, MIN(SHORT_STACK_COPY, ring_size / 64)));
}

bool sampling_plan_size_stacks(struct sampling_plan *plan, size_t ring_size, uint32_t wanted,
                               struct error *err)
{
    if (wanted > ring_size / 4) {
        error_usage(err, "a ring of %zu KiB is too small for stacks of %" PRIu32 " KiB",
                    ring_size >> 10, wanted >> 10);
        return error_remedy(err, "give more --ring-pages, or a smaller --stack-size");
    }
    plan->stack_copy =
        (uint32_t)MIN(wanted ?: default_stack_copy(plan, ring_size), LONGEST_STACK_COPY);
    VECTOR_FOR_EACH (source, &plan->sources) {
        struct perf_event_attr *attr = &source->attr.fields;

        if (attr->sample_type & PERF_SAMPLE_STACK_USER)
            attr->sample_stack_user = plan->stack_copy;
        /* The ring holds few samples, so wake the reader early. */
        attr->watermark = true;
        attr->wakeup_watermark = (uint32_t)MIN(ring_size / 8, UINT32_MAX);
    }
    return true;
}

union perf_attr sampling_event_stored_attr(const struct sampling_event *event)
{
    union perf_attr attr = event->attr;

    attr.fields.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.fields.sample_regs_user = 0;
    return attr;
}

void sampling_plan_free(struct sampling_plan *plan)
{
    VECTOR_FREE(&plan->events);
    VECTOR_FREE(&plan->sources);
    VECTOR_FREE(&plan->refusals);
    arena_free(&plan->arena);
}
