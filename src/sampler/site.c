#include "sampler/site.h"

#include <errno.h>
#include <stdio.h>

struct site_name {
    char text[32];
};

static struct site_name name_of(const struct site *site)
{
    const struct perf_target target = site->setup.target;
    struct site_name name;

    snprintf(name.text, sizeof name.text, "%s %d", target.pid < 0 ? "CPU" : "thread",
             target.pid < 0 ? target.cpu : target.pid);
    return name;
}

static void note_control(const struct site *site, struct rig *rig, const char *verb,
                         const struct lane *lane, int result)
{
    struct error err;

    if (result == 0)
        return;
    error_system(&err, -result, "cannot %s %s on %s", verb, lane->counter->spec.label.name,
                 name_of(site).text);
    note(&rig->notes, NOTE_CONTROL, "%s", err.cause);
}

static uint32_t slot_bit(const struct member *member)
{
    return member->traced ? 1U << member->slot : 0;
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
    return group->members.items[0].lane->config.pinned;
}

static void arm(struct site *site, struct rig *rig, uint32_t slots)
{
    if (slots == site->armed)
        return;

    const bool done =
        rig->tracer->ops->arm(rig->tracer, site->setup.target.cpu, slots, site->tallies) == 0;
    site->armed = done ? slots : site->armed & slots;
    site->active |= site->armed;
}

static void detach(const struct site *site, struct rig *rig, const struct member *member)
{
    if (member->traced)
        rig->tracer->ops->attach(rig->tracer, site->setup.target.cpu, member->slot, -1);
}

static void discard_group(struct site *site, struct rig *rig, struct group *group)
{
    arm(site, rig, site->armed & ~slots_of(group));
    VECTOR_FOR_EACH (member, &group->members) {
        /* The tracer's map lets go of an event only later. Meanwhile it would outlive its leader,
         * and then run alone and take a counter. */
        if (member->traced)
            rig->kernel->set_enabled(member->fd, false);
        detach(site, rig, member);
    }
    group_close(group, rig);
    site->plan_version = 0;
}

static void forget_closed_groups(struct site *site)
{
    size_t kept = 0;

    VECTOR_FOR_EACH (group, &site->groups)
        if (group->members.count)
            site->groups.items[kept++] = *group;
    site->groups.count = kept;
}

void site_close(struct site *site, struct rig *rig)
{
    VECTOR_FOR_EACH (group, &site->groups)
        discard_group(site, rig, group);
    VECTOR_FREE(&site->groups);
    VECTOR_FREE(&site->gaps);
    site->lost = false;
    site->plan_version = 0;
}

/* Reads a group, and takes note if it is not sound. */
static bool read_group(struct site *site, struct rig *rig, struct group *group,
                       const struct reading_sink *sink)
{
    static const char *const what[] = {
        [GROUP_EVICTED] = "is pinned and lost its counter",
        [GROUP_UNREADABLE] = "could not be read",
        [GROUP_MALFORMED] = "gave a malformed reading",
    };
    const enum group_health health = group_read(group, rig, sink);

    if (health == GROUP_SOUND)
        return true;
    site->troubled |= slots_of(group);
    site->lost |= health == GROUP_DISSOLVED || health == GROUP_FROZEN;
    if (what[health])
        note(&rig->notes, NOTE_READ, "%s on %s %s, and has no value for this interval",
             group->members.items[0].lane->counter->spec.label.name, name_of(site).text,
             what[health]);
    return false;
}

static bool stays(const struct member *member, const struct planned_group *planned)
{
    const struct counter *counter = member->lane->counter;

    if (planned)
        return planned_group_has(planned, member->lane);
    return counter->state == EVENT_ENABLED && !counter->restart;
}

/* Stopped, read a last time and only then closed, so that it keeps every count. */
static void retire_group(struct site *site, struct rig *rig, struct group *group,
                         const struct reading_sink *sink)
{
    if (is_pinned(group))
        arm(site, rig, site->armed & ~slots_of(group));
    note_control(site, rig, "stop", group->members.items[0].lane,
                 group_set_enabled(group, rig, false));
    read_group(site, rig, group, sink);
    discard_group(site, rig, group);
}

/* Without `planned`, those stay whose counters are still to run. */
static void retire_members(struct site *site, struct rig *rig, struct group *group,
                           const struct planned_group *planned, const struct reading_sink *sink)
{
    uint32_t slots = 0;
    size_t staying = 0;

    VECTOR_FOR_EACH (member, &group->members)
        staying += stays(member, planned);
    if (staying == group->members.count)
        return;
    if (!staying || (group->dummy_fd < 0 && !stays(&group->members.items[0], planned))) {
        retire_group(site, rig, group, sink);
        return;
    }

    VECTOR_FOR_EACH (member, &group->members) {
        if (stays(member, planned))
            continue;
        note_control(site, rig, "stop", member->lane, rig->kernel->set_enabled(member->fd, false));
        slots |= slot_bit(member);
    }
    if (!read_group(site, rig, group, sink)) {
        discard_group(site, rig, group);
        return;
    }
    arm(site, rig, site->armed & ~slots);
    for (size_t i = group->members.count; i--;) {
        if (!stays(&group->members.items[i], planned)) {
            detach(site, rig, &group->members.items[i]);
            group_close_member(group, rig, i);
        }
    }
}

void site_prune(struct site *site, struct rig *rig, const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (group, &site->groups)
        retire_members(site, rig, group, NULL, sink);
    forget_closed_groups(site);
    site->plan_version = 0;
}

static void add_gap(struct site *site, struct rig *rig, const struct lane *lane)
{
    rig_allocated(rig, VECTOR_PUSH(&site->gaps, lane));
    site->plan_version = 0;
}

static void add_failed_open(struct site *site, struct rig *rig, const struct lane *lane, int result)
{
    struct error err;
    char what[128];

    add_gap(site, rig, lane);
    if (access_explain(&rig->access, &lane->config, site->setup.target, -result, &err) ==
        REFUSAL_GONE)
        return;
    snprintf(what, sizeof what, "cannot count %.64s on %s", lane->counter->spec.label.name,
             name_of(site).text);
    note_error(&rig->notes, NOTE_OPEN, what, &err);
}

static bool is_open(const struct site *site, uint64_t serial, const struct lane *lane)
{
    VECTOR_FOR_EACH (group, &site->groups) {
        if (group->serial != serial)
            continue;
        VECTOR_FOR_EACH (member, &group->members)
            if (member->lane == lane)
                return true;
    }
    return false;
}

static int trace_members(struct site *site, struct rig *rig, struct group *group)
{
    uint32_t slots = site->armed;

    VECTOR_FOR_EACH (member, &group->members) {
        if (!site->setup.traced || member->lane->counter->slot == NOT_SPLIT)
            continue;
        member->traced = true;
        member->slot = (uint32_t)member->lane->counter->slot;
        slots |= slot_bit(member);
        site->tallies &= ~slot_bit(member);
        site->tallies |= group_leaves_to_tracer(group, member->lane) ? slot_bit(member) : 0;

        const int result =
            rig->tracer->ops->attach(rig->tracer, site->setup.target.cpu, member->slot, member->fd);
        if (result != 0)
            return result;
    }
    arm(site, rig, slots);
    return site->armed == slots ? 0 : -ENXIO;
}

static int set_running(struct site *site, struct rig *rig, struct group *group)
{
    int result = is_pinned(group) ? 0 : trace_members(site, rig, group);

    if (result == 0 && !site->setup.from_exec)
        result = group_set_enabled(group, rig, true);
    return result == 0 && is_pinned(group) ? trace_members(site, rig, group) : result;
}

static void start_group(struct site *site, struct rig *rig, struct group *group)
{
    const int result = group->members.count ? set_running(site, rig, group) : -ENOENT;

    if (result == 0 && rig_allocated(rig, VECTOR_PUSH(&site->groups, *group)))
        return;
    VECTOR_FOR_EACH (member, &group->members) {
        note_control(site, rig, "start", member->lane, result);
        add_gap(site, rig, member->lane);
    }
    discard_group(site, rig, group);
}

/* What failed before goes into a second group, so that the first runs on. */
static void open_missing(struct site *site, struct rig *rig, const struct planned_group *planned)
{
    /* On a CPU even one member gets a dummy, whose lone reading then gives hotplug away. */
    const bool wants_dummy = site->kind != SITE_THREAD || planned->lanes.count > 1;
    struct group group;
    bool begun = false;
    int result = 0;

    VECTOR_FOR_EACH (lane, &planned->lanes) {
        /* A gap that is not worth another try. */
        if ((*lane)->refused)
            rig_allocated(rig, VECTOR_PUSH(&site->gaps, *lane));
        if ((*lane)->refused || is_open(site, planned->serial, *lane))
            continue;
        if (!begun)
            result = group_open(&group, rig, site->setup, wants_dummy && !(*lane)->leads);
        begun = true;
        /* A CPU is listed as online a little before it can count, and a little after. */
        site->lost |= site->kind == SITE_CPU && result == -ENODEV;

        const int added = result == 0 ? group_add(&group, rig, *lane) : result;
        if (added != 0)
            add_failed_open(site, rig, *lane, added);
    }
    if (begun) {
        group.serial = planned->serial;
        start_group(site, rig, &group);
    }
}

static bool belongs_here(const struct site *site, const struct planned_group *planned)
{
    const int cpu = site->setup.target.cpu;

    return planned && (planned->pmu->role == PMU_SHARED) == (site->kind == SITE_DOMAIN) &&
           (cpu < 0 || pmu_unit_covers(planned->pmu, cpu));
}

void site_apply(struct site *site, struct rig *rig, const struct plan *plan,
                const struct reading_sink *sink)
{
    if (site->plan_version == plan->version)
        return;
    VECTOR_FOR_EACH (group, &site->groups) {
        const struct planned_group *planned = plan_find(plan, group->serial);

        if (belongs_here(site, planned))
            retire_members(site, rig, group, planned, sink);
        else
            retire_group(site, rig, group, sink);
    }
    forget_closed_groups(site);

    site->plan_version = plan->version;
    site->gaps.count = 0;
    VECTOR_FOR_EACH (planned, &plan->groups)
        if (belongs_here(site, planned))
            open_missing(site, rig, planned);
    site->read_ns = rig->kernel->now_ns();
}

void site_report_gaps(struct site *site, const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (lane, &site->gaps) {
        const int32_t slot = (*lane)->counter->filled_slot;

        site->troubled |= slot == NOT_SPLIT ? 0 : 1U << slot;
        sink->take(sink->context, &(struct member){.lane = *lane, .fd = -1}, NULL);
    }
}

bool site_read(struct site *site, struct rig *rig, const struct reading_sink *sink)
{
    VECTOR_FOR_EACH (group, &site->groups)
        if (!read_group(site, rig, group, sink))
            discard_group(site, rig, group);
    forget_closed_groups(site);
    site_report_gaps(site, sink);
    site->read_ns = rig->kernel->now_ns();
    if (!site->lost)
        return true;
    site_close(site, rig);
    return false;
}
