"""--at, --from and --to."""

import exports
import harness
import past
from past import frame, numbers, replayed


class InALog(harness.TestCase):
    def keep(self, frames):
        return past.log_of(frames)

    def summed(self, frames, *args):
        whole, = replayed(self.keep(frames), "--totals", *(args or ("--from", "start")))
        return whole

    def test_a_range_has_both_its_seconds(self):
        kept = self.keep(past.steady(300))
        for args, first, last in [("--from 14:01:10 --to 14:02", 70, 120),
                                  ("--from -10s", 290, 300), ("--to +9", 1, 10),
                                  ("--from 14:04 --to +5s", 240, 245),
                                  ("--from -1m --to -50s", 240, 250),
                                  ("--from 13:00 --to 14:00:03", 1, 3),
                                  ("--from 14:04:58 --to 16:00", 298, 300),
                                  ("--from 14:01 --to 14:02 --at 14:01:58", 118, 120),
                                  (f"--from @{past.START + 5} --to @{past.START + 5}", 5, 5)]:
            self.assertEqual(numbers(kept, *args.split()), list(range(first, last + 1)), args)

    def test_it_starts_with_the_totals_of_those_that_rest(self):
        frames = past.steady(20)
        frames[2]["threads"].append(past.thread(9, "early", past.row(5, 5)))
        first, *_ = replayed(self.keep(frames), "--from", "14:00:10")
        self.assertEqual([(each["comm"], each["counts"]["faults"]["total"])
                          for each in first["resting"]], [("early", 5)])

    def test_what_is_no_range(self):
        kept = self.keep(past.steady(5) + [frame(1, 100)])
        for args, cause in [("--from 15:00", "--from: there is no frame at 15:00"),
                            ("--to 13:00", "--to: there is no frame at 13:00"),
                            ("--from 14:00:04 --to 14:00:02", "before the start"),
                            ("--from end --to start", "before the start"),
                            ("--from 14:00:30 --to 14:00:40", "no frames in that range"),
                            ("--to soon", "'soon' is not a time"),
                            ("--from start --totals --at end", "leave out one")]:
            self.assertIn(cause, harness.run("replay", kept, *args.split(), env=past.UTC,
                                             status=2).stderr)

    def test_totals_sum_the_range_in_every_format(self):
        kept = self.keep(past.steady(200))
        args = "replay", kept, "--from", "14:00:51", "--to", "14:02:30", "--totals"
        want = sum(range(51, 151))
        whole, = replayed(*args[1:])
        self.assertEqual((whole["time"], whole["interval"]), (past.START + 150, 100))
        for counts in whole["all"], whole["cpus"][0], whole["threads"][0]:
            self.assertEqual(list(exports.differences(counts["counts"]["faults"], {
                "delta": want, "total": want, "enabled_ns": 100 * 10**9})), [])
            self.assertNotIn("quality", counts["counts"]["faults"])
        for name, pattern in [("text", rf" {want} +tick\n"), ("prometheus", rf'"0"}} {want}\n'),
                              ("csv", rf"tick,faults,enabled,{want},{want},"),
                              ("collectd", rf":{want}\n")]:
            self.assertRegex(harness.run(*args, "-f", name, env=past.UTC).stdout, pattern)

    def test_a_sum_that_lacks_a_part_is_an_estimate(self):
        restarted = self.summed(past.steady(3) + [frame(1, 60), frame(2, 61)])
        self.assertEqual(restarted["threads"][0]["counts"]["faults"]["total"], 9)
        self.assertEqual(restarted["threads"][0]["counts"]["faults"]["total_quality"], "estimate")
        self.assertIn("1 gap", restarted["notes"][0])

        changed = self.summed(past.steady(2) + [frame(3, event="cs"), frame(4, event="cs")])
        self.assertEqual({name: (count["total"], count["quality"])
                          for name, count in changed["all"]["counts"].items()},
                         {"faults": (3, "estimate"), "cs": (7, "estimate")})

    def test_counts_stay_with_the_owner_of_the_time(self):
        whole = self.summed([frame(seq, threads=[past.thread(7, "mover", past.row(seq, 0),
                                                             cgroup="/a" if seq < 3 else "/b")])
                             for seq in (1, 2, 3, 4)], "--to", "end", "--group-by", "cgroup")
        self.assertEqual({each["name"]: each["counts"]["faults"]["total"]
                          for each in whole["groups"]}, {"/a": 3, "/b": 7})

    def test_brief_threads_are_folded_and_still_add_up(self):
        frames = past.steady(10)
        for each in frames:
            each["threads"] += [past.thread(each["seq"] * 1000 + i, f"job{i % 2}", past.row(2, 2),
                                            exited=True) for i in range(900)]
        whole = self.summed(frames)
        self.assertEqual([each["tid"] for each in whole["threads"]], [7])
        self.assertEqual(sorted((each["comm"], each["folded"], each["counts"]["faults"]["total"])
                                for each in whole["resting"]),
                         [("job0", 4500, 9000), ("job1", 4500, 9000)])

    def test_a_clock_set_back_to_before_the_start(self):
        kept = self.keep(past.set_back(900, after=500, seconds=3600))
        for at, seq in [("14:05", 300), ("14:08:20", 500), ("13:08:21", 501), ("13:10", 600),
                        ("start", 1), ("end", 900), ("-10s", 890)]:
            self.assertEqual(numbers(kept, "--at", at, "-n", 1), [seq], at)
        self.assertEqual(numbers(kept, "--from", "14:08:19", "--to", "13:08:22"),
                         [499, 500, 501, 502])
        self.assertIn("to 2026-03-01 14:08:20, then from 2026-03-01 13:08:21",
                      harness.run("replay", kept, "--at", "13:30", env=past.UTC, status=2).stderr)

    def test_a_clock_that_was_ahead_for_a_while(self):
        kept = self.keep([frame(seq, seq + 3600 * (400 < seq <= 450)) for seq in range(1, 901)])
        for at, seq in ("15:07", 420), ("14:07:31", 451), ("14:06:40", 400), ("14:12", 720):
            self.assertEqual(numbers(kept, "--at", at, "-n", 1), [seq], at)

    def test_a_time_that_came_twice(self):
        kept = self.keep(past.set_back(900, after=500, seconds=5))
        self.assertEqual(numbers(kept, "--at", "14:08:18", "-n", 1), [498])


class InAStore(InALog):
    def keep(self, frames):
        return past.store_of(frames)

    def test_a_time_that_came_twice(self):
        kept = self.keep(past.set_back(900, after=500, seconds=5))
        self.assertEqual(numbers(kept, "--at", "14:08:18", "-n", 1), [503])
