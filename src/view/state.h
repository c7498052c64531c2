/* The inside of a view, shared by the files that change it and those that draw it. */
#pragma once

#include "countertop/base/hashmap.h"
#include "countertop/base/vector.h"
#include "view/inquiry.h"
#include "view/page.h"
#include "view/widgets/line.h"
#include "view/widgets/tree_view.h"

enum {
    MAX_LEVELS = 8,
    MAX_POINTS = 512, /* of a graph */
};

/* One step of a zoom. Esc returns to the level before, as it was left. */
struct level {
    enum page_id page;
    struct held_key subject; /* the entry that was zoomed into; ENTRY_ALL for none */
    bool one_counter;        /* only the selected column is shown */
    bool cpus_focused;
    struct cpuset rivals_on; /* if not empty: all that ran there, whatever the outer levels chose */
    enum thread_grouping grouping;
    struct tree_view tree;
    struct pane threads;
    uint64_t selection_seen_ns; /* the moment of the frame that last listed the selected row */
};

/* A part of the last drawing that the mouse can hit. */
struct zone {
    enum target target;
    size_t index; /* at its top */
    struct band band;
    int x, end;
};

/* The graphed row in one frame. */
struct point {
    uint64_t after; /* the frame's position + 1; 0 for a point not yet worked out */
    struct value value;
};

/* What is worked out from the frame and the state, by view_prepare(). */
struct derived {
    struct arena arena;
    bool ready;
    const struct frame *frame; /* complete, if the threads' totals are shown */
    struct column *columns;
    size_t column_count;
    size_t selected_column;
    struct counter_items numbered;
    struct thread_query query;
    struct listing_key within[MAX_LEVELS];
    struct cpuset cpus;
    struct listing_entry chosen; /* the selected row of threads, even if it rests; else zeroed */
    const struct process *chosen_process; /* or NULL */
    bool chosen_has_exited;               /* and is no longer listed */
};

struct view {
    struct view_settings settings;

    struct history *history;
    const struct frame *frame;    /* on the screen; it may have left the history */
    const struct frame *whole;    /* the same, complete; NULL until that is needed */
    const struct frame *baseline; /* complete too; or NULL */
    uint64_t position;
    uint64_t moves;   /* how often it has gone to a frame */
    uint64_t horizon; /* where the graph ends */
    bool paused;
    bool ended;
    struct inquiry peak_search, timeline;

    struct buffer selected; /* a column or a family: by name, so as to outlive the schema */
    bool by_id;
    bool shows_waits;
    struct typed_line filter;
    struct pane cpus;
    struct level levels[MAX_LEVELS];
    size_t depth;         /* the index of the innermost level */
    enum page_id overlay; /* what lies over its page and takes the keys */

    const struct page *const *pages; /* both by page_id */
    void *states[PAGE_COUNT];
    struct arena arena; /* of those states */

    enum command_kind awaited;
    struct buffer target;  /* of that command */
    struct buffer message; /* in place of the keys */
    bool message_is_error;
    struct buffer notice;
    struct hashmap dismissed; /* a set of notes, by their hashes */

    struct derived derived;
    struct point points[MAX_POINTS]; /* by position */
    uint64_t graphed;                /* the hash of their counter's name */
    int graph_points;                /* how many were last drawn */
    VECTOR(struct zone) zones;
    const struct page *drawn; /* the page that they belong to */
};

static inline struct level *view_level(struct view *view)
{
    return &view->levels[view->depth];
}

static inline const struct page *view_page(const struct view *view)
{
    return view->pages[view->levels[view->depth].page];
}

static inline struct column view_column(const struct view *view)
{
    return view->derived.columns[view->derived.selected_column];
}

static inline bool is_cpu_kind(enum entry_kind kind)
{
    return kind >= ENTRY_CPU && kind != ENTRY_ALL;
}

/* Brings `derived` and the panes up to date. False if there is no frame, or memory runs out. */
bool view_prepare(struct view *view);
/* After a change to anything that view_prepare() reads. */
void view_invalidate(struct view *view);

const struct frame *view_newest_frame(const struct view *view);
/* Of the recording, or else of the history. */
const struct eras *view_eras(const struct view *view);
/* Pauses at the last frame by that moment. */
struct request view_seek(struct view *view, uint64_t moment_ns);
bool view_has_threads(const struct view *view);
/* The page, or the overlay that hides it. */
const struct page *view_front(const struct view *view);
/* The page's pane if it has a selected row, else NULL. */
struct pane *view_selected_pane(struct view *view);
/* No name if there is none. */
struct counter_item view_counter(struct view *view);
void view_select(struct view *view, const char *name);
/* Selects the counter at the cursor, on a page that lists counters. */
void view_follow_cursor(struct view *view);
key_handler move_cursor;

/* Shown, or under what is. */
bool view_has_open(const struct view *view, enum page_id page);
/* Says why not. Only the tables keep their state by level, and so can be open twice. */
bool view_may_zoom_in(struct view *view, enum page_id page);
struct level *view_zoom_in(struct view *view, enum page_id page, const struct listing_key *subject);
/* Leaves all zooms, and shows that page. */
void view_start_over(struct view *view, enum page_id page);
void view_close_overlay(struct view *view);

/* Lets the mouse hit the rest of a pen's span, or whole lines. */
void add_zone(struct view *view, enum target target, size_t index, struct pen span);
void add_rows_zone(struct view *view, enum target target, size_t top, struct band band);
void add_column_zone(struct view *view, enum target target, size_t top, struct band band, int x);

/* Shows the notice, even if the same one was dismissed before. */
void notes_renew_notice(struct view *view);

void write_help(struct buffer *out);
