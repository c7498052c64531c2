/* The user-space half of tracer.bpf.c. */
#include "countertop/kernel/tracer.h"

#include "config.h"
#include "countertop/kernel/access.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "countertop/kernel/cgroup.h"
#include "countertop/kernel/procfs.h"
#include "kernel/bpf/bpf_loader.h"
#include "kernel/bpf/process_ring.h"

#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU

_Static_assert((int)MAX_SCOPE_NAMES == (int)TRACE_SCOPE_NAMES, "the program must know every name");

struct bpf_tracer {
    struct tracer tracer;
    struct bpf_load load;
    int request_fd;
    int counters_fd;
    int pages_fd;
    struct trace_cpu *cpus; /* these two are shared with the program */
    struct trace_fill *fill;
    struct process_ring processes;
    struct cpuset watched;
    uint32_t round;
    uint32_t width;
    uint64_t misses;
    struct trace_page page;
};

static struct bpf_tracer *bpf_of(struct tracer *tracer)
{
    return CONTAINER_OF(tracer, struct bpf_tracer, tracer);
}

/* Returns the program's answer, or a negative errno. */
static int run_on_cpu(const struct bpf_tracer *bpf, int cpu, enum trace_request request,
                      uint64_t first, uint64_t second)
{
    const uint64_t arguments[] = {request, first, second};
    struct bpf_test_run_opts run;

    /* libbpf wants the padding zeroed too. */
    memset(&run, 0, sizeof run);
    run.sz = sizeof run;
    run.ctx_in = arguments;
    run.ctx_size_in = sizeof arguments;
    run.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU;
    run.cpu = cpu < 0 ? 0 : (uint32_t)cpu;
    return bpf_prog_test_run_opts(bpf->request_fd, &run) ?: (int)run.retval;
}

static int attach_counter(struct tracer *tracer, int cpu, uint32_t slot, int fd,
                          enum trace_slot_kind kind)
{
    struct trace_cpu *state = &bpf_of(tracer)->cpus[cpu];
    const uint32_t bit = 1U << slot;
    const int map = bpf_of(tracer)->counters_fd;
    const uint32_t key = (uint32_t)cpu * TRACE_SLOTS + slot;

    state->hardware = (state->hardware & ~bit) | (kind == TRACE_HARDWARE ? bit : 0);
    state->probes = (state->probes & ~bit) | (kind == TRACE_PROBE ? bit : 0);
    state->migrations = (state->migrations & ~bit) | (kind == TRACE_MIGRATIONS ? bit : 0);
    state->faults = (state->faults & ~bit) | (kind == TRACE_FAULTS ? bit : 0);
    return fd < 0 ? bpf_map_delete_elem(map, &key) : bpf_map_update_elem(map, &key, &fd, BPF_ANY);
}

static int arm_slots(struct tracer *tracer, int cpu, uint32_t slots)
{
    struct bpf_tracer *bpf = bpf_of(tracer);

    if (!cpuset_has(&bpf->watched, cpu))
        return -ENXIO;

    const int result = run_on_cpu(bpf, cpu, TRACE_ARM, slots, 0);
    /* An offline CPU runs nothing, so its state is ours to change. */
    if (result != 0)
        bpf->cpus[cpu].armed &= slots;
    return result;
}

static void start_round(struct bpf_tracer *bpf, const struct cpuset *online, uint32_t width)
{
    bpf->round += bpf->round == UINT32_MAX ? 3 : 1; /* a hint that was never set names round 0 */
    bpf->width = width;
    CPUSET_FOR_EACH (cpu, &bpf->watched) {
        if (cpuset_has(online, cpu) &&
            run_on_cpu(bpf, cpu, TRACE_NEXT_ROUND, bpf->round, width) == 0)
            continue;
        bpf->cpus[cpu].width = width;
        bpf->cpus[cpu].round = bpf->round;
    }
}

static void visit_entries(struct bpf_tracer *bpf, uint32_t round, uint32_t width, uint64_t used,
                          const struct trace_sink *sink)
{
    const uint32_t first_page = round % 2 * bpf->load.settings.half_pages;
    uint32_t loaded = UINT32_MAX;

    for (uint64_t position = 0; position < used; position += TRACE_ENTRY_BYTES(width)) {
        const uint32_t page = first_page + (uint32_t)(position / TRACE_PAGE_BYTES);
        const struct trace_entry *entry = (void *)&bpf->page.words[position % TRACE_PAGE_BYTES / 8];

        /* What a lost page held stays in the CPUs' sums, and so becomes unattributed. */
        if (page != loaded && bpf_map_lookup_elem(bpf->pages_fd, &page, &bpf->page) != 0)
            continue;
        loaded = page;
        if (entry->round == round)
            sink->entry(sink->context, entry, width);
    }
}

static double collect_round(struct tracer *tracer, const struct cpuset *online, uint32_t next_width,
                            const struct trace_sink *sink)
{
    struct bpf_tracer *bpf = bpf_of(tracer);
    const uint64_t room = (uint64_t)bpf->load.settings.half_pages * TRACE_PAGE_BYTES;
    const uint32_t round = bpf->round;
    const uint32_t width = bpf->width;

    start_round(bpf, online, next_width);
    CPUSET_FOR_EACH (cpu, &bpf->watched) {
        struct trace_sum *sum = &bpf->cpus[cpu].sums[round % 2];

        sink->cpu(sink->context, cpu, sum);
        memset(sum, 0, offsetof(struct trace_sum, readings) + width * sizeof *sum->readings);
    }

    const uint64_t used = bpf->fill->bytes[round % 2];
    visit_entries(bpf, round, width, MIN(used, room), sink);
    bpf->fill->bytes[round % 2] = 0;
    return (double)used / (double)room;
}

static double read_processes(struct tracer *tracer, bool arguments, process_visitor *visit,
                             void *context)
{
    return process_ring_read(&bpf_of(tracer)->processes, arguments, visit, context);
}

static void forget_blocks(const struct bpf_tracer *bpf)
{
    const int map = bpf_load_map_fd(&bpf->load, "blocks");

    for (int id; bpf_map_get_next_key(map, NULL, &id) == 0;)
        bpf_map_delete_elem(map, &id);
}

static void set_timing(struct tracer *tracer, uint32_t timing)
{
    struct bpf_tracer *bpf = bpf_of(tracer);
    const uint64_t former = bpf->cpus[0].timing;
    struct timespec ignored;

    if (timing & ~former & TRACE_TIME_BLOCKS)
        forget_blocks(bpf);
    /* A thread may wake on a CPU that is not watched, which then takes its mark away. */
    for (uint32_t cpu = 0; timing != former && cpu < bpf->load.cpu_limit; cpu++)
        bpf->cpus[cpu].timing = timing;
    /* To answer this, the kernel updates the clock of our run queue. */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ignored);
    run_on_cpu(bpf, -1, TRACE_SET_CLOCK, 0, 0);
}

static bool take_census(struct tracer *tracer, const struct trace_sink *sink, struct error *err)
{
    struct bpf_link *link = bpf_program__attach_iter(
        bpf_object__find_program_by_name(bpf_of(tracer)->load.object, "on_census"), NULL);
    const int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
    struct trace_entry entry;

    /* The kernel gives up for now after a million threads outside the scope. */
    while (stream && !feof(stream) && (!ferror(stream) || errno == EAGAIN || errno == EINTR)) {
        clearerr(stream);
        if (fread(&entry, TRACE_ENTRY_BYTES(0), 1, stream) == 1)
            sink->entry(sink->context, &entry, 0);
    }

    const bool whole =
        (stream && feof(stream)) || error_system(err, errno, "cannot list the threads");
    if (stream)
        fclose(stream);
    else if (fd >= 0)
        close(fd);
    bpf_link__destroy(link);
    return whole;
}

static void look_for(struct tracer *tracer, uint64_t task, uint64_t start_ns)
{
    run_on_cpu(bpf_of(tracer), -1, TRACE_LOOK_FOR, task, start_ns);
}

static void close_tracer(struct tracer *tracer)
{
    struct bpf_tracer *bpf = bpf_of(tracer);

    if (bpf->cpus)
        munmap(bpf->cpus, bpf->load.cpu_limit * sizeof *bpf->cpus);
    if (bpf->fill)
        munmap(bpf->fill, sizeof *bpf->fill);
    if (tracer->removals)
        munmap((void *)(uintptr_t)tracer->removals, sizeof *tracer->removals);
    process_ring_close(&bpf->processes);
    bpf_unload(&bpf->load);
    free(bpf);
}

static void *share_map(const struct bpf_tracer *bpf, const char *name, size_t size,
                       struct error *err)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_load_map_fd(&bpf->load, name), 0);

    if (memory != MAP_FAILED)
        return memory;
    error_system(err, errno, "cannot map the BPF program's memory");
    return NULL;
}

static bool prepare(struct bpf_tracer *bpf, const struct scope *scope, struct error *err)
{
    bpf->request_fd = bpf_load_program_fd(&bpf->load, "on_request");
    bpf->counters_fd = bpf_load_map_fd(&bpf->load, "counters");
    bpf->pages_fd = bpf_load_map_fd(&bpf->load, "pages");
    bpf->cpus = share_map(bpf, "cpus", bpf->load.cpu_limit * sizeof *bpf->cpus, err);
    bpf->fill = share_map(bpf, "fill", sizeof *bpf->fill, err);
    bpf->tracer.load = &bpf->load;
    bpf->tracer.removals = share_map(bpf, "removals", sizeof *bpf->tracer.removals, err);
    if (!bpf->cpus || !bpf->fill || !bpf->tracer.removals)
        return false;

    bpf->round = 1;
    bpf->width = TRACE_SLOTS;
    for (int cpu = 0; cpu < (int)MIN(bpf->load.cpu_limit, MAX_CPUS); cpu++) {
        if (!scope_has_cpu(scope, cpu))
            continue;
        cpuset_add(&bpf->watched, cpu);
        bpf->cpus[cpu].watched = true;
        bpf->cpus[cpu].round = bpf->round;
        bpf->cpus[cpu].width = bpf->width;
    }

    bpf->tracer.keeps_times = run_on_cpu(bpf, -1, TRACE_SET_CLOCK, 0, 0) > 0;

    const int result = run_on_cpu(bpf, -1, TRACE_INTRODUCE, 0, 0);
    return result == 0 || error_system(err, -result, "cannot run the BPF program");
}

static bool follow_cgroup(struct tracer *tracer, const struct scope *scope, struct error *err)
{
    const struct bpf_tracer *bpf = bpf_of(tracer);
    const uint64_t id = cgroup_id(scope->cgroup_directory);
    AUTO(file_close)
    int directory = open(scope->cgroup_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const uint32_t key = 0;
    const bool admitted =
        directory >= 0 &&
        bpf_map_update_elem(bpf_load_map_fd(&bpf->load, "cgroup"), &key, &directory, BPF_ANY) == 0;

    if (!admitted)
        error_system(err, errno, "cannot watch cgroup %s", scope->cgroup);
    CPUSET_FOR_EACH (cpu, &bpf->watched)
        bpf->cpus[cpu].scope_cgroup = id;
    return admitted;
}

/* The fork hook is already at work. Goes round again for what strangers forked meanwhile. */
static bool admit_descendants(const struct scope *scope, volatile uint8_t *members,
                              struct error *err)
{
    AUTO(vector_free) task_list tasks = {0};
    bool listed = true;
    bool found_more = true;

    for (int pass = 0; pass < 3 && listed && found_more; pass++) {
        found_more = false;
        listed = scope_list_tasks(scope, &tasks, err);
        VECTOR_FOR_EACH (task, &tasks) {
            found_more |= members[task->pid % TRACE_PID_LIMIT] != TRACE_MEMBER;
            members[task->pid % TRACE_PID_LIMIT] = TRACE_MEMBER;
        }
    }
    return listed;
}

static bool admit_members(struct bpf_tracer *bpf, const struct scope *scope, struct error *err)
{
    if (scope->kind == SCOPE_SYSTEM)
        return true;
    if (scope->kind == SCOPE_CGROUP)
        return follow_cgroup(&bpf->tracer, scope, err);

    uint8_t *members = share_map(bpf, "members", TRACE_PID_LIMIT, err);
    if (!members)
        return false;
    for (size_t i = 0; i < scope->id_count; i++)
        members[scope->ids[i] % TRACE_PID_LIMIT] =
            scope->kind == SCOPE_COMMAND ? TRACE_MEMBER_AFTER_EXEC : TRACE_MEMBER;

    const bool admitted = scope->kind != SCOPE_PROCESSES || admit_descendants(scope, members, err);
    munmap(members, TRACE_PID_LIMIT);
    return admitted;
}

static bool check_members(struct tracer *tracer, const struct scope *scope)
{
    struct bpf_tracer *bpf = bpf_of(tracer);
    const uint64_t before = bpf->misses;

    bpf->misses = bpf_load_misses(&bpf->load);
    if (bpf->misses == before)
        return true;

    uint8_t *members = scope->kind == SCOPE_THREADS
                           ? NULL
                           : share_map(bpf, "members", TRACE_PID_LIMIT, IGNORE_ERROR);
    if (members) {
        admit_descendants(scope, members, IGNORE_ERROR);
        munmap(members, TRACE_PID_LIMIT);
    }
    return false;
}

/* In doubt, yes: translating ids is only slower, while the wrong ids would match no thread. */
static bool in_pid_namespace(void)
{
    struct stat status;

    if (stat("/proc/self/ns/pid", &status) == 0)
        return status.st_ino != FIRST_PID_NAMESPACE_INODE;
    return errno != ENOENT || access("/proc/self/ns", F_OK) != 0;
}

/* No second may pass the budget, even one that also spends all that was saved up. */
static uint32_t price_of_reading(double budget)
{
    const double spendable_ns = (double)NS_PER_SECOND + TRACE_CREDIT_NS;

    return budget > 0 ? (uint32_t)(TRACE_PRICE_UNIT * spendable_ns / NS_PER_SECOND * 100 / budget)
                      : 0;
}

struct tracer *bpf_tracer_open(const struct scope *scope, double budget, struct error *err)
{
    static const enum trace_scope trace_scopes[] = {
        [SCOPE_SYSTEM] = TRACE_EVERYTHING, [SCOPE_PROCESSES] = TRACE_PROCESSES,
        [SCOPE_THREADS] = TRACE_THREADS,   [SCOPE_CGROUP] = TRACE_CGROUP,
        [SCOPE_COMMAND] = TRACE_PROCESSES,
    };
    static const struct tracer_ops ops = {
        attach_counter, arm_slots,  collect_round, follow_cgroup, read_processes,
        check_members,  set_timing, take_census,   look_for,      close_tracer};
    struct bpf_tracer *bpf = allocate_or_fail(sizeof *bpf, err);

    if (!bpf)
        return NULL;
    bpf->tracer = (struct tracer){&ops, .in_pid_namespace = in_pid_namespace()};
    bpf->load.settings.scope = trace_scopes[scope->kind];
    bpf->load.settings.price = price_of_reading(budget);
    bpf->load.settings.in_pid_namespace = bpf->tracer.in_pid_namespace;
    for (size_t i = 0; i < scope->name_count; i++)
        memcpy(bpf->load.settings.names[i], scope->names[i], strlen(scope->names[i]));
    if (!bpf_load(&bpf->load, err) || !prepare(bpf, scope, err) ||
        !process_ring_open(&bpf->processes, &bpf->load, err) ||
        !bpf_attach_hooks(&bpf->load, err) || !admit_members(bpf, scope, err)) {
        close_tracer(&bpf->tracer);
        return NULL;
    }
    /* Last, since a hook attached just after this one is removed waits for a grace period. */
    bpf->tracer.call_ns = bpf_time_a_call(&bpf->load);
    bpf->tracer.values_only = bpf->load.settings.values_only ? bpf->load.refusal : NULL;
    /* libbpf has read and freed megabytes of the kernel's types. */
    memory_give_back();
    return &bpf->tracer;
}

#else

struct tracer *bpf_tracer_open(UNUSED const struct scope *scope, UNUSED double budget,
                               struct error *err)
{
    error_fail(err, "this countertop was built without BPF");
    error_remedy(err, "install clang and libbpf, and build it again");
    return NULL;
}

#endif

bool access_try_bpf(struct error *err)
{
    struct tracer *tracer = bpf_tracer_open(&(struct scope){.kind = SCOPE_SYSTEM}, 0, err);

    if (tracer)
        tracer->ops->close(tracer);
    return tracer;
}
