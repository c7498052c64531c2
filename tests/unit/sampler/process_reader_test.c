#include "sampler/identity/process_reader.h"

#include <semaphore.h>
#include <stdio.h>

#include "countertop/base/clock.h"
#include "sampler/identity/processes.h"
#include "support/unit.h"

enum {
    LOCKED_PID = 7
};

static sem_t entered, released;
static uint64_t now;

static uint64_t now_ns(void)
{
    return now;
}

static bool exists(struct task_id task)
{
    return task.pid;
}

static bool read_stat(struct task_id task, struct task_stat *out)
{
    *out = (struct task_stat){.parent = task.pid - 1};
    return true;
}

static size_t read_arguments(pid_t pid, char *out, size_t size)
{
    if (pid == LOCKED_PID) {
        sem_post(&entered);
        sem_wait(&released);
    }
    return (size_t)snprintf(out, size, "job%c%d", 0, pid);
}

static void spell(void *out, const struct process_answer *answer)
{
    buffer_printf(out, "%d: %s; ", answer->stat.parent, answer->command_line ?: "-");
}

static void a_process_that_blocks_its_reader_costs_only_its_own_line(void **state)
{
    static const struct kernel kernel = {.now_ns = now_ns,
                                         .thread_exists = exists,
                                         .task_stat = read_stat,
                                         .arguments = read_arguments};
    struct process_question both[] = {{LOCKED_PID, 0}, {9, 0}};
    const process_questions questions = {both, COUNT_OF(both), COUNT_OF(both)};
    struct process_reader reader = {&kernel, .command_lines = true};
    struct buffer answers = {0};

    (void)state;
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    assert_true(process_reader_ask(&reader, &questions));
    sem_wait(&entered);
    process_reader_take(&reader, 0, spell, &answers);
    assert_non_null(reader.pending);
    now += 3 * NS_PER_SECOND;
    process_reader_take(&reader, 0, spell, &answers);
    assert_null(reader.pending);

    assert_true(process_reader_ask(&reader, &questions));
    while (reader.pending)
        process_reader_take(&reader, 100, spell, &answers);
    assert_string_equal(buffer_text(&answers), "6: -; 8: job 9; ");
    process_reader_free(&reader);
    buffer_free(&answers);
}

static void a_flood_of_reports_is_cut_off_and_leaves_no_stale_line(void **state)
{
    static struct trace_process report = {.name = "cc1", .length = MAX_COMMAND_LINE};
    struct processes processes;

    (void)state;
    processes_init(&processes, NULL, &(struct scope){0}, true);
    processes.registry = registry_new();
    memset(report.arguments, 'x', MAX_COMMAND_LINE);
    for (report.pid = 1; report.pid <= 5000; report.pid++)
        assert_true(processes_take_report(&processes, &report));
    assert_true(processes_are_flooded(&processes));
    assert_null(registry_find(processes.registry, 4096, 0));
    assert_int_equal(strlen(registry_find(processes.registry, 1, 0)->command_line),
                     MAX_COMMAND_LINE);

    report.pid = 1;
    assert_true(processes_take_report(&processes, &report));
    assert_string_equal(registry_find(processes.registry, 1, 0)->command_line, "");
    registry_free(processes.registry);
    processes_free(&processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_blocks_its_reader_costs_only_its_own_line),
        cmocka_unit_test(a_flood_of_reports_is_cut_off_and_leaves_no_stale_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
