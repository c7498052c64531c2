/* A log or a store that the user names, and a range of it. */
#pragma once

#include "countertop/store/archive.h"
#include "countertop/view/moment.h"

/* How times are read in the archive that `fd` holds. In a store, 03:00 means last night. */
struct moment_context past_context(const struct archive *archive, int fd);

/* Confines it to the range from `from` to `to`, either of which may be NULL. */
bool past_confine(struct archive *archive, int fd, const char *from, const char *to,
                  struct error *err);

struct frame_watcher {
    bool (*see)(void *context, const struct frame *frame, struct error *err);
    void *context;
};

/* Its frames from the next to the last as one, as sum_frame() makes it. Warns of damage. `watcher`,
 * unless it is NULL, is shown each frame. */
const struct frame *past_sum(struct archive *archive, const struct frame_watcher *watcher,
                             struct error *err);
