/* What every unit test includes: cmocka, seeded random numbers, scratch files and skips.
 *
 * Call these from the test's own thread. A helper that cannot do its job fails the test. The paths
 * that they return stay valid until the program ends: do not free them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails unless `text` holds `part`, and shows both. */
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* The same sequence on every machine. TEST_SEED=N in the environment picks another. */
struct prng {
    uint64_t state;
};

struct prng prng_seeded(uint64_t seed);
uint64_t prng_next(struct prng *prng);

/* From 0 to `bound` - 1; `bound` is not 0. */
uint64_t prng_below(struct prng *prng, uint64_t bound);

/* A new empty directory, removed with its contents when the program ends. */
const char *temp_dir(void);

/* `dir`/`name`. */
const char *temp_path(const char *dir, const char *name);

/* Writes `dir`/`name`, with any directories that `name` needs, and returns its path. */
const char *temp_write(const char *dir, const char *name, const char *text);
const char *temp_write_bytes(const char *dir, const char *name, const void *data, size_t size);

struct tree_file {
    const char *name;
    const char *text; /* NULL makes a directory */
};

/* A new temp_dir() that holds `files`. */
const char *temp_tree(const struct tree_file *files, size_t count);

/* `name` under the top of the source, tests/fixtures, or the build directory. */
const char *source_path(const char *name);
const char *fixture_path(const char *name);
const char *build_path(const char *name);

/* `name` under ../shared/data beside the source, or under $SHARED_DATA. Skips if it is absent. */
const char *shared_data_path(const char *name);

/* Ends the test as skipped. In CI, tests/run fails it instead. */
_Noreturn void skip_because(const char *reason);

/* Each skips if its need is not met. */
void needs_no_emulator(void);
void needs_root(void);
