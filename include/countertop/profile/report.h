/* A recording, read and added up, and the ways to write the result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/text.h"
#include "profile/perf_data/reader.h"
#include "profile/report/ranking.h"
#include "profile/report/stacks.h"

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_FOLDED,
    REPORT_SVG,
};

/* A text that is not given is NULL. */
struct report_request {
    enum report_format format;
    const struct ranking_kind *by; /* NULL: by function, and the table of the study */
    const char *study;             /* instead of the recording's own */
    const char *event;
    const char *filter;
    uint64_t top; /* rows for each table and event; 0 for all */
    enum charset charset;
};

struct event_tally {
    uint64_t samples;
    struct stack_tree stacks;
};

struct report {
    struct report_request request;
    struct session *session;
    struct read_state reading;
    struct arena arena;

    bool started;
    struct ranking table;
    struct ranking study_table;         /* its kind is NULL if there is none */
    VECTOR(struct event_tally) tallies; /* by the recording's events */
    size_t stacks_event;                /* whose stacks are written */
    uint64_t samples;
    VECTOR(const char *) warnings;
};

/* Fill in `request`, and `reading.progress` if wanted; zero the rest. Call report_free() whatever
 * the result. */
bool report_read(struct report *report, int fd, const char *name, struct error *err);
void report_free(struct report *report);

void report_write(const struct report *report, struct buffer *out);

void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);

/* What the recording says about where it was made. */
struct report_fact {
    const char *key;
    const char *label;
    const char *value; /* NULL if it does not say */
};

enum {
    REPORT_FACT_COUNT = 10
};

struct report_facts {
    struct report_fact all[REPORT_FACT_COUNT];
    struct build_id_text kernel_build_id;
};

void report_get_facts(const struct report *report, struct report_facts *out);

/* How many of the rows from `first` on are of the same event. */
size_t report_rows_of_event(const struct ranking *table, size_t first);
