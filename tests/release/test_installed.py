"""However it gets onto a machine, the program does its main job there, away from the checkout."""

import functools
import shutil

import harness

VERSION = harness.run("--version").stdout.split()[1]
TARBALL = harness.BUILD / f"countertop-{VERSION}.tar.gz"
BUILD_SECONDS = 900


def shell(script, *args, **options):
    return harness.run("-ec", script, "sh", *args, program="sh", timeout=BUILD_SECONDS,
                       env={"MAKEFLAGS": None}, **options)


@functools.cache
def package():
    [path] = harness.BUILD.glob(f"countertop_{VERSION}-1_*.deb")
    return path


@harness.needs_root
class Installed(harness.TestCase):
    def check_main_job(self, *command):
        """Shows a workload's threads by name on the screen, and counts their context switches."""
        crowd = self.start_workload("crowd", 2, 2)
        crowd.wait_for("ready")
        program, *args = *command, "-p", crowd.pid, "-d", "0.1"

        done = harness.run(*args, "-f", "json", "-n", "10", program=program)
        frames = harness.frames(done.stdout)
        self.assertEqual({frame["engine"] for frame in frames}, {"bpf"})
        switching = {thread["comm"] for frame in frames for thread in frame["threads"]
                     for event, count in thread["counts"].items()
                     if event in ("cs", "context-switches") and count["delta"]}
        self.assertIn("waker", switching)

        terminal = self.tmux(*args, program=program)
        terminal.wait_for("waker")
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)

    def check_built_from(self, fetch, source):
        """`fetch` puts `source` into the current directory, which is gone before the program runs."""
        work, prefix = harness.temp_dir(), harness.temp_dir()
        done = shell(f'{fetch}; cd countertop*; ./configure --prefix="$2"; make -j2 install',
                     source, prefix, cwd=work)
        self.assertNotIn("warning:", done.stderr)
        shutil.rmtree(work)
        self.check_main_job(prefix / "bin/countertop")

    def test_the_bare_binary(self):
        self.check_main_job(harness.reachable(harness.BINARY))

    def test_the_tarball(self):
        self.check_built_from('tar -xf "$1"', TARBALL)

    def test_a_clone(self):
        if not (harness.SOURCE / ".git").exists():
            harness.lacks("the source has no git history")
        self.check_built_from('git clone -q "$1" countertop', harness.SOURCE.as_uri())

    def test_the_static_binary_in_an_empty_root(self):
        root = harness.tree(dict.fromkeys(["proc", "sys", "dev"]))
        shutil.copy(harness.BUILD / "countertop-static", root / "countertop")
        enter = 'for dir in proc sys dev; do mount --rbind /$dir "$0/$dir"; done; exec chroot "$0" "$@"'
        command = "--mount", "sh", "-ec", enter, root, "/countertop"
        self.check_main_job("unshare", *command)

        harness.tree({"etc/passwd": "other:x:7:7::/:\nboss:x:0:0::/:\n",
                      "etc/group": "root:x:0:\nwatchers:x:77:\n"}, root)
        users = harness.run(*command, "-b", "-n", 1, "-d", 0.1, "--group-by", "user", program="unshare")
        self.assertRegex(users.stdout, r"\n +0 .* boss\n")
        server = self.start(*command, "serve", "--socket", "/socket", "--group", "watchers",
                            program="unshare")
        server.wait_until(lambda: (root / "socket").exists() and (root / "socket").stat().st_gid == 77)

    def test_the_rpm(self):
        [path] = [path for path in harness.BUILD.glob(f"countertop-{VERSION}-1*.rpm")
                  if not path.name.endswith(".src.rpm")]
        self.check_installed_by('rpm -i --nodeps "$1"', path, "rpm", "-e", "countertop")

    def test_the_package(self):
        self.check_installed_by('dpkg -i "$1"', package(), "dpkg", "--purge", "countertop")

    def check_installed_by(self, install, path, *remove):
        """It is installed in a private mount namespace, over layers that take the changes."""
        layers = f"""
            for dir in usr etc var root; do
                mkdir $dir $dir.work
                mount -t overlay overlay -o lowerdir=/$dir,upperdir=$dir,workdir=$dir.work /$dir
            done
            mount -t tmpfs tmpfs /run
            {install}; echo installed; read -r _"""
        holder = self.start("--mount", "sh", "-ec", layers, "sh", path, program="unshare")
        holder.wait_for("^installed$")
        inside = "nsenter", "--mount", "--target", holder.pid

        self.check_main_job(*inside, "/usr/bin/countertop")
        harness.run(*inside[1:], "getent", "group", "countertop", program=inside[0])
        harness.run(*inside[1:], *remove, program=inside[0])
        harness.run(*inside[1:], "test", "!", "-e", "/usr/bin/countertop", program=inside[0])

    def test_lintian_finds_no_error(self):
        done = harness.run("--fail-on", "error", package(), program="lintian", status=None,
                           timeout=BUILD_SECONDS)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
