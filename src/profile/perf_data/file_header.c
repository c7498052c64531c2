#include "profile/perf_data/file_header.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"

enum {
    MAX_SECTION_BYTES = 64 << 20
};

struct section {
    uint64_t offset;
    uint64_t size;
};

struct header_reader {
    struct record_stream *stream;
    struct recording *recording;
    struct file_header *header;
    void (*progress)(uint64_t done, void *context);
    void *context;
    struct error *err;
};

/* Returns how many bytes came, or -1. */
static ssize_t read_some(const struct header_reader *reader, char *bytes, size_t size)
{
    const ssize_t got = TEMP_FAILURE_RETRY(read(reader->stream->fd, bytes, size));

    if (got < 0)
        error_system(reader->err, errno, "cannot read %s", reader->stream->name);
    return got;
}

static struct section next_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);

    return (struct section){offset, cursor_u64(cursor)};
}

/* The cursor is overrun if the section is not all in the file. */
static struct cursor load_section(const struct header_reader *reader, struct section section,
                                  struct buffer *bytes)
{
    const size_t size = (size_t)section.size;

    buffer_clear(bytes);
    if (section.size > MAX_SECTION_BYTES || section.size > reader->header->file_size ||
        section.offset > reader->header->file_size - section.size)
        return (struct cursor){.overrun = true};
    if (!file_read_at(reader->stream->fd, section.offset, size, bytes)) {
        reader->recording->arena.failed |= bytes->failed;
        return (struct cursor){.overrun = true};
    }
    return (struct cursor){.at = bytes->data, .left = size, .swap = reader->recording->swap};
}

static void load_events(const struct header_reader *reader, struct section section,
                        uint64_t entry_size)
{
    AUTO(buffer_free) struct buffer table = {0};
    AUTO(buffer_free) struct buffer id_bytes = {0};
    struct cursor entries = load_section(reader, section, &table);
    uint64_t id_budget =
        reader->header->file_size; /* damaged entries could all name one huge section */

    while (entries.left) {
        const struct cursor attr = cursor_split(&entries, entry_size - SECTION_SIZE, 1);
        const struct section ids = next_section(&entries);

        if (ids.size > id_budget ||
            !recording_add_event(reader->recording, attr, load_section(reader, ids, &id_bytes)))
            break;
        id_budget -= ids.size;
    }
}

/* After the data comes a section for each bit that is set. The features that we use are all among
 * the first 64. */
static void load_features(const struct header_reader *reader, uint64_t present)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    struct section entry = {reader->stream->end, SECTION_SIZE};

    for (; present; present &= present - 1, entry.offset += SECTION_SIZE) {
        struct cursor where = load_section(reader, entry, &bytes);
        const struct section section = next_section(&where);
        const unsigned feature = (unsigned)__builtin_ctzll(present);

        if (where.overrun || section.offset + section.size > reader->header->file_size)
            reader->header->is_cut = true;
        else if (feature <= FEATURE_PMUS)
            recording_add_feature(reader->recording, feature,
                                  load_section(reader, section, &bytes));
    }
}

/* The ordinary layout has the names of its events at its end, where a pipe cannot go first. */
static bool copy_pipe(const struct header_reader *reader, const char start[PIPE_HEADER_SIZE])
{
    static const char name[] = "a temporary copy of the recording";
    struct file_header *header = reader->header;
    FILE *temporary = tmpfile();
    char chunk[1 << 16];
    ssize_t got = PIPE_HEADER_SIZE;

    header->copy_fd = temporary ? fcntl(fileno(temporary), F_DUPFD_CLOEXEC, 0) : -1;
    if (header->copy_fd < 0)
        error_system(reader->err, errno, "cannot make %s", name);
    if (temporary)
        fclose(temporary);
    memcpy(chunk, start, PIPE_HEADER_SIZE);
    while (header->copy_fd >= 0 && got > 0 &&
           file_write(header->copy_fd, name, chunk, (size_t)got, reader->err)) {
        header->file_size += (uint64_t)got;
        reader->progress(header->file_size, reader->context);
        got = read_some(reader, chunk, sizeof chunk);
    }
    reader->stream->fd = header->copy_fd;
    return !got || error_remedy(reader->err, "name the file itself with -i");
}

static bool read_ordinary_layout(const struct header_reader *reader)
{
    const uint64_t file_size = reader->header->file_size;
    struct record_stream *stream = reader->stream;
    AUTO(buffer_free) struct buffer bytes = {0};
    struct cursor fields =
        load_section(reader, (struct section){0, MIN(FILE_HEADER_SIZE, file_size)}, &bytes);

    cursor_take(&fields, PIPE_HEADER_SIZE);
    const uint64_t entry_size = cursor_u64(&fields);
    load_events(reader, next_section(&fields), entry_size);
    const struct section data = next_section(&fields);
    next_section(&fields); /* unused */
    const uint64_t features = cursor_u64(&fields);

    /* perf fills in the size as it ends, so it is 0 if perf was killed. */
    stream->offset = MIN(data.offset, file_size);
    reader->header->is_cut = !data.size;
    reader->header->has_siblings = features >> FEATURE_DIRECTORY & 1;
    if (data.size) {
        stream->end = stream->offset + MIN(data.size, (uint64_t)INT64_MAX);
        load_features(reader, features);
    }
    return lseek(stream->fd, (off_t)stream->offset, SEEK_SET) >= 0 ||
           error_system(reader->err, errno, "cannot read %s", stream->name);
}

bool file_header_read(struct record_stream *stream, struct recording *recording,
                      void (*progress)(uint64_t done, void *context), void *context,
                      struct file_header *out, struct error *err)
{
    const struct header_reader reader = {stream, recording, out, progress, context, err};
    char start[PIPE_HEADER_SIZE];
    struct cursor fields = {.at = start};
    struct stat status;

    *out = (struct file_header){.copy_fd = -1};
    if (fstat(stream->fd, &status) == 0 && S_ISREG(status.st_mode))
        out->file_size = (uint64_t)status.st_size;
    for (ssize_t got = 1; got && fields.left < sizeof start; fields.left += (size_t)got)
        if ((got = read_some(&reader, start + fields.left, sizeof start - fields.left)) < 0)
            return false;
    if (!fields.left)
        return error_fail(err, "%s is empty", stream->name);
    stream->offset = fields.left;
    stream->end = UINT64_MAX;

    const uint64_t magic = cursor_u64(&fields);
    fields.swap = stream->swap = recording->swap = magic != PERF_DATA_MAGIC;
    if (!fields.overrun && fields.swap && __builtin_bswap64(magic) != PERF_DATA_MAGIC) {
        error_fail(err, "%s is not a recording", stream->name);
        return error_remedy(err, "report reads what countertop record and perf record write; for a "
                                 "log of frames, use countertop replay");
    }
    if (cursor_u64(&fields) == PIPE_HEADER_SIZE || fields.overrun)
        return true;
    return (out->file_size || copy_pipe(&reader, start)) && read_ordinary_layout(&reader);
}
