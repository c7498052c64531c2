"""Every perf_event_paranoid level, as root and as nobody: numbers, or a cause whose fix works."""

import re

import counting
import guest
import harness

LEVELS = range(-1, 4)
RUN = "/job/countertop -f json -n 2 -d 0.1 -e cycles,faults,cs"

SCRIPT = f"""
su nobody -c 'exec /job/workloads/thread_storm 200' &
for level in {" ".join(map(str, LEVELS))}; do
    echo $level > /proc/sys/kernel/perf_event_paranoid
    echo "== root $level"; {RUN}
    echo "== root tasks $level"; {RUN} --engine tasks
    echo "== nobody $level"; su nobody -c '{RUN}'
done
echo "== perfmon 3"; with_capabilities 38,39 {RUN}
echo "== sys_admin 3"; with_capabilities 21 {RUN}
echo 2 > /proc/sys/kernel/perf_event_paranoid
echo "== perfmon 2"; with_capabilities 38 {RUN}
echo "== bpf 2"; with_capabilities 38,39 {RUN}
"""


@counting.once
def sections():
    return guest.sections(guest.run(SCRIPT))


def last_frame(name):
    return guest.frames(sections()[name])[-1]


def states(frame):
    return {event["name"]: event["state"] + ":u" * event.get("user_only", False)
            for event in frame["events"]}


ALL_ENABLED = dict.fromkeys(("cycles", "faults", "cs"), "enabled")


class Paranoid(harness.TestCase):
    def test_root_counts_everything_at_every_level(self):
        for level in LEVELS:
            for name, engine in (f"root {level}", "bpf"), (f"root tasks {level}", "tasks"):
                frame = last_frame(name)
                self.assertEqual((frame["engine"], states(frame)), (engine, ALL_ENABLED))
                for event in "cycles", "cs":
                    self.assertGreater(counting.total([frame], event), 0, (name, event, frame))

    def test_a_user_gets_what_the_level_allows(self):
        expected = {
            -1: ("tasks", ALL_ENABLED, True),
            0: ("tasks", ALL_ENABLED, True),
            1: ("tasks", ALL_ENABLED, False),
            2: ("tasks", {"cycles": "enabled:u", "faults": "enabled:u", "cs": "enabled"}, False),
            3: ("proc", ALL_ENABLED | {"cycles": "denied"}, False),
        }
        for level in LEVELS:
            frame = last_frame(f"nobody {level}")
            self.assertEqual((frame["engine"], states(frame), bool(frame["cpus"][0]["counts"])),
                             expected[level], level)
            for event, state in states(frame).items():
                total = counting.total([frame], event)
                self.assertTrue(total is None if state == "denied" else total > 0, (level, event))

    def test_each_sysctl_that_is_suggested_helps(self):
        def suggested(text):
            return int(re.search(r"perf_event_paranoid=(-?\d)", text)[1])

        for level in 1, 2, 3:
            frame = last_frame(f"nobody {level}")
            self.assertIn(f"perf_event_paranoid is {level}", frame["notes"][0])
            self.assertTrue(last_frame(f"nobody {suggested(frame['notes'][0])}")["cpus"][0]["counts"])
            for event in frame["events"]:
                if event["state"] == "denied":
                    fixed = last_frame(f"nobody {suggested(event['remedy'])}")
                    self.assertEqual(states(fixed)[event["name"]], "enabled")

    def test_each_capability_that_is_suggested_helps(self):
        self.assertIn("CAP_PERFMON is not enough", last_frame("nobody 3")["notes"][0])
        self.assertIn("CAP_BPF", last_frame("perfmon 2")["notes"][0])
        for name, engine in (("perfmon 3", "proc"), ("sys_admin 3", "bpf"), ("perfmon 2", "tasks"),
                             ("bpf 2", "bpf")):
            self.assertEqual(last_frame(name)["engine"], engine, name)
        self.assertEqual(states(last_frame("perfmon 2")), ALL_ENABLED)
