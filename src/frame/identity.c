#include "countertop/frame/identity.h"

/* Threads that were started together tend to run together, so eight of them share a cache line. */
static uint32_t hash_thread(const void *key)
{
    const struct thread_key *thread = key;
    const uint64_t batch = (thread->start_ns >> 32 << 32) ^ (uint64_t)thread->tid >> 3;

    return (uint32_t)(hash_bytes(&batch, sizeof batch) << 3 | ((uint64_t)thread->tid & 7));
}

struct hashmap thread_map(size_t value_size)
{
    return (struct hashmap){sizeof(struct thread_key), value_size, .hash = hash_thread};
}
