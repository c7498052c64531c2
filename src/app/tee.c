/* A source that passes another's updates on, and gives its frames to a log and a socket. */
#include <stdlib.h>

#include "countertop/app/subcommand.h"
#include "countertop/base/file.h"
#include "countertop/format/json.h"
#include "countertop/format/log_writer.h"

struct tee {
    struct source source;
    struct source *inner;
    const char *log_path;
    int log;
    struct buffer line;
    bool log_is_vital; /* its failure ends the run; on a screen or a server, counting goes on */
    bool log_failed;
    bool notice_due;
    struct error log_error;
};

static struct tee *tee_of(struct source *source)
{
    return CONTAINER_OF(source, struct tee, source);
}

static void give_up_log(struct tee *tee)
{
    struct error err;

    file_close(&tee->log);
    tee->log_failed = true;
    tee->log_error.errnum = 0;
    if (tee->log_is_vital)
        tee->inner->ops->command(tee->inner, &(struct command){.kind = COMMAND_FINISH}, &err);
    else
        tee->notice_due = true;
}

static void log_frame(struct tee *tee, const struct frame *frame)
{
    buffer_clear(&tee->line);
    json_write_frame(&tee->line, frame);
    if (tee->line.failed ? !error_no_memory(&tee->log_error)
                         : !file_write(tee->log, tee->log_path, tee->line.data, tee->line.length,
                                       &tee->log_error))
        give_up_log(tee);
}

static void tee_next(struct source *source, struct update *out)
{
    struct tee *tee = tee_of(source);

    if (tee->notice_due) {
        *out = (struct update){.kind = UPDATE_NOTICE, .message = tee->log_error};
        error_context(&out->message, "the log has stopped");
        tee->notice_due = false;
        return;
    }
    tee->inner->ops->next(tee->inner, out);
    if (out->kind == UPDATE_FRAME && tee->log >= 0)
        log_frame(tee, out->frame);
    if (out->kind == UPDATE_END && tee->log_failed && !out->failed)
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = tee->log_error};
}

static bool tee_command(struct source *source, const struct command *command, struct error *err)
{
    struct source *inner = tee_of(source)->inner;

    return inner->ops->command(inner, command, err);
}

static int tee_close(struct source *source)
{
    struct tee *tee = tee_of(source);
    const int status = tee->inner->ops->close(tee->inner);

    file_close(&tee->log);
    buffer_free(&tee->line);
    free(tee);
    return status;
}

static const struct source_ops tee_ops = {
    .next = tee_next,
    .command = tee_command,
    .close = tee_close,
};

struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err)
{
    if (!options->log && !socket)
        return inner;

    struct tee *tee = calloc(1, sizeof *tee);
    if (!tee) {
        inner->ops->close(inner);
        error_no_memory(err);
        return NULL;
    }
    tee->source = *inner;
    tee->source.ops = &tee_ops;
    tee->inner = inner;
    tee->log_path = options->log;
    tee->log_is_vital = options->subcommand != SUBCOMMAND_SERVE && !screen_wanted(options);
    tee->log = socket ? -1 : log_open_for_append(options->log, err);
    if (socket)
        error_fail(err, "this build cannot serve a socket yet");
    if (tee->log >= 0)
        return &tee->source;
    tee_close(&tee->source);
    return NULL;
}
