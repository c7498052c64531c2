#include "frame/ledger/folds.h"

#include "countertop/base/limits.h"
#include "countertop/base/vector.h"

enum {
    MAX_FOLDS = 2048,
    FOLDS_AFTER_PRUNING = MAX_FOLDS * 3 / 4,
};

static const char other_threads[] = "(others)";

/* Enough to keep sums by process, user and cgroup true. */
struct fold_key {
    const char *comm;
    const char *cgroup;
    int32_t pid;
    uint32_t uid;
};

struct weighed_fold {
    struct fold_key key;
    double weight;
};

struct hashmap folds_new(const struct book *book)
{
    return (struct hashmap){.key_size = sizeof(struct fold_key), .value_size = account_size(book)};
}

struct account *folds_open(struct hashmap *folds, struct book *book,
                           const struct thread_identity *who)
{
    const struct fold_key key = {book_text(book, NULL, who->comm),
                                 book_text(book, NULL, who->cgroup), who->pid, who->uid};

    return account_open_sum(book, folds, &key, who);
}

/* A fold first loses its process, and then its name. Its owners live on as stays. */
static struct thread_identity broader(struct thread_identity who)
{
    if (who.pid == NO_ID)
        who = (struct thread_identity){
            NO_ID,      .uid = (uint32_t)NO_ID, .cpu = NO_ID,  .comm = other_threads,
            .user = "", .cgroup = "",           .exited = true};
    who.pid = NO_ID;
    who.process = who.comm;
    return who;
}

static void broaden(struct hashmap *folds, struct book *book, const struct fold_key *key)
{
    const struct thread_identity who =
        broader(((const struct account *)hashmap_get(folds, key))->who);

    account_move_sum(book, folds, key, folds_open(folds, book, &who));
}

static DEFINE_ORDER(compare_lightest_first, struct weighed_fold, COMPARE(a->weight, b->weight));

static void prune(struct hashmap *folds, struct book *book)
{
    AUTO(vector_free) VECTOR(struct weighed_fold) order = {0};
    double sums[1 + MAX_SPLIT_EVENTS] = {0};

    book->failed |= !VECTOR_RESERVE(&order, folds->count);
    for (size_t i = 0; i < folds->count; i++)
        account_add_to_sums(book, hashmap_value_at(folds, i), sums);
    for (size_t i = 0; !book->failed && i < folds->count; i++) {
        const double weight = account_weight(book, hashmap_value_at(folds, i), sums);

        order.items[order.count++] =
            (struct weighed_fold){*(const struct fold_key *)hashmap_key_at(folds, i), weight};
    }
    VECTOR_SORT(&order, compare_lightest_first);
    for (size_t i = 0; !book->failed && i + FOLDS_AFTER_PRUNING < order.count; i++)
        broaden(folds, book, &order.items[i].key);
}

void folds_add(struct hashmap *folds, struct book *book, const struct account *exited)
{
    struct thread_identity who = exited->who;

    if (folds->count >= MAX_FOLDS)
        while (folds->count > FOLDS_AFTER_PRUNING + 1 && !book->failed)
            prune(folds, book);
    if (who.tid == who.pid)
        who = broader(who);
    who.tid = who.cpu = NO_ID;
    who.start_ns = 0;
    who.exited = true;

    struct account *fold = folds_open(folds, book, &who);
    if (fold)
        account_merge(book, fold, exited);
}
