/* The parts of the shell completions that come from tables. The build puts them into
 * src/build/countertop.{bash,zsh}.in. Each appends whole lines to `out`. */
#pragma once

#include "countertop/base/buffer.h"

/* Array elements: each subcommand's name. */
void completion_write_bash_commands(struct buffer *out);
/* Array elements: '--NAME -LETTER ,SUBCOMMAND,..., KIND CHOICE...'. */
void completion_write_bash_options(struct buffer *out);

/* Array elements for _describe. */
void completion_write_zsh_commands(struct buffer *out);
/* Branches of a case on the subcommand, which set `specs` for _arguments. */
void completion_write_zsh_options(struct buffer *out);
