"""What reading the hardware at switches costs, and what stays true when the budget limits it."""

import counting
import lab
import switch_cost

LOOPS = 20000
PAIR = "taskset 2 sh -c 'spin -y 1:0.25 & spin -y 2:0.25; wait'"


def rate(row, event):
    return row["counts"][event]["total"] / row["busy_ns"]


class Budget(lab.Machine):
    OPTIONS = switch_cost.OPTIONS

    @lab.runs(f"count --budget off -a -- {PAIR}; count -a -- {PAIR}")
    def test_threads_keep_their_own_rates_and_cpus_stay_exact(self, output):
        free, limited = lab.frames(output)
        for name in "spin1", "spin2":
            exact, estimated = lab.thread(free, name), lab.thread(limited, name)
            for event in "instructions", "cache-misses":
                self.assertNotIn("quality", exact["counts"][event])
                self.assertEqual(estimated["counts"][event]["quality"], "estimate")
                self.assertLess(lab.coverage(estimated, event), 0.5)
                self.assert_near(rate(estimated, event), rate(exact, event), 0.05, (name, event))
            for event in "context-switches", "cpu-migrations", "page-faults":
                self.assertNotIn("quality", estimated["counts"][event])
        cpu = limited["cpus"][1]
        self.assertNotIn("quality", cpu["counts"]["cycles"])
        self.assert_near(rate(cpu, "cycles"), 2, 0.005)
        self.assertIn("--budget", " ".join(limited["notes"]))
        counting.assert_adds_up(self, [limited], most_unattributed=1)

    @lab.runs("""mkfifo /tmp/go; (read line < /tmp/go; exec taskset 2 spin -y 3:0.3) &
                  count -- taskset 2 sh -c 'echo > /tmp/go; spin 1:0.3 & spin -y 2:0.3; wait'; wait""")
    def test_a_scope_among_strangers_gets_its_threads_sum(self, output):
        frame, = lab.frames(output)
        hog, other = lab.thread(frame, "spin1"), lab.thread(frame, "spin2")
        self.assert_near(rate(hog, "instructions"), 6, 0.03)
        self.assert_near(rate(other, "cache-misses"), 0.05, 0.5)
        for event in "instructions", "cache-misses":
            self.assert_near(frame["all"]["counts"][event]["total"],
                             sum(row["counts"][event]["total"] for row in frame["threads"]), 0.02, event)
        counting.assert_adds_up(self, [frame], most_unattributed=1)

    @lab.runs("count -- sh -c 'for mask in 1 2 1 2 1 2; do taskset -p $mask $$; done >/dev/null'")
    def test_below_the_budget_all_is_exact(self, output):
        frame, = lab.frames(output)
        self.assertNotIn("quality", output)
        self.assertGreaterEqual(frame["all"]["counts"]["cpu-migrations"]["total"], 5)

    @lab.runs("countertop -f json -n 1 -d 0.05 --engine none --set topdown --set default")
    def test_topdown_leaves_cycles_their_counter(self, output):
        frame, = lab.frames(output)
        self.assertEqual(lab.coverage(frame["all"], "cycles"), 1)

    @lab.runs(switch_cost.script("", LOOPS) + "".join(
        f"\necho @@; {switch_cost.script(switch_cost.ours(row.options), LOOPS)}" for row in switch_cost.ROWS))
    def test_a_switch_costs_no_more_than_its_bound_and_self_tells_it(self, output):
        bare, *runs = output.split("@@")
        self.assertEqual(len(runs), len(switch_cost.ROWS))
        for run, row in zip(runs, switch_cost.ROWS):
            added = switch_cost.instructions(run) - switch_cost.instructions(bare)
            self.assertLess(added, row.bound, row.name)
            self.assert_near(switch_cost.told(run, LOOPS), added, 0.1, row.name)
