/* What becomes of the scope itself: its processes end, or its cgroup is removed and made again. */
#include "countertop/base/clock.h"
#include "countertop/kernel/cgroup.h"
#include "sampler/providers/provider.h"

#define LOOK_EVERY_NS (100 * NS_PER_MS)

struct scope_watch {
    struct provider provider;
    uint64_t cgroup; /* the one that is being counted; 0 if there is none at the path */
    uint64_t busy_ns;
    bool has_busy;
    bool name_was_seen;
};

static struct scope_watch *watch_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct scope_watch, provider);
}

static bool has_members(const struct scope *scope)
{
    AUTO(vector_free) task_list tasks = {0};
    return scope_list_tasks(scope, &tasks, IGNORE_ERROR) && tasks.count;
}

static bool open_provider(struct provider *provider)
{
    if (provider->with.scope->kind == SCOPE_CGROUP)
        watch_of(provider)->cgroup = cgroup_id(provider->with.scope->cgroup_directory);
    watch_of(provider)->name_was_seen =
        provider->with.scope->name_count && has_members(provider->with.scope);
    return true;
}

/* Even while it is gone, one can come and go between two looks. */
static void follow_cgroup(struct provider *provider)
{
    const struct provider_setup *with = &provider->with;
    struct scope_watch *watch = watch_of(provider);
    struct tracer *tracer = with->engine->tracer;
    const uint64_t id = cgroup_id(with->scope->cgroup_directory);
    struct error err;

    provider->due_ns = tracer ? with->kernel->now_ns() + LOOK_EVERY_NS : UINT64_MAX;
    if (id && id == watch->cgroup)
        return;
    with->interval->scope_remade = with->interval->scope_in_doubt =
        with->interval->threads_missing = true;
    watch->has_busy = false;
    watch->cgroup =
        id && (!tracer || tracer->ops->follow_cgroup(tracer, with->scope, &err)) ? id : 0;
    if (watch->cgroup)
        note(with->notes, NOTE_SCOPE_ENDED,
             "cgroup %s was removed and made again; the totals go on, with a gap",
             with->scope->cgroup);
    else if (id)
        note(with->notes, NOTE_SCOPE_ENDED, "%s", err.cause);
    else
        note(with->notes, NOTE_SCOPE_ENDED,
             "cgroup %s has been removed; counting goes on when it is made again",
             with->scope->cgroup);
}

/* Any process can join a cgroup and leave again unseen, but not without taking time there. */
static void read_cgroup_clock(struct scope_watch *watch)
{
    const struct provider_setup *with = &watch->provider.with;
    const bool had_busy = watch->has_busy;
    const uint64_t before_ns = watch->busy_ns;

    watch->has_busy = cgroup_busy_ns(with->scope->cgroup_directory, &watch->busy_ns);
    if (!had_busy || !watch->has_busy || watch->busy_ns < before_ns)
        with->interval->threads_missing = true;
    else if (with->scope->some_cpus)
        with->interval->threads_missing |= watch->busy_ns != before_ns;
    else
        with->interval->whole_busy = count_exact(watch->busy_ns - before_ns, 0);
    with->interval->threads_born = true;
}

static void note_ended_processes(const struct provider_setup *with)
{
    for (size_t i = 0; i < with->scope->id_count; i++)
        if (with->kernel->thread_exists((struct task_id){NO_ID, with->scope->ids[i]}))
            return;
    note(with->notes, NOTE_SCOPE_ENDED, "%s",
         with->scope->kind == SCOPE_THREADS
             ? "every thread of the scope has ended"
             : "every process named has ended; any descendants still count");
}

/* A name may be misspelt. Once a process has had it, silence means only that none runs. */
static void note_absent_names(struct scope_watch *watch)
{
    const struct provider_setup *with = &watch->provider.with;

    watch->name_was_seen |= with->interval->threads.threads.count > 0;
    if (watch->name_was_seen)
        note_clear(with->notes, NOTE_SCOPE_ENDED);
    else
        note(with->notes, NOTE_SCOPE_ENDED,
             "no process is named %s yet; it will be counted when it starts",
             with->scope->names[0]);
}

static void read_all(struct provider *provider)
{
    const enum scope_kind kind = provider->with.scope->kind;

    if (provider->with.scope->name_count)
        note_absent_names(watch_of(provider));
    else if (kind == SCOPE_PROCESSES || kind == SCOPE_THREADS)
        note_ended_processes(&provider->with);
    if (kind == SCOPE_CGROUP)
        follow_cgroup(provider);
    if (kind == SCOPE_CGROUP && !provider->with.engine->tracer)
        read_cgroup_clock(watch_of(provider));
}

const struct provider_kind scope_watch_provider = {
    .size = sizeof(struct scope_watch),
    .open = open_provider,
    .read = read_all,
    .upkeep = follow_cgroup,
};
