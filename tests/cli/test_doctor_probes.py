"""Doctor's live probes, against a sound mock server that each test spoils in one way."""

import itertools
import json
import signal

import harness
from common import stalls

CONTEXT = 9000


def read(path):
    return harness.tool_call("read_file", {"path": path})


class Model:
    """A sound server, which counts one token a word."""

    context = CONTEXT
    reads = ("reasoning_content",)
    counts = True

    def thinks(self, body):
        return body.get("chat_template_kwargs", {}).get("enable_thinking", True)

    def calls(self, body):
        return [read("config.ini")]

    def written(self, calls):
        return 30

    def too_long(self, request):
        return harness.error(400, f"This model's maximum context length is {self.context} tokens")

    def __call__(self, request):
        body = request.json
        texts = [m.get(key, "") for m in body["messages"] for key in ("content", *self.reads)]
        tokens = len(" ".join(texts).split())
        return self.too_long(request) if tokens > self.context else self.reply(request, tokens)

    def reply(self, request, tokens):
        body = request.json
        thinks = self.thinks(body)
        calls = self.calls(body) if "tools" in body and body["max_tokens"] > 1 else []
        reasoning = "Let me see." if thinks else None
        reply = harness.chat(request, None if calls else "391.", reasoning=reasoning, calls=calls)
        last = reply.events[-1] if body.get("stream") else reply.body
        usage = {"prompt_tokens": tokens + 2 * (not thinks)}
        last["usage"] = {**usage, "completion_tokens": self.written(calls)} if self.counts else None
        return reply


class Probes(harness.TestCase):
    def serve(self, **changes):
        model = Model()
        vars(model).update(changes)
        entry = {"id": harness.MODEL, "owned_by": "vllm", "max_model_len": model.context}
        self.model = model
        self.server = self.mock(model, {"/v1/models": {"data": [entry]}})

    def probe(self, alarms=(), **changes):
        """Return the messages by rule, having checked that just these are more than notes."""
        self.serve(**changes)
        remarks = self.run_json("doctor", "--url", self.server.url, expect=(0, 1))["findings"]
        self.assertEqual([r["rule"] for r in remarks if r["severity"] != "note"], list(alarms))
        return {remark["rule"]: remark["message"] for remark in remarks}

    def test_a_sound_server_gets_answers_and_no_alarm_from_a_few_capped_requests(self):
        said = self.probe()
        self.assertIn("vLLM", said["dialect"])
        self.assertIn("9,000", said["context"])
        self.assertIn("turns that off", said["thinking-switch"])
        self.assertIn("as `reasoning_content`", said["reasoning-replay"])
        self.assertIn("the same tool call", said["tool-calls"])
        self.assertIn("refused", said["overflow"])
        self.assertLessEqual(len(self.server.chats), 8)
        self.assertLess(sum(chat["max_tokens"] for chat in self.server.chats), 1000)

    def test_without_token_counts_it_does_not_guess(self):
        said = self.probe(counts=False, too_long=lambda request: self.model.reply(request, 9))
        self.assertIn("Could not tell", said["reasoning-replay"])
        self.assertIn("Could not tell", said["overflow"])

    def test_a_probe_that_fails_is_a_problem(self):
        answers = {"server-error": lambda request: harness.error(502, "no"), "stop-in": stalls}
        for mode, answer in answers.items():
            with self.subTest(mode):
                self.serve()
                self.server.routes[self.server.CHAT_PATH] = lambda request, answer=answer: (
                    answer if "tools" in request.json else self.model
                )(request)
                shown = self.run("doctor", "--url", self.server.url, expect=1).stdout
                self.assertIn("probe-failed", shown)
                self.assertIn(mode, shown)
                self.assertNotIn("no known trouble", shown)

    def test_no_known_trouble_comes_with_what_was_not_checked(self):
        self.serve(context=262144)
        self.assertIn("in what was checked", self.run("doctor", "--url", self.server.url).stdout)
        gaps = "\n".join(self.run_json("doctor", "--url", self.server.url)["unchecked"])
        for gap in ("the launch command", "the server's log", "overlong prompts", "/metrics"):
            self.assertIn(gap, gaps)
        self.assertNotIn("tool calls", gaps)

    def test_a_small_context(self):
        self.probe(["context-too-small"], context=4096)

    def test_a_huge_context_is_not_filled(self):
        self.assertIn("not tried", self.probe(context=262144)["overflow"])
        self.assertLess(max(len(request.body) for request in self.server.requests), 2000)

    def test_silent_truncation(self):
        self.probe(["silent-truncation"], too_long=lambda request: self.model.reply(request, 9))

    def test_a_context_larger_than_claimed_is_no_truncation(self):
        said = self.probe(too_long=lambda request: self.model.reply(request, CONTEXT + 300))
        self.assertIn("9,300", said["overflow"])

    def test_an_ignored_thinking_switch(self):
        self.probe(["thinking-switch-ignored"], thinks=lambda body: True)

    def test_a_model_that_never_thinks_says_nothing_about_the_switch(self):
        self.assertIn("Could not tell", self.probe(thinks=lambda body: False)["thinking-switch"])

    def test_which_reasoning_field_survives(self):
        self.probe(["reasoning-dropped"], reads=("reasoning",))
        self.assertIn("neither name", self.probe(reads=())["reasoning-replay"])
        both = ("reasoning", "reasoning_content")
        self.assertIn("either name,", self.probe(reads=both)["reasoning-replay"])

    def test_a_stream_that_always_loses_or_changes_the_call(self):
        for streamed in ([], [read("config")]):
            self.probe(
                ["stream-mismatch"],
                calls=lambda body, got=streamed: got if body.get("stream") else [read("a.ini")],
            )

    def test_a_server_that_writes_only_garbage_is_not_called_sound(self):
        server = self.mock(lambda request: harness.chat(request, "!" * 300))
        findings = self.run_json("doctor", "--url", server.url, expect=1)["findings"]
        self.assertEqual([f["rule"] for f in findings if f["severity"] != "note"], ["garbage"])

    def test_spacing_and_ids_are_no_mismatch(self):
        def calls(body):
            indent = 2 if body.get("stream") else None
            text = json.dumps({"path": "a"}, indent=indent)
            return [harness.tool_call("read_file", text, f"call_{indent}")]

        self.assertIn("the same tool call", self.probe(calls=calls)["tool-calls"])

    def test_a_fickle_model_is_not_blamed_on_the_server(self):
        turns = itertools.cycle([[read("a")], []])
        self.assertIn("Could not tell", self.probe(calls=lambda body: next(turns))["tool-calls"])

    def test_output_of_another_length_is_not_blamed_on_the_parser(self):
        said = self.probe(
            calls=lambda body: [] if body.get("stream") else [read("a")],
            written=lambda calls: 30 if calls else 5,
        )
        self.assertIn("Could not tell", said["tool-calls"])

    def test_refused_tools(self):
        def reply(request, tokens):
            if "tools" in request.json:
                return harness.error(400, "tool choice requires --enable-auto-tool-choice")
            return Model.reply(self.model, request, tokens)

        said = self.probe(["tools-refused"], reply=reply)
        self.assertIn("--enable-auto-tool-choice", said["tools-refused"])

    def test_a_server_that_cannot_chat_is_an_error(self):
        for status, remedy in ((401, "QWENDIAG_API_KEY"), (500, "plain chat request")):
            server = self.mock(harness.error(status, "no"))
            self.assertIn(remedy, self.run("doctor", "--url", server.url, expect=3).stderr)

    def test_a_server_that_dies_is_an_error(self):
        def die(request):
            self.server.routes["/health"] = harness.error(503, "dead")
            return harness.Raw(b"")

        self.serve(too_long=die)
        result = self.run("doctor", "--url", self.server.url, expect=3)
        self.assertIn("stopped answering", result.stderr)
        self.assertNotIn("no known trouble", result.stdout)

    def test_a_signal_ends_the_wait(self):
        def stall(request):
            server.closing.wait()
            return harness.Raw(b"")

        server = self.mock(stall)
        process = self.start("doctor", "--url", server.url)
        process.wait_for(lambda: server.chats, "a probe")
        result = process.stop(signal.SIGINT)
        self.assertEqual((result.returncode, result.stdout), (130, ""))
        self.assertEqual(len(server.chats), 1)
