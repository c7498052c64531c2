"""64 CPUs in two NUMA nodes, and the screen with hardware columns and an offline CPU."""

import re

import counting
import guest
import harness

SCRIPT = """
echo 0 > /sys/devices/system/cpu/cpu5/online
for engine in bpf tasks; do
    mkdir $engine; : > $engine/log
    {
        until [ $(wc -l < $engine/log) -ge 2 ]; do usleep 200000; done
        printf '\\tns'
        until ls $engine/*.txt > /dev/null 2>&1; do usleep 200000; done
        printf q
    } | on_terminal 120 40 countertop --engine $engine --snapshot-dir $engine \\
        --log $engine/log > $engine/bytes || exit
    echo "== $engine"; cat $engine/log
    echo "== $engine screen"; cat $engine/*.txt
    echo "== $engine bytes"; cat $engine/bytes; echo
done
"""


@counting.once
def sections():
    return guest.sections(guest.run(SCRIPT, cpus=64, numa=True, timeout=400))


class ManyCpus(harness.TestCase):
    def test_every_online_cpu_counts(self):
        for engine in "bpf", "tasks":
            frame = guest.frames(sections()[engine])[1]
            self.assertEqual(frame["engine"], engine)
            self.assertEqual([cpu["cpu"] for cpu in frame["cpus"] if counting.count(cpu, "cycles")["delta"]],
                             [cpu for cpu in range(64) if cpu != 5])
            self.assertEqual([cpu["cpu"] for cpu in frame["cpus"] if not cpu["online"]], [5])
        counting.assert_adds_up(self, guest.frames(sections()["bpf"]))

    def test_cpus_are_in_their_nodes(self):
        frame = guest.frames(sections()["bpf"])[0]
        self.assertEqual({place["cpu"]: place["node"] for place in frame["topology"] if place["cpu"] != 5},
                         {cpu: cpu // 32 for cpu in range(64) if cpu != 5})

    def test_the_screen_has_hardware_columns_and_the_offline_cpu(self):
        for engine in "bpf", "tasks":
            screen = sections()[f"{engine} screen"]
            self.assertIn("63/64 CPUs", screen)
            self.assertRegex(screen, r"CPU .*cycles")
            self.assertRegex(screen, re.compile(r"^\W*5 +offline", re.M))
            self.assertRegex(screen, re.compile(r"^\W*all .* ~?[\d.]+G", re.M))
            self.assertIn("offline", sections()[f"{engine} bytes"])
