/* From the activity to a frame's rows of threads. */
#include "sampler/publisher.h"

struct row_maker {
    const struct activity *activity;
    struct rig *rig;
    struct frame *draft;
    int32_t sources[MAX_SPLIT_EVENTS]; /* for each slot of the frame, the engine's or NOT_SPLIT */
    struct hashmap copies;             /* a text of the rig's names -> its copy in the frame */
    const char *previous_cgroup;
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
    row->socket = share->cpu == NO_ID ? PLACE_UNKNOWN : rig_socket_of(maker->rig, share->cpu);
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
    thread->row.socket = rig_socket_of(maker->rig, share->cpu);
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

static const char *copy_once(struct row_maker *maker, const char *text)
{
    const char **copy = hashmap_put(&maker->copies, (const void *)&text, NULL);

    if (copy && !*copy)
        *copy = schema_copy_text(&maker->draft->arena, text);
    return copy ? *copy : schema_copy_text(&maker->draft->arena, text);
}

static void name_thread(struct row_maker *maker, const struct thread_identity *identity,
                        struct thread_row *thread)
{
    struct arena *arena = &maker->draft->arena;

    thread->tid = identity->id.tid;
    thread->pid = identity->id.pid;
    thread->start_ns = identity->start_ns;
    thread->uid = identity->uid;
    thread->cpu = identity->cpu;
    thread->exited = identity->exited;
    thread->comm = schema_copy_text(arena, identity->comm);
    thread->process = thread->tid == thread->pid || strcmp(identity->comm, identity->process) == 0
                          ? thread->comm
                          : schema_copy_text(arena, identity->process);
    /* A thread mostly has the user and the cgroup of the one before. */
    const struct thread_row *previous = maker->draft->thread_count ? thread - 1 : NULL;

    thread->user = previous && previous->uid == thread->uid
                       ? previous->user
                       : copy_once(maker, names_user(&maker->rig->names, identity->uid));
    thread->cgroup = previous && maker->previous_cgroup == identity->cgroup
                         ? previous->cgroup
                         : copy_once(maker, identity->cgroup);
    maker->previous_cgroup = identity->cgroup;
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
        if (active->identity.id.tid == 0) {
            draft->idle = thread->row;
            *thread = (struct thread_row){0};
            continue;
        }
        name_thread(maker, &active->identity, thread);
        row_add(draft->schema, sum, &thread->row);
        if (!ledger_post(ledger, thread))
            return false;
        draft->thread_count++;
    }
    return !draft->arena.failed;
}

bool publisher_add_threads(struct publisher *publisher, struct engine_parts parts,
                           struct frame *draft, struct row *sum)
{
    struct row_maker maker = {
        .activity = parts.activity,
        .rig = parts.rig,
        .draft = draft,
        .copies = HASHMAP_OF(const char *, const char *),
    };

    for (size_t event = 0; event < parts.roster->counters.count; event++) {
        const int32_t slot = draft->schema->events[event].thread_slot;

        if (slot != NOT_SPLIT)
            maker.sources[slot] = parts.roster->counters.items[event]->filled_slot;
    }

    const bool made = row_init(sum, ROW_NARROW, draft->schema, &draft->arena) &&
                      ledger_begin(publisher->ledger) && make_rows(&maker, publisher->ledger, sum);
    hashmap_free(&maker.copies);
    return made;
}
