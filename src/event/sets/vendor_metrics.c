/* The metrics and metric groups of a vendor's list, as -m names them. */
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "countertop/base/text.h"
#include "countertop/frame/node_name.h"
#include "event/sets/builder.h"

/* perf's names for the levels that the set `topdown` has. */
static const char *const built_in_levels[] = {"TopdownL1,PipelineL1", "TopdownL2,PipelineL2"};

/* "100%" is a scale of 100 and a unit. */
static double scale_of(const struct vendor_metric *metric, const char **unit)
{
    char *end;
    const double scale = strtod(metric->scale_unit, &end);

    *unit = end + strspn(end, " ");
    return isfinite(scale) && scale != 0 ? scale : 1;
}

/* A machine with two core types may have a metric once for each, and the name then says which. */
static const char *name_for(struct builder *builder, const char *name, const char *pmu)
{
    bool several = false;

    VECTOR_FOR_EACH (other, &builder->resolver->vendor.metrics)
        several |= strcmp(other->pmu, pmu) != 0 && strcasecmp(other->name, name) == 0;
    return several ? arena_printf(&builder->arena, "%s.%s", name, pmu) ?: "" : name;
}

/* A list's threshold is on values before their scale, and a stored one on values as they are shown.
 * One that cannot be read is left out: the metric is no less true. */
static const char *threshold_of(struct builder *builder, const struct vendor_metric *metric)
{
    AUTO(vector_free) step_list steps = {0};
    AUTO(vector_free) step_list scaled = {0};
    AUTO(buffer_free) struct buffer text = {0};
    struct error err = {0};
    bool ok =
        *metric->threshold && formula_parse(metric->threshold, NULL, &builder->arena, &steps, &err);

    for (size_t i = 0; ok && i < steps.count; i++) {
        struct step step = steps.items[i];
        const struct vendor_metric *named =
            step.op == OP_NAME
                ? vendor_find_metric(&builder->resolver->vendor, step.name, metric->pmu)
                : NULL;
        const char *unit;
        const struct step scale = {.op = OP_NUMBER, .number = named ? scale_of(named, &unit) : 1};

        if (named)
            step.name = name_for(builder, named->name, named->pmu);
        ok = formula_append(&scaled, step, &err) &&
             (scale.number == 1 || (formula_append(&scaled, scale, &err) &&
                                    formula_append(&scaled, (struct step){.op = OP_DIVIDE}, &err)));
    }
    if (ok)
        formula_print(&scaled, &text);

    builder->arena.failed |= err.errnum == ENOMEM;
    return arena_keep(&builder->arena, &text);
}

/* Lists say NAME_PS for the precise form of an event, whether or not they have that name. */
static const char *event_to_sample(struct builder *builder, const struct vendor_metric *metric)
{
    const char *name = metric->locate;

    if (text_ends_with(name, "_PS") && !vendor_find(&builder->resolver->vendor, name))
        name = arena_strndup(&builder->arena, name, strlen(name) - strlen("_PS")) ?: "";
    if (!*name)
        return "";
    return *metric->pmu ? arena_printf(&builder->arena, "%s/%s/P", metric->pmu, name)
                        : arena_printf(&builder->arena, "%s:P", name);
}

static struct node_label node_of(struct builder *builder, const struct vendor_metric *metric)
{
    struct node_label node = {
        .level = metric->level,
        .parent = name_for(builder, metric->parent, metric->pmu),
        .origin = *metric->pmu ? metric->pmu : "vendor",
        .locate = event_to_sample(builder, metric),
        .meaning = builder_meaning(builder, metric->name, metric->description),
    };

    VECTOR_FOR_EACH (other, &builder->resolver->vendor.metrics) {
        if (!other->level || strcmp(other->pmu, metric->pmu) != 0)
            continue;
        node.expandable |= strcasecmp(other->parent, metric->name) == 0;
        /* Below level 2, nodes are estimates in cycles that may overlap. */
        node.parts += metric->level <= 2 && other->level == metric->level &&
                      strcasecmp(other->parent, metric->parent) == 0;
    }
    return node;
}

struct metric_label builder_label_listed(struct builder *builder,
                                         const struct vendor_metric *metric)
{
    struct step smt = {0};
    struct metric_label label = {
        .name = name_for(builder, metric->name, metric->pmu),
        .formula = metric->formula,
        .threshold = threshold_of(builder, metric),
        .model =
            metric->whole_core && literal_value("smt_on", &smt, IGNORE_ERROR) && smt.number != 0,
    };

    label.scale = scale_of(metric, &label.unit);
    if (metric->level)
        label.node = node_of(builder, metric);
    return label;
}

bool builder_place_listed(struct builder *builder, const struct vendor_metric *metric,
                          const struct metric_label *label, struct error *err)
{
    if (builder->arena.failed)
        return error_no_memory(err);
    if (metric->refusal)
        return error_usage(err, "metric '%s': %s", label->name, metric->refusal);
    return builder_place_metric(builder, label, metric->pmu, false, err);
}

/* Groups overlap, so a metric may well be asked for twice. */
static bool place_once(struct builder *builder, const struct vendor_metric *metric,
                       struct error *err)
{
    const struct metric_label label = builder_label_listed(builder, metric);
    const struct metric_spec *selected = builder_find_metric(builder, label.name);

    return (selected && !selected->optional) || builder_place_listed(builder, metric, &label, err);
}

static bool refuse_unknown(const struct vendor_list *list, const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer similar = {0};

    VECTOR_FOR_EACH (metric, &list->metrics)
        if (similar.length < sizeof err->remedy / 2 &&
            (strcasestr(metric->name, name) || strcasestr(name, metric->name)))
            buffer_printf(&similar, "%s%s", similar.length ? ", " : "", metric->name);
    error_usage(err, "unknown metric '%s'", name);
    if (similar.length)
        error_remedy(err, "did you mean %s?", buffer_text(&similar));
    else
        error_remedy(err, "write -m NAME=FORMULA, or name a metric or a group of the --event-list");
    return false;
}

/* Like a set, a group leaves out what this machine lacks, and fails if that is all. */
static bool add_group(struct builder *builder, const char *name, size_t *members, struct error *err)
{
    size_t placed = 0;

    VECTOR_FOR_EACH (metric, &builder->resolver->vendor.metrics) {
        if (!list_has_word(metric->groups, ';', name))
            continue;
        ++*members;
        if (place_once(builder, metric, err))
            placed++;
        else if (err->errnum == ENOMEM ||
                 !builder_note(builder, err, "group %s leaves out %s", name, err->cause))
            return false;
    }
    return placed || !*members || error_context(err, "nothing of group '%s' can be counted", name);
}

typedef bool name_test(const char *name, const char *wanted);

static bool is_named(const char *name, const char *wanted)
{
    return strcasecmp(name, wanted) == 0;
}

static bool add_named(struct builder *builder, const char *name, name_test *fits, size_t *found,
                      struct error *err)
{
    VECTOR_FOR_EACH (metric, &builder->resolver->vendor.metrics)
        if (fits(metric->name, name) && ++*found && !place_once(builder, metric, err))
            return false;
    return true;
}

static bool add_levels(struct builder *builder, uint32_t deepest, struct error *err)
{
    builder->open_nodes = deepest == 1 ? "" : NULL;

    const bool added = builder_add_set(builder, TREE_SET, false, err);
    builder->open_nodes = NULL;
    return added;
}

/* A metric of the vendor's list, or all of a group. */
static bool add_one(struct builder *builder, const char *name, struct error *err)
{
    size_t found = 0;

    if (!add_named(builder, name, is_named, &found, err) ||
        (!found && !add_group(builder, name, &found, err)) ||
        (!found && !add_named(builder, name, node_answers_to, &found, err)))
        return false;
    for (uint32_t i = 0; !found && i < COUNT_OF(built_in_levels); i++)
        if (list_has_word(built_in_levels[i], ',', name))
            return add_levels(builder, i + 1, err);
    return found || refuse_unknown(&builder->resolver->vendor, name, err);
}

static bool add_listed(struct builder *builder, char *names, struct error *err)
{
    for (char *name; (name = strsep(&names, ","));)
        if (!add_one(builder, text_trim(name), err))
            return false;
    return true;
}

bool builder_add_metric(struct builder *builder, const char *request, struct error *err)
{
    const size_t length = strcspn(request, "=");
    char *name = arena_strndup(&builder->arena, request, length);

    if (!name)
        return error_no_memory(err);
    name = text_trim(name);
    if (!*name)
        return error_usage(err, "expected NAME=FORMULA for a metric, not '%s'", request);
    if (!request[length])
        return add_listed(builder, name, err);

    const struct metric_label label = {.name = name, .formula = request + length + 1};
    return builder_place_metric(builder, &label, "", false, err);
}
