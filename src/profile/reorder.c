#include "countertop/profile/reorder.h"

#include "countertop/profile/perf_data.h"

/* A file without rounds must not fill the memory. */
enum {
    MAX_QUEUE_BYTES = 512 << 20
};

static int compare_records(const void *left, const void *right)
{
    const struct queued_record *a = left;
    const struct queued_record *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool has_changes_until(const struct reorder_queue *queue, uint64_t limit)
{
    VECTOR_FOR_EACH (queued, &queue->records)
        if (queued->type != PERF_RECORD_SAMPLE && queued->time <= limit)
            return true;
    return false;
}

static bool pass_on_until(struct reorder_queue *queue, struct session *session, uint64_t limit)
{
    const struct buffer bodies = queue->bodies;
    size_t kept = 0;
    bool fine = true;

    /* Among themselves, samples may come in any order. */
    if (has_changes_until(queue, limit))
        VECTOR_SORT(&queue->records, compare_records);

    queue->bodies = queue->spare;
    queue->spare = bodies;
    buffer_clear(&queue->bodies);
    for (size_t i = 0; fine && i < queue->records.count; i++) {
        struct queued_record queued = queue->records.items[i];
        const struct cursor body = {.at = buffer_text(&bodies) + queued.offset,
                                    .left = queued.size,
                                    .swap = session->recording.swap};

        if (queued.time <= limit) {
            fine = session_take(session, &(struct perf_record){queued.type, queued.misc, body});
        } else {
            queued.offset = (uint32_t)queue->bodies.length;
            queue->records.items[kept++] = queued;
            buffer_add(&queue->bodies, body.at, body.left);
        }
    }
    queue->records.count = kept;
    return fine && !queue->bodies.failed;
}

bool reorder_add(struct reorder_queue *queue, struct session *session,
                 const struct perf_record *record)
{
    const struct queued_record queued = {
        .time = record_time(&session->recording, record),
        .offset = (uint32_t)queue->bodies.length,
        .size = (uint16_t)record->body.left,
        .misc = record->misc,
        .type = record->type,
    };

    if (!queued.time)
        return session_take(session, record);

    queue->latest = MAX(queue->latest, queued.time);
    buffer_add(&queue->bodies, record->body.at, record->body.left);
    if (queue->bodies.failed || !VECTOR_PUSH(&queue->records, queued))
        return false;
    return queue->bodies.length < MAX_QUEUE_BYTES || reorder_finish(queue, session);
}

bool reorder_end_round(struct reorder_queue *queue, struct session *session)
{
    const uint64_t safe = queue->safe;

    /* What one round carries over the next one passes on, so each record is copied twice at most.
     */
    queue->safe = queue->latest;
    return pass_on_until(queue, session, safe);
}

bool reorder_finish(struct reorder_queue *queue, struct session *session)
{
    return pass_on_until(queue, session, UINT64_MAX);
}

void reorder_free(struct reorder_queue *queue)
{
    VECTOR_FREE(&queue->records);
    buffer_free(&queue->bodies);
    buffer_free(&queue->spare);
}
