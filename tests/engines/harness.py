"""Real vLLM and SGLang on the CPU. README.md says which of their parts are replaced.

The tests run in the Python that has the server installed; `make check-vllm` and
`make check-sglang` see to that.
"""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from cli import harness as cli  # noqa: E402
from real.harness import CAPTURES, PUPPET, REQUEST, Server  # noqa: E402

__all__ = ["CAPTURES", "PUPPET", "REQUEST", "cli"]

BIN = Path(sys.executable).parent
START_S = 900  # most of a start is Python's imports, which a busy machine stretches
THINKING_OFF = "chat_template_kwargs.enable_thinking=false"
PARSERS = ("--reasoning-parser", "qwen3", "--tool-call-parser", "qwen3_coder")


def since(server, release, now, before):
    """Choose by whether that server is installed in that (major, minor) release or a later one."""
    versions = [package.version.split(".") for package in metadata.distributions(name=server)]
    return now if any(tuple(map(int, version[:2])) >= release for version in versions) else before


class Engine:
    """A subclass has NAME, PROGRAM, OPTIONS and VARIABLES."""

    @classmethod
    def environment(cls):
        """No keys, no usage reports, and nothing that listens beyond the loopback."""
        for_downloads = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_BUNDLE")
        return {
            **cli.inherited_environment(),
            **{name: v for name, v in os.environ.items() if name.startswith(for_downloads)},
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(BIN.parent / "home"),
            "PYTHONPATH": str(HERE / "plugins"),
            "CUDA_VISIBLE_DEVICES": "-1",
            "DO_NOT_TRACK": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "TORCHDYNAMO_DISABLE": "1",
            **cls.VARIABLES,
        }

    @classmethod
    def command(cls, model, port, *args):
        """The words that start the server. args come last, so they override the defaults."""
        address = ("--host", cli.LOOPBACK, "--port", port)
        weights = ("--load-format", "dummy") if Path(model, "script.json").exists() else ()
        named = ("--served-model-name", "puppet") if weights else ()
        words = (*cls.PROGRAM, model, *address, *weights, *named, *cls.OPTIONS, *args)
        return [str(word) for word in words]

    @classmethod
    @contextlib.contextmanager
    def serve(cls, model, *args):
        port = cli.free_port()
        command = cls.command(model, port, *args)
        with contextlib.closing(cli.Process(command, env=cls.environment())) as process:
            server = Server(process, port)
            process.wait_for(lambda: server.answers("/health"), "a healthy server", START_S)
            yield server

    @classmethod
    def validate(cls, commands):
        """What validate.py makes of each whole command."""
        words = {name: shlex.split(text)[2:] for name, text in commands.items()}
        with tempfile.TemporaryDirectory(prefix="qwendiag-validate-") as folder:
            given, results = Path(folder, "commands.json"), Path(folder, "results.json")
            given.write_text(json.dumps(words))
            command = [sys.executable, HERE / "validate.py", cls.NAME, given, results]
            with contextlib.closing(cli.Process(command, env=cls.environment())) as process:
                process.wait(timeout=START_S)
            return json.loads(results.read_text())


class Vllm(Engine):
    NAME = "vllm"
    PROGRAM = (BIN / "vllm", "serve")
    OPTIONS = ("--enable-auto-tool-choice", "--kv-cache-memory-bytes", 1 << 29)
    VARIABLES = {"VLLM_HOST_IP": cli.LOOPBACK, "VLLM_CPU_OMP_THREADS_BIND": "nobind"}


class Sglang(Engine):
    NAME = "sglang"
    PROGRAM = (BIN / "python", "-m", "sglang.launch_server", "--model-path")
    OPTIONS = (
        *("--device", "cpu", "--attention-backend", "torch_native", "--sleep-on-idle"),
        *("--max-total-tokens", 100000, "--max-running-requests", 8),
    )
    VARIABLES = {
        "SGLANG_HOST_IP": cli.LOOPBACK,
        "SGLANG_USE_CPU_ENGINE": "1",
        "SGLANG_EXTERNAL_MODEL_PACKAGE": "puppet_sglang",
    }


def build_model(folder, *args):
    subprocess.run([sys.executable, HERE / "build_model.py", folder, *args], check=True)
    return folder


def give_script(model, script):
    """Takes effect with the next token, even while a server runs."""
    draft = model / "draft.json"
    draft.write_text(json.dumps(script))
    draft.replace(model / "script.json")


class TestCase(cli.TestCase):
    """A subclass names its ENGINE."""

    def setUp(self):
        super().setUp()
        self.env.update(self.ENGINE.environment())

    def log_alarms(self, server):
        log = self.write("server.log", server.process.stdout + server.process.stderr)
        return self.alarms("--log", log)

    def remarks(self, *args):
        return self.run_json("doctor", *args, expect=(0, 1))["findings"]

    def alarms(self, *args):
        return {remark["rule"] for remark in self.remarks(*args) if remark["severity"] != "note"}


class ServedCase(TestCase):
    """Its tests share one server, started with ARGS on a puppet that has these DEFAULTS."""

    ARGS = PARSERS
    DEFAULTS = {}

    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="qwendiag-puppet-"))
        cls.model = build_model(Path(folder, "puppet"))
        sampling = cls.model / "generation_config.json"
        sampling.write_text(json.dumps({**json.loads(sampling.read_text()), **cls.DEFAULTS}))
        cls.server = stack.enter_context(cls.ENGINE.serve(cls.model, *cls.ARGS))

    def ask(self, command, *args, **options):
        return self.run_json(command, *args, "--url", self.server.url, **options)
