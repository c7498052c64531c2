"""diff of results, snapshots, ranges and recordings."""

import json
import re
import xml.etree.ElementTree as ElementTree

import harness
import past


def diff(*args, **options):
    return harness.run("diff", *args, env=past.UTC, **options)


def changes(*args):
    return {each["name"]: each for each in json.loads(diff("-f", "json", *args).stdout)["counters"]}


def result(values, programs=None, **more):
    """A result of stat with these counts of faults."""
    parts = [{"kind": "program", "name": name, "counters": {"page-faults": {"mean": mean}}}
             for name, mean in (programs or {}).items()]
    return {"stat_version": 1, "runs": len(values), "parts": parts,
            "counters": [{"name": "page-faults", "kind": "event", "values": values}]} | more


def saved(content):
    return harness.tree({"file": content if isinstance(content, str) else json.dumps(content)}) / "file"


class Results(harness.TestCase):
    OLD = result([990, 1000, 1010, 1000], {"cc1": 600, "as": 300, "ld": 100})
    NEW = result([500, 504, 500, 504], {"cc1": 192, "as": 300, "mold": 10})

    def test_a_change_its_interval_and_who_made_it(self):
        text = diff(saved(self.OLD), saved(self.NEW)).stdout
        self.assertRegex(text, r"\npage-faults +1000 +502 +-49\.8% +-5\d\.\d% to -4\d\.\d%\n")
        self.assertRegex(text, r"600 +192 +82% +cc1\n +100 +0 +20% +ld\n$")

    def test_noise_is_no_change_and_one_run_proves_nothing(self):
        old, new = saved(result([900, 1100, 1000])), saved(result([1150, 950, 1050]))
        self.assertRegex(diff(old, new, "--fail-above", 1).stdout, r"\+5\.0% .* no clear change")
        wild = changes(saved(result([0, 9])), saved(result([1, 2])))["page-faults"]
        self.assertEqual(wild["low_percent"], -100)
        self.assertIn("may be noise", diff(saved(result([900])), saved(result([1150]))).stdout)

    def test_fail_above_sets_the_status(self):
        old, new = saved(self.OLD), saved(self.NEW)
        diff(old, new, "--fail-above", 0)
        diff(new, old, "--fail-above", 100)
        self.assertIn("page-faults +99.2%", diff(new, old, "--fail-above", 99, status=1).stderr)
        diff(saved(result([100])), saved(result([106])), "--fail-above", 5, "-e", "faults", status=1)

    def test_nothing_passes_for_want_of_a_count(self):
        for broken, cause in [(result([None] * 4), "counted in both"),
                              (self.NEW | {"failed_runs": 1}, "failed")]:
            self.assertIn(cause, diff(saved(self.OLD), saved(broken), "--fail-above", 5, status=1).stderr)

    def test_files_as_they_are_really_saved(self):
        halves = [json.dumps(result(values)) for values in ([990, 1000], [1010, 1000])]
        wanted = changes(saved(result([990, 1000, 1010, 1000])), new := saved(self.NEW))["page-faults"]
        for text in ("\n".join(halves), "make: done\n" + "\r\n\r\n".join(halves) + "\r\n",
                     "\ufeff" + json.dumps(result([990, 1000, 1010, 1000]), indent=2, sort_keys=True)):
            got = changes(saved(text), new)["page-faults"]
            self.assertAlmostEqual(got["low_percent"], wanted["low_percent"])
        self.assertIn("-49.8%", diff("-", new, input="\n".join(halves)).stdout)

    def test_mistakes_are_named(self):
        good = saved(self.OLD)
        for args, cause in [((saved(""), good), "nothing to compare"),
                            ((saved(json.dumps(self.OLD)[:-9]), good), "not JSON"),
                            ((saved(self.OLD | {"stat_version": 2}), good), "newer"),
                            ((saved(result(["many"])), good), "not a number"),
                            ((good, "no@such"), "no@such"), ((good,), "two things"),
                            ((good, f"{good}@1..2"), "no ranges"),
                            ((good, good, "-e", "cs"), "choose from page-faults"),
                            ((good, good, "-f", "svg"), "two recordings"),
                            ((good, good, "-o", good), "overwrite"),
                            ((good, harness.FIXTURES / "profile/perf-6.1.data"), "samples")]:
            done = diff(*args, status=None)
            self.assertIn(cause, done.stderr)
            self.assertIn(done.returncode, (1, 2))

    @harness.needs_root
    def test_a_planted_change_of_5_percent_is_found(self):
        files = [harness.temp_dir() / "result" for _ in range(3)]
        for file, mib in zip(files, (20, 20, 21)):
            harness.run("stat", "-r", 4, "-e", "syscalls:sys_enter_write", "-f", "json", "-o", file, "dd",
                        "if=/dev/zero", "of=/dev/null", f"count={100 * mib}", "status=none", tracefs=True)
        same, more = (changes(files[0], file)["syscalls:sys_enter_write"] for file in files[1:])
        self.assertEqual((same["verdict"], more["verdict"], more["change_percent"]), ("unclear", "clear", 5))
        self.assertEqual(more["programs"], [{"name": "dd", "old": 2000, "new": 2100}])


class Frames(harness.TestCase):
    def test_two_ranges_go_by_their_rates(self):
        log = past.log_of([past.frame(seq, faults=(100 if seq <= 60 else 150) + seq % 7)
                           for seq in range(1, 181)])
        change = changes(f"{log}@14:00:01..14:00:56", f"{log}@14:01:09..")["faults"]
        self.assertEqual((change["old"], change["new"], change["verdict"]), (103, 153, "clear"))
        self.assertEqual(change["programs"][0]["name"], "tick")
        change = changes(f"{log}@@{past.START + 61}..+30s", f"{log}@14:02..end")["faults"]
        self.assertEqual(change["verdict"], "unclear")
        self.assertEqual(changes("--totals", f"{log}@..14:00:07", f"{log}@..14:00:14")["faults"]["new"], 1442)

    def test_two_snapshots_go_by_rates_or_by_their_own_totals(self):
        old, new = (past.log_of([past.frame(seq)]) for seq in (4, 6))
        self.assertRegex(diff(old, new).stdout, r"faults\[/s\] +4 +6 +\+50\.0%")
        self.assertRegex(diff(old, new, "--totals").stdout, r"faults +10 +21 +\+110\.0%")


@harness.needs_root
class Recordings(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.files = [harness.temp_dir() / "data" for _ in range(2)]
        for file, calls, period in zip(cls.files, ("1000 1000 0", "2000 1000 0"), (1, 2)):
            harness.run("record", "-g", "-e", "syscalls:sys_enter_getsid", "-c", period, "-o", file, "--",
                        harness.workload("id_calls"), input=calls + "\n", tracefs=True)

    def test_functions_are_weighed_by_events_whatever_the_period(self):
        found = json.loads(diff("-f", "json", *self.files).stdout)
        top = found["functions"][0]
        self.assertEqual((top["old"], top["new"], top["change_percent"], top["verdict"]),
                         (1000, 2000, 100, "clear"))
        self.assertRegex(diff(*self.files).stdout,
                         rf"1\.00k +2\.00k +\+100\.0% .* {re.escape(top['name'])}\n")
        self.assertIn("no clear change", diff(self.files[0], self.files[0], "--fail-above", 0).stdout)
        diff(*self.files, "--fail-above", 50, status=1)

    def test_the_flame_graph_is_red_where_it_grew(self):
        for files, change, colour in [(self.files, "+100.0%", "#e86060"),
                                      (self.files[::-1], "-50.0%", "#6060e8")]:
            diff(*files, "-o", picture := harness.temp_dir() / "diff.svg")
            frames = ElementTree.parse(picture).findall(".//*[@class='frame']")
            self.assertGreater(len(frames), 2)
            for title, rectangle, _ in frames:
                self.assertIn(change, title.text)
                self.assertEqual(rectangle.get("fill"), colour)
