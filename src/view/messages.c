/* Notices, messages and errors. */
#include "view/state.h"

static void write_error(struct buffer *out, const struct error *err)
{
    buffer_clear(out);
    buffer_printf(out, "%s%s%s", err->cause, *err->remedy ? "; " : "", err->remedy);
}

void view_notice(struct view *view, const struct error *notice)
{
    write_error(&view->notice, notice);
    notes_renew_notice(view);
}

void view_error(struct view *view, const struct error *err)
{
    write_error(&view->message, err);
    view->message_is_error = true;
}

struct request view_message(struct view *view, const char *format, ...)
{
    buffer_clear(&view->message);
    FORWARD_FORMAT(format, buffer_vprintf, &view->message);
    view->message_is_error = false;
    return NO_REQUEST;
}

bool view_has_message(const struct view *view)
{
    return view->message.length && !view->message_is_error;
}

void view_expire_message(struct view *view)
{
    if (view_has_message(view))
        buffer_clear(&view->message);
}
