/* The main loop without a screen: frames from any source, in any format, to stdout or a file. */
#include "app/batch/batch.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "app/messages.h"
#include "countertop/base/backlog.h"
#include "countertop/base/file.h"
#include "countertop/base/signals.h"

struct batch {
    struct source *source;
    const struct options *options;
    struct writer *writer; /* NULL when there is no output, or no more */
    struct warnings warnings;
    int signals;
    struct backlog out; /* its fd is -1 when each frame replaces the file */
    struct backlog messages;
    bool one_stream; /* those two, as after 2>&1 */
    bool out_begun;  /* the reader has not taken all that it was offered */
    bool skipping;
    uint64_t frames;
    bool finishing;
    int status;
};

static void finish_source(struct batch *batch)
{
    if (!batch->finishing)
        batch->source->ops->command(batch->source, &(struct command){.kind = COMMAND_FINISH},
                                    IGNORE_ERROR);
    batch->finishing = true;
}

static void end_output(struct batch *batch)
{
    writer_free(batch->writer);
    batch->writer = NULL;
    backlog_discard(&batch->out);
    finish_source(batch);
}

/* A reader that has had enough is no failure. */
static void fail(struct batch *batch, const struct error *err)
{
    if (err->errnum != EPIPE)
        batch->status = report_error(err);
    end_output(batch);
}

static void take_signals(struct batch *batch)
{
    struct signalfd_siginfo signal;

    while (read(batch->signals, &signal, sizeof signal) > 0) {
        batch->out.output.parting = batch->messages.output.parting = true;
        finish_source(batch);
    }
}

static bool replace_file(struct backlog *out, struct error *err)
{
    const bool ok = !out->bytes.length ||
                    file_replace(out->output.name, out->bytes.data, out->bytes.length, 0666, err);

    backlog_discard(out);
    return ok;
}

/* With `wait`, until the reader has taken it all. */
static void send_output(struct batch *batch, bool wait)
{
    struct backlog *out = &batch->out;
    struct error err;

    if (batch->writer && !(out->output.fd < 0 ? replace_file
                           : wait             ? backlog_drain
                                              : backlog_send)(out, &err))
        fail(batch, &err);
}

static void send_messages(struct batch *batch, bool wait)
{
    if (!(wait ? backlog_drain : backlog_send)(&batch->messages, IGNORE_ERROR))
        backlog_discard(&batch->messages);
}

static bool interrupts_a_frame(const struct batch *batch)
{
    return batch->one_stream && batch->out_begun;
}

/* Alone, the output sets the pace and misses nothing. Beside others it must not hold them up. */
static void send_all(struct batch *batch)
{
    if (!interrupts_a_frame(batch))
        send_messages(batch, false);
    send_output(batch, !batch->source->feeds_others);
    batch->out_begun = backlog_size(&batch->out);
}

static void write_frame(struct batch *batch, const struct frame *frame)
{
    const bool was_skipping = batch->skipping;
    struct error err;

    if (!batch->writer)
        return;
    /* Once behind, wait until it has caught up: one long gap is better than many. */
    batch->skipping = was_skipping ? backlog_size(&batch->out) : backlog_is_full(&batch->out);
    if (batch->skipping && !was_skipping)
        report_warning("nothing reads %s, so it is missing frames", batch->out.output.name);
    if (!(batch->skipping ? writer_skip(batch->writer, frame, &err)
                          : writer_add(batch->writer, frame, &batch->out.bytes, &err)))
        fail(batch, &err);
}

static void take_frame(struct batch *batch, const struct frame *frame)
{
    /* The sampler counts for itself, so that its last frame is a key frame. */
    const uint64_t limit = batch->source->resolver ? 0 : batch->options->frames;

    if (!limit || batch->frames < limit) {
        /* They would bury the error that is ending the run. */
        if (batch->writer || batch->status == EXIT_OK)
            warnings_give(&batch->warnings, frame);
        write_frame(batch, frame);
    }
    if (++batch->frames == limit)
        finish_source(batch);
    frame_unref(frame);
}

static void await_update(struct batch *batch)
{
    const struct backlog *out = &batch->out;
    struct pollfd waits[] = {
        {.fd = batch->source->fd, .events = POLLIN},
        {.fd = batch->signals, .events = POLLIN},
        {.fd = batch->writer && out->output.may_stall ? out->output.fd : -1,
         .events = backlog_size(out) ? POLLOUT : 0},
        {.fd = interrupts_a_frame(batch) ? -1 : backlog_fd(&batch->messages), .events = POLLOUT},
    };

    /* A closed pipe is noticed now, and not when the next frame is due. */
    if (poll(waits, COUNT_OF(waits), -1) > 0 && waits[2].revents & ~POLLOUT)
        end_output(batch);
}

static void tell(struct batch *batch, const struct update *update)
{
    const struct error *message = &update->message;

    if (update->failed)
        batch->status = report_error(message);
    else if (*message->cause)
        report_warning("%s%s%s", message->cause, *message->remedy ? "; " : "", message->remedy);
}

static void run_to_the_end(struct batch *batch)
{
    struct update update;
    struct error err;

    do {
        take_signals(batch);
        send_all(batch);
        batch->source->ops->next(batch->source, &update);
        if (update.kind == UPDATE_NONE)
            await_update(batch);
        else if (update.kind == UPDATE_FRAME)
            take_frame(batch, update.frame);
        else if (update.kind != UPDATE_REPLY)
            tell(batch, &update);
    } while (update.kind != UPDATE_END);
    send_all(batch);
    if (batch->writer && !writer_finish(batch->writer, &batch->out.bytes, &err))
        fail(batch, &err);
    send_output(batch, true);
}

static bool open_output(struct batch *batch, struct error *err)
{
    const struct format *format = batch_format(batch->options);
    const char *path = batch->options->output;
    struct format_settings settings;

    if (!batch_settings(batch->options, &settings, err))
        return false;
    if (!path || (path[0] == '-' && !path[1])) {
        batch->out = backlog_for_stream(STDOUT_FILENO, "standard output");
        if (batch->out.output.fd < 0)
            return file_write_failed(batch->out.output.name, errno, err);
    } else if (format->replaces_file) {
        batch->out.output.name = path;
    } else {
        batch->out = backlog_for(file_create(path, FILE_TRUNCATE, 0666, err), path);
        if (batch->out.output.fd < 0)
            return false;
    }
    settings.may_skip = batch->source->feeds_others && batch->out.output.may_stall;
    batch->writer = writer_new(format, &settings);
    return batch->writer || error_no_memory(err);
}

static void close_outputs(struct batch *batch)
{
    struct error err;

    if (!backlog_close(&batch->out, &err) && batch->status == EXIT_OK)
        batch->status = report_error(&err);
    writer_free(batch->writer);
    messages_divert(NULL);
    send_messages(batch, true);
    backlog_close(&batch->messages, &err);
}

int batch_run(struct source *source, const struct options *options, bool with_output)
{
    struct batch batch = {
        .source = source,
        .options = options,
        .signals = -1,
        .out.output.fd = -1,
        .messages.output.fd = -1,
    };
    struct error err;

    /* The output first: opening a FIFO waits for its reader, and Ctrl-C should end that. */
    if (with_output && !open_output(&batch, &err))
        fail(&batch, &err);
    batch.signals = signals_open(NULL, &err);
    if (batch.signals < 0)
        fail(&batch, &err);
    if (source->feeds_others)
        batch.messages = backlog_for_stream(STDERR_FILENO, "standard error");
    batch.one_stream = file_is_same_open(batch.out.output.fd, batch.messages.output.fd);
    messages_divert(batch.messages.output.may_stall ? &batch.messages : NULL);
    run_to_the_end(&batch);
    close_outputs(&batch);
    file_close(&batch.signals);
    warnings_free(&batch.warnings);
    return batch.status;
}
