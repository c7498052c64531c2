"""Time in each mode, in a run queue and blocked, against the kernel's own accounts."""

import os
import pathlib
import re
import time

import counting
import harness
import waiting

CPU = max(os.sched_getaffinity(0))


def proc(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}").read_text()


def wait_for_state(process, name, state):
    process.wait_until(lambda: f"({name}) {state} " in proc(process.pid, "stat"), f"state {state}")


class Case(harness.TestCase):
    ENGINE = "bpf"
    NOBODY = False

    def waiter(self, how, seconds, pinned=False):
        pin = {"preexec_fn": lambda: os.sched_setaffinity(0, {CPU})} if pinned else {}
        return self.start_workload("spender", how, seconds, nobody=self.NOBODY, **pin)

    def arguments(self, events=waiting.ALL):
        return "-f", "json", "-d", 0.15, "--engine", self.ENGINE, "-e", events

    def count(self, *options, **others):
        return harness.frames(harness.run(*self.arguments(**others), *options, nobody=self.NOBODY).stdout)

    def monitor(self, *options, **others):
        monitor = self.start(*self.arguments(**others), *options, nobody=self.NOBODY)
        monitor.wait_for_frames(1)
        return monitor

    def finish(self, monitor, *waiters):
        """The frames, once the waiters have come to rest."""
        for waiter in waiters:
            waiter.wait_for(r"\d+")
            wait_for_state(waiter, waiter.process.args[-2], "S")
        monitor.stop()
        return monitor.frames()

    def assert_waits_agree(self, frames, waiter):
        truth = int(proc(waiter.pid, "schedstat").split()[1])
        self.assertAlmostEqual(waiting.summed(frames, waiter.pid, "runqueue-time"), truth, delta=0.02 * truth)

    def assert_runs_or_waits(self, frames, waiter):
        for frame, percent in zip(frames, waiting.percents(frames, waiter.pid, "runqueue-time")):
            busy = 100 * waiting.row(frame, waiter.pid).get("busy_ns", 0) / frame["interval_ns"]
            self.assertAlmostEqual(percent + busy, 100, delta=5)


class AnyEngine:
    def test_a_thread_that_was_blocked_before_the_start_has_a_row_in_every_interval(self):
        blocked, asleep = self.waiter("block", 100), self.waiter("sleep", 100)
        wait_for_state(blocked, "block", "D")
        wait_for_state(asleep, "sleep", "S")
        frames = self.count("-n", 3, "-p", f"{blocked.pid},{asleep.pid}")
        waiting.assert_stuck(self, frames, blocked.pid, "blocked-time")
        self.assertEqual(waiting.row(frames[1], blocked.pid)["busy_ns"], 0)
        self.assertEqual([waiting.row(frame, asleep.pid) for frame in frames], [{}] * 3)


@harness.needs_bpf
class Bpf(AnyEngine, Case):
    def test_waits_and_switches_agree_with_the_kernel(self):
        monitor = self.monitor()
        waiters = [self.waiter(how, 0.6, pinned=True) for how in ("spin", "spin", "bursts")]
        waiters.append(self.waiter("bursts", 0.6))
        frames = self.finish(monitor, *waiters)
        counting.assert_adds_up(self, frames)
        for waiter in waiters:
            self.assert_waits_agree(frames, waiter)
            for event, key in ("voluntary-switches", "\nvoluntary"), ("involuntary-switches", "nonvoluntary"):
                truth = int(proc(waiter.pid, "status").split(key)[1].split()[1])
                self.assertEqual(waiting.summed(frames, waiter.pid, event), truth, event)

    def test_the_modes_add_up_and_agree_with_getrusage(self):
        monitor = self.monitor()
        waiter = self.waiter("modes", 1)
        frames = self.finish(monitor, waiter)
        for row in (row for frame in frames for row in (frame["all"], *frame["cpus"], *frame["threads"])):
            self.assertEqual(
                sum(counting.count(row, event)["delta"] or 0 for event in ("user-time", "system-time")),
                row["busy_ns"])
        user, system = map(int, waiter.stdout().split()[1:3])
        ours = [waiting.summed(frames, waiter.pid, event) for event in ("user-time", "system-time")]
        self.assertAlmostEqual(ours[0] / sum(ours), user / (user + system), delta=0.05)
        self.assertEqual(counting.count(frames[1]["all"], "user-time")["quality"], "estimate")

    def test_a_block_is_counted_while_it_lasts_and_only_once(self):
        monitor = self.monitor()
        began = time.monotonic()
        waiter = self.waiter("block", 0.8)
        frames = self.finish(monitor, waiter)
        shares = waiting.percents(frames, waiter.pid, "blocked-time")
        during = [frame for frame, share in zip(frames, shares) if share]
        waiting.assert_stuck(self, during[1:-1], waiter.pid, "blocked-time")
        self.assertLessEqual(max(shares), 105)
        seconds = waiting.summed(frames, waiter.pid, "blocked-time") / 1e9
        queued = waiting.summed(frames, waiter.pid, "runqueue-time") / 1e9
        self.assertGreater(seconds + queued, 0.79)
        self.assertLess(seconds + queued, time.monotonic() - began)

    def test_sleepers_do_not_thin_the_bar_of_their_group(self):
        blocked = self.waiter("block", 100)
        nappers = self.start_workload("screen_cast", *(f"naps=nap{i}" for i in range(8)))
        terminal = self.tmux("-d", 0.1, "-p", f"{blocked.pid},{nappers.pid}", "--group-by", "user", "-e",
                             "user-time,system-time,runqueue-time,blocked-time", "--no-color")
        terminal.wait_for("every ")
        terminal.keys("w")
        terminal.wait_for(re.compile(r" (9|1\d) threads ran(.*\n)+.* root .* [usRD]{12}"))

    def test_a_command_is_counted_from_its_exec(self):
        # A run in which the kernel left a switch unreported is rightly marked. A bad start marks all.
        for _ in range(4):
            whole = self.count("--", harness.workload("spender"), "blocks", 0.3)[-1]["all"]["counts"]
            if not any("total_quality" in whole[event] for event in ("runqueue-time", "blocked-time")):
                break
        for event in "runqueue-time", "blocked-time":
            self.assertNotIn("total_quality", whole[event])
        self.assertGreater(whole["blocked-time"]["total"], 0)

    def test_a_starved_thread_waits_in_every_interval(self):
        # In one session, since the scheduler may give each session an equal share.
        victim = self.start("-c", CPU, "sh", "-c", '"$0" spin 100 & "$0" spin 100 & exec "$0" spin 100',
                            harness.workload("spender"), program="taskset")
        wait_for_state(victim, "spin", "R")
        os.sched_setscheduler(victim.pid, os.SCHED_IDLE, os.sched_param(0))
        self.assert_runs_or_waits(self.count("-n", 3, "-d", 0.3, "-t", victim.pid), victim)

    def test_a_throttled_thread_waits_in_every_interval(self):
        with waiting.limited_cgroup(2000, 1000000) as (_, admit):
            waiter = self.waiter("spin", 100)
            wait_for_state(waiter, "spin", "R")
            admit(waiter.pid)
            frames = self.count("-n", 5, "-d", 0.3, "-p", waiter.pid)
        self.assert_runs_or_waits(frames, waiter)

    def test_waits_under_a_limit_agree_with_the_kernel(self):
        with waiting.limited_cgroup(20000, 100000) as (_, admit):
            monitor = self.monitor()
            waiter = self.waiter("spin", 0.6)
            admit(waiter.pid)
            self.assert_waits_agree(self.finish(monitor, waiter), waiter)

    def test_a_cgroup_has_its_time_throttled_and_its_limit(self):
        with waiting.limited_cgroup(2000, 50000) as (name, admit):
            waiter = self.waiter("spin", 100)
            admit(waiter.pid)
            log = harness.temp_dir() / "log"
            monitor = self.monitor("-p", waiter.pid, "--group-by", "cgroup", "--log", log,
                                   events="runqueue-time,throttled-time")
            frame = monitor.wait_until(lambda: next((frame for frame in monitor.frames() if "holdups" in frame
                                                     and counting.total([frame], "throttled-time")), None))
            monitor.stop()
        self.assertEqual(frame["holdups"],
                         [{"tid": waiter.pid, "pid": waiter.pid, "cgroup": name, "limit": name}])
        limit, = frame["limits"]
        self.assertEqual((limit["cgroup"], limit["quota_ns"], limit["period_ns"]), (name, 2e6, 50e6))
        group = next(group for group in frame["groups"] if group["name"] == name)
        self.assertEqual(
            counting.count(group, "throttled-time")["total"], counting.total([frame], "throttled-time"))
        self.assertIsNone(counting.count(waiting.row(frame, waiter.pid), "throttled-time")["delta"])
        replayed = harness.frames(harness.run("replay", log, "-f", "json").stdout)[frame["seq"] - 1]
        self.assertEqual((replayed["limits"], replayed["holdups"]), (frame["limits"], frame["holdups"]))

        ranged, = harness.frames(harness.run("replay", log, "--from", "+0", "--totals", "-f", "json",
                                             "--group-by", "unit").stdout)
        whole = counting.total(harness.frames(log), "throttled-time")
        self.assertEqual(counting.count(ranged["groups"][0], "throttled-time")["total"], whole)
        text = harness.run("replay", log, "-b", "--tree", "--group-by", "cgroup").stdout
        percent = 100 * counting.total([frame], "throttled-time") / frame["interval_ns"]
        self.assertIn("throttled-time[%]", text)
        cells = re.findall(rf"([\d.]+) +{name}\n", text)
        self.assertTrue(any(abs(float(cell) - percent) < 0.51 for cell in cells), text)

    def test_what_a_thread_waited_outside_the_scope_is_left_out(self):
        with waiting.limited_cgroup(100000, 100000) as (name, admit):
            waiters = [self.waiter("spin", 100, pinned=True) for _ in range(2)]
            monitor = self.monitor("-G", name)
            harness.wait_until(lambda: int(proc(waiters[0].pid, "schedstat").split()[1]) > 5e8)
            admit(waiters[0].pid)
            frames = monitor.wait_for_frames(len(monitor.frames()) + 3)
        shares = waiting.percents(frames, waiters[0].pid, "runqueue-time")
        self.assertGreater(max(shares), 25)
        self.assertLess(max(shares), 150)
        self.assertEqual(waiting.summed(frames, waiters[1].pid, "runqueue-time"), 0)

    def test_a_counter_that_comes_back_counts_from_then_on(self):
        blocked = self.waiter("block", 100)
        wait_for_state(blocked, "block", "D")
        socket = harness.temp_dir() / "socket"
        monitor = self.monitor("-p", blocked.pid, "--socket", socket, events="blocked-time,page-faults")
        for command in "disable", "enable":
            harness.run("ctl", "--socket", socket, command, "blocked-time")
            frames = monitor.wait_for_frames(len(monitor.frames()) + 3)
            self.assertEqual(bool(waiting.row(frames[-1], blocked.pid)), command == "enable")
        waiting.assert_stuck(self, frames[-1:], blocked.pid, "blocked-time")
        self.assertLessEqual(max(waiting.percents(frames, blocked.pid, "blocked-time")), 105)


class WithoutPrivilege(AnyEngine):
    NOBODY = os.geteuid() == 0

    @harness.needs_program("strace")
    @harness.needs_no_sanitizer
    def test_a_thread_that_is_queued_as_counting_starts_has_its_first_waits(self):
        # In one session, which the scheduler may give one share, so that other tests still run.
        shell = self.start("-c", CPU, "sh", "-c", 'for i in $(seq 8); do "$0" spin 100 & done; echo $!; wait',
                           harness.workload("spender"), program="taskset", nobody=self.NOBODY)
        pid = int(shell.wait_for(r"\d+")[0])
        shell.wait_until(lambda: "(spin) R " in proc(pid, "stat"), "it to spin")
        # The delay lets it run between the opening of its counters and the first look at /proc.
        slow = ("-o", os.devnull, "-P", f"/proc/{pid}/task/{pid}/schedstat", "-e", "trace=openat",
                "-e", "inject=openat:delay_enter=100000:when=1", harness.BINARY)
        for _ in range(3):
            done = harness.run(*slow, *self.arguments(), "-n", 1, "-d", 0.4, "-p", pid, program="strace",
                               nobody=self.NOBODY)
            self.assertGreater(waiting.percents(harness.frames(done.stdout), pid, "runqueue-time")[0], 0)

    def test_waits_and_switches_come_from_proc(self):
        waiters = [self.waiter("spin", 100, pinned=True) for _ in range(2)]
        for waiter in waiters:
            wait_for_state(waiter, "spin", "R")
        frames = self.count("-n", 2, "-d", 0.5, "-p", waiters[0].pid, events=waiting.ALL + ",page-faults")
        length = sum(frame["interval_ns"] for frame in frames)
        busy = sum(waiting.row(frame, waiters[0].pid)["busy_ns"] for frame in frames)
        user, system, queued, switches, forced = (
            waiting.summed(frames, waiters[0].pid, event) for event in
            ("user-time", "system-time", "runqueue-time", "context-switches", "involuntary-switches"))
        self.assertEqual(user + system, busy)
        self.assertAlmostEqual((busy + queued) / length, 1, delta=0.25,
                               msg=[waiting.row(frame, waiters[0].pid) for frame in frames])
        self.assertGreater(queued, length / 4)
        self.assertGreater(forced, 0)
        self.assertEqual(switches, forced)
        self.assertEqual({event: counting.state(frames[0], event)["source"] for event in self.SOURCES},
                         self.SOURCES)


@harness.needs_paranoid_2
class Tasks(WithoutPrivilege, Case):
    ENGINE = "tasks"
    SOURCES = {"page-faults": "perf", "context-switches": "proc", "runqueue-time": "proc"}


class Proc(WithoutPrivilege, Case):
    ENGINE = "proc"
    SOURCES = {"page-faults": "proc", "context-switches": "proc", "runqueue-time": "proc"}


class Names(harness.TestCase):
    def test_text_has_rates_as_percentages_and_totals_in_nanoseconds(self):
        for options, heading in ([], "user_time[%]"), (["--totals"], "user_time[ns]"):
            self.assertIn(heading, harness.run("-b", "-n", 1, "-d", 0.01, "-e", "user_time", *options).stdout)

    def test_what_only_perf_events_can_do_is_refused(self):
        self.assertIn("takes no modifiers", harness.run("-b", "-e", "runqueue-time:u", status=2).stderr)
        self.assertIn("no perf event",
                      harness.run("record", "-e", "blocked-time", "--", "true", status=1).stderr)
