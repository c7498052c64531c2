/* Saving what is on the screen. A snapshot never replaces a file. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/view/view.h"

/* Writes the grid as text, or without one the frame as JSON, to `directory`, or to the current one
 * if that is NULL. Appends the new file's name to `path`. */
bool snapshot_save(struct view *view, const struct grid *grid, const char *directory,
                   struct buffer *path, struct error *err);

/* Likewise, the functions that are on the screen. */
bool snapshot_save_flame_graph(struct view *view, const char *directory, struct buffer *path,
                               struct error *err);
