/* countertop without a subcommand: the live monitor. */
#include "app/messages.h"
#include "app/present.h"
#include "app/sources/live_source.h"
#include "app/sources/tee.h"
#include "app/subcommands/subcommands.h"

int monitor_main(const struct options *options)
{
    struct error err;
    struct source *source = present_check(options, &err)
                                ? live_source_open(options, screen_wanted(options), &err)
                                : NULL;

    if (source)
        source = tee_open(source, options, options->socket, &err);
    return source ? present(source, options) : report_error(&err);
}
