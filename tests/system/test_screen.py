"""Counters, snapshots, the picker and the function list, driven through tmux."""

import os
import re
import shutil
import socket

import cgroups
import harness
import screens
from screens import cell, matches, number


@harness.needs_bpf
class Counters(screens.TestCase):
    def test_disable_freezes_enable_resumes_and_reset_zeroes_one(self):
        cast = self.cast("faults=storm", "naps=napper")
        terminal = self.monitor("-p", cast.pid, "-e", "faults,cs", "--totals")

        def total(screen, column):
            return number(cell(screen, "all", column))

        terminal.wait_for(lambda screen: total(screen, "faults"))
        terminal.keys("1")
        frozen = terminal.wait_for("1 faults off")
        later = terminal.wait_for(lambda screen: total(screen, "ctx-sw") > total(frozen,
                                                                                 "ctx-sw") + 300)
        self.assertEqual(total(later, "faults"), total(frozen, "faults"))

        terminal.keys("1")
        terminal.wait_for(lambda screen: total(screen, "faults") > total(frozen, "faults"))
        terminal.keys("Right", "d", "r")
        reset = terminal.wait_for("Reset faults")
        self.assertEqual(cell(reset, "all", "faults"), "0")
        self.assertEqual(cell(reset, "storm", "faults", "Threads"), "0")
        self.assertGreater(total(reset, "ctx-sw"), total(later, "ctx-sw"))

    def test_keys_act_at_once_whatever_the_delay(self):
        terminal = self.tmux("-d", 3600, "-e", "cs")
        terminal.wait_for("every 1h00m")
        terminal.keys("1", "1", "1")
        terminal.wait_for(lambda screen: "Disabled cs" in screen and "1 cs off" in screen)
        terminal.keys("-")
        terminal.wait_for("every 15m00s")

    def test_a_snapshot_holds_the_screen_and_stands_alone(self):
        cast = self.cast("faults=storm")
        terminal = self.monitor("-p", cast.pid, "-e", "faults,cs", "--totals")
        terminal.wait_for("storm")
        terminal.keys("2", "Z", "D", "Down")
        shown = terminal.wait_for(matches("^>")).splitlines()
        first, second = self.saved(terminal, "s"), self.saved(terminal, "s")

        self.assertRegex(first.name, r"^countertop-.+-\d{8}-\d{6}\.txt$")
        self.assertEqual(second.name, first.name.replace(".txt", "-2.txt"))
        text = first.read_text()
        self.assertEqual(text.splitlines()[1:24], shown[1:])
        for fact in (socket.gethostname(), os.uname().release, "-e faults,cs",
                     f"process {cast.pid}"):
            self.assertIn(fact, text)
        self.assertRegex(text, r"enabled +100% +[\d.]+m?s +\d+  faults\n +disabled .* cs\n")

    def test_a_failed_snapshot_is_shown_and_counting_goes_on(self):
        terminal = self.monitor("-e", "cs", "--snapshot-dir", "/nonexistent/place")
        terminal.keys("s")
        terminal.wait_for("/nonexistent/place")
        terminal.keys("1")
        terminal.wait_for("1 cs off")

    def test_thread_names_stay_text(self):
        names = {"web: main": "web: main", "(sd-x)": "(sd-x)", ":-) 1 2 3": ":-) 1 2 3",
                 "a\nb\tc": r"a\nb\tc", "\033[2J\033]0;x\a": r"\x1b[2J\x1b]0;x\x07",
                 '"q",=1+1': '"q",=1+1', "数据库": "数据库", b"bad\xff": r"bad\xff"}
        cast = self.cast(*(b"tick=" + os.fsencode(name) for name in names))
        terminal = self.monitor("-p", cast.pid, "-e", "cs", "--totals", size=(80, 30))
        terminal.wait_for(lambda screen: all(f" {name} " in screen for name in names.values()))
        text = self.saved(terminal, "s").read_text()
        for name in names.values():
            self.assertIn(f" {name} ", text)
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f]")

    def test_a_command_keeps_its_output_its_totals_and_its_status(self):
        terminal = self.monitor("-e", "faults", "--", "sh", "-c", "echo MARK$((6*7)); exit 7",
                                size=(160, 24))
        screen = terminal.wait_for("ENDED")
        self.assertIn("totals", screen)
        self.assertGreater(number(cell(screen, "all", "faults")), 0)
        self.assertNotIn("MARK42", screen)
        output = terminal.cwd / re.search(r"output .*?(\S*countertop\S+[^\s;])", screen)[1]
        self.addCleanup(output.unlink)
        self.assertEqual(output.read_text(), "MARK42\n")
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 7)
        self.assertEqual(terminal.query("alternate_on"), "0")
        left = re.search(r"^ +all +\S+ +(\d+)$", terminal.screen(), re.M)
        self.assertEqual(int(left[1]), number(cell(screen, "all", "faults")))

    def test_a_note_gives_way_to_a_mark(self):
        terminal = self.monitor("--engine", "proc", "-e", "faults")
        terminal.wait_for("figures come from /proc")
        terminal.keys("t")
        self.assertNotIn("figures come from", terminal.wait_for(matches(r"i: \d+ note")))
        terminal.keys("i")
        terminal.wait_for("figures come from")

    def test_a_silent_command_leaves_no_file(self):
        terminal = self.monitor("-e", "faults", "--", "true")
        terminal.wait_for("ENDED")
        self.assertEqual(len(list(terminal.cwd.glob("*.out"))), 1)
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)
        self.assertEqual(list(terminal.cwd.iterdir()), [])

    def test_an_unknown_column_to_sort_by_is_refused(self):
        process = screens.Pty(self, "-e", "cs", "--sort", "nosuch").process
        self.assertEqual(process.wait(), 2)
        self.assertIn("no column 'nosuch'", process.stderr())


@harness.needs_bpf
class Picker(screens.TestCase):
    def add(self, terminal, typed, name):
        terminal.type(f"a{typed}\r")
        terminal.wait_for(f"Added {name}")

    def test_added_events_count_and_the_others_keep_their_totals(self):
        address = harness.run(program=harness.workload("watched_word")).stdout.split()[0]
        script = f'while read n; do {harness.workload("watched_word")} $n; ' \
                 f'echo $n 0 0 | {harness.workload("id_calls")}; done'
        shell = self.start("-c", script, program="sh")
        terminal = self.monitor("-p", shell.pid, "-e", "faults", "--totals", tracefs=True,
                                size=(150, 24))
        shell.send("5\n")
        shell.wait_for("done")
        before = terminal.wait_for(lambda screen: number(cell(screen, "all", "faults")))

        self.add(terminal, "enter getsid", "syscalls:sys_enter_getsid")
        self.add(terminal, f"mem:{address}/8:w:u", "mem:")
        kept = terminal.screen()
        self.assertGreaterEqual(number(cell(kept, "all", "faults")),
                                number(cell(before, "all", "faults")))
        shell.send("1234\n")
        self.assertIn("3 mem:", terminal.wait_for(matches(r"^ +all .* 1234 +1234$")))
        terminal.keys("DC")
        terminal.wait_for("Removed mem:")
        terminal.wait_for(lambda screen: "3 mem:" not in screen)
        shell.send("1\n")
        terminal.wait_for(matches(r"^ +all .*s +\d+ +1235$"))  # time, faults and calls alone

    def test_repeats_get_names_of_their_own_and_the_log_replays(self):
        log = harness.temp_dir() / "log"
        terminal = self.monitor("-e", "cs", "--log", log)
        terminal.type("acs,cs\r")
        harness.wait_until(lambda: len(harness.frames(log)[-1]["events"]) == 3, "three counters")
        terminal.close()
        last = harness.frames(harness.run("replay", log, "-f", "json").stdout)[-1]
        self.assertEqual([event["name"] for event in last["events"]], ["cs", "cs#2", "cs#3"])

    def test_the_time_stamp_counter_is_added(self):
        if not os.path.exists("/sys/bus/event_source/devices/msr/events/tsc"):
            harness.lacks("this machine has no msr PMU")
        terminal = self.monitor("-e", "cs")
        self.add(terminal, "msr/ts", "msr/tsc/")
        terminal.wait_for(matches(r"^ +all .* [\d.]+[MG]$"))

    def test_a_bad_name_is_explained_and_can_be_corrected(self):
        terminal = self.monitor("-e", "cs")
        terminal.type("apage-fualts\r")
        terminal.wait_for("page-faults")
        terminal.type("\x15minor-f\r")
        terminal.wait_for("2 minor-faults")

    def test_a_set_that_cannot_work_is_marked(self):
        terminal = self.monitor("-e", "cs", size=(80, 40))
        terminal.keys("m")
        screen = terminal.wait_for(matches(r"^. (crypto|memory-tiers) +not here"))
        self.assertNotRegex(screen, r"software +not here")
        self.assertIn(" software ", screen)

    def test_sets_and_the_report(self):
        terminal = self.monitor("-e", "cs", size=(100, 60))
        terminal.type("msoftw\r")
        terminal.wait_for("major-faults")
        terminal.keys("i")
        terminal.wait_for("paranoid")


class Functions(screens.TestCase):
    @harness.needs_root
    def test_enter_on_a_thread_shows_its_functions_three_to_one(self):
        spinner = self.start_workload("three_to_one")
        terminal = self.monitor("-p", spinner.pid, "-e", "faults")
        terminal.wait_for("three_to_one")
        terminal.keys("Enter")

        def enough(screen):
            match = re.search(r"(\d+) samples of", screen)
            return match and int(match[1]) >= 1200

        screen = terminal.wait_for(enough)
        for name, share in ("heavy", 75), ("light", 25):
            self.assertAlmostEqual(float(re.search(rf"([\d.]+)% .* {name} ", screen)[1]), share,
                                   delta=5)
        terminal.keys("Right")
        terminal.wait_for(lambda s: re.search(r"- heavy .*\n.* \+ alternate ", s))
        terminal.keys("Escape")
        terminal.wait_for("Threads")

    @harness.needs_bpf
    def test_enter_with_blocked_time_selected_shows_where_it_waits(self):
        stuck = self.start_workload("waiter", "stuck")
        stuck.wait_for("ready")
        terminal = self.monitor("-t", stuck.pid, "-e", "blocked-time", "--sort", "blocked-time")
        terminal.wait_for(lambda screen: "waiter" in screens.first_row(screen))
        terminal.keys("Enter")
        terminal.wait_for(matches(r"off a CPU(.*\n)+.* - stuck (.*\n)+> +[\d.]+% .*(clone|vfork)"))
        stuck.send("\n")

    @harness.needs_root
    def test_f_on_a_group_samples_its_members_and_no_others(self):
        container = "0123456789ab" * 5 + "cdef"
        cgroup, = cgroups.make(self, f"docker-{container}.scope")
        stranger = self.start_workload("callers", "plain", 60)
        name = f"group{os.getpid()}"
        member = self.start(60, program=shutil.copy(harness.workload("three_to_one"),
                                                    harness.temp_dir() / name))
        cgroups.join(cgroup, member)
        both = ("-p", f"{member.pid},{stranger.pid}")
        for grouping, scope in ("process", both), ("name", both), ("cgroup", ()), ("container", ()):
            with self.subTest(grouping=grouping):
                # Or the filter would find the monitor too, by its arguments.
                terminal = self.monitor("-e", "faults", "--filter", name, "--no-command-lines",
                                        "--group-by", grouping, *scope)
                terminal.wait_for(matches(f"^ .*({name}|{container[:12]})"))
                terminal.keys("f")
                terminal.wait_for(matches(r"Functions of .*: \d{3,} samples"))
                terminal.keys("s")
                saved = terminal.wait_for(matches(r"Saved \S+svg"))
                picture = (terminal.cwd / re.search(r"Saved (\S+svg)", saved)[1]).read_text()
                self.assertIn("<title>heavy (", picture)
                self.assertNotIn("<title>leaf (", picture)
                terminal.close()


class Unprivileged(screens.TestCase):
    @harness.needs_root
    @harness.needs_paranoid_2
    def test_what_may_not_be_counted_never_reads_zero(self):
        self.cast("faults=storm", nobody=True)
        terminal = self.monitor("-e", "faults,migrations", "--filter", "storm", nobody=True)
        screen = terminal.wait_for(lambda s: number(cell(s, "storm", "faults", "Threads")))
        self.assertEqual(cell(screen, "storm", "migr", "Threads"), "denied")
        self.assertIn("faults:u", screen)
