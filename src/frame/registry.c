#include "countertop/frame/registry.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/vector.h"
#include "countertop/frame/cgroup_path.h"

enum {
    RECENT_ROUNDS = 2, /* a part of a thread can arrive a round after its exit */
    SPARE_BYTES = 256 << 10,
};

struct record {
    struct process process;
    char *texts;          /* its name and its command line */
    struct record *older; /* with the same id */
    uint64_t round;       /* in which it was last put or listed */
    uint64_t visit;       /* the last walk that reached it */
};

struct named_container {
    char *texts; /* its id and its name */
    uint64_t round, visit;
};

typedef VECTOR(struct record *) record_list;

struct registry {
    struct hashmap processes;  /* by pid: the newest record */
    struct hashmap containers; /* by the hash of the id */
    record_list news;
    size_t count;
    size_t bytes, bytes_after_sweep;
    uint64_t round;
    uint64_t visit;          /* of the walk in hand; each ends by counting this up */
    const char *last_cgroup; /* in that walk */
};

struct registry *registry_new(void)
{
    struct registry *registry = calloc(1, sizeof *registry);

    if (registry) {
        registry->processes = process_map(sizeof(struct record *));
        registry->containers = HASHMAP_OF(uint64_t, struct named_container);
        registry->visit = 1;
    }
    return registry;
}

static const char *second_text(const char *texts)
{
    return texts + strlen(texts) + 1;
}

static size_t size_of_texts(const char *texts)
{
    return texts ? strlen(texts) + strlen(second_text(texts)) + 2 : 0;
}

/* Either text may be one of those that it replaces. */
static bool set_texts(struct registry *registry, char **texts, const char *first,
                      const char *second)
{
    char *both = malloc(strlen(first) + strlen(second) + 2);

    if (!both)
        return false;
    stpcpy(stpcpy(both, first) + 1, second);
    registry->bytes += size_of_texts(both) - size_of_texts(*texts);
    free(*texts);
    *texts = both;
    return true;
}

static struct record **chain_at(const struct registry *registry, size_t index)
{
    return (struct record **)hashmap_value_at(&registry->processes, index);
}

static void end_walk(struct registry *registry)
{
    registry->visit++;
    registry->last_cgroup = NULL;
}

static void drop_unvisited_processes(struct registry *registry)
{
    for (size_t i = registry->processes.count; i--;) {
        for (struct record **link = chain_at(registry, i), *record; (record = *link);) {
            if (record->visit == registry->visit) {
                link = &record->older;
                continue;
            }
            *link = record->older;
            registry->count--;
            registry->bytes -= sizeof *record + size_of_texts(record->texts);
            free(record->texts);
            free(record);
        }
        if (!*chain_at(registry, i))
            hashmap_remove_at(&registry->processes, i);
    }
}

static void drop_unvisited_containers(struct registry *registry, uint64_t before_round)
{
    for (size_t i = registry->containers.count; i--;) {
        struct named_container *container = hashmap_value_at(&registry->containers, i);

        if (container->visit == registry->visit || container->round + RECENT_ROUNDS >= before_round)
            continue;
        registry->bytes -= size_of_texts(container->texts);
        free(container->texts);
        hashmap_remove_at(&registry->containers, i);
    }
}

void registry_clear(struct registry *registry)
{
    end_walk(registry);
    drop_unvisited_processes(registry);
    drop_unvisited_containers(registry, UINT64_MAX);
    hashmap_free(&registry->processes);
    hashmap_free(&registry->containers);
    VECTOR_FREE(&registry->news);
}

void registry_free(struct registry *registry)
{
    if (registry)
        registry_clear(registry);
    free(registry);
}

static struct record *find(const struct registry *registry, int32_t pid, uint64_t at_ns)
{
    struct record **newest = (struct record **)hashmap_get(&registry->processes, &pid);
    struct record *record = newest ? *newest : NULL;

    while (record && start_tick(record->process.start_ns) > start_tick(at_ns))
        record = record->older;
    return record;
}

const struct process *registry_find(const struct registry *registry, int32_t pid, uint64_t at_ns)
{
    const struct record *record = find(registry, pid, at_ns);

    return record ? &record->process : NULL;
}

static struct record *add_record(struct registry *registry, const struct process *process)
{
    struct record *record = calloc(1, sizeof *record);
    struct record **link =
        record ? (struct record **)hashmap_put(&registry->processes, &process->pid, NULL) : NULL;

    if (!link) {
        free(record);
        return NULL;
    }
    while (*link && (*link)->process.start_ns > process->start_ns)
        link = &(*link)->older;
    *record = (struct record){{process->pid, NO_ID, process->start_ns, "", .command_line = ""},
                              .older = *link};
    registry->count++;
    registry->bytes += sizeof *record;
    return *link = record;
}

/* NULL when memory runs out. */
static struct record *enter(struct registry *registry, const struct process *process, bool *changed)
{
    struct record *record = find(registry, process->pid, process->start_ns);

    if (!record || start_tick(record->process.start_ns) != start_tick(process->start_ns))
        record = add_record(registry, process);
    if (!record)
        return NULL;

    struct process *kept = &record->process;
    const bool new_texts = !record->texts || strcmp(kept->name, process->name) != 0 ||
                           strcmp(kept->command_line, process->command_line) != 0;
    if (new_texts && !set_texts(registry, &record->texts, process->name, process->command_line))
        return NULL;
    *changed = new_texts || kept->ppid != process->ppid || kept->start_ns != process->start_ns ||
               kept->exited != process->exited;
    *kept = (struct process){process->pid,
                             process->ppid,
                             process->start_ns,
                             record->texts,
                             second_text(record->texts),
                             process->exited,
                             kept->news};
    record->round = registry->round;
    return record;
}

bool registry_put(struct registry *registry, const struct process *process)
{
    const bool news = process->news;
    bool changed;
    struct record *record = enter(registry, process, &changed);

    if (record && (changed || news) && !record->process.news)
        return record->process.news = VECTOR_PUSH(&registry->news, record);
    return record;
}

bool registry_name_container(struct registry *registry, const struct container *container)
{
    const uint64_t key = hash_text(container->id);
    struct named_container *known = hashmap_put(&registry->containers, &key, NULL);

    if (!known)
        return false;
    known->round = registry->round;
    if ((known->texts && strcmp(second_text(known->texts), container->name) == 0) ||
        set_texts(registry, &known->texts, container->id, container->name))
        return true;
    if (!known->texts)
        hashmap_remove(&registry->containers, &key);
    return false;
}

bool registry_follow(struct registry *registry, const struct frame *frame)
{
    bool changed;

    registry->round++;
    for (size_t i = 0; i < frame->process_count; i++)
        if (!enter(registry, &frame->processes[i], &changed))
            return false;
    for (size_t i = 0; i < frame->container_count; i++)
        if (!registry_name_container(registry, &frame->containers[i]))
            return false;
    return true;
}

/* Visits a process and its ancestors. `visited` is NULL, or has room for all. */
static void visit_line(struct registry *registry, struct record *record, record_list *visited)
{
    for (int above = 0; record && record->visit != registry->visit && above <= MAX_ANCESTORS;
         above++) {
        record->visit = registry->visit;
        if (visited)
            visited->items[visited->count++] = record;
        record = find(registry, record->process.ppid, record->process.start_ns);
    }
}

static void visit_container(struct registry *registry, const char *cgroup)
{
    if (!registry->containers.count || cgroup == registry->last_cgroup)
        return;

    struct named_container *container =
        hashmap_get(&registry->containers, &(uint64_t){hash_text(cgroup_container(cgroup).id)});
    if (container)
        container->visit = registry->visit;
    registry->last_cgroup = cgroup;
}

static void visit_thread(struct registry *registry, const struct thread_identity *thread,
                         record_list *visited)
{
    visit_line(registry, find(registry, identity_branch(thread), identity_alive_at(thread)),
               visited);
    visit_container(registry, thread->cgroup);
}

static void visit_rows(struct registry *registry, const struct thread_row *rows, size_t count,
                       record_list *visited)
{
    for (size_t i = 0; i < count; i++)
        FOR_EACH_STAY (stay, &rows[i])
            visit_thread(registry, &stay->who, visited);
}

static bool list_processes(const record_list *records, bool all_news, struct frame *draft)
{
    struct arena *arena = &draft->arena;

    draft->process_count = 0;
    draft->processes = ARENA_NEW(arena, struct process, records->count);
    for (size_t i = 0; draft->processes && i < records->count; i++) {
        struct process *process = &draft->processes[draft->process_count++];

        *process = records->items[i]->process;
        process->name = arena_strdup(arena, process->name);
        process->command_line = arena_strdup(arena, process->command_line);
        process->news |= all_news;
    }
    if (draft->processes)
        qsort(draft->processes, draft->process_count, sizeof *draft->processes, process_compare);
    return !arena->failed;
}

static DEFINE_ORDER(compare_containers, struct container, strcmp(a->id, b->id));

static bool list_containers(const struct registry *registry, bool all, struct frame *draft)
{
    struct arena *arena = &draft->arena;

    draft->container_count = 0;
    draft->containers = ARENA_NEW(arena, struct container, registry->containers.count);
    for (size_t i = 0; draft->containers && i < registry->containers.count; i++) {
        const struct named_container *known = hashmap_value_at(&registry->containers, i);

        if (all || known->visit == registry->visit)
            draft->containers[draft->container_count++] = (struct container){
                arena_strdup(arena, known->texts), arena_strdup(arena, second_text(known->texts))};
    }
    if (!arena->failed)
        qsort(draft->containers, draft->container_count, sizeof *draft->containers,
              compare_containers);
    return !arena->failed;
}

bool registry_annotate(struct registry *registry, struct frame *draft)
{
    AUTO(vector_free) record_list listed = {0};

    if (!VECTOR_RESERVE(&listed, registry->count))
        return false;
    visit_rows(registry, draft->threads, draft->thread_count, &listed);
    visit_rows(registry, draft->resting, draft->resting_count, &listed);
    visit_rows(registry, draft->branches, draft->branch_count, &listed);
    VECTOR_FOR_EACH (record, &registry->news)
        visit_line(registry, *record, &listed);

    const bool ok =
        list_processes(&listed, draft->key, draft) && list_containers(registry, false, draft);
    registry->round++;
    VECTOR_FOR_EACH (record, &listed) {
        (*record)->process.news = false;
        (*record)->round = registry->round;
    }
    VECTOR_FREE(&registry->news);
    end_walk(registry);
    return ok;
}

bool registry_list_all(const struct registry *registry, struct frame *draft)
{
    AUTO(vector_free) record_list all = {0};
    bool ok = VECTOR_RESERVE(&all, registry->count);

    for (size_t i = 0; ok && i < registry->processes.count; i++)
        for (struct record *record = *chain_at(registry, i); record; record = record->older)
            all.items[all.count++] = record;
    return ok && list_processes(&all, true, draft) && list_containers(registry, true, draft);
}

bool registry_is_crowded(const struct registry *registry)
{
    return registry->bytes > 2 * registry->bytes_after_sweep + SPARE_BYTES;
}

void registry_keep(struct registry *registry, const struct thread_identity *thread)
{
    visit_thread(registry, thread, NULL);
}

void registry_sweep(struct registry *registry, bool others_too)
{
    for (size_t i = 0; i < registry->processes.count; i++)
        for (struct record *record = *chain_at(registry, i); record; record = record->older)
            if (record->process.news || record->round + RECENT_ROUNDS > registry->round ||
                !(record->process.exited || others_too))
                visit_line(registry, record, NULL);
    drop_unvisited_processes(registry);
    if (others_too)
        drop_unvisited_containers(registry, registry->round);
    registry->bytes_after_sweep = registry->bytes;
    end_walk(registry);
}
