#include "profile/perf_data/record_stream.h"

#include <errno.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 256 << 10
};

/* Drops what has been read, and makes room for a chunk after the rest. */
static bool make_room(struct buffer *bytes, const struct cursor *unread, struct error *err)
{
    buffer_consume(bytes, bytes->length - unread->left);
    return buffer_reserve(bytes, CHUNK_SIZE) || error_no_memory(err);
}

static struct cursor extend(const struct record_stream *stream, struct buffer *bytes, size_t added)
{
    buffer_set_length(bytes, bytes->length + added);
    return (struct cursor){.at = bytes->data, .left = bytes->length, .swap = stream->swap};
}

/* Returns how many bytes came, or -1. */
static ssize_t read_more(struct record_stream *stream, struct error *err)
{
    const uint64_t left = stream->end - stream->offset - stream->unread.left;
    struct buffer *window = &stream->window;

    if (!make_room(window, &stream->unread, err))
        return -1;
    const ssize_t got = TEMP_FAILURE_RETRY(
        read(stream->fd, window->data + window->length, (size_t)MIN(left, CHUNK_SIZE)));
    if (got < 0)
        error_system(err, errno, "cannot read %s", stream->name);
    else
        stream->unread = extend(stream, window, (size_t)got);
    return got;
}

/* The records inside need not end where the packed one does. */
static bool unpack_more(struct record_stream *stream, struct error *err)
{
    struct buffer *unpacked = &stream->unpacked;

    if (!stream->unpacker && !(stream->unpacker = ZSTD_createDStream()))
        return error_no_memory(err);
    if (!make_room(unpacked, &stream->unread_unpacked, err))
        return false;

    ZSTD_outBuffer output = {unpacked->data + unpacked->length, CHUNK_SIZE, 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &output, &stream->packed)))
        stream->ending = ENDING_DAMAGED;
    stream->unread_unpacked = extend(stream, unpacked, output.pos);
    stream->unpacking = stream->packed.pos < stream->packed.size || output.pos == output.size;
    return true;
}

static bool next_in(struct record_stream *stream, struct cursor *bytes, struct perf_record *out)
{
    if (!bytes->left)
        return false;
    if (record_next(bytes, out))
        return true;
    if (!out->body.overrun)
        stream->ending = ENDING_DAMAGED;
    return false;
}

static bool next_in_window(struct record_stream *stream, struct perf_record *out)
{
    const size_t before = stream->unread.left;
    const uint64_t skipped = MIN(stream->to_skip, before);

    if (skipped)
        cursor_take(&stream->unread, skipped);
    stream->to_skip -= skipped;

    const bool found = next_in(stream, &stream->unread, out);
    stream->offset += before - stream->unread.left;
    return found;
}

/* Prepares for what the record holds, or what follows it. False if it is only a wrapping. */
static bool open_record(struct record_stream *stream, const struct perf_record *record)
{
    struct cursor body = record->body;

    if (record->type == RECORD_TRACING_DATA)
        stream->to_skip = cursor_u32(&body);
    else if (record->type == RECORD_AUXTRACE)
        stream->to_skip = cursor_u64(&body);
    if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2)
        return true;
    if (record->type == RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body), 1);
    stream->packed = (ZSTD_inBuffer){body.at, body.left, 0};
    stream->unpacking = true;
    return false;
}

static bool is_unfinished(const struct record_stream *stream)
{
    return stream->unread.left || stream->unread_unpacked.left || stream->to_skip ||
           (stream->end != UINT64_MAX && stream->offset < stream->end);
}

bool record_stream_next(struct record_stream *stream, struct perf_record *out, struct error *err)
{
    for (ssize_t got = 1; got && stream->ending == ENDING_WHOLE;) {
        if (next_in(stream, &stream->unread_unpacked, out)) {
            if (out->type < RECORD_ATTR)
                return true;
        } else if (stream->ending != ENDING_WHOLE) {
            break;
        } else if (stream->unpacking) {
            if (!unpack_more(stream, err))
                return false;
        } else if (next_in_window(stream, out)) {
            if (open_record(stream, out))
                return true;
        } else if (stream->ending == ENDING_WHOLE && (got = read_more(stream, err)) < 0) {
            return false;
        }
    }
    if (stream->ending == ENDING_WHOLE && is_unfinished(stream))
        stream->ending = ENDING_CUT;
    out->type = 0;
    return true;
}

void record_stream_free(struct record_stream *stream)
{
    ZSTD_freeDStream(stream->unpacker);
    buffer_free(&stream->unpacked);
    buffer_free(&stream->window);
}
