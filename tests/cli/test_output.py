"""What `run`, `list` and `explain` print, on pipes and on terminals."""

import contextlib
import os
import pty
import re
import resource
import subprocess

import harness
from common import HELLO, RunCase, healthy, in_turn, listing, stalls

COLOUR = re.compile(r"\x1b\[\d*m")
ERASE_LINE = "\r\x1b[K"


def wrong(request):
    return harness.chat(request, "Goodbye.")


class Summary(RunCase):
    def test_json_has_the_counts_and_the_interval(self):
        server = self.mock(in_turn(*[stalls] * 10, wrong, healthy))
        result = self.play(server, trials=30, expect=1)
        wanted = {
            "format": 1,
            "verdict": "fail",
            "trials": 30,
            "failed": 10,
            "modes": {"stop-in-thinking": 10, "wrong-answer": 1, "ok": 19},
            "finish_reasons": {"stop": 30},
        }
        self.assertEqual({key: result[key] for key in wanted}, wanted)
        self.assertAlmostEqual(result["rate"], 1 / 3)
        self.assertEqual([round(end, 3) for end in result["interval"]], [0.192, 0.512])
        (row,) = result["scenarios"]
        self.assertEqual((row["name"], row["trials"], row["failed"]), ("hello", 30, 10))

    def test_text_has_the_rate_the_tail_and_the_place(self):
        server = self.mock(in_turn(*[stalls] * 10, healthy))
        result = self.run("run", "hello.json", "--url", server.url, "-n30", "-oout", expect=1)
        self.assertIn("✗" * 10 + "·" * 20 + "   10/30 failed · 33% (95%: 19–51%)", result.stdout)
        self.assertRegex(result.stdout, r"stop-in-thinking +10 +finish_reason stop .* turn 1")
        self.assertIn("Let me think about▌", result.stdout)
        self.assertIn(str(self.dir / "out"), result.stdout)
        self.assertRegex(result.stderr, r"^.*1/30 trials.* left\n")
        self.assertNotIn("\x1b", result.stdout + result.stderr)

    def test_a_clean_run_says_what_it_rules_out(self):
        result = self.run("run", "hello.json", "--url", self.mock(healthy).url, "--quiet")
        self.assertIn("0/20 failed · below 14%", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_fail_on_chooses_what_fails(self):
        self.assertEqual(self.play(self.mock(wrong))["verdict"], "pass")
        self.assertEqual(self.play(self.mock(stalls), "--fail-on", "loop")["verdict"], "pass")
        result = self.play(self.mock(wrong), "--fail-on", "wrong-answer", expect=1)
        self.assertEqual(result["failed"], 1)

    def test_suggested_commands_work_from_another_folder(self):
        scenario = self.write("it's $here/own.json", HELLO).relative_to(self.dir)
        elsewhere = self.write("elsewhere/empty", "").parent
        for handler, more in ((stalls, ()), (healthy, ()), (healthy, ("--budget", "1tok"))):
            server = self.mock(handler, listing("a b", "other"))
            args = ("-m", "a b", "-H", "X-Team: a b", "--set", 'stop=["it\'s"]', *more)
            commands = self.play(server, *args, scenario=scenario, trials=2, expect=None)["next"]
            played = len(server.chats)
            for command in commands:
                with self.subTest(command):
                    ran = subprocess.run(
                        ["sh", "-c", command], cwd=elsewhere, env=self.env, capture_output=True
                    )
                    self.assertIn(ran.returncode, (0, 1, 4), ran.stderr)
            self.assertGreater(len(server.chats), played)
            self.assertEqual({chat["model"] for chat in server.chats}, {"a b"})
            self.assertEqual({r.headers["X-Team"] for r in server.requests}, {"a b"})

    def test_a_result_that_cannot_be_written_is_an_error(self):
        with (self.dir / "modes.txt").open("w") as out:
            result = subprocess.run(
                [harness.QWENDIAG, "list", "modes"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
                env=self.env,
                stdout=out,
                stderr=subprocess.PIPE,
            )
        self.assertEqual(result.returncode, 3)
        self.assertIn(b"cannot write", result.stderr)


class Terminal(RunCase):
    def on_terminal(self, server, **env):
        """All that a run of two trials writes to its terminal."""
        ours, theirs = pty.openpty()
        args = [harness.QWENDIAG, "run", "hello.json", "--url", server.url, "-n2"]
        env = {**self.env, "TERM": "xterm", **env}
        with subprocess.Popen(args, cwd=self.dir, env=env, stdout=theirs, stderr=theirs):
            os.close(theirs)
            data = b""
            with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
                while more := terminal.read(4096):
                    data += more
        return data.decode()

    def test_progress_is_one_line_that_is_erased(self):
        progress, _, summary = self.on_terminal(self.mock(stalls)).rpartition(ERASE_LINE)
        self.assertIn("/2 trials", progress)
        self.assertNotIn("\n", progress)
        self.assertIn("2/2 failed", summary)
        self.assertRegex(summary, COLOUR)

    def test_no_color_and_a_dumb_terminal(self):
        self.assertNotRegex(self.on_terminal(self.mock(stalls), NO_COLOR="1"), COLOUR)
        self.assertNotIn("\x1b", self.on_terminal(self.mock(stalls), TERM="dumb"))

    def test_a_server_cannot_control_the_terminal(self):
        text = "one\x1b]0;title\x07 two\x9b2J three\u202e"
        thinks = lambda r: harness.chat(r, reasoning=text, finish_reason=text)  # noqa: E731
        server = self.mock(in_turn(thinks, harness.error(500, text)), listing(text))
        shown = self.on_terminal(server, NO_COLOR="1").replace(ERASE_LINE, "")
        (folder,) = self.dir.glob("qwendiag-runs/*")
        dry = self.run("run", "hello.json", "--url", server.url, "--dry-run").stdout
        for output in (shown, dry, self.run("classify", folder, expect=1).stdout):
            self.assertIn("three", output)
            self.assertNotRegex(output, "[\x1b\x07\x9b\u202e]")


class Tables(harness.TestCase):
    def test_scenarios_are_those_in_the_source(self):
        files = sorted(path.stem for path in harness.ROOT.glob("scenarios/*.yaml"))
        self.assertEqual(sorted(row["name"] for row in self.run_json("list", "scenarios")), files)

    def test_every_mode_is_explained(self):
        rows = self.run_json("list", "modes")
        harmless = {row["name"] for row in rows if not row["failure"]}
        self.assertEqual(harmless, {"ok", "wrong-answer", "setup-error"})
        for row in rows:
            words = " ".join(self.run("explain", row["name"]).stdout.split())
            for text in (row["about"], *row["flags"]):
                self.assertIn(text, words)
