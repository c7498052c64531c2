/* Frames of the past that can be searched: a log or a store. Times are moments, as in eras.h.
 * One thread uses an archive. */
#pragma once

#include "countertop/frame/command.h"
#include "countertop/frame/survey.h"

struct archive;

/* `fd` is a log in a regular file, or a store's directory. Borrows it, and `name`, which is for
 * messages. Refuses one without frames. */
struct archive *archive_open(int fd, const char *name, struct error *err);
/* Accepts NULL. */
void archive_close(struct archive *archive);

/* Stays at this address. It grows if the archive is still being written. */
const struct eras *archive_eras(const struct archive *archive);

/* From now on it has only these frames, of which the next is the first, made a key frame. */
bool archive_confine(struct archive *archive, struct range range, struct error *err);

/* A frame, a notice of damage or of a gap, or the end. UPDATE_NONE only gives the caller a turn. */
void archive_next(struct archive *archive, struct update *out);

/* The next frame is the last key frame at or before that moment, or the first there is. */
bool archive_seek(struct archive *archive, uint64_t moment_ns, struct error *err);

/* Fills the survey afresh. A log must be read through once for that; this goes on until `until_ns`
 * on the monotonic clock, and the survey's progress says whether to ask again. */
bool archive_survey(struct archive *archive, struct survey *survey, uint64_t until_ns,
                    struct error *err);
