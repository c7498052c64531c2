/* The overlay in which an event, a set or a grouping is searched for and chosen. */
#include <strings.h>

#include "view/actions.h"
#include "view/pages/tables.h"
#include <fnmatch.h>

enum fit {
    FIT_EXACT,
    FIT_START,
    FIT_NAME,
    FIT_DESCRIPTION,
    FIT_NONE,
};

struct picker {
    const char *title;
    enum command_kind command; /* for what is chosen */
    bool of_groupings;         /* which need none */
    struct arena arena;
    VECTOR(struct choice) choices;
    VECTOR(enum fit) fits; /* of each choice to the query */
    struct typed_line query;
    VECTOR(size_t) matches; /* best first; after them comes the query as it was typed */
    struct scroller scroller;
};

static const struct hint hints[] = {
    {"Enter", "choose", PRESS_ENTER, 0},
    {"Up Down", "select", PRESS_DOWN, 3},
    {"Tab", "complete", PRESS_TAB, 2},
    {"Esc", "cancel", PRESS_ESCAPE, 1},
    {0},
};

static void leave(struct view *view)
{
    struct picker *picker = view->states[PAGE_PICKER];

    arena_free(&picker->arena);
    VECTOR_FREE(&picker->choices);
    VECTOR_FREE(&picker->fits);
    VECTOR_FREE(&picker->matches);
    *picker = (struct picker){0};
}

bool view_offer(struct view *view, const struct choice *choice)
{
    struct picker *picker = view->states[PAGE_PICKER];
    const struct choice copy = {
        arena_strdup(&picker->arena, choice->name),
        arena_strdup(&picker->arena, choice->source),
        arena_strdup(&picker->arena, choice->description),
        arena_strdup(&picker->arena, choice->alias),
    };

    return !picker->arena.failed && VECTOR_RESERVE(&picker->matches, picker->choices.count + 1) &&
           VECTOR_PUSH(&picker->fits, FIT_NONE) && VECTOR_PUSH(&picker->choices, copy) &&
           VECTOR_PUSH(&picker->matches, picker->choices.count - 1);
}

/* Every word of the query must be there, in any order and any case. */
static enum fit fit_of(const struct choice *choice, struct typed_line query)
{
    enum fit fit = FIT_NAME;
    char *rest;

    if (strpbrk(query.text, "*?["))
        return fnmatch(query.text, choice->name, FNM_CASEFOLD) == 0 ||
                       (*choice->alias && fnmatch(query.text, choice->alias, FNM_CASEFOLD) == 0)
                   ? FIT_NAME
                   : FIT_NONE;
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

/* Matches go by fit, and then as they were offered. */
static void search(struct picker *picker)
{
    picker->matches.count = 0;
    for (size_t i = 0; i < picker->choices.count; i++)
        picker->fits.items[i] = fit_of(&picker->choices.items[i], picker->query);
    for (enum fit fit = 0; fit < FIT_NONE; fit++)
        for (size_t i = 0; i < picker->choices.count; i++)
            if (picker->fits.items[i] == fit)
                picker->matches.items[picker->matches.count++] = i;
    picker->scroller.cursor = 0;
}

static struct choice choice_at(const struct picker *picker, size_t place)
{
    if (place < picker->matches.count)
        return picker->choices.items[picker->matches.items[place]];
    return (struct choice){picker->query.text, "as typed", "", ""};
}

static size_t picker_count(const struct picker *picker)
{
    const bool typed =
        *picker->query.text && !picker->of_groupings &&
        !(picker->matches.count && strcasecmp(choice_at(picker, 0).name, picker->query.text) == 0);

    return picker->matches.count + typed;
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

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct picker *picker = view->states[PAGE_PICKER];
    const struct band band = layout->parts[PART_LOWER_ROWS];
    const int described = band.height >= 12 ? 4 : 0;
    const struct band list = {band.y + 1, MAX(band.height - 1 - described, 0)};
    const struct readout matching = readout_printf(STYLE_PLAIN, "%zu of %zu match",
                                                   picker->matches.count, picker->choices.count);

    picture_title(band_pen(grid, layout->parts[PART_LOWER_TITLE]), picker->title, matching.text);
    line_draw(&picker->query, band_pen(grid, band), "Search: ", "");
    draw_list(picker, grid, list);
    add_rows_zone(view, TARGET_ROW, picker->scroller.top, list);
    if (described && picker_count(picker)) {
        const struct choice choice = choice_at(picker, picker->scroller.cursor);
        struct pen pen = grid_pen(grid, list.y + list.height);

        picture_rule_begin(&pen, STYLE_STRONG, choice.name);
        picture_rule_end(&pen, choice.alias);
        paragraph_draw(grid, (struct band){pen.y + 1, described - 1}, STYLE_PLAIN,
                       choice.description);
    }
}

static struct request open_picker(struct view *view, enum action action)
{
    struct picker *picker = view->states[PAGE_PICKER];

    if (!view->settings.local || view->ended)
        return view_message(view, "%s",
                            view->ended
                                ? "Counting has ended"
                                : "Counters can be changed only while counting on this machine");
    view->overlay = PAGE_PICKER;
    picker->title = action == ACTION_ADD ? "Add an event" : "Choose a set";
    picker->command = action == ACTION_ADD ? COMMAND_ADD : COMMAND_USE_SET;
    return (struct request){.kind = action == ACTION_ADD ? REQUEST_EVENTS : REQUEST_SETS};
}

static struct request offer_groupings(struct view *view, UNUSED enum action action)
{
    struct picker *picker = view->states[PAGE_PICKER];

    view->overlay = PAGE_PICKER;
    picker->title = "Group threads by";
    picker->of_groupings = true;
    picker->scroller.cursor = view_level(view)->grouping;
    for (size_t i = 0; i < THREAD_GROUPING_COUNT; i++)
        if (!view_offer(view, &(struct choice){grouping_words[i].name, "",
                                               grouping_words[i].description, ""})) {
            view_close_overlay(view);
            break;
        }
    return NO_REQUEST;
}

static struct request choose(struct view *view, struct picker *picker, const char *chosen)
{
    if (!picker->of_groupings)
        return ask_command(view, picker->command, chosen);
    regroup(view, (enum thread_grouping)picker->matches.items[picker->scroller.cursor]);
    view_close_overlay(view);
    return NO_REQUEST;
}

/* It stays open until the command has been carried out. */
static struct request type(struct view *view, uint32_t key)
{
    struct picker *picker = view->states[PAGE_PICKER];
    const char *chosen = choice_at(picker, picker->scroller.cursor).name;

    if (key == PRESS_ENTER && picker_count(picker))
        return choose(view, picker, chosen);
    if (key == PRESS_ESCAPE) {
        view_close_overlay(view);
    } else if (key == PRESS_TAB && picker_count(picker)) {
        text_copy(picker->query.text, sizeof picker->query.text, chosen);
        search(picker);
    } else if (line_edit(&picker->query, key)) {
        search(picker);
    } else {
        scroller_move(&picker->scroller, action_of_key(key), picker_count(picker));
    }
    return NO_REQUEST;
}

static struct list list_of(struct view *view)
{
    struct picker *picker = view->states[PAGE_PICKER];

    return (struct list){&picker->scroller, picker_count(picker)};
}

const struct page picker_overlay = {
    .state_size = sizeof(struct picker),
    .hints = hints,
    .leave = leave,
    .draw = draw,
    .list = list_of,
    .global_keys = {[ACTION_ADD] = open_picker,
                    [ACTION_CHOOSE_SET] = open_picker,
                    [ACTION_CHOOSE_GROUPING] = offer_groupings},
    .type = type,
};
