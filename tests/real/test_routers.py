"""Routers: llama.cpp's own, and a stand-in for llama-swap in front of the real llama-server."""

import contextlib
import functools
import json
import shlex
import signal
import stat
import subprocess
import sys
from pathlib import Path

import harness
from harness import cli

MODEL = "Qwen3.6-27B"
PUPPET = "lossy-kv-and-thinking.gguf"
BISECT = ("bisect", "chess", "--seed", 1, "--flags", "spec,thinking,kv-cache")

PRESETS = f"""\
version = 1
[*]
flash-attn = on
cache-type-k = q4_0
cache-type-v = q4_0
[{MODEL}]
model = {PUPPET}
ctx-size = 65536
parallel = 1
threads = 1
temp = 1
spec-type = ngram-simple
"""

SWAP = """\
startPort: {port}
macros:
  cache: -ctk q4_0 -ctv q4_0
  server: >
    ${{env.LLAMA}} --port ${{PORT}} --offline
    ${{cache}}
models:
  "{model}":
    aliases: [qwen]
    env: ["GGML_NOTE=a b"]
    cmd: |
      ${{server}} --alias ${{MODEL_ID}}
      # -c 512
      -m {puppet} -c 65536 -np 1 -t 1 --temp 1 \\
      --spec-type ngram-simple
"""


@functools.cache
def python_with_yaml():
    for python in (sys.executable, "/usr/bin/python3"):
        if not subprocess.run([python, "-c", "import yaml"], capture_output=True).returncode:
            return python
    raise AssertionError("no Python has yaml; run: sh scripts/deps.sh install test")


class RouterCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.port = harness.free_port()
        self.puppet("lossy-kv-and-thinking")
        self.temporary = self.dir / "tmp"
        self.temporary.mkdir()
        self.env.update(LLAMA=harness.program("LLAMA_SERVER"), TMPDIR=str(self.temporary))

    def start_by_hand(self):
        words = ["sh", "-c", "exec " + (self.dir / "router.sh").read_text()]
        process = self.enter(contextlib.closing(cli.Process(words, env=self.env, cwd=self.dir)))
        server = harness.Server(process, self.port)
        process.wait_for(lambda: server.answers("/health"), "the router")
        return server

    def assert_finds_both(self, result):
        fixes = {"+".join(fix["flags"]): fix for fix in result["fixes"]}
        self.assertEqual((sorted(fixes), result["cleared"]), (["kv-cache", "thinking"], ["spec"]))
        self.assertEqual(list(self.temporary.iterdir()), [])
        self.assertNotIn("command", fixes["kv-cache"])
        return fixes["kv-cache"]["diff"]

    def server_record(self, *args):
        self.run("run", "chess", "-n", 1, "--out", "out", *args, expect=(0, 1))
        return json.loads((self.dir / "out/run.json").read_text())["server"]


class Presets(RouterCase):
    def router(self, presets=PRESETS, options="--models-preset presets.ini"):
        self.write("presets.ini", presets)
        self.write("router.sh", f"{self.env['LLAMA']} {options} --port {self.port} --offline\n")
        return "--server", "@router.sh"

    def states(self, server):
        models = json.loads(server.request("/v1/models")[1])["data"]
        return {model["id"]: model["status"] for model in models}

    def test_a_bisect_finds_both_fixes_and_leaves_the_file_alone(self):
        diff = self.assert_finds_both(self.run_json(*BISECT, *self.router(), expect=(0, 1)))
        lines = [f"+ cache-type-{half} = f16" for half in "kv"]
        self.assertEqual(diff, [f"# in presets.ini, under [{MODEL}]:", *lines])
        self.assertEqual((self.dir / "presets.ini").read_text(), PRESETS)

    def test_a_killed_bisect_is_resumed_and_its_copy_was_private(self):
        server = self.router()
        (self.dir / "presets.ini").chmod(0o600)
        process = self.start(*BISECT[:-1], "kv-cache", *server, "--out", "out")
        (copy,) = process.wait_for(lambda: list(self.temporary.glob("*/*.ini")), "a copy")
        self.assertEqual(stat.S_IMODE(copy.parent.stat().st_mode), 0o700)
        process.stop(signal.SIGKILL)
        result = self.run_json("bisect", "--resume", "out", expect=(0, 1))
        self.assertEqual([fix["flags"] for fix in result["fixes"]], [["kv-cache"]])

    def test_options_are_dropped_wherever_they_come_from(self):
        presets = PRESETS.replace("[*]", "[*]\nLLAMA_ARG_TOP_K = 7") + "min-p = 0.3\n"
        self.router(
            presets + "[other]\nm = other.gguf\n", "--models-preset presets.ini --min-p 0.2"
        )
        drop = "less=drop-args:--top-k --min-p"
        args = ("bisect", "chess", "--define", drop, "--flags", "less", "--model", MODEL)
        process = self.start(*args, "--server", "@router.sh")
        server = harness.Server(process, self.port)

        def changed():
            with contextlib.suppress(OSError, KeyError, ValueError):
                states = self.states(server)
                return "--top-k" not in states[MODEL]["args"] and states

        states = process.wait_for(changed, "a start with the change")
        self.assertNotIn("--min-p", states[MODEL]["args"])
        self.assertIn("--top-k 7", shlex.join(states["other"]["args"]))

    def test_a_model_that_will_not_load_is_a_failed_start(self):
        # llama-server may exit before its logger has written, but it prints this error at once.
        server = self.router(PRESETS + "cache-type-k = absent\n")
        result = self.run("run", "chess", *server, "--out", "out", expect=3)
        self.assertRegex(result.stderr, f"could not load the model '{MODEL}'.*its log ends:")
        self.assertIn("cache type: absent", (self.dir / "out/logs/launch-1.log").read_text())

    def test_the_model_is_the_one_that_is_loaded_and_a_dry_run_loads_none(self):
        other = f"[a b&c]\nmodel = {PUPPET}\nc = 32768\nnp = 1\nt = 1\n"
        self.router(PRESETS + other, "--models-preset presets.ini --no-models-autoload")
        server = self.start_by_hand()
        result = self.run("run", "chess", "--url", server.url, expect=2)
        self.assertIn(f"choose with --model from: {MODEL}, a b&c\n", result.stderr)
        self.run("bisect", "chess", "--dry-run", "--url", server.url, "--model", MODEL)
        self.assertEqual({s["value"] for s in self.states(server).values()}, {"unloaded"})

        record = self.server_record("--url", server.url, "--model", "a b&c")
        self.assertEqual(record["context"], 32768)
        self.assertIn("a b&c", self.run("run", "chess", "--dry-run", "--url", server.url).stdout)

    def test_a_folder_of_models_needs_no_presets(self):
        server = self.router(options="--models-dir . -ctk q4_0 -ctv q4_0")
        result = self.run("bisect", "chess", "--dry-run", "--flags", "kv-cache", *server)
        self.assertIn(f"llama.cpp · {Path(PUPPET).stem} ·", result.stdout)
        self.assertIn("set --cache-type-v f16", result.stdout)


class Swap(RouterCase):
    def router(self, puppet=PUPPET, more=""):
        port = harness.free_port()
        self.write("swap.yaml", SWAP.format(port=port, model=MODEL, puppet=puppet) + more)
        source = Path(__file__).with_name("fake_llama_swap.py").read_text()
        self.write("llama-swap", f"#!{python_with_yaml()}\n{source}").chmod(0o755)
        self.write("router.sh", f"./llama-swap -config swap.yaml -listen 127.0.0.1:{self.port}\n")
        return "--server", "@router.sh"

    def starts(self):
        path = self.dir / "swap-starts.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def test_a_bisect_finds_both_fixes_for_a_model_named_by_its_alias(self):
        result = self.run_json(*BISECT, *self.router(), "--model", "qwen", expect=(0, 1))
        self.assertIn("in the macro 'cache'", self.assert_finds_both(result)[0])
        self.assertEqual(self.starts()[0]["config"], "swap.yaml")
        self.assertEqual({start["env"]["GGML_NOTE"] for start in self.starts()}, {"a b"})

    def test_one_that_is_running_is_found_from_its_port(self):
        self.router()
        args = ("--url", self.start_by_hand().url, "--model", MODEL)
        self.run("run", "chess", "-n", 1, *args, expect=(0, 1))
        preview = self.run(*BISECT, "--dry-run", *args).stdout
        self.assertIn("in the macro 'cache'", preview)
        self.assertEqual(len(self.starts()), 1)

    def test_a_model_that_will_not_load_is_a_failed_start_with_its_own_log(self):
        # llama-server may exit before its logger has written, but it prints this error at once.
        result = self.run("run", "chess", *self.router(f"{PUPPET} --absent"), expect=3)
        self.assertIn("upstream command exited prematurely", result.stderr)
        self.assertIn("error: invalid argument: --absent", result.stderr)

    def test_a_field_that_a_filter_strips_is_not_tried(self):
        server = self.router(more="    filters: {stripParams: chat_template_kwargs}\n")
        result = self.run(*BISECT, "--dry-run", *server)
        self.assertIn("router overrules 'chat_template_kwargs'", " ".join(result.stdout.split()))

    def test_the_real_server_is_recognised_behind_it_but_not_by_a_dry_run(self):
        self.router(more="  other: {cmd: 'false ${PORT}'}\n")
        url = self.start_by_hand().url
        self.run("bisect", "chess", "--dry-run", "--url", url, "--model", MODEL)
        self.assertEqual(self.starts(), [])
        result = self.run("run", "chess", "--url", url, "--model", "nobody", expect=3)
        self.assertIn("has no model 'nobody'", result.stderr)
        record = self.server_record("--url", url, "--model", MODEL)
        self.assertEqual((record["dialect"], record["context"]), ("llama.cpp", 65536))
        self.assertIn(MODEL, self.run("run", "chess", "--dry-run", "--url", url).stdout)
