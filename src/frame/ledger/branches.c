#include "frame/ledger/branches.h"

#include <math.h>

#include "countertop/base/limits.h"
#include "countertop/base/vector.h"

enum {
    KEPT_PROCESSES = 128, /* that have ended, with all below them */
    KEPT_NAMES = 256,
};

static const char other_names[] = "(others)";

struct branch_key {
    uint64_t start_ns;
    uint64_t name; /* the address of a pooled one; 0 for the process itself */
    int64_t pid;
};

typedef VECTOR(double) weight_list;

struct pruning {
    struct hashmap *branches;
    struct book *book;
    const struct registry *registry;
    double sums[1 + MAX_SPLIT_EVENTS];
    struct hashmap subtrees; /* weights by the address of the process; infinite if a thread lives */
};

struct hashmap branches_new(const struct book *book)
{
    return (struct hashmap){.key_size = sizeof(struct branch_key),
                            .value_size = account_size(book)};
}

struct account *branches_open(struct hashmap *branches, struct book *book,
                              const struct thread_identity *who)
{
    const char *name = who->pid == NO_ID ? book_text(book, NULL, who->comm) : NULL;
    const struct branch_key key = {who->start_ns, (uintptr_t)name, who->branch};

    return account_open_sum(book, branches, &key, who);
}

/* `process` is NULL for the root. `name` is NULL for the process's own threads. */
static struct thread_identity placed(struct thread_identity who, const struct process *process,
                                     const char *name)
{
    who.tid = who.cpu = NO_ID;
    who.branch = process ? process->pid : NO_ID;
    who.pid = name || !process ? NO_ID : who.branch;
    who.start_ns = process ? process->start_ns : 0;
    who.comm = who.process = name ?: process ? process->name : other_names;
    who.exited = true;
    return who;
}

static const struct process *process_of(const struct registry *registry,
                                        const struct thread_identity *who)
{
    return registry_find(registry, identity_branch(who), identity_alive_at(who));
}

static const struct process *parent_of(const struct registry *registry, const struct process *child)
{
    return registry_find(registry, child->ppid, child->start_ns);
}

void branches_add(struct hashmap *branches, struct book *book, struct registry *registry,
                  const struct account *exited)
{
    const struct process *process = process_of(registry, &exited->who);
    const char *name = *exited->who.process ? exited->who.process : exited->who.comm;
    const struct thread_identity who = placed(exited->who, process, process ? NULL : name);
    struct account *branch = branches_open(branches, book, &who);

    if (branch)
        account_merge(book, branch, exited);
    /* No frame has told of an end that only an audit noticed. */
    if (process && !process->exited && exited->who.tid == process->pid &&
        start_tick(exited->who.start_ns) == start_tick(process->start_ns)) {
        struct process ended = *process;

        ended.exited = true;
        book->failed |= !registry_put(registry, &ended);
    }
}

void branches_add_totals(struct hashmap *branches, struct book *book, struct registry *registry,
                         const struct thread_row *fold)
{
    struct account *account = calloc(1, account_size(book));

    book->failed |= !account;
    if (!account)
        return;
    account_follow(book, account, fold);
    branches_add(branches, book, registry, account);
    account_drop_stays(account);
    free(account);
}

static struct count as_totals(const struct count *count)
{
    return (struct count){
        .total = count->delta, .raw_total = count->raw, .total_quality = count->quality};
}

static struct thread_row with_interval_as_totals(const struct book *book, struct thread_row fold,
                                                 struct arena *arena)
{
    const struct count *counts = fold.row.counts;
    const struct thread_row *stays = fold.stays;

    fold.row.busy = as_totals(&fold.row.busy);
    fold.row.counts = ARENA_NEW(arena, struct count, book->width);
    for (size_t slot = 0; counts && fold.row.counts && slot < book->width; slot++)
        fold.row.counts[slot] = as_totals(&counts[slot]);
    fold.stays = ARENA_NEW(arena, struct thread_row, fold.stay_count);
    for (size_t i = 0; fold.stays && i < fold.stay_count; i++)
        fold.stays[i] = with_interval_as_totals(book, stays[i], arena);
    return fold;
}

void branches_add_interval(struct hashmap *branches, struct book *book, struct registry *registry,
                           const struct thread_row *fold, uint32_t joined)
{
    AUTO(arena_free) struct arena arena = {0};
    struct thread_row part = with_interval_as_totals(book, *fold, &arena);

    part.folded = joined;
    book->failed |= arena.failed;
    if (!book->failed)
        branches_add_totals(branches, book, registry, &part);
}

static void weigh_line(struct pruning *pruning, const struct account *account, double weight)
{
    const struct process *process = process_of(pruning->registry, &account->who);

    for (int above = 0; process && above <= MAX_ANCESTORS; above++) {
        double *subtree = hashmap_put(&pruning->subtrees, &(uint64_t){(uintptr_t)process}, NULL);

        pruning->book->failed |= !subtree;
        if (!subtree || isinf(*subtree))
            return;
        *subtree += weight;
        process = parent_of(pruning->registry, process);
    }
}

static DEFINE_ORDER(compare_heaviest_first, double, COMPARE(*b, *a));

/* What a weight must exceed to be among the `kept` heaviest. Frees the list. */
static double threshold(weight_list *weights, size_t kept)
{
    VECTOR_SORT(weights, compare_heaviest_first);

    const double least = weights->count > kept ? weights->items[kept] : -1;
    VECTOR_FREE(weights);
    return least;
}

static void move(struct pruning *pruning, size_t index, const struct process *parent,
                 const char *name)
{
    struct hashmap *branches = pruning->branches;
    const struct branch_key key = *(const struct branch_key *)hashmap_key_at(branches, index);
    const struct thread_identity who =
        placed(((const struct account *)hashmap_value_at(branches, index))->who, parent, name);

    account_move_sum(pruning->book, branches, &key, branches_open(branches, pruning->book, &who));
}

/* The process itself if it stays, or else its nearest ancestor that does; or NULL. */
static const struct process *survivor(const struct pruning *pruning, const struct process *process,
                                      double least)
{
    for (int above = 0; process && above <= MAX_ANCESTORS; above++) {
        const double *subtree = hashmap_get(&pruning->subtrees, &(uint64_t){(uintptr_t)process});

        if (subtree && *subtree > least)
            return process;
        process = parent_of(pruning->registry, process);
    }
    return NULL;
}

/* A subtree weighs no more than the one that holds it, so what stays keeps its ancestors. */
static void prune_processes(struct pruning *pruning, const struct hashmap *threads)
{
    struct hashmap *branches = pruning->branches;
    struct book *book = pruning->book;
    weight_list weights = {0};

    for (size_t i = 0; i < threads->count; i++)
        weigh_line(pruning, hashmap_value_at(threads, i), INFINITY);
    for (size_t i = 0; i < branches->count; i++)
        weigh_line(pruning, hashmap_value_at(branches, i),
                   account_weight(book, hashmap_value_at(branches, i), pruning->sums));
    for (size_t i = 0; i < pruning->subtrees.count; i++) {
        const double weight = *(const double *)hashmap_value_at(&pruning->subtrees, i);

        book->failed |= !isinf(weight) && !VECTOR_PUSH(&weights, weight);
    }

    const double least = threshold(&weights, KEPT_PROCESSES);
    for (size_t i = branches->count; i-- && !book->failed;) {
        const struct account *branch = hashmap_value_at(branches, i);
        const struct process *process = process_of(pruning->registry, &branch->who);
        const struct process *heir = survivor(pruning, process, least);

        if (heir != process || !process)
            move(pruning, i, heir,
                 process && branch->who.pid != NO_ID ? process->name : branch->who.comm);
    }
}

static void prune_names(struct pruning *pruning)
{
    struct hashmap *branches = pruning->branches;
    struct book *book = pruning->book;
    weight_list weights = {0};

    for (size_t i = 0; i < branches->count; i++) {
        const struct account *branch = hashmap_value_at(branches, i);

        book->failed |= branch->who.pid == NO_ID &&
                        !VECTOR_PUSH(&weights, account_weight(book, branch, pruning->sums));
    }

    const double least = threshold(&weights, KEPT_NAMES);
    for (size_t i = branches->count; i-- && !book->failed;) {
        const struct account *branch = hashmap_value_at(branches, i);

        if (branch->who.pid == NO_ID && account_weight(book, branch, pruning->sums) <= least)
            move(pruning, i, process_of(pruning->registry, &branch->who), other_names);
    }
}

void branches_prune(struct hashmap *branches, struct book *book, const struct registry *registry,
                    const struct hashmap *threads)
{
    struct pruning pruning = {branches, book, registry, .subtrees = HASHMAP_OF(uint64_t, double)};

    if (branches->count <= KEPT_PROCESSES)
        return;
    for (size_t i = 0; i < branches->count; i++)
        account_add_to_sums(book, hashmap_value_at(branches, i), pruning.sums);
    prune_processes(&pruning, threads);
    prune_names(&pruning);
    hashmap_free(&pruning.subtrees);
}
