/* The one policy for exit statuses, which the manual promises. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/kernel/launch.h"

enum exit_status {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_USAGE,
};

static inline int exit_status_of_error(const struct error *err)
{
    return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

/* The command's status, unless we failed ourselves. A command that could not run also fails us, but
 * its own status says more. */
static inline int exit_status_with_command(int ours, int command)
{
    const bool could_not_run = command == LAUNCH_NOT_FOUND || command == LAUNCH_NOT_EXECUTABLE;

    return ours == EXIT_OK || could_not_run ? command : ours;
}
