"""llama.cpp must start with each change that a built-in flag makes to its command."""

import contextlib
import shlex

import harness

FLAGS = "spec,kv-cache,chunked-prefill,cuda-graphs,attention,template,ctx-checkpoints,memory"
OPTIONS = "-ctk q8_0 --spec-type ngram-simple --spec-draft-n-max 4 --chat-template chatml"


class Changes(harness.TestCase):
    def test_the_server_starts_with_each(self):
        port = harness.free_port()
        command = harness.llama_command(self.puppet("healthy-answer"), port, *OPTIONS.split())
        args = ("--server", shlex.join(["exec", *command]), "--flags")
        preview = self.run_json(
            "bisect", "chess", *args, f"{FLAGS},prefix-cache=launch", "--dry-run"
        )
        for flag in preview["flags"]:
            with self.subTest(flag["name"]):
                self.assertIsNone(flag["untested"])
                self.assert_starts(flag["command"], port)

    def assert_starts(self, command, port):
        shell = harness.cli.Process(["bash", "-c", command], env=self.env)
        with contextlib.closing(shell):
            server = harness.Server(shell, port)
            shell.wait_for(lambda: server.answers("/health"), "an answer from the server")
