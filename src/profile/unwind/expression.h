/* The DWARF expressions that unwind tables use where an offset will not do: in PLT stubs, signal
 * frames and functions that align their stack. */
#pragma once

#include <elfutils/libdw.h>

#include "profile/unwind/thread_state.h"

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

/* `cfa` is the frame's address. False for a malformed expression, for one that branches, and for
 * one that needs what `state` lacks. */
bool expression_evaluate(struct expression expression, const struct thread_state *state,
                         uint64_t cfa, uint64_t *out);
