/* The kernel's filters for tracepoints and probes. Only the kernel knows their whole language, so
 * it is asked; and as it does not say what it disliked, we say what there is. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "countertop/base/text.h"
#include "countertop/event/resolver.h"
#include "countertop/kernel/kernel.h"
#include "event/lookup.h"

enum {
    MAX_FILTER_BYTES = 4095
};

const char *filter_join(struct arena *arena, const char *first, const char *second)
{
    return first && second ? arena_printf(arena, "(%s) && (%s)", first, second) : first ?: second;
}

/* Of a line such as "field:char comm[16];". */
static void add_field_name(struct buffer *out, const char *declaration)
{
    const char *end = strchrnul(declaration, ';');
    const char *bracket = memrchr(declaration, '[', (size_t)(end - declaration));

    if (bracket && end[-1] == ']')
        end = bracket;

    const char *name = end;
    while (name > declaration && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    if (!text_after(name, "common_"))
        buffer_printf(out, "%.*s, ", (int)(end - name), name);
}

static bool refuse_filter(struct resolver *resolver, const struct draft *draft, struct error *err)
{
    const struct tracepoint *tracepoint = &draft->tracepoint;
    AUTO(buffer_free) struct buffer format = {0};
    AUTO(buffer_free) struct buffer fields = {0};

    if (tracepoint->name)
        tracefs_read(lookup_tracefs(resolver), &format, "%s/%s/format", tracepoint->subsystem,
                     tracepoint->name);
    for (const char *at = buffer_text(&format); (at = strstr(at, "\tfield:")); at++)
        add_field_name(&fields, at);
    error_usage(err, "the kernel rejects the filter '%.200s'", draft->spec.label.filter);
    return error_remedy(err, "%s fields are %scommon_pid, comm and cpu",
                        tracepoint->name ? "its" : "a probe has no arguments: its",
                        buffer_text(&fields));
}

/* Where the event itself does not open, whoever counts it will say why. */
static bool is_rejected(struct perf_config config)
{
    config.exclude_kernel = config.exclude_hv = true;
    config.precise_ip = 0;

    union perf_attr attr = perf_attr_from(&config);
    attr.fields.disabled = true;

    const int fd = linux_kernel.open(&attr, (struct perf_target){.cpu = -1, .group_fd = -1});
    if (fd < 0)
        return false;

    const int result = linux_kernel.set_filter(fd, config.filter);
    linux_kernel.close(fd);
    return result < 0 && result != -ENOMEM;
}

bool draft_apply_filter(struct resolver *resolver, struct draft *draft, struct error *err)
{
    const char *filter = draft->spec.label.filter;

    if (!filter || !draft->parts.count)
        return true;
    if (!perf_is_trace_event(&draft->parts.items->config)) {
        error_usage(err, "only a tracepoint or a probe can be filtered");
        return error_remedy(err, "put --event-filter right after one; --filter chooses rows");
    }
    if (strlen(filter) > MAX_FILTER_BYTES)
        return error_usage(err, "its filter is over the limit of %d bytes", MAX_FILTER_BYTES);
    filter = string_pool_intern(&resolver->texts, filter);
    if (!filter)
        return error_no_memory(err);
    VECTOR_FOR_EACH (part, &draft->parts)
        part->config.filter = filter;
    return (*filter && !is_rejected(draft->parts.items->config)) ||
           refuse_filter(resolver, draft, err);
}
