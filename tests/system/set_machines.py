"""Described machines for the sets that need special hardware, as COUNTERTOP_ROOT trees."""

import os
import pathlib

import harness

PMUS = "sys/bus/event_source/devices"
CPUS = "sys/devices/system/cpu"
SOFTWARE, PAGE_FAULTS, CONTEXT_SWITCHES, DUMMY = 1, 2, 3, 9
BOXES = (0, 1, 3, 10)


def pmu(name, number, formats, events=(), **files):
    described = {"type": number, **files}
    described |= {f"format/{term}": bits for term, bits in formats.items()}
    described |= {f"events/{event}": terms for event, terms in dict(events).items()}
    return {f"{PMUS}/{name}/{file}": text for file, text in described.items()}


def topology(packages):
    """`packages` gives each CPU's package."""
    everything = ",".join(map(str, packages))
    files = {f"{CPUS}/{name}": everything for name in ("online", "present", "possible")}
    for cpu, package in packages.items():
        files[f"{CPUS}/cpu{cpu}/topology/physical_package_id"] = package
        files[f"{CPUS}/cpu{cpu}/topology/thread_siblings_list"] = cpu
    return files


def real_cpus():
    """This machine's online CPUs, all in one package."""
    ranges = pathlib.Path("/", CPUS, "online").read_text().strip().split(",")
    bounds = [list(map(int, part.split("-"))) for part in ranges]
    return {cpu: 0 for bound in bounds for cpu in range(bound[0], bound[-1] + 1)}


def x86(vendor, family, model, packages=None):
    cpuinfo = (f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
               f"model\t\t: {model}\nstepping\t: 4\n")
    return {"proc/cpuinfo": cpuinfo} | topology(packages or {0: 0, 1: 0, 2: 1, 3: 1})


def xeon(model):
    """Two sockets of two CPUs, with gaps in the box numbers."""
    umask = {0x55: "config:8-15", 0x6A: "config:8-15,32-57", 0x6C: "config:8-15,32-57"}
    formats = {"event": "config:0-7", "umask": umask.get(model, "config:8-15,32-63"),
               "thresh": "config:24-31", "tid_en": "config:19" if model in umask else "config:16"}
    files = x86("GenuineIntel", 6, model)
    files |= pmu("cpu", 4, {"event": "config:0-7", "umask": "config:8-15"})
    for box in BOXES:
        files |= pmu(f"uncore_cha_{box}", 20 + box, formats, cpumask="0,2")
    return harness.tree(files)


def software_xeon():
    """Every CHA event is cpu-clock, local misses are task-clock, and remote ones page faults."""
    ignored = {"event": "config2:0-7", "thresh": "config2:8-15", "tid_en": "config1:63"}
    files = x86("GenuineIntel", 6, 0x8F, real_cpus())
    files |= pmu("cpu", SOFTWARE, ignored | {"umask": "config:0-7"})
    for box in BOXES:
        files |= pmu(f"uncore_cha_{box}", SOFTWARE, ignored | {"umask": "config1:0-39"},
                     cpumask=min(os.sched_getaffinity(0)))
    return harness.tree(files)


CPUM_CF = {"PRNG_FUNCTIONS": 64, "SHA_FUNCTIONS": 68, "DEA_FUNCTIONS": 72, "AES_FUNCTIONS": 76}
ECC = {"ECC_FUNCTION_COUNT": 80}


def pai_counters(last):
    """Numbered as the kernel's are, and named like them as far as the set's patterns look."""
    def name(number):
        if number in (155, 156):
            return f"IBM_RESERVED_{number}"
        return f"PCKMO_{number}" if 144 <= number <= 154 or number >= 169 else f"KM_{number}"

    return {"CRYPTO_ALL": 0x1000} | {name(n): 0x1000 + n for n in range(1, last + 1)}


def mainframe(cpum_cf=None, pai=None, authorization=0x2f, software=False):
    def counters(name, number, events):
        terms = {event: f"event={config:#06x}" for event, config in events.items()}
        return pmu(name, SOFTWARE if software else number, {"event": "config:0-63"}, terms)

    files = topology(real_cpus() if software else {0: 0, 1: 0})
    files["proc/cpuinfo"] = ("vendor_id       : IBM/S390\n"
                             "processor 0: version = 00,  identification = 0,  machine = 3931\n")
    files["proc/service_levels"] = "VM: z/VM Version 7 Release 3.0\n"
    if cpum_cf:
        files |= counters("cpum_cf", 8, cpum_cf)
        files["proc/service_levels"] += \
            f"CPU-MF: Counter facility: version=3.7 authorization={authorization:04x}\n"
    if pai:
        files |= counters("pai_crypto", 10, pai)
    return harness.tree(files)


def encode(*args, **options):
    """What `encode` prints, as lists by event name, and its warnings."""
    done = harness.run("encode", *args, **options)
    events = {}
    for line in harness.frames(done.stdout):
        events.setdefault(line["name"], []).append(line)
    return events, done.stderr


def configs(events):
    """Each event's config, which must be the same on all of its PMUs."""
    found = {name: {int(line["config"], 16) for line in lines} for name, lines in events.items()}
    return {name: values.pop() if len(values) == 1 else values for name, values in found.items()}
