#include "app/screen/live_scopes.h"

#include <unistd.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/macros.h"
#include "countertop/kernel/cgroup.h"

enum {
    /* Each task takes descriptors on each CPU. Beyond so many pairs, the CPUs alone cost less. */
    MANY_PAIRS = 1024
};

static const struct listing_key *find_key(const struct thread_query *group, enum entry_kind kind)
{
    return FIND(key, group->within, group->within_count, key->kind == kind);
}

static bool add_ids(struct live_scopes *scopes, enum scope_kind kind, const pid_t *ids,
                    size_t count)
{
    struct scope *scope = &scopes->choices[scopes->count++];

    *scope = (struct scope){.kind = kind, .id_count = count};
    scope->ids = arena_copy(&scopes->arena, ids, count, sizeof *ids);
    return scope->ids != NULL;
}

static bool add_own_processes(struct live_scopes *scopes, const struct listing *members)
{
    AUTO(hashmap_free) struct hashmap seen = HASHMAP_OF(pid_t, char);
    AUTO(vector_free) VECTOR(pid_t) own = {0};
    const uid_t user = geteuid();
    bool ok = true;

    for (size_t i = 0; ok && i < members->matched; i++) {
        const struct thread_identity *who = &members->entries[i].thread->who;
        bool added = false;

        if (who->uid == user && !who->exited)
            ok = hashmap_put(&seen, &who->pid, &added) && (!added || VECTOR_PUSH(&own, who->pid));
    }
    scopes->last_leaves_out = own.count != 0;
    return ok && (!own.count || add_ids(scopes, SCOPE_PROCESSES, own.items, own.count));
}

static bool is_costly(const struct scope *scope)
{
    AUTO(vector_free) task_list tasks = {0};

    scope_list_tasks(scope, &tasks, IGNORE_ERROR);

    return tasks.count * (size_t)sysconf(_SC_NPROCESSORS_CONF) > MANY_PAIRS;
}

static bool add_tasks(struct live_scopes *scopes, enum scope_kind kind, pid_t *ids, size_t count)
{
    if (is_costly(&(struct scope){.kind = kind, .ids = ids, .id_count = count}))
        scopes->choices[scopes->count++] = (struct scope){.kind = SCOPE_SYSTEM};
    return add_ids(scopes, kind, ids, count);
}

static void add_cgroup(struct live_scopes *scopes, const char *path)
{
    struct scope scope = {.kind = SCOPE_CGROUP};
    struct error gone;

    if (cgroup_find(path, &scopes->arena, &scope.cgroup, &scope.cgroup_directory, &gone))
        scopes->choices[scopes->count++] = scope;
}

static bool add_choices(struct live_scopes *scopes, const struct thread_query *group,
                        const struct listing *members, const struct scope *counted)
{
    const struct listing_key *process = find_key(group, ENTRY_PROCESS);
    const struct listing_key *cgroup = find_key(group, ENTRY_CGROUP);

    if (counted->kind == SCOPE_THREADS)
        return add_tasks(scopes, SCOPE_THREADS, counted->ids, counted->id_count);
    if (process) {
        scopes->pid = group->within_count == 1 && !group->filter ? (pid_t)process->id : 0;
        return add_tasks(scopes, SCOPE_PROCESSES, &(pid_t){(pid_t)process->id}, 1);
    }
    if (counted->id_count)
        return add_tasks(scopes, SCOPE_PROCESSES, counted->ids, counted->id_count);
    if (cgroup || counted->cgroup)
        add_cgroup(scopes, cgroup ? cgroup->name : counted->cgroup);
    scopes->choices[scopes->count++] = (struct scope){.kind = SCOPE_SYSTEM};
    return add_own_processes(scopes, members);
}

bool live_scopes_find(const struct function_request *request, const struct listing *members,
                      const struct scope *counted, struct live_scopes *out, struct error *err)
{
    const struct cpuset *cpus = request->group.cpus ?: counted->some_cpus ? &counted->cpus : NULL;

    *out = (struct live_scopes){.pid = request->pid};
    if (request->tid)
        return add_ids(out, SCOPE_THREADS, &request->tid, 1) || error_no_memory(err);
    if (!add_choices(out, &request->group, members, counted))
        return error_no_memory(err);
    for (size_t i = 0; cpus && i < out->count; i++) {
        out->choices[i].some_cpus = true;
        out->choices[i].cpus = *cpus;
    }
    return true;
}
