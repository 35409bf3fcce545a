"""Finding the server and the model, and what may be sent to it."""

import json

import harness
from common import HELLO, RunCase, healthy, listing

KEY = "sk-own-0123456789abcdefghijklmnopqrstuvwxyz"
OPENAI_KEY = "sk-openai-9876543210"
BOTH_KEYS = {"QWENDIAG_API_KEY": KEY, "OPENAI_API_KEY": OPENAI_KEY}
ONCE = ("run", "hello.json", "-n", 1)


def header_values(server, name="Authorization"):
    return {request.headers.get(name) for request in server.requests}


class Finding(RunCase):
    def test_every_form_of_url_reaches_the_same_place(self):
        server = self.mock(healthy)
        bare = server.origin.partition("//")[2]
        chat = server.url + "/chat/completions"
        for url in (server.origin, server.origin + "/", server.url, server.url + "/", bare, chat):
            with self.subTest(url=url):
                self.assertEqual(self.run_json(*ONCE, "--url", url)["server"]["url"], server.url)

    def test_option_then_file_then_environment_then_ports(self):
        option, file, variable, port = (self.mock(healthy) for _ in range(4))
        env = {"QWENDIAG_PORTS": f"{self.dead_port},{port.port}"}
        self.run(*ONCE, env=env)
        env["OPENAI_BASE_URL"] = variable.url
        self.run(*ONCE, env=env)
        self.write("qwendiag.yaml", f"url: {file.url}\nrequest: {{top_k: 20}}\n")
        self.run(*ONCE, env=env)
        self.run(*ONCE, "--url", option.url, env=env)
        self.assertEqual([len(s.chats) for s in (option, file, variable, port)], [1, 1, 1, 1])
        self.assertEqual(file.chats[0]["top_k"], 20)

    def test_without_a_server_the_simulation_does_not_stand_in(self):
        self.assert_untestable(self.run(*ONCE, expect=3), "--url", str(self.dead_port))
        self.assert_untestable(self.run(*ONCE, "--url", self.dead_url, expect=3), self.dead_url)
        self.assertFalse((self.dir / "qwendiag-runs").exists())

    def test_two_servers_need_a_choice(self):
        servers = [self.mock(healthy), self.mock(healthy)]
        ports = ",".join(str(server.port) for server in servers)
        result = self.run(*ONCE, env={"QWENDIAG_PORTS": ports}, expect=2)
        for server in servers:
            self.assertIn(server.url, result.stderr)
            self.assertEqual(server.chats, [])

    def test_several_models_need_a_choice(self):
        server = self.mock(healthy, listing("alpha", "beta"))
        args = (*ONCE, "--url", server.url)
        self.assertIn("alpha, beta", self.run(*args, expect=2).stderr)
        self.assert_untestable(self.run(*args, "-m", "gamma", expect=3), "alpha, beta")
        self.run(*args, "-m", "beta")
        self.assertEqual([chat["model"] for chat in server.chats], ["beta"])

    def test_a_private_certificate_needs_its_file(self):
        server = self.mock(healthy, tls=True)
        self.assert_untestable(self.run(*ONCE, "--url", server.url, expect=3), "--ca-file")
        self.assertEqual(server.requests, [])
        self.assertEqual(self.play(server, "--ca-file", server.certificate)["modes"], {"ok": 1})

    def test_the_simulation_is_labelled(self):
        args = ("run", "chess", "--demo", "-n", 30)
        self.assertIn("simulation", self.run(*args, expect=1).stdout.split("\n")[0])
        self.assertTrue(self.run_json(*args, expect=1)["server"]["simulated"])


class Keys(RunCase):
    def test_our_key_goes_to_a_named_server(self):
        server = self.mock(healthy)
        self.play(server, env=BOTH_KEYS)
        self.assertEqual(header_values(server), {f"Bearer {KEY}"})

    def test_the_openai_key_goes_only_to_its_own_url(self):
        own, other = self.mock(healthy), self.mock(healthy)
        env = {"OPENAI_API_KEY": OPENAI_KEY, "OPENAI_BASE_URL": own.url}
        self.run(*ONCE, env=env)
        self.play(other, env=env)
        self.assertEqual(header_values(own), {f"Bearer {OPENAI_KEY}"})
        self.assertEqual(header_values(other), {None})

    def test_no_key_goes_to_a_server_found_by_port_even_on_resuming(self):
        server = self.mock(healthy)
        env = {**BOTH_KEYS, "QWENDIAG_PORTS": server.port}
        secret = ("-H", f"X-Api-Key: {KEY}")
        self.run(*ONCE, *secret, "--out", "out", env=env)
        self.run("run", "--resume", "out", "-n", 2, *secret, env=env)
        self.assertEqual(len(server.chats), 2)
        self.assertEqual(header_values(server) | header_values(server, "X-Api-Key"), {None})

    def test_headers_go_with_every_request_to_their_own_server(self):
        own, other = self.mock(healthy), self.mock(healthy)
        self.write("qwendiag.yaml", f"url: {own.url}\nheaders: {{X-Team: file, X-Zone: west}}\n")
        self.run(*ONCE, "-H", "X-Team: option")
        self.play(other)
        self.assertEqual(header_values(own, "X-Team"), {"option"})
        self.assertEqual(header_values(own, "X-Zone"), {"west"})
        self.assertEqual(header_values(other, "X-Zone"), {None})

    def test_a_refused_key_is_no_trial(self):
        refusal = harness.error(401, f"Incorrect API key: {KEY}")
        for routes in ({}, {"/v1/models": refusal}):
            server = self.mock(refusal, routes)
            result = self.run(*ONCE, "--url", server.url, env=BOTH_KEYS, expect=3)
            self.assert_untestable(result, "QWENDIAG_API_KEY")
            self.assertNotIn(KEY, result.stderr)


class Redaction(RunCase):
    def assert_hidden(self, *results):
        """Not even a piece of the key is in the output or in a run's files."""
        stored = [path for path in self.dir.glob("qwendiag-runs/**/*") if path.is_file()]
        texts = [r.stdout + r.stderr for r in results] + [path.read_text() for path in stored]
        for text in texts:
            for start in range(len(KEY) - 12):
                self.assertNotIn(KEY[start : start + 12], text)

    def test_an_echoed_key_is_hidden_wherever_a_quotation_cuts_it(self):
        def echo(request):
            padding = "word by word, and then some more; " * 20
            cut = padding[: 10 * (len(server.chats) // 2)]
            if len(server.chats) % 2:
                return harness.error(500, f"{cut} {KEY}")
            return harness.chat(request, reasoning=f"I saw {KEY} {cut}")

        server = self.mock(echo)
        args = ("run", *["hello.json"] * 70, "-n", 1, "--url", server.url)
        self.assert_hidden(self.run(*args, env=BOTH_KEYS, expect=1))

    def test_keys_given_in_other_ways_are_hidden(self):
        server = self.mock(harness.error(500, f"failed for {KEY}"))
        for way in (
            ("--url", server.url, "-H", f"X-Api-Key: {KEY}"),
            ("--url", server.url, "--set", f"api_key={KEY}"),
            ("--url", server.url.replace("//", f"//user:{KEY}@")),
            ("--url", f"{server.url}?key={KEY}"),
        ):
            with self.subTest(way=way):
                self.assert_hidden(self.run(*ONCE, *way, "--json", expect=1))

    def test_a_key_among_the_request_fields_of_the_file_is_hidden(self):
        server = self.mock(harness.error(500, "failed"))
        self.write("qwendiag.yaml", f"url: {server.url}\nrequest: {{extra: {{api_key: {KEY}}}}}\n")
        self.assert_hidden(self.run(*ONCE, expect=1))
        self.assertEqual(server.chats[0]["extra"], {"api_key": KEY})

    def test_commands_that_reach_no_server_hide_the_key_too(self):
        self.write("reply.json", {"error": {"message": f"failed for {KEY}", "code": 500}})
        self.write("own.json", {**HELLO, "system": f"The key is {KEY}."})
        self.assert_hidden(
            self.run("classify", "reply.json", env=BOTH_KEYS, expect=1),
            self.run("run", "own.json", "--dry-run", env=BOTH_KEYS),
        )

    def test_resuming_never_sends_the_placeholder_of_a_secret(self):
        server = self.mock(healthy)
        header = ("-H", f"X-Api-Key: {KEY}")
        self.play(server, *header, "--out", "header")
        self.assertIn("X-Api-Key", self.run("run", "--resume", "header", expect=2).stderr)
        self.run("run", "--resume", "header", "-n", 2, *header)
        self.assertEqual(header_values(server, "X-Api-Key"), {KEY})

        field = ("--set", f"api_key={KEY}")
        self.play(server, *field, "--out", "field")
        self.assertIn("--set", self.run("run", "--resume", "field", "-n", 2, expect=2).stderr)
        self.run("run", "--resume", "field", "-n", 2, *field)
        self.assertEqual(server.chats[-1]["api_key"], KEY)

        url = ("--url", f"{server.url}?key={KEY}")
        self.run(*ONCE, *url, "--out", "url")
        self.assertIn("--url", self.run("run", "--resume", "url", "-n", 2, expect=2).stderr)
        self.run("run", "--resume", "url", "-n", 2, *url)
        self.assertNotIn("redacted", json.dumps(server.chats + [r.path for r in server.requests]))
