/* Makes days of frames for tests/bench/store, by playing a real store's first minute over and
 * over.
 *
 * usage: days_of_frames SOURCE STORE FIRST COUNT
 *
 * Frame N ends N seconds after the epoch 1,800,000,000. The last but 1,000 has a peak of %CPU.
 * FIRST - 1 and COUNT are multiples of 300. The frames after a key frame are coded as differences,
 * and so are the same bytes each time round, which spares coding nearly all of them. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/store/archive.h"
#include "store/codec/codec.h"
#include "store/segment.h"

enum {
    LOOP = 60, /* from one key frame to the next */
    START = 1800000000,
    PEAK_BEFORE_END = 1000,
};

struct maker {
    const struct frame *loop[LOOP];
    struct buffer bodies[LOOP];
    uint64_t first, peak;
    struct encoder *encoder;
    ZSTD_CCtx *packer;
};

static bool read_loop(const char *path, const struct frame *loop[LOOP], struct error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct archive *archive = archive_open(fd, path, err);
    struct update update = {0};
    size_t count = 0;

    while (archive && count < LOOP && update.kind != UPDATE_END) {
        archive_next(archive, &update);
        if (update.frame)
            loop[count++] = update.frame;
    }
    archive_close(archive);
    close(fd);
    return archive && (count == LOOP || error_fail(err, "%s has too few frames", path));
}

static bool must_be_coded(const struct maker *maker, const struct frame *frame)
{
    const uint64_t rounds_after_peak = (frame->seq - 1) / LOOP - (maker->peak - 1) / LOOP;

    return frame->key || frame->seq - maker->first < LOOP || rounds_after_peak <= 1;
}

static bool add_frame(struct maker *maker, uint64_t seq, struct outline *outline,
                      struct buffer *out, struct error *err)
{
    struct frame *frame = frame_borrow(maker->loop[(seq - 1) % LOOP]);
    struct buffer *body = &maker->bodies[(seq - 1) % LOOP];
    bool ok = true;

    if (!frame)
        return error_no_memory(err);
    frame->seq = seq;
    frame->time_ns = (START + seq) * NS_PER_SECOND;
    frame->interval_ns = NS_PER_SECOND;
    if (seq == maker->peak)
        frame->all.busy.delta = frame->all.busy.raw = (10000 + seq) * NS_PER_SECOND / 100;
    if (must_be_coded(maker, frame)) {
        buffer_clear(body);
        ok = encoder_add(maker->encoder, frame, frame->key, body, err);
    }
    record_write(out, maker->packer,
                 (struct segment_record){.kind = frame->key ? RECORD_KEY_FRAME : RECORD_NEXT_FRAME,
                                         .seq = seq,
                                         .time_ns = frame->time_ns},
                 body);
    ok = ok && (outline_add(outline, frame) || error_no_memory(err));
    frame_unref(frame);
    return ok;
}

static bool write_segment(struct maker *maker, int directory, uint64_t first, struct error *err)
{
    const struct segment_name name =
        segment_name_for(first / OUTLINE_FRAMES + 1, (START + first) * NS_PER_SECOND);
    const int fd = openat(directory, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct outline outline = {0};
    struct buffer bytes = {0};
    bool ok = fd >= 0 || error_system(err, errno, "cannot create %s", name.text);

    for (uint64_t seq = first; ok && seq < first + OUTLINE_FRAMES; seq++)
        ok = add_frame(maker, seq, &outline, &bytes, err);
    segment_write_ending(&bytes, maker->packer, &outline, bytes.length);
    ok = ok && (!bytes.failed || error_no_memory(err)) &&
         file_write(fd, name.text, bytes.data, bytes.length, err);
    outline_free(&outline);
    buffer_free(&bytes);
    close(fd);
    return ok;
}

int main(int argc, char **argv)
{
    static struct maker maker;
    struct error err;

    if (argc != 5) {
        fputs("usage: days_of_frames SOURCE STORE FIRST COUNT\n", stderr);
        return 2;
    }
    maker.first = strtoull(argv[3], NULL, 10);

    const uint64_t last = maker.first + strtoull(argv[4], NULL, 10) - 1;
    const int directory = file_open(argv[2], &err);
    maker.peak = last - PEAK_BEFORE_END;
    maker.encoder = encoder_new();
    maker.packer = ZSTD_createCCtx();

    bool ok = directory >= 0 && ((maker.encoder && maker.packer) || error_no_memory(&err)) &&
              read_loop(argv[1], maker.loop, &err);
    for (uint64_t seq = maker.first; ok && seq <= last; seq += OUTLINE_FRAMES)
        ok = write_segment(&maker, directory, seq, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.cause);
    return !ok;
}
