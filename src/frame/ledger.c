#include "countertop/frame/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/base/vector.h"
#include "countertop/frame/identity.h"

enum {
    /* Past the first, exited threads lose their process; past the second, their name too. */
    FOLDS_WITH_PROCESS = 1024,
    FOLDS_WITH_NAME = 2048,
    SPARE_TEXTS = 4096,
};

static const char other_threads[] = "(others)";

struct account {
    struct thread_identity who; /* its texts are in the ledger's pool */
    int32_t socket;
    uint32_t folded;
    uint64_t last_round; /* in which it ran */
    uint64_t exit_round;
    struct balance balances[]; /* the busy time, then each slot */
};

/* Enough to keep sums by process, user and cgroup true. */
struct fold_key {
    const char *comm;
    const char *cgroup;
    int32_t pid;
    uint32_t uid;
};

struct ledger {
    struct hashmap threads;
    struct hashmap folds;
    struct string_pool texts;
    VECTOR(struct thread_key) leaving; /* exited, and not yet folded */
    size_t width;
    uint64_t round;
    size_t audit_position;
    bool failed; /* a text found no memory */
};

static void start_maps(struct ledger *ledger, size_t width)
{
    const size_t size = sizeof(struct account) + (1 + width) * sizeof(struct balance);

    ledger->threads = thread_map(size);
    ledger->folds = (struct hashmap){.key_size = sizeof(struct fold_key), .value_size = size};
    ledger->texts = (struct string_pool){0};
    ledger->width = width;
    ledger->failed = false;
}

static void free_maps(struct ledger *ledger)
{
    hashmap_free(&ledger->threads);
    hashmap_free(&ledger->folds);
    string_pool_free(&ledger->texts);
}

struct ledger *ledger_new(void)
{
    struct ledger *ledger = calloc(1, sizeof *ledger);

    if (ledger)
        start_maps(ledger, 0);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    free_maps(ledger);
    VECTOR_FREE(&ledger->leaving);
    free(ledger);
}

static size_t account_count(const struct ledger *ledger)
{
    return ledger->threads.count + ledger->folds.count;
}

static struct account *account_at(const struct ledger *ledger, size_t index)
{
    return index < ledger->threads.count
               ? hashmap_value_at(&ledger->threads, index)
               : hashmap_value_at(&ledger->folds, index - ledger->threads.count);
}

static struct thread_row row_of(const struct account *account)
{
    return (struct thread_row){
        {.socket = account->socket, .narrow = true}, account->who, .folded = account->folded};
}

/* `known` is NULL, or a text of the pool that may be the same. */
static const char *keep_text(struct ledger *ledger, const char *known, const char *text)
{
    const char *pooled =
        known && strcmp(known, text) == 0 ? known : string_pool_intern(&ledger->texts, text);

    ledger->failed |= !pooled;
    return pooled ?: "";
}

static bool set_identity(struct ledger *ledger, struct account *account,
                         const struct thread_row *thread)
{
    const struct thread_identity *now = &thread->who;
    const struct thread_identity before = account->who;
    struct thread_identity *kept = &account->who;

    *kept = *now;
    account->socket = thread->row.socket;
    kept->comm = keep_text(ledger, before.comm, now->comm);
    kept->process = keep_text(ledger, before.process, now->process);
    kept->user = keep_text(ledger, before.user, now->user);
    kept->cgroup = keep_text(ledger, before.cgroup, now->cgroup);
    return !ledger->failed;
}

/* The fold with exactly this identity. A new one is made only while there are fewer than `limit`.
 */
static struct account *find_fold(struct ledger *ledger, const struct thread_row *fold, size_t limit)
{
    const struct fold_key key = {keep_text(ledger, NULL, fold->who.comm),
                                 keep_text(ledger, NULL, fold->who.cgroup), fold->who.pid,
                                 fold->who.uid};

    if (ledger->failed)
        return NULL;

    struct account *account = hashmap_get(&ledger->folds, &key);
    if (!account && ledger->folds.count < limit &&
        (account = hashmap_put(&ledger->folds, &key, NULL)))
        set_identity(ledger, account, fold);
    return account;
}

static struct account *choose_fold(struct ledger *ledger, const struct account *exited)
{
    struct thread_row fold = row_of(exited);
    struct account *account = NULL;

    fold.who.tid = fold.who.cpu = NO_ID;
    fold.who.start_ns = 0;
    fold.row.socket = PLACE_UNKNOWN;
    fold.who.exited = true;
    if (exited->who.tid != exited->who.pid)
        account = find_fold(ledger, &fold, FOLDS_WITH_PROCESS);
    if (account)
        return account;

    fold.who.pid = NO_ID;
    fold.who.process = fold.who.comm;
    account = find_fold(ledger, &fold, FOLDS_WITH_NAME);
    if (account)
        return account;

    fold.who.comm = fold.who.process = other_threads;
    fold.who.user = fold.who.cgroup = "";
    fold.who.uid = (uint32_t)NO_ID;
    return find_fold(ledger, &fold, SIZE_MAX);
}

static bool fold_thread(struct ledger *ledger, struct thread_key key)
{
    const struct account *exited = hashmap_get(&ledger->threads, &key);
    struct account *fold = choose_fold(ledger, exited);

    if (!fold)
        return false;
    fold->folded += fold->folded < UINT32_MAX;
    for (size_t i = 0; i <= ledger->width; i++) {
        const struct count part = count_of(&exited->balances[i]);
        struct count sum = count_of(&fold->balances[i]);

        count_add(&sum, &part);
        fold->balances[i] = balance_of(&sum);
    }
    hashmap_remove(&ledger->threads, &key);
    return true;
}

static bool mark_exited(struct ledger *ledger, struct account *account, struct thread_key key)
{
    if (!account->who.exited && !VECTOR_PUSH(&ledger->leaving, key))
        return false;
    account->who.exited = true;
    account->exit_round = ledger->round;
    return true;
}

/* The account for a row of a frame, with that row's identity. */
static struct account *open_account(struct ledger *ledger, const struct thread_row *thread)
{
    const struct thread_key key = {thread->who.start_ns, thread->who.tid};
    struct account *account;

    if (thread->folded) {
        account = find_fold(ledger, thread, SIZE_MAX);
        if (account)
            account->folded = thread->folded;
        return account;
    }
    account = hashmap_put(&ledger->threads, &key, NULL);
    if (!account || (thread->who.exited && !mark_exited(ledger, account, key)))
        return NULL;
    return set_identity(ledger, account, thread) ? account : NULL;
}

static bool copy_accounts(struct ledger *to, const struct ledger *ledger, const int32_t *from)
{
    for (size_t i = 0; i < account_count(ledger); i++) {
        const struct account *old = account_at(ledger, i);
        const struct thread_row identity = row_of(old);
        struct account *account = open_account(to, &identity);

        if (!account)
            return false;
        account->last_round = old->last_round;
        account->balances[0] = old->balances[0];
        for (size_t slot = 0; slot < to->width; slot++)
            if (!from || from[slot] != NOT_SPLIT)
                account->balances[1 + slot] = old->balances[1 + (from ? (size_t)from[slot] : slot)];
    }
    return true;
}

/* With `from` NULL it only sheds the texts that are no longer used. */
bool ledger_rearrange(struct ledger *ledger, const int32_t *from, size_t width)
{
    struct ledger fresh = {.round = ledger->round, .audit_position = ledger->audit_position};

    start_maps(&fresh, width);

    const bool copied = copy_accounts(&fresh, ledger, from);
    struct ledger *unwanted = copied ? ledger : &fresh;

    free_maps(unwanted);
    VECTOR_FREE(&unwanted->leaving);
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

bool ledger_begin(struct ledger *ledger)
{
    ledger->round++;
    if (!fold_the_exited(ledger))
        return false;
    return ledger->texts.by_hash.count <= 8 * account_count(ledger) + SPARE_TEXTS ||
           ledger_rearrange(ledger, NULL, ledger->width);
}

static bool take_totals(struct ledger *ledger, const struct thread_row *threads, size_t count,
                        uint64_t round)
{
    for (const struct thread_row *thread = threads; count--; thread++) {
        struct account *account = open_account(ledger, thread);

        if (!account)
            return false;
        account->last_round = round;
        account->balances[0] = balance_of(&thread->row.busy);
        for (size_t slot = 0; thread->row.counts && slot < ledger->width; slot++)
            account->balances[1 + slot] = balance_of(&thread->row.counts[slot]);
    }
    return true;
}

bool ledger_follow(struct ledger *ledger, const struct frame *frame)
{
    if (frame->key || frame->schema->split_count != ledger->width) {
        free_maps(ledger);
        start_maps(ledger, frame->schema->split_count);
        ledger->leaving.count = 0;
    }
    return ledger_begin(ledger) && take_totals(ledger, frame->resting, frame->resting_count, 0) &&
           take_totals(ledger, frame->threads, frame->thread_count, ledger->round);
}

bool ledger_post(struct ledger *ledger, struct thread_row *thread)
{
    struct account *account = open_account(ledger, thread);

    if (!account)
        return false;
    /* Once only: after an exec, another thread can go on under a dead one's id. */
    if (!thread->who.exited && account->exit_round && account->exit_round + 1 == ledger->round)
        thread->who.exited = account->who.exited = true;
    account->last_round = ledger->round;
    count_post(&thread->row.busy, &account->balances[0]);
    for (size_t slot = 0; slot < ledger->width; slot++)
        count_post(&thread->row.counts[slot], &account->balances[1 + slot]);
    return true;
}

/* Neighbouring accounts often have the same text, and then share its copy. */
static const char *copy_text(struct arena *arena, const char *text, const char *previous)
{
    return previous && strcmp(previous, text) == 0 ? previous : schema_copy_text(arena, text);
}

bool ledger_add_resting(const struct ledger *ledger, struct frame *draft)
{
    struct arena *arena = &draft->arena;
    struct thread_row previous = {0};
    size_t count = 0;

    for (size_t i = 0; i < account_count(ledger); i++)
        count += account_at(ledger, i)->last_round != ledger->round;

    struct count *counts = arena_array(arena, count, ledger->width * sizeof *counts);
    draft->resting = ARENA_NEW(arena, struct thread_row, count);
    draft->resting_count = 0;
    for (size_t i = 0; !arena->failed && i < account_count(ledger); i++) {
        const struct account *account = account_at(ledger, i);
        struct thread_row thread = row_of(account);

        if (account->last_round == ledger->round)
            continue;
        thread.who.comm = copy_text(arena, thread.who.comm, previous.who.comm);
        thread.who.process = copy_text(arena, thread.who.process, previous.who.process);
        thread.who.user = copy_text(arena, thread.who.user, previous.who.user);
        thread.who.cgroup = copy_text(arena, thread.who.cgroup, previous.who.cgroup);
        thread.row.busy = count_of(&account->balances[0]);
        thread.row.counts = counts;
        for (size_t slot = 0; slot < ledger->width; slot++)
            *counts++ = count_of(&account->balances[1 + slot]);
        previous = draft->resting[draft->resting_count++] = thread;
    }
    draft->key = !arena->failed;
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
        balance_reset(&account_at(ledger, i)->balances[slot == LEDGER_BUSY ? 0 : 1 + slot]);
}

void ledger_forget_exited(struct ledger *ledger)
{
    hashmap_clear(&ledger->folds);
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
