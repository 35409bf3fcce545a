"""Overrides as the real `docker compose config` merges them. That needs no Docker engine."""

import json
import subprocess

import harness

SERVICE = """\
services:
  proxy: {image: nginx}
  llm:
    image: vllm/vllm-openai:v0.20.0
    restart: always
    ports: ["${PORT:-8001}:8000"]
    environment: [PRICE=5$$, OLD=1]
    volumes:
      - ./models:/models
      - ./fix.py:/usr/lib/python3/dist-packages/vllm/fix.py:ro
    entrypoint: [bash, -c, 'exec vllm serve $${EAGER:+--enforce-eager} "$$@"', --]
    command: >-
      /models/m --served-model-name a$$b -sc '{"method": "mtp"}' --kv-cache-dtype ${KV:-auto}
"""
MODEL_WORDS = ["/models/m", "--served-model-name", "a$$b"]

# DEPTH is read by the container's shell, or is put in by compose.
BUILDS_SPEC = """\
services:
  llm:
    image: vllm/vllm-openai:v0.20.0
    entrypoint:
      - bash
      - -c
      - |
        more=()
        if [ "DEPTH" -gt 0 ]; then
          more=(--speculative-config "{\\"num_speculative_tokens\\": DEPTH}")
        fi
        vllm serve "$$@" "$${more[@]}"
      - --
    command: [m]
"""


class Overrides(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.use_compose_without_engine()
        self.files = []

    def add_file(self, text):
        self.files.append(self.write(f"compose-{len(self.files)}.yml", text))

    def flag(self, *args):
        where = [f"--compose={path}" for path in self.files] + ["--url", self.dead_url]
        return self.run_json("bisect", "chess", *where, "--dry-run", *args)["flags"][0]

    def services(self, *more):
        files = [word for path in (*self.files, *more) for word in ("-f", path)]
        command = [self.compose, *files, "--profile", "*", "config", "--format", "json"]
        return json.loads(subprocess.check_output(command, env=self.env))["services"]

    def merged(self, *args):
        flag = self.flag(*args)
        self.assertIsNone(flag["untested"])
        return self.services(self.write("override.yml", flag["compose_override"]))

    def assert_changes(self, args, **fields):
        """Only these fields of the service differ; None is for one that goes."""
        expected = self.services()
        expected["llm"].update(fields)
        for name in (name for name, value in fields.items() if value is None):
            del expected["llm"][name]
        self.assertEqual(self.merged(*args), expected)

    def test_arguments_with_a_dot_env_file(self):
        self.add_file(SERVICE)
        self.write(".env", "KV=fp8\n")
        spec, cache = ["-sc", '{"method": "mtp"}'], "--kv-cache-dtype"
        self.assert_changes(["--flags=spec"], command=[*MODEL_WORDS, cache, "fp8"])
        self.assert_changes(["--flags=kv-cache"], command=[*MODEL_WORDS, *spec, cache, "auto"])

    def test_the_files_that_plain_compose_reads(self):
        def words(name):
            return {"services": {"llm": {"image": "vllm/vllm-openai", "command": [name]}}}

        def check():
            command = [self.compose, "config", "--format", "json"]
            config = subprocess.run(command, env=self.env, cwd=self.dir, capture_output=True)
            (model,) = json.loads(config.stdout)["services"]["llm"]["command"]
            self.assertIn(f'"{model}"', self.flag("--flags=cuda-graphs")["compose_override"])

        self.files = [self.write("compose.yaml", words("base"))]
        check()
        for stem in ("docker-compose", "compose"):
            for ending in ("yaml", "yml"):
                self.write(f"{stem}.override.{ending}", words(stem + ending))
                check()
        self.write("gpu.yaml", words("gpu"))
        self.write(".env", "COMPOSE_FILE=compose.yaml:gpu.yaml\n")
        check()
        self.env["COMPOSE_FILE"] = "compose.yaml"
        check()

    def test_image(self):
        self.add_file(SERVICE)
        self.add_file("services: {llm: {build: .}}")
        self.assert_changes(["--flags=image=vllm/x:1"], image="vllm/x:1", build=None)

    def test_environment(self):
        self.add_file(SERVICE)
        edits = ["--define=e=env:NO=${HOME} #: 'x'", "--define=e=unset-env:OLD"]
        self.assert_changes(edits, environment={"PRICE": "5$$", "NO": "$${HOME} #: 'x'"})

    def test_a_key_stays_out_of_what_is_printed(self):
        self.add_file(SERVICE)
        self.add_file("services: {llm: {environment: [HF_TOKEN=hf_0123456789abcdef]}}")
        override = self.flag("--define=e=unset-env:OLD")["compose_override"]
        self.assertIn("HF_TOKEN", override)
        self.assertNotIn("0123456789", override)

    def test_an_env_file_does_not_bring_back_what_is_unset(self):
        self.write(".env", "LLAMA_ARG_SPEC_TYPE=ngram-mod\nKEPT=1\n")
        self.add_file("services: {llm: {image: llama.cpp, env_file: .env, command: -m m.gguf}}")
        self.assert_changes(["--flags=spec"], environment={"KEPT": "1"})

    def test_volumes(self):
        self.add_file(SERVICE)
        models, patch = self.services()["llm"]["volumes"]
        added = {"type": "bind", "source": "/a$$b", "target": "/t", "read_only": True}
        self.assert_changes(["--flags=patches"], volumes=[models])
        self.assert_changes(["--define=v=volume:/a$b:/t:ro"], volumes=[models, patch, added])

    def test_a_script_in_the_entrypoint_of_a_service_with_a_profile(self):
        script = "exec vllm serve $$MODEL"
        service = {"image": "x", "profiles": ["gpu"], "entrypoint": ["sh", "-c", script]}
        self.add_file({"services": {"llm": service}})
        changed = self.merged("--flags=cuda-graphs")["llm"]
        self.assertEqual(changed["entrypoint"], ["sh", "-c", f"{script} --enforce-eager"])
        self.assertFalse(changed.get("command"))

    def test_a_config_file_behind_a_bind_mount(self):
        self.write("conf/v.yaml", "seed: 7\nspeculative-config: {method: mtp}\n")
        self.add_file(SERVICE)
        self.add_file("services: {llm: {volumes: [./conf:/c], command: m --config /c/v.yaml}}")
        self.assert_changes(["--flags=spec"], command=["m", "--seed", "7"])

    def test_speculation_that_an_entrypoint_builds_is_turned_off(self):
        for depth in ("$${SPEC_N:-3}", "$$SPEC_N", "${SPEC_N:-3}"):
            with self.subTest(depth):
                self.files.clear()
                self.add_file(BUILDS_SPEC.replace("DEPTH", depth))
                self.add_file("services: {llm: {environment: {SPEC_N: 3}}}")
                self.assertIn("--speculative-config", self.start_up(self.services()["llm"]))
                self.assertEqual(self.start_up(self.merged("--flags=spec")["llm"]), "serve m\n")

    def start_up(self, service):
        words = [word.replace("$$", "$") for word in service["entrypoint"] + service["command"]]
        self.write("stub/vllm", '#!/bin/sh\necho "$@"\n').chmod(0o755)
        env = {**self.env, **service["environment"], "PATH": f"{self.dir}/stub:{self.env['PATH']}"}
        return subprocess.check_output(words, env=env, text=True)
