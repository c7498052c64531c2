/* Events and metrics as their sources list them. */
#pragma once

#include <stdbool.h>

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
    const char *pmu; /* the core type that it is for; may be empty */
};
