/* The payload is the start of a trace-cmd file, version 0.6. */
#include <errno.h>
#include <unistd.h>

#include "countertop/kernel/tracefs.h"
#include "profile/perf_data/append.h"
#include "profile/record/describe.h"

static bool append_file(const struct tracefs *tracefs, const char *path, struct buffer *out,
                        struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    const bool ok = tracefs_read(tracefs, &text, "%s", path) ||
                    error_system(err, errno, "cannot read %s in tracefs", path);

    /* perf's parser needs the newline that ends the last line. */
    if (text.length && text.data[text.length - 1] != '\n')
        buffer_putc(&text, '\n');
    append_u64(out, text.length);
    buffer_add(out, buffer_text(&text), text.length);
    return ok;
}

/* An event is usually named after its tracepoint, which saves a search through them all. */
static bool identify(const struct tracefs *tracefs, const struct sampling_event *event,
                     struct arena *arena, struct tracepoint *out)
{
    const char *colon = strchrnul(event->name, ':');
    const char *name = colon + (*colon != '\0');
    uint64_t id;

    out->subsystem = arena_strndup(arena, event->name, (size_t)(colon - event->name));
    out->name = arena_strndup(arena, name, strcspn(name, ":#"));
    return !arena->failed && ((tracefs_id(tracefs, *out, &id) && id == event->attr.fields.config) ||
                              tracefs_find_id(tracefs, event->attr.fields.config, arena, out));
}

/* Each stands as a subsystem of its own. */
static bool append_tracepoint(const struct tracefs *tracefs, const struct sampling_event *event,
                              struct buffer *out, struct error *err)
{
    AUTO(arena_free) struct arena scratch = {0};
    struct tracepoint found;
    const char *path = identify(tracefs, event, &scratch, &found)
                           ? arena_printf(&scratch, "%s/%s/format", found.subsystem, found.name)
                           : NULL;

    if (path) {
        append_text(out, found.subsystem);
        append_u32(out, 1);
    }

    return path ? append_file(tracefs, path, out, err)
                : error_fail(err, "cannot find %s in tracefs", event->name);
}

static bool is_tracepoint(const struct sampling_event *event)
{
    return event->attr.fields.type == PERF_TYPE_TRACEPOINT;
}

static bool append_payload(const struct tracefs *tracefs, const struct sampling_plan *plan,
                           uint32_t count, struct buffer *out, struct error *err)
{
    static const char *const headers[] = {"header_page", "header_event"};

    append_text(out, "\x17\x08\x44tracing0.6");
    buffer_putc(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    buffer_putc(out, sizeof(long));
    append_u32(out, (uint32_t)sysconf(_SC_PAGESIZE));
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        append_text(out, headers[i]);
        if (!append_file(tracefs, headers[i], out, err))
            return false;
    }
    append_u32(out, 0); /* formats of ftrace's own */
    append_u32(out, count);
    VECTOR_FOR_EACH (event, &plan->events)
        if (is_tracepoint(event) && !append_tracepoint(tracefs, event, out, err))
            return false;
    append_u32(out, 0); /* kallsyms */
    append_u32(out, 0); /* printk formats */
    append_u64(out, 0); /* saved command lines */
    append_padding(out);
    return !out->failed || error_no_memory(err);
}

bool describe_tracepoints(const struct sampling_plan *plan, struct buffer *out, struct error *err)
{
    struct tracefs tracefs;
    AUTO(buffer_free) struct buffer payload = {0};
    uint32_t count = 0;

    VECTOR_FOR_EACH (event, &plan->events)
        count += is_tracepoint(event);
    if (!count)
        return true;

    const bool ok =
        tracefs_open(&tracefs, err) && append_payload(&tracefs, plan, count, &payload, err);
    if (ok) {
        const size_t start = append_begin(out, RECORD_TRACING_DATA, 0);

        append_u32(out, (uint32_t)payload.length);
        append_end(out, start);
        buffer_add(out, payload.data, payload.length);
    }
    tracefs_close(&tracefs);
    return ok;
}
