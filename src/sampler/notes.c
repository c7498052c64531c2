#include "sampler/notes.h"

#include <stdio.h>

#include "countertop/base/text.h"

void note(struct notes *notes, enum note_topic topic, const char *format, ...)
{
    char line[2 * sizeof *notes->lines];

    if (topic < FIRST_STANDING_NOTE && notes->lines[topic][0])
        return;
    FORWARD_FORMAT(format, vsnprintf, line, sizeof line);
    text_copy(notes->lines[topic], sizeof *notes->lines, line);
}

void note_error(struct notes *notes, enum note_topic topic, const char *what,
                const struct error *err)
{
    note(notes, topic, "%s: %s%s%s", what, err->cause, err->remedy[0] ? "; " : "", err->remedy);
}

void note_clear(struct notes *notes, enum note_topic topic)
{
    notes->lines[topic][0] = '\0';
}

void notes_end_interval(struct notes *notes)
{
    for (enum note_topic topic = 0; topic < FIRST_STANDING_NOTE; topic++)
        note_clear(notes, topic);
}
