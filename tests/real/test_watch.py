"""The official OpenAI SDK, through `qwendiag watch`, to llama.cpp."""

import json
import os
import signal
from dataclasses import dataclass
from unittest import mock

import harness
import openai

REQUEST = json.loads(harness.REQUEST.read_text())
QUESTION = {"model": REQUEST["model"], "messages": REQUEST["messages"]}
ANSWER = "The final position is given above, with White to move."
TWO_CALLS = [
    ("read_file", {"path": "config.ini"}),
    ("run", {"command": "grep -rn port src", "timeout": 30}),
]

# A nudge adds its number to the seed, so neighbouring seeds would share their draws.
SEEDS = range(0, 1500, 10)
FEWEST_STALLS, MOST_STALLS = 25, 75  # a third of 150 is 50, with a deviation of 5.8
MOST_AFTER_NUDGING = 0.03  # four stalls in a row have a chance of 1.2%

# These differ between any two requests. The cached tokens are counted in prompt_tokens_details.
VOLATILE = {"id", "created", "timings", "prompt_tokens_details"}


@dataclass
class Turn:
    answer: str
    calls: list
    finishes: list


def complete(client, request, stream):
    """Ask for one turn, and let the SDK put it together."""
    if stream:
        with client.chat.completions.stream(**request) as events:
            chunks = [event.chunk for event in events if event.type == "chunk"]
            (choice,) = events.get_final_completion().choices
        finishes = [c.finish_reason for chunk in chunks for c in chunk.choices if c.finish_reason]
    else:
        (choice,) = client.chat.completions.create(**request).choices
        finishes = [choice.finish_reason]
    functions = [call.function for call in choice.message.tool_calls or []]
    calls = [(function.name, json.loads(function.arguments)) for function in functions]
    return Turn((choice.message.content or "").strip(), calls, finishes)


def without_volatile(value):
    if isinstance(value, dict):
        return {key: without_volatile(v) for key, v in value.items() if key not in VOLATILE}
    return [without_volatile(v) for v in value] if isinstance(value, list) else value


def transcript(client, request, stream):
    """All that the server said, chunk by chunk, with the fields that the SDK does not know."""
    reply = client.chat.completions.create(**request, stream=stream)
    return without_volatile([part.to_dict() for part in (reply if stream else [reply])])


class Watch(harness.TestCase):
    def setUp(self):
        super().setUp()
        # The SDK reads keys and proxies from the environment.
        kept = {**self.env, "LLAMA_SERVER": harness.program("LLAMA_SERVER")}
        self.enter(mock.patch.dict(os.environ, kept, clear=True))

    def serve(self, script, *args):
        return self.enter(harness.llama_server(self.puppet(script), *args))

    def client(self, url, key="none"):
        return self.enter(openai.OpenAI(base_url=url, api_key=key, max_retries=0))

    def watch(self, server, *args):
        """Start the proxy; the Process also has url."""
        proxy = self.start("watch", "--json", "--url", server.url, *args)
        proxy.wait_for(lambda: "\n" in proxy.stderr, "the base URL")
        proxy.url = proxy.stderr.split("\n")[0]
        return proxy

    def summary(self, proxy, expect):
        return proxy.stop(signal.SIGINT, expect).json()

    def test_the_clients_key_and_the_servers_models_and_refusals_pass(self):
        server = self.serve("healthy-answer", "--alias", "puppet", "--api-key", "right-key")
        proxy = self.watch(server)
        client = self.client(proxy.url, "right-key")
        self.assertEqual([model.id for model in client.models.list()], ["puppet"])
        self.assertIn("config.ini", complete(client, QUESTION, stream=False).answer)
        with self.assertRaisesRegex(openai.AuthenticationError, "Invalid API Key"):
            complete(self.client(proxy.url, "wrong-key"), QUESTION, stream=True)
        self.assertEqual(self.summary(proxy, expect=0)["modes"], {"ok": 1})

    def test_tool_calls_arrive_once_with_or_without_nudging(self):
        server = self.serve("healthy-two-calls")
        # The SDK's stream helper takes only strict tools.
        tools = [{**t, "function": {**t["function"], "strict": True}} for t in REQUEST["tools"]]
        for args in ((), ("--nudge",)):
            proxy = self.watch(server, *args)
            client = self.client(proxy.url)
            for stream in (True, False):
                with self.subTest(args=args, stream=stream):
                    turn = complete(client, {**REQUEST, "tools": tools}, stream)
                    self.assertEqual(turn, Turn("", TWO_CALLS, ["tool_calls"]))
            self.assertEqual(self.summary(proxy, expect=0)["modes"], {"ok": 2})

    def test_without_nudging_replies_equal_the_direct_ones(self):
        server = self.serve("eos-in-thinking")
        proxy = self.watch(server)
        direct, proxied = self.client(server.url), self.client(proxy.url)
        for seed in SEEDS[:20]:
            for stream in (True, False):
                request = {**QUESTION, "seed": seed}
                self.assertEqual(
                    transcript(proxied, request, stream), transcript(direct, request, stream)
                )
        self.assertEqual(set(self.summary(proxy, expect=1)["modes"]), {"ok", "stop-in-thinking"})

    def check_nudging(self, stream):
        proxy = self.watch(self.serve("eos-in-thinking"), "--nudge")
        client = self.client(proxy.url)
        turns = [complete(client, {**QUESTION, "seed": seed}, stream) for seed in SEEDS]
        for turn in turns:
            self.assertIn(turn, (Turn(ANSWER, [], ["stop"]), Turn("", [], ["stop"])))
        stalls = sum(not turn.answer for turn in turns)
        self.assertLess(stalls / len(turns), MOST_AFTER_NUDGING)

        summary = self.summary(proxy, expect=1)
        self.assertEqual(summary["trials"], len(turns))
        self.assertIn(summary["modes"]["stop-in-thinking"], range(FEWEST_STALLS, MOST_STALLS + 1))
        self.assertEqual(summary["after_nudging"]["failed"], stalls)

    def test_nudging_rescues_streamed_stalls(self):
        self.check_nudging(stream=True)

    def test_nudging_rescues_whole_stalls(self):
        self.check_nudging(stream=False)
