#include "sampler/lineage.h"

static struct counter *counter_of(const struct group *group)
{
    return group->members.count ? group->members.items[0].lane->counter : NULL;
}

/* Without `counter` it opens the clock. */
static bool open_inherited(struct lineage *lineage, struct rig *rig, const struct counter *counter)
{
    const struct group_setup setup = {
        .target = {.pid = rig->scope->ids[0], .cpu = -1, .group_fd = -1},
        .from_exec = !counter || counter->state == EVENT_ENABLED,
        .inherit = true,
    };
    struct group group;
    const bool opened = group_open(&group, rig, setup, !counter) == 0 &&
                        (!counter || group_add(&group, rig, counter->lanes) == 0) &&
                        rig_allocated(rig, VECTOR_PUSH(&lineage->groups, group));

    if (!opened)
        group_close(&group, rig);
    return opened;
}

void lineage_open(struct lineage *lineage, struct engine_parts parts)
{
    if (parts.rig->scope->some_cpus || !open_inherited(lineage, parts.rig, NULL))
        return;
    VECTOR_FOR_EACH (counter, &parts.roster->counters)
        if ((*counter)->on_threads && counter_is_software(*counter) &&
            (*counter)->lanes->config.type != PERF_TYPE_BREAKPOINT)
            open_inherited(lineage, parts.rig, *counter);
}

void lineage_close(struct lineage *lineage, struct rig *rig)
{
    VECTOR_FOR_EACH (group, &lineage->groups)
        group_close(group, rig);
    VECTOR_FREE(&lineage->groups);
}

void lineage_update(struct lineage *lineage, struct engine_parts parts)
{
    size_t kept = 0;

    VECTOR_FOR_EACH (group, &lineage->groups) {
        const struct counter *counter = counter_of(group);
        const bool removed =
            counter && roster_find(parts.roster, counter->spec.label.name) != counter;

        /* Without this counter, `all` falls back on the sum of the threads. */
        if (removed ||
            (counter && group_set_enabled(group, parts.rig, counter->state == EVENT_ENABLED) != 0))
            group_close(group, parts.rig);
        else
            lineage->groups.items[kept++] = *group;
    }
    lineage->groups.count = kept;
}

static void deliver(void *context, const struct member *member, const struct reading *change)
{
    const struct lineage *lineage = context;
    struct counter *counter = member->lane->counter;
    const struct count part = change ? count_scale(*change) : count_unknown(0);

    if (counter->was_counting)
        count_add(&counter->all.count, &part);
    if (counter->was_counting && lineage->broken)
        count_mark_partial(&counter->all.count, 0);
}

struct count lineage_read(struct lineage *lineage, struct rig *rig)
{
    struct count busy = {0};

    VECTOR_FOR_EACH (group, &lineage->groups) {
        const uint64_t before_ns = group->times.running_ns;
        const bool sound =
            group_read(group, rig, &(struct reading_sink){deliver, lineage}) == GROUP_SOUND;

        if (!counter_of(group) && sound && group->times.running_ns >= before_ns)
            busy = count_exact(group->times.running_ns - before_ns, 0);
    }
    if (lineage->broken && lineage->groups.count)
        count_mark_partial(&busy, 0);
    return busy;
}
