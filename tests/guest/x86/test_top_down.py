"""The top-down tree on the emulated machines: by thread, and through Intel's file."""

import lab
import harness

PARTS = {"retiring": ("light-operations", "heavy-operations"),
         "bad-speculation": ("branch-mispredicts", "machine-clears"),
         "frontend-bound": ("fetch-latency", "fetch-bandwidth"),
         "backend-bound": ("memory-bound", "core-bound")}
INTELS = harness.SHARED_DATA / "intel-perfmon/SPR"


def two_threads(cpu, options="--set topdown"):
    return f"count {options} -- taskset {1 << cpu} sh -c 'spin 1:0.12 & spin 2:0.12; wait'"


class Tree(lab.Machine):
    def assert_levels(self, output):
        for phase in 1, 2:
            tree = lab.thread(lab.frames(output)[-1], f"spin{phase}")["tree"]
            for name, shares in lab.LEVEL_1.items():
                self.assertAlmostEqual(tree[name]["share"], shares[phase], delta=2, msg=name)
                for part in PARTS[name]:
                    self.assertAlmostEqual(tree[part]["share"], shares[phase] / 2, delta=2, msg=part)


class Sapphire(Tree):
    OPTIONS = {"machine": "sapphire", "cpus": 1, "copy": [INTELS] if INTELS.exists() else []}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)

    @harness.needs_shared_data("intel-perfmon")
    @lab.runs("[ -d SPR ] && " + two_threads(0, "--event-list SPR/metrics/sapphirerapids_metrics.json "
                                                "--set topdown -m TopdownL1,TopdownL2"))
    def test_intels_file_agrees(self, output):
        for phase in 1, 2:
            shares = lab.thread(lab.frames(output)[-1], f"spin{phase}")["metrics"]
            theirs = {name.lower().replace("_", "-"): share for name, share in shares.items()
                      if name != name.lower()}
            self.assertEqual(len(theirs), 12)
            for name, share in theirs.items():
                self.assertAlmostEqual(share, shares[name], delta=0.01, msg=name)


class Icelake(Tree):
    OPTIONS = {"machine": "icelake", "cpus": 1}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)


class Cloud(Tree):
    OPTIONS = {"machine": "cloud", "cpus": 1}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)


class Alderlake(Tree):
    OPTIONS = {"machine": "alderlake"}

    @lab.runs(two_threads(0))
    def test_two_threads_on_a_big_core(self, output):
        self.assert_levels(output)

    @lab.runs(two_threads(1))
    def test_two_threads_on_an_atom(self, output):
        self.assert_levels(output)


class Zen4(Tree):
    OPTIONS = {"machine": "zen4", "cpus": 1}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)
