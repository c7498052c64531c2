/* The tables that a report can have. Their names and their columns' keys are part of the JSON. */
#include <inttypes.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"
#include "profile/report/ranking.h"
#include "profile/report/stacks.h"

#define HITM   (TRAIT_BIT(TRAIT_LOCAL_HITM) | TRAIT_BIT(TRAIT_REMOTE_HITM))
#define ACCESS (TRAIT_BIT(TRAIT_LOAD) | TRAIT_BIT(TRAIT_STORE))
#define FETCH_MISSES                                                                               \
    (TRAIT_BIT(TRAIT_OP_CACHE_MISS) | TRAIT_BIT(TRAIT_L1I_MISS) | TRAIT_BIT(TRAIT_L2_MISS) |       \
     TRAIT_BIT(TRAIT_ITLB_MISS) | TRAIT_BIT(TRAIT_STLB_MISS))

static struct place code_of(const struct observation *seen)
{
    return session_place(seen->session, seen->sample->pid, seen->sample->mode, seen->sample->ip);
}

static bool place_function(const struct observation *seen, struct ranking_key *key)
{
    key->function = (uintptr_t)code_of(seen).function;
    return true;
}

static bool place_thread(const struct observation *seen, struct ranking_key *key)
{
    key->pid = seen->sample->pid;
    key->number = (uint32_t)seen->sample->tid;
    return true;
}

static bool place_cpu(const struct observation *seen, struct ranking_key *key)
{
    key->number = (uint32_t)seen->sample->cpu;
    return seen->sample->cpu != UNKNOWN_ID;
}

static bool place_event(const struct observation *seen, struct ranking_key *key)
{
    key->number = (uint64_t)(seen->sample->event - seen->session->recording.events.items);
    return true;
}

/* An address means something in its process only, unless it is the kernel's. */
static bool place_address(const struct observation *seen, uint64_t unit, struct ranking_key *key)
{
    key->number = seen->detail.address & ~(unit - 1);
    key->pid = key->number >> 63 ? UNKNOWN_ID : seen->sample->pid;
    return seen->detail.address != 0;
}

static bool place_page(const struct observation *seen, struct ranking_key *key)
{
    return place_address(seen, seen->session->recording.page_size, key);
}

static bool place_line(const struct observation *seen, struct ranking_key *key)
{
    return place_address(seen, seen->session->recording.line_size, key);
}

static bool place_fetch(const struct observation *seen, struct ranking_key *key)
{
    return seen->detail.traits & TRAIT_BIT(TRAIT_FETCH) && place_function(seen, key);
}

static bool place_branch(const struct observation *seen, struct ranking_key *key)
{
    if (!(seen->detail.traits & (TRAIT_BIT(TRAIT_BRANCH) | TRAIT_BIT(TRAIT_MISPREDICTED))))
        return false;

    const struct place place = code_of(seen);
    key->function = (uintptr_t)place.function;
    key->number = place.offset;
    return true;
}

static bool place_level(const struct observation *seen, struct ranking_key *key)
{
    key->number = seen->detail.level;
    return seen->detail.traits & TRAIT_BIT(TRAIT_LOAD);
}

static bool place_access(const struct observation *seen, struct ranking_key *key)
{
    return seen->detail.traits & ACCESS && place_line(seen, key);
}

static bool place_far_load(const struct observation *seen, struct ranking_key *key)
{
    const enum memory_level level = seen->detail.level;

    return seen->detail.traits & TRAIT_BIT(TRAIT_LOAD) &&
           (level == LEVEL_REMOTE_RAM || level == LEVEL_CXL || level == LEVEL_PERSISTENT) &&
           place_page(seen, key);
}

/* Nearly every wait goes through one of these, so their caller says more. */
static bool is_plumbing(const struct function *function)
{
    static const char *const objects[] = {"[",   "libc.so",   "libc-", "libpthread",
                                          "ld-", "libstdc++", "libc++"};

    return ARRAY_FIND(prefix, objects, text_after(function->object, *prefix));
}

/* The innermost function that is the program's own; else the outermost that is known. */
static const struct function *waiter_of(const struct observation *seen)
{
    const struct function *frames[MAX_STACK_DEPTH];
    size_t count = session_stack(seen->session, seen->sample, frames, COUNT_OF(frames));

    for (size_t i = 0; i < count; i++)
        if (!is_plumbing(frames[i]))
            return frames[i];
    while (count > 1 && strcmp(frames[count - 1]->object, unknown_function.object) == 0)
        count--;
    return frames[count - 1];
}

static bool place_wait(const struct observation *seen, struct ranking_key *key)
{
    if (!recorded_event_is_wait(&seen->session->recording, seen->sample->event))
        return false;
    key->function = (uintptr_t)waiter_of(seen);
    key->number = seen->sample->mode == MODE_KERNEL ? (uintptr_t)code_of(seen).function : 0;
    return true;
}

static void label_wait(const struct observation *seen, struct ranking_row *row)
{
    const struct function *waiter = waiter_of(seen);

    /* The kernel's own threads all start in one function. */
    row->name = waiter->object[0] == '[' ? waiter->object : waiter->name;
    row->remark = row->key.number ? code_of(seen).function->name : unknown_function.name;
}

static void label_function(const struct observation *seen, struct ranking_row *row)
{
    const struct function *function = code_of(seen).function;

    row->name = function->name;
    row->remark = function->object;
}

static void label_instruction(const struct observation *seen, struct ranking_row *row)
{
    label_function(seen, row);
    row->name = arena_printf(seen->names, "%s+0x%" PRIx64, row->name, row->key.number);
}

static void label_thread(const struct observation *seen, struct ranking_row *row)
{
    row->name = tasks_name(&seen->session->tasks, seen->sample->tid);
}

static void label_cpu(const struct observation *seen, struct ranking_row *row)
{
    row->name = arena_printf(seen->names, "%" PRId32, seen->sample->cpu);
}

static void label_event(const struct observation *seen, struct ranking_row *row)
{
    row->name = seen->sample->event->name;
}

static void label_level(const struct observation *seen, struct ranking_row *row)
{
    row->name = memory_level_names[seen->detail.level];
}

static void label_address(const struct observation *seen, struct ranking_row *row)
{
    const struct mapping *mapping =
        address_space_find(tasks_space(&seen->session->tasks, row->key.pid), seen->detail.address);

    row->name = arena_printf(seen->names, "0x%" PRIx64, row->key.number);
    row->remark = mapping ? mapping->object->name : unknown_function.object;
}

/* The function that found the line modified says most; until there is one, any that touched it. */
static void label_contended(const struct observation *seen, struct ranking_row *row)
{
    if (!row->name)
        label_address(seen, row);
    if (!row->weight)
        row->remark = code_of(seen).function->name;
}

static bool is_contended(const struct ranking_row *row)
{
    return row->weight ||
           (row->sums->cpus > 1 && row->sums->threads > 1 && row->sums->samples[TRAIT_STORE]);
}

#define COLUMNS(...) ((const struct ranking_column[]){__VA_ARGS__, {0}})
#define NO_COLUMNS   ((const struct ranking_column[]){{0}})
#define ADDRESSES    "data addresses, as the faults, memory, c2c and tiers studies record"

static const struct ranking_kind kinds[] = {
    {
        .name = "function",
        .title = "Functions",
        .name_heading = "FUNCTION",
        .remark_key = "object",
        .columns = NO_COLUMNS,
        .by_event = true,
        .place = place_function,
        .label = label_function,
    },
    {
        .name = "thread",
        .title = "Threads",
        .name_heading = "NAME",
        .columns = COLUMNS({"pid", "PID", MEASURE_PID, 0}, {"tid", "TID", MEASURE_TID, 0}),
        .by_event = true,
        .place = place_thread,
        .label = label_thread,
        .relabels = true,
    },
    {
        .name = "cpu",
        .title = "CPUs",
        .name_heading = "CPU",
        .needs = "the CPU of each sample, which perf records with --sample-cpu",
        .columns = NO_COLUMNS,
        .by_event = true,
        .place = place_cpu,
        .label = label_cpu,
    },
    {
        .name = "event",
        .title = "Events",
        .name_heading = "EVENT",
        .columns = NO_COLUMNS,
        .has_no_share = true,
        .place = place_event,
        .label = label_event,
    },
    {
        .name = "page",
        .title = "Pages",
        .name_heading = "PAGE",
        .remark_key = "mapping",
        .needs = ADDRESSES,
        .columns = COLUMNS({"pid", "PID", MEASURE_PID, 0}),
        .by_event = true,
        .place = place_page,
        .label = label_address,
    },
    {
        .name = "line",
        .title = "Cache lines",
        .name_heading = "LINE",
        .remark_key = "mapping",
        .needs = ADDRESSES,
        .columns = COLUMNS({"pid", "PID", MEASURE_PID, 0}),
        .by_event = true,
        .place = place_line,
        .label = label_address,
    },
    {
        .name = "wait",
        .title = "Waits, by share of the time",
        .name_heading = "FUNCTION",
        .remark_key = "kernel",
        .needs = "waits, as the off-cpu study records",
        .columns = COLUMNS({"total_ms", "TOTAL-MS", MEASURE_TOTAL_MS, 0},
                           {"mean_ms", "MEAN-MS", MEASURE_MEAN_MS, 0},
                           {"max_ms", "MAX-MS", MEASURE_LONGEST_MS, 0}),
        .has_sums = true,
        .place = place_wait,
        .label = label_wait,
    },
    {
        .name = "fetch",
        .title = "Instruction fetches, by share of the misses",
        .name_heading = "FUNCTION",
        .remark_key = "object",
        .needs = "instruction fetches, as the frontend study records",
        .columns = COLUMNS({"op_cache_misses", "OP-CACHE", MEASURE_TRAIT, TRAIT_OP_CACHE_MISS},
                           {"l1i_misses", "L1I", MEASURE_TRAIT, TRAIT_L1I_MISS},
                           {"l2_misses", "L2", MEASURE_TRAIT, TRAIT_L2_MISS},
                           {"itlb_misses", "ITLB", MEASURE_TRAIT, TRAIT_ITLB_MISS},
                           {"stlb_misses", "STLB", MEASURE_TRAIT, TRAIT_STLB_MISS},
                           {"mean_latency", "CYCLES", MEASURE_MEAN_LATENCY, 0}),
        .has_sums = true,
        .place = place_fetch,
        .label = label_function,
        .ranks_by = FETCH_MISSES,
    },
    {
        .name = "branch",
        .title = "Branches, by share of the mispredictions",
        .name_heading = "BRANCH",
        .remark_key = "object",
        .needs = "branches, as the branches study records",
        .columns = COLUMNS(
            {"branches", "RETIRED", MEASURE_TRAIT, TRAIT_BRANCH},
            {"taken", "TAKEN", MEASURE_TRAIT, TRAIT_TAKEN},
            {"mispredicted", "MISSED", MEASURE_TRAIT, TRAIT_MISPREDICTED},
            {"mispredicted_percent", "%MISSED", MEASURE_MISPREDICTION_RATE, TRAIT_MISPREDICTED}),
        .has_sums = true,
        .walks_branch_stacks = true,
        .place = place_branch,
        .label = label_instruction,
        .ranks_by = TRAIT_BIT(TRAIT_MISPREDICTED),
    },
    {
        .name = "level",
        .title = "Loads, by where their data was",
        .name_heading = "LEVEL",
        .needs = "loads, as the memory study records",
        .columns = COLUMNS({"mean_latency", "MEAN-CYCLES", MEASURE_MEAN_LATENCY, 0},
                           {"max_latency", "MAX-CYCLES", MEASURE_LONGEST_LATENCY, 0}),
        .has_sums = true,
        .place = place_level,
        .label = label_level,
    },
    {
        .name = "contention",
        .title = "Contended cache lines, by share of the loads that found them modified",
        .name_heading = "LINE",
        .remark_key = "function",
        .needs = "loads and stores, as the c2c study records",
        .columns = COLUMNS(
            {"pid", "PID", MEASURE_PID, 0},
            {"local_hitm", "LOCAL", MEASURE_TRAIT, TRAIT_LOCAL_HITM},
            {"remote_hitm", "REMOTE", MEASURE_TRAIT, TRAIT_REMOTE_HITM},
            {"loads", "LOADS", MEASURE_TRAIT, TRAIT_LOAD},
            {"stores", "STORES", MEASURE_TRAIT, TRAIT_STORE}, {"cpus", "CPUS", MEASURE_CPUS, 0},
            {"threads", "THREADS", MEASURE_THREADS, 0}, {"words", "WORDS", MEASURE_WORDS, 0}),
        .has_sums = true,
        .counts_sharers = true,
        .place = place_access,
        .label = label_contended,
        .relabels = true,
        .ranks_by = HITM,
        .keep = is_contended,
    },
    {
        .name = "remote",
        .title = "Pages, by share of the loads from remote, CXL or persistent memory",
        .name_heading = "PAGE",
        .remark_key = "mapping",
        .needs = "loads from remote memory, as the tiers study records",
        .columns = COLUMNS({"pid", "PID", MEASURE_PID, 0},
                           {"mean_latency", "MEAN-CYCLES", MEASURE_MEAN_LATENCY, 0}),
        .has_sums = true,
        .place = place_far_load,
        .label = label_address,
    },
};

const struct ranking_kind *ranking_kind_find(const char *name)
{
    return ARRAY_FIND(kind, kinds, strcmp(kind->name, name) == 0);
}
