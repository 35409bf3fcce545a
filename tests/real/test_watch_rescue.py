"""Nudges and recovered calls on every protocol, as the official SDKs see them."""

import json
import os
import signal
from dataclasses import dataclass
from unittest import mock

import anthropic
import harness
import ollama
import openai

ROUTES = harness.CAPTURES / "routes"
CHAT = json.loads(harness.REQUEST.read_text())
RESPONSES = json.loads((ROUTES / "request-responses.json").read_text())
MESSAGES = json.loads((ROUTES / "request-messages.json").read_text())
OLLAMA = json.loads((ROUTES / "request-api-chat.json").read_text())

THOUGHT = "I will follow the game one move at a time. After 1. b3 the pawn leaves b2"
ANSWER = "The final position is given above, with White to move."
ANNOUNCEMENT = "Good, that narrows it down. Now let me open the settings file:"
CALL = ("read_file", {"path": "config.ini"})

# Messages takes no seed, so these tests rest on odds. Eleven stalls in a row have a chance of
# 1 in 200,000, and it takes two such turns to reach 3%. No stall at all has one of 1 in 8 million.
NUDGES, TURNS = 10, 40


@dataclass
class Turn:
    thinking: str
    answer: str
    calls: list

    def __post_init__(self):
        self.thinking, self.answer = self.thinking.strip(), self.answer.strip()


def without_tools(request, tools):
    return {key: value for key, value in request.items() if tools or key != "tools"}


class Clients:
    """Each method asks for one turn, and checks that the SDK's final object has what streamed."""

    def __init__(self, case, url, has_indexes):
        self.case, self.has_indexes = case, has_indexes
        root = url.removesuffix("/v1")
        self.openai = case.enter(openai.OpenAI(base_url=url, api_key="none", max_retries=0))
        self.anthropic = case.enter(anthropic.Anthropic(base_url=root, api_key="x", max_retries=0))
        self.native = case.enter(ollama.Client(root))

    def chat(self, stream, tools):
        request = {"model": "puppet", "messages": CHAT["messages"]}
        if tools:
            # The SDK's stream helper takes only strict tools.
            strict = [{**t, "function": {**t["function"], "strict": True}} for t in CHAT["tools"]]
            request["tools"] = strict
        if stream:
            with self.openai.chat.completions.stream(**request) as events:
                (choice,) = events.get_final_completion().choices
        else:
            (choice,) = self.openai.chat.completions.create(**request).choices
        message = choice.message.to_dict()
        calls = [call["function"] for call in message.get("tool_calls") or []]
        self.case.assertEqual(choice.finish_reason, "tool_calls" if calls else "stop")
        return Turn(
            message.get("reasoning_content") or message.get("reasoning") or "",
            message.get("content") or "",
            [(call["name"], json.loads(call["arguments"])) for call in calls],
        )

    def responses_events(self, request):
        # The helper refuses any stream without output_index, and so llama.cpp's own.
        if not self.has_indexes:
            return list(self.openai.responses.create(**request, stream=True))
        with self.openai.responses.stream(**request) as events:
            return list(events)

    def responses(self, stream, tools):
        request = without_tools(RESPONSES, tools)
        if stream:
            events = self.responses_events(request)
            response = events[-1].response
            self.case.assertEqual(response.id, events[0].response.id)
            pieces = [e.delta for e in events if e.type == "response.output_text.delta"]
            self.case.assertEqual("".join(pieces), response.output_text)
        else:
            response = self.openai.responses.create(**request)
        self.case.assertEqual(response.status, "completed")
        thoughts = [item for item in response.output if item.type == "reasoning"]
        calls = [item for item in response.output if item.type == "function_call"]
        return Turn(
            "".join(part.text for item in thoughts for part in item.content or item.summary),
            response.output_text,
            [(call.name, json.loads(call.arguments)) for call in calls],
        )

    def messages(self, stream, tools):
        request = without_tools(MESSAGES, tools)
        del request["temperature"]
        if stream:
            with self.anthropic.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = self.anthropic.messages.create(**request)
        blocks = message.content or []
        calls = [(block.name, block.input) for block in blocks if block.type == "tool_use"]
        self.case.assertEqual(message.stop_reason, "tool_use" if calls else "end_turn")
        return Turn(
            "".join(block.thinking for block in blocks if block.type == "thinking"),
            "".join(block.text for block in blocks if block.type == "text"),
            calls,
        )

    def ollama(self, stream, tools):
        reply = self.native.chat(**without_tools(OLLAMA, tools), stream=stream)
        parts = list(reply) if stream else [reply]
        self.case.assertEqual([part for part in parts if part.done], parts[-1:])
        messages = [part.message for part in parts]
        calls = [call.function for message in messages for call in message.tool_calls or []]
        return Turn(
            "".join(message.thinking or "" for message in messages),
            "".join(message.content or "" for message in messages),
            [(call.name, call.arguments) for call in calls],
        )


class Rescue(harness.TestCase):
    def setUp(self):
        super().setUp()
        # The SDKs read keys and proxies from the environment.
        programs = {name: harness.program(name) for name in ("LLAMA_SERVER", "OLLAMA")}
        self.enter(mock.patch.dict(os.environ, {**self.env, **programs}, clear=True))

    def watch(self, server, *args, has_indexes=False):
        self.proxy = self.start("watch", "--json", "--url", server.url, *args)
        self.proxy.wait_for(lambda: "\n" in self.proxy.stderr, "the base URL")
        return Clients(self, self.proxy.stderr.split("\n")[0], has_indexes)

    def on_llama(self, script, *args):
        c = self.watch(self.enter(harness.llama_server(self.puppet(script))), *args)
        return [c.chat, c.responses, c.messages]

    def on_ollama(self, script, *args):
        c = self.watch(self.enter(harness.ollama(self.puppet(script))), *args, has_indexes=True)
        return [c.responses, c.messages, c.ollama]

    def summary(self, expect=1):
        return self.proxy.stop(signal.SIGINT, expect).json()

    def each_way(self, routes, count, tools):
        """The turns of each route, streamed and whole."""
        for ask in routes:
            for stream in (True, False):
                yield f"{ask.__name__}, {stream=}", [ask(stream, tools) for _ in range(count)]

    def check_stalls(self, routes):
        for way, turns in self.each_way(routes, TURNS, tools=False):
            self.assertLess(sum(turn.answer != ANSWER for turn in turns) / TURNS, 0.03, way)
            self.assertEqual({turn.thinking.count(THOUGHT) for turn in turns}, {1}, way)
        summary = self.summary()
        self.assertEqual(summary["trials"], 2 * len(routes) * TURNS)
        self.assertGreater(summary["modes"]["stop-in-thinking"], summary["trials"] / 10)

    def test_nudging_rescues_stalls_on_llama_cpp(self):
        self.check_stalls(self.on_llama("eos-in-thinking", f"--nudge={NUDGES}")[1:])

    def test_nudging_rescues_stalls_on_ollama(self):
        self.check_stalls(self.on_ollama("eos-in-thinking", f"--nudge={NUDGES}"))

    def test_an_announcement_is_nudged_and_kept(self):
        # This puppet has nothing else to say, so its second answer is the first again.
        for serve in (self.on_llama, self.on_ollama):
            for way, (turn,) in self.each_way(serve("announces-then-stops", "--nudge=1"), 1, True):
                self.assertRegex(turn.answer, f"^{ANNOUNCEMENT}\n\n+{ANNOUNCEMENT}$", way)
            summary = self.summary()
            self.assertEqual(summary["modes"], {"stop-mid-task": 6})
            self.assertEqual(summary["after_nudging"]["nudges"], 6)

    def check_recovery(self, routes, count):
        thought = "The user wants the port changed, so I need to see the settings first."
        for way, turns in self.each_way(routes, count, tools=True):
            self.assertEqual(turns, [Turn(thought, "", [CALL])] * count, way)
        self.assertNotIn("ok", self.summary()["modes"])

    def test_calls_are_recovered_on_llama_cpp(self):
        for script in ("call-in-thinking", "call-as-json", "call-without-opener"):
            with self.subTest(script):
                self.check_recovery(self.on_llama(script, "--recover-calls"), count=5)

    def test_calls_are_recovered_on_ollama(self):
        for script in ("call-in-thinking", "call-as-json"):
            with self.subTest(script):
                self.check_recovery(self.on_ollama(script, "--recover-calls", "--nudge"), count=1)

    def test_quoted_markup_is_no_call(self):
        routes = self.on_llama("quotes-a-call", "--recover-calls", "--nudge")
        for way, (turn,) in self.each_way(routes, 1, tools=True):
            self.assertEqual(turn.calls, [], way)
            self.assertIn('{"name": "read_file"', turn.answer, way)
        self.assertEqual(self.summary(expect=0)["modes"], {"ok": 6})

    def test_each_sdk_reads_the_proxys_own_error(self):
        with harness.llama_server(self.puppet("healthy-answer")) as server:
            c = self.watch(server)
        for ask, error in [
            (c.responses, openai.InternalServerError),
            (c.messages, anthropic.InternalServerError),
            (c.ollama, ollama.ResponseError),
        ]:
            with self.assertRaisesRegex(error, "got no answer from its upstream"):
                ask(stream=True, tools=False)
