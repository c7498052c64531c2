#include "format/json_holdups.h"

#include "countertop/base/json_emit.h"

static void put_limit(struct buffer *out, const struct cpu_limit *limit, bool counted)
{
    emit_open(out, NULL, '{');
    emit_text(out, "cgroup", limit->cgroup);
    emit_u64(out, "quota_ns", limit->quota_ns);
    emit_u64(out, "period_ns", limit->period_ns);
    if (counted) {
        emit_u64(out, "throttled_ns", limit->throttled_ns);
        emit_u64(out, "throttled_total_ns", limit->throttled_total_ns);
    }
    buffer_putc(out, '}');
}

static void put_holdup(struct buffer *out, const struct holdup *holdup)
{
    emit_open(out, NULL, '{');
    emit_i64(out, "tid", holdup->tid);
    emit_i64(out, "pid", holdup->pid);
    emit_text(out, "cgroup", holdup->cgroup);
    emit_text_if_any(out, "limit", holdup->limit);
    emit_text_if_any(out, "function", holdup->function);
    buffer_putc(out, '}');
}

void put_holdups(struct buffer *out, const struct frame *frame)
{
    if (frame->limit_count) {
        const bool counted = schema_find_figure(frame->schema, FIGURE_THROTTLED_TIME) >= 0;

        emit_open(out, "limits", '[');
        for (size_t i = 0; i < frame->limit_count; i++)
            put_limit(out, &frame->limits[i], counted);
        buffer_putc(out, ']');
    }
    if (frame->holdup_count) {
        emit_open(out, "holdups", '[');
        for (size_t i = 0; i < frame->holdup_count; i++)
            put_holdup(out, &frame->holdups[i]);
        buffer_putc(out, ']');
    }
}

void input_holdups(struct json_input *in, const json_t *root, struct frame *frame)
{
    const json_t *limits = input_objects(in, root, "limits", MAX_CPU_LIMITS);
    const json_t *holdups = input_objects(in, root, "holdups", MAX_HOLDUPS);
    struct arena *arena = &frame->arena;

    if (!limits && !holdups)
        return;
    frame->limits = ARENA_NEW(arena, struct cpu_limit, json_array_size(limits));
    frame->holdups = ARENA_NEW(arena, struct holdup, json_array_size(holdups));
    for (size_t i = 0; frame->limits && i < json_array_size(limits); i++) {
        const json_t *limit = json_array_get(limits, i);

        frame->limits[frame->limit_count++] = (struct cpu_limit){
            .cgroup = input_text(in, limit, "cgroup", arena),
            .quota_ns = input_u64(in, limit, "quota_ns", 0),
            .period_ns = input_u64(in, limit, "period_ns", 0),
            .throttled_ns = input_u64(in, limit, "throttled_ns", 0),
            .throttled_total_ns = input_u64(in, limit, "throttled_total_ns", 0),
        };
    }
    for (size_t i = 0; frame->holdups && i < json_array_size(holdups); i++) {
        const json_t *holdup = json_array_get(holdups, i);

        frame->holdups[frame->holdup_count++] = (struct holdup){
            .tid = (int32_t)input_id(in, holdup, "tid", INT32_MAX),
            .pid = (int32_t)input_id(in, holdup, "pid", INT32_MAX),
            .cgroup = input_text(in, holdup, "cgroup", arena),
            .limit = input_text(in, holdup, "limit", arena),
            .function = input_text(in, holdup, "function", arena),
        };
    }
}
