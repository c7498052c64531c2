"""Sapphire Rapids under a hypervisor that withholds the offcore registers."""

import counting
import lab


class Cloud(lab.Machine):
    OPTIONS = {"machine": "cloud", "icount": False, "perf": True}

    @lab.runs("""for level in 3 2; do
                     echo $level > /proc/sys/kernel/perf_event_paranoid
                     su nobody -c '/job/countertop -b -e LLC-loads -- true'
                 done
                 countertop -b -e LLC-loads -- true""")
    def test_nobody_is_promised_that_root_gets_llc_loads(self, output):
        closed, *others = output.split("countertop: ")[1:]
        self.assertIn("even then, a virtual machine may lack", closed)
        self.assertEqual(len(others), 2)
        for message in others:
            self.assertRegex(message, "this virtual machine has not been given\n.*root will not help")

    @lab.runs("""count --engine tasks --set sched -- true
                 count --engine tasks -a --set sched -- true
                 perf stat -x, -e sched:sched_process_exit true""")
    def test_an_exit_that_the_thread_cannot_count_is_no_zero(self, output):
        alone, on_cpus = lab.frames(output)
        self.assertIn("\n0,,sched:sched_process_exit", output, "this kernel no longer has the fault")
        self.assertRegex(alone["notes"][0], "before it reports the exit.*left out: exits")
        self.assertNotIn("exits", alone["all"]["counts"])
        self.assertGreaterEqual(counting.total([on_cpus], "exits"), 1)
        self.assertIsNone(lab.thread(on_cpus, "true")["counts"]["exits"]["total"])
