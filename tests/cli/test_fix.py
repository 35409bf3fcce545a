"""`fix`: from the symptom to the user's own file."""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess

import harness
from launching import FP8, SPEC, FoundCase, LaunchCase

STALLS = "s.spec and 'Hello' not in s.text and s.number % 3 == 0 and 'stall'"
SECOND_TURN = "s.spec and 'Once more' in s.text and s.repeat % 2 and 'stall'"
TWO_TURNS = {"name": "talk", "turns": [{"user": "Greet me."}, {"user": "Once more."}]}
SCRIPT = f"""\
#!/bin/sh
# My server.
PORT={{port}}
exec ./vllm serve fake --port "$PORT" \\
  {SPEC} \\
  {FP8} --enable-auto-tool-choice --tool-call-parser hermes
"""


class Mending:
    def prepare(self, rule=STALLS, **more):
        self.fake(rule, **more)
        self.before = SCRIPT.replace("{port}", str(self.port))
        self.after = self.before.replace(f"  {SPEC} \\\n", "")
        self.script = self.write("serve.sh", self.before)
        self.script.chmod(0o750)
        self.write("talk.json", TWO_TURNS)

    def paste(self, command, **options):
        return self.run_json(*shlex.split(command.rpartition(" && ")[2])[1:], **options)


class Given(Mending, LaunchCase):
    def fix(self, *args, scenario="talk.json", **options):
        return self.run_json("fix", scenario, "--server", "@serve.sh", *args, **options)

    def test_nothing_is_written_until_it_is_asked_for(self):
        self.prepare()
        result = self.fix("--yes")
        self.assertEqual((result["verdict"], result["mode"]), ("fixed", "stop-in-thinking"))
        self.assertEqual(result["fix"]["flags"], ["spec"])
        self.assertEqual((result["applied"], result["verified"]), (False, False))
        self.assertEqual(self.script.read_text(), self.before)
        with open(result["patch"]) as patch:
            subprocess.run(
                ["patch", "-sp1", "-o", "patched"], stdin=patch, cwd=self.dir, check=True
            )
        self.assertEqual((self.dir / "patched").read_text(), self.after)

        starts = len(self.events("start"))
        applied = self.paste(result["next"][0])
        self.assertEqual((applied["applied"], applied["verified"]), (True, True))
        self.assertGreaterEqual(applied["check"]["trials"], 10)
        self.assertEqual(len(self.events("start")), starts + 1)
        self.assertEqual(self.script.read_text(), self.after)
        subprocess.run(applied["undo"], shell=True, check=True)
        self.assertEqual(self.script.read_text(), self.before)
        self.assertEqual(self.script.stat().st_mode & 0o777, 0o750)
        self.assertFalse(self.run_json("fix", "--resume", result["dir"])["applied"])
        self.assertTrue(self.paste(result["next"][0])["verified"])
        self.assertEqual(self.script.read_text(), self.after)

    def test_the_first_lines_say_what_is_wrong_and_what_to_do(self):
        self.prepare()
        result = self.run("fix", "talk.json", "--server", "@serve.sh")
        opening = " ".join(result.stdout.partition("---")[0].split())
        self.assertRegex(opening, r"^In \d+ of \d+ trials, the reply ended inside its thinking")
        self.assertIn("turn speculative decoding off. Nothing has been changed yet", opening)
        self.assertNotRegex(result.stdout + result.stderr, r"\b(fixed|cleared|survey\w*|spec)\b")
        self.assertRegex(result.stderr, r"(?s)Step 1 of 5.*Step 4 of 5.*so far")

    def test_a_file_that_changed_meanwhile_is_left_alone(self):
        self.prepare()
        found = self.fix()
        self.script.write_text(self.before + "# A later thought.\n")
        result = self.paste(found["next"][0], expect=2)
        self.assertIn("has changed since", result["not_applied"])
        self.assertEqual(self.script.read_text(), self.before + "# A later thought.\n")

    def test_a_file_with_which_the_server_will_not_start_is_taken_back(self):
        self.prepare(prepare="'speculative' in open('serve.sh').read() or sys.exit(9)")
        result = self.fix("--apply", expect=3)
        self.assertEqual((result["applied"], result["verified"]), (False, False))
        self.assertIn("status 9", result["not_applied"])
        self.assertEqual(self.script.read_text(), self.before)
        self.assertEqual(list(self.dir.glob("serve.sh.*")), [])

    def test_a_resumed_fix_still_takes_that_back(self):
        hold = "time.sleep(300 * os.path.exists('hold'))"
        self.prepare(prepare=f"'speculative' in open('serve.sh').read() or {hold} or sys.exit(9)")
        self.fix("-o", "run")
        self.write("hold", "")
        starts = len(self.events("start"))
        process = self.start("fix", "--resume", "run", "--apply")
        process.wait_for(lambda: len(self.events("start")) > starts, "the start")
        process.stop(signal.SIGINT)
        (self.dir / "hold").unlink()
        self.assertFalse(self.run_json("fix", "--resume", "run", expect=3)["applied"])
        self.assertEqual(self.script.read_text(), self.before)

    def test_one_turn_is_replayed_and_the_fix_is_checked_on_the_whole_scenario(self):
        self.prepare(SECOND_TURN)
        result = self.fix("--apply")
        self.assertEqual((result["one_turn"], result["verified"]), (True, True))
        check = self.run_json("report", f"{result['dir']}/check")
        self.assertEqual([row["name"] for row in check["scenarios"]], ["talk"])
        self.assertIn("fixes", self.run_json("report", result["dir"]))

    def test_a_fix_that_holds_for_one_turn_only_is_not_verified(self):
        self.prepare(f"{SECOND_TURN} or not s.spec and 'Once more' not in s.text and 'stall'")
        result = self.fix("--apply", expect=1)
        self.assertEqual((result["verdict"], result["verified"]), ("inconclusive", False))
        self.assertIn("before-qwendiag", result["undo"])
        again = self.run_json("fix", "--resume", result["dir"], expect=1)
        self.assertEqual(again["check"], result["check"])

    def test_the_trials_that_reproduced_it_are_the_control(self):
        self.prepare()
        result = self.fix("-j", 1, scenario="hello.json")
        played = (self.dir / result["dir"] / "trials.jsonl").read_text().count("\n")
        search = self.run_json("report", result["search"])
        self.assertEqual(search.get("borrowed_trials"), played)
        self.assertEqual(result["fix"]["before"]["trials"], played)

    def test_it_starts_from_an_earlier_run(self):
        self.prepare(SECOND_TURN)
        self.run("run", "talk.json", "hello.json", "--server", "@serve.sh", "-o", "was", expect=1)
        result = self.fix(scenario="was")
        self.assertEqual((result["scenario"], result["one_turn"]), ("talk", True))
        shutil.rmtree(self.dir / "was")
        self.assertTrue(self.paste(result["next"][0])["verified"])

    def test_without_a_fix_there_is_a_way_forward(self):
        self.prepare("s.number % 2 and 'stall'")
        result = self.fix("--flags", "spec", scenario="hello.json", expect=1)
        self.assertEqual((result["verdict"], result["fix"]), ("no-flag-matters", None))
        self.assertRegex(result["next"][0], r" watch --url \S+ --nudge$")
        with open(result["bug_report"]) as report:
            self.assertIn("stop-in-thinking", report.read())

    def test_a_server_that_never_fails_is_not_called_sound(self):
        self.prepare("None")
        result = self.run("fix", "hello.json", "--server", "@serve.sh", expect=4)
        self.assertIn("does not show that the server is sound", " ".join(result.stdout.split()))
        self.assertEqual(len(self.events("start")), 1)

    def test_looking_on_takes_the_fix_that_keeps_the_thinking(self):
        self.prepare(f"s.thinking and {STALLS}")
        result = self.fix("--flags", "thinking,spec", "--keep-looking")
        self.assertEqual(result["fix"]["flags"], ["spec"])
        self.assertEqual(len(self.run_json("report", result["search"])["fixes"]), 2)

    def test_it_resumes_after_its_budget_and_not_from_a_copy(self):
        self.prepare()
        stopped = self.fix("--budget", "100tok", "-o", "mine", expect=4)
        self.assertEqual(stopped["stopped"]["reason"], "budget")
        subprocess.run(["cp", "-r", "mine", "theirs"], cwd=self.dir, check=True)
        self.run("fix", "--resume", "theirs", "--apply", "--server", "@serve.sh", expect=2)
        self.assertEqual(self.script.read_text(), self.before)
        self.assertEqual(self.paste(stopped["next"][0])["fix"]["flags"], ["spec"])

    def test_a_terminal_is_shown_the_change_and_asked(self):
        for answer in ("n", "y"):
            with self.subTest(answer):
                self.prepare()
                ours, theirs = pty.openpty()
                self.addCleanup(os.close, ours)
                words = [harness.QWENDIAG, "fix", "talk.json", "--server", "@serve.sh", "-q"]
                streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
                with subprocess.Popen(words, env=self.env, cwd=self.dir, **streams) as process:
                    os.close(theirs)
                    shown = b""
                    while b"[y/N]" not in shown:
                        shown += os.read(ours, 4096)
                    os.write(ours, f"{answer}\n".encode())
                self.assertEqual(process.returncode, 0)
                self.assertIn(f"-  {SPEC}".encode(), shown)
                self.assertEqual(self.script.read_text() == self.after, answer == "y")

    def test_a_bisect_saves_the_same_patch_and_says_how_to_apply_and_verify_it(self):
        self.prepare()
        text = self.run("bisect", "talk.json", "--server", "@serve.sh", "--flags", "spec").stdout
        self.assertNotRegex(text, r"\b(fixed|cleared|survey|flatters)\b")
        self.assertEqual(self.script.read_text(), self.before)
        for pattern in (r"(?m)^  apply +(.*)", r"(?m)^verify .*\n +(.*)"):
            command = re.search(pattern, text)[1]
            subprocess.run(command, shell=True, env=self.env, check=True, capture_output=True)
        self.assertEqual(self.script.read_text(), self.after)


class Found(Mending, FoundCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.kill_servers)

    def arguments_now(self):
        pid = self.await_ready()
        return next(e["args"] for e in self.events("start") if e["pid"] == pid)

    def test_the_server_is_left_running_with_the_fix(self):
        self.prepare()
        self.start_by_hand("./serve.sh")
        result = self.run_json("fix", "talk.json", "--apply", "--yes")
        self.assertEqual((result["applied"], result["verified"]), (True, True))
        self.assertEqual(self.script.read_text(), self.after)
        self.assertNotIn("--speculative-config", self.arguments_now())

    def test_one_that_will_not_start_with_it_comes_back_as_it_was(self):
        self.prepare(prepare="'speculative' in open('serve.sh').read() or sys.exit(9)")
        self.start_by_hand("./serve.sh")
        result = self.run_json("fix", "talk.json", "--apply", "--yes", expect=3)
        self.assertIn("status 9", result["not_applied"])
        self.assertEqual(self.script.read_text(), self.before)
        self.assertIn("--speculative-config", self.arguments_now())

    def test_a_command_that_is_in_no_file_is_applied_to_the_process(self):
        self.prepare()
        self.start_by_hand()
        result = self.run_json("fix", "talk.json", "--apply", "--yes")
        self.assertEqual((result["patch"], result["verified"]), (None, True))
        self.assertNotIn("--speculative-config", self.arguments_now())

    def test_a_variable_that_the_script_exports_is_changed_there(self):
        self.prepare("s.env['VLLM_X'] == '1' and s.number % 3 == 0 and 'stall'")
        before = f"export VLLM_X=1 # mine\nA=$(echo 1 | cat)\n{self.command} --seed $A\n:\n"
        self.script.write_text(before)
        self.start_by_hand("sh serve.sh")
        args = ("fix", "hello.json", "--define", "x=env:VLLM_X=0", "--apply", "--yes")
        self.assertTrue(self.run_json(*args)["verified"])
        self.assertEqual(self.script.read_text(), before.replace("X=1", "X=0"))

    def test_without_leave_it_is_never_restarted(self):
        self.prepare(f"s.thinking and {STALLS}")
        server = self.start_by_hand("./serve.sh")
        result = self.run_json("fix", "talk.json", "--apply", expect=2)
        self.assertEqual(result["fix"]["flags"], ["thinking"])
        self.assertIn("--default-chat-template-kwargs", result["diff"])
        self.assertIn("--yes", result["not_applied"])
        self.assertEqual((self.alive(), self.script.read_text()), ([server.pid], self.before))

    def test_what_took_a_restart_is_tried_once_that_is_allowed(self):
        self.prepare()
        self.start_by_hand("./serve.sh")
        refused = self.run_json("fix", "talk.json", expect=(1, 4))
        found = self.paste(refused["next"][0])
        self.assertEqual(found["fix"]["flags"], ["spec"])
        self.assertTrue(self.paste(found["next"][0])["verified"])

    def test_it_resumes_after_a_signal_in_the_search(self):
        self.prepare(f"{STALLS} or not s.spec and os.path.exists('hold') and 'hang'")
        self.start_by_hand("./serve.sh")
        self.start_until_changed().stop(signal.SIGINT)
        self.assertIn("--speculative-config", self.arguments_now())
        (self.dir / "hold").unlink()
        self.assertTrue(self.run_json("fix", "--resume", "run", "--yes", "--apply")["verified"])
        self.assertEqual(self.script.read_text(), self.after)

    def bisect_args(self, flags):
        return ("fix", "talk.json", "--flags", flags)


class Demo(harness.TestCase):
    def test_it_ends_with_a_checked_fix(self):
        result = self.run_json("fix", "--demo")
        self.assertEqual((result["fix"]["flags"], result["layer"]), (["spec"], "model"))
        self.assertEqual((result["applied"], result["verified"]), (False, True))
