/* What stays in the scrollback after a command has been watched. */
#include <stdio.h>

#include "app/screen/loop.h"
#include "countertop/format/writer.h"

enum {
    ROWS = 10
};

/* The run's last frame is a key frame, unless counting failed. */
void screen_leave_totals(const struct screen *screen)
{
    const struct options *options = screen->options;
    const struct format_settings settings = {
        .group_by = options->group_by ? (enum thread_grouping)options->group_by : GROUP_BY_NAME,
        .cpus_by = (enum cpu_grouping)options->cpus_by,
        .sort = options->sort,
        .sort_may_be_missing = true,
        .top = ROWS,
        .basis = {.totals = true, .raw = options->raw},
        .charset = options->ascii ? CHARSET_ASCII : charset_of_locale(),
        .terse = true,
    };
    struct writer *writer = screen->last && screen->last->key && !screen->failed
                                ? writer_new(format_find("text"), &settings)
                                : NULL;
    AUTO(buffer_free) struct buffer text = {0};

    if (writer && writer_add(writer, screen->last, &text, IGNORE_ERROR)) {
        fputs(buffer_text(&text), stdout);
        fflush(stdout);
    }
    writer_free(writer);
}
