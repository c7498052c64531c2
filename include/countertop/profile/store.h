/* Appends records in the pipe layout of perf.data, in this machine's byte order. Each is a whole
 * number of 64-bit words. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/kernel/perf.h"
#include "countertop/profile/locate.h"
#include "countertop/profile/perf_data.h"

void store_u32(struct buffer *out, uint32_t number);
void store_u64(struct buffer *out, uint64_t number);
/* With its length before it, as features have them. */
void store_string(struct buffer *out, const char *text);
/* To a whole word. */
void store_padding(struct buffer *out);

/* A record is begun, filled and ended; `start` is what the beginning returned. */
size_t store_begin(struct buffer *out, uint32_t type, uint16_t misc);
size_t store_begin_feature(struct buffer *out, enum feature feature);
size_t store_begin_extras(struct buffer *out);
void store_end(struct buffer *out, size_t start);

/* Between store_begin_extras() and store_end(). */
void store_extra(struct buffer *out, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

void store_file_header(struct buffer *out);
void store_attr(struct buffer *out, const union perf_attr *attr, uint64_t id);
void store_event_name(struct buffer *out, uint64_t id, const char *name);
void store_text_feature(struct buffer *out, enum feature feature, const char *text);

/* These end in a trailer of TRAILER_FIELDS, with no time. */
void store_thread_name(struct buffer *out, pid_t pid, pid_t tid, const char *name);
void store_mapping(struct buffer *out, const struct mapped_file *file, uint64_t offset,
                   uint32_t protection);
void store_kernel_mapping(struct buffer *out, uint64_t start);
void store_lost_samples(struct buffer *out, uint64_t id, uint64_t count);

void store_round_end(struct buffer *out);
void store_end_mark(struct buffer *out, uint64_t duration_ns);
