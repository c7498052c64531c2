/* What the option and subcommand tables say, in words. Everything here appends to `out`. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/options/options.h"

/* The text of `countertop [SUBCOMMAND] --help`, at most 80 columns wide. */
void help_write(struct buffer *out, enum subcommand_id subcommand);

enum {
    HELP_WIDTH = 79
};

/* An option's help with its choices, on one line. */
void help_describe_option(struct buffer *out, const struct option_spec *option);
