"""Sets, metrics, the configuration file and doctor, through the real program."""

import json
import pathlib
import re

import harness
import set_machines as machines

INTEL = {"event": "config:0-7", "umask": "config:8-15"}
FRACTIONS = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
WITH_SLOTS = {"slots": "event=0,umask=4"} | {
    name: f"event=0,umask={0x80 + i}" for i, name in enumerate(FRACTIONS)}
OLDER = ["total-slots", "slots-issued", "slots-retired", "fetch-bubbles", "recovery-bubbles"]
ZEN4 = ["unhalted-cycles", "retired-ops", "dispatched-ops", "frontend-slots", "backend-slots",
        "sibling-slots"]


def topdown(files, **options):
    return machines.encode("--set", "topdown", root=harness.tree(files), **options)


class BuiltIn(harness.TestCase):
    def test_the_generic_sets_are_whole(self):
        no_pmu = harness.tree(machines.topology({0: 0}))
        for name, kind, count in ("hardware", 0, 7), ("software", 1, 9), ("cache", 3, 26):
            events, warnings = machines.encode("--set", name, root=no_pmu)
            self.assertEqual({lines[0]["type"] for lines in events.values()}, {kind})
            self.assertEqual(len(set(machines.configs(events).values())), count)
            self.assertEqual(warnings, "")

    def test_a_set_that_cannot_work_says_what_it_needs(self):
        no_pmu = harness.tree(machines.topology({0: 0}))
        for name in "hardware", "cache", "branches", "tlb", "power", "topdown":
            done = harness.run("--set", name, "-n", "1", status=1, root=no_pmu)
            self.assertRegex(done.stderr, rf"\Acountertop: set '{name}' needs .*\n\Z")

    def test_power_leaves_out_missing_domains(self):
        rapl = machines.pmu("power", 12, {"event": "config:0-7"},
                            {"energy-pkg": "event=2", "energy-ram": "event=3"}, cpumask="0,2")
        root = harness.tree(machines.x86("GenuineIntel", 6, 0x8F) | rapl)
        events, warnings = machines.encode("--set", "power", root=root)
        self.assertEqual(machines.configs(events), {"energy-pkg": 2, "energy-ram": 3})
        self.assertIn("lacks: energy-cores, energy-gpu, energy-psys", warnings)

    def test_topdown_is_one_group_that_slots_leads(self):
        events, _ = topdown(machines.x86("GenuineIntel", 6, 0x8F)
                            | machines.pmu("cpu", 4, INTEL, WITH_SLOTS))
        self.assertEqual(list(machines.configs(events).values()),
                         [0x400, 0x8000, 0x8100, 0x8200, 0x8300])
        self.assertEqual({lines[0]["group"] for lines in events.values()},
                         {events["slots"][0]["group"]} - {0})

    def test_topdown_covers_both_core_types(self):
        atom = dict(zip(FRACTIONS, ("event=0xc2", "event=0x73", "event=0x71", "event=0x74")))
        events, _ = topdown(machines.x86("GenuineIntel", 6, 0x97)
                            | machines.pmu("cpu_core", 4, INTEL, WITH_SLOTS, cpus="0-1")
                            | machines.pmu("cpu_atom", 10, INTEL, atom, cpus="2-3"))
        self.assertEqual([line["pmu"] for line in events["slots"]], ["cpu_core"])
        self.assertEqual(machines.configs(events)["topdown-retiring"], {0x8000, 0xc2})

    def test_topdown_before_skylake_needs_smt_off(self):
        aliases = {f"topdown-{name}": f"event={i + 1}" for i, name in enumerate(OLDER)}
        files = machines.x86("GenuineIntel", 6, 0x4F) | machines.pmu("cpu", 4, INTEL, aliases)
        self.assertCountEqual(topdown(files)[0], aliases)
        self.assertIn("needs SMT off", topdown(files | {f"{machines.CPUS}/smt/active": 1}, status=1)[1])

    def test_topdown_on_zen_4_but_not_zen_3(self):
        core = machines.pmu("cpu", 4, {"event": "config:0-7,32-35", "umask": "config:8-15"})
        events, _ = topdown(machines.x86("AuthenticAMD", 25, 0x11) | core)
        self.assertCountEqual(machines.configs(events).values(),
                              [0x76, 0xc1, 0x7aa, 0x1000001a0, 0x100001ea0, 0x1000060a0])
        self.assertIn("needs", topdown(machines.x86("AuthenticAMD", 25, 1) | core, status=1)[1])

    @harness.needs_root
    def test_topdown_divides_the_slots(self):
        """Every event is a clock here. No two read quite the same, so each formula shows its inputs."""
        def intel(*fractions):
            return [part / sum(fractions) for part in fractions]

        def older_intel(total, issued, retired, fetch, recovery):
            slots, lost = 8 * total, 2 * recovery
            parts = retired, issued - retired + lost, fetch, slots - fetch - issued - lost
            return [part / slots for part in parts]

        def zen4(cycles, retired, dispatched, *lost):
            return [part / (6 * cycles) for part in (retired, dispatched - retired, *lost)]

        formats = {"event": "config1:0-11", "umask": "config2:0-7"}
        older = {f"topdown-{name}": f"event={i}" for i, name in enumerate(OLDER)}
        scales = {"topdown-total-slots.scale": 8, "topdown-recovery-bubbles.scale": 2}
        for cpu, aliases, inputs, method in (
                (("GenuineIntel", 6, 0x8F), {n: WITH_SLOTS[n] for n in FRACTIONS}, FRACTIONS, intel),
                (("GenuineIntel", 6, 0x55), older | scales, older, older_intel),
                (("AuthenticAMD", 25, 0x11), {}, ZEN4, zen4)):
            root = harness.tree(machines.x86(*cpu, machines.real_cpus())
                                | machines.pmu("cpu", machines.SOFTWARE, formats, aliases))
            done = harness.run("--set", "topdown", "-f", "json", "-d", "0.05", "-n", "1", root=root)
            row = harness.frames(done.stdout)[0]["all"]
            want = method(*(row["counts"][name]["delta"] for name in inputs))
            for (name, share), wanted in zip(row["metrics"].items(), want, strict=True):
                self.assertAlmostEqual(share, 100 * wanted, 9, msg=f"{name} on {cpu}")

    @harness.needs_root
    def test_the_tracepoint_sets_count(self):
        done = harness.run("--set", "sched", "-f", "json", "--", "sh", "-c",
                           "/bin/true; /bin/true; /bin/true; :")
        self.assertEqual(harness.frames(done.stdout)[-1]["all"]["counts"]["forks"]["total"], 3)
        done = harness.run("--set", "syscalls", "-f", "json", "--", "dd", "if=/dev/zero",
                           "of=/dev/null", "count=500", "status=none")
        counts = harness.frames(done.stdout)[-1]["all"]["counts"]
        self.assertEqual(counts["write"]["total"], 500)
        self.assertGreater(counts["syscalls"]["total"], 1000)


class Metrics(harness.TestCase):
    def test_a_bad_formula_is_a_usage_error(self):
        for metric, message in (("r=cs/", "end of the formula"), ("r=nosuch", "unknown event"),
                                ("r=" + "(" * 65 + "1" + ")" * 65, "64"), ("r", "unknown metric")):
            self.assertIn(message, harness.run("-m", metric, "-n", "1", status=2).stderr)

    def test_a_vendors_metric_is_added_for_each_core_type(self):
        metrics = [{"MetricName": "m", "MetricExpr": formula, "Unit": pmu}
                   for pmu, formula in (("cpu_core", "a / b:k"), ("cpu_atom", "a"))]
        path = harness.tree({"m.json": json.dumps(metrics)}) / "m.json"
        aliases = {"a": "event=1", "b": "event=2"}
        root = harness.tree(machines.x86("GenuineIntel", 6, 0x97)
                            | machines.pmu("cpu_core", 4, INTEL, aliases, cpus="0-1")
                            | machines.pmu("cpu_atom", 10, INTEL, aliases, cpus="2-3"))
        events, _ = machines.encode("-e", "cs", "--event-list", path, "-m", "m", root=root)
        self.assertCountEqual(events, ["cs", "cpu_core/a/", "cpu_core/b/k", "cpu_atom/a/"])

    def test_an_arm_cpu_matches_its_part_up_to_its_own_revision(self):
        midr = {f"{machines.CPUS}/cpu0/regs/identification/midr_el1": "0x00000000410fd492"}
        root = harness.tree(machines.topology({0: 0}) | midr)
        for asked, event in ("0x410fd490", "cs"), ("0x410fd493", "faults"), ("0x410fd0c0", "faults"):
            formula = f"r=cs if strcmp_cpuid_str({asked}) else faults"
            events, _ = machines.encode("-e", "dummy", "-m", formula, root=root)
            self.assertEqual(list(events), ["dummy", event])

    def test_an_unused_definition_is_pointed_out(self):
        _, warnings = machines.encode("-m", "r=k*cs", "--define", "k=1", "--define", "kk=2")
        self.assertEqual(warnings, "countertop: no formula here uses the definition of 'kk'\n")

    @harness.needs_root
    def test_each_row_evaluates_its_own_counts_live_and_in_replay(self):
        log = harness.temp_dir() / "log"
        done = harness.run("-e", "cs", "-m", "m=k*page-faults+cs", "--define", "k=3", "-f", "json",
                           "--log", log, "--", "sleep", "0.05")
        replayed = harness.run("replay", log, "-f", "json")
        rows = [row for frame in harness.frames(done.stdout) + harness.frames(replayed.stdout)
                for row in (frame["all"], *frame["threads"])]
        self.assertTrue(any(row["metrics"]["m"] for row in rows))
        for row in rows:
            counts = row["counts"]
            self.assertEqual(row["metrics"]["m"],
                             3 * counts["page-faults"]["delta"] + counts["cs"]["delta"])


class Configuration(harness.TestCase):
    def test_the_users_directory_has_defaults_and_sets(self):
        files = {"config.ini": "set = mine\ndefine = other=1", "sets/mine.ini": "[events]\nevent = cs"}
        for variable, prefix in ("HOME", ".config/countertop/"), ("XDG_CONFIG_HOME", "countertop/"):
            env = {variable: harness.tree({prefix + name: text for name, text in files.items()})}
            events, warnings = machines.encode(env=env)
            self.assertEqual((list(events), warnings), (["cs"], ""))
            self.assertEqual(list(machines.encode("-e", "faults", env=env)[0]), ["faults"])

    def test_a_bad_name_is_traced_to_its_line(self):
        for line in "events = cs,nosuch", "set = nosuch", "metric = r=nosuch", "define = k":
            path = harness.tree({"c.ini": f"# mine\n\n{line}\n"}) / "c.ini"
            done = harness.run("encode", "--config", path, status=2)
            self.assertTrue(done.stderr.startswith(f"countertop: {path}:3: "), done.stderr)

    def test_an_endless_file_is_refused(self):
        self.assertIn("1 MiB", harness.run("encode", "--config", "/dev/zero", status=2).stderr)


class Doctor(harness.TestCase):
    @harness.needs_bpf
    def test_root_gets_everything_and_nothing_is_mounted(self):
        before = pathlib.Path("/proc/self/mountinfo").read_text()
        report = harness.run("doctor").stdout
        for subject in "paranoid level", "capabilities", "BPF", "tracefs", "thread engine":
            self.assertRegex(report, re.compile(rf"^{subject} +ok ", re.M))
        self.assertEqual(pathlib.Path("/proc/self/mountinfo").read_text(), before)

    @harness.needs_root
    def test_a_user_is_told_each_fix(self):
        report = harness.run("doctor", nobody=True).stdout
        for subject in "capabilities", "BPF":
            self.assertRegex(report, rf"\n{subject} +(no|limited) .*\n( {{23}}.*\n)* +fix: ")
        self.assertRegex(report, r"thread engine +limited (tasks|proc)")

    def test_the_boxes_of_a_pmu_are_named_once(self):
        self.assertRegex(harness.run("doctor", root=machines.xeon(0x8F)).stdout,
                         r"uncore PMUs +\w+ +uncore_cha[;\n]")
