"""The top-down tree on the emulated machines: by thread, and through Intel's file."""

import re

import lab
import harness

PARTS = {"retiring": ("light-operations", "heavy-operations"),
         "bad-speculation": ("branch-mispredicts", "machine-clears"),
         "frontend-bound": ("fetch-latency", "fetch-bandwidth"),
         "backend-bound": ("memory-bound", "core-bound")}
INTELS = harness.SHARED_DATA / "intel-perfmon/SPR"


def two_threads(cpu, options="--set topdown"):
    return f"count {options} -- taskset {1 << cpu} sh -c 'spin 1:0.12 & spin 2:0.12; wait'"


# Each key waits until the screen shows what a user would wait for. Ctrl-L has all of it drawn again.
RECIPE = r"""
    taskset 1 spin 2:60 & slow=$!
    see() {
        for try in $(seq 100); do
            : > /tmp/bytes; printf '\f'; usleep 50000
            tr '\033\r\n' '@  ' < /tmp/bytes | sed 's/@[[(][0-9;?]*[A-Za-z]/ /g' | tr -s ' ' |
                sed 's/.* every 100ms//; s/ q quit.*//' > /tmp/screen
            grep -Eq "$1" /tmp/screen && break
        done
        echo "screen: $(cat /tmp/screen)" >> /tmp/screens
    }
    {
        see spin2; printf '\033OBT'
        see 'bottleneck: backend-bound'; printf '\r'
        see 'bottleneck: (memory|core)-bound'; printf '\r'
        see '[0-9]{2} samples of'; printf q
    } | on_terminal 120 24 countertop -d 0.1 --log /tmp/log >> /tmp/bytes
    kill $slow; cat /tmp/screens /tmp/log; rm /tmp/screens /tmp/log"""


class Tree(lab.Machine):
    def assert_tree(self, tree, phase):
        for name, shares in lab.LEVEL_1.items():
            self.assertAlmostEqual(tree[name]["share"], shares[phase], delta=2, msg=name)
            for part in PARTS[name]:
                self.assertAlmostEqual(tree[part]["share"], shares[phase] / 2, delta=2, msg=part)

    def assert_levels(self, output):
        for phase in 1, 2:
            self.assert_tree(lab.thread(lab.frames(output)[-1], f"spin{phase}")["tree"], phase)

    def assert_recipe(self, output):
        _, level_1, level_2, functions = re.findall("^screen: (.*)", output, re.M)
        self.assertRegex(level_1, r"Top-down of \d+ spin2 .*> ?\+ backend-bound ~?(7[89]|8[01])\.")
        self.assertRegex(level_2, r"> (memory|core)-bound ~?(3[89]|4[01])\.")
        self.assertRegex(functions, r"Functions of \d+ spin2: \d+ samples of (?!cpu-clock)")
        self.assertRegex(functions, r"> (9\d|100)\.\d% [^a-z]* waiting ")
        # In the frames in which counters start or lose their place, a share may be missing or in doubt.
        for frame in lab.frames(output):
            node = lab.thread(frame, "spin2").get("tree", {}).get("backend-bound", {})
            if node.get("share") is not None and "doubt" not in node:
                self.assertAlmostEqual(node["share"], 80, delta=5)


class Sapphire(Tree):
    OPTIONS = {"machine": "sapphire", "cpus": 1, "copy": [INTELS] if INTELS.exists() else []}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)

    @lab.runs(RECIPE)
    def test_why_is_this_thread_slow_and_where(self, output):
        self.assert_recipe(output)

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

    @lab.runs("""for mask in 1 2; do
                     taskset $mask countertop -f json --engine tasks --set topdown --set default -- spin 2:0.1
                 done""")
    def test_a_thread_with_counters_of_its_own_on_each_type(self, output):
        big, small = lab.frames(output)
        for frame in big, small:
            self.assert_tree(lab.thread(frame, "spin2")["tree"], 2)


class Zen4(Tree):
    OPTIONS = {"machine": "zen4", "cpus": 1}

    @lab.runs(two_threads(0))
    def test_two_threads_on_one_cpu(self, output):
        self.assert_levels(output)

    @lab.runs(RECIPE)
    def test_why_is_this_thread_slow_and_where_on_a_full_pmu(self, output):
        self.assert_recipe(output)


class SkylakeWithSiblings(Tree):
    """Under `bpf`, the turns of its four groups would fall in step with those of two threads."""
    OPTIONS = {"machine": "skylake", "smt": True}

    @lab.runs("""spin 1:60 & one=$!; spin 2:60 & other=$!
                 taskset -p 1 $one; taskset -p 1 $other
                 countertop -f json -n 1 -d 0.3 --engine tasks --set topdown -p $one,$other
                 kill $one $other""")
    def test_two_threads_with_counters_of_their_own(self, output):
        for phase in 1, 2:
            tree = lab.thread(lab.frames(output)[-1], f"spin{phase}")["tree"]
            for name, shares in lab.LEVEL_1.items():
                self.assertAlmostEqual(tree[name]["share"], shares[phase], delta=2, msg=name)
