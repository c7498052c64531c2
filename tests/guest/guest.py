"""Runs the cross-built program on an emulated arm64 machine, for tests/guest/test_*.py.

The machine has what most build hosts lack: a PMU that really multiplexes, CPUs
that may be taken offline, and sysctls that a test may change.

    output = guest.run("countertop -f json -n 2 -e instructions", cpus=1, icount=True)
    frames = guest.frames(output)

Run one file with `make check-guest T=hotplug`. A boot takes about 2 s, so let
one script do several things and split its output with sections().

The shell is busybox, running as root in /job with stdin on /dev/null; `su nobody
-c ...` works. perf_event_paranoid starts at 3. The PMU has 7 counters, 6 of them
for instructions, and no cache or branch events. `cycles` counts nanoseconds.
`instructions` needs icount, and is exact only on one CPU.
"""

import os
import pathlib
import re
import subprocess

import harness

GUEST_RUN = pathlib.Path(__file__).with_name("guest-run")
X86_GUEST_RUN = GUEST_RUN.parent / "x86/guest-run"


def run(script, *, cpus=2, icount=False, numa=False, model=None, perf=False, timeout=240,
        files=None, copy=(), log=None, status=0, machine=None, kernel=None, smt=False, append=None):
    """Boots, runs a shell script, and returns its stdout and stderr, merged.

    `countertop` and the workloads are on the PATH, and in /job and /job/workloads.
    `files` ({name: contents}, as for harness.tree) and the paths in `copy` go into /job too.
    Fails unless the script exits with `status`; None accepts any. See guest-run --help for
    the other options. With `machine`, the guest is that one of x86/guest-run's.
    """
    job = harness.tree({"workloads": None} | (files or {}))
    for program in harness.workload("").glob("*"):
        if os.access(program, os.X_OK):
            (job / "workloads" / program.name).write_bytes(program.read_bytes())
            (job / "workloads" / program.name).chmod(0o755)

    argv = [X86_GUEST_RUN if machine else GUEST_RUN, "--cpus", cpus, "--timeout", timeout]
    for flag, wanted in ("--icount", icount), ("--numa", numa), ("--with-perf", perf), ("--smt", smt):
        argv += [flag] if wanted else []
    for option, value in (("--model", model), ("--log", log), ("--machine", machine), ("--kernel", kernel),
                          ("--append", append)):
        argv += [option, value] if value else []
    for path in harness.BINARY, *job.iterdir(), *copy:
        argv += ["--copy", path]
    argv += ["--", "PATH=/job:/job/workloads:$PATH\n" + script]

    done = subprocess.run([str(arg) for arg in argv], capture_output=True, check=False)
    output = done.stdout.decode(errors="replace")
    if done.returncode in (124, 125) or status not in (None, done.returncode):
        raise AssertionError(f"the guest gave status {done.returncode}:\n"
                             f"{output[-4000:]}{done.stderr.decode(errors='replace')}")
    return output


def frames(output):
    """The JSON lines in the output, leaving out messages between them."""
    return harness.frames("\n".join(line for line in output.split("\n") if line.startswith("{")))


def sections(output):
    """Splits output at the lines that `echo "== NAME"` prints, into {NAME: text}."""
    parts = re.split(r"^== (.*)\n", output, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))
