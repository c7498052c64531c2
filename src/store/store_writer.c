#include "countertop/store/store_writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/frame/abridge.h"
#include "store/codec/codec.h"
#include "store/shelf.h"

enum {
    SEGMENT_BYTES = 8 << 20, /* a reader holds one in memory */
    SEGMENTS_IN_LIMIT = 8,   /* so that dropping one leaves most of what the limits allow */
};

struct store_writer {
    struct shelf shelf;
    int fd; /* of the shelf's last segment; -1 between segments */
    struct outline outline;
    struct encoder *encoder;
    ZSTD_CCtx *packer;
    struct buffer body, records;

    struct ledger *ledger; /* to make a key frame after a gap */
    uint64_t skip_to_ns;
    bool key_due;
    uint64_t missing;
    struct error trouble; /* why those frames are */
};

static struct shelved *last_segment(const struct store_writer *writer)
{
    return &writer->shelf.segments.items[writer->shelf.segments.count - 1];
}

struct store_writer *store_writer_open(const struct store_setup *setup, struct error *err)
{
    struct store_writer *writer = allocate_or_fail(sizeof *writer, err);

    if (!writer)
        return NULL;
    *writer = (struct store_writer){
        .shelf = {.setup = *setup, .directory = -1},
        .fd = -1,
        .encoder = encoder_new(),
        .packer = ZSTD_createCCtx(),
        .ledger = ledger_new(),
    };
    if (!(writer->encoder && writer->packer && writer->ledger ? shelf_open(&writer->shelf, err)
                                                              : error_no_memory(err))) {
        store_writer_close(writer);
        return NULL;
    }
    /* A store from the future, after the clock was set back, must not cost us the present. */
    if (setup->skip_earlier && writer->shelf.segments.count)
        writer->skip_to_ns = MIN(last_segment(writer)->last_ns, clock_wall_ns());
    return writer;
}

/* A write that fails leaves no part of a record behind. */
static bool append_records(struct store_writer *writer, uint64_t now_ns, struct error *err)
{
    const struct buffer *records = &writer->records;

    if (records->failed)
        return error_no_memory(err);
    shelf_make_room(&writer->shelf, records->length, now_ns);

    struct shelved *segment = last_segment(writer);
    if (!file_write(writer->fd, writer->shelf.setup.path, records->data, records->length, err)) {
        if (ftruncate(writer->fd, (off_t)segment->bytes) != 0)
            error_remedy(err, "check the file system");
        return false;
    }
    segment->bytes += records->length;
    segment->last_ns = now_ns;
    writer->shelf.bytes += records->length;
    return true;
}

static bool append_outline(struct store_writer *writer, struct error *err)
{
    const struct shelved *segment = last_segment(writer);

    buffer_clear(&writer->records);
    segment_write_ending(&writer->records, writer->packer, &writer->outline, segment->bytes);
    return append_records(writer, segment->last_ns, err);
}

bool store_writer_finish(struct store_writer *writer, struct error *err)
{
    bool ok = true;

    if (writer->fd >= 0 && !last_segment(writer)->bytes)
        shelf_drop_last(&writer->shelf);
    else if (writer->fd >= 0)
        ok = append_outline(writer, err);
    file_close(&writer->fd);
    outline_free(&writer->outline);
    buffer_free(&writer->body);
    buffer_free(&writer->records);
    return ok;
}

void store_writer_close(struct store_writer *writer)
{
    if (!writer)
        return;
    store_writer_finish(writer, IGNORE_ERROR);
    shelf_close(&writer->shelf);
    encoder_free(writer->encoder);
    ZSTD_freeCCtx(writer->packer);
    ledger_free(writer->ledger);
    free(writer);
}

/* It waits for a key frame if it can, so that the next segment has all totals. */
static bool segment_is_over(const struct store_writer *writer, const struct frame *frame)
{
    const struct store_setup *setup = &writer->shelf.setup;
    const struct extent *extent = &writer->outline.extent;
    const uint64_t bytes = last_segment(writer)->bytes;
    const uint64_t patience = frame->key ? 1 : 2;
    struct stat status;

    return !extent_goes_on(extent, frame->seq, frame->time_ns) ||
           extent->frames >= patience * OUTLINE_FRAMES ||
           bytes >= patience * MIN(SEGMENT_BYTES, setup->max_bytes / 2 / SEGMENTS_IN_LIMIT) ||
           frame->time_ns - extent->first_ns >
               patience * (setup->max_age_ns / 2 / SEGMENTS_IN_LIMIT) ||
           (fstat(writer->fd, &status) == 0 && !status.st_nlink);
}

static bool append_frame(struct store_writer *writer, const struct frame *frame, struct error *err)
{
    struct error ignored; /* a reader can do without an outline */

    if (writer->fd >= 0 && segment_is_over(writer, frame))
        store_writer_finish(writer, &ignored);

    const bool starts_run = writer->fd < 0 || !encoder_goes_on(writer->encoder, frame);
    const struct segment_record record = {
        .kind = frame->key   ? RECORD_KEY_FRAME
                : starts_run ? RECORD_FIRST_FRAME
                             : RECORD_NEXT_FRAME,
        .seq = frame->seq,
        .time_ns = frame->time_ns,
    };

    buffer_clear(&writer->body);
    buffer_clear(&writer->records);
    if ((writer->fd < 0 &&
         (writer->fd = shelf_begin_segment(&writer->shelf, frame->time_ns, err)) < 0) ||
        !encoder_add(writer->encoder, frame, starts_run, &writer->body, err))
        return false;
    record_write(&writer->records, writer->packer, record, &writer->body);
    return append_records(writer, frame->time_ns, err) &&
           (outline_add(&writer->outline, frame) || error_no_memory(err));
}

static const struct frame *frame_to_write(const struct store_writer *writer,
                                          const struct frame *frame)
{
    if (writer->missing)
        return frame_after_gap(writer->ledger, frame, writer->missing, writer->trouble.cause);
    return writer->key_due ? ledger_complete(writer->ledger, frame) : frame_ref(frame);
}

bool store_writer_add(struct store_writer *writer, const struct frame *frame, struct error *err)
{
    const bool followed = ledger_follow(writer->ledger, frame);

    if (followed && writer->skip_to_ns && frame->time_ns <= writer->skip_to_ns) {
        writer->key_due = true;
        return true;
    }

    const struct frame *whole = followed ? frame_to_write(writer, frame) : NULL;
    const bool ok = whole ? append_frame(writer, whole, err) : error_no_memory(err);

    frame_unref(whole);
    writer->skip_to_ns = 0;
    writer->key_due = false;
    writer->missing = ok ? 0 : writer->missing + 1;
    if (!ok) {
        writer->trouble = *err;
        store_writer_finish(writer, IGNORE_ERROR);
    }
    return ok;
}
