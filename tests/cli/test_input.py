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

    def test_help_and_version(self):
        self.assert_refused((), "usage:")
        self.assertRegex(self.run("--version").stdout, r"^qwendiag \d+\.\d+\.\d+\n$")
        for command in ("run", "classify", "list", "explain", "sim"):
            self.assertIn(f"usage: qwendiag {command} ", self.run(command, "--help").stdout)
