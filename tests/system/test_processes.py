"""Command lines, parents, containers and -p NAME, on real processes."""

import os
import shutil
import struct

import cgroups
import counting
import exports
import harness
import profiles
import screens

JSON = "-f", "json", "-d", "0.05", "-e", "faults"
SPIN = "while :; do :; done"
SECRET = "--password=hunter2"


def lines(frames):
    return [each.get("command_line", "") for frame in frames for each in frame["processes"]]


def named(name, program):
    return shutil.copy(program, harness.temp_dir() / name)


@harness.needs_bpf
class CommandLines(screens.TestCase):
    def spinner(self, *arguments):
        return self.start("-c", SPIN, *arguments, program="sh")

    def test_the_briefest_processes_have_arguments_and_parents(self):
        script = "for i in $(seq 100); do /bin/true job-$i; done"
        frames = harness.frames(harness.run(*JSON, "--", "sh", "-c", script).stdout)
        known = {each.get("command_line"): each for frame in frames for each in frame["processes"]}
        self.assertEqual({known[f"/bin/true job-{i}"]["ppid"] for i in range(1, 101)},
                         {known[f"sh -c {script}"]["pid"]})

    def test_every_engine_filters_by_arguments_and_writes_them_once(self):
        billing, mail = self.spinner("--queue=billing"), self.spinner("--queue=mail")
        for engine in "bpf", "tasks", "proc":
            with self.subTest(engine):
                monitor = self.start(*JSON, "--engine", engine, "--filter", "QUEUE=bill",
                                     "-p", f"{billing.pid},{mail.pid}")
                monitor.wait_until(lambda m=monitor: sum(bool(f["threads"]) for f in m.frames()) > 3)
                frames = monitor.frames()[:59]
                monitor.close()
                self.assertEqual({t["pid"] for f in frames for t in f["threads"]}, {billing.pid})
                self.assertEqual(lines(frames).count(f"sh -c {SPIN} --queue=billing"), 1)

    def test_a_filter_does_not_find_itself(self):
        text = harness.run(*JSON, "-n", "3", "--filter", f"nobody has {os.getpid()}").stdout
        self.assertEqual([t for frame in harness.frames(text) for t in frame["threads"]], [])

    @harness.needs_program("perl")
    def test_a_new_title_is_followed(self):
        server = self.start("-e", "$| = 1; <STDIN>; $0 = 'worker: serving db7'; 1 while 1",
                            program="perl")
        monitor = self.start(*JSON, "-p", server.pid)
        monitor.wait_for_frames(1)
        server.send("\n")
        monitor.wait_until(lambda: "worker: serving db7" in lines(monitor.frames()))

    def test_long_and_hostile_arguments(self):
        for engine in "bpf", "proc":
            with self.subTest(engine):
                process = self.spinner(b"\x1b]0;x\x07\xff\n", "é" * 5000)
                monitor = self.start(*JSON, "--engine", engine, "-p", process.pid)
                line = monitor.wait_until(lambda m=monitor: max(["", *lines(m.frames())], key=len))
                monitor.close()
                process.close()
                self.assertRegex(line, "\x1b]0;x\x07\\\\xff\n é+[.][.][.]$")
                self.assertAlmostEqual(len(line.encode()), 4096, delta=8)

    def test_secrets_can_be_kept_out_of_everything(self):
        log = harness.temp_dir() / "log"
        command = "--", "sh", "-c", f"/bin/true {SECRET}"
        self.assertNotIn(SECRET, harness.run(*JSON, "--no-command-lines", *command).stdout)
        harness.run(*JSON, "--log", log, "--store", log.parent / "store", *command)
        self.assertIn(f"/bin/true {SECRET}", lines(harness.frames(
            harness.run("replay", log.parent / "store", "-f", "json").stdout)))
        for args in [("-f", "json"), ("-f", "json", "--to", "end", "--totals")]:
            self.assertIn(SECRET, harness.run("replay", log, *args).stdout)
            self.assertNotIn(SECRET, harness.run("replay", log, "--no-command-lines", *args).stdout)
        for name in "prometheus", "collectd":
            self.assertNotIn("hunter2", harness.run("replay", log, "-f", name, "--series",
                                                    "process").stdout)

    def test_a_server_gives_them_to_latecomers_unless_proc_hides_them(self):
        process = self.spinner(SECRET)
        for options, shown in ("rw", True), ("hidepid=2", False):
            with self.subTest(options):
                socket = harness.temp_dir() / "socket"
                server = self.start(
                    "--mount", "sh", "-c", f'mount -t proc -o {options} proc /proc && exec "$@"',
                    "sh", harness.BINARY, "serve", "--socket", socket, "-d", "0.05", "-e", "faults",
                    "-p", process.pid, program="unshare")
                server.wait_until(socket.exists)
                for _ in range(2):
                    text = harness.run("attach", "--socket", socket, "-f", "json", "-n", "5").stdout
                self.assertIn(process.pid, [p["pid"] for f in harness.frames(text)
                                            for p in f["processes"]])
                self.assertEqual(SECRET in text, shown)

    def test_a_tree_in_text_is_the_same_live_and_replayed(self):
        log = harness.temp_dir() / "log"
        tree = "--tree", "--show-commands", "--totals", "-b"
        script = "sh -c '/bin/true; /bin/true; sleep 0.3' inner; sleep 0.2"
        live = harness.run("-d", "0.05", "--log", log, "--store", log.parent / "store", *tree,
                           "--", "sh", "-c", script).stdout
        table = live[live.rindex("PID"):]
        self.assertRegex(table, r"\d  sh -c sh .*\n(.*\n)?.*\d    sh -c .* inner .*\n(.*\n)?"
                                r".*\d      true \(2 exited\)")
        for path in log, log.parent / "store":
            self.assertTrue(harness.run("replay", path, *tree).stdout.endswith(table))


@harness.needs_bpf
class Names(screens.TestCase):
    def test_a_restart_is_followed(self):
        name = f"svc-{os.getpid()}"
        program = named(name, "/bin/sh")
        for engine in "bpf", "tasks", "proc":
            with self.subTest(engine):
                monitor = self.start(*JSON, "--engine", engine, "-p", name)
                self.assertIn(f"no process is named {name} yet",
                              "".join(monitor.wait_for_frames(1)[0]["notes"]))
                pids = set()
                for _ in range(2):
                    process = self.start("-c", SPIN, program=program)
                    pids.add(process.pid)
                    monitor.wait_for(f'"pid":{process.pid},')
                    process.close()
                frames = monitor.frames()
                monitor.close()
                self.assertEqual({t["pid"] for f in frames for t in f["threads"]}, pids)

    def test_record_takes_up_each_newcomer_once(self):
        name = f"rec-{os.getpid()}"
        program = named(name, "/bin/sh")
        path = profiles.new_path()
        recorder = self.start("record", "-o", path, "-e", "faults", "-c", "1", "-p", name)
        recorder.wait_until(lambda: f"no process is named {name} yet" in recorder.stderr())
        script = f"read go; ({harness.workload('screen_cast')} bursts=$0 <&3 &) 3<&0; sleep 60"
        for job in "first", "second":
            process = self.start("-c", script, job, program=program)
            # Once it is taken up, the recording has its name.
            mark = struct.pack("2I", process.pid, process.pid) + name.encode()
            recorder.wait_until(lambda mark=mark: mark in path.read_bytes())
            process.send("\n")
            process.wait_for("ready")
            self.burst(process, 1000)
            process.close()
        self.assertEqual(recorder.stop(), 0)
        found = profiles.samples_by(path, "thread")
        self.assertEqual([round(count, -2) for job in ("first", "second")
                          for thread, count in found.items() if job in thread], [1000, 1000], found)

    def test_what_is_neither_id_nor_name(self):
        self.assertIn("not a list of ids and names", harness.run("-p", "12-15", status=2).stderr)
        self.assertIn("at most 8", harness.run("-p", ",".join("abcdefghi"), status=2).stderr)


@harness.needs_bpf
class Containers(screens.TestCase):
    def test_containers_and_units_have_the_counts_of_their_threads(self):
        web, other = "ab" * 32, "0123456789abcdef" * 4
        places = cgroups.make(self, f"docker-{web}.scope", f"libpod-{other}.scope/container",
                              "cron.service")
        casts = [self.cast(f"bursts=job{i}") for i in range(3)]
        for place, cast in zip(places, casts):
            cgroups.join(place, cast)
        log = harness.temp_dir() / "log"
        monitor = self.start(*JSON, "--log", log, "-p", ",".join(str(cast.pid) for cast in casts),
                             root=cgroups.docker({web: "shop-web"}))
        monitor.wait_for_frames(1)
        for i, cast in enumerate(casts):
            self.burst(cast, 1000 * (i + 1))
        monitor.wait_for("shop-web")
        monitor.stop()

        def check(found, names):
            self.assertEqual({name: round(count, -2) for name, count in found.items()},
                             dict(zip(names, (1000, 2000, 3000))))

        def groups(key, *args):
            text = harness.run("replay", log, "-f", "json", "--totals", "--group-by", key, *args)
            return {group["name"]: counting.count(group, "faults")["total"]
                    for group in harness.frames(text.stdout)[-1]["groups"]}

        units = f"docker-{web}.scope", f"libpod-{other}.scope", "cron.service"
        check(groups("container"), ["shop-web", other[:12], "(host)"])
        check(groups("container", "--to", "end"), ["shop-web", other[:12], "(host)"])
        check(groups("container", "--filter", "shop"), ["shop-web"])
        check(groups("unit"), units)
        harness.run("replay", log, "-f", "prometheus", "--series", "unit", "-o", log.parent / "p")
        check(exports.select(exports.read_prometheus((log.parent / "p").read_text()), "unit_events_total",
                             "unit", event="faults"), units)

    def test_a_cgroup_of_version_1_is_called_that(self):
        place = harness.temp_dir()
        script = f'mount -t cgroup -o none,name=countertop-test none {place} || exit 77; exec "$@"'
        done = harness.run("--mount", "sh", "-c", script, "sh", harness.BINARY, "-G", place,
                           program="unshare", status=None)
        if done.returncode == 77:
            harness.lacks("needs cgroups of version 1")
        self.assertIn("is a cgroup of version 1", done.stderr)
