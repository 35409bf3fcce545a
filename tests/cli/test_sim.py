"""The simulated server, as the real client and classifier see it."""

import http.client
import json
import socket

import harness

DIALECTS = ("vllm", "sglang", "llama.cpp", "ollama", "generic", "openai")
DELIVERIES = ((), ("--no-stream",))
THINKING_OFF = ("--set", "reasoning_effort=none")
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}

# These need special circumstances, and have tests of their own.
SPECIAL_MODES = {
    *("hang", "bad-call-stream", "answer-in-thinking", "setup-error", "ok"),
    *("bad-format", "tool-choice-ignored"),
}


class SimCase(harness.TestCase):
    def outcomes(self, sim, *args, trials=1):
        """How many trials ended in each mode."""
        result = self.run_json("run", *args, "-n", trials, "--url", sim.url, expect=(0, 1))
        counts = {mode: count for mode, count in result["modes"].items() if mode != "ok" and count}
        healthy = result["trials"] - sum(counts.values())
        return {**counts, "ok": healthy} if healthy else counts


class Plays(SimCase):
    def test_every_scenario_passes_in_every_dialect(self):
        for dialect in DIALECTS:
            sim = self.sim("--dialect", dialect)
            for delivery in DELIVERIES:
                with self.subTest(dialect=dialect, delivery=delivery):
                    self.assertEqual(list(self.outcomes(sim, "--all", *delivery)), ["ok"])

    def test_a_survey_leaves_out_what_must_be_asked_for(self):
        sim = self.sim("--fault", "empty-turn=1", "--context", "32k")
        self.run("bisect", "--flags", "stream", "-o", "out", "--url", sim.url, expect=(0, 1, 4))
        stored = (self.dir / "out/run.json").read_text()
        self.assertIn("long-write", stored)
        self.assertNotRegex(stored, "structured-output|shared-prefix")

    def test_a_given_scenario_is_played_by_its_solution(self):
        turn = {"user": "Say it.", "expect": {"answer": "plugh"}, "solution": [{"say": "plugh"}]}
        path = self.write("own.json", {"turns": [turn]})
        self.assertEqual(self.outcomes(self.sim(path), path), {"ok": 1})
        self.assertEqual(self.outcomes(self.sim(), path), {"wrong-answer": 1})


class Faults(SimCase):
    def assert_named(self, mode, dialect, *args):
        sim = self.sim("--dialect", dialect, "--fault", f"{mode}=1")
        for delivery in DELIVERIES:
            with self.subTest(mode=mode, dialect=dialect, delivery=delivery):
                self.assertEqual(self.outcomes(sim, "tool-loop", *delivery, *args), {mode: 1})
        sim.stop()

    def test_each_mode_is_named(self):
        modes = {mode["name"] for mode in self.run_json("list", "modes")}
        self.assertLess(SPECIAL_MODES, modes)
        for index, mode in enumerate(sorted(modes - SPECIAL_MODES)):
            self.assert_named(mode, DIALECTS[index % 3])

    def test_ollamas_own_ways_to_fail_are_named(self):
        for mode in ("garbage", "server-error", "bad-call-json"):
            self.assert_named(mode, "ollama")

    def test_a_hang_is_named_despite_keep_alives(self):
        self.assert_named("hang", "llama.cpp", "--timeout", "1s")

    def test_answer_in_thinking_needs_thinking_off(self):
        self.assert_named("answer-in-thinking", "vllm", *THINKING_OFF)
        sim = self.sim("--fault", "answer-in-thinking=1")
        self.assertEqual(self.outcomes(sim, "chess"), {"ok": 1})

    def test_stop_in_thinking_needs_thinking_on(self):
        sim = self.sim("--fault", "stop-in-thinking=1")
        self.assertEqual(self.outcomes(sim, "chess", *THINKING_OFF), {"ok": 1})

    def test_bad_call_stream_needs_a_stream(self):
        sim = self.sim("--fault", "bad-call-stream=1")
        self.assertEqual(self.outcomes(sim, "tool-loop"), {"bad-call-stream": 1})
        self.assertEqual(self.outcomes(sim, "tool-loop", "--no-stream"), {"ok": 1})

    def test_bad_format_needs_a_request_for_json(self):
        sim = self.sim("--fault", "bad-format=1")
        self.assertEqual(self.outcomes(sim, "structured-output", trials=9), {"bad-format": 9})
        self.assertEqual(self.outcomes(sim, "smoke"), {"ok": 1})

    def test_tool_choice_ignored_needs_a_choice(self):
        self.assert_named("tool-choice-ignored", "vllm", "--set", "tool_choice=none")
        sim = self.sim("--fault", "tool-choice-ignored=1")
        self.assertEqual(self.outcomes(sim, "tool-loop"), {"ok": 1})

    def test_a_poisoned_cache_shows_in_the_shared_prefix(self):
        sim = self.sim("--poison", "garbage=5%")
        self.assertEqual(sorted(self.outcomes(sim, "shared-prefix", trials=30)), ["garbage", "ok"])

    def test_a_setup_error_ends_the_run(self):
        sim = self.sim("--fault", "setup-error=1")
        self.assertIn("credit", self.run("run", "smoke", "--url", sim.url, expect=3).stderr)

    def test_a_rate_is_a_share_of_whole_plays(self):
        sim = self.sim("--fault", "empty-turn=30%", "--seed", 1)
        counts = self.outcomes(sim, "long-context", "--context", "8k", "--no-stream", trials=150)
        self.assertAlmostEqual(counts["empty-turn"] / 150, 0.3, delta=0.17)

    def test_rates_that_add_up_to_one_spare_no_play(self):
        sim = self.sim("--fault", "empty-turn=50%", "--fault", "stop-mid-task=50%")
        counts = self.outcomes(sim, "smoke", trials=60)
        self.assertEqual(sorted(counts), ["empty-turn", "stop-mid-task"])


class Routes(harness.TestCase):
    def post(self, sim, body, path="/v1/chat/completions", headers=None):
        """The status and the text of the response."""
        connection = http.client.HTTPConnection(harness.LOOPBACK, sim.port, harness.TIMEOUT_S)
        self.addCleanup(connection.close)
        connection.request("POST", path, harness.to_bytes(body), headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()

    def chat(self, sim, **fields):
        status, text = self.post(sim, {**HELLO, **fields})
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def test_malformed_requests_are_refused(self):
        sim = self.sim()
        bodies = (b"", b"{", b"[]", b"{}\0", {}, {"messages": [1]}, {**HELLO, "tools": 1})
        for body in bodies:
            with self.subTest(body=body):
                self.assertEqual(self.post(sim, body)[0], 400)

    def test_the_key_and_the_model_are_checked(self):
        sim = self.sim("--dialect", "vllm", "--api-key", "open-sesame")
        key = {"Authorization": "Bearer open-sesame"}
        self.assertEqual(self.post(sim, HELLO)[0], 401)
        self.assertEqual(self.post(sim, HELLO, headers=key)[0], 200)
        self.assertEqual(self.post(sim, {**HELLO, "model": "absent"}, headers=key)[0], 404)

    def test_each_server_overflows_in_its_own_way(self):
        long_prompt = {"messages": [{"role": "user", "content": "word " * 4000}]}
        long_reply = {**HELLO, "max_tokens": 4000}
        expected = {"vllm": [400, 400], "llama.cpp": [400, 200], "ollama": [200, 200]}
        for dialect, statuses in expected.items():
            sim = self.sim("--dialect", dialect, "--context", 2000)
            with self.subTest(dialect=dialect):
                got = [self.post(sim, body)[0] for body in (long_prompt, long_reply)]
                self.assertEqual(got, statuses)

    def test_max_tokens_is_honoured_and_a_probe_never_fails(self):
        reply = self.chat(self.sim("--fault", "server-error=1"), max_tokens=1)
        self.assertEqual(reply["choices"][0]["finish_reason"], "length")
        self.assertEqual(reply["usage"]["completion_tokens"], 1)

    def test_a_format_and_a_choice_of_tool_are_obeyed(self):
        sim = self.sim()
        schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
        asked = {"type": "json_schema", "json_schema": {"schema": schema}}
        message = self.chat(sim, response_format=asked)["choices"][0]["message"]
        self.assertEqual(json.loads(message["content"]), {"n": 1})
        tools = [{"type": "function", "function": {"name": name}} for name in ("a", "b")]
        message = self.chat(sim, tools=tools, tool_choice=tools[1])["choices"][0]["message"]
        self.assertEqual([call["function"]["name"] for call in message["tool_calls"]], ["b"])

    def test_a_stream_has_usage_only_on_request(self):
        sim = self.sim()
        stream = {**HELLO, "stream": True}
        self.assertNotIn('"usage"', self.post(sim, stream)[1])
        stream["stream_options"] = {"include_usage": True}
        self.assertIn('"usage"', self.post(sim, stream)[1])

    def test_it_sends_only_fields_that_the_real_server_was_recorded_sending(self):
        def fields(value, path=""):
            if isinstance(value, dict):
                return {f for key, item in value.items() for f in fields(item, f"{path}.{key}")}
            if isinstance(value, list):
                return {f for item in value for f in fields(item, path)}
            return {(path, type(value).__name__)}

        def shapes(text):
            lines = (line.partition("data: ")[2] or line for line in text.splitlines())
            return fields([json.loads(line) for line in lines if line.startswith("{")])

        request = {**json.loads((harness.CAPTURES / "request.json").read_text()), **HELLO}
        del request["model"]
        stream = {"stream": True, "stream_options": {"include_usage": True}}
        for dialect in ("vllm", "sglang"):
            for fault in ("stop-in-thinking", "bad-call-name"):
                sim = self.sim("--dialect", dialect, "--fault", fault)
                for extension, more in (("json", {}), ("sse", stream)):
                    with self.subTest(dialect=dialect, fault=fault, delivery=extension):
                        files = (harness.CAPTURES / dialect).glob(f"*.{extension}")
                        real = shapes("\n".join(file.read_text() for file in files))
                        status, text = self.post(sim, {**request, **more})
                        self.assertEqual((status, shapes(text) - real), (200, set()))

    def test_a_seed_repeats_its_faults(self):
        def replies(seed):
            sim = self.sim("--fault", "empty-turn=50%", "--seed", seed)
            return [self.chat(sim)["choices"] for _ in range(30)]

        first = replies(1)
        self.assertEqual(first, replies(1))
        self.assertNotEqual(first, replies(2))

    def test_clients_may_leave_stall_or_pipeline(self):
        for mode in ("hang", "loop", "stream-cut"):
            sim = self.sim("--fault", f"{mode}=1")
            for stream, leaves in ((False, False), (False, True), (True, False), (True, True)):
                body = harness.to_bytes({**HELLO, "stream": stream, "max_tokens": 100000})
                head = b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n"
                client = self.enter(socket.create_connection((harness.LOOPBACK, sim.port)))
                client.sendall((head % len(body) + body) * 2)
                if leaves:
                    client.close()
            with self.subTest(mode=mode):
                self.assertIn("usage", self.chat(sim, max_tokens=1))
                sim.stop()
