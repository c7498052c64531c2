"""Where vendors' lists and the kernel's drivers disagree, on described machines."""

import json

import harness
import set_machines as machines

BOX = {"event": "config:0-7", "umask": "config:8-15"}


def encode(entries, boxes, *args, **options):
    files = machines.x86("GenuineIntel", 6, 0x8F) | machines.pmu("cpu", 4, BOX)
    for index, (name, formats) in enumerate(boxes.items()):
        files |= machines.pmu(f"uncore_{name}", 20 + index, BOX | formats, cpumask=0)
    root = harness.tree(files | {"list.json": json.dumps(entries)})
    return machines.encode("--event-list", f"{root}/list.json", *args, root=root, **options)


class Units(harness.TestCase):
    def test_each_unit_finds_the_drivers_name(self):
        for generation, unit, name, present, wanted in (
            ("Haswell-EP", "CBO", "E", "cbox_0 cbox_1 sbox_0", "cbox_0 cbox_1"),
            ("Diamond Rapids", "CBOX", "E", "cbo_0 sbo_0", "cbo_0"),
            ("Diamond Rapids", "SBO", "E", "cbo_0 sbo_0", "sbo_0"),
            ("Meteor Lake", "HAC_CBO", "E", "cbox_0 hac_cbox_0", "hac_cbox_0"),
            ("Knights Landing", "iMC_DCLK", "E", "imc_0 imc_uclk_0", "imc_0"),
            ("Sapphire Rapids", "MDF", "E", "mdf_0", "mdf_0"),
            ("Granite Rapids", "MDF", "E", "mdf_sbo_0", "mdf_sbo_0"),
            ("Sapphire Rapids", "MCHBM", "E", "hbm_0 imc_0", "hbm_0"),
            ("Linux 6.1", "CXLCM", "E", "type_12_0 type_13_0", "type_12_0"),
            ("Skylake", "NCU", "UNC_CLOCK.SOCKET", "cbox_0 cbox_1 arb", "cbox_0"),
            ("Alder Lake", "CLOCK", "UNC_CLOCK.SOCKET", "cbox_0 clock", "clock"),
            ("Meteor Lake", "CLOCK", "UNC_CLOCK.SOCKET", "cbox_0 cncu sncu", "cncu"),
            ("Lunar Lake", "SANTA", "UNC_CLOCK.SOCKET", "cbox_0 sncu", "sncu"),
        ):
            with self.subTest(generation, unit=unit):
                events, _ = encode([{"EventName": name, "Unit": unit, "EventCode": "1"}],
                                   dict.fromkeys(present.split(), {}), "-e", name)
                self.assertEqual([row["pmu"][len("uncore_"):] for row in events[name]], wanted.split())

    def test_a_unit_mask_that_holds_other_fields(self):
        entries = [{"EventName": "IO", "Unit": "IIO", "EventCode": "0xc0", "UMask": "0x7001004",
                    "PortMask": "0x0001", "FCMask": "0x07"},
                   {"EventName": "CXL", "Unit": "CXLCM", "EventCode": "0x41", "UMask": "0xf10"}]
        boxes = {"iio_0": {"ch_mask": "config:36-47", "fc_mask": "config:48-50"},
                 "cxlcm_0": {"port_en": "config:32-35"}}
        self.assertEqual(machines.configs(encode(entries, boxes, "-e", "IO,CXL")[0]),
                         {"IO": 0x70010000004c0, "CXL": 0xf00001041})


class Filters(harness.TestCase):
    def test_a_required_filter_is_asked_for_only_where_the_pmu_has_it(self):
        terms = {"filter_state": "config1:17-23", "filter_opc": "config1:52-60",
                 "filter_loc": "config1:33", "filter_rem": "config1:32"}
        for name, term, given in (("UNC_C_LLC_LOOKUP.ANY", "filter_state", "filter_state=1"),
                                  ("UNC_C_TOR_INSERTS.MISS_OPCODE", "filter_opc", "filter_opc=0x182"),
                                  ("UNC_CHA_TOR_INSERTS.IA", "filter_loc", "config1=0x100000000")):
            entries = [{"EventName": name, "Unit": "CBO", "EventCode": "0x34", "UMask": "0x11"}]
            _, said = encode(entries, {"cbox_0": terms}, "-e", name, status=1)
            self.assertIn(f"write NAME/{term}=NUMBER/", said)
            self.assertTrue(encode(entries, {"cbox_0": terms}, "-e", f"{name}/{given}/")[0])
            self.assertIn(name, encode(entries, {"cbox_0": {}}, "-e", name)[0])


class Numbers(harness.TestCase):
    def test_type_and_config(self):
        events, said = encode([{"EventName": "E"}], {"imc_0": {}}, "-e", "1:3,4:0xc0:u,0:1,20:4,99:1")
        self.assertEqual({name: (row["pmu"], row["type"], row["config"], row["exclude_kernel"])
                          for name, (row,) in events.items()},
                         {"1:3": ("software", 1, "0x3", False), "4:0xc0:u": ("cpu", 4, "0xc0", True),
                          "0:1": ("cpu", 0, "0x1", False), "20:4": ("uncore_imc_0", 20, "0x4", False)})
        self.assertIn("99:1 is unsupported: this machine has no PMU of that type", said)


class CpuTerm(harness.TestCase):
    def test_it_names_cpus_ranges_and_pmus(self):
        root = harness.tree(machines.x86("GenuineIntel", 6, 0x97)
                            | machines.pmu("msr", 9, BOX, {"tsc": "event=0"})
                            | machines.pmu("cpu_core", 4, BOX, cpus="0-1")
                            | machines.pmu("cpu_atom", 10, BOX, cpus="2-3"))
        events, said = machines.encode("-e", "cs/cpu=0-1,cpu=3/,cycles/cpu=3/,cpu_core/cycles,cpu=2/",
                                       "-m", r"t=msr@tsc\,cpu\=cpu_atom@", root=root)
        self.assertEqual({name: [(row["pmu"], row["cpus"]) for row in rows] for name, rows in events.items()},
                         {"cs/cpu=0-1,cpu=3/": [("software", [0, 1, 3])],
                          "cycles/cpu=3/": [("cpu_atom", [3])],
                          "msr/tsc,cpu=cpu_atom/": [("msr", [2, 3])]})
        self.assertIn("on none of those CPUs", said)
        self.assertIn("takes a CPU, a range or a PMU",
                      machines.encode("-e", "cs/cpu=big/", root=root, status=2)[1])

    @harness.needs_bpf
    def test_it_counts_only_there(self):
        here, there = sorted(machines.real_cpus())[:2]
        events = f"faults,faults/cpu={here},name=here/,faults/cpu={there},name=there/"
        for engine in "bpf", "tasks":
            done = harness.run("-c", here, harness.BINARY, "-f", "json", "-d", "60", "--engine", engine,
                               "-e", events, "--", "true", program="taskset")
            counts = harness.frames(done.stdout)[-1]["all"]["counts"]
            totals = [counts.get(name, {}).get("total") for name in ("here", "there")]
            self.assertEqual(totals,
                             [counts["faults"]["total"], 0] if engine == "bpf" else [None, None], engine)
