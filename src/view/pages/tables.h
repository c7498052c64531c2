/* The page with CPUs above threads, shared by its files. Each function stays inside its band. */
#pragma once

#include "view/state.h"
#include "view/widgets/likeness.h"
#include "view/widgets/pictures.h"

struct tables {
    bool heat_map;
    bool cpus_fit;       /* as last drawn; they then stay in the order of their numbers */
    size_t first_column; /* the leftmost that is in sight */
};

enum {
    MAX_COLUMNS_IN_SIGHT = 128
};

/* Where the columns of the two tables lie. */
struct table_plan {
    int id, name, place;       /* widths; 0 for what is left out. `place` is a CPU or a count */
    int process, user, cgroup; /* likewise; these follow the values */
    int waits;                 /* in their place */
    size_t first, end;         /* the columns of values that are in sight */
    int widths[MAX_COLUMNS_IN_SIGHT]; /* of those, each at least 8 */
};

struct grouping_words {
    const char *name, *title, *id_heading, *name_heading, *description;
};

extern const struct grouping_words grouping_words[THREAD_GROUPING_COUNT];
void regroup(struct view *view, enum thread_grouping grouping);
key_handler cycle_grouping, toggle_tree, fold_branches;

/* What is known of all the rows of threads that are in sight. */
struct naming {
    struct likeness commands, paths;
    uint32_t skipped_levels; /* of a tree, which all of them lie below */
};

struct naming naming_begin(struct view *view, size_t first, size_t end, int name_width);
void naming_end(struct naming *naming);
void draw_entry_name(struct view *view, const struct naming *naming, struct pen pen,
                     const struct listing_entry *entry);
void draw_entry_owners(const struct table_plan *plan, const struct naming *naming, struct pen *pen,
                       const struct listing_entry *entry);

struct pane *focused_pane(struct view *view);
bool shows_percent(const struct view *view);
struct ordering table_order(const struct view *view);
struct value selected_value(const struct view *view, const struct row *row);

struct table_plan plan_table(struct view *view, const struct grid *grid);

void draw_table_heading(struct view *view, const struct table_plan *plan, struct pen pen,
                        bool of_cpus);
void draw_values(struct view *view, const struct table_plan *plan, struct pen *pen,
                 const struct listing_entry *entry, struct basis basis);
/* The rule above a pane: what is out of sight, and the end of the title. */
void end_pane_title(struct view *view, const struct table_plan *plan, struct pen *pen,
                    const struct pane *pane);
/* Marks the row if it is selected, once it is drawn. */
void mark_selection(struct view *view, const struct pane *pane, size_t place, struct pen line);

bool prepare_cpus(struct view *view);
bool prepare_threads(struct view *view);
/* Fills in `derived.chosen` and what follows it. The selection can move while the listing stays. */
bool prepare_choice(struct view *view);
/* Only the derived query and frame, as that level of the zoom has them. */
bool prepare_query(struct view *view, size_t depth);
int cpu_pane_height(struct view *view, const struct grid *grid);
void draw_cpu_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                   const struct layout *layout);
void draw_thread_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                      const struct layout *layout);

/* The value of the selected column that fills a bar: the highest, or 100%. */
struct value full_scale(struct view *view);
int heat_map_height(struct view *view, const struct grid *grid);
/* Returns the CPUs that each cell stands for. */
size_t draw_heat_map(struct view *view, struct grid *grid, struct band band);
