/* Saving what is on the screen. A snapshot never replaces a file. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/view/view.h"

/* Both write to `directory`, or to the current one if that is NULL, and append the new file's name
 * to `path`. */
bool snapshot_text(const struct view *view, const struct grid *grid, const char *directory,
                   struct buffer *path, struct error *err);
bool snapshot_json(struct view *view, const char *directory, struct buffer *path,
                   struct error *err);
