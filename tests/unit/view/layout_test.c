/* Every size of terminal shows something true. */
#include "view/widgets/layout.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "support/scene.h"
#include "support/unit.h"

enum {
    WIDEST = 300,
    TALLEST = 80,
    FIRST_TID = 9990000,
    EACH = 1230000,
};

static const char *const odd_names[] = {
    "plain",
    "数据库工作线程池",
    "a\xff\xfe-broken",
    "esc\033[2J\n\t",
    "e\u0301\u202eabc",
    "😀😀😀😀",
    "",
    "a-name-that-is-far-longer-than-any-column-could-ever-be-made-on-these-screens",
};

static void make_estimates(const struct frame *frame, struct row *row)
{
    for (size_t i = 0; i < (row->narrow ? frame->schema->split_count : frame->schema->event_count);
         i++)
        row->counts[i].quality = row->counts[i].total_quality = QUALITY_ESTIMATE;
}

/* Every count is ~1.23M, so that a cut or an overlap shows. */
static struct stage odd_stage(size_t cpus, size_t events)
{
    static const char *notes[] = {
        "a note that is long enough to be wrapped on narrow screens, 数据库 \033[2J", "two"};
    struct stage stage = stage_open((struct view_settings){.sort = "e0", .local = true});
    struct schema *schema = scene_schema(cpus, events);

    for (size_t i = 1; i < events && i < COUNT_OF(odd_names); i++)
        schema->events[i].label.title = odd_names[i];
    schema->host = odd_names[1];
    for (uint64_t seq = 1; seq <= 2; seq++) {
        struct frame *frame = scene_frame(schema, seq, 100, EACH);

        frame->notes = notes;
        frame->note_count = COUNT_OF(notes);
        make_estimates(frame, &frame->all);
        for (size_t i = 0; i < cpus; i++)
            make_estimates(frame, &frame->cpus[i].row);
        for (int32_t i = 0; i < 100; i++) {
            struct thread_row *thread = scene_thread(
                frame, FIRST_TID + i, odd_names[(size_t)i % COUNT_OF(odd_names)], EACH);

            thread->who.cgroup = thread->who.user =
                odd_names[(size_t)(i + 1) % COUNT_OF(odd_names)];
            thread->who.exited = i == 1;
            make_estimates(frame, &thread->row);
        }
        stage_show(&stage, frame);
    }
    schema_unref(schema);
    if (strstr(stage_words(&stage), "── Counters"))
        stage_type(&stage, "v");
    return stage;
}

static const char *fault_in_cells(const struct grid *grid)
{
    for (int y = 0; y < grid->height; y++) {
        const struct cell *line = grid_line(grid, y);

        for (int x = 0; x < grid->width; x++) {
            if (line[x].code >= ' ' && line[x].code < 0x7f)
                continue;

            const int width = wcwidth((wchar_t)line[x].code);
            if (width < 1 || grid->glyphs->charset == CHARSET_ASCII)
                return "a character that the terminal cannot show";
            if (width == 2 && (++x == grid->width || line[x].code != CELL_COVERED))
                return "half of a wide character";
        }
    }
    return NULL;
}

static bool ends_word(const char *text)
{
    return *text == ' ' || *text == '\n' || *text == '/' || *text == ':';
}

static const char *fault_in_numbers(const char *text)
{
    for (const char *at = text; (at = strchr(at, '~')); at++) {
        const size_t length = strspn(at + 1, "0123456789.M");

        if (at > text && !ends_word(at - 1) && at[-1] != '>')
            return "a number that touches its neighbour";
        if (!ends_word(at + 1 + length) ||
            !(strncmp(at, "~1.23M", 6) == 0 || strncmp(at, "~1230000", 8) == 0))
            return "a cut number";
    }
    for (const char *at = text; (at = strstr(at, "23M")); at++)
        if (at - text < 3 || at[-3] != '~')
            return "an estimate without its mark";
    for (const char *at = text; (at = strstr(at, "9990")); at++)
        if (strspn(at, "0123456789") != 7)
            return "a cut thread id";
    return NULL;
}

static void sweep(struct stage *stage, const char *name, int stride, bool has_values)
{
    for (int size = 0; size < WIDEST * TALLEST; size += stride) {
        const int width = 1 + size % WIDEST;
        const int height = 1 + size / WIDEST;
        const char *text = stage_draw(stage, width, height);
        const char *fault = fault_in_cells(&stage->grid);

        if (!fault && has_values)
            fault = fault_in_numbers(text);
        if (!fault && has_values && width >= 16 && !strstr(text, "~1.23M"))
            fault = "no sorted column";
        if (fault)
            fail_msg("%s at %dx%d: %s\n%s", name, width, height, fault, text);
    }
}

/* Sanitizers and emulators look for other faults, and are slow, so they take a sample. */
static int slowness(void)
{
    return getenv("EMULATOR") || dlsym(RTLD_DEFAULT, "__asan_init") ? 7 : 1;
}

static void every_size(void **state)
{
    struct stage stage = odd_stage(8, 6);

    (void)state;
    stage_press(&stage, PRESS_DOWN);
    sweep(&stage, "tables", slowness(), true);
    stage_close(&stage);
}

static void every_page_on_every_machine(void **state)
{
    static const struct {
        size_t cpus, events;
    } machines[] = {{1, 1}, {2, 3}, {64, 16}, {512, 64}, {4096, 2}};
    static const struct {
        const char *keys;
        bool has_values; /* sums have other values than their parts */
    } pages[] = {
        {"", true},   {"t", true},    {"\t", true},    {"c", true},  {"c\t", false}, {"cc", false},
        {"g", true},  {"ggg", false}, {"gggg", false}, {"v", false}, {"?", false},   {"i", false},
        {"a", false}, {"\n", false},  {"/a", true},    {"[j", true},
    };

    (void)state;
    for (size_t m = 0; m < COUNT_OF(machines); m++) {
        for (size_t p = 0; p < COUNT_OF(pages); p++) {
            struct stage stage = odd_stage(machines[m].cpus, machines[m].events);

            stage.grid.glyphs = (m + p) % 3 ? &glyphs_unicode : &glyphs_ascii;
            stage_type(&stage, pages[p].keys);
            sweep(&stage, pages[p].keys, 701 * slowness(), pages[p].has_values);
            stage_close(&stage);
        }
    }
}

static void parts_cover_the_screen_and_leave_in_order(void **state)
{
    const struct layout_wishes wishes = {
        .lines = {1, 2, 3, 1, 1, 4097, 1, 1, INT_MAX, 1, 4, 1},
    };

    (void)state;
    for (int height = 1; height <= 200; height++) {
        const struct layout layout = layout_plan(height, &wishes);
        const struct band *parts = layout.parts;
        int y = 0;

        for (enum part part = 0; part < PART_COUNT; part++) {
            assert_int_equal(parts[part].y, y);
            assert_in_range(parts[part].height, 0, wishes.lines[part]);
            y += parts[part].height;
        }
        assert_int_equal(y, height);
        assert_true(parts[PART_LOWER_ROWS].height >= MAX(height / 5, 1));
        assert_true(!parts[PART_DETAIL].height || parts[PART_UPPER_ROWS].height);
        assert_true(!parts[PART_UPPER_ROWS].height || parts[PART_HEADER].height);
    }
}

static void many_cpus_leave_room_for_threads_and_help(void **state)
{
    (void)state;
    for (size_t cpus = 512; cpus <= 4096; cpus *= 8) {
        struct stage stage = odd_stage(cpus, 4);

        assert_contains(stage_words(&stage), "9990004");
        assert_contains(stage_words(&stage), "? help");
        stage_type(&stage, "\t");
        stage_press(&stage, PRESS_END);
        assert_contains(stage_words(&stage), cpus == 512 ? "> 511 " : "> 4095 ");
        stage_type(&stage, "c");
        assert_contains(stage_words(&stage),
                        cpus == 512 ? "highest of 2 CPUs" : "highest of 16 CPUs");
        assert_contains(stage_words(&stage), "9990004");
        stage_close(&stage);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size),
        cmocka_unit_test(every_page_on_every_machine),
        cmocka_unit_test(parts_cover_the_screen_and_leave_in_order),
        cmocka_unit_test(many_cpus_leave_room_for_threads_and_help),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
