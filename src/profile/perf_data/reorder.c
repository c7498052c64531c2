#include "profile/perf_data/reorder.h"

#include "countertop/base/macros.h"

/* A file without rounds must not fill the memory. */
enum {
    MAX_ROUND_BYTES = 512 << 20
};

static int compare_records(const void *left, const void *right)
{
    const struct queued_record *a = left;
    const struct queued_record *b = right;

    return COMPARE(a->time, b->time) ?: COMPARE(a->round, b->round) ?: COMPARE(a->offset, b->offset);
}

static bool has_changes_until(const struct reorder_queue *queue, uint64_t limit)
{
    return VECTOR_FIND(queued, &queue->records,
                       queued->type != PERF_RECORD_SAMPLE && queued->time <= limit);
}

static bool pass_on_until(struct reorder_queue *queue, struct session *session, uint64_t limit)
{
    size_t kept = 0;

    /* Among themselves, samples may come in any order. */
    if (has_changes_until(queue, limit))
        VECTOR_SORT(&queue->records, compare_records);

    VECTOR_FOR_EACH (queued, &queue->records) {
        if (queued->time > limit) {
            queue->records.items[kept++] = *queued;
            continue;
        }

        const struct cursor body = {.at = queue->bodies[queued->round % 2].data + queued->offset,
                                    .left = queued->size,
                                    .swap = session->recording.swap};
        if (!session_take(session, &(struct perf_record){queued->type, queued->misc, body}))
            return false;
    }
    queue->records.count = kept;
    return true;
}

bool reorder_add(struct reorder_queue *queue, struct session *session,
                 const struct perf_record *record)
{
    struct buffer *bodies = &queue->bodies[queue->round % 2];
    const struct queued_record queued = {
        .time = record_time(&session->recording, record),
        .offset = (uint32_t)bodies->length,
        .size = (uint16_t)record->body.left,
        .misc = record->misc,
        .type = record->type,
        .round = queue->round,
    };

    if (!queued.time)
        return session_take(session, record);

    queue->latest = MAX(queue->latest, queued.time);
    buffer_add(bodies, record->body.at, record->body.left);
    if (bodies->failed || !VECTOR_PUSH(&queue->records, queued))
        return false;
    return bodies->length < MAX_ROUND_BYTES || reorder_end_round(queue, session);
}

bool reorder_end_round(struct reorder_queue *queue, struct session *session)
{
    const bool ok = pass_on_until(queue, session, queue->safe);

    queue->safe = queue->latest;
    buffer_clear(&queue->bodies[++queue->round % 2]);
    return ok;
}

bool reorder_finish(struct reorder_queue *queue, struct session *session)
{
    return pass_on_until(queue, session, UINT64_MAX);
}

void reorder_free(struct reorder_queue *queue)
{
    VECTOR_FREE(&queue->records);
    buffer_free(&queue->bodies[0]);
    buffer_free(&queue->bodies[1]);
}
