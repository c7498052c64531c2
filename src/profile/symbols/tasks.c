#include "profile/symbols/tasks.h"
#include <errno.h>
#include <signal.h>

void tasks_init(struct tasks *tasks)
{
    *tasks = (struct tasks){
        .name_of_thread = HASHMAP_OF(pid_t, const char *),
        .space_of_process = HASHMAP_OF(pid_t, struct address_space *),
    };
}

static void release(struct address_space *space)
{
    if (space && --space->users == 0) {
        VECTOR_FREE(&space->mappings);
        free(space);
    }
}

void tasks_free(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->space_of_process.count; i++)
        release(*(struct address_space **)hashmap_value_at(&tasks->space_of_process, i));
    hashmap_free(&tasks->space_of_process);
    hashmap_free(&tasks->name_of_thread);
    string_pool_free(&tasks->names);
}

bool tasks_rename(struct tasks *tasks, pid_t tid, const char *name)
{
    const char *pooled = string_pool_intern(&tasks->names, name);
    const char **slot = pooled ? hashmap_put(&tasks->name_of_thread, &tid, NULL) : NULL;

    if (slot)
        *slot = pooled;
    return slot != NULL;
}

const char *tasks_name(const struct tasks *tasks, pid_t tid)
{
    const char *const *name = hashmap_get(&tasks->name_of_thread, &tid);

    if (name)
        return *name;
    return tid == 0 ? "swapper" : unknown_function.name;
}

struct address_space *tasks_space(const struct tasks *tasks, pid_t pid)
{
    struct address_space *const *space = hashmap_get(&tasks->space_of_process, &pid);

    return space ? *space : NULL;
}

bool tasks_fork(struct tasks *tasks, struct task_id parent, struct task_id child)
{
    if (!tasks_rename(tasks, child.tid, tasks_name(tasks, parent.tid)))
        return false;
    if (child.pid == parent.pid)
        return true;

    struct address_space *space = tasks_space(tasks, parent.pid);
    struct address_space **slot = hashmap_put(&tasks->space_of_process, &child.pid, NULL);
    if (!slot)
        return false;
    if (space)
        space->users++;
    release(*slot);
    *slot = space;
    return true;
}

void tasks_unmap_all(struct tasks *tasks, pid_t pid)
{
    release(tasks_space(tasks, pid));
    hashmap_remove(&tasks->space_of_process, &pid);
}

static bool is_gone(pid_t id)
{
    return id > 0 && kill(id, 0) != 0 && errno == ESRCH;
}

/* A process may outlive its first thread, and an id may be in use again, so the kernel is asked. */
void tasks_note_exit(struct tasks *tasks, pid_t tid)
{
    pid_t *oldest = &tasks->exited[tasks->exit_count++ % REMEMBERED_EXITS];

    if (is_gone(*oldest)) {
        hashmap_remove(&tasks->name_of_thread, oldest);
        tasks_unmap_all(tasks, *oldest);
    }
    *oldest = tid;
}

/* The process's space, shared with no other. */
static struct address_space *own_space(struct tasks *tasks, pid_t pid)
{
    struct address_space **slot = hashmap_put(&tasks->space_of_process, &pid, NULL);

    if (!slot)
        return NULL;
    if (*slot && (*slot)->users == 1)
        return *slot;

    struct address_space *copy = calloc(1, sizeof *copy);
    const size_t count = *slot ? (*slot)->mappings.count : 0;
    if (!copy || !VECTOR_RESERVE(&copy->mappings, count + 1)) {
        free(copy);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        copy->mappings.items[i] = (*slot)->mappings.items[i];
    copy->mappings.count = count;
    copy->users = 1;
    release(*slot);
    return *slot = copy;
}

/* The index of the first mapping that ends above the address. */
static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    size_t high = space->mappings.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    if (!space)
        return NULL;

    const size_t at = first_ending_after(space, address);
    if (at == space->mappings.count || space->mappings.items[at].start > address)
        return NULL;
    return &space->mappings.items[at];
}

bool tasks_map(struct tasks *tasks, pid_t pid, struct mapping mapping)
{
    if (mapping.end <= mapping.start)
        return true;

    struct address_space *space = own_space(tasks, pid);
    if (!space || !VECTOR_RESERVE(&space->mappings, space->mappings.count + 2))
        return false;

    struct mapping *all = space->mappings.items;
    const size_t count = space->mappings.count;
    const size_t first = first_ending_after(space, mapping.start);
    size_t after = first;
    while (after < count && all[after].start < mapping.end)
        after++;

    /* Of those from `first` to before `after`, only what sticks out on either side stays. */
    struct mapping pieces[3];
    size_t piece_count = 0;
    if (first < after && all[first].start < mapping.start) {
        pieces[piece_count] = all[first];
        pieces[piece_count++].end = mapping.start;
    }
    pieces[piece_count++] = mapping;
    if (first < after && all[after - 1].end > mapping.end) {
        struct mapping rest = all[after - 1];

        rest.offset += mapping.end - rest.start;
        rest.start = mapping.end;
        pieces[piece_count++] = rest;
    }

    memmove(all + first + piece_count, all + after, (count - after) * sizeof *all);
    memcpy(all + first, pieces, piece_count * sizeof *all);
    space->mappings.count = first + piece_count + (count - after);
    space->version = ++tasks->last_version;
    return true;
}
