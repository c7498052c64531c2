/* Event names from every source: perf's own, sysfs, tracefs, vendor lists and libpfm4.
 * A source is read when it is first needed. One thread uses a resolver. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/event/listed.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/scope.h"

struct resolver;

/* `event_list` is a vendor JSON file, a directory with a mapfile.csv, or NULL. */
struct resolver *resolver_open(const char *event_list, struct error *err);
/* Accepts NULL. */
void resolver_close(struct resolver *resolver);

/* The files of probes are from now on sought where this scope's processes have them. What it points
 * to must last while events are added. */
void resolver_aim(struct resolver *resolver, const struct scope *scope);

/* Appends the events of a list in perf's syntax, with names unique in the selection. A known event
 * that this machine cannot count is appended with its state and reason. An unknown one is an error
 * with errnum ENOENT. After a failure the selection has the events it had. */
bool resolver_add(struct resolver *resolver, const char *list, struct selection *selection,
                  struct error *err);

/* The same, with the kernel's filter, or NULL, for the list's last event or glob. */
bool resolver_add_filtered(struct resolver *resolver, const char *list, const char *filter,
                           struct selection *selection, struct error *err);
/* A filter that passes what both do. Either may be NULL. */
const char *filter_join(struct arena *arena, const char *first, const char *second);

/* Whether resolver_add() would take the list, and refuse none of its events. */
bool resolver_has(struct resolver *resolver, const char *list);

/* Visits every event that has a name. The texts last until the resolver is closed. Returns false
 * if `visit` did, or memory ran out. */
bool resolver_each(struct resolver *resolver, event_visitor *visit, void *context);

/* They last until the resolver is closed. */
const struct vendor_metric *resolver_metrics(struct resolver *resolver, size_t *count);

/* Why no tracepoint can be named here; NULL if they can. */
const struct error *resolver_tracefs_error(struct resolver *resolver);
