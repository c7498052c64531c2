#include "countertop/app/config.h"

bool config_apply(struct options *options, struct error *err)
{
    return !options->config || error_usage(err, "configuration files are not read yet");
}
