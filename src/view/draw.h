/* The parts of the screen. Each function takes a prepared view, and stays inside its band. */
#pragma once

#include "view/state.h"
#include "view/widgets/layout.h"

/* Lets the mouse hit the rest of a pen's span, or whole lines. */
void add_zone(struct view *view, enum target target, size_t index, struct pen span);
void add_rows_zone(struct view *view, enum target target, size_t top, struct band band);

/* The pen for a band's first line, without room if the band is empty. */
static inline struct pen band_pen(struct grid *grid, struct band band)
{
    return grid_pen(grid, band.height ? band.y : -1);
}

/* "3-20 of 57"; empty if all is in sight. */
struct readout window_remark(size_t top, size_t page, size_t count);

/* The lines above and below the page. */
void draw_header(struct view *view, struct pen pen);
int legend_height(struct view *view, struct grid *grid);
void draw_legend(struct view *view, struct grid *grid, struct band band);
int notes_height(const struct view *view, const struct grid *grid);
void draw_notes(struct view *view, struct grid *grid, struct band band);
void draw_footer(struct view *view, struct grid *grid, struct band band);

enum {
    MAX_COLUMNS_IN_SIGHT = 128
};

/* Where the columns of the two tables lie. */
struct table_plan {
    int id, name, place;       /* widths; 0 for what is left out. `place` is a CPU or a count */
    int process, user, cgroup; /* likewise; these follow the values */
    size_t first, end;         /* the columns of values that are in sight */
    int widths[MAX_COLUMNS_IN_SIGHT]; /* of those, each at least 8 */
};

struct table_plan plan_table(struct view *view, const struct grid *grid);

void draw_table_heading(struct view *view, const struct table_plan *plan, struct pen pen,
                        bool of_cpus);
void draw_values(struct view *view, const struct table_plan *plan, struct pen *pen,
                 const struct row *row, struct basis basis);
/* The rule above a pane: what is out of sight, and the end of the title. */
void end_pane_title(struct view *view, const struct table_plan *plan, struct pen *pen,
                    const struct pane *pane);
/* Marks the row if it is selected, once it is drawn. */
void mark_selection(struct view *view, const struct pane *pane, size_t place, struct pen line);

int cpu_pane_height(struct view *view, const struct grid *grid);
void draw_cpu_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                   const struct layout *layout);
void draw_thread_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                      const struct layout *layout);
void draw_counter_page(struct view *view, struct grid *grid, const struct layout *layout);

/* The value of the selected column that fills a bar: the highest, or 100%. */
struct value full_scale(struct view *view);
int heat_map_height(struct view *view, const struct grid *grid);
/* Returns the CPUs that each cell stands for. */
size_t draw_heat_map(struct view *view, struct grid *grid, struct band band);

void draw_detail(struct view *view, struct grid *grid, struct band line, struct band graph);

/* "CPU 3", "process 812 postgres"... */
void write_key_name(struct buffer *out, const struct listing_key *key);
