"""serve, ctl and attach, and what a live run writes, on the real kernel."""

import contextlib
import grp
import json
import os
import pathlib
import re
import select
import signal
import socket
import subprocess
import threading

import exports
import harness
from exports import ctl, reading, serve

GETSID = "syscalls:sys_enter_getsid"
PAGES = 5000


def total(frame, event="faults"):
    return frame["all"]["counts"][event]["total"]


def dial(server, request=b""):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(server.socket))
    client.sendall(request)
    return client


def assert_consecutive(test, frames):
    numbers = [frame["seq"] for frame in frames]
    test.assertEqual(numbers, list(range(numbers[0], numbers[0] + len(numbers))))


@harness.needs_perf
class Batch(harness.TestCase):
    def test_the_log_replays_as_it_was(self):
        log = harness.temp_dir() / "log"
        live = "".join(harness.run("-e", "faults,cs", "-m", "ratio=faults/cs", "-f", "json", "-d",
                                   0.01, "-n", count, "--log", log).stdout for count in (5, 2))
        self.assertEqual(log.read_text(), live)
        self.assertEqual(len(harness.frames(live)), 7)
        self.assertEqual(harness.run("replay", log, "-f", "json").stdout, live)

    def test_replayed_text_is_the_live_text(self):
        log = harness.temp_dir() / "log"
        for args in [], ["--totals", "--group-by", "process"]:
            log.unlink(missing_ok=True)
            live = harness.run("-d", 0.02, "-n", 3, "--log", log, *args).stdout
            self.assertEqual(harness.run("replay", log, *args).stdout, live)

    def test_a_command_ends_with_its_totals(self):
        log = harness.temp_dir() / "log"
        text = harness.run("-e", "faults", "-d", 3600, "--log", log, "--", "true").stdout
        self.assertEqual(text.count("countertop  "), 1)
        self.assertRegex(text, r"(?s) totals .*\n +all +\S+ +%d\n" % total(harness.frames(log)[-1]))

    def test_one_run_at_a_time_writes_a_log(self):
        log = harness.temp_dir() / "log"
        self.start("-e", "faults", "-f", "json", "-d", 0.05, "--log", log).wait_for_frames(1)
        self.assertIn("another run", harness.run("-n", 1, "--log", log, status=1).stderr)

    @harness.needs_bpf
    def test_awkward_names_from_the_kernel(self):
        actor = exports.Actor(self)
        log = harness.temp_dir() / "log"
        live = self.start("-e", exports.COMMA_EVENT + ",cs", "-p", actor.pid, "-f", "csv", "-d",
                          0.05, "--log", log)
        live.wait_for("^time,")
        for name in exports.AWKWARD_NAMES:
            actor.do(f"named({ascii(name)})")
        self.assertEqual(live.stop(), 0)

        last = harness.frames(log)[-1]
        self.assertLessEqual(set(exports.AWKWARD_NAMES),
                             {thread["comm"] for thread in last["threads"] + last["resting"]})
        rows = exports.read_csv(live.stdout_path.read_bytes())
        self.assertEqual({row["event"] for row in rows}, {exports.COMMA_EVENT, "cs"})
        self.assertLessEqual({"'=1+1", "a\nb\tc", r"\x1b[2J"}, {row["name"] for row in rows})

    def test_a_closed_pipe_and_a_full_disk(self):
        process = self.start("-e", "faults", "-d", 3600, stdout=subprocess.PIPE)
        process.process.stdout.close()
        self.assertEqual(process.wait(), 0)
        self.assertNotIn("pipe", process.stderr())
        for option in "-o", "--log":
            done = harness.run("-e", "faults", "-d", 0.01, option, "/dev/full", status=1)
            self.assertIn("No space left on device", done.stderr)

    def test_a_signal_ends_it_while_the_reader_of_the_log_is_stalled(self):
        with harness.full_fifo() as fifo:
            process = self.start("-e", "faults", "--log", fifo, "--", "sh", "-c",
                                 "echo running >&2; exec sleep 1000")
            process.wait_until(lambda: "running" in process.stderr())
            self.assertEqual(process.stop(), 1)
        self.assertIn("nothing reads", process.stderr())

    def test_an_output_that_cannot_be_made_is_the_only_message(self):
        done = harness.run("--engine", "proc", "-e", "faults", "-o", "no/such", status=1)
        self.assertEqual(done.stderr.count("countertop: "), 1, done.stderr)
        self.assertIn("no/such", done.stderr)

    def test_collectd_sets_the_delay(self):
        log = harness.temp_dir() / "log"
        done = harness.run("-e", "faults", "-f", "collectd", "-n", 1, "--log", log,
                           env={"COLLECTD_INTERVAL": "0.050"})
        self.assertEqual(harness.frames(log)[0]["delay_ns"], 50_000_000)
        self.assertEqual({line[1] for line in exports.read_collectd(done.stdout)}, {0.05})


@harness.needs_perf
class Control(harness.TestCase):
    @harness.needs_root
    def test_reset_job_read_measures_exactly_the_job(self):
        actor = exports.Actor(self)
        server = serve(self, "-e", GETSID, "-p", actor.pid, "-d", 0.05, tracefs=True)
        for calls in range(1000, 1100):
            actor.do("getsid(7)")
            ctl(server, "reset")
            actor.do(f"getsid({calls})")
            self.assertEqual(total(reading(server), GETSID), calls)

    @harness.needs_bpf
    def test_commands_reach_one_counter_and_hold_at_once(self):
        actor = exports.Actor(self)
        server = serve(self, "-e", f"{GETSID},faults", "-p", actor.pid, "-d", 3600, tracefs=True)
        actor.do("getsid(5)")
        self.assertEqual(ctl(server, "disable", GETSID).stdout, "")
        actor.do(f"getsid(100), faults({PAGES})")
        text = ctl(server, "read").stdout
        self.assertRegex(text, rf"\n{GETSID} +disabled +5 +100% ")
        self.assertRegex(text, r"\nfaults +enabled +5\d\d\d ")
        self.assertIn("\nhotplug: no\n", text)

        ctl(server, "enable", "all")
        actor.do("getsid(20)")
        self.assertRegex(ctl(server, "reset", "faults", "-f", "text").stdout,
                         r"^EVENT.*\nfaults +enabled +\d\d? .*\nhotplug")
        self.assertEqual(total(reading(server), GETSID), 25)

    @harness.needs_root
    def test_a_family_is_switched_together(self):
        home = harness.tree({"countertop/sets/mine.ini": "[events]\nevent = faults\n[events]\n"
                             "family = kinds\nevent = minor-faults\nevent = major-faults\n"})
        server = serve(self, "--set", "mine", env={"XDG_CONFIG_HOME": home})
        ctl(server, "disable", "kinds")
        self.assertEqual([event["state"] for event in reading(server)["events"]],
                         ["enabled", "disabled", "disabled"])
        ctl(server, "reset", "kinds")
        self.assertEqual([line.split()[:3] for line in
                          ctl(server, "read", "kinds").stdout.splitlines()[1:-1]],
                         [["minor-faults", "disabled", "0"], ["major-faults", "disabled", "0"]])
        self.assertNotIn("faults", ctl(server, "read", "kinds", "--hide-zero").stdout)

    @harness.needs_root
    def test_exported_totals_outlast_a_reset(self):
        actor = exports.Actor(self)
        server = serve(self, "-e", "faults", "-p", actor.pid)
        actor.do(f"faults({PAGES})")
        ctl(server, "reset")
        self.assertLess(total(reading(server)), 100)
        samples = exports.read_prometheus(
            harness.run("attach", "--socket", server.socket, "-f", "prometheus", "-n", 1).stdout)
        self.assertGreaterEqual(sum(exports.select(samples, "events_total", "cpu").values()), PAGES)

    def test_what_the_server_has_done_is_never_called_a_mistake(self):
        server = serve(self, "-d", 3600)
        for form in "text", "json":
            ctl(server, "reset", "%CPU", "-f", form)
        ctl(server, "disable", "ctx-sw", "-f", "text")
        self.assertEqual([event["state"] for event in reading(server)["events"]].count("disabled"), 1)

    def test_a_counter_answers_to_its_name_its_heading_and_its_aliases(self):
        server = serve(self, "-d", 3600)
        for name in "context-switches", "ctx-sw", "cs":
            self.assertRegex(ctl(server, "read", name).stdout, r"\ncontext-switches +enabled +~?\d")
            frame = harness.frames(harness.run(
                "-f", "json", "-n", 1, "-d", 0.1, "--sort", name, "-m", f"twice=2*{name}").stdout)[0]
            switches = [row["counts"]["context-switches"]["delta"] or 0 for row in frame["threads"]]
            self.assertEqual(switches, sorted(switches, reverse=True))
            self.assertEqual(frame["all"]["metrics"]["twice"],
                             2 * frame["all"]["counts"]["context-switches"]["delta"])

    def test_a_failure_of_our_own_comes_before_the_commands_status(self):
        for args in ["-b"], ["serve", "--socket", "socket"]:
            for more, status in [([], 3), (["--log", "/dev/full"], 1)]:
                harness.run(*args, "-e", "faults", *more, "--", "sh", "-c", "exit 3", status=status)

    def test_mistakes_are_named(self):
        server = serve(self, "-e", "faults")
        for args, cause in [(["reset", "nosuch"], "nosuch"), (["read", "nosuch"], "nosuch"),
                            (["add", "cs"], "no command 'add'"), (["reset", ""], "not the name"),
                            (["disable", "x\nreset"], "not the name")]:
            self.assertIn(cause, ctl(server, *args, status=2).stderr)
        for subcommand in ["ctl", "read"], ["attach", "-b"]:
            done = harness.run(*subcommand, "--socket", harness.temp_dir() / "nosuch", status=1)
            self.assertIn("countertop serve", done.stderr)
        self.assertIn("107", harness.run("serve", "--socket", "x" * 108, status=2).stderr)

    def test_the_monitor_takes_commands_too(self):
        monitor = self.start("-e", "faults", "-f", "json", "-d", 0.05, "--socket",
                             path := harness.temp_dir() / "socket")
        monitor.socket = path
        monitor.wait_for_frames(1)
        ctl(monitor, "disable")
        monitor.wait_for('"state":"disabled"')

        terminal = self.tmux("-e", "faults", "--socket", path := harness.temp_dir() / "socket")
        terminal.socket = path
        terminal.wait_for("faults")
        ctl(terminal, "disable")
        terminal.wait_for(re.compile("faults(:u)? off"))


@harness.needs_perf
class Socket(harness.TestCase):
    def test_a_client_waits_for_a_socket_that_is_about_to_listen(self):
        with socket.socket(socket.AF_UNIX) as starting:
            starting.bind(str(path := harness.temp_dir() / "socket"))
            client = self.start("ctl", "--socket", path, "reset")
            client.wait_until(lambda: ") S " in pathlib.Path(f"/proc/{client.pid}/stat").read_text())
            starting.listen()
            starting.settimeout(harness.TIMEOUT)
            self.assertIn(b"reset", starting.accept()[0].recv(4096))

    def test_a_live_socket_is_refused_and_a_stale_one_replaced(self):
        first = serve(self, "-e", "faults")
        done = harness.run("serve", "-e", "faults", "--socket", first.socket, status=1)
        self.assertIn("already listening", done.stderr)
        reading(first)
        first.stop(signal.SIGKILL)
        self.assertTrue(first.socket.is_socket())

        second = serve(self, "-e", "faults", path=first.socket)
        reading(second)
        self.assertEqual(second.stop(), 0)
        self.assertEqual(os.listdir(first.socket.parent), [])

    @harness.needs_root
    def test_only_the_owner_and_the_group_get_in(self):
        for group, status in [(None, 1), ("12345", 1), (grp.getgrgid(harness.NOBODY).gr_name, 0)]:
            server = serve(self, "-e", "faults", *(["--group", group] if group else []), umask=0)
            done = ctl(server, "disable", nobody=True, status=status)
            self.assertEqual("Permission denied" in done.stderr, bool(status))
            self.assertEqual(reading(server)["events"][0]["state"],
                             "enabled" if status else "disabled")
        done = harness.run("serve", "--socket", "socket", "--group", "no such", status=2)
        self.assertIn("no group 'no such'", done.stderr)

    @harness.needs_root
    def test_another_users_link_is_not_followed(self):
        target = harness.temp_dir()
        link = harness.tree({"link": target}) / "link"
        os.chown(link, harness.NOBODY, harness.NOBODY, follow_symlinks=False)
        done = harness.run("serve", "-e", "faults", "--socket", link / "socket", status=1)
        self.assertIn("symbolic link", done.stderr)
        self.assertEqual(os.listdir(target), [])

    @harness.needs_root
    def test_a_user_serves_in_the_runtime_directory(self):
        directory = harness.temp_dir(nobody=True)
        options = {"nobody": True, "env": {"XDG_RUNTIME_DIR": directory}}
        server = self.start("serve", "-e", "faults", **options)
        server.wait_until(lambda: f"serving on {directory}/countertop.socket" in server.stderr())
        self.assertIn("faults", harness.run("ctl", "read", **options).stdout)

    def test_the_service_manager_is_told_when_it_is_ready(self):
        directory = harness.temp_dir()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(directory / "notify"))
            manager.settimeout(harness.TIMEOUT)
            self.start("serve", "-e", "faults", "--socket", directory / "socket",
                       env={"NOTIFY_SOCKET": directory / "notify"})
            self.assertEqual(manager.recv(100), b"READY=1")
        harness.run("ctl", "--socket", directory / "socket", "read")

    @harness.needs_program("systemd-analyze")
    def test_the_unit_is_valid_and_hardened(self):
        text = (harness.SOURCE / "share/systemd/countertop.service").read_text()
        unit = harness.tree({"countertop.service": text.replace("/usr/bin/countertop", "/bin/true")})
        unit /= "countertop.service"
        analyze = {"program": harness.program("systemd-analyze")}
        self.assertNotIn(unit.name, harness.run("verify", "--man=no", unit, **analyze).stderr)
        harness.run("security", "--offline=yes", "--threshold=30", unit, **analyze)

    def test_good_clients_miss_nothing_among_bad_ones(self):
        log = harness.temp_dir() / "log"
        server = serve(self, "-e", "faults", "-t", os.getpid(), "-d", 0.02, "--log", log)
        clients = contextlib.ExitStack()
        self.addCleanup(clients.close)
        clients.enter_context(dial(server, b"history\n"))  # never reads
        clients.enter_context(dial(server, b"res"))  # never finishes
        heard = {clients.enter_context(dial(server, b"history\n")): b"" for _ in range(100)}

        def misbehave():
            for junk in [os.urandom(1 << 16), b"x" * (1 << 20), b"\n" * 9999, b"add cs\n"] * 10:
                with contextlib.suppress(ConnectionError), dial(server) as client:
                    client.sendall(junk)

        rascal = threading.Thread(target=misbehave)
        rascal.start()
        waiting, stopped = list(heard), False
        while waiting:
            if not (stopped or rascal.is_alive()) and heard[waiting[0]].count(b"\n") > 60:
                server.send_signal(signal.SIGTERM)
                stopped = True
            ready = select.select(waiting, [], [], harness.TIMEOUT)[0]
            self.assertTrue(ready)
            for client in ready:
                heard[client] += (data := client.recv(1 << 20))
                if not data:
                    waiting.remove(client)
        self.assertEqual(server.wait(), 0)
        assert_consecutive(self, harness.frames(log))
        self.assertEqual(set(heard.values()), {
            b"countertop 1\nok\n" + log.read_bytes() + b"bye the server has stopped\n"})


@harness.needs_perf
class Attach(harness.TestCase):
    def attach(self, server, *args, **options):
        return self.start("attach", "--socket", server.socket, "-f", "json", *args, **options)

    def test_history_comes_first_unless_frames_are_counted(self):
        server = serve(self, "-e", "faults", "-d", 3600)
        for _ in range(5):
            reading(server)
        clients = [self.attach(server) for _ in range(2)]
        for client in clients:
            client.wait_for_frames(5)
        reading(server)
        for client in clients:
            self.assertEqual([frame["seq"] for frame in client.wait_for_frames(6)],
                             [1, 2, 3, 4, 5, 6])

        latest = self.attach(server, "-n", 1)
        self.assertEqual(latest.wait(), 0)
        self.assertEqual([(frame["seq"], frame["key"]) for frame in latest.frames()], [(6, True)])

    def test_a_configured_log_is_left_to_the_server(self):
        log = harness.temp_dir() / "log"
        config = "--config", harness.tree({"config.ini": f"log = {log}\n"}) / "config.ini"
        server = serve(self, "-e", "faults", "-d", 3600, *config)
        reading(server)
        self.assertEqual(self.attach(server, "-n", 1, *config).wait(), 0)
        self.assertEqual(len(harness.frames(log)), 1)
        self.assertEqual(self.attach(server, "-n", 1, "--log", log).wait(), 1)

    def log_more(self, server, log, count):
        """Has the server make three frames, and logs from it until it has given `count`."""
        for _ in range(3):
            reading(server)
        client = self.attach(server, "--log", log)
        client.wait_for_frames(count)
        self.assertEqual(client.stop(), 0)

    def test_a_log_takes_the_history_once(self):
        log, whole = harness.temp_dir() / "log", harness.temp_dir() / "whole"
        server = serve(self, "-e", "faults", "-d", 3600, "--log", whole)
        for count in 3, 6:
            self.log_more(server, log, count)
        self.assertEqual(log.read_text(), whole.read_text())

    def test_a_log_goes_on_from_another_runs_frames_with_a_key_frame(self):
        log = harness.temp_dir() / "log"
        server = serve(self, "-e", "faults", "-d", 3600)
        reading(server)
        harness.run("-e", "minor-faults", "-d", 0.01, "-n", 1, "--log", log)
        self.log_more(server, log, 4)
        self.assertEqual([(frame["seq"], "key" in frame, *frame["all"]["counts"])
                          for frame in harness.frames(log)],
                         [(1, True, "minor-faults"), (2, True, "faults"), (3, False, "faults"),
                          (4, False, "faults")])

    def test_a_log_from_the_future_still_takes_the_present(self):
        log = harness.tree({"log": '{"version":1,"seq":9,"time":9e9,"interval":1,"events":[]}\n'})
        server = serve(self, "-e", "faults", "-d", 0.02)
        client = self.attach(server, "--log", log / "log")
        client.wait_until(lambda: len(harness.frames(log / "log")) > 1)

    def test_it_says_when_the_server_goes_and_reconnects(self):
        server = serve(self, "-e", "faults", "-d", 0.05)
        client = self.attach(server)
        for round_, (number, event) in enumerate([(signal.SIGTERM, "minor-faults"),
                                                  (signal.SIGKILL, "major-faults")], 1):
            client.wait_for_frames(1)
            server.stop(number)
            client.wait_until(lambda n=round_: client.stderr().count("waiting to reconnect") == n)
            server = serve(self, "-e", event, "-d", 0.05, path=server.socket)
            client.wait_for(event)
            self.assertEqual(client.stderr().count(f"attached to {server.socket} again"), round_)
        self.assertEqual(client.stop(), 0)

    def stand_in(self, *conversations):
        """A server that says the next of these to each client, and hangs up."""
        listener = socket.create_server(str(path := harness.temp_dir() / "socket"),
                                        family=socket.AF_UNIX)
        self.addCleanup(listener.close)

        def talk():
            for text in conversations:
                with listener.accept()[0] as client:
                    client.recv(100)
                    client.sendall(text.encode())

        talker = threading.Thread(target=talk, daemon=True)
        talker.socket = path
        talker.start()
        return talker

    def test_no_frame_comes_twice_after_a_broken_connection(self):
        lines = [json.dumps({"version": 1, "seq": seq, "time": seq, "interval": 1, "events": []})
                 + "\n" for seq in (1, 2, 3)]
        start = "countertop 1 with more words\nok\nnews of a later release\n"
        client = self.attach(self.stand_in(start + lines[0] + lines[1] + lines[2][:20],
                                           start + "".join(lines)))
        self.assertEqual([frame["seq"] for frame in client.wait_for_frames(3)], [1, 2, 3])

    def test_a_stranger_or_a_newer_server_is_refused(self):
        for text, cause in [("countertop 2\n", "version 2"), ("220 ready\n", "not a countertop"),
                            ('countertop 1\nok\n{"version":9}\n', "version 9")]:
            client = self.attach(self.stand_in(text))
            self.assertEqual(client.wait(), 1)
            self.assertIn(cause, client.stderr())

    @harness.needs_root
    def test_the_screen_of_an_ordinary_user(self):
        server = serve(self, "-e", "faults,cs", "-d", 0.1, "--group", harness.NOBODY)
        terminal = self.tmux("attach", "--socket", server.socket, nobody=True, size=(140, 24))
        terminal.wait_for("faults")
        terminal.keys("2")
        terminal.wait_for("cs off")
        self.assertEqual([event["state"] for event in reading(server)["events"]],
                         ["enabled", "disabled"])
        server.stop()
        terminal.wait_for("the server has stopped")
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)
