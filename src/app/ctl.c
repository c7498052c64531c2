#include "countertop/app/subcommand.h"

int ctl_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "ctl is not in this build yet");
    return report_error(&err);
}
