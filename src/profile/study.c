#include "countertop/profile/study.h"

#include "countertop/base/embedded.h"
#include "countertop/base/file.h"
#include "countertop/base/text.h"
#include "countertop/event/set_builder.h"

#define DIRECTORY "studies/"
#define SUFFIX    ".ini"

struct study {
    const char *name;
    struct ini_file file; /* its first section describes it, and the others are the variants */
    size_t variant;       /* the last one that was looked at */
};

static const char *property(const struct study *study, const char *key)
{
    return ini_value(&study->file.sections.items[0], key);
}

static struct study *open_file(const struct embedded_file *file, struct error *err)
{
    const char *name = file->path + strlen(DIRECTORY);
    struct study *study = allocate_or_fail(sizeof *study, err);

    if (!study)
        return NULL;
    study->name = arena_strndup(&study->file.arena, name, strlen(name) - strlen(SUFFIX));
    if (!study->name)
        error_no_memory(err);
    else if (ini_add_text(&study->file, file->path, file->data, file->size, err))
        return study;
    study_close(study);
    return NULL;
}

bool study_each(set_visitor *visit, void *context)
{
    bool ok = true;

    for (size_t i = 0; ok && i < embedded_file_count; i++) {
        if (!text_after(embedded_files[i].path, DIRECTORY))
            continue;

        struct study *study = open_file(&embedded_files[i], IGNORE_ERROR);

        ok = study &&
             visit(&(struct set_entry){study->name, property(study, "description")}, context);
        study_close(study);
    }
    return ok;
}

static bool list_name(const struct set_entry *entry, void *context)
{
    struct buffer *names = context;

    buffer_printf(names, "%s%s", names->length ? ", " : "", entry->name);
    return true;
}

struct study *study_open(const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};

    const struct embedded_file *file =
        embedded_find(path_printf(DIRECTORY "%.40s" SUFFIX, name).text);
    if (file)
        return open_file(file, err);
    study_each(list_name, &names);
    error_usage(err, "there is no study named '%s'", name);
    error_remedy(err, "choose one of %s", buffer_text(&names));
    return NULL;
}

void study_close(struct study *study)
{
    if (study)
        ini_free(&study->file);
    free(study);
}

const char *study_table(const struct study *study)
{
    return property(study, "table");
}

bool study_wants_call_chains(const struct study *study)
{
    return ini_is(property(study, "call-chains"), "yes");
}

bool study_times_waits(const struct study *study)
{
    return ini_is(property(study, "waits"), "yes");
}

/* Several lines make one list. NULL when memory runs out. */
static const char *events_of(const struct ini_section *variant, struct arena *arena)
{
    const char *list = "";

    VECTOR_FOR_EACH (entry, &variant->entries)
        if (list && ini_is(entry->key, "events"))
            list = arena_printf(arena, "%s%s%s", list, *list ? "," : "", entry->value);
    return list;
}

bool study_next(struct study *study, struct resolver *resolver, struct selection *out,
                struct error *err)
{
    while (++study->variant < study->file.sections.count) {
        const struct ini_section *variant = &study->file.sections.items[study->variant];
        const char *events = events_of(variant, &study->file.arena);
        struct builder *builder = builder_open(resolver, out, NULL, err);
        bool holds = false;
        const bool ok = builder && (events || error_no_memory(err)) &&
                        builder_test(builder, variant, "when", true, &holds, err);

        builder_close(builder);
        if (!ok || (holds && resolver_has(resolver, events)))
            return ok && resolver_add(resolver, events, out, err);
    }
    error_fail(err, "the study '%s' needs %s", study->name, property(study, "needs"));
    return error_remedy(err, "virtual machines seldom have that; the studies default, flamegraph, "
                             "faults and off-cpu work anywhere");
}

bool study_select(const char *name, struct resolver *resolver, struct selection *out,
                  struct error *err)
{
    struct study *study = study_open(name, err);
    const bool ok = study && study_next(study, resolver, out, err);

    study_close(study);
    return ok;
}
