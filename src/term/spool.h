/* Output on its way to a terminal. ncurses writes with blocking calls, so it is given a file in
 * memory, and what it wrote is passed on as fast as the terminal takes it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

struct spool {
    FILE *file; /* for ncurses */
    int terminal;
    struct buffer waiting;
};

/* Borrows `terminal`. Call spool_close() whatever the result. */
bool spool_open(struct spool *spool, int terminal, struct error *err);
void spool_close(struct spool *spool);

/* Drops what was written since the last sending. */
void spool_discard(struct spool *spool);

/* Passes on what the terminal takes at once. False if it is lost. */
bool spool_send(struct spool *spool);

/* Waits until all is sent, or the time is up. */
void spool_drain(struct spool *spool, int timeout_ms);
