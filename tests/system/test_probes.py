"""Probes and filters, against programs whose calls are known."""

import json
import os
import pathlib
import shutil
import signal

import harness
import screens
from screens import cell

PROBED = harness.workload("probed")
MAKER = harness.workload("call_maker")
COUNTED = f"uprobe:{PROBED}:counted"
SALE = f"usdt:{PROBED}:shop:sale"
WRITE = "syscalls:sys_enter_write"


def totals(frame):
    """The events that have a column, in order. All must be exact."""
    counts = [frame["all"]["counts"][event["name"]] for event in frame["events"]
              if not event.get("hidden")]
    assert not any("total_quality" in count for count in counts), counts
    return [count["total"] for count in counts]


def last_frame(*args, **options):
    return harness.frames(harness.run("-f", "json", *args, **options).stdout)[-1]


def refusal(*args):
    return harness.run(*args, "-b", "-n", 1, status=2).stderr


def samples(*args):
    path = harness.temp_dir() / "data"
    harness.run("record", "-o", path, *args)
    return json.loads(harness.run("report", "-i", path, "-f", "json").stdout)["samples"]


class Waiting(screens.TestCase):
    def waiting(self, *wrapper, program=PROBED):
        first, *rest = *wrapper, program, "wait"
        process = self.start(*rest, program=first)
        process.wait_for("ready")
        return process

    def play(self, process):
        done = process.stdout().count("done")
        process.send("\n")
        process.wait_until(lambda: process.stdout().count("done") > done)
        return process.stdout().splitlines()[-1]

    def count(self, process, *args):
        monitor = self.start("-f", "json", "-d", "0.05", *args)
        monitor.wait_for_frames(1)
        self.play(process)
        monitor.stop(signal.SIGINT)
        return totals(monitor.frames()[-1])


@harness.needs_bpf
class Probes(Waiting):
    def test_each_kind_is_exact(self):
        frame = last_frame("-d", 60, "-e", f"{COUNTED},uretprobe:{PROBED}:counted,{SALE}", "-e",
                           f"usdt:{PROBED}:shop:audit,uprobe:libc:fork/name=forks/", "--", PROBED)
        self.assertEqual(totals(frame), [12345, 12345, 123, 7, 3])
        by_thread = {name: sorted(thread["counts"][name]["total"] for thread in frame["threads"])
                     for name in (COUNTED, SALE)}
        self.assertEqual(by_thread, {COUNTED: [45, 100, 100, 100, 12000], SALE: [0, 0, 0, 0, 123]})

    def test_a_set_and_a_formula(self):
        path = harness.tree({"shop.ini": f"[events]\nevent sales = {SALE}\n"
                                         f"event = uprobe:/{PROBED}:counted, {COUNTED}:u\n"})
        frame = last_frame("-d", 60, "--set", path / "shop.ini", "-m", "both=sales+counted", "--",
                           PROBED)
        self.assertEqual((totals(frame), frame["all"]["metrics"]["both"]), ([123, 12345, 12345], 12468))

    def test_the_tasks_engine_lets_forks_succeed_and_owns_up_to_missing_them(self):
        count = last_frame("--engine", "tasks", "-e", COUNTED, "--", PROBED)["all"]["counts"][COUNTED]
        self.assertEqual((count["total"], count["total_quality"]), (12000, "estimate"))

    def test_a_file_that_was_replaced(self):
        copy = pathlib.Path(shutil.copy(PROBED, harness.temp_dir()))
        process = self.waiting(program=copy)
        copy.unlink()
        shutil.copy(MAKER, copy)
        self.assertEqual(self.count(process, "-p", process.pid, "-e", f"uprobe:{copy}:counted"),
                         [12345])

    def test_a_file_in_a_container(self):
        inside = harness.temp_dir()
        process = self.waiting(
            "unshare", "--mount", "sh", "-ec",
            f"mount -t tmpfs none {inside}; cp {PROBED} {inside}/app; ln -s {inside}/app "
            f'{inside}/link; exec "$@"', "sh", program=inside / "app")
        names = "app", inside / "link", f"/proc/{process.pid}/root{inside}/link"
        events = ",".join(f"uprobe:{name}:counted" for name in names)
        self.assertEqual(self.count(process, "-p", process.pid, "-e", events), [12345] * 3)

    def test_nothing_is_left_after_sigkill(self):
        process = self.waiting()
        monitor = self.start("-f", "json", "-d", "0.05", "-e", f"usdt:{PROBED}:shop:audit")
        monitor.wait_for_frames(1)
        self.assertEqual(self.play(process), "done, guard 1")
        monitor.stop(signal.SIGKILL)
        harness.wait_until(lambda: self.play(process) == "done, guard 0", "the probe to go")

    def test_the_picker_and_the_keys_take_all_sites(self):
        process = self.waiting()
        terminal = self.monitor("-p", process.pid, "-e", "cs", "--totals")
        terminal.keys("a")
        terminal.type("usdt:probed:shop:sale\r")
        terminal.wait_for("Added")
        self.play(process)
        terminal.wait_for(lambda screen: cell(screen, "all", "sale") == "123")
        self.assertNotIn("@2", terminal.screen())
        terminal.keys("d")
        terminal.wait_for("Disabled")
        self.play(process)
        terminal.keys("e")
        terminal.wait_for("Enabled")
        self.play(process)
        terminal.wait_for(lambda screen: cell(screen, "all", "sale") == "246")
        terminal.keys("X")
        terminal.wait_for("Removed")
        events = json.loads(self.saved(terminal, "S").read_text())["events"]
        self.assertEqual([event["name"] for event in events], ["cs"])

    def test_record_has_the_commands_children_and_no_strangers(self):
        stranger = self.start("-c", f"while :; do {PROBED}; sleep 0.05; done", program="sh")
        self.assertEqual(samples("-e", COUNTED, "--", PROBED), 12345)
        self.assertEqual(samples("-e", SALE, "--", PROBED), 123)
        self.assertTrue(stranger.running())

    def test_a_user_is_told_what_it_takes(self):
        done = harness.run("-b", "-e", "uprobe:libc:fork", "--", "true", nobody=True, status=1)
        self.assertIn("a uprobe needs CAP_SYS_ADMIN", done.stderr)


class Refusals(harness.TestCase):
    def test_mistakes(self):
        os.mkfifo(fifo := harness.temp_dir() / "fifo")
        cut = harness.tree({"cut": PROBED.read_bytes()[:500]}) / "cut"
        for event, wanted in (("uprobe:libc", "write uprobe:FILE:SYMBOL"),
                              ("usdt:libc:x", "write usdt:FILE:PROVIDER:NAME"),
                              ("uprobe:/no/such:f", "there is no file"),
                              ("uprobe:libnosuch:f", "no program or library"),
                              (f"uprobe:{fifo}:f", "not an ELF file"),
                              (f"uprobe:{cut}:counted", "has no function"),
                              (f"uprobe:{PROBED}:count", "it has counted"),
                              (f"uprobe:{PROBED}:sink", "has no function"),
                              (f"uprobe:{PROBED}:fork", "has no function"),
                              (f"usdt:{PROBED}:shop:x", "it has shop:sale, shop:audit"),
                              (f"{COUNTED}/config2=1/", "takes only the terms"),
                              (f"uretprobe:{PROBED}:_start", "no return address"),
                              (f"uretprobe:{PROBED}:_Z1fv", "exception")):
            with self.subTest(event):
                self.assertIn(wanted, harness.run("encode", "-e", event, status=2).stderr)

    @harness.needs(os.uname().machine == "x86_64", "needs x86-64")
    def test_an_ifunc(self):
        self.assertIn("IFUNC", refusal("-e", "uprobe:libc:strlen"))

    def test_a_return_probe_on_go(self):
        path = harness.tree({"go": PROBED.read_bytes().replace(b".note.ABI-tag", b".go.buildinfo")})
        self.assertIn("Go program", refusal("-e", f"uretprobe:{path}/go:counted"))

    @harness.needs_root
    def test_a_return_probe_that_seccomp_would_see(self):
        script = 'mount --bind "$0" /proc/sys/kernel/osrelease && "$@" 2>&1; true'
        for release, harmful in {"6.8.0-51-generic": False, "6.11.0-9-generic": True, "6.12.9": True,
                                 "6.12.43+deb13-amd64": False, "6.13.2": True, "6.13.10": False}.items():
            said = harness.run("-m", "sh", "-c", script, harness.tree({"r": release + "\n"}) / "r",
                               harness.BINARY, "encode", "-e", f"uretprobe:{PROBED}:counted",
                               program="unshare").stdout
            self.assertEqual("seccomp" in said, harmful and os.uname().machine == "x86_64", said)

    def test_a_filter_needs_a_tracepoint(self):
        self.assertIn("no event stands before it", refusal("--event-filter", "fd == 1", "-e", "cs"))
        self.assertIn("only a tracepoint or a probe", refusal("-e", "cs", "--event-filter", "a==1"))


@harness.needs_root
class Filters(harness.TestCase):
    def test_each_filter_is_its_events_own(self):
        for engine in "auto", "tasks":
            frame = last_frame("--engine", engine, "-e", f"{WRITE},{WRITE}", "--event-filter",
                               "fd == 99", "-e", f"{WRITE}/filter='fd != 99'/,{WRITE}",
                               "--event-filter", "fd == 99", "--event-filter", "count > 1", "--",
                               MAKER, "writes")
            self.assertEqual(totals(frame), [4398, 77, 4321, 0])
            self.assertEqual(frame["events"][1]["filter"], "fd == 99")

    def test_record_and_stat(self):
        filtered = "-e", WRITE, "--event-filter", "fd == 99", "--", MAKER, "writes"
        self.assertEqual(samples(*filtered), 77)
        self.assertRegex(harness.run("stat", "-x,", *filtered).stderr, r"(?m)^77,")

    @harness.needs(harness.configured("HAVE_BPF"), "built without BPF")
    def test_a_probe(self):
        frame = last_frame("-e", COUNTED, "--event-filter", 'comm == "probed"', "-e", COUNTED,
                           "--event-filter", 'comm == "other"', "--", PROBED)
        self.assertEqual(totals(frame), [12345, 0])

    def test_a_bad_one_lists_the_fields(self):
        for bad in "file == 1", "(fd == 1", "":
            self.assertRegex(refusal("-e", WRITE, "--event-filter", bad), "fd, buf, count, .*common_pid")
        self.assertIn("prev_comm, prev_pid", refusal("-e", "sched:sched_switch/filter=x/"))
