"""The instructions that a monitor adds to a context switch, for a test and for `make bench`."""

import collections
import re
import shutil

import lab

Row = collections.namedtuple("Row", "name options perf_events bound")

SOFTWARE = "cs,migrations,faults"
ROWS = (
    Row("the default set", "", f"cycles,instructions,cache-misses,branch-misses,{SOFTWARE}", 1054),
    Row("--set topdown", "--set topdown",
        "'{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound}'", 1054),
    Row(SOFTWARE, f"-e {SOFTWARE}", SOFTWARE, 834),
)
OPTIONS = {"machine": "sapphire", "perf": True, "copy": [shutil.which("chrt")]}


def script(monitor, loops):
    """Two things would otherwise move any figure, the bare one too, by 100 or more. The kernel goes on
    calling perf at each switch for a second after the last event on a thread is closed. And unless
    SCHED_BATCH keeps wake-ups from preempting, chance decides whether a round trip has one or two."""
    return f"{monitor} sh -c 'sleep 2; exec taskset 2 chrt -b 0 perf bench sched pipe -l {loops}' 2>&1"


def ours(options):
    return f"count {options} --"


def perf_stat(events):
    return f"perf stat -o /dev/null -e {events} --"


def instructions(output):
    """One round trip is two switches, and the guest's clock counts instructions."""
    return 500 * float(re.search(r"([\d.]+) usecs/op", output)[1])


def told(output, loops):
    """What `self` says of each switch."""
    return lab.frames(output)[-1]["self"]["switch_ns"] / (2 * loops)


def measure(monitors, loops):
    """Returns the instructions of a bare switch, {name: those added} and {name: output}."""
    scripts = {name: script(monitor, loops) for name, monitor in monitors.items()}
    outputs = lab.run({"bare": script("", loops)} | scripts, **OPTIONS)
    bare = instructions(outputs.pop("bare"))
    return bare, {name: instructions(output) - bare for name, output in outputs.items()}, outputs
