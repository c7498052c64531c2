/* A page of the screen is a table of operations, in a file of pages/. Nothing else tells one page
 * from another. */
#pragma once

#include "countertop/view/view.h"
#include "view/counters.h"
#include "view/widgets/layout.h"
#include "view/widgets/pane.h"

#define PAGES(ROW)                                                                                 \
    ROW(PAGE_TABLES, tables_page)                                                                  \
    ROW(PAGE_COUNTERS, counter_list_page)                                                          \
    ROW(PAGE_FUNCTIONS, functions_page)                                                            \
    ROW(PAGE_TIMELINE, timeline_page)                                                              \
    ROW(PAGE_SYSCALLS, syscalls_page)                                                              \
    ROW(PAGE_TOP_DOWN, top_down_page)                                                              \
    ROW(PAGE_PAGER, pager_overlay)                                                                 \
    ROW(PAGE_PICKER, picker_overlay)                                                               \
    ROW(PAGE_FILTER, filter_overlay)                                                               \
    ROW(PAGE_JUMP, jump_overlay)

#define PAGE_ID(id, name) id,
enum page_id {
    PAGE_NONE,
    PAGES(PAGE_ID) PAGE_COUNT
};

#define PAGE_DECLARATION(id, name) extern const struct page name;
PAGES(PAGE_DECLARATION)

#define NO_REQUEST ((struct request){0})

typedef struct request key_handler(struct view *view, enum action action);

/* What the mouse can hit. Each comes with an index: a key, a column or a row. */
enum target {
    TARGET_NONE,
    TARGET_KEY, /* is pressed, so the page never hears of it */
    TARGET_HEADING,
    TARGET_ROW,
    TARGET_UPPER_ROW,
};

/* A key in the footer. A list of them ends with a zeroed one. Help and quit, of rank 1 and 2,
 * are added to all but an overlay's. */
struct hint {
    const char *label;
    const char *text;
    uint32_t key; /* what a click on it presses */
    int rank;     /* the highest is the first to go */
};

/* Rows with a cursor, which the movement keys and the mouse work for the page. */
struct list {
    struct scroller *scroller;
    size_t count;
};

/* Every page has `draw`, and every overlay `type`. All but prompts have `hints`, and either
 * `list` or `scroll`. The rest is optional. From `measure` on, the view is prepared. */
struct page {
    size_t state_size; /* of view->states[id], which starts zeroed and lasts as long as the view */
    bool shows_counters; /* the legend and the notes go above it, and the graph below */
    bool is_prompt;      /* an overlay that takes only the footer */
    const struct hint *hints;

    /* Frees what its state holds. */
    void (*leave)(struct view *view);
    /* Works out its rows, in view->derived.arena. False when memory runs out. */
    bool (*prepare)(struct view *view);

    /* Asks for more than a title and rows. */
    void (*measure)(struct view *view, const struct grid *grid, struct layout_wishes *wishes);
    void (*draw)(struct view *view, struct grid *grid, const struct layout *layout);
    /* Those that suit better than `hints` just now, or NULL. */
    const struct hint *(*other_hints)(const struct view *view);

    struct list (*list)(struct view *view);
    struct pane *(*pane)(struct view *view); /* in place of a list; its selected row is graphed */
    /* What the keys act on, if not the selected column. */
    struct counter_item (*counter)(struct view *view);

    key_handler *keys[ACTION_COUNT];        /* while it is shown, before any other meaning */
    key_handler *global_keys[ACTION_COUNT]; /* on every page, such as the key that opens it */
    struct request (*type)(struct view *view, uint32_t key); /* an overlay takes every key */
    /* After any input that asked for nothing, shown or not: what its state now calls for. */
    struct request (*follow_up)(struct view *view);
    /* The command that was awaited has failed. */
    void (*refused)(struct view *view);
    /* For the mouse, unless `list` takes it. */
    struct request (*click)(struct view *view, enum target target, size_t index);
    void (*scroll)(struct view *view, enum target under_mouse, ptrdiff_t rows);
};
