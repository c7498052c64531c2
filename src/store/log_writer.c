#include "countertop/store/log_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/output.h"
#include "countertop/format/json.h"
#include "countertop/frame/ledger.h"
#include "store/log_search.h"

struct log_writer {
    struct output output;
    struct buffer line;
    uint64_t last_ns;      /* the time of the log's last frame */
    bool skipping;         /* until a frame is later than that */
    bool gap;              /* the next frame does not follow on from the log's last */
    struct ledger *ledger; /* of the frames left out, to make a key frame after a gap */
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

struct log_writer *log_writer_open(const char *path, struct error *err)
{
    struct log_writer *writer = calloc(1, sizeof *writer);

    if (!writer) {
        error_no_memory(err);
        return NULL;
    }
    writer->output = output_for(file_create(path, FILE_APPEND, 0666, err), path);
    if (writer->output.fd >= 0 && prepare(writer->output.fd, path, err) &&
        ((writer->ledger = ledger_new()) || error_no_memory(err)))
        return writer;
    log_writer_close(writer);
    return NULL;
}

void log_writer_close(struct log_writer *writer)
{
    if (!writer)
        return;
    file_close(&writer->output.fd);
    buffer_free(&writer->line);
    ledger_free(writer->ledger);
    free(writer);
}

bool log_writer_add(struct log_writer *writer, const struct frame *frame, struct error *err)
{
    writer->skipping &= frame->time_ns <= writer->last_ns;
    if ((writer->skipping || writer->gap) && !ledger_follow(writer->ledger, frame))
        return error_no_memory(err);
    if (writer->skipping) {
        writer->gap = frame->time_ns != writer->last_ns;
        return true;
    }

    const struct frame *whole =
        writer->gap ? ledger_complete(writer->ledger, frame) : frame_ref(frame);
    if (!whole)
        return error_no_memory(err);
    buffer_clear(&writer->line);
    json_write_frame(&writer->line, whole);
    frame_unref(whole);
    writer->gap = false;
    writer->last_ns = frame->time_ns;
    return output_write(&writer->output, &writer->line, err);
}

void log_writer_skip_own(struct log_writer *writer)
{
    writer->skipping = true;
}

void log_writer_skip_earlier(struct log_writer *writer)
{
    struct error ignored;

    /* A log from the future, after the clock was set back, must not cost us the present. */
    writer->skipping =
        log_last_time(writer->output.fd, writer->output.name, &writer->last_ns, &ignored);
    writer->last_ns = MIN(writer->last_ns, clock_wall_ns());
}

void log_writer_hurry(struct log_writer *writer)
{
    writer->output.parting = true;
}
