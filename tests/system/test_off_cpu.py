"""The study off-cpu, against the clock of the program that waits."""

import os
import signal
import time

import harness
import profiles
from profiles import START, folded, new_path, perf, record, report

WAITER = harness.workload("waiter")
STUDY = ("--study", "off-cpu")


def waits(path, *args):
    return {row["name"]: row for row in reversed(report(path, *args)["study_table"]["rows"])}


@harness.needs_root
class OffCpu(profiles.Case):
    def assert_true_times(self, rows, printed):
        """The program's clock also runs while it is preempted, so its own figure is the upper bound."""
        truth = {name: int(ns) for name, ns in map(str.split, printed.splitlines())}
        for name, count, asked in ("naps", 5, 100e6), ("dozes", 1, 150e6):
            self.assertEqual(rows[name]["samples"], count)
            self.assertTrue(0.97 * asked < rows[name]["events"] <= truth[name], (rows[name], truth))
            self.assertIn("nanosleep", rows[name]["kernel"])
        self.assertNotIn("yields", rows)

    def test_each_wait_has_its_place_and_its_time(self):
        path, done = record(*STUDY, "--", WAITER)
        rows = waits(path)
        self.assert_true_times(rows, done.stdout)
        self.assertEqual(rows["naps"]["events"], sum(folded(path, "--filter", "naps").values()))
        self.assertRegex(harness.run("report", "-i", path, "-f", "svg").stdout,
                         r"<title>dozes \(\d+\.\d+ ms, ")

    def test_a_thread_that_is_stuck_all_along(self):
        stuck = self.start_ready("waiter", "stuck")
        harness.wait_until(lambda: ") D " in open(f"/proc/{stuck.pid}/stat").read())
        path, _ = record(*STUDY, "-t", stuck.pid, "--time", 0.3)
        row = waits(path)["stuck"]
        self.assertEqual(row["samples"], 1)
        self.assertGreater(row["events"], 0.3e9)
        self.assertIn("clone", row["kernel"].replace("vfork", "clone"))
        if os.uname().machine == "x86_64":
            self.assertRegex(*folded(path), f"^{START};stuck;")
        stuck.send("\n")

    def test_a_recording_that_is_killed_keeps_the_open_waits(self):
        stuck = self.start_ready("waiter", "stuck")
        start = time.monotonic()
        path, recorder = self.start_recording(*STUDY, "-t", stuck.pid)
        recorder.wait_until(lambda: waits(path).get("stuck", {}).get("total_ms", 0) > 200)
        recorder.stop(signal.SIGKILL)
        self.assertTrue(200 < waits(path)["stuck"]["total_ms"] < 1000 * (time.monotonic() - start))
        stuck.send("\n")

    @harness.needs_program("perf")
    def test_perf_reads_ours_and_we_time_its_switches(self):
        self.assertIn(" naps", perf("script", "-i", record(*STUDY, "--", WAITER)[0]))
        printed = perf("record", "-N", "--no-bpf-event", "-e", "cs", "-c", 1, "--switch-events",
                       "--call-graph", "dwarf", "-o", path := new_path(), "--", WAITER)
        self.assert_true_times(waits(path, *STUDY), printed)

    def test_a_rate_is_refused(self):
        self.assertIn("every wait", record(*STUDY, "-F", 99, "--", "true", status=2)[1].stderr)

    @harness.needs_paranoid_2
    def test_without_privilege_it_says_so_rather_than_see_nothing(self):
        done = harness.run("record", *STUDY, "--", "true", nobody=True, cwd=harness.temp_dir(nobody=True),
                           status=1)
        self.assertIn("perf_event_paranoid", done.stderr)
