/* The scripted kernel's perf events: groups, multiplexing and their readings. */
#include <errno.h>
#include <stdlib.h>

#include "countertop/base/clock.h"
#include "support/script_state.h"

enum {
    THREAD_LIST = SCRIPT_MOST_CPUS
};

/* Static, so that the kernel's own memory is not among the allocations that a test makes fail. */
static struct {
    struct script_machine machine;
    uint64_t last_id;
    size_t open_count;
    int lowest_free;
    int refusing_cpu;
    size_t list_lengths[SCRIPT_MOST_CPUS + 1];
} world;
static struct script_event events[SCRIPT_MOST_EVENTS];
static int lists[SCRIPT_MOST_CPUS + 1][SCRIPT_EVENTS_PER_CPU]; /* in the order of opening */

#define FOR_EACH_FD(fd, list)                                                                      \
    for (int at_ = 0, fd; at_ < (int)world.list_lengths[list] && (fd = lists[list][at_], 1); at_++)

static int list_of(const struct script_event *event)
{
    return event->pid >= 0 ? THREAD_LIST : event->cpu;
}

static bool is_hardware(uint32_t type)
{
    return type >= SCRIPT_CORE;
}

void script_boot_counters(struct script_machine machine)
{
    memset(&world, 0, sizeof world);
    world.machine = machine;
    world.refusing_cpu = -1;
}

void script_halt(void)
{
    for (int list = 0; list <= THREAD_LIST; list++)
        FOR_EACH_FD (fd, list)
            events[fd].open = false;
}

const struct script_event *script_event(int fd)
{
    return fd >= 0 && events[fd].open ? &events[fd] : NULL;
}

void script_pin(size_t count)
{
    world.machine.pinned = count;
}

void script_refuse_control(int cpu)
{
    world.refusing_cpu = cpu;
}

static bool is_active(const struct script_event *event)
{
    return event->enabled && !event->dead && events[event->leader].enabled;
}

/* How many counters of which PMU a group needs. */
static size_t demand(int leader, uint32_t *type)
{
    size_t count = 0;

    FOR_EACH_FD (fd, list_of(&events[leader])) {
        if (events[fd].leader == leader && is_hardware(events[fd].type) &&
            (events[fd].enabled || fd == leader)) {
            *type = events[fd].type;
            count++;
        }
    }
    return count;
}

/* Groups that do not all fit take equal turns. */
static bool competes_with(int fd, int leader, uint32_t type, size_t *size)
{
    const struct script_event *event = &events[fd];
    uint32_t its_type = 0;

    *size = event->leader == fd && is_active(event) && event->pid == events[leader].pid &&
                    event->cpu == events[leader].cpu
                ? demand(fd, &its_type)
                : 0;
    return *size && its_type == type;
}

/* Each group in turn comes first, and those after it run too, up to one that finds no room. */
static uint64_t time_running(int leader, int cpu, uint64_t time_us)
{
    const size_t room = world.machine.counters - world.machine.pinned;
    const struct script_event *event = &events[leader];
    uint32_t type = 0;
    const size_t own = demand(leader, &type);
    size_t sizes[SCRIPT_EVENTS_PER_CPU];
    size_t groups = 0;
    size_t place = 0;
    size_t turns = 0;

    if (own > room || !script_covers(type, cpu) ||
        (event->pid >= 0 && event->cpu >= 0 && event->cpu != cpu))
        return 0;
    if (!own)
        return time_us;
    FOR_EACH_FD (fd, list_of(event)) {
        place = fd == leader ? groups : place;
        groups += competes_with(fd, leader, type, &sizes[groups]);
    }
    for (size_t used = 0; turns < groups; turns++)
        if ((used += sizes[(place + groups - turns) % groups]) > room)
            break;
    return groups ? time_us * turns / groups : time_us;
}

uint64_t script_truth(uint64_t config, int32_t tid, uint64_t microseconds)
{
    return config * microseconds * (tid ? 1 + (uint64_t)(tid - 1) % 3 : 1);
}

static void advance(int list, int cpu, int32_t tid, uint64_t time_us)
{
    uint64_t running_us = 0;
    int leader = -1;

    FOR_EACH_FD (fd, list) {
        struct script_event *event = &events[fd];

        if (!is_active(event) || (list == THREAD_LIST && event->pid != tid))
            continue;
        if (event->leader != leader)
            running_us = time_running(leader = event->leader, cpu, time_us);
        event->reading.enabled_ns += time_us * NS_PER_US;
        event->reading.running_ns += running_us * NS_PER_US;
        if (event->type != PERF_TYPE_SOFTWARE)
            event->reading.value +=
                script_truth(event->config, event->type >= SCRIPT_BOX ? 0 : tid, running_us);
    }
}

void script_run(int cpu, int32_t tid, uint64_t microseconds)
{
    advance(cpu, cpu, tid, microseconds);
    advance(THREAD_LIST, cpu, tid, microseconds);
    script_trace_switch(cpu, tid, microseconds * NS_PER_US, false);
}

void script_exit(int cpu, int32_t tid)
{
    script_trace_switch(cpu, tid, 0, true);
}

static void enlist(int fd)
{
    const int list = list_of(&events[fd]);

    if (world.list_lengths[list] == SCRIPT_EVENTS_PER_CPU)
        abort();
    lists[list][world.list_lengths[list]++] = fd;
}

static void delist(int fd)
{
    const int list = list_of(&events[fd]);
    size_t kept = 0;

    FOR_EACH_FD (other, list)
        if (other != fd)
            lists[list][kept++] = other;
    world.list_lengths[list] = kept;
}

void script_clear_cpu(int cpu)
{
    const int heir = script_box_cpu(cpu);

    for (size_t at = 0; at < world.list_lengths[cpu];) {
        const int fd = lists[cpu][at];

        if (events[fd].type >= SCRIPT_BOX && !events[fd].dead && heir >= 0) {
            delist(fd);
            events[fd].cpu = heir;
            enlist(fd);
        } else {
            events[fd].dead = true;
            events[fd].leader = fd;
            at++;
        }
    }
}

size_t script_open_count(void)
{
    return world.open_count;
}

size_t script_enabled_count(int cpu, uint32_t type)
{
    size_t count = 0;

    FOR_EACH_FD (fd, cpu)
        count += events[fd].type == type && is_active(&events[fd]);
    return count;
}

size_t script_group_count(int cpu, uint32_t type)
{
    size_t count = 0;

    FOR_EACH_FD (fd, cpu) {
        uint32_t found = 0;

        count += events[fd].leader == fd && is_active(&events[fd]) && demand(fd, &found) &&
                 found == type;
    }
    return count;
}

static int leader_of_config(int cpu, uint64_t config)
{
    FOR_EACH_FD (fd, cpu)
        if (events[fd].type != PERF_TYPE_SOFTWARE && events[fd].config == config &&
            is_active(&events[fd]))
            return events[fd].leader;
    return -1;
}

bool script_same_group(int cpu, uint64_t config, uint64_t other_config)
{
    const int leader = leader_of_config(cpu, config);

    return leader >= 0 && leader == leader_of_config(cpu, other_config);
}

static int refusal_of(const struct script_event *event, int group_fd)
{
    uint32_t type = event->type;

    if (event->pid < 0 && !script_is_online(event->cpu))
        return ENODEV;
    if (event->cpu >= 0 && !script_covers(event->type, event->cpu))
        return ENOENT;
    if (event->type == SCRIPT_LITTLE && event->config == SCRIPT_BIG_ONLY)
        return ENOENT;
    if (event->type == SCRIPT_CORE && event->config == SCRIPT_FRACTION &&
        (group_fd < 0 || events[group_fd].config != SCRIPT_SLOTS))
        return EINVAL;
    if (event->type >= SCRIPT_BOX && world.machine.boxes_take_any_group)
        return 0;
    if (world.machine.descriptor_limit && world.open_count >= world.machine.descriptor_limit)
        return EMFILE;
    if (group_fd >= 0 && is_hardware(event->type) &&
        (demand(group_fd, &type) >= world.machine.counters || type != event->type))
        return EINVAL;
    return 0;
}

int script_open(const union perf_attr *attr, struct perf_target target)
{
    struct script_event event = {
        .open = true,
        .enabled = !attr->fields.disabled,
        .pinned = attr->fields.pinned,
        .type = attr->fields.type == PERF_TYPE_HARDWARE
                    ? (uint32_t)(attr->fields.config >> PERF_PMU_TYPE_SHIFT)
                    : attr->fields.type,
        .config = attr->fields.config,
        .id = ++world.last_id,
        .pid = target.pid,
        .cpu = target.cpu,
    };
    const int errnum = script_call_fails() ? ENOMEM : refusal_of(&event, target.group_fd);
    int fd = world.lowest_free;

    if (errnum)
        return -errnum;
    /* As in the kernel, any CPU of a socket opens that socket's box. */
    if (event.type >= SCRIPT_BOX)
        event.cpu = script_box_cpu(event.cpu);
    while (events[fd].open)
        fd++;
    event.leader = target.group_fd < 0 ? fd : target.group_fd;
    events[fd] = event;
    enlist(fd);
    world.lowest_free = fd + 1;
    world.open_count++;
    return fd;
}

static struct script_event *must_be_open(int fd)
{
    if (!script_event(fd))
        abort();
    return &events[fd];
}

void script_close(int fd)
{
    must_be_open(fd)->open = false;
    delist(fd);
    FOR_EACH_FD (other, list_of(&events[fd]))
        if (events[other].leader == fd)
            events[other].leader = other;
    world.lowest_free = MIN(world.lowest_free, fd);
    world.open_count--;
}

int script_identify(int fd, uint64_t *id)
{
    *id = must_be_open(fd)->id;
    return script_call_fails() ? -EIO : 0;
}

int script_set_enabled(int fd, bool enabled)
{
    struct script_event *event = must_be_open(fd);

    if (script_call_fails() || (event->cpu >= 0 && event->cpu == world.refusing_cpu))
        return -EIO;
    event->enabled = enabled;
    return 0;
}

ssize_t script_read(int fd, uint64_t *words, size_t size)
{
    const struct script_event *leader = &events[must_be_open(fd)->leader];
    const enum script_fault fault = script_call_fails() ? script_fault_kind() : FAULT_KIND_COUNT;
    size_t used = 3;

    if (fault == FAULT_ERROR || fault == FAULT_EMPTY)
        return fault == FAULT_ERROR ? -EIO : 0;
    if (leader->pinned && leader->enabled &&
        demand(leader->leader, &(uint32_t){0}) > world.machine.counters - world.machine.pinned)
        return 0;
    FOR_EACH_FD (member, list_of(leader)) {
        if (events[member].leader != leader->leader)
            continue;
        if ((used + 2) * sizeof *words > size)
            return -ENOSPC;
        if (fault == FAULT_BACKWARDS)
            events[member].reading.value = 0;
        words[used++] = events[member].reading.value;
        words[used++] = events[member].id + (fault == FAULT_WRONG_ID ? 1U << 30 : 0);
    }
    words[0] = (used - 3) / 2;
    words[1] = leader->reading.enabled_ns;
    words[2] = leader->reading.running_ns;
    return (ssize_t)((used - (fault == FAULT_SHORT)) * sizeof *words);
}
