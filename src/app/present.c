#include "app/present.h"

#include <unistd.h>

#include "app/batch/batch.h"
#include "app/exit_status.h"
#include "app/screen/screen.h"

static bool prints(const struct options *options)
{
    return options->batch || options->format || options->output;
}

static bool converts(const struct options *options)
{
    return options->subcommand == SUBCOMMAND_REPLAY && option_was_typed(options, "store");
}

/* TERM names no file, so it is trusted with any privilege. */
bool screen_wanted(const struct options *options)
{
    const char *type = getenv("TERM");

    return !prints(options) && !converts(options) && isatty(STDOUT_FILENO) && type && *type &&
           strcmp(type, "dumb") != 0;
}

bool present_check(const struct options *options, struct error *err)
{
    struct format_settings settings;

    return screen_wanted(options) || batch_settings(options, &settings, err);
}

int present(struct source *source, const struct options *options)
{
    const int status = screen_wanted(options)
                           ? screen_run(source, options)
                           : batch_run(source, options, prints(options) || !converts(options));

    return exit_status_with_command(status, source->ops->close(source));
}
