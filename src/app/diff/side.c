#include "app/diff/side.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/sources/past.h"
#include "countertop/base/file.h"
#include "countertop/format/json.h"
#include "countertop/format/splitter.h"
#include "countertop/frame/sum.h"
#include "countertop/summary/formats.h"

/* Neighbouring frames are too much alike to serve as repeats, so a range is cut into longer parts.
 */
enum {
    SLICES = 10,
    FEWEST_SLICES = 3,
};

struct slicer {
    struct range range;
    struct sum *sums[SLICES];
    const struct frame *first;
    uint64_t frames;
};

/* A path may hold an @ too, so the longest that exists wins. */
static bool split_operand(struct side *side, struct error *err)
{
    char *path = arena_strdup(&side->arena, side->name);
    char *range = NULL;

    if (!path)
        return error_no_memory(err);
    for (char *at; access(path, F_OK) != 0 && (at = strrchr(path, '@'));) {
        if (range)
            range[-1] = '@';
        *at = '\0';
        range = at + 1;
    }
    side->path = range && access(path, F_OK) == 0 ? path : side->name;
    if (side->path != path || !range)
        return true;

    char *dots = strstr(range, "..");
    if (!dots) {
        error_usage(err, "'%s' is not a range", range);
        return error_remedy(err, "write FROM..TO, as in %s@02:00..03:00", path);
    }
    *dots = '\0';
    side->from = *range ? range : NULL;
    side->to = dots[2] ? dots + 2 : NULL;
    return true;
}

static bool is_recording(int fd)
{
    char magic[8];

    if (pread(fd, magic, sizeof magic, 0) == sizeof magic)
        return memcmp(magic, "PERFILE2", sizeof magic) == 0 ||
               memcmp(magic, "2ELIFREP", sizeof magic) == 0;
    /* perf record --threads makes a directory. */
    return errno == EISDIR && faccessat(fd, "data", F_OK, 0) == 0;
}

/* Lines that are no result, such as a command's own output, are passed over. Frames end the search.
 */
static bool read_results(struct side *side, struct error *err)
{
    AUTO(splitter_free) struct splitter splitter = {0};
    struct frame_stamp stamp;
    struct record record;
    bool ok = true;

    while (ok) {
        if (!splitter_take(&splitter, &record)) {
            if (splitter.ended)
                break;
            poll(&(struct pollfd){.fd = side->fd, .events = POLLIN}, 1, -1);
            ok = splitter_fill(&splitter, side->fd, side->path, err) || err->errnum == EAGAIN;
        } else if (summary_is_json(record.text, record.length)) {
            ok = summary_read_json(&side->summary, record.text, record.length, err) ||
                 error_context(err, "%s:%llu", side->path, (unsigned long long)record.line);
        } else if (!side->summary.runs && json_peek_frame(record.text, record.length, &stamp)) {
            side->kind = SIDE_FRAMES;
            break;
        }
    }
    if (!ok || side->summary.runs || side->kind == SIDE_FRAMES)
        return ok;
    error_fail(err, "%s holds nothing to compare", side->path);
    return error_remedy(err, "give it what stat -f json -o FILE, record, --log or the S key wrote, "
                             "uncompressed and in UTF-8");
}

static bool slice(void *context, const struct frame *frame, struct error *err)
{
    struct slicer *slicer = context;
    const struct range range = slicer->range;
    const uint64_t offset = frame_moment(frame) - MIN(frame_moment(frame), range.first_ns);
    struct sum **sum =
        &slicer->sums[MIN(offset / ((range.last_ns - range.first_ns) / SLICES + 1), SLICES - 1)];
    struct frame *whole_only = frame_borrow(frame);

    if (!slicer->frames++)
        slicer->first = frame_ref(frame);
    if (whole_only)
        whole_only->thread_count = whole_only->cpu_count = 0;

    const bool ok = whole_only && (*sum || (*sum = sum_new())) ? sum_add(*sum, whole_only, err)
                                                               : error_no_memory(err);
    frame_unref(whole_only);
    return ok;
}

static struct run run_of(const struct frame *frame, enum run_basis basis)
{
    return (struct run){frame, basis, .elapsed = NAN, .user = NAN, .system = NAN};
}

/* A slice that is mostly a gap, or the stump of an interval, would weigh as much as a whole one. */
static bool take_slices(struct side *side, const struct slicer *slicer, struct error *err)
{
    for (size_t i = 0; i < SLICES; i++) {
        const struct frame *frame = slicer->sums[i] ? sum_frame(slicer->sums[i], err) : NULL;
        const struct run run = run_of(frame, RUN_RATES);

        if (slicer->sums[i] && !frame)
            return false;
        if (frame && frame->interval_ns >= side->frame->interval_ns / SLICES / 2)
            summary_add_run(&side->slices, &run);
        frame_unref(frame);
    }
    return !side->slices.failed || error_no_memory(err);
}

static bool read_frames(struct side *side, struct error *err)
{
    struct slicer slicer = {0};
    struct archive *archive = NULL;

    if (lseek(side->fd, 0, SEEK_SET) != 0) {
        error_usage(err, "frames need a file, and %s is not one", side->path);
        return error_remedy(err, "save them first");
    }

    bool ok = (archive = archive_open(side->fd, side->path, err)) &&
              past_confine(archive, side->fd, side->from, side->to, err);
    if (ok) {
        slicer.range = eras_range(archive_eras(archive));
        side->frame = past_sum(archive, &(struct frame_watcher){slice, &slicer}, err);
        ok = side->frame && take_slices(side, &slicer, err);
    }
    /* A snapshot has totals of its own, which a sum would replace by its one interval. */
    if (ok && slicer.frames == 1 && !side->from && !side->to) {
        frame_unref(side->frame);
        side->frame = frame_ref(slicer.first);
    }
    for (size_t i = 0; i < SLICES; i++)
        sum_free(slicer.sums[i]);
    frame_unref(slicer.first);
    archive_close(archive);
    return ok;
}

bool side_open(struct side *side, const char *operand, struct error *err)
{

    *side = (struct side){.name = operand, .fd = -1};
    summary_init(&side->summary);
    summary_init(&side->slices);
    if (!split_operand(side, err))
        return false;
    side->fd = file_open(strcmp(side->path, "-") == 0 ? "/dev/stdin" : side->path, err);
    if (side->fd < 0)
        return false;
    if (is_recording(side->fd))
        side->kind = SIDE_RECORDING;
    else if (file_is_directory(side->fd))
        side->kind = SIDE_FRAMES;
    else if (!read_results(side, err))
        return false;
    if (side->kind == SIDE_FRAMES)
        return read_frames(side, err);
    return (!side->from && !side->to) ||
           error_usage(err, "%s is no log or store, so it has no ranges", side->path);
}

void side_close(struct side *side)
{
    summary_free(&side->summary);
    summary_free(&side->slices);
    frame_unref(side->frame);
    file_close(&side->fd);
    arena_free(&side->arena);
}

bool side_is_a_run(const struct side *side)
{
    return side->kind == SIDE_RESULT ||
           (!side->from && !side->to && text_after(side->frame->schema->scope, "command "));
}

bool side_summarise(struct side *side, bool totals, struct error *err)
{
    struct summary *summary = &side->summary;
    const struct run run = run_of(side->frame, totals ? RUN_TOTALS : RUN_RATES);

    if (side->kind != SIDE_FRAMES)
        return true;
    summary_add_run(summary, &run);
    if (!totals)
        summary_take_spread(summary, &side->slices, FEWEST_SLICES);
    return !summary->failed || error_no_memory(err);
}
