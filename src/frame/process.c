#include "countertop/frame/process.h"

#include "countertop/base/limits.h"
#include "countertop/base/macros.h"
#include "countertop/base/text.h"

DEFINE_ORDER(process_compare, struct process,
             COMPARE(a->pid, b->pid) ?: COMPARE(a->start_ns, b->start_ns));

const struct process *frame_find_process(const struct frame *frame, int32_t pid, uint64_t at_ns)
{
    size_t low = 0;

    for (size_t high = frame->process_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct process *process = &frame->processes[middle];

        if (process->pid < pid ||
            (process->pid == pid && start_tick(process->start_ns) <= start_tick(at_ns)))
            low = middle + 1;
        else
            high = middle;
    }
    return low && frame->processes[low - 1].pid == pid ? &frame->processes[low - 1] : NULL;
}

const struct process *frame_process_of(const struct frame *frame, const struct thread_identity *who)
{
    return frame_find_process(frame, who->pid, identity_alive_at(who));
}

const struct process *frame_find_parent(const struct frame *frame, const struct process *child)
{
    return child->ppid == child->pid ? NULL
                                     : frame_find_process(frame, child->ppid, child->start_ns);
}

static const struct schema *without_command_line(const struct schema *schema)
{
    struct schema *bare = schema_borrow(schema);

    if (bare)
        bare->command_line = "";
    return bare;
}

const struct frame *frame_without_command_lines(const struct frame *frame,
                                                const struct schema **bare)
{
    if (!*bare || (*bare)->basis != frame->schema) {
        schema_unref(*bare);
        *bare = without_command_line(frame->schema);
    }

    struct frame *draft = *bare ? frame_borrow(frame) : NULL;
    if (!draft)
        return NULL;
    schema_unref(draft->schema);
    draft->schema = schema_ref(*bare);
    draft->processes =
        arena_copy(&draft->arena, frame->processes, frame->process_count, sizeof *frame->processes);
    if (!draft->processes) {
        frame_unref(draft);
        return NULL;
    }
    for (size_t i = 0; i < draft->process_count; i++)
        draft->processes[i].command_line = "";
    return draft;
}

void command_line_write(struct buffer *out, const char *arguments, size_t length)
{
    char line[MAX_COMMAND_LINE + 1];
    size_t kept = MIN(length, (size_t)MAX_COMMAND_LINE);

    /* NULs at the limit end the last argument, or pad a title that was rewritten. */
    const bool cut =
        length > kept && (arguments[kept] || (length > kept + 1 && arguments[kept + 1]));
    for (int back = 0; cut && back < 3 && (arguments[kept] & 0xc0) == 0x80; back++)
        kept--;
    for (size_t i = 0; i < kept; i++)
        line[i] = (char)(arguments[i] ?: ' ');
    while (kept && line[kept - 1] == ' ')
        kept--;
    line[kept] = '\0';
    text_repair(out, line);
    buffer_puts(out, cut ? "..." : "");
}
