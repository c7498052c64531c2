/* countertop ctl: one command to a server, which has taken effect when we return. */
#include <math.h>
#include <poll.h>
#include <string.h>

#include "app/batch/batch.h"
#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/clock.h"
#include "countertop/control/connection.h"
#include "countertop/format/json.h"
#include "countertop/format/text.h"

enum {
    PATIENCE_SECONDS = 60
};

static bool choose_request(const struct options *options, struct client_request *out,
                           struct error *err)
{
    const char *word = options->operands.items[0];

    out->target = options->operands.count > 1 ? options->operands.items[1] : "all";
    for (out->kind = 0; out->kind < REQUEST_KIND_COUNT; out->kind++)
        if (out->kind <= REQUEST_READ && strcmp(request_specs[out->kind].word, word) == 0)
            return true;
    error_usage(err, "ctl has no command '%s'", word);
    return error_remedy(err, "choose enable, disable, reset or read");
}

/* Leaves the frame that came with the answer, if one did, in `*frame`. */
static bool ask(struct connection *connection, const struct client_request *request,
                const struct frame **frame, struct error *err)
{
    struct pollfd wait = {.fd = connection_fd(connection), .events = POLLIN};
    struct update update;

    if (!connection_send(connection, request, err))
        return false;
    do {
        connection_next(connection, &update);
        if (update.kind == UPDATE_NONE && poll(&wait, 1, PATIENCE_SECONDS * 1000) == 0)
            return error_fail(err, "the server has not answered in %d s", PATIENCE_SECONDS);
        if (update.kind == UPDATE_FRAME) {
            frame_unref(*frame);
            *frame = update.frame;
        }
    } while (update.kind == UPDATE_NONE || update.kind == UPDATE_FRAME);
    *err = update.message;
    return !update.failed;
}

static void add_total(struct table *table, const struct frame *frame, struct column column)
{
    const struct basis totals = {.totals = true};
    const enum quality quality = column_value(frame, &frame->all, column, totals).quality;

    /* The state has a column of its own. */
    if (quality == QUALITY_ABSENT)
        table_add(table, "-");
    else
        text_add_value(table, frame, &frame->all, column, totals);
}

static void add_event(struct table *table, const struct frame *frame, uint32_t index)
{
    const struct event_info *event = &frame->schema->events[index];
    const double coverage = event_coverage(frame, &frame->all, index, true);

    table_printf(table, "%s%s", event->label.name, event->user_only ? ":u" : "");
    table_add(table, event_state_names[event->state]);
    add_total(table, frame, (struct column){COLUMN_EVENT, index});
    if (!isnan(coverage))
        table_printf(table, "%.0f%%", floor(100 * coverage));
    else
        table_add(table, "-");
    table_printf(table, "%.3f", (double)frame->tallies[index].counted_ns / (double)NS_PER_SECOND);
    table_add(table, *event->reason ? event->reason : event->label.unit);
}

static void add_metric(struct table *table, const struct frame *frame, uint32_t index)
{
    const struct metric_label *label = &frame->schema->metrics[index].label;

    table_add(table, label->name);
    table_add(table, label->model ? "model" : "metric");
    add_total(table, frame, (struct column){COLUMN_METRIC, index});
    TABLE_ADD(table, "-", "-", label->unit);
}

/* A counter that was never enabled has as little to tell as one at 0. */
static bool is_empty(const struct frame *frame, struct column column)
{
    const struct value total =
        column_value(frame, &frame->all, column, (struct basis){.totals = true});

    return text_is_zero(total) || (column.kind == COLUMN_EVENT && total.quality == QUALITY_ABSENT &&
                                   frame->schema->events[column.index].state == EVENT_DISABLED);
}

static bool is_shown(const struct frame *frame, struct column column,
                     const struct command_target *target, const struct options *options)
{
    return target_has(frame->schema, target, column) &&
           !(options->hide_zero && is_empty(frame, column));
}

static void write_counters(struct buffer *out, const struct frame *frame,
                           const struct command_target *target, const struct options *options)
{
    struct table table = {.columns = 6, .left_aligned = 2, .charset = charset_of_locale()};

    TABLE_ADD(&table, "EVENT", "STATE", "TOTAL", "COUNTED", "SECONDS", "");
    for (uint32_t i = 0; i < frame->schema->event_count; i++)
        if (is_shown(frame, (struct column){COLUMN_EVENT, i}, target, options))
            add_event(&table, frame, i);
    for (uint32_t i = 0; i < frame->schema->metric_count; i++)
        if (is_shown(frame, (struct column){COLUMN_METRIC, i}, target, options))
            add_metric(&table, frame, i);
    table_finish(&table, out);
    buffer_printf(out, "hotplug: %s\n", frame->hotplug ? "yes" : "no");
}

static bool converse(const char *path, const struct options *options, struct buffer *out,
                     struct error *err)
{
    const struct frame *frame = NULL;
    struct client_request request;
    struct command_target target;
    struct connection *connection =
        choose_request(options, &request, err) ? connection_open(path, err) : NULL;
    bool done = connection && ask(connection, &request, &frame, err);
    const bool prints = done && (request.kind == REQUEST_READ || options->format);

    if (prints && request.kind != REQUEST_READ)
        done = ask(connection, &(struct client_request){.kind = REQUEST_READ}, &frame, err);
    if (prints && done && !frame)
        done = error_fail(err, "the server sent no reading");
    /* Any other request has taken effect by now, and the server has accepted its target. */
    if (done && frame && !target_find(frame->schema, request.target, &target, err))
        done = request.kind != REQUEST_READ;
    if (prints && done && frame) {
        if (batch_format(options) == format_find("json"))
            json_write_frame(out, frame);
        else
            write_counters(out, frame, &target, options);
    }
    frame_unref(frame);
    connection_close(connection);
    return done;
}

int ctl_main(const struct options *options)
{
    char room[PATH_MAX];
    struct buffer text = {0};
    struct error err;

    return converse(socket_path(options->socket, false, room), options, &text, &err)
               ? print_and_free(&text)
               : report_error(&err);
}
