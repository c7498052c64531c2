/* From the number by which the kernel knows a cgroup to its path. */
#include "countertop/kernel/cgroup.h"
#include "sampler/identity/identities.h"

static bool learn_cgroup(const char *directory, void *context)
{
    struct identities *identities = context;
    const char *path = directory + identities->cgroup_mount.length;
    const uint64_t id = cgroup_id(directory);

    if (id)
        name_table_put(&identities->cgroups, id, *path ? path : "/", &identities->texts);
    return true;
}

static void learn_cgroup_of(struct identities *identities, struct task_id member)
{
    AUTO(buffer_free) struct buffer path = {0};
    AUTO(buffer_free) struct buffer directory = {0};

    if (procfs_task_cgroup(member, &path)) {
        buffer_printf(&directory, "%s%s", identities->cgroup_mount.data, path.data);
        if (!directory.failed)
            learn_cgroup(directory.data, identities);
    }
}

static struct known_name *search(struct identities *identities, uint64_t id, size_t depth);

static bool learn_removed(struct identities *identities, uint64_t id, size_t depth)
{
    const struct trace_removals *removals = identities->removals;

    for (size_t i = 0;
         removals && depth < TRACE_REMOVALS && i < MIN(removals->count, TRACE_REMOVALS); i++) {
        if (removals->ring[i].cgroup != id)
            continue;

        const struct trace_removal removal = removals->ring[i];
        const struct known_name *parent = search(identities, removal.parent, depth + 1);
        AUTO(buffer_free) struct buffer path = {0};

        if (parent && *parent->text)
            buffer_printf(&path, "%s/%.*s", parent->text[1] ? parent->text : "",
                          (int)sizeof removal.name, removal.name);

        return name_table_put(&identities->cgroups, id, buffer_text(&path), &identities->texts);
    }
    return false;
}

static struct known_name *search(struct identities *identities, uint64_t id, size_t depth)
{
    struct hashmap *cgroups = &identities->cgroups;

    if (!hashmap_get(cgroups, &id) && !learn_removed(identities, id, depth) &&
        !identities->walked) {
        identities->walked = true;
        cgroup_walk(identities->cgroup_mount.data, learn_cgroup, identities);
        /* It may have gone during the walk. */
        if (!hashmap_get(cgroups, &id) && !learn_removed(identities, id, depth))
            name_table_put(cgroups, id, "", &identities->texts);
    }
    return hashmap_get(cgroups, &id);
}

const char *identities_cgroup(struct identities *identities, uint64_t id, struct task_id member)
{
    struct known_name *name = hashmap_get(&identities->cgroups, &id);

    if (!name && identities->cgroup_mount.length) {
        /* Asking the thread is cheap, but it may have ended or moved. */
        learn_cgroup_of(identities, member);
        name = search(identities, id, 0);
    }
    return known_name_use(name, &identities->texts);
}
