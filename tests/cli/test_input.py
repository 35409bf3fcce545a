"""Bad usage and bad input: exit status 2, the place, and a suggestion."""

from common import RunCase, healthy

TURN = "turns:\n  - user: Hi.\n"


class BadInput(RunCase):
    def assert_refused(self, args, *texts):
        with self.subTest(args=args, texts=texts):
            result = self.run(*args, expect=2)
            self.assertEqual(result.stdout, "")
            for text in texts:
                self.assertIn(text, result.stderr)

    def test_a_scenario_is_checked_before_anything_is_sent(self):
        server = self.mock(healthy)
        for source, *texts in (
            (TURN + "sytem: x\n", "own.yaml:3:", "'system'"),
            (TURN + "    expcet: {}\n", "own.yaml:3:", "'expect'"),
            (TURN + "max_steps: many\n", "own.yaml:3:", "number"),
            (TURN + "    expect:\n      answer: '(a'\n", "own.yaml:4:", "parenthesis"),
            (TURN + "\tabout: x\n", "own.yaml:3:", "tab"),
            (TURN + "url: http://localhost\n", "own.yaml:3:", "url"),
            (TURN + "name: ../up\n", "own.yaml:3:", "name"),
            (TURN + f"name: {'long' * 30}\n", "own.yaml:3:", "name"),
            ("name: x\n", "own.yaml:1:", "turns"),
            ('{"messages": [\n{"role": }]}', "own.yaml:2:"),
            ("", "own.yaml"),
        ):
            self.write("own.yaml", source)
            self.assert_refused(("run", "own.yaml", "--url", server.url), *texts)
        self.assertEqual(server.requests, [])

    def test_the_configuration_file_is_checked(self):
        for source, *texts in (
            ("model: m\nulr: x\n", "qwendiag.yaml:2:", "'url'"),
            ("model: m\nurl: ftp://localhost\n", "qwendiag.yaml:2:", "http"),
            ("headers: [a]\n", "qwendiag.yaml:1:", "headers"),
        ):
            self.write("qwendiag.yaml", source)
            self.assert_refused(("run", "chess"), *texts)

    def test_a_misspelling_gets_a_suggestion(self):
        self.assert_refused(("rnu",), "'run'")
        self.assert_refused(("run", "ches"), "'chess'")
        self.assert_refused(("run", "--dryrun"), "'--dry-run'")
        self.assert_refused(("run", "--fail-on", "lop"), "'loop'")
        self.assert_refused(("explain", "garbge"), "'garbage'")
        self.assert_refused(("list", "mode"), "modes")

    def test_a_bad_value_is_named(self):
        for option, value in (
            ("--trials", "0"),
            ("--concurrency", "-1"),
            ("--budget", "5"),
            ("--wait", "soon"),
            ("--context", "huge"),
            ("--set", "temperature"),
            ("--set", "stop=[x"),
            ("--ca-file", "absent.pem"),
            ("--resume", "absent"),
        ):
            self.assert_refused(("run", option, value), value)
        self.assert_refused(("run", "--url"), "needs a value")
        self.assert_refused(("run", "--demo", "--url", self.dead_url), "--demo")

    def test_a_pasted_option_is_named_for_what_it_is(self):
        for *words, text in (
            ("\u2013n", "3", "long dash"),
            ("\u2014dry-run", "long dash"),
            ("--url\u00a0localhost", "no-break space"),
            ("chess\u00a0--demo", "no-break space"),
            ("--model", "m\u00a0", "no-break space"),
            ("--model", "m\r", "carriage return"),
            ("--set", "effort=\u201clow\u201d", "curly quotes"),
            (" --demo", "line continuation"),
            ("--max-fail-rate", "5", "%", "like 5%"),
            ("--context", "8k", "32k", "8k,32k"),
            ("--context", "8,32k", "'8' is not a context size"),
            ("--vary", "effort=\u201clow\u201d,\u201chigh\u201d", "curly quotes"),
            ("--header", "\u201cX-Team:", "curly quotes"),
            ("--budget", "1h,30m", "'1h,30m'"),
        ):
            self.assert_refused(("run", *words), text)

    def test_an_option_of_another_command_names_it(self):
        self.assert_refused(("bisect", "--markdown", "f"), "goes with 'run' and 'report'")

    def test_names_and_units_in_either_case(self):
        words = ("Tool_Loop", "--context", "8K", "--fail-on", "LOOP", "--budget", "2H")
        shown = self.run_json("run", *words, "--demo", "--dry-run")
        self.assertEqual([row["name"] for row in shown["scenarios"]], ["tool-loop@8k"])

    def test_a_count_may_have_commas(self):
        for words in (("--context", "8,192,32,000"), ("--vary", "context=8,192,32,000")):
            shown = self.run_json("run", "smoke", *words, "--demo", "--dry-run")
            names = [row["name"] for row in shown["scenarios"]]
            self.assertEqual(names, ["smoke@8192", "smoke@32k"])
        self.run("run", "smoke", "--budget", "100,000tok,1h", "--demo", "--dry-run")

    def test_help_and_version(self):
        self.assert_refused((), "usage:")
        self.assertRegex(self.run("--version").stdout, r"^qwendiag \d+\.\d+\.\d+\n$")
        for command in ("run", "classify", "list", "explain", "sim"):
            self.assertIn(f"usage: qwendiag {command} ", self.run(command, "--help").stdout)
