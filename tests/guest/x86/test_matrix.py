"""Every set and study, on every machine that has it, under both kernels and both engines.

A run takes a few cases on two of the twelve boots, picked by SEED. MATRIX=all takes them all, and
MATRIX=zen4 or MATRIX=zen4,6.12 all of that part.
"""

import collections
import itertools
import json
import os
import random
import re

import lab

MACHINES = "skylake", "icelake", "sapphire", "cloud", "alderlake", "zen4"
KERNELS = "6.1", "6.12"
ENGINES = "bpf", "tasks"
BARE_METAL = tuple(machine for machine in MACHINES if machine != "cloud")
PRECISE = "icelake", "sapphire", "alderlake", "zen4"
CACHE_EVENTS = "L1-dcache-loads,L1-icache-load-misses,dTLB-load-misses,iTLB-load-misses,branch-load-misses"

Case = collections.namedtuple("Case", "machines script check")
SETS, STUDIES = {}, {}


def a_set(name, machines=MACHINES, command="spin 0:0.1", first="", then=""):
    """CPU 0 is a performance core on every machine."""
    def decorate(check):
        script = f"""{first}
                     taskset 1 countertop -f json -d 60 --engine $engine --set {name} -- {command}
                     {then}"""
        SETS[name] = Case(machines, script, lambda test, output: check(test, lab.frames(output)[0], output))
        return check

    return decorate


def report_in(output):
    return json.loads(re.search("^{.*", output, re.M)[0])


def a_study(name, machines=MACHINES, command="spin 2:0.05"):
    def decorate(check):
        script = f"""taskset 1 countertop record -a -o /tmp/{name} --study {name} -- {command}
                     countertop report -i /tmp/{name} -f json"""
        STUDIES[name] = Case(machines, script, lambda test, output: check(test, report_in(output)))
        return check

    return decorate


def count(frame, event):
    return frame["all"]["counts"][event]["total"]


def assert_true_counts(test, frame, phase, *events):
    for event in events:
        test.assert_near(count(frame, event), lab.truth(event, phase), 0.03, event)


@a_set("default", command="spin 1:0.2")
def default_set(test, frame, _):
    assert_true_counts(test, frame, "1:0.2", "cycles", "instructions", "cache-misses", "branch-misses")


@a_set("hardware")
def hardware_set(test, frame, _):
    assert_true_counts(test, frame, "0:0.1", *(set(lab.RATES) - {"cycles"}))


@a_set("branches", command="spin 3:0.1")
def branches_set(test, frame, _):
    test.assert_near(frame["all"]["metrics"]["branch-miss-rate"], 10, 0.03)
    test.assert_near(frame["all"]["metrics"]["branch-mpki"], 25, 0.03)


@a_set("cache", command="spin 0:0.5", then=f"taskset 1 perf stat -x, -e {CACHE_EVENTS} spin 0:0.5")
@a_set("tlb", command="spin 0:0.5", then=f"taskset 1 perf stat -x, -e {CACHE_EVENTS} spin 0:0.5")
def cache_sets(test, frame, output):
    """These have no table of rates, since the driver chooses their codes. A kernel that withholds the
    counters' times from BPF leaves an error of up to one turn on the PMU, so the run must have many."""
    perf = re.findall(r"^([1-9]\d*),,(?:cpu_core/)?([\w-]+)/?,", output, re.M)
    common = [(event, int(value)) for value, event in perf if event in frame["all"]["counts"]]
    test.assertTrue(common)
    for event, value in common:
        test.assert_near(count(frame, event), value, 0.03, event)


@a_set("topdown", command="spin 2:0.2")
def topdown_set(test, frame, _):
    for metric, shares in lab.LEVEL_1.items():
        test.assertAlmostEqual(frame["all"]["metrics"][metric], shares[2], delta=2, msg=metric)


@a_set("power", BARE_METAL)
def power_set(test, frame, _):
    event, = (event for event in frame["events"] if event["name"] == "energy-pkg")
    test.assert_near(count(frame, "energy-pkg") * event["scale"] / frame["interval"], 100, 0.03)


@a_set("memory-tiers", ("skylake", "icelake"))
def memory_tiers_set(test, frame, _):
    truths = {"local-latency": 90, "remote-latency": 150, "local-mlp": 3, "remote-mlp": 1.5}
    for metric, value in truths.items():
        test.assert_near(frame["all"]["metrics"][metric], value, 0.03, metric)


@a_set("software")
def software_set(test, frame, _):
    test.assert_near(count(frame, "task-clock"), 0.1e9, 0.03)


@a_set("sched", command="sh -c 'spin 0:0.01; spin 0:0.01; true'")
def sched_set(test, frame, _):
    test.assertEqual((count(frame, "forks"), count(frame, "cpu-migrations")), (2, 0))


@a_set("syscalls", then="perf stat -x, -e raw_syscalls:sys_enter spin 0:0.01")
def syscalls_set(test, frame, output):
    test.assertEqual(count(frame, "syscalls"), int(re.search(r"^(\d+),,raw_syscalls", output, re.M)[1]))


@a_set("waits", command="sh /tmp/victim", then="wait", first="""
    rm -f /tmp/go /tmp/done; mkfifo /tmp/go
    (read line < /tmp/go; taskset 1 spin 1:0.15; : > /tmp/done) &
    echo 'read busy before turns < /proc/$$/schedstat; echo > /tmp/go
          until [ -e /tmp/done ]; do :; done
          read busy after turns < /proc/$$/schedstat; echo waited $before $after' > /tmp/victim""")
def waits_set(test, frame, output):
    """Counting starts at the exec, which lies between the fork and the victim's first look."""
    before, after = map(int, re.search(r"^waited (\d+) (\d+)", output, re.M).groups())
    test.assertGreater(after - before, 0.05e9)
    test.assertGreater(count(frame, "runqueue-time"), 0.98 * (after - before))
    test.assertLess(count(frame, "runqueue-time"), 1.02 * after)


def heaviest(report):
    return report["study_table"]["rows"][0]


@a_study("default")
@a_study("flamegraph")
@a_study("c2c", PRECISE)
@a_study("tiers", ("icelake", "sapphire", "zen4"))
def studies_of_functions(test, report):
    test.assertEqual(report["rows"][0]["name"], "waiting")


@a_study("memory", PRECISE)
def memory_study(test, report):
    test.assertRegex(heaviest(report)["name"], "RAM")
    test.assert_near(heaviest(report)["mean_latency"], 200)


@a_study("branches", PRECISE, "spin 3:0.05")
def branches_study(test, report):
    test.assertRegex(heaviest(report)["name"], "^mispredicting")


@a_study("frontend", PRECISE)
def frontend_study(test, report):
    test.assertEqual(heaviest(report)["name"], "waiting")


@a_study("faults", command="dd if=/dev/zero of=/dev/null bs=1M count=1")
def faults_study(test, report):
    test.assertGreaterEqual(report["rows"][0]["samples"], 255)


@a_study("off-cpu", command="sh -c 'usleep 50000; true'")
def off_cpu_study(test, report):
    test.assertTrue([row for row in report["study_table"]["rows"] if 49 < row["max_ms"] < 55])


def cases_on(machine):
    cases = {f"set_{name}_{engine}": case._replace(script=f"engine={engine}\n{case.script}")
             for name, case in SETS.items() for engine in ENGINES}
    cases |= {f"study_{name}": case for name, case in STUDIES.items()}
    return [(name, case) for name, case in cases.items() if machine in case.machines]


def chosen():
    boots = list(itertools.product(MACHINES, KERNELS))
    if wanted := os.environ.get("MATRIX"):
        return {boot: cases_on(boot[0]) for boot in boots if set(wanted.split(",")) <= {"all", *boot}}
    dice = random.Random(os.environ.get("SEED", "1"))
    return {(machine, kernel): dice.sample(cases_on(machine), 4)
            for machine, kernel in zip(dice.sample(MACHINES, 2), KERNELS)}


for (machine_name, kernel_version), boot_cases in chosen().items():
    class_name = f"{machine_name}_{kernel_version}".replace(".", "_")
    globals()[class_name] = type(class_name, (lab.Machine,), {
        "OPTIONS": {"machine": machine_name, "kernel": kernel_version, "perf": True},
        **{f"test_{name}": lab.runs(case.script)(case.check) for name, case in boot_cases}})
