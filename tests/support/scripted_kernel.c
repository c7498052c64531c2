#include "support/scripted_kernel.h"

#include <errno.h>
#include <stdio.h>

#include "countertop/base/clock.h"
#include "support/script_state.h"

static struct {
    struct script_machine machine;
    struct cpuset online;
    struct cpuset arriving;
    uint64_t now_ns;
    long calls_left;
    enum script_fault fault;
    bool failed;
    struct task_schedule schedule;
} world;

void script_boot(struct script_machine machine)
{
    memset(&world, 0, sizeof world);
    world.machine = machine;
    world.now_ns = NS_PER_SECOND;
    world.calls_left = -1;
    for (int cpu = 0; cpu < machine.cpus; cpu++)
        cpuset_add(&world.online, cpu);
    script_boot_counters(machine);
    script_limit_entries(SIZE_MAX);
}

static int socket_of(int cpu)
{
    return world.machine.cpus_per_socket ? cpu / world.machine.cpus_per_socket : 0;
}

int script_box_cpu(int cpu)
{
    CPUSET_FOR_EACH (other, &world.online)
        if (socket_of(other) == socket_of(cpu))
            return other;
    return -1;
}

bool script_covers(uint32_t type, int cpu)
{
    if (!world.machine.two_core_types || (type != SCRIPT_CORE && type != SCRIPT_LITTLE))
        return true;
    return (cpu < world.machine.cpus / 2) == (type == SCRIPT_CORE);
}

bool script_has_two_core_types(void)
{
    return world.machine.two_core_types;
}

void script_fail_after(long calls, enum script_fault fault)
{
    world.calls_left = calls;
    world.fault = fault;
    world.failed &= calls < 0;
}

bool script_call_fails(void)
{
    if (world.calls_left < 0 || world.calls_left--)
        return false;
    errno = EIO;
    return world.failed = true;
}

enum script_fault script_fault_kind(void)
{
    return world.fault;
}

bool script_failed(void)
{
    return world.failed;
}

void script_pass(uint64_t microseconds)
{
    world.now_ns += microseconds * NS_PER_US;
}

void script_set_online(int cpu, bool online)
{
    (online ? cpuset_add : cpuset_remove)(&world.online, cpu);
    cpuset_remove(&world.arriving, cpu);
    if (!online)
        script_clear_cpu(cpu);
}

void script_begin_arrival(int cpu)
{
    cpuset_add(&world.arriving, cpu);
}

bool script_is_online(int cpu)
{
    return cpuset_has(&world.online, cpu);
}

static uint64_t now_ns(void)
{
    return world.now_ns;
}

static struct access read_access(void)
{
    return (struct access){
        .has_perf = true,
        .sys_admin = true,
        .has_core_pmu = true,
        .nmi_watchdog = world.machine.nmi_watchdog,
        .descriptor_limit =
            world.machine.descriptor_limit ? world.machine.descriptor_limit : 1 << 20,
    };
}

static bool online_cpus(UNUSED int *kept, struct cpuset *out, struct error *err)
{
    *out = world.online;
    cpuset_unite(out, &world.arriving);
    return !script_call_fails() || error_system(err, EIO, "cannot read the online list");
}

static bool possible_cpus(struct cpuset *out, struct error *err)
{
    *out = (struct cpuset){0};
    for (int cpu = 0; cpu < world.machine.cpus; cpu++)
        cpuset_add(out, cpu);
    return !script_call_fails() || error_system(err, EIO, "cannot read the possible list");
}

static bool read_topology(struct arena *arena, struct topology *out, struct error *err)
{
    out->count = (size_t)world.machine.cpus;
    out->cpus = ARENA_NEW(arena, struct cpu_place, out->count);
    if (!out->cpus)
        return error_no_memory(err);
    for (int cpu = 0; cpu < world.machine.cpus; cpu++) {
        const char *type = script_covers(SCRIPT_CORE, cpu) ? "big" : "little";

        out->cpus[cpu] = (struct cpu_place){cpu, PLACE_UNKNOWN, PLACE_UNKNOWN, PLACE_UNKNOWN, ""};
        if (script_is_online(cpu))
            out->cpus[cpu] = (struct cpu_place){cpu, cpu, socket_of(cpu), socket_of(cpu),
                                                world.machine.two_core_types ? type : ""};
    }
    return !script_call_fails() || error_system(err, EIO, "cannot read the topology");
}

const char *const script_pmu_names[SCRIPT_HARDWARE_PMUS] = {"core", "little", "box0", "box1"};

struct cpuset script_cpus_of(uint32_t type)
{
    struct cpuset cpus = {0};

    CPUSET_FOR_EACH (cpu, &world.online)
        if (type >= SCRIPT_BOX ? script_box_cpu(cpu) == cpu : script_covers(type, cpu))
            cpuset_add(&cpus, cpu);
    return cpus;
}

static bool pmu_cpus(const char *pmu, bool shared, struct cpuset *out)
{
    (void)shared;
    for (uint32_t i = 0; i < COUNT_OF(script_pmu_names); i++)
        if (strcmp(script_pmu_names[i], pmu) == 0)
            *out = script_cpus_of(SCRIPT_CORE + i);
    return !script_call_fails();
}

static bool cpu_times(struct buffer *out)
{
    buffer_clear(out);
    CPUSET_FOR_EACH (cpu, &world.online)
        buffer_printf(out, "cpu%d %llu 0 0 0 0 0 0\n", cpu,
                      (unsigned long long)(world.now_ns / (20 * NS_PER_MS)));
    return !script_call_fails() && !out->failed;
}

void script_report_busy(uint64_t microseconds)
{
    world.schedule.busy_ns += microseconds * NS_PER_US;
    world.schedule.turns++;
}

/* Until then, as on a kernel that does not keep the figures. */
static bool thread_schedule(struct task_id task, struct task_schedule *out)
{
    (void)task;
    *out = world.schedule;
    return out->turns;
}

static bool thread_exists(struct task_id task)
{
    return task.tid > 0;
}

static bool user_name(uid_t uid, char *out, size_t size)
{
    return snprintf(out, size, "user%u", uid) > 0;
}

static bool task_stat(struct task_id task, struct task_stat *out)
{
    (void)task;
    (void)out;
    return false;
}

const struct kernel scripted_kernel = {
    .now_ns = now_ns,
    .access = read_access,
    .online_cpus = online_cpus,
    .possible_cpus = possible_cpus,
    .topology = read_topology,
    .pmu_cpus = pmu_cpus,
    .cpu_times = cpu_times,
    .open = script_open,
    .identify = script_identify,
    .set_enabled = script_set_enabled,
    .read = script_read,
    .close = script_close,
    .open_tracer = script_open_tracer,
    .thread_schedule = thread_schedule,
    .thread_exists = thread_exists,
    .user_name = user_name,
    .task_stat = task_stat,
};
