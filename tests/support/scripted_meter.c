#include "support/scripted_meter.h"

#include <unistd.h>

#include "countertop/base/clock.h"
#include "support/unit.h"

struct scripted_run *run_boot(struct script_machine machine)
{
    struct scripted_run *run = calloc(1, sizeof *run);

    assert_non_null(run);
    script_halt();
    script_boot(machine);
    run->cpus = machine.cpus;
    return run;
}

pid_t run_watch_self(struct scripted_run *run)
{
    run->self = gettid();
    run->scope = (struct scope){.kind = SCOPE_THREADS, .ids = &run->self, .id_count = 1};
    return run->self;
}

bool run_try_start(struct scripted_run *run, enum engine_kind engine)
{
    const struct sampler_setup setup = {&run->scope, engine, NS_PER_SECOND, .command_line = "test"};

    run->meter = meter_open(&scripted_kernel, &setup, &run->selection, &run->err);
    selection_free(&run->selection);
    return run->meter;
}

void run_start(struct scripted_run *run, enum engine_kind engine)
{
    if (!run_try_start(run, engine))
        fail_msg("cannot start: %s", run->err.cause);
}

void run_end(struct scripted_run *run)
{
    meter_close(run->meter);
    frame_unref(run->frame);
    selection_free(&run->selection);
    free(run);
    assert_int_equal(script_open_count(), 0);
}

void run_work(struct scripted_run *run, uint64_t microseconds)
{
    for (int cpu = 0; cpu < run->cpus; cpu++)
        if (script_is_online(cpu))
            script_run(cpu, cpu + 1, microseconds);
    script_pass(microseconds);
}

static void keep_frame(struct scripted_run *run, const struct frame *frame)
{
    frame_unref(run->frame);
    run->frame = frame;
    if (frame->schema->engine == ENGINE_BPF)
        assert_adds_up(frame);
}

const struct frame *run_read(struct scripted_run *run)
{
    const struct frame *frame = meter_read(run->meter, false);

    assert_non_null(frame);
    keep_frame(run, frame);
    return frame;
}

bool run_try(struct scripted_run *run, enum command_kind kind, const char *target)
{
    const struct frame *frame;
    const bool done = meter_command(run->meter, &(struct command){.kind = kind, .target = target},
                                    &run->selection, &frame, &run->err);

    selection_free(&run->selection);
    if (frame)
        keep_frame(run, frame);
    return done;
}

void run_command(struct scripted_run *run, enum command_kind kind, const char *target)
{
    if (!run_try(run, kind, target))
        fail_msg("command %d on %s: %s", kind, target, run->err.cause);
}

static size_t index_of(const struct scripted_run *run, const char *name)
{
    const int event = schema_find_event(run->frame->schema, name);

    if (event < 0)
        fail_msg("the frame has no event %s", name);
    return (size_t)event;
}

const struct event_info *run_event(const struct scripted_run *run, const char *name)
{
    return &run->frame->schema->events[index_of(run, name)];
}

const struct count *run_count(const struct scripted_run *run, const struct row *row,
                              const char *name)
{
    assert_non_null(row);
    return row_count(run->frame->schema, row, index_of(run, name));
}

const struct count *run_all(const struct scripted_run *run, const char *name)
{
    return run_count(run, &run->frame->all, name);
}

const struct count *run_cpu(const struct scripted_run *run, int cpu, const char *name)
{
    const struct cpu_row *row = frame_find_cpu(run->frame, cpu);

    return run_count(run, row ? &row->row : NULL, name);
}

const struct thread_row *run_thread(const struct scripted_run *run, int32_t tid)
{
    const struct frame *frame = run->frame;

    for (size_t i = 0; i < frame->thread_count; i++)
        if (frame->threads[i].who.tid == tid)
            return &frame->threads[i];
    for (size_t i = 0; i < frame->resting_count; i++)
        if (frame->resting[i].who.tid == tid)
            return &frame->resting[i];
    return NULL;
}

bool run_has_note(const struct scripted_run *run, const char *part)
{
    for (size_t i = 0; i < run->frame->note_count; i++)
        if (strstr(run->frame->notes[i], part))
            return true;
    return false;
}

void assert_adds_up(const struct frame *frame)
{
    const struct schema *schema = frame->schema;

    for (size_t event = 0; event < schema->event_count; event++) {
        const uint64_t all = row_count(schema, &frame->all, event)->raw;
        uint64_t cpus = 0;
        uint64_t threads = row_count(schema, &frame->idle, event)->raw +
                           row_count(schema, &frame->unattributed, event)->raw;

        if (schema->events[event].thread_slot == NOT_SPLIT)
            continue;
        for (size_t i = 0; i < frame->cpu_count; i++)
            cpus += row_count(schema, &frame->cpus[i].row, event)->raw;
        for (size_t i = 0; i < frame->thread_count; i++)
            threads += row_count(schema, &frame->threads[i].row, event)->raw;
        assert_int_equal(cpus, all);
        assert_int_equal(threads, all);
    }
}
