/* The top-down tree as a table of text. */
#pragma once

#include "format/printout.h"

/* A column for the whole, and one for each of the first threads. Nothing if there are no nodes. */
void text_put_tree(const struct printout *printout, struct buffer *out);
