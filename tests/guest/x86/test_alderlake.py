"""Alder Lake, with an Atom as CPU 1, and without any."""

import re

import counting
import lab


def samples(output):
    return [int(number) for number in re.findall(r"(\d+) samples,", output)]


class TwoCoreTypes(lab.Machine):
    OPTIONS = {"machine": "alderlake"}

    @lab.runs("count -e UNHALTED_CORE_CYCLES -- taskset 2 spin 0:0.1")
    def test_a_libpfm_name_counts_on_atoms_too(self, output):
        self.assert_near(lab.total(output, "UNHALTED_CORE_CYCLES"), lab.truth("cycles", "0:0.1") / 2)

    @lab.runs("""for more in '' '-e r1c1,r1c2,r1c3,r1c4,r1c5,r1c6,r1c7'; do
                     count --engine tasks --set topdown --set default $more -- sh -c '
                         taskset -p 1 $$; (usleep 150000; taskset -p 2 $$) & exec spin 1:0.3'
                 done""")
    def test_a_thread_that_moves_is_scaled_on_each_type(self, output):
        for frame in lab.frames(output):
            spin = lab.thread(frame, "spin1")
            rate = spin["counts"]["instructions"]["total"] / spin["busy_ns"]
            self.assert_near(rate, (6 + 3) / 2, 0.06)

    @lab.runs("""for mask in 1 2; do
                     taskset $mask countertop record -o /tmp/m$mask -e mem-loads:pp -c 10000 -- spin 2:0.02
                 done""")
    def test_loads_are_sampled_behind_the_leader_that_they_need(self, output):
        big, _ = samples(output)
        self.assert_near(big, 100, within=0.05)

    @lab.runs("countertop record --set topdown -- true")
    def test_topdown_cannot_be_sampled(self, output):
        self.assertRegex(output, r"\Acountertop: set 'topdown' cannot be sampled.*\n\Z")

    @lab.runs("taskset 1 countertop record -o /tmp/none -e cpu_atom/cycles/ -- spin 0:0.01; echo status $?")
    def test_a_recording_whose_event_never_ran_fails(self, output):
        self.assertRegex(output, r"was never on a counter.*\n.*\nstatus 1")

    @lab.runs("""echo 0 > /sys/devices/system/cpu/cpu1/online
                 countertop record -o /tmp/offline -e cycles -c 1000000 -- spin 0:0.05
                 echo 1 > /sys/devices/system/cpu/cpu1/online""")
    def test_record_works_while_the_atoms_are_offline(self, output):
        self.assert_near(samples(output)[0], 100, within=0.05)


class NoAtoms(lab.Machine):
    OPTIONS = {"machine": "alderlake", "append": "nr_cpus=1"}

    @lab.runs("""countertop record -o /tmp/1 -e cycles -c 1000000 -- spin 0:0.05
                 countertop record -o /tmp/2 -- spin 0:0.01
                 countertop record -o /tmp/3 --study memory -- spin 2:0.01""")
    def test_record_samples_the_hardware(self, output):
        self.assertEqual(re.findall(r"recorded (\S+)", output), ["cycles", "cycles", "mem-loads"])
        self.assert_near(samples(output)[0], 100, within=0.05)

    @lab.runs("count --engine tasks -- spin 1:0.1")
    def test_counts_are_exact(self, output):
        frame, = lab.frames(output)
        self.assertNotIn("cpu_atom", output)
        self.assertNotIn("quality", counting.count(lab.thread(frame, "spin1"), "instructions"))
        self.assert_near(lab.total(output, "instructions"), lab.truth("instructions", "1:0.1"))

    @lab.runs("count -e cycles,L1-icache-loads -- true")
    def test_an_event_that_the_only_type_lacks_is_unsupported(self, output):
        self.assertEqual(counting.state(lab.frames(output)[0], "L1-icache-loads")["state"], "unsupported")

    # There is no way back from this, so it comes last.
    @lab.runs("echo confidentiality > /sys/kernel/security/lockdown; countertop doctor")
    def test_doctor_blames_lockdown(self, output):
        self.assertRegex(" ".join(output.split()), r"BPF no the kernel is locked down .* lockdown=integrity")
        self.assertNotIn("Linux 5.12", output)
