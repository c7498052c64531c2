"""More events than can be split by thread at a time."""

import harness
import screens
from screens import cell, number

CROWD = ("-e", ",".join(["cs"] * 32) + ",faults", "-m", "twice=2*faults")


@harness.needs_bpf
class Sorting(screens.TestCase):
    def test_selecting_a_formula_splits_its_inputs(self):
        cast = self.cast("faults=storm")
        terminal = self.monitor("-p", cast.pid, *CROWD)
        terminal.keys("v", "Left")
        terminal.wait_for(lambda screen: number(cell(screen, "storm", "twice", "Threads")))

    def test_the_sorted_column_is_split_from_the_first_frame(self):
        cast = self.cast("faults=storm", "naps=napper")
        for column in "faults", "twice":
            done = harness.run("-p", cast.pid, *CROWD, "--sort", column, "--top", 1, "-f", "json",
                               "-d", 0.3, "-n", 1)
            (top,) = harness.frames(done.stdout)[0]["threads"]
            self.assertEqual(top["comm"], "storm")
            self.assertGreater(top["counts"]["faults"]["delta"], 0)
