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

bool members_begin(struct hashmap *members, const struct scope *scope)
{
    AUTO(vector_free) task_list tasks = {0};
    bool ok = scope->kind == SCOPE_COMMAND || scope_list_tasks(scope, &tasks, IGNORE_ERROR);

    *members = HASHMAP_OF(uint32_t, bool);
    VECTOR_FOR_EACH (task, &tasks)
        ok = ok && hashmap_put(members, &task->tid, NULL);
    return ok;
}

bool members_follow(struct hashmap *members, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_EXIT)
        hashmap_remove(members, word_of(record, TID_IN_FORK));
    if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM)
        return true;
    return hashmap_put(
        members, word_of(record, record->type == PERF_RECORD_FORK ? TID_IN_FORK : TID_IN_COMM),
        NULL);
}

bool members_made(const struct hashmap *members, const struct perf_event_header *sample)
{
    return hashmap_get(members, word_of(sample, TID_IN_SAMPLE));
}
