/* What the program on the system call tracepoints has tallied. It fills no counter. */
#include "sampler/providers/syscalls.h"

#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/kernel/syscall_counter.h"
#include "countertop/kernel/syscall_names.h"
#include "sampler/providers/bpf.h"

/* The kernel has room for so long a time of a storm of forks. */
#define COLLECTION_NS (100 * NS_PER_MS)

struct syscall_watch {
    struct provider provider;
    struct syscall_counter *counter;
    struct syscall_names names;
    VECTOR(uint64_t) holders;
    bool counting; /* since this interval began */
};

static struct syscall_watch *watch_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct syscall_watch, provider);
}

static struct syscall_watch *find_watch(const struct placement *placement)
{
    VECTOR_FOR_EACH (provider, &placement->providers)
        if ((*provider)->kind == &syscalls_provider)
            return watch_of(*provider);
    return NULL;
}

void syscalls_release(const struct placement *placement, uint64_t holder)
{
    struct syscall_watch *watch = find_watch(placement);

    if (watch)
        VECTOR_KEEP(other, &watch->holders, *other != holder);
}

bool syscalls_hold(const struct placement *placement, uint64_t holder, struct error *err)
{
    struct syscall_watch *watch = find_watch(placement);

    if (!watch) {
        error_fail(err, "system calls are counted only by the bpf engine, and this is %s",
                   engine_names[placement->with.engine->kind]);
        return error_remedy(err, "%ssee what countertop doctor says of BPF",
                            geteuid() ? "use sudo, or " : "");
    }
    if (!watch->counter &&
        !(watch->counter = syscall_counter_open(placement->with.engine->tracer, err)))
        return false;
    syscalls_release(placement, holder);
    return VECTOR_PUSH(&watch->holders, holder) || error_no_memory(err);
}

/* NULL for a thread outside our PID namespace, or if there is no room. */
static struct share *share_of(const struct provider_setup *with, const struct syscall_entry *call)
{
    struct trace_entry entry = {
        .start_ns = call->start_ns,
        .tid = call->tid,
        .pid = call->pid,
        .cpu = call->cpu,
        .uid = call->uid,
        .cgroup = call->cgroup,
    };

    memcpy(entry.comm, call->comm, sizeof entry.comm);
    memcpy(entry.process, call->process, sizeof entry.process);
    return (int32_t)call->tid == NO_ID ? NULL : bpf_share_of(with, &entry);
}

static bool add_entry(struct syscall_watch *watch, const struct syscall_entry *entry)
{
    struct interval *interval = watch->provider.with.interval;
    struct syscall_count count = {syscall_name(&watch->names, entry->number),
                                  syscall_error_name(&watch->names, entry->error), entry->calls,
                                  entry->time_ns};
    const struct syscall_list one = {&count, 1, NULL};

    if (!count.name || !count.error || !syscall_sum_add(&interval->syscalls.all, &one, NULL))
        return false;

    struct share *share = share_of(&watch->provider.with, entry);
    return (share && activity_add_calls(&interval->threads, share, &count)) ||
           syscall_sum_add(&interval->syscalls.unattributed, &one, NULL);
}

static void take_entry(void *context, const struct syscall_entry *entry)
{
    struct syscall_watch *watch = context;

    if (watch->counting)
        note_allocation(watch->provider.with.notes, add_entry(watch, entry));
}

static void judge(struct syscall_watch *watch, bool whole)
{
    const struct provider_setup *with = &watch->provider.with;
    enum quality *quality = &with->interval->syscalls.quality;

    if (!watch->counting)
        return;
    *quality = whole ? MAX(*quality, QUALITY_EXACT) : QUALITY_ESTIMATE;
    if (!whole)
        note(with->notes, NOTE_OVERFLOW,
             "some system calls were missed, so their counts are too low");
}

static void take_ended(struct provider *provider)
{
    struct syscall_watch *watch = watch_of(provider);

    judge(watch, syscall_counter_take_ended(watch->counter, take_entry, watch));
    provider->due_ns = provider->with.kernel->now_ns() + COLLECTION_NS;
}

static void read_calls(struct provider *provider)
{
    struct syscall_watch *watch = watch_of(provider);

    if (!watch->counter)
        return;
    judge(watch, syscall_counter_take_open(watch->counter, take_entry, watch));
    take_ended(provider);
    watch->counting = watch->holders.count;
    if (watch->counting)
        return;
    syscall_counter_close(watch->counter);
    watch->counter = NULL;
    provider->due_ns = UINT64_MAX;
}

static void close_watch(struct provider *provider)
{
    struct syscall_watch *watch = watch_of(provider);

    syscall_counter_close(watch->counter);
    syscall_names_free(&watch->names);
    VECTOR_FREE(&watch->holders);
}

const struct provider_kind syscalls_provider = {
    .size = sizeof(struct syscall_watch),
    .close = close_watch,
    .read = read_calls,
    .upkeep = take_ended,
};
