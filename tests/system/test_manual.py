"""--help, the manual page, and completion in the real shells."""

import re

import harness

MANUAL = harness.BUILD / "countertop.1"


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.M))


class Manual(harness.TestCase):
    @harness.needs_program("mandoc")
    def test_it_is_clean(self):
        done = harness.run("-T", "lint", MANUAL, program="mandoc", status=None)
        self.assertEqual((done.stdout, done.returncode), ("", 0))

    @harness.needs_program("mandoc")
    def test_it_has_the_options_that_help_shows(self):
        top = harness.run("--help").stdout
        subcommands = re.findall(r"^  ([a-z]+) ", top, re.M)
        self.assertIn("doctor", subcommands)
        shown = options_in(top).union(*(options_in(harness.run(name, "--help").stdout)
                                        for name in subcommands))
        page = re.sub(".\b", "", harness.run("-T", "ascii", MANUAL, program="mandoc").stdout)
        self.assertIn("--force", shown)
        self.assertEqual(options_in(page[page.index("\nOPTIONS"):page.index("\nKEYS")]), shown)
        self.assertNotRegex(page, "@[A-Z_]+@")


class Completion:
    """Types a line and Tab. Then the line is echoed rather than run."""

    CASES = [
        ("doc", "doctor"),
        ("--snap", "--snapshot-dir"),
        ("record --forc", "record --force"),
        ("--forc", "--forc"),
        ("--engine ta", "--engine tasks"),
        ("--engine=ta", "--engine=tasks"),
        ("-f prom", "-f prometheus"),
        ("report -f fo", "report -f folded"),
        ("-e alignment-f", "-e alignment-faults"),
        ("-d 1 -e cs,alignment-f", "-d 1 -e cs,alignment-faults"),
        ("--events=cs:u,alignment-f", "--events=cs:u,alignment-faults"),
        ("-e box/rea", "-e box/reads/"),
        ("--set defa", "--set default"),
        ("record --study flameg", "record --study flamegraph"),
        ("replay nig", "replay night.json"),
        ("--log nig", "--log night.json"),
        ("ctl --socket x dis", "ctl --socket x disable"),
        ("stat -r 3 setpri", "stat -r 3 setpriv"),
        ("diff old nig", "diff old night.json"),
        ("-- setpri", "-- setpriv"),
    ]

    def open_shell(self, program, *args, setup):
        pmu = "sys/bus/event_source/devices/box"
        root = harness.tree({"sys/devices/system/cpu/online": "0\n", f"{pmu}/type": "77\n",
                             "sys/devices/system/cpu/possible": "0\n", f"{pmu}/cpumask": "0\n",
                             f"{pmu}/format/event": "config:0-7\n",
                             f"{pmu}/events/reads": "event=1\n", "night.json": ""})
        shell = self.tmux(*args, program=program, size=(120, 200), root=root, cwd=root,
                          env={"PATH": f"{harness.BUILD}:/usr/bin:/bin"})
        shell.type(f"{setup}; echo set''-up\r")
        shell.wait_for("set-up")
        return shell

    def test_completion(self):
        shell = self.shell()
        for number, (typed, wanted) in enumerate(self.CASES):
            with self.subTest(typed):
                shell.type(f"countertop {typed}\t\x01echo {number}: \r")
                pattern = re.compile(f"^{number}: countertop (.*)$", re.M)
                self.assertEqual(pattern.search(shell.wait_for(pattern))[1].rstrip("= "), wanted)


class Bash(Completion, harness.TestCase):
    def shell(self):
        return self.open_shell("bash", "--norc", setup=f". '{harness.BUILD}/countertop.bash'")


@harness.needs_program("zsh")
class Zsh(Completion, harness.TestCase):
    def shell(self):
        functions = harness.tree({"_countertop": harness.BUILD / "countertop.zsh"})
        return self.open_shell("zsh", "-f", setup=f"bindkey -e; fpath+=({functions}); "
                                                  "autoload compinit; compinit -uD")
