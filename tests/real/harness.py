"""Real servers for the tests, running puppets: tiny models whose failures are known beforehand.

    class Llama(harness.TestCase):
        def test_a_healthy_call_passes(self):
            with harness.llama_server(self.puppet("healthy-call")) as server:
                self.run("run", harness.REQUEST, "--url", server.url)

$LLAMA_SERVER, $OLD_LLAMA_SERVER and $OLLAMA name the programs; `make check-real` sets them.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from cli import harness as cli
from cli.harness import CAPTURES, LOOPBACK, free_port

PUPPET = Path(__file__).resolve().parent / "puppet"
REQUEST = CAPTURES / "request.json"  # offers the tools that the puppets call
CONTEXT_TOKENS = 65536  # a puppet reads about one token a byte

OLLAMA_MODEL = "puppet"
MODELFILE = f"""\
FROM model.gguf
RENDERER qwen3.5
PARSER qwen3.5
PARAMETER repeat_penalty 1
PARAMETER num_thread 1
PARAMETER num_ctx {CONTEXT_TOKENS}
"""


@dataclass
class Server:
    process: cli.Process
    port: int

    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}/v1"

    def request(self, path, body=None):
        """GET a path, or POST JSON to it; return the status and the reply's bytes."""
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=cli.TIMEOUT_S)
        with contextlib.closing(connection):
            if body is None:
                connection.request("GET", path)
            else:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", path, json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def answers(self, path):
        try:
            return self.request(path)[0] == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False


def program(variable):
    path = shutil.which(os.environ.get(variable, ""))
    if not path:
        raise RuntimeError(f"${variable} names no program; set it, or use `make check-real`")
    return os.path.abspath(path)


def build_puppet(script, folder, overflow=False):
    """Write the model for puppet/scripts/SCRIPT.json into a folder, and return its path."""
    model = Path(folder, f"{script}{'-overflow' if overflow else ''}.gguf")
    command = [sys.executable, PUPPET / "puppet.py", PUPPET / f"scripts/{script}.json", model]
    subprocess.run(command + (["--overflow"] if overflow else []), check=True)
    return model


def llama_command(model, port, *args):
    """The words that start llama-server; shlex.join() makes them a value for --server."""
    defaults = f"--host {LOOPBACK} --port {port} -c {CONTEXT_TOKENS} -np 1 -t 1 --temp 1 --offline"
    return [program("LLAMA_SERVER"), "-m", str(model), *defaults.split(), *map(str, args)]


@contextlib.contextmanager
def _serve(command, env, port, health_path):
    with contextlib.closing(cli.Process(command, env=env)) as process:
        server = Server(process, port)
        process.wait_for(lambda: server.answers(health_path), "an answer from the server")
        yield server


@contextlib.contextmanager
def llama_server(model, *args):
    """Run llama-server until the block ends. args come last, so they override the defaults."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="qwendiag-llama-") as home:
        env = {**cli.inherited_environment(), "HOME": home}
        with _serve(llama_command(model, port, *args), env, port, "/health") as server:
            yield server


@contextlib.contextmanager
def ollama(model, *modelfile_lines, env=None):
    """Run Ollama, with the model as OLLAMA_MODEL, until the block ends."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="qwendiag-ollama-") as home:
        env = {
            **cli.inherited_environment(),
            "HOME": home,
            "OLLAMA_HOST": f"{LOOPBACK}:{port}",
            "OLLAMA_MODELS": str(Path(home, "models")),
            "OLLAMA_NO_CLOUD": "1",
            **(env or {}),
        }
        shutil.copy(model, Path(home, "model.gguf"))
        Path(home, "Modelfile").write_text(MODELFILE + "\n".join(modelfile_lines))
        with _serve([program("OLLAMA"), "serve"], env, port, "/api/version") as server:
            create = [program("OLLAMA"), "create", OLLAMA_MODEL, "-f", "Modelfile"]
            with contextlib.closing(cli.Process(create, env=env, cwd=home)) as process:
                process.wait()
            yield server


class TestCase(cli.TestCase):
    def puppet(self, script, overflow=False):
        return build_puppet(script, self.dir, overflow)

    def use_compose_without_engine(self):
        self.compose = program("DOCKER_COMPOSE")
        self.write("bin/docker", f'#!/bin/sh\nshift\nexec "{self.compose}" "$@"\n').chmod(0o755)
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"
        # Nothing here may reach an engine that this machine happens to have.
        self.env["DOCKER_HOST"] = f"tcp://{LOOPBACK}:{self.dead_port}"
