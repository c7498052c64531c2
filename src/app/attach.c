#include "countertop/app/subcommand.h"

int attach_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "attach is not in this build yet");
    return report_error(&err);
}
