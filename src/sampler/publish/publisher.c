#include "sampler/publish/publisher.h"

#include "countertop/base/clock.h"
#include "countertop/frame/holdup.h"
#include "sampler/publish/schema_maker.h"
#include "sampler/publish/thread_rows.h"

enum {
    KEY_FRAME_EVERY = 60,
    KEY_FRAME_AUDITS = 64,
};

static void free_totals(struct publisher *publisher)
{
    for (size_t i = 0; publisher->schema && i < publisher->schema->event_count; i++)
        free(publisher->totals.events[i].places);
    free(publisher->totals.events);
    schema_unref(publisher->schema);
}

/* Moves the counter's totals out of the publisher, and returns the slot that it had. */
static int32_t take_totals(struct publisher *publisher, struct event_totals *totals)
{
    for (size_t i = 0; publisher->schema && i < publisher->schema->event_count; i++) {
        if (publisher->totals.events[i].counter == totals->counter) {
            *totals = publisher->totals.events[i];
            publisher->totals.events[i].places = NULL;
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
    publisher->totals.events = events;

    struct ledger *early = publisher->early_folds.ledger;
    return ok && (!moved || (ledger_rearrange(publisher->ledger, from, schema->split_count) &&
                             (!early || ledger_rearrange(early, from, schema->split_count))));
}

bool publisher_start(struct publisher *publisher)
{
    publisher->ledger = ledger_new();
    publisher->totals.cpus_busy =
        calloc((size_t)publisher->with->hardware->cpu_limit, sizeof *publisher->totals.cpus_busy);
    if (publisher->ledger)
        publisher->with->identities->processes.registry = ledger_registry(publisher->ledger);
    return publisher->ledger && publisher->totals.cpus_busy && renew_schema(publisher);
}

void publisher_free(struct publisher *publisher)
{
    free_totals(publisher);
    free(publisher->totals.cpus_busy);
    ledger_free(publisher->ledger);
    ledger_free(publisher->early_folds.ledger);
}

bool publisher_fold_early(struct publisher *publisher)
{
    return early_folds_take(&publisher->early_folds, publisher->schema,
                            &publisher->roster->counters, publisher->with, publisher->ledger);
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
        maker->totals->events[event].threads_incomplete = true;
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
            maker->totals->events[event].threads_incomplete = false;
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

        if (publisher->totals.events[event].threads_incomplete && slot != NOT_SPLIT)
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

    struct maker maker = {publisher, &publisher->totals, publisher->with, interval,
                          .draft = frame_new(publisher->schema)};
    const bool made = maker.draft && begin_frame(&maker, change) &&
                      thread_rows_add(maker.draft, &publisher->roster->counters, maker.with,
                                      publisher->ledger, false, &maker.threads) &&
                      early_folds_publish(&publisher->early_folds, maker.draft, publisher->ledger,
                                          &maker.threads) &&
                      machine_rows_add(&maker) && finish_threads(&maker, key) &&
                      add_holdups(&maker) && add_notes(&maker);

    free(maker.work);
    if (made)
        return maker.draft;
    frame_unref(maker.draft);
    return NULL;
}
