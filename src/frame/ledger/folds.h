/* Exited threads, summed by name. There is room for only so many sums, and the heaviest keep it. */
#pragma once

#include "frame/ledger/account.h"

/* A map whose values are accounts. */
struct hashmap folds_new(const struct book *book);

/* The fold with exactly this identity; NULL when memory runs out. */
struct account *folds_open(struct hashmap *folds, struct book *book,
                           const struct thread_identity *who);

/* Adds an exited thread, which is not one of the folds. Others may be merged to make room. */
void folds_add(struct hashmap *folds, struct book *book, const struct account *exited);
