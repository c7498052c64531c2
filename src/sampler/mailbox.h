/* A queue from one thread to another, which the receiver can poll. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The first member of whatever is queued. */
struct letter {
    struct letter *next;
    size_t weight;
};

struct mailbox {
    pthread_mutex_t lock;
    struct letter *first;
    struct letter *last;
    size_t weight;
    int fd; /* readable until mailbox_take() has found it empty */
};

/* On failure errno says why. Call mailbox_close() whatever the result, once it is empty. */
bool mailbox_open(struct mailbox *mailbox);
void mailbox_close(struct mailbox *mailbox);

void mailbox_put(struct mailbox *mailbox, struct letter *letter);
/* NULL if it is empty. */
struct letter *mailbox_take(struct mailbox *mailbox);

/* Of the letters that are waiting. */
size_t mailbox_weight(struct mailbox *mailbox);
