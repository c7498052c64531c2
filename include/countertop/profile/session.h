/* Follows a stream of records, from a file or straight from the rings, and passes each sample on
 * with the means to name its thread and its code. One thread uses a session. */
#pragma once

#include <sys/types.h>

#include "countertop/base/buffer.h"
#include "countertop/base/function.h"

struct sample;
struct session;

/* Returns false when memory runs out. */
typedef bool sample_handler(struct session *session, const struct sample *sample, void *context);

/* NULL when memory runs out. */
struct session *session_open(sample_handler *handle, void *context);
/* Accepts NULL. */
void session_close(struct session *session);

/* Takes whole records of this machine, in the order of time. False when memory runs out. */
bool session_take_all(struct session *session, const struct buffer *records);

/* Stores the sampled function and then its callers, `most` in all, and returns how many. A stack
 * that is known to lack callers ends in "[cut]" or "[unfinished]". */
size_t session_stack(struct session *session, const struct sample *sample,
                     const struct function **frames, size_t most);

/* Looks again at what a running JIT has compiled. */
void session_refresh(struct session *session, pid_t pid);

/* The first reason why names are missing or in doubt; or "". */
const char *session_note(const struct session *session);
