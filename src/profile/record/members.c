#include "profile/record/members.h"

/* Where records have their thread's id, in 32-bit words after the header. */
enum {
    TID_IN_COMM = 1,
    TID_IN_FORK = 2,   /* and in EXIT */
    TID_IN_SAMPLE = 5, /* after the event's id, the code's address and the process */
};

static const uint32_t *word_of(const struct perf_event_header *record, size_t index)
{
    return (const uint32_t *)(const void *)(record + 1) + index;
}

bool members_begin(struct members *members, const struct scope *scope)
{
    task_list tasks = {0};
    struct error ignored;
    bool ok = scope->kind == SCOPE_COMMAND || scope_list_tasks(scope, &tasks, &ignored);

    members->tids = HASHMAP_OF(uint32_t, bool);
    VECTOR_FOR_EACH (task, &tasks)
        ok = ok && hashmap_put(&members->tids, &task->tid, NULL);
    VECTOR_FREE(&tasks);
    return ok;
}

bool members_follow(struct members *members, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_EXIT)
        hashmap_remove(&members->tids, word_of(record, TID_IN_FORK));
    if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM)
        return true;
    return hashmap_put(
        &members->tids,
        word_of(record, record->type == PERF_RECORD_FORK ? TID_IN_FORK : TID_IN_COMM), NULL);
}

void members_free(struct members *members)
{
    hashmap_free(&members->tids);
}

bool members_made(const struct members *members, const struct perf_event_header *sample)
{
    return hashmap_get(&members->tids, word_of(sample, TID_IN_SAMPLE));
}
