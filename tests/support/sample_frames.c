#include "support/sample_frames.h"

#include <string.h>

#include "countertop/format/json.h"
#include "countertop/frame/metric.h"

static const char *const texts[] = {
    "",     "web: main", "(sd-x)", ":-) 1 2 3", "a\nb\tc\r", "\033[2J\177",         "q\"u,o\\te",
    "=1+1", "{[",        "é日本",  "😀",         "\xc2\x9b",  "9223372036854775808",
};

static const char *any_text(struct prng *prng)
{
    return texts[prng_below(prng, COUNT_OF(texts))];
}

static bool any_bool(struct prng *prng)
{
    return prng_below(prng, 2);
}

static uint64_t any_number(struct prng *prng)
{
    static const uint64_t edges[] = {0, 1, INT64_MAX, (uint64_t)INT64_MAX + 1, UINT64_MAX};

    if (any_bool(prng))
        return edges[prng_below(prng, COUNT_OF(edges))];
    return prng_next(prng) >> prng_below(prng, 64);
}

static int32_t any_id(struct prng *prng)
{
    return (int32_t)prng_below(prng, 8) - 1;
}

static struct event_info any_event(struct prng *prng, struct schema *schema, size_t index)
{
    const struct event_label label = {
        .name = index ? arena_printf(&schema->arena, "%s%zu", any_text(prng), index) : "cs",
        .title = any_text(prng),
        .family = any_text(prng),
        .filter = any_text(prng),
        .unit = any_text(prng),
        .scale = any_bool(prng) ? 1 : 0x1p-32,
        .level = any_bool(prng),
        .shared = any_bool(prng),
        .hidden = any_bool(prng),
    };

    return (struct event_info){
        .label = label,
        .state = (enum event_state)prng_below(prng, EVENT_STATE_COUNT),
        .reason = any_text(prng),
        .remedy = any_text(prng),
        .user_only = any_bool(prng),
        .thread_slot = any_bool(prng) ? (int32_t)schema->split_count++ : NOT_SPLIT,
    };
}

const struct schema *random_schema(struct prng *prng)
{
    struct schema *schema = schema_new();
    struct error err;

    assert_non_null(schema);
    schema->host = any_text(prng);
    schema->kernel = any_text(prng);
    schema->command_line = any_text(prng);
    schema->scope = any_text(prng);
    schema->engine = (enum engine_kind)(1 + prng_below(prng, ENGINE_KIND_COUNT - 1));
    schema->delay_ns = any_number(prng);
    schema->topology = (struct topology){ARENA_NEW(&schema->arena, struct cpu_place, 3), 3};
    for (int32_t i = 0; i < 3; i++)
        schema->topology.cpus[i] =
            (struct cpu_place){2 * i, any_id(prng), any_id(prng), any_id(prng), any_text(prng)};
    schema->event_count = 1 + prng_below(prng, 5);
    schema->events = ARENA_NEW(&schema->arena, struct event_info, schema->event_count);
    for (size_t i = 0; i < schema->event_count; i++)
        schema->events[i] = any_event(prng, schema, i);
    schema->metric_count = prng_below(prng, 2);
    schema->metrics = ARENA_NEW(&schema->arena, struct metric_info, 1);
    schema->metrics[0] = (struct metric_info){
        .label = {"third", any_text(prng), "cs / 3", any_text(prng), 0.1, any_bool(prng)},
        .after_events = 1,
    };
    assert_true(metrics_bind(schema, &err));
    return schema;
}

static struct count any_count(struct prng *prng)
{
    struct count count = {
        .quality = (enum quality)prng_below(prng, 4),
        .total_quality = (enum quality)prng_below(prng, 4),
    };

    if (count.quality != QUALITY_ABSENT) {
        count.enabled_ns = any_number(prng);
        count.running_ns = any_number(prng);
    }
    if (quality_has_value(count.quality)) {
        count.delta = any_number(prng);
        count.raw = any_number(prng);
    }
    if (quality_has_value(count.total_quality)) {
        count.total = any_number(prng);
        count.raw_total = any_number(prng);
    }
    return count;
}

static struct row any_row(struct prng *prng, struct frame *frame, enum row_shape shape)
{
    const struct schema *schema = frame->schema;
    struct row row = {.narrow = shape == ROW_NARROW};

    if (prng_below(prng, 4))
        assert_true(row_init(&row, shape, schema, &frame->arena));
    row.busy = any_count(prng);
    row.socket = any_id(prng);
    for (size_t i = 0; row.counts && i < (row.narrow ? schema->split_count : schema->event_count);
         i++) {
        row.counts[i] = any_count(prng);
        if (row.lifetimes && row.counts[i].total_quality != QUALITY_ABSENT)
            row.lifetimes[i] = (struct lifetime){any_number(prng), any_number(prng),
                                                 any_number(prng), any_number(prng) | 1};
    }
    return row;
}

static struct thread_row *any_threads(struct prng *prng, struct frame *frame, size_t *count)
{
    struct thread_row *threads = ARENA_NEW(&frame->arena, struct thread_row, 3);

    *count = prng_below(prng, 4);
    for (size_t i = 0; i < *count; i++) {
        threads[i] = (struct thread_row){
            .row = any_row(prng, frame, ROW_NARROW),
            .who.tid = any_id(prng),
            .who.pid = any_id(prng),
            .who.start_ns = any_number(prng),
            .who.uid = (uint32_t)(any_id(prng) - 1),
            .who.cpu = any_id(prng),
            .who.comm = any_text(prng),
            .who.process = any_text(prng),
            .who.user = any_text(prng),
            .who.cgroup = any_text(prng),
            .who.exited = any_bool(prng),
            .folded = (uint32_t)any_number(prng),
            .by_cpu = ARENA_NEW(&frame->arena, struct thread_share, 2),
            .by_cpu_count = prng_below(prng, 3),
        };
        for (int32_t cpu = 0; cpu < 2; cpu++)
            threads[i].by_cpu[cpu] = (struct thread_share){any_row(prng, frame, ROW_NARROW), cpu};
    }
    return threads;
}

const struct frame *random_frame(struct prng *prng, const struct schema *schema, bool key)
{
    struct frame *frame = frame_new(schema);

    assert_non_null(frame);
    frame->seq = any_number(prng);
    frame->time_ns = any_number(prng);
    frame->interval_ns = any_number(prng);
    frame->key = key;
    frame->hotplug = any_bool(prng);
    if (any_bool(prng))
        frame->self = (struct self_cost){true, any_number(prng), any_number(prng)};
    frame->note_count = prng_below(prng, 2);
    frame->notes = ARENA_NEW(&frame->arena, const char *, 1);
    frame->notes[0] = any_text(prng);
    for (size_t i = 0; i < schema->event_count; i++)
        frame->tallies[i] = (struct tally){any_number(prng), any_number(prng), any_number(prng)};

    frame->all = any_row(prng, frame, ROW_WITH_LIFETIMES);
    frame->idle = any_row(prng, frame, ROW_NARROW);
    frame->unattributed = any_row(prng, frame, ROW_NARROW);
    frame->cpu_count = prng_below(prng, 4);
    frame->cpus = ARENA_NEW(&frame->arena, struct cpu_row, 3);
    frame->socket_count = prng_below(prng, 3);
    frame->sockets = ARENA_NEW(&frame->arena, struct row, 3);
    for (int32_t i = 0; i < 3; i++) {
        frame->cpus[i] = (struct cpu_row){any_row(prng, frame, ROW_WITH_LIFETIMES), 2 * i,
                                          any_bool(prng), any_number(prng)};
        frame->sockets[i] = any_row(prng, frame, ROW_WITH_LIFETIMES);
        frame->sockets[i].socket = i - 1;
    }
    frame->threads = any_threads(prng, frame, &frame->thread_count);
    if (key)
        frame->resting = any_threads(prng, frame, &frame->resting_count);
    return frame;
}

#define SAME(field)      assert_int_equal(a->field, b->field)
#define SAME_TEXT(field) assert_string_equal(a->field, b->field)

static void compare_events(const struct event_info *a, const struct event_info *b)
{
    SAME_TEXT(label.name);
    SAME_TEXT(label.title);
    SAME_TEXT(label.family);
    SAME_TEXT(label.filter);
    SAME_TEXT(label.unit);
    assert_true(a->label.scale == b->label.scale);
    SAME(label.level);
    SAME(label.shared);
    SAME(label.hidden);
    SAME(state);
    SAME_TEXT(reason);
    SAME_TEXT(remedy);
    SAME(user_only);
    SAME(thread_slot);
}

static void compare_metrics(const struct metric_info *a, const struct metric_info *b)
{
    SAME_TEXT(label.name);
    SAME_TEXT(label.title);
    SAME_TEXT(label.formula);
    SAME_TEXT(label.unit);
    assert_true(a->label.scale == b->label.scale);
    SAME(label.model);
    SAME(after_events);
}

static void compare_places(const struct cpu_place *a, const struct cpu_place *b)
{
    SAME(cpu);
    SAME(core);
    SAME(socket);
    SAME(node);
    SAME_TEXT(type);
}

static void compare_schemas(const struct schema *a, const struct schema *b)
{
    SAME_TEXT(host);
    SAME_TEXT(kernel);
    SAME_TEXT(command_line);
    SAME_TEXT(scope);
    SAME(engine);
    SAME(delay_ns);
    SAME(split_count);
    SAME(topology.count);
    for (size_t i = 0; i < a->topology.count; i++)
        compare_places(&a->topology.cpus[i], &b->topology.cpus[i]);
    SAME(event_count);
    for (size_t i = 0; i < a->event_count; i++)
        compare_events(&a->events[i], &b->events[i]);
    SAME(metric_count);
    for (size_t i = 0; i < a->metric_count; i++)
        compare_metrics(&a->metrics[i], &b->metrics[i]);
}

static void compare_values(const struct count *a, const struct count *b)
{
    SAME(delta);
    SAME(total);
    SAME(quality);
    SAME(total_quality);
}

static void compare_counts(const struct count *a, const struct count *b)
{
    compare_values(a, b);
    SAME(raw);
    SAME(raw_total);
    SAME(enabled_ns);
    SAME(running_ns);
}

static void compare_rows(const struct schema *schema, const struct row *a, const struct row *b)
{
    static const struct lifetime none;

    SAME(socket);
    SAME(narrow);
    compare_values(&a->busy, &b->busy);
    for (size_t i = 0; i < schema->event_count; i++) {
        compare_counts(row_count(schema, a, i), row_count(schema, b, i));
        assert_memory_equal(a->lifetimes ? &a->lifetimes[i] : &none,
                            b->lifetimes ? &b->lifetimes[i] : &none, sizeof none);
    }
}

static void compare_threads(const struct schema *schema, const struct thread_row *a,
                            const struct thread_row *b)
{
    compare_rows(schema, &a->row, &b->row);
    SAME(who.tid);
    SAME(who.pid);
    SAME(who.start_ns);
    SAME(who.uid);
    SAME(who.cpu);
    SAME_TEXT(who.comm);
    SAME_TEXT(who.process);
    SAME_TEXT(who.user);
    SAME_TEXT(who.cgroup);
    SAME(who.exited);
    SAME(folded);
    SAME(by_cpu_count);
    for (size_t i = 0; i < a->by_cpu_count; i++) {
        SAME(by_cpu[i].cpu);
        compare_rows(schema, &a->by_cpu[i].row, &b->by_cpu[i].row);
    }
}

static void compare_headings(const struct frame *a, const struct frame *b)
{
    SAME(seq);
    SAME(time_ns);
    SAME(interval_ns);
    SAME(key);
    SAME(hotplug);
    SAME(self.known);
    SAME(self.cpu_ns);
    SAME(self.switch_ns);
    SAME(note_count);
    for (size_t i = 0; i < a->note_count; i++)
        SAME_TEXT(notes[i]);
    assert_memory_equal(a->tallies, b->tallies, a->schema->event_count * sizeof *a->tallies);
}

void assert_frames_equal(const struct frame *a, const struct frame *b)
{
    compare_schemas(a->schema, b->schema);
    compare_headings(a, b);
    compare_rows(a->schema, &a->all, &b->all);
    compare_rows(a->schema, &a->idle, &b->idle);
    compare_rows(a->schema, &a->unattributed, &b->unattributed);
    SAME(cpu_count);
    for (size_t i = 0; i < a->cpu_count; i++) {
        SAME(cpus[i].cpu);
        SAME(cpus[i].online);
        SAME(cpus[i].offline_since_ns);
        compare_rows(a->schema, &a->cpus[i].row, &b->cpus[i].row);
    }
    SAME(socket_count);
    for (size_t i = 0; i < a->socket_count; i++)
        compare_rows(a->schema, &a->sockets[i], &b->sockets[i]);
    SAME(thread_count);
    for (size_t i = 0; i < a->thread_count; i++)
        compare_threads(a->schema, &a->threads[i], &b->threads[i]);
    SAME(resting_count);
    for (size_t i = 0; i < a->resting_count; i++)
        compare_threads(a->schema, &a->resting[i], &b->resting[i]);
}

const struct frame *frame_from_json(const char *text)
{
    struct json_reader *reader = json_reader_new();
    struct error err;

    assert_non_null(reader);

    const struct frame *frame = json_read_frame(reader, text, strlen(text), &err);
    json_reader_free(reader);
    if (!frame)
        fail_msg("%s", err.cause);
    return frame;
}
