/* The perf events that are open, against the limit on open files. */
#pragma once

#include "sampler/counter.h"
#include "sampler/notes.h"

struct anchor {
    uint64_t tracepoint;
    int fd;
};

/* Ready once the first three are set in a zeroed one. */
struct perf_files {
    const struct kernel *kernel;
    struct access access;
    struct notes *notes;
    size_t open;
    size_t needed; /* by the plan for the CPUs */
    VECTOR(struct anchor) anchors;
};

/* How many may be open at once. */
size_t perf_files_budget(const struct perf_files *files);
/* Fails, naming the numbers, if more are needed than that. */
bool perf_files_suffice(const struct perf_files *files, struct error *err);

/* Takes over the descriptor of a trial. One stays open for each tracepoint, since to close the last
 * takes tens of milliseconds. */
void perf_files_anchor(struct perf_files *files, const struct perf_config *config, int fd);
/* Closes those of all tracepoints but these counters'. */
void perf_files_keep_anchors(struct perf_files *files, const counter_list *counters);
