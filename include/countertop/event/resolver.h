/* Event names from every source: perf's own, sysfs, tracefs, vendor lists and libpfm4.
 * A source is read when it is first needed. One thread uses a resolver. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/cpu_identity.h"
#include "countertop/kernel/pmu.h"

struct resolver;

/* `event_list` is a vendor JSON file, a directory with a mapfile.csv, or NULL. */
struct resolver *resolver_open(const char *event_list, struct error *err);
/* Accepts NULL. */
void resolver_close(struct resolver *resolver);

/* Appends the events of a list in perf's syntax, with names unique in the selection. A known event
 * that this machine cannot count is appended with its state and reason. An unknown one is an error
 * with errnum ENOENT. After a failure the selection has the events it had. */
bool resolver_add(struct resolver *resolver, const char *list, struct selection *selection,
                  struct error *err);

/* Whether resolver_add() would take the list, and refuse none of its events. Opens nothing. */
bool resolver_has(struct resolver *resolver, const char *list);

struct event_entry {
    const char *name; /* as resolver_add() takes it */
    const char *source;
    const char *description; /* may be empty */
    const char *alias;       /* another name for it; may be empty */
};

/* Visits every event that has a name. The texts last until the resolver is closed. Returns false
 * if `visit` did, or memory ran out. */
typedef bool event_visitor(const struct event_entry *entry, void *context);
bool resolver_each(struct resolver *resolver, event_visitor *visit, void *context);

/* A metric of the vendor's list, in perf's expression language. */
struct vendor_metric {
    const char *name;
    const char *formula;
    const char *scale_unit; /* "100%"; may be empty */
    const char *description;
    const char *pmu; /* the core type that it is for; may be empty */
};

/* They last until the resolver is closed. */
const struct vendor_metric *resolver_metrics(struct resolver *resolver, size_t *count);

/* The CPU as mapfiles name it, such as "GenuineIntel-6-55-4"; "" if unknown. */
const char *resolver_cpu_id(struct resolver *resolver);
const struct cpu_identity *resolver_cpu(struct resolver *resolver);

/* Why no tracepoint can be named here; NULL if they can. */
const struct error *resolver_tracefs_error(struct resolver *resolver);

/* The resolver's own table, for questions about PMUs. */
struct pmu_table *resolver_pmus(struct resolver *resolver);
