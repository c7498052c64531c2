/* Which way of counting by thread is open to us. */
#pragma once

#include <stdbool.h>

#include "sampler/perf/open_groups.h"

struct engine {
    enum engine_kind kind;
    bool cpus_allowed;
    bool on_cpus;              /* counters on whole CPUs say something about the scope */
    struct tracer *tracer;     /* these two only under `bpf` */
    struct traced_cpu *traced; /* by CPU */
};

struct engine_request {
    enum engine_kind wanted;
    const struct scope *scope;
    const struct hardware *hardware;
    const struct access *access;
    struct notes *notes;
    double budget;
};

/* The one asked for, or the best that works, with a note on what is lost. Call engine_close() on a
 * zeroed one, whatever the result. */
bool engine_choose(struct engine *engine, const struct engine_request *request, struct error *err);
void engine_close(struct engine *engine);
