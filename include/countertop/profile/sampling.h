/* How to sample, and what came of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum call_graph {
    CALL_GRAPH_AUTO, /* unwound where the architecture allows, and else by frame pointers */
    CALL_GRAPH_FP,
    CALL_GRAPH_NONE,
};

struct sampling_request {
    uint64_t period; /* with both 0, the event's own terms or the default apply */
    uint64_t frequency;
    bool or_slower; /* if the kernel's limit is below that frequency */
    enum call_graph call_graph;
    bool
        times_waits; /* the event is every context switch, and the return of each thread is noted */
    bool code_only;  /* no data addresses or payloads */
    bool per_task;   /* the events will follow tasks, which takes less privilege */
};

struct ring_counts {
    uint64_t samples;
    uint64_t lost;
    uint64_t throttled;
    uint64_t mappings;
};

/* For the recorder and the report alike. It takes milliseconds. */
#define GAP_WARNING "the cgroup was removed and made again, and up to %.1f ms of it went unsampled"
