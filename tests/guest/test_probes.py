"""Probes and system calls on arm64, and kprobes, which a build host's kernel may lack."""

import guest
import harness


class Probes(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.parts = guest.sections(guest.run("""
            echo == probes
            countertop -f json -d 60 -e kprobe:wake_up_new_task,kretprobe:wake_up_new_task \
                -e uprobe:probed:counted,uretprobe:probed:counted \
                -e usdt:probed:shop:sale,usdt:probed:shop:audit -- probed
            echo == unknown
            countertop -b -n 1 -e kprobe:no_such_function
            echo == calls
            countertop -f json -d 60 --syscalls -e syscalls:sys_enter_write \
                --event-filter 'fd == 99' -- call_maker writes
            echo == interrupted
            countertop -f json -d 60 --syscalls -e cs -- call_maker interrupted
        """))

    def whole(self, part):
        frames = guest.frames(self.parts[part])
        self.assertTrue(frames, self.parts[part])
        return frames[-1]["all"]

    def test_each_kind_is_exact(self):
        self.assertEqual([count["total"] for name, count in self.whole("probes")["counts"].items()
                          if "@" not in name], [4, 4, 12345, 12345, 123, 7])

    def test_an_unknown_function(self):
        self.assertIn("the kernel has no function", self.parts["unknown"])

    def test_system_calls_and_a_filter(self):
        whole = self.whole("calls")
        write = whole["syscalls"]["write"]
        self.assertEqual((write["calls"], write["errnos"]), (4398, {"EBADF": 77}))
        self.assertEqual(whole["counts"]["syscalls:sys_enter_write"]["total"], 77)

    def test_an_interruption(self):
        calls = self.whole("interrupted")["syscalls"]
        self.assertEqual((calls["readv"]["errnos"], calls["rt_sigreturn"]["errors"]),
                         ({"EINTR": 1}, 0))
