#include "view/widgets/scroller.h"

#include "countertop/base/macros.h"

static size_t shifted(size_t from, ptrdiff_t by, size_t count)
{
    if (!count || (by < 0 && (size_t)-by > from))
        return 0;
    return MIN(from + (size_t)by, count - 1);
}

void scroller_scroll(struct scroller *scroller, ptrdiff_t rows, size_t count)
{
    scroller->top = shifted(scroller->top, rows, count);
    scroller->cursor = shifted(scroller->cursor, rows, count);
}

bool scroller_move(struct scroller *scroller, enum action action, size_t count)
{
    const ptrdiff_t page = (ptrdiff_t)MAX(scroller->page, 1);

    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
        scroller->cursor = shifted(scroller->cursor, action == ACTION_UP ? -1 : 1, count);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        scroller_scroll(scroller, action == ACTION_PAGE_UP ? -page : page, count);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        scroller->cursor = action == ACTION_FIRST || !count ? 0 : count - 1;
        return true;
    default:
        return false;
    }
}

size_t scroller_settle(struct scroller *scroller, size_t count, int page)
{
    scroller->page = (size_t)MAX(page, 0);
    scroller->cursor = shifted(scroller->cursor, 0, count);
    if (scroller->page && scroller->cursor >= scroller->top + scroller->page)
        scroller->top = scroller->cursor + 1 - scroller->page;
    scroller->top = MIN(scroller->top, scroller->cursor);
    scroller->top = MIN(scroller->top, count - MIN(scroller->page, count));
    return MIN(scroller->top + scroller->page, count);
}

size_t scroller_neighbour(size_t place, size_t count, enum action action)
{
    return (place + (action == ACTION_RIGHT ? 1 : count - 1)) % count;
}
