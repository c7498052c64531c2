#include "support/failing_alloc.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_long countdown = -1;
static atomic_bool fired;

void alloc_fail_after(long n)
{
    if (n >= 0)
        fired = false;
    countdown = n;
}

bool alloc_failed(void)
{
    return fired;
}

static bool must_fail(void)
{
    if (countdown < 0 || atomic_fetch_sub(&countdown, 1) != 0)
        return false;
    fired = true;
    errno = ENOMEM;
    return true;
}

/* The linker's --wrap sends calls of `name` to __wrap_name, and __real_name to the original. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return must_fail() ? NULL : __real_##name arguments;                                       \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))
