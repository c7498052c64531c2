/* What the sampler has to tell the user beside the numbers: one line a topic. */
#pragma once

#include "countertop/base/error.h"

/* In order of importance. */
enum note_topic {
    /* These are about one interval, and keep the first thing that went wrong in it. */
    NOTE_CONTROL,
    NOTE_OPEN,
    NOTE_READ,
    NOTE_OVERFLOW,
    NOTE_BUDGET,
    NOTE_COVERAGE,
    /* These stand until they are replaced. What a set left out comes after NOTE_ENGINE. */
    NOTE_SCOPE_ENDED,
    NOTE_UNREPORTED, /* since the totals stay marked */
    NOTE_STARVED,
    NOTE_UNWATCHED,
    NOTE_GUARDED,
    NOTE_ENGINE,
    NOTE_PARTLY,
    NOTE_MODIFIERS,
    NOTE_GROUP,
    NOTE_ENGINE_LIMITS,
    NOTE_NOT_SPLIT,
    NOTE_SHARED,
    NOTE_TOPIC_COUNT,
    FIRST_STANDING_NOTE = NOTE_SCOPE_ENDED,
};

/* Zeroed, there are none. */
struct notes {
    char lines[NOTE_TOPIC_COUNT][512];
    bool out_of_memory; /* ends the run, since counts would be lost */
};

/* Passes `ok` through, and remembers a failed allocation. */
static inline bool note_allocation(struct notes *notes, bool ok)
{
    notes->out_of_memory |= !ok;
    return ok;
}

void note(struct notes *notes, enum note_topic topic, const char *format, ...) PRINTF_LIKE(3, 4);
/* "WHAT: cause; remedy". */
void note_error(struct notes *notes, enum note_topic topic, const char *what,
                const struct error *err);
void note_clear(struct notes *notes, enum note_topic topic);
void notes_end_interval(struct notes *notes);
