#include "view/widgets/likeness.h"

#include <ctype.h>
#include <string.h>

#include "countertop/base/arena.h"
#include "countertop/base/vector.h"

enum {
    LONG_ID = 32, /* hexadecimal digits in a row, which are shown as */
    SHORT_ID = 12,
    MIN_STUMP = 5, /* cells that make a part of a piece worth showing */
    HEAD_BYTES = 8,
};

/* What a hash stands for. */
enum facet {
    FACET_PIECE,
    FACET_HEAD, /* of a piece */
    FACET_TEXT,
};

struct tally {
    uint32_t texts; /* that have it */
    uint64_t last;  /* the hash of the latest */
};

struct piece {
    const char *text; /* as it is shown */
    int cells;
    uint32_t shared; /* by so many texts */
    uint32_t rarest; /* the least of that in its word */
    bool directory;  /* of a file that is an argument */
    bool ends_word;
    bool same_head; /* others start as it does, and end otherwise */
    size_t rank;    /* among equals */
    int given;      /* cells */
};

typedef VECTOR(struct piece) piece_list;

struct likeness likeness_new(bool paths, const char *sought)
{
    return (struct likeness){paths, sought, HASHMAP_OF(uint64_t, const char *),
                             HASHMAP_OF(uint64_t, struct tally)};
}

void likeness_free(struct likeness *likeness)
{
    hashmap_free(&likeness->firsts);
    hashmap_free(&likeness->pieces);
}

static size_t piece_length(const char *text)
{
    const size_t length = strcspn(text, " /=");

    return length + (text[length] != '\0');
}

static uint64_t key_of(uint64_t family, enum facet facet, const char *text, size_t length)
{
    if (facet != FACET_TEXT && strchr(" /", text[length - 1]))
        length--;
    return 31 * family + facet +
           hash_bytes(text, facet == FACET_HEAD ? MIN(length, (size_t)HEAD_BYTES) : length);
}

static void count(struct likeness *likeness, uint64_t key, uint64_t text)
{
    struct tally *tally = hashmap_put(&likeness->pieces, &key, NULL);

    if (tally && tally->last != text)
        *tally = (struct tally){tally->texts + 1, text};
}

static uint32_t texts_with(const struct likeness *likeness, uint64_t key)
{
    const struct tally *tally = hashmap_get(&likeness->pieces, &key);

    return tally ? tally->texts : 1;
}

static void count_pieces(struct likeness *likeness, uint64_t kin, const char *text)
{
    const uint64_t whole = key_of(kin, FACET_TEXT, text, strlen(text));

    if (hashmap_get(&likeness->pieces, &whole))
        return;
    count(likeness, whole, whole);
    for (size_t length; *text; text += length) {
        length = piece_length(text);
        count(likeness, key_of(kin, FACET_PIECE, text, length), whole);
        count(likeness, key_of(kin, FACET_HEAD, text, length), whole);
    }
}

void likeness_add(struct likeness *likeness, const char *family, const char *text)
{
    const uint64_t kin = hash_text(family);
    const char **first = *text ? (const char **)hashmap_put(&likeness->firsts, &kin, NULL) : NULL;

    if (first && !*first) {
        *first = text;
    } else if (first && strcmp(*first, text) != 0) {
        count_pieces(likeness, kin, *first);
        count_pieces(likeness, kin, text);
    }
}

static const char *with_short_id(const struct glyphs *glyphs, const char *text, size_t length,
                                 struct arena *arena)
{
    for (size_t at = 0, digits = 0; length >= LONG_ID && at <= length; at++) {
        const bool is_digit =
            at < length && isxdigit((unsigned char)text[at]) && !isupper((unsigned char)text[at]);

        if (!is_digit && digits >= LONG_ID)
            return arena_printf(arena, "%.*s%s%.*s", (int)(at - digits + SHORT_ID), text,
                                glyphs->cut, (int)(length - at), text + at);
        digits = is_digit ? digits + 1 : 0;
    }
    return arena_strndup(arena, text, length);
}

/* `--queue=` is worth as much as the `billing` after it. */
static void rate_words(piece_list *pieces)
{
    for (size_t first = 0, end = 0; first < pieces->count; first = end) {
        uint32_t rarest = UINT32_MAX;

        do
            rarest = MIN(rarest, pieces->items[end].shared);
        while (!pieces->items[end++].ends_word && end < pieces->count);
        for (struct piece *piece = &pieces->items[first]; piece < pieces->items + end; piece++)
            piece->rarest = piece->directory ? piece->shared : rarest;
    }
}

/* It stops once pieces that no later one can outrank would fill the pen twice. */
static bool cut_up(const struct likeness *likeness, const struct pen *pen, const char *family,
                   const char *text, struct arena *arena, piece_list *out)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    const uint64_t kin = hash_text(family);
    const char *found = likeness->sought ? strcasestr(text, likeness->sought) : NULL;
    const bool in_order = !likeness->paths && !(found && *likeness->sought);
    int unique_cells = 0;

    for (size_t length; *text && unique_cells <= 2 * pen_room(pen); text += length) {
        length = piece_length(text);

        struct piece piece = {
            .text = with_short_id(glyphs, text, length, arena),
            .shared = texts_with(likeness, key_of(kin, FACET_PIECE, text, length)),
            .directory = !likeness->paths && text[length - 1] == '/',
            .ends_word = likeness->paths || text[length - 1] == ' ',
            .rank = likeness->paths ? SIZE_MAX - out->count : out->count,
        };
        if (!piece.text)
            return false;
        piece.cells = text_cells(glyphs, piece.text);
        piece.same_head =
            strlen(piece.text) == length &&
            texts_with(likeness, key_of(kin, FACET_HEAD, text, length)) > piece.shared;
        if (found && found < text + length && text < found + strlen(likeness->sought))
            piece.shared = 0;
        if (!VECTOR_PUSH(out, piece))
            return false;
        if (in_order && piece.shared == 1 && !piece.directory)
            unique_cells += MIN(piece.cells, pen_room(pen));
    }
    rate_words(out);
    return true;
}

static bool matters_more(const struct piece *a, const struct piece *b)
{
    if (a->rarest != b->rarest)
        return a->rarest < b->rarest;
    if (a->directory != b->directory)
        return b->directory;
    if (a->shared != b->shared)
        return a->shared < b->shared;
    return a->directory ? a->rank > b->rank : a->rank < b->rank;
}

/* Each run of pieces that is left out takes one cell for its mark. What other rows have too is
 * shown whole or not at all. */
static void share_out(piece_list *pieces, int room)
{
    bool first = true;

    for (room--;; first = false) {
        struct piece *best = NULL;

        VECTOR_FOR_EACH (piece, pieces)
            if (!piece->given && (!best || matters_more(piece, best)))
                best = piece;
        if (!best)
            return;
        room += 1 - (best > pieces->items && !best[-1].given) -
                (best + 1 < pieces->items + pieces->count && !best[1].given);
        if (best->cells > room) {
            best->given = room >= MIN_STUMP && (first || best->rarest <= 1) ? room : 0;
            return;
        }
        best->given = best->cells;
        room -= best->cells;
    }
}

static void draw_pieces(const piece_list *pieces, struct pen *pen, enum style style)
{
    bool marked = false;

    VECTOR_FOR_EACH (piece, pieces) {
        const bool stump = piece->given && piece->given < piece->cells;

        if (!piece->given && !marked)
            pen_repeat(pen, style, pen->grid->glyphs->cut, 1);
        /* The mark of a stump can serve for its neighbours too. */
        const int shared_mark = stump && piece->same_head && marked;
        pen->x -= shared_mark;

        struct pen span = pen_take(pen, piece->given + shared_mark);
        if (piece->given)
            (piece->same_head ? pen_tail : pen_text)(&span, style, piece->text);
        marked = !piece->given || (stump && !piece->same_head);
    }
}

void likeness_draw(const struct likeness *likeness, struct pen *pen, enum style style,
                   const char *family, const char *text)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    AUTO(arena_free) struct arena arena = {0};
    AUTO(vector_free) piece_list pieces = {0};

    if (text_line_length(glyphs, text, strlen(text), pen_room(pen)) < strlen(text) &&
        pen_room(pen) >= MIN_STUMP + 2 && cut_up(likeness, pen, family, text, &arena, &pieces)) {
        share_out(&pieces, pen_room(pen));
        draw_pieces(&pieces, pen, style);
    } else {
        (likeness->paths ? pen_tail : pen_text)(pen, style, text);
    }
}
