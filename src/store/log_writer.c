#include "countertop/store/log_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/backlog.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/format/json.h"
#include "countertop/frame/abridge.h"
#include "store/log_search.h"

struct log_writer {
    struct backlog file;
    off_t size;            /* as we left it */
    struct ledger *ledger; /* to make a key frame at any time */
    uint64_t last_ns;      /* the time of the log's last frame */
    bool skipping;         /* until a frame is later than that */
    bool key_due;          /* the next frame does not follow on from the log's last */

    uint64_t missing;              /* frames that could not be written since then */
    const struct frame *unwritten; /* the last of them */
    struct error trouble;          /* why not */
};

static bool prepare(int fd, const char *path, struct error *err)
{
    struct stat status;
    char last;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_fail(err, "another run is writing the log %s", path);
        err->errnum = EWOULDBLOCK;
        return error_remedy(err, "log to another file");
    }
    if (status.st_size && pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n')
        return file_write(fd, path, "\n", 1, err);
    return true;
}

static int open_log(const char *path, mode_t mode, struct error *err)
{
    int fd = file_create(path, FILE_APPEND, mode, err);

    if (fd >= 0 && !prepare(fd, path, err))
        file_close(&fd);
    return fd;
}

struct log_writer *log_writer_open(const char *path, struct error *err)
{
    struct log_writer *writer = allocate_or_fail(sizeof *writer, err);

    if (!writer)
        return NULL;
    writer->file = backlog_for(open_log(path, 0666, err), path);
    if (writer->file.output.fd >= 0 && ((writer->ledger = ledger_new()) || error_no_memory(err)))
        return writer;
    log_writer_close(writer);
    return NULL;
}

void log_writer_close(struct log_writer *writer)
{
    if (!writer)
        return;
    backlog_close(&writer->file, IGNORE_ERROR);
    ledger_free(writer->ledger);
    frame_unref(writer->unwritten);
    free(writer);
}

/* The rest of a line that a full disk cut short belongs only behind its start. */
static void start_afresh(struct log_writer *writer)
{
    writer->missing += backlog_size(&writer->file) > 0;
    backlog_discard(&writer->file);
    writer->size = 0;
    writer->key_due = true;
}

/* While no new file can be had, a renamed one is better than none. */
static bool follow_rotation(struct log_writer *writer, struct error *err)
{
    struct output *output = &writer->file.output;
    struct stat ours;
    struct stat theirs;

    if (output->may_stall || fstat(output->fd, &ours) != 0)
        return true;
    if (ours.st_size < writer->size)
        start_afresh(writer);
    if (file_is_at(output->fd, output->name) ||
        (stat(output->name, &theirs) == 0 && !S_ISREG(theirs.st_mode)))
        return true;

    const int fd = open_log(output->name, ours.st_mode & 0666, err);
    if (fd < 0)
        return ours.st_nlink > 0;
    close(output->fd);
    output->fd = fd;
    start_afresh(writer);
    return true;
}

bool log_writer_send(struct log_writer *writer, struct error *err)
{
    const struct output *output = &writer->file.output;
    const size_t before = backlog_size(&writer->file);
    const bool ok = backlog_send(&writer->file, err);

    if (!output->may_stall && backlog_size(&writer->file) < before)
        writer->size = lseek(output->fd, 0, SEEK_CUR);
    if (!ok)
        writer->trouble = *err;
    return ok;
}

int log_writer_fd(const struct log_writer *writer)
{
    return backlog_fd(&writer->file);
}

/* Once behind, wait until the reader has caught up: one long gap is better than many. */
static bool has_room(struct log_writer *writer, struct error *err)
{
    const struct backlog *file = &writer->file;

    if (!follow_rotation(writer, err) || !log_writer_send(writer, err))
        return false;
    if (writer->missing ? !backlog_size(file) : !backlog_is_full(file))
        return true;
    error_fail(err, "nothing reads %s", file->output.name);
    err->errnum = EAGAIN;
    return false;
}

static const struct frame *frame_to_write(const struct log_writer *writer,
                                          const struct frame *frame)
{
    const int errnum = writer->trouble.errnum;

    if (writer->missing)
        return frame_after_gap(writer->ledger, frame, writer->missing,
                               errnum == EAGAIN ? STALLED_READER : writer->trouble.cause);
    return writer->key_due ? ledger_complete(writer->ledger, frame) : frame_ref(frame);
}

/* Takes the frame that the ledger followed last. */
static bool append(struct log_writer *writer, const struct frame *frame, struct error *err)
{
    struct buffer *bytes = &writer->file.bytes;
    const struct frame *whole = frame_to_write(writer, frame);
    const size_t start = bytes->length;

    if (!whole)
        return error_no_memory(err);
    json_write_frame(bytes, whole);
    frame_unref(whole);
    if (bytes->failed) {
        buffer_set_length(bytes, start);
        bytes->failed = false;
        return error_no_memory(err);
    }
    writer->missing = 0;
    writer->key_due = false;
    writer->last_ns = frame->time_ns;
    return true;
}

bool log_writer_add(struct log_writer *writer, const struct frame *frame, struct error *err)
{
    const bool followed = ledger_follow(writer->ledger, frame);

    frame_unref(writer->unwritten);
    writer->unwritten = NULL;
    writer->skipping &= frame->time_ns <= writer->last_ns;
    if (followed && writer->skipping) {
        writer->key_due = frame->time_ns != writer->last_ns;
        return true;
    }
    if ((followed || error_no_memory(err)) && has_room(writer, err) && append(writer, frame, err))
        return log_writer_send(writer, err);
    writer->missing++;
    writer->unwritten = followed ? frame_ref(frame) : NULL;
    writer->trouble = *err;
    return false;
}

bool log_writer_flush(struct log_writer *writer, struct error *err)
{
    const struct frame *last = writer->unwritten;

    writer->unwritten = NULL;
    writer->missing -= last != NULL;

    const bool ok = backlog_drain(&writer->file, err) &&
                    (!last || (append(writer, last, err) && backlog_drain(&writer->file, err)));
    frame_unref(last);
    return ok;
}

void log_writer_skip_own(struct log_writer *writer)
{
    writer->skipping = true;
}

void log_writer_skip_earlier(struct log_writer *writer)
{
    /* A log from the future, after the clock was set back, must not cost us the present. */
    writer->skipping = log_last_time(writer->file.output.fd, writer->file.output.name,
                                     &writer->last_ns, IGNORE_ERROR);
    writer->last_ns = MIN(writer->last_ns, clock_wall_ns());
}

void log_writer_hurry(struct log_writer *writer)
{
    writer->file.output.parting = true;
}
