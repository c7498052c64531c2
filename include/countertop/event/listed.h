/* Events and metrics as their sources list them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_entry {
    const char *name; /* as resolver_add() takes it */
    const char *source;
    const char *description; /* may be empty */
    const char *alias;       /* another name for it; may be empty */
};

typedef bool event_visitor(const struct event_entry *entry, void *context);

/* A metric of the vendor's list, in perf's expression language. */
struct vendor_metric {
    const char *name;
    const char *formula;
    const char *scale_unit; /* "100%"; may be empty */
    const char *description;
    const char *pmu;       /* the core type that it is for; may be empty */
    const char *groups;    /* between semicolons; may be empty */
    const char *threshold; /* a condition on metrics before their scale; may be empty */
    const char *refusal;   /* why it cannot be counted; or NULL */
    bool whole_core;       /* with SMT it is true only of a core, not of one of its threads */

    uint32_t level;     /* in the top-down tree; 0 outside it */
    const char *parent; /* these two may be empty */
    const char *locate; /* the event to sample for it */
};
