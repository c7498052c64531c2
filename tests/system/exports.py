"""Readers of the export formats, written from their specifications, and a process that causes
known counts, for the tests of formats and of the service."""

import csv
import io
import re
import sys

import harness

AWKWARD_NAMES = ["web: main", "(sd-x)", ":-) 1 2 3", "a\nb\tc", "\x1b[2J", 'q"u,o\\te', "=1+1",
                 "日本😀"]
COMMA_EVENT = "software/config=2,config1=0/"

_LABEL = r'([a-z_]+)="((?:[^"\\\n]|\\["\\n])*)"'
_PUTVAL = re.compile(r'PUTVAL ((?:[^\s/"]{1,127}/){2}[^\s/"]{1,127}) interval=([\d.]+) '
                     r"([\d.]+):(\S+)")

_ACTOR = r"""
import ctypes, mmap, os, sys, threading

def faults(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE, mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(count):
            pages[page * mmap.PAGESIZE] = 1

def getsid(count):
    for _ in range(count):
        os.getsid(0)

def named(name):
    def work():
        ctypes.CDLL(None).prctl(15, name.encode(), 0, 0, 0)
        faults(10)
        done.set()
        threading.Event().wait()
    done = threading.Event()
    threading.Thread(target=work, daemon=True).start()
    done.wait()

faults(1)
for line in sys.stdin:
    eval(line)
    print("done", flush=True)
"""


class Actor:
    """Does nothing until it is told to: do("faults(100)"), do("getsid(7)"), do("named('x')")."""

    def __init__(self, test):
        self._process = test.start("-c", _ACTOR, program=sys.executable)
        self._done = 0
        self.pid = self._process.pid
        self.do("0")

    def do(self, call):
        self._done += 1
        self._process.send(call + "\n")
        self._process.wait_until(lambda: self._process.stdout().count("\n") == self._done, call)


def differences(new, old, where=""):
    """Yields what the JSON value `new` has lost of `old`. Later releases may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(new[key], value, f"{where}.{key}")
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        for i, pair in enumerate(zip(new, old)):
            yield from differences(*pair, f"{where}[{i}]")
    elif new != old or isinstance(new, bool) != isinstance(old, bool):
        yield f"{where} was {old!r}, and is {new!r}"


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), strict=True))


def read_prometheus(text):
    """[(name, {label: value}, number)]"""
    samples = []
    for line in text.split("\n")[:-1]:
        if line.startswith("#"):
            continue
        name, labels, number = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups("")
        assert re.fullmatch(f"({_LABEL},?)*", labels), line
        samples.append((name, {
            label: re.sub(r"\\(.)", lambda match: match[1].replace("n", "\n"), value)
            for label, value in re.findall(_LABEL, labels)}, float(number)))
    return samples


def select(samples, name, by, **labels):
    """{value of the label `by`: number} of the samples that match."""
    return {found.get(by): number for family, found, number in samples
            if family == "countertop_" + name and labels.items() <= found.items()}


def read_collectd(text):
    """[(identifier, interval, time, value)]"""
    lines = [_PUTVAL.fullmatch(line).groups() for line in text.split("\n")[:-1]]
    return [(identifier, *map(float, numbers)) for identifier, *numbers in lines]


def check_with_promtool(text):
    harness.run("check", "metrics", program=harness.program("promtool"), input=text)


def serve(test, *args, path=None, **options):
    """A server that is ready for clients, with the path of its socket in `.socket`."""
    path = path or harness.temp_dir(options.get("nobody", False)) / "socket"
    server = test.start("serve", "--socket", path, *args, **options)
    server.wait_until(lambda: "serving on" in server.stderr(), "the socket")
    server.socket = path
    return server


def ctl(server, *args, **options):
    return harness.run("ctl", "--socket", server.socket, *args, **options)


def reading(server, **options):
    return harness.frames(ctl(server, "read", "-f", "json", **options).stdout)[0]
