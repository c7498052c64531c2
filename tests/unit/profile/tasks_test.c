#include "support/unit.h"

#include "profile/symbols/tasks.h"

enum {
    PROCESSES = 4,
    ADDRESSES = 64,
};

/* The model holds, for each address, its offset in the object plus one; 0 where nothing is mapped.
 */
static void assert_agrees(const struct tasks *tasks, uint64_t model[PROCESSES][ADDRESSES])
{
    for (pid_t pid = 0; pid < PROCESSES; pid++) {
        for (uint64_t at = 0; at < ADDRESSES; at++) {
            const struct mapping *found = address_space_find(tasks_space(tasks, pid), at);

            assert_int_equal(found ? at - found->start + found->offset + 1 : 0, model[pid][at]);
        }
    }
}

static void mappings_follow_mmap_fork_and_exec(void **state)
{
    struct prng prng = prng_seeded(7);
    uint64_t model[PROCESSES][ADDRESSES] = {{0}};
    struct tasks tasks;

    (void)state;
    tasks_init(&tasks);
    for (uint64_t step = 0; step < 2000; step++) {
        const pid_t pid = (pid_t)prng_below(&prng, PROCESSES);
        const pid_t parent = (pid_t)prng_below(&prng, PROCESSES);
        const uint64_t action = prng_below(&prng, 20);
        const uint64_t start = prng_below(&prng, ADDRESSES);
        const uint64_t end = start + prng_below(&prng, MIN(ADDRESSES - start, 20) + 1);

        if (action == 0) {
            tasks_unmap_all(&tasks, pid);
            memset(model[pid], 0, sizeof model[pid]);
        } else if (action < 3) {
            assert_true(
                tasks_fork(&tasks, (struct task_id){parent, parent}, (struct task_id){pid, pid}));
            memmove(model[pid], model[parent], sizeof model[pid]);
        } else {
            assert_true(tasks_map(&tasks, pid, (struct mapping){start, end, step * 100, NULL}));
            for (uint64_t at = start; at < end; at++)
                model[pid][at] = step * 100 + at - start + 1;
        }
        assert_agrees(&tasks, model);
    }
    tasks_free(&tasks);
}

static void a_new_thread_has_its_parents_name(void **state)
{
    struct tasks tasks;

    (void)state;
    tasks_init(&tasks);
    assert_true(tasks_rename(&tasks, 5, "parent"));
    assert_true(tasks_rename(&tasks, 6, "earlier"));
    assert_true(tasks_fork(&tasks, (struct task_id){5, 5}, (struct task_id){5, 6}));
    assert_true(tasks_rename(&tasks, 5, "later"));
    assert_string_equal(tasks_name(&tasks, 6), "parent");
    assert_string_equal(tasks_name(&tasks, 7), "[unknown]");
    tasks_free(&tasks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_follow_mmap_fork_and_exec),
        cmocka_unit_test(a_new_thread_has_its_parents_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
