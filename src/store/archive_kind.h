/* What a log and a store each give to an archive. */
#pragma once

#include "countertop/frame/command.h"
#include "store/outline.h"

struct archive;

/* A few minutes of frames with one outline, and no gap between them. */
struct chapter {
    struct extent extent;
    uint64_t shift_ns;
    struct survey_point peak; /* of the archive's `column` */
    bool peak_known;
    struct buffer summary, series; /* if its outline was made here, and is not in a file */
};

enum outline_part {
    OUTLINE_SUMMARY,
    OUTLINE_SERIES,
};

struct archive_ops {
    /* Frames come with their shift. */
    void (*next)(struct archive *archive, struct update *out);
    bool (*seek)(struct archive *archive, size_t era, uint64_t time_ns, struct error *err);
    /* Adds chapters until that time on the monotonic clock, and says what share it has. */
    bool (*list_chapters)(struct archive *archive, uint64_t until_ns, double *progress,
                          struct error *err);
    /* For a chapter that does not hold it. Valid until the next call, and empty if it is lost. */
    struct wire (*read_outline)(struct archive *archive, size_t chapter, enum outline_part part);
    /* Frees all but the archive's own fields, which are gone already. */
    void (*close)(struct archive *archive);
};

struct archive {
    const struct archive_ops *ops;
    int fd;
    const char *name;
    struct eras eras;
    VECTOR(struct chapter) chapters;

    /* The rest is for archive.c alone. */
    struct range range;
    struct eras within;     /* the range; it borrows the gaps */
    struct ledger *lead_in; /* of the frames before it, until one within it has come */
    bool past_range;
    struct buffer column;
};

/* Both give an archive with at least one era. If they fail once it exists, they close it. */
struct archive *log_archive_open(int fd, const char *name, struct error *err);
struct archive *store_archive_open(int fd, const char *name, struct error *err);

/* After a change to `eras`. */
bool archive_clip_eras(struct archive *archive, struct error *err);

/* Gives the chapter that outline. False when memory runs out. */
bool chapter_keep_outline(struct chapter *chapter, const struct outline *outline);
void chapter_free(struct chapter *chapter);

/* Gives a frame that shift; or ends with a failure, if memory runs out. */
void update_shift(struct update *update, uint64_t shift_ns);
