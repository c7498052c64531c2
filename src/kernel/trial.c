#include "countertop/kernel/trial.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "countertop/base/text.h"

enum {
    HIGHEST_PRECISION = 3,
    EXIT_POLL_US = 100,
    EXIT_POLLS = 10000, /* a debugger may hold on to a thread that has ended */
};

static int open_stopped(const struct trial *trial, const struct perf_config *config,
                        union perf_attr attr, struct perf_target target)
{
    perf_attr_update(&attr, config);
    attr.fields.disabled = true;
    return kernel_open_event(trial->kernel, config, attr, target);
}

static int open_once(const struct trial *trial)
{
    struct perf_target target = trial->target;

    if (trial->leader) {
        struct perf_config leader = *trial->leader;

        leader.exclude_kernel |= trial->config.exclude_kernel;
        target.group_fd = open_stopped(trial, &leader, perf_attr_from(&leader), target);
        if (target.group_fd < 0)
            return target.group_fd;
    }

    const int fd = open_stopped(trial, &trial->config, trial->attr, target);
    if (trial->leader)
        trial->kernel->close(target.group_fd);
    return fd;
}

/* 0, or the errno. */
static int try_once(const struct trial *trial)
{
    const int fd = open_once(trial);

    if (fd >= 0)
        trial->kernel->close(fd);
    return fd < 0 ? -fd : 0;
}

/* Without the kernel's share, an event that happens only there would read a false 0. */
static bool happens_in_user_mode(const struct perf_config *config)
{
    if (config->type != PERF_TYPE_SOFTWARE)
        return !perf_is_trace_event(config) || config->system_call;
    return config->config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
           config->config != PERF_COUNT_SW_CPU_MIGRATIONS &&
           config->config != PERF_COUNT_SW_CGROUP_SWITCHES;
}

static bool ask_for_less_privilege(struct trial *trial)
{
    struct perf_event_attr *attr = &trial->attr.fields;
    struct perf_config *config = &trial->config;

    if (config->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW) {
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
        return true;
    }
    /* Whole CPUs take more privilege than the kernel's share does. */
    if (trial->target.pid < 0 || config->exclude_user || config->exclude_kernel ||
        !happens_in_user_mode(config))
        return false;
    config->exclude_kernel = config->exclude_hv = true;
    attr->exclude_callchain_kernel = attr->sample_period != 0;
    return true;
}

/* Older kernels cannot aim a generic event at one of Arm's core types. Its architected number can.
 */
static bool use_architected_number(struct perf_config *config)
{
    static const uint8_t numbers[] = {
        [PERF_COUNT_HW_CPU_CYCLES] = 0x11,       [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0x04, [PERF_COUNT_HW_CACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
    };
    const uint32_t pmu_type = (uint32_t)(config->config >> 32);
    const uint32_t generic = (uint32_t)config->config;

    if (config->type != PERF_TYPE_HARDWARE || !pmu_type || generic >= COUNT_OF(numbers) ||
        !numbers[generic])
        return false;
    config->type = pmu_type;
    config->config = numbers[generic];
    return true;
}

static bool is_denial(int errnum)
{
    return errnum == EACCES || errnum == EPERM;
}

/* Gives up one thing. False if there is none left. */
static bool ask_for_less(struct trial *trial, int errnum)
{
    struct perf_event_attr *attr = &trial->attr.fields;
    struct perf_config *config = &trial->config;
    const char *pmu = trial->pmu ?: "";

    if (is_denial(errnum))
        return ask_for_less_privilege(trial);
    /* Linux 5.10 takes the core type for a part of the event's number. */
    if ((errnum == ENOENT || errnum == EINVAL) && text_after(pmu, "armv") &&
        use_architected_number(config))
        return true;
    if (errnum == EOPNOTSUPP && text_after(pmu, "apple_") && !config->exclude_guest &&
        !config->exclude_host)
        config->exclude_guest = true; /* it cannot count guests, and wants to be told not to */
    else if (config->precise_max && config->precise_ip)
        config->precise_ip--;
    else if (errnum == EINVAL && attr->task && attr->read_format >= PERF_FORMAT_GROUP << 1)
        attr->read_format &= (PERF_FORMAT_GROUP << 1) - 1; /* no count of losses before Linux 6.0 */
    else if (errnum == EINVAL && attr->build_id)
        attr->build_id = false; /* before Linux 5.12 */
    else
        return false;
    return true;
}

/* True if the event is refused only because of how it is sampled. */
static bool explain_sampling(const struct trial *refused, int errnum, struct error *why)
{
    struct trial other = *refused;

    if (!refused->attr.fields.sample_period || (errnum != EINVAL && errnum != EOPNOTSUPP))
        return false;
    /* As IBS does before Linux 6.2. */
    other.target.pid = -1;
    if (errnum == EINVAL && refused->target.pid == 0 && refused->target.group_fd < 0 &&
        try_once(&other) == 0) {
        error_fail(why, "its PMU samples whole CPUs here, and cannot follow a thread");
        error_remedy(why, "record it with -a or -C");
        return true;
    }
    other.target = refused->target;
    other.config.precise_ip = 0;
    other.attr = perf_attr_from(&other.config);
    if (try_once(&other) != 0)
        return false;
    if (refused->config.precise_ip) {
        error_fail(why, "its PMU cannot take precise samples of it here");
        error_remedy(why, "virtual machines seldom can; try it without the p modifier");
    } else {
        error_fail(why, "its PMU can count it, but cannot take samples");
    }
    return true;
}

static void explain(struct trial *trial, const struct trial *last, int errnum)
{
    trial->refusal =
        explain_sampling(last, errnum, &trial->why)
            ? REFUSAL_UNSUPPORTED
            : access_explain(trial->access, &trial->config, trial->target, errnum, &trial->why);
}

bool trial_works(struct trial *trial)
{
    const int errnum = try_once(trial);

    if (errnum)
        explain(trial, trial, errnum);
    return !errnum;
}

struct exiting_thread {
    const struct trial *trial;
    pid_t tid;
    int fd;
};

static void *count_own_exit(void *context)
{
    struct exiting_thread *thread = context;
    const struct perf_config bare = {PERF_TYPE_TRACEPOINT, .config = thread->trial->config.config};

    thread->tid = gettid();
    thread->fd = kernel_open_event(thread->trial->kernel, &bare, perf_attr_from(&bare),
                                   (struct perf_target){0, .cpu = -1, .group_fd = -1});
    return NULL;
}

/* Stable kernels that took the fix for sampling in do_exit() report an exit too late for the
 * thread's own counters. No version number tells which they are. */
static bool thread_sees_its_exit(const struct trial *trial)
{
    const struct kernel *kernel = trial->kernel;
    struct exiting_thread thread = {.trial = trial};
    pthread_t handle;
    uint64_t exits = 0;

    if (pthread_create(&handle, NULL, count_own_exit, &thread) != 0)
        return false;
    pthread_join(handle, NULL);
    if (thread.fd < 0)
        return false;
    /* The join returns before the exit is over. */
    for (int left = EXIT_POLLS; left && kernel->thread_exists((struct task_id){-1, thread.tid});
         left--)
        usleep(EXIT_POLL_US);
    kernel->read(thread.fd, &exits, sizeof exits);
    kernel->close(thread.fd);
    return exits;
}

/* Takes over the descriptor of an event that has opened. */
static int refuse_false_zero(struct trial *trial, int fd)
{
    trial->config.after_exit = trial->config.after_exit && !thread_sees_its_exit(trial);
    if (!trial->config.after_exit || trial->target.pid < 0 || trial->target.cgroup)
        return fd;
    trial->kernel->close(fd);
    trial->refusal = REFUSAL_UNSUPPORTED;
    error_fail(&trial->why, "this kernel stops a thread's counters before it reports the exit");
    error_remedy(&trial->why, "use the bpf engine, or watch whole CPUs with -a");
    return -EOPNOTSUPP;
}

int trial_open(struct trial *trial)
{
    struct trial less = *trial;

    if (less.config.precise_max && less.attr.fields.sample_period)
        less.config.precise_ip = HIGHEST_PRECISION;
    /* An event that counts guests would be refused, or would keep such a guest from starting. */
    if (trial->access->mediated_pmu && text_after(trial->pmu ?: "", "cpu"))
        less.config.exclude_guest |= !less.config.exclude_host;

    const int first = open_once(&less);
    int fd = first;

    while (fd < 0 && ask_for_less(&less, -fd))
        fd = open_once(&less);
    if (fd >= 0) {
        perf_attr_update(&less.attr, &less.config);
        *trial = less;
        return refuse_false_zero(trial, fd);
    }
    /* A PMU that does not know the fallback refuses it for the wrong reason. */
    if ((is_denial(-first) || first == -ENOENT) && (fd == -EINVAL || fd == -EOPNOTSUPP))
        fd = first;
    explain(trial, &less, -fd);
    return fd;
}
