#include "app/screen/live_scopes.h"

#include <unistd.h>

#include "countertop/base/hashmap.h"

enum {
    /* Each task takes descriptors on each CPU. Beyond so many pairs, the CPUs alone cost less. */
    MANY_PAIRS = 1024
};

static const struct listing_key *find_key(const struct thread_query *group, enum entry_kind kind)
{
    for (size_t i = 0; i < group->within_count; i++)
        if (group->within[i].kind == kind)
            return &group->within[i];
    return NULL;
}

static bool add_ids(struct live_scopes *scopes, enum scope_kind kind, const pid_t *ids,
                    size_t count)
{
    struct scope *scope = &scopes->choices[scopes->count++];

    *scope = (struct scope){.kind = kind, .id_count = count};
    scope->ids = arena_copy(&scope->arena, ids, count, sizeof *ids);
    return scope->ids != NULL;
}

static bool add_own_processes(struct live_scopes *scopes, const struct listing *members)
{
    struct hashmap seen = HASHMAP_OF(pid_t, char);
    VECTOR(pid_t) own = {0};
    const uid_t user = geteuid();
    bool ok = true;

    for (size_t i = 0; ok && i < members->matched; i++) {
        const struct thread_identity *who = &members->entries[i].thread->who;
        bool added = false;

        if (who->uid == user && !who->exited)
            ok = hashmap_put(&seen, &who->pid, &added) && (!added || VECTOR_PUSH(&own, who->pid));
    }
    scopes->last_leaves_out = own.count != 0;
    ok = ok && (!own.count || add_ids(scopes, SCOPE_PROCESSES, own.items, own.count));
    hashmap_free(&seen);
    VECTOR_FREE(&own);
    return ok;
}

static bool is_costly(const struct scope *scope)
{
    task_list tasks = {0};
    struct error ignored;

    scope_list_tasks(scope, &tasks, &ignored);

    const bool costly = tasks.count * (size_t)sysconf(_SC_NPROCESSORS_CONF) > MANY_PAIRS;
    VECTOR_FREE(&tasks);
    return costly;
}

static bool add_process(struct live_scopes *scopes, pid_t pid)
{
    if (is_costly(&(struct scope){.kind = SCOPE_PROCESSES, .ids = &pid, .id_count = 1}))
        scopes->choices[scopes->count++] = (struct scope){.kind = SCOPE_SYSTEM};
    return add_ids(scopes, SCOPE_PROCESSES, &pid, 1);
}

static bool add_group(struct live_scopes *scopes, const struct listing_key *cgroup,
                      const struct listing *members)
{
    struct error ignored;

    if (cgroup &&
        scope_resolve(&(struct scope_request){.cgroup = cgroup->name}, scopes->choices, &ignored))
        scopes->count++;
    else
        scope_free(scopes->choices);
    scopes->choices[scopes->count++] = (struct scope){.kind = SCOPE_SYSTEM};
    return add_own_processes(scopes, members);
}

bool live_scopes_find(const struct function_request *request, const struct listing *members,
                      const char *cpus, struct live_scopes *out, struct error *err)
{
    const struct thread_query *group = &request->group;
    const struct listing_key *process = find_key(group, ENTRY_PROCESS);
    struct cpuset chosen = group->cpus ? *group->cpus : (struct cpuset){0};

    *out = (struct live_scopes){.pid = request->pid};
    if (request->tid)
        return add_ids(out, SCOPE_THREADS, &request->tid, 1) || error_no_memory(err);
    if (cpus && !group->cpus && !cpuset_parse(cpus, &chosen, err))
        return false;
    if (!(process ? add_process(out, (pid_t)process->id)
                  : add_group(out, find_key(group, ENTRY_CGROUP), members)))
        return error_no_memory(err);
    if (process && group->within_count == 1 && !group->filter)
        out->pid = (pid_t)process->id;
    for (size_t i = 0; i < out->count; i++) {
        out->choices[i].some_cpus = cpus || group->cpus;
        out->choices[i].cpus = chosen;
    }
    return true;
}

void live_scopes_free(struct live_scopes *scopes)
{
    for (size_t i = 0; i < scopes->count; i++)
        scope_free(&scopes->choices[i]);
}
