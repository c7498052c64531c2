"""Outputs in trouble: a stalled reader, a rotated log, a full disk and a removed socket."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess

import harness
from exports import ctl, reading, serve

# About 100 KiB a frame, so that a backlog is full within seconds.
BULKY = ("-e", "faults", "-d", 0.01, "-t", os.getpid(),
         *(f"-m{'m' * 60}{i}=faults" for i in range(400)))


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@harness.needs_perf
class Stalls(harness.TestCase):
    def assert_gap_is_told(self, lines):
        numbers = [int(line[:60].split(b'"seq":')[1].split(b",")[0]) for line in lines]
        at = next(i for i in range(1, len(lines)) if numbers[i] != numbers[i - 1] + 1)
        frame = json.loads(lines[at])
        self.assertTrue(frame["key"])
        self.assertRegex(frame["notes"][0], rf"^{numbers[at] - numbers[at - 1] - 1} frames? \w+ missing")

    def test_a_stalled_pipe_holds_up_neither_the_socket_nor_another_pipe(self):
        os.mkfifo(fifo := harness.temp_dir() / "fifo")
        with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as log:
            os.set_blocking(log.fileno(), True)
            run = self.start(*BULKY, "-f", "json", "--log", fifo, "--socket",
                             path := harness.temp_dir() / "socket", stdout=subprocess.PIPE)
            run.socket = path
            run.wait_until(lambda: run.stderr().count("nothing reads") == 2)
            seq = reading(run)["seq"]
            run.wait_until(lambda: reading(run)["seq"] > seq + 2)
            for pipe in run.process.stdout, log:
                lines = [pipe.readline()]
                while b"missing" not in lines[-1][:1000]:
                    lines.append(pipe.readline())
                    self.assertTrue(lines[-1])
                self.assert_gap_is_told(lines)

    def test_a_terminal_that_takes_nothing_holds_up_no_log(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        log = harness.temp_dir() / "log"
        run = self.start(*BULKY, "-f", "json", "--log", log, stdout=ends[1], stderr=ends[1])
        run.wait_until(lambda: lines_in(log) > 10)
        self.assertTrue(os.get_blocking(ends[1]))
        self.assertEqual(run.stop(), 0)

    def test_a_stalled_stderr_holds_up_nothing(self):
        log = harness.temp_dir() / "log"
        with harness.full_fifo() as fifo, open(fifo, "wb") as stalled:
            run = self.start("-e", "faults", "--engine", "proc", "-d", 0.01, "--log", log,
                             stdout=stalled, stderr=stalled)
            run.wait_until(lambda: lines_in(log) > 3)
            self.assertEqual(run.stop(), 0)


@harness.needs_perf
class Log(harness.TestCase):
    def test_a_rotated_log_starts_anew_with_a_key_frame(self):
        log = harness.temp_dir() / "log"
        server = serve(self, "-e", "faults", "-d", 3600, "--log", log)
        reading(server)
        log.chmod(0o640)
        rotations = (lambda: log.rename(log.with_name("log.1")),
                     lambda: harness.tree({"new": ""}, log.parent).joinpath("new").rename(log),
                     lambda: os.truncate(log, 0))
        for rotate in rotations:
            rotate()
            numbers = [reading(server)["seq"], reading(server)["seq"]]
            self.assertEqual([(frame["seq"], "key" in frame) for frame in harness.frames(log)],
                             list(zip(numbers, (True, False))))
            if rotate is rotations[0]:
                self.assertEqual(log.stat().st_mode & 0o777, 0o640)
        self.assertEqual(len(harness.frames(log.with_name("log.1"))), 1)
        self.assertEqual(server.stop(signal.SIGHUP), 0)

    def test_the_log_goes_on_when_there_is_room_again(self):
        log = harness.temp_dir() / "log"
        server = serve(self, "-e", "faults", "-d", 3600, "--log", log)
        reading(server)
        unlimited = resource.RLIM_INFINITY
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 100, unlimited))
        for _ in range(4):
            reading(server)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        total = reading(server)["all"]["counts"]["faults"]["total"]
        self.assertEqual(server.stop(), 1)
        self.assertEqual(server.stderr().count("the log has stopped for now"), 1)
        self.assertIn("being written again", server.stderr())

        done = harness.run("replay", log, "-f", "json")
        frames = harness.frames(done.stdout)
        self.assertEqual([(frame["seq"], "key" in frame) for frame in frames],
                         [(1, True), (2, False), (6, True), (7, True)])
        self.assertEqual(frames[2]["all"]["counts"]["faults"]["total"], total)
        self.assertIn("3 frames are missing before frame 6", done.stderr)
        self.assertNotIn("skipped", done.stderr)

    @harness.needs_no_sanitizer
    def test_a_lack_of_memory_is_not_blamed_on_the_log(self):
        frame = {"version": 1, "time": 1, "interval": 1, "events": [], "topology": [{}] * 1_000_000}
        log = harness.tree({"log": json.dumps(frame)}) / "log"
        done = harness.run(f"--data={64 << 20}", harness.BINARY, "replay", log, "-f", "csv",
                           program="prlimit", status=1)
        self.assertIn("memory", done.stderr)
        self.assertNotIn("JSON", done.stderr)

    @harness.needs_no_sanitizer
    def test_a_large_frame_is_read_a_row_at_a_time(self):
        row = {"tid": 7, "comm": '"]},', "counts": {"cs": {"total": 1}}, "later": [{}] * 20}
        frame = {"version": 1, "time": 1, "interval": 1, "events": [{"name": "cs"}]}
        replay = f"--data={64 << 20}", harness.BINARY, "replay", "-", "-f", "csv"
        done = harness.run(*replay, program="prlimit", input=json.dumps(frame | {"threads": [row] * 20_000}))
        self.assertEqual(done.stdout.count(",thread,7,"), 20_000)
        for more in {"x": [0] * 3_000_000}, {"threads": [{"x": [0] * 3_000_000}]}:
            done = harness.run(*replay, program="prlimit", input=json.dumps(frame | more), status=1)
            self.assertIn("more than the limit", done.stderr)


class Pasted(harness.TestCase):
    def test_a_space_that_only_looks_like_one_is_spelled_out(self):
        done = harness.run("-b", "-e", "cs,\u00a0faults", env={"LC_ALL": "C.UTF-8"}, status=2)
        self.assertIn(r"'\u00a0faults'", done.stderr)


@harness.needs_perf
class Socket(harness.TestCase):
    def test_a_removed_socket_comes_back(self):
        server = serve(self, "-e", "faults", "-d", 3600)
        server.socket.unlink()
        server.wait_until(lambda: "again" in server.stderr())
        reading(server)

        shutil.rmtree(server.socket.parent)
        server.wait_until(lambda: "trying again" in server.stderr())
        server.socket.parent.mkdir()
        server.wait_until(lambda: ctl(server, "reset", status=None).returncode == 0)
        self.assertEqual(server.socket.stat().st_mode & 0o777, 0o600)
        done = harness.run("serve", "-e", "faults", "--socket", server.socket, status=1)
        self.assertIn("already listening", done.stderr)
        self.assertEqual(server.stop(), 0)
        self.assertEqual(os.listdir(server.socket.parent), [])
