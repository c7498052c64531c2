/* What doctor looks at. Where it can, a check tries the thing itself rather than reasoning. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "app/choose.h"
#include "app/subcommands/doctor.h"
#include "config.h"
#include "countertop/base/macros.h"
#include "countertop/kernel/cpu_identity.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/pmu.h"
#include "countertop/kernel/procfs.h"
#include "countertop/kernel/sysfs.h"
#include "countertop/kernel/tracefs.h"
#include "countertop/kernel/trial.h"

enum {
    USUAL_FILES_PER_CPU = 16, /* the default set, with its groups' leaders and room to add to it */
    OTHER_FILES = 64,
    USUAL_RING_KIB = 516,
};

static PRINTF_LIKE(3, 4) void find(struct finding *finding, enum finding_verdict verdict,
                                   const char *format, ...)
{
    finding->verdict = verdict;
    FORWARD_FORMAT(format, buffer_vprintf, &finding->text);
}

static void find_error(struct finding *finding, enum finding_verdict verdict,
                       const struct error *err)
{
    find(finding, verdict, "%s", err->cause);
    buffer_puts(&finding->fix, err->remedy);
}

static struct cpuset online_cpus(void)
{
    struct cpuset online = {0};

    machine_online_cpus(&online, IGNORE_ERROR);
    return online;
}

static bool try_event(const struct access *access, struct perf_config config,
                      struct perf_target target, struct error *why)
{
    struct trial trial = {&linux_kernel, access, .target = target, .config = config};

    trial.target.group_fd = -1;

    const bool works = trial_works(&trial);
    *why = trial.why;
    return works;
}

struct examination doctor_examine(void)
{
    struct examination examination = {.access = access_read()};
    const struct perf_config clock = {.type = PERF_TYPE_SOFTWARE,
                                      .config = PERF_COUNT_SW_CPU_CLOCK};

    examination.counts_own_threads = !examination.access.closed_errno;
    examination.counts_cpus = try_event(
        &examination.access, clock, (struct perf_target){.pid = -1, .cpu = MAX(sched_getcpu(), 0)},
        &examination.why_no_cpus);
    examination.bpf_loads = access_try_bpf(&examination.why_no_bpf);
    return examination;
}

static void check_machine(const struct examination *examination, struct finding *finding)
{
    const struct cpuset online = online_cpus();
    const struct cpu_identity cpu = cpu_identity_read(-1);
    struct utsname system = {0};

    uname(&system);
    find(finding, VERDICT_OK, "Linux %s on %s, %s%s%zu CPU%s online", system.release,
         system.machine, cpu.id, *cpu.id ? ", " : "", cpuset_count(&online),
         cpuset_count(&online) == 1 ? "" : "s");
    if (*sysfs_root())
        find(finding, VERDICT_NOTE, ", as described under %s", sysfs_root());
    if (!examination->access.has_perf) {
        find(finding, VERDICT_NO, "; the kernel was built without perf events");
        buffer_puts(&finding->fix, "boot one with CONFIG_PERF_EVENTS");
    }
}

static void check_virtualisation(const struct examination *examination, struct finding *finding)
{
    const bool container = access("/.dockerenv", F_OK) == 0 ||
                           access("/run/.containerenv", F_OK) == 0 ||
                           access("/run/systemd/container", F_OK) == 0;

    if (!examination->access.virtual_machine)
        find(finding, VERDICT_OK, "no hypervisor was found");
    else if (examination->access.has_core_pmu)
        find(finding, VERDICT_NOTE, "a virtual machine with a PMU, which may lack some events");
    else
        find(finding, VERDICT_NOTE, "a virtual machine, which has not been given a PMU");
    if (container)
        find(finding, VERDICT_NOTE, "; in a container, where sysctls are the host's to set");
}

/* Boxes such as uncore_cha_0 and uncore_cha_1 are named once. */
static size_t list_pmus(struct buffer *out, bool shared)
{
    AUTO(pmu_table_free) struct pmu_table table = {0};
    const char *last = "";
    size_t count = 0;

    pmu_table_refresh(&table);
    for (struct pmu *pmu = pmu_next(&table, "*", NULL); pmu; pmu = pmu_next(&table, "*", pmu)) {
        const size_t length = shared ? pmu_family_length(pmu->name) : strlen(pmu->name);

        if (!(shared ? pmu->shared : pmu->core) ||
            (shared && length == pmu_family_length(last) && strncmp(pmu->name, last, length) == 0))
            continue;
        buffer_printf(out, "%s%.*s", count++ ? ", " : "", (int)length, pmu->name);
        last = pmu->name;
    }
    return count;
}

static void check_pmu(const struct examination *examination, struct finding *finding)
{
    const struct access *access = &examination->access;
    const bool user_only = !examination->counts_cpus;
    const struct perf_config cycles = {.type = PERF_TYPE_HARDWARE,
                                       .config = PERF_COUNT_HW_CPU_CYCLES,
                                       .exclude_kernel = user_only,
                                       .exclude_hv = user_only,
                                       .exclude_guest = access->mediated_pmu};
    struct error why;

    if (!access->has_core_pmu) {
        find(finding, VERDICT_NO,
             "there is none, so only software events and tracepoints count. "
             "Root will not help");
        buffer_puts(&finding->fix,
                    access->virtual_machine
                        ? "have the hypervisor pass one on (QEMU: -cpu host,pmu=on), or choose an "
                          "instance type that has one"
                        : "a newer kernel may know this processor: see dmesg | grep -i pmu");
        return;
    }
    list_pmus(&finding->text, false);
    if (try_event(access, cycles, (struct perf_target){.cpu = -1}, &why)) {
        find(finding, VERDICT_OK, ", which counts cycles%s",
             access->mediated_pmu ? ", but not those of guests, since KVM hands it over to them"
                                  : "");
    } else {
        find(finding, VERDICT_LIMITED, ", but cycles cannot be counted: ");
        find_error(finding, VERDICT_LIMITED, &why);
    }
}

static void check_shared_pmus(const struct examination *examination, struct finding *finding)
{
    if (!list_pmus(&finding->text, true))
        find(finding, VERDICT_NOTE, "none, so no power or memory traffic");
    else if (!examination->counts_cpus)
        find(finding, VERDICT_LIMITED, "; they need the right to count whole CPUs");
}

static void check_paranoia(const struct examination *examination, struct finding *finding)
{
    const int level = examination->access.paranoid;

    if (examination->counts_cpus) {
        find(finding, VERDICT_OK, "perf_event_paranoid is %d, and this process may count every CPU",
             level);
        return;
    }
    find_error(finding, examination->counts_own_threads ? VERDICT_LIMITED : VERDICT_NO,
               &examination->why_no_cpus);
    if (examination->counts_own_threads)
        find(finding, VERDICT_LIMITED, "; your own processes can be counted%s",
             level > 1 ? ", in user mode" : "");
}

static void check_capabilities(const struct examination *examination, struct finding *finding)
{
    const struct access *access = &examination->access;
    const bool needs_admin = access->closed_errno == EACCES && access->paranoid > 2;
    char program[PATH_MAX] = "";

    if (access->sys_admin || (access->perfmon && access->bpf && !needs_admin)) {
        find(finding, VERDICT_OK,
             access->sys_admin ? "CAP_SYS_ADMIN, which covers everything"
                               : "CAP_PERFMON and CAP_BPF");
        return;
    }
    if (needs_admin) {
        find(finding, VERDICT_NO, "no CAP_SYS_ADMIN, and at this paranoid level no other helps");
        buffer_puts(&finding->fix, "use sudo");
        return;
    }
    find(finding, VERDICT_LIMITED, "%s%s%s", access->perfmon ? "" : "no CAP_PERFMON",
         access->perfmon || access->bpf ? "" : ", ", access->bpf ? "" : "no CAP_BPF");
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        strcpy(program, "countertop");
    buffer_printf(&finding->fix,
                  "use sudo, or for everyone who may run this file: sudo setcap "
                  "cap_perfmon,cap_bpf=ep %s",
                  program);
}

static void check_bpf(const struct examination *examination, struct finding *finding)
{
    if (examination->bpf_loads)
        find(finding, VERDICT_OK, "the program that counts by thread loads");
    else
        find_error(finding, VERDICT_NO, &examination->why_no_bpf);
}

static void check_tracefs(UNUSED const struct examination *examination, struct finding *finding)
{
    struct tracefs tracefs;
    struct error why;
    uint64_t id;

    if (!tracefs_open(&tracefs, &why)) {
        find_error(finding, VERDICT_NO, &why);
    } else if (!tracefs_id(&tracefs, (struct tracepoint){"sched", "sched_switch"}, &id)) {
        find(finding, VERDICT_NO, "mounted, but this user cannot read the tracepoints' ids");
        buffer_puts(&finding->fix, "use sudo");
    } else if (tracefs.mount >= 0) {
        find(finding, VERDICT_OK, "not mounted, so it is read through a private mount");
    } else {
        find(finding, VERDICT_OK, "mounted and readable");
    }
    tracefs_close(&tracefs);
}

static void check_watchdog(const struct examination *examination, struct finding *finding)
{
    if (!examination->access.nmi_watchdog) {
        find(finding, VERDICT_OK, "off");
    } else if (!examination->access.has_core_pmu) {
        find(finding, VERDICT_OK, "on, but there are no hardware counters for it to take");
    } else {
        find(finding, VERDICT_LIMITED, "on, and it holds one hardware counter of each CPU");
        buffer_puts(&finding->fix, "sudo sysctl kernel.nmi_watchdog=0 while you measure");
    }
}

static void check_open_files(const struct examination *examination, struct finding *finding)
{
    const struct cpuset online = online_cpus();
    const size_t cpus = MAX(cpuset_count(&online), 1);
    const uint64_t usual = cpus * USUAL_FILES_PER_CPU + OTHER_FILES;
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);

    const uint64_t most = MAX(limit.rlim_max, examination->access.descriptor_limit);
    find(finding, most >= usual ? VERDICT_OK : VERDICT_LIMITED,
         "the limit is %" PRIu64 " open files, and each event takes one on each CPU", most);
    if (most < usual)
        buffer_printf(&finding->fix,
                      "raise the hard limit to %" PRIu64 " or more: ulimit -Hn as root, "
                      "or nofile in /etc/security/limits.conf",
                      usual);
}

static void check_sampling(const struct examination *examination, struct finding *finding)
{
    const long ring_kib = procfs_setting("kernel/perf_event_mlock_kb", 0);

    if (!examination->counts_own_threads) {
        find(finding, VERDICT_NO, "record needs perf events");
        return;
    }
    find(finding, VERDICT_OK, "at most %ld samples a second; a user may lock %ld KiB for each CPU",
         procfs_setting("kernel/perf_event_max_sample_rate", 0), ring_kib);
    if (ring_kib < USUAL_RING_KIB && !examination->access.sys_admin) {
        finding->verdict = VERDICT_LIMITED;
        buffer_printf(&finding->fix, "sudo sysctl kernel.perf_event_mlock_kb=%d", USUAL_RING_KIB);
    }
}

static void check_libpfm(const struct examination *examination, struct finding *finding)
{
    (void)examination;
#if HAVE_LIBPFM
    find(finding, VERDICT_OK, "built in, for the vendors' event names");
#else
    find(finding, VERDICT_LIMITED, "not built in, so the vendors' event names are unknown");
    buffer_puts(&finding->fix, "give --event-list, or install libpfm4 and build again");
#endif
}

static bool has_core_pmu(void)
{
    AUTO(pmu_table_free) struct pmu_table pmus = {0};
    return pmu_count(&pmus, "cpu");
}

static void check_top_down(UNUSED const struct examination *examination, struct finding *finding)
{
    const struct cpu_identity cpu = cpu_identity_read(-1);
    AUTO(selection_free) struct selection tree = {0};
    struct error why;
    struct resolver *resolver = resolver_open(NULL, &why);

    if (!resolver || !choose_tree("", &(struct options){0}, resolver, &tree, &why)) {
        find_error(finding, VERDICT_NO, &why);
    } else {
        const bool has_two = tree.metrics.count && tree.metrics.items[0].label.node.expandable;

        find(finding, VERDICT_OK, "%s built in", has_two ? "levels 1 and 2 are" : "level 1 is");
    }
    if (strcmp(cpu.vendor, "GenuineIntel") == 0 && has_core_pmu())
        buffer_printf(&finding->text,
                      ". For every level, git clone https://github.com/intel/perfmon and give "
                      "--event-list perfmon: "
                      "its mapfile.csv names the metrics file for %s-%" PRIu32 "-%" PRIX32,
                      cpu.vendor, cpu.family, cpu.model);
    else if (has_core_pmu())
        buffer_printf(
            &finding->text,
            ". For the vendor's other metrics, give --event-list the directory "
            "tools/perf/pmu-events/arch of Linux's source: its mapfile.csv names the files for %s",
            *cpu.id ? cpu.id : "this CPU");
    resolver_close(resolver);
}

static void check_engine(const struct examination *examination, struct finding *finding)
{
    if (examination->bpf_loads && examination->counts_cpus)
        find(finding, VERDICT_OK, "bpf: every thread is counted, however short its life");
    else if (examination->counts_own_threads)
        find(finding, VERDICT_LIMITED,
             "tasks: %s threads are found by scanning, so short ones are missed",
             examination->access.perfmon || examination->access.sys_admin ? "the" : "your own");
    else
        find(finding, VERDICT_LIMITED,
             "proc: only %%CPU, page faults and context switches, from /proc");
}

const struct check doctor_checks[] = {
    {"machine", check_machine},
    {"virtualisation", check_virtualisation},
    {"hardware PMU", check_pmu},
    {"uncore PMUs", check_shared_pmus},
    {"paranoid level", check_paranoia},
    {"capabilities", check_capabilities},
    {"BPF", check_bpf},
    {"tracefs", check_tracefs},
    {"NMI watchdog", check_watchdog},
    {"file limit", check_open_files},
    {"sample limits", check_sampling},
    {"libpfm4", check_libpfm},
    {"top-down", check_top_down},
    {"thread engine", check_engine},
};

const size_t doctor_check_count = COUNT_OF(doctor_checks);
