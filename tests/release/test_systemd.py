"""The package's whole life under real systemd, in one boot of an emulated machine."""

import pathlib
import re
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "guest"))
import guest
import harness
from test_installed import package, shell

LIFE = """
step() { echo "== $1"; }
as() { setpriv --reuid "$1" --regid "$1" --init-groups env -C / HOME=/ countertop $2; }
pid() { systemctl show --value -p MainPID countertop; }
useradd member; useradd stranger

step install
dpkg -i new.deb >/dev/null; systemctl is-active countertop; systemctl is-enabled countertop
usermod -aG countertop member
step start
systemctl enable -q --now countertop; as member 'attach -f json -n 2'
step stranger
as stranger 'ctl read'; as stranger 'replay -b'

step tracepoint
echo 'OPTIONS="-e sched:sched_process_exec"' >/etc/default/countertop
systemctl restart countertop; as member 'ctl reset'; /bin/true; as member 'ctl read -f json'
step unmounted
systemctl stop countertop; umount -R /sys/kernel/tracing /sys/kernel/debug
grep -c 'tracefs\\|debugfs' /proc/mounts
systemctl restart countertop; as member 'ctl reset'; /bin/true; as member 'ctl read -f json'
rm /etc/default/countertop
step store
systemctl stop countertop; as member 'replay -f json'

step crash
systemctl start countertop; first=$(pid); kill -KILL $first
until [ $(pid) != $first ] && as member 'ctl read' >/dev/null 2>&1; do sleep 1; done; echo back
step reinstall
first=$(pid); dpkg -i new.deb >/dev/null; [ $(pid) != $first ] && systemctl is-active countertop
step remove
dpkg -r countertop >/dev/null; systemctl is-active countertop
ls -d /run/countertop /var/lib/countertop 2>/dev/null
step purge
dpkg -P countertop >/dev/null; find /etc /var/lib/countertop /var/log /usr -name '*countertop*' 2>/dev/null

step old
groupdel countertop; dpkg -i old.deb >/dev/null; systemd-sysusers 2>/dev/null; usermod -aG countertop member
systemctl enable -q --now countertop; first=$(pid); as member 'ctl read -f json'
step upgrade
dpkg -i new.deb >/dev/null; [ $(pid) != $first ] && systemctl is-enabled countertop
as member 'ctl read' >/dev/null; systemctl stop countertop; as member 'replay -f json'
step journal
journalctl -q -o cat -t countertop
"""


def release_package():
    """Built once, from git's history."""
    commit = re.search(r"^RELEASE_COMMIT := (\w+)", (harness.BUILD / "Makefile").read_text(), re.M)[1]
    place = harness.BUILD / f"variants/{commit}-deb"
    if not list(place.glob("countertop_*.deb")):
        shell("""rm -rf "$2"; git clone -q "$1" "$2"; cd "$2"; git checkout -q "$3"
                 ./configure; DEB_BUILD_OPTIONS=noopt make deb""", harness.SOURCE, place, commit)
    return next(place.glob("countertop_*.deb"))


def libraries(*packages):
    fields = ", ".join(harness.run("-f", path, "Depends", program="dpkg-deb").stdout for path in packages)
    return ",".join(sorted(set(re.findall(r"\blib[\w.+-]+", fields))))


@harness.needs_root
class Life(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        if not (harness.SOURCE / ".git").exists():
            harness.lacks("the source has no git history")
        old, new = (harness.temp_dir() / f"{name}.deb" for name in ("old", "new"))
        old.symlink_to(release_package())
        new.symlink_to(package())
        done = harness.run("--timeout", 1500, "--with", libraries(old, new), "--copy", old, "--copy", new,
                           "--", LIFE, program=harness.SOURCE / "tests/release/guest-run", timeout=3000)
        print(re.sub(r"(?m)^({.{60}).*", r"\1", done.stdout))
        cls.said = guest.sections(done.stdout)

    def test_installing_starts_nothing(self):
        self.assertEqual(self.said["install"].split()[-2:], ["inactive", "disabled"])

    def test_a_member_of_the_group_attaches(self):
        frames = guest.frames(self.said["start"])
        self.assertEqual([frame["engine"] for frame in frames], ["bpf"] * 2)

    def test_nobody_else_reads_the_socket_or_the_store(self):
        self.assertEqual(self.said["stranger"].count("Permission denied"), 2)

    def test_a_tracepoint_counts_whether_or_not_tracefs_is_mounted(self):
        self.assertRegex(self.said["unmounted"], "^0\n")
        for step in "tracepoint", "unmounted":
            [frame] = guest.frames(self.said[step])
            self.assertGreaterEqual(frame["all"]["counts"]["sched:sched_process_exec"]["total"], 4)

    def test_the_store_keeps_every_run(self):
        self.assertEqual(sum(frame["seq"] == 1 for frame in guest.frames(self.said["store"])), 3)

    def test_it_comes_back_after_a_crash_and_a_reinstallation(self):
        self.assertEqual((self.said["crash"], self.said["reinstall"]), ("back\n", "active\n"))

    def test_removal_stops_it_and_only_purging_takes_the_store(self):
        self.assertEqual(self.said["remove"].split(), ["inactive", "/var/lib/countertop"])
        self.assertEqual(self.said["purge"], "")

    def test_an_upgrade_from_the_release_leaves_the_new_one_running(self):
        self.assertEqual(len(guest.frames(self.said["old"])), 1)
        self.assertRegex(self.said["upgrade"], "(?m)^enabled$")
        self.assertTrue(guest.frames(self.said["upgrade"]))
