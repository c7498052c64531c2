/* A recording, read and added up, and the ways to write the result. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/base/text.h"

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_FOLDED,
    REPORT_SVG,
};

/* The one that is named; else that of the output's extension; else text. Both may be NULL. */
enum report_format report_format_for(const char *name, const char *output);

/* A text that is not given is NULL. */
struct report_request {
    enum report_format format;
    const char *by;    /* a table's name. NULL: by function, and the table of the study */
    const char *study; /* instead of the recording's own */
    const char *event;
    const char *filter;
    uint64_t top; /* rows for each table and event; 0 for all */
    enum charset charset;

    /* Called now and then while reading, unless it is NULL. `size` is 0 for a pipe. */
    void (*progress)(uint64_t done, uint64_t size, void *context);
    void *context;
};

struct report;

/* Checks the request, and borrows its texts until report_close(), which accepts NULL. */
struct report *report_open(const struct report_request *request, struct error *err);
void report_close(struct report *report);

/* Call once. `name` is for messages. */
bool report_read(struct report *report, int fd, const char *name, struct error *err);

void report_write(const struct report *report, struct buffer *out);
/* NULL past the last. */
const char *report_warning_at(const struct report *report, size_t index);

/* Two reports by function that were read with one request. */
struct report_pair {
    const struct report *old, *new;
    const char *old_name, *new_name;

    /* What was found: the event that was compared, and the change in all of it, or 0 if that is
     * within the error of sampling. */
    const char *event;
    double clear_percent;
};

/* Functions by how much they changed, or the new flame graph coloured by the change. */
bool report_write_difference(struct report_pair *pair, struct buffer *out, struct error *err);
