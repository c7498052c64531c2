"""--set crypto on described mainframes."""

import sys

import harness
import set_machines as machines

SET = ("--set", "crypto")
FUNCTIONS = {"des": 72, "aes": 76, "sha": 68, "rng": 64}
PAGES = 1200


class Encodings(harness.TestCase):
    def test_z16_and_later(self):
        for last, kernel_only in (156, range(144, 157)), (172, [*range(144, 157), *range(169, 173)]):
            root = machines.mainframe(machines.CPUM_CF | machines.ECC, machines.pai_counters(last))
            events, warnings = machines.encode(*SET, root=root)
            found = {}
            for name, (line,) in events.items():
                key = name.split(".")[0], line["type"], line["exclude_user"], line["exclude_kernel"]
                found.setdefault(key, set()).add(int(line["config"], 16))

            every = {0x1000 + number for number in range(last + 1)}
            want = {(name, 8, False, False): {n} for name, n in (FUNCTIONS | {"ecc": 80}).items()}
            want["pai_kernel", 10, True, False] = every
            want["pai_user", 10, False, True] = every - {0x1000 + number for number in kernel_only}
            self.assertEqual(found, want)
            self.assertEqual(warnings, "")

    def test_an_older_machine(self):
        events, warnings = machines.encode(*SET, root=machines.mainframe(machines.CPUM_CF))
        self.assertEqual(machines.configs(events), FUNCTIONS)
        for name in "ecc", "pai_user", "pai_kernel":
            self.assertIn(f"{name} is unsupported", warnings)

    def test_other_machines_are_told_in_one_line(self):
        for root in machines.xeon(0x8F), machines.mainframe():
            done = harness.run(*SET, "-n", "1", status=1, root=root)
            self.assertRegex(done.stderr, r"\Acountertop: set 'crypto' needs IBM Z.*\n\Z")


def software_mainframe(cpum_cf=True, **options):
    """AES functions are page faults. So is one PAI counter; the other is context switches."""
    functions = dict.fromkeys(machines.CPUM_CF, machines.DUMMY)
    functions["AES_FUNCTIONS"] = machines.PAGE_FAULTS
    pai = {"KM_AES_256": machines.PAGE_FAULTS, "KIMD_SHA_256": machines.PAGE_FAULTS,
           "PCKMO_ENCRYPT_DEA_KEY": machines.CONTEXT_SWITCHES}
    return machines.mainframe(cpum_cf and functions, pai, software=True, **options)


def states(frame):
    return {event["name"]: event["state"] for event in frame["events"]}


def totals(frame):
    return {name: count["total"] for name, count in frame["all"]["counts"].items()}


@harness.needs_root
class Counting(harness.TestCase):
    def last_frame(self, root):
        """The kernel fills one fresh buffer, and the command copies it to another."""
        script = (f"import mmap; n = {PAGES} * mmap.PAGESIZE\n"
                  "a, b = mmap.mmap(-1, n), mmap.mmap(-1, n)\n"
                  "open('/dev/urandom', 'rb', 0).readinto(a); b[:] = a")
        done = harness.run(*SET, "--budget", "off", "-f", "json", "--", sys.executable, "-Sc", script,
                           root=root)
        return harness.frames(done.stdout)[-1], done.stderr

    def test_user_and_kernel_add_up(self):
        frame, _ = self.last_frame(software_mainframe())
        counts = totals(frame)
        self.assertGreaterEqual(counts["pai_user.KM_AES_256"], PAGES)
        self.assertGreaterEqual(counts["pai_kernel.KM_AES_256"], PAGES)
        self.assertEqual(counts["pai_user.KM_AES_256"] + counts["pai_kernel.KM_AES_256"],
                         counts["aes"])
        self.assertEqual((counts["des"], counts["ecc"]), (0, None))
        self.assertEqual(states(frame)["ecc"], "unsupported")
        self.assertIn("pai_kernel.PCKMO_ENCRYPT_DEA_KEY", counts)
        self.assertNotIn("pai_user.PCKMO_ENCRYPT_DEA_KEY", counts)

    def test_pai_goes_on_without_the_other_counters(self):
        for root, state in ((software_mainframe(authorization=0x27), "unauthorized"),
                            (software_mainframe(cpum_cf=False), "unsupported")):
            frame, warnings = self.last_frame(root)
            self.assertEqual([states(frame)[name] for name in FUNCTIONS], [state] * 4)
            self.assertIsNone(totals(frame)["aes"])
            self.assertGreaterEqual(totals(frame)["pai_user.KM_AES_256"], PAGES)
            self.assertEqual("HMC" in warnings, state == "unauthorized")

    def test_hide_zero_leaves_out_what_was_never_enabled(self):
        socket = harness.temp_dir() / "socket"
        server = self.start("serve", "--socket", socket, *SET, "--disabled",
                            root=software_mainframe())
        server.wait_until(socket.exists, "the socket")
        harness.run("ctl", "--socket", socket, "enable", "pai_user")
        lines = harness.run("ctl", "--socket", socket, "read", "--hide-zero").stdout.splitlines()
        self.assertEqual(sorted(line.split()[0] for line in lines[1:-1]),
                         ["ecc", "pai_user.KIMD_SHA_256", "pai_user.KM_AES_256"])

    def test_a_family_and_a_single_counter_toggle_and_reset(self):
        socket = harness.temp_dir() / "socket"
        server = self.start("serve", "--socket", socket, *SET, root=software_mainframe())
        server.wait_until(socket.exists, "the socket")

        def control(*words):
            harness.run("ctl", "--socket", socket, *words)
            done = harness.run("ctl", "--socket", socket, "read", "-f", "json")
            return harness.frames(done.stdout)[-1]

        def disabled(frame):
            return sorted(name for name, state in states(frame).items() if state == "disabled")

        control("read")  # each client causes page faults
        user = ["pai_user.KIMD_SHA_256", "pai_user.KM_AES_256"]
        stopped = control("disable", "pai_user")
        self.assertEqual(disabled(stopped), user)

        later = totals(control("read"))
        self.assertGreater(later[user[0]], 0)
        self.assertEqual([later[name] for name in user], [totals(stopped)[name] for name in user])
        self.assertGreater(later["aes"], totals(stopped)["aes"])

        one_reset = totals(control("reset", user[0]))
        self.assertEqual([one_reset[name] for name in user], [0, later[user[1]]])
        family_reset = totals(control("reset", "pai_user"))
        self.assertEqual([family_reset[name] for name in user], [0, 0])
        self.assertGreater(family_reset["aes"], later["aes"])

        one_enabled = control("enable", user[0])
        self.assertEqual(disabled(one_enabled), user[1:])
        self.assertGreater(totals(one_enabled)[user[0]], 0)
        self.assertEqual(disabled(control("enable", "pai_user")), [])
