/* The page with one row's top-down tree: its rows, its keys, and the counting that they ask for. */
#include "view/pages/top_down.h"

#include "view/actions.h"
#include "view/draw.h"
#include "view/pages/functions.h"
#include "view/pages/tables.h"

static const struct hint hints[] = {
    {"Esc", "back", PRESS_ESCAPE, 0},
    {"Enter", "open or locate", PRESS_ENTER, 3},
    {"Left", "close", PRESS_LEFT, 4},
    {"f", "functions", 'f', 5},
    {"t", "totals", 't', 6},
    {"Z", "pause", 'Z', 7},
    {"s", "save", 's', 8},
    {0},
};

static struct top_down *tree_in(const struct view *view)
{
    return view->states[PAGE_TOP_DOWN];
}

static bool can_count(const struct view *view)
{
    return view->settings.local && !view->ended;
}

static bool names_have(const node_names *names, const char *wanted)
{
    VECTOR_FOR_EACH (name, names)
        if (strcmp(*name, wanted) == 0)
            return true;
    return false;
}

/* Without memory, the node stays as it was. */
static void names_set(struct top_down *tree, node_names *names, const char *name, bool member)
{
    const char *copy = member ? arena_strdup(&tree->names, name) : NULL;

    VECTOR_KEEP(other, names, strcmp(*other, name) != 0);
    if (copy)
        (void)VECTOR_PUSH(names, copy);
}

static void leave(struct view *view)
{
    struct top_down *tree = tree_in(view);

    arena_free(&tree->names);
    VECTOR_FREE(&tree->opened);
    VECTOR_FREE(&tree->closed);
    *tree = (struct top_down){.changed = true};
}

static const struct tree_node *root_of(const struct tree_node *node)
{
    return node->parent ? root_of(node->parent) : node;
}

static bool is_folded_away(const struct top_down *tree, const struct tree_node *node)
{
    return node->parent && (names_have(&tree->closed, node->parent->label->name) ||
                            is_folded_away(tree, node->parent));
}

/* Columns from -m may repeat the tree in a vendor's spelling. */
static void choose_rows(struct top_down *tree, const struct tree_node *nodes, size_t count)
{
    bool has_own = false;

    for (size_t i = 0; i < count; i++)
        has_own |= !*nodes[i].label->node.origin;
    for (const struct tree_node *node = nodes; node < nodes + count; node++)
        if (!(has_own && *root_of(node)->label->node.origin) && !is_folded_away(tree, node))
            tree->rows[tree->count++] = (struct node_row){
                node, node->children && !names_have(&tree->closed, node->label->name)};
}

static bool is_worse(const struct tree_node *node, const struct tree_node *than)
{
    if (node->on_path != than->on_path)
        return node->on_path;
    return node->high != than->high ? node->high : node->share.number > than->share.number;
}

/* The row of the child to look at first; `count` if none is shown. */
static size_t worst_child(const struct top_down *tree, const struct tree_node *parent)
{
    size_t worst = tree->count;

    for (size_t i = 0; i < tree->count; i++)
        if (tree->rows[i].node->parent == parent &&
            (worst == tree->count || is_worse(tree->rows[i].node, tree->rows[worst].node)))
            worst = i;
    return worst;
}

static void place_cursor(struct top_down *tree)
{
    const struct tree_node *node = NULL;

    for (size_t i = 0; tree->anchor && i < tree->count; i++)
        if (strcmp(tree->rows[i].node->label->name, tree->anchor) == 0) {
            node = tree->rows[i].node;
            tree->scroller.cursor = i;
        }
    for (size_t child; tree->following && (child = worst_child(tree, node)) < tree->count;) {
        node = tree->rows[child].node;
        tree->scroller.cursor = child;
    }
    tree->placed = tree->scroller.cursor =
        MIN(tree->scroller.cursor, tree->count ? tree->count - 1 : 0);
}

static bool prepare(struct view *view)
{
    static const struct row no_counts = {.socket = PLACE_UNKNOWN};
    struct top_down *tree = tree_in(view);
    struct derived *derived = &view->derived;
    const struct listing_key *key = &view_level(view)->subject.key;
    const size_t count = view->frame->schema->node_count;
    const bool of_cpus = key->kind == ENTRY_ALL || is_cpu_kind(key->kind);

    tree->count = 0;
    if (!of_cpus && !prepare_query(view, view->depth - 1))
        return false;

    const struct row *row =
        of_cpus ? listing_cpu_row(derived->frame, key, &derived->arena)
                : listing_thread_row(derived->frame, &derived->query, key, &derived->arena);
    const bool totals = (of_cpus ? view->settings.basis : derived->query.order.basis).totals;
    const struct tree_node *nodes =
        top_down_of(derived->frame, row ?: &no_counts, totals, &derived->arena);

    tree->subject_ran = row;
    tree->rows = ARENA_NEW(&derived->arena, struct node_row, count);
    if (derived->arena.failed)
        return false;
    choose_rows(tree, nodes, count);
    place_cursor(tree);
    return true;
}

static void measure(struct view *view, const struct grid *grid, struct layout_wishes *wishes)
{
    wishes->lines[PART_NOTES] = notes_height(view, grid);
}

static void anchor_at(struct top_down *tree, const struct tree_node *node, bool following)
{
    tree->anchor = arena_strdup(&tree->names, node->label->name);
    tree->following = following;
}

static struct request open_page(struct view *view, enum action action)
{
    struct top_down *tree = tree_in(view);
    struct pane *pane = view_selected_pane(view);

    (void)action;
    if (tree->shown) {
        while (tree->shown)
            view_zoom_out(view);
    } else if (!can_count(view) && !view->frame->schema->node_count) {
        view_message(view, "These frames have no top-down tree; count with --set topdown");
    } else if (view_may_zoom_in(view, PAGE_TOP_DOWN)) {
        const struct listing_key *key =
            pane ? &pane->selection.key : &view_level(view)->subject.key;
        const struct thread_row *thread = pane ? pane_selected(pane).thread : NULL;

        *tree = (struct top_down){.shown = true,
                                  .changed = true,
                                  .following = true,
                                  .pid = thread ? thread->who.pid : (int32_t)key->id};
        view_zoom_in(view, PAGE_TOP_DOWN, key);
        if (can_count(view) && !view->frame->schema->node_count)
            view_set_paused(view, false);
    }
    return NO_REQUEST;
}

static void set_open(struct view *view, const struct tree_node *node, bool open)
{
    struct top_down *tree = tree_in(view);

    names_set(tree, &tree->closed, node->label->name, !open);
    names_set(tree, &tree->opened, node->label->name, open);
    for (const struct tree_node *above = node->parent; open && above; above = above->parent)
        names_set(tree, &tree->opened, above->label->name, true);
    anchor_at(tree, node, open);
    tree->changed = true;
    if (open && can_count(view))
        view_set_paused(view, false);
    view_invalidate(view);
}

static struct request locate(struct view *view, const struct tree_node *node)
{
    const struct listing_key *key = &view_level(view)->subject.key;
    const char *event = node->label->node.locate;

    if (key->kind == ENTRY_IDLE || key->kind == ENTRY_UNATTRIBUTED) {
        view_message(view, "These counts belong to no thread");
        return NO_REQUEST;
    }
    anchor_at(tree_in(view), node, false);
    /* Where nothing more exact is known, the nearest node above has the next best. */
    while (!*event && (node = node->parent))
        event = node->label->node.locate;
    return sample_functions(view, key, tree_in(view)->pid,
                            arena_strdup(&tree_in(view)->names, *event ? event : "cycles"));
}

static struct request act_on_node(struct view *view, enum action action)
{
    const struct top_down *tree = tree_in(view);

    if (!tree->count)
        return NO_REQUEST;

    const struct node_row row = tree->rows[tree->scroller.cursor];
    const bool is_leaf = !row.node->children && !row.node->label->node.expandable;

    /* A key that is typed ahead would otherwise take the first node for the bottleneck. */
    if (action != ACTION_LEFT && tree->following && !quality_has_value(row.node->share.quality) &&
        can_count(view)) {
        view_message(view, "No counts yet; wait for them, or choose a node with the arrows");
        return NO_REQUEST;
    }
    if (action == ACTION_FUNCTIONS || (action == ACTION_ZOOM && is_leaf))
        return locate(view, row.node);
    if (row.open && action != ACTION_RIGHT)
        set_open(view, row.node, false);
    else if (action == ACTION_LEFT && row.node->parent)
        set_open(view, row.node->parent, false);
    else if (action != ACTION_LEFT && !is_leaf && (row.node->children || can_count(view)))
        set_open(view, row.node, true);
    else if (action != ACTION_LEFT && !is_leaf)
        view_message(view, "What lies below %s was not counted", row.node->label->name);
    return NO_REQUEST;
}

static struct request move(struct view *view, enum action action)
{
    struct top_down *tree = tree_in(view);

    /* Even where the cursor stays, it now belongs to the user. */
    tree->placed = SIZE_MAX;
    return move_cursor(view, action);
}

static struct request follow_up(struct view *view)
{
    struct top_down *tree = tree_in(view);

    if (view_page(view) == &top_down_page && view->derived.ready && tree->count &&
        tree->scroller.cursor != tree->placed) {
        tree->placed = tree->scroller.cursor;
        anchor_at(tree, tree->rows[tree->placed].node, false);
    }
    if (!tree->changed || !can_count(view))
        return NO_REQUEST;

    struct buffer open = {0};
    VECTOR_FOR_EACH (name, &tree->opened)
        buffer_printf(&open, "%s,", *name);

    const struct request request =
        ask_command(view, tree->shown ? COMMAND_SHOW_TREE : COMMAND_HIDE_TREE, buffer_text(&open));
    tree->changed = false;
    buffer_free(&open);
    return request;
}

static void refused(struct view *view)
{
    if (view->awaited != COMMAND_SHOW_TREE || view_newest_frame(view)->schema->node_count)
        return;
    view_zoom_out(view);
    tree_in(view)->changed = false;
}

static struct list list_of(struct view *view)
{
    return (struct list){&tree_in(view)->scroller, tree_in(view)->count};
}

const struct page top_down_page = {
    .state_size = sizeof(struct top_down),
    .hints = hints,
    .leave = leave,
    .prepare = prepare,
    .measure = measure,
    .draw = draw_top_down,
    .list = list_of,
    .keys = {[ACTION_UP... ACTION_LAST] = move,
             [ACTION_ZOOM] = act_on_node,
             [ACTION_LEFT] = act_on_node,
             [ACTION_RIGHT] = act_on_node,
             [ACTION_FUNCTIONS] = act_on_node},
    .global_keys = {[ACTION_TOP_DOWN] = open_page},
    .follow_up = follow_up,
    .refused = refused,
};
