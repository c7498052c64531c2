"""The release's subcommands, options and exit statuses."""

import re

import exports
import harness
import release

VALUES = {"--events": "cs", "--metric": "m=cs", "--define": "k=1", "--config": "/dev/null",
          "--series": "cgroup", "--at": "start", "--by": "thread", "--group": "0"}


class Options(harness.TestCase):
    def test_each_subcommand_takes_each_option_in_each_spelling(self):
        """--version ends the run once the options before it have been checked."""
        for name, options in release.transcript("options.txt").items():
            subcommand = [] if name == "monitor" else [name]
            harness.run(*subcommand, "--no-such-option", "--version", status=2)
            usage = harness.run(*subcommand, "--help").stdout
            for letter, option, kind in re.findall(r"^(?:(-\w) )?(--\S+) ?(.*)", options, re.M):
                with self.subTest(subcommand=name, option=option):
                    values = [VALUES.get(option, "16")] if kind.isupper() else kind.split()
                    spellings = [[f"{option}={value}"] for value in values] or [[option]]
                    if letter:
                        spellings.append([letter, *values[:1]])
                        self.assertRegex(usage, rf"{letter}, {option}\s")
                    for spelling in spellings:
                        self.assertTrue(harness.run(*subcommand, *spelling, "--version").stdout)


@harness.needs_root
class Statuses(harness.TestCase):
    def test_each_kind_of_ending(self):
        files = harness.tree({"bad.ini": "nosuch = 1", "newer": '{"version":9}\n', "junk": "junk\n",
                              "log": release.FILES / "log", "data": release.FILES / "calls.data"})
        socket = exports.serve(self, "-e", "faults").socket
        cases = {
            0: ["--help", "--version", "doctor", "list faults", "encode", "-n 1 -d 0.01", "-- true",
                "replay log", "report -i data", "record -o /dev/null -- true",
                f"ctl --socket {socket} read faults", f"attach --socket {socket} -n 1"],
            1: ["-p 2147483647", "-G no/such", "-n 1 -o no/such", "-d 0.01 --log /dev/full",
                "list no-such-event", "replay no/such", "replay newer", "replay junk",
                "report -i no/such", "report -i junk", "record -o junk -- true", "--set crypto",
                "ctl --socket nosuch read", "attach --socket nosuch", f"serve --socket {socket}"],
            2: ["--nosuch", "nosuch", "-d 0", "-e nosuch", "-e {", "-m m=cs/", "--set nosuch", "-C 1-0",
                "--config bad.ini", "-p 1 -a", "-n 1 --sort nosuch", "encode -e nosuch", "replay",
                "replay log --at nosuch", "record --study nosuch", "report -i data --by nosuch", "ctl",
                f"ctl --socket {socket} nosuch", f"ctl --socket {socket} reset nosuch"],
            7: ["-- sh exits", "record -o /dev/null -- sh exits", "serve --socket s -- sh exits"],
            127: ["-- no/such", "record -o /dev/null -- no/such"],
            137: ["-- sh dies"],
        }
        harness.tree({"exits": "exit 7", "dies": "kill -9 $$"}, files)
        for program in filter(lambda path: path.exists(), (harness.BINARY, release.PROGRAM)):
            for status, lines in cases.items():
                for line in lines:
                    with self.subTest(line):
                        harness.run(*line.split(), program=program, cwd=files, status=status)
