/* Every name that the resolver knows, gathered once: for listing, and for suggestions. */
#include <ctype.h>
#include <string.h>

#include "countertop/base/string_pool.h"
#include "countertop/base/text.h"
#include "countertop/event/resolver.h"
#include "countertop/frame/generic_events.h"
#include "event/lookup.h"
#include "event/pfm.h"

enum {
    MAX_SUGGESTIONS = 3,
    MAX_COMPARED = 128, /* bytes of a name */
    FAR = 1000,
};

static bool keep(const struct event_entry *entry, void *context)
{
    struct resolver *resolver = context;

    return entry->name && entry->source && entry->description &&
           VECTOR_PUSH(&resolver->catalog, *entry);
}

static bool gather_generic(struct resolver *resolver)
{
    size_t count = 0;
    const struct generic_event *events = generic_list(&resolver->catalog_arena, &count);

    FOR_EACH (event, events, count) {
        const char *source = event->type == PERF_TYPE_HARDWARE   ? "hardware"
                             : event->type == PERF_TYPE_SOFTWARE ? "software"
                             : event->type == GENERIC_FIGURE     ? "scheduler"
                                                                 : "cache";

        if (!keep(&(struct event_entry){event->name, source, event->description, event->alias},
                  resolver))
            return false;
    }
    return count > 0;
}

/* Boxes and core types share their names, which are listed once. */
static bool gather_alias(struct resolver *resolver, struct pmu *pmu, const char *name,
                         struct string_pool *seen)
{
    struct arena *arena = &resolver->catalog_arena;
    struct generic_event generic;
    struct pmu_alias alias;
    const char *family = arena_strndup(arena, pmu->name, pmu_family_length(pmu->name));
    const bool bare = pmu->core && !generic_find(name, arena, &generic);
    struct event_entry entry = {
        .name = bare ? arena_strdup(arena, name)
                     : arena_printf(arena, "%s/%s/", pmu->core ? pmu->name : family, name),
        .source = pmu->core ? "cpu" : family,
        .alias = "",
    };

    if (arena->failed)
        return false;
    if (string_pool_find(seen, entry.name) ||
        !pmu_read_alias(&resolver->pmus, pmu, name, arena, &alias))
        return !arena->failed;
    entry.description =
        *alias.unit ? arena_printf(arena, "%s, in %s", alias.terms, alias.unit) : alias.terms;
    return string_pool_intern(seen, entry.name) && keep(&entry, resolver);
}

static bool gather_sysfs(struct resolver *resolver)
{
    AUTO(string_pool_free) struct string_pool seen = {0};
    bool ok = true;

    for (struct pmu *pmu = NULL; ok && (pmu = pmu_next(&resolver->pmus, "*", pmu));) {
        const struct name_list aliases = pmu_alias_names(&resolver->pmus, pmu);

        for (size_t i = 0; ok && i < aliases.count; i++)
            ok = gather_alias(resolver, pmu, aliases.names[i], &seen);
    }
    return ok && !pmu_table_failure(&resolver->pmus);
}

static bool gather_vendor(struct resolver *resolver)
{
    VECTOR_FOR_EACH (event, &resolver->vendor.events)
        if (!keep(&(struct event_entry){(*event)->name, "vendor", (*event)->description, ""},
                  resolver))
            return false;
    return true;
}

static bool gather_tracepoints(struct resolver *resolver)
{
    struct arena *arena = &resolver->catalog_arena;
    const struct tracefs *tracefs = lookup_tracefs(resolver);
    const struct name_list subsystems =
        tracefs ? tracefs_list(tracefs, arena, NULL) : (struct name_list){0};

    for (size_t s = 0; s < subsystems.count; s++) {
        /* These are the tracer's own record types, most of which perf cannot open. */
        if (strcmp(subsystems.names[s], "ftrace") == 0)
            continue;

        const struct name_list names = tracefs_list(tracefs, arena, subsystems.names[s]);
        for (size_t i = 0; i < names.count; i++) {
            const char *name = arena_printf(arena, "%s:%s", subsystems.names[s], names.names[i]);

            if (!keep(&(struct event_entry){name, "tracepoint", "", ""}, resolver))
                return false;
        }
    }
    return !arena->failed;
}

static bool gather(struct resolver *resolver)
{
    if (resolver->catalogued)
        return true;
    resolver->catalogued =
        gather_generic(resolver) && gather_sysfs(resolver) && gather_vendor(resolver) &&
        pfm_each(&resolver->catalog_arena, keep, resolver) && gather_tracepoints(resolver);
    if (!resolver->catalogued) {
        VECTOR_FREE(&resolver->catalog);
        arena_free(&resolver->catalog_arena);
    }
    return resolver->catalogued;
}

bool resolver_each(struct resolver *resolver, event_visitor *visit, void *context)
{
    if (!gather(resolver))
        return false;
    VECTOR_FOR_EACH (entry, &resolver->catalog)
        if (!visit(entry, context))
            return false;
    return true;
}

/* Case does not matter, nor which separator was typed. */
static int fold(char letter)
{
    return letter == '_' || letter == '.' || letter == ':' ? '-' : tolower((unsigned char)letter);
}

/* Insertions, deletions, replacements and swaps of neighbours; FAR if clearly above `most`. */
static size_t edit_distance(const char *a, const char *b, size_t most)
{
    const size_t a_length = strlen(a);
    const size_t b_length = strlen(b);
    size_t rows[3][MAX_COMPARED + 1];

    if (b_length > MAX_COMPARED || a_length > b_length + most || b_length > a_length + most)
        return FAR;
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];

        size_t least = row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            least = MIN(least, row[j]);
        }
        if (least > most)
            return FAR;
    }
    return rows[a_length % 3][b_length];
}

/* A slip of the fingers is nearer than a part of a longer name. */
static size_t remoteness(const char *typed, const char *name)
{
    const size_t length = strlen(typed);
    const size_t most = MIN(1 + length / 5, 4);
    const size_t distance = edit_distance(typed, name, most);

    if (distance <= most)
        return distance;
    return length >= 3 && strcasestr(name, typed) ? most + strlen(name) - length : FAR;
}

struct suggestions {
    const char *names[MAX_SUGGESTIONS];
    size_t scores[MAX_SUGGESTIONS];
    size_t count;
};

static void consider(struct suggestions *best, const char *name, size_t score)
{
    size_t place = best->count;

    while (place > 0 && best->scores[place - 1] > score)
        place--;
    if (score >= FAR || place == MAX_SUGGESTIONS)
        return;
    best->count = MIN(best->count + 1, MAX_SUGGESTIONS);
    for (size_t i = best->count - 1; i > place; i--) {
        best->names[i] = best->names[i - 1];
        best->scores[i] = best->scores[i - 1];
    }
    best->names[place] = name;
    best->scores[place] = score;
}

static struct suggestions nearest(struct resolver *resolver, const char *name)
{
    struct suggestions best = {0};
    char typed[MAX_COMPARED + 1];

    text_copy(typed, sizeof typed, name);
    typed[syntax_name_length(typed)] = '\0';

    /* Of "msr/tsx,name=t/u", compare "msr/tsx/". */
    char *slash = strchr(typed, '/');
    char *end = slash ? strpbrk(slash + 1, ",/") : NULL;
    if (end)
        memcpy(end, "/", sizeof "/");

    VECTOR_FOR_EACH (entry, &resolver->catalog) {
        const size_t by_name = remoteness(typed, entry->name);
        const size_t by_alias = *entry->alias ? remoteness(typed, entry->alias) : FAR;

        consider(&best, by_alias < by_name ? entry->alias : entry->name, MIN(by_name, by_alias));
    }
    while (best.count > 1 && best.scores[best.count - 1] > 2 * best.scores[0] + 1)
        best.count--;
    return best;
}

bool catalog_unknown(struct resolver *resolver, const char *name, struct error *err)
{
    const struct suggestions best =
        gather(resolver) ? nearest(resolver, name) : (struct suggestions){0};
    AUTO(buffer_free) struct buffer text = {0};

    for (size_t i = 0; i < best.count; i++)
        buffer_printf(&text, "%s%s",
                      i == 0               ? ""
                      : i + 1 < best.count ? ", "
                                           : " or ",
                      best.names[i]);
    error_unknown(err, "unknown event '%.200s'", name);
    if (best.count > 0)
        error_remedy(err, "did you mean %s?", buffer_text(&text));
    else if (strchr(name, '.') && resolver->vendor.events.count == 0)
        error_remedy(err, "give the vendor's names with --event-list, or see 'countertop list'");
    else
        error_remedy(err, "'countertop list' shows the names that this machine has");
    return false;
}
