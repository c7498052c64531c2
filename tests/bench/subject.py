"""A program on a bare pseudo-terminal, and what it costs while it runs."""

import fcntl
import os
import pathlib
import re
import select
import struct
import termios
import time

import harness


def cpu_seconds(pid):
    """Of all its threads. The clock's id is what clock_getcpuclockid() would give."""
    return time.clock_gettime(~pid << 3 | 2)


class Subject(harness.Background):
    """Takes Background's arguments. No terminal emulator runs, so none disturbs the figures."""

    def __init__(self, *args, size=(120, 40), env=None, **options):
        self.terminal, inner = os.openpty()
        self.resize(*size)
        self.started = time.monotonic()
        super().__init__(*args, stdin=inner, stdout=inner,
                         env={"TERM": "xterm-256color"} | (env or {}),
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **options)
        os.close(inner)
        self.proc = pathlib.Path(f"/proc/{self.pid}")

    def resize(self, columns, lines):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def press(self, keys):
        os.write(self.terminal, keys.encode())

    def read(self, timeout):
        """What it has written, or nothing after `timeout` seconds."""
        if not select.select([self.terminal], [], [], max(timeout, 0))[0]:
            return b""
        try:
            return os.read(self.terminal, 1 << 16)
        except OSError as error:
            raise EOFError(f"{self.process.args} ended with status {self.wait()}:\n"
                           f"{self.stderr()}") from error

    def watch(self, seconds):
        """Reads for that long, and returns the number of bytes."""
        end, count = time.monotonic() + seconds, 0
        while (left := end - time.monotonic()) > 0:
            count += len(self.read(left))
        return count

    def cpu_seconds(self):
        return cpu_seconds(self.pid)

    def resident_bytes(self):
        return 1024 * int(re.search(r"VmRSS:\s*(\d+)", (self.proc / "status").read_text())[1])

    def descriptors(self):
        return len(os.listdir(self.proc / "fd"))

    def bpf_map_bytes(self):
        """The kernel's own account of each map that it holds open."""
        sizes = {}
        for path in (self.proc / "fdinfo").iterdir():
            try:
                fields = dict(re.findall(r"(\w+):\s*(\d+)", path.read_text()))
            except FileNotFoundError:
                continue
            if "map_id" in fields:
                sizes[fields["map_id"]] = int(fields["memlock"])
        return sum(sizes.values())

    def close(self):
        super().close()
        os.close(self.terminal)
