#include "countertop/frame/listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "countertop/kernel/machine.h"
#include "support/failing_alloc.h"
#include "support/scene.h"
#include "support/unit.h"

static const struct ordering by_first_event = {.column = {COLUMN_EVENT, 0}};

/* "id name members=value", one after the other. */
static void spell(const struct frame *frame, const struct listing *listing, struct basis basis,
                  struct buffer *out)
{
    buffer_clear(out);
    for (size_t i = 0; i < listing->count; i++) {
        const struct listing_entry *entry = &listing->entries[i];

        buffer_printf(out, "%s%" PRId64 " %s %u%s=%.0f", i ? ", " : "", entry->id, entry->name,
                      entry->members, entry->exited ? "x" : "",
                      column_value(frame, entry->row, by_first_event.column, basis).number);
    }
}

static struct thread_row *worker(struct frame *frame, int32_t tid, uint64_t each)
{
    struct thread_row *thread = scene_thread(frame, tid, "worker", each);

    thread->who.pid = 10;
    thread->who.process = "db";
    thread->who.uid = 108;
    thread->who.user = "postgres";
    thread->who.cgroup = "/db.service";
    return thread;
}

/* A database with one thread on two CPUs, one that has exited and one at rest; and a build. */
static struct frame *busy_frame(void)
{
    struct schema *schema = scene_schema(4, 1);
    struct frame *frame = scene_frame(schema, 1, 9, 0);
    struct thread_row *roaming = worker(frame, 11, 100);

    roaming->by_cpu = ARENA_NEW(&frame->arena, struct thread_share, 2);
    roaming->by_cpu_count = 2;
    for (int i = 0; i < 2; i++) {
        roaming->by_cpu[i] = (struct thread_share){scene_thread(frame, 0, "", i ? 70 : 30)->row, i};
        frame->thread_count--;
    }
    worker(frame, 12, 20)->who.exited = true;
    scene_thread(frame, 20, "cc1", 5)->who.exited = true;
    scene_thread(frame, 21, "cc1", 6)->who.exited = true;
    scene_thread(frame, 30, "make", 1)->who.cpu = 1;

    frame->resting = worker(frame, 13, 1000);
    struct thread_row *fold = scene_thread(frame, NO_ID, "cc1", 400);
    fold->folded = 39;
    fold->who.exited = true;
    frame->resting_count = 2;
    frame->idle = scene_thread(frame, 0, "", 3)->row;
    frame->thread_count -= 3;
    schema_unref(schema);
    return frame;
}

static void threads_are_chosen_and_summed(void **state)
{
    static const struct cpuset cpu1 = {{2}};
    static const struct cpuset cpus01 = {{3}};
    static const struct listing_key db = {ENTRY_PROCESS, 10, 0, ""};
    static const struct listing_key ended = {ENTRY_EXITED_PROCESSES, NO_ID, 0, "cc1"};
    static const struct listing_key one = {ENTRY_THREAD, 20, 1, ""};
    static const struct {
        struct thread_query query;
        const char *want;
    } cases[] = {
        {{.order.limit = 3}, "11 worker 1=100, 12 worker 1x=20, 21 cc1 1x=6"},
        {{.order = {.limit = 2, .inverted = true}}, "30 make 1=1, 20 cc1 1x=5"},
        {{.order = {.limit = 2, .by_id = true, .inverted = true}}, "30 make 1=1, 21 cc1 1x=6"},
        {{.fold_exited = true, .remainders = true},
         "11 worker 1=100, 12 worker 1x=20, -1 cc1 2x=11, -1 idle 0=3, 30 make 1=1"},
        {{.fold_exited = true, .filter = "CC", .apart = &one}, "21 cc1 1x=6, 20 cc1 1x=5"},
        {{.fold_exited = true, .order = {.basis.totals = true, .limit = 2}},
         "13 worker 1=1000, -1 cc1 41x=411"},
        {{.grouping = GROUP_BY_PROCESS, .fold_exited = true},
         "10 db 2=120, -1 cc1 2x=11, 30 make 1=1"},
        {{.grouping = GROUP_BY_NAME}, "-1 worker 2=120, -1 cc1 2x=11, -1 make 1=1"},
        {{.grouping = GROUP_BY_USER}, "108 postgres 2=120, 0 root 3=12"},
        {{.grouping = GROUP_BY_CGROUP, .order.basis.totals = true},
         "-1 /db.service 3=1120, -1 / 42=412"},
        {{.filter = "10", .remainders = true}, "11 worker 1=100, 12 worker 1x=20"},
        {{.filter = "3"}, ""},
        {{.filter = "30"}, "30 make 1=1"},
        {{.filter = "postg", .order.limit = 1}, "11 worker 1=100"},
        {{.filter = ".service", .order.limit = 1}, "11 worker 1=100"},
        {{.cpus = &cpu1}, "11 worker 1=70, 30 make 1=1"},
        {{.cpus = &cpus01, .order.limit = 1}, "11 worker 1=100"},
        {{.cpus = &cpu1, .within = &db, .within_count = 1}, "11 worker 1=70"},
        {{.within = &ended, .within_count = 1}, "21 cc1 1x=6, 20 cc1 1x=5"},
    };
    struct frame *frame = busy_frame();
    struct buffer got = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct thread_query query = cases[i].query;
        struct arena arena = {0};
        struct listing listing;

        query.order.column = by_first_event.column;
        assert_true(listing_of_threads(frame, &query, &arena, &listing));
        spell(frame, &listing, query.order.basis, &got);
        assert_string_equal(buffer_text(&got), cases[i].want);
        for (size_t at = 0; at < listing.count && !query.apart; at++) {
            const struct listing_key key = listing_key_of(&listing.entries[at]);

            assert_int_equal(listing_thread_row(frame, &query, &key, &arena)->counts[0].delta,
                             listing.entries[at].row->counts[0].delta);
        }
        arena_free(&arena);
    }
    buffer_free(&got);
    frame_unref(frame);
}

static void any_window_agrees_with_a_full_sort(void **state)
{
    struct prng prng = prng_seeded(5);
    struct schema *schema = scene_schema(1, 1);

    (void)state;
    for (int round = 0; round < 200; round++) {
        const size_t count = 1 + prng_below(&prng, 400);
        const size_t first = prng_below(&prng, count);
        const size_t length = 1 + prng_below(&prng, count - first);
        struct frame *frame = scene_frame(schema, 1, count, 0);
        struct thread_query query = {.order = by_first_event};
        struct listing sorted, windowed;

        for (size_t i = 0; i < count; i++)
            scene_thread(frame, (int32_t)(i * 7919 % 1009), "t",
                         prng_below(&prng, 1 + (uint64_t)round));
        assert_true(listing_of_threads(frame, &query, &frame->arena, &sorted));
        query.order.limit = 1;
        assert_true(listing_of_threads(frame, &query, &frame->arena, &windowed));
        listing_arrange(&windowed, first, length);
        for (size_t i = first; i < first + length; i++)
            assert_int_equal(windowed.entries[i].id, sorted.entries[i].id);
        for (size_t i = 1; i < count; i++)
            assert_true(sorted.entries[i - 1].row->counts[0].delta >=
                        sorted.entries[i].row->counts[0].delta);

        const struct listing_key key = listing_key_of(&sorted.entries[first]);
        size_t place;
        assert_true(listing_find(&windowed, &key, &place));
        assert_int_equal(place, first);
        frame_unref(frame);
    }
    schema_unref(schema);
}

static void what_has_no_value_comes_last_either_way(void **state)
{
    struct schema *schema = scene_schema(4, 1);
    struct frame *frame = scene_frame(schema, 1, 0, 0);
    struct listing listing;

    (void)state;
    frame->cpus[0] = (struct cpu_row){.cpu = 0, .online = false};
    frame->cpus[1].row.counts[0] = count_unknown(1);
    frame->cpus[3].row.counts[0].delta = 9;
    for (int inverted = 0; inverted < 2; inverted++) {
        const struct ordering order = {.column = by_first_event.column, .inverted = inverted};

        assert_true(listing_of_cpus(frame, GROUP_BY_CPU, &order, &frame->arena, &listing));
        assert_int_equal(listing.entries[0].id, inverted ? 2 : 3);
        assert_int_equal(listing.entries[2].id, 1);
        assert_int_equal(listing.entries[3].id, 0);
    }
    frame_unref(frame);
    schema_unref(schema);
}

static void idle_time_does_not_lead_the_list(void **state)
{
    struct frame *frame = busy_frame();
    struct listing listing;

    (void)state;
    frame->idle.busy.delta *= 7;
    assert_true(listing_of_threads(frame, &(struct thread_query){.remainders = true}, &frame->arena,
                                   &listing));
    assert_int_equal(listing.entries[listing.count - 1].kind, ENTRY_IDLE);
    frame_unref(frame);
}

static void real_topologies_group_correctly(void **state)
{
    static const struct {
        const char *tree;
        enum cpu_grouping grouping;
        size_t groups;
        const char *want;
    } cases[] = {
        {"arm64-big-little", GROUP_BY_CORE_TYPE, 2, "-1 big 10=100, -1 little 10=100"},
        {"arm64-big-little", GROUP_BY_SOCKET, 1, "36  20=200"},
        {"power9-sparse", GROUP_BY_CPU, 32, "0  1=10, 1  1=10, 2  1=10"},
        {"power9-sparse", GROUP_BY_CORE, 8, "0  4=40, 4  4=40, 8  4=40"},
        {"power9-sparse", GROUP_BY_SOCKET, 2, "0  16=160, 8  16=160"},
        {"power9-sparse", GROUP_BY_NODE, 2, "0  16=160, 8  16=160"},
        {"qemu-memory-tiers", GROUP_BY_NODE, 3, "0  2=20, 1  2=20, 2  2=20"},
        {"s390-z196", GROUP_BY_CORE, 20, "0  1=10, 1  1=10, 2  1=10"},
        {"s390-z196", GROUP_BY_SOCKET, 1, "-1  20=200"},
        {"x86-hybrid", GROUP_BY_CORE, 14, "0  2=20, 2  2=20, 4  2=20"},
        {"x86-offline-cpu0", GROUP_BY_CORE, 18, "4  1=10, 5  1=10, 6  1=10"},
        {"x86-offline-cpu0", GROUP_BY_SOCKET, 3, "0  9=90, 1  8=80, -1  7=70"},
    };
    struct buffer got = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *root = temp_path(shared_data_path("topology"), cases[i].tree);
        struct schema *schema = scene_schema(0, 1);
        struct listing listing;
        struct error err;

        setenv("COUNTERTOP_ROOT", root, 1);
        assert_true(machine_topology(&schema->arena, &schema->topology, &err));

        struct frame *frame = scene_frame(schema, 1, 0, 10);
        assert_true(listing_of_cpus(frame, cases[i].grouping,
                                    &(struct ordering){.by_id = true, .limit = 3}, &frame->arena,
                                    &listing));
        spell(frame, &listing, (struct basis){0}, &got);
        assert_string_equal(buffer_text(&got), cases[i].want);
        assert_int_equal(listing.matched, cases[i].groups);
        frame_unref(frame);
        schema_unref(schema);
    }
    buffer_free(&got);
}

static void running_out_of_memory_is_reported(void **state)
{
    const struct thread_query query = {.grouping = GROUP_BY_PROCESS, .fold_exited = true};
    struct frame *frame = busy_frame();
    bool failed = true;

    (void)state;
    for (long n = 0; failed; n++) {
        struct arena arena = {0};
        struct listing listing;

        alloc_fail_after(n);
        const bool ok = listing_of_threads(frame, &query, &arena, &listing) &&
                        listing_of_cpus(frame, GROUP_BY_CORE, &query.order, &arena, &listing);
        alloc_fail_after(-1);
        failed = alloc_failed();
        assert_int_equal(ok, !failed);
        arena_free(&arena);
    }
    frame_unref(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_are_chosen_and_summed),
        cmocka_unit_test(any_window_agrees_with_a_full_sort),
        cmocka_unit_test(what_has_no_value_comes_last_either_way),
        cmocka_unit_test(idle_time_does_not_lead_the_list),
        cmocka_unit_test(real_topologies_group_correctly),
        cmocka_unit_test(running_out_of_memory_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
