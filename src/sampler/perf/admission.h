/* Finds out whether perf will count a new counter, and in what form. */
#pragma once

#include "sampler/perf/files.h"

struct admission {
    const struct hardware *hardware;
    const struct scope *scope;
    struct perf_files *files;
    bool on_cpus;
};

/* Sets the counter's state accordingly. `leader` is NULL, or the one that must lead its group. */
void admission_try(const struct admission *admission, struct counter *counter,
                   const struct counter *leader);
