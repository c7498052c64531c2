#include "sampler/intake.h"

#include <inttypes.h>

#include "countertop/base/limits.h"
#include "countertop/frame/names.h"

enum {
    MAX_NAMES_IN_NOTE = 6
};

static bool is_dropped(const struct counter *counter)
{
    return counter->spec.optional && counter->state == EVENT_UNSUPPORTED;
}

static bool same_reason(const struct counter *a, const struct counter *b)
{
    return is_dropped(a) && is_dropped(b) && strcmp(a->why.cause, b->why.cause) == 0;
}

/* One line for all that were dropped for the reason of counter `first`, unless it has had one. */
static void remark_on_dropped(struct roster *fresh, size_t first)
{
    struct counter *const *counters = fresh->counters.items;
    const struct error *why = &counters[first]->why;
    size_t count = 0;

    for (size_t i = 0; i < first; i++)
        if (same_reason(counters[i], counters[first]))
            return;
    buffer_printf(&fresh->remarks, "%s%s%s (left out: ", why->cause, *why->remedy ? "; " : "",
                  why->remedy);
    for (size_t i = first; i < fresh->counters.count; i++)
        if (same_reason(counters[i], counters[first]) && count++ < MAX_NAMES_IN_NOTE)
            buffer_printf(&fresh->remarks, "%s%s", i == first ? "" : ", ",
                          counters[i]->spec.label.name);
    if (count > MAX_NAMES_IN_NOTE)
        buffer_printf(&fresh->remarks, " and %zu more", count - MAX_NAMES_IN_NOTE);
    buffer_add(&fresh->remarks, ")", sizeof ")");
}

static bool lacks_input(const struct roster *fresh, const struct metric_spec *metric)
{
    for (size_t i = 0; i < metric->input_count; i++) {
        const struct counter *input = counters_find(&fresh->counters, metric->inputs[i]);

        if (input && is_dropped(input))
            return true;
    }
    return false;
}

/* The counters of so many events. */
static uint32_t with_sites(const struct roster *fresh, uint32_t events)
{
    uint32_t count = 0;

    while (events-- && count < fresh->counters.count)
        count += 1 + fresh->counters.items[count]->more_sites;
    return count;
}

static bool add_metric(struct roster *fresh, const struct metric_spec *spec)
{
    struct roster_metric metric = {.spec = *spec};

    metric.spec.after_events = with_sites(fresh, spec->after_events);
    metric.spec.label = metric_label_copy(&metric.arena, &spec->label);
    metric.spec.inputs = ARENA_NEW(&metric.arena, const char *, spec->input_count);
    for (size_t i = 0; metric.spec.inputs && i < spec->input_count; i++)
        metric.spec.inputs[i] = schema_copy_text(&metric.arena, spec->inputs[i]);
    if (!metric.arena.failed && VECTOR_PUSH(&fresh->metrics, metric))
        return true;
    arena_free(&metric.arena);
    return false;
}

static const struct counter *required_leader(const struct roster *fresh,
                                             const struct event_spec *spec)
{
    VECTOR_FOR_EACH (counter, &fresh->counters)
        if (spec->group && (*counter)->spec.group == spec->group && (*counter)->spec.must_lead)
            return *counter;
    return NULL;
}

static struct counter *add_counter(struct roster *fresh, const struct placement *placement,
                                   const struct event_spec *spec)
{
    struct counter *counter = counter_new(placement->with.hardware, spec);
    const struct counter *leader = required_leader(fresh, spec);

    if (!counter || !VECTOR_PUSH(&fresh->counters, counter)) {
        counter_free(counter);
        return NULL;
    }
    placement_admit(placement, counter, leader);
    return counter;
}

static bool add_probe(struct roster *fresh, const struct placement *placement,
                      const struct event_spec *spec)
{
    struct event_spec site = *spec;

    site.encoding_count = 1;

    struct counter *probe = add_counter(fresh, placement, &site);
    site.label = (struct event_label){
        .filter = spec->label.filter, .scale = 1, .hidden = true, .site = true};
    while (probe && counter_is_countable(probe) && probe->more_sites + 1 < spec->encoding_count) {
        site.encodings++;
        site.label.name =
            arena_printf(&probe->arena, "%s@%" PRIu32, spec->label.name, probe->more_sites + 2);

        struct counter *counter = site.label.name ? add_counter(fresh, placement, &site) : NULL;
        if (!counter)
            return false;
        probe->more_sites++;
    }
    return probe;
}

static bool build(struct roster *fresh, const struct placement *placement,
                  const struct selection *selection)
{
    VECTOR_FOR_EACH (spec, &selection->events)
        if (spec->encoding_count && spec->encodings->config.probe
                ? !add_probe(fresh, placement, spec)
                : !add_counter(fresh, placement, spec))
            return false;
    if (!VECTOR_RESERVE(&fresh->retired, fresh->counters.count))
        return false;
    VECTOR_FOR_EACH (spec, &selection->metrics)
        if (!(spec->optional && lacks_input(fresh, spec)) && !add_metric(fresh, spec))
            return false;
    VECTOR_FOR_EACH (counter, &fresh->counters)
        if (is_dropped(*counter))
            remark_on_dropped(fresh, (size_t)(counter - fresh->counters.items));
    VECTOR_FOR_EACH (remark, &selection->notes)
        buffer_add(&fresh->remarks, *remark, strlen(*remark) + 1);
    return !fresh->remarks.failed;
}

static bool check_any_countable(const struct roster *fresh, struct error *err)
{
    if (!fresh->counters.count)
        return error_fail(err, "no event can be counted%s%s", fresh->remarks.length ? ": " : "",
                          buffer_text(&fresh->remarks));

    const struct counter *witness = fresh->counters.items[0];
    VECTOR_FOR_EACH (counter, &fresh->counters) {
        if (counter_is_countable(*counter))
            return true;
        /* Of all the reasons, one that the user can do something about. */
        if (witness->state == EVENT_UNSUPPORTED && (*counter)->state != EVENT_UNSUPPORTED)
            witness = *counter;
    }
    *err = witness->why;
    err->kind = ERROR_FAILURE;
    return error_context(err, "%s%s is %s",
                         fresh->counters.count > 1 ? "no event can be counted; " : "",
                         witness->spec.label.name, event_state_names[witness->state]);
}

bool intake_prepare(struct roster *fresh, struct roster *roster, const struct selection *selection,
                    const struct placement *placement, struct error *err)
{
    const bool built = build(fresh, placement, selection);
    const size_t count = roster->counters.count + fresh->counters.count;

    if (!built || !VECTOR_RESERVE(&roster->counters, count) ||
        !VECTOR_RESERVE(&roster->retired, count) ||
        !VECTOR_RESERVE(&roster->metrics, roster->metrics.count + fresh->metrics.count) ||
        !buffer_reserve(&roster->remarks, fresh->remarks.length)) {
        placement->with.notes->out_of_memory = true;
        return error_no_memory(err);
    }
    if (fresh->counters.count > selection->events.count && count > MAX_EVENTS)
        return error_usage(err, "with the sites of probes, that is past the limit of %d events",
                           MAX_EVENTS);
    if (!check_any_countable(fresh, err))
        return false;

    VECTOR_FOR_EACH (item, &fresh->counters) {
        struct counter *counter = *item;

        counter->spec.label.hidden |= is_dropped(counter);
        counter->spec.must_lead &= !is_dropped(counter);
        counter->spec.group += counter->spec.group ? roster->last_group : 0;
    }
    fresh->last_group = roster->last_group + selection->last_group;
    roster_retire_unused(fresh);
    return true;
}

static void move_in_the_rest(struct roster *roster, struct roster *fresh, size_t events_before)
{
    VECTOR_FOR_EACH (metric, &fresh->metrics) {
        metric->spec.after_events =
            (uint32_t)MIN(metric->spec.after_events + events_before, roster->counters.count);
        roster->metrics.items[roster->metrics.count++] = *metric;
    }
    buffer_add(&roster->remarks, fresh->remarks.data, fresh->remarks.length);
    roster->last_group = fresh->last_group;
    fresh->counters.count = fresh->metrics.count = 0;
}

/* A hidden twin comes back into view. Any other repeat is told apart by a number. */
static bool append_counter(struct roster *roster, struct roster *fresh, struct counter *counter)
{
    struct counter *twin = counters_find(&roster->counters, counter->spec.label.name);
    struct repeat repeat = {.label = &counter->spec.label};

    if (twin && twin->spec.label.hidden && !counter->spec.group && !counter->spec.label.site &&
        !counter->more_sites && counter_same_event(twin, counter)) {
        twin->spec.label.hidden = false;
        fresh->retired.items[fresh->retired.count++] = counter;
        return true;
    }
    VECTOR_FOR_EACH (other, &roster->counters)
        repeat_see(&repeat, (*other)->spec.label.name);
    VECTOR_FOR_EACH (metric, &roster->metrics)
        repeat_see(&repeat, metric->spec.label.name);
    repeat_number(&repeat, &counter->arena);
    roster->counters.items[roster->counters.count++] = counter;
    return !counter->arena.failed;
}

bool intake_append(struct roster *roster, struct roster *fresh)
{
    const size_t before = roster->counters.count;
    bool ok = true;

    VECTOR_FOR_EACH (counter, &fresh->counters)
        ok &= append_counter(roster, fresh, *counter);
    move_in_the_rest(roster, fresh, before);
    return ok;
}

/* Puts the running twin in the newcomer's place, with the newcomer's label and group. */
static bool keep_twin(const struct roster *roster, struct roster *fresh, struct counter **item)
{
    struct counter *counter = *item;
    struct counter *twin = counters_find(&roster->counters, counter->spec.label.name);

    if (!twin || !counter_is_countable(twin) || !counter_same_event(twin, counter) ||
        twin->spec.must_lead != counter->spec.must_lead)
        return true;
    twin->spec = counter->spec;
    twin->more_sites = counter->more_sites;
    twin->spec.label = event_label_copy(&twin->arena, &counter->spec.label);
    fresh->retired.items[fresh->retired.count++] = counter;
    *item = twin;
    return !twin->arena.failed;
}

bool intake_replace(struct roster *roster, struct roster *fresh)
{
    bool ok = true;

    VECTOR_FOR_EACH (counter, &fresh->counters)
        ok &= keep_twin(roster, fresh, counter);
    VECTOR_FOR_EACH (counter, &roster->counters)
        if (!counters_have(&fresh->counters, *counter))
            roster->retired.items[roster->retired.count++] = *counter;
    VECTOR_FOR_EACH (metric, &roster->metrics)
        arena_free(&metric->arena);
    roster->counters.count = roster->metrics.count = 0;
    buffer_clear(&roster->remarks);
    VECTOR_FOR_EACH (counter, &fresh->counters)
        roster->counters.items[roster->counters.count++] = *counter;
    move_in_the_rest(roster, fresh, 0);
    return ok;
}
