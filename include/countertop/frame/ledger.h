/* The totals of every thread seen, kept from frame to frame. Exited threads fold by name, so its
 * memory is bounded by the threads alive. One thread uses a ledger. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/registry.h"

struct ledger;

/* NULL when memory runs out. */
struct ledger *ledger_new(void);
/* Accepts NULL. */
void ledger_free(struct ledger *ledger);

/* Takes in the next frame, at a cost that follows the threads that ran. A key frame starts the
 * ledger afresh. False when memory runs out. */
bool ledger_follow(struct ledger *ledger, const struct frame *frame);

/* `frame`, which was the last one followed, as a key frame: a new reference, or NULL when memory
 * runs out. */
const struct frame *ledger_complete(const struct ledger *ledger, const struct frame *frame);

/* The rest is for whoever makes frames. */

/* Starts a frame. Then post each thread that ran, which gives its row its totals. */
bool ledger_begin(struct ledger *ledger);
bool ledger_post(struct ledger *ledger, struct thread_row *thread, struct frame *draft);
bool ledger_knows(const struct ledger *ledger, const struct thread_identity *who);

/* The processes and containers of its threads. */
struct registry *ledger_registry(struct ledger *ledger);
/* Bounds those, and the tree of what has exited. Before a key frame, it forgets all that it can. */
void ledger_tidy(struct ledger *ledger, bool for_key_frame);

/* Makes the draft, whose threads were the last posted, a key frame. */
bool ledger_add_resting(const struct ledger *ledger, struct frame *draft);

/* Zeroes the totals of one thread slot, or of the busy time. */
enum {
    LEDGER_BUSY = -2
};
void ledger_reset(struct ledger *ledger, int32_t slot);

/* Drops the folds and stays, which say nothing once all has been reset. */
void ledger_forget_the_past(struct ledger *ledger);

/* Changes the width of the rows. Slot i takes over the totals of old slot `from[i]`, or starts
 * without any if that is NOT_SPLIT. */
bool ledger_rearrange(struct ledger *ledger, const int32_t *from, size_t width);

/* Asks after `count` resting threads, different ones each time, and has those folded that ended
 * unnoticed. */
typedef bool thread_liveness(const struct thread_identity *thread, const void *context);
void ledger_audit(struct ledger *ledger, size_t count, thread_liveness *is_alive,
                  const void *context);
