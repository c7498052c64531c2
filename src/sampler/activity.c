#include "sampler/activity.h"

#include <string.h>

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
    VECTOR_FREE(&activity->calls);
}

void activity_restart(struct activity *activity, uint32_t width)
{
    if (activity->shares.capacity > MAX(IDLE_SHARE_BYTES, 8 * activity->shares.length))
        activity_free(activity);
    if (!activity->threads.key_size)
        activity->threads = thread_map(sizeof(struct active_thread));
    hashmap_clear(&activity->threads);
    buffer_clear(&activity->shares);
    VECTOR_FREE(&activity->calls);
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

struct share *activity_share_of(struct activity *activity, struct active_thread *thread,
                                int32_t cpu, struct owner owner)
{
    uint32_t *link = &thread->first_share;

    if (!buffer_reserve(&activity->shares, share_size(activity)))
        return NULL;
    /* By falling CPU, so that the idle thread, which is on every one, mostly adds at the head. */
    while (*link != NO_SHARE && share_at(activity, *link)->cpu > cpu)
        link = &share_at(activity, *link)->next;
    for (; *link != NO_SHARE && share_at(activity, *link)->cpu == cpu;
         link = &share_at(activity, *link)->next)
        if (owner_equal(share_at(activity, *link)->owner, owner))
            return share_at(activity, *link);

    buffer_fill(&activity->shares, 0, share_size(activity));

    const uint32_t number = activity_share_count(activity);
    struct share *share = share_at(activity, number);

    share->owner = owner;
    share->cpu = cpu;
    share->next = *link;
    *link = number;
    thread->share_count++;
    return share;
}

struct share *activity_share(struct activity *activity, struct active_thread *thread, int32_t cpu)
{
    return activity_share_of(activity, thread, cpu, owner_of(&thread->who));
}

struct share *activity_find_share(const struct activity *activity,
                                  const struct active_thread *thread, struct owner owner)
{
    for (uint32_t at = thread->first_share; at != NO_SHARE; at = share_at(activity, at)->next)
        if (owner_equal(share_at(activity, at)->owner, owner))
            return share_at(activity, at);
    return NULL;
}

#define FOR_EACH_CALLS(link, activity, share)                                                      \
    for (struct linked_calls *link = calls_at(activity, (share)->first_calls); link;               \
         link = calls_at(activity, link->next))

static struct linked_calls *calls_at(const struct activity *activity, uint32_t number)
{
    return number ? &activity->calls.items[number - 1] : NULL;
}

bool activity_add_calls(struct activity *activity, struct share *share,
                        const struct syscall_count *count)
{
    FOR_EACH_CALLS (known, activity, share) {
        if (known->count.name == count->name && known->count.error == count->error) {
            known->count.calls += count->calls;
            known->count.time_ns += count->time_ns;
            return true;
        }
    }
    if (activity->calls.count >= MAX_SHARE_BYTES / sizeof *activity->calls.items ||
        !VECTOR_PUSH(&activity->calls, (struct linked_calls){*count, share->first_calls}))
        return false;
    share->first_calls = (uint32_t)activity->calls.count;
    return true;
}

bool activity_sum_calls(const struct activity *activity, const struct active_thread *thread,
                        const struct owner *owner, struct syscall_sum *sum)
{
    for (uint32_t at = thread->first_share; at != NO_SHARE; at = share_at(activity, at)->next) {
        if (owner && !owner_equal(*owner, share_at(activity, at)->owner))
            continue;
        FOR_EACH_CALLS (link, activity, share_at(activity, at))
            if (!syscall_sum_add(sum, &(struct syscall_list){&link->count, 1, NULL}, NULL))
                return false;
    }
    return true;
}

static bool copy_thread(struct activity *to, const struct activity *from,
                        const struct active_thread *old, struct arena *texts)
{
    struct active_thread *thread = activity_thread(to, old->who.tid, old->who.start_ns);

    if (!thread)
        return false;
    *thread = *old;
    thread->first_share = thread->share_count = 0;
    identity_copy_texts(&thread->who, NULL, texts);
    for (uint32_t number = old->first_share; number != NO_SHARE;
         number = share_at(from, number)->next) {
        const struct share *part = share_at(from, number);
        struct share *share = activity_share_of(to, thread, part->cpu, part->owner);

        if (!share)
            return false;

        const uint32_t next = share->next;
        memcpy(share, part, share_size(from));
        share->next = next;
        share->first_calls = 0;
        FOR_EACH_CALLS (link, from, part)
            if (!activity_add_calls(to, share, &link->count))
                return false;
        share->owner.cgroup = part->owner.cgroup == old->who.cgroup
                                  ? thread->who.cgroup
                                  : schema_copy_text(texts, part->owner.cgroup);
    }
    return true;
}

bool activity_compact(struct activity *activity, struct arena *texts)
{
    struct activity rest = {0};
    bool ok = true;

    activity_restart(&rest, activity->width);
    for (size_t i = 0; ok && i < activity->threads.count; i++) {
        const struct active_thread *thread = hashmap_value_at(&activity->threads, i);

        ok = thread->folds_early || copy_thread(&rest, activity, thread, texts);
    }
    activity_free(activity);
    *activity = rest;
    return ok;
}

void share_add(struct share *share, uint32_t slot, struct reading change)
{
    share->counted |= 1U << slot;
    share->readings[slot].value += change.value;
    share->readings[slot].enabled_ns += change.enabled_ns;
    share->readings[slot].running_ns += change.running_ns;
}

uint32_t activity_share_count(const struct activity *activity)
{
    return (uint32_t)(activity->shares.length / share_size(activity));
}

struct share *activity_share_at(const struct activity *activity, uint32_t number)
{
    return share_at(activity, number);
}
