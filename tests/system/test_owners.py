"""Counts stay with the cgroup and the user that a thread had, and what was missed is marked."""

import collections
import pathlib
import random
import signal

import counting
import exports
import harness
from counting import is_exact

ENGINES = "bpf", "tasks", "proc"


def faults_of(pid):
    """By the kernel's own account, with the threads that have ended."""
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[7]) + int(fields[9])


def wait_for_rest(pid):
    harness.wait_until(lambda: len(list(pathlib.Path(f"/proc/{pid}/task").iterdir())) == 1 and
                       ") S " in pathlib.Path(f"/proc/{pid}/stat").read_text(), "it to wait")


def groups(server, by):
    (log := harness.temp_dir() / "log").write_text(exports.ctl(server, "read", "-f", "json").stdout)
    (frame,) = harness.frames(harness.run("replay", log, "-f", "json", "--totals", "--group-by",
                                          by).stdout)
    return frame, {group["id" if by == "user" else "name"]: counting.count(group, "faults")
                   for group in frame["groups"]}


class Model:
    """Processes that work, move, change their user and end, in a cgroup that comes and goes.
    Once in each run they also go past the limits on folds, stays and series."""

    def __init__(self, test, engine, seed):
        self.test, self.random = test, random.Random(seed)
        self.outside, self.scope = counting.Cgroup(test), counting.Cgroup(test)
        self.places = [self.outside, self.scope, self.scope.child("a"), self.scope.child("b")]
        self.log = harness.temp_dir() / "log"
        self.server = exports.serve(test, "--engine", engine, "-e", "faults", "-G", self.scope.name,
                                    "-d", 3600 if seed % 2 else 0.05, "--log", self.log)
        self.owners, self.steps = {}, [engine, seed]
        self.truth = {"cgroup": collections.Counter(), "user": collections.Counter()}
        self.exact_numbers, self.overflows = 0, set()
        for _ in range(3):
            self.hire()

    def hire(self):
        worker = self.test.maker()
        wait_for_rest(worker.pid)
        self.owners[worker] = {"user": 0}
        self.place(worker, self.random.choice(self.places))

    def place(self, worker, cgroup):
        cgroup.take(worker.pid)
        self.owners[worker]["cgroup"] = cgroup.name

    def order(self, worker, line):
        before, owner = faults_of(worker.pid), self.owners[worker]
        self.test.ask(worker, line)
        wait_for_rest(worker.pid)
        for by in self.truth if owner["cgroup"] != self.outside.name else ():
            self.truth[by][owner[by]] += faults_of(worker.pid) - before

    def work(self, worker):
        self.order(worker, f"here {self.random.randrange(1, 500)}")

    def work_in_short_threads(self, worker):
        self.order(worker, "threads 3 50")

    def move(self, worker):
        self.place(worker, self.random.choice(self.places))

    def outnumber_the_folds(self, worker):
        self.place(worker, self.random.choice(self.places[1:]))
        self.order(worker, "distinct 2500 1")
        self.check()
        if '"(others)"' in exports.ctl(self.server, "read", "-f", "json").stdout:
            self.overflows.add("folds")

    def outnumber_the_stays(self, worker):
        for number in range(70):
            self.place(worker, self.scope.child(f"stay{number}"))
            self.work(worker)
            exports.reading(self.server)
        self.move(worker)
        self.check()

    def change_user(self, worker):
        # Outside, since the faults on the way would belong to either.
        home = next(each for each in self.places if each.name == self.owners[worker]["cgroup"])
        self.place(worker, self.outside)
        self.owners[worker]["user"] = self.random.choice([0, 1, 2])
        self.order(worker, f"user {self.owners[worker]['user']}")
        self.place(worker, home)

    def replace(self, worker):
        worker.stop(signal.SIGKILL)
        del self.owners[worker]
        self.hire()

    def remake(self, _):
        for worker in self.owners:
            self.place(worker, self.outside)
        self.scope.remove()
        for cgroup in self.places[1:]:
            cgroup.path.mkdir()
        for worker in self.owners:
            self.move(worker)

    def reset(self, _):
        exports.ctl(self.server, "reset")
        for truth in self.truth.values():
            truth.clear()

    def hold(self, count, truth, what):
        what = f"{what} is {count} after {self.steps}"
        if is_exact(count):
            self.test.assertEqual(count["total"], truth, what)
            self.exact_numbers += truth > 0
        elif truth:
            self.test.assertNotEqual(count.get("total"), 0, what)

    def check(self, _=None):
        for by, truth in self.truth.items():
            frame, shown = groups(self.server, by)
            whole = counting.count(frame["all"], "faults")
            self.hold(whole, truth.total(), "the whole")
            self.test.assertEqual(sum(count.get("total") or 0 for count in shown.values()),
                                  whole["total"] or 0, f"the sum by {by} after {self.steps}")
            # Past the limit on stays, the briefest cgroups share a row. The sum vouches for that one.
            crowded = "outnumber_the_stays" in self.steps and shown.pop("", {}).get("total")
            if crowded:
                self.overflows.add("stays")
            for key in shown.keys() | truth.keys():
                if key in shown or is_exact(whole) and not crowded:
                    self.hold(shown.get(key, {"total": 0}), truth[key], key)

    def check_series(self):
        self.server.stop()
        text = harness.run("replay", self.log, "-f", "prometheus", "--series", "cgroup",
                           "--series-limit", 2).stdout
        before = {}
        for scrape in text.split(text[:text.index("\n") + 1])[1:]:
            samples = exports.read_prometheus(scrape)
            series = exports.select(samples, "cgroup_events_total", "cgroup", event="faults")
            whole = exports.select(samples, "events_total", "cpu", event="faults")
            what = f"{before}, then {series} after {self.steps}"
            self.test.assertEqual(sum(series.values()), sum(whole.values()), what)
            self.test.assertTrue(all(series[name] >= before.get(name, 0) for name in series), what)
            if "(other)" in series:
                self.overflows.add("series")
            before = series

    def run(self, length):
        weights = {self.work: 10, self.work_in_short_threads: 2, self.move: 6, self.change_user: 2,
                   self.replace: 1, self.remake: 1, self.reset: 2, self.check: 4}
        steps = self.random.choices(list(weights), weights.values(), k=length)
        for step in self.outnumber_the_folds, self.outnumber_the_stays:
            steps.insert(self.random.randrange(length), step)
        for step in steps:
            self.steps.append(step.__name__)
            step(self.random.choice(list(self.owners)))
        self.check()
        self.check_series()


@harness.needs_root
class Modelled(counting.TestCase):
    ATTEMPTS = 1  # the model allows for marks

    def test_what_is_shown_as_exact_is_true_and_the_sums_agree(self):
        for engine in self.engines(*ENGINES):
            models = [Model(self, engine, seed) for seed in (1, 2)]
            for model in models:
                model.run(60)
                self.assertIn("series", model.overflows)
            if engine == "bpf":
                self.assertGreater(sum(model.exact_numbers for model in models), 20)
                self.assertEqual([model.overflows for model in models], 2 * [{"folds", "stays", "series"}])


@harness.needs_root
class Owners(counting.TestCase):
    def test_a_move_leaves_the_counts_where_they_were_made(self):
        for engine in self.engines(*ENGINES):
            top = counting.Cgroup(self)
            first, second = top.child("a"), top.child("b")
            maker = self.maker()
            first.take(maker.pid)
            server = exports.serve(self, "--engine", engine, "-e", "faults", "-p", maker.pid)
            self.ask(maker, "here 20000")
            exports.reading(server)
            second.take(maker.pid)
            self.ask(maker, "here 1000")
            _, shown = groups(server, "cgroup")
            self.assertAlmostEqual(shown[first.name]["total"], 20000, delta=10)
            self.assertAlmostEqual(shown[second.name]["total"], 1000, delta=10)

    def test_more_moves_than_a_thread_has_stays_keep_the_sum(self):
        for engine in self.engines(*ENGINES):
            top = counting.Cgroup(self)
            places = [top.child(number) for number in range(70)]
            maker = self.maker()
            self.ask(maker, "here 1")
            server = exports.serve(self, "--engine", engine, "-e", "faults", "-p", maker.pid)
            for number, place in enumerate(places):
                place.take(maker.pid)
                self.ask(maker, f"here {10 + number}")
                exports.reading(server)
            frame, shown = groups(server, "cgroup")
            self.assertEqual(sum(count["total"] or 0 for count in shown.values()),
                             counting.total([frame], "faults"))
            self.assertEqual(shown[places[-1].name]["total"], 79)
            self.assertLess(len(shown), len(places))
            for number, place in enumerate(places):
                if is_exact(shown.get(place.name, {})):
                    self.assertEqual(shown[place.name]["total"], 10 + number)

    @harness.needs_bpf
    def test_short_lived_cgroups_keep_their_names(self):
        top = counting.Cgroup(self)
        server = exports.serve(self, "-e", "faults", "-G", top.name, "-d", 3600)
        for number in range(12):
            job = top.child(f"job{number}")
            harness.run("-c", f'echo $$ > {job.path}/cgroup.procs; exec "$0"',
                        harness.workload("fixed_faults"), program="sh")
            job.remove()
        self.assertEqual(set(groups(server, "cgroup")[1]), {f"{top.name}/job{n}" for n in range(12)})


@harness.needs_root
class Unseen(counting.TestCase):
    def test_a_cgroup_that_is_made_again_is_followed(self):
        for engine in self.engines(*ENGINES):
            scope = counting.Cgroup(self)
            makers = [self.maker(), self.maker()]
            server = exports.serve(self, "--engine", engine, "-e", "faults", "-G", scope.name)
            for maker in makers:
                scope.take(maker.pid)
                exports.reading(server)
                self.ask(maker, "here 3000")
                frame = exports.reading(server)
                maker.stop(signal.SIGKILL)
                scope.remove()
                scope.path.mkdir()
            faults = counting.count(frame["all"], "faults")
            self.assertAlmostEqual(faults["total"], 6000, delta=20)
            self.assertEqual(faults["total_quality"], "estimate")
            self.assertIn("made again", " ".join(frame["notes"]))

    def test_a_process_that_joins_and_ends_within_an_interval_is_no_zero(self):
        for engine in self.engines(*ENGINES):
            scope = counting.Cgroup(self)
            maker = self.maker()
            server = exports.serve(self, "--engine", engine, "-e", "faults", "-G", scope.name,
                                   "-d", 3600)
            scope.take(maker.pid)
            self.ask(maker, "here 9000")
            maker.stop(signal.SIGKILL)
            total = counting.total([exports.reading(server)], "faults")
            if engine == "bpf":
                self.assertAlmostEqual(total, 9000, delta=10)
            else:
                self.assertIsNone(total)

    def test_a_group_is_marked_when_threads_may_have_been_missed(self):
        for engine in self.engines(*ENGINES):
            maker = self.maker()
            server = exports.serve(self, "--engine", engine, "-e", "faults", "-p", maker.pid,
                                   "-d", 3600)
            self.ask(maker, "here 100")
            self.ask(maker, "threads 10 200")
            (process,) = groups(server, "process")[1].values()
            self.assertEqual(is_exact(process), engine == "bpf")
            self.assertEqual(process["total"] > 2000, engine == "bpf")

    def test_the_proc_of_another_pid_namespace_is_not_read(self):
        for engine in "tasks", "proc":
            done = harness.run("--pid", "--fork", harness.BINARY, "--engine", engine, "-b", "--",
                               "true", program="unshare", status=1)
            self.assertIn("--mount-proc", done.stderr)

    def test_modifiers_without_effect_are_named(self):
        done = harness.run("-b", "-e", "task-clock:u,task-clock:k,faults:uI,cs:k", "--", "true")
        self.assertIn("no effect: u in task-clock:u, k in task-clock:k, I in faults:uI\n", done.stderr)
        done = harness.run("record", "-e", "task-clock:uG", "--", "true")
        self.assertIn("no effect: G in task-clock:uG\n", done.stderr)
