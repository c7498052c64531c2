#include "countertop/view/picker.h"

#include <strings.h>

#include "view/pager.h"
#include "view/widgets/pictures.h"

enum fit {
    FIT_EXACT,
    FIT_START,
    FIT_NAME,
    FIT_DESCRIPTION,
    FIT_NONE,
};

void picker_free(struct picker *picker)
{
    arena_free(&picker->arena);
    VECTOR_FREE(&picker->choices);
    VECTOR_FREE(&picker->matches);
    *picker = (struct picker){0};
}

bool picker_add(struct picker *picker, const struct choice *choice)
{
    const struct choice copy = {
        arena_strdup(&picker->arena, choice->name),
        arena_strdup(&picker->arena, choice->source),
        arena_strdup(&picker->arena, choice->description),
        arena_strdup(&picker->arena, choice->alias),
    };

    return !picker->arena.failed && VECTOR_RESERVE(&picker->matches, picker->choices.count + 1) &&
           VECTOR_PUSH(&picker->choices, copy) &&
           VECTOR_PUSH(&picker->matches, picker->choices.count - 1);
}

/* Every word of the query must be there, in any order and any case. */
static enum fit fit_of(const struct choice *choice, struct typed_line query)
{
    enum fit fit = FIT_NAME;
    char *rest;

    if (*choice->alias && strcasecmp(choice->alias, query.text) == 0)
        return FIT_EXACT;
    if (strncasecmp(choice->name, query.text, strlen(query.text)) == 0)
        return choice->name[strlen(query.text)] ? FIT_START : FIT_EXACT;
    for (char *word = strtok_r(query.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (strcasestr(choice->name, word) || strcasestr(choice->alias, word))
            continue;
        if (!strcasestr(choice->description, word) && strcasecmp(choice->source, word) != 0)
            return FIT_NONE;
        fit = FIT_DESCRIPTION;
    }
    return fit;
}

static int compare_sizes(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left;
    const size_t b = *(const size_t *)right;

    return (a > b) - (a < b);
}

static void search(struct picker *picker)
{
    const size_t count = picker->choices.count;

    /* As fit * count + index, matches sort by fit and then as they were added. */
    picker->matches.count = 0;
    for (size_t i = 0; i < count; i++) {
        const enum fit fit = fit_of(&picker->choices.items[i], picker->query);

        if (fit != FIT_NONE)
            picker->matches.items[picker->matches.count++] = fit * count + i;
    }
    VECTOR_SORT(&picker->matches, compare_sizes);
    for (size_t i = 0; count && i < picker->matches.count; i++)
        picker->matches.items[i] %= count;
    picker->scroller.cursor = 0;
}

static struct choice choice_at(const struct picker *picker, size_t place)
{
    if (place < picker->matches.count)
        return picker->choices.items[picker->matches.items[place]];
    return (struct choice){picker->query.text, "as typed", "", ""};
}

size_t picker_count(const struct picker *picker)
{
    const bool typed =
        *picker->query.text &&
        !(picker->matches.count && strcasecmp(choice_at(picker, 0).name, picker->query.text) == 0);

    return picker->matches.count + typed;
}

const char *picker_chosen(const struct picker *picker)
{
    return picker_count(picker) ? choice_at(picker, picker->scroller.cursor).name : NULL;
}

void picker_handle(struct picker *picker, uint32_t key)
{
    if (key == PRESS_TAB && picker_chosen(picker)) {
        text_copy(picker->query.text, sizeof picker->query.text, picker_chosen(picker));
        search(picker);
    } else if (line_edit(&picker->query, key)) {
        search(picker);
    } else {
        scroller_move(&picker->scroller, action_of_key(key), picker_count(picker));
    }
}

static void draw_list(struct picker *picker, struct grid *grid, struct band band)
{
    const size_t end = scroller_settle(&picker->scroller, picker_count(picker), band.height);
    int name_width = 20;
    int source_width = 0;

    for (size_t place = picker->scroller.top; place < end; place++) {
        const struct choice choice = choice_at(picker, place);

        name_width = MAX(name_width, text_cells(grid->glyphs, choice.name));
        source_width = MAX(source_width, text_cells(grid->glyphs, choice.source));
    }
    for (size_t place = picker->scroller.top; place < end; place++) {
        const struct choice choice = choice_at(picker, place);
        const struct pen line = grid_pen(grid, band.y + (int)(place - picker->scroller.top));
        const bool selected = place == picker->scroller.cursor;
        struct pen pen = line;

        pen_text(&pen, STYLE_PLAIN, selected ? "> " : "  ");

        struct pen name = pen_take(&pen, MIN(name_width, MAX(grid->width / 2, 36)));
        pen_text(&name, STYLE_STRONG, choice.name);
        pen_take(&pen, 2);

        struct pen source = pen_take(&pen, source_width ? source_width + 2 : 0);
        pen_text(&source, STYLE_FAINT, choice.source);
        pen_text(&pen, STYLE_PLAIN, choice.description);
        if (selected)
            pen_restyle(line, STYLE_SELECTED);
    }
}

struct band picker_draw(struct picker *picker, struct grid *grid, struct band band)
{
    const int described = band.height >= 12 ? 4 : 0;
    const struct band list = {band.y + 1, MAX(band.height - 1 - described, 0)};
    struct pen pen = grid_pen(grid, band.height ? band.y : -1);

    pen_text(&pen, STYLE_ACCENT, "Search: ");
    line_draw(&picker->query, &pen);
    draw_list(picker, grid, list);
    if (described && picker_count(picker)) {
        const struct choice choice = choice_at(picker, picker->scroller.cursor);

        pen = grid_pen(grid, list.y + list.height);
        picture_rule_begin(&pen);
        pen_text(&pen, STYLE_STRONG, choice.name);
        picture_rule_end(&pen, choice.alias);
        paragraph_draw(grid, (struct band){pen.y + 1, described - 1}, STYLE_PLAIN,
                       choice.description);
    }
    return list;
}
