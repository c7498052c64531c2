"""Each form of an event's name, counted on the real kernel."""

import csv
import pathlib

import harness


def last_frame(events, *args):
    return harness.frames(harness.run("-f", "json", "-e", events, *args).stdout)[-1]


def totals(frame):
    return {name: count["total"] for name, count in frame["all"]["counts"].items()}


@harness.needs_root
class Forms(harness.TestCase):
    def test_a_breakpoint_counts_every_write(self):
        program = harness.workload("watched_word")
        event = f"mem:{harness.run(program=program).stdout.strip()}/8:w:u"
        if "unsupported" in harness.run("-b", "-e", f"{event},cs", "--", "true").stderr:
            harness.lacks("this machine has no hardware breakpoints")
        self.assertEqual(totals(last_frame(event, "--", program, 1234)), {event: 1234})

    @harness.needs(pathlib.Path("/sys/bus/event_source/devices/msr").exists(), "needs x86")
    @harness.needs_program("perf")
    def test_a_sysfs_event_counts_at_the_rate_that_perf_finds(self):
        ours = last_frame("msr/tsc/", "-n", 1, "-d", 0.5)["all"]["counts"]["msr/tsc/"]
        line = harness.run("stat", "-a", "-x,", "-e", "msr/tsc/", "sleep", 0.5, program="perf").stderr
        ticks, _, _, running_ns, *_ = line.split(",")
        self.assertAlmostEqual(ours["raw"] / ours["running_ns"] / (int(ticks) / int(running_ns)), 1,
                               delta=0.01)

    def test_a_group_counts_whatever_it_can(self):
        frame = last_frame("{cycles,cs}", "--", "sleep", 0.01)
        self.assertGreater(totals(frame)["cs"], 0)
        self.assertEqual(totals(frame)["cycles"] is None,
                         frame["events"][0]["state"] == "unsupported")

    def test_commas_between_slashes_stay_in_the_name(self):
        name = "software/config=2,config1=0/"
        done = harness.run("-f", "csv", "-e", f"{name},faults", "--", "true")
        rows = {row["event"]: int(row["total"]) for row in csv.DictReader(done.stdout.splitlines())
                if row["kind"] == "all" and row["event"] in (name, "faults")}
        self.assertGreater(rows[name], 0)
        self.assertEqual(rows[name], rows["faults"])

    def test_a_glob_counts_each_tracepoint_with_no_mount(self):
        counts = totals(last_frame("sched:sched_process_e[x]*", "--", "sh", "-c", "env true; :"))
        self.assertEqual(counts["sched:sched_process_exit"], 2)
        self.assertIn("sched:sched_process_exec", counts)

    def test_bad_groups_count_nothing(self):
        for events, message in ("{nosuch,cs}", "unknown event 'nosuch'"), ("{}", "group is empty"):
            done = harness.run("-b", "-n", 1, "-e", events, status=2)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")
