/* With file capabilities the program may do more than its user. Around each use of a path that
 * the user chose, the calling thread sets that surplus aside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct saved_rights {
    bool lowered;
    uint32_t effective[2];
};

/* Does nothing unless the program was started with raised privileges. Both keep errno. */
struct saved_rights rights_lower(void);
void rights_restore(struct saved_rights saved);

/* Whether the calling thread has a capability, such as CAP_PERFMON, in effect. */
bool rights_has(unsigned capability);
