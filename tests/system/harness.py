"""Runs the real program on the real kernel, for tests/system/test_*.py.

    class Faults(harness.TestCase):
        @harness.needs_root
        def test_a_command_is_counted(self):
            frames = harness.frames(harness.run("-f", "json", "--", harness.workload("x")).stdout)

Run a file with `make check-system T=faults`, and one test of it by adding K=a_command.

Whatever starts a process takes these options:

    program=PATH   run this instead of countertop
    env={...}      add to the environment; None removes a variable
    root=DIR       COUNTERTOP_ROOT
    cwd=DIR        where to run; by default a scratch directory
    nobody=True    run as uid 65534, with copies of the programs that it can reach
    tracefs=True   run in a private mount namespace with tracefs mounted
"""

import atexit
import contextlib
import functools
import json
import os
import pathlib
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("COUNTERTOP_BUILD", ".")).resolve()
BINARY = BUILD / "countertop"
FIXTURES = SOURCE / "tests/fixtures"
SHARED_DATA = pathlib.Path(os.environ.get("SHARED_DATA", SOURCE.parent / "shared/data"))
NOBODY = 65534
TIMEOUT = 60  # generous, since it is only ever reached by a test that fails

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
TMUX_CONFIGURATION = """
set -g status off
set -g remain-on-exit on
set -gq remain-on-exit-format ""
set -g escape-time 0
set -g default-terminal screen-256color
"""


# ---- Files

@functools.cache
def _scratch():
    path = pathlib.Path(tempfile.mkdtemp(prefix="countertop-test."))
    path.chmod(0o755)
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def temp_dir(nobody=False):
    """A new directory that anyone can enter, removed when the test file ends."""
    path = pathlib.Path(tempfile.mkdtemp(dir=_scratch()))
    path.chmod(0o755)
    if nobody:
        os.chown(path, NOBODY, NOBODY)
    return path


def tree(files, root=None):
    """Writes {"sys/a/b": contents} under `root` or a new directory, and returns that.

    Contents are text or bytes; None makes a directory, and a pathlib.Path a link to it.
    """
    root = pathlib.Path(root or temp_dir())
    for name, contents in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if contents is None:
            path.mkdir(exist_ok=True)
        elif isinstance(contents, pathlib.PurePath):
            path.symlink_to(contents)
        else:
            path.write_bytes(contents if isinstance(contents, bytes) else str(contents).encode())
    return root


@contextlib.contextmanager
def full_fifo():
    """The path of a FIFO that has a reader, and no room."""
    os.mkfifo(path := temp_dir() / "fifo")
    with open(path, "r+b", buffering=0) as ends:
        os.set_blocking(ends.fileno(), False)
        while ends.write(bytes(4096)):
            pass
        yield path


def workload(name):
    """The program built from tests/workloads/NAME.c."""
    return BUILD / "tests/workloads" / name


def program(name):
    """The path of an installed program, or None. A user's PATH lacks the sbin directories."""
    return shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")


@functools.cache
def reachable(program):
    """A copy of a program that uid 65534 can run, wherever the build directory is."""
    copy = shutil.copy(program, temp_dir())
    os.chmod(copy, 0o755)
    return pathlib.Path(copy)


def configured(feature):
    """Whether config.h turns on HAVE_BPF or HAVE_LIBPFM."""
    return f"#define {feature} 1" in (BUILD / "config.h").read_text()


def sanitized():
    """Whether the program was built with a sanitizer."""
    return bool(re.search(r"^SANITIZE := -f", (BUILD / "Makefile").read_text(), re.M))


# ---- Skips. Each needs_* decorates a test or a class. In CI, tests/run fails what skips.

def lacks(reason):
    """Skips the running test."""
    raise unittest.SkipTest(reason)


needs = unittest.skipUnless
PARANOID = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())

needs_root = needs(os.geteuid() == 0, "needs root: try sudo make check")
# The right to count one's own processes, which Debian and Ubuntu keep from ordinary users.
needs_perf = needs(os.geteuid() == 0 or PARANOID <= 2,
                   f"perf_event_paranoid is {PARANOID}: try sudo make check")
needs_paranoid_2 = needs(PARANOID == 2, "needs perf_event_paranoid at 2")


def needs_bpf(test):
    """Root, and a build with the BPF program."""
    return needs_root(needs(configured("HAVE_BPF"), "built without BPF")(test))


def needs_libpfm(test):
    return needs(configured("HAVE_LIBPFM"), "built without libpfm4")(test)


def needs_no_sanitizer(test):
    return needs(not sanitized(), "a sanitizer cannot run this")(test)


def needs_program(name):
    return needs(program(name), f"needs {name}")


def needs_shared_data(name=""):
    """SHARED_DATA / name must exist."""
    if callable(name):
        return needs_shared_data()(name)
    return needs((SHARED_DATA / name).exists(), "the optional data in ../shared/data is absent")


# ---- Processes

def command(*args, program=BINARY, nobody=False, tracefs=False):
    """The argument list that runs the program. Each wrapper execs, so the pid is the program's."""
    argv = [arg if isinstance(arg, bytes) else str(arg) for arg in (program, *args)]
    if nobody:
        built = (str(BINARY), str(workload("")) + "/")
        argv = [str(reachable(arg)) if isinstance(arg, str) and arg.startswith(built) else arg
                for arg in argv]
        argv = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *argv]
    if tracefs:
        mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing"
        argv = ["unshare", "--mount", "sh", "-ec", f'{mount}; exec "$@"', "sh", *argv]
    return argv


@functools.cache
def _empty_home():
    return temp_dir()


def environment(env=None, root=None):
    """Ours, without what would make results depend on who runs the tests."""
    personal = ("LC_", "XDG_", "COUNTERTOP_", "TMUX", "LINES", "COLUMNS", "NO_COLOR", "SUDO_",
                "DEBUGINFOD_")
    merged = {name: value for name, value in os.environ.items() if not name.startswith(personal)}
    merged |= {"HOME": _empty_home(), "LANG": "C.UTF-8", "COUNTERTOP_ROOT": root} | (env or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def _launch(args, program=BINARY, nobody=False, tracefs=False, env=None, root=None, cwd=None,
            **others):
    """Turns the common options into subprocess's."""
    return dict(args=command(*args, program=program, nobody=nobody, tracefs=tracefs),
                env=environment(env, root), cwd=cwd or temp_dir(nobody), **others)


_unreported_switch = threading.Event()


def _inspect(text):
    """Fails on a sanitizer's report, and remembers the note that lets TestCase try again."""
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if text and "left a context switch unreported" in text:
        _unreported_switch.set()
    if text and SANITIZER_REPORT.search(text):
        raise AssertionError(f"a sanitizer reported:\n{text}")


def run(*args, status=0, timeout=TIMEOUT, text=True, **options):
    """Runs countertop to its end and returns the CompletedProcess.

    Fails unless it exits with `status`; None accepts any. Other options, such as input=, go
    to subprocess.run. Output must be UTF-8 unless text=False.
    """
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    done = subprocess.run(**_launch(args, **defaults | options), timeout=timeout, check=False,
                          encoding="utf-8" if text else None)
    _inspect(done.stderr)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{done.args} gave status {done.returncode}, not {status}:\n"
                             f"{done.stderr}")
    return done


def frames(text):
    """Parses JSON lines, given as text or as a pathlib.Path. NaN and Infinity are not JSON."""
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    if isinstance(text, pathlib.Path):
        text = _whole_lines(text)
    _inspect(text)
    return [json.loads(line, parse_constant=refuse) for line in text.split("\n") if line]


def _whole_lines(path):
    """A file that is still being written, up to its last newline."""
    data = path.read_bytes() if path.exists() else b""
    return data[:data.rfind(b"\n") + 1].decode()


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Returns condition()'s first true value. `what`, or what(), describes it in the failure."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return value


class _Closing:
    """Closed by `with`, by TestCase, or at the latest when the test file ends."""

    def __init__(self):
        atexit.register(self.close)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Background(_Closing):
    """A running process whose output goes to files. Closing it kills its process group."""

    def __init__(self, *args, **options):
        files = temp_dir()
        self.stdout_path, self.stderr_path = files / "stdout", files / "stderr"
        with open(self.stdout_path, "ab") as out, open(self.stderr_path, "ab") as err:
            defaults = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err}
            self.process = subprocess.Popen(**_launch(args, **defaults | options),
                                            start_new_session=True)
        self.pid = self.process.pid
        super().__init__()

    def stdout(self):
        """The whole lines so far."""
        return _whole_lines(self.stdout_path)

    def stderr(self):
        return self.stderr_path.read_text(errors="replace")

    def frames(self):
        return frames(self.stdout())

    def running(self):
        return self.process.poll() is None

    def send(self, text):
        """Writes to its stdin."""
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def wait_until(self, condition, what="the condition", timeout=TIMEOUT):
        """Like the function, but gives up as soon as the process has ended."""
        def check():
            running = self.running()
            value = condition()
            if not (value or running):
                raise AssertionError(f"{self.process.args} ended with {self.process.returncode} "
                                     f"before {what}:\n{self.stderr()}")
            return value

        return wait_until(check, lambda: f"{what}; stderr:\n{self.stderr()}", timeout)

    def wait_for(self, pattern, timeout=TIMEOUT):
        """Returns the match once the regular expression is in its stdout."""
        return self.wait_until(lambda: re.search(pattern, self.stdout(), re.M), pattern, timeout)

    def wait_for_frames(self, count, timeout=TIMEOUT):
        """Returns all frames so far, once there are at least `count`."""
        self.wait_until(lambda: self.stdout().count("\n") >= count, f"{count} frames", timeout)
        return self.frames()

    def send_signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=TIMEOUT):
        """Returns its exit status."""
        return self.process.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Sends a signal and returns the exit status."""
        self.send_signal(number)
        return self.wait()

    def close(self):
        atexit.unregister(self.close)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
        for pipe in self.process.stdin, self.process.stdout, self.process.stderr:
            if pipe:
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()
        _inspect(self.stderr())


class Tmux(_Closing):
    """The program on a terminal of `size` (columns, lines), in a tmux server of its own."""

    def __init__(self, *args, size=(80, 24), **options):
        if not shutil.which("tmux"):
            lacks("needs tmux")
        launch = _launch(args, **options)
        self.cwd = pathlib.Path(launch["cwd"])
        self._environment = launch["env"]
        self._files = tree({"tmux.conf": TMUX_CONFIGURATION})
        super().__init__()
        # tmux sets TERM itself, and reads an argument that ends in ";" as its own syntax.
        term = (options.get("env") or {}).get("TERM")
        argv = ["env", f"TERM={term}", *launch["args"]] if term else launch["args"]
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.cwd,
                  "sh", "-c", "exec " + shlex.join(argv))
        self.pid = int(self.query("pane_pid"))

    def tmux(self, *args):
        """Runs a tmux command and returns its output."""
        argv = ["tmux", "-u", "-S", self._files / "socket", "-f", self._files / "tmux.conf", *args]
        return subprocess.run([str(arg) for arg in argv], env=self._environment, check=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=TIMEOUT,
                              encoding="utf-8", errors="replace").stdout

    def query(self, *variables):
        """A tmux format variable, such as alternate_on or cursor_flag, or a list of several."""
        reply = self.tmux("display-message", "-p", "\n".join(f"#{{{name}}}" for name in variables))
        return reply.splitlines() if len(variables) > 1 else reply.strip()

    def keys(self, *names):
        """Presses keys by tmux's names: "q", "Space", "Enter", "Escape", "Left", "C-z", "F1"."""
        self.tmux("send-keys", "--", *names)

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def screen(self, colours=False):
        """What the terminal shows, with escape sequences if `colours`."""
        screen = self.tmux("capture-pane", "-p", *(["-e"] if colours else []))
        _inspect(screen)
        return screen

    def wait_for(self, wanted, timeout=TIMEOUT):
        """Waits for text, a compiled pattern, or a function of the screen. Returns that screen."""
        def check():
            ended = self.status() is not None
            screen = self.screen()
            if isinstance(wanted, str):
                found = wanted in screen
            else:
                found = wanted(screen) if callable(wanted) else wanted.search(screen)
            if ended and not found:
                raise AssertionError(f"the program ended before {wanted!r}:\n{self._history()}")
            return found and screen

        return wait_until(check, lambda: f"{wanted!r} on this screen:\n{self.screen()}", timeout)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def status(self):
        """The exit status, minus the signal that killed it, or None while it runs."""
        dead, status, number = self.query("pane_dead", "pane_dead_status", "pane_dead_signal")
        if dead != "1":
            return None
        if not (status or number):
            self.tmux("run-shell", "true")  # tmux 3.3 can miss a SIGCHLD; another makes it reap
        return int(status) if status else -int(number) if number else None

    def wait(self, timeout=TIMEOUT):
        """Waits for the program to end, and returns status()."""
        wait_until(lambda: self.status() is not None, lambda: f"the end:\n{self.screen()}", timeout)
        return self.status()

    def _history(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def hang_up(self):
        """Takes the terminal away, as a lost connection does."""
        self.tmux("kill-server")
        (self._files / "socket").unlink(missing_ok=True)

    def close(self):
        atexit.unregister(self.close)
        if not (self._files / "socket").exists():
            return
        with contextlib.suppress(subprocess.CalledProcessError, ProcessLookupError):
            history, running = self._history(), self.status() is None
            self.hang_up()
            _inspect(history)
            if running:
                os.killpg(self.pid, signal.SIGKILL)


class TestCase(unittest.TestCase):
    """Ends what a test started when that test ends."""

    maxDiff = None
    ATTEMPTS = 4

    def __init__(self, name="runTest"):
        super().__init__(name)
        if method := getattr(self, name, None):
            setattr(self, name, functools.wraps(method)(lambda: self._attempt(method)))

    def _attempt(self, method):
        """Where the kernel hides a switch, a count is rightly marked, and a test that needs it
        exact learns nothing. Only a run in which the program said so is made again."""
        for _ in range(self.ATTEMPTS - 1):
            _unreported_switch.clear()
            try:
                return method()
            except AssertionError:
                self.doCleanups()
                if not _unreported_switch.is_set():
                    raise
            print(f"{self.id()}: again, since a switch went unreported", file=sys.stderr)
            self.setUp()
        return method()

    def start(self, *args, **options):
        """A Background process."""
        process = Background(*args, **options)
        self.addCleanup(process.close)
        return process

    def start_workload(self, name, *args, **options):
        return self.start(*args, program=workload(name), **options)

    def tmux(self, *args, **options):
        terminal = Tmux(*args, **options)
        self.addCleanup(terminal.close)
        return terminal
