/* The one place that knows both kinds of archive. */
#include "countertop/base/file.h"
#include "countertop/store/archive.h"
#include "store/archive_kind.h"

struct archive *archive_open(int fd, const char *name, struct error *err)
{
    struct archive *archive =
        (file_is_directory(fd) ? store_archive_open : log_archive_open)(fd, name, err);

    if (!archive)
        return NULL;
    archive->range = (struct range){0, UINT64_MAX};
    if (archive_clip_eras(archive, err))
        return archive;
    archive_close(archive);
    return NULL;
}
