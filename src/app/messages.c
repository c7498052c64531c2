#include "app/messages.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "countertop/base/file.h"
#include "countertop/base/text.h"

static struct backlog *diverted;

void messages_divert(struct backlog *backlog)
{
    diverted = backlog;
}

static void say(const char *prefix, const char *text)
{
    AUTO(buffer_free) struct buffer inert = {0};

    text_reveal(&inert, text, charset_of_locale());
    text = inert.failed ? "out of memory" : buffer_text(&inert);
    if (!diverted || !buffer_reserve(&diverted->bytes, strlen(prefix) + strlen(text) + 64))
        fprintf(stderr, "%s%s\n", prefix, text);
    else if (!backlog_is_full(diverted))
        buffer_printf(&diverted->bytes, "%s%s\n", prefix, text);
}

int report_error(const struct error *err)
{
    say("countertop: ", err->cause);
    if (err->remedy[0])
        say("  fix: ", err->remedy);
    return exit_status_of_error(err);
}

void report_warning(const char *format, ...)
{
    AUTO(buffer_free) struct buffer text = {0};

    FORWARD_FORMAT(format, buffer_vprintf, &text);
    say("countertop: ", text.failed ? "out of memory" : buffer_text(&text));
}

int print_and_free(struct buffer *text)
{
    struct error err;
    const bool ok =
        text->failed ? error_no_memory(&err)
                     : file_write(STDOUT_FILENO, "standard output", text->data, text->length, &err);

    buffer_free(text);
    return ok || err.errnum == EPIPE ? EXIT_OK : report_error(&err);
}

int save_and_free(struct buffer *text, const char *path)
{
    struct error err;

    if (!path || strcmp(path, "-") == 0 || text->failed)
        return print_and_free(text);

    const bool ok = file_replace(path, buffer_text(text), text->length, 0666, &err);
    buffer_free(text);
    return ok ? EXIT_OK : report_error(&err);
}
