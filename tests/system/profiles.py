"""What the tests of record and report share."""

import json

import harness

LIBC = r"(?:[^;]+;)*?"  # its inner functions have names only where its debug file is installed
START = rf"_start;{LIBC}main"
SORTED = rf"plain;{LIBC}compare;aligned;leaf"

# The stack that the workload `callers` spins under, for each shape whose stack is whole.
SHAPES = {
    "plain": f"{START};{SORTED}",
    "thread": rf"[^;]*(?:clone|thread_start|libc)[^;]*;[^;]+;in_thread;{SORTED}",
    "forked": f"{START};forked;leaf",
    "signalled": f"{START};signalled;interrupted;[^;]+;handler;leaf",
    "vdso": f"{START};vdso;(?:time_on;)?[^;]*clock_gettime;[^;]*(?:vdso|__kernel_)[^;]*",
    "deep": f"{START};deep(?:;down){{301}};leaf",
    "jit": rf"{START};jit;\[anon\];leaf",
}


def new_path():
    return harness.temp_dir() / "test.data"


def record(*args, **options):
    """Returns the recording's path and what was printed."""
    path = new_path()
    return path, harness.run("record", "-o", path, *args, **options)


def report(path, *args, **options):
    return json.loads(harness.run("report", "-i", path, "-f", "json", *args, **options).stdout)


def samples_by(path, key, *args):
    return {row["name"]: row["samples"] for row in report(path, "--by", key, *args)["rows"]}


def parse_folded(text):
    """The count of each stack, without its thread's name."""
    stacks = {}
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        frames = frames.split(";", 1)[1]
        stacks[frames] = stacks.get(frames, 0) + int(count)
    return stacks


def folded(path, *args, **options):
    return parse_folded(harness.run("report", "-i", path, "-f", "folded", *args, **options).stdout)


def perf(*args, **options):
    return harness.run(*args, program="perf", **options).stdout


class Case(harness.TestCase):
    def start_recording(self, *args, **options):
        """Returns once sampling has begun."""
        path = new_path()
        recorder = self.start("record", "-o", path, *args, **options)
        recorder.wait_until(lambda: path.exists() and path.stat().st_size, "the recording")
        return path, recorder

    def start_ready(self, name, *args):
        process = self.start_workload(name, *args)
        process.wait_for("ready")
        return process
