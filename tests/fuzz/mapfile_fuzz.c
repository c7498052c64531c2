/* mapfile.csv, and its regular expressions. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/kernel/cpu_identity.h"
#include "event/vendor/mapfile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct mapfile_row row;

    for (char *cursor = text; mapfile_next(&cursor, &row);) {
        if (!*row.pattern || !*row.path || strpbrk(row.role, "\r\n"))
            abort();
        cpu_identity_matches("GenuineIntel-6-55-4", row.pattern);
    }
    free(text);
    return 0;
}
