"""The recipes of docs/recipes.md, pressing the keys that the page gives.

Each watches only its own workload, so that whatever else runs here cannot come out on top.
"""

import os
import re

import cgroups
import harness
import screens
import waiting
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

    def test_flood_of_failing_calls(self):
        flood = self.start_workload("call_maker", "flood")
        flood.wait_for("ready")
        terminal = self.monitor("-p", flood.pid)
        terminal.keys(*keys_for("Which system call keeps failing"))
        terminal.wait_for(matches(r"▼ERRORS/s.*\n>all .*\n openat .* ENOENT"))

    @harness.needs_program("redis-server")
    def test_a_throttled_server(self):
        socket = harness.temp_dir() / "socket"
        server = self.start("--port", 0, "--unixsocket", socket, "--save", "",
                            program=harness.program("redis-server"))
        server.wait_for("(?i)ready to accept")
        with waiting.limited_cgroup(2000, 100000) as (_, admit):
            admit(server.pid)
            self.start("-s", socket, "-c", 2, "-P", 100, "-t", "set", "-l", "-q", program="redis-benchmark")
            terminal = self.monitor("-p", server.pid)
            terminal.wait_for(matches(r"%CPU +runq\b(.*\n)+.* redis-server .*throttled"))
            terminal.keys(*keys_for("Is a server held back"))
            terminal.wait_for("limit 2ms of every 100ms")

    def test_a_noisy_neighbour(self):
        cpu = max(os.sched_getaffinity(0))
        victim, bully = (self.start("-c", cpu, "nice", "-n", nice, harness.workload("spender"), how, 100,
                                    program="taskset") for how, nice in (("modes", 19), ("spin", 0)))
        terminal = self.monitor("-p", f"{victim.pid},{bully.pid}", "--filter", "modes")
        terminal.wait_for(lambda screen: " modes " in first_row(screen))
        terminal.keys(*keys_for("Who takes a thread's CPU"))
        terminal.wait_for(lambda s: "on the CPUs of" in s and " spin " in first_row(s))

    def test_stuck_on_io(self):
        stuck, busy = self.start_workload("spender", "block", 100), self.cast("naps=napper")
        terminal = self.monitor("-p", f"{stuck.pid},{busy.pid}", "--no-color", size=(100, 24))
        show, sort = keys_for("What is stuck on I/O")
        terminal.keys(show)
        terminal.wait_for(matches(r"runq +blocked"))
        terminal.keys(sort)
        terminal.wait_for(
            lambda s: re.search(r" block .* 100% D{12,} [a-z_]*(clone|vfork|wait)", first_row(s)))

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
        (cgroup,) = cgroups.make(self, "switcher")
        quiet, busy = self.cast("faults=storm"), self.cast("naps=a", "naps=b")
        cgroups.join(cgroup, busy)

        terminal = self.monitor("-p", f"{quiet.pid},{busy.pid}")
        terminal.keys(*keys_for("Which cgroup switches most"))
        terminal.wait_for(lambda s: "▼ctx-sw" in s and cgroup.name in first_row(s, "Cgroups"))

    def test_which_worker_serves_a_queue(self):
        workers = [self.start("-c", "while :; do sleep 0.2; done", "worker", f"--queue=q{i}x",
                              program="sh") for i in range(20)]
        terminal = self.monitor("-p", ",".join(str(worker.pid) for worker in workers))
        search, keep = keys_for("Which of twenty workers")
        terminal.keys(search, *"queue=q13x", keep)
        screen = terminal.wait_for(matches(rf"'queue=q13x'(.*\n)+ +{workers[13].pid} sh .*q13x"))
        self.assertEqual(set(re.findall(r"q\d+x", screen)), {"q13x"})

    def test_container_that_faults_most(self):
        names = {"a" * 64: "quiet-web", "b" * 64: "hungry-db"}
        places = cgroups.make(self, *(f"docker-{id_}.scope" for id_ in names))
        casts = self.cast("naps=a", "naps=b"), self.cast("faults=storm")
        for place, cast in zip(places, casts):
            cgroups.join(place, cast)
        terminal = self.monitor("-p", ",".join(str(cast.pid) for cast in casts),
                                root=cgroups.docker(names))
        choose, *rest = keys_for("Which container faults most")
        terminal.keys(choose, *"cont", *rest)
        terminal.wait_for(lambda screen: "▼faults" in screen and "quiet-web" in screen and
                          "hungry-db" in first_row(screen, "Containers"))

    def test_what_runs_grep(self):
        script = harness.tree({"poll.sh": "while :; do grep -q x /dev/null; done"}) / "poll.sh"
        poller = self.start(script, program="sh")
        terminal = self.monitor("-p", f"{poller.pid},{self.cast('naps=napper').pid}")
        tree, search, keep = keys_for("What runs `grep`")
        terminal.keys(tree, search, *"grep", keep)
        terminal.wait_for(matches(rf"'grep'(.*\n)+ +{poller.pid} sh .*poll.sh.*\n(.*\n)?"
                                  r".*[├└] grep ×\d+ exited"))

    @harness.needs_program("make")
    def test_costliest_part_of_a_build(self):
        def part(count):
            return f"all:\n\tfor i in $$(seq {count}); do /bin/true; done\n"

        project = harness.tree({"Makefile": "all:\n\tmake -C docs\n\tmake -C engine\n\tmake -C gui\n",
                                "docs/Makefile": part(5), "engine/Makefile": part(300),
                                "gui/Makefile": part(30)})
        terminal = self.monitor("--", "make", cwd=project,
                                env={"MAKEFLAGS": None, "MAKELEVEL": None})
        terminal.wait_for("ENDED")
        terminal.keys(*keys_for("Which part of a build"))
        screen = terminal.wait_for(matches(r"├\+make -C engine +\d+ .*\n.*\+make -C .*\n.*└\+make"))
        self.assertIn(cell(screen, "engine", "THR", "Processes"), ("303", "304"))

        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)
        self.assertRegex(terminal.screen(), r"totals +command(.*\n)+ +335 .* true")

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
