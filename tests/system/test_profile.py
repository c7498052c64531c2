"""record and report on the real kernel, against workloads with known profiles and against perf."""

import html
import io
import json
import os
import pathlib
import re
import resource
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import harness
import profiles
import set_machines
from profiles import new_path, perf, record, report, samples_by

THREE_TO_ONE = harness.workload("three_to_one")
CALLS = {name: f"syscalls:sys_enter_{name}" for name in ("getsid", "getppid", "getpgid")}
PAGE_SIZE = resource.getpagesize()
AWKWARD_NAME = "a<b>&\"c\"; 'd' ]]>"


def perf_samples(path):
    """What perf makes of the workload's own functions."""
    text = perf("report", "-i", path, "--stdio", "-n", "--no-children", "-g", "none", "-s", "sym")
    found = re.findall(r"^ *[\d.]+% +(\d+) +\[\.\] (heavy|light) *$", text, re.M)
    return {name: int(count) for count, name in found}


class Case(profiles.Case):
    def assert_three_to_one(self, samples):
        self.assertAlmostEqual(100 * samples["heavy"] / sum(samples.values()), 75, delta=5)
        self.assertAlmostEqual(100 * samples["light"] / sum(samples.values()), 25, delta=5)


@harness.needs_root
class ExactCounts(Case):
    def record_calls(self, *args):
        caller = self.start_ready("id_calls")
        return caller, *self.start_recording("-e", ",".join(CALLS.values()), "-c", 1,
                                             "-p", caller.pid, *args)

    def make_calls(self, caller, line):
        before = caller.stdout().count("done")
        caller.send(line + "\n")
        caller.wait_until(lambda: caller.stdout().count("done") > before)

    @harness.needs_program("perf")
    def test_each_event_gets_its_own_samples_as_the_ring_wraps(self):
        pages = max(32768 // PAGE_SIZE, 1)
        caller, path, recorder = self.record_calls("--ring-pages", pages)
        rounds = 25
        for done in range(1, rounds + 1):
            # More than half of the ring, so that the recorder wakes, and less than all of it.
            self.make_calls(caller, "110 70 33")
            recorder.wait_until(lambda: report(path)["samples"] > done * 213 - 150)
        self.assertEqual(recorder.stop(signal.SIGINT), 0)

        self.assertEqual(samples_by(path, "event"),
                         dict(zip(CALLS.values(), (110 * rounds, 70 * rounds, 33 * rounds))))
        self.assertEqual((report(path)["lost"], report(path)["truncated"]), (0, False))
        self.assertGreater(path.stat().st_size, 10 * 32768)
        self.assertEqual(perf("script", "-i", path).count("sys_enter_getsid: pid: 0x0"), 110 * rounds)

    def test_samples_and_losses_add_up_in_a_tiny_ring(self):
        caller, path, recorder = self.record_calls("--ring-pages", 1)
        self.make_calls(caller, "3000 2000 1000")
        # The ring now ends full, so the kernel has no room to tell of these losses.
        recorder.send_signal(signal.SIGSTOP)
        self.make_calls(caller, "3000 2000 1000")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.stop(signal.SIGCONT), 0)

        result = report(path)
        self.assertGreater(result["lost"], 0)
        self.assertEqual(result["samples"] + result["lost"], 12000)
        self.assertIn(f"{result['samples']} samples, {result['lost']} lost", recorder.stderr())

    def test_a_set_gives_its_events(self):
        path, _ = record("--set", "software", "-c", "1000000", "--", "true")
        by_set = {row["name"] for row in report(path, "--by", "event")["events"]}
        self.assertLessEqual({"cpu-clock", "page-faults", "context-switches"}, by_set)
        self.assertIn("exclude each other",
                      record("--set", "software", "--study", "faults", status=2)[1].stderr)

    def test_a_period_takes_every_nth(self):
        path, _ = record("-e", CALLS["getsid"], "-c", 10, "--", harness.workload("id_calls"),
                         input="1000 0 0")
        row, = report(path, "--by", "event")["rows"]
        self.assertEqual((row["samples"], row["events"]), (100, 1000))

    def test_every_scope_takes_its_own_and_no_other(self):
        inside, outside = self.start_ready("id_calls"), self.start_ready("id_calls")
        cpu, = os.sched_getaffinity(inside.pid)
        other_cpus = os.sched_getaffinity(0) - {cpu}
        cases = [(["-p", inside.pid], 50, None), (["-t", inside.pid], 50, None), (["-a"], 50, 70),
                 (["-p", inside.pid, "-C", cpu], 50, None)]
        cases += [(["-p", inside.pid, "-C", min(other_cpus)], None, None)] if other_cpus else []
        for scope, *wanted in cases:
            with self.subTest(scope=scope):
                path, recorder = self.start_recording("-e", CALLS["getsid"], *scope)
                self.make_calls(inside, "50 0 0")
                self.make_calls(outside, "70 0 0")
                self.assertEqual(recorder.stop(), 0)
                rows = {row["tid"]: row for row in report(path, "--by", "thread")["rows"]}
                self.assertEqual([rows.get(process.pid, {}).get("samples")
                                  for process in (inside, outside)], wanted)
                if wanted == [50, None]:
                    self.assertEqual(rows[inside.pid]["name"], "id_calls")
                    self.assertEqual(samples_by(path, "cpu"), {str(cpu): 50})

    def test_a_command_includes_its_descendants_and_gives_its_status(self):
        script = f"for i in 1 2 3; do echo 11 0 0 | {harness.workload('id_calls')}; done; exit 7"
        path, _ = record("-e", CALLS["getsid"], "--", "sh", "-c", script, status=7)
        rows = report(path, "--by", "thread")["rows"]
        self.assertEqual([(row["name"], row["samples"]) for row in rows], [("id_calls", 11)] * 3)

    def test_a_shared_pmu_opens_once_for_each_domain(self):
        caller = self.start_ready("id_calls")
        cpu, = os.sched_getaffinity(caller.pid)
        online = pathlib.Path("/sys/devices/system/cpu/online").read_text()
        root = harness.tree({
            **{f"sys/devices/system/cpu/{name}": online for name in ("online", "present")},
            "sys/bus/event_source/devices/uncore_box/type": 1,
            "sys/bus/event_source/devices/uncore_box/cpumask": cpu,
            "sys/bus/event_source/devices/uncore_box/format/event": "config:0-7",
        })
        maker = self.start_ready("fault_maker")
        os.sched_setaffinity(maker.pid, {cpu})
        self.make_calls(maker, "stayers 1")
        self.make_calls(maker, "touch 1")
        path, recorder = self.start_recording("-e", f"uncore_box/event={set_machines.PAGE_FAULTS}/", "-c", 1,
                                              "-p", f"{caller.pid},{maker.pid}", root=root)
        self.make_calls(maker, "touch 300")
        self.assertEqual(recorder.stop(), 0)
        self.assertEqual(list(samples_by(path, "cpu")), [str(cpu)])
        rows = report(path, "--by", "thread")["rows"]
        self.assertEqual([row["samples"] for row in rows
                          if row["pid"] == maker.pid != row["tid"]], [300])

    def test_the_faults_study_finds_the_pages_that_were_touched(self):
        path, done = record("--study", "faults", "--", harness.workload("touch_pages"))
        (start, end), *touched = [line.split() for line in done.stdout.splitlines()]

        def in_region(rows):
            return {row["name"]: row["samples"] for row in rows
                    if int(start, 16) <= int(row["name"], 16) < int(end, 16)}

        pages = {page: int(count) for page, count in touched}
        self.assertEqual(len(pages), 5)
        self.assertEqual(in_region(report(path, "--by", "page")["rows"]), pages)
        self.assertEqual(in_region(report(path)["study_table"]["rows"]), pages)
        lines = in_region(report(path, "--by", "line")["rows"])
        self.assertEqual({hex(int(line, 16) & -PAGE_SIZE): n for line, n in lines.items()}, pages)
        self.assertTrue(all(128 <= int(line, 16) % PAGE_SIZE <= 200 for line in lines)
                        or os.uname().machine == "s390x")


@harness.needs_root
class Functions(Case):
    @classmethod
    def setUpClass(cls):
        cls.path, _ = record("--", THREE_TO_ONE, 0.4)

    def test_report_shows_three_to_one(self):
        self.assert_three_to_one(samples_by(self.path, "function"))
        self.assertRegex(harness.run("report", "-i", self.path).stdout,
                         r"\n *7\d\.\d\d% +\d+ +three_to_one +heavy\n")

    def test_stacks_have_their_callers_and_add_up(self):
        lines = harness.run("report", "-i", self.path, "-f", "folded").stdout.splitlines()
        stacks = {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}
        self.assertEqual(sum(stacks.values()), report(self.path)["samples"])
        self.assertRegex(max(stacks, key=stacks.get), r"^three_to_one;.*;main;alternate;heavy$")

    def test_the_machine_is_described(self):
        result, host = report(self.path), os.uname()
        self.assertEqual((result["host"], result["kernel"], result["arch"]),
                         (host.nodename, host.release, host.machine))
        self.assertIn(bytes.fromhex(result["kernel_build_id"]),
                      pathlib.Path("/sys/kernel/notes").read_bytes())
        self.assertIn(f"-- {THREE_TO_ONE} 0.4", result["command_line"])
        facts = [result[key] for key in ("host", "kernel", "kernel_build_id", "command_line")]
        if host.machine == "x86_64":
            cpuinfo = pathlib.Path("/proc/cpuinfo").read_text()
            _, _, ebx, ecx, edx = result["cpuid_leaves"][0].split()
            vendor = b"".join(bytes.fromhex(word)[::-1] for word in (ebx, edx, ecx)).decode()
            self.assertIn(f": {vendor}\n", cpuinfo)
            self.assertIn(f": {result['cpu_model']}", cpuinfo)
            facts += [result["cpu_model"], *result["cpuid_leaves"]]
        text = harness.run("report", "-i", self.path).stdout
        for fact in facts:
            self.assertIn(fact, text)

    @harness.needs_program("perf")
    def test_perf_reads_our_file(self):
        ours = samples_by(self.path, "function")
        self.assertEqual(perf_samples(self.path), {name: ours[name] for name in ("heavy", "light")})
        self.assertIn(f"os release : {os.uname().release}",
                      perf("report", "-i", self.path, "--stdio", "--header"))

    @harness.needs_program("perf")
    def test_we_read_the_files_of_perf(self):
        for layout, args in (("file", ["-g", "-e", "cpu-clock", "-z"]),
                             ("file", ["--call-graph", "dwarf,512", "-e", "cpu-clock", "-e", "cs"]),
                             ("pipe", ["-e", "cpu-clock", "--buildid-mmap"])):
            with self.subTest(args=args), open(path := new_path(), "wb") as file:
                perf("record", "-N", "--no-bpf-event", "-o", path if layout == "file" else "-",
                     *args, "--", "sh", "-c", f"{THREE_TO_ONE} 0.08 >/dev/null", stdout=file)
                ours = samples_by(path, "function", "--event", "cpu-clock")
                self.assertEqual(perf_samples(path),
                                 {name: ours[name] for name in ("heavy", "light")})
                self.assertEqual((report(path)["host"], report(path)["truncated"]),
                                 (os.uname().nodename, False))

    def test_folded_stacks_weigh_by_events_where_periods_differ(self):
        path, _ = record("-e", "page-faults", "-g", "--", harness.workload("call_maze"), 20000)
        row, = report(path, "--by", "event")["rows"]
        self.assertGreater(row["events"], row["samples"])
        self.assertEqual(sum(profiles.folded(path).values()), row["events"])

    def test_a_running_process_for_a_given_time(self):
        path, _ = record("-p", self.start_ready("three_to_one").pid, "--time", 0.3, "-F", 1000)
        result = report(path)
        self.assertIn(result["rows"][0]["name"], ("heavy", "light"))
        self.assertGreaterEqual(result["duration_ns"], 3e8)
        self.assertEqual(result["events"][0]["frequency"], 1000)

    def test_kernel_functions_are_named(self):
        path, _ = record("-e", "cs", "-c", 1, "-g", "--", "sleep", 0.01)
        self.assertIn("schedule", harness.run("report", "-i", path, "-f", "folded").stdout)

    def test_cxx_names_and_shared_libraries(self):
        if not harness.workload("mangled").exists():
            harness.lacks("needs a C++ compiler")
        path, _ = record("--", harness.workload("mangled"))
        rows = {row["name"]: row["object"] for row in report(path, "--top", 3)["rows"]}
        self.assertEqual(rows["shapes::Box<int>::spin(int const&) const"], "mangled")
        self.assertRegex(rows["rand_r"], r"^libc[.-]")

    def test_a_container_keeps_its_names_after_it_is_gone(self):
        inside = harness.temp_dir()
        script = f"mount -t tmpfs none {inside}; cp {THREE_TO_ONE} {inside}; {inside}/three_to_one"
        path, recorder = self.start_recording("--", "unshare", "--mount", "--pid", "--fork",
                                              "--kill-child", "sh", "-ec", script)
        recorder.wait_until(lambda: "light" in samples_by(path, "function"))
        self.assertEqual(recorder.stop(), 0)
        recorder.close()
        self.assertEqual(list(inside.iterdir()), [])
        self.assertIn("heavy", samples_by(path, "function"))

    @harness.needs_program("objcopy")
    def test_debug_files_and_changed_programs(self):
        program = pathlib.Path(shutil.copy(THREE_TO_ONE, harness.temp_dir()))
        debug = program.with_suffix(".debug")
        subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)
        path, _ = record("--", program, 0.08)
        self.assertEqual(report(path)["rows"][0]["name"], "heavy")

        notes = subprocess.run(["readelf", "-n", program], capture_output=True, check=True).stdout
        build_id = re.search(rb"Build ID: (\w+)", notes)[1].decode()
        store = harness.tree({f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug": debug.read_bytes()})
        debug.unlink()
        self.assertEqual(report(path)["rows"][0]["name"], "[three_to_one]")
        overlay = f'mount -t overlay none -o lowerdir={store}:/usr/lib /usr/lib; exec "$@"'
        self.assertIn(" heavy\n", harness.run("--mount", "sh", "-ec", overlay, "sh", harness.BINARY,
                                              "report", "-i", path, program="unshare").stdout)

        shutil.copy(harness.workload("id_calls"), program)
        result = report(path)
        self.assertEqual(result["rows"][0]["name"], "[three_to_one]")
        self.assertIn("has changed", "".join(result["warnings"]))


@harness.needs_root
class FlameGraph(Case):
    @classmethod
    def setUpClass(cls):
        script = f'{THREE_TO_ONE} 0.08 >/dev/null; exec {harness.workload("jit_loop")} "$0"'
        cls.path, done = record("--study", "flamegraph", "--", "sh", "-c", script, AWKWARD_NAME)
        cls.addClassCleanup(os.unlink, done.stdout.strip())
        cls.svg = harness.run("report", "-i", cls.path, "-f", "svg").stdout

    def test_jit_code_is_named(self):
        self.assertEqual(report(self.path)["rows"][0]["name"], AWKWARD_NAME)

    def test_it_is_valid_xml_that_needs_nothing_else(self):
        root = ElementTree.fromstring(self.svg)
        self.assertIn(AWKWARD_NAME, [text.text for text in root.findall(".//{*}text")])
        self.assertNotRegex(self.svg, r"href|src=|url\(|@import")

    @harness.needs_program("chromium")
    def test_zoom_and_search_work_in_a_browser(self):
        driver = """<script><![CDATA[
            const all = [...document.querySelectorAll(".frame")];
            const named = (name) => all.find((f) => f.querySelector("text").textContent === name);
            const box = (name) => named(name).querySelector("rect").getBoundingClientRect();
            const state = () => ({
                widths: Object.fromEntries(["all", "heavy", "light"].map((n) => [n, box(n).width])),
                marked: all.filter((f) => f.classList.contains("match"))
                           .map((f) => f.querySelector("text").textContent),
                matched: document.getElementById("matched").textContent});
            const press = (key) => document.documentElement.dispatchEvent(
                new KeyboardEvent("keydown", {key, bubbles: true}));
            const type = (text) => {
                press("/");
                document.activeElement.value = text;
                document.activeElement.dispatchEvent(new Event("input"));
            };
            const steps = [
                () => {},
                () => document.elementFromPoint(box("light").x + 2, box("light").y + 2)
                              .dispatchEvent(new MouseEvent("click", {bubbles: true})),
                () => type("^(heavy|light)$"),
                () => type('a<b>&"c"'),
                () => press("Escape")];
            document.documentElement.setAttribute(
                "data-result", JSON.stringify(steps.map((step) => (step(), state()))));
        ]]></script></svg>"""
        page = harness.tree({"graph.svg": self.svg.rstrip().removesuffix("</svg>") + driver})
        dom = harness.run(
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--window-size=1200,2400", f"--user-data-dir={harness.temp_dir()}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            "--dump-dom", (page / "graph.svg").as_uri(), program="chromium").stdout
        start, zoomed, pattern, literal, reset = json.loads(
            html.unescape(re.search(r'data-result="([^"]*)"', dom)[1]))

        widths = start["widths"]
        self.assertGreater(widths["heavy"], 1.5 * widths["light"])
        self.assertAlmostEqual(zoomed["widths"]["light"], widths["all"], delta=1)
        self.assertEqual(zoomed["widths"]["heavy"], 0)
        self.assertEqual(set(pattern["marked"]), {"heavy", "light"})
        self.assertAlmostEqual(float(pattern["matched"].split("%")[0]),
                               100 * (widths["heavy"] + widths["light"]) / widths["all"], delta=1)
        self.assertEqual(set(literal["marked"]), {AWKWARD_NAME})
        self.assertEqual(reset, start)


@harness.needs_root
class Files(Case):
    def test_a_recording_is_private_and_only_overwritten_by_force(self):
        path = harness.tree({"old": "precious"}) / "old"
        path.chmod(0o666)
        self.assertIn("--force", harness.run("record", "-o", path, "--", "true", status=1).stderr)
        harness.run("record", "-o", path, "--force", "--", "/no/such/program", status=127)
        self.assertEqual(path.read_text(), "precious")

        harness.run("record", "-o", path, "--force", "--", "true")
        for made in path, record("--", "true")[0]:
            self.assertEqual(made.stat().st_mode & 0o777, 0o600)
            self.assertFalse(report(made)["truncated"])
        harness.run("report", "-i", path, "-o", path, status=2)
        self.assertFalse(report(path)["truncated"])

    def test_what_cannot_be_recorded_is_explained_and_leaves_no_file(self):
        no_pmus = harness.tree({f"sys/devices/system/cpu/{name}": 0 for name in ("online", "present")})
        for args, status, words in (
                (["--study", "c2c"], 1, "needs AMD's IBS"), (["--study", "nosuch"], 2, "faults"),
                (["-e", "nosuch"], 2, "nosuch"), (["-c", 1, "-F", 1], 2, "exclude"),
                (["-F", 10**9], 1, "perf_event_max_sample_rate"), (["--ring-pages", 3], 2, "power"),
                (["-e", "ibs_op//"], 1, "cannot sample ibs_op"),
                (["--", "/no/such/program"], 127, "cannot run")):
            with self.subTest(args=args):
                path, done = record(*args, status=status, root=no_pmus)
                self.assertIn(words, done.stderr)
                self.assertFalse(path.exists())

    @harness.needs_program("perf")
    def test_sigkill_leaves_what_was_sampled(self):
        path, recorder = self.start_recording("-p", self.start_ready("three_to_one").pid)
        recorder.wait_until(lambda: "heavy" in samples_by(path, "function"))
        recorder.stop(signal.SIGKILL)
        done = harness.run("report", "-i", path, "-f", "json")
        self.assertTrue(json.loads(done.stdout)["truncated"])
        self.assertIn("cut short", done.stderr)
        self.assertEqual(perf_samples(path)["heavy"], samples_by(path, "function")["heavy"])

    def test_a_full_disk_is_reported_and_the_rest_is_readable(self):
        small, copy = harness.temp_dir(), new_path()
        # On one CPU, or the cut might keep the samples of one and lose the mappings from another.
        script = (f"mount -t tmpfs -o size=64k none {small}; taskset -c {min(os.sched_getaffinity(0))} "
                  f"{harness.BINARY} record -o {small}/f -- {THREE_TO_ONE}; "
                  f"status=$?; cp {small}/f {copy}; exit $status")
        done = harness.run("--mount", "sh", "-c", script, program="unshare", status=1)
        self.assertIn("No space left", done.stderr)
        self.assertTrue(report(copy)["truncated"])
        self.assertIn("heavy", samples_by(copy, "function"))

    def test_a_recording_goes_through_a_pipe(self):
        data = harness.run("record", "-o", "-", "--", THREE_TO_ONE, 0.08, text=False).stdout
        self.assertIn(b" heavy\n", harness.run("report", "-i", "-", input=data, text=False).stdout)

    def test_the_commands_output_stays_out_of_ours(self):
        for args in ("record", "-o", "-"), ("record", "-o", "/dev/stdout"), ("-o", "-"), ("stat", "-o", "-"):
            done = harness.run(*args, "--", "printf", "%x", 0xfeedface, text=False)
            self.assertIn(b"feedface", done.stderr, args)
            self.assertNotIn(b"feedface", done.stdout, args)

    def test_a_signal_ends_it_while_the_reader_is_stalled(self):
        with harness.full_fifo() as fifo:
            recorder = self.start("record", "-o", fifo, "--", "sh", "-c", "echo running; exec sleep 1000")
            recorder.wait_for("running")
            self.assertEqual(recorder.stop(), 1)
        self.assertIn("nothing reads", recorder.stderr())

    def test_it_ends_when_its_processes_have(self):
        caller = self.start_ready("id_calls")
        path, recorder = self.start_recording("-p", caller.pid)
        caller.stop()
        self.assertEqual(recorder.wait(), 0)
        self.assertFalse(report(path)["truncated"])

    def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(self):
        terminal = self.tmux("record", "--", THREE_TO_ONE)
        terminal.wait_for(re.compile(r"recording: [\d.]+ s, [\d.]+kB, [1-9]\d* samples, \d+ lost"))
        terminal.keys("C-c")
        self.assertEqual(terminal.wait(), 0)
        self.assertFalse(report(terminal.cwd / "countertop.data")["truncated"])

    def test_progress_keeps_to_one_line_of_a_narrow_terminal(self):
        terminal = self.tmux("record", "--", "sleep", 60, size=(24, 10))
        screen = terminal.wait_for(re.compile(r"recording: (0\.[5-9]|[1-9])"))
        self.assertEqual(len(screen.strip().splitlines()), 1)

    def test_progress_keeps_clear_of_what_the_command_prints(self):
        terminal = self.tmux("record", "--", "sh", "-c", "printf 'one '; sleep 0.4; echo two; read x")
        self.assertRegex(terminal.wait_for("two"), r"^one two\s")

    def test_a_job_in_the_background_shows_no_progress(self):
        # The command's newline would leave the progress in view.
        script = f"set -m; {harness.BINARY} record -- sh -c 'sleep 0.6; echo' & wait; read end"
        terminal = self.tmux("-c", script, program="sh")
        self.assertNotIn("recording:", terminal.wait_for("recorded"))

    def test_report_shows_progress_while_it_reads_and_then_erases_it(self):
        data = record("--", THREE_TO_ONE, 0.08)[0].read_bytes()
        os.mkfifo(fifo := new_path())
        terminal = self.tmux("report", "-i", fifo, "-o", "/dev/null")
        with open(fifo, "wb", buffering=0) as pipe:
            rest = io.BytesIO(data)
            terminal.wait_for(lambda screen: pipe.write(rest.read(16)) and "reading: " in screen)
            pipe.write(rest.read())
        self.assertEqual(terminal.wait(), 0)
        self.assertNotIn("reading", terminal.screen())


@harness.needs_root
@harness.needs_paranoid_2
class WithoutPrivilege(Case):
    def test_ones_own_command_is_sampled_in_user_mode(self):
        directory = harness.temp_dir(nobody=True)
        harness.run("record", "--", THREE_TO_ONE, 0.24, nobody=True, cwd=directory)
        self.assertRegex(report("countertop.data", nobody=True, cwd=directory)["events"][0]["name"],
                         r"^(cycles|cpu-clock):u$")
        self.assert_three_to_one(samples_by(directory / "countertop.data", "function"))

    def test_the_rest_says_what_is_missing(self):
        for args in ["-a"], ["-e", "cs", "--", "true"], ["-p", os.getpid()]:
            with self.subTest(args=args):
                self.assertRegex(harness.run("record", *args, nobody=True, status=1).stderr,
                                 r"cannot sample.*\n +fix: .*(root|CAP_)")
