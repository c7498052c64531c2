/* The subcommands, and what they share. */
#pragma once

#include <stdbool.h>

#include "app/sources/source.h"
#include "countertop/base/error.h"
#include "countertop/kernel/scope.h"
#include "countertop/options/options.h"

enum exit_status {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_USAGE,
};

/* Each returns the exit status. SIGPIPE is ignored, and LC_CTYPE alone follows the locale. */
int monitor_main(const struct options *options);
int list_main(const struct options *options);
int encode_main(const struct options *options);
int doctor_main(const struct options *options);
int replay_main(const struct options *options);
int record_main(const struct options *options);
int report_main(const struct options *options);
int serve_main(const struct options *options);
int attach_main(const struct options *options);
int ctl_main(const struct options *options);

/* Prints the cause and the fix on stderr, inertly, and returns the exit status for the error. */
int report_error(const struct error *err);
void report_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Writes all of `text` to stdout, and returns the exit status. A closed pipe is no failure. */
int print_output(const struct buffer *text);

/* Blocks SIGINT, SIGTERM, SIGHUP, SIGQUIT and `extra`, which ends in 0 and may be NULL, and returns
 * a non-blocking signalfd for them, or -1. */
int signals_open(const int *extra, struct error *err);
/* Whether one of those four has come and has not been read. */
bool signals_stop_is_pending(void);

/* Call scope_free() whatever the result. */
bool scope_from_options(const struct options *options, struct scope *out, struct error *err);

/* Counts on this machine as the options say, and starts their command, if any. */
struct source *live_source_open(const struct options *options, bool for_screen, struct error *err);

/* Passes the updates of `inner` on, appending each frame to --log and serving it on `socket`, which
 * may be NULL. Takes `inner` over, also on failure, and returns it as it is if there is no work. */
struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err);

/* No batch option is given, and stdout is a terminal that is not dumb. */
bool screen_wanted(const struct options *options);

/* Both show a source until it ends or the user quits, report their own errors and return the exit
 * status. They leave the source open, but have read it to its end. */
int screen_run(struct source *source, const struct options *options);
int batch_run(struct source *source, const struct options *options);

/* Runs whichever of the two is wanted, closes the source, and returns the program's exit status. */
int present(struct source *source, const struct options *options);
