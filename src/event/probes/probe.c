/* Probes are events of the kernel's uprobe and kprobe PMUs. Unlike those made through tracefs, they
 * go with their descriptors. */
#include <string.h>

#include "event/lookup.h"
#include "event/probes/sites.h"

/* The PMUs' formats, which are part of the kernel's interface. */
enum {
    RETURN_BIT = 1,
    SEMAPHORE_SHIFT = 32,
};

/* True also if nobody can tell. */
static bool kernel_has_function(const char *name)
{
    const size_t length = strlen(name);
    AUTO(buffer_free) struct buffer symbols = {0};
    bool found = !procfs_read(&symbols, "/proc/kallsyms") || !symbols.length;

    /* A line is "ADDRESS TYPE NAME", and may go on with a tab and a module. */
    for (const char *at = buffer_text(&symbols); !found && (at = strstr(at, name)); at++)
        found = at - symbols.data >= 2 && at[-1] == ' ' && strchr("tTwW", at[-2]) &&
                strchr("\t\n", at[length]);
    return found;
}

static bool add_site(struct resolver *resolver, const struct written_probe *probe,
                     const char *target, struct probe_site site, struct draft *draft,
                     struct error *err)
{
    const char *name = probe->file ? "uprobe" : "kprobe";
    struct pmu *pmu = pmu_next(&resolver->pmus, name, NULL);
    const bool returns = probe->kind == PROBE_USER_RETURN || probe->kind == PROBE_KERNEL_RETURN;

    if (!pmu) {
        draft_refuse(draft, EVENT_UNSUPPORTED,
                     arena_printf(&resolver->scratch, "this kernel has no %ss", name),
                     probe->file ? "boot one with CONFIG_UPROBE_EVENTS"
                                 : "boot one with CONFIG_KPROBE_EVENTS");
        return true;
    }
    if (site.semaphore >> SEMAPHORE_SHIFT)
        return error_usage(err, "its semaphore lies too far into the file for the kernel");

    const struct perf_config config = {
        .type = pmu->type,
        .config = site.semaphore << SEMAPHORE_SHIFT | (returns ? RETURN_BIT : 0),
        .config2 = site.code,
        .probe = target ? string_pool_intern(&resolver->texts, target) : NULL,
    };
    return config.probe ? draft_add_part(draft, (struct draft_part){pmu, .config = config}, err)
                        : error_no_memory(err);
}

static bool add_in_kernel(struct resolver *resolver, const struct written_probe *probe,
                          struct draft *draft, struct error *err)
{
    if (kernel_has_function(probe->name))
        return add_site(resolver, probe, probe->name, (struct probe_site){0}, draft, err);
    error_unknown(err, "the kernel has no function '%.200s'", probe->name);
    return error_remedy(
        err, "it may be inlined, or its module not loaded; /proc/kallsyms has the names");
}

static bool add_in_file(struct resolver *resolver, const struct written_probe *probe,
                        struct draft *draft, struct error *err)
{
    struct probe_file file;
    AUTO(vector_free) probe_sites sites = {0};
    bool ok = probe_files_find(&resolver->probe_files, probe->file, &file, err) &&
              probe_sites_find(&file, probe, &sites, err);

    VECTOR_FOR_EACH (site, &sites)
        ok = ok && add_site(resolver, probe,
                            arena_printf(&resolver->scratch, "/proc/self/fd/%d", file.fd), *site,
                            draft, err);
    return ok;
}

enum lookup lookup_probe(struct resolver *resolver, const struct written_event *event,
                         struct draft *draft, struct error *err)
{
    struct arena *scratch = &resolver->scratch;
    struct written_probe probe;

    if (!syntax_parse_probe(scratch, event->head, &probe, err) ||
        !(probe.file ? add_in_file : add_in_kernel)(resolver, &probe, draft, err))
        return LOOKUP_FAILED;

    const bool returns = probe.kind == PROBE_USER_RETURN || probe.kind == PROBE_KERNEL_RETURN;
    draft->modifiers = arena_printf(scratch, "%s%s", probe.modifiers, event->modifiers);
    draft->spec.label.title = arena_printf(scratch, "%s%s", probe.name, returns ? "__return" : "");
    return LOOKUP_FOUND;
}
