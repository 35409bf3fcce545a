"""Servers that are busy, slow, dying or broken, and budgets that run out."""

import itertools
import random
import threading
import time

import harness
from common import RunCase, healthy, in_turn, stalls
from harness import Raw, Response, Stream, chunk

SENTENCE = "Wait, let me check that sum once more before answering. "


def busy(status):
    return Response({"error": {"message": "try later"}}, status, {"Retry-After": "0"})


class Waiting(RunCase):
    def test_a_busy_server_is_waited_out(self):
        loading = harness.error(503, "Loading model")
        models = in_turn(loading, {"data": [{"id": "m"}]})
        server = self.mock(in_turn(busy(429), loading, healthy), {"/v1/models": models})
        self.assertEqual(self.play(server)["modes"], {"ok": 1})
        self.assertEqual(len(server.chats), 3)

    def test_the_wait_is_bounded(self):
        server = self.mock(Response({"error": "rate limit"}, 429, {"Retry-After": "86400"}))
        self.assert_untestable(self.run("run", "smoke", "--url", server.url, expect=3), "--wait")

    def test_wait_outlasts_a_server_that_is_not_up_yet(self):
        models = in_turn(Raw(b""), Raw(b""), harness.error(502, "no upstream"), {"data": []})
        server = self.mock(healthy, {"/v1/models": models})
        self.run("run", "hello.json", "--url", server.url, "-m", "m", expect=3)
        self.assertEqual(self.play(server, "-m", "m", "--wait", "1m")["modes"], {"ok": 1})

    def test_a_setup_error_after_some_trials_is_not_counted(self):
        server = self.mock(in_turn(healthy, harness.error(401, "key revoked")))
        result = self.play(server, trials=3, expect=3)
        self.assertEqual((result["verdict"], result["modes"]), ("error", {"ok": 1}))


class Dying(RunCase):
    def test_a_death_mid_trial_is_a_failure_and_ends_the_run(self):
        def die(request):
            server.routes["/v1/models"] = Raw(b"")
            return Stream([chunk(content="Hel")], cut=True)

        server = self.mock(die)
        result = self.play(server, trials=5, expect=1)
        self.assertIn("stays down", self.assert_fails_as(result, "stream-cut")["evidence"])
        self.assertEqual(result["stopped"]["reason"], "server-down")

    def test_a_death_between_two_requests_is_a_failure(self):
        def last_words(request):
            server.shutdown()
            server.socket.close()
            return healthy(request)

        server = self.mock(last_words)
        self.assert_fails_as(self.play(server, scenario="smoke", expect=1), "server-error")

    def test_a_server_that_survives_is_tried_again(self):
        server = self.mock(in_turn(harness.error(500, "out of memory"), healthy))
        result = self.play(server, trials=3, expect=1)
        self.assertEqual(result["modes"], {"server-error": 1, "ok": 2})


class Hangs(RunCase):
    def stuck(self, request):
        def events():
            yield chunk(reasoning_content="Let me")
            while not self.server.closing.wait(0.05):
                yield b": keep-alive\n\n"
                yield chunk(content="")

        return Stream(events())

    def test_keep_alives_are_no_progress(self):
        for tiny, news in ((healthy, "still works"), (Raw(b""), "no answer")):
            self.server = self.mock(in_turn(self.stuck, tiny))
            result = self.play(self.server, "--idle-timeout", "300ms", "--timeout", "1m", expect=1)
            self.assertIn(news, self.assert_fails_as(result, "hang")["evidence"])
            self.assertEqual(self.server.chats[1]["max_tokens"], 1)

    def test_a_long_prefill_is_no_hang(self):
        server = self.mock(lambda request: time.sleep(1) or healthy(request))
        self.assertEqual(self.play(server, "--idle-timeout", "500ms")["modes"], {"ok": 1})

    def test_waiting_behind_our_own_requests_is_no_hang(self):
        slot = threading.Lock()

        def one_at_a_time(request):
            with slot:
                time.sleep(0.25)
            return healthy(request)

        result = self.play(self.mock(one_at_a_time), "-j", 12, "--timeout", "2s", trials=12)
        self.assertEqual(result["modes"], {"ok": 12})

    def test_a_time_budget_ends_a_trial_without_counting_it(self):
        self.server = self.mock(self.stuck)
        result = self.play(self.server, "--budget", "500ms", expect=4)
        self.assertEqual((result["trials"], result["stopped"]["reason"]), (0, "budget"))


class Budgets(RunCase):
    def test_a_token_budget_stops_the_next_trial(self):
        server = self.mock(healthy)
        each = sum(self.play(server)[kind] for kind in ("prompt_tokens", "output_tokens"))
        result = self.play(server, "--budget", f"{3 * each}tok", trials=9, expect=4)
        self.assertEqual((result["verdict"], result["trials"]), ("inconclusive", 3))

    def test_failures_outrank_the_budget(self):
        result = self.play(self.mock(stalls), "--budget", "1tok", trials=9, expect=1)
        self.assertEqual(result["trials"], 1)


class Runaways(RunCase):
    def test_garbage_and_loops_are_cut_off_in_time(self):
        """The server sends no more than the promised length, and then waits."""

        def events(pieces):
            yield from (chunk(reasoning_content=piece) for piece in pieces)
            server.closing.wait()

        server = self.mock(in_turn(Stream(events("!" * 300)), Stream(events([SENTENCE] * 53))))
        for mode in ("garbage", "loop"):
            result = self.play(server, "--timeout", "10s", expect=1)
            self.assertEqual(self.assert_fails_as(result, mode)["finish_reason"], "cut-short")

    def test_no_abort_lets_them_run(self):
        for mode, piece in (("garbage", "!"), ("loop", SENTENCE)):
            server = self.mock(Stream([chunk(content=piece)] * 1000 + [chunk("length")]))
            result = self.play(server, "--no-abort", expect=1)
            self.assertEqual(self.assert_fails_as(result, mode)["finish_reason"], "length")

    def test_endless_replies_end(self):
        for name, event in (
            ("text", chunk(content="!" * 65536)),
            ("comments", b": " + b"x" * 65536 + b"\n\n"),
            ("one line", b"data: " + b"x" * 65536),
        ):
            with self.subTest(name):
                server = self.mock(Stream(itertools.repeat(event)))
                self.assertEqual(self.play(server, "--no-abort", expect=1)["failed"], 1)

    def test_broken_replies_fail_and_are_saved_as_they_were_judged(self):
        replies = (
            Raw(b""),
            Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"),
            Response(b""),
            Response(b"[" * 100000),
            Response(b"\xff" + bytes(random.Random(1).choices(range(256), k=5000))),
            Response({"choices": [None, 7]}),
            Response({"choices": [{"message": {"content": 5, "tool_calls": [3, {}]}}]}),
            Response(b"<html>Bad gateway</html>", 502),
            Stream([b"data: {broken\n\n"]),
            Stream([chunk(tool_calls=[{"index": 2**62}]), chunk("tool_calls")]),
            Stream([chunk(content="Hel")], done=False),
        )
        result = self.play(self.mock(in_turn(*replies)), trials=len(replies), expect=1)
        self.assertEqual(result["failed"], len(replies))
        again = self.run("classify", result["dir"], "--json", expect=1).json_lines()
        records = self.records(result["dir"])
        self.assertEqual([line["mode"] for line in again], [line["mode"] for line in records])
