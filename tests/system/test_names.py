"""The names of sampled code, beside perf's where it has any."""

import collections
import http.server
import os
import pathlib
import re
import shutil
import subprocess
import threading

import harness
import profiles
from profiles import perf, record, report, samples_by

THREE_TO_ONE = harness.workload("three_to_one")


def top(path, **options):
    return report(path, **options)["rows"][0]["name"]


def by_perf(path):
    return collections.Counter(re.findall(r"^ *\w+ (.*)$", perf("script", "-i", path, "-GF", "ip,sym"), re.M))


@harness.needs_root
class Names(profiles.Case):
    @harness.needs_program("perf")
    def test_assembly(self):
        path, _ = record("--", harness.workload("assembly"))
        ours, theirs = samples_by(path, "function"), by_perf(path)
        self.assertEqual(ours["bare_label"], theirs["bare_label"])
        self.assertEqual(ours["sized"], theirs["sized"] + theirs["inner_label"])

    @harness.needs_program("perf")
    def test_a_child_runs_what_its_parent_compiled(self):
        path, done = record("--", harness.workload("jit_loop"), "compiled", "forked")
        names = pathlib.Path(done.stdout.strip())
        self.addCleanup(names.unlink, missing_ok=True)
        self.assertEqual(samples_by(path, "function")["compiled"], by_perf(path)["compiled"])
        self.assertNotIn("no names", str(report(path)["warnings"]))
        names.unlink()
        self.assertIn("/tmp/perf-PID.map", str(report(path)["warnings"]))

    def test_unnamed_jit_code_gets_the_flag_of_its_runtime(self):
        for name, flag in (("libjvm.so", "DumpPerfMapAtExit"), ("node", "--perf-basic-prof"),
                           ("python3.13", "-X perf"), ("libcoreclr.so", "DOTNET_PerfMapEnabled=1")):
            with self.subTest(name=name):
                program = shutil.copy(harness.workload("callers"), harness.temp_dir() / name)
                path, _ = record("--", program, "jit", 0.02)
                self.assertIn(flag, harness.run("report", "-i", path, "-f", "folded").stderr)

    @harness.needs_program("cc")
    def test_plt_stubs(self):
        """A timer may never hit a stub's one jump, so the program has its page fault there."""
        directory = harness.tree({
            "tiny.c": 'int tiny(void) __asm__("_Z4tinyv"); int tiny(void) { return 0; }',
            "main.c": """#include <sys/mman.h>
                extern char __executable_start[];
                int _Z4tinyv(void);
                __attribute__((aligned(65536))) int main(void) {
                    madvise(__executable_start, (char *)main - __executable_start, MADV_DONTNEED);
                    return _Z4tinyv();
                }"""})
        subprocess.run("cc -O1 -shared -fPIC tiny.c -o tiny.so".split(), cwd=directory, check=True)
        layouts = ["-Wl,-z,lazy", "-Wl,-z,now"] + ["-Wl,-z,ibtplt"] * (os.uname().machine == "x86_64")
        for layout in layouts:
            with self.subTest(layout=layout):
                subprocess.run(["cc", "-O1", layout, "main.c", directory / "tiny.so"], cwd=directory,
                               check=True)
                stacks = profiles.folded(record("-g", "-e", "faults", "-c", 1, "--", directory / "a.out")[0])
                self.assertRegex("\n".join(stacks), rf"(?m)^{profiles.START};tiny\(\)@plt$")

    @harness.needs_program("promtool")
    def test_a_stripped_go_program(self):
        path, _ = record("--", "promtool", "check", "metrics", status=None,
                         input="".join(f"m{i} 1\n" for i in range(4000)))
        self.assertRegex("\n".join(profiles.folded(path)), r"runtime\.main;main\.main;")
        self.assertLess(samples_by(path, "function").get("[promtool]", 0), report(path)["samples"] / 50)

    def test_a_bpf_program_that_is_gone(self):
        loaded_meanwhile, _ = record("--", harness.workload("bpf_burn"), input="\n")
        burner = self.start_ready("bpf_burn")
        loaded_before, recorder = self.start_recording("-p", burner.pid)
        burner.send("\n")
        self.assertEqual(recorder.wait(), 0)
        self.assertRegex(top(loaded_meanwhile), r"^bpf_prog_\w{16}_burn$")
        self.assertEqual(top(loaded_before), top(loaded_meanwhile))

    def serve_by_kind(self, files):
        """A debuginfod on the loopback. Returns its address, and the list of what it is asked."""
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                body = files.get(self.path)
                self.send_response(200 if body else 404)
                self.end_headers()
                self.wfile.write(body or b"")

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", asked

    @harness.needs_program("objcopy")
    def test_debuginfod_is_asked_only_by_report_and_only_if_named(self):
        program = harness.temp_dir() / "stripped"
        subprocess.run(["objcopy", "--strip-all", THREE_TO_ONE, program], check=True)
        notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True).stdout
        place = "/buildid/" + re.search(r"Build ID: (\w+)", notes)[1]
        url, asked = self.serve_by_kind({f"{place}/debuginfo": THREE_TO_ONE.read_bytes(),
                                         f"{place}/executable": program.read_bytes()})
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(harness.temp_dir()), "no_proxy": "*"}

        path, _ = record("--", program, 0.08, env=env)
        self.assertEqual((top(path), asked), ("[stripped]", []))
        self.assertEqual(top(path, env=env), "heavy")
        program.unlink()
        self.assertEqual(top(path, env=env), "heavy")
