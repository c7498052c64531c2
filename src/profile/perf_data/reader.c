#include "profile/perf_data/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"
#include "profile/perf_data/file_header.h"
#include "profile/perf_data/reorder.h"

enum {
    PROGRESS_STEP = 256 << 10,
    MERGED_ROUND_BYTES = 8 << 20,
};

/* One of the files that the threads of perf wrote, each from one ring. */
struct sibling {
    struct record_stream stream;
    struct perf_record next;
    uint64_t time;
};

struct data_reader {
    const char *name;
    int directory_fd; /* -1 for a single file */
    struct session *session;
    struct read_state *reading;
    struct error *err;
    struct record_stream stream;
    struct file_header header;
    VECTOR(struct sibling) siblings;
    struct reorder_queue queue;
    uint64_t size; /* of all files */
    uint64_t done;
};

static void show_copying(uint64_t done, void *context)
{
    const struct read_state *reading = context;

    if (reading->progress)
        reading->progress(done, 0, reading->context);
}

static bool next_record(struct data_reader *reader, struct record_stream *stream,
                        struct perf_record *out)
{
    const struct read_state *reading = reader->reading;
    const uint64_t step = reader->size ? PROGRESS_STEP : 1; /* a pipe may trickle */
    const uint64_t offset = stream->offset;
    const uint64_t before = reader->done;
    const bool ok = record_stream_next(stream, out, reader->err);

    reader->done += stream->offset - offset;
    if (reading->progress && (reader->done ^ before) >= step && !stream->unpacking)
        reading->progress(reader->done, reader->size, reading->context);
    return ok;
}

static bool take_record(struct data_reader *reader, const struct perf_record *record)
{
    bool ok;

    if (record->type == RECORD_FINISHED_ROUND)
        ok = reorder_end_round(&reader->queue, reader->session);
    else if (record->type < RECORD_ATTR)
        ok = reorder_add(&reader->queue, reader->session, record);
    else
        ok = session_take(reader->session, record);
    return ok || error_no_memory(reader->err);
}

/* Nothing after our end mark is a record: the recorder may be changing the layout just now. */
static bool read_records(struct data_reader *reader)
{
    struct perf_record record;

    while (!reader->session->recording.ended) {
        if (!next_record(reader, &reader->stream, &record))
            return false;
        if (!record.type)
            break;
        if (!take_record(reader, &record))
            return false;
    }
    return true;
}

static bool advance(struct data_reader *reader, struct sibling *sibling)
{
    if (!next_record(reader, &sibling->stream, &sibling->next))
        return false;
    sibling->time = sibling->next.type && sibling->next.type < RECORD_ATTR
                        ? record_time(&reader->session->recording, &sibling->next)
                        : 0;
    return true;
}

/* Not blocking, in case it is a FIFO. */
static int open_in_directory(const struct data_reader *reader, const char *name)
{
    return AS_USER(
        openat(reader->directory_fd, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

static bool open_siblings(struct data_reader *reader)
{
    for (;;) {
        char name[32];
        struct stat status;
        struct sibling sibling = {
            .stream = {.name = reader->name, .swap = reader->stream.swap, .end = UINT64_MAX}};

        snprintf(name, sizeof name, "data.%zu", reader->siblings.count);
        sibling.stream.fd = open_in_directory(reader, name);
        if (sibling.stream.fd < 0)
            return errno == ENOENT ||
                   error_system(reader->err, errno, "cannot open %s/%s", reader->name, name);
        reader->size += fstat(sibling.stream.fd, &status) == 0 ? (uint64_t)status.st_size : 0;
        if (!VECTOR_PUSH(&reader->siblings, sibling)) {
            file_close(&sibling.stream.fd);
            return error_no_memory(reader->err);
        }
    }
}

static struct sibling *earliest_sibling(const struct data_reader *reader)
{
    struct sibling *earliest = NULL;

    VECTOR_FOR_EACH (sibling, &reader->siblings)
        if (sibling->next.type && (!earliest || sibling->time < earliest->time))
            earliest = sibling;
    return earliest;
}

/* They have no rounds, so they are merged, and rounds are made up. */
static bool read_siblings(struct data_reader *reader)
{
    size_t in_round = 0;

    VECTOR_FOR_EACH (sibling, &reader->siblings)
        if (!advance(reader, sibling))
            return false;
    for (struct sibling *sibling; (sibling = earliest_sibling(reader));) {
        in_round += RECORD_HEADER_SIZE + sibling->next.body.left;
        if (!take_record(reader, &sibling->next) || !advance(reader, sibling))
            return false;
        if (in_round < MERGED_ROUND_BYTES)
            continue;
        in_round = 0;
        if (!take_record(reader, &(struct perf_record){.type = RECORD_FINISHED_ROUND}))
            return false;
    }
    return true;
}

static bool open_files(struct data_reader *reader)
{
    const bool is_directory = reader->directory_fd >= 0;

    if (!file_header_read(&reader->stream, &reader->session->recording, show_copying,
                          reader->reading, &reader->header, reader->err))
        return false;
    reader->size = reader->header.file_size;
    reader->done = reader->stream.offset;
    if (reader->header.has_siblings && !is_directory) {
        error_fail(reader->err, "%s is only a part of what perf record --threads wrote",
                   reader->name);
        return error_remedy(reader->err, "name its directory with -i");
    }
    return !is_directory || open_siblings(reader);
}

static bool finish(struct data_reader *reader)
{
    struct read_state *reading = reader->reading;
    const struct recording *recording = &reader->session->recording;
    const bool is_cut = reader->header.is_cut || (recording->ours && !recording->ended);

    reading->ending = MAX(reader->stream.ending, is_cut ? ENDING_CUT : ENDING_WHOLE);
    VECTOR_FOR_EACH (sibling, &reader->siblings)
        reading->ending = MAX(reading->ending, sibling->stream.ending);
    reading->end_offset = reader->done;
    if (!reorder_finish(&reader->queue, reader->session) || !session_finish(reader->session) ||
        recording->arena.failed)
        return error_no_memory(reader->err);
    return recording->events.count ||
           error_fail(reader->err, "%s is cut short or damaged before it names any event",
                      reader->name);
}

bool reader_run(int fd, const char *name, struct session *session, struct read_state *reading,
                struct error *err)
{
    struct data_reader reader = {
        .name = name,
        .directory_fd = file_is_directory(fd) ? fd : -1,
        .session = session,
        .reading = reading,
        .err = err,
    };
    AUTO(file_close)
    int inner_fd = reader.directory_fd >= 0 ? open_in_directory(&reader, "data") : -1;

    if (reader.directory_fd >= 0 && inner_fd < 0) {
        error_system(err, errno, "cannot open %s/data", name);
        return error_remedy(err, "a directory must be one that perf record --threads made");
    }
    reader.stream = (struct record_stream){.fd = inner_fd >= 0 ? inner_fd : fd, .name = name};

    const bool ok =
        open_files(&reader) && read_records(&reader) && read_siblings(&reader) && finish(&reader);

    VECTOR_FOR_EACH (sibling, &reader.siblings) {
        record_stream_free(&sibling->stream);
        file_close(&sibling->stream.fd);
    }
    VECTOR_FREE(&reader.siblings);
    record_stream_free(&reader.stream);
    reorder_free(&reader.queue);
    file_close(&reader.header.copy_fd);
    return ok;
}
