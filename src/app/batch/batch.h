/* What the rest of the program needs to know about batch output. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "app/sources/source.h"
#include "countertop/base/string_pool.h"
#include "countertop/format/writer.h"
#include "countertop/options/options.h"

/* Text, unless the options name another. */
const struct format *batch_format(const struct options *options);

/* The delay that whoever runs us asks for, as collectd does in COLLECTD_INTERVAL; else 0. */
uint64_t batch_default_delay_ns(const struct options *options);

/* Refuses options that make no sense. The settings borrow from `options`. */
bool batch_settings(const struct options *options, struct format_settings *out, struct error *err);

/* Prints a source to its end, reports its own errors and returns the exit status. It leaves the
 * source open. Without output, it gives only warnings. */
int batch_run(struct source *source, const struct options *options, bool with_output);

/* What has been said on stderr, so that it is said once. Zeroed at first. */
struct warnings {
    struct string_pool said;
    const struct schema *schema;
};

/* Warns of the events that cannot be counted, those with one reason together, and gives the notes.
 */
void warnings_give(struct warnings *warnings, const struct frame *frame);
void warnings_free(struct warnings *warnings);
