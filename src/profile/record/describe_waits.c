/* A thread that is stuck makes no context switch, so /proc is asked where it is. That gives root
 * the kernel's part of its stack, and whoever may trace it two registers to unwind the rest from.
 */
#include <errno.h>
#include <sys/uio.h>

#include "countertop/base/clock.h"
#include "countertop/kernel/procfs.h"
#include "profile/perf_data/append.h"
#include "profile/record/describe.h"
#include "profile/symbols/session.h"
#include "profile/unwind/architecture.h"

enum {
    STACK_COPY = 64 << 10
};

struct describer {
    const struct sampling_plan *plan;
    struct session *session;
    struct hashmap address_of_line; /* by its hash; most threads wait in the same few places */
    struct buffer text;
    struct buffer chain;
    char stack[STACK_COPY];
};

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

/* "[<0>] NAME+0xOFFSET/0xSIZE [MODULE]" */
static uint64_t address_of(struct describer *describer, char *line)
{
    bool added;
    uint64_t *address = hashmap_put(&describer->address_of_line,
                                    &(uint64_t){hash_bytes(line, strlen(line))}, &added);
    const char *blank = strchr(line, ' ');
    char *plus = blank ? strchr(blank, '+') : NULL;

    if (address && added && plus) {
        *plus = '\0';
        *address = symbols_kernel_address(&describer->session->symbols, blank + 1,
                                          strtoull(plus + 1, NULL, 16));
    }
    describer->chain.failed |= !address;
    return address ? *address : 0;
}

static void add_kernel_part(struct describer *describer, struct task_id task)
{
    char *rest;

    if (!procfs_read(&describer->text, "/proc/%d/task/%d/stack", task.pid, task.tid) ||
        !describer->text.length)
        return;
    for (char *line = strtok_r(describer->text.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        const uint64_t address = address_of(describer, line);

        if (address && !describer->chain.length)
            append_u64(&describer->chain, PERF_CONTEXT_KERNEL);
        if (address)
            append_u64(&describer->chain, address);
    }
}

/* The file ends in the stack pointer and the program counter. */
static bool read_registers(struct describer *describer, struct task_id task, uint64_t sp_and_pc[2])
{
    if (!procfs_read(&describer->text, "/proc/%d/task/%d/syscall", task.pid, task.tid) ||
        !describer->text.length)
        return false;
    for (size_t i = 2; i--;) {
        char *blank = strrchr(describer->text.data, ' ');

        if (!blank)
            return false;
        sp_and_pc[i] = strtoull(blank, NULL, 16);
        *blank = '\0';
    }
    return true;
}

/* Returns the whole chain, which lasts until the next call. */
static struct cursor complete_chain(struct describer *describer, struct task_id task)
{
    const struct architecture *architecture = architecture_native();
    struct buffer *chain = &describer->chain;
    uint64_t registers[2] = {0};
    const bool known = read_registers(describer, task, registers);
    const bool is_kernel_thread =
        !tasks_space(&describer->session->tasks, task.pid) && chain->length;

    if (is_kernel_thread || !known || !describer->plan->unwinds) {
        if (!is_kernel_thread) {
            append_u64(chain, PERF_CONTEXT_USER);
            append_u64(chain, registers[1]);
            append_u64(chain, STACK_END_MARK + STACK_UNREADABLE);
        }
        return (struct cursor){.at = buffer_text(chain), .left = chain->length};
    }

    const struct iovec there = {(void *)(uintptr_t)registers[0],
                                STACK_COPY}; /* NOLINT(*-int-to-ptr) */
    const ssize_t copied =
        process_vm_readv(task.tid, &(struct iovec){describer->stack, STACK_COPY}, 1, &there, 1, 0);
    struct sample sample = {
        .event = &describer->session->recording.events.items[0],
        .pid = task.pid,
        .chain = {.at = buffer_text(chain), .left = chain->length},
        .user = {.abi = PERF_SAMPLE_REGS_ABI_64,
                 /* Everywhere the stack pointer has the lower bit. */
                 .register_mask = UINT64_C(1) << architecture->sample_bits[architecture->sp] |
                                  UINT64_C(1) << architecture->sample_bits[architecture->pc],
                 .registers = {.at = (const char *)registers, .left = sizeof registers},
                 .stack = {.at = describer->stack, .left = (size_t)MAX(copied, 0)},
                 .stack_goes_on = copied == STACK_COPY},
    };

    chains_complete(&describer->session->chains, &sample);
    return sample.chain;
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
static void describe_wait(struct describer *describer, const struct scope *scope,
                          struct task_id task, struct buffer *out)
{
    const uint64_t time = clock_monotonic_ns();
    struct task_stat stat;

    if (!procfs_task_stat(task, &stat) || stat.state == 'R' || stat.exiting ||
        !scope_has_cpu(scope, stat.cpu))
        return;

    const struct trailer who = {(uint32_t)task.pid, (uint32_t)task.tid, time,
                                .cpu = (uint32_t)stat.cpu};
    buffer_clear(&describer->chain);
    add_kernel_part(describer, task);
    append_sample(describer->plan, who, complete_chain(describer, task), out);
    append_switch(describer->plan, PERF_RECORD_MISC_SWITCH_OUT, who, out);
    out->failed |= describer->chain.failed || describer->text.failed;
}

void describe_waits(const struct sampling_plan *plan, const struct scope *scope,
                    struct session *session, struct buffer *out)
{
    struct describer describer = {plan, session, .address_of_line = HASHMAP_OF(uint64_t, uint64_t)};
    task_list tasks = {0};
    struct error err;

    out->failed |= !scope_list_tasks(scope, &tasks, &err) && err.errnum == ENOMEM;
    VECTOR_FOR_EACH (task, &tasks)
        describe_wait(&describer, scope, *task, out);
    out->failed |= session->symbols.failed;
    VECTOR_FREE(&tasks);
    hashmap_free(&describer.address_of_line);
    buffer_free(&describer.text);
    buffer_free(&describer.chain);
}
