/* Studies: what `record` samples, and how, to answer one kind of question. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/event/resolver.h"

struct study_entry {
    const char *name;
    const char *description;
};

/* The texts last for the call. */
typedef bool study_visitor(const struct study_entry *entry, void *context);
bool study_each(study_visitor *visit, void *context);

/* Appends the events that the study would sample here, or says what it needs. Opens nothing. */
bool study_select(const char *name, struct resolver *resolver, struct selection *out,
                  struct error *err);
