/* Inside the resolver: the sources of names, and an event on its way to an encoding.
 *
 * A name is looked up into a draft, which has a part for each PMU that counts it. The user's terms
 * and modifiers are then laid over every part. */
#pragma once

#include <stdbool.h>

#include "countertop/base/string_pool.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/pmu.h"
#include "countertop/kernel/tracefs.h"
#include "event/probes/probe_files.h"
#include "event/syntax.h"
#include "event/vendor/vendor.h"

struct resolver {
    struct pmu_table pmus;
    struct pmu software, tracepoint, breakpoint; /* every kernel's, so known without sysfs */
    struct pmu absent_core;                      /* stands in where there is no core PMU */
    struct vendor_list vendor;

    bool tracefs_tried, tracefs_reached;
    struct tracefs tracefs;
    struct error tracefs_error;

    struct probe_files probe_files;
    struct string_pool texts; /* that encodings point to */

    bool catalogued;
    VECTOR(struct event_entry) catalog;
    struct arena catalog_arena;

    struct arena scratch; /* lasts for one call */
};

struct draft_part {
    struct pmu *pmu;
    struct perf_config config;
    const char *terms;   /* that the name stands for, still to be applied; or NULL */
    const char *filters; /* a vendor event's; or NULL */
};

struct draft {
    VECTOR(struct draft_part) parts;
    struct event_spec spec; /* all but its encodings, with texts that may be the scratch arena's */
    struct term_list terms; /* the user's, less the one that named the event */
    struct cpuset *cpus;    /* that its `cpu` terms name; NULL if it has none */
    const char *modifiers;  /* the event's own */
    const char *ignored;    /* a term that only perf has a use for */
    struct tracepoint tracepoint; /* if it is one */
    const char *tracepoints;      /* if set, a pattern that the caller must expand */
};

enum lookup {
    LOOKUP_UNKNOWN,
    LOOKUP_FOUND,
    LOOKUP_FAILED, /* `err` is set */
};

/* lookup.c. An unknown name fails with errnum ENOENT. */
bool lookup_event(struct resolver *resolver, const struct written_event *event, struct draft *draft,
                  struct error *err);
/* NULL if it is out of reach: see `tracefs_error`. */
const struct tracefs *lookup_tracefs(struct resolver *resolver);

/* names.c: looks for a name in each source, among the PMUs of `pattern` or, with NULL, anywhere. */
enum lookup lookup_name(struct resolver *resolver, const char *name, const char *pattern,
                        struct draft *draft, struct error *err);
enum lookup lookup_in_libpfm(struct resolver *resolver, const char *name, const char *pattern,
                             struct draft *draft, struct error *err);
/* perf's TYPE:CONFIG. */
enum lookup lookup_numbers(struct resolver *resolver, uint32_t type, uint64_t config,
                           struct draft *draft, struct error *err);
/* pmu_next(), with the resolver's own PMUs where sysfs has none. */
struct pmu *lookup_next_pmu(struct resolver *resolver, const char *pattern,
                            const struct pmu *after);
void lookup_init_pmus(struct resolver *resolver);

/* probes/probe.c */
enum lookup lookup_probe(struct resolver *resolver, const struct written_event *event,
                         struct draft *draft, struct error *err);

/* filter.c: gives the parts the label's filter, if it has one, once the kernel has accepted it. */
bool draft_apply_filter(struct resolver *resolver, struct draft *draft, struct error *err);

/* draft.c */
bool draft_add_part(struct draft *draft, struct draft_part part, struct error *err);
void draft_refuse(struct draft *draft, enum event_state state, const char *reason,
                  const char *remedy);
/* Refuses it because the machine has no PMU of that pattern. */
void draft_lacks_pmu(struct resolver *resolver, struct draft *draft, const char *pattern);
/* Applies each part's terms, and then the user's. */
bool draft_apply_terms(struct resolver *resolver, struct draft *draft, struct error *err);
/* Whether a term is one of perf's own, which every PMU takes. */
bool term_is_common(const char *name);
/* Reads rNNN, in hex. */
bool raw_code_parse(const char *text, uint64_t *out);

/* catalog.c: the error for an unknown name, with the nearest real ones. */
bool catalog_unknown(struct resolver *resolver, const char *name, struct error *err);
