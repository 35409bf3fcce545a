"""Scenarios, replies and checks that the tests of `run` share."""

import json
import resource
import subprocess

import harness

HELLO = {"name": "hello", "turns": [{"user": "Say hello.", "expect": {"answer": "Hello"}}]}
REQUEST = {"model": harness.MODEL, "messages": [{"role": "user", "content": "Say hello."}]}


def healthy(request):
    return harness.chat(request, "Hello.")


def stalls(request):
    return harness.chat(request, reasoning="Let me think about")


def in_turn(*answers):
    """A handler that gives each answer, or calls each handler, once, and the last for ever."""
    left = list(answers)

    def handler(request):
        answer = left.pop(0) if len(left) > 1 else left[0]
        return answer(request) if callable(answer) else answer

    return handler


def listing(*names, **fields):
    """Routes for a server that lists these models."""
    return {"/v1/models": {"data": [{"id": name, **fields} for name in names]}}


class RunCase(harness.TestCase):
    """The scenario `hello.json` is in the working folder."""

    def setUp(self):
        super().setUp()
        self.write("hello.json", HELLO)

    def play(self, server, *args, scenario="hello.json", trials=1, **options):
        """The JSON summary of a run."""
        return self.run_json("run", scenario, "--url", server.url, "-n", trials, *args, **options)

    def run_limited(self, kind, limit, *args):
        """Run qwendiag under a resource limit, with its output in pipes, which that spares."""
        words = [harness.QWENDIAG, *map(str, args)]
        done = subprocess.run(
            words,
            preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)),
            cwd=self.dir,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=harness.TIMEOUT_S,
        )
        return harness.Result(words, done.returncode, done.stdout, done.stderr)

    def records(self, folder):
        """The whole lines of a run's trials.jsonl."""
        path = self.dir / folder / "trials.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def assert_fails_as(self, result, mode):
        """The run's one trial failed so, and its saved reply agrees. Returns its record."""
        self.assertEqual(result["modes"], {mode: 1})
        self.assertEqual(self.run_json("classify", result["dir"], expect=1)["mode"], mode)
        return self.records(result["dir"])[0]

    def assert_untestable(self, result, *remedies):
        self.assertEqual((result.returncode, result.stdout), (3, ""), result)
        for remedy in remedies:
            self.assertIn(remedy, result.stderr)
