#include "countertop/frame/identity.h"

#include <string.h>

#include "countertop/frame/schema.h"

/* Threads that were started together tend to run together, so eight of them share a cache line. */
static uint32_t hash_id(int32_t id, uint64_t era)
{
    const uint64_t batch = era ^ (uint64_t)id >> 3;

    return (uint32_t)(hash_bytes(&batch, sizeof batch) << 3 | ((uint64_t)id & 7));
}

static uint32_t hash_thread(const void *key)
{
    const struct thread_key *thread = key;

    return hash_id((int32_t)thread->tid, thread->start_ns >> 32 << 32);
}

static uint32_t hash_process(const void *pid)
{
    return hash_id(*(const int32_t *)pid, 0);
}

struct hashmap process_map(size_t value_size)
{
    return (struct hashmap){sizeof(int32_t), value_size, .hash = hash_process};
}

struct hashmap thread_map(size_t value_size)
{
    return (struct hashmap){sizeof(struct thread_key), value_size, .hash = hash_thread};
}

static const char *copy_text(struct arena *arena, const char *text, const char *shared)
{
    return text && shared && strcmp(shared, text) == 0 ? shared : schema_copy_text(arena, text);
}

void identity_copy_texts(struct thread_identity *who, const struct thread_identity *neighbour,
                         struct arena *arena)
{
    const struct thread_identity shared = neighbour ? *neighbour : (struct thread_identity){0};

    who->comm = copy_text(arena, who->comm, shared.comm);
    who->process = copy_text(arena, who->process, shared.process);
    who->user = copy_text(arena, who->user, shared.user);
    who->cgroup = copy_text(arena, who->cgroup, shared.cgroup);
}

struct owner owner_of(const struct thread_identity *who)
{
    return (struct owner){who->uid, who->cgroup};
}

bool owner_equal(struct owner a, struct owner b)
{
    return a.uid == b.uid && (a.cgroup == b.cgroup || strcmp(a.cgroup, b.cgroup) == 0);
}
