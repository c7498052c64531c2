/* The parts of a recording that a report makes no use of. */
#pragma once

#include "profile/symbols/session.h"

/* Appends them as a list, or nothing if there are none. */
void unused_describe(const struct session *session, bool uses_branch_stacks, struct buffer *out);
