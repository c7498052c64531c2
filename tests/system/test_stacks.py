"""Stacks of programs without frame pointers, against their known shapes and against perf."""

import collections
import os
import re
import shutil
import struct
import subprocess

import cgroups
import harness
import profiles
from profiles import SHAPES, START, folded, new_path, perf, record, report

CALLERS = harness.workload("callers")


def commonest(stacks):
    return max(stacks, key=stacks.get)


def perf_stacks(path):
    """Those that end in leaf(), with the workload's own functions by name and the others as "-"."""
    stacks = collections.Counter()
    for sample in perf("script", "-i", path, "-F", "ip,sym,dso", "--no-inline").split("\n\n"):
        frames = [name if file.endswith("/callers") else "-"
                  for name, file in re.findall(r"^\s*\w+ (.*) \((.*)\)$", sample, re.M)]
        if frames[:1] == ["leaf"]:
            stacks[";".join(reversed(frames))] += 1
    return stacks


@harness.needs_root
class Whole(profiles.Case):
    def assert_whole(self, path, pattern, **options):
        self.assertGreater(report(path, **options)["stacks"]["whole_percent"], 95)
        self.assertRegex(commonest(folded(path, **options)), f"^{pattern}$")

    def test_each_shape_reaches_the_start_of_its_thread(self):
        for shape, pattern in SHAPES.items():
            with self.subTest(shape=shape):
                self.assert_whole(record("--", CALLERS, shape, 0.1)[0], pattern)

    def test_a_process_that_was_running_already(self):
        process = self.start_workload("callers", "thread", 60)
        harness.wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 2)
        path, recorder = self.start_recording("-p", process.pid)
        recorder.wait_until(lambda: report(path)["samples"] > 200)
        self.assertEqual(recorder.stop(), 0)
        self.assert_whole(path, SHAPES["thread"])

    def test_a_program_in_a_container(self):
        inside = harness.temp_dir()
        script = f"mount -t tmpfs none {inside}; cp {CALLERS} {inside}; {inside}/callers plain 60"
        path, recorder = self.start_recording("--", "unshare", "--mount", "--pid", "--fork",
                                              "--kill-child", "sh", "-ec", script)
        recorder.wait_until(lambda: profiles.samples_by(path, "function").get("leaf", 0) > 400)
        self.assertEqual(recorder.stop(), 0)
        self.assertRegex(commonest(folded(path)), f"^{SHAPES['plain']}$")

    def test_a_cgroup_that_is_made_again(self):
        cgroup, = cgroups.make(self, "service")
        path, recorder = self.start_recording("-G", cgroup)
        for shape in "plain", "forked":
            gaps = path.read_bytes().count(b"gap_ns=")
            cgroup.rmdir()
            cgroup.mkdir()
            recorder.wait_until(lambda: path.read_bytes().count(b"gap_ns=") > gaps)
            subprocess.run(["sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; exec {CALLERS} {shape} 0.1"],
                           check=True)
        self.assertEqual(recorder.stop(), 0)
        stacks = folded(path)
        for shape in "plain", "forked":
            self.assertRegex("\n".join(stacks), f"(?m)^{SHAPES[shape]}$")
        self.assertIn("made again", str(report(path)["warnings"]))
        self.assertIn("made again", recorder.stderr())

    @harness.needs_paranoid_2
    def test_without_privilege(self):
        directory = harness.temp_dir(nobody=True)
        harness.run("record", "--", CALLERS, "plain", 0.1, nobody=True, cwd=directory)
        self.assert_whole("countertop.data", SHAPES["plain"], nobody=True, cwd=directory)

    def test_the_file_is_small_and_holds_no_memory(self):
        path, _ = record("--", CALLERS, "plain", 0.2, env={"SECRET": "hunter2" * 9})
        self.assertLess(path.stat().st_size / report(path)["samples"], 300)
        self.assertNotIn(b"hunter2", path.read_bytes())

    @harness.needs_program("perf")
    def test_perf_finds_the_same_frames_and_reads_ours(self):
        for shape in "plain", "thread", "signalled":
            with self.subTest(shape=shape):
                perf("record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 1000, "-o",
                     theirs := new_path(), "--call-graph", "dwarf,16384", "--", CALLERS, shape, 0.1)
                ours, _ = record("--", CALLERS, shape, 0.1)
                wanted = perf_stacks(theirs)
                self.assertEqual(commonest(perf_stacks(ours)), commonest(wanted))
                unwound = folded(theirs)
                self.assertRegex(commonest(unwound), f"^{SHAPES[shape]}$")
                self.assertEqual(unwound[commonest(unwound)], wanted[commonest(wanted)])


@harness.needs_root
class NotWhole(profiles.Case):
    def assert_marked(self, path, word, pattern, advice):
        self.assertRegex(commonest(folded(path)), rf"^\[{word}\];{pattern}$")
        result = report(path)
        self.assertGreater(result["stacks"][word], 0.8 * result["samples"])
        self.assertIn(advice, "\n".join(result["warnings"]))
        for form in "text", "svg":
            done = harness.run("report", "-i", path, "-f", form)
            self.assertRegex(done.stdout, rf"stacks .*\d\d\.\d% {word}")
            self.assertIn(advice, done.stderr)

    def test_a_stack_longer_than_the_copy(self):
        path, _ = record("--", CALLERS, "large", 0.1)
        self.assert_marked(path, "cut", "large;leaf", "--stack-size 64")
        path, _ = record("--stack-size", 64, "--", CALLERS, "large", 0.1)
        self.assertRegex(commonest(folded(path)), f"^{START};large;leaf$")

    def test_more_frames_than_a_chain_holds(self):
        path, _ = record("--stack-size", 64, "--", CALLERS, "deeper", 0.1)
        self.assert_marked(path, "cut", "(?:down;){999}leaf", "1000 frames")

    def test_code_with_no_rule_and_no_frame_pointer(self):
        path, _ = record("--", CALLERS, "bare_jit", 0.1)
        self.assert_marked(path, "unfinished", r"\[anon\];leaf", "PreserveFramePointer")

    def build(self, *flags):
        program = harness.temp_dir() / "callers"
        subprocess.run(["cc", "-O0", "-pthread", *flags, "-o", program,
                        harness.SOURCE / "tests/workloads/callers.c"], check=True)
        return program

    @harness.needs_program("cc")
    def test_frame_pointers(self):
        program = self.build("-fno-omit-frame-pointer")
        path, _ = record("--call-graph", "fp", "--", program, "deep", 0.1)
        self.assert_marked(path, "cut", "(?:down;)+leaf", "perf_event_max_stack")
        self.assertIsNone(report(path)["stacks"]["whole_percent"])
        # Where the copy ends, they lead on.
        self.assertRegex(commonest(folded(record("--", program, "large", 0.1)[0])), ";main;large;leaf$")

    def test_damaged_tables(self):
        program = shutil.copy(CALLERS, harness.temp_dir())
        sections = subprocess.run(["readelf", "-SW", program], capture_output=True, text=True).stdout
        offset, size = (int(number, 16) for number in
                        re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", sections).groups())
        with open(program, "r+b") as file:
            file.seek(offset)
            file.write(b"\xff" * size)
        self.assert_marked(record("--", program, "forked", 0.1)[0], "unfinished", "leaf", "build callers")


@harness.needs_root
class Trees(profiles.Case):
    def test_both_directions_agree_with_the_table(self):
        path, _ = record("--", harness.workload("three_to_one"), 0.1)
        events = {row["name"]: row["events"] for row in report(path)["rows"]}
        outwards = ["heavy", "alternate", "main"]
        for by, order in ("callers", outwards), ("callees", outwards[::-1]):
            with self.subTest(by=by):
                rows = report(path, "--by", by)["rows"]
                at = [row["name"] for row in rows].index(order[0])
                self.assertEqual([(row["name"], row["depth"] - rows[at]["depth"]) for row in rows[at:at + 3]],
                                 list(zip(order, range(3))))
                self.assertEqual(rows[at + order.index("heavy")]["self_events"], events["heavy"])
                self.assertRegex(harness.run("report", "-i", path, "--by", by).stdout,
                                 r"three_to_one( +){}\n.*three_to_one\1  {}\n".format(*order))
        self.assertIn("for text and json", harness.run("report", "-i", path, "--by", "callers", "-f", "svg",
                                                       status=2).stderr)


@harness.needs_root
class Layout(profiles.Case):
    @harness.needs_program("perf")
    def test_a_finished_recording_has_the_ordinary_layout(self):
        old = harness.tree({"old": "x" * 10**6}) / "old"
        harness.run("record", "-o", old, "--force", "--", CALLERS, "plain", 0.05)
        new, _ = record("--", CALLERS, "plain", 0.05)
        for path in old, new:
            self.assertEqual(struct.unpack("=8xQ", path.read_bytes()[:16]), (104,))
        self.assertRegex(perf("diff", old, new), r"\d% .*callers +\[\.\] leaf")

    def test_a_finished_recording_can_still_be_piped(self):
        path, _ = record("--", CALLERS, "plain", 0.05)
        piped = harness.run("report", "-i", "-", "-f", "folded", input=path.read_bytes(), text=False)
        self.assertEqual(profiles.parse_folded(piped.stdout.decode()), folded(path))

    @harness.needs_program("perf")
    def test_the_directory_of_perfs_threads(self):
        script = f"{CALLERS} plain 0.1 & {CALLERS} forked 0.1; wait"
        for packing in [], ["-z"]:
            with self.subTest(packing=packing):
                perf("record", "-N", "--no-bpf-event", "--threads", *packing, "-e", "cpu-clock", "-o",
                     path := new_path(), "--", "sh", "-c", script)
                wanted = perf("script", "-i", path, "-F", "ip,sym").count(" leaf\n")
                self.assertGreater(wanted, 100)
                self.assertEqual(profiles.samples_by(path, "function")["leaf"], wanted)
        self.assertIn("name its directory", harness.run("report", "-i", path / "data", status=1).stderr)

    @harness.needs_program("perf")
    def test_what_is_not_used_is_said(self):
        perf("record", "-N", "--no-bpf-event", "-e", "cpu-clock", "--switch-events", "--intr-regs", "-o",
             path := new_path(), "--", "sleep", 0.01)
        self.assertRegex(report(path)["warnings"][0],
                         r"does not use \d+ records of context switches, the samples' registers;")
