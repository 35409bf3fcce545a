"""Patches of the user's compose files, as the real `docker compose config` reads them."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

SERVICE = "services:\n  llm:\n    image: vllm/vllm-openai:v0.20.0\n"
MTP = """'{"method": "mtp"}'"""
FP8 = "    command: [m, --kv-cache-dtype, fp8]\n"

HOME_SERVER = """\
# Two cards.
services:
  llm:
    image: vllm/vllm-openai:nightly-0f3c9a41d27be6580c1d4e7fa2b8936d5c07e1ab
    ports:
      - "${PORT:-8080}:8000"
    volumes:
      - ${MODELS:-/srv/models}:/models
      - /srv/fix.py:/usr/lib/python3/dist-packages/vllm/fix.py:ro
    environment:
      - HF_TOKEN=${HF_TOKEN:-}
      - THREADS=1
    entrypoint:
      - /bin/bash
      - -c
      - |
        exec vllm serve ${EAGER:+--enforce-eager} "$@"
      - --
    command:
      - --model
      - /models/qwen
      - --gpu-memory-utilization
      - "${SHARE:-0.95}"  # of each card
      - --default-chat-template-kwargs
      - '{"enable_thinking": true}'
      - --speculative-config
      - '{"method":"mtp","num_speculative_tokens":3}'
      - --port
      - "8000"
"""


class Patches(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.use_compose_without_engine()
        self.project = self.dir / "my project"

    def give(self, text, name="compose.yaml"):
        self.write(f"my project/{name}", text)

    def files(self, folder):
        found = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes().decode() for path in found}

    def flag(self, change):
        before = self.files(self.project)
        how = f"--define=x={change}" if ":" in change.split("=")[0] else f"--flags={change}"
        words = ["bisect", "chess", "--compose=compose.yaml", "--service=llm", "--dry-run", how]
        (flag,) = self.run_json(*words, "--url", self.dead_url, cwd=self.project)["flags"]
        self.assertIsNone(flag["untested"])
        self.assertEqual(self.files(self.project), before)
        return flag

    def services(self, folder, *more):
        command = [self.compose, *more, "-p", "p", "--profile", "*", "config", "--format", "json"]
        text = subprocess.check_output(
            command, env=self.env, cwd=folder, text=True, stderr=subprocess.DEVNULL
        )
        return json.loads(text.replace(str(folder), "."))["services"]

    def check(self, change, old, new, name="compose.yaml"):
        """Both tools take the patch, which makes this one replacement and nothing else."""
        flag = self.flag(change)
        self.assertTrue(flag["patch"], flag["no_patch"])
        expected = self.files(self.project)
        self.assertIn(old, expected.setdefault(name, ""))
        expected[name] = expected[name].replace(old, new, 1)
        for tool in (["patch", "-sp1"], ["git", "apply", "--whitespace=nowarn"]):
            copy = Path(tempfile.mkdtemp(dir=self.dir)) / "copy"
            shutil.copytree(self.project, copy)
            env = {**self.env, "GIT_CEILING_DIRECTORIES": str(self.dir)}
            subprocess.run(tool, input=flag["patch"].encode(), cwd=copy, env=env, check=True)
            self.assertEqual(self.files(copy), expected)
        before, after = self.services(self.project), self.services(copy)
        del before["llm"]
        changed = after.pop("llm")
        self.assertEqual(after, before)
        return flag, changed

    def refusal(self, change):
        flag = self.flag(change)
        self.assertIsNone(flag["patch"])
        return flag["no_patch"]

    def test_speculation_goes_with_its_two_lines_and_as_it_was_tested(self):
        self.give(HOME_SERVER)
        lines = "".join(HOME_SERVER.splitlines(keepends=True)[-4:-2])
        flag, changed = self.check("spec", lines, "")
        override = self.write("override.yml", flag["compose_override"])
        tested = self.services(self.project, "-f", "compose.yaml", "-f", override)["llm"]
        self.assertEqual(changed, tested)

    def test_each_member_of_a_service(self):
        self.give(HOME_SERVER)
        self.check("memory", ":-0.95", ":-0.90")
        self.check("args:--default-chat-template-kwargs.enable_thinking false", "true", "false")
        self.check("args:--seed 7", '"8000"\n', '"8000"\n      - --seed\n      - "7"\n')
        self.check("env:THREADS=$2", "THREADS=1", "THREADS=$$2")
        self.check("unset-env:THREADS", "      - THREADS=1\n", "")
        self.check("env:EAGER=1", "", "EAGER=1\n", ".env")
        self.check("patches", HOME_SERVER.splitlines(keepends=True)[8], "")
        self.check("volume:/a:/b:ro", "fix.py:ro\n", "fix.py:ro\n      - /a:/b:ro\n")
        self.check("image=vllm/vllm-openai:v1", HOME_SERVER.split(":")[4].split()[0], "v1")

    def test_each_form_of_a_command(self):
        spec = """      -sc '{"method":"mtp"}'\n"""
        lines = f"\n      m\n{spec}      --seed ${{SEED:-1}}"
        rows = [f"{style}{lines}" for style in ("", " >", " >-", " |")]
        for text in rows:
            with self.subTest(text):
                self.give(f"{SERVICE}    command:{text}\n    tty: true\n")
                self.check("spec", spec, "")
                self.check("cuda-graphs", ":-1}\n", ":-1}\n      --enforce-eager\n")
        self.give(f'{SERVICE}    command: [\n      "m",\n      "-sc", {MTP},  # fast\n    ]\n')
        self.check("spec", f'      "-sc", {MTP},  # fast\n', "")
        self.check("cuda-graphs", "fast\n", 'fast\n      "--enforce-eager",\n')
        self.give(f'{SERVICE}    command: "m --kv-cache-dtype=\\"fp8\\" --seed ${{S:-1}} $MORE"\n')
        self.check("args:--seed 2", ":-1", ":-2")
        self.check("cuda-graphs", " $MORE", " --enforce-eager $MORE")

    def test_json_stays_json(self):
        service = {"image": "vllm/vllm-openai", "command": ["m", "-sc", '{"method":"mtp"}']}
        self.give(json.dumps({"services": {"llm": service}}, indent="\t"))
        last = '"{\\"method\\":\\"mtp\\"}"'
        self.check("spec", f',\n\t\t\t\t"-sc",\n\t\t\t\t{last}', "")
        self.check("env:A=1", "\t\t\t]", '\t\t\t],\n\t\t\t"environment": ["A=1"]')

    def test_a_script_in_the_entrypoint(self):
        script = f"""\
    environment: {{SPEC_N: 3}}
    entrypoint:
      - bash
      - -c
      - |
        bash /opt/fix/install.sh
        if [ "$$SPEC_N" -gt 0 ]; then more=(-sc {MTP}); fi
        exec vllm serve "$$MODEL" ${{MORE:-}} --reasoning-parser qwen3 \\
          --kv-cache-dtype fp8 "$${{more[@]}}"
"""
        self.give(SERVICE + script)
        self.check("env:SPEC_N=0", "SPEC_N: 3", "SPEC_N: 0")
        self.check("kv-cache", "fp8", "auto")
        self.check("reasoning-parser", " --reasoning-parser qwen3", "")
        self.check("patches", "bash /opt/fix/install.sh", "true")

    def test_a_script_in_a_folded_string(self):
        lines = '      bash -c "vllm serve m\n      --seed $$SEED\n      --kv-cache-dtype fp8"\n'
        self.give(f"{SERVICE}    command: >\n{lines}")
        self.check("kv-cache", "fp8", "auto")
        self.check("drop-args:--seed", "      --seed $$SEED\n", "")

    def test_a_variable_is_changed_where_it_gets_its_value(self):
        self.give(SERVICE + "    command: m --kv-cache-dtype ${KV:-fp8} ${MORE}\n")
        self.check("kv-cache", ":-fp8", ":-auto")
        self.give("\ufeff# Mine.\r\nexport KV='fp8_e5m2' # small\r\nMORE=--seed 1 --x $Y", ".env")
        self.check("kv-cache", "fp8_e5m2", "auto", ".env")
        self.check("args:--seed 2", "seed 1", "seed 2", ".env")
        self.env["KV"] = "fp8"
        reason = self.refusal("kv-cache")
        self.assertIn("your shell sets the variable KV, and no file can override that", reason)
        self.assertIn("put in --kv-cache-dtype auto", reason)

    def test_a_variable_that_another_service_uses_keeps_its_value(self):
        self.give("KV=fp8\n", ".env")
        other = "  other: {image: x, profiles: [rare], command: $KV}\n"
        self.give(f"{SERVICE}    command: m --kv-cache-dtype ${{KV}}\n{other}")
        self.check("kv-cache", "${KV}", "auto")
        self.check("env:KV=auto", "${KV}", "auto\n    environment:\n      - KV=auto")

    def test_env_files(self):
        self.give("A=1\nB=2 # two\n", "llm.env")
        self.give(f"{SERVICE}{FP8}    env_file: [{{path: llm.env}}]\n")
        self.check("env:B=a b", "B=2", "B='a b'", "llm.env")
        self.check("unset-env:A", "A=1\n", "", "llm.env")
        self.give(f"{SERVICE}    env_file: llm.env\n{FP8}  b: {{image: x, env_file: llm.env}}\n")
        self.check("env:B=3", FP8, f"{FP8}    environment:\n      - B=3\n")
        self.check("unset-env:A", FP8, f"{FP8}    environment:\n      - A\n")

    def test_the_file_that_wins(self):
        self.give(f"{SERVICE}{FP8}    environment:\n      A: x\n")
        self.give(f"services:\n  llm:\n{FP8}", "compose.override.yaml")
        self.check("kv-cache", "fp8", "auto", "compose.override.yaml")
        self.check("env:B=yes", "A: x\n", 'A: x\n      B: "yes"\n')
        self.check("unset-env:A", "    environment:\n      A: x\n", "")

    def test_anchors(self):
        common = "x-all: &all\n  command: &words\n    - m\n    - --seed  # any\n    - '1'\n"
        copy = "    command:\n      - m\n      - --seed  # any\n      - '2'\n"
        self.give(f"{common}{SERVICE}    <<: *all\n")
        self.check("args:--seed 2", "'1'", "'2'")
        self.give(f"{common}{SERVICE}    <<: *all\n  b: {{<<: *all, image: x}}\n")
        self.check("args:--seed 2", "*all\n", f"*all\n{copy}")
        self.give(f"{common}{SERVICE}    command: *words\n  b: {{<<: *all, image: x}}\n")
        self.check("args:--seed 2", "    command: *words\n", copy)
        self.give(f"{SERVICE}    command: &c [m]\n  b: {{image: x, command: *c}}\n")
        self.assertIn("another service shares these lines", self.refusal("cuda-graphs"))

    def test_extends_and_include(self):
        extends = "    extends: {file: base/b.yml, service: llm}\n"
        self.give(SERVICE + FP8, "base/b.yml")
        self.give(f"services:\n  llm:\n{extends}")
        self.check("kv-cache", "fp8", "auto", "base/b.yml")
        self.give(f"services:\n  llm:\n{extends}  other:\n{extends}")
        self.check("kv-cache", extends, extends + FP8.replace("fp8", "auto"))
        self.give("include: [base/b.yml]\n")
        self.check("kv-cache", "fp8", "auto", "base/b.yml")

    def test_a_mounted_script(self):
        script = '#!/bin/bash\necho "${BASH_SOURCE[0]}"\nvllm serve m \\\n  --seed 1 \\\n  -tp 2\n'
        self.give(script, "run.sh")
        for call in ("[/run.sh]", "[bash, /run.sh]", "[sh, -c, 'date; exec bash /run.sh']"):
            with self.subTest(call):
                self.give(f"{SERVICE}    volumes: [./run.sh:/run.sh]\n    entrypoint: {call}\n")
                self.check("drop-args:--seed", "  --seed 1 \\\n", "", "run.sh")

    def test_a_mounted_config_file(self):
        spec = "speculative-config:\n  method: mtp\n  num_speculative_tokens: 3\n"
        self.give(f"# Mine.\nkv-cache-dtype: fp8\n{spec}seed: 7\n", "c/v.yaml")
        self.give(f"{SERVICE}    volumes: [./c:/c]\n    command: m --config /c/v.yaml -tp 2\n")
        self.check("spec", spec, "", "c/v.yaml")
        self.check("kv-cache", "fp8", "auto", "c/v.yaml")
        self.check("args:--speculative-config.num_speculative_tokens 1", "3", "1", "c/v.yaml")
        self.check("cuda-graphs", "-tp 2", "-tp 2 --enforce-eager")

    def test_no_secret_of_any_service_shows(self):
        other = "  b:\n    command: [x, --api-key,\n      opensesame]\n    image: x\n"
        self.give(SERVICE + FP8 + other)
        flag, _ = self.check("kv-cache", "fp8", "auto")
        self.assertNotIn("opensesame", flag["patch"])
