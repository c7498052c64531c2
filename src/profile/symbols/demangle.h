/* C++ names as they are written. The C++ library is loaded when the first one is met, so that only
 * those who need it pay for it. A zeroed demangler is ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct demangler {
    bool tried;
    char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);
};

/* A text to free; NULL if the name is not mangled, or there is no C++ library. */
char *demangle(struct demangler *demangler, const char *name);
