/* The thread that owns the counters. It reads them every interval and queues frames, and never
 * waits for whoever takes them. One other thread makes all the calls below. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/event/selection.h"
#include "countertop/frame/command.h"
#include "countertop/sampler/setup.h"

struct sampler;

/* Counting has begun when it returns. Fails if nothing at all can be counted. */
struct sampler *sampler_open(const struct sampler_setup *setup, const struct selection *selection,
                             struct error *err);
/* Accepts NULL. */
void sampler_close(struct sampler *sampler);

/* Readable until sampler_next() has given UPDATE_NONE. */
int sampler_fd(const struct sampler *sampler);
void sampler_next(struct sampler *sampler, struct update *out);

/* Queues a command. ADD and USE_SET come with a selection, which is taken over and left empty; for
 * the others it is NULL. */
bool sampler_submit(struct sampler *sampler, const struct command *command,
                    struct selection *selection, struct error *err);
