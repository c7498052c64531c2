#include "sampler/census.h"

#include "countertop/base/number.h"
#include "countertop/base/text.h"

/* The id that the kernel last gave to any thread, or 0. */
static uint64_t read_last_pid(void)
{
    struct buffer text = {0};
    const char *word = procfs_read(&text, "/proc/loadavg") ? strrchr(text.data, ' ') : NULL;
    uint64_t pid = 0;

    if (word && (word++, !number_scan(&word, &pid)))
        pid = 0;
    buffer_free(&text);
    return pid;
}

bool census_take(struct census *census, struct rig *rig)
{
    /* Ids wrap, and some containers fake the last one, so now and then look regardless. */
    enum {
        LOOK_ANYWAY_EVERY = 8
    };
    const enum scope_kind kind = rig->scope->kind;
    const uint64_t last_pid = read_last_pid();
    const bool unchanged = last_pid && last_pid == census->last_pid && kind != SCOPE_CGROUP &&
                           ++census->skipped % LOOK_ANYWAY_EVERY;

    census->ids_moved = census->round && kind != SCOPE_THREADS && last_pid != census->last_pid;
    if (census->round && !census->stale && (unchanged || kind == SCOPE_THREADS))
        return false;
    census->last_pid = last_pid;
    census->round++;

    struct error err;
    census->stale = census->failed = !scope_list_tasks(rig->scope, &census->tasks, &err);
    if (census->failed)
        note(&rig->notes, NOTE_READ, "%s", err.cause);
    return !census->failed;
}

void census_free(struct census *census)
{
    VECTOR_FREE(&census->tasks);
}

bool task_has_ended(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

static void describe_fully(struct known_thread *known, struct rig *rig)
{
    struct thread_identity *identity = &known->identity;
    const struct task_id main_thread = {identity->id.pid, identity->id.pid};
    struct buffer cgroup = {0};
    struct task_status status;
    struct task_stat main_stat;

    if (procfs_task_status(identity->id.tid, &status))
        identity->uid = status.uid;
    identity->cgroup =
        procfs_task_cgroup(identity->id, &cgroup) ? names_keep(&rig->names, cgroup.data) : "";
    text_copy(identity->process, sizeof identity->process,
              identity->id.tid != identity->id.pid && procfs_task_stat(main_thread, &main_stat)
                  ? main_stat.comm
                  : identity->comm);
    known->names_generation = rig->names.generation;
    buffer_free(&cgroup);
}

void census_describe(struct known_thread *known, struct task_id task, const struct task_stat *stat,
                     struct rig *rig)
{
    enum {
        DESCRIBE_ANYWAY_EVERY = 8
    };
    struct thread_identity *identity = &known->identity;
    const bool stale = known->names_generation != rig->names.generation ||
                       strcmp(identity->comm, stat->comm) != 0 ||
                       ++known->sightings % DESCRIBE_ANYWAY_EVERY == 0;

    census_introduce(known, task, stat);
    if (stale)
        describe_fully(known, rig);
}

void census_introduce(struct known_thread *known, struct task_id task, const struct task_stat *stat)
{
    struct thread_identity *identity = &known->identity;

    if (!known->names_generation)
        identity->uid = (uint32_t)NO_ID;
    identity->id = task;
    identity->start_ns = stat->start_ns;
    identity->cpu = stat->cpu;
    identity->exited = task_has_ended(stat);
    memcpy(identity->comm, stat->comm, sizeof identity->comm);
}

struct share *census_report(struct known_thread *known, struct activity *activity, struct rig *rig)
{
    struct active_thread *thread =
        activity_thread(activity, known->identity.id.tid, known->identity.start_ns);

    if (!rig_allocated(rig, thread))
        return NULL;
    if (known->names_generation != rig->names.generation)
        known->identity.cgroup = "";
    thread->identity = known->identity;
    return activity_share(activity, thread, NO_ID);
}
