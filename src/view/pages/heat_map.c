/* Every CPU at a glance: a cell for each, in the kernel's order, as high and as hot as its value.
 */
#include <inttypes.h>

#include "view/pages/tables.h"

enum {
    MARGIN = 9,    /* holds the number of a line's first CPU */
    LABELLED = 16, /* a cell with its CPU's number and value */
};

struct map {
    int cell_width;
    size_t per_line; /* cells */
    size_t per_cell; /* CPUs */
};

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

/* Lines start at round numbers where there is room. */
static struct map map_with(const struct grid *grid, int cell_width)
{
    const int room = cell_width == LABELLED ? grid->width : grid->width - MARGIN;
    const size_t cells = (size_t)MAX(room / cell_width, 1);
    const size_t round = cells >= 32 ? 32 : cells >= 8 ? 8 : cells >= 4 ? 4 : 1;

    return (struct map){cell_width, cells - cells % round, 1};
}

static struct map plan_map(const struct grid *grid, size_t cpus, int lines)
{
    static const int widths[] = {LABELLED, 4, 2};
    struct map map;

    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        map = map_with(grid, widths[i]);
        if (divide_up(cpus, map.per_line) <= (size_t)lines && widths[i] <= grid->width)
            return map;
    }
    map = map_with(grid, 1);
    while (divide_up(cpus, map.per_line * map.per_cell) > (size_t)lines)
        map.per_cell *= 2;
    return map;
}

int heat_map_height(struct view *view, const struct grid *grid)
{
    const size_t cpus = view->cpus.listing.matched;
    const struct map map = plan_map(grid, cpus, MAX(grid->height / 3, 1));

    return (int)divide_up(cpus, map.per_line * map.per_cell);
}

static const struct listing_entry *highest(struct view *view, size_t first, size_t end)
{
    const struct listing_entry *best = &view->cpus.listing.entries[first];

    for (const struct listing_entry *entry = best + 1; entry < view->cpus.listing.entries + end;
         entry++) {
        const struct value value = selected_value(view, entry->row);
        const struct value best_value = selected_value(view, best->row);

        if (quality_has_value(value.quality) &&
            (!quality_has_value(best_value.quality) || value.number > best_value.number))
            best = entry;
    }
    return best;
}

static void draw_level(struct pen pen, const struct listing_entry *entry, struct value value,
                       double scale)
{
    const double share = scale > 0 ? value.number / scale : 0;
    const int eighths = picture_eighths(share, 1);

    if (!quality_has_value(value.quality))
        pen_repeat(&pen, STYLE_FAINT,
                   entry->exited                      ? "x"
                   : value.quality == QUALITY_UNKNOWN ? "?"
                                                      : "-",
                   1);
    else if (!eighths)
        pen_repeat(&pen, STYLE_FAINT, "_", pen_room(&pen));
    else
        pen_repeat(&pen, picture_heat(share), pen.grid->glyphs->rise[eighths], pen_room(&pen));
}

static void draw_cell(struct view *view, struct pen pen, const struct listing_entry *entry,
                      double scale)
{
    const struct value value = selected_value(view, entry->row);

    if (pen_room(&pen) < LABELLED) {
        draw_level(pen_take(&pen, MAX(pen_room(&pen) - 1, 1)), entry, value, scale);
        return;
    }

    const struct readout cell =
        readout_cell(view->frame->schema, view_column(view), view->settings.basis, value);
    pen_number(pen_take(&pen, 5), STYLE_STRONG,
               readout_printf(STYLE_PLAIN, "%" PRId64, entry->id).text);
    pen_take(&pen, 1);
    draw_level(pen_take(&pen, 2), entry, value, scale);
    pen_take(&pen, 1);
    pen_number(pen_take(&pen, text_cells(pen.grid->glyphs, cell.text)), cell.style, cell.text);
}

/* A full block would hide the highlight, so a mark takes the cell's first place. */
static void mark_cell(struct pen cell)
{
    pen_restyle(cell, STYLE_SELECTED);
    pen_text(&cell, STYLE_SELECTED, ">");
}

size_t draw_heat_map(struct view *view, struct grid *grid, struct band band)
{
    struct pane *pane = &view->cpus;
    const size_t cpus = pane->listing.matched;
    const struct map map = plan_map(grid, cpus, band.height);
    const double scale = full_scale(view).number;
    const bool focused = pane->selected && !pane->missing && pane == focused_pane(view);
    size_t first = 0;

    /* A page is then a line of the map. */
    pane->scroller.page = map.per_line * map.per_cell;
    pane->scroller.top = 0;
    listing_arrange(&pane->listing, 0, cpus);
    for (int y = band.y; first < cpus; y++) {
        struct pen pen = grid_pen(grid, y);

        if (map.cell_width != LABELLED && grid->width > MARGIN)
            pen_number(
                pen_take(&pen, MARGIN), STYLE_PLAIN,
                readout_printf(STYLE_PLAIN, "%" PRId64 " ", pane->listing.entries[first].id).text);
        for (size_t i = 0; i < map.per_line && first < cpus; i++, first += map.per_cell) {
            const struct pen cell = pen_take(&pen, map.cell_width);
            const size_t place = pane->leading.matched + first;

            draw_cell(view, cell, highest(view, first, MIN(first + map.per_cell, cpus)), scale);
            add_zone(view, TARGET_UPPER_ROW, place, cell);
            if (focused && pane->scroller.cursor - place < map.per_cell)
                mark_cell(cell);
        }
    }
    return map.per_cell;
}
