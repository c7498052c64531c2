"""Tests on the emulated Intel and AMD machines, whose true counts docs/lab.md gives.

    class Zen4(lab.Machine):
        OPTIONS = {"machine": "zen4"}

        @lab.runs("count -e cycles -- spin 0:0.05")
        def test_cycles(self, output):
            self.assert_near(lab.total(output, "cycles"), lab.truth("cycles", "0:0.05"))

A class is one boot, which runs the scripts of its tests in the order in which they are written.
Run one with `make check-x86 T=zen4 K=cycles`.
"""

import functools
import os
import pathlib
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1]))
import counting  # noqa: E402
import guest  # noqa: E402
import harness  # noqa: E402

# Millions a second, by phase.
RATES = {
    "cycles": (2000, 2000, 2000, 2000),
    "instructions": (3000, 6000, 500, 2000),
    "cache-references": (40, 8, 100, 20),
    "cache-misses": (10, 2, 50, 4),
    "branches": (600, 800, 100, 500),
    "branch-misses": (12, 4, 2, 50),
}
LEVEL_1 = {
    "retiring": (40, 70, 10, 25),
    "bad-speculation": (10, 5, 5, 40),
    "frontend-bound": (20, 15, 5, 25),
    "backend-bound": (30, 10, 80, 10),
}
PRELUDE = """
count() { countertop -f json -d 60 "$@"; }
# Returns once a monitor with these options is counting, with its id in $monitor.
monitor() {
    : > /tmp/frames; countertop -f json -d 0.02 "$@" > /tmp/frames & monitor=$!
    until [ -s /tmp/frames ]; do kill -0 $monitor || exit; usleep 10000; done
}
end_monitor() { kill $monitor; wait $monitor; }
"""

frames = guest.frames


def truth(event, *phases):
    """The count of `spin PHASES...`."""
    return sum(RATES[event][int(phase[0])] * 1e6 * float(phase[2:]) for phase in phases)


def total(output, event):
    return counting.total(frames(output), event)


def coverage(row, event):
    count = counting.count(row, event)
    return count["running_ns"] / count["enabled_ns"]


def thread(frame, name):
    return max((row for row in frame["threads"] if row["comm"] == name), key=lambda row: row["busy_ns"])


def run(scripts, **options):
    """Runs {name: script} in one boot, and returns {name: output}."""
    whole = "".join(f"echo '== {name}'; (\n{script}\n)\n" for name, script in scripts.items())
    defaults = {"icount": True, "status": None, "timeout": 3000}
    return guest.sections(guest.run(PRELUDE + whole, **defaults | options))


def runs(script):
    def decorate(test):
        @functools.wraps(test)
        def with_output(self):
            output = self.outputs[self._testMethodName]
            try:
                test(self, output)
            except Exception:
                print(output[-3000:])
                raise

        with_output.script = script
        return with_output

    return decorate


class Machine(harness.TestCase):
    OPTIONS = {}

    @classmethod
    def setUpClass(cls):
        cls.outputs = run({name: test.script for name, test in vars(cls).items()
                           if hasattr(test, "script") and os.environ.get("K", "") in name}, **cls.OPTIONS)

    def assert_near(self, value, wanted, within=0.02, what=None):
        self.assertAlmostEqual(value / wanted, 1, delta=within, msg=what)
