"""What the tests of `bisect` and of the launchers share."""

import fcntl
import os
import signal
import sys
import unittest
from pathlib import Path

import common
import fake_server
import harness

SPEC = """--speculative-config '{"method":"mtp"}'"""
FP8 = "--kv-cache-dtype fp8"
SPEC_STALLS = "s.spec and 'stall'"
HELD = "'stall' if s.spec else 'hang' if os.path.exists('hold') else 'ok'"
PRIVATE = "my-own-business-4711"

PROGRAM = """\
#!{python} -SB
import os, signal, sys, time
sys.path.insert(0, {folder!r})
from fake_server import serve, start_worker
serve(lambda s: {rule}, lambda s: {prepare})
"""


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class LaunchCase(common.RunCase):
    """self.command starts the server that fake() writes. A test fails if it leaves one running.

    A search's path depends on measured times, so rules must leave nothing to chance.
    """

    def setUp(self):
        super().setUp()
        self.port = harness.free_port()
        self.url = f"http://{harness.LOOPBACK}:{self.port}/v1"
        self.command = f"./vllm serve fake --port {self.port} {SPEC} {FP8}"
        self.write(fake_server.JOURNAL, "")
        (self.dir / fake_server.LOCKS).mkdir()
        self.addCleanup(lambda: self.assertEqual(self.kill_servers(), [], "left running"))

    def fake(self, rule="None", prepare="None", name="vllm"):
        """rule and prepare are expressions in s, a fake_server.State; see fake_server.serve()."""
        folder = str(Path(__file__).resolve().parent)
        text = PROGRAM.format(python=sys.executable, folder=folder, rule=rule, prepare=prepare)
        self.write(name, text).chmod(0o755)

    def events(self, event):
        return fake_server.events(self.dir, event)

    def alive(self):
        locks = (self.dir / fake_server.LOCKS).iterdir()
        return [int(lock.name) for lock in locks if is_locked(lock)]

    def kill_servers(self):
        pids = self.alive()
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        harness.wait_until(lambda: not self.alive(), "the servers to end")
        return pids

    def start_by_hand(self, command=None):
        """Start the server as its user would, and wait until it listens."""
        before = len(self.events("ready"))
        words = ["sh", "-c", f"exec {command or self.command}"]
        process = harness.Process(words, env=self.env, cwd=self.dir)
        self.addCleanup(process.close)
        process.wait_for(lambda: len(self.events("ready")) > before, "the server")
        return process

    def bisect_args(self, flags):
        chosen = ("--flags", flags) if flags else ()
        return ("bisect", "hello.json", "--server", self.command, *chosen)

    def bisect(self, flags, *args, **options):
        return self.run_json(*self.bisect_args(flags), *args, **options)

    def assert_fixes(self, result, *fixes):
        """Each fix is written as "a" or "a+b"."""
        found = sorted("+".join(fix["flags"]) for fix in result["fixes"])
        self.assertEqual((result["verdict"], found), ("fixed", sorted(fixes)), result)


@unittest.skipUnless(sys.platform == "linux", "only Linux shows other processes")
class FoundCase(LaunchCase):
    """qwendiag is not told how the server starts."""

    def setUp(self):
        super().setUp()
        self.env["QWENDIAG_PORTS"] = str(self.port)
        self.env["TMPDIR"] = str(self.dir)

    def bisect_args(self, flags):
        return ("bisect", "hello.json", *(("--flags", flags) if flags else ()))

    def await_ready(self):
        def is_ready():
            return self.alive() and self.events("ready")[-1:] and self.alive() == [last()]

        def last():
            return self.events("ready")[-1]["pid"]

        harness.wait_until(is_ready, "one server")
        return last()

    def start_until_changed(self):
        """A search that is held in its first trial without speculation."""
        self.write("hold", "")
        process = self.start(*self.bisect_args("spec"), "--yes", "--out", "run")

        def is_held():
            starts = self.events("start")
            changed = [e["pid"] for e in starts if "--speculative-config" not in e["args"]]
            return any(event["pid"] in changed for event in self.events("chat"))

        process.wait_for(is_held, "a trial without speculation")
        return process
