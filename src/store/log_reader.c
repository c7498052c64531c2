#include "countertop/store/log_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "countertop/format/json.h"
#include "countertop/format/splitter.h"

enum {
    MAX_NOTICES = 10,
    READS_AT_ONCE = 64, /* an endless stream of junk must not keep the caller from its signals */
    MAX_PREAMBLE = 100, /* lines before the first frame, such as a login banner */
};

static const struct {
    const char *start;
    const char *what;
    const char *remedy;
} other_files[] = {
    {"\x1f\x8b", "compressed", "use: zcat FILE | countertop replay -"},
    {"\x28\xb5\x2f\xfd", "compressed", "use: zstdcat FILE | countertop replay -"},
    {"\3757zXZ", "compressed", "use: xzcat FILE | countertop replay -"},
    {"\xff\xfe", "in UTF-16", "use: iconv -f UTF-16 -t UTF-8 FILE | countertop replay -"},
    {"\xfe\xff", "in UTF-16", "use: iconv -f UTF-16 -t UTF-8 FILE | countertop replay -"},
    {"PERFILE2", "a recording of samples", "use: countertop report -i FILE"},
};

struct log_reader {
    int fd;
    const char *name;
    struct splitter splitter;
    struct json_reader *json;
    bool lines_unknown; /* after a seek */
    bool has_frames;
    uint64_t position;
    uint64_t skipped;
    struct error first_fault;
    const struct frame *waiting; /* behind the notice about what preceded it */
    struct update end;           /* once it is UPDATE_END, all that there is */
};

struct log_reader *log_reader_new(int fd, const char *name)
{
    struct log_reader *reader = calloc(1, sizeof *reader);
    struct json_reader *json = json_reader_new();

    if (!reader || !json) {
        free(reader);
        json_reader_free(json);
        return NULL;
    }
    *reader = (struct log_reader){.fd = fd, .name = name, .json = json};
    return reader;
}

void log_reader_free(struct log_reader *reader)
{
    if (!reader)
        return;
    frame_unref(reader->waiting);
    splitter_free(&reader->splitter);
    json_reader_free(reader->json);
    free(reader);
}

static void end_with(struct log_reader *reader, const struct error *err)
{
    reader->end = (struct update){.kind = UPDATE_END, .failed = true, .message = *err};
}

static void end_without_frames(struct log_reader *reader)
{
    struct error err;

    error_fail(&err, "%s holds no frames%s%s", reader->name, reader->skipped ? ": " : "",
               reader->first_fault.cause);
    error_remedy(&err, "replay reads what --log, -f json and the S key write");
    end_with(reader, &err);
}

static void end_of_input(struct log_reader *reader)
{
    reader->end = (struct update){.kind = UPDATE_END};
    if (!reader->has_frames)
        end_without_frames(reader);
    else if (reader->skipped > MAX_NOTICES)
        error_fail(&reader->end.message, "%s: %" PRIu64 " damaged lines were skipped in all",
                   reader->name, reader->skipped);
}

static bool refuse_other_file(struct log_reader *reader, const struct record *record)
{
    struct error err;

    for (size_t i = 0; record->position == 0 && i < COUNT_OF(other_files); i++) {
        if (strncmp(record->text, other_files[i].start, strlen(other_files[i].start)) == 0) {
            error_fail(&err, "%s is %s", reader->name, other_files[i].what);
            error_remedy(&err, "%s", other_files[i].remedy);
            end_with(reader, &err);
            return true;
        }
    }
    return false;
}

static void locate_fault(const struct log_reader *reader, const struct record *record,
                         struct error *err)
{
    if (record->unterminated && *record->text == '{' && strstr(err->cause, "not JSON"))
        error_fail(err, "the last line is cut short");
    else if (reader->lines_unknown)
        error_context(err, "the line at byte %" PRIu64, record->position);
    else
        error_context(err, "line %" PRIu64, record->line);
}

static void give_notice(const struct log_reader *reader, const struct error *fault,
                        struct update *out)
{
    out->kind = UPDATE_NOTICE;
    error_fail(&out->message, "%s: %s; it is skipped", reader->name, fault->cause);
}

/* Faults before the first frame are held back: it may be no log at all. */
static void take_fault(struct log_reader *reader, const struct record *record, struct error *err,
                       struct update *out)
{
    if (err->errnum) {
        error_context(err, "%s", reader->name);
        end_with(reader, err);
        return;
    }
    if (refuse_other_file(reader, record))
        return;
    locate_fault(reader, record, err);
    if (!reader->skipped++)
        reader->first_fault = *err;
    if (reader->has_frames && reader->skipped <= MAX_NOTICES)
        give_notice(reader, err, out);
    else if (!reader->has_frames && reader->skipped >= MAX_PREAMBLE)
        end_without_frames(reader);
}

static void take_record(struct log_reader *reader, const struct record *record, struct update *out)
{
    struct error err;
    const struct frame *frame = json_read_frame(reader->json, record->text, record->length, &err);

    if (!frame) {
        take_fault(reader, record, &err, out);
        return;
    }
    reader->waiting = frame;
    reader->position = record->position;
    if (!reader->has_frames && reader->skipped == 1) {
        give_notice(reader, &reader->first_fault, out);
    } else if (!reader->has_frames && reader->skipped) {
        out->kind = UPDATE_NOTICE;
        error_fail(&out->message, "%s: %" PRIu64 " lines before the first frame are skipped",
                   reader->name, reader->skipped);
    }
    reader->has_frames = true;
}

void log_reader_next(struct log_reader *reader, struct update *out)
{
    struct record record;
    struct error err;
    int reads = 0;

    *out = (struct update){.kind = UPDATE_NONE};
    while (out->kind == UPDATE_NONE) {
        if (reader->waiting) {
            *out = (struct update){.kind = UPDATE_FRAME, .frame = reader->waiting};
            reader->waiting = NULL;
        } else if (reader->end.kind == UPDATE_END) {
            *out = reader->end;
        } else if (splitter_take(&reader->splitter, &record)) {
            take_record(reader, &record, out);
        } else if (reader->splitter.ended) {
            end_of_input(reader);
        } else if (reads++ == READS_AT_ONCE) {
            return;
        } else if (!splitter_fill(&reader->splitter, reader->fd, reader->name, &err)) {
            if (err.errnum == EAGAIN)
                return;
            end_with(reader, &err);
        }
    }
}

uint64_t log_reader_position(const struct log_reader *reader)
{
    return reader->position;
}

bool log_reader_seek(struct log_reader *reader, uint64_t position, struct error *err)
{
    const bool found = lseek(reader->fd, (off_t)position, SEEK_SET) >= 0 ||
                       error_system(err, errno, "cannot seek in %s", reader->name);

    frame_unref(reader->waiting);
    splitter_restart(&reader->splitter, position);
    json_reader_restart(reader->json);
    *reader = (struct log_reader){
        .fd = reader->fd,
        .name = reader->name,
        .splitter = reader->splitter,
        .json = reader->json,
        .lines_unknown = position != 0,
        .has_frames = position != 0,
    };
    if (!found)
        end_with(reader, err);
    return found;
}
