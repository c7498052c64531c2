"""--set memory-tiers on described servers."""

import os
import time

import harness
import set_machines as machines

SET = ("--set", "memory-tiers")
SKYLAKE = {"occupancy": 0x2136, "busy": 0x0100211f, "inserts": 0x2135}
LOCAL = {"occupancy": 0x00c816fe00000136, "busy": 0x00c816fe0100011f, "inserts": 0x00c816fe00000135}
REMOTE = {"occupancy": 0x00c8177e00000136, "busy": 0x00c8177e0100011f,
          "inserts": 0x00c8177e00000135}
BOX_MAP = """
[set]
include = memory-tiers

[box-map]
cpu 0 = uncore_cha_3/tid_en=1,config1=0x20/
cpu 1 = uncore_cha_10/tid_en=1,config1=0x08/
cpu 2 = uncore_cha_3/tid_en=1,config1=0x10/
"""


def own_set(text):
    return harness.tree({"measured.ini": text}) / "measured.ini"


class Encodings(harness.TestCase):
    def test_each_model(self):
        for model, local, remote, clocks in ((0x55, SKYLAKE, SKYLAKE, 0), (0x6A, LOCAL, REMOTE, 0),
                                             (0x6C, LOCAL, REMOTE, 0), (0x8F, LOCAL, REMOTE, 1),
                                             (0xCF, LOCAL, REMOTE, 1)):
            with self.subTest(model=hex(model)):
                events, warnings = machines.encode(*SET, root=machines.xeon(model))
                want = {"local-misses": 0x01d3, "remote-misses": 0x02d3}
                for tier, counters, opcode in (("local", local, 0x4043200000000),
                                               ("remote", remote, 0x4043100000000)):
                    want |= {f"{tier}-{name}": config for name, config in counters.items()}
                    want[f"{tier}-clocks"] = clocks
                    self.check_tier(events, tier, opcode if model == 0x55 else 0)
                self.assertEqual(machines.configs(events), want)
                self.assertNotEqual(events["local-busy"][0]["group"],
                                    events["remote-busy"][0]["group"])
                self.assertEqual(warnings, "")

    def check_tier(self, events, tier, config1):
        group = events[f"{tier}-occupancy"][0]["group"]
        self.assertNotEqual(group, 0)
        for counter in "occupancy", "busy", "inserts", "clocks":
            self.assertEqual(
                [(line["pmu"], line["type"], line["group"], line["cpus"], int(line["config1"], 16))
                 for line in events[f"{tier}-{counter}"]],
                [(f"uncore_cha_{box}", 20 + box, group, [0, 2], 0 if counter == "clocks" else config1)
                 for box in machines.BOXES])

    def test_cpus_select_whole_sockets(self):
        events, warnings = machines.encode(*SET, "-C", "3", root=machines.xeon(0x8F))
        self.assertEqual([line["cpus"] for line in events["local-occupancy"]], [[2]] * 4)
        self.assertEqual(events["local-misses"][0]["cpus"], [2, 3])
        self.assertIn("whole sockets: CPUs 2-3", warnings)

    def test_a_box_map_follows_the_chosen_cores(self):
        for model, base, opcode, enable in ((0x55, SKYLAKE, 0x4043200000000, 1 << 19),
                                            (0x8F, LOCAL, 0, 1 << 16)):
            events, _ = machines.encode("--set", own_set(BOX_MAP), "-C", "0,2",
                                        root=machines.xeon(model))
            self.assertEqual(
                [(line["pmu"], line["cpus"], int(line["config"], 16), int(line["config1"], 16))
                 for line in events["local-occupancy"]],
                [("uncore_cha_3", [0], base["occupancy"] | enable, opcode | 0x20),
                 ("uncore_cha_3", [2], base["occupancy"] | enable, opcode | 0x10)])
            self.assertEqual([line["config1"] for line in events["local-clocks"]], ["0x0"] * 2)
            self.assertEqual(events["local-misses"][0]["cpus"], [0, 2])

    def test_a_box_map_is_idle_without_chosen_cpus(self):
        root = machines.xeon(0x8F)
        self.assertEqual(machines.encode("--set", own_set(BOX_MAP), root=root),
                         machines.encode(*SET, root=root))

    def test_a_box_map_that_cannot_serve_is_refused(self):
        for text, cpus, message in ((BOX_MAP, "3", "has no CPU 3"),
                                    (BOX_MAP.replace("cha_10", "cha_3"), "0,1", "different filters"),
                                    (BOX_MAP.replace("cha_10", "cha"), "1", ".ini:7: ")):
            done = harness.run("encode", "--set", own_set(text), "-C", cpus, status=2,
                               root=machines.xeon(0x8F))
            self.assertIn(message, done.stderr)

    def test_other_machines_are_told_in_one_line(self):
        no_boxes = harness.tree(machines.x86("GenuineIntel", 6, 0x8F))
        for root in machines.xeon(0xAD), no_boxes, machines.mainframe(machines.CPUM_CF):
            done = harness.run(*SET, "-n", "1", status=1, root=root)
            self.assertRegex(done.stderr, r"\Acountertop: set 'memory-tiers' needs .*Skylake.*\n\Z")


@harness.needs_root
class Counting(harness.TestCase):
    def count(self, *args, boxes):
        """One frame, in which so many boxes have each counted the nanoseconds of a sleep."""
        sleep_ns, root = 300_000_000, machines.software_xeon()
        started_ns = time.monotonic_ns()
        done = harness.run(*args, "-f", "json", "-d", 3600, "-a", "--", "sleep", sleep_ns / 1e9, root=root)
        run_ns = time.monotonic_ns() - started_ns
        (frame,) = harness.frames(done.stdout)
        for name, count in frame["sockets"][0]["counts"].items():
            self.assertTrue(sleep_ns <= count["raw"] / boxes <= run_ns, f"{name}: {count} in {run_ns} ns")
        return frame

    def test_the_set_runs_on_boxes_that_count_nanoseconds(self):
        frame = self.count(*SET, "--define", "k=10", boxes=len(machines.BOXES))
        metrics, counts = frame["sockets"][0]["metrics"], frame["sockets"][0]["counts"]
        for tier in "local", "remote":
            occupancy, busy, inserts, clocks = (counts[f"{tier}-{name}"]["delta"]
                                                for name in ("occupancy", "busy", "inserts", "clocks"))
            tick_ns = counts[f"{tier}-clocks"]["enabled_ns"] / clocks
            self.assertAlmostEqual(metrics[f"{tier}-mlp"], occupancy / busy, 9)
            self.assertAlmostEqual(metrics[f"{tier}-latency"], occupancy / inserts * tick_ns, 9)
            self.assertAlmostEqual(metrics[f"{tier}-bandwidth"] * frame["interval"] / inserts, 64, 6)

        for cpu in frame["cpus"]:
            stalls = 10 * cpu["counts"]["local-misses"]["delta"] / metrics["local-mlp"]
            self.assertAlmostEqual(cpu["metrics"]["local-stalls"] * frame["interval"] / stalls, 1, 6)
            self.assertIsNone(cpu["metrics"]["local-mlp"])

    def test_a_window_that_ran_too_briefly_has_no_value(self):
        text = (harness.SOURCE / "share/sets/memory-tiers.ini").read_text()
        patient = own_set(text.replace("least-running-ms = 1", "least-running-ms = 3600000", 4))
        done = harness.run("--set", patient, "-f", "json", "-d", "0.05", "-n", "1",
                           root=machines.software_xeon())
        (frame,) = harness.frames(done.stdout)
        for row in frame["all"], frame["sockets"][0]:
            for name in "mlp", "latency", "bandwidth":
                self.assertIsNone(row["metrics"][f"local-{name}"])
                self.assertGreater(row["metrics"][f"remote-{name}"], 0)
        self.assertIsNone(frame["cpus"][0]["metrics"]["local-stalls"])

    def test_a_mapped_box_stands_for_all_in_the_bandwidth(self):
        cpu = min(os.sched_getaffinity(0))
        mapped = own_set(f"[set]\ninclude = memory-tiers\n"
                         f"[box-map]\ncpu {cpu} = uncore_cha_3/tid_en=1/\n")
        frame = self.count("--set", mapped, "-C", cpu, boxes=1)
        inserts = frame["all"]["counts"]["local-inserts"]["delta"]
        self.assertAlmostEqual(frame["all"]["metrics"]["local-bandwidth"] * frame["interval"] / inserts,
                               64 * len(machines.BOXES), 6)
        self.assertIn("local-bandwidth", [m["name"] for m in frame["formulas"] if m.get("model")])
