#include "countertop/app/subcommand.h"

int report_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "this build cannot report");
    return report_error(&err);
}
