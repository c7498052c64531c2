/* Finds out whether the kernel will count an event, and in what form. */
#include <errno.h>

#include "countertop/base/text.h"
#include "sampler/group.h"

/* Where a lane is tried out. Topdown's fractions are refused unless `slots` leads them. */
struct tryout {
    struct rig *rig;
    struct perf_target target;
    const struct lane *leader;
};

static int try_lane(const struct tryout *tryout, const struct lane *lane, bool with_dummy)
{
    struct group group;
    int result =
        group_open(&group, tryout->rig, (struct group_setup){.target = tryout->target}, with_dummy);

    if (result == 0 && tryout->leader)
        result = group_add(&group, tryout->rig, tryout->leader);
    if (result == 0)
        result = group_add(&group, tryout->rig, lane);
    if (result == 0 && lane->config.type == PERF_TYPE_TRACEPOINT && !with_dummy &&
        !tryout->leader && lane->counter->anchor_fd < 0) {
        lane->counter->anchor_fd = group.members.items[0].fd;
        group.members.count = 0;
    }
    group_close(&group, tryout->rig);
    return result;
}

static bool is_clock(const struct perf_config *config)
{
    return config->type == PERF_TYPE_SOFTWARE && (config->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                  config->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Leaves out the kernel, if the rest still means something. A system call's tracepoints fire with
 * the user's registers, and so count in full. */
static bool leave_out_kernel(struct lane *lane)
{
    struct perf_config *config = &lane->config;

    if (config->exclude_user || config->exclude_kernel ||
        !(access_counts_in_user_mode(config) ||
          text_after(lane->counter->spec.label.name, "syscalls:sys_")))
        return false;
    config->exclude_kernel = config->exclude_hv = true;
    return true;
}

/* Older kernels cannot aim a generic event at one of Arm's core types. Its architected number can.
 */
static bool use_architected_number(struct lane *lane)
{
    static const uint8_t numbers[] = {
        [PERF_COUNT_HW_CPU_CYCLES] = 0x11,       [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0x04, [PERF_COUNT_HW_CACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
    };
    struct perf_config *config = &lane->config;
    const uint32_t pmu_type = (uint32_t)(config->config >> 32);
    const uint32_t generic = (uint32_t)config->config;

    if (config->type != PERF_TYPE_HARDWARE || !pmu_type || !text_after(lane->pmu->name, "armv") ||
        generic >= COUNT_OF(numbers) || !numbers[generic])
        return false;
    config->type = pmu_type;
    config->config = numbers[generic];
    return true;
}

/* Apple's PMU cannot count guests, and wants to be told not to. */
static bool leave_out_guests(struct lane *lane)
{
    if (!text_after(lane->pmu->name, "apple_") || lane->config.exclude_guest ||
        lane->config.exclude_host)
        return false;
    lane->config.exclude_guest = true;
    return true;
}

static bool is_denial(int result)
{
    return result == -EACCES || result == -EPERM;
}

static bool adapt(struct lane *lane, int result)
{
    if (is_denial(result))
        return leave_out_kernel(lane);
    if (result == -ENOENT)
        return use_architected_number(lane);
    return result == -EOPNOTSUPP && leave_out_guests(lane);
}

/* Changes the lane until it opens. If it never does, returns the refusal that says the most. */
static int try_adapting(const struct tryout *tryout, struct lane *lane)
{
    const int first = try_lane(tryout, lane, false);
    struct lane adapted = *lane;
    int result = first;

    while (result != 0 && adapt(&adapted, result))
        result = try_lane(tryout, &adapted, false);
    if (result != 0)
        return result == -ENOENT ? result : first;
    /* The clocks run in the kernel too, whatever they are told. */
    lane->counter->user_only |=
        adapted.config.exclude_kernel != lane->config.exclude_kernel && !is_clock(&lane->config);
    *lane = adapted;
    return 0;
}

/* True unless the lane can never be counted. */
static bool probe_lane(struct rig *rig, struct lane *lane, const struct counter *leader)
{
    struct counter *counter = lane->counter;
    struct tryout tryout = {rig, .leader = leader ? counter_lane_on(leader, lane->pmu) : NULL};

    /* With none of its CPUs online, only time will tell. */
    if (!rig_trial_target(rig, lane->pmu, rig_counts_on_cpus(rig), &tryout.target))
        return true;

    const int result = try_adapting(&tryout, lane);
    if (result == 0) {
        if (!lane->leads && !tryout.leader && lane->pmu->role == PMU_CORE)
            lane->leads = try_lane(&tryout, lane, true) == -EINVAL;
        return true;
    }

    const enum refusal refusal =
        access_explain(&rig->access, &lane->config, tryout.target, -result, &counter->why);
    /* A shortage may pass, and until then the count is unknown, with a note. */
    if (refusal == REFUSAL_RESOURCES)
        return true;
    counter->state = refusal == REFUSAL_DENIED ? EVENT_DENIED : EVENT_UNSUPPORTED;
    lane->refused = true;
    return false;
}

void counter_probe(struct rig *rig, struct counter *counter, const struct counter *leader)
{
    size_t working = 0;

    if (rig->engine == ENGINE_PROC && counter_proc_figure(counter) != PROC_NONE)
        return;
    for (size_t i = 0; i < counter->lane_count; i++)
        working += probe_lane(rig, &counter->lanes[i], leader);
    if (working && rig->engine == ENGINE_PROC) {
        counter->state = EVENT_UNSUPPORTED;
        error_fail(&counter->why, "/proc has no such figure");
        error_remedy(&counter->why, "count a scope that perf is open to, with another engine");
    } else if (working) {
        counter->state = EVENT_ENABLED;
    }
}
