#include "sampler/identity/lookups.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "countertop/base/macros.h"

struct lookups {
    pthread_t thread;
    struct mailbox questions;
    struct mailbox answers;
    struct letter farewell;
    size_t unanswered;
    atomic_bool half_closed; /* whichever side leaves last cleans up */
    bool stalled;
};

static struct letter *await_letter(struct mailbox *mailbox, int patience_ms)
{
    struct letter *letter = mailbox_take(mailbox);

    if (letter || poll(&(struct pollfd){mailbox->fd, .events = POLLIN}, 1, patience_ms) <= 0)
        return letter;
    return mailbox_take(mailbox);
}

static void free_lookups(struct lookups *lookups)
{
    for (struct letter *letter; (letter = mailbox_take(&lookups->answers));) {
        struct lookup *lookup = CONTAINER_OF(letter, struct lookup, letter);

        if (lookup->discard)
            lookup->discard(lookup);
        free(lookup);
    }
    mailbox_close(&lookups->questions);
    mailbox_close(&lookups->answers);
    free(lookups);
}

static void leave(struct lookups *lookups)
{
    if (atomic_exchange(&lookups->half_closed, true))
        free_lookups(lookups);
}

static void *answer_all(void *context)
{
    struct lookups *lookups = context;

    for (struct letter *letter;
         (letter = await_letter(&lookups->questions, -1)) != &lookups->farewell;) {
        if (letter) {
            struct lookup *lookup = CONTAINER_OF(letter, struct lookup, letter);

            lookup->answer(lookup);
            mailbox_put(&lookups->answers, letter);
        }
    }
    leave(lookups);
    return NULL;
}

struct lookups *lookups_open(void)
{
    struct lookups *lookups = calloc(1, sizeof *lookups);

    if (!lookups)
        return NULL;

    const bool can_ask = mailbox_open(&lookups->questions);
    if (mailbox_open(&lookups->answers) && can_ask &&
        pthread_create(&lookups->thread, NULL, answer_all, lookups) == 0)
        return lookups;
    free_lookups(lookups);
    return NULL;
}

void lookups_close(struct lookups *lookups)
{
    if (!lookups)
        return;

    mailbox_put(&lookups->questions, &lookups->farewell);
    if (lookups->unanswered)
        pthread_detach(lookups->thread);
    else
        pthread_join(lookups->thread, NULL);
    leave(lookups);
}

void lookups_ask(struct lookups *lookups, struct lookup *lookup)
{
    lookups->unanswered++;
    mailbox_put(&lookups->questions, &lookup->letter);
}

struct lookup *lookups_take(struct lookups *lookups, int patience_ms)
{
    if (!lookups->unanswered)
        return NULL;

    struct letter *letter = await_letter(&lookups->answers, lookups->stalled ? 0 : patience_ms);
    lookups->unanswered -= letter != NULL;
    lookups->stalled = lookups->unanswered && (lookups->stalled || (!letter && patience_ms));
    return letter ? CONTAINER_OF(letter, struct lookup, letter) : NULL;
}
