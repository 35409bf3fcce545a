"""Doctor's live probes, against a sound mock server that each test spoils in one way."""

import itertools
import json
import re
import signal

import harness
from common import stalls

CONTEXT = 9000


THOUGHT = "Let me see. Seventeen twenties make 340, and three more seventeens add 51 to that."


def read(path):
    return harness.tool_call("read_file", {"path": path})


class Model:
    """A sound server, which counts one token a word."""

    context = CONTEXT
    reads = ("reasoning_content",)
    counts = True
    ignores = ()  # request fields

    def thinks(self, body):
        return body.get("chat_template_kwargs", {}).get("enable_thinking", True)

    def calls(self, body):
        return [read("config.ini")]

    def written(self, calls):
        return 30

    def too_long(self, request):
        return harness.error(400, f"This model's maximum context length is {self.context} tokens")

    def count(self, prompt):
        return len(re.findall(r"[^\W_]+", prompt))

    def text(self, content):
        return content if isinstance(content, str) else " ".join(part["text"] for part in content)

    def prompt(self, body):
        texts = [json.dumps(body.get("tools", ""))]
        for message in body["messages"]:
            texts += [self.text(message["content"]), json.dumps(message.get("tool_calls", ""))]
            texts += [message.get(key, "") for key in self.reads]
        return " ".join(texts)

    def answer(self, body):
        return '{"colour": "teal"}' if "response_format" in body else "391."

    def chosen_calls(self, body):
        choice = body.get("tool_choice")
        if isinstance(choice, dict):
            return [harness.tool_call(choice["function"]["name"], {})]
        if choice:
            return [read("a")] if choice == "required" else []
        return self.calls(body) if "tools" in body and body["max_tokens"] > 1 else []

    def __call__(self, request):
        tokens = self.count(self.prompt(request.json))
        return self.too_long(request) if tokens > self.context else self.reply(request, tokens)

    def reply(self, request, tokens):
        body = {key: value for key, value in request.json.items() if key not in self.ignores}
        thinks = self.thinks(body)
        calls = self.chosen_calls(body)
        reasoning = THOUGHT[: body.get("thinking_token_budget")] if thinks else None
        answer = None if calls else self.answer(body)
        reply = harness.chat(request, answer, reasoning=reasoning, calls=calls)
        last = reply.events[-1] if body.get("stream") else reply.body
        usage = {"prompt_tokens": tokens + 2 * (not thinks)}
        last["usage"] = {**usage, "completion_tokens": self.written(calls)} if self.counts else None
        return reply


class Probes(harness.TestCase):
    def serve(self, routes=None, **changes):
        model = Model()
        vars(model).update(changes)
        entry = {"id": harness.MODEL, "owned_by": "vllm", "max_model_len": model.context}
        self.model = model
        self.server = self.mock(model, {"/v1/models": {"data": [entry]}, **(routes or {})})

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
        self.assertRegex(said["template"], "token counts.*tool schemas.*/think")
        self.assertIn("cuts the thinking short", said["reasoning-budget"])
        self.assertIn("on and off", said["schema"])
        self.assertIn("(required, a named function, none)", said["tool-choice"])
        self.assertLessEqual(len(self.server.chats), 35)
        self.assertLess(sum(chat["max_tokens"] for chat in self.server.chats), 2600)

    def test_without_token_counts_it_does_not_guess(self):
        said = self.probe(counts=False, too_long=lambda request: self.model.reply(request, 9))
        self.assertIn("Could not tell", said["reasoning-replay"])
        self.assertIn("Could not tell", said["overflow"])

    def test_counts_that_leave_out_cached_tokens_are_not_trusted(self):
        seen = set()

        def count(prompt):
            cached = prompt in seen
            seen.add(prompt)
            return 1 if cached else Model.count(self.model, prompt)

        said = self.probe(count=count, thinks=lambda body: False)
        self.assertIn("Could not tell", said["template"])

    def test_parts_that_are_printed_or_dropped(self):
        def printed(content):
            return content if isinstance(content, str) else "<list> { " * 3 + str(content)

        self.probe(["template-prints-parts"] * 2, text=printed)
        self.probe(["template-drops-parts"] * 2, text=lambda c: c if isinstance(c, str) else "x")

    def test_a_model_without_tools_gets_one_warning(self):
        said = self.probe(
            ["template-drops-tools"],
            prompt=lambda body: " ".join(
                self.model.text(m["content"]) for m in body["messages"] if m["role"] != "tool"
            ),
        )
        self.assertIn("not tried", said["tool-choice"])

    def test_a_rendering_that_may_not_be_chats_is_held_to_the_counts(self):
        spelled = []

        def tokenize(request):
            spelled.append(
                self.model.prompt({"messages": request.json["messages"]}).replace("/", "\\/")
            )
            return harness.Response({"tokens": [1]})

        routes = {
            "/tokenize": tokenize,
            "/detokenize": lambda request: harness.Response({"prompt": spelled[-1]}),
        }
        self.assertRegex(self.probe(routes=routes)["template"], "rendered.*tool schemas.*/think")
        self.assertFalse([chat for chat in self.server.chats if "/think" in str(chat)])

    def test_a_refusal_that_the_probes_provoked_is_no_trouble_in_the_log(self):
        self.probe()
        marks = [r.path for r in self.server.requests if "qwendiag" in r.path]
        begin, end = (f'INFO: 127.0.0.1:1 - "GET {path} HTTP/1.1" 404 Not Found' for path in marks)
        refusal = "jinja2.exceptions.TemplateError: System message must be at the beginning."
        for lines, status in (([begin, refusal, end], 0), ([begin, end, refusal], 1)):
            log = self.write("server.log", "\n".join(["(APIServer pid=1) INFO up", *lines]))
            self.run("doctor", "--log", log, expect=status)

    def test_each_ignored_field(self):
        for field, rule in (
            ("tool_choice", "tool-choice-ignored"),
            ("thinking_token_budget", "reasoning-budget-ignored"),
            ("response_format", "schema-ignored"),
        ):
            self.probe([rule], ignores=(field,))

    def test_a_schema_that_holds_only_with_thinking_off(self):
        def answer(body):
            return "Hello." if self.model.thinks(body) else Model.answer(self.model, body)

        self.probe(["schema-needs-thinking-off"], answer=answer)

    def test_a_stop_in_thinking_breaks_no_schema(self):
        def answer(body):
            stops = "response_format" in body and self.model.thinks(body)
            return None if stops else Model.answer(self.model, body)

        self.assertIn("Could not tell", self.probe(answer=answer)["schema"])

    def test_rejected_drafts_count_only_on_a_text_that_was_copied(self):
        def metrics(request):
            drafted = 100 * len(self.server.chats)
            lines = ["vllm:num_requests_running 0"]
            for engine in "01":
                lines += [f'vllm:spec_decode_num_draft_tokens_total{{engine="{engine}"}} {drafted}']
            return harness.Response("\n".join(lines).encode())

        def answer(body):
            _, copy, passage = str(body["messages"][0]["content"]).partition("nothing else: ")
            return passage if copy else Model.answer(self.model, body)

        routes = {"/metrics": metrics}
        self.assertIn("fresh text", self.probe(routes=routes)["drafts"])
        said = self.probe(["drafts-rejected"], routes=routes, answer=answer)
        self.assertIn("0 of 200", said["drafts-rejected"])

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
