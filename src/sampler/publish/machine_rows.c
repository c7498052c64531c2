#include "sampler/publish/machine_rows.h"

#include "countertop/base/clock.h"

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
        settle_event(maker, row, event, &maker->totals->events[event].places[place], count);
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
    row->row.busy = settle(&maker->totals->cpus_busy[place->cpu], cpu.busy, maker->reset_busy);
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
                maker->totals->events[event].places[place].balance.quality != QUALITY_ABSENT)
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
    draft->threads_missed_in_totals = maker->totals->threads_missed =
        (maker->totals->threads_missed || draft->threads_missed) && !maker->reset_all;
    draft->all.busy = settle(&maker->totals->busy, whole_busy(maker), maker->reset_busy);
    for (size_t event = 0; event < draft->schema->event_count; event++) {
        struct event_totals *totals = &maker->totals->events[event];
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
        settle(&maker->totals->idle_busy, count_exact(idle->busy.delta, 0), maker->reset_busy);
    rest->busy = settle(&maker->totals->unattributed_busy,
                        count_exact(excess(draft->all.busy.delta, maker->threads.busy.delta, 0), 0),
                        maker->reset_busy);
    for (size_t event = 0; event < draft->schema->event_count; event++) {
        struct event_totals *totals = &maker->totals->events[event];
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

bool machine_rows_add(const struct maker *maker)
{
    return add_cpu_rows(maker) && add_socket_rows(maker) && fill_all(maker) &&
           (!maker->with->engine->tracer || fill_remainders(maker)) && fill_syscalls(maker);
}
