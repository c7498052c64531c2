"""Waits that need a machine of one's own: a real-time hog, and cpu.max in cgroups of version 2. Also
what the host's kernel may lack or do differently: kprobes, and the older scheduler's accounts."""

import lab
import counting
import waiting

PREPARE = """
echo -1 > /proc/sys/kernel/sched_rt_runtime_us; taskset -p 1 $$ > /dev/null
mkfifo /tmp/open; exec 3<> /tmp/open; rm /tmp/open
"""


def wake_behind_a_hog(priority=""):
    """The hog can stall RCU, which opening and closing counters wait for, so it runs only in between."""
    return PREPARE + f"""
        taskset 2 sh -c 'read line; exec spender wake 2 {priority}' <&3 & victim=$!
        monitor -d 0.5 --engine bpf -e runqueue-time -p $victim; echo >&3
        until grep -q '(wake) S' /proc/$victim/stat; do usleep 10000; done
        taskset 2 spender spin 100 2 & hog=$!
        until grep -q '(wake) R' /proc/$victim/stat; do usleep 100000; done
        last=$(($(wc -l < /tmp/frames) + 5))
        until [ $(wc -l < /tmp/frames) -ge $last ]; do usleep 100000; done
        head -n $last /tmp/frames; kill -9 $hog $victim; kill $monitor; wait"""


def tid_of(frames, name):
    return next(thread["tid"] for frame in frames for thread in frame["threads"] if thread["comm"] == name)


class Stuck(lab.Machine):
    OPTIONS = {"machine": "cloud", "icount": False, "copy": ["/usr/bin/strace"]}

    def assert_starved_once_awake(self, output):
        frames = lab.frames(output)
        tid = tid_of(frames, "wake")
        shares = waiting.percents(frames, tid, "runqueue-time")
        awake = max(place for place, share in enumerate(shares) if not share) + 1
        self.assertLess(max(shares), 105)
        waiting.assert_stuck(self, frames[awake + 1:], tid, "runqueue-time")

    @lab.runs(wake_behind_a_hog())
    def test_a_thread_that_wakes_behind_a_hog(self, output):
        self.assert_starved_once_awake(output)

    @lab.runs(wake_behind_a_hog(priority=1))
    def test_a_real_time_thread_that_wakes_behind_a_hog(self, output):
        self.assert_starved_once_awake(output)

    @lab.runs(PREPARE + """
        spender block 100 & stuck=$!
        until grep -q '(block) D' /proc/$stuck/stat; do usleep 10000; done
        countertop -f json -d 0.5 -n 3 --engine bpf --set waits; kill -9 $stuck""")
    def test_a_blocked_thread_and_its_function(self, output):
        frames = lab.frames(output)
        waiting.assert_stuck(self, frames, tid := tid_of(frames, "block"), "blocked-time")
        self.assertIn("clone", next(each for each in frames[-1]["holdups"] if each["tid"] == tid)["function"])

    @lab.runs(PREPARE + """
        cd /sys/fs/cgroup; echo +cpu > cgroup.subtree_control
        mkdir -p pod/server; echo '20000 100000' > pod/cpu.max
        monitor --engine bpf --set waits -d 0.3
        sh -c 'echo $$ > pod/server/cgroup.procs; exec spender spin 1.5' <&3 > /tmp/account & server=$!
        until [ -s /tmp/account ]; do usleep 100000; done; usleep 400000
        end_monitor; cat /tmp/frames
        echo "truth $(cut -d' ' -f2 /proc/$server/schedstat) $(grep throttled_usec pod/cpu.stat)"
        kill $server""")
    def test_under_the_limit_of_a_cgroup_above(self, output):
        frames = lab.frames(output)
        waited, _, throttled = output.split("truth ")[1].split()[:3]
        tid = tid_of(frames, "spin")
        self.assert_near(waiting.summed(frames, tid, "runqueue-time"), int(waited))
        self.assert_near(counting.total(frames, "throttled-time"), int(throttled) * 1000)
        self.assertIn({"tid": tid, "pid": tid, "cgroup": "/pod/server", "limit": "/pod"},
                      [holdup for frame in frames for holdup in frame.get("holdups", [])])

    @lab.runs(PREPARE + """
        monitor --engine bpf --set waits -d 0.5
        for how in spin bursts modes sleep; do
            taskset 2 spender $how 3 <&3 > /tmp/account.$how & all="$all $!"
        done
        for how in spin bursts modes sleep; do until [ -s /tmp/account.$how ]; do usleep 100000; done; done
        usleep 400000; end_monitor; cat /tmp/frames
        for pid in $all; do
            how=$(cat /proc/$pid/comm)
            echo "truth $how $(cut -d' ' -f2 /proc/$pid/schedstat) $(cat /tmp/account.$how)"
        done
        kill $all""")
    def test_threads_on_one_cpu_agree_with_the_kernel(self, output):
        frames = lab.frames(output)

        def ours(how, event):
            return waiting.summed(frames, tid_of(frames, how), event)

        def truth(how):
            return [int(word) for word in output.split(f"truth {how} ")[1].split()[:4]]

        for how in "spin", "bursts", "modes":
            self.assert_near(ours(how, "runqueue-time"), truth(how)[0], what=how)
        user, system = truth("modes")[2:]
        share = ours("modes", "user-time") / (ours("modes", "user-time") + ours("modes", "system-time"))
        self.assertAlmostEqual(share, user / (user + system), delta=0.05)
        self.assertEqual(waiting.row(frames[len(frames) // 2], tid_of(frames, "sleep")), {})

    @lab.runs("""
        count --syscalls -e syscalls:sys_enter_write --event-filter 'fd == 99' -- call_maker writes
        count -e kprobe:wake_up_new_task,uprobe:probed:counted,uretprobe:probed:counted -- probed""")
    def test_system_calls_a_filter_and_probes_are_exact(self, output):
        calls, probes = (frame["all"] for frame in lab.frames(output))
        write = calls["syscalls"]["write"]
        self.assertEqual((write["calls"], write["errors"]), (4398, 77))
        self.assertEqual([count["total"] for row in (calls, probes) for count in row["counts"].values()],
                         [77, 4, 12345, 12345])

    @lab.runs("""
        program='exec ls -lR /lib /no/such > /dev/null 2>&1'
        count --syscalls -- sh -c "$program"
        strace -f -c -U name,calls,errors sh -c "$program"
        """)
    def test_a_whole_program_agrees_with_strace(self, output):
        ours = {name: (call["calls"], call["errors"])
                for name, call in lab.frames(output)[-1]["all"]["syscalls"].items()}
        self.assertEqual(ours.pop("exit_group"), (1, 0))  # strace counts only what returns
        self.assertEqual(ours, counting.strace_summary(output))
