/* Perf groups on CPUs and on shared PMUs, kept open as CPUs come and go. */
#include "countertop/base/clock.h"
#include "sampler/perf/planner.h"
#include "sampler/perf/starvation.h"
#include "sampler/providers/provider.h"

#define FIRST_RETRY_NS (10 * NS_PER_MS)

struct watched_cpu {
    struct open_groups own;
    struct open_groups domain;
};

struct cpu_groups {
    struct provider provider;
    struct watched_cpu *cpus; /* by number */
    struct plan plan;
    struct checkups checkups;
    struct cpuset unsettled; /* listed as online, but unable to count at the last try */
    uint64_t unsettled_since_ns;
    uint64_t retry_ns; /* for those; UINT64_MAX if there are none */
};

struct cpu_delivery {
    struct reading_sink sink;
    const struct provider_setup *with;
    const struct open_groups *open;
    int place;
    bool ends_interval;
};

static struct cpu_groups *groups_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct cpu_groups, provider);
}

static void deliver(void *context, const struct member *member, const struct reading *change)
{
    const struct cpu_delivery *delivery = context;
    const struct counter *counter = member->event->counter;
    struct counter_counts *counts = interval_counts(delivery->with->interval, counter);

    if (!change && delivery->open->traced)
        delivery->open->traced->troubled |= slots_bit(&delivery->with->interval->slots, counter);
    if (change && member->traced_slot != NOT_SPLIT) {
        struct reading *times = &delivery->open->traced->times[member->traced_slot];

        times->enabled_ns += change->enabled_ns;
        times->running_ns += change->running_ns;
    }
    /* The tracer gives its slots, as of the very moment at which it charged the threads. Levels do
     * not add up over time, so only one reading of the interval counts. */
    if (!counts || member->traced_slot != NOT_SPLIT ||
        (counter->spec.label.level && !delivery->ends_interval))
        return;

    struct place_count *place = &counts->places[delivery->place];
    const struct count part =
        change ? count_scale(*change)
               : count_unknown(delivery->with->kernel->now_ns() - delivery->open->read_ns);
    count_add(&place->count, &part);
    place->spoilt |= part.running_ns < counter->spec.least_running_ns;
}

/* Where a shared counter keeps the counts of this CPU's socket. */
static int socket_place(const struct topology *topology, int cpu)
{
    const int32_t socket = topology_socket_of(topology, cpu);

    for (size_t i = 0; i < topology->count && topology->cpus[i].cpu < cpu; i++)
        if (topology->cpus[i].socket == socket)
            return topology->cpus[i].cpu;
    return cpu;
}

static const struct reading_sink *sink_for(const struct cpu_groups *groups,
                                           const struct open_groups *open,
                                           struct cpu_delivery *delivery)
{
    const int cpu = open->setup.target.cpu;
    const bool by_socket =
        open->kind == GROUPS_ON_DOMAIN && (open->groups.count || open->gaps.count);

    delivery->sink = (struct reading_sink){deliver, delivery};
    delivery->with = &groups->provider.with;
    delivery->open = open;
    delivery->place = by_socket ? socket_place(&delivery->with->hardware->topology, cpu) : cpu;
    return &delivery->sink;
}

#define SINK_FOR(groups, open) sink_for(groups, open, &(struct cpu_delivery){0})
#define FOR_EACH_CPU(cpu, groups)                                                                  \
    for (struct watched_cpu *cpu = (groups)->cpus;                                                 \
         cpu < (groups)->cpus + (groups)->provider.with.hardware->cpu_limit; cpu++)

static bool open_provider(struct provider *provider)
{
    const struct provider_setup *with = &provider->with;
    struct watched_cpu *cpus = calloc((size_t)with->hardware->cpu_limit, sizeof *cpus);

    for (int cpu = 0; cpus && cpu < with->hardware->cpu_limit; cpu++) {
        const struct group_setup setup = {with->files,
                                          .target = {.pid = -1, .cpu = cpu, .group_fd = -1}};
        struct traced_cpu *traced = with->engine->traced ? &with->engine->traced[cpu] : NULL;

        if (traced)
            *traced = (struct traced_cpu){with->engine->tracer, .slots = with->slots};
        cpus[cpu].own = (struct open_groups){GROUPS_ON_CPU, setup, .traced = traced};
        cpus[cpu].domain = (struct open_groups){GROUPS_ON_DOMAIN, .setup = setup};
    }
    return (groups_of(provider)->cpus = cpus);
}

static void close_provider(struct provider *provider)
{
    struct cpu_groups *groups = groups_of(provider);

    for (int cpu = 0; groups->cpus && cpu < provider->with.hardware->cpu_limit; cpu++) {
        open_groups_close(&groups->cpus[cpu].own);
        open_groups_close(&groups->cpus[cpu].domain);
    }
    free(groups->cpus);
    plan_release(&groups->plan);
}

/* A whole CPU's count says nothing about a narrower scope, unless the tracer splits it. */
static enum count_rows offer(const struct provider *provider, const struct counter *counter,
                             bool split)
{
    const struct engine *engine = provider->with.engine;

    if (!counter->perf_works || engine->kind == ENGINE_PROC)
        return ROWS_NONE;
    if (engine->tracer && split)
        return ROWS_CPUS | ROWS_THREADS;
    return counter->spec.label.shared ||
                   (engine->on_cpus && provider->with.scope->kind == SCOPE_SYSTEM)
               ? ROWS_CPUS
               : ROWS_NONE;
}

static void stop(struct provider *provider, const counter_list *leaving)
{
    struct cpu_groups *groups = groups_of(provider);

    plan_drop(&groups->plan, leaving);
    FOR_EACH_CPU (cpu, groups) {
        open_groups_prune(&cpu->own, &groups->plan, SINK_FOR(groups, &cpu->own));
        open_groups_prune(&cpu->domain, &groups->plan, SINK_FOR(groups, &cpu->domain));
    }
}

static void plan(struct cpu_groups *groups)
{
    const struct provider_setup *with = &groups->provider.with;

    plan_update(&groups->plan,
                &(struct plan_input){&groups->provider.counters, with->metrics, with->hardware,
                                     with->scope, with->files, true});
    checkups_restart(&groups->checkups);
    with->files->needed = 0;
    CPUSET_FOR_EACH (cpu, &with->hardware->online)
        if (scope_has_cpu(with->scope, cpu))
            with->files->needed += plan_descriptors(&groups->plan, cpu);
}

static void apply(struct cpu_groups *groups)
{
    const struct provider_setup *with = &groups->provider.with;
    struct cpuset unsettled = {0};

    CPUSET_FOR_EACH (number, &with->hardware->online) {
        struct watched_cpu *cpu = &groups->cpus[number];

        if (scope_has_cpu(with->scope, number))
            open_groups_apply(&cpu->own, &groups->plan, SINK_FOR(groups, &cpu->own));
        open_groups_apply(&cpu->domain, &groups->plan, SINK_FOR(groups, &cpu->domain));
        if (cpu->own.lost)
            cpuset_add(&unsettled, number);
    }

    /* Each wait is as long as all before it, in case a CPU never settles. */
    const uint64_t now_ns = with->kernel->now_ns();
    if (!cpuset_equal(&unsettled, &groups->unsettled))
        groups->unsettled_since_ns = now_ns;
    groups->unsettled = unsettled;
    groups->retry_ns = cpuset_count(&unsettled)
                           ? now_ns + MAX(now_ns - groups->unsettled_since_ns, FIRST_RETRY_NS)
                           : UINT64_MAX;
    groups->provider.due_ns = MIN(groups->retry_ns, checkups_due(&groups->checkups));
}

/* True if a group is to be split. */
static bool check_starvation(struct cpu_groups *groups, bool peek)
{
    enum starvation worst = STARVATION_NONE;

    FOR_EACH_CPU (cpu, groups) {
        const enum starvation own = starvation_check(&cpu->own, &groups->plan, peek);
        const enum starvation domain = starvation_check(&cpu->domain, &groups->plan, peek);

        worst = MAX(worst, MAX(own, domain));
    }
    return checkups_record(&groups->checkups, worst, groups->provider.with.kernel->now_ns());
}

static void start(struct provider *provider, bool changed)
{
    struct cpu_groups *groups = groups_of(provider);

    if (changed || check_starvation(groups, false))
        plan(groups);
    apply(groups);
}

static void apply_in_mid_interval(struct cpu_groups *groups)
{
    FOR_EACH_CPU (cpu, groups) {
        open_groups_report_gaps(&cpu->own, SINK_FOR(groups, &cpu->own));
        open_groups_report_gaps(&cpu->domain, SINK_FOR(groups, &cpu->domain));
    }
    apply(groups);
}

static void mark_uncounted(const struct cpu_groups *groups, int cpu)
{
    const uint32_t slots = interval_mark_uncounted(groups->provider.with.interval, cpu);

    if (groups->cpus[cpu].own.traced)
        groups->cpus[cpu].own.traced->troubled |= slots;
}

static void read_online_list(const struct cpu_groups *groups)
{
    struct hardware *hardware = groups->provider.with.hardware;
    struct cpuset online;
    struct error err;

    if (hardware->kernel->online_cpus(&hardware->online_fd, &online, &err)) {
        for (int cpu; (cpu = cpuset_next(&online, hardware->cpu_limit - 1)) >= 0;)
            cpuset_remove(&online, cpu);
        hardware->online = online;
        return;
    }
    note_error(groups->provider.with.notes, NOTE_READ, "cannot look for hotplug", &err);
    for (int cpu = 0; cpu < hardware->cpu_limit; cpu++)
        if (!cpuset_has(&hardware->online, cpu))
            mark_uncounted(groups, cpu);
}

static void give_up(const struct cpu_groups *groups, struct open_groups *open)
{
    if (open->traced)
        open->traced->troubled |= open->traced->active;
    open_groups_read(open, SINK_FOR(groups, open));
    open_groups_close(open);
}

/* The kernel moves these to another CPU, where a second opening would count twice. Their socket
 * works on until they are open again. */
static void give_up_domain(const struct cpu_groups *groups, struct open_groups *open)
{
    const struct reading_sink *sink = SINK_FOR(groups, open);

    VECTOR_FOR_EACH (group, &open->groups)
        VECTOR_FOR_EACH (member, &group->members)
            sink->take(sink->context, member, &(struct reading){.enabled_ns = 1});
    give_up(groups, open);
}

/* Closes the counters of `suspects`, which may have lost them, and of the CPUs that came or went.
 */
static void notice_hotplug(const struct cpu_groups *groups, struct cpuset suspects)
{
    struct hardware *hardware = groups->provider.with.hardware;
    struct interval *interval = groups->provider.with.interval;
    const struct cpuset before = hardware->online;

    read_online_list(groups);
    if (cpuset_equal(&before, &hardware->online) && !cpuset_count(&suspects))
        return;

    interval->hotplug = true;
    for (int cpu = 0; cpu < hardware->cpu_limit; cpu++) {
        const bool online = cpuset_has(&hardware->online, cpu);

        if (online != cpuset_has(&before, cpu))
            cpuset_add(&suspects, cpu);
        if (cpuset_has(&suspects, cpu)) {
            give_up(groups, &groups->cpus[cpu].own);
            hardware->offline_since_ns[cpu] = online ? 0 : clock_wall_ns();
            interval->cpus[cpu].was_online |= online;
        }
        give_up_domain(groups, &groups->cpus[cpu].domain);
    }
    interval->topology_changed |= hardware_refresh(hardware);

    /* Nobody knows what such a CPU did between its return and now. */
    cpuset_intersect(&suspects, &hardware->online);
    CPUSET_FOR_EACH (cpu, &suspects)
        mark_uncounted(groups, cpu);
}

static void hotplug(struct provider *provider, const struct cpuset *changed)
{
    notice_hotplug(groups_of(provider), *changed);
    apply_in_mid_interval(groups_of(provider));
}

static bool read_last(const struct cpu_groups *groups, struct open_groups *open)
{
    return open_groups_read(open,
                            sink_for(groups, open, &(struct cpu_delivery){.ends_interval = true}));
}

/* Also notices hotplug that nobody announced. */
static void read_all(struct provider *provider)
{
    const struct cpu_groups *groups = groups_of(provider);
    struct cpuset dead = {0};

    CPUSET_FOR_EACH (cpu, &provider->with.hardware->online) {
        if (!read_last(groups, &groups->cpus[cpu].own))
            cpuset_add(&dead, cpu);
        read_last(groups, &groups->cpus[cpu].domain);
    }
    notice_hotplug(groups, dead);
}

static void upkeep(struct provider *provider)
{
    struct cpu_groups *groups = groups_of(provider);
    const uint64_t now_ns = provider->with.kernel->now_ns();

    if (now_ns >= groups->retry_ns)
        hotplug(provider, &groups->unsettled);
    if (now_ns >= checkups_due(&groups->checkups) && check_starvation(groups, true)) {
        plan(groups);
        apply_in_mid_interval(groups);
    }
    provider->due_ns = MIN(groups->retry_ns, checkups_due(&groups->checkups));
}

const struct provider_kind cpu_groups_provider = {
    .source = SOURCE_PERF,
    .size = sizeof(struct cpu_groups),
    .open = open_provider,
    .close = close_provider,
    .offer = offer,
    .opens_on_cpus = true,
    .stop = stop,
    .read = read_all,
    .start = start,
    .upkeep = upkeep,
    .hotplug = hotplug,
};
