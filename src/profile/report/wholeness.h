/* How many stacks reach the start of their thread, and what would help the others. */
#pragma once

#include "profile/symbols/session.h"

/* Zeroed, it has seen no stack. */
struct wholeness {
    uint64_t stacks;
    uint64_t ends[STACK_END_COUNT];
    /* The object in which most of those without a rule end, if more than half end in one. */
    const char *suspect;
    uint64_t suspect_lead;
};

void wholeness_add(struct wholeness *wholeness, struct session *session,
                   const struct sample *sample);

uint64_t wholeness_cut(const struct wholeness *wholeness);
uint64_t wholeness_unfinished(const struct wholeness *wholeness);

/* In percent; NAN where frame pointers were followed, which do not tell. */
double wholeness_share(const struct wholeness *wholeness);

/* As in "98.2% whole, 1.8% cut". */
void wholeness_describe(const struct wholeness *wholeness, struct buffer *out);

/* What would help the stacks that end in this way. Appends nothing if they are few. */
void wholeness_advise(const struct wholeness *wholeness, const struct recording *recording,
                      enum stack_end end, struct buffer *out);
