"""What users stored with the release still opens whole, and its outputs lose no field."""

import re

import exports
import harness
import release

# Whether a frame has these depends on the machine, or on where its threads happened to run.
CIRCUMSTANTIAL = re.compile(r"by_cpu|quality|raw_total|estimated_metrics|\.socket |\.type ")


class Stored(harness.TestCase):
    def test_every_question_gets_the_answer_that_the_release_gave(self):
        answers = release.transcript("answers.txt")
        self.assertEqual(list(answers), release.QUESTIONS)
        for question, answer in answers.items():
            with self.subTest(question):
                self.assertTrue(answer)
                self.assertEqual(release.lost(question, release.ask(question), answer), [])

    def test_a_log_and_a_snapshot_open_whole(self):
        for path in release.FILES / "log", release.FILES / "snapshot.json":
            done = harness.run("replay", path, "-f", "json")
            self.assertEqual(release.lost("-f json", done.stdout, path.read_text()), [])

    @harness.needs_root
    def test_the_configuration_and_its_set_rule_a_run(self):
        directory = harness.temp_dir()
        harness.run("-b", "-n", 1, env=release.AS_ITS_USER, cwd=directory)
        (frame,) = harness.frames(directory / "monitor.log")
        self.assertEqual((frame["engine"], frame["delay_ns"]), ("tasks", 50_000_000))
        events = {event["name"]: event for event in frame["events"]}
        self.assertLessEqual({"cpu-clock", "page-faults", "small", "large"}, set(events))
        self.assertEqual((events["small"]["title"], events["large"]["family"]), ("mine", "pair"))
        self.assertEqual(list(exports.differences(frame["formulas"], [
            {"name": "weighted", "title": "wt", "unit": "pages", "scale": 0.5, "model": True},
            {"name": "doubled"}])), [])
        counts = {name: count["delta"] for name, count in frame["all"]["counts"].items()}
        self.assertEqual(frame["all"]["metrics"], {"doubled": 2 * counts["page-faults"],
                                                   "weighted": (counts["small"] + 10 * counts["large"]) / 2})


@harness.needs_bpf
class Written(harness.TestCase):
    def log(self):
        directory = harness.temp_dir()
        server = release.play(self, cwd=directory, env={"PATH": harness.workload("")})
        server.process.stdin.close()
        self.assertEqual(server.wait(), 0)
        return directory / "log"

    def test_live_frames_have_every_key_that_the_release_wrote(self):
        ours, its = (release.key_paths(harness.frames(log)) for log in (self.log(), release.FILES / "log"))
        self.assertEqual([path for path in sorted(its - ours) if not CIRCUMSTANTIAL.search(path)], [])

    @release.needs_program
    def test_the_release_reads_our_frames(self):
        default_set = harness.temp_dir() / "log"
        harness.run("-b", "-n", 3, "-d", 0.02, "--log", default_set)
        for log in self.log(), default_set:
            done = harness.run("replay", log, "-f", "json", program=release.PROGRAM)
            self.assertEqual(release.lost("-f json", log.read_text(), done.stdout), [])

    @release.needs_program
    def test_the_release_reads_our_recording(self):
        path = harness.temp_dir() / "data"
        harness.run("record", "-o", path, "--study", "faults", "--", harness.workload("touch_pages"))
        ours, its = (harness.run("report", "-i", path, "-f", "json", "--by", "page", program=program).stdout
                     for program in (harness.BINARY, release.PROGRAM))
        self.assertGreater(harness.frames(its)[0]["samples"], 100)
        self.assertEqual(release.lost("-f json", ours, its), [])


class Comparison(harness.TestCase):
    def test_additions_pass_and_losses_do_not(self):
        for question, old, added, *broken in [
            ("-f json", '{"a":[{"b":1}]}', '{"c":2,"a":[{"b":1,"d":3}]}',
             '{"a":[{"c":1}]}', '{"a":[{"b":2}]}', '{"a":[{"b":true}]}', '{"a":[]}', ""),
            ("encode", '{"a":1}\n{"a":2}', '{"a":1}\n{"a":3}\n{"a":2,"b":0}', '{"a":2}\n{"a":1}'),
            ("-f csv", "a,b\n1,2\n", "a,b,c\n0,0,0\n1,2,3\n", "b,a\n2,1\n", "a,b\n1,3\n"),
            ("-f prometheus", "a 1\n", "b 2\na 1\n", "a 10\n", "b 1\n"),
            ("-f text", "a b\n1 2\n", "a c b\n1 3 2\n", "a b\n1 3\n", "a\n1\n"),
        ]:
            self.assertEqual(release.lost(question, added, old), [])
            for new in broken:
                self.assertTrue(release.lost(question, new, old), new)
