#include "support/described_pmus.h"

#include <stdlib.h>

#include "countertop/base/macros.h"
#include "support/unit.h"

#define PMUS        "sys/bus/event_source/devices/"
#define TRACEPOINTS "sys/kernel/tracing/events/"

/* clang-format off */
#define CORE(pmu, type) \
    {PMUS pmu "/type", type "\n"}, \
    {PMUS pmu "/format/event", "config:0-7\n"}, \
    {PMUS pmu "/format/umask", "config:8-15\n"}, \
    {PMUS pmu "/format/edge", "config:18\n"}, \
    {PMUS pmu "/format/inv", "config:23\n"}, \
    {PMUS pmu "/format/cmask", "config:24-31\n"}, \
    {PMUS pmu "/format/offcore_rsp", "config1:0-63\n"}, \
    {PMUS pmu "/format/ldlat", "config1:0-15\n"}, \
    {PMUS pmu "/events/cpu-cycles", "event=0x3c\n"}

#define TOPDOWN(pmu) \
    {PMUS pmu "/events/slots", "event=0x00,umask=0x4\n"}, \
    {PMUS pmu "/events/topdown-retiring", "event=0x00,umask=0x80\n"}, \
    {PMUS pmu "/events/topdown-bad-spec", "event=0x00,umask=0x81\n"}

#define BOX(pmu, type) \
    {PMUS pmu "/type", type "\n"}, \
    {PMUS pmu "/cpumask", "0,2\n"}, \
    {PMUS pmu "/format/event", "config:0-7\n"}, \
    {PMUS pmu "/format/umask", "config:8-15,32-63\n"}, \
    {PMUS pmu "/events/clockticks", "event=0x01\n"}

#define X86(vendor, family, model, stepping) \
    {"proc/cpuinfo", "processor\t: 0\nvendor_id\t: " vendor "\ncpu family\t: " family \
                     "\nmodel\t\t: " model "\nmodel name\t: 9 Lives\nstepping\t: " stepping "\n\n"}

#define ARM_CPU(number, part) \
    "processor\t: " number "\nCPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: " part "\n\n"

#define ARM_PMU(pmu, type, cpus) \
    {PMUS pmu "/type", type "\n"}, \
    {PMUS pmu "/cpus", cpus "\n"}, \
    {PMUS pmu "/format/event", "config:0-15\n"}, \
    {PMUS pmu "/events/inst_retired", "event=0x0008\n"}
/* clang-format on */

static const char *describe(const struct tree_file *files, size_t count)
{
    const char *root = temp_tree(files, count);

    temp_write(root, "sys/devices/system/cpu/online", "0-3\n");
    temp_write(root, "sys/kernel/tracing/.keep", "");
    assert_int_equal(setenv("COUNTERTOP_ROOT", root, 1), 0);
    return root;
}

const char *describe_virtual_machine(void)
{
    static const struct tree_file files[] = {
        X86("AuthenticAMD", "25", "17", "1"),       {PMUS "msr/type", "9\n"},
        {PMUS "msr/format/event", "config:0-63\n"}, {PMUS "msr/events/tsc", "event=0x00\n"},
        {PMUS "msr/events/smi", "event=0x04\n"},
    };

    return describe(files, COUNT_OF(files));
}

const char *describe_server(void)
{
    static const struct tree_file files[] = {
        X86("GenuineIntel", "6", "143", "8"),
        CORE("cpu", "4"),
        TOPDOWN("cpu"),
        {PMUS "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n"},
        {PMUS "cpu/events/needy", "event=0x10,cmask=?\n"},
        {PMUS "cpu/events/misfit", "event=0x10,lost_term=1\n"},
        BOX("uncore_cha_0", "20"),
        BOX("uncore_cha_1", "21"),
        BOX("uncore_cha_10", "22"),
        BOX("uncore_imc_0", "30"),
        BOX("uncore_imc_free_running_0", "31"),
        {PMUS "power/type", "11\n"},
        {PMUS "power/cpumask", "0,2\n"},
        {PMUS "power/format/event", "config:0-7\n"},
        {PMUS "power/events/energy-pkg", "event=0x02\n"},
        {PMUS "power/events/energy-pkg.scale", "2.3283064365386962890625e-10\n"},
        {PMUS "power/events/energy-pkg.unit", "Joules\n"},
        {PMUS "power/events/energy-pkg.per-pkg", "1\n"},
        {PMUS "power/events/heat", "event=0x09\n"},
        {PMUS "power/events/heat.snapshot", "1\n"},
        {TRACEPOINTS "header_page", "field: u64 timestamp;\n"},
        {TRACEPOINTS "sched/enable", "0\n"},
        {TRACEPOINTS "sched/sched_switch/id", "301\n"},
        {TRACEPOINTS "sched/sched_wakeup/id", "302\n"},
        {TRACEPOINTS "other/sched_switch/id", "303\n"},
        {TRACEPOINTS "other/MixedCase/id", "304\n"},
        {TRACEPOINTS "other/without_id/format", "\n"},
    };

    return describe(files, COUNT_OF(files));
}

const char *describe_hybrid(void)
{
    static const struct tree_file files[] = {
        X86("GenuineIntel", "6", "151", "2"),
        CORE("cpu_core", "4"),
        TOPDOWN("cpu_core"),
        {PMUS "cpu_core/cpus", "0-1\n"},
        CORE("cpu_atom", "10"),
        {PMUS "cpu_atom/cpus", "2-3\n"},
        {PMUS "cpu_atom/events/topdown-retiring", "event=0xc2"},
    };

    return describe(files, COUNT_OF(files));
}

const char *describe_big_little(void)
{
    static const struct tree_file files[] = {
        {"proc/cpuinfo",
         ARM_CPU("0", "0xd03") ARM_CPU("1", "0xd03") ARM_CPU("2", "0xd08") ARM_CPU("3", "0xd08")},
        ARM_PMU("armv8_cortex_a53", "8", "0-1"),
        ARM_PMU("armv8_cortex_a72", "9", "2-3"),
    };

    return describe(files, COUNT_OF(files));
}

const char *describe_mainframe(void)
{
    static const struct tree_file files[] = {
        {"proc/cpuinfo", "vendor_id       : IBM/S390\n# processors    : 4\n"
                         "processor 0: version = 00,  identification = 0A1B2C,  machine = 3931\n"},
        {"proc/service_levels", "VM: z/VM Version 7.3\n"
                                "CPU-MF: Counter facility: version=3.7 authorization=0027\n"},
        {PMUS "cpum_cf/type", "8\n"},
        {PMUS "cpum_cf/format/event", "config:0-63\n"},
        {PMUS "cpum_cf/events/CPU_CYCLES", "event=0x0000\n"},
        {PMUS "cpum_cf/events/AES_FUNCTIONS", "event=0x004c\n"},
        {PMUS "pai_crypto/type", "9\n"},
        {PMUS "pai_crypto/format/event", "config:0-63\n"},
        {PMUS "pai_crypto/events/KM_AES_256", "event=0x1009\n"},
    };

    return describe(files, COUNT_OF(files));
}
