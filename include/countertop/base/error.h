/* An error is a value that the caller owns: what happened, and what to do about it.
 * Only the front end prints one. Both texts may quote outside text, control characters included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/macros.h"

enum error_kind {
    ERROR_FAILURE, /* the run failed */
    ERROR_USAGE,   /* a bad option, name, formula or configuration */
};

struct error {
    enum error_kind kind;
    int errnum; /* 0 unless a system call failed */
    char cause[384];
    char remedy[384]; /* may be empty */
};

/* For a call whose failure needs no explanation. */
#define IGNORE_ERROR (&(struct error){0})

/* Whether a call failed for lack of memory or descriptors, and so says nothing about its object. */
bool is_shortage(int errnum);

/* These five replace all of `err` and return false, for `return error_fail(...)`. */
bool error_fail(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* One of usage, with errnum ENOENT: a name that means nothing here. */
bool error_unknown(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends ": " and the text for `errnum`. */
bool error_system(struct error *err, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_no_memory(struct error *err);

/* Zeroed memory; or NULL, with `err` set. */
void *allocate_or_fail(size_t size, struct error *err);

/* These two add to an error that is set, and also return false. */
bool error_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "CONTEXT: " before the cause. */
bool error_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
