/* A report as the writers of its formats see it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/profile/report.h"
#include "profile/perf_data/reader.h"
#include "profile/report/ranking.h"
#include "profile/report/stacks.h"
#include "profile/report/wholeness.h"

/* What the recording says about where it was made. */
struct report_fact {
    const char *key;
    const char *label;
    const char *value; /* NULL if it does not say */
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
    call_rows calls; /* of those stacks, if a tree is asked for */
    struct wholeness wholeness;
    const struct report_fact *facts; /* up to one without a key */
    VECTOR(const char *) warnings;
};

/* Rows of a tree with a smaller share are left out. */
#define LEAST_TREE_PERCENT 0.5

/* Whether `--by` asks for a tree of calls in place of a table. */
bool report_is_tree(const struct report *report);
double report_tree_percent(const struct report *report, uint64_t weight);

void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);

/* How many of the rows from `first` on are of the same event. */
size_t report_rows_of_event(const struct ranking *table, size_t first);
