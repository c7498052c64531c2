/* What the BPF program has charged to threads: their time, its own tallies, and the counters that
 * the CPUs' groups have lent to it. */
#include "sampler/providers/bpf.h"

#include "countertop/base/clock.h"
#include "sampler/providers/bpf_readings.h"
#include "sampler/providers/bpf_times.h"

#define SLOWEST_COLLECTION_NS (1100 * NS_PER_MS) /* just over the usual delay */
#define FASTEST_COLLECTION_NS (20 * NS_PER_MS)

_Static_assert((int)MAX_SPLIT_EVENTS == (int)TRACE_SLOTS, "each split event needs a slot");

struct bpf_collector {
    struct provider provider;
    uint64_t every_ns;
    struct bpf_readings readings;
    struct bpf_times times;
};

struct collection {
    const struct provider_setup *with;
    struct bpf_readings *readings;
    struct bpf_times *times;
    uint32_t tallied;
};

static void lose_turns(const struct provider_setup *with, const char *why)
{
    with->interval->turns_lost = with->interval->threads_missing = true;
    note(with->notes, NOTE_OVERFLOW, "%s, and the rest is unattributed", why);
}

static void take_cpu(void *context, int number, const struct trace_sum *sum)
{
    struct collection *collection = context;
    const struct provider_setup *with = collection->with;

    if (number >= with->hardware->cpu_limit)
        return;

    struct cpu_counts *cpu = &with->interval->cpus[number];
    struct traced_cpu *traced = &with->engine->traced[number];
    const struct count busy = count_exact(sum->busy_ns, 0);
    const struct count switches = count_exact(sum->switches, sum->busy_ns + sum->idle_ns);

    if (cpu->was_online || sum->busy_ns) {
        count_add(&cpu->busy, &busy);
        FOR_EACH_SLOT (slot, collection->tallied)
            count_add(&collection->readings->counts[slot]->places[number].count, &switches);
    }
    /* It came, worked and went between two looks at the online list. */
    if (!cpu->was_online && sum->busy_ns) {
        with->interval->hotplug = true;
        traced->troubled |= interval_mark_uncounted(with->interval, number);
    }
    bpf_times_take_cpu(collection->times, number, sum);
    with->interval->scope_in_doubt |= sum->doubts & TRACE_SCOPE_IN_DOUBT;
    if (sum->mixed || sum->doubts & TRACE_UNREPORTED)
        note(with->notes, NOTE_UNREPORTED,
             "the kernel left a context switch unreported, so totals that include it are marked");
    bpf_readings_take_cpu(collection->readings, number, sum);
    if (sum->overflowed)
        lose_turns(with, "more threads ran than could be told apart");
    with->interval->self.switch_ns += sum->reading_ns;
    if (sum->timed_switches)
        with->interval->self.switch_ns +=
            (sum->timed_ns / sum->timed_switches + with->engine->tracer->call_ns) *
            sum->any_switches;
}

struct traced_name {
    char text[TRACE_NAME_SIZE];
};

static struct traced_name name_of(const __u64 *words)
{
    struct traced_name name = {0};

    memcpy(name.text, words, sizeof name.text - 1);
    return name;
}

static void describe(struct active_thread *thread, const struct trace_entry *entry,
                     struct owner owner, struct identities *identities)
{
    const struct task_id task = {(pid_t)entry->pid, (pid_t)entry->tid};
    const struct traced_name name = name_of(entry->comm);
    const struct traced_name process = name_of(entry->process);
    const char *comm = thread->who.comm && strcmp(thread->who.comm, name.text) == 0
                           ? thread->who.comm
                           : schema_copy_text(&identities->texts.arena, name.text);

    thread->described_at = entry->last_ns;
    thread->who = (struct thread_identity){
        .tid = task.tid,
        .pid = task.pid,
        .start_ns = entry->start_ns,
        .uid = owner.uid,
        .cpu = (int32_t)entry->cpu,
        .comm = comm,
        .process = task.tid == task.pid || strcmp(name.text, process.text) == 0
                       ? comm
                       : identities_name_process(identities, task.pid, process.text),
        .cgroup = owner.cgroup,
        .exited = entry->exited,
    };
}

static void take_entry(void *context, const struct trace_entry *entry, uint32_t width)
{
    const struct collection *collection = context;
    const struct provider_setup *with = collection->with;
    struct activity *activity = &with->interval->threads;

    if (entry->cpu >= (uint32_t)with->hardware->cpu_limit)
        return;

    struct active_thread *thread = activity_thread(activity, (int32_t)entry->tid, entry->start_ns);
    const struct task_id task = {(pid_t)entry->pid, (pid_t)entry->tid};
    const struct owner owner = {
        entry->uid, task.tid ? identities_cgroup(with->identities, entry->cgroup, task) : ""};
    struct share *share =
        thread ? activity_share_of(activity, thread, (int32_t)entry->cpu, owner) : NULL;

    if (!share) {
        lose_turns(with, "there was no memory to tell all threads apart");
        return;
    }
    if (entry->last_ns >= thread->described_at)
        describe(thread, entry, owner, with->identities);
    if (entry->of_kernel && entry->tid)
        note_allocation(with->notes,
                        processes_take_kernel_thread(&with->identities->processes, &thread->who));
    share->busy_ns += entry->busy_ns;
    share->owner_in_doubt |= entry->doubts != 0;
    if (entry->doubts & TRACE_SCOPE_IN_DOUBT) {
        share->busy_partial = true;
        share->partial |=
            collection->readings->slots | collection->tallied | collection->times->all_slots;
    }
    bpf_times_take_entry(collection->times, entry, share);
    FOR_EACH_SLOT (slot, collection->tallied)
        share_add(share, slot, (struct reading){entry->switches, entry->busy_ns, entry->busy_ns});
    bpf_readings_take_entry(collection->readings, entry, width, share);
}

static void take_process(void *context, const struct trace_process *report)
{
    const struct provider_setup *with = ((const struct collection *)context)->with;

    note_allocation(with->notes, processes_take_report(&with->identities->processes, report));
}

/* After the round, so that each of its processes has been reported. Returns the ring's fullness. */
static double collect_processes(struct collection *collection)
{
    const struct provider_setup *with = collection->with;
    struct tracer *tracer = with->engine->tracer;
    const double fullness = tracer->ops->processes(
        tracer, with->identities->processes.command_lines, take_process, collection);

    if (fullness >= 1 || processes_are_flooded(&with->identities->processes))
        note(with->notes, NOTE_OVERFLOW,
             "processes started so fast that some lack a parent or a command line");
    return fullness;
}

struct share *bpf_share_of(const struct provider_setup *with, const struct trace_entry *entry)
{
    struct activity *activity = &with->interval->threads;
    const struct task_id task = {(pid_t)entry->pid, (pid_t)entry->tid};
    const struct owner owner = {entry->uid,
                                identities_cgroup(with->identities, entry->cgroup, task)};
    struct active_thread *thread = activity_thread(activity, task.tid, entry->start_ns);
    struct share *share = thread ? activity_find_share(activity, thread, owner) : NULL;

    if (share || !thread ||
        !(share = activity_share_of(activity, thread, (int32_t)entry->cpu, owner)))
        return share;
    if (!thread->who.comm)
        describe(thread, entry, owner, with->identities);
    for (uint32_t slot = 0; slot < activity->width; slot++)
        if (interval_counts(with->interval, with->interval->slots.owners[slot]))
            share_add(share, slot, (struct reading){0});
    return share;
}

static void collect(struct provider *provider)
{
    struct bpf_collector *collector = CONTAINER_OF(provider, struct bpf_collector, provider);
    const struct provider_setup *with = &provider->with;
    struct interval *interval = with->interval;
    struct tracer *tracer = with->engine->tracer;
    struct bpf_readings *readings = &collector->readings;
    struct collection collection = {.with = with, .readings = readings, .times = &collector->times};

    bpf_times_prepare(&collector->times);
    *readings = (struct bpf_readings){.with = with};
    for (uint32_t slot = 0; slot < TRACE_SLOTS; slot++) {
        readings->counts[slot] = interval_counts(interval, interval->slots.owners[slot]);
        if (readings->counts[slot] && !(collector->times.all_slots >> slot & 1))
            *(readings->counts[slot]->needs_opening ? &readings->slots : &collection.tallied) |=
                1U << slot;
    }

    with->identities->removals = tracer->removals;
    with->identities->walked = false;

    const double fullness =
        tracer->ops->collect(tracer, &with->hardware->online, slots_width(with->slots),
                             &(struct trace_sink){take_cpu, take_entry, &collection});
    const double ring_fullness = collect_processes(&collection);

    bpf_readings_end_round(readings);
    if (!tracer->ops->check_members(tracer, with->scope)) {
        interval->scope_in_doubt = true;
        note(with->notes, NOTE_READ,
             "the kernel skipped the BPF program at a fork or exec, so a process may be missing");
    }
    interval->exits_missed |=
        fullness >= 1 || with->scope->some_cpus || with->scope->kind == SCOPE_CGROUP;
    bpf_times_finish(&collector->times, fullness);
    if (!collector->every_ns)
        collector->every_ns = SLOWEST_COLLECTION_NS;
    if (MAX(fullness, ring_fullness) > 0.5)
        collector->every_ns = MAX(collector->every_ns / 4, FASTEST_COLLECTION_NS);
    else if (MAX(fullness, ring_fullness) < 0.1)
        collector->every_ns = MIN(collector->every_ns * 2, SLOWEST_COLLECTION_NS);
    provider->due_ns = with->kernel->now_ns() + collector->every_ns;
}

static void read_all(struct provider *provider)
{
    collect(provider);
    bpf_readings_end_interval(&CONTAINER_OF(provider, struct bpf_collector, provider)->readings);
}

/* The program sees every switch anyway, and a perf event for them would cost as much again. */
static enum count_rows offer(const struct provider *provider, const struct counter *counter,
                             bool split)
{
    if (counter->spec.label.figure)
        return split && provider->with.engine->tracer->keeps_times ? ROWS_CPUS | ROWS_THREADS
                                                                   : ROWS_NONE;
    return split && counter->figure == FIGURE_SWITCHES && !counter->events->leads &&
                   !counter->events->config.exclude_idle
               ? ROWS_CPUS | ROWS_THREADS
               : ROWS_NONE;
}

/* The census of threads takes a while, and so comes before the first interval. */
static void start(struct provider *provider, bool changed)
{
    struct bpf_times *times = &CONTAINER_OF(provider, struct bpf_collector, provider)->times;

    if (changed)
        bpf_times_choose(times);
    bpf_times_set_clock(times);
}

static void upkeep(struct provider *provider)
{
    collect(provider);
    bpf_times_set_clock(&CONTAINER_OF(provider, struct bpf_collector, provider)->times);
}

static bool open_provider(struct provider *provider)
{
    return bpf_times_open(&CONTAINER_OF(provider, struct bpf_collector, provider)->times,
                          &provider->with);
}

static void close_provider(struct provider *provider)
{
    bpf_times_close(&CONTAINER_OF(provider, struct bpf_collector, provider)->times);
}

const struct provider_kind bpf_provider = {
    .source = SOURCE_BPF,
    .size = sizeof(struct bpf_collector),
    .open = open_provider,
    .close = close_provider,
    .offer = offer,
    .read = read_all,
    .start = start,
    .upkeep = upkeep,
};
