"""Zen 4: six counters, of which the NMI watchdog holds one."""

import lab

SIX = "cycles,instructions,cache-references,cache-misses,branches,branch-misses"


class Zen4(lab.Machine):
    OPTIONS = {"machine": "zen4"}

    @lab.runs("""for engine in bpf tasks; do
                     count --engine $engine --set hardware -- spin 2:0.1 1:0.4
                 done""")
    def test_the_watchdog_starves_nothing(self, output):
        for frame in lab.frames(output):
            count = frame["all"]["counts"]["cache-misses"]
            self.assert_near(count["total"], lab.truth("cache-misses", "2:0.1", "1:0.4"), 0.05)
            self.assertIn("the NMI watchdog holds a counter", " ".join(frame["notes"]))

    @lab.runs("""echo 2 > /proc/sys/kernel/perf_event_paranoid
                 count --set hardware -- spin 0:0.05
                 su nobody -c '/job/countertop -f json --set hardware -- spin 0:0.05'""")
    def test_a_short_command_has_every_count(self, output):
        root, nobody = lab.frames(output)
        for frame in root, nobody:
            for event in SIX.split(",")[1:]:
                total = frame["all"]["counts"][event]["total"]
                self.assert_near(total, lab.truth(event, "0:0.05"), 0.05, event)

    @lab.runs(f"count -e {SIX} -- spin 0:0.25; count -e {SIX} -m ipc=instructions/cycles -- spin 0:0.25")
    def test_six_events_keep_five_counters_busy(self, output):
        apart, paired = (frame["all"] for frame in lab.frames(output))
        for event in SIX.split(","):
            self.assert_near(lab.coverage(apart, event), 5 / 6, 0.05, event)
            self.assert_near(lab.coverage(paired, event), 4 / 5, 0.05, event)
        self.assert_near(lab.coverage(paired, "cycles"), lab.coverage(paired, "instructions"), 0.0001)

    @lab.runs("count --set topdown -e cycles:D -- spin 2:0.1")
    def test_pinned_cycles_keep_their_counter_beside_topdown(self, output):
        frame, = lab.frames(output)
        self.assertEqual(lab.coverage(frame["all"], "cycles:D"), 1)
        self.assertAlmostEqual(frame["all"]["metrics"]["backend-bound"], 80, delta=2)
        self.assertNotIn("another user", output)


class NewerKernel(lab.Machine):
    """Debian's 6.12.122 gives BPF programs a counter's value, but not its times."""
    OPTIONS = {"machine": "zen4", "kernel": "6.12"}

    @lab.runs("""count -- sh -c 'spin 1:0.05; spin 2:0.05; true'
                 count --set hardware -- spin 0:0.1""")
    def test_bpf_counts_by_thread_and_marks_what_takes_turns(self, output):
        fitting, crowded = lab.frames(output)
        self.assertEqual(fitting["engine"], "bpf")
        for name, event, phase in ("spin1", "instructions", "1:0.05"), ("spin2", "cache-misses", "2:0.05"):
            count = lab.thread(fitting, name)["counts"][event]
            self.assertNotIn("quality", count)
            self.assert_near(count["total"], lab.truth(event, phase), 0.03, name)
        for row in crowded["all"], lab.thread(crowded, "spin0"):
            self.assertEqual(row["counts"]["branches"]["quality"], "estimate")
            self.assert_near(row["counts"]["branches"]["total"], lab.truth("branches", "0:0.1"), 0.1)
