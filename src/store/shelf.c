#include "store/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"

/* If the group cannot be given, the file stays closed to it. */
static void admit_readers(const struct shelf *shelf, int fd, mode_t mode)
{
    WITH_USER_RIGHTS;

    if (shelf->setup.readers != NO_GROUP && fchown(fd, (uid_t)-1, shelf->setup.readers) == 0)
        fchmod(fd, mode);
}

/* One that cannot be read is not ours to drop. */
static bool shelve(struct shelf *shelf, const struct segment_name *name, ZSTD_DCtx *unpacker,
                   struct error *err)
{
    AUTO(file_close) int fd = segment_open(shelf->directory, shelf->setup.path, name, err);
    struct extent extent;
    bool finished;

    shelf->last_number = MAX(shelf->last_number, name->number);
    if (fd < 0)
        return !is_shortage(err->errnum);

    const uint64_t bytes = (uint64_t)lseek(fd, 0, SEEK_END);
    const bool ok =
        segment_read_extent(fd, name->text, unpacker, &extent, &finished, err) &&
        (VECTOR_PUSH(&shelf->segments, (struct shelved){*name, bytes, extent.last_ns}) ||
         error_no_memory(err));
    shelf->bytes += bytes;
    return ok;
}

static bool take_stock(struct shelf *shelf, struct error *err)
{
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    AUTO(vector_free) segment_names names = {0};
    bool ok = unpacker ? segments_list(shelf->directory, shelf->setup.path, 0, &names, err)
                       : error_no_memory(err);

    for (size_t i = 0; ok && i < names.count; i++)
        ok = shelve(shelf, &names.items[i], unpacker, err);
    ZSTD_freeDCtx(unpacker);
    return ok;
}

static bool may_write(const struct shelf *shelf, struct error *err)
{
    return faccessat(shelf->directory, ".", W_OK, 0) == 0 ||
           error_system(err, errno, "cannot write to %s", shelf->setup.path);
}

bool shelf_open(struct shelf *shelf, struct error *err)
{
    bool made;

    shelf->directory = file_make_directory(shelf->setup.path, 0700, &made, err);
    if (shelf->directory < 0)
        return false;
    if (made)
        admit_readers(shelf, shelf->directory, 0750);
    if (flock(shelf->directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_fail(err, "another run is writing the store %s", shelf->setup.path);
        err->errnum = EWOULDBLOCK;
        return error_remedy(err, "store to another directory");
    }
    return may_write(shelf, err) && take_stock(shelf, err);
}

void shelf_close(struct shelf *shelf)
{
    file_close(&shelf->directory);
    VECTOR_FREE(&shelf->segments);
    shelf->bytes = 0;
}

/* Someone may have removed the directory. */
static bool keep_directory(struct shelf *shelf, struct error *err)
{
    struct stat status;

    if (shelf->directory >= 0 && fstat(shelf->directory, &status) == 0 && status.st_nlink)
        return true;
    shelf_close(shelf);
    if (shelf_open(shelf, err))
        return true;
    shelf_close(shelf);
    return false;
}

int shelf_begin_segment(struct shelf *shelf, uint64_t time_ns, struct error *err)
{
    if (!keep_directory(shelf, err) ||
        !(VECTOR_RESERVE(&shelf->segments, shelf->segments.count + 1) || error_no_memory(err)))
        return -1;

    const struct segment_name name = segment_name_for(++shelf->last_number, time_ns);
    const int fd = AS_USER(openat(shelf->directory, name.text,
                                  O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
    if (fd < 0) {
        error_system(err, errno, "cannot write to %s", shelf->setup.path);
        return -1;
    }
    segment_mark_open(fd);
    admit_readers(shelf, fd, 0640);
    shelf->segments.items[shelf->segments.count++] = (struct shelved){.name = name};
    return fd;
}

static void drop(struct shelf *shelf, const struct shelved *segment)
{
    AS_USER(unlinkat(shelf->directory, segment->name.text, 0));
    shelf->bytes -= segment->bytes;
}

void shelf_drop_last(struct shelf *shelf)
{
    drop(shelf, &shelf->segments.items[--shelf->segments.count]);
}

void shelf_make_room(struct shelf *shelf, uint64_t bytes, uint64_t now_ns)
{
    struct shelved *segments = shelf->segments.items;
    const uint64_t oldest_ns = now_ns - MIN(now_ns, shelf->setup.max_age_ns);
    size_t gone = 0;

    while (gone + 1 < shelf->segments.count &&
           (shelf->bytes + bytes > shelf->setup.max_bytes || segments[gone].last_ns < oldest_ns))
        drop(shelf, &segments[gone++]);
    shelf->segments.count -= gone;
    if (gone)
        memmove(segments, segments + gone, shelf->segments.count * sizeof *segments);
}
