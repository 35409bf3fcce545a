"""--api: which route a request takes, with which fields, and what the reports make of that."""

import json
import subprocess

import harness

ROUTES = harness.CAPTURES / "routes"
PATHS = {"responses": "/v1/responses", "messages": "/v1/messages", "ollama": "/api/chat"}
FOLDERS = {
    "responses": ROUTES / "llama.cpp/responses",
    "messages": ROUTES / "llama.cpp/messages",
    "ollama": ROUTES / "ollama/api-chat",
}
PLAIN = {"model": harness.MODEL, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 99}


class ApiCase(harness.TestCase):
    def server(self, name="healthy-answer"):
        """Answers each route with a real server's reply."""

        def route(api):
            def answer(request):
                streams = request.json.get("stream", api == "ollama")
                return harness.Response(
                    (FOLDERS[api] / f"{name}.{'sse' if streams else 'json'}").read_bytes()
                )

            return answer

        routes = {path: route(api) for api, path in PATHS.items()}
        return self.mock(lambda request: harness.chat(request, "Hello."), routes)

    def sent(self, server):
        return [request for request in server.requests if request.method == "POST"]


class Requests(ApiCase):
    def test_a_saved_request_goes_to_its_own_route_as_it_is(self):
        for api, name in (
            ("responses", "responses"),
            ("messages", "messages"),
            ("ollama", "api-chat"),
        ):
            with self.subTest(api):
                saved, server = ROUTES / f"request-{name}.json", self.server()
                result = self.run_json("run", saved, "--url", server.url, "-n", 1)
                request = self.sent(server)[-1]
                self.assertEqual((request.path, result["server"]["api"]), (PATHS[api], api))
                self.assertEqual(
                    request.json, {**json.loads(saved.read_text()), "model": harness.MODEL}
                )

    def test_the_url_tells_the_route_where_the_body_cannot(self):
        for api in ("messages", "ollama"):
            with self.subTest(api):
                server = self.server()
                url = server.origin + PATHS[api]
                command = self.write(
                    "sent.sh", f"curl {url} -H 'x-api-key: k' -d '{json.dumps(PLAIN)}'"
                )
                self.run("run", command, "--url", server.url, "-n", 1)
                self.assertEqual(
                    (self.sent(server)[-1].path, self.sent(server)[-1].json), (PATHS[api], PLAIN)
                )
                self.run("run", "chess", "--url", url, "-n", 1)
                self.assertEqual(self.sent(server)[-1].path, PATHS[api])

    def test_a_stored_request_keeps_a_route_that_its_body_does_not_show(self):
        server = self.server("eos-in-thinking")
        command = self.write("sent.sh", f"curl localhost/v1/messages -d '{json.dumps(PLAIN)}'")
        self.run("run", command, "--url", server.url, "-n", 1, "-o", "run", expect=1)
        self.run("run", "--resume", "run", "-n", 2, expect=1)
        self.run("run", "run/failures/sent-1/request.json", "--url", server.url, "-n", 1, expect=1)
        self.assertEqual({request.path for request in self.sent(server)}, {"/v1/messages"})
        self.assertEqual(self.sent(server)[0].headers["anthropic-version"], "2023-06-01")
        self.assertIn("stop-in-thinking", self.run("classify", "run", expect=1).stdout)

    def test_fix_and_shrink_stay_on_such_a_route_and_speak_its_language(self):
        def answer(request):
            name = "healthy-answer" if "thinking" in request.json else "eos-in-thinking"
            return harness.Response((FOLDERS["messages"] / f"{name}.json").read_bytes())

        server = self.mock(lambda request: harness.chat(request, "Hi."), {"/v1/messages": answer})
        command = self.write("sent.sh", f"curl localhost/v1/messages -d '{json.dumps(PLAIN)}'")
        for name in ("fix", "bisect"):
            shown = self.run(name, command, "--url", server.url, "--flags", "thinking").stdout
            self.assertRegex(" ".join(shown.split()), "from your agent: .*thinking.type=disabled")
            self.assertNotIn("reasoning_effort", shown)
        self.run("shrink", command, "--url", server.url, "-o", "small.json")
        self.run("run", "small.json", "--url", server.url, "-n", 1, expect=1)
        self.assertEqual(self.sent(server)[-1].json, PLAIN)

    def test_a_baseline_does_not_gate_another_route_unasked(self):
        args = ("run", "chess", "--url", self.server().url)
        self.run(*args, "--api", "responses", "-n", 100, "--save-baseline", "old.json")
        refusal = self.run(*args, "--baseline", "old.json", expect=2).stderr
        self.assertIn("add --api responses", refusal)
        self.run(*args, "--baseline", "old.json", "--api", "responses")

    def test_set_takes_either_spelling(self):
        server = self.server()
        fields = ("--set", "temperature=0.3", "--set", "options.num_ctx=9000", "--seed", 1)
        self.run("run", "chess", "--url", server.url, "--api", "ollama", *fields, "-n", 1)
        options = self.sent(server)[-1].json["options"]
        self.assertEqual((options["temperature"], options["num_ctx"]), (0.3, 9000))
        self.assertIn("seed", options)

    def test_a_translation_takes_the_new_routes_fields_and_names_what_it_loses(self):
        server = self.server()
        saved = self.write("a.json", {"messages": PLAIN["messages"], "options": {"num_ctx": 9000}})
        args = ("--url", server.url, "--api", "chat", "--set", "parallel_tool_calls=false", "-n", 1)
        self.assertIn("loses 'options.num_ctx'", self.run("run", saved, *args).stderr)
        self.assertIs(server.chats[-1]["parallel_tool_calls"], False)

    def test_the_keys_of_remote_tools_are_not_stored(self):
        remote = {
            "type": "url",
            "name": "a",
            "url": "https://a.invalid",
            "authorization_token": "t0k3n",
        }
        tool = {"type": "mcp", "authorization": "t0k3n", "headers": {"X-Own": "t0k3n"}}
        requests = (
            {**PLAIN, "system": "a", "mcp_servers": [remote]},
            {"model": "m", "input": "Hi", "tools": [tool]},
        )
        paths = [self.write(f"{i}.json", request) for i, request in enumerate(requests)]
        self.run(
            "run",
            *paths,
            "--url",
            self.server("eos-in-thinking").url,
            "-n",
            1,
            "-o",
            "run",
            expect=1,
        )
        for path in (self.dir / "run").rglob("*.json"):
            self.assertNotIn("t0k3n", path.read_text(), path)

    def test_what_a_route_drops_is_said(self):
        server = self.server()
        fields = ("--set", "min_p=0.1", "--seed", 1, "-n", 1)
        said = self.run("run", "chess", "--url", server.url, "--api", "messages", *fields).stderr
        self.assertRegex(said, "'min_p' is ignored by .* on Messages")
        self.assertIn("takes no seed", said)
        self.assertNotIn("seed", self.sent(server)[-1].json)
        swept = ("--vary", "api=chat,messages", "--set", "min_p=0.1", "-n", 1)
        self.assertIn("on Messages", self.run("run", "chess", "--url", server.url, *swept).stderr)

    def test_mistakes_are_refused(self):
        chained = self.write(
            "a.json", {"model": "m", "input": "Go on", "previous_response_id": "r"}
        )
        self.assertIn(
            "a.json:1: with 'previous_response_id'",
            self.run("run", chained, "--demo", expect=2).stderr,
        )
        for args in (
            ("run", "--demo", "--api", "claude"),
            ("doctor", "--demo", "--api", "claude"),
            ("run", "--demo", "--vary", "api=chat,claude"),
        ):
            self.assertIn("choose chat, responses", self.run(*args, expect=2).stderr)


class Flags(ApiCase):
    def flags(self, command, api, names):
        args = ("--server", command, "--api", api, "--flags", names, "--dry-run")
        return " ".join(self.run("bisect", "chess", *args).stdout.split())

    def test_a_field_that_the_route_drops_goes_into_the_launch_or_is_untested(self):
        self.assertIn(
            "--no-cache-prompt", self.flags("llama-server -m m.gguf", "messages", "prefix-cache")
        )
        self.assertIn(
            '"cache_prompt": false',
            self.flags("llama-server -m m.gguf", "responses", "prefix-cache"),
        )
        self.assertIn(
            "--override-generation-config",
            self.flags("vllm serve m", "messages", "repetition-penalty"),
        )
        shown = self.flags("sglang serve --model-path m", "messages", "presence-penalty,thinking")
        self.assertIn("SGLang on Messages ignores 'presence_penalty'", shown)
        self.assertIn('"thinking": {"type":"disabled"}', shown)

    def test_ollamas_own_route_carries_a_penalty_that_its_others_do_not(self):
        self.assertIn(
            "only from a Modelfile",
            self.flags("ollama serve", "chat", "repetition-penalty,thinking"),
        )
        self.assertIn(
            '"options": {"repeat_penalty":1.1}',
            self.flags("ollama serve", "ollama", "repetition-penalty"),
        )

    def test_the_route_itself_can_be_the_fix(self):
        server = self.server("eos-in-thinking")
        args = ("--url", server.url, "--api", "messages", "--flags", "api")
        (fix,) = self.run_json("bisect", "chess", *args)["fixes"]
        self.assertEqual(fix["flags"], ["api"])


class Reports(ApiCase):
    def test_the_curl_loop_reads_each_routes_replies(self):
        for api in PATHS:
            for whole in ((), ("--no-stream",)):
                with self.subTest(api=api, whole=whole):
                    server = self.server("eos-in-thinking")
                    args = ("--url", server.url, "--api", api, *whole, "-n", 3)
                    self.run("run", "chess", *args, "--markdown", "bug.md", expect=1)
                    blocks = (self.dir / "bug.md").read_text().split("```sh\n")[1:]
                    script = "".join(block.partition("```")[0] for block in blocks)
                    lines = subprocess.run(
                        ["sh", "-c", script],
                        cwd=self.dir,
                        capture_output=True,
                        text=True,
                        check=True,
                        env=harness.inherited_environment(),
                    ).stdout
                    self.assertRegex(
                        lines,
                        r"1: HTTP 200 finish_reason=(completed|end_turn|stop) "
                        r"thinking=73 answer=0 call=0 .* leaves b2",
                    )

    def test_why_owns_up_to_a_failure_that_only_the_route_has(self):
        server = self.server("eos-in-thinking")
        result = self.run_json(
            "why", "chess", "--url", server.url, "--api", "responses", "-n", 6, expect=4
        )
        self.assertEqual(result["layer"], "unknown")
        self.assertIn("only on Responses", result["evidence"])
        self.assertEqual(
            [(r["api"], r["trials"], r["failed"]) for r in result["routes"]],
            [("responses", 1, 1), ("chat", 5, 0)],
        )

    def test_a_key_in_pieces_is_not_stored(self):
        key = "sk-ant-0123456789abcdef"
        lines = [
            {"message": {"role": "assistant", "thinking": piece}, "done": False}
            for piece in (key[:9], key[9:])
        ]
        body = "".join(json.dumps(line) + "\n" for line in lines)
        server = self.mock(None, {"/api/chat": harness.Response(body)})
        args = ("--url", server.url, "--api", "ollama", "-H", f"x-api-key: {key}", "-n", 1)
        self.run("run", "chess", *args, "-o", "run", expect=1)
        for path in (self.dir / "run").rglob("*.*"):
            self.assertNotIn(key[9:], path.read_text(), path)
