/* Which processor this is, from the machine's description. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cpu_architecture {
    CPU_UNKNOWN,
    CPU_X86,
    CPU_ARM64,
    CPU_S390,
    CPU_POWER,
};

struct cpu_identity {
    enum cpu_architecture architecture;
    char vendor[16];                  /* "GenuineIntel", "AuthenticAMD", "IBM"; "" on Arm */
    uint32_t family, model, stepping; /* x86's; `model` is also s390's machine type, as in 3931 */
    char name[128];                   /* its "model name"; or "" */

    /* As mapfiles match it, or "": "GenuineIntel-6-55-4", "0x00000000410fd0c0" (without variant and
     * revision), "IBM,3931,3.7,002f", "0x004e1202". */
    char id[64];
};

/* Only Arm's CPUs differ within a machine. -1 means the first. */
struct cpu_identity cpu_identity_read(int cpu);

/* Whether a mapfile's regular expression matches all of an id, or all but x86's stepping.
 * An expression that is malformed, or could take long to compile, matches nothing. */
bool cpu_identity_matches(const char *id, const char *pattern);

/* s390's CPU-measurement counter facility. */
struct counter_facility {
    uint32_t first_version, second_version;
    uint32_t authorization; /* a bit for each counter set that this partition may use */
};

/* False if the machine has none. */
bool counter_facility_read(struct counter_facility *out);
/* The name of the counter's set if this partition may not use it; else NULL. */
const char *counter_facility_forbids(const struct counter_facility *facility, uint64_t counter);
