/* A log as an archive. It has no outlines, so a survey first reads it through and makes them. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/format/json.h"
#include "countertop/format/splitter.h"
#include "countertop/store/archive.h"
#include "countertop/store/log_reader.h"
#include "store/archive_kind.h"
#include "store/log_search.h"

struct log_archive {
    struct archive archive;
    struct log_reader *reader;
    log_positions era_starts;

    struct splitter splitter; /* these are for the outlines */
    struct json_reader *json;
    struct outline outline; /* of the last chapter */
};

static struct log_archive *log_of(struct archive *archive)
{
    return CONTAINER_OF(archive, struct log_archive, archive);
}

static struct era *era_at(const struct log_archive *log, uint64_t position)
{
    size_t era = log->era_starts.count - 1;

    while (era && position < log->era_starts.items[era])
        era--;
    return &log->archive.eras.list.items[era];
}

static void log_next(struct archive *archive, struct update *out)
{
    const struct log_archive *log = log_of(archive);

    log_reader_next(log->reader, out);
    update_shift(out, era_at(log, log_reader_position(log->reader))->shift_ns);
}

static bool log_seek(struct archive *archive, size_t era, uint64_t time_ns, struct error *err)
{
    const struct log_archive *log = log_of(archive);
    const uint64_t *starts = log->era_starts.items;
    const uint64_t end = era + 1 < log->era_starts.count ? starts[era + 1] : UINT64_MAX;
    uint64_t position;

    return log_find(archive->fd, archive->name, starts[era], end, time_ns, &position, err) &&
           log_reader_seek(log->reader, position, err);
}

static bool keep_last_outline(struct log_archive *log)
{
    struct archive *archive = &log->archive;

    if (!log->outline.extent.frames)
        return true;

    struct chapter *chapter = &archive->chapters.items[archive->chapters.count - 1];
    chapter->extent = log->outline.extent;
    return chapter_keep_outline(chapter, &log->outline);
}

static bool outline_frame(struct log_archive *log, const struct frame *frame, struct era *era)
{
    const struct extent *extent = &log->outline.extent;

    if (!extent->frames || extent->frames == OUTLINE_FRAMES ||
        !extent_goes_on(extent, frame->seq, frame->time_ns)) {
        if (!keep_last_outline(log) ||
            !VECTOR_PUSH(&log->archive.chapters, (struct chapter){.shift_ns = era->shift_ns}))
            return false;
        outline_free(&log->outline);
    }
    if (era == era_at(log, UINT64_MAX))
        era->last_ns = MAX(era->last_ns, frame->time_ns);
    return outline_add(&log->outline, frame);
}

/* A damaged line is reported when it is replayed. */
static bool outline_record(struct log_archive *log, const struct record *record, struct error *err)
{
    const struct frame *frame = json_read_overall(log->json, record->text, record->length, err);
    const bool ok =
        frame ? outline_frame(log, frame, era_at(log, record->position)) || error_no_memory(err)
              : !err->errnum;

    frame_unref(frame);
    return ok;
}

static bool outline_until(struct log_archive *log, uint64_t until_ns, struct error *err)
{
    const struct archive *archive = &log->archive;
    struct splitter *splitter = &log->splitter;
    struct record record;

    if (lseek(archive->fd, (off_t)(splitter->position + splitter->bytes.length), SEEK_SET) < 0)
        return error_system(err, errno, "cannot seek in %s", archive->name);
    do {
        if (!splitter_fill(splitter, archive->fd, archive->name, err))
            return false;
        while (splitter_take(splitter, &record))
            if (!outline_record(log, &record, err))
                return false;
    } while (!splitter->ended && clock_monotonic_ns() < until_ns);
    return keep_last_outline(log) || error_no_memory(err);
}

static bool log_list_chapters(struct archive *archive, uint64_t until_ns, double *progress,
                              struct error *err)
{
    struct log_archive *log = log_of(archive);
    const off_t replayed = lseek(archive->fd, 0, SEEK_CUR);
    const bool ok = outline_until(log, until_ns, err);
    struct stat status;

    if (fstat(archive->fd, &status) != 0 || lseek(archive->fd, replayed, SEEK_SET) < 0)
        return error_system(err, errno, "cannot seek in %s", archive->name);
    *progress = log->splitter.ended
                    ? 1
                    : MIN((double)log->splitter.position / (double)(status.st_size + 1), 0.99);
    return ok;
}

static void log_close(struct archive *archive)
{
    struct log_archive *log = log_of(archive);

    log_reader_free(log->reader);
    VECTOR_FREE(&log->era_starts);
    splitter_free(&log->splitter);
    json_reader_free(log->json);
    outline_free(&log->outline);
    free(log);
}

static const struct archive_ops log_ops = {
    .next = log_next,
    .seek = log_seek,
    .list_chapters = log_list_chapters,
    .close = log_close,
};

/* Refuses a file that is no log. */
static bool find_eras(struct log_archive *log, struct error *err)
{
    struct archive *archive = &log->archive;
    struct update update;

    do
        log_reader_next(log->reader, &update);
    while (update.kind != UPDATE_FRAME && update.kind != UPDATE_END);
    if (update.kind == UPDATE_END) {
        *err = update.message;
        return false;
    }

    const struct frame *frame = update.frame;
    const struct log_place first = {
        .position = log_reader_position(log->reader),
        .stamp = {.seq = frame->seq, .time_ns = frame->time_ns, .interval_ns = frame->interval_ns},
    };
    frame_unref(frame);
    return log_find_eras(archive->fd, archive->name, &first, &archive->eras, &log->era_starts,
                         err) &&
           log_reader_seek(log->reader, 0, err);
}

struct archive *log_archive_open(int fd, const char *name, struct error *err)
{
    struct log_archive *log = allocate_or_fail(sizeof *log, err);

    if (!log)
        return NULL;
    log->archive = (struct archive){.ops = &log_ops, .fd = fd, .name = name};
    log->reader = log_reader_new(fd, name);
    log->json = json_reader_new();
    if (log->reader && log->json ? find_eras(log, err) : error_no_memory(err))
        return &log->archive;
    archive_close(&log->archive);
    return NULL;
}
