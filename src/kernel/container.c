#include "countertop/kernel/container.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/file.h"
#include "countertop/base/limits.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"
#include "countertop/kernel/sysfs.h"

/* NULL if it is missing or damaged. */
static json_t *load(const char *path)
{
    AUTO(buffer_free) struct buffer text = {0};

    return path && file_read(path, MAX_JSON_BYTES, &text, IGNORE_ERROR)
               ? json_loadb(buffer_text(&text), text.length, JSON_DECODE_INT_AS_REAL, NULL)
               : NULL;
}

static bool take(const char *name, struct buffer *out)
{
    if (name)
        buffer_puts(out, name + (*name == '/'));
    return out->length;
}

static bool from_docker(const char *data, const char *id, struct arena *arena, struct buffer *out)
{
    json_auto_t *root =
        load(arena_printf(arena, "%s/docker/containers/%s/config.v2.json", data, id));

    return take(json_string_value(json_object_get(root, "Name")), out);
}

static bool from_podman(const char *data, const char *id, struct arena *arena, struct buffer *out)
{
    static const char *const files[] = {"containers.json", "volatile-containers.json"};
    bool found = false;

    for (size_t file = 0; !found && file < COUNT_OF(files); file++) {
        json_auto_t *root = load(
            arena_printf(arena, "%s/containers/storage/overlay-containers/%s", data, files[file]));

        for (size_t i = 0; !found && i < json_array_size(root); i++) {
            const json_t *container = json_array_get(root, i);

            found = strcmp(json_string_value(json_object_get(container, "id")) ?: "", id) == 0 &&
                    take(json_string_value(json_array_get(json_object_get(container, "names"), 0)),
                         out);
        }
    }
    return found;
}

/* The entry of a directory that ends so, without that end; or NULL. */
static char *find_entry(const char *directory, const char *end, struct arena *arena)
{
    const struct name_list list = AS_USER(sysfs_list(arena, "%s", directory));
    for (size_t i = 0; end && i < list.count; i++)
        if (text_ends_with(list.names[i], end))
            return arena_strndup(arena, list.names[i], strlen(list.names[i]) - strlen(end));
    return NULL;
}

/* The kubelet names its logs POD_NAMESPACE_CONTAINER-ID.log and NAMESPACE_POD_UID. A pod's sandbox
 * has no log of its own, and goes by the pod's name. */
static bool from_kubelet(const char *id, const char *pod, struct arena *arena, struct buffer *out)
{
    char *rest = find_entry("var/log/containers", arena_printf(arena, "-%s.log", id), arena);
    const char *first = strsep(&rest, "_");
    const char *second = strsep(&rest, "_");

    if (rest) {
        buffer_printf(out, "%s/%s/%s", second, first, rest);
        return true;
    }
    rest = find_entry("var/log/pods", arena_printf(arena, "_%s", pod), arena);
    first = strsep(&rest, "_");
    if (rest)
        buffer_printf(out, "%s/%s", first, rest);
    return rest;
}

/* Where runtimes without root keep this user's containers. */
static const char *own_data(struct arena *arena)
{
    const char *data = secure_getenv("XDG_DATA_HOME");
    const char *home = secure_getenv("HOME");

    return data && *data ? data : home ? arena_printf(arena, "%s/.local/share", home) : NULL;
}

bool container_find_name(const char *id, const char *pod, struct buffer *out)
{
    AUTO(arena_free) struct arena arena = {0};
    const char *const places[] = {arena_printf(&arena, "%s/var/lib", sysfs_root()),
                                  own_data(&arena)};
    bool found = *pod && from_kubelet(id, pod, &arena, out);

    for (size_t i = 0; !found && i < COUNT_OF(places); i++)
        found = places[i] && (from_docker(places[i], id, &arena, out) ||
                              from_podman(places[i], id, &arena, out));
    return found && !out->failed;
}
