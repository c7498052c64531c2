/* Studies: what `record` samples, and how, to answer one kind of question. They are the files of
 * share/studies/. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/event/resolver.h"

enum {
    MAX_STUDY_WAYS = 8
};

/* The events for one kind of machine. A condition that it does not have is NULL. */
struct study_way {
    const char *events;
    const char *pmu;     /* that must exist; "cpu" is any core PMU */
    const char *has;     /* a path that must exist in the directory of PMUs */
    const char *cpu;     /* an extended regular expression for the start of the CPU's id */
    const char *precise; /* a PMU that must not deny having precise events */
};

struct study {
    const char *name;
    const char *description;
    const char *needs;
    const char *table; /* of its report; or NULL */
    bool call_chains;
    struct study_way ways[MAX_STUDY_WAYS]; /* the best first */
    size_t way_count;
};

/* The texts go into `arena`. */
bool study_find(const char *name, struct arena *arena, struct study *out, struct error *err);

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

/* The same, from the first way that fits this machine, starting at `*way`, where it is stored. */
bool study_select_way(const struct study *study, size_t *way, struct resolver *resolver,
                      struct selection *out, struct error *err);
