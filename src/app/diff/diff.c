/* countertop diff: what changed between two results, snapshots, ranges or recordings. */
#include <math.h>

#include "app/diff/side.h"
#include "app/exit_status.h"
#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/file.h"
#include "countertop/profile/report.h"
#include "countertop/summary/comparison.h"

enum {
    TEXT_FUNCTIONS = 20
};

struct diff {
    const struct options *options;
    enum report_format format;
    struct side old, new;
    struct buffer text;
    struct buffer breaches; /* of --fail-above */
};

static bool has_limit(const struct diff *diff)
{
    return option_was_typed(diff->options, "fail-above");
}

static void hold_to_limit(struct diff *diff, const char *name, double percent)
{
    if (!has_limit(diff) || !(percent > diff->options->fail_above))
        return;
    buffer_printf(&diff->breaches, "%s%s ", diff->breaches.length ? ", " : "", name);
    if (isinf(percent))
        buffer_puts(&diff->breaches, "from 0");
    else
        buffer_printf(&diff->breaches, "%+.1f%%", percent);
}

static const struct quantity *find_named(const struct summary *summary, const char *name)
{
    const ptrdiff_t at = summary_find_named(summary, name);

    return at < 0 ? NULL : &summary->quantities.items[at];
}

static bool refuse_name(const struct summary *summary, const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};

    VECTOR_FOR_EACH (quantity, &summary->quantities)
        buffer_printf(&names, "%s%s", names.length ? ", " : "", quantity->name);
    error_usage(err, "-e: neither side has '%s'", name);
    return error_remedy(err, "choose from %s", buffer_text(&names));
}

/* An event's own name may hold commas, so the whole list is tried first. */
static bool add_named(struct comparison *comparison, char *list, struct error *err)
{
    const struct quantity *quantity =
        find_named(comparison->new, list) ?: find_named(comparison->old, list);
    char *comma = strrchr(list, ',');

    if (quantity)
        return comparison_add(comparison, quantity) || error_no_memory(err);
    if (!comma)
        return refuse_name(comparison->new, list, err);
    *comma = '\0';
    return add_named(comparison, list, err) && add_named(comparison, comma + 1, err);
}

static bool choose_changes(struct diff *diff, struct comparison *comparison, struct error *err)
{
    VECTOR_FOR_EACH (list, &diff->options->events) {
        char *copy = arena_strdup(&diff->new.arena, *list);

        if (!(copy ? add_named(comparison, copy, err) : error_no_memory(err)))
            return false;
    }
    return diff->options->events.count || comparison_add_all(comparison) || error_no_memory(err);
}

/* A metric has no bad direction, so it is held only if it was named. Nothing passes for want of a
 * count, or by crashing early. */
static bool judge_counts(struct diff *diff, const struct comparison *comparison, struct error *err)
{
    const bool named = diff->options->events.count;
    bool compared = false;

    VECTOR_FOR_EACH (change, &comparison->changes) {
        compared |= change->verdict != VERDICT_UNCOUNTED;
        if (change->verdict == VERDICT_UNCOUNTED && named && has_limit(diff))
            return error_fail(err, "%s was not counted in both", change->quantity->name);
        if (change->verdict != VERDICT_UNCLEAR &&
            (named || change->quantity->kind != QUANTITY_METRIC))
            hold_to_limit(diff, change->quantity->name, change->percent);
    }
    if (has_limit(diff) && comparison->new->failed_runs && !comparison->old->failed_runs)
        return error_fail(err, "the command of %s failed, so its counts prove nothing",
                          diff->new.name);
    return compared ||
           error_fail(err, "nothing was counted in both %s and %s", diff->old.name, diff->new.name);
}

static void warn_of_differences(const struct summary *old, const struct summary *new)
{
    if (strcmp(old->host, new->host) != 0)
        report_warning("these are from two machines, %s and %s", old->host, new->host);
    if (strcmp(old->engine, new->engine) != 0)
        report_warning("these were counted by two engines, %s and %s", old->engine, new->engine);
}

static bool compare_counts(struct diff *diff, struct error *err)
{
    const bool totals = diff->options->totals || diff->old.kind == SIDE_RESULT ||
                        diff->new.kind == SIDE_RESULT ||
                        (side_is_a_run(&diff->old) && side_is_a_run(&diff->new));
    AUTO(comparison_free)
    struct comparison comparison = {
        diff->old.name,     diff->new.name,      &diff->old.summary,
        &diff->new.summary, charset_of_locale(), {0},
    };

    if (diff->format == REPORT_SVG) {
        error_usage(err, "a flame graph needs two recordings");
        return error_remedy(err, "make them with countertop record, or use -f text or json");
    }

    if (!side_summarise(&diff->old, totals, err) || !side_summarise(&diff->new, totals, err) ||
        !choose_changes(diff, &comparison, err))
        return false;
    warn_of_differences(comparison.old, comparison.new);
    (diff->format == REPORT_JSON ? comparison_write_json : comparison_write_text)(&comparison,
                                                                                  &diff->text);
    return judge_counts(diff, &comparison, err);
}

static struct report *read_recording(const struct side *side, const struct report_request *request,
                                     struct error *err)
{
    struct report *report = report_open(request, err);

    if (!report || !report_read(report, side->fd, side->path, err)) {
        report_close(report);
        return NULL;
    }
    for (size_t i = 0; report_warning_at(report, i); i++)
        report_warning("%s: %s", side->name, report_warning_at(report, i));
    return report;
}

static bool compare_recordings(struct diff *diff, struct error *err)
{
    const struct options *options = diff->options;
    const struct report_request request = {
        .format = diff->format,
        .by = "function",
        .event = options->events.count ? options->events.items[0] : NULL,
        .top = options->top
                   ?: diff->format == REPORT_TEXT ? TEXT_FUNCTIONS
                                                  : 0,
        .charset = charset_of_locale(),
    };

    if (options->events.count > 1)
        return error_usage(err, "recordings are compared by one event at a time");

    struct report *old = read_recording(&diff->old, &request, err);
    struct report *new = old ? read_recording(&diff->new, &request, err) : NULL;
    struct report_pair pair = {old, new, diff->old.name, diff->new.name, NULL, 0};
    const bool ok = new &&report_write_difference(&pair, &diff->text, err);

    if (ok)
        hold_to_limit(diff, pair.event, pair.clear_percent);
    report_close(old);
    report_close(new);
    return ok;
}

static bool compare(struct diff *diff, struct error *err)
{
    const bool old_sampled = diff->old.kind == SIDE_RECORDING;
    const char *output = diff->options->output;

    if (file_is_same(output, diff->old.path) || file_is_same(output, diff->new.path))
        return error_usage(err, "-o would overwrite %s, which is being compared", output);
    if (old_sampled == (diff->new.kind == SIDE_RECORDING))
        return (old_sampled ? compare_recordings : compare_counts)(diff, err);
    error_usage(err, "%s holds samples and %s counts", (old_sampled ? diff->old : diff->new).name,
                (old_sampled ? diff->new : diff->old).name);
    return error_remedy(err, "compare a recording with another recording");
}

int diff_main(const struct options *options)
{
    struct diff diff = {
        .options = options,
        .format = report_format_for(options->format, options->output),
        .old.fd = -1,
        .new.fd = -1,
    };
    struct error err;

    if (diff.format == REPORT_FOLDED)
        diff.format = REPORT_TEXT;

    const bool ok = side_open(&diff.old, options->operands.items[0], &err) &&
                    side_open(&diff.new, options->operands.items[1], &err) && compare(&diff, &err);
    int status = ok || diff.text.length ? save_and_free(&diff.text, options->output) : EXIT_OK;

    if (!ok) {
        status = report_error(&err);
    } else if (diff.breaches.length || diff.breaches.failed) {
        report_warning("above %g%%: %s", options->fail_above, buffer_text(&diff.breaches));
        status = EXIT_FAILED;
    }
    side_close(&diff.old);
    side_close(&diff.new);
    buffer_free(&diff.text);
    buffer_free(&diff.breaches);
    return status;
}
