/* The main loop without a screen: frames from any source, in any format, to stdout or a file. */
#include "app/batch/batch.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "app/messages.h"
#include "countertop/base/file.h"
#include "countertop/base/output.h"
#include "countertop/base/signals.h"

struct batch {
    struct source *source;
    const struct options *options;
    struct writer *writer; /* NULL when there is no output, or no more */
    struct warnings warnings;
    struct buffer text;
    int signals;
    struct output output; /* its fd is -1 when each frame replaces the file */
    uint64_t frames;
    bool finishing;
    int status;
};

static void finish_source(struct batch *batch)
{
    struct error err;

    if (!batch->finishing)
        batch->source->ops->command(batch->source, &(struct command){.kind = COMMAND_FINISH}, &err);
    batch->finishing = true;
}

static void end_output(struct batch *batch)
{
    writer_free(batch->writer);
    batch->writer = NULL;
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
        batch->output.parting = true;
        finish_source(batch);
    }
}

static bool flush(struct batch *batch, struct error *err)
{
    const struct buffer *text = &batch->text;

    if (!text->length)
        return true;
    if (batch->output.fd < 0)
        return file_replace(batch->output.name, text->data, text->length, 0666, err);
    return output_write(&batch->output, text, err);
}

/* NULL stands for the end of the frames. */
static void write_frame(struct batch *batch, const struct frame *frame)
{
    struct error err;

    if (!batch->writer)
        return;
    buffer_clear(&batch->text);
    if (!(frame ? writer_add(batch->writer, frame, &batch->text, &err)
                : writer_finish(batch->writer, &batch->text, &err)) ||
        !flush(batch, &err))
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
    struct pollfd waits[] = {
        {.fd = batch->source->fd, .events = POLLIN},
        {.fd = batch->signals, .events = POLLIN},
        {.fd = batch->writer && batch->output.may_stall ? batch->output.fd : -1},
    };

    /* A closed pipe is noticed now, and not when the next frame is due. */
    if (poll(waits, COUNT_OF(waits), -1) > 0 && waits[2].revents)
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

    do {
        take_signals(batch);
        batch->source->ops->next(batch->source, &update);
        if (update.kind == UPDATE_NONE)
            await_update(batch);
        else if (update.kind == UPDATE_FRAME)
            take_frame(batch, update.frame);
        else if (update.kind != UPDATE_REPLY)
            tell(batch, &update);
    } while (update.kind != UPDATE_END);
    write_frame(batch, NULL);
}

static bool open_output(struct batch *batch, struct error *err)
{
    const struct format *format = batch_format(batch->options);
    const char *path = batch->options->output;
    struct format_settings settings;

    if (!batch_settings(batch->options, &settings, err))
        return false;
    if (!path || (path[0] == '-' && !path[1])) {
        batch->output = output_for(STDOUT_FILENO, "standard output");
    } else if (format->replaces_file) {
        batch->output.name = path;
    } else {
        batch->output = output_for(file_create(path, FILE_TRUNCATE, 0666, err), path);
        if (batch->output.fd < 0)
            return false;
    }
    batch->writer = writer_new(format, &settings);
    return batch->writer || error_no_memory(err);
}

static void close_output(struct batch *batch)
{
    const int fd = batch->output.fd;
    struct error err;

    /* A network file system may say only now that the disk is full. */
    if (fd >= 0 && fd != STDOUT_FILENO && close(fd) != 0 && batch->status == EXIT_OK) {
        error_system(&err, errno, "cannot write to %s", batch->output.name);
        batch->status = report_error(&err);
    }
    writer_free(batch->writer);
    buffer_free(&batch->text);
}

int batch_run(struct source *source, const struct options *options, bool with_output)
{
    struct batch batch = {.source = source, .options = options, .signals = -1, .output.fd = -1};
    struct error err;

    /* The output first: opening a FIFO waits for its reader, and Ctrl-C should end that. */
    if (with_output && !open_output(&batch, &err))
        fail(&batch, &err);
    batch.signals = signals_open(NULL, &err);
    if (batch.signals < 0)
        fail(&batch, &err);
    run_to_the_end(&batch);
    close_output(&batch);
    file_close(&batch.signals);
    warnings_free(&batch.warnings);
    return batch.status;
}
