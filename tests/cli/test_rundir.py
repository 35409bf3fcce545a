"""The run directory, and runs that are stopped and carried on."""

import json
import resource
import signal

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

    def test_a_last_record_without_its_line_end_is_kept(self):
        self.play(self.mock(in_turn(stalls, healthy)), "-oout", expect=1)
        log = self.dir / "out/trials.jsonl"
        log.write_text(log.read_text().rstrip())
        result = self.run_json("run", "--resume", "out", "-n2", expect=1)
        self.assertEqual(result["modes"], {"stop-in-thinking": 1, "ok": 1})

    def test_what_a_kill_leaves_before_the_manifest_gives_way_to_a_new_run(self):
        for name in ("trials.jsonl", "run.json.part", "scenarios/hello.json"):
            self.write(f"out/{name}", "")
        self.assertIn("command again", self.run("run", "--resume", "out", expect=2).stderr)
        self.assertEqual(self.play(self.mock(healthy), "-oout")["trials"], 1)

    def fill_disk(self, server, trials):
        """Run with room for 4 KiB in each file."""
        args = ("run", "hello.json", "--url", server.url, "-n", trials, "-oout", "--json")
        return self.run_limited(resource.RLIMIT_FSIZE, 4096, *args)

    def test_a_failure_that_cannot_be_saved_is_still_counted(self):
        long_stall = harness.Stream([harness.chunk("stop", reasoning=f"Let me {[*range(999)]}")])
        result = self.fill_disk(self.mock(in_turn(long_stall, healthy)), 3)
        self.assertEqual((result.returncode, result.json()["failed"]), (1, 1), result)
        self.assertNotIn("saved", self.records("out")[0])
        self.assert_resumes(3, {"stop-in-thinking": 1, "ok": 2})

    def test_a_full_disk_keeps_the_finished_trials(self):
        result = self.fill_disk(self.mock(healthy), 60)
        self.assertEqual(result.returncode, 3, result)
        self.assertIn("--resume", result.stderr)
        self.assertIn(len(self.records("out")), range(10, 60))
        self.assertEqual(result.json()["trials"], len(self.records("out")))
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
