/* The PMUs that sysfs describes. Each file is read when it is first needed.
 * A zeroed table is ready, and owns all that it returns. One thread uses a table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/cpuset.h"
#include "countertop/kernel/sysfs.h"

/* Where a term's value goes: its bits fill those of `mask`, lowest first. */
struct pmu_format {
    const char *name;
    unsigned word; /* 0 for config, up to 3 for config3 */
    uint64_t mask;
};

/* An event that the PMU names. */
struct pmu_alias {
    const char *name;
    const char *terms; /* "event=0x3c,umask=1" */
    const char *unit;
    double scale;
    bool per_package;
    bool snapshot;
};

struct pmu {
    const char *name;
    uint32_t type;
    bool core;   /* it counts the generic hardware events */
    bool shared; /* it has a cpumask */

    /* What has been read so far: use the functions below. */
    bool probed, usable, formats_read, aliases_read;
    const struct pmu_format *formats;
    size_t format_count;
    struct name_list aliases;
    const struct cpuset *cpus;
};

struct pmu_table {
    struct arena arena;
    struct pmu *pmus;
    size_t count;
    bool listed;
    bool has_masks;
    struct cpuset online; /* when the masks were read */
    int failure;          /* the errno, if a lack of descriptors or memory hid something */
};

/* The first PMU past `after` that `pattern` names, in any case; NULL at the end, and to begin.
 * A pattern is a name, a glob, a family of boxes ("cha" or "uncore_cha" for each uncore_cha_N), or
 * "cpu" for every core PMU. */
struct pmu *pmu_next(struct pmu_table *table, const char *pattern, const struct pmu *after);
size_t pmu_count(struct pmu_table *table, const char *pattern);

/* Whether it stands for a core type that this machine lacks. pmu_next() passes over those. */
bool pmu_is_phantom(const char *name);

/* Whether a name is that of the family, or of one of its boxes. */
bool pmu_in_family(const char *name, const char *family);
/* The length of a name without its box number. */
size_t pmu_family_length(const char *name);

/* Its `cpus` or `cpumask`; NULL if it has neither. */
const struct cpuset *pmu_cpus(struct pmu_table *table, struct pmu *pmu);
/* Forgets those masks if CPUs have come or gone. */
void pmu_table_refresh(struct pmu_table *table);

const struct pmu_format *pmu_formats(struct pmu_table *table, struct pmu *pmu, size_t *count);
/* NULL if there is none. */
const struct pmu_format *pmu_find_format(struct pmu_table *table, struct pmu *pmu,
                                         const char *name);
/* Reads a format file's text, such as "config1:1,6-10,44", into all of `out` but its name. */
bool pmu_format_parse(const char *text, struct pmu_format *out);

struct name_list pmu_alias_names(struct pmu_table *table, struct pmu *pmu);
bool pmu_has_alias(struct pmu_table *table, struct pmu *pmu, const char *name);
/* The texts of `out` go into `arena`. */
bool pmu_read_alias(struct pmu_table *table, struct pmu *pmu, const char *name, struct arena *arena,
                    struct pmu_alias *out);

/* 0, or the errno of a shortage that made an answer incomplete. */
int pmu_table_failure(const struct pmu_table *table);
/* Reads everything anew from now on. What was returned before stays valid. */
void pmu_table_retry(struct pmu_table *table);

void pmu_table_free(struct pmu_table *table);
