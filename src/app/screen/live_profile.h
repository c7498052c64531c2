/* Samples a thread or a group while the screen shows its functions. Counting goes on meanwhile. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/event/resolver.h"
#include "countertop/kernel/scope.h"
#include "countertop/view/functions.h"

struct live_profile;

/* Borrows nothing. For a group, `frame` is a whole one, and `counted` is its scope. An event that
 * cannot be sampled gives way to cpu-clock. */
struct live_profile *live_profile_open(struct resolver *resolver,
                                       const struct function_request *request,
                                       const struct frame *frame, const struct scope *counted,
                                       struct error *err);
/* Accepts NULL. */
void live_profile_close(struct live_profile *profile);

/* Readable when samples should be taken in; -1 once no more will come. */
int live_profile_fd(const struct live_profile *profile);

/* These fail if memory runs out. Each new frame tells which threads belong to a group. The report
 * is the caller's, but borrows the profile's names. */
bool live_profile_take_samples(struct live_profile *profile);
bool live_profile_take_frame(struct live_profile *profile, const struct frame *frame);
bool live_profile_report(struct live_profile *profile, struct function_report *report);
