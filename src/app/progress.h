/* A line on standard error that shows how far a job is. For one thread. */
#pragma once

#include <stdbool.h>

struct progress {
    bool aside; /* at the right edge, since another program prints here too */
    bool shown;
};

/* Does nothing unless standard error is a terminal that can erase, and the job is in its
 * foreground. The text is ASCII, and is cut to fit. */
void progress_show(struct progress *progress, const char *text);
void progress_clear(struct progress *progress);
