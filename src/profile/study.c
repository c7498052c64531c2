#include "countertop/profile/study.h"

#include <regex.h>
#include <stdio.h>

#include "countertop/base/embedded.h"
#include "countertop/base/text.h"
#include "countertop/event/ini.h"
#include "countertop/kernel/pmu.h"
#include "countertop/kernel/sysfs.h"

#define DIRECTORY "studies/"
#define SUFFIX    ".ini"

/* NULL if the key is not there. Several lines of one key make a list. */
static const char *value_of(const struct ini_section *section, const char *key, struct arena *arena)
{
    const char *value = NULL;

    VECTOR_FOR_EACH (entry, &section->entries)
        if (ini_is(entry->key, key))
            value = arena_printf(arena, "%s%s%s", value ?: "", value ? "," : "", entry->value);
    return value;
}

static void take_section(const struct ini_section *section, struct arena *arena, struct study *out)
{
    if (!*section->kind) {
        out->description = value_of(section, "description", arena);
        out->needs = value_of(section, "needs", arena);
        out->table = value_of(section, "table", arena);
        out->call_chains = ini_is(ini_value(section, "call-chains"), "yes");
    } else if (out->way_count < MAX_STUDY_WAYS) {
        out->ways[out->way_count++] = (struct study_way){
            .events = value_of(section, "events", arena),
            .pmu = value_of(section, "pmu", arena),
            .has = value_of(section, "has", arena),
            .cpu = value_of(section, "cpu", arena),
            .precise = value_of(section, "precise", arena),
        };
    }
}

static bool parse(const struct embedded_file *file, struct arena *arena, struct study *out,
                  struct error *err)
{
    const char *name = file->path + strlen(DIRECTORY);
    struct ini_file ini = {0};
    const bool ok = ini_add_text(&ini, file->path, file->data, file->size, err);

    *out = (struct study){.name = arena_strndup(arena, name, strlen(name) - strlen(SUFFIX))};
    VECTOR_FOR_EACH (section, &ini.sections)
        take_section(section, arena, out);
    ini_free(&ini);
    return ok && (!arena->failed || error_no_memory(err));
}

bool study_each(study_visitor *visit, void *context)
{
    struct arena scratch = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < embedded_file_count; i++) {
        struct study study;
        struct error ignored;

        if (text_after(embedded_files[i].path, DIRECTORY))
            ok = parse(&embedded_files[i], &scratch, &study, &ignored) &&
                 visit(&(struct study_entry){study.name, study.description}, context);
    }
    arena_free(&scratch);
    return ok;
}

static bool list_name(const struct study_entry *entry, void *context)
{
    struct buffer *names = context;

    buffer_printf(names, "%s%s", names->length ? ", " : "", entry->name);
    return true;
}

bool study_find(const char *name, struct arena *arena, struct study *out, struct error *err)
{
    struct buffer names = {0};
    char path[64];

    snprintf(path, sizeof path, DIRECTORY "%.40s" SUFFIX, name);

    const struct embedded_file *file = embedded_find(path);
    if (file)
        return parse(file, arena, out, err);
    study_each(list_name, &names);
    error_usage(err, "there is no study named '%s'", name);
    error_remedy(err, "choose one of %s", buffer_text(&names));
    buffer_free(&names);
    return false;
}

static bool starts_like(const char *text, const char *pattern)
{
    regex_t compiled;
    regmatch_t match;

    if (regcomp(&compiled, pattern, REG_EXTENDED) != 0)
        return false;

    const bool found = regexec(&compiled, text, 1, &match, 0) == 0 && match.rm_so == 0;
    regfree(&compiled);
    return found;
}

static bool fits(const struct study_way *way, struct resolver *resolver)
{
    int64_t precision;

    if (way->pmu && !pmu_next(resolver_pmus(resolver), way->pmu, NULL))
        return false;
    if (way->has && !sysfs_exists(SYSFS_PMUS "/%s", way->has))
        return false;
    if (way->precise &&
        sysfs_read_number(&precision, SYSFS_PMUS "/%s/caps/max_precise", way->precise) &&
        !precision)
        return false;
    return (!way->cpu || starts_like(resolver_cpu_id(resolver), way->cpu)) &&
           resolver_has(resolver, way->events);
}

bool study_select_way(const struct study *study, size_t *way, struct resolver *resolver,
                      struct selection *out, struct error *err)
{
    for (; *way < study->way_count; ++*way)
        if (fits(&study->ways[*way], resolver))
            return resolver_add(resolver, study->ways[*way].events, out, err);
    error_fail(err, "the study '%s' needs %s", study->name, study->needs);
    return error_remedy(err, "virtual machines seldom have that; the studies default, flamegraph "
                             "and faults work anywhere");
}

bool study_select(const char *name, struct resolver *resolver, struct selection *out,
                  struct error *err)
{
    struct arena scratch = {0};
    struct study study = {0};
    size_t way = 0;
    const bool ok = study_find(name, &scratch, &study, err) &&
                    study_select_way(&study, &way, resolver, out, err);

    arena_free(&scratch);
    return ok;
}
