/* The live monitor, and the last step of every subcommand that shows frames. */
#include "app/batch/batch.h"
#include "app/subcommand.h"
#include "countertop/kernel/launch.h"

int present(struct source *source, const struct options *options)
{
    const int status = (screen_wanted(options) ? screen_run : batch_run)(source, options);
    const int command_status = source->ops->close(source);

    /* A command that could not run also fails the run, but its own status says more. */
    if (command_status == LAUNCH_NOT_FOUND || command_status == LAUNCH_NOT_EXECUTABLE)
        return command_status;
    return status != EXIT_OK ? status : command_status;
}

int monitor_main(const struct options *options)
{
    const bool for_screen = screen_wanted(options);
    struct error err;
    struct source *source = for_screen || batch_check(options, &err)
                                ? live_source_open(options, for_screen, &err)
                                : NULL;

    if (source)
        source = tee_open(source, options, options->socket, &err);
    return source ? present(source, options) : report_error(&err);
}
