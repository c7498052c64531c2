#include "profile/report/wholeness.h"

#include <math.h>

#include "profile/unwind/unwind.h"

enum {
    LARGEST_COPY_KIB = 64
};

/* Boyer and Moore's vote finds a majority without a table. */
static void vote(struct wholeness *wholeness, const char *object)
{
    if (!wholeness->suspect_lead)
        wholeness->suspect = object;
    if (wholeness->suspect == object)
        wholeness->suspect_lead++;
    else
        wholeness->suspect_lead--;
}

void wholeness_add(struct wholeness *wholeness, struct session *session,
                   const struct sample *sample)
{
    if (!(sample->event->sample_type & PERF_SAMPLE_CALLCHAIN))
        return;
    wholeness->stacks++;
    wholeness->ends[sample->stack_end]++;
    if (sample->stack_end == STACK_NO_RULE)
        vote(wholeness, session_place(session, sample->pid, MODE_USER, chain_outermost(sample))
                            .function->object);
}

uint64_t wholeness_cut(const struct wholeness *wholeness)
{
    return wholeness->ends[STACK_BEYOND_COPY] + wholeness->ends[STACK_TOO_DEEP];
}

uint64_t wholeness_unfinished(const struct wholeness *wholeness)
{
    return wholeness->ends[STACK_NO_RULE] + wholeness->ends[STACK_UNREADABLE];
}

double wholeness_share(const struct wholeness *wholeness)
{
    if (!wholeness->stacks || wholeness->ends[STACK_UNCHECKED])
        return NAN;
    return 100 * (double)wholeness->ends[STACK_WHOLE] / (double)wholeness->stacks;
}

/* Only all is 100%, and only none is 0%. */
static void add_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    const double percent = 100 * (double)part / (double)whole;

    if (part && percent < 0.1)
        buffer_puts(out, "<0.1%");
    else
        buffer_printf(out, "%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}

static void add_part(struct buffer *out, const struct wholeness *wholeness, uint64_t count,
                     const char *word)
{
    if (!count)
        return;
    buffer_puts(out, ", ");
    add_share(out, count, wholeness->stacks);
    buffer_printf(out, " %s", word);
}

void wholeness_describe(const struct wholeness *wholeness, struct buffer *out)
{
    if (isnan(wholeness_share(wholeness))) {
        buffer_puts(out, "by frame pointers, which may skip callers");
    } else {
        add_share(out, wholeness->ends[STACK_WHOLE], wholeness->stacks);
        buffer_puts(out, " whole");
    }
    add_part(out, wholeness, wholeness_cut(wholeness), "cut");
    add_part(out, wholeness, wholeness_unfinished(wholeness), "unfinished");
}

static void advise_on_copy(const struct recording *recording, struct buffer *out)
{
    uint64_t bytes = recording->stack_copy;

    VECTOR_FOR_EACH (event, &recording->events)
        bytes = MAX(bytes, event->stack_copy);
    buffer_printf(out, "cut at the %.3g KiB that were copied: ", (double)bytes / 1024);
    if (bytes > (LARGEST_COPY_KIB - 1) << 10)
        buffer_puts(out, "the kernel copies no more, so build with -fno-omit-frame-pointer");
    else
        buffer_printf(out, "countertop record --stack-size %d copies more", LARGEST_COPY_KIB);
}

static void advise_on_depth(const struct wholeness *wholeness, const struct recording *recording,
                            struct buffer *out)
{
    if (recording->stack_copy || wholeness->ends[STACK_WHOLE])
        buffer_printf(out, "cut at %d frames, the most that are kept", MAX_USER_FRAMES);
    else
        buffer_printf(out,
                      "cut at the kernel's %u frames: record with --call-graph auto, or raise "
                      "kernel.perf_event_max_stack",
                      recording->events.items[0].max_frames);
}

static void advise_on_rules(const struct wholeness *wholeness, struct buffer *out)
{
    const char *object = wholeness->suspect_lead ? wholeness->suspect : "[unknown]";

    buffer_puts(out, "unfinished, in code with no unwind table at hand and no frame pointer");
    if (strcmp(object, "jit") == 0 || strcmp(object, "[anon]") == 0)
        buffer_puts(out, ": have the JIT keep one, as java does with -XX:+PreserveFramePointer");
    else if (object[0] != '[')
        buffer_printf(out, ": build %s with -fasynchronous-unwind-tables", object);
}

void wholeness_advise(const struct wholeness *wholeness, const struct recording *recording,
                      enum stack_end end, struct buffer *out)
{
    const uint64_t count = wholeness->ends[end];

    if (end == STACK_WHOLE || end == STACK_UNCHECKED || !count || count * 100 < wholeness->stacks)
        return;
    add_share(out, count, wholeness->stacks);
    buffer_puts(out, " of the stacks are ");
    if (end == STACK_BEYOND_COPY)
        advise_on_copy(recording, out);
    else if (end == STACK_TOO_DEEP)
        advise_on_depth(wholeness, recording, out);
    else if (end == STACK_NO_RULE)
        advise_on_rules(wholeness, out);
    else
        buffer_puts(out, "unfinished, since their memory was out of reach, as it is during an exec "
                         "or an exit, on a new page and from a signal stack");
    if (end == STACK_UNREADABLE && recording->times_waits)
        buffer_puts(out, ", or since the thread was blocked before the start");
}
