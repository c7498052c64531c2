#include "countertop/app/subcommand.h"

int replay_main(const struct options *options)
{
    struct error err;

    (void)options;
    error_fail(&err, "replay is not in this build yet");
    return report_error(&err);
}
