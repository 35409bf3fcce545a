"""The quick pass of `bisect`, and --first."""

from launching import FoundCase, LaunchCase

THREE = "spec,thinking,kv-cache"
A_THIRD = "s.number % 3 == 0 and 'stall'"


def played(result):
    return {row["name"]: row["trials"] for row in result["configurations"]}


class QuickPass(LaunchCase):
    def test_the_first_fix_ends_it_and_resuming_gives_the_full_answer(self):
        self.fake(f"s.fp8 and s.thinking and {A_THIRD}")
        result = self.bisect(THREE, "--first", "-o", "run")
        self.assert_fixes(result, "thinking")
        self.assertEqual(played(result), {"current": 15, "thinking": 18})
        self.assertEqual((result["undecided"], result["cleared"]), (["spec", "kv-cache"], []))
        self.assertEqual((result["stopped_early"], result["streams"]), (True, 1))
        self.assertEqual(result["fixes"][0]["bank"]["trials"], 15)

        again = self.run_json("bisect", "--resume", "run", "--first")
        self.assertEqual((again["fixes"], again["trials"]), (result["fixes"], 33))
        self.assertEqual(len(self.events("start")), 1)

        full = self.run_json("bisect", "--resume", "run")
        self.assert_fixes(full, "thinking", "kv-cache")
        self.assertEqual((full["stopped_early"], full["cleared"]), (False, ["spec"]))

    def test_no_more_trials_of_a_flag_begin_than_prove_it(self):
        self.fake(f"s.thinking and {A_THIRD} or not s.thinking and note('flipped')")
        program = (self.dir / "vllm").read_text()
        self.write("vllm", program.replace("import serve,", "import note, serve,")).chmod(0o755)
        result = self.bisect(THREE, "--first", "-j", 4)
        self.assert_fixes(result, "thinking")
        self.assertEqual(len(self.events("flipped")), result["fixes"][0]["after"]["trials"])
        self.assertEqual(result["streams"], 4)

    def test_a_failure_cancels_the_rest_of_an_attempt(self):
        hot = "s.request.get('top_k') and (s.env.pop('ONCE', 0) and 'stall' or 'hang')"
        self.fake(f"{hot} or s.spec and {A_THIRD}")
        flag = ("--define", "hot=request:top_k=5")
        result = self.bisect("spec", *flag, "--first", "-j", 3, env={"ONCE": 1})
        self.assert_fixes(result, "spec")
        self.assertEqual((played(result)["hot"], result["failed_alone"]), (1, ["hot"]))

    def test_it_says_at_once_that_no_flag_is_enough_alone(self):
        self.fake(f"(s.spec or s.thinking) and {A_THIRD}")
        run = self.run(*self.bisect_args("spec,thinking"), "--first", "--json")
        self.assert_fixes(run.json(), "spec+thinking")
        self.assertRegex(run.stderr, r"(?s)no single change has stopped.*proved a fix")

    def test_it_can_be_skipped(self):
        self.fake(f"s.thinking and {A_THIRD}")
        result = self.bisect(THREE, "--no-quick-pass", "--first")
        self.assert_fixes(result, "thinking")
        self.assertNotIn("bank", result["fixes"][0])

    def test_an_attempt_that_was_cut_off_is_left_to_the_search(self):
        self.fake(f"s.thinking and {A_THIRD}")
        result = self.bisect("thinking,spec", "--budget", "400tok", "-o", "run", expect=4)
        self.assertEqual(played(result), {"current": 15, "thinking": 5})
        result = self.run_json("bisect", "--resume", "run", "--budget", "1Mtok", "--first")
        self.assert_fixes(result, "thinking")
        self.assertEqual(result["failed_alone"], ["spec"])
        self.assertNotIn("bank", result["fixes"][0])

    def test_a_healthy_batch_is_tried_again_one_at_a_time(self):
        self.fake(f"s.number > 60 and s.thinking and {A_THIRD}")
        result = self.bisect("thinking", "-j", 4)
        self.assert_fixes(result, "thinking")
        self.assertEqual(result["streams"], 1)
        self.assertIn("one at a time", " ".join(result["findings"]))


class FoundRunning(FoundCase):
    def test_a_request_flag_is_proved_without_a_restart(self):
        self.fake(f"s.thinking and {A_THIRD}")
        self.start_by_hand()
        result = self.bisect(THREE, "--yes", "--first")
        self.assert_fixes(result, "thinking")
        self.assertEqual((list(played(result)), result["restarts"]), (["current", "thinking"], 0))

    def test_what_any_restart_cures_is_not_put_down_to_a_launch_flag(self):
        self.fake(f"s.launch == 1 and {A_THIRD}")
        self.start_by_hand()
        result = self.bisect("spec,kv-cache", "--yes", "--first", expect=4)
        self.assertEqual((result["verdict"], result["fixes"]), ("cured-by-restart", []))
        self.assertEqual(played(result), {"current": 6 + 60})
        self.await_ready()
        self.kill_servers()
