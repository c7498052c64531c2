"""The engines and scopes on the real kernel, against workloads whose counts are known."""

import os
import pathlib
import re
import signal
import subprocess
import sys

import counting
import harness

SYSCALLS = [f"syscalls:sys_enter_{name}" for name in ("getsid", "getppid", "getpgid")]
PMUS = pathlib.Path("/sys/bus/event_source/devices")


@harness.needs_bpf
class Bpf(counting.TestCase):
    def test_short_threads_get_their_faults_and_the_parent_none(self):
        maker = self.maker()
        self.ask(maker, "threads 1 1")
        monitor = self.monitor("-e", "faults,cs")
        self.ask(maker, "threads 1000 200")
        frames = self.finish(monitor)

        self.assertEqual(frames[0]["engine"], "bpf")
        mine = [{"threads": [t for t in frame["threads"] if t["pid"] == maker.pid]}
                for frame in frames]
        touchers = counting.of_name(mine, "faults", "toucher")
        self.assertEqual(len(touchers), 1000)
        self.assertGreaterEqual(min(touchers), 200)
        self.assertAlmostEqual(sum(touchers), 200000, delta=1000)
        self.assertLess(sum(counting.of_name(mine, "faults", "fault_maker")), 20)
        counting.assert_adds_up(self, frames)

    def test_short_processes_agree_with_getrusage(self):
        maker = self.maker()
        monitor = self.monitor("-e", "faults", "-p", maker.pid)
        (truth,) = self.ask(maker, "processes 300 200")
        frames = self.finish(monitor)

        touchers = counting.of_name(frames, "faults", "toucher")
        self.assertEqual(len(touchers), 300)
        self.assertGreaterEqual(min(touchers), 200)
        self.assertAlmostEqual(sum(touchers), truth, delta=truth * 0.005)
        counting.assert_adds_up(self, frames)

    def test_context_switches_agree_with_proc(self):
        def switches(tid):
            status = pathlib.Path(f"/proc/{tid}/status").read_text()
            return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))

        maker = self.maker()
        (tid,) = self.ask(maker, "stayers 1")
        monitor = self.monitor("-e", "cs", "-p", maker.pid)
        before = switches(tid)
        for _ in range(30):
            self.ask(maker, "touch 1")
        self.settle(monitor)
        self.assertEqual(counting.by_thread(self.finish(monitor), "cs")[tid, "stayer0"],
                         switches(tid) - before)

    def test_a_long_interval_loses_no_thread(self):
        """More threads than one round of the BPF program has room for."""
        events = ",".join(["faults"] * 32)
        done = harness.run("-f", "json", "-d", "3600", "-e", events, "--group-by", "name", "--",
                           harness.workload("fault_maker"), input="threads 3000 1\n")
        (frame,) = harness.frames(done.stdout)
        self.assertEqual(counting.count(frame["unattributed"], "faults#32")["raw"], 0)
        self.assertGreaterEqual(counting.total([frame], "faults#32"), 3000)

    def test_a_command_counts_from_its_exec_on(self):
        """The search of the PATH is many failed execs, and only the last is the command's."""
        path = ":".join(f"/nowhere/{n}" for n in range(20)) + ":" + os.environ["PATH"]
        done = harness.run("-f", "json", "-e", "syscalls:sys_enter_execve", "--",
                           "sh", "-c", "/bin/true; /bin/true; exit 7", env={"PATH": path}, status=7)
        self.assertEqual(counting.total(harness.frames(done.stdout), "syscalls:sys_enter_execve"), 2)

    def test_threads_of_a_scope_leave_out_their_children(self):
        maker = self.maker()
        first, _ = self.ask(maker, "stayers 2")
        monitor = self.monitor("-e", "faults", "-t", f"{first},{maker.pid}")
        self.ask(maker, "touch 500")
        self.ask(maker, "processes 2 100")
        sums = counting.by_thread(self.finish(monitor), "faults")
        self.assertEqual(set(sums), {(first, "stayer0"), (maker.pid, "fault_maker")})
        self.assertAlmostEqual(sums[first, "stayer0"], 500, delta=2)

    def test_a_process_scope_has_the_descendants_that_were_there(self):
        shell = self.start("-c", '"$0"; exit', harness.workload("fault_maker"), program="sh")
        shell.wait_for("ready")
        monitor = self.monitor("-e", "faults", "-p", shell.pid)
        self.ask(shell, "threads 3 400")
        self.assertEqual(len(counting.of_name(self.finish(monitor), "faults", "toucher")), 3)

    @harness.needs(len(os.sched_getaffinity(0)) >= 2, "needs two CPUs")
    def test_cpus_combine_with_a_process(self):
        here, there = sorted(os.sched_getaffinity(0))[:2]
        maker = self.maker()
        (tid,) = self.ask(maker, "stayers 1")
        monitor = self.monitor("-e", "faults", "-p", maker.pid, "-C", f"{here},{here}")
        for cpu, pages in (here, 300), (there, 7000):
            os.sched_setaffinity(tid, {cpu})
            self.ask(maker, f"touch {pages}")
        frames = self.finish(monitor)
        self.assertEqual([cpu["cpu"] for cpu in frames[-1]["cpus"]], [here])
        self.assertAlmostEqual(counting.by_thread(frames, "faults")[tid, "stayer0"], 300, delta=2)

    def test_in_a_pid_namespace_ids_are_its_own(self):
        for scope in [], ["-a"]:
            done = harness.run("--pid", "--fork", "--mount-proc", harness.BINARY, "-f", "json",
                               "-e", "faults", *scope, "--", harness.workload("fault_maker"),
                               program="unshare", input="threads 20 100\n")
            frames = harness.frames(done.stdout)
            self.assertEqual(frames[0]["engine"], "bpf")
            sums = counting.by_thread(frames, "faults")
            self.assertLess(max(tid for tid, _ in sums), 100)
            self.assertEqual([n >= 100 for n in counting.of_name(frames, "faults", "toucher")],
                             [True] * 20)
            counting.assert_adds_up(self, frames, most_unattributed=1)

    def test_without_the_right_to_bpf_it_says_so_and_uses_tasks(self):
        done = harness.run("--bounding-set=-bpf,-sys_admin", "--inh-caps=-all", harness.BINARY,
                           "-f", "json", "-n", "1", "-d", "0.05", program="setpriv", status=None)
        (frame,) = harness.frames(done.stdout)
        self.assertIn(frame["engine"], ("tasks", "proc") if harness.PARANOID > 2 else ("tasks",))
        self.assertRegex(" ".join(frame["notes"]), "CAP_BPF|CAP_SYS_ADMIN")

    def test_nothing_stays_in_the_kernel_after_sigkill(self):
        monitor = self.monitor()
        infos = "".join(path.read_text() for path in
                        pathlib.Path(f"/proc/{monitor.pid}/fdinfo").iterdir() if path.exists())
        ids = {(kind, int(number)) for kind, number in re.findall(r"(prog|map)_id:\s+(\d+)", infos)}
        self.assertGreater(len(ids), 5)
        self.assertEqual(bpf_objects(ids), ids)
        monitor.stop(signal.SIGKILL)
        harness.wait_until(lambda: not bpf_objects(ids), "the programs and maps to go")


def bpf_objects(ids):
    """Those of the ("prog" or "map", id) pairs that exist."""
    listing = subprocess.run([harness.workload("bpf_ids")], capture_output=True, text=True,
                             check=True).stdout
    return ids & {(kind, int(number)) for kind, number in map(str.split, listing.splitlines())}


@harness.needs_root
class EveryEngine(counting.TestCase):
    def test_long_lived_threads_get_their_true_counts(self):
        maker = self.maker()
        tids = self.ask(maker, "stayers 3")
        self.ask(maker, "touch 1")
        for engine in self.engines("bpf", "tasks", "proc"):
            for scope in ["-a"], ["-p", maker.pid]:
                monitor = self.monitor("--engine", engine, "-e", "faults", *scope)
                self.ask(maker, "touch 1000")
                sums = counting.by_thread(self.finish(monitor), "faults")
                for n, tid in enumerate(tids):
                    self.assertAlmostEqual(sums[tid, f"stayer{n}"], 1000 * (n + 1), delta=2)

    def test_a_late_thread_is_found_and_a_short_one_is_not_its_parents(self):
        for engine in self.engines("tasks", "proc"):
            maker = self.maker()
            monitor = self.monitor("--engine", engine, "-e", "faults", "-p", maker.pid)
            self.ask(maker, "threads 5 2000")
            (tid,) = self.ask(maker, "stayers 1")
            self.settle(monitor)
            self.ask(maker, "touch 3000")
            frames = self.finish(monitor)
            sums = counting.by_thread(frames, "faults")
            self.assertAlmostEqual(sums[tid, "stayer0"], 3000, delta=20)
            self.assertLess(sums[maker.pid, "fault_maker"], 100)
            self.assertIn("short", " ".join(frames[-1]["notes"]))
            self.assertEqual(counting.count(frames[-1]["all"], "faults")["total_quality"], "estimate")

    def test_system_calls_are_counted_exactly(self):
        for engine in self.engines("bpf", "tasks"):
            done = harness.run("--engine", engine, "-f", "json", "-d", "0.01", "-e",
                               ",".join(SYSCALLS), "--", harness.workload("id_calls"),
                               input="30011 20021 10007\n", tracefs=True)
            frames = harness.frames(done.stdout)
            for event, calls in zip(SYSCALLS, (30011, 20021, 10007)):
                self.assertEqual(counting.total(frames, event), calls)
                self.assertEqual(counting.of_name(frames, event, "id_calls"), [calls])

    def test_a_commands_total_includes_threads_too_short_to_be_found(self):
        for engine in self.engines("bpf", "tasks"):
            done = harness.run("--engine", engine, "-f", "json", "-e", "faults", "--",
                               harness.workload("fault_maker"), input="threads 100 200\n")
            frames = harness.frames(done.stdout)
            self.assertAlmostEqual(counting.total(frames, "faults"), 20100, delta=100)
            self.assertLess(counting.of_name(frames, "faults", "fault_maker")[0], 200)

    def test_user_and_kernel_modifiers_split_a_count(self):
        for engine in self.engines("bpf", "tasks"):
            done = harness.run("--engine", engine, "-f", "json", "-e", "{faults,faults:u,faults:k}",
                               "--", harness.workload("fault_maker"), input="threads 1 500\n")
            frames = harness.frames(done.stdout)
            both, user, kernel = (counting.total(frames, e) for e in ("faults", "faults:u", "faults:k"))
            self.assertEqual(user + kernel, both)
            self.assertGreater(user, 500)

    def test_a_cgroup_scope_has_the_cgroups_below_it(self):
        top = counting.Cgroup(self)
        name, inner = top.name, top.child("inner")
        maker = self.maker()
        inner.take(maker.pid)
        (tid,) = self.ask(maker, "stayers 1")
        for engine in self.engines("bpf", "tasks", "proc"):
            monitor = self.monitor("--engine", engine, "-e", "faults", "-G", name)
            self.ask(maker, "touch 900")
            frames = self.finish(monitor)
            self.assertEqual({(t["pid"], t["cgroup"]) for frame in frames for t in frame["threads"]},
                             {(maker.pid, name + "/inner")})
            self.assertAlmostEqual(counting.by_thread(frames, "faults")[tid, "stayer0"], 900, delta=2)

    def test_thread_names_arrive_whole(self):
        names = {b"web: main": None, b"(sd-x)": None, b":-) 1 2 3": None, b"a\nb\t\x1b[2J\"',": None,
                 b"=1+1": None, b"caf\xc3\xa9\xff": "café\\xff"}
        maker = self.maker()
        tids = []
        for name in names:
            tids += self.ask(maker, "stayers 1")
            self.ask(maker, "name " + name.hex())
        for engine in self.engines("bpf", "tasks", "proc"):
            monitor = self.monitor("--engine", engine, "-e", "faults", "-p", maker.pid)
            self.ask(maker, "touch 10")
            seen = dict(counting.by_thread(self.finish(monitor), "faults").keys())
            self.assertEqual([seen[tid] for tid in tids],
                             [shown or name.decode() for name, shown in names.items()])

    def test_switching_a_pinned_counter_keeps_it_exact(self):
        socket = harness.temp_dir() / "socket"
        monitor = self.monitor("-e", "faults:D", "--socket", socket)
        for verb in "disable", "enable", "disable":
            harness.run("ctl", "--socket", socket, verb)
        self.assertNotIn("total_quality", counting.count(self.finish(monitor)[-1]["all"], "faults:D"))

    def test_the_column_to_sort_by_is_among_those_split_by_thread(self):
        done = harness.run("-f", "json", "-e", ",".join(["cs"] * 33 + ["faults"]), "--sort", "faults",
                           "--", harness.workload("fault_maker"), input="touch 1\n")
        self.assertGreater(counting.of_name(harness.frames(done.stdout), "faults", "fault_maker")[0], 0)

    def test_a_disabled_start_shows_no_zero(self):
        for engine in self.engines("bpf", "tasks", "proc", "none"):
            done = harness.run("--engine", engine, "--disabled", "-e", "faults", "-f", "json",
                               "-n", "2", "-d", "0.02")
            frame = harness.frames(done.stdout)[-1]
            self.assertEqual(counting.state(frame, "faults")["state"], "disabled")
            for row in frame["all"], *frame["cpus"], *frame["threads"]:
                self.assertIsNone(counting.count(row, "faults").get("delta"))
                self.assertIsNone(counting.count(row, "faults").get("total"))

    def test_running_out_of_descriptors_is_told_in_numbers(self):
        limited = ("-c", 'ulimit -n 100; exec setpriv --bounding-set=-sys_resource "$@"', "sh",
                   harness.BINARY, "-f", "json", "-n", "1", "-d", "0.05")
        done = harness.run(*limited, "-e", ",".join(["cs"] * 80), program="sh", status=1)
        self.assertRegex(done.stderr, r"need \d+ open files, and the limit is 100")
        self.assertNotRegex(done.stderr, "paranoid|sudo|denied")

        maker = self.maker()
        self.ask(maker, "stayers 100")
        done = harness.run(*limited, "--engine", "tasks", "-p", maker.pid, program="sh")
        self.assertRegex(done.stderr, r"\d+ threads cannot be watched within the limit of 100")

    def test_a_stalled_directory_service_does_not_stall_counting(self):
        stall = 'mkfifo stalled; mount --bind stalled /etc/passwd; exec "$@"'
        done = harness.run("--mount", "sh", "-ec", stall, "sh", harness.BINARY, "-f", "json",
                           "-n", 3, "-d", 0.05, program="unshare")
        frames = harness.frames(done.stdout)
        self.assertEqual(len(frames), 3)
        self.assertEqual({t["user"] for frame in frames for t in frame["threads"] if t["uid"] == 0},
                         {"0"})

    def test_the_soft_descriptor_limit_is_raised(self):
        done = harness.run("-c", 'ulimit -S -n 64; exec "$@"', "sh", harness.BINARY, "-f", "json",
                           "-e", ",".join(["cs"] * 80), "--engine", "none", "-a", "--",
                           "sh", "-c", "ulimit -n", program="sh")
        self.assertIsNotNone(counting.total(harness.frames(done.stdout), "cs#80"))
        self.assertIn("64", done.stderr.split())


@harness.needs_root
@harness.needs_paranoid_2
class Unprivileged(counting.TestCase):
    def test_own_faults_count_by_thread_and_switches_come_from_proc(self):
        maker = self.maker(nobody=True)
        tids = self.ask(maker, "stayers 2")
        monitor = self.monitor(nobody=True)
        self.ask(maker, "touch 1000")
        frames = self.finish(monitor)

        self.assertEqual(frames[0]["engine"], "tasks")
        sums = counting.by_thread(frames, "page-faults")
        for n, tid in enumerate(tids):
            self.assertAlmostEqual(sums[tid, f"stayer{n}"], 1000 * (n + 1), delta=2)
        self.assertTrue(counting.state(frames[-1], "page-faults")["user_only"])
        self.assertEqual(counting.state(frames[-1], "context-switches")["source"], "proc")
        self.assertGreater(counting.total(frames, "context-switches"), 0)
        # A stranger that ends before its first reading has no known owner.
        self.assertEqual({t["uid"] for frame in frames for t in frame["threads"]
                          if t["uid"] is not None or t["pid"] == maker.pid}, {harness.NOBODY})
        self.assertTrue(all(cpu["busy_ns"] is not None for cpu in frames[-1]["cpus"]))

    def test_a_new_name_does_not_change_what_may_be_counted(self):
        def state(event):
            done = harness.run("-f", "json", "-e", f"faults,{event}", "--", "true", nobody=True)
            return harness.frames(done.stdout)[-1]["events"][1]["state"]

        def by_number(tracepoint, name):
            done = harness.run(f"/sys/kernel/tracing/events/{tracepoint}/id", program="cat",
                               tracefs=True)
            return f"tracepoint/config={done.stdout.strip()},name='{name}'/"

        self.assertEqual(state(by_number("sched/sched_switch", "syscalls:sys_enter_x")), "denied")
        self.assertEqual(state(by_number("syscalls/sys_enter_getsid", "calls")),
                         state(by_number("syscalls/sys_enter_getsid", SYSCALLS[0])))

    def test_nothing_but_a_denied_event_fails_with_the_fix(self):
        done = harness.run("-e", "migrations", "-b", "-n", "1", nobody=True, status=1)
        self.assertRegex(done.stderr, r"(?s)migrations is denied.*perf_event_paranoid=1")
        self.assertEqual(done.stdout, "")

    def test_a_program_that_shakes_off_its_counters_does_not_read_zero(self):
        program = harness.reachable(harness.workload("touch_pages"))
        unreadable = program.with_name("unreadable")
        unreadable.write_bytes(program.read_bytes())
        unreadable.chmod(0o711)
        done = harness.run("-f", "json", "-e", "faults", "--", unreadable, nobody=True)
        self.assertIsNone(counting.total(harness.frames(done.stdout), "faults"))
        self.assertIn("guard themselves", done.stderr)

        done = harness.run("-f", "json", "-e", "faults", "--", program, nobody=True)
        self.assertNotIn("total_quality", counting.count(harness.frames(done.stdout)[-1]["all"], "faults"))
        self.assertNotIn("guard themselves", done.stderr)

    def test_a_program_that_shakes_them_off_later_is_marked(self):
        unreadable = harness.temp_dir() / "unreadable"
        unreadable.write_bytes(harness.workload("three_to_one").read_bytes())
        unreadable.chmod(0o711)
        for delay in 0.05, 60:
            done = harness.run("-f", "json", "-e", "faults", "-d", delay, "--", "sh", "-c",
                               f"exec {unreadable} 0.2", nobody=True)
            self.assertIn("total_quality", counting.count(harness.frames(done.stdout)[-1]["all"], "faults"))
            self.assertIn("guard themselves", done.stderr)

    def test_a_slow_exit_is_not_taken_for_that(self):
        """The kernel takes the counters off before it frees the memory."""
        program = ("import mmap, os, time;"
                   "pages = mmap.mmap(-1, 1 << 30, mmap.MAP_SHARED | mmap.MAP_POPULATE);"
                   "time.sleep(0.2); os._exit(0)")
        done = harness.run("--engine", "tasks", "-f", "json", "-e", "faults", "-d", 0.1, "--",
                           sys.executable, "-c", program)
        self.assertNotIn("total_quality", counting.count(harness.frames(done.stdout)[-1]["all"], "faults"))
        self.assertNotIn("guard themselves", done.stderr)

    def test_threads_that_are_not_ours_leave_the_sum_marked(self):
        ours, theirs = self.maker(nobody=True), self.maker()
        done = harness.run("-f", "json", "-n", "1", "-d", "0.05", "-e", "faults", "-p",
                           f"{ours.pid},{theirs.pid}", nobody=True)
        self.assertIsNone(counting.total(harness.frames(done.stdout), "faults"))
        self.assertIn("use sudo", done.stderr)

    def test_another_users_process_is_shown_from_proc(self):
        maker = self.maker()
        (tid,) = self.ask(maker, "stayers 1")
        monitor = self.monitor("-p", maker.pid, nobody=True)
        self.ask(maker, "touch 700")
        frames = self.finish(monitor)
        self.assertEqual(frames[0]["engine"], "proc")
        self.assertAlmostEqual(counting.by_thread(frames, "page-faults")[tid, "stayer0"], 700, delta=2)


@harness.needs(not (any(PMUS.glob("*/cpus")) or (PMUS / "cpu").exists()), "this machine has a PMU")
@harness.needs_root
class WithoutPmu(counting.TestCase):
    def test_the_default_is_useful_and_says_that_root_will_not_help(self):
        (frame,) = harness.frames(harness.run("-f", "json", "-n", "1", "-d", "0.05").stdout)
        self.assertEqual([event["name"] for event in frame["events"]],
                         ["context-switches", "cpu-migrations", "page-faults", "runqueue-time"])
        self.assertEqual(len([note for note in frame["notes"] if "root will not help" in note]), 1)

    def test_the_rest_of_a_group_counts(self):
        done = harness.run("-e", "{cycles,cs}", "-f", "json", "-n", "2", "-d", "0.05")
        frames = harness.frames(done.stdout)
        self.assertEqual(counting.state(frames[-1], "cycles")["reason"], "no hardware PMU")
        self.assertIsNone(counting.total(frames, "cycles"))
        self.assertGreater(counting.total(frames, "cs"), 0)
        self.assertEqual(done.stderr.count("cycles"), 1)
        self.assertIn("no hardware PMU", harness.run("-e", "cycles", "-b", status=1).stderr)


class CommandLine(harness.TestCase):
    def test_bad_cpu_lists_name_the_fault_and_the_cpus(self):
        present = pathlib.Path("/sys/devices/system/cpu/present").read_text().strip()
        for cpus, fault in (("1-0", "runs backwards"), ("8191", "no CPU 8191"), ("", "empty"),
                            ("9000", "limit of 8192"), ("0,x", "not a CPU number")):
            done = harness.run("-C", cpus, status=2)
            self.assertIn(fault, done.stderr)
            self.assertIn(f"CPUs {present}", done.stderr)

    def test_bad_options_say_what_is_wrong(self):
        for args, part in ((["-d", "0"], "0.01 to 3600"), (["-d", "1,5"], "point"),
                           (["-n", "x"], "whole number"), (["--engine", "x"], "auto, bpf"),
                           (["--nosuch"], "--help"), (["-e"], "needs its LIST"),
                           (["make"], "-- make"), (["-p", "1", "-a"], "exclude each other"),
                           (["-t", "1x"], "not a list"), (["replay"], "a log"),
                           (["-n1", "list"], "before the options"), (["-n1", "--"], "no command")):
            self.assertIn(part, harness.run(*args, status=2).stderr, args)

    def test_what_does_not_exist_fails_the_run(self):
        self.assertIn("no process", harness.run("-p", "2147483647", status=1).stderr)
        self.assertIn("cgroup", harness.run("-G", "no/such", status=1).stderr)

    def test_a_commands_status_is_ours_and_its_output_stays_apart(self):
        done = harness.run("-f", "json", "--", "sh", "-c", "echo hello; kill -9 $$", status=137)
        self.assertIn("hello", done.stderr)
        self.assertTrue(harness.frames(done.stdout)[-1]["key"])
        self.assertIn("cannot run", harness.run("--", "/no/such", status=127).stderr)

    def test_a_command_does_not_run_unless_the_output_opens(self):
        witness = harness.temp_dir() / "ran"
        for option in "-o", "--log":
            harness.run("-b", option, "/no/such/file", "--", "touch", witness, status=1)
        self.assertFalse(witness.exists())


@harness.needs_root
class Files(harness.TestCase):
    QUICK = "-b", "-n", "1", "-d", "0.01", "--engine", "none"

    def test_root_follows_no_planted_link(self):
        precious = harness.tree({"file": "precious"})
        shared = harness.tree({"link": precious / "file", "directory": precious}, harness.temp_dir(True))
        for name in "link", "directory":
            os.lchown(shared / name, harness.NOBODY, harness.NOBODY)
        for option in "-o", "--log":
            for path in shared / "link", shared / "directory/file", shared / "directory/new":
                self.assertIn("symbolic link", harness.run(*self.QUICK, option, path, status=1).stderr)
        self.assertEqual([path.read_text() for path in precious.iterdir()], ["precious"])

    def test_its_own_links_and_devices_work(self):
        place = harness.tree({"link": pathlib.Path("real")})
        harness.run(*self.QUICK, "-o", place / "link")
        self.assertIn("CPU", (place / "real").read_text())
        self.assertIn("CPU", harness.run(*self.QUICK, "-o", "/dev/stdout").stdout)

    @harness.needs_program("setcap")
    @harness.needs_no_sanitizer
    def test_file_capabilities_do_not_reach_other_files(self):
        program = harness.temp_dir() / "countertop"
        program.write_bytes(harness.BINARY.read_bytes())
        program.chmod(0o755)
        harness.run("cap_dac_override,cap_dac_read_search,cap_sys_admin+ep", program, program="setcap")
        secret = harness.tree({"countertop/config.ini": "secret words", "sets/a.ini": "secret words",
                               "sys/devices/system/cpu/online": "secret words"})
        secret.chmod(0o700)
        hostile = {"XDG_CONFIG_HOME": secret, "HOME": secret, "COUNTERTOP_ROOT": secret}

        done = harness.run(*self.QUICK, program=program, nobody=True, env=hostile)
        self.assertIn("context-switches", done.stdout)
        for args in (["--config", secret / "sets/a.ini"], ["--set", secret / "sets/a.ini"],
                     ["--event-list", secret / "sets/a.ini"], ["--log", secret / "log"],
                     ["-o", secret / "out"], ["--socket", secret / "socket"]):
            done = harness.run(*self.QUICK, *args, program=program, nobody=True, status=None)
            self.assertIn("Permission denied", done.stderr, args)
            self.assertNotIn("secret words", done.stderr + done.stdout)
