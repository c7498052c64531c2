#include "countertop/frame/schema.h"

#include <string.h>
#include <strings.h>

#include "countertop/base/buffer.h"
#include "countertop/base/text.h"

const char *const event_state_names[EVENT_STATE_COUNT] = {
    [EVENT_ENABLED] = "enabled",           [EVENT_DISABLED] = "disabled",
    [EVENT_UNSUPPORTED] = "unsupported",   [EVENT_DENIED] = "denied",
    [EVENT_UNAUTHORIZED] = "unauthorized",
};

const char *const count_source_names[SOURCE_COUNT] = {"", "perf", "bpf", "proc", "cgroup"};

const char *const engine_names[ENGINE_KIND_COUNT] = {
    [ENGINE_AUTO] = "auto", [ENGINE_BPF] = "bpf",   [ENGINE_TASKS] = "tasks",
    [ENGINE_PROC] = "proc", [ENGINE_NONE] = "none",
};

struct schema *schema_new(void)
{
    struct arena arena = {0};
    struct schema *schema = ARENA_NEW(&arena, struct schema, 1);

    if (!schema)
        return NULL;
    atomic_init(&schema->references, 1);
    schema->arena = arena;
    schema->host = schema->kernel = schema->command_line = schema->scope = "";
    schema->engine = ENGINE_NONE;
    return schema;
}

struct schema *schema_borrow(const struct schema *schema)
{
    /* Not a plain assignment: another thread may be changing the reference count. */
    const size_t start = offsetof(struct schema, host);
    struct schema *copy = schema_new();

    if (!copy)
        return NULL;
    memcpy((char *)copy + start, (const char *)schema + start, sizeof *schema - start);
    copy->basis = schema_ref(schema);
    return copy;
}

const struct schema *schema_ref(const struct schema *schema)
{
    atomic_fetch_add_explicit(&UNCONST(struct schema, schema)->references, 1, memory_order_relaxed);
    return schema;
}

void schema_unref(const struct schema *schema)
{
    struct schema *owned = UNCONST(struct schema, schema);

    if (!owned || atomic_fetch_sub_explicit(&owned->references, 1, memory_order_acq_rel) != 1)
        return;
    schema_unref(owned->basis);
    arena_free(&owned->arena);
}

int schema_find_event(const struct schema *schema, const char *name)
{
    int found = -1;

    for (size_t i = schema->event_count; i--;) {
        if (strcmp(schema->events[i].label.name, name) == 0)
            return (int)i;
        if (strcasecmp(schema->events[i].label.name, name) == 0)
            found = (int)i;
    }
    return found;
}

int schema_find_figure(const struct schema *schema, enum figure_kind figure)
{
    for (size_t i = 0; i < schema->event_count; i++)
        if (schema->events[i].label.figure == figure)
            return (int)i;
    return -1;
}

const char *schema_copy_text(struct arena *arena, const char *text)
{
    AUTO(buffer_free) struct buffer repaired = {0};

    if (!text || !*text)
        return "";
    if (!utf8_valid(text)) {
        text_repair(&repaired, text);
        text = buffer_text(&repaired);
        arena->failed |= repaired.failed;
    }

    return arena_strdup(arena, text) ?: "";
}

struct event_label event_label_copy(struct arena *arena, const struct event_label *label)
{
    struct event_label copy = *label;

    copy.name = schema_copy_text(arena, label->name);
    copy.title = schema_copy_text(arena, label->title);
    copy.filter = schema_copy_text(arena, label->filter);
    copy.family = schema_copy_text(arena, label->family);
    copy.unit = schema_copy_text(arena, label->unit);
    copy.scale = label->scale == 0 ? 1 : label->scale;
    return copy;
}

struct metric_label metric_label_copy(struct arena *arena, const struct metric_label *label)
{
    struct metric_label copy = *label;

    copy.name = schema_copy_text(arena, label->name);
    copy.title = schema_copy_text(arena, label->title);
    copy.formula = schema_copy_text(arena, label->formula);
    copy.threshold = schema_copy_text(arena, label->threshold);
    copy.node.parent = schema_copy_text(arena, label->node.parent);
    copy.node.origin = schema_copy_text(arena, label->node.origin);
    copy.node.locate = schema_copy_text(arena, label->node.locate);
    copy.node.meaning = schema_copy_text(arena, label->node.meaning);
    copy.unit = schema_copy_text(arena, label->unit);
    copy.scale = label->scale == 0 ? 1 : label->scale;
    return copy;
}
