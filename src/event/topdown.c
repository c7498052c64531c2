#include "event/topdown.h"

#include <stdio.h>
#include <string.h>

enum {
    SLOTS = 0x0400,
    FIRST_FRACTION = 0x8000,
    LAST_FRACTION = 0x8700,
};

static bool is_fraction(uint64_t code)
{
    return code >= FIRST_FRACTION && code <= LAST_FRACTION && (code & 0xff) == 0;
}

static bool is_slots(uint64_t code)
{
    return code == SLOTS;
}

/* The event's encoding of that kind on a PMU that has slots; or NULL. */
static struct encoding *find_encoding(struct pmu_table *pmus, const struct event_spec *event,
                                      bool (*wanted)(uint64_t))
{
    for (size_t i = 0; i < event->encoding_count; i++) {
        struct encoding *encoding = &event->encodings[i];

        if (encoding->role != PMU_CORE || !wanted(encoding->config.config))
            continue;

        struct pmu *pmu = pmu_next(pmus, encoding->pmu, NULL);
        if (pmu && pmu->type == encoding->config.type && pmu_has_alias(pmus, pmu, "slots"))
            return encoding;
    }
    return NULL;
}

static bool group_has(struct pmu_table *pmus, const struct selection *selection, uint32_t group,
                      const struct encoding *fraction)
{
    VECTOR_FOR_EACH (event, &selection->events) {
        const struct encoding *its =
            event->group == group ? find_encoding(pmus, event, is_fraction) : NULL;

        if (its && its->config.config == fraction->config.config)
            return true;
    }
    return false;
}

/* The fractions are of what the leader counts, so it must count the same privilege levels. */
static bool may_join(struct pmu_table *pmus, const struct selection *selection,
                     const struct event_spec *slots, const struct encoding *fraction)
{
    const struct encoding *leader = find_encoding(pmus, slots, is_slots);

    return leader && leader->config.exclude_user == fraction->config.exclude_user &&
           leader->config.exclude_kernel == fraction->config.exclude_kernel &&
           !group_has(pmus, selection, slots->group, fraction);
}

/* Moves the leader at `index` ahead of the members of its group; the kernel pins by the leader. */
static void move_to_front(struct selection *selection, size_t index)
{
    struct event_spec *events = selection->events.items;
    const struct event_spec leader = events[index];
    size_t front = 0;

    while (events[front].group != leader.group)
        front++;
    if (front == index)
        return;
    for (size_t i = 0; i < events[front].encoding_count; i++) {
        struct perf_config *former = &events[front].encodings[i].config;

        if (strcmp(events[front].encodings[i].pmu, leader.encodings[0].pmu) != 0)
            continue;
        leader.encodings[0].config.pinned |= former->pinned;
        leader.encodings[0].config.exclusive |= former->exclusive;
        former->pinned = former->exclusive = false;
    }
    memmove(&events[front + 1], &events[front], (index - front) * sizeof *events);
    events[front] = leader;
}

void topdown_lead(struct selection *selection, size_t member)
{
    struct event_spec *leader = &selection->events.items[selection->events.count - 1];

    if (!selection->events.items[member].group)
        selection->events.items[member].group = leader->group;
    leader->group = selection->events.items[member].group;
    move_to_front(selection, selection->events.count - 1);
}

bool topdown_join(struct pmu_table *pmus, struct selection *selection, size_t member,
                  char leader[MAX_EVENT_TEXT])
{
    struct event_spec *event = &selection->events.items[member];
    const struct encoding *fraction = find_encoding(pmus, event, is_fraction);

    if (!fraction)
        return true;
    for (size_t i = 0; i < selection->events.count; i++) {
        const struct event_spec *slots = &selection->events.items[i];

        if (slots->must_lead && (event->group ? event->group == slots->group
                                              : may_join(pmus, selection, slots, fraction))) {
            event->group = slots->group;
            move_to_front(selection, i);
            return true;
        }
    }

    const char *levels = fraction->config.exclude_kernel ? ":u"
                         : fraction->config.exclude_user ? ":k"
                                                         : "";
    snprintf(leader, MAX_EVENT_TEXT, "%s/config=%d,name=slots%s/%s", fraction->pmu, SLOTS, levels,
             levels);
    return false;
}

void topdown_mark_leaders(struct pmu_table *pmus, struct selection *selection, size_t first)
{
    for (size_t i = first; i < selection->events.count; i++) {
        struct event_spec *event = &selection->events.items[i];

        event->must_lead = find_encoding(pmus, event, is_slots) != NULL;
        if (event->must_lead && !event->group)
            event->group = ++selection->last_group;
    }
}
