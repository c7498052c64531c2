#include "app/sources/redactor.h"

#include <stdlib.h>

#include "countertop/frame/process.h"

struct redactor {
    struct source source;
    struct source *inner;
    const struct schema *bare_schema;
};

static struct redactor *redactor_of(struct source *source)
{
    return CONTAINER_OF(source, struct redactor, source);
}

static void redactor_next(struct source *source, struct update *out)
{
    struct redactor *redactor = redactor_of(source);

    redactor->inner->ops->next(redactor->inner, out);
    if (out->kind != UPDATE_FRAME)
        return;

    const struct frame *whole = out->frame;
    out->frame = frame_without_command_lines(whole, &redactor->bare_schema);
    frame_unref(whole);
    if (!out->frame) {
        *out = (struct update){.kind = UPDATE_END, .failed = true};
        error_no_memory(&out->message);
    }
}

static bool redactor_command(struct source *source, const struct command *command,
                             struct error *err)
{
    struct source *inner = redactor_of(source)->inner;

    return inner->ops->command(inner, command, err);
}

static bool redactor_seek(struct source *source, uint64_t moment_ns, struct error *err)
{
    struct source *inner = redactor_of(source)->inner;

    return inner->ops->seek(inner, moment_ns, err);
}

static int redactor_close(struct source *source)
{
    struct redactor *redactor = redactor_of(source);
    const int status = redactor->inner->ops->close(redactor->inner);

    schema_unref(redactor->bare_schema);
    free(redactor);
    return status;
}

static const struct source_ops stream_ops = {redactor_next, redactor_command, NULL, redactor_close};
static const struct source_ops recording_ops = {redactor_next, redactor_command, redactor_seek,
                                                redactor_close};

struct source *redactor_open(struct source *inner, const struct options *options, struct error *err)
{
    if (!options->no_command_lines || inner->resolver)
        return inner;

    struct redactor *redactor = allocate_or_fail(sizeof *redactor, err);
    if (!redactor) {
        inner->ops->close(inner);
        return NULL;
    }
    *redactor = (struct redactor){.source = *inner, .inner = inner};
    redactor->source.ops = inner->ops->seek ? &recording_ops : &stream_ops;
    return &redactor->source;
}
