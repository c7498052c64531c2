/* Samples events in a scope, with one ring for each CPU that they all share, and empties the rings.
 * One thread uses a collector. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/scope.h"
#include "countertop/profile/sampling.h"

struct collector;

struct collector_request {
    size_t ring_size;    /* a power of two of pages; 0 for the default */
    uint32_t stack_copy; /* the bytes of stack to unwind from; 0 for the default */
    bool one_ring;       /* for a scope of one thread: follow it from CPU to CPU */

    /* Unless it is NULL: whether to look for a thread's wait that began before the start. */
    bool (*wants)(struct task_id task, void *context);
    void *context;
};

/* Borrows `scope` until collector_close(), which accepts NULL. */
struct collector *collector_new(const struct scope *scope, struct error *err);
void collector_close(struct collector *collector);

/* Finds out how each event can be sampled, in place of any earlier choice. Fails, with the first
 * refusal, if none can. */
bool collector_choose(struct collector *collector, const struct selection *selection,
                      const struct sampling_request *request, struct error *err);
/* The name of the Nth chosen event, and why the Nth of the others is left out. NULL past the end.
 */
const char *collector_event(const struct collector *collector, size_t index);
const struct error *collector_refusal(const struct collector *collector, size_t index);

/* Opens the chosen events. Nothing is sampled yet. */
bool collector_open(struct collector *collector, struct collector_request request,
                    struct error *err);

/* Append the records that name the events, and the scope's tasks and mappings as they are now. */
void collector_describe_events(const struct collector *collector, struct buffer *out);
void collector_describe_tasks(const struct collector *collector, struct buffer *out);

/* Starts with names and mappings, and adds records for those that exist already. Sampling follows,
 * or for a command at its exec. Returns that moment, on the monotonic clock. */
uint64_t collector_start(struct collector *collector, struct buffer *out);

/* Readable when a ring is filling up, or a task has ended. */
int collector_fd(const struct collector *collector);

/* Appends the waiting records in the order of time, each under the id of its event. */
void collector_drain(struct collector *collector, struct buffer *out);

/* Whether all tasks of the scope had ended by the last drain. */
bool collector_is_deserted(const struct collector *collector);

/* Takes up CPUs that have come online, and then appends records. `changed` holds those known to
 * have gone or come since the last call, since one that did both looks the same as before. */
bool collector_follow_cpus(struct collector *collector, const struct cpuset *changed,
                           struct buffer *out, struct error *err);

/* Takes up the scope's cgroup if it has been made again, as at a service's restart, and then
 * appends records. Call it often: what ran there since the last call is missed. */
bool collector_follow_cgroup(struct collector *collector, struct buffer *out, struct error *err);
/* The longest that it may have run unseen, in all. */
uint64_t collector_gap_ns(const struct collector *collector);

/* Takes up the processes that have come to have one of the scope's names, and appends records. */
bool collector_follow_names(struct collector *collector, struct buffer *out, struct error *err);
/* Whether the scope has names, and nothing is in it just now. */
bool collector_awaits_names(const struct collector *collector);

/* Appends the last records, and the number that each event lost. */
void collector_stop(struct collector *collector, struct buffer *out);

/* After collector_stop(): whether the Nth event had no counter at any time that the scope ran. */
bool collector_never_ran(const struct collector *collector, size_t index);

/* The loss is exact only after collector_stop(). */
struct ring_counts collector_counts(const struct collector *collector);
