"""The simulated server on Responses, Messages and Ollama's /api/chat."""

import http.client
import json

import harness

ROUTES = {
    "llama.cpp": ("responses", "messages"),
    "ollama": ("responses", "messages", "ollama"),
    "generic": ("responses", "messages", "ollama"),
}
PATHS = {"responses": "/v1/responses", "messages": "/v1/messages", "ollama": "/api/chat"}
USER = {"role": "user", "content": "Hello"}
HELLO = {
    "responses": {"input": "Hello"},
    "messages": {"messages": [USER], "max_tokens": 100},
    "ollama": {"messages": [USER], "stream": False},
}
TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}
OWN_SWITCHES = {
    "responses": {"reasoning": {"effort": "none"}},
    "messages": {"thinking": {"type": "disabled"}},
    "ollama": {"think": False},
}
THINKING_OFF = (
    "--set",
    "chat_template_kwargs.enable_thinking=false",
    "--set",
    "reasoning_effort=none",
)
THOUGHT = "No scenario that I know"


def each_way(dialect):
    return [(api, streamed) for api in ROUTES[dialect] for streamed in (True, False)]


class RouteCase(harness.TestCase):
    def outcomes(self, dialect, sim_args, *args):
        """How the trials ended on each of the dialect's routes, streamed and whole."""
        sim = self.sim("--dialect", dialect, *sim_args)
        ways = ("--vary", f"api={','.join(ROUTES[dialect])}", "--vary", "stream=on,off")
        run = self.run_json("run", *args, *ways, "-n", 1, "-j", 6, "--url", sim.url, expect=(0, 1))
        sim.stop()
        modes = {way: set() for way in each_way(dialect)}
        for row in run["scenarios"]:
            modes[row["values"]["api"], row["values"]["stream"] == "on"].update(row["modes"])
        return modes

    def post(self, sim, api, headers=None, after="", **fields):
        """The status and the text of the response."""
        connection = http.client.HTTPConnection(harness.LOOPBACK, sim.port, harness.TIMEOUT_S)
        self.addCleanup(connection.close)
        body = harness.to_bytes({**HELLO[api], **fields})
        connection.request("POST", PATHS[api] + after, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()

    def reply(self, sim, api, **fields):
        status, text = self.post(sim, api, **fields)
        self.assertEqual(status, 200, text)
        return json.loads(text)


class Plays(RouteCase):
    def test_every_scenario_passes_on_every_route(self):
        for dialect in ("llama.cpp", "ollama"):
            with self.subTest(dialect):
                got = self.outcomes(dialect, (), "--all", "--context", "8k")
                self.assertEqual(got, {way: {"ok"} for way in each_way(dialect)})

    def test_the_demo_stalls_on_every_route_unless_thinking_is_off(self):
        for api in PATHS:
            with self.subTest(api):
                args = ("run", "chess", "--demo", "--api", api, "-n", 12)
                self.assertIn("stop-in-thinking", self.run_json(*args, expect=1)["modes"])
                self.run(*args, *THINKING_OFF)


class Faults(RouteCase):
    # What a route has no way to say.
    UNSEEN = {
        "responses": {"finish-mismatch", "stop-string"},
        "messages": set(),
        "ollama": {
            *("finish-mismatch", "stop-string", "content-filter"),
            *("bad-call-json", "bad-call-stream", "tool-choice-ignored"),
        },
    }
    UNSEEN_IN_WHOLE_REPLIES = {
        "responses": {"bad-call-stream"},
        "messages": {"bad-call-stream", "bad-call-json"},
        "ollama": set(),
    }
    ARGS = {
        "hang": ("--timeout", "1s"),
        "answer-in-thinking": THINKING_OFF,
        "tool-choice-ignored": ("--set", "tool_choice=none"),
    }
    SCENARIOS = {"bad-format": "structured-output", "tool-choice-ignored": "smoke"}

    def expected(self, mode, api, streamed):
        unseen = self.UNSEEN[api] | (set() if streamed else self.UNSEEN_IN_WHOLE_REPLIES[api])
        return {"ok" if mode in unseen else mode}

    def assert_named(self, mode, dialect):
        with self.subTest(mode=mode, dialect=dialect):
            scenario = self.SCENARIOS.get(mode, "parallel-calls")
            got = self.outcomes(dialect, ("--fault", mode), scenario, *self.ARGS.get(mode, ()))
            self.assertEqual(got, {way: self.expected(mode, *way) for way in each_way(dialect)})

    def test_each_mode_is_named_or_else_does_not_happen(self):
        for mode in {mode["name"] for mode in self.run_json("list", "modes")} - {
            "ok",
            "setup-error",
        }:
            self.assert_named(mode, "generic")

    def test_each_servers_own_ways_to_fail_are_named(self):
        for mode in ("token-limit", "server-parse-error"):
            self.assert_named(mode, "llama.cpp")
        for mode in ("token-limit", "garbage"):
            self.assert_named(mode, "ollama")

    def test_it_says_where_a_fault_will_not_happen(self):
        sim = self.sim("--fault", "finish-mismatch=50%,loop=50%")
        self.post(sim, "responses")
        spared = [line for line in sim.stop().stderr.splitlines() if "will not" in line]
        self.assertEqual(len(spared), 1)
        self.assertIn("finish-mismatch will not happen on Responses", spared[0])


class Servers(RouteCase):
    def test_each_has_its_routes_and_heeds_its_switches_for_thinking(self):
        template, own, both = [False, True], [True, False], [False, False]
        thinks = {
            "vllm": {"responses": both, "messages": template},
            "sglang": {"responses": both, "messages": own},
            "llama.cpp": {"responses": template, "messages": template},
            "ollama": {"responses": own, "messages": own, "ollama": own},
        }
        for dialect, expected in thinks.items():
            sim = self.sim("--dialect", dialect)
            for api in PATHS:
                with self.subTest(dialect=dialect, api=api):
                    status, text = self.post(sim, api)
                    self.assertEqual(status, 200 if api in expected else 404)
                    if api in expected:
                        self.assertIn(THOUGHT, text)
                        switches = (TEMPLATE_SWITCH, OWN_SWITCHES[api])
                        got = [THOUGHT in self.post(sim, api, **off)[1] for off in switches]
                        self.assertEqual(got, expected[api])

    def test_some_report_a_cap_as_completed(self):
        for dialect, status in (("vllm", "incomplete"), ("llama.cpp", "completed")):
            reply = self.reply(self.sim("--dialect", dialect), "responses", max_output_tokens=3)
            self.assertEqual((reply["status"], reply["usage"]["output_tokens"]), (status, 3))

    def test_each_reads_earlier_reasoning_from_its_own_field(self):
        text = "a long thought " * 20
        fields = {
            "content": [{"type": "reasoning_text", "text": text}],
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": text,
        }
        expected = {
            "vllm": ["read", "read", "refused"],
            "llama.cpp": ["read", "refused", "refused"],
            "ollama": ["lost", "lost", "read"],
        }
        for dialect, fates in expected.items():
            sim = self.sim("--dialect", dialect)
            for (field, value), fate in zip(fields.items(), fates):
                history = [USER, {"type": "reasoning", field: value}, USER]
                status, body = self.post(sim, "responses", input=history)
                read = status == 200 and json.loads(body)["usage"]["input_tokens"] > 50
                got = "refused" if status == 400 else "read" if read else "lost"
                self.assertEqual(got, fate, (dialect, field))

    def test_a_prompt_is_counted_alike_with_its_cached_part_and_on_request(self):
        sim = self.sim("--dialect", "llama.cpp")
        usage = self.reply(sim, "messages")["usage"]
        count = self.reply(sim, "messages", after="/count_tokens", max_tokens=None)["input_tokens"]
        self.assertEqual((usage["input_tokens"], usage["cache_read_input_tokens"]), (1, count - 1))
        self.assertEqual(self.reply(sim, "responses")["usage"]["input_tokens"], count)

    def test_only_some_take_the_key_as_x_api_key(self):
        for dialect, status in (("llama.cpp", 200), ("vllm", 401)):
            sim = self.sim("--dialect", dialect, "--api-key", "open-sesame")
            self.assertEqual(self.post(sim, "messages", {"x-api-key": "open-sesame"})[0], status)
            self.assertEqual(self.post(sim, "messages", {"x-api-key": "other"})[0], 401)

    def test_malformed_requests_are_refused_in_the_routes_own_shape(self):
        sim = self.sim("--dialect", "ollama")
        faults = {
            "responses": ({"input": []}, {"input": [1]}, {"input": None}, {"tools": 1}),
            "messages": ({"messages": [1]}, {"max_tokens": None}, {"stream": "yes"}),
            "ollama": ({"messages": {}},),
        }
        shapes = {
            "responses": '{"error":{"message":',
            "messages": '{"type":"error","error":{"type":',
            "ollama": '{"error":"',
        }
        for api, cases in faults.items():
            for fields in cases:
                with self.subTest(api=api, fields=fields):
                    status, text = self.post(sim, api, **fields)
                    self.assertEqual((status, text[: len(shapes[api])]), (400, shapes[api]))

    def test_a_stored_response_is_refused_except_by_ollama(self):
        for dialect, status in (("llama.cpp", 400), ("ollama", 200)):
            sim = self.sim("--dialect", dialect)
            self.assertEqual(self.post(sim, "responses", previous_response_id="resp_1")[0], status)
