#include "store/log_search.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/format/splitter.h"

enum {
    MAX_STEPS_BACK = 240, /* four times the distance between key frames */
    BLOCK_BYTES = 16 << 10,
    SURE_DEPTH = 5,        /* a log is halved this often, whatever it looks like */
    MAX_SUSPICIONS = 1024, /* commands and restarts also make numbers and times disagree */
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
static bool first_frame(struct search *search, uint64_t from, uint64_t limit, struct log_place *out)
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
static bool step_back(struct search *search, struct log_place *at)
{
    uint64_t position = at->position;
    struct log_place found = {0};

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
    struct log_place last = {.position = search.size};

    step_back(&search, &last);
    *time_ns = last.stamp.time_ns;
    return end_search(&search);
}

bool log_find(int fd, const char *name, uint64_t start, uint64_t end, uint64_t time_ns,
              uint64_t *position, struct error *err)
{
    struct search search = begin_search(fd, name, err);
    struct log_place best = {.position = start};
    uint64_t limit = MIN(end, search.size); /* every frame from here on is too late */

    if (start)
        first_frame(&search, start, limit, &best);
    while (best.position + 1 < limit) {
        const uint64_t middle = best.position + (limit - best.position) / 2;
        struct log_place found = {0};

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

typedef VECTOR(struct log_place) log_places;

/* Whether the frames between the two took as long as their number suggests. */
static bool keeps_time(const struct frame_stamp *a, const struct frame_stamp *b)
{
    const double interval_ns = (double)MAX(a->interval_ns, b->interval_ns);
    const double frames = (double)b->seq - (double)a->seq;

    return frames > 0 &&
           fabs((double)(b->time_ns - a->time_ns) - frames * interval_ns) < interval_ns / 2;
}

/* A frame between two others, if there is any. */
static bool find_between(struct search *search, const struct log_place *a,
                         const struct log_place *b, struct log_place *out)
{
    const uint64_t middle = a->position + 1 + (b->position - a->position) / 2;

    return first_frame(search, middle, b->position, out) ||
           first_frame(search, a->position + 1, middle, out);
}

/* Puts a frame between each two that are in doubt. The coarse view comes first, so that no one part
 * of the log uses up all `suspicions`. */
static bool look_closer(struct search *search, const log_places *known, bool everywhere,
                        size_t *suspicions, log_places *out)
{
    out->count = 0;
    if (!VECTOR_RESERVE(out, 2 * known->count))
        return false;
    for (size_t i = 0; i < known->count; i++) {
        const struct log_place *a = &known->items[i];
        struct log_place between = {0};

        out->items[out->count++] = *a;
        if (i + 1 == known->count || a->is_before_next)
            continue;

        const bool sure = everywhere || a[1].stamp.time_ns < a->stamp.time_ns;
        if (!sure && (!*suspicions || keeps_time(&a->stamp, &a[1].stamp)))
            continue;
        *suspicions -= !sure;
        if (find_between(search, a, a + 1, &between))
            out->items[out->count++] = between;
        else
            out->items[out->count - 1].is_before_next = true;
    }
    return true;
}

static bool list_eras(const log_places *places, struct eras *eras, log_positions *starts)
{
    VECTOR_FOR_EACH (place, places) {
        const uint64_t time_ns = place->stamp.time_ns;
        const bool after_gap = place > places->items && place[-1].is_before_next &&
                               !keeps_time(&place[-1].stamp, &place->stamp);

        if ((after_gap && !eras_add_gap(eras, time_ns)) || !eras_add(eras, time_ns, time_ns) ||
            (starts->count < eras->list.count &&
             !VECTOR_PUSH(starts, starts->count ? place->position : 0)))
            return false;
    }
    return true;
}

bool log_find_eras(int fd, const char *name, const struct log_place *first, struct eras *eras,
                   log_positions *starts, struct error *err)
{
    struct search search = begin_search(fd, name, err);
    struct log_place last = {.position = search.size};
    log_places known = {0};
    log_places closer = {0};
    size_t suspicions = MAX_SUSPICIONS;
    bool ok = VECTOR_PUSH(&known, *first) &&
              (!step_back(&search, &last) || last.position <= first->position ||
               VECTOR_PUSH(&known, last));

    for (int depth = 0; ok && known.count > closer.count; depth++) {
        const log_places before = known;

        ok = look_closer(&search, &before, depth < SURE_DEPTH, &suspicions, &closer);
        known = closer;
        closer = before;
    }
    ok = ok && list_eras(&known, eras, starts);
    VECTOR_FREE(&known);
    VECTOR_FREE(&closer);
    return end_search(&search) && (ok || error_no_memory(err));
}
