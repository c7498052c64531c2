"""Made-up frames for the tests of logs and stores, and readers of what a replay gives."""

import json

import harness

START = 1772373600  # 2026-03-01 14:00:00 UTC
UTC = {"TZ": "UTC"}


def row(delta, total, event="faults"):
    return {"busy_ns": 1000, "counts": {event: {
        "delta": delta, "total": total, "raw": delta, "enabled_ns": 10**9, "running_ns": 10**9}}}


def thread(tid, comm, counts, **more):
    return {"tid": tid, "pid": tid, "start": 1, "comm": comm, "cpu": 0} | counts | more


def frame(seq, second=None, faults=None, event="faults", **more):
    """Unless told otherwise it ends `seq` seconds after the start, and thread `tick` has as many
    faults as the frame's number."""
    counts = row(seq if faults is None else faults, seq * (seq + 1) // 2, event)
    return {"version": 1, "seq": seq, "time": START + (seq if second is None else second),
            "interval": 1.0, "key": seq % 60 == 1, "host": "db7", "engine": "bpf",
            "scope": "system", "events": [{"name": event, "state": "enabled", "unit": ""}],
            "all": counts, "cpus": [{"cpu": 0, "online": True} | counts],
            "threads": [thread(7, "tick", counts)]} | more


def log_of(frames):
    return harness.tree({"log": "".join(json.dumps(each) + "\n" for each in frames)}) / "log"


def store_of(frames, *args):
    store = harness.temp_dir() / "store"
    harness.run("replay", log_of(frames), "--store", store, *args)
    return store


def steady(count):
    return [frame(seq) for seq in range(1, count + 1)]


def set_back(count, after, seconds):
    return [frame(seq, seq - seconds * (seq > after)) for seq in range(1, count + 1)]


def replayed(path, *args):
    return harness.frames(harness.run("replay", path, "-f", "json", *args, env=UTC).stdout)


def numbers(path, *args):
    return [each["seq"] for each in replayed(path, *args)]
