#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/format/writer.h"
#include "support/failing_alloc.h"
#include "support/sample_frames.h"

static const char *const format_names[] = {"text", "json", "csv", "prometheus", "collectd"};

struct run {
    struct writer *writer;
    struct buffer out; /* of the last frame */
};

static struct run begin(const char *format, struct format_settings settings)
{
    return (struct run){.writer = writer_new(format_find(format), &settings)};
}

static void end(struct run *run)
{
    writer_free(run->writer);
    buffer_free(&run->out);
}

/* `rows` is JSON, with ' for ". */
static const char *add(struct run *run, int time, const char *rows)
{
    struct buffer line = {0};
    struct error err;

    buffer_printf(&line,
                  "{'version':1,'host':'h','time':%d,'interval':1,'delay_ns':1000000000,%s%s}",
                  time, strstr(rows, "'events'") ? "" : "'events':[{'name':'cs'}],", rows);
    for (char *at = line.data; (at = strchr(at, '\''));)
        *at = '"';

    const struct frame *frame = frame_from_json(line.data);
    buffer_clear(&run->out);
    assert_true(writer_add(run->writer, frame, &run->out, &err));
    frame_unref(frame);
    buffer_free(&line);
    return buffer_text(&run->out);
}

#define RAN(cgroup, busy, count)                                                                   \
    "{'cgroup':'" cgroup "','busy_ns':" #busy ",'counts':{'cs':{'delta':" #count "}}}"
#define ALL(count) "'all':{'counts':{'cs':{'lifetime':[" #count ",2,3,4]}}}"

static void the_busiest_have_the_series_and_the_sum_stays_whole(void **state)
{
    struct run run = begin("prometheus", (struct format_settings){.series[SERIES_BY_CGROUP] = true,
                                                                  .series_limit = 1});

    (void)state;
    add(&run, 1, "'threads':[" RAN("/a", 1, 10) "," RAN("/b", 9, 20) "," RAN("/c", 2, 40) "]");

    const char *out = add(&run, 2, "'threads':[" RAN("/a", 9, 1) "," RAN("/b", 1, 2) "]");
    assert_contains(out, "countertop_cgroup_events_total{event=\"cs\",cgroup=\"/b\"} 22\n");
    assert_contains(out, "cgroup=\"(other)\"} 51\n");
    assert_null(strstr(out, "\"/a\""));

    out = add(&run, 4000, "'threads':[" RAN("/a", 1, 5) "]");
    assert_contains(out, "cgroup=\"/a\"} 5\n");
    assert_contains(out, "cgroup=\"(other)\"} 73\n");
    assert_null(strstr(out, "\"/b\""));

    /* A newcomer need not wait for silence, and many small threads weigh as one large. */
    out = add(&run, 4001,
              "'threads':[" RAN("/a", 2, 1) "," RAN("/c", 4, 100) "," RAN("/c", 4, 200) "]");
    assert_contains(out, "cgroup=\"/c\"} 300\n");
    assert_contains(out, "cgroup=\"(other)\"} 79\n");
    end(&run);
}

static void many_events_get_a_line_each(void **state)
{
    struct run run = begin("text", (struct format_settings){0});
    struct buffer rows = {0};

    (void)state;
    buffer_puts(&rows, "'events':[{'name':'cs'}");
    for (int i = 0; i < 360; i++)
        buffer_printf(&rows, ",{'name':'e%d'}", i);
    buffer_puts(&rows, "],'all':{'counts':{'e359':{'delta':7}}},'threads':[{'tid':5,'comm':'dd',"
                       "'counts':{'cs':{'delta':300},'e0':{'delta':0}}}]");

    const char *out = add(&run, 1, rows.data);
    assert_contains(out, "\ne359  7.00");
    assert_contains(out, " cs    300  dd\n");
    assert_null(strstr(strstr(out, "COUNTER"), "e0"));
    for (const char *line = strchr(out, '\n') + 1; *line; line = strchr(line, '\n') + 1)
        assert_in_range(strcspn(line, "\n"), 0, 80);
    buffer_free(&rows);
    end(&run);
}

static void prometheus_has_all_only_where_it_has_no_parts(void **state)
{
    struct run run = begin("prometheus", (struct format_settings){0});

    (void)state;
    assert_contains(add(&run, 1, ALL(7) ",'cpus':[{'cpu':0}]"), "{event=\"cs\",cpu=\"all\"} 7\n");

    const char *out =
        add(&run, 2, ALL(7) ",'cpus':[{'cpu':3,'counts':{'cs':{'lifetime':[7,7,1,1]}}}]");
    assert_contains(out, "{event=\"cs\",cpu=\"3\"} 7\n");
    assert_null(strstr(out, "\"all\""));
    end(&run);
}

static void a_collectd_counter_never_falls(void **state)
{
    struct run run = begin("collectd", (struct format_settings){0});

    (void)state;
    assert_string_equal(add(&run, 1, ALL(100)),
                        "PUTVAL h/countertop-all/counter-cs interval=1.0 1.0:100\n");
    assert_contains(add(&run, 2, ALL(5)), ":105\n");
    assert_contains(add(&run, 3, ALL(6)), ":106\n");
    end(&run);
}

static void collectd_names_stay_apart(void **state)
{
    struct run run = begin("collectd", (struct format_settings){0});
    const char *out = add(&run, 1,
                          "'events':[{'name':'a/b'},{'name':'a b'},{'name':'c d'},{'name':'c_d'}],"
                          "'all':{'counts':{'a/b':{'total':1},'a b':{'total':2},"
                          "'c d':{'total':3},'c_d':{'total':4}}}");

    (void)state;
    assert_contains(out, "/counter-a_b interval=1.0 1.0:1\n");
    assert_contains(out, "/counter-a_b~10a3f9f2 interval=1.0 1.0:2\n");
    assert_contains(out, "/counter-c_d~");
    assert_contains(out, "/counter-c_d interval=1.0 1.0:4\n");
    end(&run);
}

static void spacing_holds_frames_back_but_not_the_last(void **state)
{
    struct run run = begin("collectd", (struct format_settings){.spacing_ns = 3 * NS_PER_SECOND});
    struct error err;

    (void)state;
    for (int time = 0; time < 8; time++)
        assert_int_equal(*add(&run, time, ALL(1)) != '\0', time % 3 == 0);
    assert_true(writer_finish(run.writer, &run.out, &err));
    assert_contains(buffer_text(&run.out), " 7.0:1\n");
    end(&run);
}

static struct format_settings any_settings(struct prng *prng)
{
    return (struct format_settings){
        .group_by = (enum thread_grouping)prng_below(prng, THREAD_GROUPING_COUNT),
        .cpus_by = (enum cpu_grouping)prng_below(prng, CPU_GROUPING_COUNT),
        .sort = prng_below(prng, 2) ? "cs" : NULL,
        .top = prng_below(prng, 3),
        .basis = {prng_below(prng, 2), prng_below(prng, 2)},
        .charset = CHARSET_UTF8,
        .by_counter = prng_below(prng, 2),
        .hide_zero = prng_below(prng, 2),
        .series = {true, true},
        .collectd_raw = true,
    };
}

static void no_format_lets_a_control_through(void **state)
{
    struct prng prng = prng_seeded(4);
    struct error err;

    (void)state;
    for (size_t i = 0; i < 500; i++) {
        const struct schema *schema = random_schema(&prng);
        const struct frame *frame = random_frame(&prng, schema, true);
        struct run run = begin(format_names[i % COUNT_OF(format_names)], any_settings(&prng));

        assert_true(writer_add(run.writer, frame, &run.out, &err));

        const char *out = buffer_text(&run.out);
        assert_true(utf8_valid(out));
        assert_null(strpbrk(out, "\033\177"));
        assert_null(strstr(out, "\xc2\x9b"));
        for (const char *at = out; (at = strchr(at, '\r')); at++)
            assert_int_equal(at[1], '\n');
        end(&run);
        frame_unref(frame);
        schema_unref(schema);
    }
}

/* NULL if it failed. */
static char *write_once(const char *format, const struct format_settings *settings,
                        const struct frame *frame)
{
    struct run run = begin(format, *settings);
    struct error err;

    if (!run.writer || !writer_add(run.writer, frame, &run.out, &err) ||
        !buffer_reserve(&run.out, 1))
        buffer_free(&run.out);
    writer_free(run.writer);
    return run.out.data;
}

static void running_out_of_memory_never_gives_half_a_frame(void **state)
{
    struct prng prng = prng_seeded(5);

    (void)state;
    for (size_t i = 0; i < 20; i++) {
        const char *format = format_names[i % COUNT_OF(format_names)];
        const struct format_settings settings = any_settings(&prng);
        const struct schema *schema = random_schema(&prng);
        const struct frame *frame = random_frame(&prng, schema, true);
        char *whole = write_once(format, &settings, frame);

        for (long n = 0; n == 0 || alloc_failed(); n++) {
            alloc_fail_after(n);
            char *text = write_once(format, &settings, frame);
            alloc_fail_after(-1);
            if (text)
                assert_string_equal(text, whole);
            free(text);
        }
        free(whole);
        frame_unref(frame);
        schema_unref(schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_busiest_have_the_series_and_the_sum_stays_whole),
        cmocka_unit_test(many_events_get_a_line_each),
        cmocka_unit_test(prometheus_has_all_only_where_it_has_no_parts),
        cmocka_unit_test(a_collectd_counter_never_falls),
        cmocka_unit_test(collectd_names_stay_apart),
        cmocka_unit_test(spacing_holds_frames_back_but_not_the_last),
        cmocka_unit_test(no_format_lets_a_control_through),
        cmocka_unit_test(running_out_of_memory_never_gives_half_a_frame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
