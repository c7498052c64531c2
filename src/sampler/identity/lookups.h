/* A thread for questions whose answer may never come, so that counting does not wait for them. */
#pragma once

#include <stdbool.h>

#include "sampler/mailbox.h"

/* The first member of a question, which is one block from malloc(). */
struct lookup {
    struct letter letter;
    void (*answer)(struct lookup *lookup); /* runs on that thread */
    void (*discard)(
        struct lookup *lookup); /* frees what an answer that nobody took holds; or NULL */
};

struct lookups;

/* NULL if no thread can be started. */
struct lookups *lookups_open(void);
/* Accepts NULL, and does not wait for an answer. */
void lookups_close(struct lookups *lookups);

void lookups_ask(struct lookups *lookups, struct lookup *lookup);
/* The next that has been answered, for the caller to free; NULL if none is in time. It does not
 * wait again for a thread that has let it down, until that has caught up. */
struct lookup *lookups_take(struct lookups *lookups, int patience_ms);
