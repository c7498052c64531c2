"""The kernels of the Debian releases before and after ours."""

import lab

SCRIPT = "count -e cycles -- spin 0:0.05"


class Debian13(lab.Machine):
    OPTIONS = {"machine": "skylake", "kernel": "trixie"}

    @lab.runs(SCRIPT)
    def test_the_bpf_program_loads(self, output):
        self.assertEqual(lab.frames(output)[-1]["engine"], "bpf")
        self.assert_near(lab.total(output, "cycles"), lab.truth("cycles", "0:0.05"))


class Debian11(lab.Machine):
    OPTIONS = {"machine": "skylake", "kernel": "bullseye"}

    @lab.runs(SCRIPT)
    def test_it_gives_way_and_says_why(self, output):
        self.assertIn("it needs Linux 5.12", output)
        self.assertEqual(lab.frames(output)[-1]["engine"], "tasks")
        self.assert_near(lab.total(output, "cycles"), lab.truth("cycles", "0:0.05"))
