#include "countertop/base/embedded.h"

#include <string.h>

#include "countertop/base/macros.h"

const struct embedded_file *embedded_find(const char *path)
{
    return FIND(file, embedded_files, embedded_file_count, strcmp(file->path, path) == 0);
}
