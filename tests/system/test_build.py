"""configure, the package installer, the include check and the test runner."""

import os
import re
import shutil
import sys

import harness

CONFIGURE = harness.SOURCE / "configure"
# What the build under test was configured with must not reach these runs.
PLAIN = dict.fromkeys(["CC", "CFLAGS", "LDFLAGS", "MAKEFLAGS", "CI", "K", "T", "EMULATOR"])


def script(directory, name, body):
    path = harness.tree({name: f"#!/bin/sh\n{body}\n"}, directory) / name
    path.chmod(0o755)
    return path


class Configure(harness.TestCase):
    def setUp(self):
        self.dir = harness.temp_dir()

    def configure(self, *args, without=(), **options):
        """Headers that stop the compiler stand in for those that a machine lacks."""
        hidden = harness.tree(dict.fromkeys(without, "#error not installed\n"))
        return harness.run(*args, f"CPPFLAGS=-I{hidden}", "CXX=false", program=CONFIGURE,
                           cwd=self.dir, env=PLAIN, **options)

    def test_each_missing_library_is_named_with_its_package(self):
        done = self.configure("--with-libpfm", without=["jansson.h", "zstd.h", "perfmon/pfmlib.h"],
                              status=1)
        self.assertEqual(re.findall(r"(\S+) is missing: install (\S+) with apt, (\S+) with dnf",
                                    done.stderr),
                         [("jansson", "libjansson-dev", "jansson-devel"),
                          ("libzstd", "libzstd-dev", "libzstd-devel"),
                          ("libpfm", "libpfm4-dev", "libpfm-devel")])
        self.assertIn("not installed", (self.dir / "config.log").read_text())
        self.assertEqual(os.listdir(self.dir), ["config.log"])

    def test_optional_parts_are_left_out_with_what_is_lost(self):
        done = self.configure("CLANG=no-such-clang", "--prefix", "/opt/a b&c", "--libdir=/ignored",
                              without=["perfmon/pfmlib.h"])
        self.assertRegex(done.stdout, "Without (clang|libbpf), threads are counted one by one")
        self.assertIn("Without libpfm, vendor event names", done.stdout)
        self.assertIn("#define HAVE_BPF 0\n#define HAVE_LIBPFM 0", (self.dir / "config.h").read_text())
        makefile = (self.dir / "Makefile").read_text()
        self.assertIn("\nbindir = /opt/a b&c/bin\n", makefile)
        self.assertNotRegex(makefile, r"@\w+@|-lbpf|-lpfm")

        (self.dir / "Makefile").unlink()
        harness.run(program=self.dir / "config.status", cwd=self.dir, env=PLAIN)
        self.assertEqual((self.dir / "Makefile").read_text(), makefile)

    def test_a_library_that_is_too_old_is_named_with_both_versions(self):
        old = harness.tree({f"{name}.pc": f"Name: {name}\nDescription:\nVersion: {version}\n"
                            for name, version in [("libbpf", "0.5.0"), ("jansson", "2.9")]})
        self.assertIn("jansson is too old: find jansson 2.11 or later, since this is 2.9",
                      self.configure(f"PKG_CONFIG_PATH={old}", status=1).stderr)
        (old / "jansson.pc").unlink()
        done = self.configure(f"PKG_CONFIG_PATH={old}", without=["libudev.h", "demangle.h"])
        self.assertIn("find libbpf 0.6 or later, since this is 0.5.0", done.stdout)
        self.assertRegex(done.stdout, "(?s)Without libudev.*Without libiberty")

    def test_bad_arguments(self):
        for args, message in [(["--prefx=/usr"], "unknown option --prefx"),
                              (["CC=false"], "false cannot build a C11 program"),
                              (["a-b=1"], "bad variable name"), (["install"], "unknown argument")]:
            with self.subTest(args):
                self.assertIn(message, self.configure(*args, status=1).stderr)


class InstallPackages(harness.TestCase):
    def install(self, uid, *mocks, job="lint", present="", lacking="", repositories="", status=0):
        """Runs it with nothing but mocks to install with. Returns their calls, and its stderr.

        `present` and `lacking` are shell patterns. With a disabled repository, jansson-devel is in it.
        """
        path = harness.temp_dir()
        for tool in "awk", "sort", "grep", "tr", "dirname", "env":
            (path / tool).symlink_to(shutil.which(tool))
        script(path, "id", f"echo {uid}")
        script(path, "uname", "echo 6.8.0-45-generic")
        script(path, "dpkg-query", f'case $4 in {present or "none"}) echo installed; esac')
        script(path, "rpm", f'case $3 in {present or "none"}) exit; esac; exit 1')
        script(path, "apt-cache", f"""for name; do
            case $name in {lacking or "none"}) v='(none)';; *) v=1; esac
            printf '%s:\\n  Installed: (none)\\n  Candidate: %s\\n' $name $v; done""")
        bodies = {"sudo": 'echo "called sudo" >&2; exec "$@"', "apt-get": 'echo "called apt-get $*" >&2',
                  "dnf": f"""case $* in
                      *repolist*) printf '%s name\\n' 'repo id' {repositories} ;;
                      *repoquery*) for name; do case $name in
                          {lacking or "none"}) ;;
                          jansson-devel) case $* in *--enablerepo*) echo $name; esac ;;
                          *) echo $name; esac; done ;;
                      *) echo "called dnf $*" >&2; esac"""}
        for mock in mocks:
            script(path, mock, bodies[mock])
        done = harness.run(job, program=harness.SOURCE / "src/build/install-packages",
                           env={"PATH": path}, status=status)
        return re.findall("^called (.*)", done.stderr, re.M), done.stderr

    def test_apt_installs_only_what_is_missing(self):
        calls, _ = self.install(0, "apt-get", "sudo", present="clang-*")
        self.assertRegex(calls[-1], "^apt-get .* install -y --no-install-recommends flake8 shellcheck$")

    def test_dnf_runs_through_sudo_for_a_user(self):
        calls, _ = self.install(1000, "dnf", "sudo", present="ShellCheck")
        self.assertEqual(calls[-2:], ["sudo", "dnf install -y clang-tools-extra python3-flake8"])

    def test_each_release_gets_the_names_that_it_has(self):
        for tool, lacking, wanted, unwanted in [
                ("apt-get", "linux-tools-*", "linux-perf", "linux-tools-generic"),  # Debian
                ("apt-get", "linux-perf", "linux-tools-6.8.0-45-generic", "linux-perf"),  # Ubuntu
                ("apt-get", "linux-perf|linux-tools-6*", "linux-tools-generic", "linux-perf"),  # container
                ("dnf", "util-linux-core|mandoc", "util-linux", "util-linux-core"),  # EL 8 without EPEL
                ("dnf", "", "util-linux-core", "mount")]:
            with self.subTest(lacking):
                calls, stderr = self.install(0, tool, job="check", lacking=lacking)
                self.assertIn(wanted, calls[-1].split())
                self.assertNotIn(unwanted, calls[-1].split())
                self.assertEqual(re.findall(r"offers (\S+);", stderr), re.findall("mandoc", lacking))

    def test_the_builders_repository_is_used_under_each_vendors_name(self):
        for name in "crb", "powertools", "codeready-builder-for-rhel-9-x86_64-rpms", "ol9_codeready_builder":
            calls, _ = self.install(0, "dnf", job="build", repositories=f"extras {name}-debuginfo {name}")
            self.assertRegex(calls[-1], f"^dnf --enablerepo={name} install .* jansson-devel")

    def test_nothing_is_asked_when_all_is_there(self):
        self.assertEqual(self.install(1000, "apt-get", "sudo", present="*"), ([], ""))

    def test_without_a_way_it_says_what_to_install(self):
        for mocks in ["apt-get"], ["dnf"], []:
            with self.subTest(mocks):
                self.assertRegex(self.install(1000, *mocks, status=1)[1], "(?i)shellcheck")


class IncludeOrder(harness.TestCase):
    def test_each_breach_is_reported(self):
        top = harness.tree({
            "src/view/a.c": '#include "countertop/frame/frame.h"\n#include "countertop/kernel/perf.h"\n'
                            '#include <curses.h>\n#include "../kernel/perf.h"\n',
            "include/countertop/base/b.h": '#include "config.h"\n# include <countertop/app/x.h>\n',
            "src/app/c.c": '#include "countertop/term/term.h"\n#include "app/screen/own.h"\n',
            "src/app/screen/e.c": '#include "view/state.h"\n',
            "src/misc/d.c": "",
        })
        done = harness.run(harness.SOURCE / "tests/lint/include-order", top, program=sys.executable,
                           status=1)
        self.assertEqual([line.split(": ")[0] for line in done.stderr.splitlines()],
                         ["include/countertop/base/b.h:2", "src/app/screen/e.c:1", "src/misc/d.c",
                          "src/view/a.c:2", "src/view/a.c:3", "src/view/a.c:4"])

    def test_circles_of_includes_and_of_symbols_are_reported(self):
        top = harness.tree({
            "src/view/pages/a.c": '#include "view/b.h"\n',
            "src/view/b.h": '#include "countertop/view/a.h"\n',
            "src/view/c.c": "int d(void); int c(void) { return d(); }\n",
            "src/view/d.c": "int c(void); int d(void) { return c(); }\n",
        })
        harness.run("-c", "src/view/c.c", "src/view/d.c", program="cc", cwd=top)
        done = harness.run(harness.SOURCE / "tests/lint/cycles", top, "c.o", "d.o",
                           program=sys.executable, cwd=top, status=1)
        self.assertEqual(done.stderr.splitlines(), ["a circle of includes: view/a -> view/b -> view/a",
                                                    "a circle of symbols: c -> d -> c"])


class Runner(harness.TestCase):
    def summary(self, test, status, **env):
        done = harness.run("-B", harness.SOURCE / "tests/run", test, program=sys.executable,
                           env=PLAIN | env, status=status)
        return done.stdout.splitlines()[-1]

    def test_no_way_of_going_wrong_passes(self):
        passes = "echo '[ RUN      ] a'; echo '[       OK ] a'"
        for name, body, summary in [
            ("a leak found at exit", f"{passes}; exit 99", "1 passed, 1 failed"),
            ("a crash", f"{passes}; echo '[ RUN      ] b'; kill -KILL $$", "1 passed, 1 failed"),
            ("an exit inside a test", "echo '[ RUN      ] a'", "0 passed, 1 failed"),
            ("no test at all", "true", "0 passed, 1 failed"),
        ]:
            with self.subTest(name):
                self.assertEqual(self.summary(script(None, "x_test", body), 1), f"{summary}, 0 skipped")

    def test_a_hang_fails(self):
        self.assertEqual(self.summary(script(None, "x_test", "exec sleep 600"), 1, TEST_TIMEOUT=0.1),
                         "0 passed, 1 failed, 0 skipped")

    def test_what_skips_for_a_user_fails_in_ci(self):
        test = harness.tree({"test_x.py": """if True:
            import harness
            class A(harness.TestCase):
                def test_passes(self): pass
                @harness.needs_program("no-such-program")
                def test_needs(self): pass
                @harness.needs_shared_data("no-such-data")
                def test_optional(self): pass
                def test_in_its_own_way(self): self.skipTest("any reason")
                def test_after_an_excuse(self):
                    for reason in "built without BPF", "any reason":
                        with self.subTest(): harness.lacks(reason)
            @harness.needs_program("no-such-program")
            class B(harness.TestCase):
                def test_needs(self): pass
        """}) / "test_x.py"
        self.assertEqual(self.summary(test, 0), "1 passed, 0 failed, 5 skipped")
        self.assertEqual(self.summary(test, 1, CI=1), "1 passed, 4 failed, 1 skipped")

        compiled = script(None, "x_test", "echo '[ RUN      ] a'; echo '[  SKIPPED ] a'")
        self.assertEqual(self.summary(compiled, 0), "0 passed, 0 failed, 1 skipped")
        self.assertEqual(self.summary(compiled, 1, CI=1), "0 passed, 1 failed, 0 skipped")
