/* The keys that choose what the rows of the thread pane stand for. */
#include "view/pages/tables.h"

const struct grouping_words grouping_words[THREAD_GROUPING_COUNT] = {
    [GROUP_BY_THREAD] = {"thread", "Threads", "TID", "NAME", "Each thread by itself"},
    [GROUP_BY_PROCESS] = {"process", "Processes", "PID", "PROCESS", "The threads of one process"},
    [GROUP_BY_NAME] = {"name", "Names", "", "NAME", "Threads with the same name"},
    [GROUP_BY_USER] = {"user", "Users", "UID", "USER", "All that one user runs"},
    [GROUP_BY_CGROUP] = {"cgroup", "Cgroups", "", "CGROUP", "A cgroup, without those below it"},
    [GROUP_BY_CONTAINER] = {"container", "Containers", "", "CONTAINER",
                            "Docker, podman, Kubernetes, LXC and nspawn"},
    [GROUP_BY_UNIT] = {"unit", "Units", "", "UNIT", "A service or scope of systemd"},
};

void regroup(struct view *view, enum thread_grouping grouping)
{
    struct level *level = view_level(view);

    level->grouping = grouping;
    level->tree.shown &= grouping == tree_grouping(grouping);
    level->tree.grouping_before = grouping;
    level->cpus_focused = false;
    tree_view_unfold(&level->tree);
    pane_deselect(&level->threads);
    view_invalidate(view);
}

/* Those past GROUP_BY_CGROUP are chosen by name. */
struct request cycle_grouping(struct view *view, enum action action)
{
    const unsigned count = GROUP_BY_CGROUP + 1;
    const unsigned step = action == ACTION_GROUP_THREADS ? 1 : count - 1;

    regroup(view, (MIN(view_level(view)->grouping, GROUP_BY_CGROUP) + step) % count);
    return NO_REQUEST;
}

struct request toggle_tree(struct view *view, UNUSED enum action action)
{
    struct level *level = view_level(view);
    const enum thread_grouping before = level->grouping;
    const bool wanted = !level->tree.shown;

    regroup(view, wanted ? tree_grouping(before) : level->tree.grouping_before);
    level->tree.shown = wanted;
    level->tree.grouping_before = before;
    return NO_REQUEST;
}

struct request fold_branches(struct view *view, enum action action)
{
    struct level *level = view_level(view);
    struct tree_view *tree = &level->tree;
    struct pane *pane = view_selected_pane(view);
    const struct tree_place *place = pane == &level->threads ? pane_selected(pane).tree : NULL;

    if (!tree->shown) {
        view_message(view, "Only a tree folds; F5 shows one");
    } else if (action == ACTION_FOLD_LEVEL) {
        const size_t levels = tree->levels ? 0 : place ? place->depth + 1 : 2;

        tree_view_unfold(tree);
        tree->levels = levels;
    } else if (place && place->has_children) {
        tree_view_toggle(tree, &pane->selection.key);
    } else {
        view_message(view, "Select a row that has others below it");
    }
    view_invalidate(view);
    return NO_REQUEST;
}
