"""What qwendiag says of a launch, and each change to one, is held to the real server."""

import contextlib
import json
import re
import shlex
import subprocess

import harness

FLAGS = "spec,kv-cache,chunked-prefill,cuda-graphs,attention,template,ctx-checkpoints,memory"
FLAGS += ",split-mode,context-size,parallel"
OPTIONS = "-ctk q8_0 --spec-type ngram-simple --spec-draft-n-max 4 --chat-template chatml"
OPTIONS += " -sm row -np 2"
DATA = (harness.cli.ROOT / "data/servers/llama.cpp.yaml").read_text()
OFFICIAL = "docker run ghcr.io/ggml-org/llama.cpp:server-b9222 -m m.gguf"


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

    def test_a_larger_context_cures_an_overflow(self):
        command = harness.llama_command(
            self.puppet("healthy-answer"), harness.free_port(), "-c", 256
        )
        result = self.run_json(
            "bisect", harness.REQUEST, "--server", shlex.join(command), "--first"
        )
        (fix,) = result["fixes"]
        self.assertEqual(fix["flags"], ["context-size"])
        self.assertIn("-c 32768", fix["command"])

    def test_the_dry_sampler_is_seen_and_turned_off_by_a_request(self):
        with harness.llama_server(self.puppet("loop"), "--dry-multiplier", 5) as server:
            args = ("--url", server.url, "--vary", "dry=current,flipped", "-n", 3)
            result = self.run_json("run", "chess", *args, expect=1)
        loops = [row["modes"].get("loop", 0) for row in result["scenarios"]]
        self.assertEqual(loops, [0, 3])

    def assert_starts(self, command, port):
        shell = harness.cli.Process(["bash", "-c", command], env=self.env)
        with contextlib.closing(shell):
            server = harness.Server(shell, port)
            shell.wait_for(lambda: server.answers("/health"), "an answer from the server")


class Readings(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.model = self.puppet("healthy-call")
        self.port = harness.free_port()

    def command(self, variables, options):
        words = harness.llama_command(self.model, self.port)
        return f"{variables} exec {shlex.join(words)} {options}"

    @contextlib.contextmanager
    def serve(self, command):
        with contextlib.closing(
            harness.cli.Process(["bash", "-c", command], env=self.env)
        ) as shell:
            server = harness.Server(shell, self.port)
            shell.wait_for(lambda: server.answers("/health"), "an answer from the server")
            yield server

    def said(self, command):
        report = self.run_json("doctor", "--server", command, expect=(0, 1))
        return {finding["rule"]: finding["message"] for finding in report["findings"]}

    def test_the_context_of_a_request(self):
        for variables, options in (
            ("", "-c 32k"),
            ("", "-c 16384 -np 4"),
            ("", "-c 16384 -np 3"),
            ("", "-c 5000 -np 4 -kvu"),
            ("", "-c 4096 -np -1 -no-kvu"),
            ("LLAMA_ARG_KV_UNIFIED=on", "-c 4096 -np 2"),
            ("LLAMA_ARG_KV_UNIFIED=on LLAMA_ARG_NO_KV_UNIFIED=0", "-c 4096 -np 2"),
        ):
            command = self.command(variables, options)
            with self.subTest(command), self.serve(command) as server:
                props = json.loads(server.request("/props")[1])
                size = props["default_generation_settings"]["n_ctx"]
                self.assertIn(f" {size:,} tokens", self.said(command)["short-context"])

    def test_whether_a_call_comes_back(self):
        request = json.loads(harness.REQUEST.read_text())
        for variables, options, rule in (
            ("LLAMA_ARG_JINJA=0", "", "no-tool-parser"),
            ("LLAMA_ARG_JINJA=disabled", "", "no-tool-parser"),
            ("LLAMA_ARG_JINJA=1 LLAMA_ARG_NO_JINJA=0", "", "no-tool-parser"),
            ("LLAMA_ARG_NO_JINJA=1", "--jinja", None),
            ("LLAMA_ARG_SKIP_CHAT_PARSING=on", "", "no-tool-parser"),
            ("LLAMA_ARG_SKIP_CHAT_PARSING=off", "", None),
        ):
            command = self.command(variables, options)
            with self.subTest(command), self.serve(command) as server:
                reply = server.request("/v1/chat/completions", request)[1]
                self.assertEqual(b'"tool_calls"' in reply, not rule)
                self.assertEqual(list(self.said(command)), [rule] if rule else [])

    def test_a_string_for_the_thinking_switch_is_refused(self):
        command = self.command("", """--chat-template-kwargs '{"enable_thinking":"false"}'""")
        with self.serve(command) as server:
            status, _ = server.request(
                "/v1/chat/completions", json.loads(harness.REQUEST.read_text())
            )
        self.assertIn(f"HTTP {status}", self.said(command)["ignored-thinking-switch"])

    def test_what_is_called_refused_is(self):
        """With --version last, the server only reads its arguments."""
        lists = re.findall(r"options: \[(.*?)\]", DATA.partition("\n  refused:")[2])
        names = [name for names in lists for name in names.split(", ") if name.startswith("-")]
        self.assertIn("--draft-max", names)
        takes_value = ("--checkpoint-every-n-tokens", "-cpent", "--defrag-thold", "-dt")
        cases = [f"{name} 1" if name in takes_value else name for name in names]
        # It came after the tested build, and went again.
        cases.remove("--tensor-read-lazy")
        for options in (*cases, "--draft-max 8", "-fa no", "-fa disabled", "-rea OFF", "-rea 0"):
            with self.subTest(options):
                words = [harness.program("LLAMA_SERVER"), *options.split(), "--version"]
                ended = subprocess.run(words, env=self.env, capture_output=True, check=False)
                refused = "refused-option" in self.said(f"{OFFICIAL} {options}")
                self.assertEqual(refused, ended.returncode != 0)

    def test_each_option_that_is_read_has_its_variable(self):
        words = [harness.program("LLAMA_SERVER"), "--help"]
        usage = subprocess.run(
            words, env=self.env, capture_output=True, text=True, check=True
        ).stdout
        read = DATA.partition("\n  refused:")[0] + DATA.partition("\nflags:")[2]
        read += (harness.cli.ROOT / "data/launch-rules.yaml").read_text()
        known = set(re.findall(r"(?<![\w-])--[a-z-]+", read))
        for entry in re.split(r"\n(?=-)", usage):
            names = set(re.findall(r"--[a-z-]+", entry.partition("\n")[0][:40]))
            for variable in re.findall(r"env: (LLAMA_\w+)", entry) if names & known else ():
                with self.subTest(variable):
                    self.assertRegex(DATA, rf"\b{variable}\b")


class Ollama(harness.TestCase):
    def test_its_own_engine_applies_no_penalty_so_that_flag_is_doubted(self):
        ask = {"messages": [{"role": "user", "content": "Go."}], "seed": 1, "max_tokens": 150}
        ask["model"] = harness.OLLAMA_MODEL
        with harness.ollama(self.puppet("loop"), env={"OLLAMA_NEW_ENGINE": "1"}) as server:
            plain, penalised = (
                json.loads(server.request("/v1/chat/completions", {**ask, **more})[1])["choices"]
                for more in ({}, {"presence_penalty": 2, "frequency_penalty": 2})
            )
            args = ("chess", "--url", server.url, "--flags", "presence-penalty", "--dry-run")
            (flag,) = self.run_json("bisect", *args)["flags"]
        self.assertEqual(plain, penalised)
        self.assertIn("no penalty", flag["doubt"])
