#include "app/sources/store_tee.h"

#include <stdlib.h>

#include "countertop/base/clock.h"
#include "countertop/store/store_writer.h"

#define DEFAULT_BYTES  (UINT64_C(2) << 30)
#define DEFAULT_AGE_NS (NS_PER_SECOND * 3600 * 24 * 14)

struct store_tee {
    struct source source;
    struct source *inner;
    struct store_writer *writer;
    bool converting; /* a failure ends the run; else counting goes on */
    bool failing;
    struct error failure; /* empty until there is one */
    struct error notice;  /* empty unless one is due */
};

static struct store_tee *tee_of(struct source *source)
{
    return CONTAINER_OF(source, struct store_tee, source);
}

static void keep(struct store_tee *tee, const struct frame *frame)
{
    struct error err;
    const bool ok = store_writer_add(tee->writer, frame, &err);

    if (!ok)
        tee->failure = err;
    if (!ok && tee->converting) {
        tee->inner->ops->command(tee->inner, &(struct command){.kind = COMMAND_FINISH}, &err);
    } else if (!ok && !tee->failing) {
        tee->notice = err;
        error_context(&tee->notice, "the store has stopped for now");
    } else if (ok && tee->failing) {
        error_fail(&tee->notice, "the store is being written again");
    }
    tee->failing = !ok;
}

static void tee_next(struct source *source, struct update *out)
{
    struct store_tee *tee = tee_of(source);
    struct error err;

    if (*tee->notice.cause) {
        *out = (struct update){.kind = UPDATE_NOTICE, .message = tee->notice};
        *tee->notice.cause = '\0';
        return;
    }
    tee->inner->ops->next(tee->inner, out);
    if (out->kind == UPDATE_FRAME)
        keep(tee, out->frame);
    if (out->kind == UPDATE_END && !store_writer_finish(tee->writer, &err))
        tee->failure = err;
    if (out->kind == UPDATE_END && *tee->failure.cause && !out->failed)
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = tee->failure};
}

static bool tee_command(struct source *source, const struct command *command, struct error *err)
{
    struct source *inner = tee_of(source)->inner;

    return inner->ops->command(inner, command, err);
}

static int tee_close(struct source *source)
{
    struct store_tee *tee = tee_of(source);

    store_writer_close(tee->writer);

    const int status = tee->inner->ops->close(tee->inner);
    free(tee);
    return status;
}

/* A replay that is stored has no screen, so nothing seeks. */
static const struct source_ops ops = {tee_next, tee_command, NULL, tee_close};

/* Whoever may use the socket may read the store. */
static bool find_readers(const struct options *options, gid_t *out, struct error *err)
{
    const bool serves = options->subcommand == SUBCOMMAND_SERVE ||
                        (options->subcommand == SUBCOMMAND_MONITOR && options->socket);

    return !serves || !options->group || rights_find_group(options->group, out, err);
}

/* A conversion drops nothing unless it is asked to. */
static struct store_setup setup_of(const struct options *options, bool converting)
{
    const bool any_size = converting && !option_was_typed(options, "store-size");
    const bool any_age = converting && !option_was_typed(options, "store-age");

    return (struct store_setup){
        .path = options->store,
        .max_bytes = any_size               ? UINT64_MAX
                     : options->store_bytes ? options->store_bytes
                                            : DEFAULT_BYTES,
        .max_age_ns = any_age                 ? UINT64_MAX
                      : options->store_age_ns ? options->store_age_ns
                                              : DEFAULT_AGE_NS,
        .readers = NO_GROUP,
        .skip_earlier = options->subcommand == SUBCOMMAND_ATTACH,
    };
}

struct source *store_tee_open(struct source *inner, const struct options *options,
                              struct error *err)
{
    const bool converting = options->subcommand == SUBCOMMAND_REPLAY;
    const bool second_hand = converting || options->subcommand == SUBCOMMAND_ATTACH;

    /* A store that the configuration names is for whoever counts. */
    if (!options->store || (second_hand && !option_was_typed(options, "store")))
        return inner;

    struct store_setup setup = setup_of(options, converting);
    struct store_tee *tee = allocate_or_fail(sizeof *tee, err);
    if (!tee) {
        inner->ops->close(inner);
        return NULL;
    }
    *tee = (struct store_tee){
        .source = *inner,
        .inner = inner,
        .writer =
            find_readers(options, &setup.readers, err) ? store_writer_open(&setup, err) : NULL,
        .converting = converting,
    };
    tee->source.ops = &ops;
    tee->source.feeds_others = !converting;
    if (tee->writer)
        return &tee->source;
    tee_close(&tee->source);
    return NULL;
}
