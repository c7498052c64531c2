#include "sampler/publish/thread_rows.h"

struct row_maker {
    const struct activity *activity;
    const struct topology *topology;
    struct identities *identities;
    struct frame *draft;
    int32_t sources[MAX_SPLIT_EVENTS]; /* for each slot of the frame, the interval's or NOT_SPLIT */
};

/* Fills in an absent count. */
static void fill_count(struct count *count, const struct share *share, uint32_t slot)
{
    const struct reading *reading = &share->readings[slot];

    if (share->counted >> slot & 1)
        count_set(count, reading);
    if (share->partial >> slot & 1)
        count_mark_partial(count, share->busy_ns - MIN(share->busy_ns, reading->enabled_ns));
}

static bool make_share_row(const struct row_maker *maker, const struct share *share,
                           struct row *row)
{
    if (!row_init(row, ROW_NARROW, maker->draft->schema, &maker->draft->arena))
        return false;
    row->socket =
        share->cpu == NO_ID ? PLACE_UNKNOWN : topology_socket_of(maker->topology, share->cpu);
    row->busy = count_exact(share->busy_ns, 0);
    if (share->busy_partial)
        count_mark_partial(&row->busy, 0);
    for (size_t slot = 0; slot < maker->draft->schema->split_count; slot++)
        if (maker->sources[slot] != NOT_SPLIT)
            fill_count(&row->counts[slot], share, (uint32_t)maker->sources[slot]);
    return true;
}

/* A brief stay on one CPU may fall wholly between a multiplexed counter's turns. The thread's other
 * CPUs then speak for that time too. */
static void pool_unscheduled(struct count *count, const struct thread_row *thread, size_t slot)
{
    for (size_t i = 0; i < thread->by_cpu_count && count->running_ns; i++) {
        if (thread->by_cpu[i].row.counts[slot].quality == QUALITY_UNKNOWN) {
            *count =
                count_scale((struct reading){count->raw, count->enabled_ns, count->running_ns});
            return;
        }
    }
}

static bool make_thread_counts(const struct row_maker *maker, const struct active_thread *active,
                               struct thread_row *thread)
{
    const struct schema *schema = maker->draft->schema;
    const struct share *share = activity_share_at(maker->activity, active->first_share);
    uint32_t partial = 0;

    if (active->share_count == 1)
        return make_share_row(maker, share, &thread->row);

    thread->by_cpu = ARENA_NEW(&maker->draft->arena, struct thread_share, active->share_count);
    if (!thread->by_cpu || !row_init(&thread->row, ROW_NARROW, schema, &maker->draft->arena))
        return false;
    thread->by_cpu_count = active->share_count;
    thread->row.socket = topology_socket_of(maker->topology, share->cpu);
    for (uint32_t number = active->first_share, i = active->share_count; i--;
         number = share->next) {
        struct thread_share *part = &thread->by_cpu[i];

        share = activity_share_at(maker->activity, number);
        part->cpu = share->cpu;
        if (!make_share_row(maker, share, &part->row))
            return false;
        row_add(schema, &thread->row, &part->row);
        if (thread->row.socket != part->row.socket)
            thread->row.socket = PLACE_UNKNOWN;
        partial |= share->partial;
    }
    for (size_t slot = 0; slot < schema->split_count; slot++)
        if (maker->sources[slot] != NOT_SPLIT && !(partial >> maker->sources[slot] & 1))
            pool_unscheduled(&thread->row.counts[slot], thread, slot);
    return true;
}

/* Each row is finished while it is still in the cache. */
static bool make_rows(struct row_maker *maker, struct ledger *ledger, struct row *sum)
{
    const struct hashmap *threads = &maker->activity->threads;
    struct frame *draft = maker->draft;

    draft->threads = ARENA_NEW(&draft->arena, struct thread_row, threads->count);
    for (size_t i = 0; draft->threads && i < threads->count; i++) {
        const struct active_thread *active = hashmap_value_at(threads, i);
        struct thread_row *thread = &draft->threads[draft->thread_count];

        if (!make_thread_counts(maker, active, thread))
            return false;
        if (active->who.tid == 0) {
            draft->idle = thread->row;
            *thread = (struct thread_row){0};
            continue;
        }
        thread->who = active->who;
        /* A thread mostly has the user of the one before. */
        thread->who.user = draft->thread_count && thread[-1].who.uid == thread->who.uid
                               ? thread[-1].who.user
                               : identities_user(maker->identities, thread->who.uid);
        row_add(draft->schema, sum, &thread->row);
        if (!ledger_post(ledger, thread))
            return false;
        draft->thread_count++;
    }
    return !draft->arena.failed;
}

bool thread_rows_add(struct frame *draft, const counter_list *counters,
                     const struct provider_setup *with, struct ledger *ledger, struct row *sum)
{
    struct row_maker maker = {&with->interval->threads, &with->hardware->topology, with->identities,
                              .draft = draft};

    for (size_t event = 0; event < counters->count; event++) {
        const int32_t slot = draft->schema->events[event].thread_slot;

        if (slot != NOT_SPLIT)
            maker.sources[slot] = slots_find(&with->interval->slots, counters->items[event]);
    }

    const bool made = row_init(sum, ROW_NARROW, draft->schema, &draft->arena) &&
                      ledger_begin(ledger) && make_rows(&maker, ledger, sum);
    identities_end_interval(with->identities, &draft->arena);
    return made;
}
