#include "sampler/perf/group.h"

#include <errno.h>

#include "countertop/base/clock.h"

/* A read gives: the number of events, time enabled, time running, then a value and an id for each.
 */
enum {
    READ_FORMAT = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                  PERF_FORMAT_TOTAL_TIME_RUNNING,
    HEAD_WORDS = 3,
    EVENT_WORDS = 2,
    MAX_WORDS = 16384 / sizeof(uint64_t), /* the kernel's limit */
};

struct group_data {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    struct {
        uint64_t value;
        uint64_t id;
    } events[(MAX_WORDS - HEAD_WORDS) / EVENT_WORDS];
};

static int leader_fd(const struct group *group)
{
    return group->dummy_fd >= 0 || !group->members.count ? group->dummy_fd
                                                         : group->members.items[0].fd;
}

struct perf_target group_target(const struct group *group)
{
    struct perf_target target = group->setup.target;

    target.group_fd = leader_fd(group);
    return target;
}

static int open_event(struct group *group, const struct perf_config *config)
{
    union perf_attr attr = perf_attr_from(config);
    const struct perf_target target = group_target(group);

    attr.fields.read_format = READ_FORMAT;
    attr.fields.inherit = group->setup.inherit;
    if (target.group_fd < 0) {
        attr.fields.disabled = true;
        attr.fields.pinned |= group->setup.pinned;
        attr.fields.enable_on_exec = group->setup.from_exec;
    } else {
        attr.fields.pinned = attr.fields.exclusive = false;
    }

    const int fd = kernel_open_event(group->setup.files->kernel, config, attr, target);
    if (fd >= 0) {
        group->setup.files->open++;
        group->words += EVENT_WORDS;
    }
    return fd;
}

static void close_event(const struct group *group, int fd)
{
    group->setup.files->kernel->close(fd);
    group->setup.files->open--;
}

int group_open(struct group *group, struct group_setup setup, bool with_dummy)
{
    *group = (struct group){.setup = setup,
                            .dummy_fd = -1,
                            .words = HEAD_WORDS,
                            .read_ns = setup.files->kernel->now_ns()};
    if (!with_dummy)
        return 0;

    const int fd = open_event(group, &perf_dummy);
    group->dummy_fd = MAX(fd, -1);
    return MIN(fd, 0);
}

int group_add(struct group *group, const struct pmu_event *event)
{
    struct member member = {.event = event, .traced_slot = NOT_SPLIT};

    if (!note_allocation(group->setup.files->notes,
                         VECTOR_RESERVE(&group->members, group->members.count + 1)))
        return -ENOMEM;
    member.fd = open_event(group, &event->config);
    if (member.fd < 0)
        return member.fd;

    const int result = group->setup.files->kernel->identify(member.fd, &member.id);
    if (result == 0)
        group->members.items[group->members.count++] = member;
    else
        close_event(group, member.fd);
    return result;
}

int group_set_enabled(const struct group *group, bool enabled)
{
    return group->setup.files->kernel->set_enabled(leader_fd(group), enabled);
}

/* A newcomer can join only a leader that is in the thread's present context. */
bool group_is_attached(struct group *group)
{
    const int fd = open_event(group, &perf_dummy);

    if (fd >= 0)
        close_event(group, fd);
    return fd >= 0;
}

void group_close_member(struct group *group, size_t index)
{
    struct member *member = &group->members.items[index];

    close_event(group, member->fd);
    memmove(member, member + 1, (--group->members.count - index) * sizeof *member);
}

void group_close(struct group *group)
{
    /* The leader goes last: without it, each member would run on as a group of its own. */
    while (group->members.count)
        group_close_member(group, group->members.count - 1);
    if (group->dummy_fd >= 0)
        close_event(group, group->dummy_fd);
    group->dummy_fd = -1;
    VECTOR_FREE(&group->members);
}

static enum group_health read_data(const struct group *group, int fd, struct group_data *data)
{
    const size_t room = MIN(group->words * sizeof(uint64_t), sizeof *data);
    const ssize_t got = group->setup.files->kernel->read(fd, &data->count, room);

    if (got <= 0)
        return got ? GROUP_UNREADABLE : GROUP_EVICTED;
    if ((size_t)got < HEAD_WORDS * sizeof(uint64_t) || !data->count ||
        data->count > COUNT_OF(data->events) ||
        (size_t)got != (HEAD_WORDS + data->count * EVENT_WORDS) * sizeof(uint64_t))
        return GROUP_MALFORMED;
    return GROUP_SOUND;
}

/* Members come in the order in which they were opened, so the search goes on from `*next`. */
static bool find_reading(const struct group_data *data, uint64_t id, size_t *next,
                         struct reading *out)
{
    for (; *next < data->count; ++*next) {
        if (data->events[*next].id == id) {
            *out = (struct reading){data->events[*next].value, data->enabled_ns, data->running_ns};
            return true;
        }
    }
    return false;
}

static bool lists_every_member(const struct group *group, const struct group_data *data)
{
    struct reading ignored;
    size_t next = 0;

    VECTOR_FOR_EACH (member, &group->members)
        if (!find_reading(data, member->id, &next, &ignored))
            return false;
    return true;
}

static void pass_on(struct member *member, const struct reading *now,
                    const struct reading_sink *sink)
{
    struct reading change;
    bool valid = now;

    if (now && member->event->counter->spec.label.level)
        change = (struct reading){now->value, 1, MIN(now->running_ns, 1)};
    else if (now)
        valid = reading_since(*now, member->baseline, &change);
    if (now)
        member->baseline = *now;
    sink->take(sink->context, member, valid ? &change : NULL);
}

/* Each member is now alone, with its own times, which may trail those of its old leader. */
static void read_remains(struct group *group, const struct reading_sink *sink,
                         struct group_data *data)
{
    VECTOR_FOR_EACH (member, &group->members) {
        struct reading last;
        size_t next = 0;
        const bool found = read_data(group, member->fd, data) == GROUP_SOUND &&
                           find_reading(data, member->id, &next, &last);

        if (found) {
            last.enabled_ns = MAX(last.enabled_ns, member->baseline.enabled_ns);
            last.running_ns = MAX(last.running_ns, member->baseline.running_ns);
        }
        pass_on(member, found ? &last : NULL, sink);
    }
}

/* A CPU's counters are enabled all the time, so their clock stands still only after hotplug. */
static bool has_frozen(struct group *group, const struct group_data *data)
{
    const uint64_t before_ns = group->read_ns;

    if (group->setup.target.pid >= 0)
        return false;
    group->read_ns = group->setup.files->kernel->now_ns();
    return group->read_ns - before_ns > 5 * NS_PER_MS &&
           data->enabled_ns == group->times.enabled_ns;
}

static void keep_times(struct group *group, const struct group_data *data)
{
    const struct reading now = {0, data->enabled_ns, data->running_ns};
    struct reading change;

    if (reading_since(now, group->times, &change))
        group->starved_ns = change.running_ns ? 0 : group->starved_ns + change.enabled_ns;
    group->times = now;
}

enum group_health group_read(struct group *group, const struct reading_sink *sink)
{
    struct group_data data;
    enum group_health health = read_data(group, leader_fd(group), &data);
    size_t next = 0;

    if (health == GROUP_SOUND && !lists_every_member(group, &data))
        health = data.count == 1 ? GROUP_DISSOLVED : GROUP_MALFORMED;
    if (health == GROUP_SOUND && has_frozen(group, &data))
        health = GROUP_FROZEN;
    if (health == GROUP_SOUND)
        keep_times(group, &data);
    if (!sink)
        return health;
    if (health == GROUP_DISSOLVED || health == GROUP_FROZEN) {
        read_remains(group, sink, &data);
        return health;
    }
    VECTOR_FOR_EACH (member, &group->members) {
        struct reading now;
        const bool found = health == GROUP_SOUND && find_reading(&data, member->id, &next, &now);

        pass_on(member, found ? &now : NULL, sink);
    }
    return health;
}
