/* Appends records in the pipe layout of perf.data, in this machine's byte order. Each is a whole
 * number of 64-bit words. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/kernel/perf.h"
#include "profile/perf_data/layout.h"
#include "profile/symbols/locate.h"

void append_u32(struct buffer *out, uint32_t number);
void append_u64(struct buffer *out, uint64_t number);
/* With its NUL. */
void append_text(struct buffer *out, const char *text);
/* With its length before it, as features have them. */
void append_string(struct buffer *out, const char *text);
/* To a whole word. */
void append_padding(struct buffer *out);

/* A record is begun, filled and ended; `start` is what the beginning returned. */
size_t append_begin(struct buffer *out, uint32_t type, uint16_t misc);
size_t append_begin_feature(struct buffer *out, enum feature feature);
size_t append_begin_extras(struct buffer *out);
void append_end(struct buffer *out, size_t start);

/* Between append_begin_extras() and append_end(). */
void append_extra(struct buffer *out, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

void append_file_header(struct buffer *out);
void append_attr(struct buffer *out, const union perf_attr *attr, uint64_t id);
void append_event_name(struct buffer *out, uint64_t id, const char *name);
void append_text_feature(struct buffer *out, enum feature feature, const char *text);

/* These end in a trailer of TRAILER_FIELDS, with no time. */
void append_thread_name(struct buffer *out, pid_t pid, pid_t tid, const char *name);
void append_mapping(struct buffer *out, const struct mapped_file *file, uint64_t offset,
                    uint32_t protection);
void append_kernel_mapping(struct buffer *out, uint64_t start);
void append_bpf_symbol(struct buffer *out, uint64_t start, uint32_t size, const char *name);
void append_lost_samples(struct buffer *out, uint64_t id, uint64_t count);

void append_round_end(struct buffer *out);
void append_end_mark(struct buffer *out, uint64_t duration_ns);
