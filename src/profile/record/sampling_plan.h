/* Decides how each chosen event is sampled, by trying what this kernel and this user allow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/access.h"
#include "countertop/profile/sampling.h"

/* Every record carries these, so that all end in the same trailer. */
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct trailer {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, unused;
    uint64_t id;
};

/* An event on one PMU. */
struct sampling_source {
    size_t event;
    uint32_t group;
    bool shared;               /* opened once for each domain, whatever the scope */
    bool competes;             /* for the counters of a core PMU */
    const struct cpuset *cpus; /* NULL for all */
    struct perf_config config;
    union perf_attr attr;
};

struct sampling_event {
    const char *name;
    union perf_attr attr; /* of its last source */
};

/* The first source is the tracker, a dummy that carries the records of names and mappings, so that
 * their losses are counted apart. Its event is the last. */
struct sampling_plan {
    struct arena arena;
    struct access access;
    struct cpuset online; /* when it was made */
    bool unwinds;
    bool times_waits;    /* then records have the time of CLOCK_MONOTONIC */
    uint32_t stack_copy; /* in bytes, once it is chosen */
    VECTOR(struct sampling_event) events;
    VECTOR(struct sampling_source) sources;
    VECTOR(struct error) refusals; /* one for each event that is left out */
};

/* Fails, with the first refusal, if no event can be sampled. Borrows nothing. Call
 * sampling_plan_free() whatever the result. */
bool sampling_plan_make(struct sampling_plan *plan, const struct selection *selection,
                        const struct sampling_request *request, struct error *err);
void sampling_plan_free(struct sampling_plan *plan);

/* For a plan that unwinds: has each sample copy `wanted` bytes of the stack, or with 0 what suits
 * the rings. */
bool sampling_plan_size_stacks(struct sampling_plan *plan, size_t ring_size, uint32_t wanted,
                               struct error *err);

/* The attr that describes an event's records once their stacks have become chains. */
union perf_attr sampling_event_stored_attr(const struct sampling_event *event);

/* What stands for an event in a recording, in place of the ids of its many descriptors. */
static inline uint64_t plan_id_of_event(size_t event)
{
    return event + 1;
}
