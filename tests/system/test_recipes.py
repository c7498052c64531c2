"""The recipes of docs/recipes.md, pressing the keys that the page gives.

Each watches only its own workload, so that whatever else runs here cannot come out on top.
"""

import os
import pathlib
import re

import harness
import screens
from screens import cell, first_row, matches, number


def keys_for(question):
    page = (harness.SOURCE / "docs/recipes.md").read_text()
    keys = re.findall("`(.+?)`", re.search(rf"^\| {re.escape(question)}.*?\|(.*?)\|", page,
                                           re.M)[1])
    assert 1 <= len(keys) <= 5, keys
    return keys


@harness.needs_bpf
class Recipes(screens.TestCase):
    def test_fault_storm(self):
        cast = self.cast("naps=napper", "faults=storm", "tick=ticker")
        terminal = self.monitor("-p", cast.pid)
        terminal.keys(*keys_for("Which thread causes a fault storm"))
        terminal.wait_for(lambda screen: "▼faults" in screen and " storm " in first_row(screen))

    def test_short_lived_programs(self):
        cast = self.cast("forks=make")
        terminal = self.monitor("-p", cast.pid)
        terminal.keys(*keys_for("Which short-lived programs"))
        terminal.wait_for(lambda screen: re.search(r"shortlived ×\d\d+ exited", first_row(screen)))

    def test_who_ran_on_cpu_1(self):
        if not {0, 1} <= os.sched_getaffinity(0):
            harness.lacks("needs CPUs 0 and 1")
        casts = [self.start("-c", cpu, harness.workload("screen_cast"), f"naps=on-{cpu}",
                            program="taskset") for cpu in (0, 1)]
        for cast in casts:
            cast.wait_for("ready")
        terminal = self.monitor("-p", ",".join(str(cast.pid) for cast in casts))
        terminal.wait_for(lambda screen: "on-0" in screen and "on-1" in screen)
        terminal.keys(*keys_for("Who ran on CPU 1"))
        screen = terminal.wait_for(matches(r"Threads on CPU 1: (.*\n)+.* on-1 "))
        self.assertNotIn("on-0", screen)

    def test_cgroup_that_switches_most(self):
        mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
        roots = [mount[1] for mount in mounts if mount[2] == "cgroup2" and os.access(mount[1],
                                                                                     os.W_OK)]
        if not roots:
            harness.lacks("needs a writable cgroup2 mount")
        cgroup = pathlib.Path(roots[0], f"recipe-{os.getpid()}")
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        quiet, busy = self.cast("faults=storm"), self.cast("naps=a", "naps=b")
        (cgroup / "cgroup.procs").write_text(str(busy.pid))

        terminal = self.monitor("-p", f"{quiet.pid},{busy.pid}")
        terminal.keys(*keys_for("Which cgroup switches most"))
        terminal.wait_for(lambda s: "▼ctx-sw" in s and cgroup.name in first_row(s, "Cgroups"))

    def test_what_spiked(self):
        cast = self.cast("bursts=spike", "naps=napper")
        log = harness.temp_dir() / "log"
        terminal = self.monitor("-p", cast.pid, "--log", log, size=(300, 24))
        self.burst(cast, 20000)
        then = len(harness.frames(log))
        harness.wait_until(lambda: len(harness.frames(log)) >= then + 30)
        terminal.wait_for(lambda screen: "napper" in screen and "spike" not in screen)
        terminal.keys(*keys_for("What spiked 30 seconds ago"))
        terminal.wait_for(lambda screen: "PAUSED -" in screen and " spike " in first_row(screen))

    def test_zero_run_freeze_and_save(self):
        cast = self.cast("bursts=job")
        terminal = self.monitor("-p", cast.pid)
        totals, zero, freeze, save = keys_for("Zero, run, freeze and save")
        self.burst(cast, 777)
        terminal.keys(totals, zero)
        terminal.wait_for("Reset all")
        self.burst(cast, 5000)
        terminal.keys(freeze)
        terminal.wait_for("Disabled all")
        self.burst(cast, 777)
        text = self.saved(terminal, save).read_text()
        self.assertAlmostEqual(number(cell(text, "job", "faults", "Threads")), 5000, delta=10)
