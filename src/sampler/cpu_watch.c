#include "sampler/cpu_watch.h"

#include <errno.h>
#include <inttypes.h>

#include "countertop/base/clock.h"

#define FIRST_RETRY_NS (10 * NS_PER_MS)

/* Where one site's readings go. */
struct delivery {
    struct reading_sink sink;
    const struct rig *rig;
    const struct site *site;
    int place;
    bool ends_interval;
};

static void deliver(void *context, const struct member *member, const struct reading *change)
{
    const struct delivery *delivery = context;
    struct counter *counter = member->lane->counter;
    struct standing *standing = &counter->places[delivery->place];

    /* The tracer gives these, as of the very moment at which it charged the threads. */
    if (member->traced)
        return;
    /* Levels do not add up over time, so only one reading of the interval counts. */
    if (counter->spec.label.level && !delivery->ends_interval)
        return;

    const struct count part =
        change ? count_scale(*change)
               : count_unknown(delivery->rig->kernel->now_ns() - delivery->site->read_ns);
    count_add(&standing->count, &part);
    standing->spoilt |= part.running_ns < counter->spec.least_running_ns;
}

/* Where a shared counter keeps the counts of this CPU's socket. */
static int socket_place(const struct rig *rig, int cpu)
{
    const int32_t socket = rig_socket_of(rig, cpu);

    for (size_t i = 0; i < rig->topology.count && rig->topology.cpus[i].cpu < cpu; i++)
        if (rig->topology.cpus[i].socket == socket)
            return rig->topology.cpus[i].cpu;
    return cpu;
}

static const struct reading_sink *sink_for(const struct site *site, const struct rig *rig,
                                           struct delivery *delivery)
{
    const int cpu = site->setup.target.cpu;
    const bool by_socket = site->kind == SITE_DOMAIN && (site->groups.count || site->gaps.count);

    delivery->sink = (struct reading_sink){deliver, delivery};
    delivery->rig = rig;
    delivery->site = site;
    delivery->place = by_socket ? socket_place(rig, cpu) : cpu;
    return &delivery->sink;
}

#define SINK_FOR(site, rig) sink_for(site, rig, &(struct delivery){0})

bool cpu_watch_init(struct cpu_watch *watch, const struct rig *rig, const struct roster *roster)
{
    *watch = (struct cpu_watch){.roster = roster,
                                .retry_due_ns = UINT64_MAX,
                                .cpus = calloc((size_t)rig->cpu_limit + 1, sizeof *watch->cpus)};
    for (int cpu = 0; watch->cpus && cpu < rig->cpu_limit; cpu++) {
        const struct group_setup setup = {.target = {.pid = -1, .cpu = cpu, .group_fd = -1}};

        watch->cpus[cpu].was_online = cpuset_has(&rig->online, cpu);
        watch->cpus[cpu].own = (struct site){.kind = SITE_CPU, .setup = setup};
        watch->cpus[cpu].own.setup.traced = rig->tracer;
        watch->cpus[cpu].domain = (struct site){.kind = SITE_DOMAIN, .setup = setup};
    }
    return watch->cpus;
}

void cpu_watch_free(struct cpu_watch *watch, struct rig *rig)
{
    for (int cpu = 0; watch->cpus && cpu < rig->cpu_limit; cpu++) {
        site_close(&watch->cpus[cpu].own, rig);
        site_close(&watch->cpus[cpu].domain, rig);
    }
    free(watch->cpus);
    plan_release(&watch->plan);
    buffer_free(&watch->stat_text);
}

void cpu_watch_prune(struct cpu_watch *watch, struct rig *rig)
{
    for (struct watched_cpu *cpu = watch->cpus; cpu < watch->cpus + rig->cpu_limit; cpu++) {
        site_prune(&cpu->own, rig, SINK_FOR(&cpu->own, rig));
        site_prune(&cpu->domain, rig, SINK_FOR(&cpu->domain, rig));
    }
}

/* Each wait is as long as all before it, in case a CPU never settles. */
static void schedule_retry(struct cpu_watch *watch, const struct cpuset *unsettled, uint64_t now_ns)
{
    if (!cpuset_equal(unsettled, &watch->unsettled))
        watch->unsettled_since_ns = now_ns;
    watch->unsettled = *unsettled;
    watch->retry_due_ns = cpuset_count(unsettled)
                              ? now_ns + MAX(now_ns - watch->unsettled_since_ns, FIRST_RETRY_NS)
                              : UINT64_MAX;
}

void cpu_watch_apply(struct cpu_watch *watch, struct rig *rig)
{
    struct cpuset unsettled = {0};

    CPUSET_FOR_EACH (number, &rig->online) {
        struct watched_cpu *cpu = &watch->cpus[number];

        if (scope_has_cpu(rig->scope, number))
            site_apply(&cpu->own, rig, &watch->plan, SINK_FOR(&cpu->own, rig));
        site_apply(&cpu->domain, rig, &watch->plan, SINK_FOR(&cpu->domain, rig));
        if (cpu->own.lost)
            cpuset_add(&unsettled, number);
    }
    schedule_retry(watch, &unsettled, rig->kernel->now_ns());
}

void cpu_watch_report_gaps(struct cpu_watch *watch, struct rig *rig)
{
    for (struct watched_cpu *cpu = watch->cpus; cpu < watch->cpus + rig->cpu_limit; cpu++) {
        site_report_gaps(&cpu->own, SINK_FOR(&cpu->own, rig));
        site_report_gaps(&cpu->domain, SINK_FOR(&cpu->domain, rig));
    }
}

static bool read_site(struct site *site, struct rig *rig)
{
    return site_read(site, rig, sink_for(site, rig, &(struct delivery){.ends_interval = true}));
}

static void give_up_site(struct site *site, struct rig *rig)
{
    site_read(site, rig, SINK_FOR(site, rig));
    site_close(site, rig);
}

void cpu_watch_mark_uncounted(struct cpu_watch *watch, int cpu)
{
    VECTOR_FOR_EACH (item, &watch->roster->counters) {
        struct counter *counter = *item;

        if (!counter->was_counting || !counter->on_cpus || counter->spec.label.shared ||
            !counter_covers(counter, cpu))
            continue;
        count_mark_partial(&counter->places[cpu].count, 0);
        if (counter->filled_slot != NOT_SPLIT)
            watch->cpus[cpu].own.troubled |= 1U << counter->filled_slot;
    }
}

static void read_online_list(struct cpu_watch *watch, struct rig *rig)
{
    struct cpuset online;
    struct error err;

    if (rig->kernel->online_cpus(&online, &err)) {
        for (int cpu; (cpu = cpuset_next(&online, rig->cpu_limit - 1)) >= 0;)
            cpuset_remove(&online, cpu);
        rig->online = online;
        return;
    }
    note_error(&rig->notes, NOTE_READ, "cannot look for hotplug", &err);
    for (int cpu = 0; cpu < rig->cpu_limit; cpu++)
        if (!cpuset_has(&rig->online, cpu))
            cpu_watch_mark_uncounted(watch, cpu);
}

/* Closes the counters of `suspects`, which may have lost them, and of the CPUs that came or went.
 */
static void notice_hotplug(struct cpu_watch *watch, struct rig *rig, struct cpuset suspects)
{
    const struct cpuset before = rig->online;

    read_online_list(watch, rig);
    if (cpuset_equal(&before, &rig->online) && !cpuset_count(&suspects))
        return;

    watch->hotplug = true;
    for (int number = 0; number < rig->cpu_limit; number++) {
        struct watched_cpu *cpu = &watch->cpus[number];
        const bool online = cpuset_has(&rig->online, number);

        if (online != cpuset_has(&before, number))
            cpuset_add(&suspects, number);
        if (cpuset_has(&suspects, number)) {
            cpu->own.troubled |= cpu->own.active;
            give_up_site(&cpu->own, rig);
            cpu->offline_since_ns = online ? 0 : clock_wall_ns();
            cpu->was_online |= online;
        }
        /* The kernel moves these to another CPU, where a second opening would count twice. */
        give_up_site(&cpu->domain, rig);
    }
    watch->topology_changed |= rig_refresh(rig);

    /* Nobody knows what such a CPU did between its return and now. */
    cpuset_intersect(&suspects, &rig->online);
    CPUSET_FOR_EACH (number, &suspects)
        cpu_watch_mark_uncounted(watch, number);
}

void cpu_watch_hotplug(struct cpu_watch *watch, struct rig *rig, const struct cpuset *changed)
{
    notice_hotplug(watch, rig, *changed);
    cpu_watch_report_gaps(watch, rig);
    cpu_watch_apply(watch, rig);
}

static void read_busy_ticks(struct cpu_watch *watch, struct rig *rig)
{
    const uint64_t elapsed_ns = rig->kernel->now_ns() - watch->ticks_read_ns;
    uint64_t busy_ns;
    int number;

    watch->ticks_read_ns += elapsed_ns;
    if (!rig->kernel->cpu_times(&watch->stat_text)) {
        struct error err;

        error_system(&err, errno, "cannot read /proc/stat");
        note(&rig->notes, NOTE_READ, "%s", err.cause);
        for (number = 0; number < rig->cpu_limit; number++)
            watch->cpus[number].has_ticks = false;
        return;
    }
    for (const char *at = watch->stat_text.data; procfs_next_cpu_time(&at, &number, &busy_ns);) {
        struct watched_cpu *cpu = &watch->cpus[MIN(number, rig->cpu_limit)];

        if (cpu->has_ticks && busy_ns >= cpu->ticked_busy_ns) {
            /* Whole ticks can exceed a short interval. The excess waits for the next. */
            const struct count part =
                count_exact(MIN(busy_ns - cpu->ticked_busy_ns, elapsed_ns), 0);

            count_add(&cpu->busy, &part);
            cpu->ticked_busy_ns += part.delta;
        } else {
            cpu->ticked_busy_ns = busy_ns;
        }
        cpu->has_ticks = true;
    }
}

void cpu_watch_read(struct cpu_watch *watch, struct rig *rig)
{
    struct cpuset dead = {0};

    CPUSET_FOR_EACH (number, &rig->online) {
        if (!read_site(&watch->cpus[number].own, rig))
            cpuset_add(&dead, number);
        read_site(&watch->cpus[number].domain, rig);
    }
    if (!rig->tracer)
        read_busy_ticks(watch, rig);
    notice_hotplug(watch, rig, dead);
}

bool cpu_watch_check_budget(const struct cpu_watch *watch, const struct rig *rig, struct error *err)
{
    const size_t budget = rig_descriptor_budget(rig);
    const size_t spare = (size_t)MIN(rig->access.descriptor_limit, INT32_MAX) - budget;
    size_t needed = 0;

    CPUSET_FOR_EACH (cpu, &rig->online)
        if (scope_has_cpu(rig->scope, cpu))
            needed += plan_descriptors(&watch->plan, cpu);
    if (needed <= budget)
        return true;
    error_fail(err, "these counters need %zu open files, and the limit is %" PRIu64, needed + spare,
               rig->access.descriptor_limit);
    err->errnum = EMFILE;
    return error_remedy(err, "raise it with ulimit -n %zu, or count fewer events or CPUs",
                        needed + needed / 15 + spare);
}

enum starvation cpu_watch_check_starvation(struct cpu_watch *watch, struct rig *rig, bool peek)
{
    enum starvation worst = STARVATION_NONE;

    CPUSET_FOR_EACH (number, &rig->online) {
        struct watched_cpu *cpu = &watch->cpus[number];
        const enum starvation own = starvation_check(&cpu->own, rig, &watch->plan, peek);
        const enum starvation domain = starvation_check(&cpu->domain, rig, &watch->plan, peek);

        worst = MAX(worst, MAX(own, domain));
    }
    return worst;
}
