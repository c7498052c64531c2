#include "countertop/app/subcommand.h"

int serve_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "serve is not in this build yet");
    return report_error(&err);
}
