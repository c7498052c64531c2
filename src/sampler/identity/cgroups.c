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
    struct buffer path = {0};
    struct buffer directory = {0};

    if (procfs_task_cgroup(member, &path)) {
        buffer_printf(&directory, "%s%s", identities->cgroup_mount.data, path.data);
        if (!directory.failed)
            learn_cgroup(directory.data, identities);
    }
    buffer_free(&path);
    buffer_free(&directory);
}

static struct known_name *search(struct identities *identities, uint64_t id, struct task_id member)
{
    struct hashmap *cgroups = &identities->cgroups;

    /* Asking the thread is cheap, but it may have ended or moved. */
    learn_cgroup_of(identities, member);
    if (!hashmap_get(cgroups, &id) && !identities->walked) {
        identities->walked = true;
        cgroup_walk(identities->cgroup_mount.data, learn_cgroup, identities);
        if (!hashmap_get(cgroups, &id))
            return name_table_put(cgroups, id, "", &identities->texts);
    }
    return hashmap_get(cgroups, &id);
}

const char *identities_cgroup(struct identities *identities, uint64_t id, struct task_id member)
{
    struct known_name *name = hashmap_get(&identities->cgroups, &id);

    if (!name && identities->cgroup_mount.length)
        name = search(identities, id, member);
    return known_name_use(name, &identities->texts);
}
