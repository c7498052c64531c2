/* Opens a plan's events for a scope, with one ring for each CPU that they all share, and empties
 * the rings. One thread uses a collector. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/kernel/scope.h"
#include "profile/record/rings.h"
#include "profile/record/sampling_plan.h"

struct collector;

struct collector_request {
    size_t ring_size; /* a power of two of pages; 0 for the default */
    bool one_ring;    /* for a scope of one thread: follow it from CPU to CPU */
};

/* Borrows `plan` and `scope`. Nothing is sampled yet. */
struct collector *collector_open(const struct sampling_plan *plan, const struct scope *scope,
                                 struct collector_request request, struct error *err);
/* Accepts NULL. */
void collector_close(struct collector *collector);

/* Starts with names and mappings, and adds records for those that exist already. Sampling follows,
 * or for a command at its exec. */
void collector_start(struct collector *collector, struct buffer *out);

/* Readable when a ring is half full, or a task has ended. */
int collector_fd(const struct collector *collector);

/* Appends the waiting records, each under the id of its event. */
void collector_drain(struct collector *collector, struct buffer *out);

/* Whether all tasks of the scope had ended by the last drain. */
bool collector_is_deserted(const struct collector *collector);

/* Takes up CPUs that have come online, and then appends records. `changed` holds those known to
 * have gone or come since the last call, since one that did both looks the same as before. */
bool collector_follow_cpus(struct collector *collector, const struct cpuset *changed,
                           struct buffer *out, struct error *err);

/* Appends the last records, and the number that each event lost. */
void collector_stop(struct collector *collector, struct buffer *out);

/* The loss is exact only after collector_stop(). */
struct ring_counts collector_counts(const struct collector *collector);
