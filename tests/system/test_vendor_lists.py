"""The vendors' real files, on described machines. VERBOSE=1 prints the counts in docs/accuracy.md."""

import collections
import functools
import json
import os
import re
import sys

import harness

PERFMON = harness.SHARED_DATA / "intel-perfmon"
LINUX = harness.SHARED_DATA / "linux-pmu-events"

# Each machine has one box for every unit that its files name.
CORE = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
        "cmask": "config:24-31", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15",
        "frontend": "config1:0-23"}
BOX = {"event": "config:0-7", "umask": "config:8-15"}
SPR_BOX = BOX | {"umask": "config:8-15,32-55"}


def boxes(names, formats):
    return {f"uncore_{name}_0": formats for name in names.split()}


def x86(vendor, family, model, stepping):
    return (f"processor : 0\nvendor_id : {vendor}\ncpu family : {family}\nmodel : {model}\n"
            f"stepping : {stepping}\n")


Machine = collections.namedtuple("Machine", "cpuinfo pmus top files libpfm")
MACHINES = {
    "Skylake-SP": Machine(
        x86("GenuineIntel", 6, 0x55, 4),
        {"cpu": CORE | {"any": "config:21"}} | boxes("cha imc irp m2m m3upi", BOX)
        | boxes("upi", {"event": "config:0-7", "umask": "config:8-15,32-43,45-55"})
        | boxes("iio", BOX | {"ch_mask": "config:36-43", "fc_mask": "config:44-46"}),
        PERFMON, "SKX/**/*.json", "skx"),
    "Sapphire Rapids": Machine(
        x86("GenuineIntel", 6, 0x8f, 8),
        {"cpu": CORE} | boxes("cha", BOX | {"umask": "config:8-15,32-63"})
        | boxes("imc irp m2m m2pcie m3upi upi pcu mdf m2hbm hbm cxlcm cxldp ubox", SPR_BOX)
        | boxes("iio", BOX | {"ch_mask": "config:36-47", "fc_mask": "config:48-50"}),
        PERFMON, "SPR/**/*.json", "spr"),
    "Alder Lake": Machine(
        x86("GenuineIntel", 6, 0x97, 2),
        {"cpu_core": CORE, "cpu_atom": CORE} | boxes("arb imc clock", BOX),
        PERFMON, "ADL/**/*.json", None),
    "Zen 4": Machine(
        x86("AuthenticAMD", 25, 0x11, 1),
        {"cpu": CORE | {"event": "config:0-7,32-35"},
         "amd_df": {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"},
         "amd_l3": BOX | {"enallslices": "config:46", "enallcores": "config:47",
                          "sliceid": "config:48-50", "threadmask": "config:56-57"},
         "amd_umc_0": {"event": "config:0-7", "rdwrmask": "config:8-9"}},
        LINUX, "x86/amdzen4/*.json", "amd64_fam19h_zen4"),
    "z16": Machine(
        "vendor_id : IBM/S390\nprocessor 0: version = 00,  identification = 1,  machine = 3931\n",
        {name: {"event": "config:0-63"} for name in ("cpum_cf", "pai_crypto", "pai_ext")},
        LINUX, "s390/cf_z16/*.json", None),
}

NEEDS_A_TERM = {"OFFCORE_RESPONSE"}
REFUSALS = {"free-running": "free-running counter", "too wide": "umask=0x[0-9a-f]+ is too big"}


# Where libpfm4 4.13 and the vendor's list differ; docs/events.md says how.
EQUIVALENT = {"UOPS_RETIRED.STALL_CYCLES", "UOPS_RETIRED.TOTAL_CYCLES"}
ASK_LIBPFM = """
import ctypes, json, struct, sys
library, known = ctypes.CDLL("libpfm.so.4"), {}
library.pfm_initialize()
for name in sys.argv[1:]:
    attr = ctypes.create_string_buffer(256)
    request = ctypes.create_string_buffer(struct.pack("PPN4i", ctypes.addressof(attr), *[0] * 6))
    if library.pfm_get_os_event_encoding(name.encode(), 9, 2, request) == 0:
        known[name] = [hex(word) for word in struct.unpack_from("8xQ40xQ", attr)]
print(json.dumps(known))
"""


def describe(machine):
    files = {"proc/cpuinfo": machine.cpuinfo, "sys/devices/system/cpu/online": "0-1",
             "sys/devices/system/cpu/present": "0-1", "sys/devices/system/cpu/possible": "0-1",
             "sys/kernel/tracing": None, "sys/bus/event_source/devices/msr/type": 9,
             "sys/bus/event_source/devices/msr/events/tsc": "config=0"}
    for index, (name, formats) in enumerate(machine.pmus.items()):
        pmu = f"sys/bus/event_source/devices/{name}"
        files[f"{pmu}/type"] = 10 + index if index else 4
        files |= {f"{pmu}/format/{term}": bits for term, bits in formats.items()}
        if name.startswith("cpu_"):
            files[f"{pmu}/cpus"] = index
        elif name.startswith(("uncore", "amd")):
            files[f"{pmu}/cpumask"] = 0
    return harness.tree(files)


def entries(machine, key):
    for path in sorted(machine.top.glob(machine.files)):
        document = json.loads(path.read_text())
        for entry in document.get("Events", []) if isinstance(document, dict) else document:
            if key in entry:
                yield entry | {"file": path.name}


@functools.cache
def encode_all(title):
    """({name: [encoding]}, {name: why it has none})"""
    machine, names = MACHINES[title], event_names(MACHINES[title])
    root, encodings, refusals = describe(machine), collections.defaultdict(list), {}
    for start in range(0, len(names), 1000):
        done = harness.run("encode", "--event-list", machine.top,
                           "-e", ",".join(names[start:start + 1000]), root=root)
        for row in harness.frames(done.stdout):
            encodings[row["name"]].append(row)
        refusals |= dict(re.findall(r"(\S+) is unsupported: (.*)", done.stderr))
    return dict(encodings), refusals


def event_names(machine):
    return sorted({entry["EventName"] for entry in entries(machine, "EventName")} - NEEDS_A_TERM)


def register_image(entry):
    """An Intel core event as the manual lays out its register, and the extra one."""
    def field(key):
        return int(entry.get(key, "0").split(",")[0], 0)

    config = (field("EventCode") | field("UMask") << 8 | field("EdgeDetect") << 18
              | field("AnyThread") << 21 | field("Invert") << 23 | field("CounterMask") << 24)
    return hex(config), hex(field("MSRValue"))


def report(*words):
    if os.environ.get("VERBOSE"):
        print(*words)


@harness.needs_shared_data("intel-perfmon")
class VendorLists(harness.TestCase):
    def test_every_event_encodes_or_is_refused_with_a_reason(self):
        for title, machine in MACHINES.items():
            with self.subTest(title):
                names = event_names(machine)
                encodings, refusals = encode_all(title)
                self.assertEqual(sorted([*encodings, *refusals]), names)
                kinds = collections.Counter(
                    next((kind for kind, text in REFUSALS.items() if re.search(text, why)), why)
                    for why in refusals.values())
                report(title, len(names), "names,", len(encodings), "encode; refused:", dict(kinds))
                self.assertLessEqual(set(kinds), set(REFUSALS))
                self.assertGreater(len(encodings), 0.9 * len(names))

    def test_intel_core_events_follow_the_register_layout(self):
        for title in "Skylake-SP", "Sapphire Rapids", "Alder Lake":
            machine = MACHINES[title]
            encodings, _ = encode_all(title)
            for entry in entries(machine, "EventName"):
                name = entry["EventName"]
                if "Unit" in entry or "Fixed" in entry["Counter"] or name in NEEDS_A_TERM:
                    continue
                pmu = {"gracemont": "cpu_atom", "goldencove": "cpu_core"}.get(
                    entry["file"].split("_")[1], "cpu")
                found = [(row["config"], row["config1"]) for row in encodings[name]
                         if row["pmu"] == pmu]
                self.assertEqual(found, [register_image(entry)], name)

    def test_known_encodings(self):
        for title, name, pmu, config, config1 in (
            ("Skylake-SP", "CPU_CLK_UNHALTED.THREAD_ANY", "cpu", 0x20003c, 0),
            ("Skylake-SP", "UNC_CHA_TOR_INSERTS.IA_MISS_DRD", "uncore_cha_0", 0x2135, 0x40433 << 32),
            ("Sapphire Rapids", "UNC_CHA_TOR_OCCUPANCY.IA_MISS_DRD_LOCAL", "uncore_cha_0",
             0xc816fe00000136, 0),
            ("Sapphire Rapids", "UNC_IIO_DATA_REQ_OF_CPU.MEM_READ.PART0", "uncore_iio_0",
             0x7001000000483, 0),
            ("Alder Lake", "UNC_CLOCK.SOCKET", "uncore_clock_0", 0xff, 0),
            ("Zen 4", "ic_tag_hit_miss.instruction_cache_miss", "cpu", 0x10000188e, 0),
            ("Zen 4", "l3_xi_sampled_latency.all", "amd_l3", 0x303c00000003fac, 0),
            ("z16", "AES_FUNCTIONS", "cpum_cf", 76, 0),
            ("z16", "KM_AES_256", "pai_crypto", 0x1009, 0),
        ):
            (row,) = encode_all(title)[0][name]
            self.assertEqual((row["pmu"], row["config"], row["config1"]),
                             (pmu, hex(config), hex(config1)), name)

    def test_every_metric_parses_and_finds_its_events(self):
        for title, machine in MACHINES.items():
            names = sorted({entry["MetricName"] for entry in entries(machine, "MetricExpr")})
            options = dict(root=describe(machine))
            listed = harness.run("list", "--names", "metrics", "--event-list", machine.top, **options)
            self.assertLessEqual(set(names), set(listed.stdout.split()))
            done = harness.run("encode", "--event-list", machine.top, "-e", "dummy", "--define",
                               "SYSTEM_TSC_FREQ=2e9", *(f"-m{name}" for name in names), **options)
            self.assertNotIn("unsupported", done.stderr)
            self.assertEqual(len(harness.frames(done.stdout)) > 1, bool(names))
            report(title, len(names), "metrics")

    @harness.needs_libpfm
    def test_libpfm_names_encode_alike(self):
        for title, machine in MACHINES.items():
            if not machine.libpfm or os.uname().machine != "x86_64":
                continue
            env = {"LIBPFM_FORCE_PMU": machine.libpfm}
            listed = {name: [rows[0]["config"], rows[0]["config1"]]
                      for name, rows in encode_all(title)[0].items()
                      if rows[0]["pmu"] == "cpu"}
            theirs = json.loads(harness.run("-c", ASK_LIBPFM, *listed, program=sys.executable,
                                            env=env).stdout)
            done = harness.run("encode", "-e", ",".join(theirs), root=describe(machine), env=env)
            ours = {row["name"]: [row["config"], row["config1"]]
                    for row in harness.frames(done.stdout)}
            differing = {name for name in theirs if theirs[name] != listed[name]}
            report(title, len(listed), "core events,", len(theirs), "in libpfm4; differ:", differing)
            self.assertLess(len(differing), 0.05 * len(theirs))
            self.assertLessEqual({name for name in theirs if ours[name] != listed[name]}, EQUIVALENT)
