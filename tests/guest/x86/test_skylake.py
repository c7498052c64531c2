"""Skylake-SP: four counters, SMT, libpfm4's names and uncore boxes."""

import re

import lab


class Skylake(lab.Machine):
    OPTIONS = {"machine": "skylake", "smt": True}

    @lab.runs("countertop -f json -n 1 -d 0.05 -e UNC_C_CLOCKTICKS,skx_unc_cha1::UNC_C_CLOCKTICKS")
    def test_a_libpfm_name_counts_on_every_box_unless_it_names_one(self, output):
        frame, = lab.frames(output)
        every, one = (count["delta"] / frame["interval_ns"] for count in frame["all"]["counts"].values())
        self.assert_near(every, 4 * 2)
        self.assert_near(one, 2)

    @lab.runs("count -e L1D:REPLACEMENT,L1D:REPLACEMENT:u -- spin 0:0.05; countertop encode -e L1D:x")
    def test_a_libpfm_name_may_start_like_a_generic_one(self, output):
        for name in "L1D:REPLACEMENT", "L1D:REPLACEMENT:u":
            self.assert_near(lab.total(output, name), (0x51 + 0x01) * 0.05e6)
        self.assertIn("'x' is not a modifier", output)

    @lab.runs("for t in '' --totals; do countertop -b -n 1 -d 0.05 --set power $t; done")
    def test_text_heads_power_with_watts_and_energy_with_joules(self, output):
        rates, totals = re.findall(r"energy-pkg\[(\w+)\].*\n +all +\S+ +(\S+)", output)
        self.assertEqual((rates[0], totals[0]), ("W", "Joules"))
        self.assert_near(float(rates[1]), 100)

    @lab.runs("""countertop record -o /tmp/crowded -e '{cycles,r1c1,r1c2,r1c3,r1c4}' -- spin 0:0.01
                 monitor -e r1c1:D,r1c2:D,r1c3:D,r1c4:D
                 countertop record -o /tmp/never -e branch-misses -- spin 0:0.01; echo status $?
                 end_monitor""")
    def test_record_says_what_would_never_run_and_who_is_in_the_way(self, output):
        self.assertIn("cannot sample r1c4: the NMI watchdog holds a counter", output)
        self.assertRegex(output, r"cannot sample branch-misses: another user pins counters.*\n.*\nstatus 1")

    @lab.runs("""monitor -e '{r1c1,r1c2,r1c3,r1c4}'
                 countertop record -o /tmp/beside -e branch-misses -c 10000 -- spin 3:0.05
                 end_monitor""")
    def test_a_task_is_sampled_while_a_monitor_fills_the_pmu(self, output):
        self.assert_near(int(re.search(r"(\d+) samples", output)[1]), 250, within=0.05)


class SkylakeWithoutSiblings(lab.Machine):
    OPTIONS = {"machine": "skylake", "cpus": 4, "numa": True}

    @lab.runs("count --set branches --set hardware -- spin 3:0.08 0:0.3")
    def test_the_watchdog_starves_nothing(self, output):
        for event in "branch-misses", "cache-misses", "instructions":
            self.assert_near(lab.total(output, event), lab.truth(event, "3:0.08", "0:0.3"), 0.1, event)

    @lab.runs("""monitor -e r1c1:D
                 count -e r1c2,r1c3,r1c4,r1c5 -- spin 0:0.05
                 end_monitor""")
    def test_the_watchdog_is_not_blamed_for_another_user(self, output):
        self.assertIn("another user pins counters", output)
        self.assertNotIn("watchdog", output)
        self.assert_near(lab.total(output, "r1c5"), (0xc5 + 0x01) * 0.05e6)

    @lab.runs("""monitor -e power/energy-pkg/,UNC_C_CLOCKTICKS
                 echo 0 > /sys/devices/system/cpu/cpu2/online; usleep 100000
                 end_monitor; head -1 /tmp/frames; tail -2 /tmp/frames | head -1""")
    def test_a_socket_whose_reading_cpu_leaves_shows_the_gap_and_counts_on(self, output):
        before, after = lab.frames(output)
        for name, count in after["all"]["counts"].items():
            self.assertNotIn("total_quality", before["all"]["counts"][name])
            self.assertEqual((count.get("quality"), count["total_quality"]), (None, "estimate"))
            self.assert_near(count["delta"] / after["interval_ns"],
                             before["all"]["counts"][name]["delta"] / before["interval_ns"], 0.05, name)
