"""What the tests of counting share, on the host and in the guest."""

import collections
import concurrent.futures
import itertools
import os
import pathlib
import re
import signal

import harness


def count(row, event):
    return row.get("counts", {}).get(event, {})


def is_exact(count):
    return count.get("total") is not None and "total_quality" not in count


def by_thread(frames, event, field="delta"):
    """{(tid, latest name): the sum over all frames}."""
    sums, names = collections.Counter(), {}
    for frame in frames:
        for thread in frame["threads"]:
            key = thread["tid"], thread["start"]
            sums[key] += count(thread, event).get(field) or 0
            names[key] = thread["comm"]
    return {(key[0], names[key]): value for key, value in sums.items()}


def strace_summary(text):
    """{name: (calls, errors)} from `strace -c -U name,calls,errors`."""
    return {name: (int(calls), int(errors or 0)) for name, calls, errors in
            re.findall(r"^(\w+) +(\d+) *(\d*)$", text, re.M) if name != "total"}


def of_name(frames, event, name):
    """The sums of the threads with that name."""
    return [value for (_, comm), value in by_thread(frames, event).items() if comm == name]


def total(frames, event):
    return count(frames[-1]["all"], event)["total"]


def state(frame, event):
    return next(each for each in frame["events"] if each["name"] == event)


def assert_adds_up(test, frames, most_unattributed=0.01):
    """In every frame: threads + idle + unattributed = all = the sum over CPUs."""
    def raw(rows, event):
        return sum(count(row, event).get("raw") or 0 for row in rows)

    for frame in frames:
        for event in (each["name"] for each in frame["events"]):
            whole, rest = raw([frame["all"]], event), raw([frame["unattributed"]], event)
            where = f"{event} in frame {frame['seq']}"
            test.assertEqual(raw(frame["cpus"], event), whole, where)
            test.assertEqual(raw([*frame["threads"], frame["idle"]], event) + rest, whole, where)
            test.assertLessEqual(rest, whole * most_unattributed, where)


def once(function):
    """Like functools.cache, but a failure is remembered too: a boot that hangs does so once."""
    outcome = concurrent.futures.Future()

    def remembered():
        if not outcome.done():
            try:
                outcome.set_result(function())
            except AssertionError as failure:
                outcome.set_exception(failure)
        return outcome.result()

    return remembered


class Cgroup:
    """A new cgroup, which goes when the test ends, with all below it."""

    _numbers = itertools.count()

    def __init__(self, test, name=None):
        mounts = pathlib.Path("/proc/mounts").read_text().splitlines()
        mount = next((line.split()[1] for line in mounts if " cgroup2 " in line), None)
        if not mount or not os.access(mount, os.W_OK):
            harness.lacks("needs a writable cgroup2 file system")
        self.test = test
        self.name = name or f"/countertop-test-{os.getpid()}-{next(self._numbers)}"
        self.path = pathlib.Path(mount + self.name)
        self.path.mkdir(exist_ok=True)
        test.addCleanup(self.remove)

    def child(self, name):
        return Cgroup(self.test, f"{self.name}/{name}")

    def take(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    def remove(self):
        for directory, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(directory)


class TestCase(harness.TestCase):
    def maker(self, **options):
        maker = self.start_workload("fault_maker", **options)
        maker.wait_for("ready")
        return maker

    def ask(self, maker, line):
        """Returns the numbers in the workload's answer."""
        answers = maker.stdout().count("done")
        maker.send(line + "\n")
        maker.wait_until(lambda: maker.stdout().count("done") > answers, line)
        return [int(word) for word in maker.stdout().splitlines()[-1].split()[:-1]]

    def monitor(self, *args, **options):
        monitor = self.start("-f", "json", "-d", "0.05", *args, **options)
        monitor.wait_for_frames(1)
        return monitor

    def finish(self, monitor):
        self.assertEqual(monitor.stop(signal.SIGINT), 0, monitor.stderr())
        frames = monitor.frames()
        self.assertEqual((frames[-1]["key"], frames[-1]["hotplug"]), (True, False))
        return frames

    def settle(self, monitor):
        """Waits until the monitor has looked at the machine again."""
        monitor.wait_for_frames(len(monitor.frames()) + 3)

    def engines(self, *names):
        return [name for name in names if name != "bpf" or harness.configured("HAVE_BPF")]
