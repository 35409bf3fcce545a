"""The plain `bisect --flags ... --yes`, on a real llama-server started in each usual way."""

import contextlib
import os
import shlex
import signal
from pathlib import Path

import harness
from cli import fake_docker
from harness import cli

BISECT = ("bisect", "chess", "--seed", 1, "--flags", "spec,thinking,kv-cache", "--yes", "--json")
CASES = cli.ROOT / "tests/data/launch"
FAULTY = ("-ctk", "q4_0", "-ctv", "q4_0", "--spec-type", "ngram-simple")
IMAGE = "ghcr.io/ggml-org/llama.cpp:server"

ARRAY = """\
#!/usr/bin/env bash
DIR="$(cd "$(dirname "${{BASH_SOURCE[0]}}")" && pwd)"
ARGS=(
  -m "$DIR/../m.gguf" --port {port}
  -c 65536 -np 1 -t 1 --temp 1 --offline
  -ctk q4_0 -ctv q4_0
)
ARGS+=(--spec-type ngram-simple)
{program} "${{ARGS[@]}}"
"""

COMMENTED = """\
#!/bin/sh
# The agent's model. q4_0 leaves room for a long context.
{program} -m m.gguf --port {port} -c 131072 -np 2 -t 1 --temp 1 --offline \\
  -ctk q4_0 -ctv q4_0 \\
  --spec-type ngram-simple  # faster
"""

SERVICE = """\
services:
  llm:
    image: {image}
    ports: ["127.0.0.1:{port}:8080"]
    volumes: ["./m.gguf:/models/m.gguf:ro"]
    environment: ["KV=${{KV:-}}"]
    entrypoint:
      - bash
      - -c
      - |
        kv="$${{KV:-q4_0}}"; X=()
        if [ "$$kv" != f16 ]; then X=(-ctk "$$kv" -ctv "$$kv"); fi
        [ "$${{SPEC_N:-3}}" -gt 0 ] && X+=(--spec-type ngram-simple)
        exec {program} "$$@" "$${{X[@]}}"
      - --
    command: -m /models/m.gguf -c 65536 -np 1 -t 1 --temp 1 --offline
"""


class Found(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.server = harness.Server(None, harness.free_port())
        self.env["QWENDIAG_PORTS"] = str(self.server.port)
        self.env["TMPDIR"] = str(self.dir)
        self.model = self.puppet("lossy-kv-and-thinking").rename(self.dir / "m.gguf")
        self.names = {"port": self.server.port, "program": harness.program("LLAMA_SERVER")}
        self.addCleanup(self.end_servers)

    def servers(self):
        """Those on the test's port, and in its folder."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (entry / "cmdline").read_text().split("\0")
                is_own = (entry / "cwd").readlink() == self.dir and str(self.server.port) in words
                if is_own and words[0].endswith("llama-server"):
                    found[int(entry.name)] = words
        return found

    def end_servers(self):
        for pid in self.servers():
            os.kill(pid, signal.SIGTERM)
        cli.wait_until(lambda: not self.servers(), "the server to end")

    def start_by_hand(self, *words):
        process = cli.Process(words, env=self.env, cwd=self.dir)
        self.addCleanup(process.close)
        process.wait_for(lambda: self.server.answers("/health"), "the server")

    def find_both_fixes(self, *more):
        """Returns that of the cache."""
        before = list(self.servers().values())
        result = self.run(*BISECT, *more).json()
        fixes = {"+".join(fix["flags"]): fix for fix in result["fixes"]}
        self.assertEqual((sorted(fixes), result["cleared"]), (["kv-cache", "thinking"], ["spec"]))
        self.assertEqual(list(self.servers().values()), before)
        return fixes["kv-cache"]

    def test_a_server_that_was_started_by_hand(self):
        self.start_by_hand(*harness.llama_command(self.model, self.server.port, *FAULTY))
        fix = self.find_both_fixes()
        self.assertTrue(self.server.answers("/health"))
        self.assertIn("-ctk f16 -ctv f16 --spec-type", fix["command"])

    def test_with_no_scenario_one_is_chosen_that_the_model_can_play(self):
        self.start_by_hand(*harness.llama_command(self.model, self.server.port, *FAULTY))
        result = self.run(*(word for word in BISECT if word != "chess")).json()
        fixes = sorted("+".join(fix["flags"]) for fix in result["fixes"])
        self.assertEqual(fixes, ["kv-cache", "thinking"])

    def test_fix_changes_only_the_cache_types_and_the_script_then_passes_a_gate(self):
        before = COMMENTED.format(**self.names)
        script = self.write("serve.sh", before)
        self.start_by_hand("sh", script)
        result = self.run("fix", "--apply", "--yes", "--seed", 1, "--json").json()
        self.assertEqual((result["mode"], result["layer"]), ("stop-in-thinking", "model"))
        self.assertEqual((result["applied"], result["verified"]), (True, True))
        self.assertEqual(
            script.read_text(), before.replace("-ctk q4_0 -ctv q4_0", "-ctk f16 -ctv f16")
        )
        self.assertEqual([words.count("f16") for words in self.servers().values()], [2])
        self.end_servers()
        self.run("run", "chess", "--server", "@serve.sh", "--max-fail-rate", "5%")

    @fake_docker.needs_sandbox
    def test_fix_mends_a_running_compose_service(self):
        docker = fake_docker.Engine(self, compose=harness.program("DOCKER_COMPOSE"))
        docker.image(IMAGE)
        self.write("compose.yaml", SERVICE.format(image=IMAGE, **self.names))
        self.write(".env", "KV=q4_0 # small\n")
        docker("compose", "-p", "ai", "up", "-d")
        cli.wait_until(lambda: self.server.answers("/health"), "the service")
        result = self.run("fix", "chess", "--apply", "--yes", "--seed", 1, "--json").json()
        self.assertTrue(result["verified"])
        self.assertEqual((self.dir / ".env").read_text(), "KV=f16 # small\n")
        self.assertIn("KV=f16", docker.inspect("ai-llm-1")["Config"]["Env"])
        self.assertTrue(self.server.answers("/health"))

    def test_an_array_script_that_is_running_or_is_given(self):
        script = self.write("bin/serve.sh", ARRAY.format(**self.names))
        fix = self.find_both_fixes("--server", "@bin/serve.sh")
        self.assertRegex(fix["command"], r"ARGS=\(.*-ctk f16 -ctv f16\)\nARGS\+=\(--spec")
        self.start_by_hand("bash", script)
        self.find_both_fixes()
        self.assertTrue(self.server.answers("/health"))

    @fake_docker.needs_sandbox
    def test_a_compose_entrypoint_that_builds_its_options_from_variables(self):
        docker = fake_docker.Engine(self, compose=harness.program("DOCKER_COMPOSE"))
        docker.image(IMAGE)
        self.write("compose.yaml", SERVICE.format(image=IMAGE, **self.names))
        docker("compose", "-p", "ai", "up", "-d")
        cli.wait_until(lambda: self.server.answers("/health"), "the service")
        # Compose makes a new container, which is named after its id.
        before = {**docker.inspect("ai-llm-1")["Config"], "Hostname": None}
        self.assertEqual(self.find_both_fixes()["change"], "set KV=f16")
        self.assertEqual({**docker.inspect("ai-llm-1")["Config"], "Hostname": None}, before)
        cli.wait_until(lambda: self.server.answers("/health"), "the service")

    def test_a_router_with_presets(self):
        presets = (CASES / "presets.ini").read_text()
        presets = presets.replace("/models/lossy-kv-and-thinking.gguf", "m.gguf")
        self.write("presets.ini", presets)
        words = shlex.split((CASES / "router.sh").read_text().replace("21011", "{port}"))
        self.start_by_hand(self.names["program"], *(w.format(**self.names) for w in words[1:]))
        self.assertIn("+ cache-type-v = f16", self.find_both_fixes()["diff"])
        self.assertTrue(self.server.answers("/health"))
        self.assertEqual((self.dir / "presets.ini").read_text(), presets)
        result = self.run("fix", "chess", "--apply", "--yes", "--seed", 1, "--json").json()
        self.assertTrue(result["verified"])
        self.assertIn("cache-type-v = f16", (self.dir / "presets.ini").read_text())
        self.assertTrue(self.server.answers("/health"))
