#include "countertop/kernel/pmu.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"

/* A file that we could not afford to read must not pass for one that is not there. */
static void note_failure(struct pmu_table *table)
{
    if (is_shortage(errno))
        table->failure = errno;
}

static struct name_list list_directory(struct pmu_table *table, const char *pmu, const char *name)
{
    errno = 0;
    const struct name_list list = sysfs_list(&table->arena, SYSFS_PMUS "/%s/%s", pmu, name);

    if (list.count == 0)
        note_failure(table);
    return list;
}

static void list_pmus(struct pmu_table *table)
{
    if (table->listed)
        return;
    table->listed = true;

    const struct name_list list = list_directory(table, ".", "");
    table->pmus = ARENA_NEW(&table->arena, struct pmu, list.count);
    table->count = table->pmus ? list.count : 0;
    for (size_t i = 0; i < table->count; i++)
        table->pmus[i].name = list.names[i];
}

/* Alder Lake and its heirs have a PMU for each core type, even one that they lack or that firmware
 * has disabled. A type whose CPUs are only offline keeps the formats that it got at boot. */
bool pmu_is_phantom(const char *name)
{
    struct cpuset cpus;

    return text_after(name, "cpu_") && sysfs_read_cpus(&cpus, SYSFS_PMUS "/%s/cpus", name) &&
           !cpuset_count(&cpus) && !sysfs_exists(SYSFS_PMUS "/%s/format/offcore_rsp", name);
}

static bool probe(struct pmu_table *table, struct pmu *pmu)
{
    int64_t type = 0;

    if (pmu->probed)
        return pmu->usable;
    pmu->probed = true;
    errno = 0;
    if (!sysfs_read_number(&type, SYSFS_PMUS "/%s/type", pmu->name) || type < 0 ||
        type > UINT32_MAX) {
        note_failure(table);
        return false;
    }
    pmu->type = (uint32_t)type;
    pmu->core = strcmp(pmu->name, "cpu") == 0 || strcmp(pmu->name, "cpum_cf") == 0 ||
                strcmp(pmu->name, "cpu_core") == 0 || strcmp(pmu->name, "cpu_atom") == 0 ||
                sysfs_exists(SYSFS_PMUS "/%s/cpus", pmu->name);
    pmu->shared = !pmu->core && sysfs_exists(SYSFS_PMUS "/%s/cpumask", pmu->name);
    pmu->usable = !pmu_is_phantom(pmu->name);
    return pmu->usable;
}

static const char *without_uncore(const char *name)
{
    return strncasecmp(name, "uncore_", strlen("uncore_")) == 0 ? name + strlen("uncore_") : name;
}

size_t pmu_family_length(const char *name)
{
    const char *last = strrchr(name, '_');

    /* Some Arm drivers number their boxes by address, in hex. */
    if (!last || last == name || last[1 + strspn(last + 1, "0123456789abcdef")] != '\0' ||
        !strpbrk(last, "0123456789") || (!isdigit((unsigned char)last[1]) && strlen(last) <= 4))
        return strlen(name);
    return (size_t)(last - name);
}

bool pmu_in_family(const char *name, const char *family)
{
    name = without_uncore(name);
    family = without_uncore(family);

    const size_t length = strlen(family);
    return strncasecmp(name, family, length) == 0 &&
           (name[length] == '\0' || pmu_family_length(name) == length);
}

static bool matches(struct pmu_table *table, struct pmu *pmu, const char *pattern)
{
    /* A server has hundreds of uncore boxes, which are not worth a look. */
    if (strcasecmp(pattern, "cpu") == 0)
        return without_uncore(pmu->name) == pmu->name && probe(table, pmu) && pmu->core;
    if (strpbrk(pattern, "*?["))
        return (fnmatch(pattern, pmu->name, FNM_CASEFOLD) == 0 ||
                fnmatch(pattern, without_uncore(pmu->name), FNM_CASEFOLD) == 0) &&
               probe(table, pmu);
    return pmu_in_family(pmu->name, pattern) && probe(table, pmu);
}

struct pmu *pmu_next(struct pmu_table *table, const char *pattern, const struct pmu *after)
{
    list_pmus(table);

    /* A PMU's own name means that PMU alone. */
    if (after && strcasecmp(after->name, pattern) == 0)
        return NULL;
    for (size_t i = 0; !after && i < table->count; i++)
        if (strcasecmp(table->pmus[i].name, pattern) == 0)
            return probe(table, &table->pmus[i]) ? &table->pmus[i] : NULL;

    for (size_t i = after ? (size_t)(after - table->pmus) + 1 : 0; i < table->count; i++)
        if (matches(table, &table->pmus[i], pattern))
            return &table->pmus[i];
    return NULL;
}

size_t pmu_count(struct pmu_table *table, const char *pattern)
{
    size_t count = 0;

    for (const struct pmu *pmu = NULL; (pmu = pmu_next(table, pattern, pmu));)
        count++;
    return count;
}

const struct cpuset *pmu_cpus(struct pmu_table *table, struct pmu *pmu)
{
    struct cpuset cpus;

    if (pmu->cpus || !pmu->probed || !(pmu->core || pmu->shared))
        return pmu->cpus;
    errno = 0;
    if (!sysfs_read_cpus(&cpus, SYSFS_PMUS "/%s/%s", pmu->name, pmu->core ? "cpus" : "cpumask")) {
        note_failure(table);
        return NULL;
    }
    if (!table->has_masks)
        table->has_masks = sysfs_read_cpus(&table->online, SYSFS_CPUS "/online");
    pmu->cpus = arena_copy(&table->arena, &cpus, 1, sizeof cpus);
    return pmu->cpus;
}

void pmu_table_refresh(struct pmu_table *table)
{
    struct cpuset online;

    if (!table->has_masks || !sysfs_read_cpus(&online, SYSFS_CPUS "/online") ||
        cpuset_equal(&online, &table->online))
        return;
    table->has_masks = false;
    for (size_t i = 0; i < table->count; i++)
        table->pmus[i].cpus = NULL;
}

bool pmu_format_parse(const char *text, struct pmu_format *out)
{
    const char *cursor = text_after(text, "config");

    if (!cursor)
        return false;
    out->word = *cursor >= '1' && *cursor <= '3' ? (unsigned)(*cursor++ - '0') : 0;
    out->mask = 0;
    for (char separator = ':'; *cursor == separator; separator = ',') {
        uint64_t first = 0;

        cursor++;
        if (!number_scan(&cursor, &first))
            return false;

        uint64_t last = first;
        if (*cursor == '-') {
            cursor++;
            if (!number_scan(&cursor, &last))
                return false;
        }
        if (first > last || last > 63)
            return false;
        out->mask |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
    }
    return *cursor == '\0' && out->mask != 0;
}

static bool read_file(struct pmu_table *table, struct buffer *out, const struct pmu *pmu,
                      const char *directory, const char *name, const char *suffix)
{
    if (sysfs_read(out, SYSFS_PMUS "/%s/%s/%s%s", pmu->name, directory, name, suffix))
        return true;
    note_failure(table);
    return false;
}

const struct pmu_format *pmu_formats(struct pmu_table *table, struct pmu *pmu, size_t *count)
{
    if (pmu->probed && !pmu->formats_read) {
        const struct name_list list = list_directory(table, pmu->name, "format");
        struct pmu_format *formats = ARENA_NEW(&table->arena, struct pmu_format, list.count);
        AUTO(buffer_free) struct buffer text = {0};

        for (size_t i = 0; formats && i < list.count; i++)
            if (read_file(table, &text, pmu, "format", list.names[i], "") &&
                pmu_format_parse(buffer_text(&text), &formats[pmu->format_count]))
                formats[pmu->format_count++].name = list.names[i];
        pmu->formats = formats;
        pmu->formats_read = true;
    }
    *count = pmu->format_count;
    return pmu->formats;
}

const struct pmu_format *pmu_find_format(struct pmu_table *table, struct pmu *pmu, const char *name)
{
    size_t count = 0;
    const struct pmu_format *formats = pmu_formats(table, pmu, &count);

    return FIND(format, formats, count, strcasecmp(format->name, name) == 0);
}

static bool describes_another_file(const char *name)
{
    return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") ||
           text_ends_with(name, ".per-pkg") || text_ends_with(name, ".snapshot");
}

struct name_list pmu_alias_names(struct pmu_table *table, struct pmu *pmu)
{
    if (pmu->probed && !pmu->aliases_read) {
        const struct name_list list = list_directory(table, pmu->name, "events");

        pmu->aliases.names = list.names;
        for (size_t i = 0; i < list.count; i++)
            if (!describes_another_file(list.names[i]))
                list.names[pmu->aliases.count++] = list.names[i];
        pmu->aliases_read = true;
    }
    return pmu->aliases;
}

static const char *alias_spelling(struct pmu_table *table, struct pmu *pmu, const char *name)
{
    const struct name_list list = pmu_alias_names(table, pmu);

    for (size_t i = 0; i < list.count; i++)
        if (strcasecmp(list.names[i], name) == 0)
            return list.names[i];
    return NULL;
}

bool pmu_has_alias(struct pmu_table *table, struct pmu *pmu, const char *name)
{
    return alias_spelling(table, pmu, name) != NULL;
}

static bool read_flag(struct pmu_table *table, struct buffer *text, const struct pmu *pmu,
                      const char *alias, const char *suffix)
{
    return read_file(table, text, pmu, "events", alias, suffix) &&
           strcmp(buffer_text(text), "0") != 0;
}

bool pmu_read_alias(struct pmu_table *table, struct pmu *pmu, const char *name, struct arena *arena,
                    struct pmu_alias *out)
{
    AUTO(buffer_free) struct buffer text = {0};

    name = alias_spelling(table, pmu, name);
    *out = (struct pmu_alias){.name = name, .unit = "", .scale = 1};

    if (!name || !read_file(table, &text, pmu, "events", name, ""))
        return false;
    out->terms = arena_strdup(arena, buffer_text(&text));
    if (read_file(table, &text, pmu, "events", name, ".unit"))
        out->unit = arena_strdup(arena, buffer_text(&text));
    out->per_package = read_flag(table, &text, pmu, name, ".per-pkg");
    out->snapshot = read_flag(table, &text, pmu, name, ".snapshot");
    return !arena->failed &&
           (!read_file(table, &text, pmu, "events", name, ".scale") ||
            (number_parse_real(buffer_text(&text), &out->scale) && out->scale > 0));
}

int pmu_table_failure(const struct pmu_table *table)
{
    return table->arena.failed ? ENOMEM : table->failure;
}

void pmu_table_retry(struct pmu_table *table)
{
    *table = (struct pmu_table){.arena = table->arena};
    table->arena.failed = false;
}

void pmu_table_free(struct pmu_table *table)
{
    arena_free(&table->arena);
    *table = (struct pmu_table){0};
}
