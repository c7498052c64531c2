#include "countertop/format/series.h"
#include "countertop/frame/holdup.h"
#include "support/scene.h"
#include "support/unit.h"

/* A slice with a limit, whose first unit has another below it; and a unit without any. */
static struct frame *make_frame(void)
{
    static struct cpu_limit limits[] = {
        {"/p.slice", .throttled_ns = 100},
        {"/p.slice/a.service/y", .throttled_ns = 20},
        {"/p.slice/b", .throttled_ns = 3},
    };
    static struct holdup holdup = {2, 2, "/p.slice/a.service/y", "/p.slice", ""};
    struct schema *schema = scene_schema(1, 2);

    schema->events[1].label.figure = FIGURE_THROTTLED_TIME;
    schema->events[1].thread_slot = NOT_SPLIT;
    schema->split_count = 1;

    struct frame *frame = scene_frame(schema, 1, 5, 123);
    schema_unref(schema);
    scene_thread(frame, 1, "x", 5)->who.cgroup = "/p.slice/a.service/x";
    scene_thread(frame, 2, "y", 2)->who.cgroup = "/p.slice/a.service/y";
    scene_thread(frame, 3, "y", 2)->who.cgroup = "/p.slice/a.service/y";
    scene_thread(frame, 4, "b", 2)->who.cgroup = "/p.slice/b.service";
    scene_thread(frame, 5, "c", 1)->who.cgroup = "/c.service";
    frame->limits = limits;
    frame->limit_count = COUNT_OF(limits);
    frame->holdups = &holdup;
    frame->holdup_count = 1;
    return frame;
}

/* In the text, ! is the mark of a throttled row. */
static void assert_rows(struct thread_query query, const char *wanted)
{
    struct frame *frame = make_frame();
    struct arena arena = {0};
    struct buffer text = {0};
    struct listing listing;

    query.order.column = (struct column){COLUMN_EVENT, 0};
    assert_true(listing_of_threads(frame, &query, &arena, &listing));
    for (size_t i = 0; i < listing.count; i++) {
        const struct listing_entry *entry = &listing.entries[i];
        const struct listing_key key = listing_key_of(entry);
        const struct count *count = row_count(frame->schema, entry->row, 1);
        const struct row *alone = listing_thread_row(frame, &query, &key, &arena);

        assert_int_equal(row_count(frame->schema, alone, 1)->delta, count->delta);
        buffer_printf(&text, "%s%s", basename(entry->name),
                      holdup_by_limit(frame, entry) ? "!" : "");
        if (count->quality != QUALITY_ABSENT)
            buffer_printf(&text, "=%d", (int)count->delta);
        buffer_putc(&text, ' ');
    }
    assert_string_equal(buffer_text(&text), wanted);
    buffer_free(&text);
    arena_free(&arena);
    frame_unref(frame);
}

static void a_row_counts_each_of_its_limits_once(void **state)
{
    (void)state;
    assert_rows((struct thread_query){.grouping = GROUP_BY_CGROUP},
                "x=100 y!=120 b.service=100 c.service ");
    assert_rows((struct thread_query){.grouping = GROUP_BY_CGROUP, .tree = true},
                "=120 p.slice!=120 a.service=120 x=100 y!=120 b.service=100 c.service ");
    assert_rows((struct thread_query){.grouping = GROUP_BY_UNIT},
                "a.service!=120 b.service=100 c.service ");
    assert_rows((struct thread_query){.grouping = GROUP_BY_CONTAINER}, "(host)!=120 ");
    assert_rows((struct thread_query){.grouping = GROUP_BY_NAME}, "x y b c ");
}

static void so_does_a_series(void **state)
{
    struct frame *frame = make_frame();
    struct series_set *set = series_set_new(SERIES_BY_UNIT, 0);
    size_t found = 0;

    (void)state;
    assert_true(series_set_follow(set, frame) && series_set_follow(set, frame));
    for (size_t i = 0; i < series_count(set); i++) {
        uint64_t total;

        if (!series_total(set, i, "e1", &total))
            continue;
        assert_int_equal(total, *series_name(set, i) == 'a' ? 240 : 200);
        found++;
    }
    assert_int_equal(found, 2);
    series_set_free(set);
    frame_unref(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_counts_each_of_its_limits_once),
        cmocka_unit_test(so_does_a_series),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
