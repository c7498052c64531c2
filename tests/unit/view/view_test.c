/* Keys in, screens and requests out. */
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/frame/metric.h"
#include "countertop/view/functions.h"
#include "support/failing_alloc.h"
#include "support/scene.h"
#include "support/unit.h"
#include "view/state.h"

#define assert_shows(stage, part) assert_contains(stage_words(stage), part)
#define assert_lacks(stage, part) assert_null(strstr(stage_words(stage), part))

static struct frame *three_threads(const struct schema *schema, uint64_t seq, uint64_t a,
                                   uint64_t b, uint64_t c)
{
    struct frame *frame = scene_frame(schema, seq, 3, a + b + c);

    if (a)
        scene_thread(frame, 1, "alpha", a);
    if (b)
        scene_thread(frame, 2, "beta", b)->who.cpu = 1;
    if (c)
        scene_thread(frame, 3, "gamma", c)->who.cgroup = "/web";
    return frame;
}

/* Takes the schema over. */
static struct stage stage_with(struct schema *schema)
{
    struct stage stage = stage_open((struct view_settings){.sort = "e0", .local = true});

    stage_show(&stage, three_threads(schema, 1, 30, 20, 10));
    schema_unref(schema);
    return stage;
}

static const struct schema *schema_of(const struct stage *stage)
{
    return view_frame(stage->view)->schema;
}

static void assert_command(const struct stage *stage, enum command_kind kind, const char *target)
{
    assert_int_equal(stage->request.kind, REQUEST_COMMAND);
    assert_int_equal(stage->request.command.kind, kind);
    assert_string_equal(stage->request.command.target, target);
}

static void no_key_has_two_meanings_and_every_action_a_key(void **state)
{
    bool bound[ACTION_COUNT] = {[ACTION_NONE] = true};

    (void)state;
    for (size_t i = 0; i < binding_count; i++) {
        bound[bindings[i].action] = true;
        for (const uint32_t *key = bindings[i].keys; *key; key++)
            assert_int_equal(action_of_key(*key), bindings[i].action);
    }
    assert_null(memchr(bound, false, sizeof bound));
}

static void every_page_is_whole_and_no_two_claim_a_key(void **state)
{
    struct stage stage = stage_open((struct view_settings){0});
    int claims[ACTION_COUNT] = {0};

    (void)state;
    for (enum page_id id = PAGE_NONE + 1; id < PAGE_COUNT; id++) {
        const struct page *page = stage.view->pages[id];

        assert_true(page->draw &&
                    (page->type || page->list || page->pane || page->keys[ACTION_UP]));
        assert_true(page->is_prompt ? page->type != NULL
                                    : page->hints && (page->list || page->scroll));
        for (enum action action = 0; action < ACTION_COUNT; action++)
            assert_in_range(claims[action] += page->global_keys[action] != NULL, 0, 1);
    }
    stage_close(&stage);
}

static void a_click_on_a_page_that_has_gone_does_nothing(void **state)
{
    const struct input second_thread = {PRESS_CLICK, 20, 10};
    struct stage stage = stage_with(scene_schema(2, 2));

    (void)state;
    assert_lacks(&stage, "> 2 beta");
    view_handle(stage.view, (struct input){.key = '?'});
    view_handle(stage.view, second_thread);
    stage_type(&stage, "\033");
    assert_lacks(&stage, "> 2 beta");
    view_handle(stage.view, second_thread);
    assert_shows(&stage, "> 2 beta");
    stage_close(&stage);
}

static void keys_become_commands(void **state)
{
    static const struct {
        const char *keys;
        enum command_kind kind;
        const char *target;
    } cases[] = {
        {"1", COMMAND_DISABLE, "e0"},         {"2", COMMAND_ENABLE, "e1"},
        {" ", COMMAND_DISABLE, "e0"},         {"> ", COMMAND_ENABLE, "e1"},
        {"e", COMMAND_ENABLE, "e0"},          {">d", COMMAND_DISABLE, "e1"},
        {">>r", COMMAND_RESET, "e2"},         {"X", COMMAND_REMOVE, "e0"},
        {"E", COMMAND_ENABLE, "all"},         {"D", COMMAND_DISABLE, "all"},
        {"R", COMMAND_RESET, "all"},          {"<< ", COMMAND_ENABLE, "ratio"},
        {"ar1a8:u\n", COMMAND_ADD, "r1a8:u"}, {"mtlbx\x7f\n", COMMAND_USE_SET, "tlb"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schema *schema = scene_schema(2, 3);
        struct metric_info ratio = {{"ratio", "", "e0 / e1", "", 1, false}, 3, NULL};
        struct error err;

        schema->events[1].state = EVENT_DISABLED;
        schema->metrics = &ratio;
        schema->metric_count = 1;
        assert_true(metrics_bind(schema, &err));

        struct stage stage = stage_with(schema);
        stage_type(&stage, cases[i].keys);
        assert_command(&stage, cases[i].kind, cases[i].target);
        stage_type(&stage, "\033+");
        assert_int_equal(stage.request.command.delay_ns, 2 * NS_PER_SECOND);
        stage_type(&stage, "-");
        assert_int_equal(stage.request.command.delay_ns, NS_PER_SECOND / 2);
        stage_close(&stage);
    }
}

static void the_selection_follows_its_row(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 1));

    (void)state;
    stage_press(&stage, PRESS_DOWN);
    stage_press(&stage, PRESS_DOWN);
    assert_shows(&stage, " 30 alpha\n> 2 beta");
    stage_show(&stage, three_threads(schema_of(&stage), 2, 30, 5, 10));
    assert_shows(&stage, " 10 gamma\n> 2 beta");
    stage_show(&stage, three_threads(schema_of(&stage), 3, 30, 0, 10));
    assert_shows(&stage, "> 2 beta did not run");
    assert_shows(&stage, "e0, 2 beta peak 20/s at 14:00:01");
    assert_shows(&stage, "20/s █▂_\n");
    stage_type(&stage, "t");
    assert_shows(&stage, "> 2 beta");
    assert_shows(&stage, "total 5");
    stage_show(&stage, three_threads(schema_of(&stage), 4, 30, 99, 10));
    assert_shows(&stage, "▼e0 PROCESS\n> 2 beta");
    stage_close(&stage);
}

static void zooms_nest_and_unwind(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 1));

    (void)state;
    stage_type(&stage, "gggg\n");
    assert_shows(&stage, "Threads of cgroup /: 2 ran");
    stage_type(&stage, "\t");
    stage_press(&stage, PRESS_END);
    stage_type(&stage, "\nt");
    assert_shows(&stage, "Threads of cgroup / on CPU 1: 1 ran; rates");
    assert_lacks(&stage, "alpha");
    stage_type(&stage, "\n");
    assert_int_equal(stage.request.kind, REQUEST_SAMPLE);
    assert_int_equal(stage.request.sample->tid, 2);
    assert_string_equal(stage.request.sample->event, "e0");
    assert_non_null(view_functions(stage.view));
    stage_type(&stage, "\033\033\033");
    assert_null(view_functions(stage.view));
    assert_shows(&stage, "Cgroups: 3 threads seen");
    assert_shows(&stage, "> / 2 ");
    stage_close(&stage);
}

static void functions_open_by_callers_and_by_callees(void **state)
{
    static const struct function leaf = {"leaf", "a.out"};
    static const struct function rare = {"rare", "a.out"};
    static const struct function start = {"start", "a.out"};
    static const struct function *const frames[] = {&leaf, &start, &leaf, &rare, &start};
    static const struct call_stack stacks[] = {{"t", frames, 2, 19, 95},
                                               {"t", frames + 2, 3, 1, 5}};
    struct stage stage = stage_with(scene_schema(2, 1));

    (void)state;
    stage_type(&stage, "ggggf");
    assert_int_equal(stage.request.sample->tid, 0);
    assert_int_equal(stage.request.sample->group.within[0].kind, ENTRY_CGROUP);
    view_show_functions(
        stage.view, &(struct function_report){
                        .event = "e0", .samples = 20, .weight = 100, .stacks = stacks, .count = 2});
    assert_shows(&stage, "Functions of cgroup /: 20 samples of e0");
    stage_type(&stage, ">>");
    assert_shows(&stage,
                 "100.0% 100.0% - leaf a.out\n> 95.0% 95.0% start a.out\n 5.0% 5.0% + rare");
    stage_type(&stage, "<<");
    assert_shows(&stage, "> 100.0% 100.0% + leaf");
    stage_type(&stage, "\t");
    assert_shows(&stage, "0.0% 100.0% - start a.out\n> 95.0% 95.0% leaf a.out\n 0.0% 5.0% + rare");
    stage_type(&stage, "s");
    assert_int_equal(stage.request.kind, REQUEST_SAVE_FLAME_GRAPH);
    stage_close(&stage);
}

static void the_filter_acts_as_it_is_typed(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 1));

    (void)state;
    stage_type(&stage, "/WEq");
    assert_int_equal(stage.request.kind, REQUEST_NONE);
    assert_shows(&stage, "0 ran");
    stage_type(&stage, "\x7f\n");
    assert_shows(&stage, "Threads matching 'WE': 1 ran");
    assert_shows(&stage, "gamma");
    stage_type(&stage, "\033");
    assert_shows(&stage, "Threads: 3 ran");
    stage_close(&stage);
}

static void the_past_can_be_visited_and_a_pause_outlasts_it(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 1));

    (void)state;
    for (uint64_t seq = 2; seq <= 40; seq++)
        stage_show(&stage, three_threads(schema_of(&stage), seq, seq, 0, seq == 10 ? 900 : 0));
    stage_type(&stage, "{{{[]");
    assert_shows(&stage, "14:00:10 PAUSED -30s");
    stage_type(&stage, "j14:00:20\n");
    assert_shows(&stage, "PAUSED -20s");
    stage_type(&stage, "p");
    assert_shows(&stage, "3 gamma 0 50.0 900");

    for (uint64_t seq = 41; seq <= 700; seq++)
        stage_show(&stage, three_threads(schema_of(&stage), seq, 1, 0, 0));
    stage_type(&stage, "t[");
    assert_shows(&stage, "14:00:10 PAUSED -11m30s");
    assert_shows(&stage, "2 beta");
    stage_type(&stage, "Z");
    assert_shows(&stage, "14:11:40 every");
    for (int i = 0; i < 30; i++)
        stage_type(&stage, "{");
    assert_shows(&stage, "PAUSED -5m00s");
    stage_close(&stage);
}

static void columns_scroll_sideways_and_take_a_place_by_thread(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 40));

    (void)state;
    assert_shows(&stage, "── Counters");
    stage_type(&stage, "v");
    assert_shows(&stage, "35 more →");
    stage_type(&stage, "<<");
    assert_command(&stage, COMMAND_SPLIT, "e39");
    assert_shows(&stage, "← 35 more");
    assert_shows(&stage, "e38 ▼e39\n 1 alpha 0 - -");
    stage_close(&stage);
}

static void a_family_is_one_counter_and_many(void **state)
{
    struct schema *schema = scene_schema(2, 4);
    struct stage stage = stage_open((struct view_settings){.local = true});
    struct frame *frame = three_threads(schema, 1, 30, 20, 10);

    (void)state;
    for (size_t i = 1; i < 4; i++)
        schema->events[i].label.family = "pai";
    schema->events[3].state = EVENT_DISABLED;
    frame->all.counts[1].total = frame->all.counts[1].delta = 0;
    stage_show(&stage, frame);
    schema_unref(schema);

    assert_shows(&stage, "1 e0 2 pai 2/3 on\n");
    assert_shows(&stage, " pai 2/3 on 2/3 active 100%\n e1 enabled 0/s 0 100%\n e2 enabled 60/s 60 "
                         "100%\n e3 disabled off 60");
    stage_type(&stage, "z2");
    assert_command(&stage, COMMAND_DISABLE, "pai");
    assert_lacks(&stage, "e1");
    assert_true(stage_point(&stage, PRESS_CLICK, "2/3 active"));
    stage_type(&stage, "r");
    assert_command(&stage, COMMAND_RESET, "pai");
    stage_press(&stage, PRESS_DOWN);
    stage_type(&stage, " ");
    assert_command(&stage, COMMAND_DISABLE, "e2");
    stage_type(&stage, "\n");
    assert_shows(&stage, "CPU ▼e2 PROCESS USER\n 1 alpha");
    stage_type(&stage, "\033");
    assert_shows(&stage, "> e2 enabled");
    stage_close(&stage);
}

static void the_machine_speaks_through_marks(void **state)
{
    static const char *notes[] = {"no PMU; root will not help"};
    struct schema *schema = scene_schema(4, 3);
    struct metric_info model = {{"stall", "", "2 * e0", "", 1, true}, 3, NULL};
    struct stage stage = stage_open((struct view_settings){0});
    struct frame *frame = three_threads(schema, 1, 30, 0, 0);
    struct error err;

    (void)state;
    schema->events[0].user_only = true;
    schema->events[1].label =
        (struct event_label){"pkg", "", "", "Joules", "", 0.5, .shared = true};
    schema->events[1].thread_slot = NOT_SPLIT;
    schema->events[2].state = EVENT_DENIED;
    schema->events[2].reason = "it needs CAP_PERFMON";
    schema->topology.cpus[0].type = "P";
    schema->metrics = &model;
    schema->metric_count = 1;
    assert_true(metrics_bind(schema, &err));
    frame->all.counts[0] = count_scale((struct reading){20, 3, 2});
    frame->threads[0].row.counts[0] = count_unknown(1);
    frame->sockets = ARENA_NEW(&frame->arena, struct row, 1);
    frame->socket_count = 1;
    assert_true(row_init(frame->sockets, ROW_WIDE, schema, &frame->arena));
    frame->sockets->socket = 0;
    frame->sockets->counts[1] = count_exact(90, NS_PER_SECOND);
    for (size_t i = 0; i < 4; i++)
        frame->cpus[i].row.counts[1] = (struct count){0};
    frame->cpus[3] = (struct cpu_row){.cpu = 3, .offline_since_ns = SCENE_START_NS};
    frame->hotplug = true;
    frame->self = (struct self_cost){true, NS_PER_MS, NS_PER_MS};
    frame->notes = notes;
    frame->note_count = 1;
    stage_show(&stage, frame);
    schema_unref(schema);

    assert_shows(&stage, "3/4 CPUs hotplug self ~0.2%\n1 e0:u 67% 2 pkg 3 e2 denied\nno PMU; root");
    assert_shows(&stage, "▼%CPU e0:u pkg e2 stall*\n");
    assert_shows(&stage, " 50.0 ~30 15W denied ~60\n skt 0 ");
    assert_shows(&stage, " 100 60 45W denied 120\n 0 P ");
    assert_shows(&stage, " 3 offline since 14:00:00 - - - denied");
    assert_shows(&stage, " 1 alpha 0 50.0 ? - denied");
    stage_type(&stage, "x<<");
    assert_shows(&stage, " ~20 15W");
    assert_shows(&stage, "e2 is denied: it needs CAP_PERFMON");
    stage_close(&stage);
}

static void the_mouse_sorts_selects_and_scrolls(void **state)
{
    struct stage stage = stage_with(scene_schema(64, 2));

    (void)state;
    assert_true(stage_point(&stage, PRESS_CLICK, "  e1\n"));
    assert_shows(&stage, "▼e1 USER\n 1 alpha");
    assert_true(stage_point(&stage, PRESS_CLICK, "▼e1"));
    assert_shows(&stage, "▲e1 USER\n 3 gamma");
    assert_true(stage_point(&stage, PRESS_WHEEL_DOWN, "    all "));
    assert_shows(&stage, " 3 rows above, 55 below ");
    assert_true(stage_point(&stage, PRESS_CLICK, "beta"));
    assert_shows(&stage, "> 2 beta");
    assert_true(stage_point(&stage, PRESS_CLICK, "2 e1"));
    assert_command(&stage, COMMAND_DISABLE, "e1");
    assert_true(stage_point(&stage, PRESS_CLICK, "beta"));
    assert_int_equal(stage.request.kind, REQUEST_SAMPLE);
    stage_close(&stage);
}

static void the_picker_puts_the_best_match_first(void **state)
{
    static const struct choice choices[] = {
        {"cycles", "hardware", "Not branch related", ""},
        {"x:branch_taken", "tracepoint", "", ""},
        {"branch-misses", "hardware", "Mispredicted", ""},
        {"branch", "hardware", "Retired", "br"},
    };
    struct stage stage = stage_with(scene_schema(2, 1));
    struct error refusal;

    (void)state;
    stage_type(&stage, "a");
    assert_int_equal(stage.request.kind, REQUEST_EVENTS);
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        assert_true(view_offer(stage.view, &choices[i]));
    stage_type(&stage, "BR");
    assert_shows(&stage, "> branch hardware");
    stage_type(&stage, "ANCH");
    assert_shows(&stage, "> branch hardware Retired\n branch-misses hardware Mispredicted\n "
                         "x:branch_taken tracepoint\n cycles ");
    stage_type(&stage, " mispred\t:u\n");
    assert_command(&stage, COMMAND_ADD, "branch-misses:u");
    error_fail(&refusal, "it cannot be");
    view_take_reply(stage.view, &refusal);
    assert_shows(&stage, "Search: branch-misses:u");
    assert_shows(&stage, "it cannot be");
    view_take_reply(stage.view, NULL);
    assert_shows(&stage, "Added branch-misses:u");
    assert_shows(&stage, "alpha");
    stage_close(&stage);
}

static void a_view_recovers_when_memory_ran_out(void **state)
{
    bool failed = true;

    (void)state;
    for (long n = 0; failed; n++) {
        struct stage stage = stage_with(scene_schema(4, 2));

        stage_show(&stage, three_threads(schema_of(&stage), 2, 1, 0, 0));
        alloc_fail_after(n);
        for (const char *key = "tg\n\tcc\n\033\033v?\033v1"; *key; key++) {
            view_handle(stage.view, (struct input){.key = (uint32_t)*key});
            view_draw(stage.view, &stage.grid);
        }
        alloc_fail_after(-1);
        failed = alloc_failed();
        assert_shows(&stage, "db7 14:00:02");
        stage_close(&stage);
    }
}

static void any_key_over_any_page_leaves_a_way_back(void **state)
{
    (void)state;
    for (const char *page = " vfLyTw"; *page; page++)
        for (const char *overlay = " /ja?o"; *overlay; overlay++)
            for (size_t i = 0; i < binding_count; i++) {
                struct stage stage = stage_with(scene_schema(2, 2));

                stage_press(&stage, PRESS_DOWN);
                stage_type(&stage, (const char[]){*page, *overlay, '\0'});
                stage_press(&stage, bindings[i].keys[0]);
                for (int escapes = 0; escapes < 3; escapes++)
                    stage_press(&stage, PRESS_ESCAPE);
                assert_int_equal(stage.view->overlay, PAGE_NONE);
                assert_int_equal(stage.view->depth, 0);
                stage_close(&stage);
            }
}

static void a_page_lives_on_under_another_and_opens_only_once(void **state)
{
    struct stage stage = stage_with(scene_schema(2, 2));

    (void)state;
    stage_type(&stage, "fLy");
    assert_non_null(view_functions(stage.view));
    stage_type(&stage, "L");
    assert_shows(&stage, "That page is already open");
    assert_int_equal(stage.view->depth, 3);
    stage_close(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_key_has_two_meanings_and_every_action_a_key),
        cmocka_unit_test(every_page_is_whole_and_no_two_claim_a_key),
        cmocka_unit_test(a_click_on_a_page_that_has_gone_does_nothing),
        cmocka_unit_test(any_key_over_any_page_leaves_a_way_back),
        cmocka_unit_test(a_page_lives_on_under_another_and_opens_only_once),
        cmocka_unit_test(keys_become_commands),
        cmocka_unit_test(the_selection_follows_its_row),
        cmocka_unit_test(zooms_nest_and_unwind),
        cmocka_unit_test(functions_open_by_callers_and_by_callees),
        cmocka_unit_test(the_filter_acts_as_it_is_typed),
        cmocka_unit_test(the_past_can_be_visited_and_a_pause_outlasts_it),
        cmocka_unit_test(columns_scroll_sideways_and_take_a_place_by_thread),
        cmocka_unit_test(a_family_is_one_counter_and_many),
        cmocka_unit_test(the_machine_speaks_through_marks),
        cmocka_unit_test(the_mouse_sorts_selects_and_scrolls),
        cmocka_unit_test(the_picker_puts_the_best_match_first),
        cmocka_unit_test(a_view_recovers_when_memory_ran_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
