"""What a watch leaves behind, as the other commands read it."""

import json
from functools import partial

import common
import harness
from common import healthy, in_turn, stalls
from watching import STREAMED, WatchCase


class Leftovers(WatchCase):
    def test_a_placeholder_key_stays_in_the_saved_request(self):
        proxy = self.watch(self.mock(stalls))
        request = {"model": "local-model", "messages": [{"role": "user", "content": "password"}]}
        for key in ("local-model", "password"):
            self.ask(proxy, request, headers={"Authorization": f"Bearer {key}"})
        self.await_records(proxy, 2)
        self.summary(proxy)
        saved = self.dir / "seen/failures/traffic-2/request.json"
        self.assertEqual(json.loads(saved.read_text()), request)

    def test_advice_leaves_the_model_to_the_request(self):
        proxy = self.watch(self.mock(stalls))
        self.ask(proxy)
        self.await_records(proxy, 1)
        advice = self.summary(proxy)["next"]
        self.assertTrue(advice)
        self.assertNotIn("--model", " ".join(advice))

    def test_depth_comes_from_timings_where_usage_is_missing(self):
        frame = {
            "choices": [{"index": 0, "delta": {"content": "Hello."}, "finish_reason": "stop"}],
            "timings": {"cache_n": 9000, "prompt_n": 7, "predicted_n": 3},
        }
        proxy = self.watch(self.mock(lambda request: harness.Stream([frame])))
        self.ask(proxy, STREAMED)
        (record,) = self.await_records(proxy, 1)
        self.assertEqual((record["prompt_tokens"], record["output_tokens"]), (9007, 3))
        self.assertEqual(self.summary(proxy)["depths"], [{"from": 8000, "trials": 1, "failed": 0}])

    def test_every_format_gives_the_rate_after_nudging(self):
        proxy = self.watch(self.mock(in_turn(stalls, healthy)), "--nudge")
        self.ask(proxy, common.REQUEST)
        self.await_records(proxy, 1)
        self.summary(proxy)
        for option in ("--html", "--markdown", "--junit"):
            with self.subTest(option):
                text = self.run("report", "seen", option, "-").stdout
                self.assertIn("after nudging, 0/1 failed", text)
        compared = self.run("report", "seen", "seen").stdout
        self.assertRegex(compared, "after nudging +0/1 failed")
        self.assertNotIn("scenario itself differs", compared)

    def lose_a_call(self, *options):
        """Watch a whole call that is left as text, a broken one, and a sound answer."""
        call = "<function=now>\n</function>"
        replies = [partial(harness.chat, content=text) for text in (call * 2, "<function=now>")]
        proxy = self.watch(self.mock(in_turn(*replies, healthy)), *options)
        tools = [{"type": "function", "function": {"name": "now"}}]
        for _ in range(3):
            self.ask(proxy, {**common.REQUEST, "tools": tools})
        self.await_records(proxy, 3)
        return proxy, self.summary(proxy, expect=1)

    def test_recovered_calls_are_counted_apart(self):
        proxy, result = self.lose_a_call("--recover-calls")
        after = result["after_recovery"]
        self.assertEqual(result["modes"], {"call-in-answer": 2, "ok": 1})
        self.assertEqual(after["modes"], {"call-in-answer": 1, "ok": 2})
        self.assertEqual((after["calls"], after["replies"], after["failed"]), (2, 1, 1))
        self.assertNotIn("after_nudging", result)
        self.assertEqual(proxy.stderr.count("· 2 calls recovered"), 1)
        self.assertNotIn("--recover-calls", proxy.stderr + " ".join(result["next"]))
        self.assertRegex(
            self.run("report", "seen").stdout,
            "recovered +2 calls in 1 reply\n  after recovery +1/3 failed",
        )
        for option in ("--html", "--markdown", "--junit"):
            with self.subTest(option):
                text = self.run("report", "seen", option, "-").stdout
                self.assertIn("after recovery, 1/3 failed (recovered: 2 calls in 1 reply)", text)
        self.assertRegex(self.run("report", "seen", "seen").stdout, "after recovery +1/3 failed")

    def test_lost_calls_point_to_their_recovery(self):
        proxy, result = self.lose_a_call()
        self.assertEqual(proxy.stderr.count("with --recover-calls"), 1)
        self.assertRegex(result["next"][-1], r" watch --url \S+ --recover-calls$")
        self.assertNotIn("after_recovery", result)

    def test_a_clients_mistake_is_not_counted(self):
        replies = in_turn(harness.error(500, "parse error"), harness.error(404, "not found"))
        proxy = self.watch(self.mock(replies))
        self.assertEqual(self.ask(proxy, b"{oops").status, 500)
        self.assertEqual(self.ask(proxy).status, 404)
        proxy.wait_for(lambda: f"base URL is {proxy.url}" in proxy.stderr, "the hint")
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)

    def test_the_simulation_knows_a_nudged_turn(self):
        result = self.run_json("run", "chess", "--demo", "--nudge", "-n", 60, expect=1)
        self.assertNotIn("wrong-answer", result["after_nudging"]["modes"])

    def test_it_cannot_be_resumed(self):
        self.summary(self.watch(self.mock(healthy)))
        self.assertIn("failures/", self.run("run", "--resume", "seen", expect=2).stderr)
