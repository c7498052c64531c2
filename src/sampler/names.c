#include "sampler/names.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "countertop/frame/frame.h"
#include "countertop/kernel/cgroup.h"

enum {
    MOST_NAMES = 1 << 16
};

void names_init(struct names *names)
{
    *names = (struct names){
        .users = HASHMAP_OF(uint32_t, const char *),
        .cgroups = HASHMAP_OF(uint64_t, const char *),
        .generation = 1,
    };
    cgroup_mount_point(&names->cgroup_mount);
}

static void forget(struct names *names)
{
    string_pool_free(&names->texts);
    hashmap_free(&names->users);
    hashmap_free(&names->cgroups);
    names->generation++;
}

void names_free(struct names *names)
{
    forget(names);
    buffer_free(&names->cgroup_mount);
}

const char *names_keep(struct names *names, const char *text)
{
    const char *kept = string_pool_intern(&names->texts, text);

    return kept ? kept : "";
}

static const char *remember(struct names *names, struct hashmap *map, const void *key,
                            const char *text)
{
    const char **slot = hashmap_put(map, key, NULL);

    return slot ? *slot = names_keep(names, text) : "";
}

const char *names_user(struct names *names, uint32_t uid)
{
    const char *const *known = hashmap_get(&names->users, &uid);

    if (known || uid == (uint32_t)NO_ID)
        return known ? *known : "";

    struct passwd *found = NULL;
    struct passwd entry;
    char text[4096];

    if (getpwuid_r(uid, &entry, text, sizeof text, &found) == 0 && found)
        return remember(names, &names->users, &uid, found->pw_name);
    snprintf(text, sizeof text, "%" PRIu32, uid);
    return remember(names, &names->users, &uid, text);
}

static bool learn_cgroup(const char *directory, void *context)
{
    struct names *names = context;
    const char *name = directory + names->cgroup_mount.length;
    const uint64_t id = cgroup_id(directory);

    if (id)
        remember(names, &names->cgroups, &id, *name ? name : "/");
    return true;
}

static void learn_cgroup_of(struct names *names, struct task_id member)
{
    struct buffer name = {0};
    struct buffer directory = {0};

    if (procfs_task_cgroup(member, &name)) {
        buffer_printf(&directory, "%s%s", names->cgroup_mount.data, name.data);
        if (!directory.failed)
            learn_cgroup(directory.data, names);
    }
    buffer_free(&name);
    buffer_free(&directory);
}

const char *names_cgroup(struct names *names, uint64_t id, struct task_id member)
{
    const char *const *known = hashmap_get(&names->cgroups, &id);

    if (known || !names->cgroup_mount.length)
        return known ? *known : "";

    /* Asking the thread is cheap, but it may have ended or moved. */
    learn_cgroup_of(names, member);
    if (!hashmap_get(&names->cgroups, &id) && !names->walked) {
        names->walked = true;
        cgroup_walk(names->cgroup_mount.data, learn_cgroup, names);
        if (!hashmap_get(&names->cgroups, &id))
            return remember(names, &names->cgroups, &id, "");
    }
    known = hashmap_get(&names->cgroups, &id);
    return known ? *known : "";
}

void names_end_interval(struct names *names)
{
    names->walked = false;
    if (names->texts.by_hash.count + names->cgroups.count > MOST_NAMES)
        forget(names);
}
