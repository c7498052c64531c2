/* A summary as text, as lines in perf stat's layouts, as CSV and as JSON. Check `out->failed`. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/text.h"
#include "countertop/summary/summary.h"

struct summary_style {
    bool first;      /* nothing was written before it */
    double at;       /* for one interval of a run, its end in seconds from the start; else NAN */
    bool parts_only; /* lines for the parts of this kind instead of for the whole */
    enum entry_kind parts; /* with that */
    bool metrics_only;
    const char *separator; /* for perf's fields */

    enum charset charset; /* the rest is for text */
    const char *sort;     /* the quantity that ranks the programs; NULL for CPU time */
    size_t top;
    bool big_numbers;
    bool verbose;
    bool each_run;
    bool times_only;
};

typedef void summary_writer(const struct summary *summary, const struct summary_style *style,
                            struct buffer *out);

summary_writer summary_write_text, summary_write_csv, summary_write_json;
summary_writer summary_write_perf_fields, summary_write_perf_json;

/* Whether a line of JSON claims to be a summary. */
bool summary_is_json(const char *text, size_t length);
/* Adds the runs of what summary_write_json() wrote. */
bool summary_read_json(struct summary *summary, const char *text, size_t length, struct error *err);
