/* The inside of a view, shared by the files that change it and those that draw it. */
#pragma once

#include "countertop/view/line.h"
#include "countertop/view/view.h"
#include "view/counters.h"
#include "view/pager.h"
#include "view/widgets/pane.h"

enum {
    MAX_LEVELS = 8,
    MAX_POINTS = 512, /* of a graph */
};

enum page {
    PAGE_TABLES, /* CPUs above threads */
    PAGE_COUNTERS,
    PAGE_FUNCTIONS,
};

/* What lies over the page and takes the keys. */
enum overlay {
    OVERLAY_NONE,
    OVERLAY_PAGER,
    OVERLAY_EVENTS,
    OVERLAY_SETS,
    OVERLAY_FILTER,
    OVERLAY_JUMP,
};

/* One step of a zoom. Esc returns to the level before, as it was left. */
struct level {
    enum page page;
    struct held_key subject; /* the entry that was zoomed into; ENTRY_ALL for none */
    bool one_counter;        /* only the selected column is shown */
    bool cpus_focused;
    enum thread_grouping grouping;
    struct pane threads;
};

/* A part of the last drawing that the mouse can hit. */
enum target {
    TARGET_KEY,    /* `index` is the key to press */
    TARGET_COLUMN, /* `index` is its place among the columns */
    TARGET_ORDER,  /* `index` is an enum counter_order */
    TARGET_CPUS,   /* in these three, `index` is the row at the top of the zone */
    TARGET_THREADS,
    TARGET_LIST,
};

struct zone {
    enum target target;
    size_t index;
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
    struct counter_items listed; /* on the page of counters */
    struct thread_query query;
    struct listing_key within[MAX_LEVELS];
    struct cpuset cpus;
};

struct view {
    struct view_settings settings;

    struct history *history;
    const struct frame *frame; /* on the screen; it may have left the history */
    const struct frame *whole; /* the same, complete; NULL until that is needed */
    uint64_t position;
    uint64_t horizon; /* where the graph ends */
    bool paused;
    bool ended;

    struct buffer selected; /* a column or a family: by name, so as to outlive the schema */
    bool by_id;
    size_t first_column; /* the leftmost that is in sight */
    struct typed_line filter;
    bool heat_map;
    struct pane cpus;
    enum counter_order counter_order;
    struct scroller counter_rows;
    struct function_list functions;
    struct level levels[MAX_LEVELS];
    size_t depth; /* the index of the innermost level */

    enum overlay overlay;
    struct pager pager;
    struct picker picker;
    struct typed_line prompt; /* a time being typed */

    enum command_kind awaited;
    struct buffer target;  /* of that command */
    struct buffer message; /* in place of the keys */
    bool message_is_error;
    struct buffer notice;

    struct derived derived;
    struct point points[MAX_POINTS]; /* by position */
    uint64_t graphed;                /* the hash of their counter's name */
    int graph_points;                /* how many were last drawn */
    VECTOR(struct zone) zones;
};

static inline struct level *view_level(struct view *view)
{
    return &view->levels[view->depth];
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
bool view_has_threads(const struct view *view);
struct pane *view_focused_pane(struct view *view);
/* The selected row on the page of counters, else the selected column. No name if there is none. */
struct counter_item view_counter(struct view *view);
void view_select(struct view *view, const char *name);
/* Leaves all zooms, and shows the page of counters or the tables. */
void view_start_over(struct view *view, enum page page);

/* What keys do. Each is called on a prepared view. */
typedef struct request key_handler(struct view *view, enum action action);
key_handler act_on_counter, act_on_all, act_on_delay, open_picker;        /* commands.c */
key_handler move_selection, move_sideways, switch_pane, zoom_in, go_back; /* navigate.c */
key_handler step_in_time, toggle_pause, go_to_peak, change_speed;         /* travel.c */

struct request toggle_numbered(struct view *view, size_t index);
struct request choose_from_picker(struct view *view);
/* Asks for the selected event to be split by thread, if others have taken all the places. */
struct request split_selected(struct view *view);
struct request handle_mouse(struct view *view, struct input input);
struct request jump_to_typed_time(struct view *view);

void write_help(struct buffer *out);
