/* Studies: what `record` samples, and how, to answer one kind of question. They are the files of
 * share/studies/. Each section is a variant for one kind of machine, the best first. It fits if its
 * `when` holds, as in a set, and the machine has its `events`. */
#pragma once

#include "countertop/event/resolver.h"
#include "countertop/event/set.h"

struct study;

struct study *study_open(const char *name, struct error *err);
/* Accepts NULL. */
void study_close(struct study *study);

/* The name of the table that its report has; may be empty. */
const char *study_table(const struct study *study);
bool study_wants_call_chains(const struct study *study);
/* Whether its samples are context switches, each to be weighed by the wait that follows. */
bool study_times_waits(const struct study *study);

/* Appends the events of the next variant that fits, or says what the study needs. Opens nothing. */
bool study_next(struct study *study, struct resolver *resolver, struct selection *out,
                struct error *err);
/* The same, for the best variant of a study by name. */
bool study_select(const char *name, struct resolver *resolver, struct selection *out,
                  struct error *err);

bool study_each(set_visitor *visit, void *context);
