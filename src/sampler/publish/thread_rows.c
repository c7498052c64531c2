#include "sampler/publish/thread_rows.h"

#include "sampler/sites.h"

struct row_maker {
    const struct activity *activity;
    const struct topology *topology;
    struct identities *identities;
    struct frame *draft;
    struct syscall_sum *stray_syscalls;
    bool folding_early;
    int32_t sources[MAX_SPLIT_EVENTS]; /* for each slot of the frame, the interval's or NOT_SPLIT */
    struct site_slots sites[MAX_SPLIT_EVENTS]; /* likewise */
    uint32_t with_sites;
};

/* Fills in an absent count. */
static void fill_count(struct count *count, const struct share *share, uint32_t slot)
{
    const struct reading *reading = &share->readings[slot];

    if (share->counted >> slot & 1)
        count_set(count, reading);
    if (share->rough >> slot & 1)
        count_mark_rough(count);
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
    FOR_EACH_SLOT (slot, maker->with_sites)
        sites_add_share(&row->counts[slot], maker->sites[slot], share);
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

#define FOR_EACH_SHARE(share, maker, active)                                                       \
    for (const struct share *share = activity_share_at((maker)->activity, (active)->first_share);  \
         share; share = share->next ? activity_share_at((maker)->activity, share->next) : NULL)

/* Of the shares of one owner, or with NULL of all. */
static bool add_up_shares(const struct row_maker *maker, const struct active_thread *active,
                          const struct owner *owner, struct thread_row *thread)
{
    const struct schema *schema = maker->draft->schema;
    struct thread_share *parts =
        ARENA_NEW(&maker->draft->arena, struct thread_share, active->share_count);
    uint32_t partial = 0;

    if (!parts || !row_init(&thread->row, ROW_NARROW, schema, &maker->draft->arena))
        return false;
    /* The shares come by falling CPU. */
    thread->by_cpu = parts + active->share_count;
    FOR_EACH_SHARE (share, maker, active) {
        struct row row;

        if (owner && !owner_equal(*owner, share->owner))
            continue;
        if (!make_share_row(maker, share, &row))
            return false;
        thread->row.socket =
            !thread->by_cpu_count || thread->row.socket == row.socket ? row.socket : PLACE_UNKNOWN;
        row_add(schema, &thread->row, &row);
        partial |= share->partial;
        if (thread->by_cpu_count && thread->by_cpu->cpu == share->cpu) {
            row_add(schema, &thread->by_cpu->row, &row);
        } else {
            *--thread->by_cpu = (struct thread_share){row, share->cpu};
            thread->by_cpu_count++;
        }
    }
    for (size_t slot = 0; slot < schema->split_count; slot++)
        if (maker->sources[slot] != NOT_SPLIT && !(partial >> maker->sources[slot] & 1))
            pool_unscheduled(&thread->row.counts[slot], thread, slot);
    if (thread->by_cpu_count == 1) {
        thread->who.cpu = thread->by_cpu->cpu == NO_ID ? thread->who.cpu : thread->by_cpu->cpu;
        thread->by_cpu = NULL;
        thread->by_cpu_count = 0;
    }
    return true;
}

/* Likewise. A fold has no system calls, so those of a thread that folds early lose their owner. */
static bool add_syscalls(const struct row_maker *maker, const struct active_thread *active,
                         const struct owner *owner, struct row *row)
{
    AUTO(syscall_sum_free) struct syscall_sum sum = {0};

    if (!maker->activity->calls.count)
        return true;
    if (maker->folding_early)
        return owner || activity_sum_calls(maker->activity, active, NULL, maker->stray_syscalls);

    const bool summed = activity_sum_calls(maker->activity, active, owner, &sum);
    row->syscalls = syscall_sum_list(&sum);
    row->syscalls = syscall_list_copy(&row->syscalls, &maker->draft->arena);
    return summed;
}

static void doubt_stay(const struct schema *schema, struct row *stay, const struct row *whole)
{
    count_mark_partial(&stay->busy, 0);
    for (size_t slot = 0; slot < schema->split_count; slot++)
        /* Of nothing, each owner's part is known. */
        if (whole->counts[slot].delta || whole->counts[slot].quality == QUALITY_UNKNOWN)
            count_mark_partial(&stay->counts[slot], 0);
}

static bool add_stays(const struct row_maker *maker, const struct active_thread *active,
                      struct thread_row *thread)
{
    bool moved = false;

    FOR_EACH_SHARE (share, maker, active)
        moved |= !owner_equal(share->owner, owner_of(&thread->who));
    if (!moved)
        return true;
    thread->stays = ARENA_NEW(&maker->draft->arena, struct thread_row, active->share_count);
    if (!thread->stays)
        return false;
    FOR_EACH_SHARE (share, maker, active) {
        struct thread_row *stay = thread->stays;

        while (stay < thread->stays + thread->stay_count &&
               !owner_equal(owner_of(&stay->who), share->owner))
            stay++;
        if (stay == thread->stays + thread->stay_count) {
            thread->stay_count++;
            stay->who = thread->who;
            stay->who.uid = share->owner.uid;
            stay->who.user = identities_user(maker->identities, share->owner.uid);
            stay->who.cgroup = share->owner.cgroup;
            if (!add_up_shares(maker, active, &share->owner, stay) ||
                !add_syscalls(maker, active, &share->owner, &stay->row))
                return false;
        }
        if (share->owner_in_doubt)
            doubt_stay(maker->draft->schema, &stay->row, &thread->row);
    }
    return true;
}

static bool make_thread_counts(const struct row_maker *maker, const struct active_thread *active,
                               struct thread_row *thread)
{
    if (active->share_count == 1)
        return make_share_row(maker, activity_share_at(maker->activity, active->first_share),
                              &thread->row);
    return add_up_shares(maker, active, NULL, thread) &&
           (!active->who.tid || add_stays(maker, active, thread));
}

struct ranked {
    pid_t tid;
    uint32_t index;
};

typedef VECTOR(struct ranked) ranked_list;

static DEFINE_ORDER(compare_ranked, struct ranked,
                    COMPARE(a->tid, b->tid) ?: COMPARE(a->index, b->index));

/* The order in which they happened to run would be a tenth of a store. */
static bool order_by_id(const struct row_maker *maker, ranked_list *out)
{
    const struct hashmap *threads = &maker->activity->threads;

    if (!VECTOR_RESERVE(out, threads->count))
        return false;
    for (uint32_t i = 0; i < threads->count; i++) {
        const struct active_thread *active = hashmap_value_at(threads, i);

        if (active->folds_early == maker->folding_early)
            out->items[out->count++] = (struct ranked){active->who.tid, i};
    }
    VECTOR_SORT(out, compare_ranked);
    return true;
}

/* Each row is finished while it is still in the cache. */
static bool make_rows(struct row_maker *maker, struct ledger *ledger, struct row *sum)
{
    const struct hashmap *threads = &maker->activity->threads;
    struct frame *draft = maker->draft;
    AUTO(vector_free) ranked_list order = {0};

    if (!order_by_id(maker, &order))
        return false;
    draft->threads = ARENA_NEW(&draft->arena, struct thread_row, order.count);
    for (size_t i = 0; draft->threads && i < order.count; i++) {
        const struct active_thread *active = hashmap_value_at(threads, order.items[i].index);
        struct thread_row *thread = &draft->threads[draft->thread_count];

        thread->who = active->who;
        /* A thread mostly has the user of the one before. */
        thread->who.user = draft->thread_count && thread[-1].who.uid == thread->who.uid
                               ? thread[-1].who.user
                               : identities_user(maker->identities, thread->who.uid);
        if (!make_thread_counts(maker, active, thread) ||
            !add_syscalls(maker, active, NULL, &thread->row))
            return false;
        if (active->who.tid == 0) {
            draft->idle = thread->row;
            *thread = (struct thread_row){0};
            continue;
        }
        row_add(draft->schema, sum, &thread->row);
        if (!ledger_post(ledger, thread, draft))
            return false;
        draft->thread_count++;
    }
    return !draft->arena.failed;
}

bool thread_rows_add(struct frame *draft, const counter_list *counters,
                     const struct provider_setup *with, struct ledger *ledger, bool folding_early,
                     struct row *sum)
{
    struct row_maker maker = {&with->interval->threads,
                              &with->hardware->topology,
                              with->identities,
                              draft,
                              &with->interval->syscalls.unattributed,
                              .folding_early = folding_early};

    for (size_t event = 0; event < counters->count; event++) {
        const int32_t slot = draft->schema->events[event].thread_slot;

        if (slot == NOT_SPLIT)
            continue;
        maker.sources[slot] = slots_find(&with->interval->slots, counters->items[event]);
        maker.sites[slot] = sites_slots(&counters->items[event], with->interval);
        maker.with_sites |= counters->items[event]->more_sites ? 1U << slot : 0;
    }

    const bool made = row_init(sum, ROW_NARROW, draft->schema, &draft->arena) &&
                      ledger_begin(ledger) && make_rows(&maker, ledger, sum);
    identities_end_interval(with->identities, &draft->arena);
    return made;
}
