"""Sampling on the emulated PMU, with real hotplug, a cgroup and a closed perf."""

import json
import re

import guest
import harness

SCRIPT = r"""
online() { echo $2 >/sys/devices/system/cpu/cpu$1/online; }
started() { until [ -s $1 ]; do kill -0 $recorder || exit; sleep 0.1; done; }
show() { echo "== $1"; shift; countertop report -f json "$@" 2>/dev/null; echo "== end"; }
# The kernel lowers its limit when interrupts are slow, as they are on a busy host. Keep it fixed,
# and below the screen's own frequency.
echo 750 >/proc/sys/kernel/perf_event_max_sample_rate
for name in early_late early_returned late.run returned.run; do ln -s workloads/three_to_one $name; done

countertop record -F 500 -o ours -- three_to_one 1.6
show cycles -i ours
echo "== perf on ours"; perf report -i ours --stdio -n --no-children -g none -s sym 2>&1
perf record -N --no-bpf-event -F 500 -o theirs -- three_to_one 0.8 >/dev/null 2>&1
echo "== perf on its own"; perf report -i theirs --stdio -n -s sym 2>&1
show theirs -i theirs

three_to_one & busy=$!
mkdir snapshots
{
    until grep -qs three_to_one screen; do sleep 0.1; done
    printf '\r'
    until grep -qsE '([2-9][0-9]{3}|[0-9]{5}) samples' snapshots/*.txt; do printf s; sleep 1; done
    printf q
} | TERM=xterm on_terminal 100 24 countertop -t $busy -e cycles --sort cycles --snapshot-dir snapshots >screen
kill $busy; wait $busy
echo "== live"; cat $(ls -t snapshots/*.txt | head -n 1); echo "== end"

online 1 0
countertop record -a -e cpu-clock -F 200 -o late & recorder=$!
started late
for name in late returned; do
    online 1 0; online 1 1
    taskset 2 ./early_$name & early=$!
    until countertop report -i late --by thread 2>&1 | grep -q early_$name; do sleep 0.1; done
    kill $early; wait $early
    taskset 2 ./$name.run 0.4
done
kill -INT $recorder; wait $recorder
show late -i late --by thread

online 1 0
countertop record -F 200 -o child -- sh -c \
    'echo 1 >/sys/devices/system/cpu/cpu1/online; taskset 2 three_to_one 0.4'
show child -i child --by thread

mkdir -p /sys/fs/cgroup; grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/box
countertop record -G /box -e cpu-clock -F 200 -o box & recorder=$!
started box
./late.run 0.2
sh -c 'echo $$ >/sys/fs/cgroup/box/cgroup.procs; exec three_to_one 0.4'
kill -INT $recorder; wait $recorder
show cgroup -i box --by thread

echo "== closed"; su nobody -c 'cd /tmp; /job/countertop record -- true; echo status $?; ls'
"""


def by_perf(text):
    return {name: int(count) for count, name in re.findall(r"% +(\d+) +\[.\] (\S+)", text)}


class Sampling(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sections = guest.sections(guest.run(SCRIPT, perf=True, timeout=150))

    def samples(self, section):
        return {row["name"]: row["samples"] for row in json.loads(self.sections[section])["rows"]}

    def test_cycles_show_three_to_one_here_and_in_perf(self):
        self.assertEqual(json.loads(self.sections["cycles"])["events"][0]["name"], "cycles")
        for ours, perfs in (("cycles", "perf on ours"), ("theirs", "perf on its own")):
            ours, perfs = self.samples(ours), by_perf(self.sections[perfs])
            with self.subTest(ours=ours):
                self.assertAlmostEqual(100 * ours["heavy"] / (ours["heavy"] + ours["light"]), 75,
                                       delta=5)
                self.assertEqual((ours["heavy"], ours["light"]), (perfs["heavy"], perfs["light"]))

    def test_cycles_show_three_to_one_live(self):
        screen = self.sections["live"]
        self.assertIn("samples of cycles", screen)
        # The split holds for TOTAL: emulated, a fifth of the time goes on reading the clock.
        heavy, light = (float(re.search(rf"([\d.]+)% [^%]* {name} ", screen)[1])
                        for name in ("heavy", "light"))
        self.assertAlmostEqual(100 * heavy / (heavy + light), 75, delta=5)

    def test_a_cpu_that_comes_late_or_returns_is_sampled_once(self):
        for section, name in (("late", "late.run"), ("late", "returned.run"),
                              ("child", "three_to_one")):
            with self.subTest(section=section, name=name):
                self.assertIn(self.samples(section)[name], range(10, 140))  # 0.4 s at 200 Hz

    def test_a_cgroup_takes_its_own_and_no_other(self):
        self.assertGreater(self.samples("cgroup")["three_to_one"], 20)
        self.assertNotIn("late.run", self.samples("cgroup"))

    def test_closed_perf_is_explained_and_leaves_no_file(self):
        self.assertRegex(self.sections["closed"], r"(?s)perf_event_paranoid is 3.*status 1\n$")
