"""On a kernel that leaves switches unreported, a count is right or is marked.

tests/countertop-forgetful misses every switch out of a thread named "unreported"."""

import os
import shutil

import counting
import exports
import harness
from counting import is_exact

CPU = max(os.sched_getaffinity(0))


@harness.needs_root
@harness.needs_bpf
class Unreported(counting.TestCase):
    def serve(self, *args):
        return exports.serve(self, "-e", "faults,cs", "-d", 3600, *args,
                             program=harness.BUILD / "tests/countertop-forgetful")

    def pinned_maker(self):
        maker = self.maker()
        os.sched_setaffinity(maker.pid, {CPU})
        return maker

    def with_unreported_stayer(self):
        """At each "touch", it faults and then hands its CPU to the main thread."""
        maker = self.pinned_maker()
        (stayer,) = self.ask(maker, "stayers 1")
        os.sched_setscheduler(stayer, os.SCHED_FIFO, os.sched_param(2))
        os.sched_setscheduler(maker.pid, os.SCHED_FIFO, os.sched_param(1))
        self.ask(maker, "name " + b"unreported".hex())
        return maker, stayer

    def test_time_is_split_and_both_threads_faults_are_marked(self):
        maker, stayer = self.with_unreported_stayer()
        server = self.serve()
        self.ask(maker, "touch 20000")
        frame = exports.reading(server)
        rows = {thread["tid"]: thread for thread in frame["threads"]}
        for tid in maker.pid, stayer:
            self.assertFalse(is_exact(counting.count(rows[tid], "faults")), rows[tid])
        self.assertGreater(rows[stayer]["busy_ns"], 5 * rows[maker.pid]["busy_ns"])
        self.assertGreaterEqual(counting.count(rows[stayer], "cs")["total"], 1)
        self.assertTrue(is_exact(counting.count(frame["all"], "faults")))
        counting.assert_adds_up(self, [frame])

    def test_a_scope_with_only_one_of_the_two_is_marked(self):
        maker, stayer = self.with_unreported_stayer()
        for tid in maker.pid, stayer:
            server = self.serve("-t", tid)
            self.ask(maker, "touch 1000")
            frame = exports.reading(server)
            self.assertFalse(is_exact(counting.count(frame["all"], "faults")), frame["all"])
            self.assertIn("left a context switch unreported", " ".join(frame["notes"]))

    def test_a_thread_that_did_not_fault_casts_no_doubt_on_faults(self):
        maker = self.pinned_maker()
        os.sched_setscheduler(maker.pid, os.SCHED_FIFO, os.sched_param(1))
        relay = self.start(program=shutil.copy("/bin/cat", harness.temp_dir() / "unreported"),
                           stdout=maker.process.stdin)
        os.sched_setaffinity(relay.pid, {CPU})
        os.sched_setscheduler(relay.pid, os.SCHED_FIFO, os.sched_param(2))
        maker.send = relay.send
        self.ask(maker, "here 1")
        server = self.serve("-p", maker.pid)
        self.ask(maker, "here 500")
        faults = counting.count(exports.reading(server)["all"], "faults")
        self.assertTrue(is_exact(faults), faults)
        self.assertEqual(faults["total"], 500)
