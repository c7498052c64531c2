/* Writes a report in the format that was asked for. */
#include <inttypes.h>

#include "countertop/base/clock.h"
#include "profile/report/report.h"

static void write_flame_graph(const struct report *report, struct buffer *out)
{
    const struct recording *recording = &report->session->recording;
    const struct stack_tree *stacks = &report->tallies.items[report->stacks_event].stacks;
    const uint64_t lost = losses_total(&report->session->losses);
    AUTO(buffer_free) struct buffer title = {0};

    buffer_printf(&title, "%s: %" PRIu64 " samples",
                  recording->events.items[report->stacks_event].name,
                  stacks->nodes.items[0].samples);
    if (stacks->is_time)
        buffer_printf(&title, ", %.3f s of waiting",
                      (double)stacks->nodes.items[0].weight / NS_PER_SECOND);
    if (recording->host)
        buffer_printf(&title, " on %s", recording->host);
    if (lost)
        buffer_printf(&title, ", %" PRIu64 " lost", lost);
    if (report->reading.ending != ENDING_WHOLE)
        buffer_puts(&title, ", cut short");
    if (report->wholeness.stacks) {
        buffer_puts(&title, "; stacks ");
        wholeness_describe(&report->wholeness, &title);
    }
    stack_tree_write_svg(stacks, NULL, buffer_text(&title), recording->command_line ?: "", out);
    out->failed |= title.failed;
}

enum report_format report_format_for(const char *name, const char *output)
{
    static const char *const names[] = {[REPORT_TEXT] = "text",
                                        [REPORT_JSON] = "json",
                                        [REPORT_FOLDED] = "folded",
                                        [REPORT_SVG] = "svg"};
    const char *extension = output ? strrchr(output, '.') : NULL;
    const char *wanted = name ?: extension ? extension + 1 : "";

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(wanted, names[i]) == 0)
            return (enum report_format)i;
    return REPORT_TEXT;
}

void report_write(const struct report *report, struct buffer *out)
{
    switch (report->request.format) {
    case REPORT_TEXT:
        report_write_text(report, out);
        break;
    case REPORT_JSON:
        report_write_json(report, out);
        break;
    case REPORT_FOLDED:
        stack_tree_write_folded(&report->tallies.items[report->stacks_event].stacks, out);
        break;
    case REPORT_SVG:
        write_flame_graph(report, out);
        break;
    }
}
