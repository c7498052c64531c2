#include "sampler/publish/early_folds.h"

#include "countertop/base/clock.h"
#include "sampler/publish/thread_rows.h"

/* A thread's part on another CPU can come with the next collection. */
#define STRAGGLING_NS (10 * NS_PER_MS)

enum {
    UNFOLDED_THREADS = 16384
};

static bool open_ledger(struct early_folds *folds, const struct schema *schema)
{
    return folds->ledger || ((folds->ledger = ledger_new()) &&
                             ledger_rearrange(folds->ledger, NULL, schema->split_count));
}

bool early_folds_take(struct early_folds *folds, const struct schema *schema,
                      const counter_list *counters, const struct provider_setup *with,
                      const struct ledger *known)
{
    struct activity *activity = &with->interval->threads;
    const uint64_t now_ns = with->kernel->now_ns();

    if (activity->threads.count < UNFOLDED_THREADS + 2 * folds->threads_left)
        return true;
    for (size_t i = 0; i < activity->threads.count; i++) {
        struct active_thread *thread = hashmap_value_at(&activity->threads, i);

        thread->folds_early = thread->who.exited && thread->described_at + STRAGGLING_NS < now_ns &&
                              !ledger_knows(known, &thread->who);
    }

    struct frame *scratch = frame_new(schema);
    struct row sum;
    /* The exited wait two rounds to be folded. */
    const bool ok = scratch && open_ledger(folds, schema) &&
                    thread_rows_add(scratch, counters, with, folds->ledger, true, &sum) &&
                    ledger_begin(folds->ledger) && ledger_begin(folds->ledger) &&
                    activity_compact(activity, &with->identities->texts.arena);

    frame_unref(scratch);
    folds->threads_left = activity->threads.count;
    return ok;
}

static struct count as_interval(const struct count *totals, uint64_t busy_ns)
{
    const double coverage = totals->total ? (double)totals->raw_total / (double)totals->total : 1;

    if (!quality_has_value(totals->total_quality))
        return (struct count){.quality = totals->total_quality};
    return (struct count){totals->total, totals->raw_total, busy_ns,
                          (uint64_t)((double)busy_ns * coverage), .quality = totals->total_quality};
}

static void make_interval(struct row *row, size_t width)
{
    for (size_t slot = 0; slot < width; slot++)
        row->counts[slot] = as_interval(&row->counts[slot], row->busy.total);
    row->busy = as_interval(&row->busy, 0);
}

static bool publish(const struct ledger *early, struct frame *draft, struct ledger *ledger,
                    struct row *sum)
{
    if (!ledger_add_resting(early, draft))
        return false;

    struct thread_row *threads =
        ARENA_NEW(&draft->arena, struct thread_row, draft->thread_count + draft->resting_count);
    if (!threads)
        return false;
    draft->threads = memcpy(threads, draft->threads, draft->thread_count * sizeof *threads);
    for (size_t i = 0; i < draft->resting_count; i++) {
        struct thread_row *fold = &threads[draft->thread_count++];

        *fold = draft->resting[i];
        make_interval(&fold->row, draft->schema->split_count);
        for (size_t stay = 0; stay < fold->stay_count; stay++)
            make_interval(&fold->stays[stay].row, draft->schema->split_count);
        row_add(draft->schema, sum, &fold->row);
        if (!ledger_post(ledger, fold, draft))
            return false;
    }
    draft->key = false;
    draft->resting_count = draft->branch_count = 0;
    return true;
}

bool early_folds_publish(struct early_folds *folds, struct frame *draft, struct ledger *ledger,
                         struct row *sum)
{
    const bool ok = !folds->ledger || publish(folds->ledger, draft, ledger, sum);

    ledger_free(folds->ledger);
    *folds = (struct early_folds){0};
    return ok;
}
