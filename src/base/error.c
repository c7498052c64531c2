#include "countertop/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/text.h"

enum {
    SCRATCH_SIZE = 2 * sizeof(((struct error *)0)->cause)
};

/* Formats apart from the target, since the arguments may point into it. */
static PRINTF_LIKE(3, 0) void set_text(char *to, size_t size, const char *format, va_list arguments)
{
    char scratch[SCRATCH_SIZE];

    vsnprintf(scratch, sizeof scratch, format, arguments);
    text_copy(to, size, scratch);
}

static PRINTF_LIKE(3, 0) void set_cause(struct error *err, enum error_kind kind, const char *format,
                                        va_list arguments)
{
    set_text(err->cause, sizeof err->cause, format, arguments);
    err->kind = kind;
    err->errnum = 0;
    err->remedy[0] = '\0';
}

/* Sets the cause to "HEAD: TAIL", and shortens the head if need be: the tail says what is wrong. */
static void join_cause(struct error *err, const char *head, const char *tail)
{
    char start[sizeof err->cause];
    char joined[SCRATCH_SIZE + sizeof ": "];
    const size_t room = sizeof start - MIN(strlen(tail) + strlen(": "), sizeof start * 3 / 4);

    text_copy(start, room, head);
    snprintf(joined, sizeof joined, "%s: %s", start, tail);
    text_copy(err->cause, sizeof err->cause, joined);
}

bool is_shortage(int errnum)
{
    return errnum == ENOMEM || errnum == ENOBUFS || errnum == EMFILE || errnum == ENFILE;
}

bool error_fail(struct error *err, const char *format, ...)
{
    FORWARD_FORMAT(format, set_cause, err, ERROR_FAILURE);
    return false;
}

bool error_usage(struct error *err, const char *format, ...)
{
    FORWARD_FORMAT(format, set_cause, err, ERROR_USAGE);
    return false;
}

bool error_unknown(struct error *err, const char *format, ...)
{
    FORWARD_FORMAT(format, set_cause, err, ERROR_USAGE);
    err->errnum = ENOENT;
    return false;
}

bool error_system(struct error *err, int errnum, const char *format, ...)
{
    char unknown[64];

    FORWARD_FORMAT(format, set_cause, err, ERROR_FAILURE);
    join_cause(err, err->cause, strerror_r(errnum, unknown, sizeof unknown));
    err->errnum = errnum;
    return false;
}

bool error_no_memory(struct error *err)
{
    error_fail(err, "out of memory");
    err->errnum = ENOMEM;
    return false;
}

void *allocate_or_fail(size_t size, struct error *err)
{
    void *memory = calloc(1, size);

    if (!memory)
        error_no_memory(err);
    return memory;
}

bool error_remedy(struct error *err, const char *format, ...)
{
    FORWARD_FORMAT(format, set_text, err->remedy, sizeof err->remedy);
    return false;
}

bool error_context(struct error *err, const char *format, ...)
{
    char context[sizeof err->cause];

    FORWARD_FORMAT(format, set_text, context, sizeof context);
    join_cause(err, context, err->cause);
    return false;
}
