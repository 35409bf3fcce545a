"""The stand-in for docker, between the real Docker Compose and a real llama-server."""

import shutil

import harness
from cli import fake_docker

IMAGE = "ghcr.io/ggml-org/llama.cpp:server"
CASES = harness.cli.ROOT / "tests/data/launch"
SERVICE = f"""\
services:
  llm:
    image: {IMAGE}
    ports: ["127.0.0.1:${{PORT}}:8080"]
    volumes: ["./models:/models:ro"]
    environment: [LLAMA_ARG_CTX_SIZE={harness.CONTEXT_TOKENS}]
    command: -m /models/m.gguf -np 1 -t 1 --temp 1 --offline -ctk q4_0 -ctv q4_0
"""


class Containers(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.docker = fake_docker.Engine(self, compose=harness.program("DOCKER_COMPOSE"))

    @fake_docker.needs_sandbox
    def test_a_service_under_another_project_name_is_bisected_and_put_back(self):
        server = harness.Server(None, harness.free_port())
        self.docker.image(IMAGE, Entrypoint=[harness.program("LLAMA_SERVER")])
        self.write("models/m.gguf", self.puppet("lossy-kv-and-thinking").read_bytes())
        self.write("compose.yaml", SERVICE)
        self.write(".env", f"PORT={server.port}\n")
        self.docker("compose", "-p", "ai", "up", "-d")
        before = self.docker.inspect("ai-llm-1")
        args = ("--compose", "compose.yaml", "--flags", "kv-cache", "--seed", 1, "--yes")
        result = self.run("bisect", "chess", *args, "--json")
        self.assertEqual([fix["flags"] for fix in result.json()["fixes"]], [["kv-cache"]])
        self.assertNotIn("differs", result.stderr)
        self.assertEqual(self.docker.states(), {"ai-llm-1": "running"})
        after = self.docker.inspect("ai-llm-1")
        for key in ("Cmd", "Env", "Labels"):
            self.assertEqual(after["Config"][key], before["Config"][key])
        harness.cli.wait_until(lambda: server.answers("/health"), "the service")

    def test_the_override_file_is_kept_although_compose_is_given_its_files(self):
        shutil.copytree(CASES / "with-override", self.dir, dirs_exist_ok=True)
        args = ("--compose", "compose.yaml", "--url", self.dead_url, "--flags", "cuda-graphs")
        (flag,) = self.run_json("bisect", "chess", *args, "--dry-run")["flags"]
        self.assertIn('"--tool-call-parser"', flag["compose_override"])
