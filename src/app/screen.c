#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "countertop/app/subcommand.h"

bool screen_wanted(const struct options *options)
{
    const char *type = secure_getenv("TERM");

    return !options->batch && !options->format && !options->output && isatty(STDOUT_FILENO) &&
           type && *type && strcmp(type, "dumb") != 0;
}

int screen_run(struct source *source, const struct options *options)
{
    return batch_run(source, options);
}
