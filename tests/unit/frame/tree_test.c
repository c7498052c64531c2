#include <stdlib.h>

#include "countertop/base/clock.h"
#include "countertop/format/json.h"
#include "countertop/frame/ledger.h"
#include "countertop/frame/listing.h"
#include "support/scene.h"
#include "support/unit.h"

enum {
    PROCESSES = 4000,
    MAX_RUNNING = 12,
};

/* What really happened, by process id. */
struct history {
    int32_t parent[PROCESSES + 1];
    uint64_t subtree[PROCESSES + 1];
    int32_t running[MAX_RUNNING];
    size_t running_count;
    int32_t last_pid;
};

static const struct thread_query totals_tree = {
    .order = {.column = {COLUMN_EVENT, 0}, .basis.totals = true},
    .grouping = GROUP_BY_PROCESS,
    .fold_exited = true,
    .tree = true,
};

static void run(struct history *history, struct ledger *ledger, struct frame *frame, int32_t pid,
                uint64_t count, bool exits)
{
    const char *name = arena_printf(&frame->arena, "job%d", pid % 3 ? pid % 7 : pid);
    struct thread_row *thread = scene_thread(frame, pid, name, count);
    const struct process process = {pid,
                                    history->parent[pid] ?: NO_ID,
                                    (uint64_t)pid * NS_PER_SECOND,
                                    name,
                                    "",
                                    .exited = exits};

    thread->who.start_ns = process.start_ns;
    thread->who.exited = exits;
    assert_true(registry_put(ledger_registry(ledger), &process) &&
                ledger_post(ledger, thread, frame));
    for (; pid; pid = history->parent[pid])
        history->subtree[pid] += count;
}

/* Each running process forks or exits, or only runs. The first never exits. */
static struct frame *next_frame(struct history *history, struct prng *prng, struct ledger *ledger,
                                const struct schema *schema, uint64_t seq)
{
    struct frame *frame = scene_frame(schema, seq, 2 * (size_t)MAX_RUNNING, 0);

    assert_true(ledger_begin(ledger));
    for (size_t i = history->running_count; i--;) {
        const int32_t pid = history->running[i];
        const bool exits = pid > 1 && !prng_below(prng, 2);

        run(history, ledger, frame, pid, 1 + prng_below(prng, 1 << prng_below(prng, 16)), exits);
        if (exits) {
            history->running[i] = history->running[--history->running_count];
        } else if (history->running_count < MAX_RUNNING && history->last_pid < PROCESSES) {
            history->running[history->running_count++] = ++history->last_pid;
            history->parent[history->last_pid] = pid % 4 ? pid : 1;
        }
    }
    assert_true(registry_annotate(ledger_registry(ledger), frame));
    ledger_tidy(ledger, frame->key);
    assert_true(!frame->key || ledger_add_resting(ledger, frame));
    return frame;
}

static void check_sums(const struct history *history, const struct frame *whole)
{
    struct arena arena = {0};
    struct listing listing;

    assert_true(listing_of_threads(whole, &totals_tree, &arena, &listing));
    assert_int_equal(listing.entries->id, 1);
    for (size_t i = 0; i < listing.count; i++) {
        const struct listing_entry *entry = &listing.entries[i];
        const struct listing_key key = listing_key_of(entry);

        assert_true(!i || entry->tree->depth);
        if (entry->kind == ENTRY_BRANCH)
            assert_int_equal(entry->row->counts->total, history->subtree[entry->id]);
        if (i % 50 == 1)
            assert_int_equal(listing_thread_row(whole, &totals_tree, &key, &arena)->counts->total,
                             entry->row->counts->total);
    }
    assert_in_range(whole->branch_count, 0, PROCESSES / 3);
    arena_free(&arena);
}

static void every_branch_has_its_true_sum_for_a_reader_of_json(void **state)
{
    struct history *history = calloc(1, sizeof *history);
    struct prng prng = prng_seeded(17);
    struct schema *schema = scene_schema(1, 1);
    struct ledger *maker = ledger_new();
    struct ledger *follower = ledger_new();
    struct json_reader *reader = json_reader_new();
    struct error err;

    (void)state;
    assert_true(ledger_rearrange(maker, NULL, schema->split_count));
    history->running[history->running_count++] = ++history->last_pid;
    for (uint64_t seq = 1; history->last_pid < PROCESSES; seq++) {
        struct frame *frame = next_frame(history, &prng, maker, schema, seq);
        struct buffer text = {0};

        json_write_frame(&text, frame);

        const struct frame *read = json_read_frame(reader, text.data, text.length, &err);
        assert_true(read && ledger_follow(follower, read));
        if (seq % 37 == 0 || frame->key) {
            const struct frame *whole = ledger_complete(follower, read);

            check_sums(history, whole);
            frame_unref(whole);
        }
        frame_unref(read);
        frame_unref(frame);
        buffer_free(&text);
    }
    json_reader_free(reader);
    ledger_free(follower);
    ledger_free(maker);
    schema_unref(schema);
    free(history);
}

static void assert_tree(const struct frame *frame, struct thread_query query, const char *wanted)
{
    struct arena arena = {0};
    struct buffer text = {0};
    struct listing listing;

    query.tree = true;
    query.order.column = (struct column){COLUMN_EVENT, 0};
    assert_true(listing_of_threads(frame, &query, &arena, &listing));
    for (size_t i = 0; i < listing.count; i++)
        buffer_printf(&text, "%u:%s=%d ", listing.entries[i].tree->depth, listing.entries[i].name,
                      (int)listing.entries[i].row->counts->delta);
    assert_string_equal(buffer_text(&text), wanted);
    buffer_free(&text);
    arena_free(&arena);
}

static void cgroups_fold_and_filter_and_a_loop_of_parents_ends(void **state)
{
    static const struct listing_key a = {ENTRY_CGROUP_BRANCH, NO_ID, 0, "/a"};
    struct process loop[] = {{1, 2, 0, "x", .command_line = ""},
                             {2, 1, 0, "y", .command_line = ""}};
    struct schema *schema = scene_schema(1, 1);
    struct frame *frame = scene_frame(schema, 1, 3, 0);

    (void)state;
    scene_thread(frame, 1, "x", 1)->who.cgroup = "/a";
    scene_thread(frame, 2, "y", 20)->who.cgroup = "/a/b/c";
    scene_thread(frame, 3, "z", 300)->who.cgroup = "/ab";
    assert_tree(frame, (struct thread_query){.grouping = GROUP_BY_CGROUP},
                "0:/=321 1:/ab=300 1:/a=21 2:/a/b=20 3:/a/b/c=20 ");
    assert_tree(frame, (struct thread_query){.grouping = GROUP_BY_CGROUP, .folding = {0, &a, 1}},
                "0:/=321 1:/ab=300 1:/a=21 ");
    assert_tree(frame, (struct thread_query){.grouping = GROUP_BY_CGROUP, .filter = "x"},
                "0:/=1 1:/a=1 ");
    assert_tree(
        frame, (struct thread_query){.grouping = GROUP_BY_PROCESS, .within = &a, .within_count = 1},
        "0:y=20 0:x=1 ");
    frame->processes = loop;
    frame->process_count = COUNT_OF(loop);
    assert_tree(frame, (struct thread_query){.grouping = GROUP_BY_PROCESS},
                "0:z=300 0:y=21 1:x=1 ");
    frame_unref(frame);
    schema_unref(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_branch_has_its_true_sum_for_a_reader_of_json),
        cmocka_unit_test(cgroups_fold_and_filter_and_a_loop_of_parents_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
