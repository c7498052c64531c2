/* Samples one thread while the screen shows its functions. Counting goes on meanwhile. */
#pragma once

#include <sys/types.h>

#include "countertop/base/error.h"
#include "countertop/event/resolver.h"
#include "countertop/view/functions.h"

struct live_profile;

/* `event` is a column's event, or NULL for time. Falls back to cpu-clock. */
struct live_profile *live_profile_open(struct resolver *resolver, const char *event, pid_t pid,
                                       pid_t tid, struct error *err);
/* Accepts NULL. */
void live_profile_close(struct live_profile *profile);

/* Readable when samples should be taken in; -1 once the thread has ended. */
int live_profile_fd(const struct live_profile *profile);

/* Both fail if memory runs out. The report is the caller's, but borrows the profile's names. */
bool live_profile_take_samples(struct live_profile *profile);
bool live_profile_report(const struct live_profile *profile, struct function_report *report);
