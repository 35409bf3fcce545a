"""What the bug report tells a maintainer about the server's launch and its surroundings."""

import json
import re
import shlex
import shutil
import subprocess

import fake_docker
import harness
import launching
from common import stalls
from launching import SPEC, SPEC_STALLS

IMAGE = "vllm/vllm-openai:v0.20.0"
CODE = "/usr/lib/python3/dist-packages/vllm"
SCRIPT = f"""\
#!/bin/bash
export VLLM_USE_V1=1 NCCL_P2P_DISABLE=1 EDITOR=vim HF_HOME=/home/ann/hf HF_TOKEN=planted-token
MODEL="/home/ann/my models/Qwen3"
more=(--max-model-len "${{CONTEXT:-32768}}" --api-key planted-key)
exec ./vllm serve "$MODEL" --port PORT "${{more[@]}}" {SPEC} "$@"
"""


class ReportCase(launching.FoundCase):
    def report(self, run="run"):
        return self.run("report", run, "--markdown", "-").stdout

    def block(self, heading, run="run"):
        section = self.report(run).partition(f"## {heading}\n")[2]
        return re.search(r"```sh\n(.*?)\n```", section, re.S)[1]

    def words(self, heading):
        return shlex.split(self.block(heading).replace("\\\n", ""))

    def play_found(self):
        self.run("run", "hello.json", "-n2", "--url", self.url, "-o", "run", expect=1)


class Launches(ReportCase):
    def setUp(self):
        super().setUp()
        self.fake(SPEC_STALLS)

    def test_a_script_becomes_one_command_that_starts_the_same_server(self):
        self.write("serve.sh", SCRIPT.replace("PORT", str(self.port)))
        self.run("run", "hello.json", "-n2", "--server", "@serve.sh", "-o", "run", expect=1)
        args = ["./Qwen3", "--port", str(self.port), "--max-model-len", "32768", *shlex.split(SPEC)]
        variables = ["NCCL_P2P_DISABLE=1", "VLLM_USE_V1=1"]
        self.assertEqual(self.words("Launch command"), [*variables, "vllm", "serve", *args])
        self.assertEqual(self.block("Environment"), "vllm collect-env")
        stored = (self.dir / "run/environment.json").read_text()
        self.assertNotRegex(stored + self.report(), r"planted|/ann\b|EDITOR")

        self.write("bin/vllm", '#!/bin/sh\nprintf "%s\\n" "$VLLM_USE_V1" "$@"\n').chmod(0o755)
        pasted = ["/bin/sh", "-c", self.block("Launch command")]
        shown = subprocess.check_output(pasted, env={"PATH": str(self.dir / "bin")}, text=True)
        self.assertEqual(shown.splitlines(), ["1", "serve", *args])

    def test_a_container_that_was_found_gets_a_whole_docker_run(self):
        docker = fake_docker.Engine(self)
        docker.image(IMAGE, Entrypoint=["./vllm", "serve"], Env=["CUDA_VERSION=12.9"])
        port = f"{self.port}:{self.port}"
        options = ("--gpus", "all", "--ipc", "host", "-e", "VLLM_USE_V1=1", "-e", "TEAM=planted-1")
        args = ("fake", "--port", str(self.port), *shlex.split(SPEC))
        docker("run", "-d", "--name", "planted", "-p", port, *options, IMAGE, *args)
        self.await_ready()
        self.play_found()
        docker("rm", "-f", "planted")
        words = self.words("Launch command")
        head = " ".join(words[: words.index(IMAGE)])
        for part in ("docker run --rm", "--gpus all", "--ipc host", port, "-e VLLM_USE_V1=1"):
            self.assertIn(part, head)
        self.assertEqual(words[words.index(IMAGE) + 1 :], ["serve", *args])
        self.assertIn(f"- Image: `{IMAGE}`", self.report())
        self.assertNotRegex(self.report(), "planted|CUDA_VERSION")
        self.assertRegex(
            self.block("Environment"),
            rf"^docker run --rm --gpus all --entrypoint \S*vllm {IMAGE} collect-env$",
        )

        shutil.copytree(self.dir / "run", self.dir / "received")
        self.assertEqual(self.block("Environment", "received"), "vllm collect-env")

    @fake_docker.needs_sandbox
    def test_a_service_loses_its_entrypoint_and_names_its_patches(self):
        docker = fake_docker.Engine(self)
        docker.image(IMAGE)
        source = self.write("private/patches/pad/kernel.py", "")
        script = 'sh /opt/apply_fix.sh\nexec ./vllm serve $${EAGER:+--enforce-eager} "$$@"'
        service = {
            "image": IMAGE,
            "entrypoint": ["bash", "-c", script, "--"],
            "command": ["fake", "--port", str(self.port), *shlex.split(SPEC)],
            "ports": [{"target": self.port, "published": str(self.port)}],
            "volumes": [{"type": "bind", "source": str(source), "target": f"{CODE}/kernel.py"}],
        }
        self.write("compose.yaml", {"services": {"llm": service}})
        self.run("run", "hello.json", "-n2", "--compose", "compose.yaml", "-o", "run", expect=1)
        words, mount = self.words("Launch command"), f"./patches/pad/kernel.py:{CODE}/kernel.py"
        self.assertEqual(words[words.index(IMAGE) + 1 :], ["serve", *service["command"]])
        self.assertIn(mount, words)
        self.assertNotRegex(" ".join(words), r"\$|bash|private")
        self.assertIn(f"```text\n{mount}\n```", self.report())
        self.assertIn("```sh\nsh /opt/apply_fix.sh\n```", self.report())

    def test_the_gpu_comes_from_the_servers_log(self):
        line = "load: using device CUDA0 (Tesla T4) (0000:81:00.0) - 14000 MiB free"
        command = f"echo '{line}'; echo '{line}'; {self.command}"
        self.run("run", "hello.json", "-n2", "--server", command, "-o", "run", expect=1)
        self.assertIn("log names: `CUDA0 (Tesla T4) (0000:81:00.0)`\n", self.report())

    def test_a_run_without_the_file_or_with_a_broken_one_shows_what_it_has(self):
        self.start_by_hand()
        self.play_found()
        for content in ("{", "[]", {"command": 7, "logged_gpus": {"a": 1}, "system": []}, None):
            with self.subTest(content=content):
                if content:
                    self.write("run/environment.json", content)
                else:
                    (self.dir / "run/environment.json").unlink()
                self.assertIn(SPEC, self.block("Launch command"))
                self.assertIn("any patches are not known", self.report())
                self.assertIn("- GPU: not known", self.report())


class Limits(ReportCase):
    def test_a_local_port_does_not_make_this_machine_the_servers(self):
        self.play(self.mock(stalls), "-o", "run", expect=1)
        for text in ("- GPU: not known", "- System: not known", "command is not known"):
            self.assertIn(text, self.report())

    def test_a_run_that_never_began_leaves_no_directory(self):
        server = self.mock(harness.error(401, "bad key"))
        self.run("run", "hello.json", "--url", server.url, "-o", "run", expect=3)
        self.assertFalse((self.dir / "run").exists())

    def test_a_bisect_says_what_it_did_not_try_and_under_what_load(self):
        self.fake(SPEC_STALLS)
        self.run("bisect", "hello.json", "--server", self.command, "--flags=spec", "-j2", "-orun")
        manifest = json.loads((self.dir / "run/run.json").read_text())
        manifest["settings"]["slots"] = 8
        manifest["out_of_reach"] = ["dtype"]
        manifest["result"]["unrunnable"] = {"attention": "it would not start\n    a log line"}
        self.write("run/run.json", manifest)
        report = self.report()
        self.assertRegex(report, r"Could not be run:.*attention.*it would not start\n")
        self.assertRegex(report, r"takes a restart:.*dtype")
        self.assertRegex(report, r"Load: 2 requests at a time, .* 8 at once")
        self.assertRegex(report, r"\A#.*\n\n\*\*What goes wrong:\*\* The reply ended inside")
        self.assertIn("| `hello: as it is` |", report)
        self.assertNotRegex(report, "(?i)survey|cleared|a log line")
