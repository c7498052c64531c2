#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/batch/batch.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/limits.h"
#include "countertop/base/number.h"
#include "countertop/format/series.h"

const struct format *batch_format(const struct options *options)
{
    return format_find(options->format ? options->format : "text");
}

static bool is_collectd(const struct options *options)
{
    return batch_format(options) == format_find("collectd");
}

/* 0 if it is not set, or is no positive number. */
static uint64_t collectd_interval_ns(void)
{
    const char *text = secure_getenv("COLLECTD_INTERVAL");
    double seconds;

    if (!text || !number_parse_real(text, &seconds) || seconds <= 0 || seconds > 1e9)
        return 0;
    return (uint64_t)(seconds * 1000 + 0.5) * NS_PER_MS;
}

uint64_t batch_default_delay_ns(const struct options *options)
{
    const uint64_t interval_ns = is_collectd(options) ? collectd_interval_ns() : 0;

    if (!interval_ns)
        return 0;
    return MIN(MAX(interval_ns, MIN_DELAY_MS * NS_PER_MS), MAX_DELAY_MS * NS_PER_MS);
}

static bool choose_series(const char *name, struct format_settings *settings, struct error *err)
{
    for (size_t kind = 0; kind < SERIES_KIND_COUNT; kind++) {
        if (strcasecmp(name, series_kind_names[kind]) == 0) {
            settings->series[kind] = true;
            return true;
        }
    }
    error_usage(err, "--series: there are no series by '%s'", name);
    return error_remedy(err, "choose cgroup, container, unit or process");
}

static void take_collectd_environment(const struct options *options,
                                      struct format_settings *settings)
{
    const char *host = secure_getenv("COLLECTD_HOSTNAME");

    settings->collectd_host = host && *host ? host : NULL;
    if (options->delay_ns)
        return;
    /* A server or a log has its own pace, which may be faster than collectd wants. */
    settings->collectd_interval_ns = collectd_interval_ns();
    settings->spacing_ns = settings->collectd_interval_ns;
}

static bool check_format(const struct options *options, struct error *err)
{
    if (option_was_typed(options, "series") && !batch_format(options)->exports) {
        error_usage(err, "--series is for Prometheus and collectd output");
        return error_remedy(err, "add -f prometheus or -f collectd, or use --group-by");
    }
    if (options->output && options->log &&
        (file_is_same(options->output, options->log) ||
         (strcmp(options->output, options->log) == 0 && !text_after(options->log, "/dev/")))) {
        error_usage(err, "-o would overwrite the log %s", options->log);
        return error_remedy(err, "give -o and --log different files");
    }
    return true;
}

/* What someone configured for their own eyes must not take rows away from a script. */
static void forget_configured_rows(const struct options *options, struct format_settings *settings)
{
    if (!option_was_typed(options, "group-by"))
        settings->group_by = GROUP_BY_THREAD;
    if (!option_was_typed(options, "cpus-by"))
        settings->cpus_by = GROUP_BY_CPU;
    if (!option_was_typed(options, "sort"))
        settings->sort = NULL;
    if (!option_was_typed(options, "top"))
        settings->top = 0;
    settings->tree &= option_was_typed(options, "tree");
    settings->invert &= option_was_typed(options, "invert");
    settings->basis.totals &= option_was_typed(options, "totals");
}

bool batch_settings(const struct options *options, struct format_settings *out, struct error *err)
{
    *out = (struct format_settings){
        .group_by = (enum thread_grouping)options->group_by,
        .cpus_by = (enum cpu_grouping)options->cpus_by,
        .sort = options->sort,
        .sort_may_be_missing = !option_was_typed(options, "sort"),
        .filter = options->filter,
        .top = (size_t)MIN(options->top, SIZE_MAX),
        .invert = options->invert,
        .basis = {.totals = options->totals, .raw = options->raw},
        .charset = options->ascii ? CHARSET_ASCII : charset_of_locale(),
        .tree = options->tree,
        .show_commands = options->show_commands,
        .by_counter = options->by_counter,
        .hide_zero = options->hide_zero,
        .series_limit = (size_t)MIN(options->series_limit, SIZE_MAX),
        .collectd_plugin = options->collectd_plugin,
        .collectd_raw = options->collectd_raw,
    };
    if (!check_format(options, err))
        return false;
    if (batch_format(options) == format_find("text"))
        out->closing_totals = options->command && !options->totals;
    else
        forget_configured_rows(options, out);
    if (out->tree)
        out->group_by = tree_grouping(out->group_by);
    if (is_collectd(options))
        take_collectd_environment(options, out);
    for (size_t i = 0; i < options->series.count; i++)
        if (!choose_series(options->series.items[i], out, err))
            return false;
    return true;
}
