/* With file capabilities the program may do more than its user. Around each use of a path that
 * the user chose, the calling thread sets that surplus aside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/error.h"
#include "countertop/base/macros.h"

#define NO_GROUP ((gid_t)-1)

struct saved_rights {
    bool lowered;
    uint32_t effective[2];
};

/* Does nothing unless the program was started with raised privileges. Both keep errno. */
struct saved_rights rights_lower(void);
void rights_restore(const struct saved_rights *saved);

/* Declares that the rest of the block runs without the surplus. */
#define WITH_USER_RIGHTS                                                                           \
    AUTO(rights_restore) const struct saved_rights saved_rights = rights_lower()

/* The same for one expression, whose value it has. */
#define AS_USER(...)                                                                               \
    ({                                                                                             \
        WITH_USER_RIGHTS;                                                                          \
        __VA_ARGS__;                                                                               \
    })

/* Whether the calling thread has a capability, such as CAP_PERFMON, in effect. */
bool rights_has(unsigned capability);

/* The group that --group names, by name or number. */
bool rights_find_group(const char *name, gid_t *out, struct error *err);
