#include "sampler/roster.h"

#include "countertop/base/macros.h"

static void free_counters(counter_list *counters)
{
    VECTOR_FOR_EACH (counter, counters)
        counter_free(*counter);
    VECTOR_FREE(counters);
}

void roster_free_retired(struct roster *roster)
{
    free_counters(&roster->retired);
}

void roster_free(struct roster *roster)
{
    free_counters(&roster->counters);
    free_counters(&roster->retired);
    VECTOR_FOR_EACH (metric, &roster->metrics)
        arena_free(&metric->arena);
    VECTOR_FREE(&roster->metrics);
    buffer_free(&roster->remarks);
}

bool metric_reads(const struct metric_spec *metric, const struct counter *counter)
{
    return FIND(input, metric->inputs, metric->input_count,
                strcmp(*input, counter->spec.label.name) == 0);
}

/* Topdown's members cannot count without their leader. */
static bool comes_along(const struct counter *counter, const struct counter *with,
                        enum event_state state)
{
    const struct counter *leader = state == EVENT_ENABLED ? counter : with;

    return counter == with ||
           (leader->spec.must_lead && with->spec.group && counter->spec.group == with->spec.group &&
            counter_is_countable(with));
}

void roster_switch(struct roster *roster, const counter_list *counters, enum event_state state)
{
    VECTOR_FOR_EACH (named, counters)
        VECTOR_FOR_EACH (counter, &roster->counters)
            if (counter_is_countable(*counter) && comes_along(*counter, *named, state))
                (*counter)->state = state;
}

static bool is_read(const struct roster *roster, const struct counter *counter)
{
    return VECTOR_FIND(metric, &roster->metrics, metric_reads(&metric->spec, counter));
}

void roster_retire_unused(struct roster *roster)
{
    for (size_t i = roster->counters.count; i--;) {
        struct counter **item = &roster->counters.items[i];
        struct counter *const *owner = item;

        while ((*owner)->spec.label.site)
            owner--;
        if (!(*owner)->spec.label.hidden || (*owner)->spec.must_lead || is_read(roster, *owner))
            continue;
        (*item)->state = EVENT_DISABLED;
        roster->retired.items[roster->retired.count++] = *item;
        memmove((void *)item, (void *)(item + 1), (--roster->counters.count - i) * sizeof(void *));
        VECTOR_FOR_EACH (metric, &roster->metrics)
            metric->spec.after_events -= metric->spec.after_events > i;
    }
}

static bool has_followers(const struct roster *roster, const struct counter *leader)
{
    return VECTOR_FIND(counter, &roster->counters,
                       *counter != leader && (*counter)->spec.group == leader->spec.group);
}

void roster_remove(struct roster *roster, const counter_list *counters)
{
    VECTOR_FOR_EACH (counter, counters)
        (*counter)->spec.label.hidden = true;
    roster_retire_unused(roster);

    VECTOR_FOR_EACH (counter, &roster->counters)
        if ((*counter)->spec.must_lead && (*counter)->spec.label.hidden)
            (*counter)->spec.must_lead = has_followers(roster, *counter);
    roster_retire_unused(roster);
}

void roster_remove_metric(struct roster *roster, size_t index)
{
    const struct roster_metric *removed = &roster->metrics.items[index];

    arena_free(&roster->metrics.items[index].arena);
    VECTOR_KEEP(metric, &roster->metrics, metric != removed);
    roster_remove(roster, &(counter_list){0});
}
