/* The scripted kernel's stand-in for the BPF program. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "countertop/base/clock.h"
#include "support/script_state.h"

#define ENTRY_ROOM ((size_t)256 << 20)

struct script_cpu_trace {
    int fds[TRACE_SLOTS];
    enum trace_slot_kind kinds[TRACE_SLOTS];
    uint32_t armed;
    struct reading baselines[TRACE_SLOTS];
    struct trace_sum sum;
};

static struct {
    struct tracer tracer;
    const struct scope *scope; /* NULL while it is closed */
    struct script_cpu_trace *cpus;
    char *entries;
    size_t entry_count;
    size_t entry_limit;
    uint32_t width;
    uint64_t turn;
    bool skipped;
} state;

void script_limit_entries(size_t count)
{
    state.entry_limit = count;
}

static bool is_member(int32_t tid)
{
    for (size_t i = 0; i < state.scope->id_count; i++)
        if (state.scope->ids[i] == tid)
            return true;
    return state.scope->kind == SCOPE_SYSTEM;
}

static struct trace_entry *entry_at(size_t index)
{
    return (void *)(state.entries + index * TRACE_ENTRY_BYTES(state.width));
}

/* Every switch gets an entry of its own, as it may in the real one. */
static struct trace_entry *new_entry(int cpu, int32_t tid, uint64_t busy_ns, bool exited)
{
    if (state.entry_count >= state.entry_limit) {
        state.cpus[cpu].sum.overflowed = true;
        return NULL;
    }

    struct trace_entry *entry = entry_at(state.entry_count++);
    memset(entry, 0, TRACE_ENTRY_BYTES(state.width));
    entry->tid = entry->pid = (uint32_t)tid;
    entry->start_ns = (uint64_t)tid;
    entry->cpu = (uint32_t)cpu;
    entry->exited = exited;
    entry->last_ns = ++state.turn;
    entry->busy_ns = busy_ns;
    entry->switches = 1;
    snprintf((char *)entry->comm, sizeof entry->comm, "worker%d", tid % 4);
    return entry;
}

static void add(struct trace_reading *sum, struct reading change)
{
    sum->value += change.value;
    sum->enabled_ns += change.enabled_ns;
    sum->running_ns += change.running_ns;
}

static void charge_slot(struct script_cpu_trace *cpu, uint32_t slot, bool member,
                        struct trace_entry *entry)
{
    const struct script_event *event = script_event(cpu->fds[slot]);
    struct reading change;
    const bool valid = event && reading_since(event->reading, cpu->baselines[slot], &change);

    if (event)
        cpu->baselines[slot] = event->reading;
    if (cpu->kinds[slot] != TRACE_HARDWARE)
        change.enabled_ns = change.running_ns = 0;
    if (!valid)
        cpu->sum.failed |= 1U << slot;
    if (valid && member)
        add(&cpu->sum.readings[slot], change);
    if (valid && entry && slot < state.width)
        add(&entry->readings[slot], change);
}

void script_trace_switch(int cpu, int32_t tid, uint64_t busy_ns, bool exited)
{
    if (!state.scope || !scope_has_cpu(state.scope, cpu))
        return;

    const bool member = is_member(tid);
    struct trace_entry *entry = member ? new_entry(cpu, tid, busy_ns, exited) : NULL;

    state.cpus[cpu].sum.any_switches++;
    state.cpus[cpu].sum.switches += member;
    state.cpus[cpu].sum.idle_ns += member && !tid ? busy_ns : 0;
    state.cpus[cpu].sum.busy_ns += member && tid ? busy_ns : 0;
    for (uint32_t slot = 0; slot < TRACE_SLOTS; slot++)
        if (state.cpus[cpu].armed >> slot & 1)
            charge_slot(&state.cpus[cpu], slot, member, entry);
}

void script_report_wait(uint64_t microseconds)
{
    struct trace_entry *entry = entry_at(state.entry_count - 1);

    entry->times.queued_ns = microseconds * NS_PER_US;
    entry->standing = (struct trace_standing){
        .at_ns = scripted_kernel.now_ns(), .waited_ns = entry->times.queued_ns, .switches = 1};
    state.cpus[entry->cpu].sum.times.queued_ns += entry->times.queued_ns;
}

static void set_timing(struct tracer *tracer, uint32_t timing)
{
    (void)tracer, (void)timing;
}

static bool take_census(struct tracer *tracer, const struct trace_sink *sink, struct error *err)
{
    (void)tracer, (void)sink, (void)err;
    return true;
}

static int attach(struct tracer *tracer, int cpu, uint32_t slot, int fd, enum trace_slot_kind kind)
{
    (void)tracer;
    if (script_call_fails())
        return -EIO;
    state.cpus[cpu].fds[slot] = fd;
    state.cpus[cpu].kinds[slot] = kind;
    return 0;
}

static int arm(struct tracer *tracer, int number, uint32_t slots)
{
    struct script_cpu_trace *cpu = &state.cpus[number];

    (void)tracer;
    if (script_call_fails() || !script_is_online(number)) {
        cpu->armed &= slots;
        return -ENXIO;
    }
    for (uint32_t slot = 0; slot < TRACE_SLOTS; slot++)
        if (!(cpu->armed >> slot & 1))
            cpu->baselines[slot] = (struct reading){0};
    cpu->armed = slots;
    return 0;
}

static double collect(struct tracer *tracer, const struct cpuset *online, uint32_t width,
                      const struct trace_sink *sink)
{
    const double fullness = (double)state.entry_count / (double)state.entry_limit;

    (void)tracer;
    (void)online;
    for (int cpu = 0; cpu < SCRIPT_MOST_CPUS; cpu++) {
        if (!scope_has_cpu(state.scope, cpu))
            continue;
        sink->cpu(sink->context, cpu, &state.cpus[cpu].sum);
        if (state.cpus[cpu].sum.any_switches)
            state.cpus[cpu].sum = (struct trace_sum){0};
    }
    for (size_t i = 0; i < state.entry_count; i++)
        sink->entry(sink->context, entry_at(i), state.width);
    state.entry_count = 0;
    state.width = width;
    return fullness;
}

static double report_processes(struct tracer *tracer, bool arguments, process_visitor *visit,
                               void *context)
{
    (void)tracer, (void)arguments, (void)visit, (void)context;
    return 0;
}

void script_skip_a_fork(void)
{
    state.skipped = true;
}

static bool check_members(struct tracer *tracer, const struct scope *scope)
{
    const bool skipped = state.skipped;

    (void)tracer;
    (void)scope;
    state.skipped = false;
    return !skipped;
}

static void close_tracer(struct tracer *tracer)
{
    (void)tracer;
    munmap(state.cpus, SCRIPT_MOST_CPUS * sizeof *state.cpus);
    munmap(state.entries, ENTRY_ROOM);
    state.scope = NULL;
}

/* Not malloc: the kernel's memory is not ours to run out of. */
static void *map_zeroes(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    return memory;
}

struct tracer *script_open_tracer(const struct scope *scope, double budget, struct error *err)
{
    static const struct tracer_ops ops = {attach,
                                          arm,
                                          collect,
                                          .processes = report_processes,
                                          .check_members = check_members,
                                          .set_timing = set_timing,
                                          .take_census = take_census,
                                          .close = close_tracer};

    (void)budget;
    if (script_call_fails()) {
        error_system(err, EIO, "cannot load the tracer");
        return NULL;
    }
    state.tracer.ops = &ops;
    state.tracer.keeps_times = true;
    state.scope = scope;
    state.cpus = map_zeroes(SCRIPT_MOST_CPUS * sizeof *state.cpus);
    state.entries = map_zeroes(ENTRY_ROOM);
    state.entry_count = 0;
    state.width = TRACE_SLOTS;
    return &state.tracer;
}
