/* Any bytes as a log: searched, read, and written in every format. What we write must read back,
 * and then be written the same again. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "countertop/format/json.h"
#include "countertop/format/writer.h"
#include "countertop/store/archive.h"

static const char *const formats[] = {"text", "json", "csv", "prometheus", "collectd"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void rewrite(const struct buffer *line, struct buffer *out)
{
    struct json_reader *reader = json_reader_new();
    struct error err;
    const struct frame *frame = json_read_frame(reader, line->data, line->length, &err);

    if (!frame)
        abort();
    json_write_frame(out, frame);
    frame_unref(frame);
    json_reader_free(reader);
}

static void check_round_trip(const struct frame *frame)
{
    struct buffer lines[3] = {0};

    json_write_frame(&lines[0], frame);
    rewrite(&lines[0], &lines[1]);
    rewrite(&lines[1], &lines[2]);
    if (strcmp(lines[1].data, lines[2].data) != 0)
        abort();
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        buffer_free(&lines[i]);
}

static void convert(struct archive *archive, size_t choice)
{
    const struct format_settings settings = {
        .group_by = (enum thread_grouping)(choice / 5 % THREAD_GROUPING_COUNT),
        .cpus_by = (enum cpu_grouping)(choice / 25 % CPU_GROUPING_COUNT),
        .basis.totals = choice % 2,
        .series = {true, true},
        .series_limit = 2,
    };
    struct writer *writer = writer_new(format_find(formats[choice % COUNT_OF(formats)]), &settings);
    struct buffer out = {0};
    struct update update;
    struct error err;

    do {
        archive_next(archive, &update);
        if (update.kind != UPDATE_FRAME)
            continue;
        check_round_trip(update.frame);
        if (!writer_add(writer, update.frame, &out, &err) || !utf8_valid(buffer_text(&out)) ||
            strchr(buffer_text(&out), '\033'))
            abort();
        buffer_clear(&out);
        frame_unref(update.frame);
    } while (update.kind != UPDATE_END);
    buffer_free(&out);
    writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("log", 0);
    struct survey_bin bins[4];
    struct survey survey = {
        .column = "%CPU", .step_ns = 1 + size, .bins = bins, .count = COUNT_OF(bins)};
    struct error err;

    if (pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();

    struct archive *archive = archive_open(fd, "log", &err);
    if (archive) {
        survey.first_ns = eras_range(archive_eras(archive)).first_ns;
        archive_survey(archive, &survey, UINT64_MAX, &err);
        if (!archive_seek(archive, size % 3 ? 0 : UINT64_MAX, &err))
            abort();
        convert(archive, size);
    }
    archive_close(archive);
    close(fd);
    return 0;
}
