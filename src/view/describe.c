/* The long texts: the help, and the facts behind a screen. */
#include "view/state.h"

enum {
    LABEL_WIDTH = 14
};

void write_help(struct buffer *out)
{
    for (size_t i = 0; i < binding_count; i++) {
        if (!i || strcmp(bindings[i].section, bindings[i - 1].section) != 0)
            buffer_printf(out, "%s%s\n", i ? "\n" : "", bindings[i].section);
        buffer_printf(out, "  %-*s  %s\n", LABEL_WIDTH, bindings[i].label, bindings[i].help);
    }
    buffer_puts(out,
                "\nMouse\n"
                "  A click on a heading sorts, on a row selects, and on the selected row zooms.\n"
                "  The wheel scrolls. Hold Shift to select text.\n"
                "\nMarks\n");
    FOR_EACH (screen_mark, screen_marks, screen_mark_count)
        buffer_printf(out, "  %-*s  %s\n", LABEL_WIDTH, screen_mark->label, screen_mark->help);
}

static void write_field(struct buffer *out, enum charset charset, const char *label,
                        const char *text)
{
    if (!*text)
        return;
    buffer_printf(out, "  %-*s  ", LABEL_WIDTH - 2, label);
    text_escape(out, text, charset);
    buffer_putc(out, '\n');
}

static void write_machine(const struct view *view, enum charset charset, struct buffer *out)
{
    const struct frame *frame = view->frame;
    const struct schema *schema = frame->schema;

    buffer_puts(out, "This frame\n");
    write_field(out, charset, "Host", schema->host);
    write_field(out, charset, "Kernel", schema->kernel);
    write_field(out, charset, "Time", readout_time(frame->time_ns, "%F %T %z").text);
    write_field(out, charset, "Interval", readout_duration(frame->interval_ns).text);
    if (view->baseline)
        write_field(out, charset, "Baseline",
                    readout_time(view->baseline->time_ns, "%F %T %z").text);
    write_field(out, charset, "Command line", schema->command_line);
    write_field(out, charset, "Source", view->settings.label);
    write_field(out, charset, "Scope", schema->scope);
    write_field(out, charset, "Engine", engine_names[schema->engine]);
    write_field(out, charset, "Filter", view->filter.text);
    if (view->derived.ready && view->derived.chosen_process &&
        view->levels[view->depth].threads.selected)
        write_field(out, charset, "Selected", view->derived.chosen_process->command_line);
    write_field(out, charset, "Hotplug",
                frame->hotplug ? "CPUs went or came since the last reset" : "");
}

static void write_notes(const struct view *view, enum charset charset, struct buffer *out)
{
    const struct frame *frame = view->frame;

    if (frame->note_count || view->notice.length)
        buffer_puts(out, "\nNotes\n");
    for (size_t i = 0; i < frame->note_count + (view->notice.length > 0); i++) {
        buffer_puts(out, "  ");
        text_escape(out, i < frame->note_count ? frame->notes[i] : view->notice.data, charset);
        buffer_putc(out, '\n');
    }
}

static void write_event(const struct frame *frame, uint32_t index, enum charset charset,
                        struct buffer *out)
{
    const struct event_info *event = &frame->schema->events[index];
    const struct column column = {COLUMN_EVENT, index};
    AUTO(buffer_free) struct buffer total = {0};

    buffer_printf(out, "  %-12s  %8s  %8s  ", event_state_names[event->state],
                  readout_coverage(event_coverage(frame, &frame->all, index, true)).text,
                  readout_duration(frame->tallies[index].counted_ns).text);
    text_escape(&total, readout_total(frame, &frame->all, column, false).text, charset);
    buffer_printf(out, "%15s  ", buffer_text(&total));
    text_escape(out, event->label.name, charset);
    if (event->user_only)
        buffer_puts(out, " (:u, without the kernel)");
    if (event->label.shared)
        buffer_puts(out, " (by socket, whatever the scope)");
    buffer_putc(out, '\n');
    write_field(out, charset, "  because", event->reason);
    write_field(out, charset, "  fix", event->remedy);
}

static void write_sources(const struct schema *schema, enum charset charset, struct buffer *out)
{
    const char *heading = "\nSources\n";

    for (enum count_source source = SOURCE_UNKNOWN + 1; source < SOURCE_COUNT; source++) {
        AUTO(buffer_free) struct buffer names = {0};

        FOR_EACH (event, schema->events, schema->event_count)
            if (event->source == source)
                buffer_printf(&names, "%s%s", names.length ? ", " : "", event->label.name);
        if (names.length) {
            buffer_puts(out, heading);
            heading = "";
        }
        write_field(out, charset, count_source_names[source], buffer_text(&names));
    }
}

static void write_counters(const struct frame *frame, enum charset charset, struct buffer *out)
{
    const struct schema *schema = frame->schema;

    buffer_printf(out, "\nCounters, since their last reset\n  %-12s  %8s  %8s  %15s  %s\n", "STATE",
                  "COVERAGE", "COUNTED", "TOTAL", "EVENT");
    for (uint32_t i = 0; i < schema->event_count; i++)
        write_event(frame, i, charset, out);
    if (schema->metric_count)
        buffer_puts(out, "\nFormulas\n");
    for (size_t i = 0; i < schema->metric_count; i++) {
        buffer_puts(out, "  ");
        text_escape(out, schema->metrics[i].label.name, charset);
        buffer_puts(out, schema->metrics[i].label.model ? " (a model) = " : " = ");
        text_escape(out, schema->metrics[i].label.formula, charset);
        buffer_putc(out, '\n');
    }
}

void view_describe(const struct view *view, enum charset charset, struct buffer *out)
{
    write_machine(view, charset, out);
    write_notes(view, charset, out);
    write_counters(view->frame, charset, out);
    write_sources(view->frame->schema, charset, out);
}
