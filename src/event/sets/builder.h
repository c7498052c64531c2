/* What the files of the builder share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/string_pool.h"
#include "countertop/event/set_builder.h"
#include "countertop/frame/formula.h"
#include "countertop/kernel/cpu_identity.h"
#include "event/lookup.h"

#define TREE_SET "topdown"

struct named_text {
    const char *name;
    const char *text;
    bool used;
};

typedef VECTOR(struct named_text) named_texts;

struct builder {
    struct resolver *resolver;
    struct selection *selection;
    struct scope *scope;
    struct arena arena;
    named_texts defines; /* the user's, which win over a set's */

    /* Of the set that is being added. */
    named_texts set_defines;
    named_texts aliases; /* its events, each with its name in the selection */
    size_t mapped_boxes; /* how many boxes there are, if a box map is in use; else 0 */

    const char *open_nodes;   /* between commas: only these get their children; NULL for all */
    struct ini_file meanings; /* of nodes; read when first needed */
    bool modelled; /* what was last expanded has a published default in place of a measurement */

    struct cpu_identity cpu;
    struct string_pool probed;
    struct hashmap probes;
    size_t failed_probes;
    size_t expanded_bytes;
};

/* Reads a set, and those that it includes, into an empty file, and checks its sections and keys.
 * Call ini_free() whatever the result. */
bool set_load(const char *name, struct ini_file *out, struct error *err);
bool set_check(const struct ini_file *set, struct error *err);

/* The last value that a [set] section gives this key, or "". */
const char *set_property(const struct ini_file *set, const char *key);

/* What an event is like on this machine. */
struct probe {
    bool known;
    size_t sources;
    double scale;
};

/* Of the selection's event of that name, or else of what the name would resolve to. */
struct probe builder_probe(struct builder *builder, const char *name);

/* Resolves a list into `out->events`, which the caller frees, with the selection's arena and group
 * numbers. Nothing is selected yet. */
bool builder_resolve(struct builder *builder, const char *list, struct selection *out,
                     struct error *err);

/* Selects an event under a name of its own, unless the selection has it already. Returns the
 * selection's event, or NULL. */
struct event_spec *builder_place(struct builder *builder, const struct event_spec *event,
                                 struct error *err);

/* The selected event that counts the same as `event`, under whatever name; or NULL. */
struct event_spec *builder_find_counter(const struct builder *builder,
                                        const struct event_spec *event);
struct event_spec *builder_find_event(const struct builder *builder, const char *name);
struct metric_spec *builder_find_metric(const struct builder *builder, const char *name);
struct named_text *named_text_find(const named_texts *list, const char *name);

bool builder_note(struct builder *builder, struct error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Fills an empty list, which the caller frees, with steps that ask nothing about the machine.
 * `pmu` is the core type that the formula is for, or "". If it asks about something that this
 * machine lacks, `err->errnum` is ENOENT. */
bool builder_expand(struct builder *builder, const char *formula, const char *pmu, step_list *out,
                    struct error *err);

/* builder_add_set(), for a set that is loaded. */
bool builder_apply_set(struct builder *builder, const char *name, const struct ini_file *set,
                       bool strict, struct error *err);

/* Selects a metric, and the inputs that it lacks as hidden events. */
bool builder_place_metric(struct builder *builder, const struct metric_label *label,
                          const char *pmu, bool optional, struct error *err);

/* The label that -m gives a metric of the vendor's list. Check the builder's arena. */
struct metric_label builder_label_listed(struct builder *builder,
                                         const struct vendor_metric *metric);
bool builder_place_listed(struct builder *builder, const struct vendor_metric *metric,
                          const struct metric_label *label, struct error *err);

/* Reads the keys that put a set's metric in the tree. `wanted` is false below a closed node. */
bool builder_read_node(struct builder *builder, const struct ini_section *section,
                       struct metric_label *label, bool *wanted, struct error *err);
/* Tells the nodes from `first` on how many siblings they have. */
void builder_count_parts(struct builder *builder, size_t first);
/* Our line on a node, or else the first sentence of `otherwise`. */
const char *builder_meaning(struct builder *builder, const char *name, const char *otherwise);
/* Whether a node is to get its children. */
bool builder_is_open(const struct builder *builder, const struct metric_spec *node);

/* Whether `word` is one of those in `list`, in any case. */
bool list_has_word(const char *list, char separator, const char *word);

/* What strcmp_cpuid_str() answers. A zeroed `cpu` is filled in first. */
bool cpu_is(struct cpu_identity *cpu, const char *pattern);

/* Makes `step` the number that #name stands for here. False if that cannot be told. */
bool literal_value(const char *name, struct step *step, struct error *err);
