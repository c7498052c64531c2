#include "sampler/change.h"

#include "countertop/base/clock.h"
#include "sampler/intake.h"
#include "sampler/providers/syscalls.h"
#include "sampler/tree_intake.h"

static bool names_kind(const struct command_target *target, enum column_kind kind)
{
    return !target->all && !target->family && target->column.kind == kind;
}

/* A metric stands for its inputs, and a probe for all its sites. */
static bool is_meant(const struct command_target *target, const struct schema *schema,
                     const struct roster *roster, uint32_t index)
{
    while (roster->counters.items[index]->spec.label.site)
        index--;
    if (names_kind(target, COLUMN_METRIC))
        return metric_reads(&roster->metrics.items[target->column.index].spec,
                            roster->counters.items[index]);
    return target_has(schema, target, (struct column){COLUMN_EVENT, index});
}

static bool find_counters(struct change *change, const struct change_request *request,
                          struct roster *roster, struct error *err)
{
    const struct command_target *target = &change->target;

    if (!target_find(request->schema, request->command->target, &change->target, err))
        return false;
    if (names_kind(target, COLUMN_BUSY) && change->kind != COMMAND_RESET)
        return error_fail(err, "%s is always counted and shown", BUSY_COLUMN_NAME);
    if (!VECTOR_RESERVE(&change->counters, roster->counters.count + 1) ||
        !VECTOR_RESERVE(&roster->retired, roster->counters.count + 1))
        return error_no_memory(err);
    for (uint32_t i = 0; i < roster->counters.count; i++)
        if (is_meant(target, request->schema, roster, i))
            change->counters.items[change->counters.count++] = roster->counters.items[i];
    return true;
}

static bool check_countable(const counter_list *counters, struct error *err)
{
    if (!counters->count || VECTOR_FIND(counter, counters, counter_is_countable(*counter)))
        return true;

    const struct counter *obstacle = counters->items[0];
    *err = obstacle->why;
    return error_context(err, "%s is %s", obstacle->spec.label.name,
                         event_state_names[obstacle->state]);
}

static bool check_splittable(const counter_list *counters, const struct placement *placement,
                             struct error *err)
{
    return VECTOR_FIND(counter, counters, placement_may_split(placement, *counter)) ||
           error_fail(err, "that counter cannot be split by thread here");
}

bool change_prepare(struct change *change, const struct change_request *request,
                    struct roster *roster, const struct placement *placement, struct error *err)
{
    *change = (struct change){.kind = request->command->kind};
    switch (change->kind) {
    case COMMAND_ENABLE:
    case COMMAND_DISABLE:
        return find_counters(change, request, roster, err) &&
               check_countable(&change->counters, err);
    case COMMAND_SPLIT:
        return find_counters(change, request, roster, err) &&
               check_splittable(&change->counters, placement, err);
    case COMMAND_RESET:
    case COMMAND_REMOVE:
        return find_counters(change, request, roster, err);
    case COMMAND_ADD:
        if (roster->counters.count + request->selection->events.count > MAX_EVENTS)
            return error_usage(err, "that is past the limit of %d events", MAX_EVENTS);
        __attribute__((fallthrough));
    case COMMAND_USE_SET:
        return intake_prepare(&change->incoming, roster, request->selection, placement, err);
    case COMMAND_SHOW_TREE:
        return intake_prepare(&change->incoming, roster, request->selection, placement, err) &&
               tree_check(roster, &change->incoming, err);
    case COMMAND_HIDE_TREE:
        return VECTOR_RESERVE(&roster->retired, roster->counters.count) || error_no_memory(err);
    case COMMAND_SET_DELAY:
        change->delay_ns = MIN(MAX(request->command->delay_ns, MIN_DELAY_MS * NS_PER_MS),
                               MAX_DELAY_MS * NS_PER_MS);
        break;
    case COMMAND_HOLD_SYSCALLS:
        return syscalls_hold(placement, request->command->holder, err);
    case COMMAND_RELEASE_SYSCALLS:
        syscalls_release(placement, request->command->holder);
        break;
    case COMMAND_READ:
    case COMMAND_FINISH:
        break;
    }
    return true;
}

void change_free(struct change *change)
{
    VECTOR_FREE(&change->counters);
    roster_free(&change->incoming);
}

bool change_edits_roster(const struct change *change)
{
    return change->kind != COMMAND_RESET && change->kind != COMMAND_SET_DELAY &&
           change->kind != COMMAND_READ && change->kind != COMMAND_FINISH &&
           change->kind != COMMAND_HOLD_SYSCALLS && change->kind != COMMAND_RELEASE_SYSCALLS;
}

bool change_apply(struct change *change, struct roster *roster, struct placement *placement)
{
    if (change->kind == COMMAND_ADD)
        return intake_append(roster, &change->incoming);
    if (change->kind == COMMAND_USE_SET)
        return intake_replace(roster, &change->incoming);
    if (change->kind == COMMAND_SHOW_TREE || change->kind == COMMAND_HIDE_TREE)
        return tree_replace(roster, &change->incoming, placement);
    if (change->kind == COMMAND_ENABLE || change->kind == COMMAND_DISABLE)
        roster_switch(roster, &change->counters,
                      change->kind == COMMAND_ENABLE ? EVENT_ENABLED : EVENT_DISABLED);
    else if (change->kind == COMMAND_SPLIT)
        placement_split(placement, &change->counters);
    else if (change->kind == COMMAND_REMOVE && names_kind(&change->target, COLUMN_METRIC))
        roster_remove_metric(roster, change->target.column.index);
    else if (change->kind == COMMAND_REMOVE)
        roster_remove(roster, &change->counters);
    return true;
}
