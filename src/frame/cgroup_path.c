#include "countertop/frame/cgroup_path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"
#include "countertop/frame/frame.h"

#define HEX_DIGITS "0123456789abcdef"

struct component {
    char text[NAME_MAX + 1];
};

bool cgroup_lies_in(const char *cgroup, const char *top)
{
    const char *rest = text_after(cgroup, top);

    return rest && (!*rest || (*top && (*rest == '/' || !top[1])));
}

/* Takes the next name from a path. False at its end. */
static bool next_component(const char **path, struct component *out)
{
    *path += strspn(*path, "/");

    const size_t length = strcspn(*path, "/");
    text_copy(out->text, MIN(length + 1, sizeof out->text), *path);
    *path += length;
    return length;
}

static bool cut_suffix(char *text, const char *suffix)
{
    if (!text_ends_with(text, suffix))
        return false;
    text[strlen(text) - strlen(suffix)] = '\0';
    return true;
}

/* ID, RUNTIME-ID or SLICE:RUNTIME:ID, maybe as a scope. conmon only supervises the container. */
static bool take_id(struct component component, struct container_place *place)
{
    cut_suffix(component.text, ".scope");

    const size_t length = strlen(component.text);
    const char *id = component.text + length - MIN(length, (size_t)CONTAINER_ID_LENGTH);
    if (strspn(id, HEX_DIGITS) != CONTAINER_ID_LENGTH ||
        (id > component.text && !strchr("-:", id[-1])) || strstr(component.text, "conmon-"))
        return false;
    text_copy(place->id, sizeof place->id, id);
    *place->name = '\0';
    return true;
}

/* podUID, or in a slice's name -podUID with _ for each -. A static pod's UID has no dashes. */
static void take_pod(const struct component *component, struct container_place *place)
{
    const char *in_slice = strstr(component->text, "-pod");
    const char *uid = in_slice ? in_slice + strlen("-pod") : text_after(component->text, "pod");
    const size_t length = uid ? strspn(uid, HEX_DIGITS "-_") : 0;

    if (length != POD_UID_LENGTH && length != POD_UID_LENGTH - 4)
        return;
    text_copy(place->pod, length + 1, uid);
    for (char *dash = place->pod; (dash = strchr(dash, '_'));)
        *dash = '-';
}

/* Undoes systemd's \x2d for the characters that a machine's name may have. */
static void take_name(const char *name, struct container_place *place)
{
    *place = (struct container_place){0};
    for (char *to = place->name; *name; to++) {
        const bool escape = text_after(name, "\\x") && strspn(name + 2, HEX_DIGITS) >= 2;
        const long code = escape ? strtol((char[]){name[2], name[3], '\0'}, NULL, 16) : 0;
        const bool plain = code > ' ' && code < 0x7f;

        *to = (char)(plain ? code : *name);
        name += plain ? strlen("\\x2d") : 1;
    }
}

/* nspawn keeps the container in a cgroup `payload` below its own unit. */
static void take_machine(struct component unit, struct container_place *place)
{
    if (cut_suffix(unit.text, ".service") && text_after(unit.text, "systemd-nspawn@"))
        take_name(text_after(unit.text, "systemd-nspawn@"), place);
    else if (cut_suffix(unit.text, ".scope"))
        take_name(text_after(unit.text, "machine-") ?: unit.text, place);
}

struct container_place cgroup_container(const char *path)
{
    struct container_place place = {0};
    struct component above = {0};

    for (struct component component; next_component(&path, &component); above = component) {
        take_pod(&component, &place);
        if (take_id(component, &place))
            continue;
        if (text_after(component.text, "lxc.payload."))
            take_name(text_after(component.text, "lxc.payload."), &place);
        else if (strcmp(above.text, "lxc") == 0 || strcmp(above.text, "lxc.payload") == 0)
            take_name(component.text, &place);
        else if (strcmp(component.text, "payload") == 0)
            take_machine(above, &place);
    }
    if (!*place.id)
        *place.pod = '\0';
    return place;
}

const char *cgroup_container_name(const struct frame *frame, const char *path, struct arena *arena)
{
    struct container_place place = cgroup_container(path);

    if (!*place.id && !*place.name)
        return *path ? HOST_NAME : "";
    for (size_t i = 0; *place.id && i < frame->container_count; i++)
        if (strcmp(frame->containers[i].id, place.id) == 0)
            return frame->containers[i].name;
    place.id[SHORT_ID_LENGTH] = '\0';
    return schema_copy_text(arena, *place.id ? place.id : place.name);
}

static bool is_unit(const char *name)
{
    static const char *const kinds[] = {".service", ".scope", ".socket", ".mount", ".swap"};

    return ARRAY_FIND(kind, kinds, text_ends_with(name, *kind));
}

/* What lies below any other unit is that unit's own business, such as a container's services. */
const char *cgroup_unit_name(const char *path, struct arena *arena)
{
    struct component unit = {0};

    if (!*path)
        return "";
    for (struct component component; next_component(&path, &component);) {
        if (text_ends_with(component.text, ".slice"))
            continue;
        if (!is_unit(component.text))
            break;
        unit = component;
        if (!text_after(unit.text, "user@"))
            break;
    }
    /* systemd puts _ before a name that the kernel might want for a file. */
    return *unit.text ? schema_copy_text(arena, unit.text + (*unit.text == '_')) : "(none)";
}

struct cgroup_name_pair cgroup_names_find(struct cgroup_names *names, const char *path)
{
    bool added = false;

    if (!names->known.key_size)
        names->known = HASHMAP_OF(uint64_t, struct cgroup_name_pair);

    struct cgroup_name_pair *pair =
        hashmap_put(&names->known, &(uint64_t){hash_text(path)}, &added);
    names->arena->failed |= !pair;
    if (pair && added)
        *pair = (struct cgroup_name_pair){cgroup_container_name(names->frame, path, names->arena),
                                          cgroup_unit_name(path, names->arena)};
    return pair ? *pair : (struct cgroup_name_pair){"", ""};
}

void cgroup_names_free(struct cgroup_names *names)
{
    hashmap_free(&names->known);
}
