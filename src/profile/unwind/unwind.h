/* Follows a thread's callers through a copy of its stack: by the rules of each file, and by frame
 * pointers where there are none. */
#pragma once

#include "profile/perf_data/layout.h"
#include "profile/unwind/rules.h"

enum {
    MAX_USER_FRAMES = 1000
};

struct unwind_request {
    struct thread_state state;
    bool stack_goes_on;           /* the copy is as long as was asked for */
    struct cursor frame_pointers; /* the return addresses that the kernel found by them, if any */

    /* NULL if no code is mapped there. */
    const struct unwind_rule *(*find_rule)(void *context, uint64_t address);
    void *context;
};

/* The sampled address and then the return addresses, as in a call chain of the kernel's. */
struct user_chain {
    enum stack_end end;
    size_t count;
    uint64_t addresses[MAX_USER_FRAMES];
};

/* Uses up the request. */
void unwind(struct unwind_request *request, struct user_chain *out);
