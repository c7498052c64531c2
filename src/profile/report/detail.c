#include "profile/report/detail.h"

#include <limits.h>
#include <linux/perf_event.h>

#include "countertop/base/text.h"

const char *const memory_level_names[LEVEL_COUNT] = {
    [LEVEL_UNKNOWN] = "unknown",
    [LEVEL_L0] = "L0",
    [LEVEL_L1] = "L1",
    [LEVEL_FILL_BUFFER] = "fill buffer",
    [LEVEL_L2] = "L2",
    [LEVEL_L2_MISS_BUFFER] = "L2 miss buffer",
    [LEVEL_L3] = "L3",
    [LEVEL_L4] = "L4",
    [LEVEL_OTHER_CACHE] = "another core's cache",
    [LEVEL_MEMORY_SIDE_CACHE] = "memory-side cache",
    [LEVEL_RAM] = "local RAM",
    [LEVEL_REMOTE_CACHE] = "remote cache",
    [LEVEL_REMOTE_RAM] = "remote RAM",
    [LEVEL_CXL] = "CXL",
    [LEVEL_PERSISTENT] = "persistent memory",
    [LEVEL_IO] = "I/O",
    [LEVEL_UNCACHED] = "uncached",
};

static uint64_t bits(uint64_t word, unsigned low, unsigned high)
{
    return word >> low & (UINT64_MAX >> (63 - high + low));
}

static bool bit(uint64_t word, unsigned at)
{
    return word >> at & 1;
}

static void note(struct detail *detail, enum trait trait, bool present)
{
    detail->known |= TRAIT_BIT(trait);
    detail->traits |= present ? TRAIT_BIT(trait) : 0;
}

static void note_hitm(struct detail *detail, bool modified)
{
    note(detail, TRAIT_LOCAL_HITM, modified && detail->level != LEVEL_REMOTE_CACHE);
    note(detail, TRAIT_REMOTE_HITM, modified && detail->level == LEVEL_REMOTE_CACHE);
}

/* ---- AMD: the IBS registers, which the kernel passes on raw */

enum {
    IBS_CAPS_ZEN4 = 11,

    FETCH_COMPLETED = 50,
    FETCH_L1I_MISS = 51,
    FETCH_ITLB_MISS = 55,
    FETCH_STLB_MISS = 56,
    FETCH_L2_MISS = 58,
    FETCH_OP_CACHE_MISS = 60,

    DATA_TAKEN = 35,
    DATA_MISPREDICTED = 36,
    DATA_BRANCH = 37,

    DATA2_REMOTE = 4,
    DATA2_OWNED = 5, /* as opposed to modified */

    DATA3_LOAD = 0,
    DATA3_STORE = 1,
    DATA3_L1_MISS = 7,
    DATA3_UNCACHED = 14,
    DATA3_ALREADY_MISSING = 16, /* an earlier miss is fetching the line */
    DATA3_ADDRESS_VALID = 17,
    DATA3_L2_MISS = 20,
    DATA3_PREFETCH = 21,
};

/* The model, if the processor is of AMD's family 0x19: Zen 3 or Zen 4. */
static unsigned long model_in_family_19(const struct recording *recording)
{
    const char *model = text_after(recording->cpu_id ?: "", "AuthenticAMD,25,");

    return model ? strtoul(model, NULL, 10) : ULONG_MAX;
}

static bool is_zen3(const struct recording *recording)
{
    const unsigned long model = model_in_family_19(recording);

    return model < 0x10 || (model >= 0x20 && model < 0x60);
}

/* Errata 1238, of a fetch's L1I miss, and 1293, of where some loads found their data. */
static bool has_ibs_errata(const struct recording *recording)
{
    return model_in_family_19(recording) < 0x10;
}

static struct detail decode_ibs_fetch(const struct recording *recording, struct cursor raw)
{
    const bool zen4 = bit(cursor_u32(&raw), IBS_CAPS_ZEN4);
    const uint64_t control = cursor_u64(&raw);
    struct detail detail = {0};

    if (raw.overrun)
        return detail;
    note(&detail, TRAIT_FETCH, true);
    note(&detail, TRAIT_L2_MISS, bit(control, FETCH_L2_MISS));
    note(&detail, TRAIT_ITLB_MISS, bit(control, FETCH_ITLB_MISS));
    note(&detail, TRAIT_STLB_MISS, bit(control, FETCH_STLB_MISS));
    if (!has_ibs_errata(recording))
        note(&detail, TRAIT_L1I_MISS, bit(control, FETCH_L1I_MISS));
    if (zen4)
        note(&detail, TRAIT_OP_CACHE_MISS, bit(control, FETCH_OP_CACHE_MISS));
    if (bit(control, FETCH_COMPLETED))
        detail.latency = bits(control, 32, 47);
    return detail;
}

static enum memory_level ibs_source(uint64_t data2, bool zen4)
{
    static const enum memory_level levels[2][32] = {
        {[2] = LEVEL_L3, [3] = LEVEL_RAM, [4] = LEVEL_REMOTE_CACHE, [7] = LEVEL_IO},
        {[1] = LEVEL_L3,
         [2] = LEVEL_OTHER_CACHE,
         [3] = LEVEL_RAM,
         [5] = LEVEL_REMOTE_CACHE,
         [6] = LEVEL_PERSISTENT,
         [7] = LEVEL_IO,
         [8] = LEVEL_CXL},
    };
    const enum memory_level level =
        levels[zen4][bits(data2, 0, 2) | (zen4 ? bits(data2, 6, 7) << 3 : 0)];

    return level == LEVEL_RAM && bit(data2, DATA2_REMOTE) ? LEVEL_REMOTE_RAM : level;
}

/* Each test makes the bits of those after it meaningless. */
static enum memory_level ibs_level(const struct recording *recording, enum memory_level source,
                                   uint64_t data3)
{
    const bool waited = bit(data3, DATA3_ALREADY_MISSING);
    const enum memory_level otherwise = waited ? LEVEL_FILL_BUFFER : LEVEL_UNKNOWN;

    if (bit(data3, DATA3_UNCACHED))
        return source == LEVEL_IO ? LEVEL_IO : LEVEL_UNCACHED;
    if (!bit(data3, DATA3_L1_MISS))
        return LEVEL_L1;
    if ((waited || bit(data3, DATA3_PREFETCH)) && has_ibs_errata(recording))
        return otherwise;
    return bit(data3, DATA3_L2_MISS) ? source ?: otherwise : LEVEL_L2;
}

/* Zen 3 does not tell a line's state, and its elders only for the caches of the same node. */
static void note_ibs_hitm(struct detail *detail, const struct recording *recording, uint64_t data2,
                          bool zen4)
{
    const enum memory_level level = detail->level;
    const bool modified = !bit(data2, DATA2_OWNED);

    if (zen4)
        note_hitm(detail, modified && (level == LEVEL_L3 || level == LEVEL_OTHER_CACHE ||
                                       level == LEVEL_REMOTE_CACHE));
    else if (!is_zen3(recording))
        note(detail, TRAIT_LOCAL_HITM, modified && level == LEVEL_L3);
}

static struct detail decode_ibs_op(const struct recording *recording, struct cursor raw)
{
    const bool zen4 = bit(cursor_u32(&raw), IBS_CAPS_ZEN4);

    cursor_take(&raw, 2 * sizeof(uint64_t)); /* control, and the instruction's address */

    const uint64_t data = cursor_u64(&raw);
    const uint64_t data2 = cursor_u64(&raw);
    const uint64_t data3 = cursor_u64(&raw);
    const uint64_t address = cursor_u64(&raw);
    const bool branch = bit(data, DATA_BRANCH);
    struct detail detail = {0};

    if (raw.overrun)
        return detail;
    note(&detail, TRAIT_BRANCH, branch);
    note(&detail, TRAIT_TAKEN, branch && bit(data, DATA_TAKEN));
    note(&detail, TRAIT_MISPREDICTED, branch && bit(data, DATA_MISPREDICTED));
    note(&detail, TRAIT_LOAD, bit(data3, DATA3_LOAD));
    note(&detail, TRAIT_STORE, bit(data3, DATA3_STORE));
    if (bit(data3, DATA3_ADDRESS_VALID))
        detail.address = address;
    if (bit(data3, DATA3_LOAD)) {
        detail.level = ibs_level(recording, ibs_source(data2, zen4), data3);
        if (bit(data3, DATA3_L1_MISS) && !bit(data3, DATA3_UNCACHED))
            detail.latency = bits(data3, 32, 47);
    }
    note_ibs_hitm(&detail, recording, data2, zen4);
    return detail;
}

/* ---- Any vendor: the kernel's own description of an access, union perf_mem_data_src */

enum {
    HOPS_WITHIN_NODE = 1
};

static enum memory_level level_by_number(uint64_t source)
{
    static const enum memory_level levels[16] = {
        [1] = LEVEL_L1,
        [2] = LEVEL_L2,
        [3] = LEVEL_L3,
        [4] = LEVEL_L4,
        [5] = LEVEL_L2_MISS_BUFFER,
        [6] = LEVEL_MEMORY_SIDE_CACHE,
        [7] = LEVEL_L0,
        [8] = LEVEL_UNCACHED,
        [9] = LEVEL_CXL,
        [10] = LEVEL_IO,
        [11] = LEVEL_OTHER_CACHE,
        [12] = LEVEL_FILL_BUFFER,
        [13] = LEVEL_RAM,
        [14] = LEVEL_PERSISTENT,
    };
    const enum memory_level level = levels[bits(source, 33, 36)];
    /* Zen 4 calls a neighbouring core complex remote, and adds that it is within the node. */
    const bool remote = bit(source, 37) && bits(source, 43, 45) != HOPS_WITHIN_NODE;
    const bool modified = bits(source, 19, 23) & PERF_MEM_SNOOP_HITM;

    /* Crestmont and Skymont number a line from another socket's cache as RAM. */
    if (remote && level == LEVEL_RAM)
        return modified ? LEVEL_REMOTE_CACHE : LEVEL_REMOTE_RAM;
    return remote && level >= LEVEL_L0 && level <= LEVEL_OTHER_CACHE ? LEVEL_REMOTE_CACHE : level;
}

static enum memory_level level_by_flags(uint64_t flags)
{
    static const struct {
        uint64_t flags;
        enum memory_level level;
    } levels[] = {
        {PERF_MEM_LVL_L1, LEVEL_L1},
        {PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
        {PERF_MEM_LVL_L2, LEVEL_L2},
        {PERF_MEM_LVL_L3, LEVEL_L3},
        {PERF_MEM_LVL_LOC_RAM, LEVEL_RAM},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_REMOTE_RAM},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_REMOTE_CACHE},
        {PERF_MEM_LVL_IO, LEVEL_IO},
        {PERF_MEM_LVL_UNC, LEVEL_UNCACHED},
    };

    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (flags & levels[i].flags)
            return levels[i].level;
    return LEVEL_UNKNOWN;
}

static void decode_data_source(struct detail *detail, uint64_t source)
{
    const uint64_t flags = bits(source, 5, 18);
    const uint64_t snoop = bits(source, 19, 23);
    const bool load = source & PERF_MEM_OP_LOAD;

    if (!load && !(source & PERF_MEM_OP_STORE))
        return;
    note(detail, TRAIT_LOAD, load);
    note(detail, TRAIT_STORE, !load);

    /* A miss names the level that did not have the data. Before Skylake, the kernel numbers shared
     * lines from remote RAM as L3. */
    if (flags & PERF_MEM_LVL_MISS)
        detail->level = LEVEL_UNKNOWN;
    else if (level_by_flags(flags) == LEVEL_REMOTE_RAM)
        detail->level = LEVEL_REMOTE_RAM;
    else
        detail->level = level_by_number(source) ?: level_by_flags(flags);
    if (load && snoop & ~(uint64_t)PERF_MEM_SNOOP_NA)
        note_hitm(detail, snoop & PERF_MEM_SNOOP_HITM);
}

/* ---- Intel: what a sample means follows from its event */

#define ANY_FILTER UINT64_MAX

static const struct {
    uint8_t event;
    uint8_t unit_masks[2]; /* in older models and in newer ones */
    uint64_t filter;
    uint32_t traits;
    enum memory_level level;
} intel_events[] = {
    {0xc6, {1, 3}, 0x11, TRAIT_BIT(TRAIT_FETCH) | TRAIT_BIT(TRAIT_OP_CACHE_MISS), LEVEL_UNKNOWN},
    {0xc6, {1, 3}, 0x12, TRAIT_BIT(TRAIT_FETCH) | TRAIT_BIT(TRAIT_L1I_MISS), LEVEL_UNKNOWN},
    {0xc6, {1, 3}, 0x13, TRAIT_BIT(TRAIT_FETCH) | TRAIT_BIT(TRAIT_L2_MISS), LEVEL_UNKNOWN},
    {0xc6, {1, 3}, 0x14, TRAIT_BIT(TRAIT_FETCH) | TRAIT_BIT(TRAIT_ITLB_MISS), LEVEL_UNKNOWN},
    {0xc6, {1, 3}, 0x15, TRAIT_BIT(TRAIT_FETCH) | TRAIT_BIT(TRAIT_STLB_MISS), LEVEL_UNKNOWN},
    {0xc4, {4, 0}, ANY_FILTER, TRAIT_BIT(TRAIT_BRANCH), LEVEL_UNKNOWN},
    {0xc5, {4, 0}, ANY_FILTER, TRAIT_BIT(TRAIT_MISPREDICTED), LEVEL_UNKNOWN},
    {0xd3, {1, 1}, ANY_FILTER, TRAIT_BIT(TRAIT_LOAD), LEVEL_RAM},
    {0xd3, {2, 2}, ANY_FILTER, TRAIT_BIT(TRAIT_LOAD), LEVEL_REMOTE_RAM},
};

static bool decode_intel_event(struct detail *detail, const struct recorded_event *event)
{
    const uint64_t unit_mask = bits(event->config, 8, 15);

    ARRAY_FOR_EACH (intel_event, intel_events) {
        if (bits(event->config, 0, 7) == intel_event->event &&
            (unit_mask == intel_event->unit_masks[0] || unit_mask == intel_event->unit_masks[1]) &&
            (intel_event->filter == ANY_FILTER || intel_event->filter == event->config1)) {
            detail->known = detail->traits = intel_event->traits;
            detail->level = intel_event->level;
            return true;
        }
    }
    return false;
}

struct detail detail_of_sample(const struct recording *recording, const struct sample *sample)
{
    const struct recorded_event *event = sample->event;
    struct detail detail = {.latency = sample->latency, .address = sample->address};

    if (event->type && event->type == recording->ibs_fetch_type)
        return decode_ibs_fetch(recording, sample->raw);
    if (event->type && event->type == recording->ibs_op_type && sample->raw.left)
        return decode_ibs_op(recording, sample->raw);
    if (event->type == PERF_TYPE_RAW && recording->cpu_id &&
        text_after(recording->cpu_id, "GenuineIntel") && decode_intel_event(&detail, event))
        return detail;

    /* The upper half of a generic event's config chooses the type of core. */
    const uint64_t generic = event->type == PERF_TYPE_HARDWARE ? bits(event->config, 0, 31) : 0;
    if (generic == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
        note(&detail, TRAIT_BRANCH, true);
    else if (generic == PERF_COUNT_HW_BRANCH_MISSES)
        note(&detail, TRAIT_MISPREDICTED, true);
    else
        decode_data_source(&detail, sample->data_source);
    return detail;
}

struct detail detail_of_branch(struct cursor *branches, uint64_t *address)
{
    struct detail detail = {0};

    *address = cursor_u64(branches);
    cursor_u64(branches); /* its target */

    /* Hardware that does not tell sets neither "mispredicted" nor "predicted". */
    const uint64_t flags = cursor_flags(branches);
    note(&detail, TRAIT_BRANCH, true);
    if (bits(flags, 0, 1))
        note(&detail, TRAIT_MISPREDICTED, bit(flags, 0));
    return detail;
}
