"""A stand-in for docker, podman and compose, whose containers really run.

    docker = fake_docker.Engine(self)       # in setUp; first on the PATH of self.env
    docker.image("vllm/vllm-openai:v1", Entrypoint=["./vllm", "serve"], Env=["A=1"])
    docker("run", "-d", "--name", "llm", "-p", f"{port}:{port}", "vllm/vllm-openai:v1", "fake")
    docker("compose", "up", "-d", env={"SPEC_N": "3"})
    docker.inspect("llm")["State"]["Pid"]

A container gets only its own variables, and starts in the test's folder unless it has a WorkingDir.
It sees the host's files, with its mounts over them. Bubblewrap gives it those mounts and a network
of its own, which a process named docker-proxy leads into. Without bubblewrap it is a plain process,
so mark a test with @fake_docker.needs_sandbox if it has mounts or a fixed port inside.

Compose files must be JSON, in the long form that `docker compose config` prints, unless Engine is
given the real program as compose=PATH.

Unlike a real engine, it reaches a server that listens only on its container's loopback, shares the
host's process ids, and takes every SIGKILL that it did not send for a lack of memory.
"""

import json
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

PROGRAM = """\
#!{python} -IS
import sys
sys.path.insert(0, {home!r})
from fake_engine.cli import main
main({home!r})
"""


def find_sandbox():
    bwrap = shutil.which("bwrap")
    trial = [bwrap, "--dev-bind", "/", "/", "--unshare-net", "true"]
    return bwrap if bwrap and not subprocess.run(trial, capture_output=True).returncode else None


BWRAP = find_sandbox()
needs_sandbox = unittest.skipUnless(BWRAP, "bubblewrap is missing, or not allowed")


class Engine:
    """Its containers are removed when the test ends. name may be "podman"."""

    def __init__(self, test, name="docker", compose=None):
        self.test, self.home = test, test.dir / f"{name}-engine"
        (self.home / "containers").mkdir(parents=True)
        self.settings = {"name": name, "compose": compose, "bwrap": BWRAP, "images": {}}
        self.configure(folder=str(test.dir), path=test.env["PATH"], refusals={})
        # A copy, beside which Python may keep what it compiles.
        shutil.copytree(Path(__file__).with_name("fake_engine"), self.home / "fake_engine")
        text = PROGRAM.format(python=sys.executable, home=str(self.home))
        self.program = test.write(f"bin/{name}", text)
        self.program.chmod(0o755)
        test.env["PATH"] = f"{self.program.parent}:{test.env['PATH']}"
        test.addCleanup(self.remove_all)

    def configure(self, **settings):
        """refusals maps a verb, or "*", to the message with which it fails."""
        self.settings.update(settings)
        (self.home / "settings.json").write_text(json.dumps(self.settings))

    def image(self, name, files=None, **config):
        """config is as `image inspect` has it. files maps paths in the image to the host's."""
        files = {inside: str(outside) for inside, outside in (files or {}).items()}
        self.settings["images"][name] = {"Config": config, "files": files}
        self.configure()

    def __call__(self, *words, env=None, cwd=None, expect=0):
        """Returns what it prints, or its complaint if it is expected to fail."""
        command = [str(word) for word in (self.program, *words)]
        where = {"env": {**self.test.env, **(env or {})}, "cwd": cwd or self.test.dir}
        done = subprocess.run(command, **where, input="", capture_output=True, text=True)
        self.test.assertEqual(done.returncode, expect, f"{command}: {done.stderr}")
        return done.stderr if expect else done.stdout

    def inspect(self, name):
        return json.loads(self("container", "inspect", name))[0]

    def states(self):
        """Such as {"llm": "running"}."""
        return {c["Name"][1:]: c["State"]["Status"] for c in json.loads(self("dump"))}

    def started(self):
        """Each container that was ever started, as `inspect` gave it then."""
        path = self.home / "started.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def remove_all(self):
        self.configure(refusals={})
        if names := self.states():
            self("rm", "-f", *names)
