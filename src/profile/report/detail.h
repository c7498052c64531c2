/* What precise sampling tells about the sampled instruction, in the same terms for AMD's IBS and
 * for Intel's precise events. */
#pragma once

#include <stdint.h>

#include "profile/perf_data/sample.h"

enum trait {
    TRAIT_FETCH, /* it is about fetching instructions, as are the next five */
    TRAIT_OP_CACHE_MISS,
    TRAIT_L1I_MISS,
    TRAIT_L2_MISS,
    TRAIT_ITLB_MISS,
    TRAIT_STLB_MISS,
    TRAIT_BRANCH,
    TRAIT_TAKEN,
    TRAIT_MISPREDICTED,
    TRAIT_LOAD,
    TRAIT_STORE,
    TRAIT_LOCAL_HITM, /* a load found its line modified in another core's cache */
    TRAIT_REMOTE_HITM,
    TRAIT_COUNT,
};

#define TRAIT_BIT(trait) (UINT32_C(1) << (trait))

enum memory_level {
    LEVEL_UNKNOWN,
    LEVEL_L0,
    LEVEL_L1,
    LEVEL_FILL_BUFFER,
    LEVEL_L2,
    LEVEL_L2_MISS_BUFFER,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_OTHER_CACHE, /* of another core of this node */
    LEVEL_MEMORY_SIDE_CACHE,
    LEVEL_RAM,
    LEVEL_REMOTE_CACHE,
    LEVEL_REMOTE_RAM,
    LEVEL_CXL,
    LEVEL_PERSISTENT,
    LEVEL_IO,
    LEVEL_UNCACHED,
    LEVEL_COUNT,
};
extern const char *const memory_level_names[LEVEL_COUNT];

struct detail {
    uint32_t known;  /* the traits that this kind of sample can show */
    uint32_t traits; /* those that it does show */
    enum memory_level level;
    uint64_t latency; /* in cycles; 0 if it was not measured */
    uint64_t address; /* of the data; 0 if unknown */
};

struct detail detail_of_sample(const struct recording *recording, const struct sample *sample);

/* Takes the next entry of a branch stack, and stores where the branch is. */
struct detail detail_of_branch(struct cursor *branches, uint64_t *address);
