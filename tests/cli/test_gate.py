"""The CI gate: --max-fail-rate, and --baseline."""

import itertools
import json
import shlex
import shutil
import signal
import threading
from xml.etree import ElementTree

import common
import harness
from common import HELLO, healthy, in_turn, stalls
from launching import LaunchCase

CLEAN_PASS, CLEAN_BASELINE_PASS = 71, 36
BYE = {"name": "bye", "turns": [{"user": "Say bye."}]}
REPLIES = {
    ".": healthy,
    "x": stalls,
    "w": lambda request: harness.chat(request, "Goodbye."),
    "g": lambda request: harness.chat(request, "!" * 400, finish_reason="length"),
}


def gate_of(result, index=0):
    return result["scenarios"][index]["gate"]


class GateCase(common.RunCase):
    def cycling(self, picture):
        """A server whose replies repeat the picture, in the letters of REPLIES."""
        letters = itertools.cycle(picture)
        return self.mock(lambda request: REPLIES[next(letters)](request))

    def args(self, server, *args):
        return ("run", "hello.json", "--url", server.url, *args)

    def assert_refused(self, server, *args, saying):
        before = len(server.requests)
        result = self.run(*self.args(server, *args), expect=2)
        for words in saying:
            self.assertIn(words, result.stderr)
        self.assertEqual(server.requests[before:], [])

    def follow_advice(self, result, expect):
        (command,) = result["next"]
        return self.run_json(*shlex.split(command)[1:], expect=expect)


class Limit(GateCase):
    def gate(self, server, *args, limit="5%", expect=0):
        return self.run_json(*self.args(server, "--max-fail-rate", limit, *args), expect=expect)

    def test_a_clean_server_passes_in_71_trials(self):
        for limit in ("5%", "0.05"):
            server = self.cycling(".w")
            result = self.gate(server, limit=limit)
            self.assertEqual((result["verdict"], result["next"]), ("pass", []))
            self.assertEqual((result["trials"], len(server.chats)), (CLEAN_PASS, CLEAN_PASS))
            self.assertAlmostEqual(gate_of(result)["bounds"][1], 0.0495, places=3)

    def test_trials_still_running_at_the_verdict_do_not_count(self):
        self.assertEqual(self.gate(self.cycling("."), "-j", 8)["trials"], CLEAN_PASS)

    def test_quick_failures_wait_for_earlier_trials(self):
        last_asked = threading.Event()

        def handler(request):
            number = seeds.index(request.json["seed"])
            if number == 0:
                last_asked.wait(harness.TIMEOUT_S)
            elif number == 89:
                last_asked.set()
            return (healthy if number < CLEAN_PASS else stalls)(request)

        probe = self.mock(healthy)
        self.play(probe, "--seed", 1, trials=90)
        seeds = [chat["seed"] for chat in probe.chats]  # these tell the trials apart
        result = self.gate(self.mock(handler), "--seed", 1, "-j", 2, "-n", 90)
        self.assertEqual((result["trials"], result["failed"]), (CLEAN_PASS, 0))
        modes = [record["mode"] for record in self.records(result["dir"])]
        self.assertGreaterEqual(modes.count("stop-in-thinking"), 18)

    def test_a_third_failing_fails_early_and_points_to_bisect(self):
        result = self.gate(self.cycling("..x"), expect=1)
        self.assertEqual((result["verdict"], result["trials"]), ("fail", 12))
        self.assertIn("above 5%", gate_of(result)["reason"])
        self.assertGreater(gate_of(result)["bounds"][0], 0.05)
        self.assertEqual(
            [shlex.split(line)[1] for line in result["next"]], ["why", "bisect", "fix"]
        )

    def test_inconclusive_says_how_many_more_and_resuming_decides(self):
        server = self.mock(in_turn(stalls, healthy))
        result = self.gate(server, "-n", 100, expect=4)
        more = gate_of(result)["more_trials"]
        self.assertIn(more, range(20, 50))
        self.assertIn(f"about {more} more trials", self.run("report", result["dir"]).stdout)
        self.assertEqual(self.follow_advice(result, expect=0)["trials"], 133)
        self.assertEqual(len(server.chats), 133)

    def test_a_rate_at_the_limit_stops_at_300(self):
        result = self.gate(self.cycling("." * 19 + "x"), expect=4)
        self.assertEqual(result["trials"], 300)
        self.assertRegex(result["next"][0], "--resume .* -n 900$")
        self.assertIn("no number of trials", gate_of(result)["reason"])

    def test_zero_is_a_smoke_test(self):
        result = self.gate(self.cycling("."), "-n", 5, limit="0")
        self.assertEqual(result["trials"], 5)
        self.assertIn("smoke test", gate_of(result)["reason"])
        self.assertEqual(self.gate(self.cycling("..x"), limit="0%", expect=1)["trials"], 3)

    def test_resuming_with_a_lower_cap_cannot_undo_a_verdict(self):
        result = self.gate(self.cycling("..x"), "-n", 5, limit="0", expect=1)
        refused = self.run("run", "--resume", result["dir"], "-n", 2, expect=2)
        self.assertIn("-n 5 or more", refused.stderr)

    def test_a_gate_that_cannot_pass_or_be_read_is_refused(self):
        server = self.cycling(".")
        self.assert_refused(server, "--max-fail-rate", "5%", "-n", 70, saying=["71", "raise -n"])
        self.assert_refused(server, "--max-fail-rate", "1%", saying=["358"])
        for rate in ("5", "1", "100%", "-1%", "nan", "five"):
            self.assert_refused(server, f"--max-fail-rate={rate}", saying=["5% or 0.05"])
        self.assert_refused(server, "--margin", "5%", saying=["--baseline"])
        self.assert_refused(server, "--max-fail-rate=5%", "--vary=top_k=1,2", saying=["keep one"])

    def test_a_dead_or_refusing_server_is_untestable(self):
        dead = ("run", "hello.json", "--url", self.dead_url, "--max-fail-rate", "5%")
        self.assert_untestable(self.run(*dead, expect=3))
        server = self.mock(in_turn(*[healthy] * 70, harness.error(401, "Unauthorized")))
        result = self.gate(server, expect=3)
        self.assertEqual((result["verdict"], result["trials"]), ("error", 70))

    def test_a_dead_server_replaces_an_earlier_junit_file(self):
        self.write("junit.xml", "<testsuites/>")
        self.run("run", "hello.json", "--url", self.dead_url, "--junit", "junit.xml", expect=3)
        suite = ElementTree.parse(self.dir / "junit.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("errors")), ("1", "1"))
        self.assertIn("cannot reach", suite.find("testcase/error").get("message"))

    def test_options_that_would_do_nothing_are_refused(self):
        server = self.cycling(".")
        self.assert_refused(server, "--html", "a", "--junit", "a", saying=["two exports"])
        self.assert_refused(server, "--json", "--junit", "-", saying=["standard output"])
        self.assert_refused(server, "--define", "a=request:b=1", saying=["--vary"])
        result = self.run(*self.args(server, "--vary", "concurrency=1,4"), expect=2)
        self.assertIn("not a request field", result.stderr)
        self.assertEqual(server.chats, [])

    def test_a_budget_leaves_it_inconclusive(self):
        result = self.gate(self.cycling("."), "--budget", "100tok", expect=4)
        self.assertEqual(gate_of(result)["more_trials"], CLEAN_PASS - result["trials"])

    def test_a_skipped_scenario_makes_it_inconclusive(self):
        server = self.mock(healthy, common.listing(harness.MODEL, max_model_len=4096))
        self.write("bye.json", {**BYE, "context": "64k"})
        result = self.gate(server, "bye.json", limit="20%", expect=4)
        self.assertEqual(gate_of(result, 0)["verdict"], "pass")
        self.assertIn("skipped", gate_of(result, 1)["reason"])

    def test_each_scenario_is_gated_and_may_have_its_own_limit(self):
        for own in ("20%", 0.2):
            self.write("bye.json", {**BYE, "max_fail_rate": own})
            result = self.gate(self.cycling("."), "bye.json", limit="10%")
            self.assertEqual([row["trials"] for row in result["scenarios"]], [35, 17])

    def test_one_failing_scenario_fails_the_run_and_ends_it(self):
        self.write("bye.json", BYE)
        self.write("last.json", {"turns": [{"user": "Anything."}]})
        server = self.mock(lambda r: stalls(r) if b"bye" in r.body else healthy(r))
        result = self.gate(server, "bye.json", "last.json", limit="20%", expect=1)
        found = [(row["gate"]["verdict"], row["trials"]) for row in result["scenarios"]]
        self.assertEqual(found, [("pass", 17), ("fail", 6), ("inconclusive", 0)])

    def test_fail_on_says_what_is_gated(self):
        self.gate(self.cycling("x"), "--fail-on", "garbage", limit="20%")
        self.gate(self.cycling("w"), "--fail-on", "wrong-answer", expect=1)

    def test_a_killed_gate_resumes_where_it_was(self):
        def hang(request):
            server.closing.wait()
            return healthy(request)

        server = self.mock(in_turn(*[healthy] * 30, hang, healthy))
        process = self.start(*self.args(server, "--max-fail-rate", "5%", "--out", "run"))
        process.wait_for(lambda: len(server.chats) > 30, "the trial that hangs")
        process.stop(signal.SIGKILL)
        killed = self.run_json("report", "run")
        self.assertEqual((killed["verdict"], killed["trials"]), ("inconclusive", 30))
        self.run("run", "--resume", "run", "--max-fail-rate", "50%", expect=2)
        self.assertEqual(self.follow_advice(killed, expect=0)["trials"], CLEAN_PASS)
        self.run("run", "--resume", "run")
        self.assertEqual(len(server.chats), CLEAN_PASS + 1)


class Dying(LaunchCase):
    def test_a_server_that_dies_never_passes(self):
        self.fake("s.number == 17 and 'die'")
        self.start_by_hand()
        args = ("run", "hello.json", "--url", self.url, "--max-fail-rate", "20%")
        result = self.run_json(*args, expect=1)
        self.assertEqual((result["verdict"], result["stopped"]["reason"]), ("fail", "server-down"))


class Baseline(GateCase):
    def record(self, picture, *args, trials=60):
        saving = ("--save-baseline", "base.json", "-j", 1, *args)
        return self.play(self.cycling(picture), *saving, trials=trials, expect=(0, 1))["dir"]

    def against(self, picture, *args, baseline="base.json", expect=0):
        args = self.args(self.cycling(picture), "--baseline", baseline, *args)
        return self.run_json(*args, expect=expect)

    def test_a_file_and_a_directory_without_transcripts_serve_alike(self):
        folder = self.record("...x")
        shutil.rmtree(self.dir / folder / "failures")
        self.run("report", folder, "--save-baseline", "again.json")
        text = (self.dir / "base.json").read_text()
        self.assertEqual((self.dir / "again.json").read_text(), text)
        self.assertLess(len(text), 1000)
        self.assertNotIn(harness.LOOPBACK, text)
        for baseline in ("base.json", folder):
            result = self.against("...x", baseline=baseline)
            gate = gate_of(result)
            # Trial 36 fails, and a gate does not pass on a failure.
            self.assertEqual((result["trials"], gate["baseline_failed"]), (37, 9))
            self.assertIn("margin 10%", gate["reason"])
            self.assertFalse(gate["better"])

    def test_worse_fails(self):
        self.record(".")
        result = self.against(".x", expect=1)
        self.assertEqual(result["trials"], 12)
        self.assertIn("more often than the baseline", gate_of(result)["reason"])

    def test_better_is_said_with_the_margin(self):
        self.record("..x")
        args = self.args(self.cycling("."), "--baseline", "base.json", "--margin", "20%")
        text = " ".join(self.run(*args).stdout.split())
        self.assertRegex(text, "provably better .*margin 20%")

    def test_more_wrong_answers_fail(self):
        self.record(".")
        self.assertIn("wrong-answer has risen", gate_of(self.against(".w", expect=1))["reason"])

    def test_a_cured_failure_is_no_rise_in_wrong_answers_even_if_it_is_not_counted(self):
        self.record(".x")
        self.assertTrue(gate_of(self.against(".w"))["better"])
        self.against(".w", "--fail-on", "garbage")

    def test_a_limit_beside_a_baseline_must_hold_too(self):
        self.record(".x", trials=40)
        result = self.against(".x", "--max-fail-rate", "10%", expect=1)
        self.assertIn("above 10%", gate_of(result)["reason"])

    def test_it_is_inconclusive_when_the_baseline_runs_out(self):
        self.record(".", trials=40)
        result = self.against("x" + "." * 99, expect=4)
        self.assertEqual((result["trials"], result["next"]), (40, []))
        self.assertRegex(gate_of(result)["reason"], "longer than this one's 40.*0/40 failed")

    def test_resuming_needs_no_baseline_file_and_stays_within_its_length(self):
        self.record(".", trials=80)
        result = self.against("x" + "." * 99, "-n", 40, expect=4)
        (self.dir / "base.json").unlink()
        self.assertRegex(result["next"][0], "-n 80$")
        self.follow_advice(result, expect=0)

    def test_a_short_baseline_is_warned_of_and_then_refused(self):
        server = self.cycling(".")
        saved = self.run(*self.args(server, "--save-baseline", "base.json"))
        self.assertIn("at least 36", saved.stderr)
        self.assert_refused(server, "--baseline", "base.json", saying=["too short", "-n 100"])

    def test_other_or_changed_scenarios_are_refused(self):
        self.record(".", trials=40)
        server, baseline = self.cycling("."), ("--baseline", "base.json")
        self.assert_refused(server, "chess", *baseline, saying=["lacks 'chess'", "record it"])
        self.write("hello.json", {**BYE, "name": "hello"})
        self.assert_refused(server, *baseline, saying=["has changed", "record it"])
        self.write("hello.json", {**HELLO, "about": "Reworded.", "max_fail_rate": "50%"})
        self.against(".")

    def test_what_is_no_baseline_is_refused(self):
        server = self.cycling(".")
        self.record(".", trials=40)
        good = json.loads((self.dir / "base.json").read_text())
        self.assert_refused(server, "--baseline", "absent", saying=["--save-baseline"])
        for bad in ("{", [], {**good, "letters": 1}, {**good, "scenarios": [1]}):
            self.write("bad.json", bad)
            self.assert_refused(server, "--baseline", "bad.json", saying=["bad.json"])
        self.write("bad.json", {**good, "server": {"simulated": True}})
        self.assert_refused(server, "--baseline", "bad.json", saying=["simulation"])
        sweep = self.play(server, "--vary", "top_k=1,2")["dir"]
        self.assert_refused(server, "--baseline", sweep, saying=["no baseline"])
