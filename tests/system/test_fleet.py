"""A known count reaches the real Prometheus and collectd, which are started here on loopback."""

import json
import pathlib
import socket
import urllib.parse
import urllib.request

import exports
import harness

PAGES = 20000
SLACK = 200  # the interpreter's own faults


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def query(address, expression):
    """The values that match; none while the server is starting."""
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return [float(found["value"][1]) for found in json.load(reply)["data"]["result"]]
    except OSError:
        return []


@harness.needs_root
class Fleet(harness.TestCase):
    def test_a_scope_that_has_not_run_has_series_of_zero(self):
        sleeper = self.start("-c", "echo ready; read line", program="sh")
        sleeper.wait_for("ready")
        state = pathlib.Path(f"/proc/{sleeper.pid}/stat")
        harness.wait_until(lambda: ") S " in state.read_text())

        def export(name, *options):
            return harness.run("-p", sleeper.pid, "-e", "faults", "-d", 0.01, "-n", 1, "-f", name,
                               *options).stdout

        totals = exports.select(exports.read_prometheus(export("prometheus")), "events_total", "cpu")
        self.assertEqual(set(totals.values()), {0})
        self.assertRegex(export("collectd"), r"/countertop-all/counter-faults .*:0\n")
        self.assertNotIn("countertop_events_total", export("prometheus", "--disabled"))

    @harness.needs_program("prometheus")
    @harness.needs_program("prometheus-node-exporter")
    def test_prometheus_scrapes_a_known_count(self):
        exporter, server = free_address(), free_address()
        files = harness.tree({"text": None, "prometheus.yml": json.dumps({
            "global": {"scrape_interval": "200ms"},
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        })})
        self.start(f"--web.listen-address={exporter}", "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={files}/text",
                   program=harness.program("prometheus-node-exporter"))
        prometheus = self.start(f"--web.listen-address={server}",
                                f"--config.file={files}/prometheus.yml",
                                f"--storage.tsdb.path={files}/data",
                                program=harness.program("prometheus"))

        actor = exports.Actor(self)
        output = files / "text/countertop.prom"
        self.start("-e", "faults," + exports.COMMA_EVENT, "-m", "twice=2*faults", "-p", actor.pid,
                   "-d", 0.1, "-f", "prometheus", "-o", output,
                   "--series", "process").wait_until(output.exists)
        actor.do(f"faults({PAGES})")

        for series in ['countertop_events_total{event="faults"}',
                       'countertop_events_total{event="%s"}' % exports.COMMA_EVENT,
                       'countertop_process_events_total{event="faults"}']:
            count, = prometheus.wait_until(lambda s=series: query(server, f"sum({s}) >= {PAGES}"),
                                           series)
            self.assertLess(count, PAGES + SLACK)
        self.assertEqual(query(server, "max_over_time(node_textfile_scrape_error[1h])"), [0])
        exports.check_with_promtool(output.read_text())

    @harness.needs_bpf
    @harness.needs_program("collectd")
    def test_collectd_stores_a_known_count_as_an_ordinary_user(self):
        actor = exports.Actor(self)
        server = exports.serve(self, "-e", "faults," + exports.COMMA_EVENT, "-p", actor.pid,
                               "-d", 0.1, "--group", harness.NOBODY)
        files = harness.temp_dir()
        (files / "collectd.conf").write_text(f"""
            Hostname "db7"
            Interval 0.3
            BaseDir "{files}"
            LoadPlugin logfile
            <Plugin logfile>
                File STDERR
            </Plugin>
            LoadPlugin csv
            <Plugin csv>
                DataDir "{files}/csv"
            </Plugin>
            LoadPlugin exec
            <Plugin exec>
                Exec "nobody" "{harness.reachable(harness.BINARY)}" "attach" "-f" "collectd" \
                     "--socket" "{server.socket}" "--collectd-raw" "--series" "process"
            </Plugin>
        """)
        collectd = self.start("-f", "-C", files / "collectd.conf",
                              program=harness.program("collectd"))
        actor.do(f"faults({PAGES})")

        def stored(pattern):
            """The sum of the latest values in these files."""
            latest = {path.parent: path.read_text().split("\n")[1:-1][-1:]
                      for path in sorted(files.glob(f"csv/db7/countertop-{pattern}-2*"))}
            return sum(int(line.split(",")[1]) for lines in latest.values() for line in lines)

        for pattern in ["all/counter-faults", "[0-9]*/counter-faults", "all/counter-faults.raw",
                        "all/counter-software_config=2,config1=0_"]:
            collectd.wait_until(lambda p=pattern: stored(p) >= PAGES, pattern)
            self.assertLess(stored(pattern), PAGES + SLACK)
        actor.do(f"faults({PAGES})")
        collectd.wait_until(lambda: stored("process-*/derive-faults") >= PAGES, "a series")
        self.assertEqual(collectd.stop(), 0)
        self.assertNotRegex(collectd.stderr(), r"exec plugin: (?!Sent SIGTERM)|too old|rror")
