/* Terms: from "event=0x3c,umask=1" to the bits of a config. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/frame/column.h"
#include "countertop/kernel/machine.h"
#include "event/lookup.h"

static const struct pmu_format whole_words[] = {
    {"config", 0, UINT64_MAX},
    {"config1", 1, UINT64_MAX},
    {"config2", 2, UINT64_MAX},
    {"config3", 3, UINT64_MAX},
};

/* These tell perf how to record or print, and change no count. */
static const char *const ignored_terms[] = {
    "aux-action", "aux-output", "aux-sample-size", "branch_type", "call-graph",
    "inherit",    "max-stack",  "metric-id",       "no-inherit",  "no-overwrite",
    "nr",         "overwrite",  "percore",         "stack-size",  "time",
};

bool draft_add_part(struct draft *draft, struct draft_part part, struct error *err)
{
    return VECTOR_PUSH(&draft->parts, part) || error_no_memory(err);
}

void draft_refuse(struct draft *draft, enum event_state state, const char *reason,
                  const char *remedy)
{
    draft->spec.state = state;
    draft->spec.reason = reason;
    draft->spec.remedy = remedy;
}

void draft_lacks_pmu(struct resolver *resolver, struct draft *draft, const char *pattern)
{
    const char *reason =
        strcasecmp(pattern, "cpu") == 0
            ? "no hardware PMU"
            : arena_printf(&resolver->scratch, "this machine has no %s PMU", pattern);

    draft_refuse(draft, EVENT_UNSUPPORTED, reason, "");
}

bool raw_code_parse(const char *text, uint64_t *out)
{
    if (*text != 'r' && *text != 'R')
        return false;
    text += strncasecmp(text + 1, "0x", 2) == 0 ? 3 : 1;

    const size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (digits == 0 || digits - strspn(text, "0") > 16 || text[digits])
        return false;
    *out = strtoull(text, NULL, 16);
    return true;
}

static const struct pmu_format *find_whole_word(const char *name)
{
    return ARRAY_FIND(whole, whole_words, strcasecmp(name, whole->name) == 0);
}

static bool is_ignored(const char *name)
{
    return name_fits_any(name, ignored_terms, COUNT_OF(ignored_terms));
}

bool term_is_common(const char *name)
{
    return find_whole_word(name) || is_ignored(name) || strcasecmp(name, "name") == 0 ||
           strcasecmp(name, "cpu") == 0 || strcasecmp(name, "period") == 0 ||
           strcasecmp(name, "freq") == 0;
}

static bool term_number(const struct term *term, uint64_t *out, struct error *err)
{
    *out = 1;
    return !term->value || number_parse(term->value, out) ||
           error_usage(err, "%s=%s is not a 64-bit number, in decimal or 0x hex", term->name,
                       term->value);
}

static uint64_t *word_of(const struct pmu_format *format, struct perf_config *config)
{
    uint64_t *const words[] = {&config->config, &config->config1, &config->config2,
                               &config->config3};

    return words[format->word];
}

static bool deposit(const struct pmu_format *format, uint64_t value, struct perf_config *config,
                    struct error *err)
{
    uint64_t *word = word_of(format, config);
    uint64_t rest = value;
    uint64_t bits = 0;

    for (uint64_t mask = format->mask; mask; mask &= mask - 1, rest >>= 1)
        if (rest & 1)
            bits |= mask & -mask;
    if (rest)
        return error_usage(err, "%s=%#" PRIx64 " is too big: the most is %#" PRIx64, format->name,
                           value, UINT64_MAX >> (64 - __builtin_popcountll(format->mask)));
    *word = (*word & ~format->mask) | bits;
    return true;
}

/* A PMU's formats lay out its own codes, which the generic numbers are not. */
static bool takes_formats(const struct draft_part *part)
{
    return part->config.type != PERF_TYPE_HARDWARE && part->config.type != PERF_TYPE_HW_CACHE;
}

static bool unknown_term(struct resolver *resolver, const struct draft_part *part, const char *name,
                         struct error *err)
{
    AUTO(buffer_free) struct buffer known = {0};
    size_t count = 0;
    const struct pmu_format *formats = pmu_formats(&resolver->pmus, part->pmu, &count);

    for (size_t i = 0; takes_formats(part) && i < count; i++)
        buffer_printf(&known, "%s, ", formats[i].name);
    error_usage(err, "%s has no term '%s'",
                takes_formats(part) ? part->pmu->name : "a generic event", name);
    return error_remedy(err,
                        "its terms are %sconfig, config1, config2, config3, name, period and freq",
                        buffer_text(&known));
}

static bool apply_rate(const struct term *term, struct perf_config *config, struct error *err)
{
    const bool is_period = strcasecmp(term->name, "period") == 0;
    uint64_t value = 0;

    if (!term_number(term, &value, err))
        return false;
    config->period = is_period ? value : 0;
    config->frequency = is_period ? 0 : value;
    return true;
}

/* cpu=3, cpu=0-7 or cpu=PMU. Several add up. */
static bool add_cpus(struct resolver *resolver, struct draft *draft, const char *value,
                     struct error *err)
{
    struct pmu *pmu = value ? pmu_next(&resolver->pmus, value, NULL) : NULL;
    const struct cpuset *its = pmu ? pmu_cpus(&resolver->pmus, pmu) : NULL;
    struct cpuset listed;

    if (pmu && !its)
        its = machine_present_cpus(&listed, err) ? &listed : NULL;
    else if (!pmu && value && cpuset_parse(value, &listed, err))
        its = &listed;
    if (!its) {
        error_usage(err, "the term 'cpu' takes a CPU, a range or a PMU of this machine");
        return error_remedy(err, "write cpu=3, cpu=0-7 or cpu=cpu_core, and repeat it for more");
    }
    draft->cpus = draft->cpus ?: ARENA_NEW(&resolver->scratch, struct cpuset, 1);
    if (!draft->cpus)
        return error_no_memory(err);
    cpuset_unite(draft->cpus, its);
    return true;
}

static bool is_on_chosen_cpus(struct resolver *resolver, const struct draft *draft, struct pmu *pmu)
{
    struct cpuset both = *draft->cpus;

    cpuset_intersect(&both, pmu_cpus(&resolver->pmus, pmu) ?: draft->cpus);
    return cpuset_count(&both);
}

static bool apply_term(struct resolver *resolver, struct draft *draft, struct draft_part *part,
                       const struct term *term, struct error *err)
{
    const struct pmu_format *format = find_whole_word(term->name);
    uint64_t value = 0;

    if (strcasecmp(term->name, "name") == 0) {
        draft->spec.label.name = term->value;
        return term->value || error_usage(err, "the term 'name' needs a value");
    }
    if (strcasecmp(term->name, "period") == 0 || strcasecmp(term->name, "freq") == 0)
        return apply_rate(term, &part->config, err);
    if (strcasecmp(term->name, "filter") == 0 && perf_is_trace_event(&part->config)) {
        draft->spec.label.filter = term->value;
        return term->value || error_usage(err, "the term 'filter' needs a value");
    }
    /* The rest could move a probe into the middle of an instruction. */
    if (part->config.probe && !is_ignored(term->name))
        return error_usage(err, "a probe takes only the terms name, filter, period and freq");
    if (!format && takes_formats(part))
        format = pmu_find_format(&resolver->pmus, part->pmu, term->name);
    if (format)
        return term_number(term, &value, err) && deposit(format, value, &part->config, err);
    if (strcasecmp(term->name, "cpu") == 0)
        return add_cpus(resolver, draft, term->value, err);
    if (!term->value && takes_formats(part) && raw_code_parse(term->name, &part->config.config))
        return true;
    if (!is_ignored(term->name))
        return unknown_term(resolver, part, term->name, err);
    draft->ignored = term->name;
    return true;
}

static bool user_gave(const struct draft *draft, const char *name)
{
    return VECTOR_FIND(term, &draft->terms, strcasecmp(term->name, name) == 0);
}

/* A definition that does not suit this kernel's PMU is no fault of the user's. */
static bool refuse_definition(struct resolver *resolver, struct draft *draft, struct error *err)
{
    if (err->errnum == ENOMEM)
        return false;
    draft_refuse(
        draft, EVENT_UNSUPPORTED,
        arena_printf(&resolver->scratch, "its definition does not fit this PMU: %s", err->cause),
        "the event may be another processor's, or need a newer kernel");
    draft->parts.count = 0;
    return !resolver->scratch.failed || error_no_memory(err);
}

static bool apply_definition(struct resolver *resolver, struct draft *draft,
                             struct draft_part *part, struct error *err)
{
    struct term_list terms = {0};

    if (!syntax_parse_terms(&resolver->scratch, part->terms, &terms, err))
        return refuse_definition(resolver, draft, err);
    VECTOR_FOR_EACH (term, &terms) {
        if (user_gave(draft, term->name))
            continue;
        if (term->value && strcmp(term->value, "?") == 0) {
            error_usage(err, "it needs a value for '%s'", term->name);
            return error_remedy(err, "add %s=NUMBER between the slashes", term->name);
        }
        if (!apply_term(resolver, draft, part, term, err))
            return refuse_definition(resolver, draft, err);
    }
    return true;
}

static bool apply_user_terms(struct resolver *resolver, struct draft *draft,
                             struct draft_part *part, struct error *err)
{
    /* Whole words go first, so that "umask=1,config=0x3c" keeps its umask. */
    for (int pass = 0; pass < 2; pass++) {
        VECTOR_FOR_EACH (term, &draft->terms) {
            uint64_t code = 0;
            const bool whole = find_whole_word(term->name) || raw_code_parse(term->name, &code);

            if (whole == (pass == 0) && !apply_term(resolver, draft, part, term, err))
                return false;
        }
    }
    return true;
}

/* The first of the terms, which stand between bars, if the PMU has it and all of them are 0. */
static const struct pmu_format *unset_filter(struct resolver *resolver, struct draft_part *part,
                                             char *choices)
{
    const struct pmu_format *first = NULL;

    for (const char *name; (name = strsep(&choices, "|"));) {
        const struct pmu_format *format = pmu_find_format(&resolver->pmus, part->pmu, name);

        if (format && *word_of(format, &part->config) & format->mask)
            return NULL;
        first = first ?: format;
    }
    return first;
}

/* Such an event would open, count nothing, and pass for a true 0. */
static void check_filters(struct resolver *resolver, struct draft *draft, struct draft_part *part)
{
    struct arena *scratch = &resolver->scratch;
    char *needs = arena_strdup(scratch, part->filters);

    for (char *need; (need = strsep(&needs, " "));) {
        const struct pmu_format *filter = unset_filter(resolver, part, need);

        if (!filter)
            continue;
        draft_refuse(
            draft, EVENT_UNSUPPORTED,
            arena_printf(scratch, "it counts nothing without the filter '%s'", filter->name),
            arena_printf(scratch, "write NAME/%s=NUMBER/, with a value from Intel's uncore manual",
                         filter->name));
        draft->parts.count = 0;
        return;
    }
}

bool draft_apply_terms(struct resolver *resolver, struct draft *draft, struct error *err)
{
    VECTOR_FOR_EACH (part, &draft->parts) {
        if (part->terms && !apply_definition(resolver, draft, part, err))
            return false;
        if (draft->parts.count > 0 && !apply_user_terms(resolver, draft, part, err))
            return false;
        if (draft->parts.count > 0 && part->filters)
            check_filters(resolver, draft, part);
    }

    if (draft->cpus && draft->parts.count > 0) {
        VECTOR_KEEP(part, &draft->parts, is_on_chosen_cpus(resolver, draft, part->pmu));
        if (!draft->parts.count)
            draft_refuse(draft, EVENT_UNSUPPORTED, "its PMU is on none of those CPUs", "");
    }

    /* An event that is refused still goes by the name that the user gave it. */
    for (size_t i = 0; i < draft->terms.count; i++)
        if (strcasecmp(draft->terms.items[i].name, "name") == 0)
            draft->spec.label.name = draft->terms.items[i].value;

    const char *name = draft->spec.label.name;
    if (!name || (strcasecmp(name, "all") != 0 && strcasecmp(name, BUSY_COLUMN_NAME) != 0))
        return true;
    error_usage(err, "the name '%s' is reserved", name);
    return error_remedy(err, "give the event another");
}
