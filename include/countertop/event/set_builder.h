/* Adds sets and metrics to a selection. One thread uses a builder.
 *
 * Whatever a formula asks about this machine is answered here, and the metrics and definitions that
 * it names are written out, so the formula that is stored names only events and means the same
 * wherever it is replayed. */
#pragma once

#include "countertop/base/ini.h"
#include "countertop/event/resolver.h"
#include "countertop/kernel/scope.h"

struct builder;

/* Borrows all three until builder_close(), which accepts NULL. `scope` may be NULL. */
struct builder *builder_open(struct resolver *resolver, struct selection *selection,
                             struct scope *scope, struct error *err);
void builder_close(struct builder *builder);

/* Borrows NAME=FORMULA. A later definition replaces an earlier one. */
bool builder_define(struct builder *builder, const char *definition, struct error *err);
/* Adds a note to the selection if the Nth definition is in force and no formula has used it. */
bool builder_note_if_unused(struct builder *builder, size_t index, struct error *err);

/* With `strict`, a set of which nothing can be counted here is an error; else only one that has
 * nothing to encode. After a failure nothing has been added. */
bool builder_add_set(struct builder *builder, const char *name, bool strict, struct error *err);

/* NAME=FORMULA; or, between commas, names of metrics and their groups in the vendor's list. */
bool builder_add_metric(struct builder *builder, const char *request, struct error *err);

/* The top-down tree's first level, and the children of the nodes that `open` names between commas.
 * The set `topdown` gives the upper levels, and the vendor's list what lies below them. */
bool builder_add_tree(struct builder *builder, const char *open, struct error *err);

/* The value of a key that holds yes, no or a formula about the machine. */
bool builder_test(struct builder *builder, const struct ini_section *section, const char *key,
                  bool if_absent, bool *out, struct error *err);
