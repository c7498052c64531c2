"""Logs in every format. These need no privilege and count nothing.

fixtures/frames/version1.json was written by the first release. Never regenerate it: every later
release must read it.
"""

import json
import os
import signal
import subprocess

import exports
import harness

LOG = harness.FIXTURES / "frames/version1.json"
FORMATS = ["text", "json", "csv", "prometheus", "collectd"]
START = 1798185601


def replay(*args, log=LOG, **options):
    return harness.run("replay", log, *args, **options)


def write(text, name="log"):
    return harness.tree({name: text}) / name


def long_log(count):
    """A frame a second, of which each 60th is a key frame."""
    frames = harness.frames(LOG)
    lines = []
    for i in range(count):
        frame = frames[bool(i % 60)] | {"seq": i + 1, "time": START + i,
                                        "time_ns": (START + i) * 10**9}
        lines.append(json.dumps(frame, separators=(",", ":")) + "\n")
    return write("".join(lines))


def last_table(text):
    return [line.split() for line in text.split("\n\n")[-1].splitlines()]


class Reading(harness.TestCase):
    def assert_holds(self, new, old):
        self.assertEqual(list(exports.differences(new, old)), [])

    def test_version_1_gives_the_same_frames(self):
        self.assert_holds(harness.frames(replay("-f", "json").stdout), harness.frames(LOG))

    def test_a_frame_with_only_the_promised_keys(self):
        log = harness.FIXTURES / "frames/minimal.json"
        frame, = harness.frames(replay("-f", "json", log=log).stdout)
        self.assertEqual(frame["time"], 1798185600.123)
        self.assert_holds(frame["all"]["counts"], harness.frames(log)[0]["all"]["counts"])
        self.assertRegex(replay(log=log).stdout, r"all +5.10 +1200 +unsupported")
        self.assertIn('cpu="all"} 56000\n', replay("-f", "prometheus", log=log).stdout)

    def test_as_other_tools_save_it(self):
        want = replay("-f", "json").stdout
        frames = harness.frames(LOG)
        for text in ["\ufeff" + LOG.read_text().replace("\n", "\r\n").rstrip(),
                     LOG.read_text().replace(':1,', ':1.0,'),
                     "\n".join(json.dumps(frame, indent=2, sort_keys=True, ensure_ascii=False)
                               for frame in frames)]:
            self.assertEqual(replay("-f", "json", log=write(text)).stdout, want)
            self.assertEqual(replay("-f", "json", log="-", input=text).stdout, want)

    def test_a_pipe_is_live(self):
        process = self.start("replay", "-", "-f", "json")
        for count, line in enumerate(LOG.read_text().splitlines(keepends=True), 1):
            process.send(line)
            self.assertEqual(process.wait_for_frames(count)[-1]["seq"], count)
        self.assertEqual(process.stop(signal.SIGINT), 0)

    def test_a_cut_last_line_is_reported_and_the_rest_shown(self):
        done = replay("-f", "json", log=write(LOG.read_text()[:-100]))
        self.assertEqual([frame["seq"] for frame in harness.frames(done.stdout)], [1])
        self.assertIn("the last line is cut short", done.stderr)

    def test_a_newer_version_is_refused_by_name(self):
        done = replay(log=write(LOG.read_text().replace('"version":1', '"version":2')), status=1)
        self.assertIn("version 2", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_what_is_no_log(self):
        for log, cause in [(write(""), "holds no frames"), (write("a,b\n1,2\n"), "not JSON"),
                           (harness.temp_dir(), "holds no frames"), ("nosuch", "No such file")]:
            self.assertIn(cause, replay(log=log, status=1).stderr)

    def test_runs_appended_after_a_cut(self):
        log = write(LOG.read_text()[:-100])
        replay("--log", log, log=harness.FIXTURES / "frames/minimal.json")
        done = replay("-f", "json", log=log)
        self.assertEqual([(frame["seq"], len(frame["events"]))
                          for frame in harness.frames(done.stdout)], [(1, 4), (3, 2)])
        self.assertIn("line 2", done.stderr)

    def test_at_starts_with_a_whole_frame(self):
        log = long_log(200)
        for at in "+130", "08:02:11":
            frames = harness.frames(replay("-f", "json", "--at", at, "-n", 2, log=log,
                                           env={"TZ": "UTC"}).stdout)
            self.assertEqual([frame["seq"] for frame in frames], [131, 132])
            self.assertIn("web: main", [thread["comm"] for thread in frames[0]["resting"]])
        self.assertIn("--at", replay("--at", "teatime", log=log, status=2).stderr)
        self.assertIn("needs a file", replay("--at", "+1", log="-", input="", status=2).stderr)

    def test_the_log_is_never_overwritten(self):
        log = write(LOG.read_text())
        for option in "-o", "--log":
            replay("-b", option, log, log=log, status=2)
        self.assertEqual(log.read_text(), LOG.read_text())


class Formats(harness.TestCase):
    def test_text_marks_what_is_not_exact(self):
        done = replay("-n", 1)
        self.assertRegex(done.stdout, r"all +36.0 +360 +180 +~720 +unsupported +4.00\n")
        self.assertRegex(done.stdout, r" 1 +- +- .* offline\n")
        self.assertIn(exports.COMMA_EVENT + " counted 50%", done.stdout)
        self.assertIn(exports.COMMA_EVENT + ":u", done.stdout)
        self.assertRegex(replay("-n", 1, "--raw").stdout, r"all +36.0 +360 +180 +~360 ")

    def test_a_ratio_of_nothing_is_not_a_missing_count(self):
        frame = harness.frames(LOG)[0]
        frame["formulas"][0]["formula"] = "1 / faults"
        frame["all"]["counts"]["faults"]["delta"] = 0
        self.assertRegex(replay(log=write(json.dumps(frame))).stdout, r"all +36.0 +0 +none ")

    def test_text_names_are_whole_and_inert(self):
        text = replay("-n", 1).stdout
        for name in exports.AWKWARD_NAMES:
            shown = name.replace("\n", r"\n").replace("\t", r"\t").replace("\x1b", r"\x1b")
            self.assertIn(f"  {shown}\n", text)
        self.assertTrue(replay(env={"LC_ALL": "C"}).stdout.isascii())

    def test_each_warning_is_given_once(self):
        self.assertEqual(replay().stderr.splitlines(), [
            "countertop: cycles: unsupported: no hardware PMU; use a machine that has one",
            "countertop: a note"])

    def test_csv(self):
        data = replay("-f", "csv", text=False).stdout
        self.assertTrue(data.startswith(
            b"time,interval,kind,id,name,event,state,delta,total,raw,enabled_ns,running_ns\r\n"))
        rows = [row for row in exports.read_csv(data) if float(row["time"]) == START]
        self.assertEqual(
            [(row["name"], row["delta"], row["raw"]) for row in rows
             if row["kind"] == "thread" and row["event"] == exports.COMMA_EVENT],
            [(name.replace("\x1b", r"\x1b").replace("=", "'="), str(20 * i), str(10 * i))
             for i, name in enumerate(exports.AWKWARD_NAMES, 1)])
        self.assertEqual({(row["state"], row["delta"], row["total"]) for row in rows
                          if row["event"] == "cycles"}, {("unsupported", "", "")})

    def prometheus(self):
        frames = harness.frames(LOG)
        for thread in frames[0]["threads"]:
            thread["process"] = thread["comm"]
        return replay("-f", "prometheus", "--series", "process", "--series", "cgroup",
                      log=write(json.dumps(frames[0]))).stdout

    def test_prometheus(self):
        samples = exports.read_prometheus(self.prometheus())
        self.assertEqual(exports.select(samples, "events_total", "cpu", event="faults"),
                         {"0": 1160, "2": 1200})
        self.assertEqual(exports.select(samples, "events_total", "cpu", event="cycles"), {})
        self.assertEqual(exports.select(samples, "events_total", "socket", event="energy"), {"0": 8})
        self.assertEqual(exports.select(samples, "coverage_ratio", "event", cpu="0"),
                         {"faults": 1, exports.COMMA_EVENT: 0.5})
        self.assertEqual(exports.select(samples, "metric", "cpu")["all"], 180)
        self.assertEqual(exports.select(samples, "cgroup_events_total", "cgroup", event="faults"),
                         {"/": 160, "/db.service": 200})
        self.assertEqual(
            exports.select(samples, "process_events_total", "process", event="faults"),
            {name.replace("\n", r"\n").replace("\t", r"\t").replace("\x1b", r"\x1b"): 10 * i
             for i, name in enumerate(exports.AWKWARD_NAMES, 1)})

    @harness.needs_program("promtool")
    def test_promtool_finds_no_fault(self):
        exports.check_with_promtool(self.prometheus())

    def test_prometheus_replaces_its_file(self):
        path = write("old", "countertop.prom")
        with open(path, encoding="utf-8") as reader:
            replay("-f", "prometheus", "-o", path)
            self.assertEqual(reader.read(), "old")
        self.assertEqual(os.listdir(path.parent), [path.name])
        samples = exports.read_prometheus(path.read_text())
        self.assertEqual(exports.select(samples, "events_total", "cpu", event="faults"),
                         {"0": 1230, "2": 1280})

    def test_collectd(self):
        lines = exports.read_collectd(replay(
            "-f", "collectd", "--collectd-plugin", "intel_pmu", "--collectd-raw", "-n", 1,
            "--series", "process", env={"COLLECTD_HOSTNAME": "db7.example"}).stdout)
        values = {identifier.removeprefix("db7.example/intel_pmu-"): value
                  for identifier, _, _, value in lines}
        self.assertEqual(len(values), len(lines))
        odd = "0/counter-software_config=2,config1=0_"
        self.assertEqual([values[name] for name in (
            "all/counter-faults", "2/counter-faults", odd, odd + ".raw", odd + ".enabled_ns",
            odd + ".running_ns", "all/gauge-half")], [2360, 1200, 320, 160, 1e9, 5e8, 180])
        self.assertEqual(sorted(value for name, value in values.items()
                                if name.endswith("/derive-faults")), [100, 260])
        self.assertFalse([name for name in values if "cycles" in name])

    def test_collectd_sets_the_pace(self):
        lines = exports.read_collectd(replay("-f", "collectd", log=long_log(25),
                                             env={"COLLECTD_INTERVAL": "10.000"}).stdout)
        self.assertEqual(sorted({(time - START, interval) for _, interval, time, _ in lines}),
                         [(0, 10), (10, 10), (20, 10), (24, 10)])

    def test_machine_formats_ignore_the_locale(self):
        for name in FORMATS[1:]:
            self.assertEqual(replay("-f", name, "--series-limit", 9, env={"LC_ALL": "C"}).stdout,
                             replay("-f", name, env={"LC_ALL": "C.UTF-8"}).stdout)


class Rows(harness.TestCase):
    def test_sort_filter_and_top(self):
        for args, tids in [(["--sort", "faults", "--top", 2], [107, 106]),
                           (["--sort", "half", "--invert", "--top", 1], [100]),
                           (["--top", 1], [100]),
                           (["--filter", "db.service", "--sort", "id"], [101, 103, 105, 107]),
                           (["--filter", "SD-X"], [101])]:
            frame, = harness.frames(replay("-n", 1, "-f", "json", *args).stdout)
            self.assertEqual([thread["tid"] for thread in frame["threads"]], tids)
            rows = exports.read_csv(replay("-n", 1, "-f", "csv", *args, text=False).stdout)
            self.assertEqual([int(row["id"]) for row in rows
                              if (row["kind"], row["event"]) == ("thread", "faults")], tids)
            self.assertEqual([int(line[0]) for line in last_table(replay("-n", 1, *args).stdout)
                              if line[0].isdigit()], tids)

    def test_groups_are_sums(self):
        args = "-n", 1, "--group-by", "user", "--cpus-by", "node", "--sort", "faults"
        frame, = harness.frames(replay("-f", "json", *args).stdout)
        self.assertEqual([(group["name"], group["members"], group["counts"]["faults"]["delta"])
                          for group in frame["groups"]], [("db", 4, 200), ("root", 4, 160)])
        self.assertEqual(frame["cpu_groups"][0]["counts"]["faults"]["delta"], 360)
        rows = exports.read_csv(replay("-f", "csv", *args, text=False).stdout)
        self.assertEqual([(row["kind"], row["delta"]) for row in rows if row["event"] == "faults"],
                         [("all", "360"), ("node", "360"), ("user", "200"), ("user", "160")])
        self.assertEqual([(line[0], line[2], line[-1]) for line in last_table(replay(*args).stdout)],
                         [("UID", "faults", "USER"), ("108", "200", "db"), ("0", "160", "root")])

    def test_totals_keep_the_threads_that_rest(self):
        table = last_table(replay("--totals", "--sort", "faults").stdout)
        self.assertEqual([line[4] for line in table[1:]],
                         ["160", "140", "60", "50", "40", "30", "20", "10", "0"])
        self.assertEqual(table[-1][-3:], ["cc1", "(41", "exited)"])

    def test_by_counter_and_hide_zero(self):
        frame = harness.frames(LOG)[0]
        frame["all"]["counts"]["energy"]["delta"] = 0
        log = write(json.dumps(frame))
        self.assertRegex(replay("--by-counter", log=log).stdout, r"\nenergy\[W\] +0 ")
        text = replay("--by-counter", "--hide-zero", log=log).stdout
        self.assertRegex(text, r"\nfaults +360 +160 +- +200 ")
        self.assertNotIn("energy", text)

    def test_a_missing_column_is_a_usage_error(self):
        done = replay("--sort", "nosuch", status=2)
        self.assertIn("choose from id, %CPU, faults", done.stderr)
        self.assertIn("unit or process", replay("-f", "prometheus", "--series", "x",
                                                status=2).stderr)


class Output(harness.TestCase):
    def test_a_closed_pipe_ends_it_quietly(self):
        process = self.start("replay", "-", "-f", "json", stdout=subprocess.PIPE)
        process.process.stdout.close()
        self.assertEqual(process.wait(), 0)
        self.assertEqual(process.stderr(), "")

    def test_a_signal_ends_it_while_the_reader_is_stalled(self):
        process = self.start("replay", long_log(100), "-f", "json", stdout=subprocess.PIPE)
        process.process.stdout.read(1)
        self.assertEqual(process.stop(), 0)

    def test_a_full_disk_is_a_failure(self):
        for args in [*(["-f", name, "-o"] for name in FORMATS), ["--log"]]:
            done = replay(*args, "/dev/full", status=1)
            self.assertEqual(done.stderr.count("No space left on device"), 1, args)
