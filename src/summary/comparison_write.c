#include <inttypes.h>
#include <math.h>

#include "countertop/base/json_emit.h"
#include "countertop/summary/comparison.h"
#include "summary/lines.h"

static const char *const verdict_names[] = {
    [VERDICT_UNCOUNTED] = "uncounted",
    [VERDICT_UNTESTED] = "untested",
    [VERDICT_UNCLEAR] = "unclear",
    [VERDICT_CLEAR] = "clear",
};

static bool is_estimate(const struct change *change)
{
    return change->old.quality == QUALITY_ESTIMATE || change->new.quality == QUALITY_ESTIMATE;
}

/* An end of the interval, as a percentage of the old value. Only a metric can fall below 0. */
static double bound(const struct change *change, int side)
{
    const double end =
        change->percent + side * 100 * change->margin / fabs(change->old.moments.mean);

    return end < -100 && change->quantity->kind != QUANTITY_METRIC ? -100 : end;
}

static void add_side(struct table *table, const char *side, const char *name,
                     const struct summary *summary)
{
    AUTO(buffer_free) struct buffer text = {0};

    buffer_puts(&text, *summary->command ? summary->command : summary->scope);
    if (summary->runs > 1)
        buffer_printf(&text, "  (%" PRIu64 " runs)", summary->runs);
    if (summary->failed_runs)
        buffer_printf(&text, "  (%" PRIu64 " FAILED)", summary->failed_runs);
    TABLE_ADD(table, side, name);
    table_take(table, &text);
}

static void add_change(struct table *table, const struct change *change, bool per_second)
{
    static const char *const remarks[] = {
        [VERDICT_UNCOUNTED] = "not counted in both",
        [VERDICT_UNTESTED] = "",
        [VERDICT_UNCLEAR] = "no clear change",
        [VERDICT_CLEAR] = "",
    };

    quantity_add_heading(table, change->quantity, per_second);
    figure_add_cell(table, change->quantity, change->old);
    figure_add_cell(table, change->quantity, change->new);
    table_add_change(table, is_estimate(change) ? "~" : "", change->percent);
    if (isfinite(bound(change, 1)))
        table_printf(table, "%+.1f%% to %+.1f%%", bound(change, -1), bound(change, 1));
    else
        table_add(table, "");
    table_add(table, remarks[change->verdict]);
}

static void add_amount(struct table *table, const struct change *change, double amount)
{
    const struct figure figure = {
        .moments = {1, amount, 0},
        .quality = is_estimate(change) ? QUALITY_ESTIMATE : QUALITY_EXACT,
    };

    figure_add_cell(table, change->quantity, figure);
}

/* The clocks would only repeat the CPU time. */
static void put_causes(const struct comparison *comparison, struct buffer *out)
{
    struct table table = {.columns = 5, .left_aligned = 1, .charset = comparison->charset};

    VECTOR_FOR_EACH (change, &comparison->changes) {
        const double whole = change->new.moments.mean - change->old.moments.mean;

        if (quantity_is_clock(change->quantity) && comparison->changes.count > 1)
            continue;
        FOR_EACH (cause, change->causes, change->cause_count) {
            if (!table.cells.length)
                TABLE_ADD(&table, "COUNTER", "OLD", "NEW", "OF THE CHANGE", "PROGRAM");
            if (cause == change->causes)
                quantity_add_heading(&table, change->quantity, comparison->new->per_second);
            else
                table_add(&table, "");
            add_amount(&table, change, cause->old);
            add_amount(&table, change, cause->new);
            table_printf(&table, "%.0f%%", 100 * (cause->new - cause->old) / whole);
            table_add(&table, cause->program);
        }
    }
    buffer_puts(out, table.cells.length ? "\n" : "");
    table_finish(&table, out);
}

void comparison_write_text(const struct comparison *comparison, struct buffer *out)
{
    struct table sides = {.columns = 3, .left_aligned = 2, .charset = comparison->charset};
    struct table table = {.columns = 6, .left_aligned = 1, .charset = comparison->charset};
    bool tested = false;

    add_side(&sides, "old", comparison->old_name, comparison->old);
    add_side(&sides, "new", comparison->new_name, comparison->new);
    table_finish(&sides, out);
    buffer_putc(out, '\n');

    VECTOR_FOR_EACH (change, &comparison->changes)
        tested |= !isnan(change->margin);
    TABLE_ADD(&table, "COUNTER", "OLD", "NEW", "CHANGE");
    if (tested)
        table_printf(&table, "%d%% INTERVAL", CONFIDENCE_PERCENT);
    else
        table_add(&table, "");
    table_add(&table, "");
    VECTOR_FOR_EACH (change, &comparison->changes)
        add_change(&table, change, comparison->new->per_second);
    table_finish(&table, out);
    put_causes(comparison, out);
    if (!tested)
        buffer_puts(
            out, "\nWithout repeats, any of this may be noise: use stat -r, or longer ranges.\n");
}

static void put_side(struct buffer *out, const char *key, const char *name,
                     const struct summary *summary)
{
    emit_open(out, key, '{');
    emit_text(out, "name", name);
    emit_text(out, "host", summary->host);
    emit_text(out, "scope", summary->scope);
    emit_text(out, "command", summary->command);
    emit_u64(out, "runs", summary->runs);
    emit_u64(out, "failed_runs", summary->failed_runs);
    buffer_putc(out, '}');
}

static void put_change(struct buffer *out, const struct change *change)
{
    emit_open(out, NULL, '{');
    emit_text(out, "name", change->quantity->name);
    emit_text(out, "kind", quantity_kind_names[change->quantity->kind]);
    emit_text(out, "unit", change->quantity->unit);
    emit_flag(out, "user_only", change->quantity->user_only);
    emit_real(out, "old", change->old.moments.count ? change->old.moments.mean : NAN);
    emit_real(out, "new", change->new.moments.count ? change->new.moments.mean : NAN);
    emit_flag(out, "estimate", is_estimate(change));
    emit_real(out, "change_percent", change->percent);
    emit_real(out, "low_percent", bound(change, -1));
    emit_real(out, "high_percent", bound(change, 1));
    emit_text(out, "verdict", verdict_names[change->verdict]);
    emit_open(out, "programs", '[');
    for (size_t i = 0; i < change->cause_count; i++) {
        emit_open(out, NULL, '{');
        emit_text(out, "name", change->causes[i].program);
        emit_real(out, "old", change->causes[i].old);
        emit_real(out, "new", change->causes[i].new);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "]}");
}

void comparison_write_json(const struct comparison *comparison, struct buffer *out)
{
    buffer_putc(out, '{');
    emit_u64(out, "diff_version", 1);
    put_side(out, "old", comparison->old_name, comparison->old);
    put_side(out, "new", comparison->new_name, comparison->new);
    emit_bool(out, "per_second", comparison->new->per_second);
    emit_u64(out, "confidence_percent", CONFIDENCE_PERCENT);
    emit_open(out, "counters", '[');
    VECTOR_FOR_EACH (change, &comparison->changes)
        put_change(out, change);
    buffer_puts(out, "]}\n");
}
