#include "countertop/store/log_writer.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"

static bool prepare(int fd, const char *path, struct error *err)
{
    struct stat status;
    char last;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_fail(err, "another run is writing the log %s", path);
        return error_remedy(err, "log to another file");
    }
    if (status.st_size && pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n')
        return file_write(fd, path, "\n", 1, err);
    return true;
}

int log_open_for_append(const char *path, struct error *err)
{
    int fd = file_create(path, FILE_APPEND, 0666, err);

    if (fd >= 0 && !prepare(fd, path, err))
        file_close(&fd);
    return fd;
}
