/* The file is read rather than mapped, so that it may be a pipe, or shrink meanwhile. */
#include "profile/perf_data/reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "profile/perf_data/layout.h"
#include "profile/perf_data/reorder.h"

enum {
    CHUNK_SIZE = 256 << 10,
    SECTION_SIZE = 16,
    MAX_SECTION_BYTES = 64 << 20,
};

struct section {
    uint64_t offset;
    uint64_t size;
};

struct reader {
    int fd;
    const char *name;
    uint64_t file_size; /* 0 for a pipe */
    struct session *session;
    struct read_state *reading;
    struct error *err;

    struct buffer window;
    uint64_t offset;   /* of the window */
    uint64_t data_end; /* UINT64_MAX if the records go on to the end of the file */
    uint64_t to_skip;  /* of a payload that follows its record */
    struct reorder_queue queue;
    ZSTD_DStream *unpacker; /* for the files of `perf record -z` */
    struct buffer unpacked;
};

static struct cursor cursor_over(const struct reader *reader, const struct buffer *bytes)
{
    return (struct cursor){
        .at = buffer_text(bytes), .left = bytes->length, .swap = reader->session->recording.swap};
}

/* Adds up to `size` bytes to the window. Returns how many, or -1. */
static ssize_t read_more(struct reader *reader, size_t size)
{
    struct buffer *window = &reader->window;
    ssize_t got;

    if (!buffer_reserve(window, size)) {
        error_no_memory(reader->err);
        return -1;
    }
    do
        got = read(reader->fd, window->data + window->length, size);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        error_system(reader->err, errno, "cannot read %s", reader->name);
    else
        buffer_set_length(window, window->length + (size_t)got);
    return got;
}

/* Fills the window to `size` bytes, unless the file ends first. */
static bool read_up_to(struct reader *reader, size_t size)
{
    ssize_t got = 1;

    while (got > 0 && reader->window.length < size)
        got = read_more(reader, size - reader->window.length);
    return got >= 0;
}

static struct section next_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);

    return (struct section){offset, cursor_u64(cursor)};
}

/* The cursor is overrun if the section is not all in the file. */
static struct cursor load_section(const struct reader *reader, struct section section,
                                  struct buffer *bytes)
{
    const size_t size = (size_t)section.size;

    buffer_clear(bytes);
    if (section.size > MAX_SECTION_BYTES || section.size > reader->file_size ||
        section.offset > reader->file_size - section.size)
        return (struct cursor){.overrun = true};
    if (!buffer_reserve(bytes, size))
        reader->session->recording.arena.failed = true;
    if (bytes->failed ||
        pread(reader->fd, bytes->data, size, (off_t)section.offset) != (ssize_t)size)
        return (struct cursor){.overrun = true};
    buffer_set_length(bytes, size);
    return cursor_over(reader, bytes);
}

static void load_events(const struct reader *reader, struct section section, uint64_t entry_size)
{
    struct buffer table = {0};
    struct buffer id_bytes = {0};
    struct cursor entries = load_section(reader, section, &table);
    uint64_t id_budget = reader->file_size; /* damaged entries could all name one huge section */

    while (entries.left) {
        const struct cursor attr = cursor_split(&entries, entry_size - SECTION_SIZE, 1);
        const struct section ids = next_section(&entries);

        if (ids.size > id_budget || !recording_add_event(&reader->session->recording, attr,
                                                         load_section(reader, ids, &id_bytes)))
            break;
        id_budget -= ids.size;
    }
    buffer_free(&table);
    buffer_free(&id_bytes);
}

/* After the data comes a section for each bit that is set. The features that we use are all among
 * the first 64. */
static void load_features(const struct reader *reader, uint64_t present)
{
    struct buffer bytes = {0};
    struct section entry = {reader->data_end, SECTION_SIZE};

    for (; present; present &= present - 1, entry.offset += SECTION_SIZE) {
        struct cursor where = load_section(reader, entry, &bytes);
        const struct section section = next_section(&where);
        const unsigned feature = (unsigned)__builtin_ctzll(present);

        if (where.overrun || section.offset + section.size > reader->file_size)
            reader->reading->ending = ENDING_CUT;
        else if (feature <= FEATURE_PMUS)
            recording_add_feature(&reader->session->recording, feature,
                                  load_section(reader, section, &bytes));
    }
    buffer_free(&bytes);
}

static bool read_file_header(struct reader *reader)
{
    if (!reader->file_size) {
        error_fail(reader->err, "%s has a layout that cannot be read from a pipe", reader->name);
        return error_remedy(reader->err, "name the file itself with -i");
    }
    if (!read_up_to(reader, FILE_HEADER_SIZE))
        return false;

    struct cursor header = cursor_over(reader, &reader->window);
    cursor_take(&header, PIPE_HEADER_SIZE);

    const uint64_t entry_size = cursor_u64(&header);
    load_events(reader, next_section(&header), entry_size);

    const struct section data = next_section(&header);
    next_section(&header); /* unused */

    /* perf fills in the size as it ends, so it is 0 if perf was killed. */
    reader->offset = MIN(data.offset, reader->file_size);
    if (data.size) {
        reader->data_end = reader->offset + MIN(data.size, (uint64_t)INT64_MAX);
        load_features(reader, cursor_u64(&header));
    } else {
        reader->reading->ending = ENDING_CUT;
    }
    return lseek(reader->fd, (off_t)reader->offset, SEEK_SET) >= 0 ||
           error_system(reader->err, errno, "cannot read %s", reader->name);
}

static bool read_header(struct reader *reader)
{
    if (!read_up_to(reader, PIPE_HEADER_SIZE))
        return false;

    struct cursor header = cursor_over(reader, &reader->window);
    const uint64_t magic = cursor_u64(&header);

    header.swap = reader->session->recording.swap = magic != PERF_DATA_MAGIC;
    if (!reader->window.length)
        return error_fail(reader->err, "%s is empty", reader->name);
    if (!header.overrun && header.swap && __builtin_bswap64(magic) != PERF_DATA_MAGIC) {
        error_fail(reader->err, "%s is not a recording", reader->name);
        return error_remedy(reader->err, "report reads what countertop record and perf record "
                                         "write; for a log of frames, use countertop replay");
    }

    const uint64_t size = cursor_u64(&header);
    reader->offset = reader->window.length;
    if (!header.overrun && size != PIPE_HEADER_SIZE && !read_file_header(reader))
        return false;
    buffer_clear(&reader->window);
    return true;
}

static bool take_record(struct reader *reader, struct perf_record *record)
{
    switch (record->type) {
    case RECORD_TRACING_DATA:
        reader->to_skip = cursor_u32(&record->body);
        return true;
    case RECORD_AUXTRACE:
        reader->to_skip = cursor_u64(&record->body);
        return true;
    case RECORD_FINISHED_ROUND:
        return reorder_end_round(&reader->queue, reader->session) || error_no_memory(reader->err);
    default:
        return (record->type < RECORD_ATTR ? reorder_add(&reader->queue, reader->session, record)
                                           : session_take(reader->session, record)) ||
               error_no_memory(reader->err);
    }
}

/* The records inside need not end where the packed one does. */
static bool take_packed(struct reader *reader, struct perf_record *packed)
{
    struct buffer *unpacked = &reader->unpacked;

    if (!reader->unpacker && !(reader->unpacker = ZSTD_createDStream()))
        return error_no_memory(reader->err);
    if (packed->type == RECORD_COMPRESSED2)
        packed->body = cursor_split(&packed->body, cursor_u64(&packed->body), 1);

    ZSTD_inBuffer input = {packed->body.at, packed->body.left, 0};
    while (buffer_reserve(unpacked, CHUNK_SIZE)) {
        ZSTD_outBuffer output = {unpacked->data + unpacked->length, CHUNK_SIZE, 0};
        const size_t result = ZSTD_decompressStream(reader->unpacker, &output, &input);
        struct perf_record record;

        buffer_set_length(unpacked, unpacked->length + output.pos);

        struct cursor bytes = cursor_over(reader, unpacked);
        while (record_next(&bytes, &record))
            if (record.type < RECORD_ATTR && !take_record(reader, &record))
                return false;
        buffer_consume(unpacked, unpacked->length - bytes.left);
        if (ZSTD_isError(result) || !record.body.overrun) {
            reader->reading->ending = ENDING_DAMAGED;
            return true;
        }
        if (input.pos == input.size && output.pos < output.size)
            return true;
    }
    return error_no_memory(reader->err);
}

/* Takes the whole records out of the window. */
static bool take_records(struct reader *reader)
{
    struct cursor bytes = cursor_over(reader, &reader->window);

    while (reader->reading->ending != ENDING_DAMAGED) {
        const uint64_t skipped = MIN(reader->to_skip, bytes.left);
        struct perf_record record;

        cursor_take(&bytes, skipped);
        reader->to_skip -= skipped;
        if (!record_next(&bytes, &record)) {
            if (!record.body.overrun)
                reader->reading->ending = ENDING_DAMAGED;
            break;
        }

        const bool packed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
        if (!(packed ? take_packed : take_record)(reader, &record))
            return false;
    }
    reader->offset += reader->window.length - bytes.left;
    buffer_consume(&reader->window, reader->window.length - bytes.left);
    return true;
}

static bool read_records(struct reader *reader)
{
    struct read_state *reading = reader->reading;
    const struct recording *recording = &reader->session->recording;

    while (reading->ending != ENDING_DAMAGED) {
        const uint64_t left = reader->data_end - reader->offset - reader->window.length;
        const ssize_t got = read_more(reader, (size_t)MIN(left, CHUNK_SIZE));

        if (got < 0 || !take_records(reader))
            return false;
        if (!got)
            break;
        if (reading->progress)
            reading->progress(reader->offset, reader->file_size, reading->context);
    }

    const bool unfinished = reader->window.length || reader->unpacked.length || reader->to_skip ||
                            (reader->data_end != UINT64_MAX && reader->offset < reader->data_end) ||
                            (recording->ours && !recording->ended);
    if (unfinished && reading->ending == ENDING_WHOLE)
        reading->ending = ENDING_CUT;
    reading->end_offset = reader->offset;
    return (reorder_finish(&reader->queue, reader->session) && !recording->arena.failed) ||
           error_no_memory(reader->err);
}

bool reader_run(int fd, const char *name, struct session *session, struct read_state *reading,
                struct error *err)
{
    struct stat status;
    struct reader reader = {
        .fd = fd,
        .name = name,
        .file_size =
            fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0,
        .session = session,
        .reading = reading,
        .err = err,
        .data_end = UINT64_MAX,
    };

    reading->ending = ENDING_WHOLE;

    bool ok = read_header(&reader) && read_records(&reader);
    if (ok && !session->recording.events.count)
        ok = error_fail(err, "%s is cut short or damaged before it names any event", name);
    reorder_free(&reader.queue);
    ZSTD_freeDStream(reader.unpacker);
    buffer_free(&reader.unpacked);
    buffer_free(&reader.window);
    return ok;
}
