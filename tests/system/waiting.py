"""What the tests of waits share, on the host and in the guest."""

import contextlib
import os
import pathlib

import counting
import harness

ALL = ("user-time,system-time,runqueue-time,blocked-time,voluntary-switches,involuntary-switches,"
       "context-switches")


def row(frame, tid):
    return next((thread for thread in frame["threads"] if thread["tid"] == tid), {})


def percents(frames, tid, event):
    """The thread's share of each interval; 0 where it has no row."""
    return [100 * (counting.count(row(frame, tid), event).get("delta") or 0) / frame["interval_ns"]
            for frame in frames]


def summed(frames, tid, event):
    return sum(counting.count(row(frame, tid), event).get("delta") or 0 for frame in frames)


def assert_stuck(test, frames, tid, event):
    test.assertTrue(frames)
    for percent in (found := percents(frames, tid, event)):
        test.assertAlmostEqual(percent, 100, delta=5, msg=f"{event}: {found}")


@contextlib.contextmanager
def limited_cgroup(quota_us, period_us):
    """Yields a cgroup's name, and a function that moves a process there and under that CPU limit."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    unified = [pathlib.Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"][:1]
    old = [pathlib.Path(mount[1]) for mount in mounts
           if mount[2] == "cgroup" and "cpu" in mount[3].split(",")][:1]
    if not unified or not all(os.access(root, os.W_OK) for root in unified + old):
        harness.lacks("needs a writable cgroup2 mount")
    name = f"countertop-limit-{os.getpid()}"
    directories = [root / name for root in unified + old]

    def admit(pid):
        for directory in directories:
            (directory / "cgroup.procs").write_text(str(pid))

    def remove(directory):
        for pid in (directory / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                (directory.parent / "cgroup.procs").write_text(pid)
        with contextlib.suppress(OSError):
            directory.rmdir()
        return not directory.exists()

    with contextlib.ExitStack() as stack:
        for directory in directories:
            directory.mkdir()
            stack.callback(harness.wait_until, lambda directory=directory: remove(directory))
        if old:
            (directories[1] / "cpu.cfs_period_us").write_text(str(period_us))
            (directories[1] / "cpu.cfs_quota_us").write_text(str(quota_us))
        elif (directories[0] / "cpu.max").exists():
            (directories[0] / "cpu.max").write_text(f"{quota_us} {period_us}")
        else:
            harness.lacks("needs the cpu controller")
        yield "/" + name, admit
