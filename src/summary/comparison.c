#include "countertop/summary/comparison.h"

#include <math.h>

#include "summary/syscalls.h"

/* Runs in a row share the machine's state, so two batches differ by more than their own spreads
 * predict. This much of one run's deviation is allowed for that, however many runs there are. */
#define DRIFT 0.5

/* A program must explain this share of a change to be named. */
#define LEAST_SHARE 0.05

static double square(double number)
{
    return number * number;
}

/* A count is whole, and the kernel splits time between user and system by its ticks. Runs that
 * happen to agree do not show that the next would. */
static double resolution_of(const struct quantity *quantity, const struct summary *summary)
{
    const bool by_ticks =
        strcmp(quantity->name, USER_NAME) == 0 || strcmp(quantity->name, SYSTEM_NAME) == 0;

    if (summary->per_second)
        return 0;
    if (quantity->kind == QUANTITY_EVENT && !*quantity->unit)
        return 0.5;
    return by_ticks ? 0.002 : 0;
}

/* Welch's interval for the difference of two means. A side with one run borrows the other's spread.
 */
static double margin_of(struct moments old, struct moments new, double resolution)
{
    const struct moments sides[] = {old, new};
    double variance = 0;
    double weights = 0;

    if (old.count < 2 && new.count < 2)
        return NAN;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const struct moments known = sides[i].count > 1 ? sides[i] : sides[1 - i];
        const double own =
            square(moments_deviation(known)) * (1 / (double)sides[i].count + square(DRIFT));

        variance += own;
        weights += square(own) / (double)(known.count - 1);
    }

    const double most = (double)(old.count + new.count - 2);
    const double freedom = weights > 0 ? fmin(square(variance) / weights, most) : most;
    const double quantile =
        student_quantile(CONFIDENCE_PERCENT / 100.0, (uint64_t)(freedom + 0.01));
    return hypot(quantile * sqrt(variance), 2 * resolution);
}

/* A program that one side lacks counted 0 there. */
static double program_mean(const struct summary *summary, const struct part *program,
                           ptrdiff_t quantity)
{
    const ptrdiff_t part = summary_find_part(summary, program);

    return part < 0 || quantity < 0
               ? 0
               : summary_figure(summary, (size_t)part, (size_t)quantity).moments.mean;
}

static bool has_programs(const struct summary *summary, ptrdiff_t quantity)
{
    if (quantity < 0)
        return summary->parts.count;
    for (size_t i = 0; i < summary->parts.count; i++)
        if (summary_figure(summary, i, (size_t)quantity).moments.count)
            return true;
    return false;
}

static double size_of(struct cause cause)
{
    return fabs(cause.new - cause.old);
}

static void offer_cause(struct change *change, struct cause cause)
{
    const double whole = fabs(change->new.moments.mean - change->old.moments.mean);
    size_t at = change->cause_count;

    if (size_of(cause) < LEAST_SHARE * whole)
        return;
    change->cause_count = MIN(at + 1, MAX_CAUSES);
    for (; at && size_of(change->causes[at - 1]) < size_of(cause); at--)
        if (at < MAX_CAUSES)
            change->causes[at] = change->causes[at - 1];
    if (at < MAX_CAUSES)
        change->causes[at] = cause;
}

static void find_causes(const struct comparison *comparison, ptrdiff_t in_old, ptrdiff_t in_new,
                        struct change *change)
{
    const struct summary *const sides[] = {comparison->new, comparison->old};

    if (!has_programs(comparison->old, in_old) || !has_programs(comparison->new, in_new))
        return;
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        VECTOR_FOR_EACH (part, &sides[side]->parts)
            if (part->kind == ENTRY_NAME && (!side || summary_find_part(sides[0], part) < 0))
                offer_cause(change,
                            (struct cause){part->name, program_mean(comparison->old, part, in_old),
                                           program_mean(comparison->new, part, in_new)});
}

/* The same event may go by an alias. A count of user mode alone is another thing, though. */
static ptrdiff_t find_like(const struct summary *summary, const struct quantity *like)
{
    ptrdiff_t at = summary_find_quantity(summary, like->kind, like->name);

    if (at < 0)
        at = summary_find_named(summary, like->name);
    if (at < 0)
        return -1;

    const struct quantity *found = &summary->quantities.items[at];
    return found->kind == like->kind && found->user_only == like->user_only &&
                   strcmp(found->unit, like->unit) == 0
               ? at
               : -1;
}

static void judge(struct change *change, double resolution)
{
    const double old = change->old.moments.mean;
    const double step = change->new.moments.mean - old;

    change->percent = step == 0 ? 0 : 100 * step / fabs(old);
    change->margin = margin_of(change->old.moments, change->new.moments, resolution);
    if (isnan(change->margin))
        change->verdict = VERDICT_UNTESTED;
    else
        change->verdict =
            fabs(step) > change->margin + 1e-9 * fabs(old) ? VERDICT_CLEAR : VERDICT_UNCLEAR;
}

bool comparison_add(struct comparison *comparison, const struct quantity *quantity)
{
    const ptrdiff_t in_old = find_like(comparison->old, quantity);
    const ptrdiff_t in_new = find_like(comparison->new, quantity);
    struct change change = {.quantity = quantity, .percent = NAN, .margin = NAN};

    if (quantity->syscall) {
        change.old = summary_unmade_call(comparison->old);
        change.new = summary_unmade_call(comparison->new);
    }
    if (in_old >= 0)
        change.old = comparison->old->quantities.items[in_old].whole;
    if (in_new >= 0)
        change.new = comparison->new->quantities.items[in_new].whole;
    if (change.old.moments.count && change.new.moments.count)
        judge(&change, resolution_of(quantity, comparison->new));
    if ((change.verdict == VERDICT_CLEAR || change.verdict == VERDICT_UNTESTED) &&
        change.percent != 0 && quantity->kind != QUANTITY_METRIC)
        find_causes(comparison, in_old, in_new, &change);
    return VECTOR_PUSH(&comparison->changes, change);
}

/* A program makes dozens of kinds of call, and the time in them is mostly that of others. */
static bool add_unless_dull(struct comparison *comparison, const struct quantity *quantity)
{
    if (!comparison_add(comparison, quantity))
        return false;

    const struct change *change = &comparison->changes.items[comparison->changes.count - 1];
    comparison->changes.count -=
        quantity->syscall &&
        (quantity_is_time_in_calls(quantity) || change->percent == 0 ||
         (change->verdict != VERDICT_CLEAR && change->verdict != VERDICT_UNTESTED));
    return true;
}

bool comparison_add_all(struct comparison *comparison)
{
    VECTOR_FOR_EACH (quantity, &comparison->new->quantities)
        if (quantity->whole.moments.count && !add_unless_dull(comparison, quantity))
            return false;
    VECTOR_FOR_EACH (quantity, &comparison->old->quantities) {
        const ptrdiff_t in_new = find_like(comparison->new, quantity);

        if (quantity->whole.moments.count &&
            (in_new < 0 || !comparison->new->quantities.items[in_new].whole.moments.count) &&
            !add_unless_dull(comparison, quantity))
            return false;
    }
    return true;
}

void comparison_free(struct comparison *comparison)
{
    VECTOR_FREE(&comparison->changes);
}
