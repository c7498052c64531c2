/* Tells the forms of an event apart: a breakpoint, a probe, a PMU with terms, a name, a tracepoint.
 */
#include "event/lookup.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "countertop/base/number.h"
#include "countertop/frame/generic_events.h"
#include "event/pfm.h"

/* To name one of these on a machine without it is no mistake of spelling. */
static const char *const well_known_pmus[] = {
    "amd_df",   "amd_l3",     "amd_umc",     "arm_spe*",   "armv[789]_*", "cpu_atom",
    "cpu_core", "cpum_[cs]f", "cstate_core", "cstate_pkg", "ibs_fetch",   "ibs_op",
    "intel_pt", "msr",        "pai_crypto",  "pai_ext",    "power",       "power_core",
    "uncore_*", "cha",        "imc",         "upi",
};

/* The kernel's names for core events that not every processor has. */
static const char *const well_known_aliases[] = {
    "slots",
    "topdown-retiring",
    "topdown-bad-spec",
    "topdown-fe-bound",
    "topdown-be-bound",
    "topdown-heavy-ops",
    "topdown-br-mispredict",
    "topdown-fetch-lat",
    "topdown-mem-bound",
    "mem-loads",
    "mem-loads-aux",
    "mem-stores",
};

static enum lookup as_known_elsewhere(struct resolver *resolver, const char *name,
                                      struct draft *draft)
{
    if (strcasecmp(name, "duration_time") == 0) {
        draft_refuse(draft, EVENT_UNSUPPORTED,
                     "it is a timer of perf's, which the kernel does not count",
                     "count task-clock, or use duration_time in a formula");
        return LOOKUP_FOUND;
    }
    if (!name_fits_any(name, well_known_aliases, COUNT_OF(well_known_aliases)))
        return LOOKUP_UNKNOWN;
    if (pmu_next(&resolver->pmus, "cpu", NULL))
        draft_refuse(draft, EVENT_UNSUPPORTED, "this processor's PMU has no such event", "");
    else
        draft_lacks_pmu(resolver, draft, "cpu");
    return LOOKUP_FOUND;
}

const struct tracefs *lookup_tracefs(struct resolver *resolver)
{
    if (!resolver->tracefs_tried)
        resolver->tracefs_reached = tracefs_open(&resolver->tracefs, &resolver->tracefs_error);
    resolver->tracefs_tried = true;
    return resolver->tracefs_reached ? &resolver->tracefs : NULL;
}

static enum lookup as_breakpoint(struct resolver *resolver, const struct written_event *event,
                                 struct draft *draft, struct error *err)
{
    struct draft_part part = {.pmu = &resolver->breakpoint};
    const char *modifiers = NULL;

    if (!syntax_parse_breakpoint(event->head + strlen("mem:"), &part.config, &modifiers, err))
        return LOOKUP_FAILED;
    draft->modifiers = arena_printf(&resolver->scratch, "%s%s", modifiers, event->modifiers);
    return draft_add_part(draft, part, err) ? LOOKUP_FOUND : LOOKUP_FAILED;
}

/* The event that a term names, as "tsc" and "event=tsc" do; NULL for a term that sets bits. */
static const char *event_named_by(struct resolver *resolver, struct pmu *pmu,
                                  const struct term *term)
{
    uint64_t code = 0;

    if (term->value)
        return strcasecmp(term->name, "event") == 0 && isalpha((unsigned char)*term->value)
                   ? term->value
                   : NULL;
    if (term_is_common(term->name) || pmu_find_format(&resolver->pmus, pmu, term->name))
        return NULL;
    return raw_code_parse(term->name, &code) && !pmu_has_alias(&resolver->pmus, pmu, term->name)
               ? NULL
               : term->name;
}

/* Moves the term that names an event, if any, from the draft's terms to `*name`. */
static bool take_event_name(struct resolver *resolver, struct pmu *pmu, struct draft *draft,
                            const char **name, struct error *err)
{
    const struct term_list all = draft->terms;

    draft->terms = (struct term_list){ARENA_NEW(&resolver->scratch, struct term, all.count), 0};
    if (!draft->terms.items)
        return error_no_memory(err);
    for (size_t i = 0; i < all.count; i++) {
        const char *named = *name ? NULL : event_named_by(resolver, pmu, &all.items[i]);

        if (named)
            *name = named;
        else
            draft->terms.items[draft->terms.count++] = all.items[i];
    }
    return true;
}

static enum lookup as_pmu(struct resolver *resolver, const char *pattern, struct draft *draft,
                          struct error *err)
{
    struct pmu *first = lookup_next_pmu(resolver, pattern, NULL);
    const char *name = NULL;

    if (!first)
        return LOOKUP_UNKNOWN;
    if (!take_event_name(resolver, first, draft, &name, err))
        return LOOKUP_FAILED;
    if (!name) {
        for (struct pmu *pmu = first; pmu; pmu = lookup_next_pmu(resolver, pattern, pmu))
            if (!draft_add_part(
                    draft, (struct draft_part){.pmu = pmu, .config = {.type = pmu->type}}, err))
                return LOOKUP_FAILED;
        return LOOKUP_FOUND;
    }

    enum lookup result = lookup_name(resolver, name, pattern, draft, err);
    if (result == LOOKUP_UNKNOWN && first->core)
        result = lookup_in_libpfm(resolver, name, pattern, draft, err);
    if (result == LOOKUP_UNKNOWN && first->core)
        result = as_known_elsewhere(resolver, name, draft);

    /* A short title would hide which core type or box was meant. */
    const bool one_of_several =
        first->core ? strcasecmp(pattern, "cpu") != 0 && pmu_count(&resolver->pmus, "cpu") > 1
                    : pmu_family_length(pattern) < strlen(pattern);
    if (one_of_several)
        draft->spec.label.title = NULL;
    return result;
}

static bool looks_like_tracepoint(const char *name)
{
    const char *colon = strchr(name, ':');

    for (const char *at = name; *at; at++)
        if (at != colon && !isalnum((unsigned char)*at) && !strchr("_-*?[]!", *at))
            return false;
    return colon && colon > name && colon[1];
}

static enum lookup as_tracepoint(struct resolver *resolver, const char *name, struct draft *draft,
                                 struct error *err)
{
    const struct tracefs *tracefs = looks_like_tracepoint(name) ? lookup_tracefs(resolver) : NULL;
    char *subsystem = tracefs ? arena_strdup(&resolver->scratch, name) : NULL;
    struct draft_part part = {.pmu = &resolver->tracepoint, .config.type = PERF_TYPE_TRACEPOINT};

    if (!subsystem)
        return LOOKUP_UNKNOWN;

    char *own_name = strchr(subsystem, ':');
    *own_name++ = '\0';
    if (tracefs_id(tracefs, (struct tracepoint){subsystem, own_name}, &part.config.config)) {
        draft->spec.label.title = own_name;
        draft->tracepoint = (struct tracepoint){subsystem, own_name};
        part.config.system_call = strcmp(subsystem, "syscalls") == 0;
        part.config.after_exit = strcmp(name, "sched:sched_process_exit") == 0;
        return draft_add_part(draft, part, err) ? LOOKUP_FOUND : LOOKUP_FAILED;
    }
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)
        return LOOKUP_UNKNOWN;
    if (errno != EACCES && errno != EPERM) {
        error_system(err, errno, "cannot read its id from tracefs");
        return LOOKUP_FAILED;
    }
    draft->spec.label.title = own_name;
    draft_refuse(draft, EVENT_DENIED, "this user may not read its id in tracefs", "run with sudo");
    return LOOKUP_FOUND;
}

/* With tracefs out of reach nobody can tell whether the tracepoint exists. */
static enum lookup as_unreachable_tracepoint(struct resolver *resolver, const char *name,
                                             struct draft *draft, struct error *err)
{
    const struct error *why = &resolver->tracefs_error;

    if (!looks_like_tracepoint(name) || lookup_tracefs(resolver))
        return LOOKUP_UNKNOWN;
    if (is_shortage(why->errnum)) {
        *err = *why;
        return LOOKUP_FAILED;
    }
    if (!strpbrk(name, "*?["))
        draft->spec.label.title = strchr(name, ':') + 1;
    draft_refuse(draft, why->errnum == EACCES ? EVENT_DENIED : EVENT_UNSUPPORTED, why->cause,
                 why->remedy);
    return LOOKUP_FOUND;
}

/* libpfm4 gets back those of the supposed modifiers that are its own words. */
static enum lookup as_libpfm_name(struct resolver *resolver, const struct written_event *event,
                                  size_t length, struct draft *draft, struct error *err)
{
    struct arena *scratch = &resolver->scratch;

    while (event->head[length]) {
        const size_t word_length = strcspn(event->head + length + 1, ":");
        const char *longer = arena_strndup(scratch, event->head, length + 1 + word_length);

        if (!longer || !pfm_claims(longer, longer + length + 1))
            break;
        length += 1 + word_length;
    }

    const char *name = arena_strndup(scratch, event->head, length);
    const enum lookup result =
        name ? lookup_in_libpfm(resolver, name, NULL, draft, err) : LOOKUP_UNKNOWN;
    if (result == LOOKUP_FOUND)
        draft->modifiers = arena_printf(scratch, "%s%s", event->head + length, event->modifiers);
    return result;
}

/* "cycles:x" is an event with a bad modifier, as applying it will say. */
static enum lookup as_name_and_modifiers(struct resolver *resolver,
                                         const struct written_event *event, const char *name,
                                         struct draft *draft, struct error *err)
{
    const enum lookup result = lookup_name(resolver, name, NULL, draft, err);

    if (result == LOOKUP_FOUND)
        draft->modifiers =
            arena_printf(&resolver->scratch, "%s%s", event->head + strlen(name), event->modifiers);
    return result;
}

static bool has_unit_mask(struct arena *scratch, const char *first_word, const char *name)
{
    const char *rest = name + strlen(first_word);
    const char *word = *rest ? arena_strndup(scratch, rest + 1, strcspn(rest + 1, ":")) : NULL;

    return word && pfm_claims(name, word);
}

static enum lookup as_name(struct resolver *resolver, const struct written_event *event,
                           struct draft *draft, struct error *err)
{
    struct arena *scratch = &resolver->scratch;
    const size_t length = syntax_name_length(event->head);
    const size_t first_length = strcspn(event->head, ":");
    const char *name = arena_strndup(scratch, event->head, length);
    const char *first_word = arena_strndup(scratch, event->head, first_length);

    draft->modifiers = arena_printf(scratch, "%s%s", event->head + length, event->modifiers);
    if (scratch->failed)
        return LOOKUP_UNKNOWN;

    /* What follows one of perf's own names is meant as modifiers, but for L1D:REPLACEMENT's like.
     */
    if (generic_find(first_word, scratch, &(struct generic_event){0}) &&
        !has_unit_mask(scratch, first_word, name))
        return as_name_and_modifiers(resolver, event, first_word, draft, err);

    enum lookup result = first_length == length ? lookup_name(resolver, name, NULL, draft, err)
                                                : as_tracepoint(resolver, name, draft, err);
    if (result == LOOKUP_UNKNOWN && !strpbrk(name, "*?["))
        result = as_libpfm_name(resolver, event, length, draft, err);
    if (result == LOOKUP_UNKNOWN)
        result = as_known_elsewhere(resolver, name, draft);
    if (result != LOOKUP_UNKNOWN || first_length == length)
        return result;

    result = as_name_and_modifiers(resolver, event, first_word, draft, err);
    if (result != LOOKUP_UNKNOWN)
        return result;
    if (looks_like_tracepoint(name) && lookup_tracefs(resolver)) {
        draft->tracepoints = name;
        return LOOKUP_FOUND;
    }
    return as_unreachable_tracepoint(resolver, name, draft, err);
}

static enum lookup as_numbers(struct resolver *resolver, const struct written_event *event,
                              struct draft *draft, struct error *err)
{
    char *rest = arena_strdup(&resolver->scratch, event->head);
    uint64_t type, config;

    if (!rest || !number_parse(strsep(&rest, ":"), &type) || type > UINT32_MAX || !rest ||
        !number_parse(strsep(&rest, ":"), &config))
        return as_name(resolver, event, draft, err);
    draft->modifiers = arena_printf(&resolver->scratch, "%s%s", rest ?: "", event->modifiers);
    return lookup_numbers(resolver, (uint32_t)type, config, draft, err);
}

static enum lookup as_any_form(struct resolver *resolver, const struct written_event *event,
                               struct draft *draft, struct error *err)
{
    if (strncasecmp(event->head, "mem:", strlen("mem:")) == 0)
        return as_breakpoint(resolver, event, draft, err);
    if (syntax_probe_kind(event->head))
        return lookup_probe(resolver, event, draft, err);
    if (event->has_terms && lookup_next_pmu(resolver, event->head, NULL))
        return as_pmu(resolver, event->head, draft, err);
    if (event->has_terms &&
        name_fits_any(event->head, well_known_pmus, COUNT_OF(well_known_pmus))) {
        draft_lacks_pmu(resolver, draft, event->head);
        return LOOKUP_FOUND;
    }
    return (isdigit((unsigned char)*event->head) ? as_numbers : as_name)(resolver, event, draft,
                                                                         err);
}

bool lookup_event(struct resolver *resolver, const struct written_event *event, struct draft *draft,
                  struct error *err)
{
    draft->spec.label.scale = 1;
    draft->terms = event->terms;
    draft->modifiers = event->modifiers;

    const enum lookup result = as_any_form(resolver, event, draft, err);
    if (resolver->scratch.failed)
        return error_no_memory(err);
    if (result == LOOKUP_UNKNOWN)
        return error_unknown(err, "unknown event");
    return result == LOOKUP_FOUND;
}
