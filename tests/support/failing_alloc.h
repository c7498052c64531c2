/* Makes one allocation fail, to test what a caller does then.
 *
 * Test programs are linked so that our calls of malloc, calloc, realloc, reallocarray, strdup and
 * strndup come here; those made inside shared libraries do not. Any thread may allocate.
 *
 *     for (long n = 0;; n++) {
 *         alloc_fail_after(n);
 *         ...call, check, free...
 *         if (!alloc_failed())
 *             break;
 *     }
 *     alloc_fail_after(-1);
 */
#pragma once

#include <stdbool.h>

/* Lets `n` allocations succeed and fails the next, once, with ENOMEM. -1 turns this off. */
void alloc_fail_after(long n);

/* Whether the failure that was last asked for has happened. Turning it off keeps the answer. */
bool alloc_failed(void);
