/* From drafts to the events of a selection: modifiers, names, groups. */
#include "countertop/event/resolver.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/kernel/cpu_identity.h"
#include "event/lookup.h"
#include "event/topdown.h"

/* One call of resolver_add(). */
struct addition {
    struct resolver *resolver;
    struct selection *selection;
    const struct written_event *culprit;
    uint32_t groups_before;
    struct error *err;
};

struct resolver *resolver_open(const char *event_list, struct error *err)
{
    struct resolver *resolver = allocate_or_fail(sizeof *resolver, err);

    if (!resolver)
        return NULL;
    lookup_init_pmus(resolver);
    if (event_list && !vendor_load(&resolver->vendor, event_list, &resolver->pmus, err)) {
        resolver_close(resolver);
        return NULL;
    }
    return resolver;
}

void resolver_close(struct resolver *resolver)
{
    if (!resolver)
        return;
    if (resolver->tracefs_tried)
        tracefs_close(&resolver->tracefs);
    pmu_table_free(&resolver->pmus);
    vendor_free(&resolver->vendor);
    probe_files_free(&resolver->probe_files);
    string_pool_free(&resolver->texts);
    VECTOR_FREE(&resolver->catalog);
    arena_free(&resolver->catalog_arena);
    free(resolver);
}

void resolver_aim(struct resolver *resolver, const struct scope *scope)
{
    resolver->probe_files.scope = *scope;
}

const struct vendor_metric *resolver_metrics(struct resolver *resolver, size_t *count)
{
    *count = resolver->vendor.metrics.count;
    return resolver->vendor.metrics.items;
}

const struct error *resolver_tracefs_error(struct resolver *resolver)
{
    return lookup_tracefs(resolver) ? NULL : &resolver->tracefs_error;
}

static enum pmu_role role_of(const struct pmu *pmu)
{
    static const char *const unlimited[] = {"software", "tracepoint", "breakpoint", "kprobe",
                                            "uprobe",   "msr",        "pai_crypto", "pai_ext"};

    if (name_fits_any(pmu->name, unlimited, COUNT_OF(unlimited)))
        return PMU_SOFTWARE;
    return pmu->shared ? PMU_SHARED : PMU_CORE;
}

/* The kernel answers for a counter set that is not authorized as it does for no such event. */
static void check_s390_authorization(struct resolver *resolver, struct draft *draft)
{
    const struct draft_part *part = draft->parts.count > 0 ? draft->parts.items : NULL;
    struct counter_facility facility;

    if (!part || strcmp(part->pmu->name, "cpum_cf") != 0 || !counter_facility_read(&facility))
        return;

    const char *set = counter_facility_forbids(&facility, part->config.config);
    if (set && part->config.type != PERF_TYPE_HW_CACHE)
        draft_refuse(draft, EVENT_UNAUTHORIZED,
                     arena_printf(&resolver->scratch,
                                  "this partition is not authorized for the %s counter set", set),
                     "allow that set in the LPAR's activation profile, under Security");
}

static bool is_clock(const struct draft_part *part)
{
    return strcmp(part->pmu->name, "software") == 0 &&
           (part->config.config == PERF_COUNT_SW_CPU_CLOCK ||
            part->config.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The kernel accepts these and never looks at them. */
static const char *ignored_letters(const struct draft_part *part, enum event_use use)
{
    static const char *const clock[] = {[USE_COUNTED] = "ukhIGHpPDe", [USE_SAMPLED] = "GHpPDe"};
    static const char *const hardware[] = {[USE_COUNTED] = "IpP", [USE_SAMPLED] = "I"};

    if (is_clock(part))
        return clock[use];
    if (strcmp(part->pmu->name, "tracepoint") == 0)
        return "kIGHpPDe";
    return strcmp(part->pmu->name, "software") == 0 ? "IGHpPDe" : hardware[use];
}

static void find_moot_modifiers(struct draft *draft, const char *letters)
{
    for (enum event_use use = 0; draft->parts.count && use < EVENT_USE_COUNT; use++) {
        const char *ignored = ignored_letters(draft->parts.items, use);
        char *moot = draft->spec.moot_modifiers[use];

        for (const char *letter = MODIFIER_LETTERS; *letter; letter++)
            if (strchr(letters, *letter) &&
                (strchr(ignored, *letter) || strchr(draft->spec.group ? "Sb" : "SbW", *letter)))
                *moot++ = *letter;
    }
}

static bool apply_modifiers(struct addition *addition, const struct written_event *event,
                            struct draft *draft)
{
    const struct selection *selection = addition->selection;
    const bool follows =
        draft->spec.group && selection->events.count > 0 &&
        selection->events.items[selection->events.count - 1].group == draft->spec.group;
    const char *letters = arena_printf(&addition->resolver->scratch, "%s%s", draft->modifiers,
                                       event->group_modifiers);
    struct perf_config checked = {0};

    if (!letters)
        return error_no_memory(addition->err);
    if (!syntax_apply_modifiers(letters, &checked, addition->err))
        return false;
    find_moot_modifiers(draft, letters);
    if (draft->spec.label.figure && (strpbrk(letters, "ukhIGH") || draft->terms.count))
        return error_usage(addition->err, "it is no perf event, and takes no modifiers or terms");
    draft->spec.weak_group = strchr(letters, 'W') != NULL;
    VECTOR_FOR_EACH (part, &draft->parts) {
        if (!syntax_apply_modifiers(letters, &part->config, addition->err))
            return false;
        /* The kernel takes these from a group's leader, and refuses them on a member. */
        if (follows) {
            part->config.pinned &= !strchr(event->group_modifiers, 'D');
            part->config.exclusive &= !strchr(event->group_modifiers, 'e');
        }
    }
    return true;
}

static bool title_taken(const struct selection *selection, const char *title)
{
    return VECTOR_FIND(
        other, &selection->events,
        strcmp(other->label.title && *other->label.title ? other->label.title : other->label.name,
               title) == 0);
}

/* A group's modifiers go into its members' names, as they change what is counted. */
static void choose_name(struct addition *addition, const struct written_event *event,
                        struct draft *draft)
{
    struct arena *arena = &addition->resolver->scratch;
    struct event_label *label = &draft->spec.label;
    const char *own = draft->modifiers + (*draft->modifiers == ':');
    const char *shared = strpbrk(event->group_modifiers, "ukhIGH") ? event->group_modifiers : "";

    if (draft->terms.count > 0)
        label->title = NULL; /* it would hide them */
    if (!label->name) {
        label->name = arena_printf(arena, "%s%s%s", event->text,
                                   *shared && !*own && !event->has_terms ? ":" : "", shared);
        if (label->title && (*own || *shared))
            label->title = arena_printf(arena, "%s:%s%s", label->title, own, shared);
    }

    if (label->title && label->filter)
        label->title = arena_printf(arena, "%s[%s]", label->title, label->filter);

    label->name = schema_copy_text(arena, label->name);
    selection_number_repeat(addition->selection, label, arena);
    if (label->title && title_taken(addition->selection, label->title))
        label->title = NULL;
}

static void confine(struct encoding *encoding, const struct cpuset *chosen, struct arena *arena)
{
    struct cpuset cpus = *chosen;

    cpuset_intersect(&cpus, encoding->cpus ?: chosen);
    if (!encoding->cpus || !cpuset_equal(&cpus, encoding->cpus))
        encoding->cpus = encoding->within = arena_copy(arena, &cpus, 1, sizeof cpus);
}

static struct encoding *copy_encodings(struct addition *addition, const struct draft *draft)
{
    struct arena *arena = &addition->selection->arena;
    struct encoding *encodings = ARENA_NEW(arena, struct encoding, draft->parts.count);
    const struct cpuset *last = NULL; /* boxes mostly have one mask, and a mask is large */

    for (size_t i = 0; encodings && i < draft->parts.count; i++) {
        const struct draft_part *part = &draft->parts.items[i];
        const struct cpuset *cpus = pmu_cpus(&addition->resolver->pmus, part->pmu);

        if (cpus && !(last && cpuset_equal(last, cpus)))
            last = arena_copy(arena, cpus, 1, sizeof *cpus);
        encodings[i] = (struct encoding){
            .pmu = arena_strdup(arena, part->pmu->name),
            .role = role_of(part->pmu),
            .config = part->config,
            .cpus = cpus ? last : NULL,
        };
        if (draft->cpus)
            confine(&encodings[i], draft->cpus, arena);
    }
    return encodings;
}

static bool append(struct addition *addition, const struct draft *draft)
{
    struct selection *selection = addition->selection;
    struct arena *arena = &selection->arena;
    struct event_spec spec = draft->spec;

    if (selection->events.count >= MAX_EVENTS)
        return error_usage(addition->err, "too many events: the limit is %d", MAX_EVENTS);
    spec.label = event_label_copy(arena, &spec.label);
    spec.reason = schema_copy_text(arena, spec.reason);
    spec.remedy = schema_copy_text(arena, spec.remedy);
    spec.encodings = copy_encodings(addition, draft);
    spec.encoding_count = draft->parts.count;
    if (draft->ignored &&
        !VECTOR_PUSH(&selection->notes, arena_printf(arena, "%s: only perf uses the term '%s'",
                                                     spec.label.name, draft->ignored)))
        return error_no_memory(addition->err);
    return (!arena->failed && !addition->resolver->scratch.failed &&
            VECTOR_PUSH(&selection->events, spec)) ||
           error_no_memory(addition->err);
}

static bool finish(struct addition *addition, const struct written_event *event,
                   struct draft *draft)
{
    draft->spec.group = event->group ? addition->groups_before + (uint32_t)event->group : 0;
    addition->selection->last_group = MAX(addition->selection->last_group, draft->spec.group);
    if (!draft_apply_terms(addition->resolver, draft, addition->err) ||
        !apply_modifiers(addition, event, draft))
        return false;
    draft->spec.label.filter =
        filter_join(&addition->resolver->scratch, draft->spec.label.filter, event->filter);
    if (!draft_apply_filter(addition->resolver, draft, addition->err))
        return false;
    VECTOR_FOR_EACH (part, &draft->parts) {
        if (part->pmu->shared != draft->parts.items[0].pmu->shared)
            return error_usage(addition->err, "the counts of %s and %s do not add up",
                               draft->parts.items[0].pmu->name, part->pmu->name);
        draft->spec.label.shared = role_of(part->pmu) == PMU_SHARED;
        if (is_clock(part))
            draft->spec.label.unit = "ns";
    }
    check_s390_authorization(addition->resolver, draft);
    choose_name(addition, event, draft);
    return append(addition, draft);
}

/* Adds one match of a pattern. What the user spelt out, if in other case, keeps its spelling. */
static bool add_tracepoint(struct addition *addition, const struct written_event *pattern,
                           const char *glob, struct tracepoint tracepoint)
{
    struct arena *scratch = &addition->resolver->scratch;
    const bool wild = strpbrk(glob, "*?[") != NULL;
    struct written_event event = *pattern;
    struct draft draft = {.spec.label.family = wild ? glob : NULL};

    event.head = arena_printf(scratch, "%s:%s%s", tracepoint.subsystem, tracepoint.name,
                              pattern->head + strlen(glob));
    if (wild)
        event.text = arena_printf(scratch, "%s:%s%s", tracepoint.subsystem, tracepoint.name,
                                  pattern->text + strlen(glob));
    if (scratch->failed)
        return error_no_memory(addition->err);

    /* Some of ftrace's own entries have no id, and so come back as a pattern. */
    const bool ok = lookup_event(addition->resolver, &event, &draft, addition->err) &&
                    (draft.tracepoints || finish(addition, &event, &draft));
    VECTOR_FREE(&draft.parts);
    return ok;
}

static bool add_tracepoints(struct addition *addition, const struct written_event *event,
                            const char *glob)
{
    struct arena *scratch = &addition->resolver->scratch;
    const struct tracefs *tracefs = lookup_tracefs(addition->resolver);
    const char *name_glob = strchr(glob, ':') + 1;
    const char *subsystem_glob = arena_strndup(scratch, glob, (size_t)(name_glob - 1 - glob));
    const struct name_list subsystems = tracefs_list(tracefs, scratch, NULL);
    const size_t before = addition->selection->events.count;

    for (size_t s = 0; subsystem_glob && s < subsystems.count; s++) {
        if (fnmatch(subsystem_glob, subsystems.names[s], FNM_CASEFOLD) != 0)
            continue;

        const struct name_list names = tracefs_list(tracefs, scratch, subsystems.names[s]);
        for (size_t i = 0; i < names.count; i++)
            if (fnmatch(name_glob, names.names[i], FNM_CASEFOLD) == 0 &&
                !add_tracepoint(addition, event, glob,
                                (struct tracepoint){subsystems.names[s], names.names[i]}))
                return false;
    }
    if (scratch->failed)
        return error_no_memory(addition->err);
    return addition->selection->events.count > before ||
           error_unknown(addition->err, "unknown event");
}

static bool add_event(struct addition *addition, const struct written_event *event)
{
    struct draft draft = {0};
    const bool ok = lookup_event(addition->resolver, event, &draft, addition->err) &&
                    (draft.tracepoints ? add_tracepoints(addition, event, draft.tracepoints)
                                       : finish(addition, event, &draft));

    VECTOR_FREE(&draft.parts);
    if (!ok)
        addition->culprit = event;
    return ok;
}

static bool add_list(struct addition *addition, const char *list, const char *filter)
{
    struct written_event *event =
        syntax_parse_list(&addition->resolver->scratch, list, addition->err);

    if (!event)
        return false;

    /* Since the last call, CPUs may have come or gone, and the user may have mounted tracefs. */
    pmu_table_refresh(&addition->resolver->pmus);
    addition->resolver->tracefs_tried = addition->resolver->tracefs_reached;
    for (; event; event = event->next) {
        event->filter = event->next ? NULL : filter;
        if (!add_event(addition, event))
            return false;
    }
    return true;
}

static bool arrange_topdown(struct resolver *resolver, struct selection *selection, size_t first,
                            struct error *err)
{
    char leader[MAX_EVENT_TEXT];

    topdown_mark_leaders(&resolver->pmus, selection, first);
    for (size_t i = first; i < selection->events.count; i++) {
        if (topdown_join(&resolver->pmus, selection, i, leader))
            continue;
        if (!resolver_add(resolver, leader, selection, err))
            return false;
        topdown_lead(selection, i);
    }
    return true;
}

bool resolver_add(struct resolver *resolver, const char *list, struct selection *selection,
                  struct error *err)
{
    return resolver_add_filtered(resolver, list, NULL, selection, err);
}

bool resolver_add_filtered(struct resolver *resolver, const char *list, const char *filter,
                           struct selection *selection, struct error *err)
{
    struct addition addition = {resolver, selection, NULL, selection->last_group, err};
    const size_t events_before = selection->events.count;
    const size_t notes_before = selection->notes.count;
    bool ok = add_list(&addition, list, filter);

    if (addition.culprit && err->errnum == ENOENT && !syntax_probe_kind(addition.culprit->text))
        catalog_unknown(resolver, addition.culprit->text, err);
    else if (addition.culprit && err->errnum != ENOMEM)
        error_context(err, "event '%.120s'", addition.culprit->text);
    arena_free(&resolver->scratch);

    ok = ok && arrange_topdown(resolver, selection, events_before, err);
    if (pmu_table_failure(&resolver->pmus)) {
        ok = error_system(err, pmu_table_failure(&resolver->pmus), "cannot read the PMUs");
        pmu_table_retry(&resolver->pmus);
    }
    if (!ok) {
        selection->events.count = events_before;
        selection->notes.count = notes_before;
        selection->last_group = addition.groups_before;
    }
    return ok;
}

bool resolver_has(struct resolver *resolver, const char *list)
{
    AUTO(selection_free) struct selection selection = {0};
    struct error err;
    struct addition addition = {resolver, &selection, NULL, 0, &err};
    bool has = add_list(&addition, list, NULL);

    VECTOR_FOR_EACH (event, &selection.events)
        has &= event->state == EVENT_ENABLED;
    arena_free(&resolver->scratch);
    return has;
}
