/* The user-space half of syscalls.bpf.c. */
#include "countertop/kernel/syscall_counter.h"

#include "config.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "countertop/base/embedded.h"
#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "kernel/bpf/bpf_loader.h"

enum {
    LEAST_HALF_ENTRIES = 16 << 10,
    HALF_ENTRIES_PER_CPU = 4 << 10,
    MAX_HALF_ENTRIES = 512 << 10,
    /* The kernel walks a task again if its buffer overflows, and the time would be gone by then. */
    WALK_ENTRIES = 128,
    WRITER_WAIT_US = 50,
    WRITER_WAITS = 2000,
};

/* In the order of attaching: no call may be seen to begin before its end can be. */
enum program {
    ON_RETURN,
    ON_SIGNAL,
    ON_LAST_CALL,
    ON_CALL,
    FIND_SLEEPERS,
    CHARGE_OPEN_CALLS,
    PROGRAM_COUNT,
};

static const char *const program_names[PROGRAM_COUNT] = {
    "on_return", "on_signal", "on_last_call", "on_call", "find_sleepers", "charge_open_calls",
};

struct syscall_counter {
    struct bpf_object *object;
    struct bpf_link *links[PROGRAM_COUNT];
    struct syscall_sizes sizes;
    uint32_t cpu_limit;
    struct syscall_round *round; /* these three are shared with the program */
    struct syscall_cpu *cpus;
    struct syscall_entry *entries;
    uint64_t skipped_runs;
};

static struct bpf_map *map_of(const struct syscall_counter *counter, const char *name)
{
    return bpf_object__find_map_by_name(counter->object, name);
}

static struct bpf_program *program_of(const struct syscall_counter *counter, enum program program)
{
    return bpf_object__find_program_by_name(counter->object, program_names[program]);
}

static int configure(struct syscall_counter *counter, const struct bpf_load *tracer)
{
    static const char *const scope_maps[] = {"cpus", "members", "cgroup"};
    const uint32_t online = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    struct syscall_sizes *sizes = &counter->sizes;
    uint32_t hints = 1;
    int result = 0;

    counter->cpu_limit = tracer->cpu_limit;
    sizes->half_entries = MIN(LEAST_HALF_ENTRIES + online * HALF_ENTRIES_PER_CPU, MAX_HALF_ENTRIES);
    while (hints < 2 * sizes->half_entries)
        hints *= 2;
    sizes->index_mask = hints - 1;
    for (size_t i = 0; i < COUNT_OF(scope_maps); i++)
        result |= bpf_map__reuse_fd(map_of(counter, scope_maps[i]),
                                    bpf_load_map_fd(tracer, scope_maps[i]));
    return result | bpf_map__set_max_entries(map_of(counter, "writers"), counter->cpu_limit) |
           bpf_map__set_max_entries(map_of(counter, "entries"), 2 * sizes->half_entries) |
           bpf_map__set_max_entries(map_of(counter, "hints"), hints) |
           bpf_map__set_initial_value(map_of(counter, ".rodata.sizes"), sizes, sizeof *sizes) |
           bpf_map__set_initial_value(map_of(counter, ".rodata"), &tracer->settings,
                                      sizeof tracer->settings);
}

static size_t size_of(const struct bpf_map *map)
{
    return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

static void *share(const struct bpf_map *map)
{
    void *memory =
        mmap(NULL, size_of(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static void visit_entries(const struct syscall_entry *entries, size_t count, syscall_visitor *visit,
                          void *context)
{
    for (size_t i = 0; visit && i < count; i++)
        visit(context, &entries[i]);
}

/* Runs an iterator over every task. On failure errno says why. */
static bool walk(struct syscall_counter *counter, enum program program, syscall_visitor *visit,
                 void *context)
{
    AUTO(file_close) int fd = bpf_iter_create(bpf_link__fd(counter->links[program]));
    struct syscall_entry entries[WALK_ENTRIES];
    ssize_t got;

    if (fd < 0)
        return false;
    while ((got = read(fd, entries, sizeof entries)) > 0 || (got < 0 && errno == EAGAIN))
        visit_entries(entries, (size_t)MAX(got, 0) / sizeof *entries, visit, context);
    return got == 0;
}

/* On failure errno says why. */
static bool load(struct syscall_counter *counter, const struct bpf_load *tracer)
{
    const struct embedded_file *file = embedded_find("bpf/syscalls.o");
    const struct bpf_object_open_opts options = {.sz = sizeof options, .object_name = "countertop"};

    counter->object = bpf_object__open_mem(file->data, file->size, &options);
    if (!counter->object || configure(counter, tracer) != 0 ||
        bpf_object__load(counter->object) != 0 ||
        !(counter->round = share(map_of(counter, "rounds"))) ||
        !(counter->cpus = share(map_of(counter, "writers"))) ||
        !(counter->entries = share(map_of(counter, "entries"))))
        return false;
    counter->round->number = 1; /* a hint that was never set names round 0 */
    for (enum program program = 0; program < PROGRAM_COUNT; program++)
        if (!(counter->links[program] = bpf_program__attach(program_of(counter, program))))
            return false;
    return walk(counter, FIND_SLEEPERS, NULL, NULL);
}

struct syscall_counter *syscall_counter_open(struct tracer *tracer, struct error *err)
{
    struct syscall_counter *counter = allocate_or_fail(sizeof *counter, err);

    if (!counter || load(counter, tracer->load))
        return counter;
    error_system(err, errno, "the kernel rejects the program that counts system calls");
    if (!is_shortage(err->errnum))
        error_remedy(err, "it needs Linux 5.15 or later, with CONFIG_FTRACE_SYSCALLS");
    syscall_counter_close(counter);
    return NULL;
}

void syscall_counter_close(struct syscall_counter *counter)
{
    if (!counter)
        return;
    for (size_t program = PROGRAM_COUNT; program--;)
        bpf_link__destroy(counter->links[program]);
    if (counter->round)
        munmap(counter->round, size_of(map_of(counter, "rounds")));
    if (counter->cpus)
        munmap(counter->cpus, size_of(map_of(counter, "writers")));
    if (counter->entries)
        munmap(counter->entries, size_of(map_of(counter, "entries")));
    bpf_object__close(counter->object);
    free(counter);
}

/* A writer takes well under a microsecond, unless it has been preempted. */
static bool await_writers(const struct syscall_counter *counter)
{
    unsigned waits = 0;

    for (uint32_t cpu = 0; cpu < counter->cpu_limit; cpu++) {
        for (unsigned spins = 1; __atomic_load_n(&counter->cpus[cpu].writers, __ATOMIC_SEQ_CST);
             spins++) {
            if (spins % 1024)
                continue;
            if (++waits > WRITER_WAITS)
                return false;
            usleep(WRITER_WAIT_US);
        }
    }
    return true;
}

static bool ran_every_time(struct syscall_counter *counter)
{
    const uint64_t before = counter->skipped_runs;

    counter->skipped_runs = 0;
    for (enum program program = ON_RETURN; program <= ON_CALL; program++)
        counter->skipped_runs += bpf_skipped_runs(bpf_program__fd(program_of(counter, program)));
    return counter->skipped_runs == before;
}

bool syscall_counter_take_ended(struct syscall_counter *counter, syscall_visitor *visit,
                                void *context)
{
    const uint32_t round = counter->round->number;
    const size_t room = counter->sizes.half_entries;
    struct syscall_half *half = &counter->round->halves[round % 2];

    __atomic_store_n(&counter->round->number, round + (round == UINT32_MAX ? 3 : 1),
                     __ATOMIC_SEQ_CST);

    const bool whole = await_writers(counter) && !half->lost;
    visit_entries(&counter->entries[round % 2 * room], MIN(half->used, room), visit, context);
    *half = (struct syscall_half){0};
    return ran_every_time(counter) && whole;
}

bool syscall_counter_take_open(struct syscall_counter *counter, syscall_visitor *visit,
                               void *context)
{
    return walk(counter, CHARGE_OPEN_CALLS, visit, context);
}

#else

/* Without BPF there is no tracer, and so no counter to call the others on. */
struct syscall_counter *syscall_counter_open(UNUSED struct tracer *tracer, struct error *err)
{
    error_fail(err, "this countertop was built without BPF");
    return NULL;
}

void syscall_counter_close(UNUSED struct syscall_counter *counter)
{
}

bool syscall_counter_take_ended(struct syscall_counter *counter, syscall_visitor *visit,
                                void *context)
{
    return syscall_counter_take_open(counter, visit, context);
}

bool syscall_counter_take_open(UNUSED struct syscall_counter *counter,
                               UNUSED syscall_visitor *visit, UNUSED void *context)
{
    return false;
}

#endif
