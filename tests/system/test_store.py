"""--store, and replaying one.

fixtures/store/version1 was written by the first release that had a store, beside version1.json,
fixtures/store/noise from noisy_frames(), and fixtures/store/shares from shared_frames(). Never
regenerate them: every later release must read them so.
"""

import grp
import os
import pathlib
import resource
import shutil
import signal
import stat

import exports
import harness
import past
from past import frame, numbers

LIVE = "-e", "faults,cs", "-d", 0.02


def new_store():
    return harness.temp_dir() / "store"


def segments(store):
    return sorted(store.iterdir())


def size_of(store):
    return sum(each.stat().st_size for each in segments(store))


def replay(store, *args, **options):
    return harness.run("replay", store, "-f", "json", *args, env=past.UTC, **options)


def noisy_frames():
    """Enough threads for the Rice codes. The counts follow their times, follow the first count,
    stay near a mean, and are mostly 0."""
    names = "faults", "minor-faults", "cs", "migrations"

    def counts(seq, tid):
        busy, noise = (1000 + pow(base, 100 * seq + tid, 999983) for base in (7, 11))
        faults = busy // 50 + noise % 4001
        values = faults, 3 * faults + noise % 5, 10000 + noise % 97, 0 if (seq + tid) % 9 else noise
        return {"busy_ns": busy, "counts": {
            name: {"delta": value, "total": value, "raw": value, "enabled_ns": busy, "running_ns": busy}
            for name, value in zip(names, values)}}

    return [frame(seq, threads=[past.thread(tid, "t", counts(seq, tid)) for tid in range(1, 81)],
                  events=[{"name": name, "state": "enabled", "unit": ""} for name in names])
            for seq in (1, 2)]


def shared_frames():
    """Threads on two or three CPUs. One count has a steady sum, and one is alike on each CPU."""
    names = "cs", "migrations"

    def row(busy, *values):
        return {"busy_ns": busy, "counts": {
            name: {"delta": value, "total": None, "raw": value, "enabled_ns": busy, "running_ns": busy}
            for name, value in zip(names, values)}}

    def thread(seq, tid):
        noise = [pow(7, 1000 * seq + 10 * tid + cpu, 999983) for cpu in range(3 if tid % 8 else 2)]
        switches = [each % 4000 for each in noise[1:]]
        shares = [(each, count, noise[0] % 5000 + each % 3)
                  for each, count in zip(noise, [*switches, 9000 + tid % 2 - sum(switches)])]
        return past.thread(tid, "t", row(*map(sum, zip(*shares))),
                           by_cpu=[{"cpu": cpu} | row(*share) for cpu, share in enumerate(shares)])

    return [frame(seq, threads=[thread(seq, tid) for tid in range(1, 41)],
                  events=[{"name": name, "state": "enabled", "unit": ""} for name in names])
            for seq in (1, 2)]


class Converted(harness.TestCase):
    def test_shares_of_version_1_give_the_same_frames(self):
        log, store = past.log_of(shared_frames()), harness.temp_dir() / "store"
        harness.run("replay", log, "--store", store)
        for each in store, harness.FIXTURES / "store/shares":
            self.assertEqual(past.replayed(each), past.replayed(log))

    def test_noise_of_version_1_gives_the_same_frames(self):
        self.assertEqual(past.replayed(harness.FIXTURES / "store/noise"),
                         past.replayed(past.log_of(noisy_frames())))

    def test_version_1_gives_the_same_frames(self):
        fixtures = harness.FIXTURES / "store"
        done = replay(fixtures / "version1")
        self.assertEqual(done.stderr.count("gap"), 1)
        self.assertEqual(list(exports.differences(
            harness.frames(done.stdout), harness.frames(fixtures / "version1.json"))), [])

    def test_a_log_and_its_store_print_alike(self):
        for log in harness.FIXTURES / "frames/version1.json", harness.FIXTURES / "release/log":
            store = new_store()
            self.assertEqual(harness.run("replay", log, "--store", f"{store}/").stdout, "")
            for name in "text", "json", "csv", "prometheus", "collectd":
                self.assertEqual(harness.run("replay", store, "-f", name).stdout,
                                 harness.run("replay", log, "-f", name).stdout)

    def test_it_is_closed_to_others(self):
        store = new_store()
        harness.run("replay", past.log_of(past.steady(2)), "--store", store, umask=0)
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (store, *segments(store))],
                         [0o700, 0o600])

    def test_the_oldest_go_first(self):
        store = past.store_of(past.steady(1500), "--store-size", "40K")
        kept = numbers(store)
        self.assertEqual(kept, list(range(kept[0], 1501)))
        self.assertTrue(30 << 10 < size_of(store) <= 40 << 10, size_of(store))
        self.assertTrue(past.replayed(store, "-n", 1)[0]["key"])

        kept = numbers(past.store_of(past.steady(1500), "--store-age", "8m"))
        self.assertTrue(480 <= len(kept) <= 480 + 61 and kept[-1] == 1500, len(kept))

    def test_a_conversion_drops_nothing_unasked(self):
        self.assertEqual(numbers(past.store_of([frame(1), frame(1, 100 * 86400)])), [1, 1])

    def test_a_time_of_day_is_the_latest(self):
        store = past.store_of([frame(seq, 86400 * day + seq, faults=day)
                               for day in range(3) for seq in range(1, 11)])
        self.assertEqual([each["all"]["counts"]["faults"]["delta"] for each in
                          past.replayed(store, "--from", "14:00:03", "--to", "14:00:04")], [2, 2])

    def test_gaps_keep_their_order_and_are_told(self):
        done = replay(past.store_of([frame(1), frame(2), frame(1, 50), frame(2, -9), frame(9, 0)]))
        self.assertEqual([each["seq"] for each in harness.frames(done.stdout)], [1, 2, 1, 2, 9])
        self.assertRegex(done.stderr, "14:00:02 to .* 14:00:50: counting started anew\n"
                         ".*13:59:51: the clock was set back\n.*14:00:00: frames are missing\n")

    def test_damage_costs_only_its_own_frames(self):
        store = past.store_of(past.steady(1200))
        _, second, third, _ = segments(store)
        second.write_bytes(bytes(second.stat().st_size))
        data = bytearray(third.read_bytes())
        data[len(data) // 2] ^= 1
        third.write_bytes(data)
        (store / "README").write_text("not a segment")
        done = replay(store)
        lost = set(range(1, 1201)) - {each["seq"] for each in harness.frames(done.stdout)}
        self.assertTrue(set(range(301, 601)) < lost < {*range(301, 601), *range(721, 781)})
        self.assertRegex(done.stderr, f"{second.name} is cut short(.*\n)+.*{third.name} is damaged")
        self.assertEqual(numbers(store, "--at", "14:17", "-n", 1), [1020])

    def test_a_newer_version_is_refused_by_name(self):
        store = past.store_of(past.steady(1))
        data = bytearray(segments(store)[0].read_bytes())
        data[10], check = 2, 0x811c9dc5
        for byte in data[:32]:
            check = (check ^ byte) * 0x01000193 % 2**32
        data[32:36] = check.to_bytes(4, "little")
        segments(store)[0].write_bytes(data)
        self.assertIn("version 2", replay(store, status=1).stderr)

    def test_what_cannot_be_a_store(self):
        log = past.log_of(past.steady(1))
        store = past.store_of(past.steady(1))
        shared = harness.temp_dir()
        shared.chmod(0o1777)
        for args, status, cause in [((log, "--store", log), 2, "being replayed"),
                                    ((store, "--store", store), 2, "being replayed"),
                                    ((store, "--store", log), 1, "Not a directory"),
                                    ((log, "--store", shared), 1, "every user may write"),
                                    ((log, "--store", store / "a/b"), 1, "No such file"),
                                    ((log, "--store-size", "2Q"), 2, "such as 500M"),
                                    ((log, "--store-size", "100"), 2, "too little"),
                                    ((log, "--store-age", "-1d"), 2, "such as 90m")]:
            self.assertIn(cause, harness.run("replay", *args, status=status).stderr)

    def test_plain_replay_opens_the_configured_store(self):
        config = harness.tree({"c.ini": f"store = {past.store_of(past.steady(3))}"}) / "c.ini"
        for _ in range(2):
            done = harness.run("replay", "--config", config, "-f", "json")
            self.assertEqual(len(harness.frames(done.stdout)), 3)


@harness.needs_bpf
class Live(harness.TestCase):
    def test_it_gives_what_json_printed(self):
        store = new_store()
        done = harness.run("-f", "json", "-d", 0.01, "-n", 130, "-m", "half=faults/2", "--store", store)
        self.assertEqual(replay(store).stdout, done.stdout)

    def test_no_kind_of_count_loses_a_key(self):
        for args in (("--set", "waits", "--syscalls"), ("--set", "sched"), ("--engine", "proc"),
                     ("--engine", "tasks", "-p", os.getpid())):
            with self.subTest(args):
                store = new_store()
                done = harness.run("-f", "json", "-d", 0.02, "-n", 5, "--store", store, *args)
                self.assertEqual(replay(store).stdout, done.stdout)

    def test_it_is_read_while_written_and_survives_a_kill(self):
        store = new_store()
        writer = self.start("-f", "json", *LIVE, "--store", store)
        writer.wait_for_frames(3)
        during = replay(store)
        self.assertNotIn(str(store), during.stderr)
        self.assertIn("another run is writing",
                      harness.run("-b", *LIVE, "--store", store, status=1).stderr)
        writer.wait_for_frames(during.stdout.count("\n") + 2)
        writer.stop(signal.SIGKILL)
        again = harness.run("-f", "json", *LIVE, "-n", 2, "--store", store)

        after = replay(store)
        self.assertTrue(writer.stdout().startswith(during.stdout))
        self.assertTrue(after.stdout.startswith(writer.stdout()))
        self.assertTrue(after.stdout.endswith(again.stdout))
        self.assertRegex(after.stderr, "is cut short.*\n.*counting started anew")

    def test_it_resumes_once_there_is_room(self):
        store = new_store()
        server = exports.serve(self, *LIVE, "--store", store)
        harness.wait_until(lambda: size_of(store))
        unlimited = resource.RLIM_INFINITY
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (300, unlimited))
        server.wait_until(lambda: "the store has stopped for now" in server.stderr())
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        server.wait_until(lambda: "being written again" in server.stderr())
        self.assertEqual(server.stop(), 1)

        done = replay(store)
        self.assertIn("frames are missing", done.stderr)
        frames = harness.frames(done.stdout)
        resumed, = (now for before, now in zip(frames, frames[1:]) if now["seq"] > before["seq"] + 1)
        self.assertTrue(resumed["key"])
        self.assertIn("File too large", resumed["notes"][0])

    def test_a_removed_store_is_made_again(self):
        store = new_store()
        writer = self.start("-f", "json", *LIVE, "--store", store)
        writer.wait_for_frames(2)
        writer.send_signal(signal.SIGSTOP)
        harness.wait_until(lambda: ") T " in pathlib.Path(f"/proc/{writer.pid}/stat").read_text())
        shutil.rmtree(store)
        writer.send_signal(signal.SIGCONT)
        writer.wait_until(lambda: store.exists() and size_of(store))
        writer.stop()
        self.assertEqual(numbers(store)[-1], writer.frames()[-1]["seq"])

    def test_a_server_shares_it_with_its_group_and_attach_adds_only_what_is_new(self):
        served, copy = new_store(), new_store()
        group = grp.getgrgid(os.getgid()).gr_name
        server = exports.serve(self, *LIVE, "--store", served, "--group", group)
        for _ in range(2):
            count = len(segments(copy)) if copy.exists() else 0
            client = self.start("attach", "--socket", server.socket, "-f", "json", "--store", copy)
            client.wait_until(lambda: copy.exists() and len(segments(copy)) > count)
            client.wait_for_frames(2)
            self.assertEqual(client.stop(), 0)
        server.stop()
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (served, *segments(served))],
                         [0o750, 0o640])
        self.assertEqual(numbers(copy), list(range(1, len(numbers(copy)) + 1)))
