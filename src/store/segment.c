#include "store/segment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"

#define SUFFIX ".frames"

/* Only the number counts. The time is for people. */
struct segment_name segment_name_for(uint64_t number, uint64_t time_ns)
{
    const time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct segment_name name = {.number = number};
    struct tm utc = {0};
    char when[20] = "";

    gmtime_r(&seconds, &utc);
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", &utc);
    snprintf(name.text, sizeof name.text, "%08" PRIu64 "-%s" SUFFIX, number, when);
    return name;
}

static bool parse_name(const char *text, struct segment_name *out)
{
    const char *rest = text;

    text_copy(out->text, sizeof out->text, text);
    return strlen(text) < sizeof out->text && number_scan(&rest, &out->number) && *rest == '-' &&
           out->number < INT64_MAX && text_ends_with(rest, SUFFIX);
}

static DEFINE_ORDER(compare_names, struct segment_name,
                    COMPARE(a->number, b->number) ?: strcmp(a->text, b->text));

static int open_within(int directory, const char *name, int flags)
{
    return AS_USER(openat(directory, name, flags | O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

bool segments_list(int directory, const char *store, uint64_t after, segment_names *out,
                   struct error *err)
{
    int fd = open_within(directory, ".", O_DIRECTORY);
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    struct segment_name name;
    bool ok = true;

    if (!entries) {
        error_system(err, errno, "cannot read %s", store);
        file_close(&fd);
        return false;
    }
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        if (parse_name(entry->d_name, &name) && name.number > after)
            ok = VECTOR_PUSH(out, name) || error_no_memory(err);
    closedir(entries);
    VECTOR_SORT(out, compare_names);
    return ok;
}

int segment_open(int directory, const char *store, const struct segment_name *name,
                 struct error *err)
{
    int fd = open_within(directory, name->text, 0);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        error_system(err, errno, "cannot open %s/%s", store, name->text);
    else if (!S_ISREG(status.st_mode) || status.st_size > MAX_SEGMENT_BYTES)
        error_fail(err, "%s/%s is no segment", store, name->text);
    else
        return fd;
    file_close(&fd);
    return -1;
}

void segment_write_ending(struct buffer *out, ZSTD_CCtx *packer, const struct outline *outline,
                          uint64_t offset)
{
    const size_t start = out->length;
    struct segment_record end = {.kind = RECORD_END, .seq = offset};
    AUTO(buffer_free) struct buffer body = {0};

    outline_write_series(outline, &body);
    record_write(out, packer, (struct segment_record){.kind = RECORD_SERIES}, &body);
    end.time_ns = offset + out->length - start;
    buffer_clear(&body);
    outline_write_summary(outline, &body);
    record_write(out, packer, (struct segment_record){.kind = RECORD_SUMMARY}, &body);
    record_write(out, packer, end, NULL);
}

/* The record that fills the file from `start` to `end`. */
static bool read_record(int fd, uint64_t start, uint64_t end, enum record_kind kind,
                        struct buffer *bytes, struct segment_record *out)
{
    buffer_clear(bytes);
    return start < end && end <= MAX_SEGMENT_BYTES &&
           file_read_at(fd, start, (size_t)(end - start), bytes) && record_find(bytes, 0, out) &&
           out->kind == kind;
}

bool segment_read_outline(int fd, enum record_kind kind, ZSTD_DCtx *unpacker, struct buffer *out)
{
    const uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    struct segment_record end;
    struct segment_record record;
    AUTO(buffer_free) struct buffer bytes = {0};
    return read_record(fd, size - HEADER_BYTES, size, RECORD_END, &bytes, &end) &&
           (kind == RECORD_SERIES
                ? read_record(fd, end.seq, MIN(end.time_ns, size), kind, &bytes, &record)
                : read_record(fd, end.time_ns, size, kind, &bytes, &record)) &&
           record_unpack(&record, unpacker, out, IGNORE_ERROR);
}

static struct extent extent_of_records(const struct buffer *bytes)
{
    struct segment_record record = {0};
    struct extent extent = {0};

    while (record_find(bytes, record.end, &record)) {
        if (!record_is_frame(&record) || (!extent.frames && record.kind == RECORD_NEXT_FRAME))
            continue;
        if (!extent.frames++) {
            extent.first_ns = record.time_ns;
            extent.first_seq = record.seq;
        }
        extent.last_ns = MAX(extent.last_ns, record.time_ns);
        extent.last_seq = record.seq;
    }
    return extent;
}

bool segment_read_extent(int fd, const char *name, ZSTD_DCtx *unpacker, struct extent *out,
                         bool *finished, struct error *err)
{
    AUTO(buffer_free) struct buffer bytes = {0};

    *finished = segment_read_outline(fd, RECORD_SUMMARY, unpacker, &bytes) &&
                summary_read_extent(wire_of_buffer(&bytes), out);
    if (*finished)
        return true;
    buffer_clear(&bytes);
    lseek(fd, 0, SEEK_SET);
    const bool ok =
        file_read_fd(fd, name, MAX_SEGMENT_BYTES, &bytes, err) || !is_shortage(err->errnum);
    *out = extent_of_records(&bytes);
    return ok;
}

void segment_mark_open(int fd)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
}

bool segment_is_open(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
