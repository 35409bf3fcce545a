"""The verdicts of `bisect`, on a server whose faults are known."""

import shutil
import signal

import harness
from launching import FP8, SPEC, LaunchCase

THREE = "spec,thinking,kv-cache"


class Verdicts(LaunchCase):
    def test_one_culprit_comes_with_the_command_to_paste(self):
        self.fake("s.spec and s.repeat % 3 == 0 and 'stall'")
        run = self.run(*self.bisect_args(THREE), "--json")
        result = run.json()
        self.assert_fixes(result, "spec")
        self.assertEqual((result["cleared"], result["untested"]), (["thinking", "kv-cache"], []))
        (fix,) = result["fixes"]
        self.assertEqual(fix["command"], self.command.replace(f" {SPEC}", ""))
        self.assertIn("--speculative-config", fix["change"])
        self.assertGreater(fix["before"]["failed"], 0)
        self.assertEqual((fix["after"]["failed"], fix["warnings"]), (0, []))
        self.assertEqual(result["format"], 1)
        self.assertEqual(result["trials"], len(self.records(result["dir"])))
        self.assertEqual(result["trials"], len(self.events("chat")))
        self.assertEqual(result["restarts"], len(self.events("start")) - 1)
        self.assertRegex(run.stderr, r"estimate: at .* a trial and .* a restart")
        self.assertIn("proved a fix: turn speculative decoding off", run.stderr)

    def test_either_of_two_flips_is_a_fix(self):
        self.fake("s.fp8 and s.thinking and 'stall'")
        result = self.bisect(THREE)
        self.assert_fixes(result, "thinking", "kv-cache")
        self.assertEqual(result["cleared"], ["spec"])

    def test_two_flips_may_both_be_needed(self):
        self.fake("(s.spec or s.thinking) and 'stall'")
        self.assert_fixes(self.bisect(THREE), "spec+thinking")

    def test_no_flag_matters(self):
        self.fake("'stall'")
        result = self.bisect("spec,kv-cache", expect=1)
        self.assertEqual((result["verdict"], result["fixes"]), ("no-flag-matters", []))
        self.assertEqual(result["cleared"], ["spec", "kv-cache"])

    def test_a_healthy_server_is_never_restarted(self):
        self.fake()
        result = self.bisect(THREE, expect=4)
        self.assertEqual(result["verdict"], "not-reproduced")
        self.assertEqual((result["trials"], result["restarts"], result["cleared"]), (60, 0, []))

    def test_a_small_budget_is_warned_of_and_ends_inconclusive(self):
        self.fake("s.spec and s.repeat % 3 == 0 and 'stall'")
        run = self.run(*self.bisect_args(THREE), "--budget", "160tok", expect=4)
        self.assertIn("the budget will probably not settle this", run.stderr)
        self.assertIn("inconclusive: the budget ran out", run.stdout)
        self.assertIn("--resume", run.stdout)
        self.assertEqual(len(self.events("chat")), 8)

    def test_trading_one_mode_for_another_is_no_fix_unless_asked(self):
        self.fake("'stall' if s.spec else 'garbage'")
        result = self.bisect("spec", expect=1)
        modes = {row["name"]: list(row["modes"]) for row in result["configurations"]}
        self.assertEqual(modes, {"current": ["stop-in-thinking"], "spec": ["garbage"]})
        self.assert_fixes(self.bisect("spec", "--fail-on", "stop-in-thinking"), "spec")

    def test_flags_and_scenario_are_chosen_from_what_fails(self):
        self.fake("s.spec and 'chess' in s.text.lower() and 'garbage'")
        args = ("--server", self.command, "--fail-on", "garbage")
        result = self.run_json("bisect", *args)
        self.assert_fixes(result, "spec")
        self.assertEqual(result["scenarios"], ["chess"])
        self.assertIn("kv-cache", result["cleared"])

    def test_trials_at_once_never_meet_another_configuration(self):
        self.fake("time.sleep(s.number % 3 / 100) or s.fp8 and 'stall'")
        result = self.bisect(THREE, "-j", 4)
        self.assert_fixes(result, "kv-cache")
        records = self.records(result["dir"])
        for record in records:
            self.assertEqual(record["mode"] == "ok", "kv-cache" in record["config"], record)
        self.assertEqual(len({(r["config"], r["trial"]) for r in records}), len(records))

    def test_fewer_right_answers_and_lower_precision_are_warned_of(self):
        self.command = self.command.replace(f" {FP8}", "")
        self.fake("'wrong' if s.fp8 else s.repeat % 2 == 0 and 'stall'")
        text = self.run(*self.bisect_args("kv-cache=fp8")).stdout
        self.assertIn("Right answers dropped", text)
        self.assertIn("lowers precision", text)
        self.assertIn(f"\n{self.command} {FP8}\n", text)

    def test_the_demo_finds_its_fault_and_says_that_it_is_simulated(self):
        run = self.run("bisect", "--demo")
        self.assertIn("simulat", run.stdout.split("\n")[0].lower())
        self.assertRegex(run.stdout, r"(?m)^fix +turn speculative decoding off$")
        self.assertRegex(run.stdout, r"(?m)^ +- .*--speculative-config")
        self.assertRegex(run.stdout, r"(?m)^trials +failed .* change$")


class OwnFlags(LaunchCase):
    def test_each_kind_of_change_reaches_the_server(self):
        self.fake(name="patched-vllm")
        self.write("fork.sh", self.command.replace("./vllm", "./patched-vllm"))
        cures = {
            "request:top_k=5": "s.request.get('top_k') == 5",
            "system:Be brief.": "'Be brief.' in s.text",
            "args:--block-size 32": "s.option('--block-size') == '32'",
            "drop-args:--kv-cache-dtype": "not s.fp8",
            "env:CURE=two words": "s.env.get('CURE') == 'two words'",
            "unset-env:SICK": "'SICK' not in s.env",
            "command:@fork.sh": "False",
        }
        for change, cured in cures.items():
            with self.subTest(change):
                self.fake(f"not ({cured}) and 'stall'")
                result = self.bisect(None, "--define", f"mine={change}", env={"SICK": 1})
                self.assert_fixes(result, "mine")

    def test_the_file_gives_the_server_and_flags_of_several_changes(self):
        self.fake("not (s.env.get('A') and s.request.get('top_k')) and 'stall'")
        flags = {"both": ["env:A=1", "request:top_k=5"], "idle": "request:top_p=0.5"}
        self.write("qwendiag.yaml", {"server": self.command, "flags": flags})
        result = self.run_json("bisect", "hello.json", "--flags", "idle,both")
        self.assert_fixes(result, "both")
        self.assertEqual(result["cleared"], ["idle"])


class Untested(LaunchCase):
    def assert_untested(self, result, flag, reason):
        self.assertEqual(result["untested"], [flag], result)
        self.assertNotIn(flag, result["cleared"])
        self.assertIn(reason, result["untested_reasons"][flag])

    def test_a_flip_that_changes_nothing(self):
        self.fake("'stall'")
        result = self.bisect(None, "--define", f"same=args:{FP8}", expect=4)
        self.assert_untested(result, "same", "already")
        self.assertEqual(result["verdict"], "inconclusive")

    def test_a_switch_that_the_server_ignores(self):
        self.fake("'stall'")
        self.assert_untested(self.bisect("thinking,spec", expect=1), "thinking", "ignore")

    def test_a_flip_that_does_not_arrive(self):
        self.fake("'stall'", prepare="sys.argv.append('--speculative-config')")
        self.assert_untested(self.bisect("spec,kv-cache", expect=1), "spec", "did not arrive")

    def test_a_field_that_the_server_refuses(self):
        self.fake("'min_p is not supported' if 'min_p' in s.request else s.spec and 'stall'")
        result = self.bisect("min-p=0.1,spec")
        self.assert_fixes(result, "spec")
        self.assert_untested(result, "min-p", "not supported")

    def test_a_configuration_that_will_not_start(self):
        self.fake("s.spec and 'stall'", prepare="s.fp8 or sys.exit('CUDA out of memory')")
        result = self.bisect("kv-cache,spec")
        self.assert_fixes(result, "spec")
        self.assert_untested(result, "kv-cache", "CUDA out of memory")


class Trouble(LaunchCase):
    def test_a_death_is_a_failure_and_the_search_goes_on(self):
        self.fake("s.spec and 'die'")
        result = self.bisect("spec,thinking")
        self.assert_fixes(result, "spec")
        self.assertIn("exited with status 7", result["findings"][0])

    def test_a_stored_flag_never_reads_a_file(self):
        secret = self.write("private.txt", "For my eyes only.")
        self.write("note.txt", f"@{secret}")
        server = self.mock(lambda request: harness.chat(request, reasoning="Let me"))
        flag = ("--define", "own=system:@note.txt", "--budget", "1tok")
        self.run("bisect", "chess", "--url", server.url, *flag, "-o", "run", expect=4)
        self.run("bisect", "--resume", "run", "--budget", "1Mtok", expect=1)
        sent = {chat["messages"][0]["content"] for chat in server.chats}
        self.assertTrue(any(text.endswith(f"@{secret}") for text in sent))
        self.assertFalse(any("my eyes" in text for text in sent))

    def test_a_killed_search_resumes_without_losing_or_repeating_a_trial(self):
        # The first request to the second launch hangs, so the kill comes at a known point.
        self.fake("'hang' if s.launch == 2 else s.spec and 'stall'")
        process = self.start(*self.bisect_args(THREE), "--out", "run")
        process.wait_for(
            lambda: len({chat["pid"] for chat in self.events("chat")}) == 2, "the second launch"
        )
        process.stop(signal.SIGKILL)
        before = self.records("run")
        harness.wait_until(lambda: not self.alive(), "the server to follow")

        shutil.copytree(self.dir / "run", self.dir / "copy")
        refused = self.run("bisect", "--resume", "copy", "--yes", expect=2)
        self.assertIn("give the server's again with --server", refused.stderr)
        self.assertEqual(len(self.events("start")), 2)

        result = self.run_json("bisect", "--resume", "run")
        self.assert_fixes(result, "spec")
        after = self.records("run")
        self.assertEqual(after[: len(before)], before)
        self.assertEqual(len({(r["config"], r["trial"]) for r in after}), len(after))
        self.assertEqual((result["trials"], len(self.events("chat"))), (len(after), len(after) + 1))
        again = self.run_json("bisect", "--resume", "copy", "--server", self.command)
        self.assert_fixes(again, "spec")
