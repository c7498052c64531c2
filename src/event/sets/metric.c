/* Turns a formula into a metric of the selection, with its inputs. */
#include <strings.h>

#include "countertop/frame/column.h"
#include "event/sets/builder.h"

struct metric_draft {
    struct builder *builder;
    bool optional;
    step_list steps;
    VECTOR(const char *) inputs;
    bool reads_shared; /* these two leave out what stands inside socket() */
    bool reads_own;
};

static struct event_spec *select_counter(struct metric_draft *draft, struct event_spec event,
                                         struct error *err)
{
    struct event_spec *selected = builder_find_counter(draft->builder, &event);

    event.label.hidden = true;
    event.optional = draft->optional;
    return selected ? selected : builder_place(draft->builder, &event, err);
}

static bool share_a_counter(const struct event_spec *a, const struct event_spec *b)
{
    for (size_t i = 0; i < a->encoding_count; i++)
        for (size_t j = 0; j < b->encoding_count; j++)
            if (perf_same_event(&a->encodings[i].config, &b->encodings[j].config))
                return true;
    return false;
}

/* A group has room for each fraction once. On a hybrid, one may be wanted both as the sum over the
 * core types and for one of them. */
static const struct event_spec *find_leader(const struct selection *selection,
                                            const struct event_spec pair[static 2])
{
    VECTOR_FOR_EACH (leader, &selection->events) {
        bool fits = leader->must_lead && share_a_counter(leader, &pair[0]);

        VECTOR_FOR_EACH (member, &selection->events)
            fits = fits && !(member->group == leader->group && share_a_counter(member, &pair[1]));
        if (fits)
            return leader;
    }
    return NULL;
}

/* A topdown event comes with the one that must lead it, and all of them share one such leader. */
static struct event_spec *select_resolved(struct metric_draft *draft,
                                          const struct selection *resolved, const char *name,
                                          struct error *err)
{
    struct event_spec *events = resolved->events.items;
    const size_t count = resolved->events.count;

    if (count == 2 && events[0].must_lead) {
        struct event_spec *selected = builder_find_counter(draft->builder, &events[1]);

        if (selected)
            return selected;
        events[0].label.hidden = true;
        events[0].optional = draft->optional;

        const struct event_spec *leader = find_leader(draft->builder->selection, events)
                                              ?: builder_place(draft->builder, &events[0], err);
        if (!leader)
            return NULL;
        events[1].group = leader->group;
    } else if (count != 1) {
        error_usage(err, "'%s' is %zu events, and a formula needs one", name, count);
        return NULL;
    }
    return select_counter(draft, events[count - 1], err);
}

static struct event_spec *select_input(struct metric_draft *draft, const char *name,
                                       struct error *err)
{
    struct event_spec *input = builder_find_event(draft->builder, name);
    AUTO(selection_free) struct selection resolved = {0};

    if (input)
        return input;
    if (builder_resolve(draft->builder, name, &resolved, err))
        return select_resolved(draft, &resolved, name, err);
    if (pmu_next(&draft->builder->resolver->pmus, name, NULL))
        error_remedy(err, "in a formula, write %s/EVENT/ as %s@EVENT@", name, name);
    return NULL;
}

static bool add_input(struct metric_draft *draft, struct step *step, struct error *err)
{
    struct event_spec *input = select_input(draft, step->name, err);

    if (!input)
        return false;
    input->optional &= draft->optional;
    step->name = input->label.name;
    return VECTOR_FIND(name, &draft->inputs, *name == step->name) ||
           VECTOR_PUSH(&draft->inputs, step->name) || error_no_memory(err);
}

static bool reads_event(const struct step *step)
{
    return step->op == OP_NAME || step->op == OP_TIME_ENABLED;
}

static bool check_places(struct metric_draft *draft, struct error *err)
{
    size_t socket_from = SIZE_MAX;

    for (size_t i = draft->steps.count; i--;) {
        const struct step *step = &draft->steps.items[i];

        if (i < socket_from)
            socket_from = step->op == OP_SOCKET ? step->first : SIZE_MAX;
        if (!reads_event(step))
            continue;

        const struct event_spec *input = builder_find_event(draft->builder, step->name);
        if (!input->encoding_count && !input->label.figure)
            continue;
        if (i >= socket_from && !input->label.shared)
            return error_usage(
                err, "socket() reads only events that are counted by socket, not '%s'", step->name);
        if (i < socket_from)
            *(input->label.shared ? &draft->reads_shared : &draft->reads_own) = true;
    }
    return true;
}

/* A vendor's formula over shared events is written for the whole machine, and may divide by
 * #num_packages. Counting per socket, times the sockets in the row, makes it right for any row. */
static bool finish_steps(const struct metric_draft *draft, step_list *out, struct error *err)
{
    struct step packages = {0};

    VECTOR_FOR_EACH (step, &draft->steps) {
        const bool by_socket = step->machine_wide && draft->reads_shared;
        struct step copy = {.op = step->op, .number = step->number, .name = step->name};

        if (by_socket && !packages.machine_wide && !literal_value("num_packages", &packages, err))
            return false;
        if (by_socket)
            copy.number /= packages.number;
        if (!formula_append(out, copy, err) ||
            (by_socket && !formula_append(out, (struct step){.op = OP_EACH_SOCKET}, err)))
            return false;
        formula_fold(out);
    }
    return true;
}

/* What was written out may nest deeper than its parts, so it is parsed once more. */
static const char *store_formula(struct metric_draft *draft, struct error *err)
{
    struct builder *builder = draft->builder;
    AUTO(buffer_free) struct buffer text = {0};
    AUTO(vector_free) step_list steps = {0};

    if (!finish_steps(draft, &steps, err))
        return NULL;
    formula_print(&steps, &text);
    steps.count = 0;
    const char *stored = arena_keep(&builder->selection->arena, &text);
    return (stored ? formula_parse(stored, NULL, &builder->arena, &steps, err)
                   : error_no_memory(err))
               ? stored
               : NULL;
}

static bool check_name(const struct builder *builder, const char *name, struct error *err)
{

    if (strcasecmp(name, BUSY_COLUMN_NAME) == 0 || strcasecmp(name, "all") == 0 ||
        builder_find_event(builder, name)) {
        error_usage(err, "that name is taken by a counter");
        return error_remedy(err, "give the metric another");
    }
    if (builder->selection->metrics.count >= MAX_EVENTS)
        return error_usage(err, "there may be at most %d metrics", MAX_EVENTS);
    return true;
}

/* The user's metric replaces a set's of that name, and of two sets the later one wins. */
static bool push_metric(struct builder *builder, struct metric_spec metric, struct error *err)
{
    struct selection *selection = builder->selection;
    struct metric_spec *old = builder_find_metric(builder, metric.label.name);

    if (selection->arena.failed)
        return error_no_memory(err);
    /* Intel's Retiring and our retiring each belong to a tree of their own. */
    if (!old || (old->label.node.level && metric.label.node.level &&
                 strcmp(old->label.name, metric.label.name) != 0))
        return VECTOR_PUSH(&selection->metrics, metric) || error_no_memory(err);
    if (!old->optional && !metric.optional)
        return error_usage(err, "there is another metric of that name");
    metric.after_events = old->after_events;
    if (old->optional)
        *old = metric;
    return true;
}

static bool warn_of_scope(const struct metric_draft *draft, const char *name, struct error *err)
{
    const struct scope *scope = draft->builder->scope;

    if (!draft->reads_shared || !draft->reads_own || !scope ||
        (scope->kind == SCOPE_SYSTEM && !scope->some_cpus))
        return true;
    return builder_note(draft->builder, err,
                        "%s mixes this scope's counts with those of whole sockets", name);
}

static bool place_draft(struct metric_draft *draft, const struct metric_label *label,
                        struct error *err)
{
    struct selection *selection = draft->builder->selection;
    struct metric_spec metric = {
        .label = *label,
        .after_events = (uint32_t)selection->events.count,
        .optional = draft->optional,
    };

    metric.label.model |= draft->builder->modelled;
    VECTOR_FOR_EACH (step, &draft->steps)
        if (reads_event(step) && !add_input(draft, step, err))
            return false;
    if (!check_places(draft, err) || !check_name(draft->builder, label->name, err))
        return false;
    metric.label.formula = store_formula(draft, err);
    if (!metric.label.formula)
        return false;
    metric.label = metric_label_copy(&selection->arena, &metric.label);
    metric.input_count = draft->inputs.count;
    metric.inputs = (const char **)arena_copy(&selection->arena, (const void *)draft->inputs.items,
                                              metric.input_count, sizeof *metric.inputs);
    return warn_of_scope(draft, label->name, err) && push_metric(draft->builder, metric, err);
}

bool builder_place_metric(struct builder *builder, const struct metric_label *label,
                          const char *pmu, bool optional, struct error *err)
{
    struct metric_draft draft = {.builder = builder, .optional = optional};
    const size_t event_count = builder->selection->events.count;
    const bool placed = builder_expand(builder, label->formula, pmu, &draft.steps, err) &&
                        place_draft(&draft, label, err);

    if (!placed)
        builder->selection->events.count = event_count;
    VECTOR_FREE(&draft.steps);
    VECTOR_FREE(&draft.inputs);
    return placed || error_context(err, "metric '%s'", label->name);
}
