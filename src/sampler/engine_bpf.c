/* The `bpf` engine: the kernel has charged the CPUs' own counters to threads, and we collect. */
#include "countertop/base/clock.h"
#include "sampler/engine.h"

#define SLOWEST_COLLECTION_NS (1100 * NS_PER_MS) /* just over the usual delay */
#define FASTEST_COLLECTION_NS (20 * NS_PER_MS)

struct collection {
    struct engine *engine;
    struct counter *owners[TRACE_SLOTS];
    uint32_t owned;
    uint64_t switches;
    uint64_t timed_switches;
    uint64_t timed_ns;
};

static struct reading reading_of(const struct trace_reading *reading)
{
    return (struct reading){reading->value, reading->enabled_ns, reading->running_ns};
}

/* The counters' clock and ours drift apart a little. */
static bool falls_short(const struct trace_reading *reading, uint64_t busy_ns)
{
    return !reading->enabled_ns || reading->enabled_ns + busy_ns / 1024 < busy_ns;
}

static void take_cpu(void *context, int number, const struct trace_sum *sum)
{
    struct collection *collection = context;
    struct rig *rig = collection->engine->parts.rig;

    if (number >= rig->cpu_limit)
        return;

    struct watched_cpu *cpu = &collection->engine->parts.cpus->cpus[number];
    const struct count busy = count_exact(sum->busy_ns, 0);

    if (cpu->was_online || sum->busy_ns)
        count_add(&cpu->busy, &busy);
    /* It came, worked and went between two looks at the online list. */
    if (!cpu->was_online && sum->busy_ns) {
        collection->engine->parts.cpus->hotplug = true;
        cpu_watch_mark_uncounted(collection->engine->parts.cpus, number);
    }
    cpu->own.troubled |= sum->failed;
    for (uint32_t slots = collection->owned & cpu->own.active; slots; slots &= slots - 1) {
        const int slot = __builtin_ctz(slots);
        struct counter *counter = collection->owners[slot];
        const struct count part = count_scale(reading_of(&sum->readings[slot]));

        count_add(&counter->places[number].count, &part);
        if (cpu->own.troubled >> slot & 1 &&
            (cpuset_has(&rig->online, number) || sum->failed >> slot & 1 ||
             falls_short(&sum->readings[slot], sum->busy_ns)))
            count_mark_partial(&counter->places[number].count, 0);
        if (sum->failed >> slot & 1)
            note(&rig->notes, NOTE_READ, "%s on CPU %d could not be read at every switch",
                 counter->spec.label.name, number);
    }
    if (sum->overflowed)
        note(&rig->notes, NOTE_OVERFLOW,
             "more threads ran than could be told apart, and the rest is unattributed");
    collection->switches += sum->switches;
    collection->timed_switches += sum->timed_switches;
    collection->timed_ns += sum->timed_ns;
}

static void copy_name(char *to, const __u64 *from)
{
    memcpy(to, from, TRACE_NAME_SIZE);
    to[TRACE_NAME_SIZE - 1] = '\0';
}

static void describe(struct active_thread *thread, const struct trace_entry *entry, struct rig *rig)
{
    struct thread_identity *identity = &thread->identity;

    thread->described_ns = entry->last_ns;
    identity->id = (struct task_id){(pid_t)entry->pid, (pid_t)entry->tid};
    identity->start_ns = entry->start_ns;
    identity->uid = entry->uid;
    identity->cpu = (int32_t)entry->cpu;
    identity->exited = entry->exited;
    identity->cgroup = entry->tid ? names_cgroup(&rig->names, entry->cgroup, identity->id) : "";
    copy_name(identity->comm, entry->comm);
    copy_name(identity->process, entry->process);
}

static void take_entry(void *context, const struct trace_entry *entry, uint32_t width)
{
    const struct collection *collection = context;
    const struct engine_parts *parts = &collection->engine->parts;

    if (entry->cpu >= (uint32_t)parts->rig->cpu_limit)
        return;

    const struct site *site = &parts->cpus->cpus[entry->cpu].own;
    struct active_thread *thread =
        activity_thread(parts->activity, (int32_t)entry->tid, entry->start_ns);
    struct share *share =
        thread ? activity_share(parts->activity, thread, (int32_t)entry->cpu) : NULL;

    if (!share) {
        note(&parts->rig->notes, NOTE_OVERFLOW,
             "there was no memory to tell all threads apart, and the rest is unattributed");
        return;
    }
    if (entry->last_ns >= thread->described_ns)
        describe(thread, entry, parts->rig);
    share->busy_ns += entry->busy_ns;
    for (uint32_t slot = 0; slot < MIN(width, parts->activity->width); slot++) {
        const struct trace_reading *reading = &entry->readings[slot];

        if ((collection->owned & site->active) >> slot & 1)
            share_add(share, slot, reading_of(reading));
        /* Even on a troubled CPU, most threads ran wholly while the counter did. */
        if (site->troubled >> slot & 1 && falls_short(reading, entry->busy_ns))
            share->partial |= 1U << slot;
    }
}

static void collect(struct engine *engine, uint32_t next_width)
{
    struct rig *rig = engine->parts.rig;
    struct collection collection = {.engine = engine};
    const struct trace_sink sink = {take_cpu, take_entry, &collection};

    VECTOR_FOR_EACH (counter, &engine->parts.roster->counters) {
        if ((*counter)->filled_slot != NOT_SPLIT) {
            collection.owners[(*counter)->filled_slot] = *counter;
            collection.owned |= 1U << (*counter)->filled_slot;
        }
    }

    const double fullness = rig->tracer->ops->collect(rig->tracer, &rig->online, next_width, &sink);

    for (int cpu = 0; cpu < rig->cpu_limit; cpu++) {
        struct site *site = &engine->parts.cpus->cpus[cpu].own;

        site->active = site->armed;
        site->troubled = 0;
    }
    if (collection.timed_switches)
        engine->switch_cost_ns +=
            collection.timed_ns / collection.timed_switches * collection.switches;
    engine->misses_exits =
        fullness >= 1 || rig->scope->some_cpus || rig->scope->kind == SCOPE_CGROUP;
    if (fullness > 0.5)
        engine->collect_every_ns = MAX(engine->collect_every_ns / 4, FASTEST_COLLECTION_NS);
    else if (fullness < 0.1)
        engine->collect_every_ns = MIN(engine->collect_every_ns * 2, SLOWEST_COLLECTION_NS);
}

static void close_engine(struct engine *engine)
{
    free(engine);
}

struct engine *bpf_engine_open(struct engine_parts parts)
{
    static const struct engine_ops ops = {.collect = collect, .close = close_engine};
    struct engine *engine = malloc(sizeof *engine);

    if (engine)
        *engine = (struct engine){&ops, parts, .collect_every_ns = SLOWEST_COLLECTION_NS};
    return engine;
}
