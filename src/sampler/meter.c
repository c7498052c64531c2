#include "sampler/meter.h"

#include "countertop/base/clock.h"
#include "sampler/change.h"
#include "sampler/providers/syscalls.h"
#include "sampler/publish/publisher.h"
#include "sampler/sites.h"

struct meter {
    const struct scope *scope;
    struct notes notes;
    struct hardware hardware;
    struct perf_files files;
    struct identities identities;
    struct engine engine;
    struct roster roster;
    struct placement placement;
    struct interval interval;
    struct publisher publisher;

    uint64_t began_ns; /* this interval */
    uint64_t own_cpu_ns;
    size_t largest_frame; /* in bytes, since memory was last given back */
    unsigned small_frames;
};

/* The allocator keeps what a burst took. A few frames on, all who held that one have let go. */
static void give_memory_back(struct meter *meter, const struct frame *frame)
{
    enum {
        BURST_BYTES = 2 << 20,
        FRAMES_TO_WAIT = 3
    };
    const bool small = meter->largest_frame > BURST_BYTES + 2 * frame->arena.bytes;

    meter->largest_frame = MAX(meter->largest_frame, frame->arena.bytes);
    meter->small_frames = small ? meter->small_frames + 1 : 0;
    if (meter->small_frames == FRAMES_TO_WAIT) {
        memory_give_back();
        meter->largest_frame = 0;
    }
}

static void read_providers(struct meter *meter)
{
    const uint64_t own_cpu_ns = clock_own_cpu_ns();
    const uint64_t now_ns = meter->hardware.kernel->now_ns();

    meter->interval.read_ns = now_ns;
    VECTOR_FOR_EACH (provider, &meter->placement.providers)
        if ((*provider)->kind->read)
            (*provider)->kind->read(*provider);
    VECTOR_FOR_EACH (counter, &meter->roster.counters)
        sites_add_up(counter, &meter->interval);
    meter->interval.length_ns = now_ns - meter->began_ns;
    meter->interval.self.known = true;
    meter->interval.self.cpu_ns = own_cpu_ns - meter->own_cpu_ns;
    meter->began_ns = now_ns;
    meter->own_cpu_ns = own_cpu_ns;
}

static void start_providers(struct meter *meter, bool changed)
{
    if (changed)
        note_clear(&meter->notes, NOTE_GROUP);
    VECTOR_FOR_EACH (provider, &meter->placement.providers)
        if ((*provider)->kind->start)
            (*provider)->kind->start(*provider, changed);
}

/* What goes stops before the last reading, and what comes starts after it, so that no interval
 * holds a part of either. Counters that are not concerned run on. */
static const struct frame *end_interval(struct meter *meter, struct change *change)
{
    const counter_list *counters = &meter->roster.counters;
    const bool edited = change_edits_roster(change);

    if (edited &&
        note_allocation(&meter->notes, change_apply(change, &meter->roster, &meter->placement)))
        placement_update(&meter->placement, counters);
    if (meter->notes.out_of_memory)
        return NULL;
    read_providers(meter);
    start_providers(meter, edited);
    if (meter->notes.out_of_memory)
        return NULL;

    const struct frame *frame = publisher_make_frame(&meter->publisher, &meter->interval, change);
    roster_free_retired(&meter->roster);
    if (edited)
        perf_files_keep_anchors(&meter->files, counters);
    placement_begin_interval(&meter->placement, counters);
    if (frame)
        give_memory_back(meter, frame);
    return frame;
}

const struct frame *meter_read(struct meter *meter, bool last)
{
    const struct frame *frame =
        end_interval(meter, &(struct change){.kind = last ? COMMAND_FINISH : COMMAND_READ});

    notes_end_interval(&meter->notes);
    return frame;
}

static bool report_trouble(const struct meter *meter, enum command_kind kind, struct error *err)
{
    const struct notes *notes = &meter->notes;

    if (*notes->lines[NOTE_CONTROL])
        return error_fail(err, "%s", notes->lines[NOTE_CONTROL]);
    if (!*notes->lines[NOTE_OPEN] || kind == COMMAND_DISABLE || kind == COMMAND_REMOVE)
        return true;
    return perf_files_suffice(&meter->files, err) && error_fail(err, "%s", notes->lines[NOTE_OPEN]);
}

bool meter_command(struct meter *meter, const struct command *command,
                   const struct selection *selection, const struct frame **frame, struct error *err)
{
    const struct change_request request = {command, selection, meter->publisher.schema};
    AUTO(change_free) struct change change = {0};

    *frame = NULL;
    if (!change_prepare(&change, &request, &meter->roster, &meter->placement, err)) {
        perf_files_keep_anchors(&meter->files, &meter->roster.counters);
        return false;
    }
    *frame = end_interval(meter, &change);
    const bool done = *frame
                          ? !change_edits_roster(&change) || report_trouble(meter, change.kind, err)
                          : error_no_memory(err);
    notes_end_interval(&meter->notes);
    return done;
}

void meter_hotplug(struct meter *meter, const struct cpuset *changed)
{
    VECTOR_FOR_EACH (provider, &meter->placement.providers)
        if ((*provider)->kind->hotplug && !meter->notes.out_of_memory)
            (*provider)->kind->hotplug(*provider, changed);
}

uint64_t meter_upkeep_due(const struct meter *meter)
{
    uint64_t due_ns = UINT64_MAX;

    VECTOR_FOR_EACH (provider, &meter->placement.providers)
        due_ns = MIN(due_ns, (*provider)->due_ns);
    return meter->notes.out_of_memory ? UINT64_MAX : due_ns;
}

void meter_upkeep(struct meter *meter)
{
    meter->interval.read_ns = meter->hardware.kernel->now_ns();
    VECTOR_FOR_EACH (provider, &meter->placement.providers)
        if (meter->hardware.kernel->now_ns() >= (*provider)->due_ns && !meter->notes.out_of_memory)
            (*provider)->kind->upkeep(*provider);
    if (!meter->notes.out_of_memory)
        note_allocation(&meter->notes, publisher_fold_early(&meter->publisher));
}

uint64_t meter_delay_ns(const struct meter *meter)
{
    return meter->publisher.delay_ns;
}

static bool choose_engine(struct meter *meter, const struct sampler_setup *setup, struct error *err)
{
    const struct engine_request request = {setup->engine,        meter->scope,  &meter->hardware,
                                           &meter->files.access, &meter->notes, setup->budget};
    const struct provider_setup with = {
        .engine = &meter->engine,
        .scope = meter->scope,
        .kernel = meter->hardware.kernel,
        .metrics = &meter->roster.metrics,
        .hardware = &meter->hardware,
        .files = &meter->files,
        .identities = &meter->identities,
        .interval = &meter->interval,
        .notes = &meter->notes,
    };

    return engine_choose(&meter->engine, &request, err) &&
           (placement_open(&meter->placement, &with) || error_no_memory(err));
}

static bool choose_counters(struct meter *meter, const struct selection *selection,
                            struct error *err)
{
    const struct change_request request = {&(struct command){.kind = COMMAND_ADD}, selection, NULL};
    AUTO(change_free) struct change change = {0};

    return change_prepare(&change, &request, &meter->roster, &meter->placement, err) &&
           (change_apply(&change, &meter->roster, &meter->placement) || error_no_memory(err));
}

/* The first reading is only a baseline: opening took time, and not all counters started at once. */
static bool start(struct meter *meter, bool disabled, struct error *err)
{
    const counter_list *counters = &meter->roster.counters;

    if (disabled)
        roster_switch(&meter->roster, counters, EVENT_DISABLED);
    placement_begin_interval(&meter->placement, &(counter_list){0});
    placement_update(&meter->placement, counters);
    if (meter->notes.out_of_memory)
        return error_no_memory(err);
    start_providers(meter, true);
    if (!perf_files_suffice(&meter->files, err))
        return false;
    read_providers(meter);
    start_providers(meter, false);
    placement_begin_interval(&meter->placement, counters);
    return (!meter->notes.out_of_memory && publisher_start(&meter->publisher)) ||
           error_no_memory(err);
}

struct meter *meter_open(const struct kernel *kernel, const struct sampler_setup *setup,
                         const struct selection *selection, struct error *err)
{
    struct meter *meter = allocate_or_fail(sizeof *meter, err);

    if (!meter)
        return NULL;
    meter->scope = setup->scope;
    meter->files = (struct perf_files){kernel, kernel->access(), .notes = &meter->notes};
    meter->publisher = (struct publisher){
        .with = &meter->placement.with,
        .roster = &meter->roster,
        .command_line = setup->command_line,
        .delay_ns = setup->delay_ns,
    };
    identities_init(&meter->identities, kernel);
    processes_init(&meter->identities.processes, kernel, setup->scope, setup->command_lines);
    if (hardware_init(&meter->hardware, kernel, err) && choose_engine(meter, setup, err) &&
        choose_counters(meter, selection, err) &&
        (!setup->syscalls || syscalls_hold(&meter->placement, HELD_THROUGHOUT, err)) &&
        start(meter, setup->disabled, err))
        return meter;
    meter_close(meter);
    return NULL;
}

void meter_close(struct meter *meter)
{
    if (!meter)
        return;
    placement_close(&meter->placement);
    perf_files_keep_anchors(&meter->files, &(counter_list){0});
    engine_close(&meter->engine);
    publisher_free(&meter->publisher);
    interval_free(&meter->interval);
    roster_free(&meter->roster);
    identities_free(&meter->identities);
    hardware_free(&meter->hardware);
    free(meter);
}
