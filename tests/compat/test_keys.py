"""Each key of the release still does its job. Where the release is built, it presses them too."""

import json
import re

import harness
import release
import screens

START = 1772373600  # 2026-03-01 14:00:00 UTC


def selected(name):
    return rf"^> +\d+ {name} "


def long_log():
    """The release's snapshot, 30 times a second apart. The faults peak in the 7th, and are estimates."""
    lines = []
    for seq in range(1, 31):
        (frame,) = harness.frames(release.FILES / "snapshot.json")
        frame |= {"seq": seq, "time": START + seq, "time_ns": (START + seq) * 10**9,
                  "interval": 1, "interval_ns": 10**9, "delay_ns": 10**9}
        for row in frame["all"], *frame["threads"]:
            row["counts"]["faults"] |= {"delta": 900 if seq == 7 else 444, "raw": 222, "quality": "estimate"}
        frame["all"]["counts"]["faults#2"]["total"] = 0
        lines.append(json.dumps(frame) + "\n")
    return harness.tree({"log": "".join(lines)}) / "log"


class Keys(screens.TestCase):
    def press(self, args, ready, steps):
        """Each step is keys, and a pattern that they bring to the screen, or with "!" take off it."""
        for program in filter(lambda path: path.exists(), (harness.BINARY, release.PROGRAM)):
            terminal = self.tmux(*args, program=program, size=(140, 40), env={"TZ": "UTC"})
            screen = terminal.wait_for(ready)
            for keys, pattern in steps:
                def done(screen, pattern=pattern):
                    return bool(re.search(pattern.lstrip("!"), screen, re.M)) != pattern.startswith("!")

                self.assertFalse(done(screen), f"{pattern} proves nothing of {keys}:\n{screen}")
                terminal.keys(*keys.split())
                try:
                    screen = terminal.wait_for(done)
                except AssertionError as failure:
                    self.fail(f"{program}: {keys} did not give {pattern}: {failure}")

    def replay(self, *steps):
        self.press(["replay", long_log(), "--at", "14:00:15"], "stayer1", steps)

    @harness.needs_root
    def test_counters(self):
        nine = ",".join(["faults", *(f"cs/name=c{n}/" for n in range(2, 10))])
        self.press(["-e", nine, "-d", 1, "--sort", "faults"], "9 c9", [
            *((str(n), f"{n} c{n} off") for n in range(2, 10)), ("1", "1 faults off"),
            ("E", "! off"), ("Space", "1 faults off"), ("e", "!faults off"), ("d", "1 faults off"),
            ("r", "Reset faults"), ("D", "c9 off"), ("R", "Reset all"),
            ("+", "every 2s"), ("-", "every 1s"), ("=", "every 2s"),
            ("Z", "PAUSED"), ("Escape", "!PAUSED"),
            ("X", "1 c2 off"), ("Right", "▼c"), ("DC", "!8 c9"),
            ("a m i n o r - f Enter", "8 minor-faults"), ("m s o f t w Enter", "major-faults"),
            ("i", "paranoid")])

    def test_moving(self):
        self.replay(
            ("Right", "▼faults"), (">", "▼ctx-sw"), ("Left", "▼faults"), ("I", "▲faults"), ("I", "▼faults"),
            ("<", "▼%CPU"), ("n", "▲TID"), ("Down", selected("fault_maker")), ("Down", selected("stayer0")),
            ("Up", selected("fault_maker")), ("NPage", "!" + selected("fault_maker")),
            ("PPage", selected("fault_maker")), ("End", "!" + selected("fault_maker")),
            ("Home", selected("fault_maker")), ("Tab Home Down", r"^> +0 "),
            ("Enter", "Threads on CPU 0"), ("Escape", "!Threads on CPU"),
            ("Enter", "Threads on CPU 0"), ("BSpace", "!Threads on CPU"))

    def test_what_is_shown(self):
        self.replay(
            ("x", "all .* ~222 "), ("x", "all .* ~444 "), ("t", "  totals  "), ("t", "  rates  "),
            ("g", "── Processes"), ("G", "── Threads"), ("G", "── Cgroups"), ("g", "── Threads"),
            ("c c", "── Cores"), ("/ s t a y e r 1 Enter", "!stayer0"), ("Escape", "stayer0"),
            ("v", "COVERAGE"), ("z", "!faults#2 +enabled"))

    def test_time(self):
        self.replay(
            ("]", ":16  PAUSED"), ("[", ":15  PAUSED"), ("}", ":25  PAUSED"), ("{", ":15  PAUSED"),
            ("Right p", ":07  PAUSED"), ("j + 3 s Enter", ":10  PAUSED"),
            ("+", "PAUSED 2x"), ("-", "PAUSED 1x"), ("Z", "playing"))

    def test_saving_and_help(self):
        self.replay(
            ("s", r"Saved countertop-example-20260301-140015\.txt"),
            ("S", r"Saved countertop-example-20260301-140015\.json"),
            *(step for key in ("?", "h", "F1")
              for step in ((key, "Reset all totals"), ("Escape", "stayer1"))))

    def test_redrawing_and_leaving(self):
        for key in "q", "F10", "C-c":
            terminal = self.tmux("replay", release.FILES / "snapshot.json")
            terminal.wait_for("q quit")
            terminal.tmux("send-keys", "-R")
            terminal.wait_for(lambda screen: "stayer1" not in screen)
            terminal.keys("C-l")
            terminal.wait_for("stayer1")
            terminal.keys(key)
            self.assertEqual(terminal.wait(), 0)
