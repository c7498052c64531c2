#include "countertop/frame/generic_events.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define FIGURE(name)   GENERIC_FIGURE, FIGURE_##name

const char *const figure_names[FIGURE_COUNT] = {
    [FIGURE_NONE... FIGURE_SWITCHES] = "",
    [FIGURE_VOLUNTARY_SWITCHES] = "voluntary-switches",
    [FIGURE_INVOLUNTARY_SWITCHES] = "involuntary-switches",
    [FIGURE_USER_TIME] = "user-time",
    [FIGURE_SYSTEM_TIME] = "system-time",
    [FIGURE_RUNQUEUE_TIME] = "runqueue-time",
    [FIGURE_BLOCKED_TIME] = "blocked-time",
    [FIGURE_THROTTLED_TIME] = "throttled-time",
};

static const struct generic_event named_events[] = {
    {"cycles", "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES), "Core clock cycles, while not halted"},
    {"instructions", "", "instr", HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", "", "cache-r", HARDWARE(CACHE_REFERENCES),
     "Cache accesses, usually to the last level"},
    {"cache-misses", "", "cache-m", HARDWARE(CACHE_MISSES),
     "Cache misses, usually in the last level"},
    {"branches", "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS),
     "Branch instructions retired"},
    {"branch-misses", "", "branch-m", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", "", "bus-cyc", HARDWARE(BUS_CYCLES), "Bus clock cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", "stall-fe",
     HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles in which the front end delivered nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", "stall-be", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end was stalled"},
    {"ref-cycles", "", "ref-cyc", HARDWARE(REF_CPU_CYCLES),
     "Cycles at a fixed rate, whatever the core's frequency"},

    {"cpu-clock", "", "cpu-clk", SOFTWARE(CPU_CLOCK), "Time by each CPU's clock"},
    {"task-clock", "", "task-clk", SOFTWARE(TASK_CLOCK), "Time on a CPU"},
    {"page-faults", "faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"context-switches", "cs", "ctx-sw", SOFTWARE(CONTEXT_SWITCHES), "Context switches"},
    {"cpu-migrations", "migrations", "migr", SOFTWARE(CPU_MIGRATIONS),
     "Moves of a thread to another CPU"},
    {"minor-faults", "", "min-flt", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O"},
    {"major-faults", "", "maj-flt", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O"},
    {"alignment-faults", "", "aln-flt", SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", "", "emu-flt", SOFTWARE(EMULATION_FAULTS),
     "Instructions that the kernel emulated"},
    {"dummy", "", "dummy", SOFTWARE(DUMMY), "Counts nothing"},
    {"bpf-output", "", "bpf-out", SOFTWARE(BPF_OUTPUT), "Carries the output of BPF programs"},
    {"cgroup-switches", "", "cgrp-sw", SOFTWARE(CGROUP_SWITCHES),
     "Context switches to a thread of another cgroup"},

    {"user-time", "user_time", "user", FIGURE(USER_TIME), "Time on a CPU in user mode"},
    {"system-time", "system_time", "system", FIGURE(SYSTEM_TIME), "Time on a CPU in the kernel"},
    {"runqueue-time", "", "runq", FIGURE(RUNQUEUE_TIME),
     "Time ready to run, and waiting for a CPU"},
    {"blocked-time", "", "blocked", FIGURE(BLOCKED_TIME),
     "Time in uninterruptible sleep, as for a disk or a lock of the kernel's"},
    {"throttled-time", "", "throttled", FIGURE(THROTTLED_TIME),
     "Time that a cgroup was held back by its CPU limit, summed over CPUs"},
    {"voluntary-switches", "", "vol-sw", FIGURE(VOLUNTARY_SWITCHES),
     "Context switches in which the thread went to sleep"},
    {"involuntary-switches", "", "invol-sw", FIGURE(INVOLUNTARY_SWITCHES),
     "Context switches in which the thread could have run on"},
};

enum {
    LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
    MAX_SPELLINGS = 6,
};

/* One of the three parts of a cache event's name. Its index in its table is the kernel's number. */
struct cache_word {
    const char *spellings[MAX_SPELLINGS]; /* the usual one first */
    const char *title;
    const char *description;
    unsigned operations; /* those that a cache has */
};

static const struct cache_word caches[] = {
    {{"L1-dcache", "l1-d", "l1d", "L1-data"},
     "L1d",
     "Level 1 data cache",
     LOADS | STORES | PREFETCHES},
    {{"L1-icache", "l1-i", "l1i", "L1-instruction"},
     "L1i",
     "Level 1 instruction cache",
     LOADS | PREFETCHES},
    {{"LLC", "L2"}, "LLC", "Last-level cache", LOADS | STORES | PREFETCHES},
    {{"dTLB", "d-tlb", "Data-TLB"}, "dTLB", "Data TLB", LOADS | STORES | PREFETCHES},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, "iTLB", "Instruction TLB", LOADS},
    {{"branch", "bpu", "btb", "bpc"}, "BPU", "Branch predictor", LOADS},
    {{"node"}, "node", "Local NUMA node", LOADS | STORES | PREFETCHES},
};

static const struct cache_word operations[] = {
    {.spellings = {"load", "loads", "read"}, .title = "ld"},
    {.spellings = {"store", "stores", "write"}, .title = "st"},
    {.spellings = {"prefetch", "prefetches", "speculative-read", "speculative-load"},
     .title = "pf"},
};

static const struct cache_word results[] = {
    {.spellings = {"refs", "Reference", "ops", "access"}},
    {.spellings = {"misses", "miss"}},
};

/* Takes a word and the dash after it, and returns its index; or -1. */
static int take_word(const char **cursor, const struct cache_word *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *const *spelling = words[i].spellings; *spelling; spelling++) {
            const size_t length = strlen(*spelling);

            if (strncasecmp(*cursor, *spelling, length) != 0)
                continue;

            const char *rest = *cursor + length;
            if (!*rest || (*rest == '-' && rest[1])) {
                *cursor = *rest ? rest + 1 : rest;
                return (int)i;
            }
        }
    }
    return -1;
}

static struct generic_event cache_event(struct arena *arena, size_t cache, size_t operation,
                                        bool miss)
{
    const struct cache_word *where = &caches[cache];
    const char *what = operations[operation].spellings[miss ? 0 : 1];
    const char *miss_mark = strlen(where->title) > 3 ? "m" : "-m";
    const uint64_t config = cache | operation << 8 | (uint64_t)miss << 16;

    if (!arena)
        return (struct generic_event){.type = PERF_TYPE_HW_CACHE, .config = config};
    return (struct generic_event){
        .name = arena_printf(arena, "%s-%s%s", where->spellings[0], what, miss ? "-misses" : ""),
        .alias = "",
        .title = arena_printf(arena, "%s-%s%s", where->title, operations[operation].title,
                              miss ? miss_mark : ""),
        .type = PERF_TYPE_HW_CACHE,
        .config = config,
        .description =
            arena_printf(arena, "%s %s%s", where->description, what, miss ? " misses" : ""),
    };
}

/* The operation and the result may come in either order, and default to loads and accesses. */
static bool find_cache_event(const char *name, struct arena *arena, struct generic_event *out)
{
    const int cache = take_word(&name, caches, COUNT_OF(caches));

    if (cache < 0)
        return false;

    int operation = take_word(&name, operations, COUNT_OF(operations));
    const int result = take_word(&name, results, COUNT_OF(results));
    if (operation < 0)
        operation = take_word(&name, operations, COUNT_OF(operations));
    if (operation < 0)
        operation = PERF_COUNT_HW_CACHE_OP_READ;
    if (*name || !(caches[cache].operations & 1U << operation))
        return false;
    *out = cache_event(arena, (size_t)cache, (size_t)operation,
                       result == PERF_COUNT_HW_CACHE_RESULT_MISS);
    return true;
}

bool generic_find(const char *name, struct arena *arena, struct generic_event *out)
{
    for (size_t i = 0; *name && i < COUNT_OF(named_events); i++) {
        *out = named_events[i];
        if (strcasecmp(name, out->name) == 0 || strcasecmp(name, out->alias) == 0)
            return true;
    }
    return find_cache_event(name, arena, out);
}

const struct generic_event *generic_list(struct arena *arena, size_t *count)
{
    const size_t most = COUNT_OF(named_events) + COUNT_OF(caches) * COUNT_OF(operations) * 2;
    struct generic_event *events = ARENA_NEW(arena, struct generic_event, most);

    *count = 0;
    if (!events)
        return NULL;
    memcpy(events, named_events, sizeof named_events);

    size_t used = COUNT_OF(named_events);
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t operation = 0; operation < COUNT_OF(operations); operation++) {
            if (!(caches[cache].operations & 1U << operation))
                continue;
            events[used++] = cache_event(arena, cache, operation, false);
            events[used++] = cache_event(arena, cache, operation, true);
        }
    }
    *count = arena->failed ? 0 : used;
    return events;
}
