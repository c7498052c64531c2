#include "profile/report/unused.h"

#include <inttypes.h>

#define ACCOUNTED_FOR "" /* it is used, or it only serves perf's own bookkeeping */

/* By type. Some are newer than the headers that we must build with. */
static const char *const record_names[RECORD_TYPE_LIMIT] = {
    [PERF_RECORD_LOST] = ACCOUNTED_FOR,
    [PERF_RECORD_THROTTLE] = ACCOUNTED_FOR,
    [PERF_RECORD_UNTHROTTLE] = ACCOUNTED_FOR,
    [PERF_RECORD_READ] = "counter values",
    [PERF_RECORD_AUX] = ACCOUNTED_FOR,
    [PERF_RECORD_ITRACE_START] = ACCOUNTED_FOR,
    [PERF_RECORD_LOST_SAMPLES] = ACCOUNTED_FOR,
    [PERF_RECORD_SWITCH] = "context switches",
    [PERF_RECORD_SWITCH_CPU_WIDE] = "context switches",
    [PERF_RECORD_NAMESPACES] = "namespaces",
    [PERF_RECORD_BPF_EVENT] = ACCOUNTED_FOR,
    [19] = "cgroups",
    [20] = "changes to the kernel's code",
    [21] = ACCOUNTED_FOR,
    [RECORD_ATTR... RECORD_AUXTRACE - 1] = ACCOUNTED_FOR,
    [RECORD_AUXTRACE] = "hardware trace",
    [72] = "errors in a hardware trace",
    [73 ... 75] = ACCOUNTED_FOR,
    [76] = "perf stat's counts",
    [77 ... 84] = ACCOUNTED_FOR,
};

static const struct {
    uint64_t fields;
    const char *name;
} sample_parts[] = {
    {PERF_SAMPLE_READ, "counter values"},
    {PERF_SAMPLE_RAW, "tracepoint fields"},
    {PERF_SAMPLE_BRANCH_STACK, "branch stacks"},
    {PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR, "registers"},
    {PERF_SAMPLE_STACK_USER, "stack copies"},
    {PERF_SAMPLE_TRANSACTION, "transaction flags"},
    {PERF_SAMPLE_PHYS_ADDR, "physical addresses"},
    {1 << 20, "hardware traces"},
    {1 << 21, "cgroups"},
    {1 << 22 | 1 << 23, "page sizes"},
};

static uint64_t unused_fields(const struct recording *recording, const struct recorded_event *event)
{
    const uint64_t unwound = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    uint64_t fields = event->sample_type;

    if ((fields & unwound) == unwound &&
        architecture_find(recording->arch ?: "", PERF_SAMPLE_REGS_ABI_64))
        fields &= ~unwound;
    /* We record a tracepoint's fields only for perf script. */
    if (event->type != PERF_TYPE_TRACEPOINT || recording->ours)
        fields &= ~(uint64_t)PERF_SAMPLE_RAW;
    return recorded_event_is_sampled(event) ? fields : 0;
}

static void separate(struct buffer *out)
{
    buffer_puts(out, out->length ? ", " : "");
}

void unused_describe(const struct session *session, bool uses_branch_stacks, struct buffer *out)
{
    uint64_t fields = 0;

    for (unsigned type = 0; type < RECORD_TYPE_LIMIT; type++) {
        const uint64_t count = session->passed_over[type];
        const char *name = record_names[type];

        if (!count || (name && !*name))
            continue;
        separate(out);
        buffer_printf(out, "%" PRIu64 " record%s of ", count, count == 1 ? "" : "s");
        if (name)
            buffer_puts(out, name);
        else
            buffer_printf(out, "the unknown type %u", type);
    }

    VECTOR_FOR_EACH (event, &session->recording.events)
        fields |= unused_fields(&session->recording, event);
    if (uses_branch_stacks)
        fields &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    for (size_t i = 0; i < COUNT_OF(sample_parts); i++) {
        if (fields & sample_parts[i].fields) {
            separate(out);
            buffer_printf(out, "the samples' %s", sample_parts[i].name);
        }
    }
    if (session->guest_samples) {
        separate(out);
        buffer_printf(out, "the addresses of %" PRIu64 " samples in guests",
                      session->guest_samples);
    }
}
