#include "sampler/publisher.h"

#include "countertop/base/clock.h"

enum {
    KEY_FRAME_EVERY = 60,
    KEY_FRAME_AUDITS = 64,
};

struct maker {
    struct publisher *publisher;
    struct engine *engine;
    struct rig *rig;
    const struct interval *interval;
    struct frame *draft;
    struct row threads; /* their sum */
};

/* The ledger's slots follow their counters into the new schema. */
static bool renew_schema(struct publisher *publisher, struct engine_parts parts, uint64_t delay_ns)
{
    const struct schema *schema = publisher_make_schema(publisher, parts, delay_ns);
    int32_t from[MAX_SPLIT_EVENTS];
    bool moved =
        !publisher->schema || (schema && schema->split_count != publisher->schema->split_count);

    if (!schema)
        return false;
    for (size_t event = 0; event < schema->event_count; event++) {
        struct counter *counter = parts.roster->counters.items[event];
        const int32_t slot = schema->events[event].thread_slot;

        if (slot != NOT_SPLIT) {
            from[slot] = counter->published_slot;
            moved |= from[slot] != slot;
        }
        if (counter->published_slot == NOT_SPLIT) {
            /* What it counted before it was split belongs to no thread. */
            counter->idle = (struct count){0};
            counter->unattributed = counter->all.count;
        }
        counter->published_slot = slot;
    }
    schema_unref(publisher->schema);
    publisher->schema = schema;
    return !moved || ledger_rearrange(publisher->ledger, from, schema->split_count);
}

/* Gives `now` its totals, and leaves `kept` with them alone. */
static struct count settle(struct count *kept, struct count now, bool reset)
{
    count_carry(&now, kept);
    if (reset)
        count_reset(&now);
    *kept = (struct count){
        .total = now.total,
        .raw_total = now.raw_total,
        .total_quality = now.total_quality,
        .just_reset = now.just_reset,
    };
    return now;
}

static void settle_standing(const struct counter *counter, struct standing *standing,
                            struct row *row, size_t event)
{
    const struct count now = standing->count;
    struct lifetime *lifetime = &standing->lifetime;

    if (counter->spec.label.level && now.quality != QUALITY_ABSENT) {
        standing->count = (struct count){0};
        *lifetime = (struct lifetime){0};
    }
    lifetime->count += now.delta;
    lifetime->raw += now.raw;
    lifetime->enabled_ns += now.enabled_ns;
    lifetime->running_ns += now.running_ns;
    row->counts[event] = settle(&standing->count, now, counter->reset);
    row->lifetimes[event] = *lifetime;
    standing->spoilt = false;
}

/* Adds only the interval: each row keeps totals of its own. */
static void add_interval(struct count *sum, struct count part)
{
    part.total = part.raw_total = 0;
    part.total_quality = QUALITY_ABSENT;
    count_add(sum, &part);
}

/* Settles the counters of one kind at one place, and adds them to `all`. */
static void fill_place(const struct maker *maker, struct row *row, int place, bool shared)
{
    const counter_list *counters = &maker->engine->parts.roster->counters;

    for (size_t event = 0; event < counters->count; event++) {
        struct counter *counter = counters->items[event];
        struct standing *standing = &counter->places[place];

        if (counter->spec.label.shared != shared)
            continue;
        if (standing->spoilt) {
            standing->count.delta = standing->count.raw = standing->count.running_ns = 0;
            standing->count.quality = QUALITY_UNKNOWN;
        }
        add_interval(&counter->all.count, standing->count);
        settle_standing(counter, standing, row, event);
    }
}

static bool add_cpu_row(struct maker *maker, const struct cpu_place *place)
{
    struct watched_cpu *cpu = &maker->engine->parts.cpus->cpus[place->cpu];
    struct cpu_row *row = &maker->draft->cpus[maker->draft->cpu_count++];

    row->cpu = place->cpu;
    row->online = cpuset_has(&maker->rig->online, place->cpu);
    row->offline_since_ns = cpu->offline_since_ns;
    if (rig_counts_on_cpus(maker->rig)) {
        if (!row_init(&row->row, ROW_WITH_LIFETIMES, maker->draft->schema, &maker->draft->arena))
            return false;
        fill_place(maker, &row->row, place->cpu, false);
    }
    if (cpu->was_online && cpu->busy.quality == QUALITY_ABSENT)
        count_mark_partial(&cpu->busy, 0);
    row->row.socket = place->socket;
    row->row.busy = settle(&cpu->busy, cpu->busy, maker->interval->reset_busy);
    cpu->was_online = row->online;
    return true;
}

static bool add_cpu_rows(struct maker *maker)
{
    const struct topology *topology = &maker->rig->topology;

    maker->draft->cpus = ARENA_NEW(&maker->draft->arena, struct cpu_row, topology->count);
    for (size_t i = 0; maker->draft->cpus && i < topology->count; i++)
        if (topology->cpus[i].cpu < maker->rig->cpu_limit &&
            scope_has_cpu(maker->rig->scope, topology->cpus[i].cpu) &&
            !add_cpu_row(maker, &topology->cpus[i]))
            return false;
    return maker->draft->cpus;
}

static bool has_shared_counts(const struct roster *roster, int place)
{
    VECTOR_FOR_EACH (item, &roster->counters) {
        const struct count *count = &(*item)->places[place].count;

        if ((*item)->spec.label.shared &&
            (count->quality != QUALITY_ABSENT || count->total_quality != QUALITY_ABSENT))
            return true;
    }
    return false;
}

static int compare_sockets(const void *first, const void *second)
{
    const struct row *a = first;
    const struct row *b = second;

    return (a->socket > b->socket) - (a->socket < b->socket);
}

static bool add_socket_rows(struct maker *maker)
{
    const struct roster *roster = maker->engine->parts.roster;
    struct frame *draft = maker->draft;
    struct cpuset places = {0};
    bool any = false;

    VECTOR_FOR_EACH (counter, &roster->counters)
        any |= (*counter)->spec.label.shared;
    for (int place = 0; any && place < maker->rig->cpu_limit; place++)
        if (has_shared_counts(roster, place))
            cpuset_add(&places, place);
    draft->sockets = ARENA_NEW(&draft->arena, struct row, cpuset_count(&places));
    if (!draft->sockets)
        return false;
    CPUSET_FOR_EACH (place, &places) {
        struct row *row = &draft->sockets[draft->socket_count++];

        if (!row_init(row, ROW_WITH_LIFETIMES, draft->schema, &draft->arena))
            return false;
        row->socket = rig_socket_of(maker->rig, place);
        fill_place(maker, row, place, true);
    }
    qsort(draft->sockets, draft->socket_count, sizeof *draft->sockets, compare_sockets);
    return true;
}

static struct count sum_of_threads(const struct maker *maker, const struct count *sum)
{
    struct count count = count_exact(0, 0);

    add_interval(&count, *sum);
    if (maker->engine->threads_missing)
        count_mark_partial(&count, 0);
    /* Had nothing in the scope run, nothing could have been born there. */
    else if (maker->engine->threads_born && count.delta)
        count.quality = QUALITY_ESTIMATE;
    return count;
}

static void fill_busy(struct maker *maker)
{
    struct frame *draft = maker->draft;
    struct count busy = maker->engine->whole_busy;

    if (maker->rig->tracer || maker->rig->scope->kind == SCOPE_SYSTEM)
        for (size_t i = 0; i < draft->cpu_count; i++)
            add_interval(&busy, draft->cpus[i].row.busy);
    else if (busy.quality == QUALITY_ABSENT)
        busy = sum_of_threads(maker, &maker->threads.busy);
    draft->all.busy = settle(&maker->publisher->busy, busy, maker->interval->reset_busy);
}

static void settle_tally(struct counter *counter, const struct count *count, uint64_t length_ns)
{
    counter->tally.counted_ns += counter->was_counting ? length_ns : 0;
    counter->tally.enabled_ns += count->enabled_ns;
    counter->tally.running_ns += count->running_ns;
    if (counter->reset)
        counter->tally = (struct tally){0};
}

static bool fill_all(struct maker *maker)
{
    const counter_list *counters = &maker->engine->parts.roster->counters;
    struct frame *draft = maker->draft;

    if (!row_init(&draft->all, ROW_WITH_LIFETIMES, draft->schema, &draft->arena))
        return false;
    fill_busy(maker);
    for (size_t event = 0; event < counters->count; event++) {
        struct counter *counter = counters->items[event];
        struct count *count = &counter->all.count;

        if (counter->was_counting && count->quality == QUALITY_ABSENT) {
            if (counter->on_threads && !counter->on_cpus && counter->filled_slot != NOT_SPLIT)
                add_interval(
                    count, sum_of_threads(maker, row_count(draft->schema, &maker->threads, event)));
            else
                count_mark_partial(count, maker->interval->length_ns);
        }
        settle_standing(counter, &counter->all, &draft->all, event);
        settle_tally(counter, &draft->all.counts[event], maker->interval->length_ns);
        draft->tallies[event] = counter->tally;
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
    return rest.value && rest.running_ns ? count_scale(rest) : count_exact(rest.value, 0);
}

/* The tracer sums each CPU apart from the threads' entries, so the rest is what found no entry. */
static bool fill_remainders(struct maker *maker)
{
    const counter_list *counters = &maker->engine->parts.roster->counters;
    const bool reset_busy = maker->interval->reset_busy;
    struct frame *draft = maker->draft;
    struct row *idle = &draft->idle;
    struct row *rest = &draft->unattributed;

    if ((!idle->counts && !row_init(idle, ROW_NARROW, draft->schema, &draft->arena)) ||
        !row_init(rest, ROW_NARROW, draft->schema, &draft->arena))
        return false;
    idle->socket = PLACE_UNKNOWN;
    idle->busy = settle(&maker->publisher->idle_busy, count_exact(idle->busy.delta, 0), reset_busy);
    rest->busy = settle(&maker->publisher->unattributed_busy,
                        count_exact(excess(draft->all.busy.delta, maker->threads.busy.delta, 0), 0),
                        reset_busy);
    for (size_t event = 0; event < counters->count; event++) {
        struct counter *counter = counters->items[event];
        const struct count *all = &draft->all.counts[event];
        const int32_t slot = counter->published_slot;

        if (slot == NOT_SPLIT)
            continue;
        if (idle->counts[slot].quality == QUALITY_ABSENT && quality_has_value(all->quality))
            idle->counts[slot] = count_exact(0, 0);
        rest->counts[slot] = settle(
            &counter->unattributed,
            remainder_of(all, &maker->threads.counts[slot], &idle->counts[slot]), counter->reset);
        idle->counts[slot] = settle(&counter->idle, idle->counts[slot], counter->reset);
    }
    return true;
}

/* Returns whether anything was reset. */
static bool reset_threads(const struct maker *maker)
{
    struct ledger *ledger = maker->publisher->ledger;
    struct frame *draft = maker->draft;
    bool any = maker->interval->reset_busy;

    if (maker->interval->reset_all)
        ledger_forget_exited(ledger);
    if (maker->interval->reset_busy) {
        ledger_reset(ledger, LEDGER_BUSY);
        for (size_t i = 0; i < draft->thread_count; i++)
            count_reset(&draft->threads[i].row.busy);
    }
    VECTOR_FOR_EACH (item, &maker->engine->parts.roster->counters) {
        struct counter *counter = *item;

        any |= counter->reset;
        counter->split_late &= !counter->reset;
        if (!counter->reset || counter->published_slot == NOT_SPLIT)
            continue;
        ledger_reset(ledger, counter->published_slot);
        for (size_t i = 0; i < draft->thread_count; i++)
            count_reset(&draft->threads[i].row.counts[counter->published_slot]);
    }
    return any;
}

static void mark_late_totals(const struct roster *roster, struct thread_row *threads, size_t count)
{
    VECTOR_FOR_EACH (counter, &roster->counters) {
        const int32_t slot = (*counter)->published_slot;

        for (size_t i = 0; (*counter)->split_late && slot != NOT_SPLIT && i < count; i++)
            count_mark_total_partial(&threads[i].row.counts[slot]);
    }
}

static bool is_alive(const struct thread_row *thread, const void *kernel)
{
    return ((const struct kernel *)kernel)
        ->thread_exists((struct task_id){thread->pid, thread->tid});
}

static bool finish_threads(struct maker *maker)
{
    const struct interval *interval = maker->interval;
    const struct roster *roster = maker->engine->parts.roster;
    struct ledger *ledger = maker->publisher->ledger;
    struct frame *draft = maker->draft;
    const bool was_reset = reset_threads(maker);
    const bool key = was_reset || interval->schema_changed || interval->last ||
                     draft->seq % KEY_FRAME_EVERY == 0 || draft->seq == 1;

    if (key && !ledger_add_resting(ledger, draft))
        return false;
    mark_late_totals(roster, draft->threads, draft->thread_count);
    mark_late_totals(roster, draft->resting, draft->resting_count);
    /* Asking after more threads than could have ended unnoticed keeps the ledger bounded. */
    ledger_audit(ledger,
                 (key ? KEY_FRAME_AUDITS : 0) +
                     (maker->engine->misses_exits ? 2 * draft->thread_count : 0),
                 is_alive, maker->rig->kernel);
    return true;
}

static bool add_notes(const struct maker *maker)
{
    const struct buffer *remarks = &maker->engine->parts.roster->remarks;
    struct frame *draft = maker->draft;
    size_t room = NOTE_TOPIC_COUNT;

    for (size_t at = 0; at < remarks->length; at += strlen(remarks->data + at) + 1)
        room++;
    draft->notes = ARENA_NEW(&draft->arena, const char *, room);
    for (enum note_topic topic = 0; draft->notes && topic < NOTE_TOPIC_COUNT; topic++) {
        const char *line = maker->rig->notes.lines[topic];

        if (*line)
            draft->notes[draft->note_count++] = schema_copy_text(&draft->arena, line);
        for (size_t at = 0; topic == NOTE_ENGINE && at < remarks->length;
             at += strlen(remarks->data + at) + 1)
            draft->notes[draft->note_count++] = schema_copy_text(&draft->arena, remarks->data + at);
    }
    return !draft->arena.failed;
}

const struct frame *publisher_make_frame(struct publisher *publisher, struct engine *engine,
                                         const struct interval *interval)
{
    if ((interval->schema_changed || !publisher->schema) &&
        !renew_schema(publisher, engine->parts, interval->delay_ns))
        return NULL;

    struct frame *draft = frame_new(publisher->schema);
    struct maker maker = {publisher, engine, engine->parts.rig, interval, .draft = draft};

    if (!draft)
        return NULL;
    draft->seq = ++publisher->seq;
    draft->time_ns = clock_wall_ns();
    draft->interval_ns = interval->length_ns;
    draft->hotplug = engine->parts.cpus->hotplug;
    draft->self = (struct self_cost){true, interval->own_cpu_ns, engine->switch_cost_ns};
    if (publisher_add_threads(publisher, engine->parts, draft, &maker.threads) &&
        add_cpu_rows(&maker) && add_socket_rows(&maker) && fill_all(&maker) &&
        (!maker.rig->tracer || fill_remainders(&maker)) && finish_threads(&maker) &&
        add_notes(&maker))
        return draft;
    frame_unref(draft);
    return NULL;
}

void publisher_free(struct publisher *publisher)
{
    ledger_free(publisher->ledger);
    schema_unref(publisher->schema);
}
