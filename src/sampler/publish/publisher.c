#include "sampler/publish/publisher.h"

#include "countertop/base/clock.h"
#include "countertop/frame/holdup.h"
#include "sampler/publish/schema_maker.h"
#include "sampler/publish/thread_rows.h"

enum {
    KEY_FRAME_EVERY = 60,
    KEY_FRAME_AUDITS = 64,
};

/* One event, while a frame is made. */
struct event_work {
    const struct counter_counts *counts; /* NULL if it was not enabled */
    struct count sum;                    /* of its places */
    bool reset;
};

struct maker {
    struct publisher *publisher;
    const struct provider_setup *with;
    const struct interval *interval;
    struct frame *draft;
    struct event_work *work;
    struct row threads; /* their sum */
    bool reset_busy;
    bool reset_all;
};

static void free_totals(struct publisher *publisher)
{
    for (size_t i = 0; publisher->events && i < publisher->schema->event_count; i++)
        free(publisher->events[i].places);
    free(publisher->events);
    schema_unref(publisher->schema);
}

/* Moves the counter's totals out of the publisher, and returns the slot that it had. */
static int32_t take_totals(struct publisher *publisher, struct event_totals *totals)
{
    for (size_t i = 0; publisher->schema && i < publisher->schema->event_count; i++) {
        if (publisher->events[i].counter == totals->counter) {
            *totals = publisher->events[i];
            publisher->events[i].places = NULL;
            return publisher->schema->events[i].thread_slot;
        }
    }
    totals->places = calloc((size_t)publisher->with->hardware->cpu_limit, sizeof *totals->places);
    return NOT_SPLIT;
}

/* The totals, and the ledger's slots, follow their counters into the new schema. */
static bool renew_schema(struct publisher *publisher)
{
    const counter_list *counters = &publisher->roster->counters;
    const struct schema *schema = schema_make(publisher->roster, publisher->with,
                                              publisher->command_line, publisher->delay_ns);
    struct event_totals *events = schema ? calloc(counters->count + 1, sizeof *events) : NULL;
    int32_t from[MAX_SPLIT_EVENTS];
    bool ok = true;

    if (!events) {
        schema_unref(schema);
        return false;
    }

    bool moved = !publisher->schema || schema->split_count != publisher->schema->split_count;
    for (size_t event = 0; event < counters->count; event++) {
        struct event_totals *totals = &events[event];
        const int32_t slot = schema->events[event].thread_slot;

        totals->counter = counters->items[event];

        const int32_t old_slot = take_totals(publisher, totals);
        if (slot != NOT_SPLIT) {
            from[slot] = old_slot;
            moved |= old_slot != slot;
        }
        if (old_slot == NOT_SPLIT) {
            /* What it counted before it was split belongs to no thread. */
            totals->idle = (struct balance){0};
            totals->unattributed = totals->all.balance;
            totals->threads_incomplete =
                publisher->schema && (totals->tally.counted_ns ||
                                      interval_counts(publisher->with->interval, totals->counter));
        }
        ok = ok && totals->places;
    }
    free_totals(publisher);
    publisher->schema = schema;
    publisher->events = events;

    struct ledger *early = publisher->early_folds.ledger;
    return ok && (!moved || (ledger_rearrange(publisher->ledger, from, schema->split_count) &&
                             (!early || ledger_rearrange(early, from, schema->split_count))));
}

bool publisher_start(struct publisher *publisher)
{
    publisher->ledger = ledger_new();
    publisher->cpus_busy =
        calloc((size_t)publisher->with->hardware->cpu_limit, sizeof *publisher->cpus_busy);
    if (publisher->ledger)
        publisher->with->identities->processes.registry = ledger_registry(publisher->ledger);
    return publisher->ledger && publisher->cpus_busy && renew_schema(publisher);
}

void publisher_free(struct publisher *publisher)
{
    free_totals(publisher);
    free(publisher->cpus_busy);
    ledger_free(publisher->ledger);
    ledger_free(publisher->early_folds.ledger);
}

bool publisher_fold_early(struct publisher *publisher)
{
    return early_folds_take(&publisher->early_folds, publisher->schema,
                            &publisher->roster->counters, publisher->with, publisher->ledger);
}

/* Returns `now` with its totals. */
static struct count settle(struct balance *balance, struct count now, bool reset)
{
    count_post(&now, balance);
    if (reset) {
        count_reset(&now);
        balance_reset(balance);
    }
    return now;
}

static void settle_event(const struct maker *maker, struct row *row, size_t event,
                         struct row_totals *totals, struct count now)
{
    struct lifetime *lifetime = &totals->lifetime;

    if (maker->draft->schema->events[event].label.level && now.quality != QUALITY_ABSENT)
        *totals = (struct row_totals){0};
    lifetime->count += now.delta;
    lifetime->raw += now.raw;
    lifetime->enabled_ns += now.enabled_ns;
    lifetime->running_ns += now.running_ns;
    row->counts[event] = settle(&totals->balance, now, maker->work[event].reset);
    row->lifetimes[event] = *lifetime;
}

/* Adds only the interval: each row keeps totals of its own. */
static void add_interval(struct count *sum, struct count part)
{
    part.total = part.raw_total = 0;
    part.total_quality = QUALITY_ABSENT;
    count_add(sum, &part);
}

static struct count count_at(const struct event_work *work, int place)
{
    struct place_count found = work->counts ? work->counts->places[place] : (struct place_count){0};

    if (found.spoilt) {
        found.count.delta = found.count.raw = found.count.running_ns = 0;
        found.count.quality = QUALITY_UNKNOWN;
    }
    return found.count;
}

/* Makes a row of the events of one kind at one place. */
static bool fill_place(const struct maker *maker, struct row *row, int place, bool shared)
{
    const struct schema *schema = maker->draft->schema;

    if (!row_init(row, ROW_WITH_LIFETIMES, schema, &maker->draft->arena))
        return false;
    for (size_t event = 0; event < schema->event_count; event++) {
        if (schema->events[event].label.shared != shared)
            continue;

        struct count count = count_at(&maker->work[event], place);
        if (maker->interval->scope_in_doubt && !shared)
            count_mark_gap(&count);
        add_interval(&maker->work[event].sum, count);
        settle_event(maker, row, event, &maker->publisher->events[event].places[place], count);
    }
    return true;
}

static bool add_cpu_row(const struct maker *maker, const struct cpu_place *place)
{
    const struct hardware *hardware = maker->with->hardware;
    struct cpu_counts cpu = maker->interval->cpus[place->cpu];
    struct cpu_row *row = &maker->draft->cpus[maker->draft->cpu_count++];

    row->cpu = place->cpu;
    row->online = cpuset_has(&hardware->online, place->cpu);
    row->offline_since_ns = hardware->offline_since_ns[place->cpu];
    if (maker->with->engine->on_cpus && !fill_place(maker, &row->row, place->cpu, false))
        return false;
    if (cpu.was_online && (cpu.busy.quality == QUALITY_ABSENT ||
                           (maker->interval->scope_in_doubt && maker->with->engine->tracer)))
        count_mark_partial(&cpu.busy, 0);
    row->row.socket = place->socket;
    row->row.busy = settle(&maker->publisher->cpus_busy[place->cpu], cpu.busy, maker->reset_busy);
    return true;
}

static bool add_cpu_rows(const struct maker *maker)
{
    const struct topology *topology = &maker->with->hardware->topology;

    maker->draft->cpus = ARENA_NEW(&maker->draft->arena, struct cpu_row, topology->count);
    for (size_t i = 0; maker->draft->cpus && i < topology->count; i++)
        if (topology->cpus[i].cpu < maker->with->hardware->cpu_limit &&
            scope_has_cpu(maker->with->scope, topology->cpus[i].cpu) &&
            !add_cpu_row(maker, &topology->cpus[i]))
            return false;
    return maker->draft->cpus;
}

static bool add_socket_rows(const struct maker *maker)
{
    const struct hardware *hardware = maker->with->hardware;
    struct frame *draft = maker->draft;
    struct cpuset places = {0};

    for (size_t event = 0; event < draft->schema->event_count; event++)
        for (int place = 0;
             draft->schema->events[event].label.shared && place < hardware->cpu_limit; place++)
            if (count_at(&maker->work[event], place).quality != QUALITY_ABSENT ||
                maker->publisher->events[event].places[place].balance.quality != QUALITY_ABSENT)
                cpuset_add(&places, place);
    draft->sockets = ARENA_NEW(&draft->arena, struct row, cpuset_count(&places));
    if (!draft->sockets)
        return false;
    CPUSET_FOR_EACH (place, &places) {
        struct row *row = &draft->sockets[draft->socket_count++];

        if (!fill_place(maker, row, place, true))
            return false;
        row->socket = topology_socket_of(&hardware->topology, place);
    }
    qsort(draft->sockets, draft->socket_count, sizeof *draft->sockets, socket_row_compare);
    return true;
}

static bool may_have_missed_threads(const struct maker *maker)
{
    const struct interval *interval = maker->interval;
    const uint64_t seen_ns = maker->threads.busy.delta;
    const uint64_t whole_ns = interval->whole_busy.delta;

    /* Had nothing in the scope run, nothing could have been born there. The scope's own clock was
     * read last, and so is a little ahead. */
    return interval->threads_missing ||
           (interval->threads_born && (maker->draft->thread_count || whole_ns)) ||
           whole_ns > seen_ns + seen_ns / 50 + NS_PER_MS;
}

static struct count sum_of_threads(const struct maker *maker, const struct count *sum)
{
    struct count count = count_exact(0, 0);

    add_interval(&count, *sum);
    if (maker->draft->threads_missed)
        count_mark_partial(&count, 0);
    return count;
}

static struct count whole_busy(const struct maker *maker)
{
    struct count busy = maker->interval->whole_busy;

    if (maker->with->engine->tracer || maker->with->scope->kind == SCOPE_SYSTEM)
        for (size_t i = 0; i < maker->draft->cpu_count; i++)
            add_interval(&busy, maker->draft->cpus[i].row.busy);
    else if (busy.quality == QUALITY_ABSENT)
        busy = sum_of_threads(maker, &maker->threads.busy);
    return busy;
}

static struct count whole_count(const struct maker *maker, size_t event)
{
    const struct event_work *work = &maker->work[event];
    struct count count = work->sum;

    if (!work->counts)
        return count;
    if (work->counts->rows & ROWS_SCOPE)
        count = work->counts->whole;
    else if (work->counts->rows == ROWS_THREADS)
        count = sum_of_threads(maker, row_count(maker->draft->schema, &maker->threads, event));
    if (count.quality == QUALITY_ABSENT)
        count_mark_partial(&count, maker->interval->length_ns);
    return count;
}

static bool fill_all(const struct maker *maker)
{
    struct frame *draft = maker->draft;

    if (!row_init(&draft->all, ROW_WITH_LIFETIMES, draft->schema, &draft->arena))
        return false;
    draft->threads_missed = may_have_missed_threads(maker);
    draft->threads_missed_in_totals = maker->publisher->threads_missed =
        (maker->publisher->threads_missed || draft->threads_missed) && !maker->reset_all;
    draft->all.busy = settle(&maker->publisher->busy, whole_busy(maker), maker->reset_busy);
    for (size_t event = 0; event < draft->schema->event_count; event++) {
        struct event_totals *totals = &maker->publisher->events[event];
        const struct count count = whole_count(maker, event);

        settle_event(maker, &draft->all, event, &totals->all, count);
        totals->tally.counted_ns += maker->work[event].counts ? maker->interval->length_ns : 0;
        totals->tally.enabled_ns += count.enabled_ns;
        totals->tally.running_ns += count.running_ns;
        if (maker->work[event].reset)
            totals->tally = (struct tally){0};
        draft->tallies[event] = totals->tally;
    }
    return true;
}

static uint64_t excess(uint64_t whole, uint64_t one, uint64_t other)
{
    return whole - MIN(whole, one + other);
}

static struct count remainder_of(const struct count *all, const struct count *threads,
                                 const struct count *idle)
{
    const struct reading rest = {
        excess(all->raw, threads->raw, idle->raw),
        excess(all->enabled_ns, threads->enabled_ns, idle->enabled_ns),
        excess(all->running_ns, threads->running_ns, idle->running_ns),
    };

    if (!quality_has_value(all->quality))
        return (struct count){.quality = all->quality};
    /* What fell in the budget's pauses is already in the threads' estimates. */
    if (rest.value && rest.running_ns > rest.enabled_ns)
        return (struct count){.delta = excess(all->delta, threads->delta, idle->delta),
                              .raw = rest.value,
                              .enabled_ns = rest.enabled_ns,
                              .running_ns = rest.enabled_ns,
                              .quality = QUALITY_ESTIMATE};

    struct count count =
        rest.value && rest.running_ns ? count_scale(rest) : count_exact(rest.value, 0);
    if (rest.value && all->quality == QUALITY_ESTIMATE)
        count_mark_rough(&count);
    return count;
}

/* The tracer sums each CPU apart from the threads' entries, so the rest is what found no entry. */
static bool fill_remainders(const struct maker *maker)
{
    struct frame *draft = maker->draft;
    struct row *idle = &draft->idle;
    struct row *rest = &draft->unattributed;

    if ((!idle->counts && !row_init(idle, ROW_NARROW, draft->schema, &draft->arena)) ||
        !row_init(rest, ROW_NARROW, draft->schema, &draft->arena))
        return false;

    struct count *idle_counts = idle->counts;
    idle->socket = PLACE_UNKNOWN;
    idle->busy =
        settle(&maker->publisher->idle_busy, count_exact(idle->busy.delta, 0), maker->reset_busy);
    rest->busy = settle(&maker->publisher->unattributed_busy,
                        count_exact(excess(draft->all.busy.delta, maker->threads.busy.delta, 0), 0),
                        maker->reset_busy);
    for (size_t event = 0; event < draft->schema->event_count; event++) {
        struct event_totals *totals = &maker->publisher->events[event];
        const struct count *all = &draft->all.counts[event];
        const int32_t slot = draft->schema->events[event].thread_slot;
        const bool reset = maker->work[event].reset;

        if (slot == NOT_SPLIT)
            continue;
        if (idle_counts[slot].quality == QUALITY_ABSENT && quality_has_value(all->quality))
            idle_counts[slot] = count_exact(0, 0);
        if (maker->interval->turns_lost && all->quality != QUALITY_ABSENT)
            count_mark_partial(&idle_counts[slot], 0);
        rest->counts[slot] =
            settle(&totals->unattributed,
                   remainder_of(all, &maker->threads.counts[slot], &idle_counts[slot]), reset);
        idle_counts[slot] = settle(&totals->idle, idle_counts[slot], reset);
    }
    return true;
}

static bool fill_syscalls(const struct maker *maker)
{
    const struct interval_syscalls *syscalls = &maker->interval->syscalls;
    const struct syscall_list all = syscall_sum_list(&syscalls->all);
    const struct syscall_list rest = syscall_sum_list(&syscalls->unattributed);
    struct frame *draft = maker->draft;

    draft->syscalls = syscalls->quality != QUALITY_ABSENT && maker->interval->scope_in_doubt
                          ? QUALITY_ESTIMATE
                          : syscalls->quality;
    draft->all.syscalls = syscall_list_copy(&all, &draft->arena);
    draft->unattributed.syscalls = syscall_list_copy(&rest, &draft->arena);
    return !draft->arena.failed;
}

/* On the thread's row and on each of its stays. */
static void alter_counts(struct thread_row *threads, size_t count, int32_t slot,
                         void (*alter)(struct count *))
{
    for (struct thread_row *thread = threads; count--; thread++) {
        for (size_t i = 0; i <= thread->stay_count; i++) {
            struct row *row = i ? &thread->stays[i - 1].row : &thread->row;

            alter(slot == LEDGER_BUSY ? &row->busy : &row->counts[slot]);
        }
    }
}

static void mark_lost_turns(const struct maker *maker)
{
    const struct frame *draft = maker->draft;

    maker->publisher->threads_busy_incomplete = true;
    alter_counts(draft->threads, draft->thread_count, LEDGER_BUSY, count_mark_gap);
    for (size_t event = 0; event < draft->schema->event_count; event++) {
        const int32_t slot = draft->schema->events[event].thread_slot;

        if (slot == NOT_SPLIT || !maker->work[event].counts)
            continue;
        maker->publisher->events[event].threads_incomplete = true;
        alter_counts(draft->threads, draft->thread_count, slot, count_mark_gap);
    }
}

static void reset_slot(const struct maker *maker, int32_t slot)
{
    ledger_reset(maker->publisher->ledger, slot);
    alter_counts(maker->draft->threads, maker->draft->thread_count, slot, count_reset);
}

static void reset_threads(const struct maker *maker)
{
    const struct schema *schema = maker->draft->schema;

    if (maker->reset_all)
        ledger_forget_the_past(maker->publisher->ledger);
    if (maker->reset_busy) {
        maker->publisher->threads_busy_incomplete = false;
        reset_slot(maker, LEDGER_BUSY);
    }
    for (size_t event = 0; event < schema->event_count; event++) {
        if (maker->work[event].reset && schema->events[event].thread_slot != NOT_SPLIT) {
            maker->publisher->events[event].threads_incomplete = false;
            reset_slot(maker, schema->events[event].thread_slot);
        }
    }
}

static void mark_incomplete_totals(const struct publisher *publisher, struct thread_row *threads,
                                   size_t count)
{
    if (publisher->threads_busy_incomplete)
        alter_counts(threads, count, LEDGER_BUSY, count_mark_total_partial);
    for (size_t event = 0; event < publisher->schema->event_count; event++) {
        const int32_t slot = publisher->schema->events[event].thread_slot;

        if (publisher->events[event].threads_incomplete && slot != NOT_SPLIT)
            alter_counts(threads, count, slot, count_mark_total_partial);
    }
}

static bool is_alive(const struct thread_identity *thread, const void *kernel)
{
    return ((const struct kernel *)kernel)
        ->thread_exists((struct task_id){thread->pid, thread->tid});
}

static bool add_processes(const struct maker *maker, bool key)
{
    struct identities *identities = maker->with->identities;
    struct ledger *ledger = maker->publisher->ledger;
    struct registry *registry = ledger_registry(ledger);
    const bool added = processes_update(&identities->processes, maker->draft) &&
                       containers_update(&identities->containers, maker->draft, registry) &&
                       registry_annotate(registry, maker->draft);

    ledger_tidy(ledger, key);
    return added;
}

static bool finish_threads(const struct maker *maker, bool key)
{
    struct ledger *ledger = maker->publisher->ledger;
    struct frame *draft = maker->draft;

    if (maker->interval->turns_lost)
        mark_lost_turns(maker);
    reset_threads(maker);
    if (!add_processes(maker, key) || (key && !ledger_add_resting(ledger, draft)))
        return false;
    mark_incomplete_totals(maker->publisher, draft->threads, draft->thread_count);
    mark_incomplete_totals(maker->publisher, draft->resting, draft->resting_count);
    mark_incomplete_totals(maker->publisher, draft->branches, draft->branch_count);
    /* Asking after more threads than could have ended unnoticed keeps the ledger bounded. */
    ledger_audit(ledger,
                 (key ? KEY_FRAME_AUDITS : 0) +
                     (maker->interval->exits_missed ? 2 * draft->thread_count : 0),
                 is_alive, maker->with->kernel);
    return true;
}

static bool add_holdups(const struct maker *maker)
{
    const struct interval *interval = maker->interval;
    struct frame *draft = maker->draft;
    const int event = schema_find_figure(draft->schema, FIGURE_THROTTLED_TIME);

    draft->limits = ARENA_NEW(&draft->arena, struct cpu_limit, interval->limits.count);
    draft->holdups = ARENA_NEW(&draft->arena, struct holdup, interval->holdups.count);
    if (draft->arena.failed)
        return false;
    VECTOR_FOR_EACH (item, &interval->limits) {
        struct cpu_limit *limit = &draft->limits[draft->limit_count++];

        if (event >= 0 && maker->work[event].reset)
            *item->total_ns = 0;
        *limit = item->limit;
        limit->cgroup = schema_copy_text(&draft->arena, limit->cgroup);
        limit->throttled_total_ns = *item->total_ns;
    }
    VECTOR_FOR_EACH (holdup, &interval->holdups)
        draft->holdups[draft->holdup_count++] = holdup_copy(&draft->arena, holdup);
    return !draft->arena.failed;
}

static bool add_notes(const struct maker *maker)
{
    const struct buffer *remarks = &maker->publisher->roster->remarks;
    struct frame *draft = maker->draft;
    size_t room = NOTE_TOPIC_COUNT;

    for (size_t at = 0; at < remarks->length; at += strlen(remarks->data + at) + 1)
        room++;
    draft->notes = ARENA_NEW(&draft->arena, const char *, room);
    for (enum note_topic topic = 0; draft->notes && topic < NOTE_TOPIC_COUNT; topic++) {
        const char *line = maker->with->notes->lines[topic];

        if (*line)
            draft->notes[draft->note_count++] = schema_copy_text(&draft->arena, line);
        for (size_t at = 0; topic == NOTE_ENGINE && at < remarks->length;
             at += strlen(remarks->data + at) + 1)
            draft->notes[draft->note_count++] = schema_copy_text(&draft->arena, remarks->data + at);
    }
    return !draft->arena.failed;
}

static bool begin_frame(struct maker *maker, const struct change *change)
{
    struct publisher *publisher = maker->publisher;
    struct frame *draft = maker->draft;
    const counter_list *counters = &publisher->roster->counters;
    const bool resets = change->kind == COMMAND_RESET;

    maker->reset_all = resets && change->target.all;
    maker->reset_busy =
        resets && target_has(draft->schema, &change->target, (struct column){COLUMN_BUSY, 0});
    maker->work = calloc(counters->count + 1, sizeof *maker->work);
    for (size_t event = 0; maker->work && event < counters->count; event++) {
        maker->work[event].counts = interval_counts(maker->interval, counters->items[event]);
        maker->work[event].reset =
            resets && counters_have(&change->counters, counters->items[event]);
    }
    publisher->hotplug = (publisher->hotplug || maker->interval->hotplug) && !maker->reset_all;
    draft->seq = ++publisher->seq;
    draft->time_ns = clock_wall_ns();
    draft->interval_ns = maker->interval->length_ns;
    draft->hotplug = publisher->hotplug;
    draft->self = maker->interval->self;
    return maker->work;
}

const struct frame *publisher_make_frame(struct publisher *publisher,
                                         const struct interval *interval,
                                         const struct change *change)
{
    const bool new_schema =
        change_edits_roster(change) || change->delay_ns || interval->topology_changed;
    const bool key = new_schema || publisher->early_folds.ledger || change->kind != COMMAND_READ ||
                     !publisher->seq || (publisher->seq + 1) % KEY_FRAME_EVERY == 0;

    publisher->delay_ns = change->delay_ns ?: publisher->delay_ns;
    if (new_schema && !renew_schema(publisher))
        return NULL;

    struct maker maker = {publisher, publisher->with, interval,
                          .draft = frame_new(publisher->schema)};
    const bool made = maker.draft && begin_frame(&maker, change) &&
                      thread_rows_add(maker.draft, &publisher->roster->counters, maker.with,
                                      publisher->ledger, false, &maker.threads) &&
                      early_folds_publish(&publisher->early_folds, maker.draft, publisher->ledger,
                                          &maker.threads) &&
                      add_cpu_rows(&maker) && add_socket_rows(&maker) && fill_all(&maker) &&
                      (!maker.with->engine->tracer || fill_remainders(&maker)) &&
                      fill_syscalls(&maker) && finish_threads(&maker, key) && add_holdups(&maker) &&
                      add_notes(&maker);

    free(maker.work);
    if (made)
        return maker.draft;
    frame_unref(maker.draft);
    return NULL;
}
