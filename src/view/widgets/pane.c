#include "view/widgets/pane.h"

#include <inttypes.h>

void write_key_name(struct buffer *out, const struct listing_key *key)
{
    static const struct {
        const char *word;
        bool id, name;
    } forms[] = {
        [ENTRY_THREAD] = {"", true, true},
        [ENTRY_PROCESS] = {"process", true, true},
        [ENTRY_BRANCH] = {"branch", true, true},
        [ENTRY_NAME] = {"", false, true},
        [ENTRY_USER] = {"user", true, true},
        [ENTRY_CGROUP] = {"cgroup", false, true},
        [ENTRY_CGROUP_BRANCH] = {"branch", false, true},
        [ENTRY_CONTAINER] = {"container", false, true},
        [ENTRY_UNIT] = {"unit", false, true},
        [ENTRY_EXITED_THREADS] = {"exited", false, true},
        [ENTRY_EXITED_PROCESSES] = {"exited", false, true},
        [ENTRY_EXITED_CHILDREN] = {"exited", false, true},
        [ENTRY_IDLE] = {"idle", false, false},
        [ENTRY_UNATTRIBUTED] = {"unattributed", false, false},
        [ENTRY_CPU] = {"CPU", true, false},
        [ENTRY_CORE] = {"core", true, false},
        [ENTRY_SOCKET] = {"socket", true, false},
        [ENTRY_NODE] = {"node", true, false},
        [ENTRY_CORE_TYPE] = {"core type", false, true},
        [ENTRY_ALL] = {"all", false, false},
    };
    const size_t start = out->length;

    buffer_puts(out, forms[key->kind].word);
    if (forms[key->kind].id && key->id != NO_ID)
        buffer_printf(out, "%s%" PRId64, out->length > start ? " " : "", key->id);
    if (forms[key->kind].name && *key->name)
        buffer_printf(out, "%s%s", out->length > start ? " " : "", key->name);
}

void held_key_set(struct held_key *held, const struct listing_key *key)
{
    buffer_clear(&held->name);
    buffer_puts(&held->name, key->name);
    held->key = *key;
    held->key.name = buffer_text(&held->name);
}

void held_key_free(struct held_key *held)
{
    buffer_free(&held->name);
    held->key.name = "";
}

void pane_free(struct pane *pane)
{
    held_key_free(&pane->selection);
    *pane = (struct pane){0};
}

size_t pane_count(const struct pane *pane)
{
    return pane->leading.matched + pane->listing.matched + pane->missing;
}

static bool find(const struct pane *pane, const struct listing_key *key, size_t *place)
{
    for (*place = 0; *place < pane->leading.matched; ++*place) {
        const struct listing_key own = listing_key_of(&pane->leading.entries[*place]);

        if (listing_key_equal(&own, key))
            return true;
    }
    if (!listing_find(&pane->listing, key, place))
        return false;
    *place += pane->leading.matched;
    return true;
}

void pane_follow(struct pane *pane)
{
    size_t place;

    pane->missing = pane->selected && !find(pane, &pane->selection.key, &place);
    if (pane->missing)
        pane->scroller.cursor =
            MIN(MAX(pane->scroller.cursor, pane->leading.matched), pane_count(pane) - 1);
    else if (pane->selected)
        pane->scroller.cursor = place;
}

static size_t place_in_listing(const struct pane *pane, size_t place)
{
    place -= pane->missing && place > pane->scroller.cursor;
    return place - MIN(place, pane->leading.matched);
}

size_t pane_settle(struct pane *pane, int rows)
{
    if (!pane->selected)
        pane->scroller.cursor = pane->scroller.top;

    const size_t end = scroller_settle(&pane->scroller, pane_count(pane), rows);
    listing_arrange(&pane->listing, place_in_listing(pane, pane->scroller.top),
                    end - pane->scroller.top);
    return end;
}

struct listing_entry pane_entry(const struct pane *pane, size_t place)
{
    const struct listing_key *key = &pane->selection.key;

    if (pane->missing && place == pane->scroller.cursor)
        return (struct listing_entry){.id = key->id, .name = key->name, .kind = key->kind};
    if (place < pane->leading.matched)
        return pane->leading.entries[place];
    return pane->listing.entries[place_in_listing(pane, place)];
}

struct listing_entry pane_selected(struct pane *pane)
{
    listing_arrange(&pane->listing, place_in_listing(pane, pane->scroller.cursor), 1);
    return pane_entry(pane, pane->scroller.cursor);
}

void pane_select(struct pane *pane, size_t place)
{
    if (place >= pane_count(pane) || (pane->missing && place == pane->scroller.cursor))
        return;
    pane->scroller.cursor = place - (pane->missing && place > pane->scroller.cursor);
    pane->missing = false;
    pane->selected = true;

    const struct listing_entry entry = pane_selected(pane);
    const struct listing_key key = listing_key_of(&entry);
    held_key_set(&pane->selection, &key);
}

void pane_deselect(struct pane *pane)
{
    pane->selected = pane->missing = false;
    pane->scroller.cursor = pane->scroller.top = 0;
}

void pane_move(struct pane *pane, enum action action)
{
    struct scroller moved = pane->scroller;

    if (!scroller_move(&moved, action, pane_count(pane)))
        return;
    if (action == ACTION_UP && pane->selected && !pane->scroller.cursor) {
        pane_deselect(pane);
    } else if (!pane->selected && (action == ACTION_UP || action == ACTION_DOWN)) {
        pane_select(pane, pane->scroller.top);
    } else {
        pane->scroller.top = moved.top;
        pane_select(pane, moved.cursor);
    }
}

void pane_scroll(struct pane *pane, ptrdiff_t rows)
{
    struct scroller moved = pane->scroller;

    scroller_scroll(&moved, rows, pane_count(pane));
    pane->scroller.top = moved.top;
    if (pane->selected)
        pane_select(pane, moved.cursor);
}
