"""What release 9041f76 was asked, and how a later answer is compared with its own.

make-fixtures and the tests share this, so that both ask in the same way. A later release may add
to an answer. It may not drop or change any of it.
"""

import json
import os
import pathlib
import re
import socket

import exports
import harness
import set_machines as machines
from exports import differences

FILES = harness.FIXTURES / "release"
PROGRAM = pathlib.Path(os.environ.get("COUNTERTOP_RELEASE") or "/nonexistent")
AS_ITS_USER = {"HOME": FILES, "XDG_CONFIG_HOME": FILES, "TZ": "UTC"}

needs_program = harness.needs(PROGRAM.exists(), "the source has no git history")

# ---- Questions with one answer on every machine. They are asked in FILES.

CONFIGURED = "--config countertop/config.ini"
SETS = "default hardware cache software branches tlb power topdown memory-tiers".split()
QUESTIONS = [
    *(f"replay log -f {name}" for name in ("text", "csv", "prometheus", "collectd")),
    *(f"replay log -n 1 --at end {options}" for options in (
        "--by-counter --hide-zero", "--totals --filter stayer --sort faults --invert",
        "-f json --group-by process --cpus-by socket --top 1", "-f csv --group-by user",
        "-f prometheus --series cgroup")),
    *(f"replay log -n 1 --at end -f {name} {CONFIGURED}" for name in ("text", "prometheus", "collectd")),
    "replay snapshot.json --totals",
    *(f"report -i calls.data {options}" for options in ("-f folded", "-f json", "-f json --by thread")),
    *(f"report -i faults.data -f json --by {key} --top 3" for key in ("page", "line", "cpu", "event")),
    *(f"encode --set {name}" for name in SETS),
    *(f"encode --study {name}" for name in ("default", "faults", "flamegraph")),
    "encode -e {cycles:u,instructions:k},r1a8,cpu/event=0x3c,name=mine/,mem:0x1000/8:w,cs,cs",
    "encode --set countertop/sets/boxes.ini -C 0",
    f"encode {CONFIGURED}",
    f"encode {CONFIGURED} -e made_up.any",
    "list --names sets",
    "list --names studies",
]


def described_server():
    fractions = "retiring", "bad-spec", "fe-bound", "be-bound"
    events = {f"topdown-{name}": f"event=0,umask={0x80 + i}" for i, name in enumerate(fractions)}
    events |= {"slots": "event=0,umask=4", "mem-loads": "event=0xcd", "mem-stores": "event=0xd0"}
    files = machines.pmu("cpu", 4, {"event": "config:0-7", "umask": "config:8-15"}, events)
    files |= machines.pmu("power", 12, {"event": "config:0-7"}, {"energy-pkg": "event=2"}, cpumask="0,2")
    return harness.tree(files, machines.xeon(0x8F))


def ask(question, program=harness.BINARY):
    root = None if question.startswith("re") else described_server()
    return harness.run(*question.split(), program=program, cwd=FILES, root=root,
                       env=AS_ITS_USER if CONFIGURED in question else {"TZ": "UTC"}).stdout


def transcript(name):
    """{what was asked: the answer}, from a file in which each question starts with "$ "."""
    parts = re.split(r"^\$ (.*)\n", (FILES / name).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


# ---- A session with a server

SERVED = "-d", 3600, "-e", "faults,cs,minor-faults,faults", "-m", "ratio=faults/cs"
COMMANDS = ["ctl read", "ctl disable cs", "ctl read cs -f json", "ctl enable all", "ctl reset faults#2",
            "ctl reset", "ctl reset nosuch", "attach -f json -n 1", "attach -f json"]


def listen(path):
    listener = socket.create_server(str(path), family=socket.AF_UNIX)
    listener.settimeout(harness.TIMEOUT)
    return listener


def converse(path, request):
    """What a server says to one request, up to its verdict and any frame that follows that."""
    with socket.socket(socket.AF_UNIX) as client, client.makefile() as lines:
        client.settimeout(harness.TIMEOUT)
        client.connect(str(path))
        client.sendall(request.encode())
        heard = ""
        for line in lines:
            heard += line
            if line.startswith(("ok", "error")):
                return heard + (next(lines) if request in ("watch\n", "history\n") else "")
    raise AssertionError(f"the server hung up on {request!r} after {heard!r}")


# ---- Comparing

def lost_in_order(new, old, matches):
    """Yields the first item of `old` that `new` lacks, when others may come between."""
    rest = iter(new)
    for i, item in enumerate(old):
        if not any(matches(candidate, item) for candidate in rest):
            yield f"{item!r} is gone or changed, after {old[max(i - 3, 0):i]}"
            return


def holds(new, old):
    return not any(differences(new, old))


def lost(question, new, old):
    """A list of what the output `new` has lost of `old`."""
    if question.startswith("encode"):
        return list(lost_in_order(harness.frames(new), harness.frames(old), holds))
    if "-f json" in question:
        # A report's warnings are about the machine that reads it.
        return [each for each in differences(harness.frames(new), harness.frames(old))
                if not each.startswith("[0].warnings was")]
    if "-f csv" in question:
        if not new.startswith(old.split(maxsplit=1)[0]):
            return ["a column has moved"]
        return list(lost_in_order(*(exports.read_csv(text.encode()) for text in (new, old)), holds))
    if re.search("-f (prometheus|collectd|folded)|^list", question):
        return [line for line in old.splitlines()
                if line not in new.splitlines() and not line.startswith("# HELP")]
    return list(lost_in_order(new.split(), old.split(), str.__eq__))


def key_paths(value, where=""):
    """Each key in a JSON value with its type, as in ".cpus[].online bool". Null has every type."""
    if isinstance(value, dict):
        return set().union(*(key_paths(each, f"{where}.{key}") for key, each in value.items()))
    if isinstance(value, list):
        return set().union(*(key_paths(each, f"{where}[]") for each in value))
    return set() if value is None else {f"{where} {type(value).__name__}".replace(" float", " int")}


def shape(reply):
    """A server's lines without what differs from run to run."""
    def summary(line):
        if line.startswith("{"):
            return [(event["name"], event["state"]) for event in json.loads(line)["events"]]
        return line.split()[:2]

    return [summary(line) for line in reply.splitlines()
            if line.startswith(("{", "countertop ", "ok", "error ", "bye "))]


def play(test, program=harness.BINARY, **options):
    """Has a server count a short job, and returns that server, whose log is `log` in its directory."""
    server = test.start("serve", "--socket", "socket", "--log", "log", *SERVED, "--engine", "bpf",
                        "--", "fault_maker", program=program, **options)
    server.socket = options["cwd"] / "socket"
    server.wait_until(lambda: "ready" in server.stdout() + server.stderr())
    for done, line in enumerate(("stayers 2", "threads 2 30", "touch 100"), 1):
        server.send(line + "\n")
        server.wait_until(lambda n=done: (server.stdout() + server.stderr()).count("done") == n)
        converse(server.socket, "read\n")
    return server
