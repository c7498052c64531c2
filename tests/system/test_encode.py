"""`encode` beside perf itself, and `list`, on the real machine."""

import json
import platform
import re
import subprocess

import harness

HARDWARE = """cycles cpu-cycles instructions cache-references cache-misses branches
branch-instructions branch-misses bus-cycles stalled-cycles-frontend idle-cycles-frontend
stalled-cycles-backend idle-cycles-backend ref-cycles""".split()
SOFTWARE = """cpu-clock task-clock page-faults faults context-switches cs cpu-migrations migrations
minor-faults major-faults alignment-faults emulation-faults dummy bpf-output
cgroup-switches""".split()
CACHE = [f"{cache}-{kind}"
         for cache, operations in (("L1-dcache", "lsp"), ("L1-icache", "lp"), ("LLC", "lsp"),
                                   ("dTLB", "lsp"), ("iTLB", "l"), ("branch", "l"), ("node", "lsp"))
         for kind in ("loads", "load-misses", "stores", "store-misses", "prefetches",
                      "prefetch-misses") if kind[0] in operations]
OTHERS = """l1d-miss L1-dcache Data-TLB-write-access L2-speculative-read-miss btb-read r1a8 rc0:u
r10000188e cycles:u cycles:k cycles:h cycles:uk cycles:p cycles:upp cycles:ppp cycles:I cycles:G
cycles:D cycles:e cs:k cycles/name=x/ cycles/period=1000/k software/config=2,config1=0/
software/config=3,config1=5,config2=6/u mem:0x1000 mem:0x1000:w mem:0x1000/2:rw mem:4096/8:r:u
mem:0x1000:x sched:sched_switch sched:sched_wakeup:k syscalls:sys_enter_getsid""".split()
LISTS = ["syscalls:sys_enter_getp*", "{cs:u,faults}:k", "{cs,faults}:D"]

# perf leaves guests out unless told otherwise, and countertop does not: exclude_guest differs.
FIELDS = """type config config1 config2 bp_type exclude_user exclude_kernel exclude_hv exclude_idle
exclude_host precise_ip pinned exclusive""".split()


def ours(events):
    rows = harness.frames(harness.run("encode", "-e", events).stdout)
    return [{field: int(str(row.get(field, 0)), 0) if field.startswith("config")
             else int(row.get(field, 0)) for field in FIELDS} for row in rows]


def perfs(events):
    """The attrs that perf tries to open, in order, retries included."""
    done = harness.run("stat", "-vv", "-e", events, "true", program="perf", tracefs=True,
                       status=None)
    attrs = []
    for block in re.findall(r"^perf_event_attr:\n(.*?)^-----", done.stderr, re.M | re.S):
        values = dict(re.findall(r"(\w+)(?: \})? +(0x[0-9a-f]+|\d+)\b", block))
        attrs.append({field: int(values.get(field, "0"), 0) for field in FIELDS})
    return attrs


class Encode(harness.TestCase):
    @harness.needs_root
    @harness.needs_program("perf")
    def test_it_agrees_with_perf(self):
        if len(ours("cycles")) > 1:
            harness.lacks("perf's releases differ over machines with two core types")
        singles = HARDWARE + SOFTWARE + CACHE + OTHERS
        if harness.run("encode", "-e", "msr/tsc/", status=None).returncode == 0:
            singles += ["msr/tsc/", "msr/event=0x0/", "tsc"]
        self.assertGreaterEqual(len(singles), 60)
        encodings = ours(",".join(singles))
        self.assertEqual(len(encodings), len(singles))
        for event, mine in zip(singles, encodings):
            with self.subTest(event):
                self.assertEqual(mine, perfs(event)[0])
        for events in LISTS:
            with self.subTest(events):
                mine = ours(events)
                self.assertGreater(len(mine), 1)
                self.assertCountEqual(mine, perfs(events)[:len(mine)])

    def test_its_lines_have_the_promised_keys(self):
        rows = harness.frames(harness.run("encode", "-C", "0", "-e", "cs,{faults:u,cs}").stdout)
        self.assertEqual(rows[1], {
            "name": "faults:u", "pmu": "software", "type": 1, "config": "0x2", "config1": "0x0",
            "config2": "0x0", "exclude_user": False, "exclude_kernel": True, "exclude_hv": True,
            "precise_ip": 0, "group": 1, "cpus": [0]})
        self.assertEqual([(row["name"], row["group"]) for row in rows],
                         [("cs", 0), ("faults:u", 1), ("cs#2", 1)])

    @harness.needs_program("strace")
    def test_it_opens_nothing_and_common_names_read_little(self):
        log = harness.temp_dir() / "log"
        harness.run("-o", log, harness.BINARY, "encode", "-e", "cycles,LLC-loads,cs,faults",
                    program="strace", env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn("event_source", log.read_text())
        self.assertNotRegex(log.read_text(), "perf_event_open|/format|/events|tracing|cpuinfo")

    @harness.needs_libpfm
    @harness.needs(platform.machine() == "x86_64", "libpfm4 has its own architecture's events")
    def test_libpfm_keeps_its_own_words_and_perf_the_rest(self):
        for events, expected in (
            ("l2_lines_in:S", {"config": "0x2f1"}),
            ("L2_LINES_IN:I:uD", {"config": "0x1f1", "exclude_kernel": True, "pinned": True}),
            ("INST_RETIRED:ANY_P:I", {"config": "0xc0", "exclude_idle": True}),
            ("INST_RETIRED.ANY_P:c=1:e:pp", {"config": "0x10400c0", "precise_ip": 2}),
            ("cpu/INST_RETIRED.ANY_P,cmask=2/", {"config": "0x20000c0"}),
        ):
            done = harness.run("encode", "-e", events, env={"LIBPFM_FORCE_PMU": "hsw"})
            row = harness.frames(done.stdout)[0]
            self.assertEqual({key: row.get(key) for key in expected}, expected, events)

    def test_a_bad_name_is_a_usage_error(self):
        for events, message in ("{nosuch,cs}", "'nosuch'"), ("{}", "empty"), ("fautls", "faults"):
            done = harness.run("encode", "-e", events, status=2)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")

    def test_outside_text_stays_text(self):
        done = harness.run("encode", "-e", b"cs/name='a\"\x1b[2J\xff'/")
        self.assertEqual(json.loads(done.stdout)["name"], 'a"\x1b[2J\\xff')
        self.assertNotIn("\x1b", done.stdout + harness.run("encode", "-e", "\x1b", status=2).stderr)

    @harness.needs_root
    def test_tracepoints_need_no_mount_and_leave_none(self):
        script = """umount -q /sys/kernel/tracing /sys/kernel/debug/tracing || true
                    before=$(cat /proc/self/mounts)
                    "$0" encode -e sched:sched_switch
                    test "$before" = "$(cat /proc/self/mounts)"
                    mount -t tracefs tracefs /sys/kernel/tracing
                    cat /sys/kernel/tracing/events/sched/sched_switch/id"""
        line, number = subprocess.run(["unshare", "--mount", "sh", "-ec", script, harness.BINARY],
                                      env=harness.environment(), check=True, text=True,
                                      stdout=subprocess.PIPE).stdout.splitlines()
        self.assertEqual(json.loads(line)["config"], hex(int(number)))

    @harness.needs_root
    def test_a_tracepoint_out_of_reach_is_denied_with_the_fix(self):
        done = harness.run("encode", "-e", "sched:sched_switch,cs", nobody=True)
        self.assertRegex(done.stderr, "sched:sched_switch is denied: .*sudo")
        self.assertEqual([row["name"] for row in harness.frames(done.stdout)], ["cs"])


class List(harness.TestCase):
    @staticmethod
    def rows(*args, **options):
        """{name: (source, whether it works)}"""
        table = harness.run("list", *args, **options).stdout.split("\n\n")[0]
        return {line.split()[0]: tuple(line.split()[1:3]) for line in table.splitlines()[1:]}

    @harness.needs_root
    def test_it_has_events_sets_and_studies(self):
        rows = self.rows()
        self.assertEqual(rows["page-faults"], ("software", "yes"))
        self.assertEqual(rows["sched:sched_switch"], ("tracepoint", "yes"))
        self.assertEqual(rows["software"], ("set", "yes"))
        self.assertEqual(rows["flamegraph"], ("study", "yes"))

    @harness.needs_root
    def test_it_says_what_counting_then_finds(self):
        names = ["cycles", "LLC-loads", "bus-cycles", "context-switches"]
        frame = harness.frames(harness.run("-f", "json", "-n", "1", "-d", "0.01", "--engine", "none",
                                           "-e", ",".join(names)).stdout)[0]
        rows = self.rows()
        for event in frame["events"]:
            self.assertEqual(rows[event["name"]][1].replace("yes", "enabled"), event["state"])

    @harness.needs_root
    @harness.needs_paranoid_2
    def test_without_privilege_nothing_passes_for_working(self):
        rows = self.rows("software", nobody=True)
        self.assertEqual(rows["cpu-migrations"][1], "denied")
        self.assertEqual(rows["context-switches"][1], "partly")
        self.assertIn("only from /proc", harness.run("list", "context-switches", nobody=True).stdout)
        self.assertEqual(rows["page-faults"][1], "partly")
        self.assertIn("tracepoints are left out", harness.run("list", nobody=True).stderr)

    def test_a_pattern_is_a_part_a_glob_or_a_word_of_the_description(self):
        self.assertEqual(set(self.rows("M??OR-FAULTS")), {"minor-faults", "major-faults"})
        self.assertIn("emulation-faults", self.rows("ion-FAULT"))
        self.assertEqual(list(self.rows("waited for I/O")), ["major-faults"])
        self.assertIn("nothing matches", harness.run("list", "no-such-thing", status=1).stderr)

    def test_names_come_bare_and_quietly(self):
        done = harness.run("list", "--names")
        self.assertLessEqual({"cs", "context-switches", "LLC-loads"}, set(done.stdout.split("\n")))
        self.assertEqual(done.stderr, "")
        sets = harness.run("list", "--names", "sets").stdout.split()
        self.assertIn("default", sets)
        self.assertNotIn("cs", sets)
