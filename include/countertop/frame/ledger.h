/* The totals of every thread seen, kept from frame to frame. Exited threads fold by name, so its
 * memory is bounded by the threads alive. One thread uses a ledger. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/frame.h"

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
