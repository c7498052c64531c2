#include "sampler/perf/open_groups.h"

#include <errno.h>
#include <stdio.h>

struct target_name {
    char text[32];
};

static struct target_name name_of(const struct open_groups *open)
{
    const struct perf_target target = open->setup.target;
    struct target_name name;

    snprintf(name.text, sizeof name.text, "%s %d", target.pid < 0 ? "CPU" : "thread",
             target.pid < 0 ? target.cpu : target.pid);
    return name;
}

static void note_control(const struct open_groups *open, const char *verb,
                         const struct pmu_event *event, int result)
{
    struct error err;

    if (result == 0)
        return;
    error_system(&err, -result, "cannot %s %s on %s", verb, event->counter->spec.label.name,
                 name_of(open).text);
    note(open->setup.files->notes, NOTE_CONTROL, "%s", err.cause);
}

static uint32_t slot_bit(const struct member *member)
{
    return member->traced_slot == NOT_SPLIT ? 0 : 1U << member->traced_slot;
}

static uint32_t slots_of(const struct group *group)
{
    uint32_t slots = 0;

    VECTOR_FOR_EACH (member, &group->members)
        slots |= slot_bit(member);
    return slots;
}

/* The tracer cannot read a pinned event that is stopped, so it comes last and goes first. */
static bool is_pinned(const struct group *group)
{
    return group->members.items[0].event->config.pinned;
}

static bool arm(const struct open_groups *open, uint32_t slots)
{
    struct traced_cpu *cpu = open->traced;
    const bool done = slots == cpu->armed ||
                      cpu->tracer->ops->arm(cpu->tracer, open->setup.target.cpu, slots) == 0;

    cpu->armed = done ? slots : cpu->armed & slots;
    cpu->active |= cpu->armed;
    return done;
}

static void disarm(const struct open_groups *open, uint32_t slots)
{
    if (slots)
        arm(open, open->traced->armed & ~slots);
}

static enum trace_slot_kind kind_of(const struct group *group, const struct member *member)
{
    const struct perf_config *config = &member->event->config;

    VECTOR_FOR_EACH (other, &group->members)
        if (other->event->pmu->role != PMU_SOFTWARE)
            return TRACE_HARDWARE;
    if (config->probe)
        return TRACE_PROBE;
    if (config->type != PERF_TYPE_SOFTWARE)
        return TRACE_SOFTWARE;
    switch (config->config) {
    case PERF_COUNT_SW_CPU_MIGRATIONS:
        return TRACE_MIGRATIONS;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return TRACE_FAULTS;
    default:
        return TRACE_SOFTWARE;
    }
}

static int attach(const struct open_groups *open, const struct member *member,
                  enum trace_slot_kind kind)
{
    struct traced_cpu *cpu = open->traced;

    if (member->traced_slot == NOT_SPLIT)
        return 0;
    cpu->hardware =
        (cpu->hardware & ~slot_bit(member)) | (kind == TRACE_HARDWARE ? slot_bit(member) : 0);
    return cpu->tracer->ops->attach(cpu->tracer, open->setup.target.cpu,
                                    (uint32_t)member->traced_slot, member->fd, kind);
}

static void detach(const struct open_groups *open, const struct member *member)
{
    if (member->traced_slot != NOT_SPLIT)
        open->traced->tracer->ops->attach(open->traced->tracer, open->setup.target.cpu,
                                          (uint32_t)member->traced_slot, -1, TRACE_SOFTWARE);
}

static void discard_group(struct open_groups *open, struct group *group)
{
    disarm(open, slots_of(group));
    VECTOR_FOR_EACH (member, &group->members) {
        /* The tracer's map lets go of an event only later. Meanwhile it would outlive its leader,
         * and then run alone and take a counter. */
        if (slot_bit(member))
            open->setup.files->kernel->set_enabled(member->fd, false);
        detach(open, member);
    }
    group_close(group);
    open->plan_version = 0;
}

void open_groups_close(struct open_groups *open)
{
    VECTOR_FOR_EACH (group, &open->groups)
        discard_group(open, group);
    VECTOR_FREE(&open->groups);
    VECTOR_FREE(&open->gaps);
    open->lost = false;
    open->plan_version = 0;
}

/* Reads a group, and takes note if it is not sound. */
static bool read_group(struct open_groups *open, struct group *group,
                       const struct reading_sink *sink)
{
    static const char *const what[] = {
        [GROUP_EVICTED] = "is pinned and lost its counter",
        [GROUP_UNREADABLE] = "could not be read",
        [GROUP_MALFORMED] = "gave a malformed reading",
    };
    const enum group_health health = group_read(group, sink);

    if (health == GROUP_SOUND)
        return true;
    if (open->traced)
        open->traced->troubled |= slots_of(group);
    open->lost |= health == GROUP_DISSOLVED || health == GROUP_FROZEN;
    if (what[health])
        note(open->setup.files->notes, NOTE_READ, "%s on %s %s, and has no value for this interval",
             group->members.items[0].event->counter->spec.label.name, name_of(open).text,
             what[health]);
    return false;
}

static bool stays(const struct member *member, const struct planned_group *planned)
{
    return planned_group_has(planned, member->event);
}

/* Stopped, read a last time and only then closed, so that it keeps every count. */
static void retire_group(struct open_groups *open, struct group *group,
                         const struct reading_sink *sink)
{
    if (is_pinned(group))
        disarm(open, slots_of(group));
    note_control(open, "stop", group->members.items[0].event, group_set_enabled(group, false));
    read_group(open, group, sink);
    discard_group(open, group);
}

static void retire_members(struct open_groups *open, struct group *group,
                           const struct planned_group *planned, const struct reading_sink *sink)
{
    uint32_t slots = 0;
    size_t staying = 0;

    VECTOR_FOR_EACH (member, &group->members)
        staying += stays(member, planned);
    if (staying == group->members.count)
        return;
    if (!staying || (group->dummy_fd < 0 && !stays(&group->members.items[0], planned))) {
        retire_group(open, group, sink);
        return;
    }

    VECTOR_FOR_EACH (member, &group->members) {
        if (stays(member, planned))
            continue;
        note_control(open, "stop", member->event,
                     open->setup.files->kernel->set_enabled(member->fd, false));
        slots |= slot_bit(member);
    }
    if (!read_group(open, group, sink)) {
        discard_group(open, group);
        return;
    }
    disarm(open, slots);
    for (size_t i = group->members.count; i--;) {
        if (!stays(&group->members.items[i], planned)) {
            detach(open, &group->members.items[i]);
            group_close_member(group, i);
        }
    }
}

static void add_gap(struct open_groups *open, const struct pmu_event *event)
{
    note_allocation(open->setup.files->notes, VECTOR_PUSH(&open->gaps, event));
    open->plan_version = 0;
}

static void add_failed_open(struct open_groups *open, const struct pmu_event *event, int result)
{
    struct error err;
    char what[128];

    add_gap(open, event);
    if (access_explain(&open->setup.files->access, &event->config, open->setup.target, -result,
                       &err) == REFUSAL_GONE)
        return;
    snprintf(what, sizeof what, "cannot count %.64s on %s", event->counter->spec.label.name,
             name_of(open).text);
    note_error(open->setup.files->notes, NOTE_OPEN, what, &err);
}

static bool is_open(const struct open_groups *open, uint64_t serial, const struct pmu_event *event)
{
    VECTOR_FOR_EACH (group, &open->groups) {
        if (group->serial != serial)
            continue;
        VECTOR_FOR_EACH (member, &group->members)
            if (member->event == event)
                return true;
    }
    return false;
}

static int trace_members(struct open_groups *open, struct group *group)
{
    if (!open->traced)
        return 0;
    VECTOR_FOR_EACH (member, &group->members) {
        member->traced_slot = slots_find(open->traced->slots, member->event->counter);

        const int result = attach(open, member, kind_of(group, member));
        if (result != 0)
            return result;
    }
    return arm(open, open->traced->armed | slots_of(group)) ? 0 : -ENXIO;
}

static int set_running(struct open_groups *open, struct group *group)
{
    int result = is_pinned(group) ? 0 : trace_members(open, group);

    if (result == 0 && !open->setup.from_exec)
        result = group_set_enabled(group, true);
    return result == 0 && is_pinned(group) ? trace_members(open, group) : result;
}

static void start_group(struct open_groups *open, struct group *group)
{
    const int result = group->members.count ? set_running(open, group) : -ENOENT;

    if (result == 0 &&
        note_allocation(open->setup.files->notes, VECTOR_PUSH(&open->groups, *group)))
        return;
    VECTOR_FOR_EACH (member, &group->members) {
        note_control(open, "start", member->event, result);
        add_gap(open, member->event);
    }
    discard_group(open, group);
}

/* What failed before goes into a second group, so that the first runs on. */
static void open_missing(struct open_groups *open, const struct planned_group *planned)
{
    /* On a CPU even one member gets a dummy, whose lone reading then gives hotplug away. */
    const bool wants_dummy = open->kind != GROUPS_ON_THREAD || planned->events.count > 1;
    struct group group;
    bool begun = false;
    int result = 0;

    VECTOR_FOR_EACH (event, &planned->events) {
        /* A gap that is not worth another try. */
        if ((*event)->refused)
            note_allocation(open->setup.files->notes, VECTOR_PUSH(&open->gaps, *event));
        if ((*event)->refused || is_open(open, planned->serial, *event))
            continue;
        if (!begun)
            result = group_open(&group, open->setup, wants_dummy && !(*event)->leads);
        begun = true;
        /* A CPU is listed as online a little before it can count, and a little after. */
        open->lost |= open->kind == GROUPS_ON_CPU && result == -ENODEV;

        const int added = result == 0 ? group_add(&group, *event) : result;
        if (added != 0)
            add_failed_open(open, *event, added);
    }
    if (begun) {
        group.serial = planned->serial;
        start_group(open, &group);
    }
}

static bool belongs_here(const struct open_groups *open, const struct planned_group *planned)
{
    const int cpu = open->setup.target.cpu;

    return planned && (planned->pmu->role == PMU_SHARED) == (open->kind == GROUPS_ON_DOMAIN) &&
           (cpu < 0 || pmu_unit_covers(planned->pmu, cpu));
}

void open_groups_prune(struct open_groups *open, const struct plan *plan,
                       const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (group, &open->groups) {
        const struct planned_group *planned = plan_find(plan, group->serial);

        if (belongs_here(open, planned))
            retire_members(open, group, planned, sink);
        else
            retire_group(open, group, sink);
    }
    VECTOR_KEEP(group, &open->groups, group->members.count);
    open->plan_version = 0;
}

void open_groups_apply(struct open_groups *open, const struct plan *plan,
                       const struct reading_sink *sink)
{
    if (open->plan_version == plan->version)
        return;
    open_groups_prune(open, plan, sink);
    open->plan_version = plan->version;
    open->gaps.count = 0;
    VECTOR_FOR_EACH (planned, &plan->groups)
        if (belongs_here(open, planned))
            open_missing(open, planned);
    open->read_ns = open->setup.files->kernel->now_ns();
}

void open_groups_report_gaps(struct open_groups *open, const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (event, &open->gaps)
        sink->take(sink->context, &(struct member){*event, -1, .traced_slot = NOT_SPLIT}, NULL);
}

bool open_groups_read(struct open_groups *open, const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (group, &open->groups)
        if (!read_group(open, group, sink))
            discard_group(open, group);
    VECTOR_KEEP(group, &open->groups, group->members.count);
    open_groups_report_gaps(open, sink);
    open->read_ns = open->setup.files->kernel->now_ns();
    if (!open->lost)
        return true;
    open_groups_close(open);
    return false;
}
