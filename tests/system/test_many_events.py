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
