"""Intel's own metric files, against their formulas as Python works them out. VERBOSE=1 prints the counts."""

import json
import os
import random
import re

import harness
import scripted_counts as scripted
import set_machines as machines

PERFMON = harness.SHARED_DATA / "intel-perfmon"
TSC_HZ, BOXES = 2e9, 2
KERNEL_NAMES = "RETIRING BAD_SPECULATION FRONTEND_BOUND BACKEND_BOUND HEAVY_OPERATIONS BRANCH_MISPREDICTS " \
    "FETCH_LATENCY MEMORY_BOUND".split()
ARCHITECTED = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c,
               "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c, "TOPDOWN.SLOTS": 0x400}
ARCHITECTED |= {f"PERF_METRICS.{name}": 0x8000 + 0x100 * i for i, name in enumerate(KERNEL_NAMES)}
ENERGY = {"FREERUN_PKG_ENERGY_STATUS": (2, 61e-6), "UNC_PKG_ENERGY_STATUS": (2, 61e-6),
          "FREERUN_DRAM_ENERGY_STATUS": (3, 15.6e-6)}
UNITS = {"UPI LL": "upi", "NCU": "clock"}
BOX = {"event": "config2:0-7", "umask": "config2:8-15,32-63", "cmask": "config2:24-31", "edge": "config2:18"}
IIO = BOX | {"umask": "config2:8-15", "ch_mask": "config2:36-47", "fc_mask": "config2:48-50"}


def count_of(pmu, select, extra):
    return random.Random(f"{pmu.rstrip('_0123456789')} {select} {extra}").randrange(10**8, 10**9)


def describe(model, core_pmu, smt):
    files = scripted.x86("GenuineIntel", 6, model, smt)
    cpus = ",".join(map(str, machines.real_cpus()))
    for name in {core_pmu, core_pmu.replace("core", "atom")}:
        files |= scripted.core(name, scripted.slots_aliases(8) if name == core_pmu else {}, cpus=cpus)
    first = min(os.sched_getaffinity(0))
    for unit in "cha imc iio upi pcu arb clock m2m irp".split():
        for box in range(1 if unit == "clock" else BOXES):
            name = "uncore_clock" if unit == "clock" else f"uncore_{unit}_{box}"
            files |= machines.pmu(name, machines.SOFTWARE, IIO if unit == "iio" else BOX, cpumask=first)
    energy = {"energy-pkg": "event=2", "energy-ram": "event=3",
              "energy-pkg.scale": 2**-32, "energy-ram.scale": 2**-32}
    files |= machines.pmu("power", machines.SOFTWARE, BOX, energy, cpumask=first)
    return harness.tree(files | machines.pmu("msr", machines.SOFTWARE, BOX, {"tsc": "event=0"}))


def event_count(written, events, core_pmu):
    name, *options = written.split(":")
    if name == "TSC":
        return count_of("msr", 0, 0)
    if name in ENERGY:
        return count_of("power", ENERGY[name][0], 0) * 2**-32 / ENERGY[name][1]
    entry = events.get(name, {})

    def field(key):
        return int(entry.get(key, "0").split(",")[0], 0)

    select = ARCHITECTED.get(name) or (
        field("EventCode") | field("UMask") << 8 | field("EdgeDetect") << 18 | field("AnyThread") << 21
        | field("Invert") << 23 | field("CounterMask") << 24
        | (field("PortMask") << 36 | field("FCMask") << 48 or field("UMaskExt") << 32))
    select = 0xff if entry.get("Counter") == "FIXED" else select
    extra = field("MSRValue") | (field("FILTER_VALUE") << 32 if entry.get("Filter") == "Filter1" else 0)
    for option in options:
        if match := re.fullmatch(r"([ceu])(\d+|0x\w+)", option):
            shift, width = {"c": (24, 0xff), "e": (18, 1), "u": (8, 0xff)}[match[1]]
            select = select & ~(width << shift) | int(match[2], 0) << shift
        elif "=" in option:
            extra = int(option.split("=")[1], 0) << (32 if option.startswith("filter1") else 0)
    if "Unit" not in entry:
        return count_of(core_pmu, select, extra)
    unit = UNITS.get(entry["Unit"], entry["Unit"].lower())
    boxes = 1 if "one_unit" in options or unit == "clock" else BOXES
    return count_of(f"uncore_{unit}", select, extra) * boxes


def work_out(metric, events, core_pmu, smt):
    constants = {"HYPERTHREADING_ON": smt, "THREADS_PER_CORE": 1 + smt, "SOCKET_COUNT": 1, "20": 20,
                 "CHAS_PER_SOCKET": BOXES, "CORES_PER_SOCKET": BOXES,
                 "DURATIONTIMEINMILLISECONDS": 1000 * scripted.SECONDS,
                 "SYSTEM_TSC_FREQ": TSC_HZ * (scripted.SECONDS if metric["Category"] == "TMA" else 1),
                 "system.sockets[0].cpus.count * system.socket_count": len(machines.real_cpus())}
    names = {"DURATIONTIMEINSECONDS": scripted.SECONDS}
    names |= {constant["Alias"]: constants[constant["Name"]] for constant in metric["Constants"]}
    names |= {event["Alias"]: event_count(event["Name"], events, core_pmu) for event in metric["Events"]}
    try:
        return eval(metric["Formula"], {"__builtins__": {"min": min, "max": max}}, names)
    except ZeroDivisionError:
        return None


@harness.needs_root
@harness.needs_shared_data("intel-perfmon")
class IntelMetrics(harness.TestCase):
    def check(self, directory, model, core_pmu, smt, refused):
        (path,) = (PERFMON / directory).glob("metrics/*.json")
        metrics = {metric["MetricName"]: metric for metric in json.loads(path.read_text())["Metrics"]}
        events = {entry["EventName"]: entry for file in (PERFMON / directory).glob("events/*.json")
                  if "mont_" not in file.name for entry in json.loads(file.read_text())["Events"]}
        root = describe(model, core_pmu, smt)
        args = "--event-list", path, "--define", f"system_tsc_freq={TSC_HZ}", "-e", "dummy"
        for name, reason in refused.items():
            self.assertIn(reason,
                          " ".join(harness.run("list", name, "--event-list", path, root=root).stdout.split()))
        wanted = {name: work_out(metric, events, core_pmu, smt)
                  for name, metric in metrics.items() if name not in refused}
        run = scripted.Run(root, *args, "-m", ",".join(wanted))
        got = run.row(count_of)["metrics"]
        wrong = {name: (got[name], value) for name, value in wanted.items()
                 if got[name] != value and (None in (got[name], value)
                                            or abs(got[name] - value) > 1e-9 * max(1, abs(value)))}
        self.assertEqual(wrong, {})
        for name in wanted:
            self.assertEqual(run.formulas[name].get("parent"), metrics[name].get("ParentCategory"), name)
        if os.environ.get("VERBOSE"):
            print(directory, len(metrics), "metrics,", len(wanted), "equal,",
                  sum("level" in formula for formula in run.formulas.values()), "nodes")

    def test_skylake_sp(self):
        self.check("SKX", 0x55, "cpu", True, {})

    def test_sapphire_rapids(self):
        self.check("SPR", 0x8F, "cpu", False, {"Info_Thread_Slots_Utilization": "core's threads"})

    def test_alder_lake(self):
        self.check("ADL", 0x97, "cpu_core", True, {"Info_Thread_Slots_Utilization": "core's threads"})
