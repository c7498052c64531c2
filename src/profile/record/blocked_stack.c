#include "profile/record/blocked_stack.h"

#include <elf.h>
#include <sys/uio.h>

#include "countertop/base/text.h"
#include "profile/perf_data/append.h"
#include "profile/unwind/thread_state.h"

/* "[<0>] NAME+0xOFFSET/0xSIZE [MODULE]" */
static uint64_t address_of(struct blocked_reader *reader, char *line)
{
    bool added;
    uint64_t *address = hashmap_put(&reader->address_of_line, &(uint64_t){hash_text(line)}, &added);
    const char *blank = strchr(line, ' ');
    char *plus = blank ? strchr(blank, '+') : NULL;

    if (address && added && plus) {
        *plus = '\0';
        *address = symbols_kernel_address(&reader->session->symbols, blank + 1,
                                          strtoull(plus + 1, NULL, 16));
    }
    reader->chain.failed |= !address;
    return address ? *address : 0;
}

static void add_kernel_part(struct blocked_reader *reader, struct task_id task)
{
    char *rest;

    if (!procfs_read(&reader->text, "/proc/%d/task/%d/stack", task.pid, task.tid) ||
        !reader->text.length)
        return;
    for (char *line = strtok_r(reader->text.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        const uint64_t address = address_of(reader, line);

        if (address && !reader->chain.length)
            append_u64(&reader->chain, PERF_CONTEXT_KERNEL);
        if (address)
            append_u64(&reader->chain, address);
    }
}

/* The file has the number of a system call and its arguments, or -1, and then the stack pointer and
 * the program counter. */
static bool read_registers(struct blocked_reader *reader, struct task_id task,
                           struct registers *out)
{
    const struct architecture *architecture = architecture_native();
    uint64_t values[SYSCALL_ARGUMENTS + 2];
    size_t count = 0;

    if (!architecture ||
        !procfs_read(&reader->text, "/proc/%d/task/%d/syscall", task.pid, task.tid))
        return false;
    for (const char *at = buffer_text(&reader->text);
         count < COUNT_OF(values) && (at = strchr(at, ' ')); at++)
        values[count++] = strtoull(at, NULL, 16);
    if (count < 2)
        return false;
    register_set(out, architecture->pc, values[--count]);
    register_set(out, architecture->sp, values[--count]);
    while (count--)
        register_set(out, architecture->syscall_arguments[count], values[count]);
    return true;
}

/* Returns how much could be read. */
static size_t read_memory(pid_t tid, uint64_t address, void *out, size_t size)
{
    const struct iovec there = {(void *)(uintptr_t)address, size}; /* NOLINT(*-int-to-ptr) */
    const ssize_t copied = process_vm_readv(tid, &(struct iovec){out, size}, 1, &there, 1, 0);

    return (size_t)MAX(copied, 0);
}

/* Whether the x86 instruction before `address` calls the function, perhaps through its stub. */
static bool returns_from(struct blocked_reader *reader, struct task_id task, uint64_t address,
                         const struct function *function)
{
    struct __attribute__((packed)) {
        uint8_t opcode;
        int32_t distance;
    } call;

    if (!address_space_find(tasks_space(&reader->session->tasks, task.pid), address) ||
        read_memory(task.tid, address - sizeof call, &call, sizeof call) != sizeof call ||
        call.opcode != 0xe8)
        return false;

    const struct place target =
        session_place(reader->session, task.pid, MODE_USER, address + (uint64_t)call.distance);
    const char *rest = text_after(target.function->name, function->name);
    return !target.offset &&
           (target.function == function || (rest && strcmp(rest, STUB_SUFFIX) == 0));
}

/* /proc withholds the frame pointer. In the function at `pc` it points just below the return
 * address, which is known by the call that it follows. Returns an offset in the stack, or -1. */
static ptrdiff_t find_frame_record(struct blocked_reader *reader, struct task_id task, uint64_t pc,
                                   size_t words)
{
    const struct function *function =
        session_place(reader->session, task.pid, MODE_USER, pc - 1).function;
    size_t at = 0;

    /* Below its callee's return address lies only what earlier calls have left. */
    while (at < words && reader->stack[at] != pc)
        at++;
    for (at = at < words ? at + 2 : 1; function->name[0] != '[' && at < words; at++)
        if (returns_from(reader, task, reader->stack[at], function))
            return (ptrdiff_t)((at - 1) * sizeof *reader->stack);
    return -1;
}

/* As if the kernel had taken a sample. */
static struct sample unwind_from(struct blocked_reader *reader, pid_t pid,
                                 const struct registers *registers, size_t copied)
{
    const struct architecture *architecture = architecture_native();
    uint64_t by_bit[64] = {0};
    uint64_t stored[MAX_REGISTERS];
    struct sample sample = {
        .event = &reader->session->recording.events.items[0],
        .pid = pid,
        .chain = {.at = buffer_text(&reader->chain), .left = reader->chain.length},
        .user = {.abi = PERF_SAMPLE_REGS_ABI_64,
                 .registers = {.at = (const char *)stored, .left = sizeof stored},
                 .stack = {.at = (const char *)reader->stack, .left = copied},
                 .stack_goes_on = copied == sizeof reader->stack},
    };

    for (uint8_t number = 0; number < architecture->register_count; number++)
        if (register_get(registers, number, &by_bit[architecture->sample_bits[number]]))
            sample.user.register_mask |= UINT64_C(1) << architecture->sample_bits[number];
    for (uint64_t left = sample.user.register_mask, i = 0; left; left &= left - 1)
        stored[i++] = by_bit[__builtin_ctzll(left)];
    chains_complete(&reader->session->chains, &sample);
    sample.user = (struct user_state){0};
    return sample;
}

static struct cursor unwind_user_part(struct blocked_reader *reader, struct task_id task,
                                      struct registers *registers)
{
    const struct architecture *architecture = architecture_native();
    const uint64_t sp = registers->values[architecture->sp];
    const size_t copied = read_memory(task.tid, sp, reader->stack, sizeof reader->stack);
    const struct sample sample = unwind_from(reader, task.pid, registers, copied);

    if (sample.stack_end != STACK_UNREADABLE || architecture->elf_machine != EM_X86_64)
        return sample.chain;

    const ptrdiff_t record =
        find_frame_record(reader, task, chain_outermost(&sample), copied / sizeof *reader->stack);
    if (record < 0)
        return sample.chain;
    register_set(registers, architecture->fp, sp + (uint64_t)record);
    return unwind_from(reader, task.pid, registers, copied).chain;
}

struct cursor blocked_stack_read(struct blocked_reader *reader, struct task_id task)
{
    struct buffer *chain = &reader->chain;
    struct registers registers = {0};

    if (!reader->address_of_line.key_size)
        reader->address_of_line = HASHMAP_OF(uint64_t, uint64_t);
    buffer_clear(chain);
    add_kernel_part(reader, task);
    reader->session->symbols.failed |= chain->failed || reader->text.failed;

    const bool is_kernel_thread = chain->length && !tasks_space(&reader->session->tasks, task.pid);
    const bool has_registers = !is_kernel_thread && read_registers(reader, task, &registers);
    if (has_registers && reader->unwinds)
        return unwind_user_part(reader, task, &registers);
    if (!is_kernel_thread) {
        append_u64(chain, PERF_CONTEXT_USER);
        append_u64(chain, has_registers ? registers.values[architecture_native()->pc] : 0);
        append_u64(chain, STACK_END_MARK + STACK_UNREADABLE);
    }
    return (struct cursor){.at = buffer_text(chain), .left = chain->length};
}

void blocked_reader_free(struct blocked_reader *reader)
{
    hashmap_free(&reader->address_of_line);
    buffer_free(&reader->text);
    buffer_free(&reader->chain);
}
