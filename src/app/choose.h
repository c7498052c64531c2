/* From the options to a scope, and to a selection of events and metrics. */
#pragma once

#include <stdbool.h>

#include "countertop/event/resolver.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/scope.h"
#include "countertop/options/options.h"

/* Call scope_free() whatever the result. */
bool scope_from_options(const struct options *options, struct scope *out, struct error *err);

/* Appends -e, --set and -m; the default set if there is no -e or --set. A set that counts by socket
 * may widen the scope's CPUs to whole sockets. */
bool choose_events(const struct options *options, struct resolver *resolver, struct scope *scope,
                   struct selection *out, struct error *err);

typedef __typeof__(choose_events) event_chooser;

/* Appends one set, by name and never by path, with the options' --define values. */
bool choose_set(const char *name, const struct options *options, struct resolver *resolver,
                struct scope *scope, struct selection *out, struct error *err);

/* The top-down tree, down to the children of the nodes in `open`. */
bool choose_tree(const char *open, const struct options *options, struct resolver *resolver,
                 struct selection *out, struct error *err);
