"""`bisect` where trials are not what they seem: poisoned, lost to an outage, or copies of one."""

from fake_server import JOURNAL
from launching import LaunchCase

THREE = "spec,thinking,kv-cache"
ONLY_STALLS = ("--fail-on", "stop-in-thinking")
POISONED = "'POISONED' in s.env and 'garbage'"
POISON = "s.env.update(POISONED='1')"


class StaysBad(LaunchCase):
    def test_a_restart_is_not_taken_for_a_fix(self):
        self.fake("s.launch == 1 and s.number > 20 and 'stall'")
        for flags in (THREE, None):
            with self.subTest(flags=flags):
                self.write(JOURNAL, "")
                result = self.bisect(flags, expect=4)
                self.assertEqual((result["verdict"], result["fixes"]), ("cured-by-restart", []))
                self.assertIn("poisoned cache", " ".join(result["findings"]))
                report = self.run("report", result["dir"], "--junit", "junit.xml").stdout
                self.assertIn("restart cures it", report)
                self.assertIn("<failure", (self.dir / "junit.xml").read_text())

    def test_the_flag_that_brings_it_on_is_found(self):
        self.fake(f"s.thinking and s.repeat > 15 and {POISON} or {POISONED}")
        result = self.bisect("thinking,temperature=0.5")
        self.assert_fixes(result, "thinking")
        self.assertEqual((result["stays_bad"], result["fixes"][0]["warnings"]), (True, []))
        self.run("report", result["dir"], "--markdown", "bug.md")
        report = (self.dir / "bug.md").read_text()
        self.assertIn("# `garbage` that lasts until a restart", report)
        self.assertIn("goes on until the server is restarted", report)
        self.assertRegex(report, r"as it is` \| \d+/\d+ \| unknown")

    def test_no_flag_is_blamed_if_none_brings_it_on(self):
        self.fake("s.number > 8 and 'garbage'")
        for jobs in (1, 4):
            with self.subTest(jobs=jobs):
                result = self.bisect("spec,thinking", "-j", jobs, expect=1)
                self.assertEqual((result["verdict"], result["fixes"]), ("no-flag-matters", []))

    def test_nothing_is_cleared_where_there_can_be_no_restart(self):
        self.fake("s.number > 20 and 'garbage'")
        self.start_by_hand()
        args = ("hello.json", "--url", self.url, "--flags", "thinking,stream")
        result = self.run_json("bisect", *args, expect=4)
        self.assertEqual((result["verdict"], result["cleared"]), ("inconclusive", []))
        self.assertIn("poisoned cache", result["findings"][0])

    def test_a_server_that_may_have_been_bad_from_the_start_is_said_to_be(self):
        self.fake("'garbage'")
        self.start_by_hand()
        run = self.run("bisect", "hello.json", "--url", self.url, "--flags", "stream", expect=1)
        self.assertIn("every trial failed, but a restart was not tried", run.stdout)

    def test_a_stopped_search_goes_on_to_the_same_fix(self):
        self.fake(f"s.spec and s.number > 8 and {POISON} or {POISONED}")
        self.bisect("spec,thinking", "--budget", "800tok", "-o", "run", expect=4)
        result = self.run_json("bisect", "--resume", "run", "--budget", "1Mtok")
        self.assert_fixes(result, "spec")


class NoReplies(LaunchCase):
    # The backend dies at a request of the test's choice, and its gateway goes on.
    OUTAGE = "s.number == {} and open('down', 'w').close() or os.path.exists('down') and 502"

    def test_errors_in_place_of_the_failure_are_no_fix(self):
        self.fake("500 if not s.fp8 else s.spec and 'stall'")
        for options in ((), ONLY_STALLS):
            with self.subTest(options=options):
                result = self.bisect("kv-cache,spec", *options)
                self.assert_fixes(result, "spec")
                self.assertEqual((result["cleared"], result["untested"]), ([], ["kv-cache"]))
                errors = [row["modes"].get("server-error", 0) for row in result["configurations"]]
                self.assertLessEqual(max(errors), 8)

    def test_nor_are_errors_in_just_the_trials_that_would_have_failed(self):
        self.write("other.json", {"messages": [{"role": "user", "content": "Other."}]})
        for trials in ("s.repeat % 3 == 0", "'Other' in s.text"):
            with self.subTest(trials):
                self.fake(f"{trials} and ('stall' if s.spec else 500)")
                result = self.bisect("spec", "other.json", *ONLY_STALLS, expect=4)
                self.assertEqual((result["fixes"], result["cleared"]), ([], []))

    def test_a_scenario_without_replies_is_not_called_healthy_along_with_the_rest(self):
        self.write("other.json", {"messages": [{"role": "user", "content": "Other."}]})
        self.fake("'Other' in s.text and 500")
        result = self.bisect("spec", "other.json", *ONLY_STALLS, expect=4)
        self.assertEqual(result["verdict"], "inconclusive")
        self.assertIn("Little is known of other", result["findings"][0])

    def test_errors_are_traced_like_any_failure(self):
        for flag, rule in (("spec", "s.spec and 500"), ("thinking", "s.thinking and 500")):
            with self.subTest(flag):
                self.fake(rule)
                self.assert_fixes(self.bisect(THREE), flag)

    def test_a_server_that_never_replies_is_not_healthy(self):
        self.fake("502")
        for options in ((), ONLY_STALLS):
            for flags in ("spec,thinking", None):
                with self.subTest(options=options, flags=flags):
                    result = self.bisect(flags, *options, expect=1)
                    self.assertEqual((result["verdict"], result["cleared"]), ("inconclusive", []))
                    self.assertEqual(result["stopped"]["reason"], "server-down")

    def test_trials_that_all_end_early_are_not_a_clean_bill(self):
        self.fake("s.request.get('max_tokens') != 1 and 500")
        run = self.run(*self.bisect_args("spec"), *ONLY_STALLS, expect=3)
        self.assertIn("ended before a counted failure could show", run.stderr)
        self.assertNotIn("not reproduced", run.stdout)

    def survive_outage(self, *args):
        result = self.run_json(*args, "-o", "run", expect=1)
        self.assertEqual((result["verdict"], result["cleared"]), ("inconclusive", []))
        self.assertIn("--resume", result["stopped"]["message"])
        kept = self.records("run")
        (self.dir / "down").unlink()
        self.fake("s.thinking and s.repeat % 2 and 'stall'")
        result = self.run_json("bisect", "--resume", "run")
        self.assert_fixes(result, "thinking")
        self.assertEqual(self.records("run")[: len(kept)], kept)
        self.assertFalse(
            [row for row in result["configurations"] if "server-error" in row["modes"]]
        )

    def test_an_outage_stops_the_search_until_it_is_resumed(self):
        self.fake(f"{self.OUTAGE.format(7)} or s.thinking and s.repeat % 2 and 'stall'")
        self.start_by_hand()
        self.survive_outage("bisect", "hello.json", "--url", self.url, "--flags", "thinking,stream")

    def test_so_does_one_that_restarts_do_not_end(self):
        self.fake(f"{self.OUTAGE.format(7)} or s.thinking and s.repeat % 2 and 'stall'")
        self.survive_outage(*self.bisect_args(THREE), "-j", 3)

    def test_and_one_in_the_survey(self):
        self.fake(f"{self.OUTAGE.format(3)} or s.thinking and s.repeat % 2 and 'stall'")
        self.survive_outage(*self.bisect_args(None))


class Copies(LaunchCase):
    def test_copies_prove_clear_and_rule_out_nothing(self):
        for rule in ("s.spec and 'stall'", "'stall'", "None"):
            with self.subTest(rule):
                self.fake(rule)
                result = self.bisect("spec,kv-cache", "--set", "seed=1", expect=4)
                self.assertEqual(result["verdict"], "inconclusive")
                self.assertEqual((result["fixes"], result["cleared"]), ([], []))
                self.assertIn("one observation", " ".join(result["findings"]))

    def test_a_server_that_may_be_greedy_without_showing_it_is_said_to_be(self):
        self.fake("s.spec and 'stall'")
        self.write("hello.json", {"messages": [{"role": "user", "content": "Hello."}]})
        text = self.run(*self.bisect_args("spec")).stdout
        self.assertIn("fix was found; but this may rest on one observation", text)
        self.assertEqual(self.bisect("spec", "--set", "temperature=0.6")["findings"], [])
        self.fake()
        gate = ("run", "hello.json", "--server", self.command, "--max-fail-rate", "20%")
        self.assertIn("one observation", " ".join(self.run(*gate).stdout.split()))


class Scope(LaunchCase):
    def bisect_both(self, *options, expect=0):
        self.write("other.json", {"messages": [{"role": "user", "content": "Other."}]})
        args = ("bisect", "hello.json", "other.json", "--server", self.command, "--flags", "spec")
        return self.run_json(*args, *options, expect=expect)

    def test_a_fix_is_judged_for_each_scenario_and_its_own_failures_are_named(self):
        other = "not s.spec and s.number % 4 == 1 and 'garbage'"
        self.fake(f"({other}) if 'Other' in s.text else s.spec and 'stall'")
        result = self.bisect_both()
        self.assert_fixes(result, "spec")
        hello, other = result["fixes"][0]["scenarios"]
        self.assertEqual((hello["name"], hello["verdict"]), ("hello", "fixed"))
        self.assertIn(other["verdict"], ("fails", "worse"))
        self.assertIn("of other ended in garbage", result["fixes"][0]["warnings"][0])
        self.run("report", result["dir"], "--markdown", "bug.md", "--html", "bug.html")
        self.assertIn("partial fix", self.run("report", result["dir"]).stdout)
        for name in ("bug.md", "bug.html"):
            self.assertRegex((self.dir / name).read_text(), r"other (still fails|gets worse)")

    def test_failures_that_are_not_counted_still_affect_a_scenario(self):
        self.fake("not s.spec and 'garbage' if 'Other' in s.text else s.spec and 'stall'")
        (fix,) = self.bisect_both(*ONLY_STALLS)["fixes"]
        self.assertIn(fix["scenarios"][1]["verdict"], ("fails", "worse"))

    def test_a_flag_that_trades_one_scenario_for_another_is_not_cleared(self):
        self.fake("('Other' in s.text) != s.spec and 'stall'")
        result = self.bisect_both(expect=4)
        self.assertEqual((result["cleared"], result["undecided"]), ([], ["spec"]))
        self.assertIn("spec may help hello", result["findings"][0])

    def test_no_flag_matters_says_which_were_tried_and_which_not(self):
        self.fake("'stall'")
        result = self.bisect("kv-cache", expect=1)
        self.run("report", result["dir"], "--markdown", "bug.md")
        self.assertIn("not in --flags", result["not_tried"]["spec"])
        self.assertNotIn("kv-cache", result["not_tried"])
        for text in (self.run("report", result["dir"]).stdout, (self.dir / "bug.md").read_text()):
            self.assertRegex(text, r"not the main cause.*KV cache")
            self.assertRegex(text, r"(?is)not tried.*\bspec\b")
