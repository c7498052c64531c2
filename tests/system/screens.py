"""Driving and reading the screen."""

import fcntl
import os
import re
import select
import struct
import termios

import harness

SUFFIXES = {"k": 1e3, "M": 1e6, "G": 1e9}


def number(cell):
    """A cell's value; None if it holds none."""
    match = re.fullmatch(r"~?([0-9.]+)([kMG]?)", cell or "")
    return match and float(match[1]) * SUFFIXES.get(match[2], 1)


def pane(screen, title):
    """The heading and the rows under the rule whose title starts so; empty if there is none."""
    match = re.search(rf"^(?:──|--) {title}.*\n((?:[ >].*\n)*)", screen, re.M)
    return match[1].splitlines() if match else []


def cell(screen, row, column, title="CPUs"):
    """The text under a heading, on the first row that holds the words `row`; else None."""
    heading, *rows = pane(screen, title) or [""]
    end = re.search(rf"{re.escape(column)}(:u)?(?= |$)", heading)
    for line in rows:
        if end and re.search(rf"(?<!\S){re.escape(row)}(?!\S)", line):
            return line[:end.end()].split()[-1]
    return None


def first_row(screen, title="Threads"):
    return "".join(pane(screen, title)[1:2])


def matches(pattern):
    return re.compile(pattern, re.M)


class Pty:
    """The program on a pseudo-terminal that the test reads, or does not."""

    def __init__(self, test, *args, wrapper=(), term="xterm-256color"):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.output = b""
        self.process = test.start(
            *wrapper, harness.BINARY, *args, program="env", env={"TERM": term}, stdin=self.slave,
            stdout=self.slave, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        test.addCleanup(self.hang_up)

    def wait_for(self, wanted):
        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self.output += os.read(self.master, 65536)
            return wanted in self.output

        self.process.wait_until(arrived, wanted)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None


class TestCase(harness.TestCase):
    def cast(self, *roles, **options):
        """The screen_cast workload, once its threads have their names."""
        process = self.start_workload("screen_cast", *roles, **options)
        process.wait_for("ready")
        return process

    def burst(self, cast, pages):
        """Has the cast's `bursts` thread fault in so many pages."""
        done = cast.stdout().count("done")
        cast.send(f"{pages}\n")
        cast.wait_until(lambda: cast.stdout().count("done") > done)

    def monitor(self, *args, **options):
        """The program in tmux, at a short delay, once it shows a frame."""
        terminal = self.tmux("-d", "0.05", *args, **options)
        terminal.wait_for("every ")
        return terminal

    def saved(self, terminal, key):
        """Presses `s` or `S`, and returns the new file."""
        before = set(terminal.cwd.iterdir())
        terminal.keys(key)

        def announced(screen):
            new = set(terminal.cwd.iterdir()) - before
            return any(f"Saved {path.name}" in screen for path in new)

        terminal.wait_for(announced)
        return (set(terminal.cwd.iterdir()) - before).pop()
