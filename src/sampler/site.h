/* A plan's groups, as they are open on one CPU or one thread. */
#pragma once

#include <stdbool.h>

#include "sampler/group.h"
#include "sampler/planner.h"

enum site_kind {
    SITE_CPU,
    SITE_DOMAIN, /* the shared PMUs that one CPU stands for */
    SITE_THREAD,
};

/* Ready once `kind` and `setup` are set in a zeroed one. */
struct site {
    enum site_kind kind;
    struct group_setup setup;
    VECTOR(struct group) groups;
    lane_list gaps;        /* planned here, but not open */
    uint64_t plan_version; /* 0 if it needs applying again */
    uint64_t read_ns;
    bool lost;         /* a group has shown that the CPU was or is offline */
    uint32_t armed;    /* the tracer's slots */
    uint32_t tallies;  /* those in which it counts context switches by itself */
    uint32_t active;   /* those that were armed at some time in this round */
    uint32_t troubled; /* slots that missed some of this round */
};

/* Each call passes on what it reads, so closing a counter loses nothing. A lane in a gap comes as
 * a member with no descriptor and no value. */

/* Closes what the plan lacks, and opens what it has. Members that stay run on undisturbed. */
void site_apply(struct site *site, struct rig *rig, const struct plan *plan,
                const struct reading_sink *sink);

/* Closes the counters that are no longer enabled, or are to restart. */
void site_prune(struct site *site, struct rig *rig, const struct reading_sink *sink);

/* False if the CPU has been offline, in which case all is closed. Other bad groups are closed one
 * by one, for the next site_apply() to reopen. */
bool site_read(struct site *site, struct rig *rig, const struct reading_sink *sink);

/* Part of site_read(). Also due before applying in mid-interval, which may fill the gaps. */
void site_report_gaps(struct site *site, const struct reading_sink *sink);

/* Without reading. The site can be applied again. */
void site_close(struct site *site, struct rig *rig);
