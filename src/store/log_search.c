#include "store/log_search.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/format/json.h"
#include "countertop/format/splitter.h"

enum {
    MAX_STEPS_BACK = 240, /* four times the distance between key frames */
    BLOCK_BYTES = 16 << 10,
};

/* A failure to read sets `failed`, and from then on nothing is found. */
struct search {
    int fd;
    const char *name;
    uint64_t size;
    struct splitter splitter;
    struct error *err;
    bool failed;
};

struct found {
    uint64_t position;
    struct frame_stamp stamp;
};

static bool cannot_read(struct search *search)
{
    search->failed = true;
    return error_system(search->err, errno, "cannot read %s", search->name);
}

static struct search begin_search(int fd, const char *name, struct error *err)
{
    struct search search = {.fd = fd, .name = name, .err = err};
    struct stat status;

    if (fstat(fd, &status) == 0)
        search.size = (uint64_t)status.st_size;
    else
        cannot_read(&search);
    return search;
}

static bool end_search(struct search *search)
{
    splitter_free(&search->splitter);
    return !search->failed;
}

static bool next_record(struct search *search, struct record *out)
{
    while (!search->failed && !splitter_take(&search->splitter, out)) {
        if (search->splitter.ended)
            return false;
        search->failed = !splitter_fill(&search->splitter, search->fd, search->name, search->err);
    }
    return !search->failed;
}

/* The start of a line that was cut looks like any other. */
static bool is_whole(const struct record *record)
{
    return !record->unterminated || json_is_valid(record->text, record->length);
}

/* The first frame that begins at `from` or later, and before `limit`. */
static bool first_frame(struct search *search, uint64_t from, uint64_t limit, struct found *out)
{
    /* One byte early, so that the first record is the rest of the line before, or is blank. */
    const uint64_t start = from ? from - 1 : 0;
    struct record record;

    splitter_restart(&search->splitter, start);
    if (lseek(search->fd, (off_t)start, SEEK_SET) < 0)
        return cannot_read(search);
    while (next_record(search, &record) && record.position < limit) {
        out->position = record.position;
        if (record.position >= from && json_peek_frame(record.text, record.length, &out->stamp) &&
            is_whole(&record))
            return true;
    }
    return false;
}

/* The last line before `position` that begins with a brace, or else 0. */
static uint64_t previous_start(struct search *search, uint64_t position)
{
    char block[BLOCK_BYTES];

    while (position > 1) {
        const size_t size = (size_t)MIN(position, sizeof block);
        const uint64_t start = position - size;
        const ssize_t got = pread(search->fd, block, size, (off_t)start);

        if (got < 0)
            return cannot_read(search);
        for (const char *at = block + got; (at = memrchr(block, '\n', (size_t)(at - block)));)
            if (at + 1 < block + got && at[1] == '{')
                return start + (uint64_t)(at + 1 - block);
        position = start + 1;
    }
    return 0;
}

/* Moves `at` to the frame before it. */
static bool step_back(struct search *search, struct found *at)
{
    uint64_t position = at->position;
    struct found found;

    for (int step = 0; position && step < MAX_STEPS_BACK; step++) {
        const uint64_t limit = position;

        position = previous_start(search, position);
        if (first_frame(search, position, limit, &found)) {
            *at = found;
            return true;
        }
    }
    return false;
}

bool log_last_time(int fd, const char *name, uint64_t *time_ns, struct error *err)
{
    struct search search = begin_search(fd, name, err);
    struct found last = {.position = search.size};

    step_back(&search, &last);
    *time_ns = last.stamp.time_ns;
    return end_search(&search);
}

bool log_find(int fd, const char *name, uint64_t time_ns, uint64_t *position, struct error *err)
{
    struct search search = begin_search(fd, name, err);
    struct found best = {0};
    uint64_t limit = search.size; /* every frame from here on is too late */

    while (best.position + 1 < limit) {
        const uint64_t middle = best.position + (limit - best.position) / 2;
        struct found found = {0};

        if (first_frame(&search, middle, limit, &found) && found.stamp.time_ns <= time_ns)
            best = found;
        else
            limit = middle;
    }
    for (int step = 0; step < MAX_STEPS_BACK && !best.stamp.key && step_back(&search, &best);)
        step++;
    *position = best.position;
    return end_search(&search);
}
