#include "sampler/identity/known_thread.h"

#include "countertop/base/text.h"

void known_thread_free(struct known_thread *known)
{
    free(known->cgroup);
}

struct task_id known_thread_id(const struct known_thread *known)
{
    return (struct task_id){known->who.pid, known->who.tid};
}

bool task_has_ended(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

void known_thread_introduce(struct known_thread *known, struct task_id task,
                            const struct task_stat *stat)
{
    known->who = (struct thread_identity){
        .tid = task.tid,
        .pid = task.pid,
        .start_ns = stat->start_ns,
        .uid = known->cgroup ? known->who.uid : (uint32_t)NO_ID,
        .cpu = stat->cpu,
        .exited = task_has_ended(stat),
    };
    memcpy(known->comm, stat->comm, sizeof known->comm);
}

static void describe_fully(struct known_thread *known, struct identities *identities)
{
    const struct task_id task = known_thread_id(known);
    const char *process =
        task.tid == task.pid ? NULL : identities_find_process(identities, task.pid);
    struct buffer cgroup = {0};
    struct task_status status;

    if (procfs_task_status(task.tid, &status))
        known->who.uid = status.uid;
    text_copy(known->process, sizeof known->process, process ? process : known->comm);
    free(known->cgroup);
    known->cgroup = strdup(procfs_task_cgroup(task, &cgroup) ? cgroup.data : "");
    buffer_free(&cgroup);
}

void known_thread_describe(struct known_thread *known, struct task_id task,
                           const struct task_stat *stat, struct identities *identities)
{
    enum {
        DESCRIBE_ANYWAY_EVERY = 8
    };
    const bool stale = ++known->sightings % DESCRIBE_ANYWAY_EVERY == 0 || !known->cgroup ||
                       strcmp(known->comm, stat->comm) != 0;

    known_thread_introduce(known, task, stat);
    if (stale)
        describe_fully(known, identities);
}

struct share *known_thread_report(const struct known_thread *known, struct activity *activity,
                                  struct identities *identities)
{
    struct active_thread *thread = activity_thread(activity, known->who.tid, known->who.start_ns);
    struct arena *texts = &identities->texts.arena;

    if (!thread)
        return NULL;
    if (!thread->share_count || known->who.exited != thread->who.exited ||
        thread->described_at != known->sightings) {
        thread->described_at = known->sightings;
        thread->who = known->who;
        thread->who.comm = schema_copy_text(texts, known->comm);
        thread->who.process = known->who.tid == known->who.pid || !known->cgroup
                                  ? thread->who.comm
                                  : schema_copy_text(texts, known->process);
        thread->who.cgroup = schema_copy_text(texts, known->cgroup ? known->cgroup : "");
    }
    return activity_share(activity, thread, NO_ID);
}
