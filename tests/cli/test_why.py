"""`why`, against mock servers that give raw tokens in each dialect's shape."""

import json
import math

import common
import harness

EOS, EOS_ID = "<|im_end|>", 7
THOUGHT = ["Let", " me", " think"]
CALL = "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>"
TOOL = {"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}
KEY = "sk-0123456789abcdefghij"
OWNERS = {"vllm": "vllm", "sglang": "sglang", "llama.cpp": "llamacpp", "ollama": "library"}


def choice(dialect, text, probability):
    logprob = None if probability is None else math.log(probability)
    hidden = text == EOS and dialect in ("llama.cpp", "ollama")
    entry = {"token": "" if hidden else text, "logprob": logprob}
    if dialect == "llama.cpp":
        entry["id"] = EOS_ID if text == EOS else 100 + sum(text.encode())
    return entry


def entry(dialect, token):
    """A token is a certain text, or (text, probability, the rival that has the rest)."""
    text, probability, rival = (token, 1, None) if isinstance(token, str) else token
    top = [choice(dialect, text, probability)]
    if rival:
        top.append(choice(dialect, rival, 1 - probability))
    return {**top[0], "top_logprobs": top}


def says(tokens, content=None, *, dialect="vllm", edit=None, **parts):
    """A handler whose model samples these tokens, and whose parser delivers the rest."""

    def handler(request):
        reply = harness.chat(request, content, **parts)
        if request.json.get("stream"):
            reply.events[-1]["usage"]["completion_tokens"] = len(tokens)
            return reply
        reply.body["usage"]["completion_tokens"] = len(tokens)
        if request.json.get("logprobs"):
            entries = [entry(dialect, token) for token in tokens]
            shown = entries[:-1] if dialect == "ollama" else entries
            reply.body["choices"][0]["logprobs"] = {"content": shown}
        if edit:
            edit(reply.body["choices"][0])
        return reply

    return handler


def stops(probability=0.25, **options):
    tokens = [*THOUGHT, (EOS, probability, "</think>")]
    return says(tokens, reasoning="".join(THOUGHT), **options)


def answers(odds=0.25, **options):
    tokens = [*THOUGHT, ("</think>", 1 - odds, EOS), "Hello", (".", 0.6, EOS), EOS]
    return says(tokens, "Hello.", reasoning="".join(THOUGHT), **options)


class WhyCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.write("whole.json", {**common.REQUEST, "tools": [TOOL]})
        self.write("stream.json", {**common.REQUEST, "tools": [TOOL], "stream": True})

    def serve(self, handler, dialect="vllm", routes=None):
        known = common.listing(harness.MODEL, owned_by=OWNERS.get(dialect, "someone"))
        if dialect == "ollama":
            known["/api/version"] = {"version": "0.1"}
        return self.mock(handler, {**known, **(routes or {})})

    def why(self, handler, *args, dialect="vllm", routes=None, subject="whole.json", **options):
        self.server = self.serve(handler, dialect, routes)
        return self.run_json("why", subject, "--url", self.server.url, *args, **options)

    def assert_layer(self, result, layer, words=""):
        self.assertEqual(result["layer"], layer, result)
        self.assertIn(words, result["evidence"])


class Layers(WhyCase):
    def test_a_sampled_eos_is_the_models_in_every_dialect(self):
        # SGLang's figure is after a temperature that it does not tell, and Ollama gives none.
        odds = {"vllm": 0.25, "llama.cpp": 0.25, "generic": 0.25, "sglang": None, "ollama": None}
        for dialect, probability in odds.items():
            with self.subTest(dialect):
                result = self.why(stops(dialect=dialect), dialect=dialect)
                self.assert_layer(result, "model", "still open")
                self.assertEqual(result["eos_probability"], probability)
                self.assertEqual(result["raw"], "Let me think")

    def test_a_stop_after_thinking_is_told_apart(self):
        result = self.why(says([*THOUGHT, "</think>", EOS], reasoning="Let me think"))
        self.assert_layer(result, "model", "closed its thinking")
        self.assertEqual((result["mode"], result["thinking_open"]), ("empty-turn", False))

    def test_what_the_model_wrote_and_the_reply_lacks_is_the_parsers(self):
        for lost in (CALL, "Hello."):
            with self.subTest(lost):
                result = self.why(says([*THOUGHT, "</think>", lost, EOS], reasoning="Let me think"))
                self.assert_layer(result, "parser")
                self.assertIsNone(result["eos_probability"])

    def test_half_a_call_is_the_models(self):
        half = CALL.partition("</parameter>")[0] + "{}"
        result = self.why(says(["Hm\n", half, EOS], reasoning="Hm\n" + half))
        self.assert_layer(result, "model", "middle of a call")

    def test_a_wrong_name_is_of_whoever_made_it(self):
        calls = [harness.tool_call("reed", {"path": "a"})]
        for raw, layer in ((CALL, "parser"), (CALL.replace("read", "reed"), "model")):
            self.assert_layer(self.why(says([raw, EOS], calls=calls)), layer)

    def test_a_stream_that_loses_what_the_whole_reply_has_is_the_parsers(self):
        def handler(request):
            lossy = says(["x"] * 7, reasoning="Let me think")
            return (lossy if request.json["stream"] else answers())(request)

        self.assert_layer(self.why(handler, subject="stream.json"), "parser", "not streamed")
        streamed, whole = self.server.chats[-2:]
        self.assertEqual(streamed["seed"], whole["seed"])
        self.assertNotIn("logprobs", streamed)

    def test_nan_and_an_impossible_eos_are_the_engines(self):
        for handler in (
            says([("!", None, None)] * 200, reasoning="!" * 200, finish_reason="length"),
            stops(edit=lambda c: c.update(matched_stop="NaN happened")),
            harness.error(500, "failed to encode response: json: unsupported value: NaN"),
            harness.error(400, "Out of range float values are not JSON compliant"),
            stops(1e-12),
        ):
            self.assert_layer(self.why(handler), "engine")

    def test_odds_that_change_with_the_cache_are_the_engines_but_chance_is_not(self):
        for warm, cold, layer in ((0.9, 0.01, "engine"), (0.3, 0.25, "model")):

            def handler(request, warm=warm, cold=cold):
                return (answers(cold) if "cache_salt" in request.json else stops(warm))(request)

            self.assert_layer(self.why(handler), layer)

    def test_limits_and_stop_strings_are_the_requests(self):
        for handler in (
            says(THOUGHT, reasoning="Let me think", finish_reason="length"),
            says(THOUGHT, reasoning="Let me", edit=lambda c: c.update(stop_reason=" think")),
            harness.error(400, "This model's maximum context length is 10 tokens"),
        ):
            self.assert_layer(self.why(handler), "request")

    def test_a_broken_stream_is_the_transports(self):
        def handler(request):
            cut = harness.Stream([harness.chunk(content="Hel")], cut=True)
            return cut if request.json["stream"] else answers()(request)

        self.assert_layer(self.why(handler, subject="stream.json"), "transport")

    def test_but_vllm_itself_breaks_a_stream_of_responses_on_an_error(self):
        cut = harness.Stream([{"type": "response.output_text.delta", "delta": "Hel"}], cut=True)
        options = {"routes": {"/v1/responses": cut}, "subject": "stream.json", "expect": (0, 4)}
        for dialect, layer in (("vllm", "unknown"), ("sglang", "transport")):
            result = self.why(answers(), "--api", "responses", "-n", 3, dialect=dialect, **options)
            self.assert_layer(result, layer)

    def test_token_ids_serve_where_there_are_no_probabilities(self):
        def only_ids(choice):
            choice.update(logprobs=None, token_ids=[1, 2, 3, EOS_ID])

        routes = {"/detokenize": {"prompt": "Let me think" + EOS}}
        result = self.why(stops(edit=only_ids), routes=routes)
        self.assert_layer(result, "model", "no probabilities")


class Traps(WhyCase):
    def test_without_raw_tokens_nothing_is_guessed(self):
        result = self.why(common.stalls, expect=4)
        self.assert_layer(result, "unknown", "no raw tokens")
        self.assertTrue(result["reproduced"])

    def test_a_server_that_refuses_logprobs_is_asked_without(self):
        def handler(request):
            refusal = harness.error(400, "logprobs are not supported")
            return refusal if request.json.get("logprobs") else common.stalls(request)

        self.assertEqual(self.why(handler, expect=4)["mode"], "stop-in-thinking")

    def test_a_drafted_eos_is_not_taken_as_certain(self):
        def drafted(choice):
            choice["logprobs"]["content"][-1].update(logprob=0, top_logprobs=[])

        handler = stops(dialect="llama.cpp", edit=drafted)
        result = self.why(handler, dialect="llama.cpp", expect=4)
        self.assert_layer(result, "unknown", "draft")
        self.assertIsNone(result["eos_probability"])

    def test_drafted_replies_give_no_estimate(self):
        def drafted(choice):
            for token in choice["logprobs"]["content"][1:]:
                token.update(logprob=0, top_logprobs=[])

        handler = answers(dialect="llama.cpp", edit=drafted)
        self.assertIsNone(self.why(handler, "-n", 1, dialect="llama.cpp", expect=4)["hazard"])

    def test_tokens_with_gaps_prove_nothing(self):
        handler = stops(edit=lambda c: c["logprobs"]["content"].pop(1))
        self.assert_layer(self.why(handler, expect=4), "unknown", "only some")

    def test_a_logit_bias_excuses_an_unlikely_eos(self):
        result = self.why(stops(1e-12), "--set", 'logit_bias={"7":50}', expect=4)
        self.assert_layer(result, "unknown")

    def test_a_stream_that_merely_sampled_otherwise_blames_no_parser(self):
        def handler(request):
            return (stops() if request.json["stream"] else answers())(request)

        self.assert_layer(self.why(handler, "-n", 6, subject="stream.json", expect=4), "unknown")

    def test_our_own_cap_is_no_failure(self):
        handler = says(THOUGHT, reasoning="Let me think", finish_reason="length")
        result = self.why(handler, "--max-tokens", 3, "-n", 2, expect=4)
        self.assertEqual((result["capped"], result["reproduced"]), (2, False))
        self.assertEqual([chat["max_tokens"] for chat in self.server.chats], [3, 3])

    def test_the_estimate_allows_for_the_sampler(self):
        cooled = 0.02**2 / (0.02**2 + 0.98**2)
        rates = {"temperature=1": 0.02, "temperature=0.5": cooled, "temperature=0": 0}
        for field, rate in {**rates, "top_p=0.95": 0, "min_p=0.05": 0, "top_k=1": 0}.items():
            with self.subTest(field):
                hazard = self.why(answers(0.02), "-n", 2, "--set", field, expect=4)["hazard"]
                self.assertAlmostEqual(hazard["rate"], rate)
                (spot,) = hazard["spots"]
                self.assertEqual((spot["position"], spot["before"]), (4, "Let me think"))

    def test_hostile_text_and_secrets_do_not_reach_the_output(self):
        tokens = ["\x1b[2J", KEY[:9], KEY[9:], "\x07"]
        thought = "".join(tokens)
        healthy = [*tokens[:2], (tokens[2], 0.9, EOS), "</think>", "Hi.", EOS]
        handler = common.in_turn(
            says(healthy, "Hi.", reasoning=thought), says([*tokens, EOS], reasoning=thought)
        )
        server = self.serve(handler)
        for form in ((), ("--json",)):
            args = ("why", "whole.json", "--url", server.url, *form)
            output = self.run(*args, env={"QWENDIAG_API_KEY": KEY}).stdout
            for banned in ("\x1b", "\x07", KEY[:9], KEY[9:]):
                self.assertNotIn(banned, output)

    def test_malformed_logprobs_are_no_evidence(self):
        for junk in (7, [None, 3, {"token": 1, "logprob": "x", "top_logprobs": [[], {}]}]):
            handler = stops(edit=lambda c, junk=junk: c.update(logprobs={"content": junk}))
            self.assert_layer(self.why(handler, expect=4), "unknown")


class Proof(WhyCase):
    """Evidence that looks like one layer's, and is not."""

    def test_a_malformed_call_is_the_models(self):
        for call in (
            '<tool_call>\n{"name": "read", "arguments": {"path": a}}\n</tool_call>',
            CALL.replace("</parameter>", ""),
            CALL.removeprefix("<tool_call>\n"),
        ):
            with self.subTest(call):
                self.assert_layer(self.why(says([call, EOS], call)), "model", "malformed")

    def test_a_call_to_an_unknown_tool_is_the_models(self):
        call = CALL.replace("read", "open")
        self.assert_layer(self.why(says([call, EOS], call)), "model", "does not offer")

    def test_a_parse_error_is_the_models_only_if_it_quotes_a_wrong_call(self):
        for call, layer, status in (
            (CALL.replace("read", "open"), "model", 0),
            (CALL.removeprefix("<tool_call>"), "unknown", 4),
            (CALL, "unknown", 4),
        ):
            handler = harness.error(500, "Failed to parse input at pos 9: " + call)
            self.assert_layer(self.why(handler, "-n", 1, expect=status), layer)

    def test_a_call_in_bare_json_may_be_eithers(self):
        call = '{"name": "read", "arguments": {"path": "a"}}'
        self.assert_layer(self.why(says([call, EOS], call), expect=4), "unknown", "bare JSON")

    def test_broken_arguments_are_of_whoever_broke_them(self):
        for wrote, got, layer in (
            ('{"path": "a"}', '{"path": "a', "parser"),
            ('{"path": a}', '{"path": a}', "model"),
        ):
            raw = f'<tool_call>{{"name": "read", "arguments": {wrote}}}</tool_call>'
            handler = says([raw, EOS], calls=[harness.tool_call("read", got)])
            self.assert_layer(self.why(handler), layer)

    def test_a_wrong_name_before_a_right_one_is_the_models(self):
        raw = CALL.replace("read", "reed") + CALL
        handler = says([raw, EOS], calls=[harness.tool_call("reed", {"path": "a"})])
        self.assert_layer(self.why(handler), "model")

    def test_a_stream_of_equal_length_may_have_sampled_otherwise(self):
        def handler(request):
            name = "reed" if request.json["stream"] else "read"
            return says([CALL, EOS], calls=[harness.tool_call(name, {"path": "a"})])(request)

        self.assert_layer(self.why(handler, "-n", 3, subject="stream.json", expect=4), "unknown")

    def test_a_quoted_tag_closes_no_thinking(self):
        tokens = ["The tag `", "</think>", "` ends it, so"]
        self.assert_layer(self.why(says([*tokens, EOS], reasoning="".join(tokens))), "model")

    def test_noise_is_not_the_caches_fault(self):
        for dialect, colds, args in (
            ("vllm", [0.3, 0.3], ()),
            ("vllm", [0.01, 0.8], ()),
            ("sglang", [0.01, 0.01], ("--set", "temperature=0.1")),
        ):
            cold = common.in_turn(*map(answers, colds))

            def handler(request, cold=cold):
                return (cold if "cache_salt" in request.json else stops(0.9))(request)

            with self.subTest(dialect=dialect, colds=colds):
                self.assert_layer(self.why(handler, *args, dialect=dialect), "model")

    def test_probabilities_after_a_cut_are_not_the_models_own(self):
        def cut(choice):
            top = choice["logprobs"]["content"][0]["top_logprobs"]
            top.append({"token": "x", "logprob": -9999.0})

        self.assertIsNone(self.why(stops(edit=cut))["eos_probability"])

    def test_an_eos_that_the_sampler_bars_is_not_the_models(self):
        result = self.why(stops(0.01), "--set", "temperature=0", expect=4)
        self.assert_layer(result, "unknown", "rule that token out")

    def test_an_unmeasured_or_forced_eos_is_not_the_engines(self):
        def unmeasured(choice):
            choice["logprobs"]["content"][-1].update(logprob=-9999.0, top_logprobs=[])

        self.assert_layer(self.why(stops(edit=unmeasured), expect=4), "unknown")
        forced = says(["Hm\n", CALL, (EOS, 1e-12, "\n")], reasoning="Hm\n" + CALL)
        self.assert_layer(self.why(forced), "parser")

    def test_a_strangers_null_is_no_nan(self):
        handler = says([("Hm", None, None), (EOS, None, None)], reasoning="Hm")
        self.assert_layer(self.why(handler, dialect="generic", expect=4), "unknown")

    def test_tokens_past_the_stop_are_no_lost_answer(self):
        def overrun(choice):
            choice["logprobs"]["content"] += [entry("sglang", t) for t in ("</think>", "Hello.")]

        self.assert_layer(self.why(stops(edit=overrun), dialect="sglang", expect=4), "unknown")

    def test_garbage_is_the_engines_only_with_improbable_tokens(self):
        def garbage(count):
            tokens = [("!", 1e-15, "a")] * count + ["!"] * (200 - count)
            return says(tokens, reasoning="!" * 200, finish_reason="length")

        self.assert_layer(self.why(garbage(3)), "engine", "3 tokens")
        self.assert_layer(self.why(garbage(2), expect=4), "unknown")
        for field in ("temperature=2", "dry_multiplier=0.8", "tool_choice=required"):
            self.assert_layer(self.why(garbage(3), "--set", field, expect=4), "unknown")

    def test_a_loop_is_the_models_unless_it_was_drafted(self):
        def drafted(choice):
            for token in choice["logprobs"]["content"][1:]:
                token.update(logprob=0, top_logprobs=[])

        tokens = ["Wait, let me check the position once more. "] * 200
        for edit, layer, status in ((None, "model", 0), (drafted, "unknown", 4)):
            handler = says(tokens, reasoning="".join(tokens), dialect="llama.cpp", edit=edit)
            result = self.why(handler, dialect="llama.cpp", expect=status)
            self.assert_layer(result, layer, "repetition")

    def test_a_dead_engine_is_named_even_through_a_gateway(self):
        for status in (500, 502):
            death = harness.error(status, "EngineCore encountered an issue")
            self.assert_layer(self.why(common.in_turn(death, stops())), "engine", "EngineCore")


class RealShapes(WhyCase):
    """What vLLM and SGLang were seen to do; tests/engines has the same cases on those servers."""

    def split(self, raw, streamed, whole):
        """The same tokens, parsed one way in a stream and another in a whole reply."""

        def handler(request):
            parts = streamed if request.json["stream"] else whole
            return says(["Hm", "</think>", raw, EOS], reasoning="Hm", **parts)(request)

        return self.why(handler, subject="stream.json")

    def test_half_a_call_is_the_models_though_a_whole_reply_mends_it(self):
        cut, mended = ({"calls": [harness.tool_call("read", a)]} for a in ('{"path": "a\\nb', {}))
        result = self.split(CALL.partition("</parameter>")[0] + "b", cut, mended)
        self.assert_layer(result, "model", "middle of a call")

    def test_a_stream_that_swallows_a_call_is_judged_on_the_whole_replys_tokens(self):
        call = '<tool_call>{"name": "read", "arguments": {}}</tool_call>'
        result = self.split(call, {}, {"content": call})
        self.assert_layer(result, "parser", "complete call")
        self.assertIn(call, result["raw"])

    def test_a_call_is_whole_before_the_end_of_thinking_and_not_at_its_opener(self):
        drafted = says(["Hm\n", CALL, "\n", "</think>", EOS], reasoning="Hm\n" + CALL)
        self.assert_layer(self.why(drafted), "parser", "inside its thinking")
        opened = says(["Hm", "</think>", "<tool_call>\n", EOS], reasoning="Hm")
        self.assert_layer(self.why(opened), "model", "middle of a call")

    def test_arguments_in_tags_are_of_whoever_spoiled_them(self):
        schema = {"type": "object", "properties": {"path": {"type": "integer"}}}
        function = {"name": "read", "parameters": {**schema, "required": ["path"]}}
        self.write("whole.json", {**common.REQUEST, "tools": [{**TOOL, "function": function}]})
        for wrote, got, layer, status in (
            ("a", {"path": "a"}, "model", 0),
            ("7", {"path": "7"}, "parser", 0),
            ("7", {}, "parser", 0),
            ("a", {}, "unknown", 4),
        ):
            with self.subTest(wrote=wrote, got=got):
                raw = CALL.replace("\na\n", f"\n{wrote}\n")
                handler = says([raw, EOS], calls=[harness.tool_call("read", got)])
                self.assert_layer(self.why(handler, "-n", 1, expect=status), layer)

    def test_characters_that_span_tokens_are_mended_from_the_ids(self):
        thought = "So " + "端" * 30
        tokens = ["So", " \ufffd", *["\ufffd"] * 89, (EOS, 0.25, "</think>")]
        handler = says(tokens, reasoning=thought, edit=lambda c: c.update(response_token_ids=[1]))
        routes = {"/detokenize": {"text": thought + EOS}}
        result = self.why(handler, "--set", "temperature=1", dialect="sglang", routes=routes)
        self.assertEqual((result["raw"], result["eos_probability"]), (thought, 0.25))

    def test_markup_is_the_models_only_if_it_wrote_it_after_its_thinking(self):
        for raw, layer in (
            (["No ", "<|im_start|>", ".", "</think>", "Hi."], "parser"),
            (["No ", "</think>", "Hi.", "<|im_start|>", "user"], "model"),
        ):
            handler = says([*raw, EOS], "Hi.<|im_start|>user", reasoning="No ")
            self.assert_layer(self.why(handler), layer)

    def test_our_cap_does_not_cure_an_overflow(self):
        def handler(request):
            refusal = harness.error(400, "This model's maximum context length is 65536 tokens")
            return refusal if request.json["max_tokens"] > 60000 else answers()(request)

        args = ("--url", self.serve(handler).url, "--set", "max_tokens=65500", "-n", 1)
        self.run("run", "whole.json", *args, "-o", "run", expect=1)
        self.assert_layer(self.run_json("why", "run"), "request")

    def test_logits_are_no_probabilities(self):
        def logits(choice):
            choice["token_ids"] = [1, 2, 3, EOS_ID]
            for token in choice["logprobs"]["content"]:
                token["logprob"] += 20

        result = self.why(stops(edit=logits), routes={"/detokenize": {"prompt": "Let me" + EOS}})
        self.assert_layer(result, "model", "no probabilities")

    def test_vllm_is_asked_for_text_and_for_its_sampling_defaults(self):
        routes = {"/v1/chat/completions/render": {"sampling_params": {"top_p": 0.95}}}
        result = self.why(answers(0.02), "-n", 1, routes=routes, expect=4)
        self.assertEqual(result["hazard"]["rate"], 0)
        (sent,) = self.server.chats
        self.assertIs(sent["return_tokens_as_token_ids"], False)
        self.assertIs(sent["include_reasoning"], True)


class Subjects(WhyCase):
    def record(self, handler, trials=1):
        server = self.serve(handler)
        self.run("run", "whole.json", "--url", server.url, "-n", trials, "-o", "run", expect=1)
        return server

    def test_a_run_gives_its_commonest_failure_and_its_server(self):
        self.record(common.in_turn(harness.error(400, "context length"), stops()), trials=3)
        for subject in ("run", "run/failures/whole-2"):
            result = self.run_json("why", subject)
            self.assertEqual((result["mode"], result["layer"]), ("stop-in-thinking", "model"))

    def test_a_watch_gives_the_server_behind_the_proxy(self):
        server = self.serve(stops())
        proxy = self.start("watch", "--url", server.url, "-o", "watched")
        self.run("run", "whole.json", "--url", proxy.first_line(), "-n", 1, expect=1)
        proxy.stop()
        self.assert_layer(self.run_json("why", "watched", "-j", 3), "model")

    def test_another_server_may_not_reproduce_it(self):
        first = self.record(harness.error(400, "context length"))
        result = self.why(answers(), "-n", 2, subject="run", expect=4)
        self.assert_layer(result, "unknown", "points to the request")
        self.assertEqual((result["reproduced"], len(first.chats)), (False, 1))

    def test_a_stored_command_is_never_started(self):
        self.record(stops())
        manifest = json.loads((self.dir / "run/run.json").read_text())
        manifest["server"]["url"] = self.dead_url
        manifest["launcher"] = {"command": "touch started", "folder": str(self.dir)}
        self.write("run/run.json", manifest)
        self.assertIn("--server", self.run("why", "run", expect=3).stderr)
        self.assertFalse((self.dir / "started").exists())

    def test_a_server_found_by_port_gets_no_key(self):
        server = self.serve(stops())
        env = {"QWENDIAG_PORTS": server.port, "QWENDIAG_API_KEY": KEY}
        self.run("run", "whole.json", "-n", 1, "-o", "run", env=env, expect=1)
        self.run("why", "run", env=env)
        self.assertEqual({r.headers.get("Authorization") for r in server.requests}, {None})

    def test_the_demo_and_its_runs_are_labelled(self):
        self.run("run", "chess", "--demo", "-o", "run", expect=1)
        for subject in ("--demo", "run"):
            self.assertRegex(self.run("why", subject).stdout, r"(?is)simulat.*layer +model")

    def test_a_dry_run_and_a_budget_limit_what_is_sent(self):
        server = self.serve(answers())
        shown = self.run("why", "whole.json", "--url", server.url, "--dry-run").stdout
        self.assertIn("return_token_ids", shown)
        self.assertEqual(server.chats, [])
        result = self.why(answers(), "--budget", "1tok", expect=4)
        self.assertEqual((result["stopped"], result["trials"]), ("budget", 1))

    def test_bad_input(self):
        self.run("run", "whole.json", "--url", self.serve(answers()).url, "-n", 1, "-o", "clean")
        self.write("broken/run.json", "{")
        for args in ((), ("a", "b"), ("absent",), ("clean",), ("broken",), ("chess", "-n", 0)):
            with self.subTest(args):
                self.assertEqual(self.run("why", *args, expect=2).stdout, "")
        self.assertIn("run.json", self.run("why", ".", expect=2).stderr)
        self.assertIn("--url", self.run("why", self.dead_url, expect=2).stderr)
