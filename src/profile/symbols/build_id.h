/* Build ids tell whether a file is the one that was sampled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_BUILD_ID_SIZE = 20
};

/* Unused bytes are zero. A size of 0 means that there is none. */
struct build_id {
    uint8_t size;
    uint8_t bytes[MAX_BUILD_ID_SIZE];
};

struct build_id_text {
    char text[2 * MAX_BUILD_ID_SIZE + 1];
};

/* None if `size` is too large. */
struct build_id build_id_from(const void *bytes, size_t size);
struct build_id build_id_parse(const char *hex);
struct build_id_text build_id_format(const struct build_id *id);

/* Old versions of perf pad short ids with zeros, so the sizes are not compared. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id build_id_of_file(int fd);
struct build_id build_id_of_kernel(void);

/* Passes `fd` on if it has this build id, or none when none is wanted; else closes it. */
int build_id_require(int fd, const struct build_id *id);
