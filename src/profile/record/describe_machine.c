#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "countertop/base/text.h"
#include "countertop/kernel/cpu_identity.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/sysfs.h"
#include "profile/perf_data/append.h"
#include "profile/record/describe.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#define HAVE_CPUID 1
#else
#define HAVE_CPUID 0
#endif

enum {
    MAX_PMUS = 800, /* what fits into one record */
    MAX_LINES_BEFORE_TEXT = 10000,
};

void describe_events(const struct sampling_plan *plan, struct buffer *out)
{
    for (size_t i = 0; i < plan->events.count; i++) {
        const union perf_attr attr = sampling_event_stored_attr(&plan->events.items[i]);

        append_attr(out, &attr, plan_id_of_event(i));
    }
    for (size_t i = 0; i < plan->events.count; i++)
        append_event_name(out, plan_id_of_event(i), plan->events.items[i].name);
}

void describe_sampling(const struct sampling_plan *plan, struct buffer *out)
{
    if (plan->unwinds)
        append_extra(out, EXTRA_STACK_COPY, "%" PRIu32, plan->stack_copy);
    if (plan->times_waits)
        append_extra(out, EXTRA_WAITS, "1");
}

#if HAVE_CPUID
static uint32_t subleaf_limit(uint32_t leaf)
{
    static const uint32_t indexed[] = {0x4,  0x7,        0xb,        0xd,       0xf,  0x10,
                                       0x12, 0x14,       0x17,       0x18,      0x1d, 0x1f,
                                       0x23, 0x8000001d, 0x80000020, 0x80000026};

    return ARRAY_FIND(known, indexed, *known == leaf) ? 16 : 1;
}

/* Leaves that are all zero are left out, and a subleaf that starts with zeros ends its leaf. */
static void append_cpuid_range(struct buffer *out, uint32_t base)
{
    const uint32_t highest = (uint32_t)__get_cpuid_max(base, NULL);

    for (uint32_t leaf = base; leaf <= MIN(highest, base + 0x3f); leaf++) {
        for (uint32_t subleaf = 0; subleaf < subleaf_limit(leaf); subleaf++) {
            unsigned eax, ebx, ecx, edx;

            __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
            if (!(eax | ebx | (subleaf ? 0 : ecx | edx)))
                break;
            append_extra(out, EXTRA_CPUID, "%08x.%02x %08x %08x %08x %08x", leaf, subleaf, eax, ebx,
                         ecx, edx);
        }
    }
}
#endif

static void append_extras(const struct sampling_plan *plan, const struct scope *scope,
                          const char *study, struct buffer *out)
{
    const size_t start = append_begin_extras(out);
    const struct build_id kernel = build_id_of_kernel();
    AUTO(buffer_free) struct buffer text = {0};
    int64_t line_size;

    scope_describe(scope, &text);
    append_extra(out, EXTRA_SCOPE, "%.4096s", buffer_text(&text));
    if (study)
        append_extra(out, EXTRA_STUDY, "%s", study);
    describe_sampling(plan, out);
    append_extra(out, EXTRA_PAGE_SIZE, "%ld", sysconf(_SC_PAGESIZE));
    if (sysfs_read_number(&line_size, SYSFS_CPUS "/cpu0/cache/index0/coherency_line_size"))
        append_extra(out, EXTRA_LINE_SIZE, "%" PRId64, line_size);
    if (kernel.size)
        append_extra(out, EXTRA_KERNEL_BUILD_ID, "%s", build_id_format(&kernel).text);
#if HAVE_CPUID
    append_cpuid_range(out, 0);
    append_cpuid_range(out, 0x80000000);
#endif
    append_end(out, start);
}

static void append_processor(struct buffer *out)
{
    const struct cpu_identity cpu = cpu_identity_read(-1);
    char id[sizeof cpu.id];

    append_text_feature(out, FEATURE_CPU_MODEL, *cpu.name ? cpu.name : cpu.id);

    /* On x86, perf spells it otherwise here than in mapfiles. */
    snprintf(id, sizeof id, "%s,%" PRIu32 ",%" PRIu32 ",%" PRIu32, cpu.vendor, cpu.family,
             cpu.model, cpu.stepping);
    append_text_feature(out, FEATURE_CPU_ID, cpu.architecture == CPU_X86 ? id : cpu.id);
}

static void append_cpu_count(const struct sampling_plan *plan, struct buffer *out)
{
    const size_t start = append_begin_feature(out, FEATURE_CPU_COUNT);
    struct cpuset present = plan->online;
    int limit = 0;

    machine_present_cpus(&present, IGNORE_ERROR);
    CPUSET_FOR_EACH (cpu, &present)
        limit = cpu + 1;
    append_u32(out, (uint32_t)limit);
    append_u32(out, (uint32_t)cpuset_count(&plan->online));
    append_end(out, start);
}

/* Type numbers change from boot to boot, so readers need the names of those in use. */
static void append_pmus(const struct sampling_plan *plan, struct buffer *out)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct name_list pmus = sysfs_list(&scratch, SYSFS_PMUS);
    AUTO(buffer_free) struct buffer entries = {0};
    uint32_t count = 0;

    for (size_t i = 0; i < pmus.count && count < MAX_PMUS; i++) {
        int64_t type;

        if (sysfs_read_number(&type, SYSFS_PMUS "/%s/type", pmus.names[i]) &&
            VECTOR_FIND(source, &plan->sources, source->config.type == type)) {
            append_u32(&entries, (uint32_t)type);
            append_string(&entries, pmus.names[i]);
            count++;
        }
    }
    if (count) {
        const size_t start = append_begin_feature(out, FEATURE_PMUS);

        append_u32(out, count);
        buffer_add(out, entries.data, entries.length);
        append_end(out, start);
    }
    out->failed |= entries.failed || scratch.failed;
}

/* It comes early in kallsyms, all of which would take the kernel long to print. 0 if hidden. */
static uint64_t find_kernel_start(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024];
    uint64_t start = 0;

    if (!symbols)
        return 0;
    for (int i = 0; i < MAX_LINES_BEFORE_TEXT && fgets(line, sizeof line, symbols); i++) {
        if (text_ends_with(line, " _text\n")) {
            start = strtoull(line, NULL, 16);
            break;
        }
    }
    fclose(symbols);
    return start;
}

void describe_machine(const struct sampling_plan *plan, const struct scope *scope,
                      const char *command_line, const char *study, struct buffer *out)
{
    struct utsname host = {0};

    append_extras(plan, scope, study, out);
    uname(&host);
    append_text_feature(out, FEATURE_HOST, host.nodename);
    append_text_feature(out, FEATURE_RELEASE, host.release);
    append_text_feature(out, FEATURE_ARCH, host.machine);
    append_cpu_count(plan, out);
    append_processor(out);
    append_pmus(plan, out);

    const size_t start = append_begin_feature(out, FEATURE_COMMAND_LINE);
    append_u32(out, 1);
    append_string(out, command_line);
    append_end(out, start);
}

void describe_kernel(struct buffer *out)
{
    const uint64_t kernel_start = find_kernel_start();

    if (kernel_start)
        append_kernel_mapping(out, kernel_start);
}
