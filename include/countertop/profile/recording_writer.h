/* Makes a collector's records into a perf.data file in pipe layout. Each function takes the records
 * that are not written yet, and appends to them. */
#pragma once

#include "countertop/profile/collector.h"

struct recording_writer;

/* Appends all that comes before the collector starts. Borrows it. `study` may be NULL. */
struct recording_writer *recording_writer_open(const struct collector *collector,
                                               const struct scope *scope, const char *command_line,
                                               const char *study, struct buffer *records,
                                               struct error *err);
/* Accepts NULL. */
void recording_writer_close(struct recording_writer *writer);

/* Saves the symbols of files, mapped in the records from `start` on, that may go out of reach. */
void recording_save_symbols(struct recording_writer *writer, struct buffer *records, size_t start);

/* After the collector has emptied every ring once more. Saves symbols too. */
void recording_end_round(struct recording_writer *writer, struct buffer *records);
void recording_end(struct buffer *records, uint64_t duration_ns);

/* To give the ordinary layout to a whole recording of `size` bytes, append `tail` to it and then
 * write `head` over its start. */
void recording_lay_out(const struct recording_writer *writer, uint64_t size, struct buffer *head,
                       struct buffer *tail);
