#include "sampler/roster.h"

#include <strings.h>

#include "countertop/frame/column.h"

static void free_counters(counter_list *counters, struct rig *rig)
{
    VECTOR_FOR_EACH (counter, counters)
        counter_free(rig, *counter);
    VECTOR_FREE(counters);
}

void roster_free_retired(struct roster *roster, struct rig *rig)
{
    free_counters(&roster->retired, rig);
}

void roster_free(struct roster *roster, struct rig *rig)
{
    free_counters(&roster->counters, rig);
    free_counters(&roster->retired, rig);
    VECTOR_FOR_EACH (metric, &roster->metrics)
        arena_free(&metric->arena);
    VECTOR_FREE(&roster->metrics);
    buffer_free(&roster->remarks);
}

struct counter *roster_find(const struct roster *roster, const char *name)
{
    VECTOR_FOR_EACH (counter, &roster->counters)
        if (strcmp((*counter)->spec.label.name, name) == 0)
            return *counter;
    return NULL;
}

static bool reads(const struct metric_spec *metric, const struct counter *counter)
{
    for (size_t i = 0; i < metric->input_count; i++)
        if (strcmp(metric->inputs[i], counter->spec.label.name) == 0)
            return true;
    return false;
}

typedef int name_comparison(const char *a, const char *b);

static struct roster_metric *find_metric(const struct roster *roster, const char *name,
                                         name_comparison *compare)
{
    VECTOR_FOR_EACH (metric, &roster->metrics)
        if (compare(metric->spec.label.name, name) == 0)
            return metric;
    return NULL;
}

enum match {
    MATCH_NAME,
    MATCH_FAMILY,
    MATCH_METRIC,
    MATCH_TITLE,
    MATCH_KIND_COUNT,
};

static size_t select_by(struct roster *roster, const char *target, enum match match,
                        name_comparison *compare)
{
    const struct roster_metric *metric =
        match == MATCH_METRIC ? find_metric(roster, target, compare) : NULL;
    size_t count = 0;

    VECTOR_FOR_EACH (item, &roster->counters) {
        const struct event_label *label = &(*item)->spec.label;
        const char *const texts[] = {label->name, label->family, "", label->title};

        (*item)->selected = metric ? reads(&metric->spec, *item)
                                   : *texts[match] && compare(texts[match], target) == 0;
        count += (*item)->selected;
    }
    return count;
}

static bool refuse_target(const struct roster *roster, const char *target, struct error *err)
{
    struct buffer names = {0};

    VECTOR_FOR_EACH (counter, &roster->counters)
        if (names.length < sizeof err->remedy / 2)
            buffer_printf(&names, "%s, ", (*counter)->spec.label.name);
    error_usage(err, "there is no counter '%s'", target);
    error_remedy(err, "name one of %s%sor all", buffer_text(&names),
                 names.length < sizeof err->remedy / 2 ? "" : "... ");
    buffer_free(&names);
    return false;
}

bool roster_select(struct roster *roster, const char *target, struct error *err)
{
    for (enum match match = 0; match < MATCH_KIND_COUNT; match++)
        if (select_by(roster, target, match, strcmp) ||
            select_by(roster, target, match, strcasecmp))
            return true;
    if (strcasecmp(target, "all") != 0)
        return refuse_target(roster, target, err);
    VECTOR_FOR_EACH (counter, &roster->counters)
        (*counter)->selected = true;
    return true;
}

/* Topdown's members cannot count without their leader. */
static void follow_leader(struct roster *roster, struct counter *leader, enum event_state state)
{
    VECTOR_FOR_EACH (item, &roster->counters) {
        struct counter *member = *item;

        if (member->spec.group != leader->spec.group || !counter_is_countable(member))
            continue;
        if (state == EVENT_ENABLED)
            leader->selected |= member->selected;
        else
            member->selected |= leader->selected;
    }
}

bool roster_switch(struct roster *roster, enum event_state state, struct error *err)
{
    const struct counter *obstacle = NULL;
    bool any = false;

    VECTOR_FOR_EACH (counter, &roster->counters)
        if ((*counter)->spec.must_lead && (*counter)->spec.group)
            follow_leader(roster, *counter, state);
    VECTOR_FOR_EACH (item, &roster->counters) {
        struct counter *counter = *item;

        if (counter->selected && counter_is_countable(counter)) {
            counter->state = state;
            any = true;
        } else if (counter->selected && !obstacle) {
            obstacle = counter;
        }
    }
    if (any || !obstacle)
        return true;
    *err = obstacle->why;
    return error_context(err, "%s is %s", obstacle->spec.label.name,
                         event_state_names[obstacle->state]);
}

static bool is_read(const struct roster *roster, const struct counter *counter)
{
    VECTOR_FOR_EACH (metric, &roster->metrics)
        if (reads(&metric->spec, counter))
            return true;
    return false;
}

void roster_retire_unused(struct roster *roster)
{
    for (size_t i = roster->counters.count; i--;) {
        struct counter **item = &roster->counters.items[i];

        if (!(*item)->spec.label.hidden || (*item)->spec.must_lead || is_read(roster, *item))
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
    VECTOR_FOR_EACH (counter, &roster->counters)
        if (*counter != leader && (*counter)->spec.group == leader->spec.group)
            return true;
    return false;
}

bool roster_remove(struct roster *roster, struct rig *rig, const char *target, struct error *err)
{
    struct roster_metric *metric =
        roster_find(roster, target) ? NULL : find_metric(roster, target, strcasecmp);

    if (!rig_allocated(rig, VECTOR_RESERVE(&roster->retired, roster->counters.count + 1)))
        return error_no_memory(err);
    if (strcmp(target, BUSY_COLUMN_NAME) == 0)
        return error_fail(err, "%s is always shown", BUSY_COLUMN_NAME);
    if (metric) {
        arena_free(&metric->arena);
        roster->metrics.count--;
        memmove(metric, metric + 1,
                (size_t)(roster->metrics.items + roster->metrics.count - metric) * sizeof *metric);
    } else if (roster_select(roster, target, err)) {
        VECTOR_FOR_EACH (counter, &roster->counters)
            (*counter)->spec.label.hidden |= (*counter)->selected;
    } else {
        return false;
    }
    roster_retire_unused(roster);

    VECTOR_FOR_EACH (counter, &roster->counters)
        if ((*counter)->spec.must_lead && (*counter)->spec.label.hidden)
            (*counter)->spec.must_lead = has_followers(roster, *counter);
    roster_retire_unused(roster);
    return true;
}
