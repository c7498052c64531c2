/* A frame as one more run of a summary. */
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/frame/metric_program.h"
#include "summary/summary.h"
#include "summary/syscalls.h"

struct intake {
    struct summary *summary;
    const struct run *run;
    struct arena scratch;
    struct column *columns;
    ptrdiff_t *quantities; /* for each column */
    size_t count;
};

static struct figure figure_of(struct value value)
{
    return (struct figure){
        .moments = {quality_has_value(value.quality), value.number, 0},
        .quality = value.quality,
        .no_activity = value.no_activity,
    };
}

static struct value measured(double number)
{
    return (struct value){number, isnan(number) ? QUALITY_ABSENT : QUALITY_EXACT, false};
}

/* As column_value(), but also for a whole interval, and with the busy time always in seconds. */
static struct value value_of(const struct run *run, const struct row *row, struct column column)
{
    const struct frame *frame = run->frame;
    const struct basis basis = {run->basis == RUN_TOTALS, run->raw};
    struct value value = column_value(frame, row, column, basis);

    if (column.kind == COLUMN_BUSY && run->basis == RUN_RATES)
        value.number /= 100;
    if (run->basis != RUN_INTERVAL || column.kind == COLUMN_METRIC)
        return value;
    if (column.kind == COLUMN_BUSY)
        return (struct value){(double)row->busy.delta / NS_PER_SECOND, row->busy.quality, false};

    const struct count *count = row_count(frame->schema, row, column.index);
    const double scale = frame->schema->events[column.index].label.scale;
    return (struct value){(double)(run->raw ? count->raw : count->delta) * scale, count->quality,
                          false};
}

/* perf has these as events of its own making. */
static double timer_of(const struct run *run, const char *event)
{
    if (strcmp(event, "duration_time") == 0)
        return run->elapsed;
    if (strcmp(event, "user_time") == 0)
        return run->user;
    return strcmp(event, "system_time") == 0 ? run->system : NAN;
}

/* The first that cannot be counted, or else the first. NULL if it reads no event. */
static const struct event_info *telling_input(const struct schema *schema,
                                              const struct formula *program)
{
    const struct event_info *first = NULL;

    FOR_EACH (step, program->instructions, program->count) {
        if (step->op != OP_NAME || step->event == NO_EVENT)
            continue;
        if (schema->events[step->event].state != EVENT_ENABLED)
            return &schema->events[step->event];
        first = first ? first : &schema->events[step->event];
    }
    return first;
}

static struct quantity quantity_of(const struct schema *schema, struct column column)
{
    if (column.kind == COLUMN_BUSY)
        return (struct quantity){.kind = QUANTITY_TIME, .name = CPU_TIME_NAME, .unit = "s"};
    if (column.kind == COLUMN_METRIC) {
        const struct metric_info *metric = &schema->metrics[column.index];
        const struct event_info *input = telling_input(schema, metric->program);

        return (struct quantity){
            .kind = QUANTITY_METRIC,
            .name = metric->label.name,
            .unit = metric->label.unit,
            .of_event = input ? input->label.name : "",
            .reason = input ? input->reason : "",
            .state = input ? input->state : EVENT_ENABLED,
            .model = metric->label.model,
        };
    }

    const struct event_info *event = &schema->events[column.index];
    return (struct quantity){
        .kind = QUANTITY_EVENT,
        .name = event->label.name,
        .unit = event->label.unit,
        .reason = event->reason,
        .state = event->state,
        .user_only = event->user_only,
        .level = event->label.level,
    };
}

/* A thread's totals have no times of their own, so it is given the event's. */
static struct figure column_figure(const struct run *run, const struct row *row,
                                   struct column column)
{
    struct figure figure = figure_of(value_of(run, row, column));

    if (column.kind != COLUMN_EVENT)
        return figure;

    const struct count *count = row_count(run->frame->schema, row, column.index);
    const struct tally *tally = &run->frame->tallies[column.index];
    const struct lifetime *own = row->lifetimes ? &row->lifetimes[column.index] : NULL;

    if (run->basis != RUN_TOTALS) {
        figure.enabled_ns = (double)count->enabled_ns;
        figure.running_ns = (double)count->running_ns;
    } else {
        figure.enabled_ns = (double)(own ? own->enabled_ns : tally->enabled_ns);
        figure.running_ns = (double)(own ? own->running_ns : tally->running_ns);
    }
    return figure;
}

static ptrdiff_t add_whole(struct summary *summary, struct quantity like, struct figure figure)
{
    const ptrdiff_t quantity = summary_put_quantity(summary, &like);

    summary_put_whole(summary, quantity, summary->runs, figure);
    return quantity;
}

static void add_time(struct summary *summary, const char *name, double seconds)
{
    if (!isnan(seconds))
        add_whole(summary, (struct quantity){.kind = QUANTITY_TIME, .name = name, .unit = "s"},
                  figure_of(measured(seconds)));
}

static ptrdiff_t add_column(struct summary *summary, const struct run *run, struct column column)
{
    struct quantity like = quantity_of(run->frame->schema, column);
    const double timer = timer_of(run, like.name);

    if (!isnan(timer))
        return add_whole(summary,
                         (struct quantity){.kind = QUANTITY_EVENT, .name = like.name, .unit = "ns"},
                         figure_of(measured(round(timer * NS_PER_SECOND))));
    return add_whole(summary, like, column_figure(run, &run->frame->all, column));
}

static void add_utilisation(struct summary *summary, const struct run *run)
{
    struct value busy = value_of(run, &run->frame->all, (struct column){.kind = COLUMN_BUSY});

    if (!(run->elapsed > 0))
        return;
    busy.number /= run->elapsed;
    add_whole(summary,
              (struct quantity){
                  .kind = QUANTITY_METRIC, .name = UTILISATION_NAME, .of_event = "task-clock"},
              figure_of(busy));
}

/* Exited threads may have been folded, and their entries are then of a kind of their own. */
static struct part part_of(const struct listing_entry *entry)
{
    const enum entry_kind kind = entry->kind == ENTRY_EXITED_THREADS     ? ENTRY_THREAD
                                 : entry->kind == ENTRY_EXITED_PROCESSES ? ENTRY_PROCESS
                                                                         : entry->kind;

    return (struct part){kind, entry->id, entry->name, entry->members};
}

static const struct row *sum_of(struct intake *intake, const struct row *a, const struct row *b)
{
    const struct schema *schema = intake->run->frame->schema;
    struct row *sum = row_new(ROW_NARROW, schema, &intake->scratch);

    if (!sum)
        return a;
    row_add(schema, sum, a);
    row_add(schema, sum, b);
    return sum;
}

/* Several entries may be one part, as those of a thread that changed its cgroup are. */
static void add_parts(struct intake *intake, const struct listing *listing)
{
    struct summary *summary = intake->summary;
    const struct row **rows =
        ARENA_NEW(&intake->scratch, const struct row *, summary->parts.count + listing->count);

    for (size_t i = 0; rows && i < listing->count; i++) {
        const struct listing_entry *entry = &listing->entries[i];
        const struct part like = part_of(entry);
        const ptrdiff_t part = summary_put_part(summary, &like);

        if (part < 0)
            return;
        rows[part] = rows[part] ? sum_of(intake, rows[part], entry->row) : entry->row;
    }
    for (size_t part = 0; rows && part < summary->parts.count; part++)
        for (size_t i = 0; rows[part] && i < intake->count; i++)
            summary_put_figure(summary, (ptrdiff_t)part, intake->quantities[i],
                               column_figure(intake->run, rows[part], intake->columns[i]));
}

/* By totals whatever the basis, since a sum of frames keeps its folds among the resting. */
static void add_threads(struct intake *intake, enum thread_grouping grouping)
{
    const struct thread_query query = {
        .order = {.column.kind = COLUMN_BUSY, .basis.totals = true},
        .grouping = grouping,
    };
    struct listing listing;

    if (listing_of_threads(intake->run->frame, &query, &intake->scratch, &listing))
        add_parts(intake, &listing);
    else
        intake->summary->failed = true;
}

static void add_callers(struct intake *intake, enum thread_grouping grouping)
{
    const struct frame *calls = intake->run->calls;
    const struct thread_query query = {
        .order = {.column.kind = COLUMN_BUSY, .basis.totals = true},
        .grouping = grouping,
    };
    struct summary *summary = intake->summary;
    struct listing listing;

    summary->failed |= !listing_of_threads(calls, &query, &intake->scratch, &listing);

    struct syscall_list *lists =
        ARENA_NEW(&intake->scratch, struct syscall_list, summary->parts.count + listing.count);
    for (size_t i = 0; lists && i < listing.count; i++) {
        const struct part like = part_of(&listing.entries[i]);
        const ptrdiff_t part = summary_put_part(summary, &like);

        if (part < 0)
            return;
        syscall_list_join(&lists[part], &listing.entries[i].row->syscalls, &intake->scratch);
    }
    for (size_t part = 0; lists && part < summary->parts.count; part++)
        summary_put_syscalls(summary, (ptrdiff_t)part, lists[part], calls->syscalls,
                             &intake->scratch);
}

static void add_syscalls(struct intake *intake)
{
    const struct run *run = intake->run;

    if (!run->calls || run->calls->syscalls == QUALITY_ABSENT)
        return;
    summary_put_syscalls(intake->summary, WHOLE, run->calls->all.syscalls, run->calls->syscalls,
                         &intake->scratch);
    summary_fill_syscalls(intake->summary);
    if (run->threads_by && *run->threads_by != GROUP_BY_NAME)
        add_callers(intake, *run->threads_by);
    add_callers(intake, GROUP_BY_NAME);
}

static void add_cpus(struct intake *intake, enum cpu_grouping grouping)
{
    const struct ordering order = {.by_id = true};
    struct listing listing;

    if (listing_of_cpus(intake->run->frame, grouping, &order, &intake->scratch, &listing))
        add_parts(intake, &listing);
    else
        intake->summary->failed = true;
}

void summary_add_run(struct summary *summary, const struct run *run)
{
    const struct schema *schema = run->frame->schema;
    struct intake intake = {.summary = summary, .run = run};

    intake.columns = schema_columns(schema, &intake.scratch, &intake.count);
    intake.quantities = ARENA_NEW(&intake.scratch, ptrdiff_t, intake.count);
    if (intake.scratch.failed)
        intake.count = 0;
    summary->host = summary_text(summary, schema->host);
    summary->scope = summary_text(summary, schema->scope);
    summary->engine = engine_names[schema->engine];
    summary->per_second = run->basis == RUN_RATES;

    add_time(summary, ELAPSED_NAME, run->elapsed);
    add_time(summary, USER_NAME, run->user);
    add_time(summary, SYSTEM_NAME, run->system);
    for (size_t i = 0; i < intake.count; i++)
        intake.quantities[i] = add_column(summary, run, intake.columns[i]);
    add_utilisation(summary, run);

    if (run->cpus_by)
        add_cpus(&intake, *run->cpus_by);
    if (run->threads_by && *run->threads_by != GROUP_BY_NAME)
        add_threads(&intake, *run->threads_by);
    add_threads(&intake, GROUP_BY_NAME);
    add_syscalls(&intake);
    for (size_t i = 0; i < run->frame->note_count; i++)
        summary_add_note(summary, run->frame->notes[i]);
    summary->runs++;
    summary->failed |= intake.scratch.failed;
    arena_free(&intake.scratch);
}
