"""Terminals: small, odd, stalled, lost, and at the far end of ssh."""

import os
import pathlib
import pwd
import shlex
import signal
import socket
import termios

import harness
import screens
from screens import Pty, cell, matches, number

MONITOR = ("-d", "0.05", "-e", "faults")


@harness.needs_perf
class Leaving(screens.TestCase):
    def test_every_way_out_restores_the_terminal(self):
        for way in b"q", b"\x03", b"\033[21~", signal.SIGTERM, signal.SIGQUIT:
            with self.subTest(way=way):
                pty = Pty(self, *MONITOR)
                pty.wait_for(b"quit")
                self.assertNotEqual(termios.tcgetattr(pty.slave), pty.modes)
                if isinstance(way, bytes):
                    os.write(pty.master, way)
                else:
                    pty.process.send_signal(way)
                self.assertEqual(pty.process.wait(), 0)
                for restoring in b"\033[?1049l", b"\033[?25h", b"1000l":
                    pty.wait_for(restoring)
                self.assertEqual(termios.tcgetattr(pty.slave), pty.modes)

    def test_ctrl_z_gives_the_shell_back(self):
        shell = self.tmux("--norc", "-i", program="bash", env={"HISTFILE": "/dev/null"},
                          size=(100, 30))
        shell.type(shlex.join([str(harness.BINARY), *MONITOR]) + "\r")
        shell.wait_for(matches(r"\Acountertop (.*\n){29}\? help"))
        shell.keys("C-z")
        shell.wait_for("Stopped")
        self.assertEqual(shell.query("alternate_on", "cursor_flag", "mouse_any_flag"), ["0", "1",
                                                                                        "0"])
        shell.type("fg\r")
        shell.wait_for(matches(r"\Acountertop (.*\n){29}\? help"))
        shell.keys("Right")
        shell.wait_for("▼faults")
        self.assertEqual(shell.query("alternate_on", "cursor_flag", "mouse_any_flag"), ["1", "0",
                                                                                        "1"])
        shell.type("q")
        harness.wait_until(lambda: shell.query("alternate_on") == "0")

    def test_a_lost_terminal_ends_it_with_its_log_complete(self):
        for wrapper in (), ("--ignore-signal=HUP",):
            with self.subTest(wrapper=wrapper):
                log = harness.temp_dir() / "log"
                pty = Pty(self, "-d", 3600, "-e", "faults", "--log", log, wrapper=wrapper)
                pty.wait_for(b"help")
                pty.hang_up()
                pty.process.wait()
                frames = harness.frames(log.read_text())
                self.assertGreater(len(frames), 1)
                self.assertTrue(frames[-1]["key"])

    @harness.needs_bpf
    def test_a_stalled_terminal_costs_no_counts_and_holds_up_no_signal(self):
        cast = self.cast("bursts=job")
        self.burst(cast, 1)
        log = harness.temp_dir() / "log"
        pty = Pty(self, "-d", 0.01, "-e", "faults", "-p", cast.pid, "--log", log)
        pty.wait_for(b"quit")
        termios.tcflow(pty.slave, termios.TCOOFF)
        then = len(harness.frames(log))
        self.burst(cast, 5000)
        harness.wait_until(lambda: len(harness.frames(log)) > then + 30)
        self.assertEqual(pty.process.stop(), 0)
        counted = sum(frame["all"]["counts"]["faults"]["delta"] or 0 for frame in harness.frames(log))
        self.assertAlmostEqual(counted, 5000, delta=10)
        self.assertEqual(termios.tcgetattr(pty.slave), pty.modes)


@harness.needs_perf
class Kinds(screens.TestCase):
    def test_small_terminals_show_what_fits_and_recover(self):
        terminal = self.monitor("-e", "faults", "--sort", "faults")
        for size in (38, 10), (20, 5):
            terminal.resize(*size)
            terminal.wait_for(matches(rf"^(?=.{{{size[0]}}}$).*▼faults(:u)?$"))
        for size in (1, 1), (200, 3), (2, 60), (131, 43), (7, 2), (1, 1), (100, 30):
            terminal.resize(*size)
        terminal.wait_for(matches(r"\Acountertop (.*\n){29}\? help"))

    def test_without_utf8_it_is_all_ascii(self):
        for options, env in ((), {"LC_ALL": "C"}), ((), {"LANG": "xx_YY.UTF-8"}), (["--ascii"], {}):
            with self.subTest(env=env):
                screen = self.monitor("-e", "faults", *options, env=env).wait_for("v%CPU")
                self.assertTrue(screen.isascii(), screen)

    def test_no_color(self):
        colour = matches("\033\\[[0-9;]*[34][0-8][;m]")
        self.assertRegex(self.monitor("-e", "faults").screen(colours=True), colour)
        plain = self.monitor("-e", "faults", env={"NO_COLOR": "1"})
        self.assertNotRegex(plain.screen(colours=True), colour)

    def test_a_dumb_terminal_gets_text_and_an_unknown_one_a_message(self):
        dumb = Pty(self, *MONITOR, "-n", 1, term="dumb")
        dumb.wait_for(b"faults")
        self.assertEqual(dumb.process.wait(), 0)
        self.assertNotIn(b"\033", dumb.output)

        unknown = Pty(self, *MONITOR, term="no-such-terminal")
        self.assertEqual(unknown.process.wait(), 1)
        self.assertRegex(unknown.process.stderr(), "(?s)'no-such-terminal'.*TERM=")
        self.assertEqual(termios.tcgetattr(unknown.slave), unknown.modes)

    def test_the_mouse_sorts_and_scrolls(self):
        terminal = self.monitor("-e", "faults", env={"TERM": "xterm-256color"})
        lines = terminal.wait_for("▼%CPU").splitlines()
        y = next(y for y, line in enumerate(lines) if "▼%CPU" in line)
        place = f"{lines[y].index('faults') + 1};{y + 1}"
        terminal.type(f"\033[<0;{place}M\033[<0;{place}m")
        terminal.wait_for("▼faults")
        terminal.keys("?")
        terminal.wait_for(" 1-21 of ")
        terminal.type("\033[<65;5;5M" * 2)
        terminal.wait_for(" 7-27 of ")

    def test_an_unknown_sequence_presses_no_keys(self):
        terminal = self.monitor("-e", "faults", env={"TERM": "vt100"})
        terminal.type("\033[1;5Dt")
        self.assertNotIn("faults off", terminal.wait_for("totals"))


@harness.needs_root
@harness.needs_program("sshd")
@harness.needs_program("ssh")
class Ssh(screens.TestCase):
    def setUp(self):
        """An sshd of the test's own, on loopback, that accepts one new key."""
        files = harness.temp_dir()
        for name in "host", "user":
            harness.run("-q", "-t", "ed25519", "-N", "", "-f", files / name, program="ssh-keygen")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        harness.tree({"known": f"[127.0.0.1]:{port} {(files / 'host.pub').read_text()}",
                      "config": f"""
            ListenAddress 127.0.0.1:{port}
            HostKey {files}/host
            AuthorizedKeysFile {files}/user.pub
            AuthenticationMethods publickey
            StrictModes no
            PidFile none
            """}, files)
        # sshd insists on a directory under /run.
        server = self.start("--mount", "sh", "-ec",
                            'mount -t tmpfs run /run; mkdir /run/sshd; exec "$@"',
                            "sh", harness.program("sshd"), "-D", "-e", "-f", files / "config",
                            program="unshare")
        server.wait_until(lambda: "listening" in server.stderr())
        self.client = ["-F", "none", "-i", files / "user", "-p", port, "-o",
                       "IdentitiesOnly=yes",
                       "-o", "IdentityAgent=none", "-o", f"UserKnownHostsFile={files}/known",
                       "-o", "KexAlgorithms=curve25519-sha256",
                       f"{pwd.getpwuid(0).pw_name}@127.0.0.1"]
        self.command = shlex.join(["env", "LANG=C.UTF-8", str(harness.BINARY), "--config",
                                   "/dev/null", *MONITOR])

    def connect(self, term, prelude=""):
        return self.tmux("-t", *self.client, f"{prelude} exec {self.command}", program="ssh",
                         env={"TERM": term})

    def test_ssh_in_a_pipe_takes_no_keys(self):
        sender = shlex.join(["ssh", *map(str, self.client), f"{self.command} -f json"])
        terminal = self.tmux("-c", f"{sender} | {shlex.quote(str(harness.BINARY))} replay -",
                             program="sh")
        terminal.wait_for("? help")
        for basis in ["totals", "rates"] * 10:
            terminal.keys("t")
            terminal.wait_for(f"  {basis}  ")
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)

    def test_each_type_of_terminal(self):
        marks = {"xterm-256color": "▼", "tmux-256color": "▼", "linux": "↓", "vt100": "v"}
        terminals = {term: self.connect(term) for term in marks}
        for term, terminal in terminals.items():
            with self.subTest(term=term):
                terminal.wait_for(f"{marks[term]}%CPU")
                terminal.keys("Right", "t")
                terminal.wait_for(lambda screen, mark=marks[term]: f"{mark}faults" in screen
                                  and "TIME" in screen and number(cell(screen, "all", "faults")))
                terminal.keys("F1")
                terminal.wait_for("Reset all totals")
                terminal.keys("q", "q")
                self.assertEqual(terminal.wait(), 0)

    def test_killing_the_client_ends_it(self):
        pid_file = harness.temp_dir() / "pid"
        terminal = self.connect("xterm-256color", f"echo $$ >{pid_file};")
        terminal.wait_for("? help")
        program = pathlib.Path("/proc", pid_file.read_text().strip(), "exe")
        self.assertTrue(program.exists())
        os.kill(terminal.pid, signal.SIGKILL)
        harness.wait_until(lambda: not program.exists(), "the program to end")
