/* A thread that is stuck makes no context switch, so one is made up for it. */
#include "countertop/base/clock.h"
#include "profile/perf_data/append.h"
#include "profile/record/blocked_stack.h"
#include "profile/record/describe.h"

/* The tracker's event is the last. */
static void append_switch(const struct sampling_plan *plan, uint16_t misc, struct trailer trailer,
                          struct buffer *out)
{
    const size_t start = append_begin(out, PERF_RECORD_SWITCH, misc);

    trailer.id = plan_id_of_event(plan->events.count - 1);
    buffer_add(out, &trailer, sizeof trailer);
    append_end(out, start);
}

void describe_time(const struct sampling_plan *plan, uint64_t time, struct buffer *out)
{
    append_switch(plan, 0, (struct trailer){.time = time}, out);
}

static void append_sample(const struct sampling_plan *plan, struct trailer who, struct cursor chain,
                          struct buffer *out)
{
    struct cursor first = chain;
    const bool in_kernel = cursor_u64(&first) == PERF_CONTEXT_KERNEL;
    const size_t start = append_begin(out, PERF_RECORD_SAMPLE,
                                      in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

    append_u64(out, plan_id_of_event(0));
    append_u64(out, cursor_u64(&first));
    buffer_add(out, &who, offsetof(struct trailer, id));
    if (plan->events.items[0].attr.fields.sample_type & PERF_SAMPLE_CALLCHAIN) {
        append_u64(out, chain.left / sizeof(uint64_t));
        buffer_add(out, chain.at, chain.left);
    }
    append_end(out, start);
}

/* The time is taken first, so that whatever the thread does meanwhile comes later, and prevails. */
bool describe_wait(const struct sampling_plan *plan, const struct scope *scope,
                   struct blocked_reader *reader, struct task_id task, struct buffer *out)
{
    const uint64_t time = clock_monotonic_ns();
    struct task_stat stat;

    if (!procfs_task_stat(task, &stat) || stat.state == 'R' || stat.exiting ||
        !scope_has_cpu(scope, stat.cpu))
        return false;

    const struct trailer who = {(uint32_t)task.pid, (uint32_t)task.tid, time,
                                .cpu = (uint32_t)stat.cpu};
    append_sample(plan, who, blocked_stack_read(reader, task), out);
    append_switch(plan, PERF_RECORD_MISC_SWITCH_OUT, who, out);
    return true;
}
