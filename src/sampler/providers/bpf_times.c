/* An entry holds the waits that ended in its turns, each in full. What remains to be done here is
 * to count a wait while it lasts, to take that advance off when it ends, and to add what a thread
 * waited before it was moved between queues, which shows only in its lifetime's total. */
#include "sampler/providers/bpf_times.h"

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"

enum {
    AUDITS_PER_ROUND = 4
};

struct baseline {
    uint64_t task; /* 0 if it is new */
    uint64_t at_ns;
    uint64_t counted_ns; /* of its lifetime's waits, and the one that it is in */
    uint64_t queued_advance_ns;
    uint64_t blocked_advance_ns;
    uint32_t switches;
    uint32_t round;    /* in which it was last seen */
    uint32_t sighting; /* in that round */
};

/* All of a thread's entries in this round. */
struct sighting {
    struct thread_key key;
    struct trace_standing standing; /* the latest */
    int32_t cpu;
    uint32_t switches;
    uint64_t queued_ns;
    bool exited;
};

struct waiter {
    uint64_t task;
    uint64_t start_ns;
};

struct cpu_times {
    uint64_t counts[FIGURE_COUNT];
    struct trace_times rest; /* this and the next two: what no entry holds */
    uint64_t rest_busy_ns;
    uint64_t rest_switches;
    uint64_t length_ns;
    uint32_t partial; /* slots */
    bool counted;
};

static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

static uint32_t timing_for(const struct slots *slots)
{
    uint32_t timing = 0;

    for (size_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++) {
        const struct counter *counter = slots->owners[slot];
        const enum figure_kind figure =
            counter && counter->state == EVENT_ENABLED ? counter->spec.label.figure : FIGURE_NONE;

        if (figure == FIGURE_BLOCKED_TIME)
            timing |= TRACE_TIME_WAITS | TRACE_TIME_MODES | TRACE_TIME_BLOCKS;
        else if (figure)
            timing |= figure == FIGURE_RUNQUEUE_TIME ? TRACE_TIME_WAITS : TRACE_TIME_MODES;
    }
    return timing;
}

static uint64_t open_wait(const struct trace_standing *standing, uint64_t now_ns)
{
    return standing->queued_since_ns ? excess(now_ns, standing->queued_since_ns) : 0;
}

static uint64_t open_block(const struct trace_standing *standing, uint64_t now_ns)
{
    return standing->blocked_since_ns
               ? excess(now_ns - open_wait(standing, now_ns), standing->blocked_since_ns)
               : 0;
}

static void set_baseline(struct baseline *baseline, const struct trace_standing *standing,
                         uint64_t now_ns)
{
    baseline->task = standing->task;
    baseline->at_ns = standing->at_ns;
    baseline->switches = standing->switches;
    baseline->queued_advance_ns = open_wait(standing, now_ns);
    baseline->blocked_advance_ns = open_block(standing, now_ns);
    baseline->counted_ns = standing->waited_ns + baseline->queued_advance_ns;
}

static void remember_waiter(struct bpf_times *times, const struct trace_standing *standing,
                            uint64_t start_ns)
{
    if (standing->queued_since_ns || standing->blocked_since_ns)
        note_allocation(times->with->notes,
                        VECTOR_PUSH(&times->waiters, (struct waiter){standing->task, start_ns}));
}

static struct baseline *baseline_of(struct bpf_times *times, const struct trace_entry *entry)
{
    const struct thread_key key = {entry->start_ns, entry->tid};
    struct baseline *baseline = hashmap_put(&times->baselines, &key, NULL);

    note_allocation(times->with->notes, baseline);
    return baseline;
}

static void take_citizen(void *context, const struct trace_entry *entry, UNUSED uint32_t width)
{
    struct baseline *baseline = baseline_of(context, entry);

    if (baseline && !baseline->task)
        set_baseline(baseline, &entry->standing, entry->standing.at_ns);
    remember_waiter(context, &entry->standing, entry->start_ns);
}

void bpf_times_choose(struct bpf_times *times)
{
    const struct provider_setup *with = times->with;
    struct tracer *tracer = with->engine->tracer;
    const uint32_t timing = timing_for(with->slots) | timing_for(&with->interval->slots);
    struct error err;

    if (timing != times->timing)
        tracer->ops->set_timing(tracer, timing);
    if (timing & ~times->timing & (TRACE_TIME_WAITS | TRACE_TIME_BLOCKS) &&
        !tracer->ops->take_census(tracer, &(struct trace_sink){NULL, take_citizen, times}, &err))
        note_error(with->notes, NOTE_READ, "waits that began earlier are missing", &err);
    times->timing = timing;
    if (!(timing & TRACE_TIME_WAITS)) {
        hashmap_free(&times->baselines);
        times->waiters.count = 0;
        times->lost_entries = false;
    }
}

void bpf_times_set_clock(const struct bpf_times *times)
{
    struct tracer *tracer = times->with->engine->tracer;

    tracer->ops->set_timing(tracer, times->timing);
}

void bpf_times_prepare(struct bpf_times *times)
{
    const struct provider_setup *with = times->with;
    struct tracer *tracer = with->engine->tracer;

    bpf_times_choose(times);
    memset(times->slots, 0, sizeof times->slots);
    times->all_slots = 0;
    for (uint32_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++) {
        const struct counter *counter = with->interval->slots.owners[slot];

        if (counter && counter->spec.label.figure) {
            times->slots[counter->figure] |= 1U << slot;
            times->all_slots |= 1U << slot;
        }
    }
    /* The walk of the run queues finds neither the blocked nor, on newer kernels, the throttled. */
    VECTOR_FOR_EACH (waiter, &times->waiters)
        tracer->ops->look_for(tracer, waiter->task, waiter->start_ns);
    times->waiters.count = 0;
    times->round++;
    times->began_ns = times->end_ns;
    times->end_ns = with->interval->read_ns;
}

void bpf_times_take_cpu(struct bpf_times *times, int cpu, const struct trace_sum *sum)
{
    times->cpus[cpu] = (struct cpu_times){
        .rest = sum->times,
        .rest_busy_ns = sum->busy_ns,
        .rest_switches = sum->switches,
        .length_ns = sum->busy_ns + sum->idle_ns,
        .partial = (sum->crowded ? times->slots[FIGURE_RUNQUEUE_TIME] : 0) |
                   (sum->times.untimed_blocks ? times->slots[FIGURE_BLOCKED_TIME] : 0),
        .counted = times->with->interval->cpus[cpu].was_online || sum->busy_ns,
    };
}

/* The ticks say only how to divide the time, which is known exactly. */
static void make_figures(uint64_t *figures, const struct trace_times *turns, uint64_t busy_ns,
                         uint64_t switches, uint32_t user_share)
{
    const uint64_t ticked_ns = turns->user_ns + turns->system_ns;
    const double share = ticked_ns ? (double)turns->user_ns / (double)ticked_ns
                                   : (double)user_share / TRACE_WHOLE_SHARE;

    figures[FIGURE_USER_TIME] = MIN((uint64_t)((double)busy_ns * share), busy_ns);
    figures[FIGURE_SYSTEM_TIME] = busy_ns - figures[FIGURE_USER_TIME];
    figures[FIGURE_RUNQUEUE_TIME] = turns->queued_ns;
    figures[FIGURE_BLOCKED_TIME] = turns->blocked_ns;
    figures[FIGURE_VOLUNTARY_SWITCHES] = turns->sleeps;
    figures[FIGURE_INVOLUNTARY_SWITCHES] = excess(switches, turns->sleeps);
}

static uint32_t mode_slots(const struct bpf_times *times)
{
    return times->slots[FIGURE_USER_TIME] | times->slots[FIGURE_SYSTEM_TIME];
}

static void post(struct bpf_times *times, struct share *share, const uint64_t *figures,
                 uint64_t busy_ns)
{
    FOR_EACH_SLOT (slot, times->all_slots) {
        const enum figure_kind figure = times->with->interval->slots.owners[slot]->figure;

        share_add(share, slot, (struct reading){figures[figure], busy_ns, busy_ns});
    }
    for (enum figure_kind figure = 0; figure < FIGURE_COUNT; figure++)
        times->cpus[share->cpu].counts[figure] += figures[figure];
}

static void deduct(uint64_t *ended_ns, uint64_t *advance_ns)
{
    const uint64_t both_ns = MIN(*ended_ns, *advance_ns);

    *ended_ns -= both_ns;
    *advance_ns -= both_ns;
}

static void sight(struct bpf_times *times, const struct trace_entry *entry, uint64_t *figures)
{
    struct baseline *baseline = baseline_of(times, entry);

    if (!baseline)
        return;
    deduct(&figures[FIGURE_BLOCKED_TIME], &baseline->blocked_advance_ns);
    /* The CPUs end a round one after another, so a later turn may have been reported already. */
    if (entry->standing.at_ns <= baseline->at_ns) {
        figures[FIGURE_RUNQUEUE_TIME] = 0;
        return;
    }
    if (baseline->round != times->round) {
        const struct sighting first = {.key = {entry->start_ns, entry->tid}};

        if (!note_allocation(times->with->notes, VECTOR_PUSH(&times->sightings, first)))
            return;
        baseline->round = times->round;
        baseline->sighting = (uint32_t)times->sightings.count - 1;
    }
    deduct(&figures[FIGURE_RUNQUEUE_TIME], &baseline->queued_advance_ns);
    baseline->counted_ns += figures[FIGURE_RUNQUEUE_TIME];

    struct sighting *sighting = &times->sightings.items[baseline->sighting];
    sighting->switches += (uint32_t)entry->switches;
    sighting->queued_ns += figures[FIGURE_RUNQUEUE_TIME];
    if (entry->standing.at_ns > sighting->standing.at_ns) {
        sighting->standing = entry->standing;
        sighting->cpu = (int32_t)entry->cpu;
        sighting->exited = entry->exited;
    }
}

void bpf_times_take_entry(struct bpf_times *times, const struct trace_entry *entry,
                          struct share *share)
{
    struct cpu_times *cpu = &times->cpus[entry->cpu];
    const uint64_t busy_ns = entry->tid ? entry->busy_ns : 0;
    uint64_t figures[FIGURE_COUNT] = {0};

    if (!times->timing)
        return;
    cpu->rest.queued_ns -= entry->times.queued_ns;
    cpu->rest.blocked_ns -= entry->times.blocked_ns;
    cpu->rest.user_ns -= entry->times.user_ns;
    cpu->rest.system_ns -= entry->times.system_ns;
    cpu->rest.sleeps -= entry->times.sleeps;
    cpu->rest_busy_ns -= busy_ns;
    cpu->rest_switches -= entry->switches;
    make_figures(figures, &entry->times, busy_ns, entry->switches, entry->standing.user_share);
    if (times->timing & TRACE_TIME_WAITS && entry->standing.at_ns)
        sight(times, entry, figures);
    post(times, share, figures, entry->busy_ns);
    share->rough |= busy_ns ? mode_slots(times) : 0;
    share->partial |= entry->times.untimed_blocks ? times->slots[FIGURE_BLOCKED_TIME] : 0;
}

/* Whether the growth of its lifetime's total all belongs to the scope and to this round. */
static bool was_followed(const struct bpf_times *times, const struct sighting *sighting,
                         const struct baseline *baseline)
{
    const struct scope *scope = times->with->scope;
    const bool may_run_unseen =
        times->lost_entries || scope->some_cpus || scope->name_count || scope->kind == SCOPE_CGROUP;

    return baseline->switches + sighting->switches == sighting->standing.switches ||
           (baseline->task == sighting->standing.task && !may_run_unseen);
}

/* Then a part is of another round, or is a sleep that the kernel took for a wait. The margin is for
 * the CPUs, which end a round one after another. */
static bool outlasts_round(const struct bpf_times *times, uint64_t queued_ns)
{
    const uint64_t length_ns = times->end_ns - times->began_ns;

    return queued_ns > length_ns + length_ns / 20 + NS_PER_MS;
}

static void settle(struct bpf_times *times, const struct sighting *sighting)
{
    const struct trace_standing *standing = &sighting->standing;
    struct activity *activity = &times->with->interval->threads;
    struct baseline *baseline = hashmap_get(&times->baselines, &sighting->key);
    const struct baseline before = *baseline;
    const bool followed = was_followed(times, sighting, baseline);
    uint64_t figures[FIGURE_COUNT] = {0};

    set_baseline(baseline, standing, times->end_ns);
    figures[FIGURE_BLOCKED_TIME] = excess(baseline->blocked_advance_ns, before.blocked_advance_ns);
    if (followed) {
        figures[FIGURE_RUNQUEUE_TIME] = excess(baseline->counted_ns, before.counted_ns);
        baseline->counted_ns = MAX(baseline->counted_ns, before.counted_ns);
    } else {
        figures[FIGURE_RUNQUEUE_TIME] =
            MIN(baseline->queued_advance_ns, times->end_ns - times->began_ns);
    }
    remember_waiter(times, standing, sighting->key.start_ns);
    if (sighting->exited)
        note_allocation(times->with->notes, VECTOR_PUSH(&times->exited, sighting->key));

    const bool exact =
        followed && !outlasts_round(times, sighting->queued_ns + figures[FIGURE_RUNQUEUE_TIME]);
    if (exact && !figures[FIGURE_RUNQUEUE_TIME] && !figures[FIGURE_BLOCKED_TIME])
        return;

    struct active_thread *thread = hashmap_get(&activity->threads, &sighting->key);
    struct share *share = activity_share(activity, thread, sighting->cpu);
    if (!note_allocation(times->with->notes, share))
        return;
    post(times, share, figures, 0);
    if (!exact) {
        share->partial |= times->slots[FIGURE_RUNQUEUE_TIME];
        times->cpus[sighting->cpu].partial |= times->slots[FIGURE_RUNQUEUE_TIME];
    }
}

static void finish_cpu(struct bpf_times *times, int number)
{
    struct interval *interval = times->with->interval;
    struct cpu_times *cpu = &times->cpus[number];
    uint64_t rest[FIGURE_COUNT] = {0};

    make_figures(rest, &cpu->rest, cpu->rest_busy_ns, cpu->rest_switches, TRACE_WHOLE_SHARE / 2);
    FOR_EACH_SLOT (slot, times->all_slots) {
        const struct counter *counter = interval->slots.owners[slot];
        struct count part =
            count_exact(cpu->counts[counter->figure] + rest[counter->figure], cpu->length_ns);

        /* A blocked thread stays with its CPU, even one that goes offline. */
        if (!cpu->counted && !part.delta)
            continue;
        if (mode_slots(times) >> slot & 1 &&
            (cpu->counts[FIGURE_USER_TIME] || cpu->counts[FIGURE_SYSTEM_TIME] || cpu->rest_busy_ns))
            count_mark_rough(&part);
        if (cpu->partial >> slot & 1)
            count_mark_partial(&part, 0);
        count_add(&interval_counts(interval, counter)->places[number].count, &part);
    }
    *cpu = (struct cpu_times){0};
}

/* Asking after more threads than could have ended unnoticed keeps the baselines bounded. */
static void audit(struct bpf_times *times, size_t count)
{
    for (count = MIN(count, times->baselines.count); count--;) {
        times->audited = (times->audited + 1) % times->baselines.count;

        const struct thread_key key =
            *(const struct thread_key *)hashmap_key_at(&times->baselines, times->audited);
        const struct baseline *baseline = hashmap_value_at(&times->baselines, times->audited);
        if (baseline->round != times->round &&
            !times->with->kernel->thread_exists((struct task_id){-1, (pid_t)key.tid}))
            hashmap_remove(&times->baselines, &key);
    }
}

void bpf_times_finish(struct bpf_times *times, double fullness)
{
    const size_t exited_before = times->exited.count;

    times->lost_entries |= fullness >= 1;
    VECTOR_FOR_EACH (sighting, &times->sightings)
        settle(times, sighting);
    /* They were kept for a round, in which their parts on other CPUs may still have come. */
    for (size_t i = 0; i < exited_before; i++)
        hashmap_remove(&times->baselines, &times->exited.items[i]);
    VECTOR_KEEP(key, &times->exited, hashmap_get(&times->baselines, key));
    audit(times, AUDITS_PER_ROUND +
                     (times->with->interval->exits_missed ? 2 * times->sightings.count : 0));
    times->sightings.count = 0;
    for (int cpu = 0; times->all_slots && cpu < times->with->hardware->cpu_limit; cpu++)
        finish_cpu(times, cpu);
}

bool bpf_times_open(struct bpf_times *times, const struct provider_setup *with)
{
    times->with = with;
    times->baselines = thread_map(sizeof(struct baseline));
    return (times->cpus = calloc((size_t)with->hardware->cpu_limit, sizeof *times->cpus));
}

void bpf_times_close(struct bpf_times *times)
{
    hashmap_free(&times->baselines);
    VECTOR_FREE(&times->waiters);
    VECTOR_FREE(&times->exited);
    VECTOR_FREE(&times->sightings);
    free(times->cpus);
}
