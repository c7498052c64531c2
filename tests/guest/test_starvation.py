"""Groups that would open but not run, because perf has pinned one of the emulated PMU's six slots."""

import counting
import guest
import harness

EVENTS = ["instructions"] + [f"instructions#{n}" for n in range(2, 7)]
RUN = f"countertop -f json -d 0.15 -e {','.join(['instructions'] * len(EVENTS))}"
WAYS = {
    "bpf": "--engine bpf -p $spinner",
    "tasks": "--engine tasks -p $spinner",
    "tasks on its CPU": "--engine tasks -p $spinner -C 0",
}

SCRIPT = f"""
sh -c 'while :; do :; done' & spinner=$!
mkfifo pinned
perf stat -a -e instructions:D -o /dev/null sh -c 'echo > pinned; exec sleep 1000' &
read line < pinned
{"".join(f'echo "== {name}"; {RUN} -n 3 {options}{chr(10)}' for name, options in WAYS.items())}
"""


@counting.once
def sections():
    return guest.sections(guest.run(SCRIPT, cpus=1, icount=True, perf=True, timeout=90))


class Starvation(harness.TestCase):
    def test_the_group_is_split_and_the_note_says_why(self):
        for name in WAYS:
            last = guest.frames(sections()[name])[-1]
            self.assertIn("events take turns on the PMU, and another user pins counters",
                          " ".join(last["notes"]), name)
            spinner, = last["threads"]
            for event in EVENTS:
                count = counting.count(spinner, event)
                self.assertEqual(count.get("quality"), "estimate", (name, event))
                # The emulator's clock advances by 1 ns for each instruction.
                self.assertAlmostEqual(count["delta"] / spinner["busy_ns"], 1, delta=0.01, msg=name)

    def test_a_starved_counter_never_shows_zero(self):
        for name in WAYS:
            for frame in guest.frames(sections()[name]):
                for event in EVENTS:
                    count = counting.count(frame["all"], event)
                    self.assertNotIn(0, (count["delta"], count["total"]), (name, event))
