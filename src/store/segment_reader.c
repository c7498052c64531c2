#include "store/segment_reader.h"

#include "countertop/base/file.h"
#include "store/codec/codec.h"

bool segment_reader_init(struct segment_reader *reader, const char *store, bool overall,
                         struct error *err)
{
    *reader = (struct segment_reader){
        .store = store,
        .decoder = decoder_new(overall, MAX_CODED_BYTES),
        .unpacker = ZSTD_createDCtx(),
        .fd = -1,
    };
    return (reader->decoder && reader->unpacker) || error_no_memory(err);
}

void segment_reader_free(struct segment_reader *reader)
{
    segment_reader_close(reader);
    decoder_free(reader->decoder);
    ZSTD_freeDCtx(reader->unpacker);
    buffer_free(&reader->unpacked);
}

void segment_reader_close(struct segment_reader *reader)
{
    file_close(&reader->fd);
    buffer_free(&reader->bytes);
    reader->position = 0;
    reader->in_run = reader->finished = reader->told = false;
}

/* What a failing disk does not give is damage like any other. */
static bool read_more(struct segment_reader *reader, struct error *err)
{
    return file_read_fd(reader->fd, reader->name.text, MAX_SEGMENT_BYTES, &reader->bytes, err) ||
           !is_shortage(err->errnum);
}

bool segment_reader_open(struct segment_reader *reader, int directory,
                         const struct segment_name *name, struct error *err)
{
    segment_reader_close(reader);
    reader->name = *name;
    reader->fd = segment_open(directory, reader->store, name, err);
    return reader->fd >= 0 && read_more(reader, err);
}

bool segment_reader_seek(struct segment_reader *reader, uint64_t time_ns)
{
    struct segment_record record = {0};
    bool found = false;

    while (record_find(&reader->bytes, record.end, &record) && record.time_ns <= time_ns) {
        if (record.kind == RECORD_KEY_FRAME) {
            reader->position = record.start;
            found = true;
        }
    }
    return found;
}

static void take_damage(struct segment_reader *reader, struct update *out)
{
    reader->in_run = false;
    if (reader->told)
        return;
    reader->told = true;
    out->kind = UPDATE_NOTICE;
    error_fail(&out->message,
               "%s/%s is damaged at byte %zu; the frames that rest on it are skipped",
               reader->store, reader->name.text, reader->position);
}

static void take_frame(struct segment_reader *reader, const struct segment_record *record,
                       struct update *out)
{
    const bool starts_run = record->kind != RECORD_NEXT_FRAME;
    struct error err = {0};

    if ((starts_run || reader->in_run) &&
        record_unpack(record, reader->unpacker, &reader->unpacked, &err))
        out->frame =
            decoder_read(reader->decoder, wire_of_buffer(&reader->unpacked), starts_run, &err);
    if (out->frame) {
        out->kind = UPDATE_FRAME;
        reader->in_run = true;
        reader->told = false;
    } else if (err.errnum) {
        error_context(&err, "%s/%s", reader->store, reader->name.text);
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = err};
    } else {
        take_damage(reader, out);
    }
}

/* Whether it is being written is asked first: after that, all that was ever written can be read. */
static bool reach_end(struct segment_reader *reader, struct update *out)
{
    const bool growing = !reader->finished && segment_is_open(reader->fd);
    const size_t known = reader->bytes.length;

    if (!reader->finished && !read_more(reader, &out->message)) {
        out->kind = UPDATE_END;
        out->failed = true;
    } else if (reader->bytes.length > known) {
        return false;
    } else if (!growing && !reader->finished) {
        reader->finished = true;
        out->kind = UPDATE_NOTICE;
        error_fail(&out->message, "%s/%s is cut short; what came after byte %zu is lost",
                   reader->store, reader->name.text, reader->position);
    } else if (!growing) {
        *out = (struct update){.kind = UPDATE_END};
    }
    return true;
}

void segment_reader_next(struct segment_reader *reader, struct update *out)
{
    struct segment_record record;

    *out = (struct update){.kind = UPDATE_NONE};
    while (out->kind == UPDATE_NONE) {
        if (!record_find(&reader->bytes, reader->position, &record)) {
            if (reach_end(reader, out))
                return;
        } else if (record.start != reader->position) {
            take_damage(reader, out);
            reader->position = record.start;
        } else {
            if (record_is_frame(&record))
                take_frame(reader, &record, out);
            reader->finished = record.kind == RECORD_END;
            reader->position = record.end;
        }
    }
}
