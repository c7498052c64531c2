#include "countertop/store/archive.h"

#include "countertop/frame/ledger.h"
#include "store/archive_kind.h"

bool archive_clip_eras(struct archive *archive, struct error *err)
{
    const struct range range = archive->range;

    if (!VECTOR_RESERVE(&archive->within.list, archive->eras.list.count))
        return error_no_memory(err);
    archive->within.list.count = 0;
    archive->within.gaps = archive->eras.gaps;
    VECTOR_FOR_EACH (era, &archive->eras.list) {
        const uint64_t first_ns = MAX(era->first_ns + era->shift_ns, range.first_ns);
        const uint64_t last_ns = MIN(era->last_ns + era->shift_ns, range.last_ns);

        if (first_ns <= last_ns)
            archive->within.list.items[archive->within.list.count++] =
                (struct era){first_ns - era->shift_ns, last_ns - era->shift_ns, era->shift_ns};
    }
    return archive->within.list.count ||
           error_usage(err, "%s has no frames in that range", archive->name);
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    VECTOR_FOR_EACH (chapter, &archive->chapters)
        chapter_free(chapter);
    VECTOR_FREE(&archive->chapters);
    eras_free(&archive->eras);
    VECTOR_FREE(&archive->within.list);
    ledger_free(archive->lead_in);
    buffer_free(&archive->column);
    archive->ops->close(archive);
}

const struct eras *archive_eras(const struct archive *archive)
{
    return &archive->within;
}

bool archive_confine(struct archive *archive, struct range range, struct error *err)
{
    archive->range = range;
    return archive_clip_eras(archive, err) && archive_seek(archive, range.first_ns, err);
}

static void run_out_of_memory(struct update *update)
{
    *update = (struct update){.kind = UPDATE_END, .failed = true};
    error_no_memory(&update->message);
}

void update_shift(struct update *update, uint64_t shift_ns)
{
    if (update->kind == UPDATE_FRAME && !(update->frame = frame_shifted(update->frame, shift_ns)))
        run_out_of_memory(update);
}

/* The frames from a key frame to the start of the range give its first frame their totals. */
static void lead_in(struct archive *archive, struct update *update)
{
    const struct frame *frame = update->frame;
    const bool within = frame_moment(frame) >= archive->range.first_ns;

    if (!archive->lead_in)
        archive->lead_in = ledger_new();
    *update = (struct update){.kind = within ? UPDATE_FRAME : UPDATE_NONE};
    if (!archive->lead_in || !ledger_follow(archive->lead_in, frame) ||
        (within && !(update->frame = ledger_complete(archive->lead_in, frame))))
        run_out_of_memory(update);
    frame_unref(frame);
    if (within) {
        ledger_free(archive->lead_in);
        archive->lead_in = NULL;
    }
}

void archive_next(struct archive *archive, struct update *out)
{
    if (!archive->past_range)
        archive->ops->next(archive, out);
    if (!archive->past_range && out->kind == UPDATE_FRAME &&
        frame_moment(out->frame) > archive->range.last_ns) {
        frame_unref(out->frame);
        archive->past_range = true;
    }
    if (archive->past_range)
        *out = (struct update){.kind = UPDATE_END};
    if (out->kind == UPDATE_FRAME &&
        (archive->lead_in || frame_moment(out->frame) < archive->range.first_ns))
        lead_in(archive, out);
}

bool archive_seek(struct archive *archive, uint64_t moment_ns, struct error *err)
{
    moment_ns = MIN(MAX(moment_ns, archive->range.first_ns), archive->range.last_ns);

    const struct era *era = eras_find(&archive->eras, moment_ns);
    archive->past_range = false;
    ledger_free(archive->lead_in);
    archive->lead_in = NULL;
    return archive->ops->seek(archive, (size_t)(era - archive->eras.list.items),
                              eras_wall_time(&archive->eras, moment_ns), err);
}

bool chapter_keep_outline(struct chapter *chapter, const struct outline *outline)
{
    chapter_free(chapter);
    outline_write_summary(outline, &chapter->summary);
    outline_write_series(outline, &chapter->series);
    return !chapter->summary.failed && !chapter->series.failed;
}

void chapter_free(struct chapter *chapter)
{
    buffer_free(&chapter->summary);
    buffer_free(&chapter->series);
    chapter->peak_known = false;
}

static struct wire outline_of(struct archive *archive, size_t index, enum outline_part part)
{
    const struct chapter *chapter = &archive->chapters.items[index];
    const struct buffer *kept = part == OUTLINE_SUMMARY ? &chapter->summary : &chapter->series;

    return kept->length ? wire_of_buffer(kept) : archive->ops->read_outline(archive, index, part);
}

/* Only a chapter that the edge of a bin cuts needs more than its peak. */
static void survey_chapter(struct archive *archive, size_t index, struct survey *survey)
{
    struct chapter *chapter = &archive->chapters.items[index];
    const struct extent *extent = &chapter->extent;
    const struct range range = archive->range;
    const uint64_t first_ns = extent->first_ns + chapter->shift_ns;
    const uint64_t last_ns = extent->last_ns + chapter->shift_ns;
    const ptrdiff_t first = survey_bin_of(survey, first_ns);
    const ptrdiff_t last = survey_bin_of(survey, last_ns);

    if (!extent->frames || last < 0 || first == (ptrdiff_t)survey->count ||
        last_ns < range.first_ns || first_ns > range.last_ns)
        return;
    if (index && first_ns > range.first_ns &&
        !extent_goes_on(&chapter[-1].extent, extent->first_seq, extent->first_ns))
        survey_mark_gap(survey, first_ns);
    if (first != last || first_ns < range.first_ns || last_ns > range.last_ns) {
        series_survey(outline_of(archive, index, OUTLINE_SERIES), chapter->shift_ns, range, survey);
        return;
    }
    if (!chapter->peak_known) {
        chapter->peak =
            summary_read_peak(outline_of(archive, index, OUTLINE_SUMMARY), survey->column);
        chapter->peak.moment_ns += chapter->shift_ns;
        chapter->peak_known = true;
    }
    if (chapter->peak.moment_ns >= first_ns)
        survey_add(survey, &chapter->peak);
}

bool archive_survey(struct archive *archive, struct survey *survey, uint64_t until_ns,
                    struct error *err)
{
    const bool same_column = strcmp(buffer_text(&archive->column), survey->column) == 0;

    survey_clear(survey);
    if (!archive->ops->list_chapters(archive, until_ns, &survey->progress, err) ||
        !archive_clip_eras(archive, err))
        return false;
    buffer_clear(&archive->column);
    buffer_puts(&archive->column, survey->column);
    for (size_t i = 0; i < archive->chapters.count; i++) {
        archive->chapters.items[i].peak_known &= same_column;
        survey_chapter(archive, i, survey);
    }
    return !archive->column.failed || error_no_memory(err);
}
