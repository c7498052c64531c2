#include "app/subcommands/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"

enum {
    PRIVATE_MODE = S_IRUSR | S_IWUSR
};

static bool open_standard_output(struct record_file *file, struct error *err)
{
    if (isatty(STDOUT_FILENO)) {
        error_usage(err, "a recording is not written to a terminal");
        return error_remedy(err, "name a file with -o, or pipe it into countertop report -i -");
    }
    file->begun = file->is_stream = true;

    const int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_system(err, errno, "cannot write to standard output");
    file->output = output_for(fd, "standard output");
    return true;
}

bool record_file_open(struct record_file *file, const char *path, bool force, struct error *err)
{
    struct stat status;

    *file = (struct record_file){.output = {.fd = -1, .name = path}};
    if (strcmp(path, "-") == 0)
        return open_standard_output(file, err);

    file->output.fd = file_create(path, FILE_NEW, PRIVATE_MODE, err);
    file->created = file->output.fd >= 0;
    if (file->created || err->errnum != EEXIST)
        return file->created;

    /* Nothing is lost by writing to a pipe or to /dev/null. */
    if (!force &&
        (stat(path, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))) {
        error_fail(err, "%s exists", path);
        return error_remedy(err, "overwrite it with --force, or name another file with -o");
    }
    file->output = output_for(file_create(path, FILE_APPEND, PRIVATE_MODE, err), path);
    file->is_stream = fstat(file->output.fd, &status) != 0 || !S_ISREG(status.st_mode);
    return file->output.fd >= 0;
}

/* Samples show the addresses and commands of others, so an old file's owner and mode go. */
static bool take_over(const struct record_file *file, struct error *err)
{
    const int fd = file->output.fd;

    if (file->created || file->output.may_stall)
        return true;

    const bool ok = AS_USER(fchown(fd, geteuid(), (gid_t)-1) == 0 &&
                            fchmod(fd, PRIVATE_MODE) == 0 && ftruncate(fd, 0) == 0);
    return ok || error_system(err, errno, "cannot make %s private and empty", file->output.name);
}

bool record_file_write(struct record_file *file, struct buffer *records, struct error *err)
{
    if (records->failed)
        return error_no_memory(err);
    if (!file->begun && !take_over(file, err))
        return false;
    file->begun = true;
    if (!output_write(&file->output, records, err))
        return error_remedy(err, "what was written until then can still be reported");
    file->size += records->length;
    buffer_clear(records);
    return true;
}

bool record_file_rewrite(struct record_file *file, const struct buffer *head,
                         const struct buffer *tail, struct error *err)
{
    const int fd = file->output.fd;

    if (head->failed || tail->failed)
        return error_no_memory(err);
    if (!output_write(&file->output, tail, err)) {
        if (ftruncate(fd, (off_t)file->size) != 0)
            error_system(err, errno, "cannot shorten %s", file->output.name);
        return false;
    }
    /* Under O_APPEND, pwrite() appends too. */
    return (fcntl(fd, F_SETFL, 0) == 0 &&
            pwrite(fd, head->data, head->length, 0) == (ssize_t)head->length) ||
           error_system(err, errno, "cannot write %s", file->output.name);
}

bool record_file_close(struct record_file *file, struct error *err)
{
    if (file->created && !file->begun)
        file_remove(file->output.name);
    /* A network file system may only now tell that it is full. */
    return close(file->output.fd) == 0 ||
           error_system(err, errno, "cannot write %s", file->output.name);
}
