"""The real program, again and again, with each of its system calls failing in turn.

That takes minutes, so every fourth call fails unless SWEEP=all is set."""

import mmap
import os
import re

import counting
import harness

STRIDE = 1 if os.environ.get("SWEEP") == "all" else 4
MARK = re.compile(r"^failing_call: (.*)\n", re.M)


def run(doomed, *args):
    """In a PID namespace, so that /proc is short and the same each time, and nothing is left."""
    done = harness.run("--pid", "--fork", "--kill-child", "--mount-proc", "setarch", "--addr-no-randomize",
                       harness.workload("failing_call"), doomed, harness.BINARY, *args,
                       program="unshare", status=None)
    return done, MARK.search(done.stderr)[1]


def counted_job(engine):
    return ("--engine", engine, "-f", "json", "-e", "faults", "--log", "log", "--socket", "socket",
            "--", harness.workload("fixed_faults"))


def call_count(*args):
    return int(run(-1, *args)[1].removeprefix("none of "))


@harness.needs_root
@harness.needs_no_sanitizer
class FailingCalls(harness.TestCase):
    def sweep(self, engine):
        """Each run gives the exact total, or one that is marked, or an error that has a cause."""
        args = counted_job(engine)
        # /proc also has the faults from before the exec, so its totals are always marked.
        undisturbed, _ = run(-1, *counted_job("tasks" if engine == "proc" else engine))
        truth = counting.total(harness.frames(undisturbed.stdout), "faults")
        self.assertIn(truth - (1 << 20) // mmap.PAGESIZE, range(8), "its code, and the exec's own")
        outcomes = set()

        # Up to the last two calls of --version, it is the dynamic loader that runs.
        for doomed in range(call_count("--version") - 2, call_count(*args), STRIDE):
            done, call = run(doomed, *args)
            where = f"call {doomed}, {call}:\n{done.stderr}"
            if done.returncode:
                self.assertIn(done.returncode, (1, 2), where)
                self.assertRegex(done.stderr, "countertop: .*(memory|open files|buffer space|"
                                              "output error|unavailable|BPF program)", where)
                outcomes.add("error")
                continue
            faults = counting.count(harness.frames(done.stdout)[-1]["all"], "faults")
            self.assertNotEqual(faults["total"], 0, where)
            if faults["total"] is not None:
                outcomes.add(quality := faults.get("total_quality", "exact"))
                if quality == "exact":
                    self.assertEqual(faults["total"], truth, where)
        self.assertLessEqual({"error", "estimate" if engine == "proc" else "exact"}, outcomes)

    @harness.needs_bpf
    def test_bpf(self):
        self.sweep("bpf")

    def test_tasks(self):
        self.sweep("tasks")

    def test_proc(self):
        self.sweep("proc")
