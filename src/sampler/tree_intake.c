#include "sampler/tree_intake.h"

#include "sampler/intake.h"

static struct counter *namesake(const struct roster *roster, const struct counter *counter)
{
    return counters_find(&roster->counters, counter->spec.label.name);
}

bool tree_check(const struct roster *roster, const struct roster *fresh, struct error *err)
{
    if (roster->counters.count + fresh->counters.count > MAX_EVENTS ||
        roster->metrics.count + fresh->metrics.count > MAX_EVENTS)
        return error_usage(err, "the tree would pass the limit of %d events or metrics",
                           MAX_EVENTS);

    /* Formulas name their inputs, so a newcomer cannot be renamed. */
    VECTOR_FOR_EACH (counter, &fresh->counters) {
        const struct counter *other = namesake(roster, *counter);

        if (other && !counter_same_event(other, *counter)) {
            error_fail(err, "the tree needs the name '%s' for another event",
                       other->spec.label.name);
            return error_remedy(err, "remove that counter");
        }
    }
    return true;
}

static bool group_counts(const struct roster *roster, uint32_t group, const struct counter *counter)
{
    VECTOR_FOR_EACH (member, &roster->counters)
        for (size_t i = 0; (*member)->spec.group == group && i < counter->event_count; i++) {
            const struct pmu_event *its = counter_event_on(*member, counter->events[i].pmu);

            if (its && perf_same_event(&its->config, &counter->events[i].config))
                return true;
        }
    return false;
}

/* The followers of `slots` go to its running twin, unless that has one of them by another name. */
static bool hand_over_followers(const struct roster *roster, const struct roster *fresh,
                                const struct counter *leader, const struct counter *twin)
{
    const uint32_t group = leader->spec.group;

    VECTOR_FOR_EACH (counter, &fresh->counters)
        if ((*counter)->spec.group == group && !namesake(roster, *counter) &&
            group_counts(roster, twin->spec.group, *counter))
            return false;
    VECTOR_FOR_EACH (counter, &fresh->counters)
        if ((*counter)->spec.group == group)
            (*counter)->spec.group = twin->spec.group;
    return true;
}

static void drop_twins(const struct roster *roster, struct roster *fresh)
{
    VECTOR_FOR_EACH (counter, &fresh->counters) {
        const struct counter *twin = namesake(roster, *counter);

        if (twin &&
            (!(*counter)->spec.must_lead || hand_over_followers(roster, fresh, *counter, twin)))
            fresh->retired.items[fresh->retired.count++] = *counter;
    }
    VECTOR_KEEP(counter, &fresh->counters, !counters_have(&fresh->retired, *counter));
}

/* A node that is counted for good stays, and learns whether there is more below it. */
static bool yields_to_column(const struct roster *roster, struct roster_metric *node)
{
    VECTOR_FOR_EACH (metric, &roster->metrics) {
        if (strcmp(metric->spec.label.name, node->spec.label.name) != 0)
            continue;
        metric->spec.label.node.expandable |= node->spec.label.node.expandable;
        arena_free(&node->arena);
        return true;
    }
    return false;
}

static bool feeds_tree(const struct roster *roster, const struct counter *counter)
{
    VECTOR_FOR_EACH (metric, &roster->metrics)
        if (metric->spec.label.node.level && metric_reads(&metric->spec, counter))
            return true;
    return false;
}

/* The tree is looked at by thread, so its inputs come before the columns that it hides. */
static bool split_inputs(const struct roster *roster, struct placement *placement)
{
    counter_list inputs = {0};
    const bool ok = VECTOR_RESERVE(&inputs, roster->counters.count);

    VECTOR_FOR_EACH (counter, &roster->counters)
        if (ok && feeds_tree(roster, *counter))
            inputs.items[inputs.count++] = *counter;
    slots_keep(&placement->slots, &roster->counters);
    placement_split(placement, &inputs);
    VECTOR_FREE(&inputs);
    return ok;
}

bool tree_replace(struct roster *roster, struct roster *fresh, struct placement *placement)
{
    const bool shown = fresh->metrics.count;

    VECTOR_FOR_EACH (metric, &roster->metrics)
        if (metric->spec.on_demand)
            arena_free(&metric->arena);
    VECTOR_KEEP(metric, &roster->metrics, !metric->spec.on_demand);
    VECTOR_KEEP(node, &fresh->metrics, !yields_to_column(roster, node));
    drop_twins(roster, fresh);

    const bool ok = !shown || intake_append(roster, fresh);
    roster_remove(roster, &(counter_list){0});
    return ok && (!shown || split_inputs(roster, placement));
}
