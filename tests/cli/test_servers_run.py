"""`run --servers`: every row meets every server alike, and each server is judged on its own."""

import collections
import json
import signal

import common
import launching

SPEC = ("--vary", "spec=on,off")
FIELD = ("--vary", "temperature=0.7,1")


def on(slot):
    return f"s.env['SLOT'] == '{slot}'"


def until(condition):
    """An expression that waits for another."""
    return f"[time.sleep(0.01) for _ in iter(lambda: bool({condition}), True)] and None"


def journal_has(count, event):
    return f"open('journal.jsonl').read().count('\"{event}\"') >= {count}"


class ServersCase(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        self.command = f"SLOT={{slot}} ./vllm serve fake --port {{port}} {launching.SPEC}"

    def args(self, *args, servers=2, trials=6):
        where = ("--server", self.command, "--servers", servers)
        return ("run", "hello.json", *where, "-n", trials, "-o", "run", *args)

    def spread(self, *args, expect=0, **sizes):
        return self.run_json(*self.args(*args, **sizes), expect=expect)

    def shares(self):
        """The trials of each setting on each slot."""
        records = self.records("run")
        return collections.Counter((r.get("config", ""), r.get("slot", 0)) for r in records)

    def said(self):
        return " ".join(self.run("report", "run", expect=None).stdout.split())


class Spreading(ServersCase):
    def test_all_are_up_at_once_and_play_every_setting_alike(self):
        self.fake(f"{until(journal_has(3, 'chat'))} or (s.spec and s.number % 4 and 'stall')")
        result = self.spread(*SPEC, servers=3, trials=12, expect=1)
        settings = ("spec=on", "spec=off")
        self.assertEqual(self.shares(), {(c, slot): 4 for c in settings for slot in range(3)})
        self.assertEqual([d["higher"] for d in result["differences"]], ["spec=on"])
        self.assertEqual([s["fails_more"] for s in result["servers"]], [False] * 3)
        self.assertEqual(len(self.events("start")), 6)

    def test_trials_go_on_while_another_server_loads(self):
        self.fake(prepare=f"{on(1)} and {until(journal_has(6, 'chat'))}")
        self.assertEqual(self.spread(*SPEC)["trials"], 12)
        self.assertEqual([r.get("slot", 0) for r in self.records("run")[:5]], [0] * 5)

    def test_trials_do_not_wait_for_the_first_server(self):
        self.fake(prepare=f"{on(0)} and {until(journal_has(6, 'chat'))}")
        self.assertEqual(self.spread(*SPEC)["trials"], 12)
        self.assertEqual([r.get("slot", 0) for r in self.records("run")[:5]], [1] * 5)

    def test_ctrl_c_stops_a_server_that_is_still_loading(self):
        self.fake(prepare=f"{on(1)} and time.sleep(300)")
        process = self.start(*self.args())
        process.wait_for(lambda: len(self.records("run")) == 3, "the first server's share")
        process.stop(signal.SIGINT)
        self.assertEqual(self.alive(), [])
        self.assertEqual(self.run_json("report", "run", expect=None)["verdict"], "inconclusive")

    def test_no_server_is_started_without_a_trial_to_play(self):
        self.fake()
        self.assertEqual(self.spread(servers=5, trials=2)["trials"], 2)
        self.assertEqual(len(self.events("start")), 2)

    def test_one_server_reports_as_ever(self):
        self.fake()
        self.assertNotIn("servers", self.spread(servers=1))

    def test_hooks_are_told_the_slot(self):
        self.fake()
        start = "SLOT={slot} ./vllm serve fake --port {port} >/dev/null 2>&1 & echo $! >pid{slot}"
        stop = "kill $(cat pid{slot}); echo {slot} >>stopped"
        self.write(
            "qwendiag.yaml", {"url": "http://127.0.0.1:{port}", "start": start, "stop": stop}
        )
        self.run("run", "hello.json", "--servers", 2, "-n", 4, "-o", "run", "--yes")
        self.assertEqual(self.shares(), {("", 0): 2, ("", 1): 2})
        self.assertEqual(sorted((self.dir / "stopped").read_text().split()), ["0", "1"])


class BadServers(ServersCase):
    def test_a_bad_node_is_named_and_no_setting_is_blamed(self):
        self.fake(f"{on(1)} and 'stall'")
        result = self.spread(*FIELD, trials=20, expect=1)
        self.assertEqual(result["differences"], [])
        tallies = [(s["failed"], s["trials"], s["fails_more"]) for s in result["servers"]]
        self.assertEqual(tallies, [(0, 20, False), (20, 20, True)])
        self.run("report", "run", "--markdown", "bug.md", "--html", "bug.html", expect=None)
        written = [(self.dir / name).read_text() for name in ("bug.md", "bug.html")]
        for text in (self.said(), *written):
            self.assertIn("20/20 on server 1. Server 1 fails more often than the others", text)

    def test_a_run_that_is_cut_off_compares_whole_rounds_and_resumes(self):
        held = f"{on(0)} and s.request['temperature'] == 1 and os.path.exists('hold')"
        self.fake(f"'hang' if {held} else {on(1)} and 'stall'")
        self.write("hold", "")
        process = self.start(*self.args(*FIELD, trials=60))
        process.wait_for(lambda: len(self.records("run")) == 90, "all but the held trials")
        process.stop(signal.SIGINT)
        self.assertEqual(self.alive(), [])

        result = self.run_json("report", "run", expect=None)
        self.assertEqual([row["rate"] for row in result["scenarios"]], [0.5, 1])
        self.assertEqual(result["differences"], [])
        self.assertIn("Some servers played more of it than others.", self.said())

        (self.dir / "hold").unlink()
        result = self.run_json("run", "--resume", "run", "--server", self.command, expect=1)
        self.assertEqual(result["differences"], [])
        self.assertEqual(list(self.shares().values()), [30] * 4)

    def test_a_poisoned_server_is_noticed_and_restarted_alone(self):
        first = "not os.path.exists('cured')"
        self.fake(
            f"{on(1)} and s.number > 4 and {first} and 'stall'",
            f"{on(1)} and {journal_has(3, 'start')} and open('cured', 'w').close()",
        )
        result = self.spread(*FIELD, trials=20, expect=1)
        poisoned, later = result["scenarios"]
        trend = poisoned["kept_failing"]
        self.assertEqual((trend["kind"], trend["slot"]), ("went-bad", 1))
        self.assertEqual((poisoned["fails_from"], trend["restart_cures"]), (10, True))
        self.assertEqual((later["failed"], result["differences"]), (0, []))
        self.assertEqual([s["fails_more"] for s in result["servers"]], [False, False])
        self.assertEqual(len(self.events("start")), 3)

    def test_failures_in_a_row_that_the_others_explain_raise_no_alarm(self):
        self.fake(f"(s.number % 5 != 3 or {on(1)}) and 'stall'")
        result = self.spread("--vary", "temperature=1", servers=3, trials=15, expect=1)
        self.assertIsNone(result["scenarios"][0]["kept_failing"])

    def test_a_setting_that_starts_nowhere_is_skipped_once(self):
        self.fake(prepare="s.spec or sys.exit('no such thing')")
        result = self.run(*self.args("--vary", "spec=off,on", servers=3))
        self.assertEqual(result.stderr.count("skipping spec=off"), 1, result)
        self.assertEqual(self.shares(), {("spec=on", slot): 2 for slot in range(3)})

    def test_a_slot_that_never_starts_stops_the_run(self):
        self.fake(prepare=f"{on(1)} and sys.exit('no such GPU')")
        said = self.run(*self.args(), expect=3).stderr
        self.assertIn("server 1: it cannot start as you gave it, though another server can", said)
        self.assertIn("no such GPU", said)

    def test_a_slot_that_cannot_start_one_setting_stops_the_run(self):
        self.fake(prepare=f"{on(1)} and not s.spec and sys.exit('out of memory')")
        self.assertIn(
            "server 1: it cannot start spec=off", self.run(*self.args(*SPEC), expect=3).stderr
        )


class Gates(ServersCase):
    def test_a_gate_decides_at_the_end_of_a_round(self):
        self.fake()
        self.write("again.json", {**common.HELLO, "name": "again"})
        result = self.spread("again.json", "--max-fail-rate", "30%", servers=4, trials=40)
        self.assertEqual([row["trials"] for row in result["scenarios"]], [12, 12])

    def test_a_quick_server_cannot_pass_the_gate_for_a_slow_bad_one(self):
        self.fake(f"{on(1)} and 'stall'", f"{on(1)} and {until(journal_has(20, 'chat'))}")
        self.spread("--max-fail-rate", "20%", trials=100, expect=1)

    def test_a_gate_does_not_pass_while_a_server_keeps_failing(self):
        self.fake(f"{on(1)} and s.number > 1 and 'stall'")
        result = self.spread("--max-fail-rate", "60%", servers=4, trials=40, expect=4)
        self.assertIn("server", result["scenarios"][0]["gate"]["reason"])

    def test_a_gate_ends_undecided_if_a_server_gives_no_evidence(self):
        self.fake(f"{on(1)} and 500")
        self.spread("--max-fail-rate", "5%", "--fail-on", "loop", trials=80, expect=4)

    def test_taking_turns_is_no_restart_to_a_baseline(self):
        self.fake("s.number <= 4 and 'stall'")
        self.spread("--save-baseline", "baseline.json", trials=16, expect=1)
        baseline = json.loads((self.dir / "baseline.json").read_text())
        self.assertEqual(len(baseline["scenarios"][0]["outcomes"]), 16)

    def test_a_limit_on_tokens_stops_all_servers(self):
        self.fake()
        result = self.spread("--budget", "100tok", trials=100, expect=4)
        self.assertEqual(result["stopped"]["reason"], "budget")
        self.assertLess(result["trials"], 10)
