#include "countertop/frame/abridge.h"

#include <inttypes.h>
#include <string.h>

#include "countertop/frame/listing.h"
#include "countertop/frame/registry.h"

static const char threads_note[] =
    "a frame was too large to be read back, so its least busy threads are summed in (others): "
    "count fewer events, or shorten the delay";
static const char cpus_note[] =
    "a frame was too large to be read back, so it has no rows for CPUs: count fewer events";

static const char other_threads[] = "(others)";

/* Takes over the draft, and borrows the note. */
static const struct frame *finish_with_note(struct frame *draft, const char *note)
{
    const char **notes = ARENA_NEW(&draft->arena, const char *, draft->note_count + 1);
    size_t count = 1;

    if (draft->arena.failed) {
        frame_unref(draft);
        return NULL;
    }
    notes[0] = note;
    for (size_t i = 0; i < draft->note_count; i++)
        if (draft->notes[i] != note)
            notes[count++] = draft->notes[i];
    draft->notes = notes;
    draft->note_count = count;
    return draft;
}

const struct frame *frame_after_gap(const struct ledger *ledger, const struct frame *frame,
                                    uint64_t missing, const char *reason)
{
    const struct frame *whole = ledger_complete(ledger, frame);
    struct frame *draft = whole ? frame_borrow(whole) : NULL;

    frame_unref(whole);
    if (!draft)
        return NULL;

    const char *note =
        arena_printf(&draft->arena, "%" PRIu64 " %s missing before frame %" PRIu64 ": %s", missing,
                     missing == 1 ? "frame is" : "frames are", frame->seq, reason);
    return finish_with_note(draft, schema_copy_text(&draft->arena, note));
}

static bool ran(const struct frame *frame, const struct thread_row *thread)
{
    return (uintptr_t)thread - (uintptr_t)frame->threads < frame->thread_count * sizeof *thread;
}

/* A reader that follows on may hold a part of these totals under the threads' own names. */
static void doubt_totals(const struct schema *schema, struct row *row)
{
    count_mark_total_partial(&row->busy);
    for (size_t slot = 0; slot < schema->split_count; slot++)
        count_mark_total_partial(&row->counts[slot]);
}

static void keep_busiest(struct frame *draft, const struct listing *listing)
{
    const struct frame *frame = draft->basis;
    struct thread_row others = {
        .who.tid = NO_ID,
        .who.pid = NO_ID,
        .who.uid = (uint32_t)NO_ID,
        .who.cpu = NO_ID,
        .who.comm = other_threads,
        .who.process = other_threads,
        .who.user = "",
        .who.cgroup = "",
        .who.exited = true,
    };
    bool others_ran = false;

    draft->threads = ARENA_NEW(&draft->arena, struct thread_row, listing->count + 1);
    draft->resting = ARENA_NEW(&draft->arena, struct thread_row, listing->count + 1);
    draft->thread_count = draft->resting_count = draft->branch_count = 0;
    if (!row_init(&others.row, ROW_NARROW, frame->schema, &draft->arena) || draft->arena.failed)
        return;
    for (size_t i = 0; i < listing->matched; i++) {
        const struct thread_row *thread = listing->entries[i].thread;

        if (i >= listing->count ||
            (thread->folded && strcmp(thread->who.comm, other_threads) == 0)) {
            row_add(frame->schema, &others.row, &thread->row);
            syscall_list_join(&others.row.syscalls, &thread->row.syscalls, &draft->arena);
            others.folded += MAX(thread->folded, 1);
            others.who.exited &= thread->who.exited;
            others_ran |= ran(frame, thread);
        } else if (ran(frame, thread)) {
            draft->threads[draft->thread_count++] = *thread;
        } else {
            draft->resting[draft->resting_count++] = *thread;
        }
    }
    others.row.syscalls = syscall_list_copy(&others.row.syscalls, &draft->arena);
    doubt_totals(frame->schema, &others.row);
    if (others_ran)
        draft->threads[draft->thread_count++] = others;
    else if (others.folded)
        draft->resting[draft->resting_count++] = others;
}

static void keep_their_processes(struct frame *draft)
{
    struct registry *registry = registry_new();

    if (!registry || !registry_follow(registry, draft->basis) ||
        !registry_annotate(registry, draft))
        draft->arena.failed = true;
    for (size_t i = 0; !draft->arena.failed && i < draft->process_count; i++)
        draft->processes[i].news = true;
    registry_free(registry);
}

const struct frame *frame_halve(const struct frame *frame)
{
    const size_t rows = frame->thread_count + frame->resting_count;
    const struct thread_query query = {
        .order = {.column.kind = COLUMN_BUSY, .basis.totals = true, .limit = MAX(rows / 2, 1)},
    };
    struct frame *draft = frame_borrow(frame);
    struct listing listing;

    if (!draft)
        return NULL;
    if (frame->cpu_count * frame->schema->event_count > rows * (frame->schema->split_count + 1)) {
        draft->cpu_count = 0;
        return finish_with_note(draft, cpus_note);
    }
    if (listing_of_threads(frame, &query, &draft->arena, &listing))
        keep_busiest(draft, &listing);
    keep_their_processes(draft);
    return finish_with_note(draft, threads_note);
}
