"""stat on the real kernel, beside perf stat."""

import csv
import io
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys

import harness

FIXED = ("setarch", "-R", harness.workload("fixed_faults"))


def stat(*args, **options):
    return harness.run("stat", *args, **options)


def result(*args, **options):
    return json.loads(stat("-f", "json", *args, **options).stderr)


def counter(summary, name):
    return next(each for each in summary["counters"] if each["name"] == name)


def fields(text):
    return [line.split(",") for line in text.splitlines() if "," in line and not line.startswith("#")]


@harness.needs_perf
class Counts(harness.TestCase):
    @harness.needs_root
    @harness.needs_program("perf")
    def test_it_agrees_with_perf_stat_field_by_field(self):
        copy = ("dd", "if=/dev/zero", "of=/dev/null", "count=1234", "status=none")
        for more in [], ["-r", 2]:
            args = ("-x,", *more, "-e", "syscalls:sys_enter_write,task-clock,cycles", *copy)
            ours = fields(stat(*args, tracefs=True).stderr)
            perfs = fields(harness.run("stat", *args, program="perf", tracefs=True).stderr)
            self.assertEqual([len(line) for line in ours], [len(line) for line in perfs])
            self.assertEqual(ours[0][:3], ["1234", "", "syscalls:sys_enter_write"])
            self.assertEqual(ours[0][:3], perfs[0][:3])
            self.assertEqual(ours[1][1:3], perfs[1][1:3])

    @harness.needs_root
    @harness.needs_program("perf")
    def test_faults_in_user_mode_are_perfs(self):
        args = ("-x,", "-e", "faults:u", FIXED[2])
        ours, perfs = (harness.run("-R", program, "stat", *args, program="setarch").stderr
                       for program in (harness.BINARY, "perf"))
        self.assertGreaterEqual(int(fields(ours)[0][0]), 256)
        self.assertAlmostEqual(int(fields(ours)[0][0]), int(fields(perfs)[0][0]), delta=1)

    def test_the_times_are_the_commands(self):
        spin = "import time\nwhile time.process_time() < 0.2: pass\ntime.sleep(0.1)"
        summary = result("-e", "task-clock", sys.executable, "-c", spin)
        elapsed, user, system = (counter(summary, name)["mean"] for name in ("elapsed", "user", "system"))
        self.assertGreaterEqual(user + system, 0.199)
        self.assertGreaterEqual(elapsed, 0.3)
        self.assertGreaterEqual(counter(summary, "task-clock")["mean"], 0.18e9)

    def test_repeats_give_the_mean_and_the_spread(self):
        cwd = harness.temp_dir()
        summary = result("-r", 3, "-e", "faults", "--pre", "echo pre >>log", "--post", "echo post >>log",
                         "sh", "-c", "ulimit -n >>log", cwd=cwd)
        limit = subprocess.check_output(["sh", "-c", "ulimit -n"], text=True).strip()
        self.assertEqual((cwd / "log").read_text().split(), ["pre", limit, "post"] * 3)
        elapsed = counter(summary, "elapsed")
        self.assertEqual(len(elapsed["values"]), 3)
        self.assertAlmostEqual(elapsed["mean"], statistics.mean(elapsed["values"]))
        self.assertAlmostEqual(elapsed["stddev"], statistics.stdev(elapsed["values"]))

    @harness.needs_bpf
    def test_it_names_the_programs_that_caused_most(self):
        script = f"{FIXED[2]}; {FIXED[2]}; ls /"
        text = stat("-e", "faults", "--sort", "faults", "--top", 1, "sh", "-c", script).stderr
        self.assertRegex(text, r"PROGRAM.*\n +5\d\d +\S+ +fixed_faults\n +\(and 2 more\)")
        rows = list(csv.DictReader(io.StringIO(stat("-f", "csv", "-e", "faults", "sh", "-c", script).stderr)))
        whole, *parts = (float(row["mean"]) for row in rows if row["counter"] == "faults")
        self.assertEqual(whole, sum(parts))

    @harness.needs_root
    def test_intervals_add_up_to_the_summary(self):
        *intervals, whole = fields(stat("-x,", "-e", "faults", "-I", 10, "--summary", "sh", "-c",
                                        "sleep 0.03; ls /").stderr)
        self.assertGreater(len(intervals), 1)
        self.assertEqual(sum(int(line[1]) for line in intervals), int(whole[0]))

    @harness.needs_root
    def test_what_came_before_the_delay_is_not_counted(self):
        script = f"{FIXED[2]}; exec sleep 100"
        summary = result("-D", 1000, "--timeout", 10, "-e", "faults", "sh", "-c", script)
        self.assertLess(counter(summary, "faults")["mean"], 256)

    @harness.needs_root
    @harness.needs_paranoid_2
    def test_an_ordinary_user_is_told_what_is_missing(self):
        text = stat("true", nobody=True).stderr
        self.assertRegex(text, r"\d+ +page-faults:u")
        self.assertIn("perf_event_paranoid", text)


@harness.needs_perf
class Manners(harness.TestCase):
    def test_the_command_keeps_its_streams_its_options_and_its_status(self):
        cwd = harness.temp_dir()
        done = stat("-o", "out", "sh", "-c", 'cat; echo "$1" >&2; exit 3', "sh", "-r", input="in",
                    status=3, cwd=cwd)
        self.assertEqual((done.stdout, done.stderr), ("in", "-r\n"))
        self.assertIn("ended with status 3", before := (cwd / "out").read_text())
        self.assertIn("cannot run", stat("-o", "out", "no-such-program", status=127, cwd=cwd).stderr)
        self.assertEqual((cwd / "out").read_text(), before)

    def test_ctrl_c_is_for_the_command_to_take(self):
        script = "trap 'echo caught' INT; echo ready; read a; read b; echo \"last $a$b\""
        terminal = self.tmux("stat", "-e", "faults", "sh", "-c", script, size=(80, 50))
        terminal.wait_for("ready")
        terminal.keys("C-c")
        terminal.wait_for("caught")
        terminal.type("word\r\r")
        self.assertIn("last word", terminal.wait_for("elapsed"))

    def test_a_signal_ends_endless_repeats_with_a_summary(self):
        run = self.start("stat", "-r", 0, "-e", "faults", "echo", "ran")
        run.wait_for("ran\nran\nran")
        run.stop(signal.SIGINT)
        self.assertRegex(run.stderr(), r"mean of \d+ runs")

    def test_it_ends_with_the_process_that_it_watches(self):
        watched = self.start(program="cat")
        run = self.start("stat", "-e", "faults", "-I", 10, "-p", watched.pid)
        run.wait_until(lambda: "faults" in run.stderr())
        watched.stop()
        self.assertEqual(run.wait(), 0)

    def test_an_awkward_name_stays_text(self):
        name = harness.temp_dir() / "a,\x1b[2J"
        name.symlink_to("/bin/sleep")
        for form in ["-x,", "--per-thread"], ["--per-thread"], ["-f", "csv"], ["-f", "json"]:
            text = stat("-e", "faults", *form, name, 0.15).stderr
            self.assertIn("[2J", text)
            self.assertNotIn("\x1b", text)
            if "-x," in form:
                self.assertEqual({len(line) for line in fields(text)}, {8})

    @harness.needs_root
    def test_perfs_lines_run_or_are_refused_with_advice(self):
        for line in (harness.FIXTURES / "perf-stat-lines.txt").read_text().splitlines():
            words, _, advice = line.partition(" => ")
            if not line.startswith("#"):
                with self.subTest(line):
                    args = shlex.split(words.replace("CMD", "sleep 0.02").replace("PID", str(os.getpid())))
                    done = stat("--engine", "tasks", *args, tracefs=True, status=2 if advice else 0)
                    self.assertIn(advice, done.stderr)
                    self.assertTrue(done.stdout or done.stderr or "-o" in args)
