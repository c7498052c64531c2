/* A store as an archive. Each segment is a chapter. */
#include <errno.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "countertop/store/archive.h"
#include "store/archive_kind.h"
#include "store/segment_reader.h"

enum {
    MAX_FRAMES_BACK = 240 /* four times the distance between key frames */
};

struct store_archive {
    struct archive archive;
    segment_names names; /* by chapter */
    bool last_finished;
    struct segment_reader reader;
    size_t reading; /* the chapter that is open, or else the next */
    struct segment_reader outliner;

    struct extent given;         /* of the frames since the last seek */
    const struct frame *waiting; /* behind the notice of a gap */
    struct update failure;       /* once it is UPDATE_END, all that there is */
};

static struct store_archive *store_of(struct archive *archive)
{
    return CONTAINER_OF(archive, struct store_archive, archive);
}

/* A segment may have been dropped, or be damaged, or belong to someone else. */
static bool is_fatal(const struct error *err)
{
    return is_shortage(err->errnum) || err->errnum == EACCES;
}

static bool read_extent(struct store_archive *store, size_t index, struct error *err)
{
    const struct archive *archive = &store->archive;
    const struct segment_name *name = &store->names.items[index];
    struct chapter *chapter = &archive->chapters.items[index];
    AUTO(file_close) int fd = segment_open(archive->fd, archive->name, name, err);
    struct extent extent = {0};
    const bool ok = fd < 0 ? !is_fatal(err)
                           : segment_read_extent(fd, name->text, store->outliner.unpacker, &extent,
                                                 &store->last_finished, err);

    if (extent.frames > chapter->extent.frames) {
        chapter_free(chapter);
        chapter->extent = extent;
    }
    return ok;
}

static bool is_after_gap(const struct extent *before, const struct extent *extent)
{
    return !extent_goes_on(before, extent->first_seq, extent->first_ns) ||
           extent->first_ns - before->last_ns > before->last_ns - before->first_ns;
}

/* A chapter without frames has the times of the one before, so that all are in order. */
static bool lay_out_eras(struct archive *archive)
{
    struct eras *eras = &archive->eras;
    struct extent before = {0};

    eras->list.count = eras->gaps.count = 0;
    VECTOR_FOR_EACH (chapter, &archive->chapters) {
        struct extent *extent = &chapter->extent;

        if (!extent->frames)
            *extent = (struct extent){before.last_ns, before.last_ns, before.last_seq,
                                      before.last_seq, 0};
        else if ((is_after_gap(&before, extent) && !eras_add_gap(eras, extent->first_ns)) ||
                 !eras_add(eras, extent->first_ns, extent->last_ns))
            return false;
        chapter->shift_ns = eras->list.count ? eras->list.items[eras->list.count - 1].shift_ns : 0;
        before = *extent;
    }
    return true;
}

/* Takes in what has been written since the last time. */
static bool catch_up(struct store_archive *store, struct error *err)
{
    struct archive *archive = &store->archive;
    const size_t known = archive->chapters.count;
    bool ok = segments_list(archive->fd, archive->name,
                            known ? store->names.items[known - 1].number : 0, &store->names, err);

    for (size_t i = known - (known && !store->last_finished); ok && i < store->names.count; i++)
        ok = (i < known || VECTOR_PUSH(&archive->chapters, (struct chapter){0}) ||
              error_no_memory(err)) &&
             read_extent(store, i, err);
    store->names.count = archive->chapters.count;
    return (lay_out_eras(archive) || error_no_memory(err)) && ok &&
           (!known || archive_clip_eras(archive, err));
}

static void describe_gap(const struct store_archive *store, const struct frame *frame,
                         struct error *out)
{
    const struct extent *given = &store->given;
    const time_t times[] = {(time_t)(given->last_ns / NS_PER_SECOND),
                            (time_t)(frame->time_ns / NS_PER_SECOND)};
    char texts[COUNT_OF(times)][32] = {"", ""};
    struct tm local;

    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (localtime_r(&times[i], &local))
            strftime(texts[i], sizeof texts[i], "%F %T", &local);
    error_fail(out, "%s has a gap from %s to %s: %s", store->archive.name, texts[0], texts[1],
               frame->time_ns < given->last_ns ? "the clock was set back"
               : frame->seq > given->last_seq  ? "frames are missing"
                                               : "counting started anew");
}

static void give_frame(struct store_archive *store, struct update *out)
{
    struct extent *given = &store->given;

    /* Nobody else has it yet. Whoever starts here needs what only a key frame says. */
    UNCONST(struct frame, out->frame)->key |= !given->frames;
    UNCONST(struct frame, out->frame)->shift_ns =
        store->archive.chapters.items[store->reading].shift_ns;

    const struct frame *frame = out->frame;
    if (given->frames++ && !extent_goes_on(given, frame->seq, frame->time_ns)) {
        store->waiting = frame;
        *out = (struct update){.kind = UPDATE_NOTICE};
        describe_gap(store, frame, &out->message);
    }
    given->last_ns = frame->time_ns;
    given->last_seq = frame->seq;
}

static void open_next(struct store_archive *store, struct update *out)
{
    const struct archive *archive = &store->archive;
    struct error err;

    *out = (struct update){.kind = UPDATE_NONE};
    if (store->reading + 1 >= archive->chapters.count && !catch_up(store, &err)) {
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = err};
    } else if (store->reading == archive->chapters.count) {
        out->kind = UPDATE_END;
    } else if (!segment_reader_open(&store->reader, archive->fd,
                                    &store->names.items[store->reading], &err)) {
        store->reading++;
        if (err.errnum != ENOENT)
            *out = (struct update){.kind = is_fatal(&err) ? UPDATE_END : UPDATE_NOTICE,
                                   .failed = is_fatal(&err),
                                   .message = err};
    }
}

static void read_on(struct store_archive *store, struct update *out)
{
    segment_reader_next(&store->reader, out);
    if (out->kind == UPDATE_FRAME) {
        give_frame(store, out);
    } else if (out->kind == UPDATE_NONE) {
        out->kind = UPDATE_END;
    } else if (out->kind == UPDATE_END && !out->failed) {
        segment_reader_close(&store->reader);
        store->reading++;
        out->kind = UPDATE_NONE;
    }
}

static void store_next(struct archive *archive, struct update *out)
{
    struct store_archive *store = store_of(archive);

    if (store->failure.failed) {
        *out = store->failure;
    } else if (store->waiting) {
        *out = (struct update){.kind = UPDATE_FRAME, .frame = store->waiting};
        store->waiting = NULL;
    } else if (store->reader.fd < 0) {
        open_next(store, out);
    } else {
        read_on(store, out);
    }
    if (out->failed)
        store->failure = *out;
}

/* A segment that does not begin with a key frame goes on from the one before. */
static bool store_seek(struct archive *archive, size_t era, uint64_t time_ns, struct error *err)
{
    struct store_archive *store = store_of(archive);
    const struct chapter *chapters = archive->chapters.items;
    const uint64_t moment_ns = time_ns + archive->eras.list.items[era].shift_ns;
    size_t index = archive->chapters.count - 1;

    frame_unref(store->waiting);
    store->waiting = NULL;
    store->given = (struct extent){0};
    store->failure = (struct update){0};
    while (index && (!chapters[index].extent.frames ||
                     chapters[index].extent.first_ns + chapters[index].shift_ns > moment_ns))
        index--;
    for (uint64_t back = 0;; back += chapters[--index].extent.frames + 1) {
        store->reading = index;
        if (!segment_reader_open(&store->reader, archive->fd, &store->names.items[index], err))
            return !is_fatal(err);
        if (segment_reader_seek(&store->reader, back ? UINT64_MAX : time_ns) || !index ||
            back > MAX_FRAMES_BACK ||
            !seq_follows(chapters[index].extent.first_seq, chapters[index - 1].extent.last_seq))
            return true;
    }
}

static bool store_list_chapters(struct archive *archive, UNUSED uint64_t until_ns, double *progress,
                                struct error *err)
{
    *progress = 1;
    return catch_up(store_of(archive), err);
}

static void rebuild_outline(struct segment_reader *reader, struct chapter *chapter)
{
    struct outline outline = {0};
    struct update update;
    bool ok = true;

    do {
        segment_reader_next(reader, &update);
        ok = !update.frame || outline_add(&outline, update.frame);
        frame_unref(update.frame);
    } while (ok && (update.kind == UPDATE_FRAME || update.kind == UPDATE_NOTICE));
    if (!ok || !chapter_keep_outline(chapter, &outline))
        chapter_free(chapter);
    outline_free(&outline);
}

static struct wire store_read_outline(struct archive *archive, size_t index, enum outline_part part)
{
    struct store_archive *store = store_of(archive);
    struct segment_reader *reader = &store->outliner;
    struct chapter *chapter = &archive->chapters.items[index];
    const struct segment_name *name = &store->names.items[index];
    AUTO(file_close) int fd = segment_open(archive->fd, archive->name, name, IGNORE_ERROR);

    if (fd >= 0 &&
        segment_read_outline(fd, part == OUTLINE_SUMMARY ? RECORD_SUMMARY : RECORD_SERIES,
                             reader->unpacker, &reader->unpacked))
        return wire_of_buffer(&reader->unpacked);
    if (segment_reader_open(reader, archive->fd, name, IGNORE_ERROR))
        rebuild_outline(reader, chapter);
    segment_reader_close(reader);
    return wire_of_buffer(part == OUTLINE_SUMMARY ? &chapter->summary : &chapter->series);
}

static void store_close(struct archive *archive)
{
    struct store_archive *store = store_of(archive);

    VECTOR_FREE(&store->names);
    segment_reader_free(&store->reader);
    segment_reader_free(&store->outliner);
    frame_unref(store->waiting);
    free(store);
}

static const struct archive_ops store_ops = {
    .next = store_next,
    .seek = store_seek,
    .list_chapters = store_list_chapters,
    .read_outline = store_read_outline,
    .close = store_close,
};

static bool has_frames(const struct store_archive *store, struct error *err)
{
    if (store->archive.eras.list.count)
        return true;
    error_fail(err, "%s holds no frames%s", store->archive.name,
               store->names.count ? ": its segments are empty or damaged" : "");
    return error_remedy(err, "replay reads a directory that --store writes");
}

struct archive *store_archive_open(int fd, const char *name, struct error *err)
{
    struct store_archive *store = allocate_or_fail(sizeof *store, err);

    if (!store)
        return NULL;
    store->archive = (struct archive){.ops = &store_ops, .fd = fd, .name = name};
    store->outliner.fd = -1;
    if (segment_reader_init(&store->reader, name, false, err) &&
        segment_reader_init(&store->outliner, name, true, err) && catch_up(store, err) &&
        has_frames(store, err))
        return &store->archive;
    archive_close(&store->archive);
    return NULL;
}
