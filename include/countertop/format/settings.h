/* Which rows the batch formats write, and how. */
#pragma once

#include "countertop/base/text.h"
#include "countertop/format/series.h"
#include "countertop/frame/listing.h"

/* Zeroed settings show everything, as rates, in the usual order. */
struct format_settings {
    enum thread_grouping group_by;
    bool tree; /* under GROUP_BY_PROCESS and GROUP_BY_CGROUP */
    enum cpu_grouping cpus_by;
    const char *sort; /* a column, or "id" */
    bool sort_may_be_missing;
    const char *filter;
    size_t top;
    bool invert;
    struct basis basis;

    enum charset charset; /* these six are for text */
    bool show_commands;
    bool terse; /* for a narrow terminal: short headings, and of the CPUs only `all` */
    bool by_counter;
    bool hide_zero;
    bool closing_totals; /* the last frame is written as totals */

    bool series[SERIES_KIND_COUNT];
    size_t series_limit; /* of each kind; 0 for the default */

    const char *collectd_host;     /* NULL for the frame's */
    const char *collectd_plugin;   /* NULL for ours */
    uint64_t collectd_interval_ns; /* 0 for the frame's delay */
    bool collectd_raw;

    bool may_skip;       /* writer_skip() may be called */
    uint64_t spacing_ns; /* frames that follow sooner are taken in, but not written */
};
