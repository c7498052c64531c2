#include "sampler/providers/bpf_readings.h"

/* Time of a narrower scope on one CPU that lay in the budget's pauses, together with other
 * threads'. The threads that ran then are not typical of those that were read, so each brings its
 * own rate. */
struct unread_time {
    int cpu;
    uint64_t length_ns;
    struct {
        double count;
        double time_ns;
    } guesses[TRACE_SLOTS];
};

static struct reading reading_of(const struct trace_reading *reading)
{
    return (struct reading){reading->value, reading->enabled_ns, reading->running_ns};
}

/* The counters' clock and ours drift apart a little. */
static bool falls_short(uint64_t enabled_ns, uint64_t busy_ns)
{
    return !enabled_ns || enabled_ns + busy_ns / 1024 < busy_ns;
}

/* Otherwise the times in a slot's readings are not the counter's own. */
static bool has_times(const struct traced_cpu *traced, uint32_t slot)
{
    return traced->hardware >> slot & 1 && !traced->tracer->values_only;
}

static void take_sum(const struct bpf_readings *readings, int cpu, const struct trace_sum *sum,
                     uint32_t slot)
{
    const struct provider_setup *with = readings->with;
    const struct traced_cpu *traced = &with->engine->traced[cpu];
    const struct reading reading = reading_of(&sum->readings[slot]);
    const struct count part = traced->hardware >> slot & 1
                                  ? count_scale(reading)
                                  : count_exact(reading.value, sum->busy_ns + sum->idle_ns);
    const uint64_t enabled_ns = has_times(traced, slot) ? reading.enabled_ns + sum->unread_ns
                                                        : traced->times[slot].enabled_ns;
    struct count *count = &readings->counts[slot]->places[cpu].count;
    const bool failed = sum->failed >> slot & 1;

    count_add(count, &part);
    if (traced->troubled >> slot & 1 && (failed || cpuset_has(&with->hardware->online, cpu) ||
                                         falls_short(enabled_ns, sum->busy_ns)))
        count_mark_partial(count, 0);
    if (sum->mixed >> slot & 1)
        count_mark_partial(count, 0);
    if (failed)
        note(with->notes, NOTE_READ, "%s on CPU %d could not be read at every switch",
             with->interval->slots.owners[slot]->spec.label.name, cpu);
}

void bpf_readings_take_cpu(struct bpf_readings *readings, int cpu, const struct trace_sum *sum)
{
    struct traced_cpu *traced = &readings->with->engine->traced[cpu];

    traced->troubled |= sum->failed;
    FOR_EACH_SLOT (slot, readings->slots & traced->active)
        take_sum(readings, cpu, sum, slot);
    if (sum->unread_ns)
        note_allocation(
            readings->with->notes,
            VECTOR_PUSH(&readings->unread, (struct unread_time){cpu, .length_ns = sum->unread_ns}));
}

static int compare_cpus(const void *key, const void *item)
{
    return *(const int *)key - ((const struct unread_time *)item)->cpu;
}

static void guess_unread(const struct bpf_readings *readings, const struct trace_entry *entry,
                         uint32_t slots)
{
    struct unread_time *unread = readings->unread.count
                                     ? bsearch(&(int){(int)entry->cpu}, readings->unread.items,
                                               readings->unread.count, sizeof *unread, compare_cpus)
                                     : NULL;

    FOR_EACH_SLOT (slot, unread ? slots : 0) {
        const struct trace_reading *reading = &entry->readings[slot];

        if (!reading->running_ns)
            continue;
        unread->guesses[slot].time_ns += (double)entry->unread_ns;
        unread->guesses[slot].count +=
            (double)entry->unread_ns * (double)reading->value / (double)reading->running_ns;
    }
}

void bpf_readings_take_entry(struct bpf_readings *readings, const struct trace_entry *entry,
                             uint32_t width, struct share *share)
{
    const struct provider_setup *with = readings->with;
    const struct traced_cpu *traced = &with->engine->traced[entry->cpu];
    const uint32_t slots = readings->slots & (uint32_t)((1ULL << width) - 1);

    share->partial |= entry->mixed & slots;
    FOR_EACH_SLOT (slot, slots) {
        struct reading reading = reading_of(&entry->readings[slot]);

        if (traced->hardware >> slot & 1)
            reading.enabled_ns += entry->unread_ns;
        else
            reading.enabled_ns = reading.running_ns = entry->busy_ns;
        if (traced->active >> slot & 1)
            share_add(share, slot, reading);
        /* Even on a troubled CPU, most threads ran wholly while the counter did. */
        if (traced->troubled >> slot & 1 &&
            (!has_times(traced, slot) || falls_short(reading.enabled_ns, entry->busy_ns)))
            share->partial |= 1U << slot;
    }
    if (!entry->unread_ns || !(slots & traced->hardware & traced->active))
        return;
    guess_unread(readings, entry, slots & traced->hardware);
    note(with->notes, NOTE_BUDGET,
         "threads switch too often to read the hardware each time, so their counts are estimates; "
         "--budget raises the limit");
}

void bpf_readings_end_round(struct bpf_readings *readings)
{
    const struct provider_setup *with = readings->with;

    VECTOR_FOR_EACH (unread, &readings->unread) {
        const struct traced_cpu *traced = &with->engine->traced[unread->cpu];

        FOR_EACH_SLOT (slot, readings->slots & traced->hardware & traced->active) {
            const double time_ns = unread->guesses[slot].time_ns;
            struct count part = count_unknown(unread->length_ns);

            if (time_ns > 0) {
                part.delta =
                    (uint64_t)(unread->guesses[slot].count * (double)unread->length_ns / time_ns);
                part.quality = QUALITY_ESTIMATE;
            }
            count_add(&readings->counts[slot]->places[unread->cpu].count, &part);
        }
    }
    VECTOR_FREE(&readings->unread);
    for (int cpu = 0; cpu < with->hardware->cpu_limit; cpu++) {
        with->engine->traced[cpu].active = with->engine->traced[cpu].armed;
        with->engine->traced[cpu].troubled = 0;
    }
}

static double coverage_of(const struct traced_cpu *traced, uint32_t slot)
{
    const struct reading *times = &traced->times[slot];

    return traced->hardware >> slot & 1 && times->running_ns < times->enabled_ns
               ? (double)times->running_ns / (double)times->enabled_ns
               : 1;
}

/* What shows no count may have run wholly between the counter's turns. */
static uint64_t running_part(uint64_t running_ns, uint64_t value, double coverage)
{
    return value ? (uint64_t)((double)running_ns * coverage) : 0;
}

/* Without the counters' times, each thread is taken to have had the coverage of its CPU. */
static void scale_by_cpu(const struct bpf_readings *readings)
{
    const struct provider_setup *with = readings->with;
    struct activity *activity = &with->interval->threads;

    for (uint32_t number = 1; number <= activity_share_count(activity); number++) {
        struct share *share = activity_share_at(activity, number);

        FOR_EACH_SLOT (slot, share->cpu == NO_ID ? 0 : readings->slots & share->counted) {
            const double coverage = coverage_of(&with->engine->traced[share->cpu], slot);
            struct reading *reading = &share->readings[slot];

            if (coverage < 1)
                reading->running_ns = running_part(reading->running_ns, reading->value, coverage);
        }
    }
    for (int cpu = 0; cpu < with->hardware->cpu_limit; cpu++) {
        FOR_EACH_SLOT (slot, readings->slots) {
            const double coverage = coverage_of(&with->engine->traced[cpu], slot);
            struct count *count = &readings->counts[slot]->places[cpu].count;

            if (coverage >= 1 || !count->enabled_ns)
                continue;
            note(
                with->notes, NOTE_COVERAGE,
                "threads are scaled by their CPU's coverage, since this kernel's verifier says: %s",
                with->engine->tracer->values_only);
            count_set(count,
                      &(struct reading){count->raw, count->enabled_ns,
                                        running_part(count->running_ns, count->raw, coverage)});
        }
    }
}

void bpf_readings_end_interval(const struct bpf_readings *readings)
{
    const struct provider_setup *with = readings->with;

    if (with->engine->tracer->values_only)
        scale_by_cpu(readings);
    for (int cpu = 0; cpu < with->hardware->cpu_limit; cpu++)
        FOR_EACH_SLOT (slot, readings->slots)
            with->engine->traced[cpu].times[slot] = (struct reading){0};
}
