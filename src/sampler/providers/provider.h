/* Where counts come from: a perf group, a tally in the BPF program, a figure in a file. An engine
 * is a list of providers, and each counter goes to those that offer to count it. */
#pragma once

#include "sampler/identity/identities.h"
#include "sampler/interval.h"
#include "sampler/perf/files.h"
#include "sampler/plan/engine.h"
#include "sampler/roster.h"

/* What a provider borrows. */
struct provider_setup {
    const struct engine *engine;
    const struct scope *scope;
    const struct kernel *kernel;
    const struct slots *slots; /* from the next start on; the interval has those until now */
    const metric_list *metrics;
    struct hardware *hardware;
    struct perf_files *files;
    struct identities *identities;
    struct interval *interval; /* for all that it reads, at any time */
    struct notes *notes;
};

/* The first member of a provider's own state, which starts zeroed. */
struct provider {
    const struct provider_kind *kind;
    struct provider_setup with;
    counter_list counters; /* its own that are enabled */
    counter_list dormant;  /* and those that are not */
    uint64_t due_ns;       /* for its upkeep; UINT64_MAX for never */
};

/* An interval ends with stop(), read() and start(), in that order. Each may be NULL. */
struct provider_kind {
    enum count_source source;
    size_t size;
    /* False when memory runs out. It is closed whatever the result. */
    bool (*open)(struct provider *provider);
    void (*close)(struct provider *provider);

    /* The rows that it would fill for this counter, if that has a slot or if it has none. */
    enum count_rows (*offer)(const struct provider *provider, const struct counter *counter,
                             bool split);
    bool opens_on_cpus;

    /* These are no longer its own, or are to come back in another slot. */
    void (*stop)(struct provider *provider, const counter_list *leaving);
    void (*read)(struct provider *provider);
    /* Takes up what is new in `counters`, which has `changed` or not, and what is new in the scope.
     */
    void (*start)(struct provider *provider, bool changed);

    /* Work that cannot wait for the end of a long interval. */
    void (*upkeep)(struct provider *provider);
    void (*hotplug)(struct provider *provider, const struct cpuset *changed);
};

extern const struct provider_kind cpu_groups_provider, cpu_ticks_provider, bpf_provider,
    syscalls_provider, thread_groups_provider, thread_figures_provider, holdups_provider,
    proc_provider, scope_totals_provider, scope_watch_provider;
