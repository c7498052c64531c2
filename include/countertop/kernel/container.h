/* The names that container runtimes keep in plain files. No runtime is asked. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"

/* Appends the name of the container with that id, which is in the pod with that UID unless `pod`
 * is "". The files are under COUNTERTOP_ROOT if that is set, and may be slow to read. */
bool container_find_name(const char *id, const char *pod, struct buffer *out);
