/* What the program says outside the screen and the frame formats. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "app/subcommand.h"
#include "countertop/base/file.h"
#include "countertop/base/text.h"

static void say(const char *prefix, const char *text)
{
    struct buffer inert = {0};

    text_escape(&inert, text, charset_of_locale());
    fprintf(stderr, "%s%s\n", prefix, inert.failed ? "out of memory" : buffer_text(&inert));
    buffer_free(&inert);
}

int report_error(const struct error *err)
{
    say("countertop: ", err->cause);
    if (err->remedy[0])
        say("  fix: ", err->remedy);
    return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

void report_warning(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    say("countertop: ", text.failed ? "out of memory" : buffer_text(&text));
    buffer_free(&text);
}

int print_output(const struct buffer *text)
{
    struct error err;

    if (text->failed)
        error_no_memory(&err);
    else if (file_write(STDOUT_FILENO, "standard output", text->data, text->length, &err) ||
             err.errnum == EPIPE)
        return EXIT_OK;
    return report_error(&err);
}
