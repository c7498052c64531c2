#include "support/unit.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}

struct prng prng_seeded(uint64_t seed)
{
    const char *other = getenv("TEST_SEED");

    return (struct prng){seed + (other ? strtoull(other, NULL, 0) << 32 : 0)};
}

/* SplitMix64. */
uint64_t prng_next(struct prng *prng)
{
    uint64_t z = prng->state += 0x9e3779b97f4a7c15;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

uint64_t prng_below(struct prng *prng, uint64_t bound)
{
    return prng_next(prng) % bound;
}

/* Every path handed out, kept until the program ends. */
static struct kept_path {
    struct kept_path *next;
    pid_t remover; /* the process that must remove this directory, or 0 */
    char text[];
} * kept_paths;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void release_paths(void)
{
    while (kept_paths) {
        struct kept_path *path = kept_paths;

        if (path->remover == getpid())
            nftw(path->text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
        kept_paths = path->next;
        free(path);
    }
}

/* Not subject to alloc_fail_after(). */
void *__real_calloc(size_t count, size_t size);

static struct kept_path *keep_path(const char *dir, const char *name)
{
    size_t size = strlen(dir) + strlen(name) + 2;
    struct kept_path *path = __real_calloc(1, sizeof *path + size);

    if (!path)
        abort();
    snprintf(path->text, size, "%s/%s", dir, name);
    if (!kept_paths)
        atexit(release_paths);
    path->next = kept_paths;
    kept_paths = path;
    return path;
}

const char *temp_path(const char *dir, const char *name)
{
    return keep_path(dir, name)->text;
}

const char *temp_dir(void)
{
    const char *parent = getenv("TMPDIR");
    struct kept_path *path = keep_path(parent ? parent : "/tmp", "countertop-test.XXXXXX");

    if (!mkdtemp(path->text))
        fail_msg("cannot make %s: %s", path->text, strerror(errno));
    path->remover = getpid();
    return path->text;
}

/* Makes each directory in `name` that a slash follows. */
static const char *make_parents(const char *dir, const char *name)
{
    char *path = keep_path(dir, name)->text;

    for (char *slash = path + strlen(dir); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0755) != 0 && errno != EEXIST)
            fail_msg("cannot make %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return path;
}

const char *temp_write_bytes(const char *dir, const char *name, const void *data, size_t size)
{
    const char *path = make_parents(dir, name);
    FILE *file = fopen(path, "we");

    if (!file || (size > 0 && fwrite(data, size, 1, file) != 1) || fclose(file) != 0)
        fail_msg("cannot write %s: %s", path, strerror(errno));
    return path;
}

const char *temp_write(const char *dir, const char *name, const char *text)
{
    return temp_write_bytes(dir, name, text, strlen(text));
}

const char *temp_tree(const struct tree_file *files, size_t count)
{
    const char *dir = temp_dir();

    for (size_t i = 0; i < count; i++) {
        if (files[i].text)
            temp_write(dir, files[i].name, files[i].text);
        else
            make_parents(dir, temp_path(files[i].name, ""));
    }
    return dir;
}

const char *source_path(const char *name)
{
    return temp_path(SOURCE_DIR, name);
}

const char *fixture_path(const char *name)
{
    return temp_path(SOURCE_DIR "/tests/fixtures", name);
}

const char *build_path(const char *name)
{
    return temp_path(BUILD_DIR, name);
}

const char *shared_data_path(const char *name)
{
    const char *dir = getenv("SHARED_DATA");
    const char *path = temp_path(dir ? dir : SOURCE_DIR "/../shared/data", name);

    if (access(path, R_OK) != 0)
        skip_because("the optional data in ../shared/data is absent");
    return path;
}

void skip_because(const char *reason)
{
    print_message("[  REASON  ] %s\n", reason);
    skip();
    abort(); /* not reached */
}

void needs_no_emulator(void)
{
    if (getenv("EMULATOR"))
        skip_because("the emulator cannot run this");
}

void needs_root(void)
{
    if (geteuid() != 0)
        skip_because("needs root");
}
