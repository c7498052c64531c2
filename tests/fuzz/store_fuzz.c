/* Any bytes as a segment of a store. Checksums keep a fuzzer from what lies behind them, so the
 * bytes are also taken as the bodies of records, each behind its length. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "countertop/format/json.h"
#include "countertop/format/writer.h"
#include "countertop/frame/sum.h"
#include "countertop/store/archive.h"
#include "store/codec/codec.h"
#include "store/segment.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_segment(const uint8_t *data, size_t size, struct survey *survey)
{
    static const char *directory;
    static int segment, fd;
    struct update update = {0};
    struct error err;

    if (!directory) {
        directory = temp_dir();
        segment = open(temp_write(directory, segment_name_for(1, 0).text, ""), O_WRONLY);
        fd = open(directory, O_RDONLY);
    }
    if (ftruncate(segment, 0) != 0 || pwrite(segment, data, size, 0) != (ssize_t)size)
        abort();

    struct archive *archive = archive_open(fd, "store", &err);
    if (archive) {
        survey->first_ns = eras_range(archive_eras(archive)).first_ns;
        archive_survey(archive, survey, 0, &err);
        archive_seek(archive, size % 2 ? 0 : UINT64_MAX, &err);
    }
    while (archive && update.kind != UPDATE_END) {
        archive_next(archive, &update);
        frame_unref(update.frame);
    }
    archive_close(archive);
}

/* What could be read can be stored again, and is then the same. */
static void check_round_trip(const struct frame *frame)
{
    struct encoder *encoder = encoder_new();
    struct decoder *decoder = decoder_new(false, MAX_CODED_BYTES);
    struct buffer bytes = {0};
    struct buffer lines[2] = {0};
    struct error err;
    const struct frame *again = encoder_add(encoder, frame, true, &bytes, &err)
                                    ? decoder_read(decoder, wire_of_buffer(&bytes), true, &err)
                                    : NULL;

    if (!again)
        abort();
    json_write_frame(&lines[0], frame);
    json_write_frame(&lines[1], again);
    if (strcmp(lines[0].data, lines[1].data) != 0)
        abort();
    frame_unref(again);
    buffer_free(&bytes);
    buffer_free(&lines[0]);
    buffer_free(&lines[1]);
    encoder_free(encoder);
    decoder_free(decoder);
}

static void read_as_bodies(struct wire bodies, struct survey *survey)
{
    const struct format_settings settings = {.basis.totals = wire_left(&bodies) % 2};
    struct writer *writer = writer_new(format_find("text"), &settings);
    struct decoder *decoder = decoder_new(false, 1 << 18);
    struct sum *sum = sum_new();
    struct buffer out = {0};
    struct error err;

    for (bool first = true; wire_left(&bodies) && !bodies.overrun; first = false) {
        const struct wire body = wire_take_part(&bodies);
        const struct frame *frame = decoder_read(decoder, body, first, &err);

        summary_read_peak(body, survey->column);
        series_survey(body, 0, (struct range){0, UINT64_MAX}, survey);
        if (!frame)
            continue;
        check_round_trip(frame);
        if (!writer_add(writer, frame, &out, &err) || strchr(buffer_text(&out), '\033') ||
            !sum_add(sum, frame, &err))
            abort();
        buffer_clear(&out);
        frame_unref(frame);
    }
    frame_unref(sum_frame(sum, &err));
    sum_free(sum);
    buffer_free(&out);
    decoder_free(decoder);
    writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct survey_bin bins[4] = {0};
    struct survey survey = {
        .column = "faults", .step_ns = 1 << 29, .bins = bins, .count = COUNT_OF(bins)};

    read_as_segment(data, size, &survey);
    read_as_bodies(wire_of(data, size), &survey);
    return 0;
}
