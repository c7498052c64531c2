/* Small things that C lacks. */
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Both evaluate an argument twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* -1, 0 or 1, as qsort() wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(format_at, arguments_at)                                                       \
    __attribute__((format(printf, format_at, arguments_at)))

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer) - __builtin_offsetof(type, member)))

/* For the reference count of an object that is otherwise never changed. */
#define UNCONST(type, pointer)                                                                     \
    ((union {                                                                                      \
         const type *shared;                                                                       \
         type *owned;                                                                              \
     }){.shared = (pointer)}                                                                       \
         .owned)
