#include "countertop/frame/sum.h"

#include <inttypes.h>

#include "countertop/base/macros.h"
#include "countertop/base/string_pool.h"
#include "countertop/frame/registry.h"
#include "frame/sum_columns.h"

enum {
    UNFOLDED_THREADS = 8192,
    MAX_NOTES = 16,
};

/* A row's sums. It has fewer counts than there are events if the rest came after its last frame. */
struct account {
    struct count busy;
    VECTOR(struct count) counts; /* by slot in a narrow row, else by event */
    struct syscall_sum syscalls;
    int32_t socket;
    uint64_t frames;
};

struct cpu_account {
    struct account account;
    struct cpu_row last; /* without its row */
};

struct thread_account {
    struct account account;
    struct thread_row last; /* likewise, and with its texts in the pool */
};

/* A thread under one owner; or, with `comm` and no `tid`, a fold. */
struct owner_key {
    uint64_t start_ns;
    int32_t tid;
    uint32_t uid;
    const char *cgroup;
    const char *comm;
};

struct sum {
    struct sum_columns columns;
    struct string_pool texts;
    struct registry *registry;
    VECTOR(const char *) notes;
    struct account all, idle, unattributed;
    struct hashmap cpus, sockets, threads, folds;
    struct hashmap limits; /* by the address of the cgroup's name in the pool */
    size_t fold_above;
    const struct frame *last;
    uint64_t frames, interval_ns, gaps;
    uint64_t syscall_frames;
    bool syscalls_missed;
    bool hotplug;
    bool threads_missed;
    struct self_cost self;
};

struct sum *sum_new(void)
{
    struct sum *sum = calloc(1, sizeof *sum);

    if (!sum)
        return NULL;
    sum->cpus = HASHMAP_OF(int32_t, struct cpu_account);
    sum->sockets = HASHMAP_OF(int32_t, struct account);
    sum->threads = sum->folds = HASHMAP_OF(struct owner_key, struct thread_account);
    sum->limits = HASHMAP_OF(uintptr_t, struct cpu_limit);
    sum->fold_above = UNFOLDED_THREADS;
    sum->self.known = true;
    sum->registry = registry_new();
    if (sum->registry)
        return sum;
    sum_free(sum);
    return NULL;
}

static void free_account(struct account *account)
{
    VECTOR_FREE(&account->counts);
    syscall_sum_free(&account->syscalls);
}

/* Each value begins with an account. */
static void free_accounts(struct hashmap *map)
{
    for (size_t i = 0; i < map->count; i++)
        free_account(hashmap_value_at(map, i));
    hashmap_free(map);
}

void sum_free(struct sum *sum)
{
    if (!sum)
        return;
    sum_columns_free(&sum->columns);
    string_pool_free(&sum->texts);
    registry_free(sum->registry);
    VECTOR_FREE(&sum->notes);
    free_account(&sum->all);
    free_account(&sum->idle);
    free_account(&sum->unattributed);
    free_accounts(&sum->cpus);
    free_accounts(&sum->sockets);
    free_accounts(&sum->threads);
    free_accounts(&sum->folds);
    hashmap_free(&sum->limits);
    frame_unref(sum->last);
    free(sum);
}

static bool widen(struct account *account, size_t width)
{
    if (!VECTOR_RESERVE(&account->counts, width))
        return false;
    while (account->counts.count < width)
        account->counts.items[account->counts.count++] = (struct count){0};
    return true;
}

static bool add_row(struct sum *sum, struct account *account, const struct row *row)
{
    const struct sum_columns *columns = &sum->columns;

    if (!account || (row->counts &&
                     !widen(account, row->narrow ? columns->split_count : columns->events.count)))
        return false;
    account->socket =
        !account->frames++ || account->socket == row->socket ? row->socket : PLACE_UNKNOWN;
    count_add(&account->busy, &row->busy);
    for (size_t i = 0; row->counts && i < columns->schema->event_count; i++) {
        const size_t place = columns->places.items[i];
        const struct event_info *event = &columns->events.items[place].info;
        const struct count *part = row_count(columns->schema, row, i);

        if (part->quality == QUALITY_ABSENT || (row->narrow && event->thread_slot == NOT_SPLIT))
            continue;

        struct count *count =
            &account->counts.items[row->narrow ? (size_t)event->thread_slot : place];
        if (event->label.level)
            *count = *part;
        else
            count_add(count, part);
    }
    return syscall_sum_add(&account->syscalls, &row->syscalls, &sum->texts);
}

static bool add_cpu(struct sum *sum, const struct cpu_row *cpu)
{
    struct cpu_account *known = hashmap_put(&sum->cpus, &cpu->cpu, NULL);

    if (!known)
        return false;
    known->last = *cpu;
    return add_row(sum, &known->account, &cpu->row);
}

static bool pool_text(struct sum *sum, const char **text)
{
    *text = string_pool_intern(&sum->texts, *text);
    return *text;
}

static bool add_thread(struct sum *sum, const struct thread_row *thread)
{
    struct thread_row last = *thread;

    if (!pool_text(sum, &last.who.comm) || !pool_text(sum, &last.who.process) ||
        !pool_text(sum, &last.who.user) || !pool_text(sum, &last.who.cgroup))
        return false;

    const struct owner_key key = {last.who.start_ns, last.who.tid, last.who.uid, last.who.cgroup,
                                  last.who.tid == NO_ID ? last.who.comm : NULL};
    struct thread_account *known = hashmap_put(&sum->threads, &key, NULL);
    if (!known)
        return false;
    last.folded += known->last.folded;
    known->last = last;
    return add_row(sum, &known->account, &thread->row);
}

static bool fold_thread(struct sum *sum, size_t index)
{
    struct thread_account *thread = hashmap_value_at(&sum->threads, index);
    const struct owner_key own_key =
        *(const struct owner_key *)hashmap_key_at(&sum->threads, index);
    const struct owner_key key = {0, NO_ID, own_key.uid, own_key.cgroup, thread->last.who.comm};
    struct thread_account *fold = hashmap_put(&sum->folds, &key, NULL);

    const struct syscall_list syscalls = syscall_sum_list(&thread->account.syscalls);
    if (!fold || !widen(&fold->account, thread->account.counts.count) ||
        !syscall_sum_add(&fold->account.syscalls, &syscalls, NULL))
        return false;

    const uint64_t members = (uint64_t)fold->last.folded + MAX(thread->last.folded, 1);
    fold->last = thread->last;
    fold->last.folded = (uint32_t)MIN(members, UINT32_MAX);
    fold->last.who.tid = fold->last.who.pid = fold->last.who.cpu = NO_ID;
    fold->last.who.start_ns = 0;
    fold->last.who.process = fold->last.who.comm;
    fold->account.socket = PLACE_UNKNOWN;
    count_add(&fold->account.busy, &thread->account.busy);
    for (size_t i = 0; i < thread->account.counts.count; i++)
        count_add(&fold->account.counts.items[i], &thread->account.counts.items[i]);
    free_account(&thread->account);
    hashmap_remove(&sum->threads, &own_key);
    return true;
}

/* Those that were in the fewest frames go first. */
static bool fold_the_briefest(struct sum *sum)
{
    for (uint64_t frames = 2; sum->threads.count > UNFOLDED_THREADS / 2 && frames / 4 < sum->frames;
         frames *= 4) {
        for (size_t i = sum->threads.count; i--;) {
            const struct thread_account *thread = hashmap_value_at(&sum->threads, i);

            if (thread->last.who.exited && thread->account.frames <= frames && !fold_thread(sum, i))
                return false;
        }
    }
    sum->fold_above = MAX(2 * sum->threads.count, UNFOLDED_THREADS);
    return true;
}

static void keep_processes(struct sum *sum, const struct hashmap *accounts)
{
    for (size_t i = 0; i < accounts->count; i++)
        registry_keep(sum->registry,
                      &((const struct thread_account *)hashmap_value_at(accounts, i))->last.who);
}

static bool add_processes(struct sum *sum, const struct frame *frame)
{
    if (registry_is_crowded(sum->registry)) {
        keep_processes(sum, &sum->threads);
        keep_processes(sum, &sum->folds);
        registry_sweep(sum->registry, true);
    }
    return registry_follow(sum->registry, frame);
}

static bool add_note(struct sum *sum, const char *note)
{
    return VECTOR_FIND(known, &sum->notes, strcmp(*known, note) == 0) ||
           sum->notes.count == MAX_NOTES ||
           (pool_text(sum, &note) && VECTOR_PUSH(&sum->notes, note));
}

static bool add_limit(struct sum *sum, struct cpu_limit limit)
{
    struct cpu_limit *known =
        pool_text(sum, &limit.cgroup)
            ? hashmap_put(&sum->limits, &(uintptr_t){(uintptr_t)limit.cgroup}, NULL)
            : NULL;

    if (known) {
        limit.throttled_total_ns = limit.throttled_ns += known->throttled_ns;
        *known = limit;
    }
    return known;
}

static void add_heading(struct sum *sum, const struct frame *frame)
{
    sum->gaps += sum->last && !seq_follows(frame->seq, sum->last->seq);
    sum->frames++;
    sum->interval_ns += frame->interval_ns;
    sum->syscall_frames += frame->syscalls != QUALITY_ABSENT;
    sum->syscalls_missed |= frame->syscalls == QUALITY_ESTIMATE;
    sum->hotplug |= frame->hotplug;
    sum->threads_missed |= frame->threads_missed;
    sum->self.known &= frame->self.known;
    sum->self.cpu_ns += frame->self.cpu_ns;
    sum->self.switch_ns += frame->self.switch_ns;
    frame_unref(sum->last);
    sum->last = frame_ref(frame);
}

bool sum_add(struct sum *sum, const struct frame *frame, struct error *err)
{
    if (!sum_columns_follow(&sum->columns, frame, err))
        return false;
    add_heading(sum, frame);

    bool ok = add_row(sum, &sum->all, &frame->all) && add_row(sum, &sum->idle, &frame->idle) &&
              add_row(sum, &sum->unattributed, &frame->unattributed) && add_processes(sum, frame);
    for (size_t i = 0; ok && i < frame->note_count; i++)
        ok = add_note(sum, frame->notes[i]);
    for (size_t i = 0; ok && i < frame->limit_count; i++)
        ok = add_limit(sum, frame->limits[i]);
    for (size_t i = 0; ok && i < frame->cpu_count; i++)
        ok = add_cpu(sum, &frame->cpus[i]);
    for (size_t i = 0; ok && i < frame->socket_count; i++)
        ok = add_row(sum, hashmap_put(&sum->sockets, &frame->sockets[i].socket, NULL),
                     &frame->sockets[i]);
    for (size_t i = 0; ok && i < frame->thread_count; i++)
        FOR_EACH_STAY (stay, &frame->threads[i])
            ok = ok && ((stay != &frame->threads[i] && !thread_ran(stay)) || add_thread(sum, stay));
    return (ok && (sum->threads.count <= sum->fold_above || fold_the_briefest(sum))) ||
           error_no_memory(err);
}

static struct count settle(struct count count, bool partial)
{
    if (partial)
        count_mark_gap(&count);
    count.total = count.delta;
    count.raw_total = count.raw;
    count.total_quality = count.quality;
    return count;
}

static struct row make_row(const struct sum *sum, const struct account *account,
                           enum row_shape shape, struct frame *frame)
{
    struct row row = {.narrow = shape == ROW_NARROW};

    if (account->counts.count && !row_init(&row, shape, frame->schema, &frame->arena))
        return row;
    row.syscalls = syscall_sum_list(&account->syscalls);
    row.syscalls = syscall_list_copy(&row.syscalls, &frame->arena);
    row.socket = account->socket;
    row.busy = settle(account->busy, sum->gaps);
    for (size_t i = 0; row.counts && i < sum->columns.events.count; i++) {
        const struct sum_event *event = &sum->columns.events.items[i];
        const size_t place = row.narrow ? (size_t)event->info.thread_slot : i;
        const bool partial =
            sum->gaps || (row.narrow ? event->split_frames : event->frames) < sum->frames;

        if (place >= account->counts.count)
            continue;

        const struct count count =
            settle(account->counts.items[place], partial && !event->info.label.level);
        row.counts[place] = count;
        if (row.lifetimes)
            row.lifetimes[i] =
                (struct lifetime){count.delta, count.raw, count.enabled_ns, count.running_ns};
    }
    return row;
}

static void make_machine_rows(const struct sum *sum, struct frame *frame)
{
    frame->all = make_row(sum, &sum->all, ROW_WITH_LIFETIMES, frame);
    frame->idle = make_row(sum, &sum->idle, ROW_NARROW, frame);
    frame->unattributed = make_row(sum, &sum->unattributed, ROW_NARROW, frame);
    frame->cpus = ARENA_NEW(&frame->arena, struct cpu_row, sum->cpus.count);
    frame->sockets = ARENA_NEW(&frame->arena, struct row, sum->sockets.count);
    if (!frame->cpus || !frame->sockets)
        return;
    for (size_t i = 0; i < sum->cpus.count; i++) {
        const struct cpu_account *cpu = hashmap_value_at(&sum->cpus, i);

        frame->cpus[i] = cpu->last;
        frame->cpus[i].row = make_row(sum, &cpu->account, ROW_WITH_LIFETIMES, frame);
    }
    for (size_t i = 0; i < sum->sockets.count; i++)
        frame->sockets[i] =
            make_row(sum, hashmap_value_at(&sum->sockets, i), ROW_WITH_LIFETIMES, frame);
    frame->cpu_count = sum->cpus.count;
    frame->socket_count = sum->sockets.count;
    qsort(frame->cpus, frame->cpu_count, sizeof *frame->cpus, cpu_row_compare);
    qsort(frame->sockets, frame->socket_count, sizeof *frame->sockets, socket_row_compare);
}

static struct thread_row *make_threads(const struct sum *sum, const struct hashmap *accounts,
                                       struct frame *frame)
{
    struct arena *arena = &frame->arena;
    struct thread_row *threads = ARENA_NEW(arena, struct thread_row, accounts->count);

    for (size_t i = 0; threads && i < accounts->count; i++) {
        const struct thread_account *known = hashmap_value_at(accounts, i);
        struct thread_row *thread = &threads[i];

        *thread = known->last;
        thread->row = make_row(sum, &known->account, ROW_NARROW, frame);
        thread->by_cpu = NULL;
        thread->by_cpu_count = 0;
        identity_copy_texts(&thread->who, i ? &thread[-1].who : NULL, arena);
    }
    return threads;
}

static DEFINE_ORDER(compare_most_throttled_first, struct cpu_limit,
                    COMPARE(b->throttled_ns, a->throttled_ns));

static void make_limits(const struct sum *sum, struct frame *frame)
{
    frame->limits = ARENA_NEW(&frame->arena, struct cpu_limit, sum->limits.count);
    if (!frame->limits)
        return;
    for (size_t i = 0; i < sum->limits.count; i++) {
        frame->limits[i] = *(const struct cpu_limit *)hashmap_value_at(&sum->limits, i);
        frame->limits[i].cgroup = schema_copy_text(&frame->arena, frame->limits[i].cgroup);
    }
    qsort(frame->limits, sum->limits.count, sizeof *frame->limits, compare_most_throttled_first);
    frame->limit_count = MIN(sum->limits.count, MAX_CPU_LIMITS);
}

static void make_heading(const struct sum *sum, struct frame *frame)
{
    frame->seq = sum->last->seq;
    frame->time_ns = sum->last->time_ns;
    frame->shift_ns = sum->last->shift_ns;
    frame->interval_ns = sum->interval_ns;
    frame->key = true;
    if (sum->syscall_frames)
        frame->syscalls = sum->syscalls_missed || sum->gaps || sum->syscall_frames < sum->frames
                              ? QUALITY_ESTIMATE
                              : QUALITY_EXACT;
    frame->hotplug = sum->hotplug;
    frame->threads_missed = frame->threads_missed_in_totals = sum->threads_missed;
    frame->self = sum->self;
    for (size_t i = 0; i < frame->schema->event_count; i++) {
        const struct count *count = row_count(frame->schema, &frame->all, i);

        frame->tallies[i] = (struct tally){sum->columns.events.items[i].counted_ns,
                                           count->enabled_ns, count->running_ns};
    }
    frame->notes = ARENA_NEW(&frame->arena, const char *, sum->notes.count + 1);
    if (frame->notes && sum->gaps)
        frame->notes[frame->note_count++] = arena_printf(
            &frame->arena, "the range has %" PRIu64 " gap%s, so its sums lack a part of the time",
            sum->gaps, sum->gaps == 1 ? "" : "s");
    for (size_t i = 0; frame->notes && i < sum->notes.count; i++)
        frame->notes[frame->note_count++] = schema_copy_text(&frame->arena, sum->notes.items[i]);
}

const struct frame *sum_frame(const struct sum *sum, struct error *err)
{
    if (!sum->frames) {
        error_fail(err, "there are no frames to sum");
        return NULL;
    }

    const struct schema *schema = sum_columns_schema(&sum->columns, err);
    if (!schema)
        return NULL;

    struct frame *frame = frame_new(schema);
    schema_unref(schema);
    if (frame) {
        make_machine_rows(sum, frame);
        make_heading(sum, frame);
        make_limits(sum, frame);
        frame->threads = make_threads(sum, &sum->threads, frame);
        frame->thread_count = sum->threads.count;
        frame->resting = make_threads(sum, &sum->folds, frame);
        frame->resting_count = sum->folds.count;
    }
    if (frame && !frame->arena.failed && registry_annotate(sum->registry, frame))
        return frame;
    frame_unref(frame);
    error_no_memory(err);
    return NULL;
}
