"""--syscalls and the key y, against programs whose calls are known."""

import collections
import csv
import io
import json
import os
import platform
import re
import signal
import subprocess

import counting
import harness
import screens
from screens import cell, first_row, matches, number

MAKER = harness.workload("call_maker")


def summed(rows):
    """{name: Counter} with calls, errors, time_ns and each errno."""
    sums = collections.defaultdict(collections.Counter)
    for row in rows:
        for name, call in row.get("syscalls", {}).items():
            sums[name].update({key: call[key] for key in ("calls", "errors", "time_ns")})
            sums[name].update(call.get("errnos", {}))
    return sums


def count(*command, options=()):
    """The calls of `all`, which must be those of the threads."""
    frames = harness.frames(harness.run("--syscalls", "-d", "0.01", "-f", "json", *options, "--",
                                        *command).stdout)
    calls = summed(frame["all"] for frame in frames)
    assert calls == summed(thread for frame in frames for thread in frame["threads"])
    assert not any("syscalls_quality" in frame for frame in frames)
    return calls


def outcome(call):
    return call["calls"], call["errors"]


def bpf_programs(pid):
    directory = f"/proc/{pid}/fd"
    links = subprocess.run(["ls", "-l", directory], capture_output=True, text=True).stdout
    return links.count("bpf-prog")


@harness.needs_bpf
class Counts(harness.TestCase):
    def test_good_and_bad_writes(self):
        write = count(MAKER, "writes")["write"]
        self.assertEqual((write["calls"], write["errors"], write["EBADF"]), (4398, 77, 77))

    @harness.needs_program("strace")
    def test_a_whole_program_agrees_with_strace(self):
        command = ["sh", "-c", f"exec ls -lR {harness.SOURCE}/include /no/such >/dev/null 2>&1"]
        path = harness.temp_dir() / "summary"
        harness.run("-f", "-c", "-U", "name,calls,errors", "-o", path, *command, program="strace",
                    status=2)
        frames = harness.frames(harness.run("--syscalls", "-f", "json", "--", *command,
                                            status=2).stdout)
        ours = {name: outcome(call) for name, call in summed(f["all"] for f in frames).items()}
        self.assertEqual(ours.pop("exit_group"), (1, 0))  # strace counts only what returns
        self.assertEqual(ours, counting.strace_summary(path.read_text()))

    def test_stat_has_a_table_of_them(self):
        for options in [], ["-r", 2], ["--per-thread"]:
            text = harness.run("stat", "--syscalls", *options, MAKER, "writes").stderr
            self.assertRegex(text, r" 4398 +77 +\d\.\d{6} +EBADF +write\n")

    def test_a_call_that_a_run_did_not_make_is_0_in_stat_and_diff(self):
        place = harness.temp_dir()
        for name, script in ("old", "cd ."), ("new", "test -d a && cd nowhere; mkdir -p a b c"):
            harness.run("stat", "--syscalls", "-r", 3, "-f", "json", "-o", name, "sh", "-c", script,
                        cwd=place)
        new = {each["name"]: each for each in json.loads((place / "new").read_text())["counters"]}
        self.assertEqual(new["syscall.chdir.calls"]["values"], [0, 1, 1])
        changes = json.loads(harness.run("diff", "-f", "json", "old", "new", cwd=place).stdout)["counters"]
        made, = (each for each in changes if re.fullmatch(r"syscall.mkdir(at)?.calls", each["name"]))
        self.assertEqual((made["old"], made["new"], made["verdict"]), (0, 3, "clear"))
        self.assertFalse([each for each in changes if each["name"].endswith("time_ns")])

    def test_short_threads(self):
        calls = count(MAKER, "threads")
        self.assertEqual((calls["getppid"]["calls"], calls["exit"]["calls"]), (1000, 200))

    def test_a_fork_counts_once(self):
        calls = count(MAKER, "forks")
        self.assertEqual((calls["clone"]["calls"], calls["exit_group"]["calls"]), (5, 6))

    @harness.needs(platform.machine() == "x86_64", "needs x86-64")
    def test_32_bit_calls_have_their_own_names(self):
        if harness.run("compat", program=MAKER, status=None).returncode:
            harness.lacks("needs a kernel that runs 32-bit programs")
        calls = count(MAKER, "compat")
        self.assertEqual(calls["getpid"]["calls"], 5)
        self.assertNotIn("writev", calls)

    def test_a_restart_is_no_error(self):
        calls = count(MAKER, "restarted")
        self.assertEqual(outcome(calls["readv"]), (2, 0))
        self.assertEqual(outcome(calls["rt_sigreturn"]), (1, 0))

    def test_an_interruption_is_one(self):
        calls = count(MAKER, "interrupted")
        self.assertEqual((calls["readv"]["calls"], calls["readv"]["EINTR"]), (1, 1))
        self.assertEqual(outcome(calls["rt_sigreturn"]), (1, 0))

    def test_calls_that_seccomp_denies(self):
        call = count(MAKER, "denied")["getppid"]
        self.assertEqual((call["calls"], call["EPERM"]), (5, 5))

    def test_numbers_without_a_name(self):
        calls = count(MAKER, "strange")
        self.assertEqual((calls["syscall_1000"]["ENOSYS"], calls["unknown"]["ENOSYS"]), (1, 1))

    def test_a_call_from_before_the_start_has_time_in_every_interval(self):
        flood = self.start_workload("call_maker", "flood")
        flood.wait_for("ready")
        frames = harness.frames(harness.run("--syscalls", "-f", "json", "-d", "0.1", "-n", 5,
                                            "-p", flood.pid).stdout)
        waits = [thread["syscalls"]["read"] for frame in frames for thread in frame["threads"]
                 if thread["comm"] == "waiter"]
        self.assertEqual([wait["calls"] for wait in waits], [0] * 5)
        self.assertAlmostEqual(sum(wait["time_ns"] for wait in waits) /
                               sum(frame["interval_ns"] for frame in frames), 1, delta=0.1)

    def test_other_cpus_are_left_out(self):
        if not {0, 1} <= os.sched_getaffinity(0):
            harness.lacks("needs CPUs 0 and 1")
        for cpu, expected in (0, 77), (1, 0):
            calls = count("taskset", "-c", cpu, MAKER, "writes", options=("-C", 0))
            self.assertEqual(calls["write"]["errors"], expected)

    def test_nothing_is_counted_unasked(self):
        self.assertNotIn('"syscalls"', harness.run("-f", "json", "--", MAKER, "writes").stdout)


class Refusals(harness.TestCase):
    def test_another_engine_says_why(self):
        done = harness.run("--syscalls", "--engine", "proc", "-b", "-n", 1, status=1)
        self.assertIn("only by the bpf engine", done.stderr)


@harness.needs_bpf
class Outputs(screens.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.log, cls.store = harness.temp_dir() / "log", harness.temp_dir() / "store"
        cls.live = harness.run("--syscalls", "-d", "0.02", "-f", "json", "--log", cls.log,
                               "--store", cls.store, "--", "sh", "-c",
                               f"{MAKER} writes; sleep 0.05; {MAKER} writes").stdout

    def replay(self, *options):
        return harness.run("replay", self.log, *options).stdout

    def test_replay_gives_the_same_frames(self):
        self.assertEqual(harness.frames(self.replay("-f", "json")), harness.frames(self.live))

    def test_so_does_the_store(self):
        self.assertEqual(harness.frames(harness.run("replay", self.store, "-f", "json").stdout),
                         harness.frames(self.live))

    def test_a_range_is_summed(self):
        frame, = harness.frames(self.replay("-f", "json", "--totals", "--from", "+0s",
                                            "--group-by", "name"))
        group, = (group for group in frame["groups"] if group["name"] == "call_maker")
        self.assertEqual(outcome(group["syscalls"]["write"]), (2 * 4398, 2 * 77))
        self.assertEqual(summed([frame["all"]]),
                         summed(each["all"] for each in harness.frames(self.live)))

    def test_text_ends_with_a_commands_totals(self):
        text = harness.run("--syscalls", "-b", "--", MAKER, "writes").stdout
        self.assertRegex(text, r"(?m)^ +all +write +4398 +77 +\S+ +EBADF$")
        self.assertRegex(text, r"(?m)^ *\d+ +write +4398 +77 +\S+ +EBADF +call_maker")

    def test_csv(self):
        records = csv.DictReader(io.StringIO(self.replay("-f", "csv")))
        self.assertEqual(sum(int(record["delta"]) for record in records if record["kind"] == "all"
                             and record["event"] == "syscall.write.errors"), 154)

    def test_exports_only_grow(self):
        for form, pattern in (("prometheus", r'errors_total{syscall="write",error="EBADF"} (\d+)'),
                              ("collectd", r"-syscalls/derive-write.errors .*:(\d+)")):
            totals = [int(total) for total in re.findall(pattern, self.replay("-f", form))]
            self.assertEqual((totals, totals[-1]), (sorted(totals), 154))

    def test_the_screen_sums_a_replay(self):
        terminal = self.tmux("replay", self.log, "--speed", 100, "--totals")
        terminal.wait_for("Threads")
        terminal.keys("y")
        terminal.wait_for(matches(r"^ write +8796 +154 +\S+ +\S+ +EBADF"))


@harness.needs_bpf
class Screen(screens.TestCase):
    def setUp(self):
        self.flood = self.start_workload("call_maker", "flood")
        self.flood.wait_for("ready")

    def wait_for_flood(self, terminal):
        return terminal.wait_for(matches(r"^ openat .* ENOENT"))

    def test_calls_are_traced_only_while_they_are_shown(self):
        terminal = self.monitor("-p", self.flood.pid)
        before = bpf_programs(terminal.pid)
        terminal.keys("y")
        screen = self.wait_for_flood(terminal)
        self.assertIn("System calls of all", screen)
        self.assertGreater(number(cell(screen, "openat", "ERRORS/s", "System")), 0)
        self.assertGreater(bpf_programs(terminal.pid), before)
        terminal.keys("Escape")
        harness.wait_until(lambda: bpf_programs(terminal.pid) == before, "the programs to go")

    def test_a_thread_has_only_its_own(self):
        terminal = self.monitor("-p", self.flood.pid)
        terminal.wait_for(lambda screen: "call_maker" in first_row(screen))
        terminal.keys("Down", "y")
        screen = self.wait_for_flood(terminal)
        self.assertIn(f"System calls of {self.flood.pid} call_maker", screen)
        self.assertNotIn(" read ", screen)
        terminal.keys("y", "g", "Down", "y")
        terminal.wait_for(matches(r"System calls of process(.*\n)+ read "))

    def test_a_refusal_stays_on_the_page(self):
        terminal = self.monitor("--engine", "proc", "-p", self.flood.pid)
        terminal.keys("y")
        terminal.wait_for("only by the bpf engine")

    def test_a_server_traces_until_its_client_dies(self):
        socket = harness.temp_dir() / "socket"
        server = self.start("serve", "--socket", socket, "-d", "0.05", "-p", self.flood.pid)
        server.wait_until(socket.exists)
        terminal = self.tmux("attach", "--socket", socket)
        terminal.wait_for("Threads")
        before = bpf_programs(server.pid)
        terminal.keys("y")
        self.wait_for_flood(terminal)
        os.kill(terminal.pid, signal.SIGKILL)
        server.wait_until(lambda: bpf_programs(server.pid) == before, "the programs to go")
