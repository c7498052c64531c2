"""Metrics over counts that a test chooses.

A described machine's events are all cpu-clock, with their codes in config1 and config2, where the
kernel ignores them. One frame of a real run then gets other counts, and is replayed.
"""

import json

import harness
import set_machines as machines

CORE = {"event": "config2:0-7,32-35", "umask": "config2:8-15", "edge": "config2:18", "any": "config2:21",
        "inv": "config2:23", "cmask": "config2:24-31", "offcore_rsp": "config1:0-63",
        "ldlat": "config1:0-15", "frontend": "config1:0-23"}
FRACTIONS = ["retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat",
             "mem-bound"]
SECONDS = 2


def code(event, umask=0, cmask=0, edge=0):
    return event & 0xff | event >> 8 << 32 | umask << 8 | edge << 18 | cmask << 24


def slots_aliases(fractions):
    return {"slots": "event=0,umask=4"} | {
        f"topdown-{name}": f"event=0,umask={0x80 + i}" for i, name in enumerate(FRACTIONS[:fractions])}


def core(name="cpu", aliases=(), **files):
    return machines.pmu(name, machines.SOFTWARE, CORE, aliases, **files)


def x86(vendor, family, model, smt=False):
    return (machines.x86(vendor, family, model, machines.real_cpus())
            | {f"{machines.CPUS}/smt/active": int(smt)})


class Run:
    def __init__(self, root, *args):
        self.encodings, _ = machines.encode(*args, root=root)
        self.frame = harness.frames(harness.run(*args, "-f", "json", "-d", "0.01", "-n", "1",
                                                "--engine", "none", root=root).stdout)[0]
        self.formulas = {formula["name"]: formula for formula in self.frame["formulas"]}

    def log(self, count_of):
        """`count_of` takes a PMU's name, config2 and config1, and gives a count or None."""
        counts = {}
        for name, rows in self.encodings.items():
            parts = [count_of(row["pmu"], int(row["config2"], 16), int(row["config1"], 16)) for row in rows]
            if any(part is not None for part in parts):
                total = sum(part or 0 for part in parts)
                counts[name] = {"delta": total, "raw": total, "total": total,
                                "enabled_ns": 1, "running_ns": 1}
        frame = self.frame | {"interval": SECONDS, "interval_ns": SECONDS * 10**9, "all": {"counts": counts}}
        return json.dumps(frame) + "\n"

    def row(self, count_of):
        done = harness.run("replay", "-", "-f", "json", input=self.log(count_of))
        return harness.frames(done.stdout)[0]["all"]
