"""The default set and doctor where there is a PMU, and where perf is closed to users."""

import guest
import harness


class Sets(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.output = guest.sections(guest.run("""
            echo "== default"; countertop -f json -d 0.2 -n 2
            echo "== root"; countertop doctor
            echo "== user"; su nobody -c '/job/countertop doctor'
        """, cpus=1, icount=True))

    def test_the_default_set_has_ipc_and_drops_what_the_pmu_lacks(self):
        frame = guest.frames(self.output["default"])[-1]
        counts = frame["all"]["counts"]
        self.assertEqual(list(counts), ["cycles", "instructions", "context-switches",
                                        "cpu-migrations", "page-faults", "runqueue-time"])
        self.assertIn("cache-misses, branch-misses", " ".join(frame["notes"]))
        self.assertAlmostEqual(frame["all"]["metrics"]["ipc"] * counts["cycles"]["delta"]
                               / counts["instructions"]["delta"], 1, 4)

    def test_doctor_finds_the_pmu(self):
        self.assertRegex(self.output["root"], r"hardware PMU +ok +armv8_pmuv3")

    def test_doctor_tells_a_user_that_cap_perfmon_will_not_do(self):
        report = " ".join(self.output["user"].split())
        self.assertIn("paranoid level no perf_event_paranoid is 3", report)
        self.assertIn("CAP_PERFMON is not enough", report)
        self.assertIn("thread engine limited proc:", report)
        self.assertNotIn("setcap", report)
