"""Sapphire Rapids under a hypervisor that withholds the offcore registers."""

import lab


class Cloud(lab.Machine):
    OPTIONS = {"machine": "cloud", "icount": False}

    @lab.runs("""for level in 3 2; do
                     echo $level > /proc/sys/kernel/perf_event_paranoid
                     su nobody -c '/job/countertop -b -e LLC-loads -- true'
                 done
                 countertop -b -e LLC-loads -- true""")
    def test_nobody_is_promised_that_root_gets_llc_loads(self, output):
        closed, *others = output.split("countertop: ")[1:]
        self.assertIn("even then, a virtual machine may lack", closed)
        self.assertEqual(len(others), 2)
        for message in others:
            self.assertRegex(message, "this virtual machine has not been given\n.*root will not help")
