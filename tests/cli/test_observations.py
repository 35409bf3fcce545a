"""Trials that are no evidence, or one observation: no reply, a server that stays bad, copies."""

import itertools
import json
from xml.etree import ElementTree

import common
import harness
from common import HELLO, REQUEST, healthy, stalls
from launching import LaunchCase

STOPS = ("--fail-on", "stop-in-thinking")
GATE = ("--max-fail-rate", "10%")
BYE = {"name": "bye", "turns": [{"user": "Say bye."}]}
REPLIES = {".": healthy, "x": stalls, "?": lambda request: harness.error(502, "Bad Gateway")}


def column(result, key):
    return [row[key] for row in result["scenarios"]]


def kinds(result):
    return [each and each["kind"] for each in column(result, "kept_failing")]


class EvidenceCase(common.RunCase):
    def setUp(self):
        super().setUp()
        self.write("bye.json", BYE)

    def serving(self, first="", then="."):
        """A server whose replies follow one picture and then repeat another; see REPLIES."""
        letters = itertools.chain(first, itertools.cycle(then))
        return self.mock(lambda request: REPLIES[next(letters)](request))

    def judge(self, server, *args, trials=100, **options):
        """The result of a run, which `report` must give too."""
        result = self.play(server, *args, trials=trials, **options)
        self.assertEqual(self.run_json("report", result["dir"]), result)
        return result

    def text(self, *args):
        return " ".join(self.run("report", *args).stdout.split())

    def assert_every_format_says(self, result, words):
        for export in ((), ("--html", "-"), ("--markdown", "-"), ("--junit", "-")):
            self.assertIn(words, self.text(result["dir"], *export))

    def record_baseline(self, first, then, *args, trials=100):
        saving = ("--save-baseline", "base.json", *args)
        self.play(self.serving(first, then), *saving, trials=trials, expect=(0, 1))

    def assert_baseline_refused(self, *args, saying):
        args = ("run", "hello.json", "--url", self.serving().url, "--baseline", "base.json", *args)
        self.assertIn(saying, self.run(*args, expect=2).stderr)


class NoReply(EvidenceCase):
    def test_a_dead_backend_is_no_pass_and_is_given_up(self):
        for args in ((), GATE, ("--max-fail-rate", "0")):
            result = self.judge(self.serving(then="?"), *STOPS, *args, expect=3)
            self.assertEqual((result["trials"], result["ended_early"]), (0, 10))
            self.assertIsNone(result["rate"])
            self.assert_every_format_says(result, "10 trials that ended early (server-error ×10)")
            junit = ElementTree.fromstring(self.run("report", result["dir"], "--junit", "-").stdout)
            self.assertEqual(junit[0].get("errors"), "1")

    def test_a_backend_that_dies_on_the_way_is_no_pass(self):
        for args in ((), GATE):
            server = self.sim("--die-after", 24)
            result = self.judge(server, *STOPS, *args, scenario="smoke", expect=3)
            self.assertLess(result["trials"] + result["ended_early"], 25)

    def test_nor_is_one_that_dies_just_before_the_end(self):
        self.judge(self.serving("." * 17, "?"), *STOPS, trials=20, expect=3)

    def test_a_gate_goes_on_once_the_backend_is_back(self):
        result = self.judge(self.serving("." * 20 + "?" * 6), *STOPS, *GATE, expect=3)
        result = self.run_json("run", "--resume", result["dir"])
        self.assertEqual((result["trials"], result["ended_early"]), (35, 6))

    def test_a_few_are_left_out_of_the_rate(self):
        result = self.judge(self.serving(then="x?.."), *STOPS, trials=20, expect=1)
        self.assertEqual((result["trials"], result["ended_early"], result["rate"]), (15, 5, 1 / 3))
        result = self.judge(self.serving(then="..?"), *STOPS, *GATE, expect=0)
        self.assertEqual((result["trials"], result["ended_early"]), (35, 17))

    def test_a_pass_does_not_rest_on_the_few_that_got_through(self):
        self.judge(self.serving(then=".??"), *STOPS, trials=9, expect=3)
        self.judge(self.serving(then="??.?."), *STOPS, *GATE, trials=300, expect=3)

    def test_they_are_in_no_pair_with_a_baseline(self):
        self.record_baseline("", "..?")
        args = (*STOPS, "--baseline", "base.json", "-j", 1)
        result = self.judge(self.serving(then="?..."), *args, expect=0)
        self.assertEqual((result["trials"], result["ended_early"]), (36, 12))
        self.record_baseline("", "x.")
        result = self.judge(self.serving(then="?"), *args, expect=3)
        self.assertFalse(result["scenarios"][0]["gate"]["better"])
        self.record_baseline("", ".??", trials=150)
        self.assert_baseline_refused(*STOPS, saying="most of its trials ended")

    def test_a_setting_without_replies_is_not_the_better_one(self):
        letters = itertools.cycle("x.")
        server = self.mock(lambda r: REPLIES["?" if r.json["top_k"] == 5 else next(letters)](r))
        sweep = ("--vary", "top_k=5,20")
        result = self.judge(server, *STOPS, *sweep, trials=30, expect=1)
        self.assertEqual(
            (column(result, "verdict"), result["differences"]), (["error", "fail"], [])
        )
        result = self.judge(server, *sweep, trials=30, expect=1)
        self.assertEqual({each["higher"] for each in result["differences"]}, {"top_k=5"})


class StaysBad(EvidenceCase):
    def test_a_gate_says_what_it_saw_and_claims_no_rate(self):
        result = self.judge(self.serving("." * 5, "x"), *GATE, expect=1)
        (row,) = result["scenarios"]
        self.assertEqual((row["trials"], row["fails_from"]), (11, 6))
        self.assertEqual((row["gate"]["bounds"], row["interval"]), ([0, 1], [0, 1]))
        self.assertNotIn("rate", row["gate"]["reason"])
        self.assert_every_format_says(result, "healthy for 5 trials")
        self.assertNotIn("95%", self.text(result["dir"]))
        again = self.run_json("run", "--resume", result["dir"], expect=1)
        self.assertEqual(again["scenarios"], result["scenarios"])

    def test_failing_from_the_first_may_be_either_and_fails_quickly(self):
        result = self.judge(self.serving(then="x"), *GATE, expect=1)
        self.assertEqual((result["trials"], kinds(result)), (6, ["from-first"]))
        self.assertNotIn("rate", result["scenarios"][0]["gate"]["reason"])
        self.assert_every_format_says(result, "may have gone bad once")

    def test_a_recovery_makes_failures_in_a_row_a_rate(self):
        result = self.judge(self.serving("xxxx"), *GATE, expect=1)
        self.assertEqual((result["trials"], kinds(result)), (5, [None]))
        self.assertEqual(result["scenarios"][0]["gate"]["reason"], "the failure rate is above 10%")

    def test_a_scenario_that_came_after_is_not_blamed(self):
        for passes, first in ((4, "went-bad"), (9, None), (10, None)):
            result = self.judge(self.serving("." * passes, "x"), "bye.json", trials=10, expect=1)
            self.assertEqual(kinds(result), [first, "inherited"])
            self.assertEqual(column(result, "verdict")[1], "inconclusive")
            self.assertNotIn("bye", " ".join(result["next"]))
        result = self.judge(self.serving("." * 35, "x"), "bye.json", *GATE, expect=1)
        self.assertEqual(column(result, "verdict"), ["pass", "inconclusive"])
        self.assertIn("<failure", self.text(result["dir"], "--junit", "-"))

    def test_nor_are_many_scenarios_of_one_trial_each(self):
        names = [f"s{i}" for i in range(8)]
        files = [self.write(f"{name}.json", {**HELLO, "name": name}) for name in names]
        result = self.judge(self.serving(".", "x"), *files, trials=1, expect=1)
        self.assertEqual(kinds(result), [None] + ["inherited"] * 8)

    def test_a_scenario_that_fails_on_a_sound_server_is_blamed(self):
        server = self.mock(lambda r: stalls(r) if b"bye" in r.body else healthy(r))
        result = self.judge(server, "bye.json", trials=10, expect=1)
        self.assertEqual((column(result, "verdict"), kinds(result)), (["pass", "fail"], [None] * 2))
        self.assertEqual((result["trials"], len(server.chats)), (20, 21))

    def test_a_sweep_blames_no_setting_for_it(self):
        for passes in (5, 20, 25):
            server = self.serving("." * passes, "x")
            result = self.judge(server, "--vary", "top_k=10,20,30", trials=20, expect=1)
            self.assertEqual(result["differences"], [])

    def test_nor_does_a_comparison_of_runs(self):
        for name, first, then in (("clean", "", "."), ("went", "....", "x"), ("was", "", "x")):
            self.play(self.serving(first, then), "--out", name, trials=20, expect=(0, 1))
        self.assertEqual(self.run_json("report", "clean", "went")["differences"], [])
        self.assertIn("a restart alone may explain", self.text("clean", "was"))

    def test_a_restart_before_a_resume_is_no_recovery(self):
        result = self.judge(self.serving("...." + "x" * 8), trials=12, expect=1)
        result = self.run_json("run", "--resume", result["dir"], "-n", 20, expect=1)
        self.assertEqual((result["trials"], kinds(result)), (20, ["went-bad"]))

    def test_a_poisoned_baseline_lets_nothing_pass(self):
        self.record_baseline("....", "x")
        self.assert_baseline_refused(saying="its server kept failing")
        for first, then in (("." * 40, "x"), ("." * 10 + "x" * 30, ".")):
            self.record_baseline(first, then)
            self.judge(self.serving(then="..x"), "--baseline", "base.json", expect=1)
            result = self.judge(self.serving(), "--baseline", "base.json", expect=0)
            self.assertFalse(result["scenarios"][0]["gate"]["better"])


class Restarts(LaunchCase):
    def launch(self, rule, *args):
        self.fake(rule)
        result = self.run_json("run", "hello.json", "--server", self.command, *args, expect=1)
        self.assertEqual(self.run_json("report", result["dir"])["scenarios"], result["scenarios"])
        return result

    def cures(self, result):
        return [each and each["restart_cures"] for each in column(result, "kept_failing")]

    def test_a_restart_is_tried_and_said_to_cure(self):
        result = self.launch("s.number > 4 and 'stall'", *GATE)
        self.assertEqual((result["trials"], self.cures(result)), (10, [True]))
        self.assertIn("A restart cured it", result["scenarios"][0]["kept_failing"]["reason"])

    def test_a_server_that_fails_everything_costs_one_restart(self):
        self.write("bye.json", BYE)
        result = self.launch("'stall'", "bye.json", "-n", 8)
        self.assertEqual((self.cures(result), len(self.events("start"))), ([False, None], 2))
        self.assertEqual(column(result, "verdict"), ["fail", "fail"])

    def test_the_next_scenario_meets_a_healthy_server(self):
        self.write("bye.json", BYE)
        result = self.launch("s.launch == 1 and s.number > 2 and 'stall'", "bye.json", "-n", 10)
        self.assertEqual(column(result, "verdict"), ["fail", "pass"])

    def test_a_setting_gets_no_credit_for_its_restart(self):
        result = self.launch("s.launch == 1 and 'stall'", "--vary", "spec=on,off", "-n", 10)
        self.assertEqual((result["differences"], self.cures(result)), ([], [True, None]))

    def test_two_early_poisonings_do_not_blame_a_setting(self):
        rule = "(s.spec or s.number > 6) and 'stall'"
        result = self.launch(rule, "--vary", "spec=on,off", "-n", 20)
        self.assertEqual((result["differences"], kinds(result)), ([], ["from-first", "went-bad"]))

    def test_a_setting_that_fails_on_two_launches_is_blamed(self):
        result = self.launch("s.spec and 'stall'", "--vary", "spec=on,off", "-n", 10)
        (difference,) = result["differences"]
        self.assertEqual(
            (difference["higher"], difference["restart_may_explain"]), ("spec=on", False)
        )


class Copies(EvidenceCase):
    def setUp(self):
        super().setUp()
        self.write("hello.json", {**REQUEST, "temperature": 0})

    def test_they_never_pass_a_rate(self):
        # A cold cache may make the first reply unlike the rest.
        for first in ("", "x"):
            result = self.judge(self.serving(first), *GATE, expect=4)
            self.assertEqual(result["scenarios"][0]["gate"]["bounds"], [0, 1])
            self.assert_every_format_says(result, "temperature above 0")

    def test_their_failure_fails_the_gate_without_a_rate(self):
        result = self.judge(self.serving(then="x"), *GATE, expect=1)
        self.assertEqual(result["interval"], [0, 1])
        self.assertIn("give no rate", result["scenarios"][0]["gate"]["reason"])

    def test_they_decide_where_no_rate_is_asked_for(self):
        for args in ((), ("--max-fail-rate", "0")):
            self.judge(self.serving(then="x"), *args, trials=5, expect=1)
            self.judge(self.serving(), *args, trials=5, expect=0)

    def test_they_are_no_difference_and_no_baseline(self):
        server = self.mock(lambda r: stalls(r) if r.json["top_k"] == 5 else healthy(r))
        result = self.judge(server, "--vary", "top_k=5,20", trials=20, expect=1)
        self.assertEqual(result["differences"], [])
        self.record_baseline("", ".")
        self.assert_baseline_refused(saying="copies of one")


class Shrinking(EvidenceCase):
    def shrink(self, server, *args, expect):
        turns = [{"role": role, "content": "Word " * 50} for role in ("user", "assistant") * 4]
        self.write("big.json", {**REQUEST, "messages": turns + REQUEST["messages"]})
        args = ("shrink", "big.json", "--url", server.url, "-o", "small.json", *args)
        return self.run(*args, expect=expect)

    def test_a_dead_backend_is_not_a_failure_that_went_away(self):
        result = self.shrink(self.serving(then="?"), *STOPS, expect=3)
        self.assertIn("ended early", result.stderr)

    def test_cuts_on_a_server_that_went_bad_are_undone(self):
        result = self.shrink(self.serving("...", "x"), expect=1)
        self.assertIn("the server has gone bad", result.stderr)
        self.assertEqual(len(json.loads((self.dir / "small.json").read_text())["messages"]), 9)

    def test_a_server_that_never_passed_is_doubted(self):
        result = self.shrink(self.mock(stalls), expect=0)
        self.assertIn("may be failing everything", result.stderr)
