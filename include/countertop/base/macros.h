/* Small things that C lacks. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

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

/* Items must not be added or removed meanwhile. */
#define FOR_EACH(item, items, count)                                                               \
    for (__typeof__ (&*(items))(item) = (items); (item) && (item) < (items) + (count); (item)++)
#define ARRAY_FOR_EACH(item, array) FOR_EACH (item, array, COUNT_OF(array))

/* The first of `count` items for which `wanted` holds, or NULL. It sees each as `*item`. */
#define FIND(item, items, count, wanted)                                                           \
    ({                                                                                             \
        __typeof__(&*(items)) item = (items);                                                      \
        size_t item##_left = (count);                                                              \
        for (; item##_left && !(wanted); item##_left--)                                            \
            item++;                                                                                \
        item##_left ? item : NULL;                                                                 \
    })
#define ARRAY_FIND(item, array, wanted) FIND(item, array, COUNT_OF(array), wanted)

/* Defines a function for qsort(). `order` sees the two items as `*a` and `*b`. */
#define DEFINE_ORDER(name, type, order)                                                            \
    int name(const void *left, const void *right)                                                  \
    {                                                                                              \
        type const *a = left;                                                                      \
        type const *b = right;                                                                     \
        return order;                                                                              \
    }                                                                                              \
    _Static_assert(1, "")

#define UNUSED __attribute__((unused))

/* Before a local variable: wherever its block is left, `release` is called with its address. */
#define AUTO(release) __attribute__((cleanup(release), unused))

/* In a function whose `...` follows `format`: calls one such as vprintf() with them at the end. */
#define FORWARD_FORMAT(format, function, ...)                                                      \
    do {                                                                                           \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        function(__VA_ARGS__, format, arguments_);                                                 \
        va_end(arguments_);                                                                        \
    } while (0)

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer) - __builtin_offsetof(type, member)))

/* For the reference count of an object that is otherwise never changed. */
#define UNCONST(type, pointer)                                                                     \
    ((union {                                                                                      \
         const type *shared;                                                                       \
         type *owned;                                                                              \
     }){.shared = (pointer)}                                                                       \
         .owned)
