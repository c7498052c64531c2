#include "countertop/frame/ledger.h"

#include <stdlib.h>

#include "countertop/base/vector.h"
#include "frame/ledger/branches.h"
#include "frame/ledger/folds.h"

enum {
    SPARE_TEXTS = 4096,
    SPARE_BRANCHES = 512,
};

struct ledger {
    struct book book;
    struct hashmap threads;
    struct hashmap folds;
    struct hashmap branches;
    size_t branches_after_pruning;
    struct registry *registry;
    VECTOR(struct thread_key) leaving; /* exited, and not yet folded */
    uint64_t round;
    size_t audit_position;
};

static size_t account_count(const struct ledger *ledger)
{
    return ledger->threads.count + ledger->folds.count + ledger->branches.count;
}

static struct account *account_at(const struct ledger *ledger, size_t index)
{
    if (index < ledger->threads.count)
        return hashmap_value_at(&ledger->threads, index);
    index -= ledger->threads.count;
    return index < ledger->folds.count
               ? hashmap_value_at(&ledger->folds, index)
               : hashmap_value_at(&ledger->branches, index - ledger->folds.count);
}

static void start_maps(struct ledger *ledger, size_t width)
{
    ledger->book = (struct book){.width = width};
    ledger->threads = thread_map(account_size(&ledger->book));
    ledger->folds = folds_new(&ledger->book);
    ledger->branches = branches_new(&ledger->book);
}

static void free_maps(struct ledger *ledger)
{
    for (size_t i = 0; i < account_count(ledger); i++)
        account_drop_stays(account_at(ledger, i));
    hashmap_free(&ledger->threads);
    hashmap_free(&ledger->folds);
    hashmap_free(&ledger->branches);
    string_pool_free(&ledger->book.texts);
    VECTOR_FREE(&ledger->leaving);
}

struct ledger *ledger_new(void)
{
    struct ledger *ledger = calloc(1, sizeof *ledger);

    if (!ledger)
        return NULL;
    start_maps(ledger, 0);
    ledger->registry = registry_new();
    if (ledger->registry)
        return ledger;
    free(ledger);
    return NULL;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    free_maps(ledger);
    registry_free(ledger->registry);
    free(ledger);
}

static bool fold_thread(struct ledger *ledger, struct thread_key key)
{
    struct account *exited = hashmap_get(&ledger->threads, &key);

    folds_add(&ledger->folds, &ledger->book, exited);
    branches_add(&ledger->branches, &ledger->book, ledger->registry, exited);
    account_drop_stays(exited);
    hashmap_remove(&ledger->threads, &key);
    return !ledger->book.failed;
}

static bool mark_exited(struct ledger *ledger, struct account *account, struct thread_key key)
{
    if (!account->who.exited && !VECTOR_PUSH(&ledger->leaving, key))
        return false;
    account->who.exited = true;
    account->exit_round = ledger->round;
    return true;
}

/* NULL when memory runs out. */
static struct account *open_account(struct ledger *ledger, const struct thread_identity *who,
                                    bool is_fold)
{
    const struct thread_key key = {who->start_ns, who->tid};

    if (who->branch)
        return branches_open(&ledger->branches, &ledger->book, who);
    if (is_fold)
        return folds_open(&ledger->folds, &ledger->book, who);

    struct account *account = hashmap_put(&ledger->threads, &key, NULL);
    return account && (!who->exited || mark_exited(ledger, account, key)) ? account : NULL;
}

/* With `from` NULL it only sheds the texts and the room that are no longer used. */
bool ledger_rearrange(struct ledger *ledger, const int32_t *from, size_t width)
{
    struct ledger fresh = {.registry = ledger->registry,
                           .round = ledger->round,
                           .audit_position = ledger->audit_position};

    start_maps(&fresh, width);
    for (size_t i = 0; !fresh.book.failed && i < account_count(ledger); i++) {
        const struct account *old = account_at(ledger, i);
        struct account *account = open_account(&fresh, &old->who, old->folded);

        if (account)
            account_copy(&fresh.book, account, &ledger->book, old, from);
        fresh.book.failed |= !account;
    }

    const bool copied = !fresh.book.failed;
    free_maps(copied ? ledger : &fresh);
    if (copied)
        *ledger = fresh;
    return copied;
}

/* CPUs end an interval one after another, so a part of a thread can arrive a round after its exit.
 * It waits that long to be folded. */
static bool fold_the_exited(struct ledger *ledger)
{
    size_t waiting = 0;

    VECTOR_FOR_EACH (key, &ledger->leaving) {
        const struct account *account = hashmap_get(&ledger->threads, key);

        if (!account || !account->who.exited)
            continue;
        if (account->exit_round + 1 >= ledger->round)
            ledger->leaving.items[waiting++] = *key;
        else if (!fold_thread(ledger, *key))
            return false;
    }
    ledger->leaving.count = waiting;
    return true;
}

struct registry *ledger_registry(struct ledger *ledger)
{
    return ledger->registry;
}

void ledger_tidy(struct ledger *ledger, bool for_key_frame)
{
    /* Pruning visits every thread, so with many it waits for more to do. */
    if (for_key_frame || ledger->branches.count > 2 * ledger->branches_after_pruning +
                                                      ledger->threads.count / 8 + SPARE_BRANCHES) {
        branches_prune(&ledger->branches, &ledger->book, ledger->registry, &ledger->threads);
        ledger->branches_after_pruning = ledger->branches.count;
    }
    if (!for_key_frame && !registry_is_crowded(ledger->registry))
        return;
    for (size_t i = 0; i < account_count(ledger); i++)
        account_keep_known(&ledger->book, account_at(ledger, i), ledger->registry);
    registry_sweep(ledger->registry, for_key_frame);
}

bool ledger_begin(struct ledger *ledger)
{
    ledger->round++;
    if (!fold_the_exited(ledger))
        return false;
    return MAX(ledger->book.texts.by_hash.count, ledger->threads.slot_count / 4) <=
               8 * account_count(ledger) + SPARE_TEXTS ||
           ledger_rearrange(ledger, NULL, ledger->book.width);
}

static bool follow_rows(struct ledger *ledger, const struct thread_row *threads, size_t count,
                        uint64_t round)
{
    for (const struct thread_row *thread = threads; count--; thread++) {
        struct account *account = open_account(ledger, &thread->who, thread->folded);

        if (!account)
            return false;
        account->last_round = round;
        account_follow(&ledger->book, account, thread);
    }
    return !ledger->book.failed;
}

/* A key frame may have no branches, and no other frame has those of its folds. */
static bool follow_branches(struct ledger *ledger, const struct frame *frame)
{
    if (frame->branch_count)
        return follow_rows(ledger, frame->branches, frame->branch_count, 0);
    for (size_t i = 0; i < frame->thread_count + frame->resting_count; i++) {
        const struct thread_row *row =
            i < frame->thread_count ? &frame->threads[i] : &frame->resting[i - frame->thread_count];
        const struct account *before = row->folded ? open_account(ledger, &row->who, true) : NULL;

        if (before && frame->key)
            branches_add_totals(&ledger->branches, &ledger->book, ledger->registry, row);
        else if (before)
            branches_add_interval(&ledger->branches, &ledger->book, ledger->registry, row,
                                  row->folded - MIN(before->folded, row->folded));
    }
    return !ledger->book.failed;
}

bool ledger_follow(struct ledger *ledger, const struct frame *frame)
{
    if (frame->key || frame->schema->split_count != ledger->book.width) {
        free_maps(ledger);
        start_maps(ledger, frame->schema->split_count);
        registry_clear(ledger->registry);
    }
    ledger_tidy(ledger, false);
    return registry_follow(ledger->registry, frame) && ledger_begin(ledger) &&
           follow_branches(ledger, frame) &&
           follow_rows(ledger, frame->resting, frame->resting_count, 0) &&
           follow_rows(ledger, frame->threads, frame->thread_count, ledger->round);
}

bool ledger_knows(const struct ledger *ledger, const struct thread_identity *who)
{
    return hashmap_get(&ledger->threads, &(struct thread_key){who->start_ns, who->tid});
}

bool ledger_post(struct ledger *ledger, struct thread_row *thread, struct frame *draft)
{
    struct account *account = open_account(ledger, &thread->who, thread->folded);

    if (!account)
        return false;
    if (thread->folded)
        branches_add_interval(&ledger->branches, &ledger->book, ledger->registry, thread,
                              thread->folded);
    /* Once only: after an exec, another thread can go on under a dead one's id. */
    thread->who.exited |= account->exit_round && account->exit_round + 1 == ledger->round;
    thread->folded = account->folded =
        (uint32_t)MIN((uint64_t)account->folded + thread->folded, UINT32_MAX);
    account->last_round = ledger->round;
    account_post(&ledger->book, account, thread, draft);
    return !ledger->book.failed;
}

/* Of the accounts from `first` to `end`, those that are not among the threads that ran. */
static struct thread_row *list_resting(const struct ledger *ledger, size_t first, size_t end,
                                       struct arena *arena, size_t *count)
{
    size_t room = 0;

    for (size_t i = first; i < end; i++)
        room += account_at(ledger, i)->last_round != ledger->round;

    struct thread_row *rows = ARENA_NEW(arena, struct thread_row, room);
    *count = 0;
    for (size_t i = first; !arena->failed && i < end; i++) {
        struct thread_row *row = &rows[*count];

        if (account_at(ledger, i)->last_round != ledger->round)
            *row = account_row(&ledger->book, account_at(ledger, i),
                               (*count)++ ? &row[-1].who : NULL, arena);
    }
    return rows;
}

bool ledger_add_resting(const struct ledger *ledger, struct frame *draft)
{
    const size_t first_branch = ledger->threads.count + ledger->folds.count;
    struct arena *arena = &draft->arena;

    draft->resting = list_resting(ledger, 0, first_branch, arena, &draft->resting_count);
    draft->branches =
        list_resting(ledger, first_branch, account_count(ledger), arena, &draft->branch_count);
    draft->key =
        !arena->failed && !ledger->book.failed && registry_list_all(ledger->registry, draft);
    return draft->key;
}

const struct frame *ledger_complete(const struct ledger *ledger, const struct frame *frame)
{
    if (frame->key)
        return frame_ref(frame);

    struct frame *whole = frame_borrow(frame);
    if (whole && ledger_add_resting(ledger, whole))
        return whole;
    frame_unref(whole);
    return NULL;
}

void ledger_reset(struct ledger *ledger, int32_t slot)
{
    for (size_t i = 0; i < account_count(ledger); i++)
        account_reset(&ledger->book, account_at(ledger, i),
                      slot == LEDGER_BUSY ? 0 : 1 + (size_t)slot);
}

void ledger_forget_the_past(struct ledger *ledger)
{
    for (size_t i = 0; i < account_count(ledger); i++) {
        account_drop_stays(account_at(ledger, i));
        account_at(ledger, i)->roamed = false;
    }
    hashmap_clear(&ledger->folds);
    hashmap_clear(&ledger->branches);
}

void ledger_audit(struct ledger *ledger, size_t count, thread_liveness *is_alive,
                  const void *context)
{
    for (count = MIN(count, ledger->threads.count); count; count--) {
        struct account *account =
            account_at(ledger, ledger->audit_position++ % ledger->threads.count);
        const struct thread_identity *who = &account->who;

        if (!who->exited && account->last_round < ledger->round && !is_alive(who, context))
            mark_exited(ledger, account, (struct thread_key){who->start_ns, who->tid});
    }
}
