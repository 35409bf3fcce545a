"""Runs that are killed at random moments, and resumed until they end."""

import os
import random
import shlex
import shutil
import signal
import sys
import time

import harness
from launching import LaunchCase

JOBS = 2
SPEC_STALLS = "s.spec and 'stall'"


class Kills(LaunchCase):
    """Where a kill lands also depends on the machine, so all of this must hold for any moment."""

    seed, kills = 1, 3

    def kill_and_resume(self, command, *args, requests, expect):
        """Returns the result. requests is about how many the whole of it takes."""
        rng = random.Random(f"{self.seed} {self.id()}")
        anew = (command, "hello.json", "--server", self.command, "-j", JOBS, "-o", "out", *args)

        def start():
            resumes = (self.dir / "out/run.json").exists()
            if not resumes:
                harness.wait_until(lambda: not self.alive(), "the server to follow")
            return self.start(*((command, "--resume", "out") if resumes else anew), "--json")

        kept = []
        for _ in range(self.kills):
            self.kill(start(), rng, requests // self.kills, expect)
            kept = self.assert_intact(kept)
        result = start().wait(expect).json()
        records = self.assert_intact(kept)
        harness.wait_until(lambda: not self.alive(), "the servers to end")
        self.assertEqual(self.run_json("report", "out")["verdict"], result["verdict"])
        return result, records

    def kill(self, process, rng, most_requests, expect):
        """One time in three it is not yet playing: it may be starting, or starting its server."""
        more = rng.choice((0, 1, 1)) * rng.randint(1, most_requests)
        due = len(self.events("chat")) + more
        harness.wait_until(
            lambda: len(self.events("chat")) >= due or process.popen.poll() is not None, "requests"
        )
        time.sleep(rng.uniform(0, 0.01 if more else 0.15))
        process.stop(signal.SIGKILL, expect=(-signal.SIGKILL, expect))

    def assert_intact(self, earlier):
        """No trial is lost or doubled, or is the kill's own doing, and each failure is saved."""
        records = self.records("out")
        self.assertEqual(records[: len(earlier)], earlier)
        self.assertEqual(len({(r.get("config"), r["trial"]) for r in records}), len(records))
        for record in records:
            self.assertIn(record["mode"], ("ok", "stop-in-thinking"))
            if record["mode"] != "ok":
                self.assertTrue((self.dir / "out" / record["saved"] / "facts.json").exists())
        return records

    def assert_wastes_only_trials_in_flight(self, records, rechecks=0):
        """rechecks is how many trials, which have no record, each start may spend on one."""
        wasted = len(self.events("chat")) - len(records)
        self.assertLessEqual(wasted, (JOBS + rechecks) * (self.kills + 1))

    def test_a_run(self):
        self.fake("s.number % 3 == 0 and 'stall'")
        result, records = self.kill_and_resume("run", "-n", 60, requests=60, expect=1)
        self.assertEqual(sorted(r["trial"] for r in records), list(range(1, 61)))
        failed = sum(r["mode"] != "ok" for r in records)
        self.assertEqual((result["trials"], result["failed"]), (60, failed))
        self.assert_wastes_only_trials_in_flight(records)

    def test_a_gate(self):
        self.fake()
        gate = ("--max-fail-rate", "5%")
        result, records = self.kill_and_resume("run", *gate, requests=71, expect=0)
        self.assertEqual((result["verdict"], result["trials"]), ("pass", 71))
        self.assertGreaterEqual(len(records), 71)

    def test_a_sweep(self):
        self.fake(SPEC_STALLS)
        sweep = ("-n", 20, "--vary", "spec=on,off")
        result, records = self.kill_and_resume("run", *sweep, requests=40, expect=1)
        outcomes = {(r["config"], r["mode"]) for r in records}
        self.assertEqual(outcomes, {("spec=on", "stop-in-thinking"), ("spec=off", "ok")})
        self.assertEqual((result["trials"], result["failed"], len(records)), (40, 20, 40))
        self.assert_wastes_only_trials_in_flight(records, rechecks=2)

    def test_a_bisect(self):
        self.fake(SPEC_STALLS)
        flags = ("--flags", "kv-cache,spec")
        result, records = self.kill_and_resume("bisect", *flags, requests=30, expect=0)
        self.assert_fixes(result, "spec")
        self.assertEqual(result["trials"], len(records))
        for record in records:
            self.assertEqual(record["mode"] == "ok", "spec" in record["config"], record)


class SlowLoads(LaunchCase):
    """A start hook returns at once, and its server is out of our reach, as on another machine."""

    seed, kills = 1, int(os.environ.get("KILLS", "4"))  # in each of two tests
    LOAD_S = 0.3

    def setUp(self):
        super().setUp()
        self.fake(SPEC_STALLS, f"time.sleep(300 if os.path.exists('hold') else {self.LOAD_S})")
        detach = "import os, sys; os.setsid(); os.execvp('sh', ['sh', '-c', sys.argv[1]])"
        start = f"""{sys.executable} -Sc "{detach}" "exec $QWENDIAG_COMMAND" >/dev/null 2>&1 &
                    echo $! >pid; until [ -f alive/$! ]; do sleep 0.01; done"""
        hooks = {"start": start, "stop": "kill -9 $(cat pid); rm pid", "server": self.command}
        self.write("qwendiag.yaml", hooks)
        self.anew = ("bisect", "hello.json", "--flags", "spec", "--yes", "-o", "out")

    def bring_up(self):
        self.write("pid", str(self.start_by_hand().pid))
        self.addCleanup(self.kill_servers)

    def assert_only_the_users_runs(self):
        def is_back():
            last = self.events("start")[-1]
            return self.alive() == [last["pid"]] == [self.events("ready")[-1]["pid"]] and last

        last = harness.wait_until(is_back, "the server to be back", harness.GRACE_S)
        self.assertEqual(last["args"], shlex.split(self.command)[1:])

    def kill_in_load(self):
        before = len(self.events("start"))
        self.write("hold", "")
        process = self.start(*self.anew)
        process.wait_for(lambda: self.events("start")[before:], "a load")
        process.stop(signal.SIGKILL)
        (self.dir / "hold").unlink()

    def test_a_kill_in_the_first_load(self):
        self.kill_in_load()
        self.assertIn("--resume will stop", self.run(*self.anew, expect=2).stderr)
        self.assertEqual(len(self.alive()), 1)
        self.assertIn("is now stopped", self.run("bisect", "--resume", "out", expect=2).stderr)
        harness.wait_until(lambda: not self.alive(), "the server to end")
        self.assert_fixes(self.run_json(*self.anew), "spec")

    def test_a_kill_in_a_load_that_replaces_the_users_server(self):
        self.bring_up()
        self.kill_in_load()
        self.assert_fixes(self.run_json("bisect", "--resume", "out"), "spec")
        self.assert_only_the_users_runs()

    def test_resuming_while_the_users_server_is_still_loading(self):
        self.bring_up()
        self.write("hold", "")
        self.run(*self.anew, "--budget", "2s", expect=4)
        (self.dir / "hold").unlink()
        self.assert_fixes(self.run_json("bisect", "--resume", "out"), "spec")
        self.assert_only_the_users_runs()

    def next_command(self):
        return (
            ("bisect", "--resume", "out", "--yes")
            if (self.dir / "out/run.json").exists()
            else self.anew
        )

    def kill_at_random(self, check):
        rng = random.Random(f"{self.seed} {self.id()}")
        for _ in range(self.kills // 2):
            for _ in range(2):
                process = self.start(*self.next_command())
                time.sleep(rng.uniform(0, 4 * self.LOAD_S))
                process.stop(signal.SIGKILL, expect=(-signal.SIGKILL, 0, 2))
            if "is now stopped" in self.run(*self.next_command(), expect=(0, 2)).stderr:
                self.run(*self.anew)
            self.assert_fixes(self.run_json("report", "out"), "spec")
            check()
            shutil.rmtree(self.dir / "out")

    def test_kills_at_any_moment_leave_no_server(self):
        self.kill_at_random(lambda: harness.wait_until(lambda: not self.alive(), "no server"))

    def test_kills_at_any_moment_leave_the_users_server(self):
        self.bring_up()
        self.kill_at_random(self.assert_only_the_users_runs)
