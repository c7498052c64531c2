/* Names of C++ and Rust as they are written. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"

/* Replaces what `out` holds. False if the name is not mangled, or stands for an absurdly long one.
 */
bool demangle(const char *name, struct buffer *out);
