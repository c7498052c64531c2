"""The top-down tree on described machines: each method's formulas, vendors' nodes, outputs and the screen."""

import json

import harness
import screens
import scripted_counts as scripted
import set_machines as machines
import top_down_lists as lists
from scripted_counts import code

LEVEL_1 = "retiring", "bad-speculation", "frontend-bound", "backend-bound"
MEASURED = "heavy-operations", "branch-mispredicts", "fetch-latency", "memory-bound"
REST = "light-operations", "machine-clears", "fetch-bandwidth", "core-bound"
# Of 1,200 slots: 20, 10, 25 and 45%, of which 5, 7.5, 15 and 30.
FRACTIONS = {code(0, 0x80 + i): count for i, count in enumerate((240, 120, 300, 540, 60, 90, 180, 360))}
SHARES = (20, 10, 25, 45), (5, 7.5, 15, 30)
CLEARS = {code(0xc5): 30, code(0xc3, 1, 1, 1): 10}
STALLS = {code(0xa3, 0x14, 20): 50, code(0xa3, 4, 4): 60, code(0xa6, 2): 10, code(0xa6, 4): 50}
ATOM_ALIASES = {f"topdown-{name}": f"event={event}"
                for name, event in zip(scripted.FRACTIONS, (0xc2, 0x73, 0x71, 0x74))}
ATOM = {0xc2: 240, 0x73: 120, 0x71: 300, 0x74: 540, code(0xc2, 1): 60, code(0x73, 4): 90,
        code(0x71, 0x72): 180, code(5, 0xff): 62, code(4, 1): 10}
CRESTMONT = ATOM | {code(5, 0xff): 50}
SKYMONT = ATOM | {code(5, 0xff): 35}
DARKMONT = SKYMONT | {code(0xc2, 1): 1, code(0xc2, 4): 60}
OLDER = {"topdown-total-slots": "event=0x3c", "topdown-total-slots.scale": 4,
         "topdown-slots-issued": "event=0xe,umask=1",
         "topdown-slots-retired": "event=0xc2,umask=2", "topdown-fetch-bubbles": "event=0x9c,umask=1",
         "topdown-recovery-bubbles": "event=0xd,umask=1", "topdown-recovery-bubbles.scale": 4}
SKYLAKE = CLEARS | STALLS | {code(0xe, 1): 300, code(0xc2, 2): 240, code(0x9c, 1): 300,
                             code(0xc2, 4): 20, 0xc0: 200, code(0x9c, 1, 4): 45, code(0xa6, 0x40): 10}
ZEN = {0xc1: 240, code(0xaa, 7): 360, code(0x1a0, 1): 300, code(0x1a0, 0x1e): 540, code(0x1a0, 0x60): 0,
       code(0x1c2): 60, 0xc3: 30, code(0xd6, 0xa2): 40, code(0xd6, 2): 60}


def intel(model, aliases, smt=False):
    return scripted.x86("GenuineIntel", 6, model, smt) | scripted.core(aliases=aliases)


def sapphire(files=()):
    return harness.tree(intel(0x8F, scripted.slots_aliases(8)) | dict(files))


def hybrid(model, *small_pmus):
    cpus = ",".join(map(str, machines.real_cpus()))
    files = scripted.x86("GenuineIntel", 6, model)
    for name in small_pmus:
        files |= scripted.core(name, ATOM_ALIASES, cpus=cpus)
    return harness.tree(files | scripted.core("cpu_core", scripted.slots_aliases(8), cpus=cpus))


def from_table(counts):
    return lambda pmu, select, extra: counts[select]


@harness.needs_root
class Methods(harness.TestCase):
    def assert_shares(self, row, level_1, level_2=None):
        wanted = dict(zip(LEVEL_1, level_1))
        if level_2:
            wanted |= dict(zip(MEASURED, level_2))
            wanted |= {name: whole - part for name, whole, part in zip(REST, level_1, level_2)}
        self.assertEqual({name: round(share, 6)
                          for name, share in row["metrics"].items() if name != "smt-contention"}, wanted)

    def test_each_x86_method_has_both_levels(self):
        for title, files, counts in (
            ("Sapphire Rapids", intel(0x8F, scripted.slots_aliases(8)), FRACTIONS),
            ("the same without slots", intel(0x8F, {}),
             {code(0xa4, 1): 1200, code(0xc2, 2): 240, code(0x9c, 1): 300, code(0xa4, 2): 540,
              code(0xc2, 1): 60, code(0xa4, 8): 90, code(0x9c, 1, 6): 30, code(0xa4, 0x10): 360}),
            ("Ice Lake", intel(0x6A, scripted.slots_aliases(4)), FRACTIONS | CLEARS | STALLS | {
                code(0xa6, 0x40, 2): 10, code(0x9c, 1, 5): 36, code(0x79, 0x30): 45, code(0xe, 1): 300,
                code(0x56, 1): 30, code(0x56, 1, 1): 20, code(0x79, 4): 100}),
            ("Skylake", intel(0x55, OLDER), SKYLAKE | {0x3c: 300, code(0xd, 1): 15}),
            ("Skylake, alone on its core half of the time", intel(0x55, OLDER, smt=True),
             SKYLAKE | {0x3c: 400, code(0xd, 1): 20, code(0x3c, 1): 10, code(0x3c, 2): 5}),
            ("Gracemont", intel(0xBE, ATOM_ALIASES), ATOM),
            ("Crestmont", intel(0xAF, ATOM_ALIASES), CRESTMONT),
            ("Darkmont", intel(0xDD, ATOM_ALIASES), DARKMONT),
            ("Zen 4", scripted.x86("AuthenticAMD", 25, 0x11) | scripted.core(),
             ZEN | {0x76: 200, code(0x1a0, 1, 6): 30, 0x96: 10}),
        ):
            with self.subTest(title):
                run = scripted.Run(harness.tree(files), "--set", "topdown")
                self.assert_shares(run.row(from_table(counts)), *SHARES)
                self.assertEqual(run.formulas["retiring"].get("model", False), "alone" in title)

    def test_zen_5_is_eight_wide(self):
        run = scripted.Run(harness.tree(scripted.x86("AuthenticAMD", 26, 2) | scripted.core()),
                           "-e", "dummy", "-m", "PipelineL2")
        counts = ZEN | {0: 0, 0x76: 150, code(0x1a0, 1, 8): 15, code(0x9f, 1): 10}
        self.assert_shares(run.row(from_table(counts)), SHARES[0], (5, 7.5, 10, 30))

    def test_a_hybrid_sums_its_core_types(self):
        run = scripted.Run(hybrid(0x97, "cpu_atom"), "--set", "topdown")
        retiring = dict.fromkeys(FRACTIONS, 0) | {0x8000: 1200}
        for big, small, shares in ((FRACTIONS, {}, SHARES), ({}, ATOM, SHARES),
                                   (retiring, ATOM, ((60, 5, 12.5, 22.5), (2.5, 3.75, 7.5, 15)))):
            tables = {"cpu_core": big, "cpu_atom": small}
            self.assert_shares(run.row(lambda pmu, select, _, both=tables: both[pmu].get(select)), *shares)

    def test_each_later_hybrid_has_the_codes_of_its_small_cores(self):
        for title, model, tables in (
            ("Meteor Lake", 0xAA, {"cpu_atom": CRESTMONT}),
            ("Lunar Lake", 0xBD, {"cpu_atom": SKYMONT}),
            ("Arrow Lake H", 0xC5, {"cpu_atom": SKYMONT, "cpu_lowpower": CRESTMONT}),
            ("Panther Lake", 0xCC, {"cpu_atom": DARKMONT}),
        ):
            with self.subTest(title):
                run = scripted.Run(hybrid(model, *tables), "--set", "topdown")
                every = tables | {"cpu_core": FRACTIONS}
                self.assert_shares(run.row(lambda pmu, select, _, of=every: of[pmu].get(select)), *SHARES)

    def test_neoverse(self):
        names = ("cpu_cycles br_mis_pred op_retired op_spec "
                 "stall_slot stall_slot_frontend stall_slot_backend").split()
        for title, midr, width, stalls, shares in (
            ("V1", 0x411fd401, 8, (480, 160, 320), (30, 14, 16, 40)),
            ("N2 r0p3", 0x410fd493, 5, (300, 100, 200), (30, 14, 19, 37)),
            ("N2 r0p0, with its erratum", 0x410fd490, 5, (400, 200, 200), (30, 14, 19, 37)),
            ("another", 0x410fd840, 10, (600, 200, 400), (30, 10, 20, 40)),
        ):
            files = machines.topology(machines.real_cpus()) | scripted.core(
                "armv8_pmuv3_0", {name: f"event={i}" for i, name in enumerate(names)},
                cpus=",".join(map(str, machines.real_cpus())), **{"caps/slots": f"{width:#010x}"})
            files[f"{machines.CPUS}/cpu0/regs/identification/midr_el1"] = f"{midr:#018x}"
            with self.subTest(title):
                run = scripted.Run(harness.tree(files), "--set", "topdown")
                self.assert_shares(run.row(from_table((100, 1, 3, 4, *stalls))), shares)


@harness.needs_root
class Outputs(harness.TestCase):
    def test_the_path_to_the_bottleneck(self):
        run = scripted.Run(sapphire(), "--set", "topdown")
        tree = run.row(from_table(FRACTIONS))["tree"]
        self.assertEqual([name for name, node in tree.items() if node.get("bottleneck")],
                         ["backend-bound", "memory-bound"])
        self.assertEqual([name for name, node in tree.items() if node.get("high")],
                         ["frontend-bound", "fetch-latency", "backend-bound", "memory-bound", "core-bound"])
        text = harness.run("replay", "-", "-f", "text", input=run.log(from_table(FRACTIONS))).stdout
        self.assertRegex(text, r"\nbackend-bound +45\.0 < +100% +The core is waiting.*"
                               r"\n  memory-bound +30\.0 <.*\n  core-bound +15\.0  ")

    def test_a_store_keeps_the_tree(self):
        log = scripted.Run(sapphire(), "--set", "topdown").log(from_table(FRACTIONS))
        store = harness.temp_dir() / "store"
        printed = harness.run("replay", "-", "-f", "json", "--store", store, input=log).stdout
        self.assertIn('"bottleneck"', printed)
        self.assertEqual(harness.run("replay", store, "-f", "json").stdout, printed)

    def test_what_cannot_be_true_is_marked_and_not_clamped(self):
        run = scripted.Run(harness.tree(scripted.x86("AuthenticAMD", 25, 0x11) | scripted.core()),
                           "--set", "topdown")
        counts = from_table(ZEN | {0x76: 200, code(0x1a0, 1, 6): 30, 0x96: 10, code(0xaa, 7): 180})
        tree = run.row(counts)["tree"]
        self.assertEqual((tree["bad-speculation"]["share"], tree["bad-speculation"]["doubt"]), (-5, "range"))
        self.assertEqual((tree["retiring"]["doubt"], tree["heavy-operations"].get("doubt")), ("sum", None))
        self.assertRegex(harness.run("replay", "-", "-f", "text", input=run.log(counts)).stdout,
                         r"\nbad-speculation +-5\.0!")

    def test_an_input_that_started_late_gives_no_share(self):
        frame = json.loads(scripted.Run(sapphire(), "--set", "topdown").log(from_table(FRACTIONS)))
        for count in frame["all"]["counts"].values():
            count.update(enabled_ns=10**9, running_ns=10**9)
        for percent, share in (0, None), (70, None), (99, 30):
            late = frame["all"]["counts"]["topdown-mem-bound"]
            late.update(dict.fromkeys(("delta", "raw", "total"), 360 if percent else 0),
                        enabled_ns=percent * 10**7, running_ns=percent * 10**7)
            done = harness.run("replay", "-", "-f", "json", input=json.dumps(frame) + "\n")
            tree = harness.frames(done.stdout)[0]["all"]["tree"]
            self.assertEqual((tree["backend-bound"]["share"], tree["memory-bound"]["share"]), (45, share))


@harness.needs_root
class Lists(harness.TestCase):
    COUNTS = FRACTIONS | {0: 0, 0x400: 1200, 0x3c: 200, code(0x47, 9): 50,
                          code(0x47, 3, 3): 40, code(0xd1, 0x20): 24}

    def test_intels_format(self):
        root = sapphire(lists.intel())
        run = scripted.Run(root, "--event-list", root / "X/metrics/x_metrics.json", "-e", "dummy",
                           "-m", "TopdownL1,tma_memory_bound,Mem", "-m", "topdownl4,dram_bound")
        self.assertIn("group Mem leaves out metric 'Far_Bound': unknown event", " ".join(run.frame["notes"]))
        self.assertEqual({name: (node["share"], node.get("bottleneck"), node.get("doubt"))
                          for name, node in run.row(from_table(self.COUNTS))["tree"].items()},
                         {"Backend_Bound": (45, True, None), "Memory_Bound": (30, True, None),
                          "L1_Bound": (0, None, "clamped"), "DRAM_Bound": (25, True, None),
                          "Slow_Loads": (30, True, None)})
        self.assertEqual([name for name, formula in run.formulas.items() if formula.get("model")],
                         ["Slow_Loads"])
        self.assertEqual((run.formulas["DRAM_Bound"]["locate"], run.formulas["Slow_Loads"]["meaning"]),
                         ("LOADS.L3_MISS:P", "About Slow_Loads"))
        done = harness.run("encode", "--event-list", root / "X/metrics/x_metrics.json",
                           "-m", "Lost", root=root, status=2)
        self.assertIn("nothing of group 'Lost'", done.stderr)

    def test_perfs_format(self):
        root = sapphire({"list.json": lists.perf()})
        args = "--event-list", root / "list.json", "-e", "dummy"
        run = scripted.Run(root, *args, "-m", "TopdownL1,TopdownL2,TopdownL3")
        self.assertEqual({name: (node["share"], node.get("high"))
                          for name, node in run.row(from_table(self.COUNTS))["tree"].items()},
                         {"tma_backend_bound": (45, True), "tma_memory_bound": (30, None),
                          "tma_dram_bound": (5, None)})
        self.assertLessEqual({"parent": "tma_memory_bound", "model": True,
                              "locate": "LOADS.L3_MISS:P"}.items(),
                             run.formulas["tma_dram_bound"].items())
        self.assertIn("Other", harness.run("list", "--names", "groups", *args[:2], root=root).stdout.split())
        self.assertIn("--define EVENT:R=",
                      harness.run("encode", *args, "-m", "Other", root=root, status=2).stderr)
        given = scripted.Run(root, *args, "-m", "Other", "--define", "STALLS.L3:R=3")
        self.assertEqual(given.row(from_table(self.COUNTS))["metrics"], {"stalls": 150})

    def test_doctor_says_where_the_file_is(self):
        said = " ".join(harness.run("doctor", root=sapphire()).stdout.split())
        self.assertRegex(said, "levels 1 and 2 are built in.*github.com/intel/perfmon.*GenuineIntel-6-8F")


@harness.needs_root
class Screen(screens.TestCase):
    def test_only_open_nodes_are_counted(self):
        root, log = sapphire(lists.intel()), harness.temp_dir() / "log"
        terminal = self.monitor("-e", "cs", "--event-list", root / "X/metrics/x_metrics.json", "--log", log,
                                "--engine", "none", root=root)

        def counted(*wanted):
            def names():
                return {event["name"] for event in json.loads(log.read_text().split("\n")[-2])["events"]}

            harness.wait_until(lambda: names() == {"cs", *wanted}, lambda: f"{wanted}, not {names()}")

        level_1 = [f"topdown-{name}" for name in scripted.FRACTIONS[:4]]
        terminal.keys("T")
        terminal.wait_for(screens.matches(r"\+ backend-bound +2\d\.\d%"))
        counted(*level_1)
        terminal.keys("End", "Enter")
        terminal.wait_for(screens.matches(r"^> +\+ memory-bound +2\d\.\d%"))
        counted(*level_1, "topdown-mem-bound")
        terminal.keys("Enter")
        terminal.wait_for(screens.matches(r"dram-bound +\d+\.\d%.*\n +far-bound +\? +Not counted"))
        counted(*level_1, "topdown-mem-bound", "STALLS.L3", "cpu/STALLS.L1,cmask=0x3/",
                "CPU_CLK_UNHALTED.THREAD")
        terminal.keys("Left")
        counted(*level_1, "topdown-mem-bound")
        terminal.keys("Escape")
        counted()

    def test_a_machine_without_it_says_why(self):
        terminal = self.monitor("-e", "cs", root=harness.tree(machines.topology(machines.real_cpus())))
        terminal.keys("T")
        terminal.wait_for(lambda screen: "set 'topdown' needs" in screen and "ctx-sw" in screen)

    def test_a_replay_shows_what_was_counted(self):
        run = scripted.Run(sapphire(), "--set", "topdown")
        log = harness.tree({"log": run.log(from_table(FRACTIONS))}) / "log"
        terminal = self.tmux("replay", log)
        terminal.wait_for("retire%")
        terminal.keys("T")
        terminal.wait_for(screens.matches(r"bottleneck: memory-bound(.*\n)+> +memory-bound +30\.0% <"))
        terminal.keys("Left")
        terminal.wait_for(screens.matches(r"^>\+ backend-bound +45\.0% <"))
