/* Most samples fall on few addresses, so a small cache saves most of the searching. */
#pragma once

#include <stdint.h>

enum {
    ADDRESS_CACHE_BITS = 13,
    ADDRESS_CACHE_SIZE = 1 << ADDRESS_CACHE_BITS,
};

/* `version` is that of the address space. */
static inline uint64_t address_cache_slot(uint64_t address, uint64_t version)
{
    return (address ^ version << 40) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ADDRESS_CACHE_BITS);
}
