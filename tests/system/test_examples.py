"""The commands of the README and the recipes, run as they stand, must lead to what the pages say."""

import os
import re
import shutil

import harness
import past

# The screen would wait for a key, and the service's store is not ours to read.
STAND_INS = {
    "sudo": 'exec "$@"',
    "countertop": f"""case "$*" in
        "replay --at"*) shift; set -- replay store "$@" ;;
        "replay /var/lib/countertop "*) shift 2; set -- replay store "$@" ;;
        "" | -e*) set -- -n 1 "$@" ;;
        esac
        exec {harness.BINARY} "$@" """,
    "old": "dd if=/dev/zero of=/dev/null count=1 bs=64k status=none",
    "new": "dd if=/dev/zero of=/dev/null count=1 bs=1M status=none",
}
MAKEFILE = "VERSION = $(shell grep -c . Makefile)\nall:\n\t@: " + "$(VERSION) " * 10 + "\n"
THREE_AT_NIGHT = "UTC+11"  # where the made-up frames start then


def commands_after(page, words):
    text = (harness.SOURCE / page).read_text()
    return re.search(rf"{re.escape(words)}.*?```sh\n(.*?)```", text, re.S)[1]


@harness.needs_bpf
@harness.needs_program("make")
class Examples(harness.TestCase):
    def setUp(self):
        self.dir = harness.tree({name: f"#!/bin/sh\n{body}\n" for name, body in STAND_INS.items()} |
                                {"Makefile": MAKEFILE, "countertop.d/countertop/config.ini": "delay = 0.1\n"})
        for name in STAND_INS:
            (self.dir / name).chmod(0o755)

    def follow(self, words, page="docs/recipes.md"):
        env = {"PATH": f"{self.dir}:{os.environ['PATH']}", "XDG_CONFIG_HOME": self.dir / "countertop.d",
               "TZ": THREE_AT_NIGHT, "MAKEFLAGS": None}
        return harness.run("-ec", "exec 2>&1\n" + commands_after(page, words), program="sh", cwd=self.dir,
                           env=env, tracefs=True).stdout

    def start_on_cpu_0(self, name, program, *args):
        if 0 not in os.sched_getaffinity(0):
            harness.lacks("needs CPU 0")
        started = self.start("-c", 0, shutil.copy(program, self.dir / name), *args, program="taskset")
        started.wait_for("ready")

    def start_server(self):
        self.start_on_cpu_0("server", harness.workload("call_maker"), "flood")

    def make_store(self):
        frames = [past.frame(seq, second=60 * seq) for seq in range(1, 20)]
        frames[9]["threads"].append(past.thread(9, "updatedb", past.row(90_000, 90_000)))
        past.store_of(frames).rename(self.dir / "store")

    def until_found(self, heading, pattern):
        """On a busy machine, an interval may pass in which the server does not run."""
        harness.wait_until(lambda: re.search(pattern, self.follow(heading)), pattern)

    def test_the_readme(self):
        self.start_server()
        self.make_store()
        self.assertIn("thread engine", self.follow("After `sudo make install`", "README.md"))
        self.assertEqual(len(harness.frames((self.dir / "frames.json").read_text())), 10)
        self.assertIn("<svg", (self.dir / "flame.svg").read_text())

    def test_a_slow_service(self):
        self.start_server()
        self.until_found("## A slow service", r"(?s)runqueue-time.* openat +(\S+) +\1 +\S+ +ENOENT +server")

    def test_a_noisy_neighbour(self):
        self.start_server()
        self.start_on_cpu_0("backup", "/bin/sh", "-c", "echo ready; while :; do :; done")
        self.until_found("## A noisy neighbour", r"(?s) backup\n.* server\n")

    def test_a_slow_build(self):
        self.assertRegex(self.follow("## A slow build"), r"PROGRAM.*\n.* grep\n")

    def test_last_nights_spike(self):
        self.make_store()
        self.assertRegex(self.follow("## Last night's spike"), r"NAME\n.*90000 +updatedb")

    def test_a_regression(self):
        self.assertRegex(self.follow("## A regression"), r"\npage-faults +\S+ +\S+ +(9\d|10\d)% +dd\n")
