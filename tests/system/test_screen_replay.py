"""Logs, snapshots and pipes on the screen."""

import shlex

import harness
import past
import screens
from screens import matches


def made_up_log(frames):
    return past.log_of(past.steady(frames))


def at_frame(seq):
    return matches(rf"14:{seq // 60:02}:{seq % 60:02}  PAUSED(.*\n)+ +7 tick .* {seq}\b")


class Recording(screens.TestCase):
    def replay(self, *args):
        return self.tmux("replay", *args, env={"TZ": "UTC"})

    def test_steps_and_jumps_reach_every_frame(self):
        terminal = self.replay(made_up_log(900), "--at", "14:10:00")
        terminal.wait_for(at_frame(600))
        for keys, seq in (("]]", 602), ("{" * 20, 402), ("[", 401), ("j+2m\r", 521), ("}", 531),
                          ("jstart\r[", 1), ("jend\r]", 900), ("j14:03:20\r", 200)):
            terminal.type(keys)
            terminal.wait_for(at_frame(seq))
        terminal.type("j15:00\r")
        terminal.wait_for("there is no frame at 15:00")
        terminal.keys("r")
        terminal.wait_for(matches(r"(?i)select a counter"))
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)

    def test_steps_and_jumps_keep_their_place_where_the_clock_was_set_back(self):
        terminal = self.replay(past.log_of(past.set_back(900, after=500, seconds=300)),
                               "--at", "14:09:00")
        for keys, clock, seq in (("", "09:00", 840), ("j14:05\r", "05:00", 600),
                                 ("{" * 9, "03:30", 510), ("{", "08:20", 500),
                                 ("j14:05\r", "05:00", 300), ("jend\r", "10:00", 900)):
            terminal.type(keys)
            terminal.wait_for(matches(rf"14:{clock}  PAUSED(.*\n)+ +7 tick .* {seq}\b"))

    def test_the_timeline_and_the_peak_span_a_log_or_a_store(self):
        frames = past.set_back(900, after=500, seconds=300)
        frames[776] = past.frame(777, 477, faults=950)
        for path in past.log_of(frames), past.store_of(frames):
            terminal = self.replay(path, "--speed", 0.0625, "--sort", "faults")
            terminal.wait_for("14:00:01  playing")
            terminal.type("p")
            terminal.wait_for(matches(r"14:07:57  PAUSED(.*\n)+ +7 tick .* 950\b"))
            terminal.type("jstart\rL")
            self.assertIn("─!─", terminal.wait_for(matches(r"Timeline of faults.* a column")))
            terminal.type("p++++++<<\r")
            terminal.wait_for(matches(r"14:07:55  PAUSED(.*\n)+ +7 tick .* 775\b"))

    def test_a_rows_peak_is_sought_nearby_and_then_everywhere(self):
        frames = [past.frame(seq, faults=950 if seq == 3 else 1) for seq in range(1, 901)]
        for seq, faults in (100, 90), (880, 80):
            frames[seq - 1]["threads"][0] |= past.row(faults, 0)
        frames[2]["threads"] = []
        terminal = self.replay(past.store_of(frames), "--at", "end", "--sort", "faults")
        terminal.wait_for("PAUSED")
        terminal.keys("Down")
        for keys, clock in ("p", "14:40"), ("p", "01:40"), ("]", "01:41"):
            terminal.type(keys)
            terminal.wait_for(f"14:{clock}  PAUSED")

    def test_it_plays_at_the_chosen_speed_and_stops_at_the_end(self):
        terminal = self.replay(made_up_log(200), "--speed", 0.125)
        terminal.wait_for("playing 0.125x")
        terminal.type("+" * 13)
        self.assertIn("PAUSED 1024x 100%", terminal.wait_for(at_frame(200)))

    def test_a_cut_log_is_shown_and_reported(self):
        log = made_up_log(3)
        log.write_bytes(log.read_bytes()[:-40])
        terminal = self.replay(log, "--speed", 1000)
        terminal.wait_for(at_frame(2))
        terminal.wait_for("cut")

    def test_the_order_may_be_by_id_or_a_preference_that_does_not_apply(self):
        config = harness.tree({"c.ini": "sort = cycles"}) / "c.ini"
        self.replay(made_up_log(3), "--sort", "id").wait_for("▲TID")
        self.replay(made_up_log(3), "--config", config).wait_for("▼%CPU")
        self.assertEqual(self.replay(made_up_log(3), "--sort", "cycles").wait(), 2)

    def test_a_time_outside_the_log_is_refused(self):
        process = screens.Pty(self, "replay", made_up_log(3), "--at", "09:00",
                              wrapper=["TZ=UTC"]).process
        self.assertEqual(process.wait(), 2)
        self.assertIn("from 2026-03-01 14:00:01", process.stderr())


@harness.needs_bpf
class Live(screens.TestCase):
    def test_a_log_and_a_snapshot_show_what_the_live_screen_did(self):
        cast = self.cast("faults=storm", "forks=make", "naps=napper")
        log = harness.temp_dir() / "log"
        live = self.monitor("-p", cast.pid, "--log", log)
        live.wait_for("exited")
        live.keys("D")
        live.wait_for("Disabled all")
        live.keys("E")
        live.wait_for(lambda screen: "Enabled all" in screen and "shortlived" in screen)
        live.keys("Z")
        rates = live.wait_for("PAUSED").splitlines()
        live.keys("t")
        totals = live.wait_for("totals").splitlines()
        snapshot = self.saved(live, "S")
        live.keys("q")
        self.assertEqual(live.wait(), 0)

        seq = harness.frames(snapshot)[0]["seq"]
        steps = [frame["seq"] for frame in harness.frames(log)].index(seq)
        replay = self.tmux("replay", log, "--at", "start")
        replay.wait_for("PAUSED")
        replay.type("]" * steps)
        replay.wait_for(lambda screen: screen.splitlines()[1:-1] == rates[1:-1])
        replay.keys("t")
        replay.wait_for(lambda screen: screen.splitlines()[1:-1] == totals[1:-1])

        alone = self.tmux("replay", snapshot, "--totals")
        alone.wait_for(lambda screen: screen.splitlines()[1:-3] == totals[1:-3])

    def test_a_pipe_is_a_live_monitor_with_keys(self):
        cast = self.cast("faults=storm")
        program = shlex.quote(str(harness.BINARY))
        terminal = self.tmux("-c", f"{program} -f json -d 0.05 -p {cast.pid} </dev/null 2>&- | "
                             f"{program} replay -", program="sh")
        terminal.wait_for("storm")
        self.assertNotIn("a add", terminal.wait_for("q quit"))
        terminal.keys("g")
        terminal.wait_for("Processes")
        terminal.keys("q")
        self.assertEqual(terminal.wait(), 0)
