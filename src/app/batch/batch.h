/* What the rest of the program needs to know about batch output. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "app/sources/source.h"
#include "countertop/base/string_pool.h"
#include "countertop/format/writer.h"
#include "countertop/options/options.h"

/* Text, unless the options name another. Call batch_check() first. */
const struct format *batch_format(const struct options *options);

enum charset batch_charset(const struct options *options);

/* Whether the command line, and not the configuration, set the option of this name. */
bool was_typed(const struct options *options, const char *name);

/* Refuses batch options that make no sense, before anything is counted or started. */
bool batch_check(const struct options *options, struct error *err);

/* The delay that whoever runs us asks for, as collectd does in COLLECTD_INTERVAL; else 0. */
uint64_t batch_default_delay_ns(const struct options *options);

/* Fails as batch_check() does. The settings borrow from `options`. */
bool batch_settings(const struct options *options, struct format_settings *out, struct error *err);

/* Like batch_run(), but writes only warnings. */
int batch_run_quietly(struct source *source, const struct options *options);

/* Whether two paths, either of which may be NULL, name one regular file. */
bool is_same_file(const char *path, const char *other);

/* What has been said on stderr, so that it is said once. Zeroed at first. */
struct warnings {
    struct string_pool said;
    const struct schema *schema;
};

/* Warns of the events that cannot be counted, those with one reason together, and gives the notes.
 */
void warnings_give(struct warnings *warnings, const struct frame *frame);
void warnings_free(struct warnings *warnings);
