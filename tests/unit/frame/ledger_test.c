#include <stdio.h>
#include <string.h>

#include "countertop/frame/ledger.h"
#include "support/unit.h"

struct books {
    const struct schema *schema;
    struct ledger *maker;
    struct ledger *follower;
    struct frame *draft;
};

static struct books open_books(void)
{
    return (struct books){.schema = schema_new(), .maker = ledger_new(), .follower = ledger_new()};
}

static void close_books(struct books *books)
{
    frame_unref(books->draft);
    ledger_free(books->maker);
    ledger_free(books->follower);
    schema_unref(books->schema);
}

/* A round in which at most one thread runs, for 10 ns. */
static void post(struct books *books, int32_t tid, const char *name, bool exited)
{
    frame_unref(books->draft);

    struct frame *draft = books->draft = frame_new(books->schema);
    draft->threads = ARENA_NEW(&draft->arena, struct thread_row, 1);
    draft->thread_count = tid != 0;
    *draft->threads = (struct thread_row){
        .row = {.busy = count_exact(10, 0), .narrow = true},
        .who.tid = tid,
        .who.pid = tid,
        .who.comm = arena_strdup(&draft->arena, name),
        .who.process = "",
        .who.user = "",
        .who.cgroup = "",
        .who.exited = exited,
    };
    assert_true(ledger_begin(books->maker) &&
                (!tid || ledger_post(books->maker, draft->threads, draft)));
    assert_true(ledger_follow(books->follower, draft));
}

static void endless_names_take_bounded_room_and_lose_nothing(void **state)
{
    enum {
        THREADS = 20000
    };
    struct books books = open_books();
    uint64_t busy_ns = 0;
    size_t threads = 0;

    (void)state;
    for (int32_t tid = 1; tid <= THREADS + 3; tid++) {
        char name[16];

        snprintf(name, sizeof name, "job%d", tid);
        post(&books, tid <= THREADS ? tid : 0, name, true);
    }

    const struct frame *whole = ledger_complete(books.follower, books.draft);
    assert_true(whole->key && !books.draft->key);
    assert_in_range(whole->resting_count, 100, THREADS / 5);
    for (size_t i = 0; i < whole->resting_count; i++) {
        busy_ns += whole->resting[i].row.busy.total;
        threads += whole->resting[i].folded;
    }
    assert_int_equal(threads, THREADS);
    assert_int_equal(busy_ns, 10 * THREADS);
    frame_unref(whole);
    close_books(&books);
}

static void a_heavy_newcomer_keeps_its_name_when_the_folds_are_full(void **state)
{
    enum {
        THREADS = 12000,
        NEWCOMER = 6000,
        TURNS = 50
    };
    struct books books = open_books();
    uint64_t busy_ns = 0;

    (void)state;
    for (int32_t tid = 1; tid <= THREADS; tid++) {
        char name[16];

        snprintf(name, sizeof name, "job%d", tid);
        for (int turns = tid == NEWCOMER ? TURNS : 1; turns--;)
            post(&books, tid, name, !turns);
    }

    const struct frame *whole = ledger_complete(books.follower, books.draft);
    assert_true(whole->resting_count < NEWCOMER);
    for (size_t i = 0; i < whole->resting_count; i++)
        if (strcmp(whole->resting[i].who.comm, "job6000") == 0)
            busy_ns += whole->resting[i].row.busy.total;
    assert_int_equal(busy_ns, 10 * TURNS);
    frame_unref(whole);
    close_books(&books);
}

static void a_part_that_arrives_after_the_exit_joins_its_thread(void **state)
{
    struct books books = open_books();

    (void)state;
    post(&books, 7, "cc1", true);
    post(&books, 7, "cc1", false);
    assert_true(books.draft->threads->who.exited);
    assert_int_equal(books.draft->threads->row.busy.total, 20);
    post(&books, 0, "", false);
    assert_true(ledger_add_resting(books.maker, books.draft));
    assert_int_equal(books.draft->resting_count, 1);
    assert_int_equal(books.draft->resting->folded, 1);
    close_books(&books);
}

static bool only_odd_ones_live(const struct thread_identity *thread, const void *context)
{
    (void)context;
    return thread->tid % 2;
}

static void an_audit_folds_threads_that_ended_unnoticed(void **state)
{
    struct books books = open_books();

    (void)state;
    for (int32_t tid = 1; tid <= 5; tid++)
        post(&books, tid, "worker", false);
    ledger_audit(books.maker, 100, only_odd_ones_live, NULL);
    post(&books, 0, "", false);
    post(&books, 0, "", false);
    assert_true(ledger_add_resting(books.maker, books.draft));
    assert_int_equal(books.draft->resting_count, 4);
    assert_int_equal(books.draft->resting[3].folded, 2);
    close_books(&books);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endless_names_take_bounded_room_and_lose_nothing),
        cmocka_unit_test(a_heavy_newcomer_keeps_its_name_when_the_folds_are_full),
        cmocka_unit_test(a_part_that_arrives_after_the_exit_joins_its_thread),
        cmocka_unit_test(an_audit_folds_threads_that_ended_unnoticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
