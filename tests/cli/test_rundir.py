"""The run directory, and runs that are stopped and carried on."""

import json
import resource
import signal
import subprocess

import harness
from common import RunCase, healthy, in_turn, listing, stalls


class Contents(RunCase):
    def test_a_failure_keeps_its_exact_request_and_reply(self):
        raw = b": hi\r\n\r\ndata: %s\r\n\r\n" % harness.to_bytes(
            harness.chunk("stop", reasoning="H")
        )
        server = self.mock(in_turn(healthy, harness.Stream([raw], done=False)))
        folder = self.dir / self.play(server, trials=2, expect=1)["dir"]
        self.assertEqual(folder.parent, self.dir / "qwendiag-runs")

        manifest = json.loads((folder / "run.json").read_text())
        self.assertEqual((manifest["format"], manifest["settings"]["trials"]), (1, 2))
        self.assertEqual(manifest["server"]["url"], server.url)
        self.assertEqual([scenario["name"] for scenario in manifest["scenarios"]], ["hello"])

        passed, failed = self.records(folder)
        self.assertNotIn("saved", passed)
        saved = folder / failed["saved"]
        self.assertEqual((saved / "request.json").read_bytes(), server.requests[-1].body)
        self.assertEqual((saved / "reply.sse").read_bytes(), raw)

    def test_an_earlier_run_is_never_overwritten(self):
        server = self.mock(healthy)
        self.assertNotEqual(self.play(server)["dir"], self.play(server)["dir"])
        self.play(server, "--out", "out")
        again = self.run("run", "smoke", "--url", server.url, "--out", "out", expect=2)
        self.assertIn("--resume", again.stderr)
        self.assertEqual(len(self.records("out")), 1)


class Stopping(RunCase):
    def start_until_stuck(self, *args):
        """Of ten trials three finish, one failing; the others wait until self.server is mended."""
        self.server = self.mock(in_turn(healthy, stalls, healthy, self.stuck))
        process = self.start("run", "hello.json", "--url", self.server.url, "-n10", "-oout", *args)
        process.wait_for(lambda: len(self.records("out")) == 3, "three trials")
        return process

    def stuck(self, request):
        self.server.closing.wait()
        return harness.Raw(b"")

    def assert_resumes(self, trials, modes):
        before = self.records("out")
        result = self.run_json("run", "--resume", "out", expect=(0, 1))
        after = self.records("out")
        self.assertEqual(after[: len(before)], before)
        self.assertEqual(sorted(r["trial"] for r in after), list(range(1, trials + 1)))
        self.assertEqual(result["modes"], modes)

    def test_an_interrupt_prints_the_summary_so_far(self):
        result = self.start_until_stuck().stop(signal.SIGINT, expect=128 + signal.SIGINT)
        for text in ("1/3 failed", "stop-in-thinking", "interrupted", "--resume"):
            self.assertIn(text, result.stdout)

    def test_a_kill_loses_and_doubles_nothing_even_with_a_torn_line(self):
        for torn in ("", '{"scenario":"hello","trial":9,"mo'):
            with self.subTest(torn=torn):
                process = self.start_until_stuck("-j", 3)
                self.assertIn("another", self.run("run", "--resume", "out", expect=2).stderr)
                process.stop(signal.SIGKILL)
                with (self.dir / "out/trials.jsonl").open("a") as log:
                    log.write(torn)
                self.server.routes[self.server.CHAT_PATH] = healthy
                self.assert_resumes(10, {"ok": 9, "stop-in-thinking": 1})
                (self.dir / "out").rename(self.dir / f"done-{len(torn)}")

    def test_a_full_disk_keeps_the_finished_trials(self):
        server = self.mock(healthy)
        result = subprocess.run(
            [harness.QWENDIAG, "run", "hello.json", "--url", server.url, "-n60", "-oout", "--json"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            cwd=self.dir,
            env=self.env,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, 3, result.stderr)
        self.assertIn("--resume", result.stderr)
        self.assertIn(len(self.records("out")), range(10, 60))
        self.assertEqual(json.loads(result.stdout)["trials"], len(self.records("out")))
        self.assert_resumes(60, {"ok": 60})

    def test_resuming_keeps_the_settings_and_the_scenario(self):
        server = self.mock(healthy)
        self.play(server, "--out", "out", "--set", "top_k=5", "--no-stream", "--context", "2k")
        (self.dir / "hello.json").unlink()
        self.run("run", "--resume", "out", "-n", 2)
        self.assertEqual(server.chats[-1], server.chats[-2])
        self.assertEqual(len(self.records("out")), 2)

    def test_resuming_refuses_what_would_make_the_trials_unlike(self):
        server = self.mock(healthy)
        self.play(server, "--out", "out", "--set", "top_k=5")
        resume = ("run", "--resume", "out", "-n", 2)
        for change in (("--set", "top_k=6"), ("--set", "top_p=1"), ("--no-stream",), ("chess",)):
            self.assertIn(change[0], self.run(*resume, *change, expect=2).stderr)
        server.routes.update(listing(harness.MODEL, max_model_len=4096))
        self.assertIn("context", self.run(*resume, expect=2).stderr)
        self.assertEqual(len(server.chats), 1)
