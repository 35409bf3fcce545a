"""The bug report, the job summary and JUnit XML."""

import json
import re
import shutil
import subprocess
import unittest
from xml.etree import ElementTree

import harness
from common import HELLO, REQUEST, RunCase, healthy, in_turn, listing, stalls

HOSTILE = (
    "<script>x</script> ]]> \0 \x1b[31m \uffff \u202e | \\| @someone ![i](http://h.invalid/i) "
    "' \" $(touch run) `touch run`\n````\nEND_OF_REQUEST\n# x"
)
EXPORTS = ("--markdown", "bug.md", "--junit", "junit.xml")
BLOCK = re.compile(r"^(`{3,})(\w+)\n(.*?)^\1`*$", re.S | re.M)
SPAN = re.compile(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)")
needs_curl = unittest.skipUnless(shutil.which("curl"), "needs curl")


class ExportCase(RunCase):
    def setUp(self):
        super().setUp()
        self.env["GITHUB_STEP_SUMMARY"] = str(self.dir / "job.md")

    def read(self, name):
        return (self.dir / name).read_text(encoding="utf-8")

    def cases(self):
        """Each JUnit case's only child, by the case's name."""
        suite = ElementTree.parse(self.dir / "junit.xml").find("testsuite")
        tags = [case[0].tag for case in suite]
        self.assertEqual(
            [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")],
            [len(tags), *map(tags.count, ("failure", "error", "skipped"))],
        )
        return {case.get("name"): case[0] for case in suite}

    def outcomes(self):
        return {name: child.tag for name, child in self.cases().items()}

    def paste(self, shell="sh", **env):
        """Run the shell blocks under "To reproduce", and return the lines printed."""
        section = self.read("bug.md").partition("## To reproduce")[2]
        script = "".join(body for _, _, body in BLOCK.findall(section))
        done = subprocess.run(
            [shell],
            input=script.encode(),
            cwd=self.dir,
            env={**self.env, **env},
            capture_output=True,
            timeout=harness.TIMEOUT_S,
            check=True,
        )
        self.assertEqual(done.stderr, b"")
        return done.stdout.decode().splitlines()


class BugReport(ExportCase):
    def test_it_has_the_setup_the_rates_and_an_excerpt(self):
        server = self.mock(in_turn(healthy, stalls))
        self.play(server, "--set", "top_k=7", *EXPORTS, trials=4, expect=1)
        report = self.read("bug.md")
        self.assertRegex(report, r"^# `stop-in-thinking` in 3 of 4 trials with `mock-model`")
        for text in ('{"top_k":7}', "command is not known", "| 3/4 |", "Let me think about"):
            self.assertIn(text, report)
        self.assertNotIn(str(self.dir), report)

    def test_a_launch_command_loses_its_folders(self):
        command = f"{harness.QWENDIAG} sim --listen {harness.LOOPBACK}:{harness.free_port()}"
        url = command.rpartition(" ")[2]
        self.run("run", "smoke", "-n1", "--server", command, "--url", url, *EXPORTS)
        self.assertRegex(self.read("bug.md"), rf"\n\./[^/]+ sim \\\n  --listen {url}\n")

    @needs_curl
    def test_the_loop_repeats_the_request_and_shows_each_ending(self):
        self.write("own.json", {**REQUEST, "messages": [{"role": "user", "content": HOSTILE}]})
        server = self.mock(stalls)
        for shell, options in (("sh", ["-j3"]), ("bash", ["--no-stream"])):
            with self.subTest(shell=shell):
                options += ["--set", "seed=null"]  # or some trials would get seeds of their own
                self.play(server, *options, *EXPORTS, scenario="own.json", trials=3, expect=1)
                sent = server.chats[-1]
                server.requests.clear()
                lines = self.paste(shell, API_KEY="a key")
                self.assertEqual(server.chats, [sent] * 6)  # 3/3 proves a rate over 43%
                self.assertEqual(server.requests[0].headers["Authorization"], "Bearer a key")
                ending = "HTTP 200 finish_reason=stop thinking=18 answer=0 call=0"
                expected = [f"{n}: {ending} | Let me think about" for n in range(1, 7)]
                self.assertEqual(sorted(lines), expected)
                self.assertFalse((self.dir / "run").exists())

    @needs_curl
    def test_the_loop_reaches_a_server_with_a_private_certificate(self):
        server = self.mock(stalls, tls=True)
        self.play(server, "--ca-file", server.certificate, *EXPORTS, trials=3, expect=1)
        self.assertIn("Set `CURL_CA_BUNDLE`", self.read("bug.md"))
        lines = self.paste(CURL_CA_BUNDLE=str(server.certificate))
        self.assertIn("HTTP 200 finish_reason=stop", lines[0])

    def test_a_failure_late_in_a_trial_takes_more_repeats(self):
        self.write("two.json", {**HELLO, "turns": HELLO["turns"] * 2})
        server = self.mock(in_turn(*[healthy, stalls] * 3))
        self.play(server, *EXPORTS, scenario="two.json", trials=3, expect=1)
        self.assertIn("the request 13 times", self.read("bug.md"))

    @needs_curl
    def test_a_large_request_is_attached(self):
        self.write("own.json", {**REQUEST, "messages": [{"role": "user", "content": "a " * 40000}]})
        server = self.mock(stalls)
        result = self.play(server, *EXPORTS, scenario="own.json", expect=1)
        self.assertLess(len(self.read("bug.md")), 65536)
        name = re.search(r"\*\*Attach\*\* `(.*?)`", self.read("bug.md"))[1]
        shutil.copy(self.dir / result["dir"] / name, self.dir)
        sent = server.requests[-1].body
        self.assertIn("finish_reason=stop", self.paste()[0])
        self.assertEqual(server.requests[-1].body, sent)
        self.assertNotIn("Authorization", server.requests[-1].headers)

    def test_a_request_is_read_only_from_within_the_run(self):
        self.play(self.mock(stalls), "--out", "out", expect=1)
        self.write("outside/request.json", {"private": "not for the report"})
        (self.dir / "out/link").symlink_to(self.dir / "outside")
        record = self.records("out")[0]
        for saved in ("../outside", str(self.dir / "outside"), "link", "failures/gone", ""):
            with self.subTest(saved=saved):
                self.write("out/trials.jsonl", json.dumps({**record, "saved": saved}) + "\n")
                report = self.run("report", "out", "--markdown", "-", expect=(0, 1)).stdout
                self.assertIn("does not hold this trial's request", report)
                self.assertNotIn("not for the report", report)

    def test_clustered_failures_and_differences_are_named(self):
        self.play(self.mock(in_turn(*[healthy] * 15, stalls)), "-oa", trials=30, expect=1)
        self.play(self.mock(healthy), "-ob", trials=30)
        self.play(self.mock(in_turn(*[healthy, stalls] * 15)), "-oc", trials=30, expect=1)
        report = self.run("report", "a", "b", "c", "--markdown", "-", expect=(0, 1)).stdout
        self.assertIn("kept failing from trial 16 on", report)
        self.assertIn("15/30 with c, but 0/30 with b", report)
        self.assertNotIn("15/30 with a", report)

    def test_a_simulated_bisect_says_so_and_names_its_fix(self):
        result = self.run_json("bisect", "--demo", expect=(0, 1))
        self.run("report", result["dir"], *EXPORTS, expect=(0, 1))
        fix = result["fixes"][0]["flags"][0]
        self.assertIn("not a real server", self.read("bug.md").partition("\n")[0])
        self.assertRegex(self.read("bug.md"), rf"What to do:.*{fix}.*\n\n## Setup")
        self.assertIn(fix, self.cases()["bisect"].get("message"))


class Verdicts(ExportCase):
    def gate(self, handler, trials, expect):
        server = self.mock(handler)
        self.play(server, "--max-fail-rate", "20%", *EXPORTS, trials=trials, expect=expect)

    def test_a_pass_is_green_and_joins_the_job_summary(self):
        self.write("job.md", "An earlier step")
        self.gate(healthy, 50, expect=0)
        self.assertEqual(self.outcomes(), {"hello": "system-out"})
        self.assertRegex(self.read("job.md"), r"^An earlier step\n## qwendiag gate: pass\n")
        self.assertIn("the failure rate is below 20%", self.read("job.md"))

    def test_a_failure_shows_its_text(self):
        self.gate(stalls, 50, expect=1)
        self.assertEqual(self.outcomes(), {"hello": "failure"})
        for text in (self.cases()["hello"].text, self.read("job.md")):
            self.assertIn("every trial failed, from the first", text)
            self.assertIn("Let me think about", text)

    def test_an_inconclusive_gate_is_not_green(self):
        self.gate(in_turn(stalls, healthy), 20, expect=4)
        self.assertEqual(self.outcomes(), {"hello": "skipped", "(gate)": "error"})
        self.assertIn("would decide", self.cases()["hello"].get("message"))

    def test_a_run_that_could_not_test_is_an_error(self):
        server = self.mock(in_turn(healthy, harness.error(401, "bad key")))
        self.run("run", "hello.json", "--url", server.url, *EXPORTS, expect=3)
        self.assertEqual(self.outcomes(), {"hello": "skipped", "(run)": "error"})


class ForeignText(ExportCase):
    def assert_inert(self, markdown):
        self.assertIn("<script>", markdown)
        self.assertNotRegex(markdown, "[\0\x1b\u202e]")
        prose = SPAN.sub("", BLOCK.sub("", markdown))
        for text in ("<script", "@someone", "![", "h.invalid", "`", "\n# x"):
            self.assertNotIn(text, prose)
        for row in re.findall(r"^\| .*", BLOCK.sub("", markdown), re.M):
            self.assertEqual(len(re.findall(r"(?<!\\)\|", row)), 5, row)

    def test_it_stays_text_wherever_it_comes_from(self):
        call = harness.tool_call(HOSTILE, {})
        replies = (
            lambda request: harness.chat(request, reasoning=HOSTILE, finish_reason="`<script>|"),
            lambda request: harness.chat(request, calls=[call]),
            harness.error(500, HOSTILE),
        )
        for number, reply in enumerate(replies):
            with self.subTest(number=number):
                self.write("job.md", "")
                server = self.mock(reply, listing(HOSTILE))
                vary = ("--vary", "user=a|b`<script>,@someone\\|")
                self.play(server, *vary, *EXPORTS, trials=2, expect=(0, 1))
                self.assert_inert(self.read("bug.md"))
                self.assert_inert(self.read("job.md"))
                for case in self.cases().values():
                    self.assertIn("<script>x</script> ]]>", case.text)
