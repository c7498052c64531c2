/* The prompt for a time to jump to. */
#include "countertop/view/moment.h"
#include "view/state.h"

static struct request open_prompt(struct view *view, UNUSED enum action action)
{
    view->overlay = PAGE_JUMP;
    *(struct typed_line *)view->states[PAGE_JUMP] = (struct typed_line){0};
    return NO_REQUEST;
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    line_draw(view->states[PAGE_JUMP], band_pen(grid, layout->parts[PART_FOOTER]),
              "Jump to: ", "14:02:11, -30s, +5m, start or end");
}

static struct request jump(struct view *view, const char *text)
{
    const struct moment_context context = {view_eras(view), frame_moment(view->frame), false};
    struct error err;
    uint64_t moment_ns;

    if (!moment_parse(text, context, &moment_ns, &err)) {
        view_error(view, &err);
        return NO_REQUEST;
    }
    return view_seek(view, moment_ns);
}

static struct request type(struct view *view, uint32_t key)
{
    struct typed_line *line = view->states[PAGE_JUMP];

    line_edit(line, key);
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        view_close_overlay(view);
    return key == PRESS_ENTER && *line->text ? jump(view, line->text) : NO_REQUEST;
}

const struct page jump_overlay = {
    .state_size = sizeof(struct typed_line),
    .is_prompt = true,
    .draw = draw,
    .global_keys = {[ACTION_JUMP] = open_prompt},
    .type = type,
};
