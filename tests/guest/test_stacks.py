"""Whole stacks and waits on arm64."""

import json

import guest
import harness
from profiles import SHAPES, parse_folded

SCRIPT = f"""
show() {{
    echo "== $1"; countertop report -i $1 -f json 2>/dev/null
    echo "== $1 folded"; countertop report -i $1 -f folded 2>/dev/null; echo "== end"
}}
for shape in {" ".join(SHAPES)} lone_jit; do
    countertop record -e cpu-clock -g -F 200 -o $shape -- callers $shape 1.5
    show $shape
done
countertop record --study off-cpu -o waits -- waiter
show waits
countertop record --study off-cpu -a -o all -- sh -c "waiter; sleep 0.3"
show all
"""


class Stacks(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sections = guest.sections(guest.run(SCRIPT, timeout=240))

    def commonest(self, shape):
        stacks = parse_folded(self.sections[f"{shape} folded"])
        if shape == "vdso":  # Emulated, the C library's wrapper takes as long as the vDSO does.
            stacks = {stack: count for stack, count in stacks.items() if "__kernel_" in stack}
        return max(stacks, key=stacks.get)

    def test_a_jit_under_a_caller_without_a_frame_record_is_not_called_whole(self):
        self.assertEqual(self.commonest("lone_jit"), "[unfinished];lone_jit;[anon];leaf")

    def test_each_shape_reaches_the_start_of_its_thread(self):
        for shape, pattern in SHAPES.items():
            with self.subTest(shape=shape):
                self.assertRegex(self.commonest(shape), f"^{pattern}$")
                self.assertGreater(json.loads(self.sections[shape])["stacks"]["whole_percent"], 90)

    def test_waits(self):
        for section in "waits", "all":
            rows = json.loads(self.sections[section])["study_table"]["rows"]
            naps, = (row for row in rows if row["name"] == "naps" and "nanosleep" in row["kernel"])
            self.assertEqual(naps["samples"], 5)
            self.assertGreater(naps["total_ms"], 90)

    def test_the_whole_machine_has_its_sleepers_and_not_its_dead(self):
        self.assertRegex(self.sections["all folded"], r"(?m)^kthreadd;.*kthreadd \d+$")
        self.assertNotRegex(self.sections["all folded"], r"do_task_dead|;do_exit \d")
