#include "countertop/frame/metric.h"

#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"
#include "countertop/frame/metric_program.h"

enum {
    /* Totals that cover times further apart than one part in this many cannot be combined. */
    SPAN_TOLERANCE = 100,
};

/* From best to worst. A result is as bad as its worst operand. */
enum standing {
    STANDING_EXACT,
    STANDING_ESTIMATE,
    STANDING_NO_ACTIVITY,
    STANDING_UNKNOWN,
    STANDING_ABSENT,
};

struct operand {
    double number;
    enum standing standing;
};

struct evaluation {
    const struct frame *frame;
    const struct row *row;
    bool totals;
    uint64_t duration_ns;
    bool elsewhere_is_zero;
};

static enum standing standing_of(const struct count *count, bool totals)
{
    static const enum standing standings[] = {
        [QUALITY_ABSENT] = STANDING_ABSENT,
        [QUALITY_UNKNOWN] = STANDING_UNKNOWN,
        [QUALITY_EXACT] = STANDING_EXACT,
        [QUALITY_ESTIMATE] = STANDING_ESTIMATE,
    };

    return standings[totals ? count->total_quality : count->quality];
}

static double seconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_SECOND;
}

static const struct row *row_for(const struct evaluation *run, const struct instruction *code)
{
    if (!code->on_socket)
        return run->row;

    const struct row *socket =
        run->totals && run->row->roamed ? NULL : frame_find_socket(run->frame, run->row->socket);
    return socket ? socket : &run->frame->all;
}

static bool some_socket_is_unknown(const struct frame *frame, size_t event)
{
    return FIND(socket, frame->sockets, frame->socket_count,
                row_count(frame->schema, socket, event)->quality == QUALITY_UNKNOWN);
}

/* Of an event that the row lacks: it was counted all the same, so on another core type. */
static bool was_counted_elsewhere(const struct frame *frame, const struct row *row, size_t event)
{
    const struct event_info *info = &frame->schema->events[event];

    return info->state == EVENT_ENABLED && frame->tallies[event].counted_ns &&
           (!row->narrow || info->thread_slot != NOT_SPLIT);
}

static struct operand read_event(const struct evaluation *run, const struct instruction *code)
{
    if (code->event == NO_EVENT)
        return (struct operand){0, STANDING_ABSENT};

    const struct frame *frame = run->frame;
    const size_t event = (size_t)code->event;
    const struct row *row = row_for(run, code);
    const struct count *count = row_count(frame->schema, row, event);
    struct operand operand = {(double)(run->totals ? count->total : count->delta),
                              standing_of(count, run->totals)};

    if (operand.standing == STANDING_ABSENT && run->elsewhere_is_zero &&
        was_counted_elsewhere(frame, row, event))
        operand.standing = STANDING_EXACT;

    /* A sum that lacks a socket would pass for the whole machine's. */
    if (operand.standing == STANDING_ESTIMATE && !run->totals && row->socket == PLACE_UNKNOWN &&
        frame->schema->events[event].label.shared && some_socket_is_unknown(frame, event))
        operand.standing = STANDING_UNKNOWN;

    /* A row keeps only this interval's time, so that of its totals is taken in proportion. */
    if (code->op == OP_TIME_ENABLED) {
        operand.number = seconds(count->enabled_ns);
        if (run->totals)
            operand.number *= seconds(run->duration_ns) / seconds(frame->interval_ns);
        if (count->quality == QUALITY_ABSENT)
            operand.standing = STANDING_ABSENT;
    }
    return operand;
}

static struct operand combine(enum operation op, struct operand left, struct operand right)
{
    struct operand result = {formula_calculate(op, left.number, right.number),
                             MAX(left.standing, right.standing)};

    if (op == OP_DIVIDE && right.number == 0)
        return (struct operand){0, MAX(result.standing, STANDING_NO_ACTIVITY)};
    if (!isfinite(result.number))
        return (struct operand){0, MAX(result.standing, STANDING_UNKNOWN)};
    return result;
}

static struct operand choose(struct operand then, struct operand test, struct operand otherwise)
{
    const struct operand taken = test.number != 0 ? then : otherwise;

    if (isnan(test.number))
        return (struct operand){0, STANDING_UNKNOWN};
    return (struct operand){taken.number, MAX(taken.standing, test.standing)};
}

static struct operand duration(const struct evaluation *run)
{
    return (struct operand){seconds(run->duration_ns),
                            run->duration_ns ? STANDING_EXACT : STANDING_ABSENT};
}

static struct operand execute(const struct evaluation *run, const struct instruction *code,
                              const struct operand *in)
{
    switch (code->op) {
    case OP_NUMBER:
        return (struct operand){code->number, STANDING_EXACT};
    case OP_NAME:
    case OP_TIME_ENABLED:
        return read_event(run, code);
    case OP_DURATION:
        return duration(run);
    case OP_LITERAL:
    case OP_HAS_EVENT:
    case OP_SOURCE_COUNT:
    case OP_SCALE_OF:
    case OP_CPU_MATCHES: /* only the machine that counted could have answered these */
        return (struct operand){0, STANDING_ABSENT};
    case OP_SOCKET:
        return in[0];
    case OP_EACH_SOCKET:
        if (row_for(run, code)->socket != PLACE_UNKNOWN)
            return in[0];
        return (struct operand){in[0].number * (double)run->frame->socket_count, in[0].standing};
    case OP_RATE:
        return run->totals ? in[0] : combine(OP_DIVIDE, in[0], duration(run));
    case OP_IF:
        return choose(in[0], in[1], in[2]);
    case OP_NEGATE:
        return (struct operand){-in[0].number, in[0].standing};
    default:
        return combine(code->op, in[0], in[1]);
    }
}

/* Runs the first `count` instructions, and returns the top of the stack. */
static const struct operand *run_program(const struct evaluation *run,
                                         const struct formula *program, size_t count,
                                         struct operand stack[static MAX_FORMULA_STACK])
{
    struct operand *top = stack;

    *top = (struct operand){0, STANDING_ABSENT};
    for (size_t i = 0; i < count; i++) {
        const struct instruction *code = &program->instructions[i];

        top -= operations[code->op].operands;
        *top = execute(run, code, top);
        top++;
    }
    return top - (count > 0);
}

static struct evaluation begin(const struct frame *frame, const struct row *row,
                               const struct metric_info *info, bool totals)
{
    struct evaluation run = {frame, row, totals, frame->interval_ns, false};

    /* A row with none of the inputs, such as an offline CPU's, has nothing to sum. */
    for (size_t i = 0; info->label.sums_core_types && i < info->program->count; i++) {
        const int32_t event = info->program->instructions[i].event;

        run.elsewhere_is_zero |=
            event != NO_EVENT &&
            standing_of(row_count(frame->schema, row, (size_t)event), totals) != STANDING_ABSENT;
    }
    return run;
}

/* Finds how long the inputs' totals cover, and how well they agree on it. After one input alone was
 * reset or disabled, a ratio of totals would be nonsense. */
static enum standing find_span(const struct frame *frame, const struct formula *program,
                               uint64_t *span_ns)
{
    uint64_t shortest = UINT64_MAX;
    uint64_t longest = 0;

    for (size_t i = 0; i < program->count; i++) {
        const int32_t event = program->instructions[i].event;

        if (event != NO_EVENT) {
            shortest = MIN(shortest, frame->tallies[event].counted_ns);
            longest = MAX(longest, frame->tallies[event].counted_ns);
        }
    }
    *span_ns = longest;
    if (shortest >= longest)
        return STANDING_EXACT;
    return longest - shortest <= longest / SPAN_TOLERANCE ? STANDING_ESTIMATE : STANDING_UNKNOWN;
}

struct value metric_value(const struct frame *frame, const struct row *row, size_t metric,
                          bool totals)
{
    const struct metric_info *info = &frame->schema->metrics[metric];
    struct operand stack[MAX_FORMULA_STACK];

    if (!info->program)
        return (struct value){.quality = QUALITY_ABSENT};

    struct evaluation run = begin(frame, row, info, totals);
    const struct operand scale = {
        info->label.scale,
        totals ? find_span(frame, info->program, &run.duration_ns) : STANDING_EXACT,
    };
    const struct operand result =
        combine(OP_MULTIPLY, *run_program(&run, info->program, info->program->count, stack), scale);

    switch (result.standing) {
    case STANDING_EXACT:
        return (struct value){.number = result.number, .quality = QUALITY_EXACT};
    case STANDING_ESTIMATE:
        return (struct value){.number = result.number, .quality = QUALITY_ESTIMATE};
    case STANDING_UNKNOWN:
        return (struct value){.quality = QUALITY_UNKNOWN};
    default:
        return (struct value){.no_activity = result.standing == STANDING_NO_ACTIVITY};
    }
}

bool metric_is_clamped(const struct frame *frame, const struct row *row, size_t metric, bool totals)
{
    const double rounding = 0.005;
    const struct metric_info *info = &frame->schema->metrics[metric];
    const struct instruction *code = info->program->instructions;
    size_t last = info->program->count - 1;

    /* Intel's formulas turn the share into a percentage afterwards. */
    last -= code[last].op == OP_MULTIPLY && code[0].op == OP_NUMBER;
    if (last < 2 || (code[last].op != OP_MAX && code[last].op != OP_MIN))
        return false;

    struct operand stack[MAX_FORMULA_STACK] = {0};
    struct evaluation run = begin(frame, row, info, totals);
    if (totals)
        find_span(frame, info->program, &run.duration_ns);

    const struct operand *top = run_program(&run, info->program, last, stack);
    const double low = MIN(top[-1].number, top[0].number);
    const double high = MAX(top[-1].number, top[0].number);
    return code[last].op == OP_MAX ? high == 0 && low < -rounding : low == 1 && high > 1 + rounding;
}
