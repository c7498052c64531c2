#include "profile/record/lineage.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>

struct fork_record {
    struct perf_event_header header;
    pid_t pid;
};

bool lineage_add(struct hashmap *lineage, const task_list *tasks)
{
    VECTOR_FOR_EACH (task, tasks)
        if (!hashmap_put(lineage, &task->pid, NULL))
            return false;
    return true;
}

bool lineage_follow(struct hashmap *lineage, const struct buffer *records, size_t start)
{
    for (size_t at = start; at < records->length && !records->failed;) {
        const struct fork_record *record = (const void *)(records->data + at);

        if (record->header.type == PERF_RECORD_FORK && !hashmap_put(lineage, &record->pid, NULL))
            return false;
        at += record->header.size;
    }
    return true;
}

/* The record of a fork may be late or lost, so the parent is asked too. */
static bool is_stranger(const struct hashmap *lineage, pid_t pid)
{
    struct task_stat stat;

    return !hashmap_get(lineage, &pid) && procfs_task_stat((struct task_id){pid, pid}, &stat) &&
           !hashmap_get(lineage, &stat.parent);
}

void lineage_keep_strangers(struct hashmap *lineage, task_list *tasks)
{
    VECTOR_KEEP(task, tasks, is_stranger(lineage, task->pid));
    for (size_t i = lineage->count; i--;) {
        const pid_t pid = *(const pid_t *)hashmap_key_at(lineage, i);

        if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
            hashmap_remove(lineage, &pid);
    }
}
