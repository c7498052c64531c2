#include "view/widgets/phrases.h"

enum {
    GAP = 2
};

static struct phrase *add(struct phrases *phrases, int rank, const char *lead, enum style style,
                          const char *text)
{
    if (!*text || phrases->count == MAX_PHRASES)
        return NULL;

    struct phrase *phrase = &phrases->items[phrases->count++];
    *phrase = (struct phrase){.lead = lead, .style = style, .rank = rank};
    text_copy(phrase->text, sizeof phrase->text, text);
    phrase->width = text_cells(phrases->glyphs, lead) + (*lead != '\0') +
                    text_cells(phrases->glyphs, phrase->text);
    return phrase;
}

void phrases_add(struct phrases *phrases, int rank, const char *lead, struct readout text)
{
    add(phrases, rank, lead, text.style, text.text);
}

void phrases_add_name(struct phrases *phrases, int rank, enum style style, const char *name,
                      int max)
{
    struct phrase *phrase = add(phrases, rank, "", style, name);

    if (phrase)
        phrase->width = MIN(phrase->width, max);
}

/* The one to go if they do not fit in `room`; else NULL. */
static struct phrase *surplus(struct phrases *phrases, int room)
{
    struct phrase *least = NULL;
    int width = -GAP;

    VECTOR_FOR_EACH (phrase, phrases) {
        if (!phrase->width)
            continue;
        width += GAP + phrase->width;
        if (!least || phrase->rank >= least->rank)
            least = phrase;
    }
    return width > room ? least : NULL;
}

void phrases_draw(struct phrases *phrases, struct pen *pen)
{
    for (struct phrase *going; (going = surplus(phrases, pen_room(pen)));)
        going->width = 0;

    VECTOR_FOR_EACH (phrase, phrases) {
        if (!phrase->width)
            continue;

        struct pen span = pen_take(pen, phrase->width);
        phrase->x = span.x;
        pen_text(&span, phrases->lead_style, phrase->lead);
        pen_take(&span, *phrase->lead != '\0');
        pen_text(&span, phrase->style, phrase->text);
        pen_take(pen, GAP);
    }
}
