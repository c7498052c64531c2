/* The sources of plain names, in the order in which they are asked. */
#include <errno.h>
#include <string.h>

#include "countertop/frame/generic_events.h"
#include "event/lookup.h"
#include "event/pfm.h"

/* x86's event-select register, for encoding on a machine that hides its PMU. Bits 32-35 are AMD's.
 */
static const struct pmu_format x86_formats[] = {
    {"event", 0, 0xf000000ff}, {"umask", 0, 0xff00},
    {"edge", 0, 1 << 18},      {"pc", 0, 1 << 19},
    {"any", 0, 1 << 21},       {"inv", 0, 1 << 23},
    {"cmask", 0, 0xff000000},  {"ldlat", 1, 0xffff},
    {"frontend", 1, 0xffffff}, {"offcore_rsp", 1, UINT64_MAX},
};

void lookup_init_pmus(struct resolver *resolver)
{
    resolver->software = (struct pmu){.name = "software", .type = PERF_TYPE_SOFTWARE};
    resolver->tracepoint = (struct pmu){.name = "tracepoint", .type = PERF_TYPE_TRACEPOINT};
    resolver->breakpoint = (struct pmu){.name = "breakpoint", .type = PERF_TYPE_BREAKPOINT};
    resolver->absent_core = (struct pmu){
        .name = "cpu",
        .type = PERF_TYPE_RAW,
        .core = true,
        .formats = x86_formats,
        .format_count = COUNT_OF(x86_formats),
    };
}

struct pmu *lookup_next_pmu(struct resolver *resolver, const char *pattern, const struct pmu *after)
{
    struct pmu *const own[] = {&resolver->software, &resolver->tracepoint, &resolver->breakpoint,
                               &resolver->absent_core};

    if (after && !after->probed)
        return NULL;

    struct pmu *found = pmu_next(&resolver->pmus, pattern, after);
    for (size_t i = 0; !found && !after && i < COUNT_OF(own); i++)
        if (strcasecmp(own[i]->name, pattern) == 0)
            found = own[i];
    return found;
}

static bool is_among(struct resolver *resolver, const struct pmu *wanted, const char *pattern)
{
    for (const struct pmu *pmu = NULL; pattern && (pmu = lookup_next_pmu(resolver, pattern, pmu));)
        if (strcmp(pmu->name, wanted->name) == 0)
            return true;
    return !pattern;
}

static enum lookup outcome(const struct draft *draft)
{
    return draft->parts.count > 0 || draft->spec.label.figure || draft->spec.state != EVENT_ENABLED
               ? LOOKUP_FOUND
               : LOOKUP_UNKNOWN;
}

/* Where there are several core types, a generic or raw event must say which one it is for. */
static enum lookup add_on_cores(struct resolver *resolver, struct perf_config config,
                                const char *pattern, struct draft *draft, struct error *err)
{
    const bool hybrid = pmu_count(&resolver->pmus, "cpu") > 1;

    for (struct pmu *pmu = NULL; (pmu = lookup_next_pmu(resolver, "cpu", pmu));) {
        struct draft_part part = {.pmu = pmu, .config = config};

        if (hybrid && config.type == PERF_TYPE_RAW)
            part.config.type = pmu->type;
        else if (hybrid)
            part.config.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        if (is_among(resolver, pmu, pattern) && !draft_add_part(draft, part, err))
            return LOOKUP_FAILED;
    }
    return outcome(draft);
}

static enum lookup add_on(struct resolver *resolver, struct draft_part part, const char *pattern,
                          struct draft *draft, struct error *err)
{
    if (is_among(resolver, part.pmu, pattern) && !draft_add_part(draft, part, err))
        return LOOKUP_FAILED;
    return outcome(draft);
}

static enum lookup as_figure(const struct generic_event *event, struct draft *draft)
{
    struct event_label *label = &draft->spec.label;

    label->figure = (enum figure_kind)event->config;
    label->title = event->title;
    label->unit = figure_is_time(label->figure) ? "ns" : "";
    draft->spec.reason = "it is an account of the scheduler's, and no perf event";
    draft->spec.remedy = "count it instead";
    return LOOKUP_FOUND;
}

static enum lookup in_generic(struct resolver *resolver, const char *name, const char *pattern,
                              struct draft *draft, struct error *err)
{
    struct generic_event event;

    if (!generic_find(name, &resolver->scratch, &event))
        return LOOKUP_UNKNOWN;
    if (event.type == GENERIC_FIGURE)
        return pattern ? LOOKUP_UNKNOWN : as_figure(&event, draft);

    const struct perf_config config = {.type = event.type, .config = event.config};
    const enum lookup result =
        event.type == PERF_TYPE_SOFTWARE
            ? add_on(resolver, (struct draft_part){.pmu = &resolver->software, .config = config},
                     pattern, draft, err)
            : add_on_cores(resolver, config, pattern, draft, err);
    if (result == LOOKUP_FOUND)
        draft->spec.label.title = event.title;
    return result;
}

static enum lookup in_raw_codes(struct resolver *resolver, const char *name, const char *pattern,
                                struct draft *draft, struct error *err)
{
    struct perf_config config = {.type = PERF_TYPE_RAW};

    return raw_code_parse(name, &config.config)
               ? add_on_cores(resolver, config, pattern, draft, err)
               : LOOKUP_UNKNOWN;
}

/* Core types add up, and so do the boxes of one family; an IMC's clock and a CHA's do not. */
static bool add_up(const struct pmu *a, const struct pmu *b)
{
    const size_t length = pmu_family_length(a->name);

    return (a->core && b->core) ||
           (length == pmu_family_length(b->name) && strncmp(a->name, b->name, length) == 0);
}

static bool take_alias(struct draft *draft, struct pmu *pmu, const struct pmu_alias *alias,
                       struct error *err)
{
    struct event_label *label = &draft->spec.label;

    if (draft->parts.count > 0 &&
        (label->scale != alias->scale || strcmp(label->unit, alias->unit) != 0)) {
        error_usage(err, "%s and %s count it in different units", draft->parts.items[0].pmu->name,
                    pmu->name);
        return error_remedy(err, "name one PMU, as in %s/%s/", pmu->name, alias->name);
    }
    label->title = alias->name;
    label->unit = alias->unit;
    label->scale = alias->scale;
    label->level = alias->snapshot;
    draft->spec.per_package = alias->per_package;
    return draft_add_part(
        draft, (struct draft_part){pmu, {.type = pmu->type}, .terms = alias->terms}, err);
}

static enum lookup in_sysfs(struct resolver *resolver, const char *name, const char *pattern,
                            struct draft *draft, struct error *err)
{
    struct pmu_table *pmus = &resolver->pmus;

    for (struct pmu *pmu = NULL; (pmu = pmu_next(pmus, pattern ?: "*", pmu));) {
        const struct pmu *first = draft->parts.count > 0 ? draft->parts.items[0].pmu : pmu;
        struct pmu_alias alias;

        if (!pmu_has_alias(pmus, pmu, name))
            continue;
        if (!pattern && !add_up(first, pmu)) {
            error_usage(err, "several kinds of PMU have an event of this name");
            error_remedy(err, "name one, as in %.*s/%s/ or %.*s/%s/",
                         (int)pmu_family_length(first->name), first->name, name,
                         (int)pmu_family_length(pmu->name), pmu->name, name);
            return LOOKUP_FAILED;
        }
        if (!pmu_read_alias(pmus, pmu, name, &resolver->scratch, &alias)) {
            error_fail(err, "%s describes it in files that cannot be read", pmu->name);
            return LOOKUP_FAILED;
        }
        if (!take_alias(draft, pmu, &alias, err))
            return LOOKUP_FAILED;
    }
    return outcome(draft);
}

static enum lookup in_core_sysfs(struct resolver *resolver, const char *name, const char *pattern,
                                 struct draft *draft, struct error *err)
{
    return in_sysfs(resolver, name, pattern ?: "cpu", draft, err);
}

/* The first of the choices that this machine has, or else the very first. */
static const char *choose_pmu(struct resolver *resolver, const char *choices)
{
    char *rest = arena_strdup(&resolver->scratch, choices);
    const char *first = rest ?: choices;

    for (const char *choice; (choice = strsep(&rest, "|"));)
        if (lookup_next_pmu(resolver, choice, NULL))
            return choice;
    return first;
}

static enum lookup in_vendor_list(struct resolver *resolver, const char *name, const char *pattern,
                                  struct draft *draft, struct error *err)
{
    const struct vendor_event *first = vendor_find(&resolver->vendor, name);

    for (const struct vendor_event *event = first; event; event = event->namesake) {
        if (event->refusal) {
            draft->parts.count = 0;
            draft_refuse(draft, EVENT_UNSUPPORTED, event->refusal, "");
            return LOOKUP_FOUND;
        }

        const char *family = choose_pmu(resolver, event->pmu);
        for (struct pmu *pmu = NULL; (pmu = lookup_next_pmu(resolver, family, pmu));) {
            const struct draft_part part = {pmu, {.type = pmu->type}, event->terms, event->filters};

            if (add_on(resolver, part, pattern, draft, err) == LOOKUP_FAILED)
                return LOOKUP_FAILED;
        }
    }
    if (first && !pattern && draft->parts.count == 0)
        draft_lacks_pmu(resolver, draft, choose_pmu(resolver, first->pmu));
    if (first && draft->parts.count > 0) {
        draft->spec.label.unit = first->unit;
        draft->spec.label.scale = first->scale;
    }
    return outcome(draft);
}

static struct pmu *pmu_of_type(struct resolver *resolver, uint32_t type)
{
    if (type == PERF_TYPE_SOFTWARE)
        return &resolver->software;
    if (type == PERF_TYPE_TRACEPOINT)
        return &resolver->tracepoint;
    for (struct pmu *pmu = NULL; (pmu = pmu_next(&resolver->pmus, "*", pmu));)
        if (pmu->type == type)
            return pmu;
    return type == PERF_TYPE_RAW ? lookup_next_pmu(resolver, "cpu", NULL) : NULL;
}

struct libpfm_search {
    struct resolver *resolver;
    const char *pattern;
    struct draft *draft;
    const struct pmu *kind; /* of the first encoding */
    struct error *err;
};

static bool add_if_new(struct libpfm_search *search, struct pmu *pmu, struct perf_config config)
{
    search->kind = search->kind ?: pmu;
    VECTOR_FOR_EACH (part, &search->draft->parts)
        if (part->pmu == pmu)
            return true;
    return !add_up(search->kind, pmu) ||
           add_on(search->resolver, (struct draft_part){.pmu = pmu, .config = config},
                  search->pattern, search->draft, search->err) != LOOKUP_FAILED;
}

static bool take_libpfm_encoding(const struct perf_config *config, bool any_core, void *context)
{
    struct libpfm_search *search = context;
    struct pmu *pmu = any_core ? NULL : pmu_of_type(search->resolver, config->type);

    if (pmu)
        return add_if_new(search, pmu, *config);
    while (any_core && (pmu = lookup_next_pmu(search->resolver, "cpu", pmu))) {
        struct perf_config own = *config;

        own.type = pmu->type;
        if (!add_if_new(search, pmu, own))
            return false;
    }
    return true;
}

enum lookup lookup_in_libpfm(struct resolver *resolver, const char *name, const char *pattern,
                             struct draft *draft, struct error *err)
{
    struct libpfm_search search = {resolver, pattern, draft, NULL, err};
    struct perf_config first;
    const bool encoded = pfm_encode(name, &first, err);

    if (!encoded && err->errnum != ENODEV)
        return err->errnum == ENOENT ? LOOKUP_UNKNOWN : LOOKUP_FAILED;
    if (encoded && (first.type == PERF_TYPE_HARDWARE || first.type == PERF_TYPE_HW_CACHE))
        return add_on_cores(resolver, first, pattern, draft, err);

    /* The library's own choice goes first: a model's event may share an architectural name. */
    if ((encoded && !take_libpfm_encoding(&first, false, &search)) ||
        !pfm_encode_everywhere(name, take_libpfm_encoding, &search))
        return LOOKUP_FAILED;
    if (!search.kind)
        draft_refuse(draft, EVENT_UNSUPPORTED, "this machine lacks the PMU that counts it", "");
    return outcome(draft);
}

enum lookup lookup_numbers(struct resolver *resolver, uint32_t type, uint64_t config,
                           struct draft *draft, struct error *err)
{
    const bool generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    const uint32_t core_type = generic ? (uint32_t)(config >> PERF_PMU_TYPE_SHIFT) : 0;
    const struct draft_part part = {.pmu = pmu_of_type(resolver, core_type ?: type),
                                    .config = {.type = type, .config = config}};

    if (generic && !core_type)
        return add_on_cores(resolver, part.config, NULL, draft, err);
    if (part.pmu)
        return add_on(resolver, part, NULL, draft, err);
    draft_refuse(draft, EVENT_UNSUPPORTED, "this machine has no PMU of that type", "");
    return LOOKUP_FOUND;
}

typedef enum lookup name_source(struct resolver *resolver, const char *name, const char *pattern,
                                struct draft *draft, struct error *err);

enum lookup lookup_name(struct resolver *resolver, const char *name, const char *pattern,
                        struct draft *draft, struct error *err)
{
    /* The cheap come first. Between a PMU's slashes, its own word beats perf's. */
    static name_source *const anywhere[] = {in_generic,     in_raw_codes, in_core_sysfs,
                                            in_vendor_list, in_sysfs,     NULL};
    static name_source *const on_a_pmu[] = {in_sysfs, in_generic, in_vendor_list, NULL};
    enum lookup result = LOOKUP_UNKNOWN;

    for (name_source *const *source = pattern ? on_a_pmu : anywhere;
         *source && result == LOOKUP_UNKNOWN; source++)
        result = (*source)(resolver, name, pattern, draft, err);
    return result;
}
