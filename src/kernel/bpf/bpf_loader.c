#include "kernel/bpf/bpf_loader.h"

#include "config.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/base/embedded.h"
#include "countertop/kernel/access.h"

enum {
    /* Room for the entries of one round: 2 MiB, and more for each CPU, up to 64 MiB. */
    LEAST_HALF_PAGES = (2 << 20) / TRACE_PAGE_BYTES,
    HALF_PAGES_PER_CPU = (512 << 10) / TRACE_PAGE_BYTES,
    MAX_HALF_PAGES = (64 << 20) / TRACE_PAGE_BYTES,
    HINTS_PER_PAGE = 256,
    TIMED_BATCHES = 8,
    CALLS_IN_BATCH = 16,
};

static const char *const hooks[BPF_HOOK_COUNT] = {"on_switch", "on_move",     "on_removal",
                                                  "on_fork",   "on_exec",     "on_exit",
                                                  "on_rename", "report_fork", "report_exec"};

static bool has_members(const struct trace_settings *settings)
{
    return settings->scope == TRACE_PROCESSES || settings->scope == TRACE_THREADS;
}

static bool needs_hook(const struct trace_settings *settings, size_t hook)
{
    const bool needed[BPF_HOOK_COUNT] = {true,
                                         true,
                                         true,
                                         has_members(settings),
                                         settings->scope == TRACE_PROCESSES,
                                         settings->in_pid_namespace,
                                         settings->names[0][0],
                                         true,
                                         true};

    return needed[hook];
}

/* libbpf's callback has no context. */
static _Thread_local char verifier_reason[160];

/* The verifier's log ends with its reason, and then a line of statistics. */
static void keep_verifier_reason(const char *message)
{
    const char *end = strstr(message, "PROG LOAD LOG") ? strstr(message, "\nprocessed ") : NULL;
    const char *start = end ? memrchr(message, '\n', (size_t)(end - message)) : NULL;

    if (start)
        snprintf(verifier_reason, sizeof verifier_reason, "%.*s", (int)(end - start - 1),
                 start + 1);
}

/* Its messages would wreck the screen. The variable is for whoever works on the program. */
static PRINTF_LIKE(2, 0) int take_message(enum libbpf_print_level level, const char *format,
                                          va_list arguments)
{
    AUTO(buffer_free) struct buffer message = {0};

    if (level != LIBBPF_WARN)
        return 0;
    buffer_vprintf(&message, format, arguments);
    keep_verifier_reason(buffer_text(&message));
    if (secure_getenv("COUNTERTOP_DEBUG_BPF"))
        fputs(buffer_text(&message), stderr);
    return 0;
}

static void explain_rejection(int errnum, struct error *err)
{
    if (access_blame_lockdown(err, "BPF tracing"))
        return;
    if (*verifier_reason)
        error_fail(err, "the kernel's verifier rejects the BPF program: %s", verifier_reason);
    else
        error_system(err, errnum, "the kernel rejects the BPF program");
    error_remedy(err, "it needs Linux 5.12 (5.18 on arm64) or later, with CONFIG_DEBUG_INFO_BTF%s",
                 *verifier_reason ? "; if this is one, try another release of it" : "");
}

static bool explain(int errnum, struct error *err)
{
    const struct access access = access_read();

    if ((errnum == EPERM || errnum == EACCES) && !access.sys_admin &&
        !(access.bpf && access.perfmon)) {
        error_fail(err, "BPF needs privilege");
        error_remedy(err, "use sudo, or CAP_BPF with CAP_PERFMON");
    } else if (errnum == EPERM || errnum == ENOSYS) {
        error_system(err, errnum, "the kernel forbids BPF");
        error_remedy(err, "look for a seccomp filter, lockdown or a security module");
    } else if (is_shortage(errnum)) {
        error_system(err, errnum, "cannot load the BPF program");
    } else {
        explain_rejection(errnum, err);
    }
    err->errnum = errnum;
    return false;
}

static int resize(struct bpf_object *object, const char *name, uint32_t entries)
{
    return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), entries);
}

/* A power of two: 128 KiB for each CPU, from 512 KiB to 16 MiB. */
static uint32_t process_ring_size(uint32_t cpus)
{
    uint32_t size = 512 << 10;

    while (size < 16 << 20 && size >> 17 < cpus)
        size *= 2;
    return size;
}

static int configure(struct bpf_load *load)
{
    struct trace_settings *settings = &load->settings;
    const uint32_t online = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    uint32_t hints = 1;

    settings->half_pages = MIN(LEAST_HALF_PAGES + online * HALF_PAGES_PER_CPU, MAX_HALF_PAGES);
    while (hints < settings->half_pages * HINTS_PER_PAGE)
        hints *= 2;
    settings->index_mask = hints - 1;

    for (size_t hook = 0; hook < BPF_HOOK_COUNT; hook++)
        bpf_program__set_autoload(bpf_object__find_program_by_name(load->object, hooks[hook]),
                                  needs_hook(settings, hook));
    return resize(load->object, "cpus", load->cpu_limit) |
           resize(load->object, "counters", load->cpu_limit * TRACE_SLOTS) |
           resize(load->object, "pages", 2 * settings->half_pages) |
           resize(load->object, "index", hints) |
           resize(load->object, "process_ring", process_ring_size(online)) |
           resize(load->object, "members",
                  has_members(settings) ? TRACE_PID_LIMIT / TRACE_MEMBER_ROW : 1) |
           bpf_map__set_initial_value(bpf_object__find_map_by_name(load->object, ".rodata"),
                                      settings, sizeof *settings);
}

bool bpf_load(struct bpf_load *load, struct error *err)
{
    const struct embedded_file *file = embedded_find("bpf/tracer.o");
    const struct bpf_object_open_opts options = {.sz = sizeof options, .object_name = "countertop"};

    *verifier_reason = '\0';
    libbpf_set_print(take_message);
    /* Before 1.0, libbpf otherwise returns its errors as pointers. */
    libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);

    const int possible = libbpf_num_possible_cpus();
    if (possible < 0)
        return explain(-possible, err);
    load->cpu_limit = (uint32_t)possible;
    load->object = bpf_object__open_mem(file->data, file->size, &options);
    if (!load->object)
        return explain(errno, err);
    if (configure(load) != 0)
        return explain(EINVAL, err);

    const int result = bpf_object__load(load->object);
    /* Debian's 6.12.122, for one, offers this helper to no program. */
    if (result != 0 && !load->settings.values_only &&
        strstr(verifier_reason, "bpf_perf_event_read_value")) {
        bpf_object__close(load->object);
        load->settings.values_only = true;
        snprintf(load->refusal, sizeof load->refusal, "%s", verifier_reason);
        return bpf_load(load, err);
    }
    return result == 0 || explain(-result, err);
}

bool bpf_attach_hooks(struct bpf_load *load, struct error *err)
{
    for (size_t hook = 0; hook < BPF_HOOK_COUNT; hook++) {
        if (!needs_hook(&load->settings, hook))
            continue;
        load->links[hook] =
            bpf_program__attach(bpf_object__find_program_by_name(load->object, hooks[hook]));
        if (!load->links[hook])
            return explain(errno, err);
    }
    return true;
}

void bpf_unload(struct bpf_load *load)
{
    for (size_t hook = 0; hook < BPF_HOOK_COUNT; hook++)
        bpf_link__destroy(load->links[hook]);
    bpf_object__close(load->object);
}

/* Waiting for ourselves fails at once, but passes the tracepoint. */
static uint64_t time_fastest_batch(void)
{
    const pid_t self = getpid();
    uint64_t fastest_ns = UINT64_MAX;

    for (int batch = 0; batch < TIMED_BATCHES; batch++) {
        const uint64_t began_ns = clock_monotonic_ns();

        for (int call = 0; call < CALLS_IN_BATCH; call++)
            waitpid(self, NULL, WNOHANG);

        const uint64_t took_ns = clock_monotonic_ns() - began_ns;
        fastest_ns = MIN(fastest_ns, took_ns);
    }
    return fastest_ns;
}

uint64_t bpf_time_a_call(const struct bpf_load *load)
{
    const uint64_t bare_ns = time_fastest_batch();
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(load->object, "do_nothing"));
    const uint64_t hooked_ns = link ? time_fastest_batch() : 0;

    bpf_link__destroy(link);
    return (MAX(hooked_ns, bare_ns) - bare_ns) / CALLS_IN_BATCH;
}

uint64_t bpf_skipped_runs(int program_fd)
{
    struct bpf_prog_info info;
    uint32_t size = sizeof info;

    memset(&info, 0, sizeof info);
    return program_fd >= 0 && bpf_obj_get_info_by_fd(program_fd, &info, &size) == 0
               ? info.recursion_misses
               : 0;
}

uint64_t bpf_load_misses(const struct bpf_load *load)
{
    static const char *const keepers[] = {"on_fork", "on_exec", "on_exit", "on_rename"};
    uint64_t misses = 0;

    for (size_t i = 0; has_members(&load->settings) && i < COUNT_OF(keepers); i++)
        misses += bpf_skipped_runs(bpf_load_program_fd(load, keepers[i]));
    return misses;
}

int bpf_load_map_fd(const struct bpf_load *load, const char *name)
{
    return bpf_object__find_map_fd_by_name(load->object, name);
}

int bpf_load_program_fd(const struct bpf_load *load, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(load->object, name));
}

#endif
