/* Exited threads, summed by their place in the tree of processes. Where room runs out, a subtree
 * that has ended is summed by name under its parent, so every process that stays keeps its sum. */
#pragma once

#include "frame/ledger/account.h"

/* A map whose values are accounts. */
struct hashmap branches_new(const struct book *book);

/* For the identity of one of a frame's `branches`; NULL when memory runs out. */
struct account *branches_open(struct hashmap *branches, struct book *book,
                              const struct thread_identity *who);

/* Adds an exited thread. */
void branches_add(struct hashmap *branches, struct book *book, struct registry *registry,
                  const struct account *exited);
/* Adds a fold's totals; or its interval, in which `joined` threads joined it. */
void branches_add_totals(struct hashmap *branches, struct book *book, struct registry *registry,
                         const struct thread_row *fold);
void branches_add_interval(struct hashmap *branches, struct book *book, struct registry *registry,
                           const struct thread_row *fold, uint32_t joined);

/* Keeps the heaviest, and the processes above `threads`, a map of the accounts not yet added. */
void branches_prune(struct hashmap *branches, struct book *book, const struct registry *registry,
                    const struct hashmap *threads);
