/* Draws the top-down tree: a line for each node, and below them all about the selected one. */
#include <math.h>

#include "countertop/frame/metric_program.h"
#include "view/pages/top_down.h"
#include "view/widgets/pictures.h"

enum {
    INDENT = 2,
    MIN_NAME_WIDTH = 24, /* so that opening level 2 moves nothing */
    SHARE_WIDTH = 8,
    MARKS_WIDTH = 3,
    BAR_WIDTH = 10,
    COVERAGE_WIDTH = 8,
    ROOM_FOR_BARS = 56,
    DETAIL_LINES = 3,
};

/* The spans of one line. Those at the right give way on a narrow screen. */
struct spans {
    struct pen name, share, marks, bar, coverage, meaning;
};

static struct spans divide(struct pen pen, int name_width)
{
    const int width = pen_room(&pen);
    struct spans spans;

    pen_take(&pen, 1);
    spans.name = pen_take(&pen, MAX(MIN(name_width, width - 1 - SHARE_WIDTH - MARKS_WIDTH), 0));
    spans.share = pen_take(&pen, SHARE_WIDTH);
    spans.marks = pen_take(&pen, MARKS_WIDTH);
    spans.bar = pen_take(&pen, width >= ROOM_FOR_BARS ? BAR_WIDTH : 0);
    spans.coverage = pen_take(&pen, pen_room(&pen) >= COVERAGE_WIDTH ? COVERAGE_WIDTH : 0);
    pen_take(&pen, 2);
    spans.meaning = pen_take(&pen, pen_room(&pen) >= BAR_WIDTH ? pen_room(&pen) : 0);
    return spans;
}

static int widest_name(const struct top_down *tree, const struct glyphs *glyphs)
{
    int widest = MIN_NAME_WIDTH;

    for (size_t i = 0; i < tree->count; i++) {
        const struct metric_label *label = tree->rows[i].node->label;

        widest = MAX(widest, INDENT * (int)label->node.level + text_cells(glyphs, label->name) +
                                 label->model);
    }
    return widest;
}

static void draw_heading(struct pen pen, int name_width)
{
    struct spans spans = divide(pen, name_width);

    pen_restyle(pen, STYLE_HEADING);
    pen_text(&spans.name, STYLE_HEADING, "  NODE");
    pen_number(spans.share, STYLE_HEADING, "SHARE");
    pen_number(spans.coverage, STYLE_HEADING, "COUNTED");
    pen_text(&spans.meaning, STYLE_HEADING, "MEANING");
}

static struct readout share_of(const struct tree_node *node, enum style style)
{
    const bool known = quality_has_value(node->share.quality);

    return readout_printf(known ? style : STYLE_FAINT, "%s%s", tree_share_text(node).text,
                          known ? "%" : "");
}

static void draw_row(struct node_row row, struct spans spans)
{
    const struct tree_node *node = row.node;
    const struct metric_label *label = node->label;
    const enum style style = node->on_path ? STYLE_HOT : node->high ? STYLE_STRONG : STYLE_PLAIN;
    const struct readout share = share_of(node, style);

    pen_take(&spans.name, INDENT * (int)(label->node.level - 1));
    pen_text(&spans.name, STYLE_FAINT,
             row.open                                   ? "- "
             : node->children || label->node.expandable ? "+ "
                                                        : "  ");
    pen_text(&spans.name, style, label->name);
    pen_text(&spans.name, style, label->model ? "*" : "");
    pen_number(spans.share, share.style, share.text);
    pen_text(&spans.marks, STYLE_WARNING, node->doubt ? "!" : " ");
    pen_text(&spans.marks, STYLE_HOT, node->on_path ? "<" : "");
    if (quality_has_value(node->share.quality))
        picture_bar(spans.bar, fmax(0, fmin(1, node->share.number / 100)), node->on_path);
    if (!isnan(node->coverage))
        pen_number(spans.coverage, STYLE_PLAIN, readout_coverage(node->coverage).text);
    pen_text(&spans.meaning, node->on_path ? STYLE_PLAIN : STYLE_FAINT, label->node.meaning);
}

static void explain_gap(const struct schema *schema, const struct tree_node *node,
                        struct buffer *out)
{
    const struct formula *program = schema->metrics[node->metric].program;

    for (size_t i = 0; i < program->count; i++) {
        const int32_t index = program->instructions[i].event;
        const struct event_info *event = index == NO_EVENT ? NULL : &schema->events[index];

        if (!event || event->state == EVENT_ENABLED)
            continue;
        buffer_printf(out, " It needs %s, which is %s%s%s.", event->label.name,
                      event_state_names[event->state], *event->reason ? ": " : "", event->reason);
        return;
    }
}

static void draw_detail_of(const struct schema *schema, const struct tree_node *node,
                           struct grid *grid, struct band band)
{
    const struct metric_label *label = node->label;
    struct buffer text = {0};

    buffer_printf(&text, "%s: %s%s", label->name, label->node.meaning,
                  text_ends_with(label->node.meaning, ".") ? "" : ".");
    if (node->doubt)
        buffer_printf(&text, " ! means %s; multiplexing or a change of phase can do that.",
                      doubt_texts[node->doubt]);
    if (!quality_has_value(node->share.quality))
        explain_gap(schema, node, &text);
    if (text_after(label->node.origin, "cpu_"))
        buffer_printf(&text, " Only of the time on %s.", label->node.origin);
    if (label->model)
        buffer_puts(&text, " * marks a model.");
    paragraph_draw(grid, band, node->doubt ? STYLE_WARNING : STYLE_PLAIN, buffer_text(&text));
    buffer_free(&text);
}

static struct readout verdict_of(const struct top_down *tree)
{
    const struct tree_node *deepest = NULL;
    bool measured = false;
    bool unknown = false;

    for (size_t i = 0; i < tree->count; i++) {
        deepest = tree->rows[i].node->on_path ? tree->rows[i].node : deepest;
        measured |= quality_has_value(tree->rows[i].node->share.quality);
        unknown |= tree->rows[i].node->share.quality == QUALITY_UNKNOWN;
    }
    if (deepest)
        return readout_printf(STYLE_PLAIN, "bottleneck: %s", deepest->label->name);
    return readout_printf(STYLE_PLAIN, "%s",
                          !tree->subject_ran     ? "did not run"
                          : measured && !unknown ? "no bottleneck stands out"
                                                 : "");
}

static void draw_title(struct view *view, struct pen pen)
{
    struct buffer title = {0};

    buffer_puts(&title, "Top-down of ");
    write_key_name(&title, &view_level(view)->subject.key);
    picture_title(pen, buffer_text(&title), verdict_of(view->states[PAGE_TOP_DOWN]).text);
    buffer_free(&title);
}

void draw_top_down(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct top_down *tree = view->states[PAGE_TOP_DOWN];
    const struct band band = layout->parts[PART_LOWER_ROWS];
    const int headed = band.height > 2;
    const int detail = band.height >= 3 * DETAIL_LINES ? DETAIL_LINES : 0;
    const struct band rows = {band.y + headed, band.height - headed - detail - (detail > 0)};
    const size_t end = scroller_settle(&tree->scroller, tree->count, rows.height);
    const int name_width = widest_name(tree, grid->glyphs);

    draw_title(view, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    if (!tree->count) {
        paragraph_draw(grid, band, STYLE_FAINT, "  The tree was not being counted in this frame.");
        return;
    }
    if (headed)
        draw_heading(grid_pen(grid, band.y), name_width);
    for (size_t place = tree->scroller.top; place < end; place++) {
        struct pen line = grid_pen(grid, rows.y + (int)(place - tree->scroller.top));

        draw_row(tree->rows[place], divide(line, name_width));
        if (place != tree->scroller.cursor)
            continue;
        pen_restyle(line, STYLE_SELECTED);
        pen_text(&line, STYLE_SELECTED, ">");
    }
    if (detail)
        draw_detail_of(view->frame->schema, tree->rows[tree->scroller.cursor].node, grid,
                       (struct band){band.y + band.height - detail, detail});
    add_rows_zone(view, TARGET_ROW, tree->scroller.top, rows);
}
