#include "view/widgets/tree_view.h"

struct folding tree_view_folding(const struct tree_view *tree)
{
    return (struct folding){tree->levels, tree->exceptions.items, tree->exceptions.count};
}

void tree_view_toggle(struct tree_view *tree, const struct listing_key *branch)
{
    const size_t before = tree->exceptions.count;
    struct listing_key copy = *branch;

    VECTOR_KEEP(key, &tree->exceptions, !listing_key_equal(key, branch));
    if (tree->exceptions.count == before && (copy.name = arena_strdup(&tree->names, branch->name)))
        (void)VECTOR_PUSH(&tree->exceptions, copy);
}

void tree_view_unfold(struct tree_view *tree)
{
    tree->levels = 0;
    VECTOR_FREE(&tree->exceptions);
    arena_free(&tree->names);
}

void tree_view_draw_rails(struct pen *pen, const struct tree_place *place, uint32_t skipped)
{
    const struct glyphs *glyphs = pen->grid->glyphs;

    for (uint32_t depth = skipped + 1; depth <= place->depth; depth++) {
        const bool goes_on = place->rails >> depth & 1;

        if (depth < place->depth)
            pen_repeat(pen, STYLE_FAINT, goes_on ? glyphs->rail : " ", 1);
        else
            pen_repeat(pen, STYLE_FAINT, goes_on ? glyphs->fork : glyphs->corner, 1);
        if (depth < place->depth || !place->folded)
            pen_repeat(pen, STYLE_FAINT, " ", 1);
    }
    if (place->folded)
        pen_repeat(pen, STYLE_ACCENT, "+", 1);
}
