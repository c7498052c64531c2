/* What the option and subcommand tables say, in words. Everything here appends to `out`. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/options/options.h"

/* The text of `countertop [SUBCOMMAND] --help`, at most 80 columns wide. */
void help_write(struct buffer *out, enum subcommand_id subcommand);

/* Finishes the current line, and as many more as it takes, with `text` from column `indent`. */
void help_wrap(struct buffer *out, size_t indent, const char *text);

/* An option's help with its choices, on one line. */
void help_describe_option(struct buffer *out, const struct option_spec *option);

static inline bool option_taken_by(const struct option_spec *option, enum subcommand_id subcommand)
{
    return option->subcommands & 1u << subcommand;
}
