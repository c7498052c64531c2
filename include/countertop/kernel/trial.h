/* Finds out whether the kernel will take an event, in what form, and if not, why. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/kernel.h"

struct trial {
    const struct kernel *kernel;
    const struct access *access;
    const char *pmu; /* its name in sysfs; may be NULL */
    struct perf_target target;
    const struct perf_config *leader; /* opened first, for an event that needs one; or NULL */
    struct perf_config config;
    union perf_attr attr; /* all that `config` does not name; zeroed for counting */

    enum refusal refusal; /* these two are set if it does not open */
    struct error why;
};

/* Opens the event as it is, and closes it again. */
bool trial_works(struct trial *trial);

/* Gives up what the kernel may have objected to until the event opens, and leaves `config` and
 * `attr` as they were then; `after_exit` stays set only if it is so on this kernel. Returns the
 * descriptor, stopped, or a negative errno. */
int trial_open(struct trial *trial);
