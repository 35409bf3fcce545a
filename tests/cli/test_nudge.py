"""`--nudge` turns a stall into one valid turn, in `watch` and in `run`."""

from __future__ import annotations

import copy
import http.client
import json
from dataclasses import dataclass

import harness
from common import HELLO, REQUEST, healthy, in_turn, stalls
from harness import Raw, Stream, chunk
from watching import CHAT, STREAMED, WatchCase, sse

PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": PATH}}]
CALL = harness.tool_call("read", {"path": "a.c"})
MARKUP = '<tool_call>\n{"name": "read", "arguments": {"path": "a.c"}}\n</tool_call>'
LOOP = "I should check the file once more before I answer. " * 200
ANNOUNCEMENT = "That narrows it down. Now let me read the file:"
BOTH_WAYS = (True, False)


def says(*args, **parts):
    return lambda request: harness.chat(request, *args, **parts)


calls = says(calls=[CALL])
STALLS = {
    "stop-in-thinking": stalls,
    "empty-turn": says(),
    "call-in-thinking": says(reasoning="I will read it.\n" + MARKUP),
    "call-in-answer": says("I will read it.\n" + MARKUP),
    "finish-mismatch": says(reasoning="I will read it.", finish_reason="tool_calls"),
    "stop-mid-task": says(ANNOUNCEMENT),
    "loop": says(reasoning=LOOP, finish_reason="length"),
    "garbage": says("!" * 2000, finish_reason="length"),
}
REFUSALS = {
    "overflow": harness.error(400, "This exceeds the maximum context length"),
    "refused key": harness.error(401, "Unauthorized"),
    "error in a 200": lambda request: (
        Stream([chunk(role="assistant"), {"error": {"message": "engine died"}}])
        if request.json.get("stream")
        else {"error": {"message": "engine died"}}
    ),
}


def renamed(handler):
    """The same reply under another id, as a server's next one would be."""

    def answer(request):
        reply = copy.deepcopy(handler(request))
        for frame in reply.events if isinstance(reply, Stream) else [reply.body]:
            frame["id"] = "later"
        return reply

    return answer


@dataclass
class Turn:
    reasoning: str
    content: str
    calls: list
    finish_reason: str
    usage: dict | None


class Watching(WatchCase):
    def setUp(self):
        super().setUp()
        self.server = self.mock(None)

    def script(self, *replies):
        self.server.requests.clear()
        self.server.routes[CHAT] = in_turn(*replies)

    def frames(self, body):
        *events, done, rest = body.decode().split("\n\n")
        self.assertEqual((done, rest), ("data: [DONE]", ""))
        return [json.loads(event[len("data: ") :]) for event in events]

    def turn(self, proxy, stream, **fields):
        """What a strict client makes of the reply: one id, one role, one finish, at the end."""
        answer = self.ask(proxy, {**REQUEST, "tools": TOOLS, "stream": stream, **fields})
        self.assertEqual(answer.status, 200)
        frames = self.frames(answer.body) if stream else [answer.json]
        self.assertEqual(len({frame.get("id") for frame in frames}), 1, frames)
        choices = [choice for frame in frames for choice in frame["choices"]]
        parts = [choice["delta" if stream else "message"] for choice in choices]
        self.assertEqual([part["role"] for part in parts if "role" in part], ["assistant"])
        self.assertEqual([choice for choice in choices if choice["finish_reason"]], choices[-1:])
        usages = [frame["usage"] for frame in frames if "usage" in frame]
        self.assertLessEqual(len(usages), 1)
        return Turn(
            "".join(part.get("reasoning_content") or "" for part in parts),
            "".join(part.get("content") or "" for part in parts),
            [call["function"] for part in parts for call in part.get("tool_calls", [])],
            choices[-1]["finish_reason"],
            usages[0] if usages else None,
        )

    def test_each_stall_is_rescued(self):
        proxy = self.watch(self.server, "--nudge")
        for mode, stall in STALLS.items():
            for stream in BOTH_WAYS:
                with self.subTest(mode, stream=stream):
                    self.script(stall, renamed(calls))
                    turn = self.turn(proxy, stream)
                    self.assertEqual(turn.calls, [CALL["function"]])
                    self.assertEqual(turn.finish_reason, "tool_calls")
                    self.assertEqual(len(self.server.chats), 2)
        result = self.summary(proxy, expect=1)
        self.assertEqual(result["modes"], dict.fromkeys(STALLS, 2))
        self.assertEqual((result["rate"], result["after_nudging"]["rate"]), (1, 0))
        self.assertEqual(proxy.stderr.count("· rescued by 1 nudge"), 2 * len(STALLS))
        self.assertRegex(self.run("report", "seen", expect=(0, 1)).stdout, r"after nudging.* 0/16")

    def test_a_stream_keeps_all_attempts_and_adds_up_their_usage(self):
        def attempt(prompt, **delta):
            usage = {"prompt_tokens": prompt, "completion_tokens": 5, "total_tokens": prompt + 5}
            usage["completion_tokens_details"] = {"reasoning_tokens": 4}
            last = {"id": "mock", "usage": usage, "choices": []}
            return lambda request: Stream([chunk("stop", role="assistant", **delta), last])

        self.script(
            attempt(100, content=""),
            renamed(attempt(100, reasoning_content="First I")),
            renamed(attempt(120, reasoning_content="Greet.", content="Hello.")),
        )
        usage = {"prompt_tokens": 100, "completion_tokens": 15, "total_tokens": 115}
        usage["completion_tokens_details"] = {"reasoning_tokens": 12}
        turn = self.turn(self.watch(self.server, "--nudge"), stream=True)
        self.assertEqual(turn, Turn("First I\n\nGreet.", "Hello.", [], "stop", usage))

    def test_a_whole_reply_is_the_last_attempt_with_the_counts_of_all(self):
        self.script(stalls, healthy)
        answer = self.ask(self.watch(self.server, "--nudge"), REQUEST).json
        first, last = stalls(self.server.requests[-2]).body, healthy(self.server.requests[-1]).body
        self.assertEqual({**answer, "usage": None}, {**last, "usage": None})
        self.assertEqual(
            answer["usage"]["total_tokens"],
            first["usage"]["total_tokens"] + last["usage"]["completion_tokens"],
        )

    def test_an_endless_loop_is_cut_off(self):
        def endless():
            yield chunk(role="assistant", content="The cause is in a.c. ")
            while not self.server.closing.is_set():
                yield chunk(content=LOOP[: len(LOOP) // 10])

        self.script(Stream(endless()), renamed(says("It is mended.")))
        turn = self.turn(self.watch(self.server, "--nudge"), stream=True)
        self.assertTrue(turn.content.endswith("\n\nIt is mended."))
        shown, request = self.server.chats[1]["messages"][-2:]
        self.assertEqual((shown["role"], request["role"]), ("assistant", "user"))
        self.assertIn("The cause is in a.c", shown["content"])
        self.assertLessEqual(shown["content"].count("once more"), 1)

    def test_a_nudge_draws_again_before_it_adds_words(self):
        proxy = self.watch(self.server, "--nudge")
        self.script(stalls, stalls, healthy)
        self.turn(proxy, stream=True, seed=7)
        first, second, third = self.server.chats
        self.assertEqual(second, {**first, "seed": 8})
        self.assertEqual(len(third["messages"]), 1)
        self.assertRegex(third["messages"][0]["content"], r"^Say hello\.\n\n\[.*\]$")

        self.script(stalls, healthy)
        self.turn(proxy, stream=True, temperature=0)
        self.assertEqual(self.server.chats[1]["messages"], third["messages"])

    def test_an_announcement_is_kept_and_continued(self):
        proxy = self.watch(self.server, "--nudge")
        for stream in BOTH_WAYS:
            self.script(STALLS["stop-mid-task"], renamed(says("It is short.", calls=[CALL])))
            self.assertEqual(self.turn(proxy, stream).content, ANNOUNCEMENT + "\n\nIt is short.")
            shown, request = self.server.chats[1]["messages"][-2:]
            self.assertEqual(shown, {"role": "assistant", "content": ANNOUNCEMENT})
            self.assertIn("automatic notice", request["content"])

    def test_what_is_no_stall_is_left_alone(self):
        proxy = self.watch(self.server, "--nudge")
        for name, reply, fields in [
            ("a final answer", healthy, {}),
            ("a question", says("Shall I read the file?"), {}),
            ("an offer", says("Send me the log. I'll take a look."), {}),
            ("an announcement without tools", says(ANNOUNCEMENT), {"tools": []}),
            ("a call", calls, {}),
            ("a call after a loop", says(reasoning=LOOP, calls=[CALL]), {"stream": False}),
            ("a call, finished as stop", says(calls=[CALL], finish_reason="stop"), {}),
            ("a broken call", says(calls=[harness.tool_call("read", '{"pa')]), {}),
            ("the token limit", says(reasoning="Let me", finish_reason="length"), {}),
            ("markup without tools", says(MARKUP), {"tools": []}),
            ("several choices", stalls, {"n": 2}),
            ("an error", harness.error(500, "engine died"), {}),
        ]:
            for stream in BOTH_WAYS:
                with self.subTest(name, stream=stream):
                    self.script(reply)
                    body = {**REQUEST, "tools": TOOLS, "stream": stream, **fields}
                    answer = self.ask(proxy, body)
                    self.assertEqual(len(self.server.chats), 1)
                    self.assertEqual(answer.body, self.ask(self.server, body).body)

    def test_a_delivered_call_is_never_asked_for_again(self):
        call = chunk(role="assistant", tool_calls=[{"index": 0, **CALL}])
        self.script(Stream([call, chunk(content=LOOP), chunk("length")]))
        turn = self.turn(self.watch(self.server, "--nudge"), stream=True)
        self.assertEqual((turn.calls, len(self.server.chats)), ([CALL["function"]], 1))

    def test_nudges_run_out_and_invent_no_call(self):
        proxy = self.watch(self.server, "--nudge=2")
        lost = STALLS["call-in-thinking"]
        for stream in BOTH_WAYS:
            self.script(lost, renamed(lost))
            turn = self.turn(proxy, stream)
            self.assertEqual((turn.calls, turn.finish_reason), ([], "stop"))
            self.assertEqual(len(self.server.chats), 3)
        after = self.summary(proxy, expect=1)["after_nudging"]
        self.assertEqual((after["nudges"], after["modes"]), (4, {"call-in-thinking": 2}))
        self.assertIn("not rescued by 2 nudges", proxy.stderr)

    def test_a_nudge_that_fails_leaves_the_stall_as_it_was(self):
        proxy = self.watch(self.server, "--nudge")
        failures = {**REFUSALS, "no reply": Raw(b""), "a cut": Stream([], cut=True)}
        for stream in BOTH_WAYS:
            self.script(stalls)
            unaided = self.turn(self.server, stream)
            for name, failure in failures.items():
                with self.subTest(name, stream=stream):
                    self.script(stalls, failure)
                    self.assertEqual(self.turn(proxy, stream), unaided)
                    self.assertEqual(len(self.server.chats), 2)
        after = self.summary(proxy, expect=1)["after_nudging"]
        self.assertEqual(after["modes"], {"stop-in-thinking": 2 * len(failures)})

    def test_a_nudge_that_breaks_off_breaks_the_stream(self):
        self.script(stalls, Stream([chunk(content="Hel")], cut=True))
        proxy = self.watch(self.server, "--nudge")
        with self.assertRaises(http.client.IncompleteRead) as caught:
            self.ask(proxy, STREAMED)
        frames = self.frames(caught.exception.partial + sse("[DONE]"))
        self.assertEqual(frames[-1], chunk(content="Hel"))
        self.assertEqual(self.summary(proxy)["after_nudging"]["modes"], {"stream-cut": 1})


class Running(WatchCase):
    def nudged(self, server, stream, expect=1):
        self.write("hello.json", {**HELLO, "tools": TOOLS, "request": {"stream": stream}})
        return self.play(server, "--nudge=2", expect=expect)

    def test_each_stall_is_rescued_and_still_counted(self):
        for mode, stall in STALLS.items():
            for stream in BOTH_WAYS:
                with self.subTest(mode, stream=stream):
                    result = self.nudged(self.mock(in_turn(stall, healthy)), stream)
                    self.assertEqual(self.assert_fails_as(result, mode)["nudges"], 1)
                    self.assertEqual(result["after_nudging"]["modes"], {"ok": 1})

    def test_nudges_run_out(self):
        server = self.mock(stalls)
        after = self.nudged(server, stream=True)["after_nudging"]
        self.assertEqual((after["nudges"], after["failed"], len(server.chats)), (2, 1, 3))

    def test_answers_and_the_token_limit_are_left_alone(self):
        for reply, status in [(healthy, 0), (says(reasoning="Let me", finish_reason="length"), 1)]:
            server = self.mock(reply)
            after = self.nudged(server, stream=True, expect=status)["after_nudging"]
            self.assertEqual((after["nudges"], len(server.chats)), (0, 1))

    def test_a_nudge_that_fails_leaves_the_stall_as_it_was(self):
        for name, refusal in REFUSALS.items():
            with self.subTest(name):
                result = self.nudged(self.mock(in_turn(stalls, refusal)), stream=True)
                self.assertEqual(result["modes"], {"stop-in-thinking": 1})
                self.assertEqual(result["after_nudging"]["modes"], {"stop-in-thinking": 1})

    def test_an_announcement_is_rescued_on_every_route(self):
        sim = self.sim("--dialect", "ollama", "--fault", "stop-mid-task=60%")
        for api in ("chat", "responses", "messages", "ollama"):
            for stream in ("true", "false"):
                with self.subTest(api, stream=stream):
                    result = self.run_json(
                        *("run", "smoke", "--url", sim.url, "--api", api, "--nudge=20"),
                        *("-n", 6, "--set", f"stream={stream}"),
                        expect=1,
                    )
                    self.assertIn("stop-mid-task", result["modes"])
                    self.assertEqual(result["after_nudging"]["modes"], {"ok": 6})

    def test_a_scenarios_expectations_cause_no_nudge(self):
        turn = {"user": "Read a.c.", "expect": {"calls": [{"name": "read"}]}}
        self.write("read.json", {"name": "read", "tools": TOOLS, "turns": [turn]})
        server = self.mock(says("It is fine as it stands."))
        result = self.play(server, "--nudge", scenario="read.json", expect=1)
        self.assertEqual((result["modes"], len(server.chats)), ({"stop-mid-task": 1}, 1))

    def test_the_words_of_a_nudge_stay_out_of_later_turns(self):
        self.write("twice.json", {"name": "twice", "turns": HELLO["turns"] * 2})
        server = self.mock(in_turn(stalls, stalls, healthy))
        self.play(server, "--nudge", scenario="twice.json", expect=1)
        texts = [message["content"] for message in server.chats[-1]["messages"]]
        self.assertEqual(texts, ["Say hello.", "Hello.", "Say hello."])
