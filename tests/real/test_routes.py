"""Responses, Messages and Ollama's own route, on the real servers that have them."""

import json
import shlex

import harness

LLAMA_ROUTES = ("responses", "messages")
OLLAMA_ROUTES = (*LLAMA_ROUTES, "ollama")

# Short, since a puppet reads slowly. The puppets call these tools, whatever comes back.
AGENT = """\
system: You mend servers. Keep each answer short, and read a file before you change it.
history:
  - {role: user, content: Which port do we use?}
  - role: assistant
    reasoning_content: The settings will say.
    content: I will look.
    tool_calls: [{id: call00001, function: {name: read_file, arguments: {path: a.ini}}}]
  - {role: tool, tool_call_id: call00001, content: port = 80}
  - {role: assistant, content: Port 80.}
tools:
  - name: read_file
    description: Read a file.
    parameters: {type: object, properties: {path: {type: string}}}
    replies: [{reply: port = 80}]
  - name: run
    description: Run a command.
    parameters: {type: object, properties: {command: {type: string}, timeout: {type: integer}}}
    replies: [{reply: no match}]
turns:
  - user: Change it to 8081.
"""


class RouteCase(harness.TestCase):
    def trials(self, server, api, *args):
        """One trial of each scenario, as its mode, its last step and that step's prompt."""
        out = f"run-{api}"
        self.run("run", *args, "--url", server.url, "--api", api, "-n", 1, "-o", out, expect=None)
        lines = (self.dir / out / "trials.jsonl").read_text().splitlines()
        keys = ("mode", "turn", "step", "prompt_tokens")
        return {t["scenario"]: [t[key] for key in keys] for t in map(json.loads, lines)}

    def assert_same_prompts(self, server, routes):
        """A puppet's prompt costs a token a byte, so equal counts show that nothing was lost."""
        scenarios = ("chess", "smoke", self.write("agent.yaml", AGENT))
        expected = self.trials(server, "chat", *scenarios)
        self.assertEqual(expected["agent"][:3], ["tool-loop", 1, 3])
        for api in routes:
            with self.subTest(api):
                self.assertEqual(self.trials(server, api, *scenarios), expected)

    def assert_thinking_is_the_fix(self, server, routes):
        for api in routes:
            with self.subTest(api):
                args = ("--url", server.url, "--api", api, "--flags", "thinking")
                result = self.run_json("bisect", "chess", *args)
                self.assertEqual([fix["flags"] for fix in result["fixes"]], [["thinking"]])


class Llama(RouteCase):
    def test_tools_and_reasoning_are_replayed_alike_on_each_route(self):
        with harness.llama_server(self.puppet("healthy-two-calls")) as server:
            self.assert_same_prompts(server, LLAMA_ROUTES)

    def test_a_cap_that_responses_calls_completed_is_a_token_limit(self):
        with harness.llama_server(self.puppet("healthy-answer")) as server:
            args = ("--url", server.url, "--api", "responses", "--set", "max_tokens=8", "-n", 1)
            result = self.run_json("run", "chess", *args, expect=1)
        self.assertEqual(result["modes"], {"token-limit": 1})

    def test_thinking_is_turned_off_by_the_switch_that_works(self):
        with harness.llama_server(self.puppet("eos-in-thinking")) as server:
            self.assert_thinking_is_the_fix(server, LLAMA_ROUTES)

    def test_a_penalty_that_messages_cannot_carry_goes_into_the_launch(self):
        command = harness.llama_command(self.puppet("loop"), harness.free_port())
        script = self.write("serve.sh", f"#!/bin/sh\nexec {shlex.join(command)}\n")
        args = ("--server", f"@{script}", "--api", "messages", "--flags", "repetition-penalty")
        result = self.run_json("fix", "chess", *args, "--apply", "--yes")
        self.assertEqual((result["mode"], result["applied"]), ("loop", True))
        self.assertTrue(result["verified"])
        self.assertIn("--repeat-penalty 1.1", script.read_text())

    def test_a_saved_failure_keeps_its_route_and_why_says_where_it_replays(self):
        with harness.llama_server(self.puppet("eos-after-thinking")) as server:
            self.trials(server, "messages", "chess")
            failure = "run-messages/failures/chess-1"
            again = self.run_json("run", failure, "--url", server.url, "-n", 1, expect=1)
            why = self.run_json("why", "run-messages")
        self.assertEqual(again["server"]["api"], "messages")
        self.assertEqual((why["layer"], why["thinking_open"]), ("model", False))
        self.assertEqual([route["api"] for route in why["routes"]], ["messages", "chat"])


class Ollama(RouteCase):
    def test_tools_and_reasoning_are_replayed_alike_on_each_route(self):
        with harness.ollama(self.puppet("healthy-two-calls")) as server:
            self.assert_same_prompts(server, OLLAMA_ROUTES)

    def test_thinking_is_turned_off_by_the_switch_that_works(self):
        with harness.ollama(self.puppet("eos-in-thinking")) as server:
            self.assert_thinking_is_the_fix(server, OLLAMA_ROUTES)
