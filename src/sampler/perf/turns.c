#include "sampler/perf/turns.h"

#include "sampler/perf/fitting.h"

enum {
    MAX_TURNS = 12, /* with more groups, the last would wait too long for its first turn */
    MAX_DIVIDED = 64,
};

#define WORTHWHILE_GAIN 1.03

/* One PMU's events, in the order of their groups. */
struct crowd {
    const struct pmu_event *events[MAX_DIVIDED];
    size_t group[MAX_DIVIDED];
    size_t bond[MAX_DIVIDED]; /* the first of those that it must stay with */
    size_t count;
    size_t room;
};

struct division {
    size_t piece[MAX_DIVIDED]; /* of each event */
    size_t sizes[MAX_DIVIDED];
    size_t count;
};

static bool takes_turns_on(const struct planned_group *group, const struct pmu_unit *pmu)
{
    const struct pmu_event *first = group->events.items[0];

    return group->pmu == pmu && !first->refused && !first->config.pinned &&
           !first->config.exclusive;
}

static void join(struct crowd *crowd, size_t a, size_t b)
{
    const size_t low = MIN(crowd->bond[a], crowd->bond[b]);
    const size_t high = MAX(crowd->bond[a], crowd->bond[b]);

    for (size_t i = 0; i < crowd->count; i++)
        crowd->bond[i] = crowd->bond[i] == high ? low : crowd->bond[i];
}

static bool is_input(const struct metric_spec *metric, const struct pmu_event *event)
{
    for (size_t i = 0; i < metric->input_count; i++)
        if (strcmp(metric->inputs[i], event->counter->spec.label.name) == 0)
            return true;
    return false;
}

static void join_inputs(struct crowd *crowd, const struct metric_spec *metric)
{
    size_t last = SIZE_MAX;

    for (size_t i = 0; i < crowd->count; i++) {
        if (!is_input(metric, crowd->events[i]))
            continue;
        if (last != SIZE_MAX && crowd->group[last] == crowd->group[i])
            join(crowd, last, i);
        last = i;
    }
}

/* False if there are too many for division to help. */
static bool gather(struct crowd *crowd, const planned_group_list *groups,
                   const struct pmu_unit *pmu)
{
    VECTOR_FOR_EACH (group, groups) {
        const bool whole = group->sealed || group->events.items[0]->leads;
        const size_t first = crowd->count;

        if (!takes_turns_on(group, pmu))
            continue;
        VECTOR_FOR_EACH (event, &group->events) {
            if ((*event)->pmu != pmu)
                continue;
            if (crowd->count == MAX_DIVIDED)
                return false;
            crowd->events[crowd->count] = *event;
            crowd->group[crowd->count] = (size_t)(group - groups->items);
            crowd->bond[crowd->count] = whole ? first : crowd->count;
            crowd->count++;
        }
    }
    return true;
}

/* How many of the events can count at once. */
static size_t measure_room(const struct crowd *crowd, const struct plan_input *input,
                           struct pmu_unit *pmu)
{
    struct fitting fitting;
    size_t room = 0;

    fitting_open(&fitting, input, pmu, crowd->events[0]);
    for (size_t i = 0; i < crowd->count; i++)
        room += fitting_add(&fitting, &crowd->events[i], 1);
    fitting_close(&fitting);
    return pmu->capacity ? MIN(room, pmu->capacity) : room;
}

/* Cuts each group into pieces of at most `limit` events, as far as the bonds allow. */
static struct division divide(const struct crowd *crowd, size_t limit)
{
    struct division division = {0};
    size_t group = SIZE_MAX;

    for (size_t i = 0; i < crowd->count; i++) {
        size_t size = 0;

        if (crowd->bond[i] != i) {
            division.piece[i] = division.piece[crowd->bond[i]];
            continue;
        }
        for (size_t other = i; other < crowd->count; other++)
            size += crowd->bond[other] == i;
        if (crowd->group[i] != group || division.sizes[division.count - 1] + size > limit)
            division.count++;
        group = crowd->group[i];
        division.piece[i] = division.count - 1;
        division.sizes[division.count - 1] += size;
    }
    return division;
}

/* The share of the time that an event runs. The mean is harmonic, since an estimate's variance goes
 * with the inverse: starving one group is not made up for by the others. */
static double coverage_of(const struct division *division, const struct crowd *crowd)
{
    const size_t count = division->count;
    double inverses = 0;

    for (size_t piece = 0; piece < count; piece++) {
        size_t used = division->sizes[piece];
        size_t turns = 1;

        while (turns < count &&
               (used += division->sizes[(piece + count - turns) % count]) <= crowd->room)
            turns++;
        inverses += (double)(division->sizes[piece] * count) / (double)turns;
    }
    return (double)crowd->count / inverses;
}

static struct division best_division(const struct crowd *crowd)
{
    struct division best = divide(crowd, SIZE_MAX);

    for (size_t limit = crowd->room; limit; limit--) {
        const struct division finer = divide(crowd, limit);

        if (finer.count <= MAX_TURNS &&
            coverage_of(&finer, crowd) > coverage_of(&best, crowd) * WORTHWHILE_GAIN)
            best = finer;
    }
    return best;
}

/* Groups that were divided are left empty, and their pieces are appended. */
static bool carry_out(const struct division *division, const struct crowd *crowd,
                      planned_group_list *groups, struct pmu_unit *pmu)
{
    for (size_t piece = 0; piece < division->count; piece++) {
        struct planned_group part = {.pmu = pmu};
        bool ok = true;

        for (size_t i = 0; i < crowd->count; i++) {
            struct planned_group *whole = &groups->items[crowd->group[i]];

            if (division->piece[i] != piece || whole->sealed)
                continue;
            VECTOR_FREE(&whole->events);
            ok &= VECTOR_PUSH(&part.events, crowd->events[i]);
        }
        if (!ok || (part.events.count && !VECTOR_PUSH(groups, part))) {
            VECTOR_FREE(&part.events);
            return false;
        }
    }
    return true;
}

static void note_holders(const struct pmu_unit *pmu, const struct perf_files *files)
{
    const struct culprit culprit = contention_blame(&pmu->holders, &files->access);

    if (holders_count(&pmu->holders) && !*files->notes->lines[NOTE_GROUP])
        note(files->notes, NOTE_GROUP, "events take turns on the PMU, and %s; %s", culprit.cause,
             culprit.remedy);
}

static void arrange_on(planned_group_list *groups, const struct plan_input *input,
                       struct pmu_unit *pmu)
{
    struct crowd crowd = {0};
    size_t turns = 0;

    VECTOR_FOR_EACH (group, groups)
        turns += takes_turns_on(group, pmu);
    if (!turns)
        return;
    pmu->coverage = 1 / (double)turns;
    if (turns == 1 || !gather(&crowd, groups, pmu))
        return;
    VECTOR_FOR_EACH (metric, input->metrics)
        join_inputs(&crowd, &metric->spec);
    crowd.room = measure_room(&crowd, input, pmu);

    const struct division division = best_division(&crowd);
    pmu->coverage = coverage_of(&division, &crowd);
    if (crowd.room == crowd.count)
        return;
    note_holders(pmu, input->files);
    note_allocation(input->files->notes, carry_out(&division, &crowd, groups, pmu));
    VECTOR_KEEP(group, groups, group->events.count);
}

void turns_arrange(planned_group_list *groups, const struct plan_input *input)
{
    VECTOR_FOR_EACH (pmu, &input->hardware->pmus)
        if ((*pmu)->role == PMU_CORE)
            arrange_on(groups, input, *pmu);
}
