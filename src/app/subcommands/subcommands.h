/* Each runs a subcommand and returns the exit status. SIGPIPE is ignored, and LC_CTYPE alone
 * follows the locale. */
#pragma once

#include "countertop/options/options.h"

int monitor_main(const struct options *options);
int stat_main(const struct options *options);
int diff_main(const struct options *options);
int list_main(const struct options *options);
int encode_main(const struct options *options);
int doctor_main(const struct options *options);
int replay_main(const struct options *options);
int record_main(const struct options *options);
int report_main(const struct options *options);
int serve_main(const struct options *options);
int attach_main(const struct options *options);
int ctl_main(const struct options *options);
