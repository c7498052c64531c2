#include "sampler/identity/known_thread.h"

#include "countertop/base/text.h"

void known_thread_free(struct known_thread *known)
{
    free(known->cgroup);
    free(known->former_cgroup);
}

struct task_id known_thread_id(const struct known_thread *known)
{
    return (struct task_id){known->who.pid, known->who.tid};
}

bool task_has_ended(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* What cannot be read any more stays as it was. */
static void read_owner(struct known_thread *known, struct task_id task)
{
    struct owner owner = {known->cgroup ? known->who.uid : (uint32_t)NO_ID, known->cgroup ?: ""};
    AUTO(buffer_free) struct buffer cgroup = {0};
    struct task_status status;

    if (procfs_task_status(task.tid, &status))
        owner.uid = status.uid;
    if (procfs_task_cgroup(task, &cgroup))
        owner.cgroup = cgroup.data;
    free(known->former_cgroup);
    known->former_cgroup = NULL;
    if (!known->cgroup || !owner_equal(owner, (struct owner){known->who.uid, known->cgroup})) {
        known->former_cgroup = known->cgroup;
        known->former_uid = known->who.uid;
        known->cgroup = strdup(owner.cgroup);
        known->who.uid = owner.uid;
    }
}

void known_thread_describe(struct known_thread *known, struct task_id task,
                           const struct task_stat *stat, struct identities *identities)
{
    const char *process =
        task.tid == task.pid ? NULL : identities_find_process(identities, task.pid);

    read_owner(known, task);
    known->who = (struct thread_identity){
        .tid = task.tid,
        .pid = task.pid,
        .start_ns = stat->start_ns,
        .uid = known->who.uid,
        .cpu = stat->cpu,
        .exited = task_has_ended(stat),
    };
    known->sightings++;
    memcpy(known->comm, stat->comm, sizeof known->comm);
    text_copy(known->process, sizeof known->process, process ?: known->comm);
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
        thread->who.process = known->who.tid == known->who.pid
                                  ? thread->who.comm
                                  : schema_copy_text(texts, known->process);
        thread->who.cgroup = schema_copy_text(texts, known->cgroup ? known->cgroup : "");
    }
    /* There is no telling when in the interval it changed hands. */
    if (known->former_cgroup) {
        const struct owner former = {known->former_uid,
                                     schema_copy_text(texts, known->former_cgroup)};
        struct share *share = activity_share_of(activity, thread, NO_ID, former);

        if (share)
            share->owner_in_doubt = true;
    }

    struct share *share = activity_share(activity, thread, NO_ID);
    if (share)
        share->owner_in_doubt |= known->former_cgroup != NULL;
    return share;
}
