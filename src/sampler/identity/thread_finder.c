#include "sampler/identity/thread_finder.h"

#include "countertop/base/number.h"

/* The id that the kernel last gave to any thread, or 0. */
static uint64_t read_last_pid(void)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *word = procfs_read(&text, "/proc/loadavg") ? strrchr(text.data, ' ') : NULL;
    uint64_t pid;

    return word && number_scan(&(const char *){word + 1}, &pid) ? pid : 0;
}

bool thread_finder_look(struct thread_finder *finder, const struct scope *scope,
                        struct notes *notes)
{
    /* Ids wrap, and some containers fake the last one, so now and then look regardless. */
    enum {
        LOOK_ANYWAY_EVERY = 8
    };
    const enum scope_kind kind = scope->kind;
    const uint64_t last_pid = read_last_pid();
    const bool unchanged = last_pid && last_pid == finder->last_pid && kind != SCOPE_CGROUP &&
                           !scope->name_count && ++finder->skipped % LOOK_ANYWAY_EVERY;

    finder->ids_moved =
        finder->round && kind != SCOPE_THREADS && (!last_pid || last_pid != finder->last_pid);
    if (finder->round && !finder->stale && (unchanged || kind == SCOPE_THREADS))
        return false;
    finder->last_pid = last_pid;
    finder->round++;

    struct error err;
    finder->stale = finder->failed = !scope_list_tasks(scope, &finder->tasks, &err);
    if (finder->failed)
        note(notes, NOTE_READ, "%s", err.cause);
    return !finder->failed;
}

void thread_finder_free(struct thread_finder *finder)
{
    VECTOR_FREE(&finder->tasks);
}
