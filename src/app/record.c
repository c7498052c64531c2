#include "countertop/app/subcommand.h"

int record_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "this build cannot record");
    return report_error(&err);
}
