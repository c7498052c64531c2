/* The totals of one thread or fold, as a ledger keeps them. */
#pragma once

#include "countertop/base/string_pool.h"
#include "countertop/frame/registry.h"

/* What all accounts of a ledger share. */
struct book {
    struct string_pool texts;
    size_t width;
    bool failed; /* memory has run out */
};

/* A zeroed one is new. */
struct account {
    struct thread_identity who; /* its texts are in the book's pool */
    int32_t socket;
    bool roamed;
    uint32_t folded;
    uint32_t stay_count;
    struct account *stays; /* as in a row */
    uint64_t last_round;   /* in which it ran */
    uint64_t exit_round;
    struct balance balances[]; /* the busy time, then each slot */
};

size_t account_size(const struct book *book);
void account_drop_stays(struct account *account);

/* `known` is NULL, or a text of the pool that may be the same. */
const char *book_text(struct book *book, const char *known, const char *text);
void account_identify(struct book *book, struct account *account,
                      const struct thread_identity *who);

/* In a map of sums, such as the folds: the one with that key, which is `who`'s if it is new. NULL
 * when memory runs out. */
struct account *account_open_sum(struct book *book, struct hashmap *sums, const void *key,
                                 const struct thread_identity *who);

/* Merges the sum with that key into `target`, which may be NULL or that same one, and removes it.
 */
void account_move_sum(struct book *book, struct hashmap *sums, const void *key,
                      struct account *target);

/* Adds the interval of a row of the draft, and gives the row its totals and all its stays. */
void account_post(struct book *book, struct account *account, struct thread_row *thread,
                  struct frame *draft);
/* Takes the row's identity and totals in place of its own. */
void account_follow(struct book *book, struct account *account, const struct thread_row *thread);
/* Adds another's totals, which stay with their owners. */
void account_merge(struct book *book, struct account *account, const struct account *other);
/* Into a new account of another book. `from` is NULL, or as for ledger_rearrange(). */
void account_copy(struct book *book, struct account *account, const struct book *old_book,
                  const struct account *old, const int32_t *from);
/* `index` is that of a balance. */
void account_reset(const struct book *book, struct account *account, size_t index);

/* As registry_keep(), for each of its owners. */
void account_keep_known(const struct book *book, const struct account *account,
                        struct registry *registry);

/* Adds the account's totals to `sums`, which has room for the busy time and each slot. */
void account_add_to_sums(const struct book *book, const struct account *account, double *sums);
/* Its largest share of any of those sums. */
double account_weight(const struct book *book, const struct account *account, const double *sums);

/* With totals alone. `neighbour` is as for identity_copy_texts(). */
struct thread_row account_row(const struct book *book, const struct account *account,
                              const struct thread_identity *neighbour, struct arena *arena);
