/* Turns a run of frames into one of the batch formats. One thread uses a writer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/text.h"
#include "countertop/frame/listing.h"

struct page;

struct format {
    const char *name;
    /* Fails only when memory runs out. */
    bool (*write)(const struct page *page, struct buffer *out);
    bool folds_exited;  /* exited threads of one name share a row */
    bool exports;       /* gives a monitoring system the present, so earlier frames are no use */
    bool replaces_file; /* each frame takes the place of the last */
};

/* NULL if there is none of that name. */
const struct format *format_find(const char *name);

enum series_kind {
    SERIES_BY_CGROUP,
    SERIES_BY_PROCESS,
    SERIES_KIND_COUNT,
};

/* Zeroed settings show everything, as rates, in the usual order. */
struct format_settings {
    enum thread_grouping group_by;
    enum cpu_grouping cpus_by;
    const char *sort; /* a column, or "id" */
    bool sort_may_be_missing;
    const char *filter;
    size_t top;
    bool invert;
    struct basis basis;

    enum charset charset; /* these four are for text */
    bool by_counter;
    bool hide_zero;
    bool closing_totals; /* the last frame is written as totals */

    bool series[SERIES_KIND_COUNT];
    size_t series_limit; /* of each kind; 0 for the default */

    const char *collectd_host;     /* NULL for the frame's */
    const char *collectd_plugin;   /* NULL for ours */
    uint64_t collectd_interval_ns; /* 0 for the frame's delay */
    bool collectd_raw;

    uint64_t spacing_ns; /* frames that follow sooner are taken in, but not written */
};

struct writer;

/* Borrows the texts of `settings`. NULL when memory runs out. */
struct writer *writer_new(const struct format *format, const struct format_settings *settings);
/* Accepts NULL. */
void writer_free(struct writer *writer);

/* Appends what the format makes of the next frame. Fails if the first has no column to sort by. */
bool writer_add(struct writer *writer, const struct frame *frame, struct buffer *out,
                struct error *err);

/* Appends the last frame, if the settings held it back. */
bool writer_finish(struct writer *writer, struct buffer *out, struct error *err);
