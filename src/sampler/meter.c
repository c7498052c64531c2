#include "sampler/meter.h"

#include <strings.h>

#include "countertop/base/clock.h"
#include "countertop/frame/column.h"
#include "sampler/placement.h"
#include "sampler/publisher.h"

#define CHECKUP_EVERY_NS (50 * NS_PER_MS)
enum {
    MOST_CHECKUPS = 40
}; /* after each new plan; from then on, once an interval */

struct meter {
    struct rig rig;
    struct roster roster;
    struct cpu_watch cpus;
    struct activity activity;
    struct engine *engine;
    struct publisher publisher;

    uint64_t delay_ns;
    uint64_t began_ns; /* this interval */
    uint64_t own_cpu_ns;
    uint64_t collected_ns;
    uint64_t checked_ns;
    unsigned checkups_left;
};

static void plan_for_cpus(struct meter *meter)
{
    note_clear(&meter->rig.notes, NOTE_GROUP);
    plan_update(&meter->cpus.plan, PLAN_FOR_CPUS, &meter->roster, &meter->rig);
    meter->checkups_left = MOST_CHECKUPS;
}

static void open_planned(struct meter *meter, bool plan_for_threads)
{
    cpu_watch_apply(&meter->cpus, &meter->rig);
    if (meter->engine->ops->apply)
        meter->engine->ops->apply(meter->engine, plan_for_threads);
}

static void apply(struct meter *meter, bool plan_again)
{
    if (plan_again)
        plan_for_cpus(meter);
    open_planned(meter, plan_again);
}

/* True if a group is to be split. */
static bool check_starvation(struct meter *meter, bool peek)
{
    const struct engine_ops *ops = meter->engine->ops;
    const enum starvation on_cpus = cpu_watch_check_starvation(&meter->cpus, &meter->rig, peek);
    const enum starvation on_threads =
        ops->check_starvation ? ops->check_starvation(meter->engine, peek) : STARVATION_NONE;
    const enum starvation worst = MAX(on_cpus, on_threads);

    meter->checked_ns = meter->rig.kernel->now_ns();
    meter->checkups_left =
        worst == STARVATION_POSSIBLE && meter->checkups_left ? meter->checkups_left - 1 : 0;
    return worst == STARVATION_LEARNT;
}

static void collect(struct meter *meter)
{
    meter->collected_ns = meter->rig.kernel->now_ns();
    meter->engine->ops->collect(meter->engine, placement_width(&meter->roster));
}

static void begin_interval(struct meter *meter)
{
    VECTOR_FOR_EACH (item, &meter->roster.counters) {
        struct counter *counter = *item;

        counter->selected = counter->restart = counter->reset = false;
        counter->was_counting = counter->state == EVENT_ENABLED;
        counter->filled_slot = counter->was_counting ? counter->slot : NOT_SPLIT;
    }
    activity_restart(&meter->activity, placement_width(&meter->roster));
    names_end_interval(&meter->rig.names);
    meter->engine->switch_cost_ns = 0;
    meter->began_ns = meter->collected_ns;
}

static void note_ended_scope(struct rig *rig)
{
    const struct scope *scope = rig->scope;

    if (scope->kind != SCOPE_PROCESSES && scope->kind != SCOPE_THREADS)
        return;
    for (size_t i = 0; i < scope->id_count; i++)
        if (rig->kernel->thread_exists((struct task_id){NO_ID, scope->ids[i]}))
            return;
    note(&rig->notes, NOTE_SCOPE_ENDED, "%s",
         scope->kind == SCOPE_THREADS
             ? "every thread of the scope has ended"
             : "every process named has ended; any descendants still count");
}

/* What goes stops before the last reading, and what comes starts after it, so that no interval
 * holds a part of either. Counters that are not concerned run on. */
static const struct frame *end_interval(struct meter *meter, struct interval *interval,
                                        bool roster_changed)
{
    struct rig *rig = &meter->rig;
    const uint64_t own_cpu_ns = clock_own_cpu_ns();

    if (roster_changed) {
        placement_update(&meter->roster, rig);
        cpu_watch_prune(&meter->cpus, rig);
        if (meter->engine->ops->prune)
            meter->engine->ops->prune(meter->engine);
    }
    cpu_watch_read(&meter->cpus, rig);
    collect(meter);
    apply(meter, roster_changed || check_starvation(meter, false));
    note_ended_scope(rig);

    interval->length_ns = meter->collected_ns - meter->began_ns;
    interval->delay_ns = meter->delay_ns;
    interval->own_cpu_ns = own_cpu_ns - meter->own_cpu_ns;
    interval->schema_changed |= roster_changed || meter->cpus.topology_changed;
    meter->own_cpu_ns = own_cpu_ns;
    meter->cpus.topology_changed = false;
    meter->cpus.hotplug &= !interval->reset_all;
    if (rig->out_of_memory)
        return NULL;

    roster_free_retired(&meter->roster, rig);
    const struct frame *frame = publisher_make_frame(&meter->publisher, meter->engine, interval);
    begin_interval(meter);
    return frame;
}

const struct frame *meter_read(struct meter *meter, bool last)
{
    const struct frame *frame = end_interval(meter, &(struct interval){.last = last}, false);

    notes_end_interval(&meter->rig.notes);
    return frame;
}

static bool ask_reset(struct meter *meter, const char *target, struct interval *interval,
                      struct error *err)
{
    interval->reset_all = strcasecmp(target, "all") == 0;
    interval->reset_busy = interval->reset_all || strcasecmp(target, BUSY_COLUMN_NAME) == 0;
    if (interval->reset_busy && !interval->reset_all)
        return true;
    if (!roster_select(&meter->roster, target, err))
        return false;
    VECTOR_FOR_EACH (counter, &meter->roster.counters)
        (*counter)->reset = (*counter)->selected;
    return true;
}

static bool edit_roster(struct meter *meter, const struct command *command,
                        const struct selection *selection, struct error *err)
{
    struct roster *roster = &meter->roster;
    struct rig *rig = &meter->rig;

    if (command->kind == COMMAND_ADD)
        return roster_append(roster, rig, selection, err);
    if (command->kind == COMMAND_USE_SET)
        return roster_replace(roster, rig, selection, err);
    if (command->kind == COMMAND_REMOVE)
        return roster_remove(roster, rig, command->target, err);
    if (!roster_select(roster, command->target, err))
        return false;
    if (command->kind == COMMAND_SPLIT)
        return placement_split(roster, rig, err);
    return roster_switch(roster, command->kind == COMMAND_ENABLE ? EVENT_ENABLED : EVENT_DISABLED,
                         err);
}

static bool accept_command(struct meter *meter, const struct command *command,
                           const struct selection *selection, struct interval *interval,
                           bool *roster_changed, struct error *err)
{
    switch (command->kind) {
    case COMMAND_RESET:
        return ask_reset(meter, command->target, interval, err);
    case COMMAND_SET_DELAY:
        meter->delay_ns =
            MIN(MAX(command->delay_ns, MIN_DELAY_MS * NS_PER_MS), MAX_DELAY_MS * NS_PER_MS);
        interval->schema_changed = true;
        return true;
    case COMMAND_FINISH:
        interval->last = true;
        return true;
    case COMMAND_READ:
        return true;
    case COMMAND_ENABLE:
    case COMMAND_DISABLE:
    case COMMAND_ADD:
    case COMMAND_REMOVE:
    case COMMAND_USE_SET:
    case COMMAND_SPLIT:
        break;
    }
    return *roster_changed = edit_roster(meter, command, selection, err);
}

static bool report_trouble(const struct meter *meter, enum command_kind kind, struct error *err)
{
    const struct notes *notes = &meter->rig.notes;

    if (*notes->lines[NOTE_CONTROL])
        return error_fail(err, "%s", notes->lines[NOTE_CONTROL]);
    if (!*notes->lines[NOTE_OPEN] || kind == COMMAND_DISABLE || kind == COMMAND_REMOVE)
        return true;
    return cpu_watch_check_budget(&meter->cpus, &meter->rig, err) &&
           error_fail(err, "%s", notes->lines[NOTE_OPEN]);
}

bool meter_command(struct meter *meter, const struct command *command,
                   const struct selection *selection, const struct frame **frame, struct error *err)
{
    struct interval interval = {0};
    bool roster_changed = false;

    *frame = NULL;
    if (!accept_command(meter, command, selection, &interval, &roster_changed, err))
        return false;
    *frame = end_interval(meter, &interval, roster_changed);

    const bool done = *frame ? !roster_changed || report_trouble(meter, command->kind, err)
                             : error_no_memory(err);
    notes_end_interval(&meter->rig.notes);
    return done;
}

void meter_hotplug(struct meter *meter, const struct cpuset *changed)
{
    cpu_watch_hotplug(&meter->cpus, &meter->rig, changed);
}

static uint64_t collection_due(const struct meter *meter)
{
    const uint64_t every_ns = meter->engine->collect_every_ns;

    return every_ns ? meter->collected_ns + every_ns : UINT64_MAX;
}

static uint64_t checkup_due(const struct meter *meter)
{
    return meter->checkups_left ? meter->checked_ns + CHECKUP_EVERY_NS : UINT64_MAX;
}

uint64_t meter_upkeep_due(const struct meter *meter)
{
    return MIN(MIN(collection_due(meter), checkup_due(meter)), meter->cpus.retry_due_ns);
}

void meter_upkeep(struct meter *meter)
{
    const uint64_t now_ns = meter->rig.kernel->now_ns();

    if (now_ns >= meter->cpus.retry_due_ns)
        meter_hotplug(meter, &meter->cpus.unsettled);
    if (now_ns >= collection_due(meter))
        collect(meter);
    if (now_ns >= checkup_due(meter) && check_starvation(meter, true)) {
        cpu_watch_report_gaps(&meter->cpus, &meter->rig);
        apply(meter, true);
    }
}

uint64_t meter_delay_ns(const struct meter *meter)
{
    return meter->delay_ns;
}

/* The first reading is only a baseline: opening took time, and not all counters started at once. */
static void discard_first_reading(struct meter *meter)
{
    cpu_watch_read(&meter->cpus, &meter->rig);
    collect(meter);
    cpu_watch_apply(&meter->cpus, &meter->rig);
    VECTOR_FOR_EACH (counter, &meter->roster.counters) {
        memset((*counter)->places, 0, (size_t)meter->rig.cpu_limit * sizeof(struct standing));
        (*counter)->all = (struct standing){0};
    }
    for (int cpu = 0; cpu < meter->rig.cpu_limit; cpu++)
        meter->cpus.cpus[cpu].busy = (struct count){0};
    meter->own_cpu_ns = clock_own_cpu_ns();
    begin_interval(meter);
}

static bool start(struct meter *meter, const struct sampler_setup *setup,
                  const struct selection *selection, struct error *err)
{
    struct rig *rig = &meter->rig;
    const struct engine_parts parts = {rig, &meter->roster, &meter->cpus, &meter->activity};

    if (!engine_choose(rig, setup->engine, err) ||
        !roster_append(&meter->roster, rig, selection, err))
        return false;
    if (!cpu_watch_init(&meter->cpus, rig, &meter->roster) ||
        !(meter->publisher.ledger = ledger_new()))
        return error_no_memory(err);
    meter->engine = engine_open(parts);
    if (!meter->engine)
        return error_no_memory(err);

    VECTOR_FOR_EACH (counter, &meter->roster.counters)
        if (setup->disabled && (*counter)->state == EVENT_ENABLED)
            (*counter)->state = EVENT_DISABLED;
    placement_update(&meter->roster, rig);
    plan_for_cpus(meter);
    if (!cpu_watch_check_budget(&meter->cpus, rig, err))
        return false;
    /* The tracer must have room for the slots before any is armed. */
    if (rig->tracer)
        collect(meter);
    open_planned(meter, true);
    discard_first_reading(meter);
    return !rig->out_of_memory || error_no_memory(err);
}

struct meter *meter_open(const struct kernel *kernel, const struct sampler_setup *setup,
                         const struct selection *selection, struct error *err)
{
    struct meter *meter = calloc(1, sizeof *meter);

    if (!meter) {
        error_no_memory(err);
        return NULL;
    }
    meter->delay_ns = setup->delay_ns;
    meter->publisher.command_line = setup->command_line;
    activity_init(&meter->activity);
    if (rig_init(&meter->rig, kernel, setup->scope, err) && start(meter, setup, selection, err))
        return meter;
    meter_close(meter);
    return NULL;
}

void meter_close(struct meter *meter)
{
    if (!meter)
        return;
    if (meter->engine)
        meter->engine->ops->close(meter->engine);
    cpu_watch_free(&meter->cpus, &meter->rig);
    roster_free(&meter->roster, &meter->rig);
    activity_free(&meter->activity);
    publisher_free(&meter->publisher);
    rig_free(&meter->rig);
    free(meter);
}
