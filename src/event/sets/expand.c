/* Writes out the definitions and metrics that a formula names, and answers its questions about the
 * machine. A question without an answer is only an error if it is left when the branches that are
 * not taken have gone. */
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "countertop/base/text.h"
#include "event/sets/builder.h"

enum {
    /* Definitions that each name the next one twice would otherwise take for ever. */
    MAX_EXPANDED_MIB = 4
};

struct expansion {
    struct builder *builder;
    const char *pmu;
    step_list *out;
    struct error *err;
    unsigned depth;
};

/* A formula that another one names. */
struct set_source {
    const char *name;
    const char *text;
    bool model;
    bool stored; /* it was expanded before, and names only selected events */
};

static bool expand_source(struct expansion *run, struct set_source source);

static struct set_source find_definition(const struct builder *builder, const char *name)
{
    struct named_text *definition = named_text_find(&builder->defines, name);

    if (!definition)
        definition = named_text_find(&builder->set_defines, name);
    if (!definition)
        return (struct set_source){0};
    definition->used = true;
    return (struct set_source){.name = name, .text = definition->text};
}

/* Its text is NULL if the name is an event's, or nothing's. */
static struct set_source find_source(const struct expansion *run, const char *name)
{
    const struct builder *builder = run->builder;
    const struct set_source definition = find_definition(builder, name);

    if (definition.text || named_text_find(&builder->aliases, name) ||
        builder_find_event(builder, name))
        return definition;

    const struct metric_spec *selected = builder_find_metric(builder, name);
    if (selected)
        return (struct set_source){name, selected->label.formula, selected->label.model,
                                   .stored = true};

    const struct vendor_metric *vendor =
        vendor_find_metric(&builder->resolver->vendor, name, run->pmu);
    return (struct set_source){.name = name, .text = vendor ? vendor->formula : NULL};
}

/* What the selection or the resolver calls an event that the formula names. */
static const char *event_name(const struct expansion *run, const char *name)
{
    struct builder *builder = run->builder;
    const struct named_text *alias = named_text_find(&builder->aliases, name);

    if (alias)
        return alias->text;
    if (!*run->pmu || strchr(name, '/'))
        return name;

    const char *modifiers = strchrnul(name, ':');
    const char *on_core_type =
        arena_printf(&builder->arena, "%s/%.*s/%s", run->pmu, (int)(modifiers - name), name,
                     modifiers + !!*modifiers);
    return on_core_type && builder_probe(builder, on_core_type).known ? on_core_type : name;
}

static bool is_known(const struct expansion *run, const char *name)
{
    return find_source(run, name).text || builder_probe(run->builder, event_name(run, name)).known;
}

/* The column with that heading, unless the name means something else. */
static const char *column_headed(const struct expansion *run, const char *name)
{
    const struct selected column = selection_find(run->builder->selection, name);

    if ((!column.event && !column.metric) || is_known(run, name))
        return NULL;
    return column.event ? column.event->label.name : column.metric->label.name;
}

static bool knows(const char *name, void *context)
{
    return is_known(context, name) || column_headed(context, name);
}

static struct step number(double value)
{
    return (struct step){.op = OP_NUMBER, .number = value};
}

static bool has_event(struct builder *builder, const char *name)
{
    const struct event_spec *selected = builder_find_event(builder, name);

    return selected ? selected->state == EVENT_ENABLED : resolver_has(builder->resolver, name);
}

static struct step answer_literal(const struct expansion *run, struct step step)
{
    struct error unknown;

    if (strcasecmp(step.name, "mapped_boxes") == 0)
        return number((double)run->builder->mapped_boxes);
    if (!literal_value(step.name, &step, &unknown))
        run->builder->arena.failed |= unknown.errnum == ENOMEM;
    return step;
}

static struct step answer(const struct expansion *run, struct step step)
{
    if (step.op == OP_LITERAL)
        return answer_literal(run, step);
    if (step.op == OP_CPU_MATCHES)
        return number(cpu_is(&run->builder->cpu, step.name));
    step.name = event_name(run, step.name);
    if (step.op == OP_NAME || step.op == OP_TIME_ENABLED)
        return step;
    if (step.op == OP_HAS_EVENT)
        return number(has_event(run->builder, step.name));

    const struct probe probe = builder_probe(run->builder, step.name);
    if (!probe.known)
        return step;
    return number(step.op == OP_SOURCE_COUNT ? (double)probe.sources : probe.scale);
}

/* EVENT:R or PMU/EVENT/R. To measure it would take sampling, so it is a figure that is given. */
static struct set_source find_retire_latency(const struct expansion *run, const char *name)
{
    struct builder *builder = run->builder;

    if (!text_ends_with(name, ":R") && !text_ends_with(name, "/R"))
        return (struct set_source){0};

    const char *start = text_ends_with(name, "/R") ? strchr(name, '/') + 1 : name;
    const char *event = arena_strndup(&builder->arena, start, strcspn(start, ":/")) ?: "";
    const double cycles = vendor_retire_latency(&builder->resolver->vendor, event);
    struct set_source source =
        find_definition(builder, arena_printf(&builder->arena, "%s:R", event) ?: "");

    if (!source.text && !isnan(cycles))
        source = (struct set_source){.name = name,
                                     .text = arena_printf(&builder->arena, "%.17g", cycles)};
    source.model = true;
    return source;
}

static bool expand_step(struct expansion *run, const struct set_source *within, struct step step)
{
    if (step.name && !within->stored) {
        struct set_source named = {0};

        if (step.op == OP_NAME || step.op == OP_TIME_ENABLED)
            step.name = column_headed(run, step.name) ?: step.name;
        /* A vendor's metric may have the name of the event that it reads. */
        if (step.op == OP_NAME && strcasecmp(step.name, within->name) != 0) {
            named = find_retire_latency(run, step.name);
            named = named.text ? named : find_source(run, step.name);
        } else if (step.op == OP_LITERAL) {
            named = find_definition(run->builder, step.name);
        }
        if (named.text)
            return expand_source(run, named);
        step = answer(run, step);
    }
    if (!formula_append(run->out, step, run->err))
        return false;
    formula_fold(run->out);
    return true;
}

static bool expand_source(struct expansion *run, struct set_source source)
{
    const struct name_oracle oracle = {knows, run};
    struct builder *builder = run->builder;
    AUTO(vector_free) step_list steps = {0};

    builder->modelled |= source.model;
    builder->expanded_bytes += strlen(source.text);
    if (builder->expanded_bytes > (size_t)MAX_EXPANDED_MIB << 20)
        return error_usage(run->err, "written out, the formulas would be over %d MiB long",
                           MAX_EXPANDED_MIB);
    if (run->depth > MAX_FORMULA_DEPTH)
        return error_usage(run->err, "'%s' is defined by itself, or nests over %d deep",
                           source.name, MAX_FORMULA_DEPTH);

    bool expanded = formula_parse(source.text, source.stored ? NULL : &oracle, &builder->arena,
                                  &steps, run->err);
    if (!expanded && run->depth)
        error_context(run->err, "in '%s'", source.name);
    run->depth++;
    for (size_t i = 0; expanded && i < steps.count; i++)
        expanded = expand_step(run, &source, steps.items[i]);
    run->depth--;
    return expanded;
}

static bool check_answered(const step_list *steps, struct error *err)
{
    VECTOR_FOR_EACH (step, steps) {
        if (step->op == OP_LITERAL && !literal_value(step->name, step, err))
            return false;
        if (step->op == OP_SOURCE_COUNT || step->op == OP_SCALE_OF)
            return error_unknown(err, "unknown event '%s' in %s()", step->name,
                                 operations[step->op].spelling);
    }
    return true;
}

bool builder_expand(struct builder *builder, const char *formula, const char *pmu, step_list *out,
                    struct error *err)
{
    struct expansion run = {.builder = builder, .pmu = pmu, .out = out, .err = err};

    builder->modelled = false;
    return expand_source(&run, (struct set_source){.name = "", .text = formula}) &&
           (!builder->arena.failed || error_no_memory(err)) && check_answered(out, err);
}

static bool test_formula(struct builder *builder, const char *formula, bool *out, struct error *err)
{
    AUTO(vector_free) step_list steps = {0};

    if (!builder_expand(builder, formula, "", &steps, err))
        return false;
    if (steps.count != 1 || steps.items[0].op != OP_NUMBER)
        return error_usage(err, "'%s' is not yes, no or a formula about the machine", formula);
    *out = steps.items[0].number != 0;
    return true;
}

bool builder_test(struct builder *builder, const struct ini_section *section, const char *key,
                  bool if_absent, bool *out, struct error *err)
{
    const struct ini_entry *entry = ini_find(section, key);

    *out = if_absent;
    return !entry || ini_parse_truth(entry->value, out) ||
           test_formula(builder, entry->value, out, err) || ini_blame(section, entry->line, err);
}
