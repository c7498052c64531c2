#include "sampler/activity.h"

enum {
    /* A bound on memory in a very long interval. What finds no room is unattributed. */
    MAX_SHARE_BYTES = 256 << 20,
    /* Memory above this is given back after a burst. */
    IDLE_SHARE_BYTES = 1 << 20,
    NO_SHARE = 0,
};

void activity_free(struct activity *activity)
{
    hashmap_free(&activity->threads);
    buffer_free(&activity->shares);
}

void activity_restart(struct activity *activity, uint32_t width)
{
    if (activity->shares.capacity > MAX(IDLE_SHARE_BYTES, 8 * activity->shares.length))
        activity_free(activity);
    if (!activity->threads.key_size)
        activity->threads = thread_map(sizeof(struct active_thread));
    hashmap_clear(&activity->threads);
    buffer_clear(&activity->shares);
    activity->width = width;
}

static size_t share_size(const struct activity *activity)
{
    return sizeof(struct share) + activity->width * sizeof(struct reading);
}

/* Shares are numbered from 1. */
static struct share *share_at(const struct activity *activity, uint32_t number)
{
    return (void *)(activity->shares.data + (number - 1) * share_size(activity));
}

struct active_thread *activity_thread(struct activity *activity, int32_t tid, uint64_t start_ns)
{
    const struct thread_key key = {tid ? start_ns : 0, tid};

    /* Room for its first share comes first, so that no thread is ever without one. */
    if (activity->shares.length >= MAX_SHARE_BYTES ||
        !buffer_reserve(&activity->shares, share_size(activity)))
        return NULL;
    return hashmap_put(&activity->threads, &key, NULL);
}

struct share *activity_share(struct activity *activity, struct active_thread *thread, int32_t cpu)
{
    uint32_t *link = &thread->first_share;

    if (!buffer_reserve(&activity->shares, share_size(activity)))
        return NULL;
    /* By falling CPU, so that the idle thread, which is on every one, mostly adds at the head. */
    while (*link != NO_SHARE && share_at(activity, *link)->cpu > cpu)
        link = &share_at(activity, *link)->next;
    if (*link != NO_SHARE && share_at(activity, *link)->cpu == cpu)
        return share_at(activity, *link);

    buffer_fill(&activity->shares, 0, share_size(activity));

    const uint32_t number = (uint32_t)(activity->shares.length / share_size(activity));
    struct share *share = share_at(activity, number);

    share->cpu = cpu;
    share->next = *link;
    *link = number;
    thread->share_count++;
    return share;
}

void share_add(struct share *share, uint32_t slot, struct reading change)
{
    share->counted |= 1U << slot;
    share->readings[slot].value += change.value;
    share->readings[slot].enabled_ns += change.enabled_ns;
    share->readings[slot].running_ns += change.running_ns;
}

const struct share *activity_share_at(const struct activity *activity, uint32_t number)
{
    return share_at(activity, number);
}
