#include "frame/ledger/account.h"

#include <stdlib.h>
#include <string.h>

/* Past these, the briefest stays lose their cgroup. A thread's are in every frame in which it runs.
 */
enum {
    MAX_THREAD_STAYS = 64,
    MAX_FOLD_STAYS = 1024,
};

size_t account_size(const struct book *book)
{
    return sizeof(struct account) + (1 + book->width) * sizeof(struct balance);
}

static struct account *stay_at(const struct book *book, const struct account *account, size_t index)
{
    return (void *)((char *)account->stays + index * account_size(book));
}

void account_drop_stays(struct account *account)
{
    free(account->stays);
    account->stays = NULL;
    account->stay_count = 0;
}

const char *book_text(struct book *book, const char *known, const char *text)
{
    const char *pooled =
        known && strcmp(known, text) == 0 ? known : string_pool_intern(&book->texts, text);

    book->failed |= !pooled;
    return pooled ?: "";
}

void account_identify(struct book *book, struct account *account, const struct thread_identity *who)
{
    const struct thread_identity before = account->who;
    struct thread_identity *kept = &account->who;

    *kept = *who;
    kept->comm = book_text(book, before.comm, who->comm);
    kept->process = book_text(book, before.process, who->process);
    kept->user = book_text(book, before.user, who->user);
    kept->cgroup = book_text(book, before.cgroup, who->cgroup);
}

static struct account *add_stay(struct book *book, struct account *account)
{
    struct account *stays = realloc(account->stays, (account->stay_count + 1) * account_size(book));

    book->failed |= !stays;
    if (!stays)
        return NULL;
    account->stays = stays;
    return memset(stay_at(book, account, account->stay_count++), 0, account_size(book));
}

static struct account *find_stay(const struct book *book, const struct account *account,
                                 struct owner owner)
{
    for (size_t i = 0; i < account->stay_count; i++)
        if (owner_equal(owner_of(&stay_at(book, account, i)->who), owner))
            return stay_at(book, account, i);
    return NULL;
}

static size_t stay_limit(const struct account *account)
{
    return account->folded ? MAX_FOLD_STAYS : MAX_THREAD_STAYS;
}

/* There is spare room for those of one interval. NULL when memory runs out. */
static struct account *open_stay(struct book *book, struct account *account,
                                 struct thread_identity who)
{
    struct account *stay = find_stay(book, account, owner_of(&who));

    if (!stay && account->stay_count >= 2 * stay_limit(account)) {
        who.cgroup = "";
        stay = find_stay(book, account, owner_of(&who));
    }
    if (stay || (stay = add_stay(book, account)))
        account_identify(book, stay, &who);
    return stay;
}

static void add_balances(const struct book *book, struct account *account,
                         const struct account *other)
{
    for (size_t i = 0; account && i <= book->width; i++) {
        const struct count part = count_of(&other->balances[i]);
        struct count sum = count_of(&account->balances[i]);

        count_add(&sum, &part);
        account->balances[i] = balance_of(&sum);
    }
}

/* Of those that are over and have a cgroup; else `stay_count`. */
static size_t briefest_stay(const struct book *book, const struct account *account)
{
    size_t briefest = account->stay_count;
    uint64_t least_ns = UINT64_MAX;

    for (size_t i = 0; i < account->stay_count; i++) {
        const struct account *stay = stay_at(book, account, i);

        if (*stay->who.cgroup && stay->balances[0].total < least_ns &&
            !owner_equal(owner_of(&stay->who), owner_of(&account->who))) {
            briefest = i;
            least_ns = stay->balances[0].total;
        }
    }
    return briefest;
}

static void trim_stays(struct book *book, struct account *account)
{
    while (account->stay_count > stay_limit(account) && !book->failed) {
        const size_t index = briefest_stay(book, account);

        if (index == account->stay_count)
            return;

        struct thread_identity who = stay_at(book, account, index)->who;
        who.cgroup = "";

        struct account *nameless = open_stay(book, account, who);
        add_balances(book, nameless, stay_at(book, account, index));
        memmove(stay_at(book, account, index), stay_at(book, account, --account->stay_count),
                account_size(book));
    }
}

static bool has_totals(const struct book *book, const struct account *account)
{
    for (size_t i = 0; i <= book->width; i++)
        if (account->balances[i].total || account->balances[i].quality == QUALITY_UNKNOWN)
            return true;
    return false;
}

/* Whether the account must keep stays from now on. If so, what it has so far becomes the first. */
static bool prepare_stays(struct book *book, struct account *account, struct owner next,
                          bool several)
{
    trim_stays(book, account);
    if (account->stay_count)
        return true;
    if (!account->who.cgroup || (!several && owner_equal(owner_of(&account->who), next)) ||
        !has_totals(book, account))
        return several;

    struct account *first = open_stay(book, account, account->who);
    if (first)
        memcpy(first->balances, account->balances, (1 + book->width) * sizeof *first->balances);
    return true;
}

static void post_row(const struct book *book, struct account *account, struct row *row)
{
    count_post(&row->busy, &account->balances[0]);
    for (size_t slot = 0; slot < book->width; slot++)
        count_post(&row->counts[slot], &account->balances[1 + slot]);
}

/* A stay is the thread's row again, but for its owner. */
static struct thread_row stay_row(const struct thread_row *thread, const struct account *stay,
                                  struct arena *arena)
{
    struct thread_row row = {.who = thread->who, .folded = thread->folded};

    row.who.uid = stay->who.uid;
    row.who.user = schema_copy_text(arena, stay->who.user);
    row.who.cgroup = schema_copy_text(arena, stay->who.cgroup);
    return row;
}

static void post_stays(struct book *book, struct account *account, struct thread_row *thread,
                       struct frame *draft)
{
    FOR_EACH_STAY (part, thread)
        open_stay(book, account, part->who);

    struct thread_row *rows = ARENA_NEW(&draft->arena, struct thread_row, account->stay_count);
    for (size_t i = 0; rows && i < account->stay_count; i++) {
        rows[i] = stay_row(thread, stay_at(book, account, i), &draft->arena);
        row_init(&rows[i].row, ROW_NARROW, draft->schema, &draft->arena);
    }
    book->failed |= draft->arena.failed;
    if (book->failed || !rows)
        return;
    FOR_EACH_STAY (part, thread) {
        const char *stay = (const char *)open_stay(book, account, part->who);
        struct thread_row *row =
            &rows[(size_t)(stay - (const char *)account->stays) / account_size(book)];

        row_add(draft->schema, &row->row, &part->row);
        row->row.syscalls = part->row.syscalls;
        row->row.socket = part->row.socket;
        row->who.cpu = part->who.cpu;
        row->by_cpu = part->by_cpu;
        row->by_cpu_count = part->by_cpu_count;
    }
    for (size_t i = 0; i < account->stay_count; i++)
        post_row(book, stay_at(book, account, i), &rows[i].row);
    thread->stays = rows;
    thread->stay_count = account->stay_count;
}

void account_post(struct book *book, struct account *account, struct thread_row *thread,
                  struct frame *draft)
{
    account->roamed |= account->who.cgroup && account->socket != thread->row.socket;
    if (prepare_stays(book, account, owner_of(&thread->who), thread->stay_count))
        post_stays(book, account, thread, draft);
    account->socket = thread->row.socket;
    account_identify(book, account, &thread->who);
    post_row(book, account, &thread->row);
    thread->row.roamed = account->roamed;
    for (size_t i = 0; i < thread->stay_count; i++)
        thread->stays[i].row.roamed = account->roamed;
}

static void take_totals(struct book *book, struct account *account, const struct thread_row *thread)
{
    account_identify(book, account, &thread->who);
    account->socket = thread->row.socket;
    account->roamed = thread->row.roamed;
    account->folded = thread->folded;
    account->balances[0] = balance_of(&thread->row.busy);
    for (size_t slot = 0; thread->row.counts && slot < book->width; slot++)
        account->balances[1 + slot] = balance_of(&thread->row.counts[slot]);
}

void account_follow(struct book *book, struct account *account, const struct thread_row *thread)
{
    take_totals(book, account, thread);
    account->stay_count = 0;
    for (size_t i = 0; i < thread->stay_count && add_stay(book, account); i++)
        take_totals(book, stay_at(book, account, i), &thread->stays[i]);
}

void account_merge(struct book *book, struct account *account, const struct account *other)
{
    const bool several =
        other->stay_count || !owner_equal(owner_of(&account->who), owner_of(&other->who));

    account->folded = (uint32_t)MIN((uint64_t)account->folded + MAX(other->folded, 1), UINT32_MAX);
    if (prepare_stays(book, account, owner_of(&other->who), several)) {
        for (size_t i = 0; i < MAX(other->stay_count, 1); i++) {
            const struct account *part = other->stay_count ? stay_at(book, other, i) : other;

            add_balances(book, open_stay(book, account, part->who), part);
        }
    }
    add_balances(book, account, other);
}

struct account *account_open_sum(struct book *book, struct hashmap *sums, const void *key,
                                 const struct thread_identity *who)
{
    bool added = false;
    struct account *sum = book->failed ? NULL : hashmap_put(sums, key, &added);

    book->failed |= !sum;
    if (sum && added) {
        account_identify(book, sum, who);
        sum->socket = PLACE_UNKNOWN;
    }
    return sum;
}

void account_move_sum(struct book *book, struct hashmap *sums, const void *key,
                      struct account *target)
{
    struct account *sum = hashmap_get(sums, key);

    if (!target || target == sum)
        return;
    account_merge(book, target, sum);
    account_drop_stays(sum);
    hashmap_remove(sums, key);
}

static void copy_totals(struct book *book, struct account *account, const struct account *old,
                        const int32_t *from)
{
    account_identify(book, account, &old->who);
    account->socket = old->socket;
    account->roamed = old->roamed;
    account->folded = old->folded;
    account->last_round = old->last_round;
    account->balances[0] = old->balances[0];
    for (size_t slot = 0; slot < book->width; slot++)
        if (!from || from[slot] != NOT_SPLIT)
            account->balances[1 + slot] = old->balances[1 + (from ? (size_t)from[slot] : slot)];
}

void account_copy(struct book *book, struct account *account, const struct book *old_book,
                  const struct account *old, const int32_t *from)
{
    copy_totals(book, account, old, from);
    for (size_t i = 0; i < old->stay_count && add_stay(book, account); i++)
        copy_totals(book, stay_at(book, account, i), stay_at(old_book, old, i), from);
}

void account_reset(const struct book *book, struct account *account, size_t index)
{
    balance_reset(&account->balances[index]);
    for (size_t i = 0; i < account->stay_count; i++)
        balance_reset(&stay_at(book, account, i)->balances[index]);
}

void account_keep_known(const struct book *book, const struct account *account,
                        struct registry *registry)
{
    registry_keep(registry, &account->who);
    for (size_t i = 0; i < account->stay_count; i++)
        registry_keep(registry, &stay_at(book, account, i)->who);
}

void account_add_to_sums(const struct book *book, const struct account *account, double *sums)
{
    for (size_t column = 0; column <= book->width; column++)
        sums[column] += (double)account->balances[column].total;
}

double account_weight(const struct book *book, const struct account *account, const double *sums)
{
    double weight = 0;

    for (size_t column = 0; column <= book->width; column++)
        weight = MAX(weight, (double)account->balances[column].total / (sums[column] + 1));
    return weight;
}

static struct row totals_of(const struct book *book, const struct account *account,
                            struct arena *arena)
{
    const struct row row = {
        .busy = count_of(&account->balances[0]),
        .counts = ARENA_NEW(arena, struct count, book->width),
        .socket = PLACE_UNKNOWN,
        .narrow = true,
    };

    for (size_t slot = 0; row.counts && slot < book->width; slot++)
        row.counts[slot] = count_of(&account->balances[1 + slot]);
    return row;
}

struct thread_row account_row(const struct book *book, const struct account *account,
                              const struct thread_identity *neighbour, struct arena *arena)
{
    struct thread_row thread = {totals_of(book, account, arena), account->who,
                                .folded = account->folded};

    thread.row.socket = account->roamed ? PLACE_UNKNOWN : account->socket;
    identity_copy_texts(&thread.who, neighbour, arena);
    if (account->stay_count)
        thread.stays = ARENA_NEW(arena, struct thread_row, account->stay_count);
    for (; thread.stays && thread.stay_count < account->stay_count; thread.stay_count++) {
        const struct account *stay = stay_at(book, account, thread.stay_count);
        struct thread_row *row = &thread.stays[thread.stay_count];

        *row = stay_row(&thread, stay, arena);
        row->row = totals_of(book, stay, arena);
        row->row.socket = thread.row.socket;
    }
    return thread;
}
