#include "sampler/placement.h"

_Static_assert((int)MAX_SPLIT_EVENTS == (int)TRACE_SLOTS, "each split event needs a slot");

/* Under `tasks`, a hardware event on the CPUs would starve its own copy on the threads. */
static bool stays_on_cpus(const struct counter *counter, const struct rig *rig)
{
    return rig->engine == ENGINE_TASKS && rig_counts_on_cpus(rig) && !counter_is_software(counter);
}

static bool may_split(const struct counter *counter, const struct rig *rig)
{
    return counter_is_countable(counter) && rig->engine != ENGINE_NONE &&
           !counter->spec.label.shared && !counter->spec.label.level &&
           !stays_on_cpus(counter, rig);
}

static uint32_t used_slots(const struct roster *roster)
{
    uint32_t used = 0;

    VECTOR_FOR_EACH (counter, &roster->counters)
        if ((*counter)->slot != NOT_SPLIT)
            used |= 1U << (*counter)->slot;
    return used;
}

uint32_t placement_width(const struct roster *roster)
{
    const uint32_t used = used_slots(roster);

    return used ? 32 - (uint32_t)__builtin_clz(used) : 0;
}

static void set_slot(struct roster *roster, struct counter *counter, int32_t slot)
{
    counter->slot = slot;
    counter->slot_age = ++roster->slot_clock;
    counter->restart = true;
    counter->split_late = counter->tally.counted_ns || counter->was_counting;
}

static void place(struct counter *counter, const struct rig *rig)
{
    const bool split = counter->slot != NOT_SPLIT;

    /* A whole CPU's count says nothing about a narrower scope, unless the tracer splits it. */
    counter->on_cpus = counter->spec.label.shared ||
                       (rig_counts_on_cpus(rig) && (split || rig->scope->kind == SCOPE_SYSTEM));
    counter->on_threads = split && rig->engine != ENGINE_BPF;
}

static void note_refused_lanes(const struct roster *roster, struct rig *rig)
{
    note_clear(&rig->notes, NOTE_PARTLY);
    VECTOR_FOR_EACH (item, &roster->counters) {
        const struct counter *counter = *item;

        for (size_t i = 0; counter_is_countable(counter) && i < counter->lane_count; i++)
            if (counter->lanes[i].refused)
                note(&rig->notes, NOTE_PARTLY, "%s lacks the part of %s: %s",
                     counter->spec.label.name, counter->lanes[i].pmu->name, counter->why.cause);
    }
}

static void write_notes(const struct roster *roster, struct rig *rig)
{
    size_t crowded_out = 0;
    size_t on_cpus_only = 0;
    size_t shared = 0;

    VECTOR_FOR_EACH (item, &roster->counters) {
        const struct counter *counter = *item;

        if (!counter_is_countable(counter))
            continue;
        crowded_out += may_split(counter, rig) && counter->slot == NOT_SPLIT;
        shared += counter->spec.label.shared;
        on_cpus_only += !counter->spec.label.shared && stays_on_cpus(counter, rig);
    }

    note_clear(&rig->notes, NOTE_NOT_SPLIT);
    note_clear(&rig->notes, NOTE_SHARED);
    if (crowded_out)
        note(&rig->notes, NOTE_NOT_SPLIT,
             "%d events at a time are split by thread; %zu more %s until one is selected or sorted "
             "by",
             MAX_SPLIT_EVENTS, crowded_out,
             rig_counts_on_cpus(rig) && rig->scope->kind == SCOPE_SYSTEM
                 ? "count by CPU only"
                 : "cannot be counted for this scope");
    else if (on_cpus_only)
        note(
            &rig->notes, NOTE_NOT_SPLIT,
            "hardware events count by CPU only; with -p, -t, -G or a command they count by thread");
    if (shared && (rig->scope->kind != SCOPE_SYSTEM || rig->scope->some_cpus))
        note(&rig->notes, NOTE_SHARED, "uncore events count whole sockets, not only this scope");
}

static void hand_out_slots(struct roster *roster, const struct rig *rig, bool only_urgent)
{
    uint32_t used = used_slots(roster);

    VECTOR_FOR_EACH (item, &roster->counters) {
        struct counter *counter = *item;

        if (counter->slot == NOT_SPLIT && used != UINT32_MAX && may_split(counter, rig) &&
            (counter->spec.split_first || !only_urgent)) {
            set_slot(roster, counter, __builtin_ctz(~used));
            used |= 1U << counter->slot;
        }
    }
}

void placement_update(struct roster *roster, struct rig *rig)
{
    hand_out_slots(roster, rig, true);
    hand_out_slots(roster, rig, false);
    VECTOR_FOR_EACH (counter, &roster->counters)
        place(*counter, rig);
    note_refused_lanes(roster, rig);
    write_notes(roster, rig);
}

static struct counter *longest_split(const struct roster *roster)
{
    struct counter *oldest = NULL;

    VECTOR_FOR_EACH (counter, &roster->counters)
        if ((*counter)->slot != NOT_SPLIT && !(*counter)->selected &&
            (!oldest || (*counter)->slot_age < oldest->slot_age))
            oldest = *counter;
    return oldest;
}

bool placement_split(struct roster *roster, const struct rig *rig, struct error *err)
{
    bool any = false;

    VECTOR_FOR_EACH (item, &roster->counters) {
        struct counter *counter = *item;

        if (!counter->selected || !may_split(counter, rig))
            continue;
        any = true;

        struct counter *donor = counter->slot == NOT_SPLIT ? longest_split(roster) : NULL;
        if (donor) {
            set_slot(roster, counter, donor->slot);
            set_slot(roster, donor, NOT_SPLIT);
        }
    }
    return any || error_fail(err, "that counter cannot be split by thread here");
}
