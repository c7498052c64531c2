/* The functions that some threads spend a counter in, as a tree of calls. */
#pragma once

#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/call_tree.h"
#include "countertop/frame/listing.h"

struct view;

/* What to sample. */
struct function_request {
    const char *event;         /* NULL for time on a CPU */
    const char *filter;        /* the event's, or NULL */
    bool waits;                /* in place of an event, where and for how long they block */
    int32_t pid, tid;          /* of one thread; else 0 */
    struct thread_query group; /* else whatever this lists, thread by thread */
};

/* Whoever samples fills this in; what is not in its arena must last while the page is open. */
struct function_report {
    struct arena arena;
    const char *event;
    const char *note;
    uint64_t samples, lost, throttled;
    uint64_t weight; /* of all stacks */
    bool is_time;    /* of waiting, in nanoseconds */
    const struct call_stack *stacks;
    size_t count;
};

/* NULL unless their page is open, if only under another. */
const struct function_report *view_functions(const struct view *view);
/* Takes the report over. The cursor stays on its row, unless that is the first. */
void view_show_functions(struct view *view, const struct function_report *report);
/* Appends whose functions they are, and of how many samples. */
void view_title_functions(struct view *view, struct buffer *out);
