#include "sampler/identity/identities.h"

#include "countertop/kernel/cgroup.h"
#include "sampler/identity/lookups.h"

enum {
    SWEEP_EVERY = 64 /* intervals */
};

void identities_init(struct identities *identities, const struct kernel *kernel)
{
    *identities = (struct identities){
        .kernel = kernel,
        .process_names = name_table_new(),
        .users = name_table_new(),
        .cgroups = name_table_new(),
    };
    cgroup_mount_point(&identities->cgroup_mount);
}

void identities_free(struct identities *identities)
{
    lookups_close(identities->lookups);
    processes_free(&identities->processes);
    containers_free(&identities->containers);
    name_table_free(&identities->process_names);
    name_table_free(&identities->users);
    name_table_free(&identities->cgroups);
    arena_free(&identities->texts.arena);
    buffer_free(&identities->cgroup_mount);
}

void identities_end_interval(struct identities *identities, struct arena *frame_arena)
{
    struct frame_texts *texts = &identities->texts;

    frame_arena->failed |= texts->arena.failed;
    arena_adopt(frame_arena, &texts->arena);
    name_table_sweep(&identities->process_names, texts, 1);
    if (++texts->interval % SWEEP_EVERY == 0) {
        name_table_sweep(&identities->users, texts, SWEEP_EVERY);
        name_table_sweep(&identities->cgroups, texts, SWEEP_EVERY);
    }
}

const char *identities_name_process(struct identities *identities, pid_t pid, const char *name)
{
    return known_name_use(
        name_table_put(&identities->process_names, (uint64_t)pid, name, &identities->texts),
        &identities->texts);
}

const char *identities_find_process(struct identities *identities, pid_t pid)
{
    const struct known_name *name =
        hashmap_get(&identities->process_names, &(uint64_t){(uint64_t)pid});
    struct task_stat stat;

    if ((!name || name->used_in != identities->texts.interval) &&
        procfs_task_stat((struct task_id){pid, pid}, &stat))
        name = name_table_put(&identities->process_names, (uint64_t)pid, stat.comm,
                              &identities->texts);
    return name ? name->text : NULL;
}
