"""The manual pages, held to what the program says of itself."""

import re

import harness

MAN = harness.ROOT / "man"
OVERVIEW = "qwendiag.1"
NO_THINKING = "chat_template_kwargs.enable_thinking=false"

# These work, but no --help lists them.
UNLISTED_OPTIONS = {"help", "version"}
# These are options of a server and of curl.
FOREIGN_OPTIONS = {
    OVERVIEW: {"config"},
    "qwendiag-scenario.5": {"data"},
    "qwendiag-classify.1": {"openai-logging", "api"},
}


def read_page(name):
    return (MAN / name).read_text(encoding="utf-8")


def long_options(mdoc):
    return set(re.findall(r"\bFl \\?-([a-z][a-z-]*)", mdoc))


def literal_names(mdoc):
    """The words that a page marks up as keys."""
    lines = re.findall(r"^\.(?:It )?Ic (.*)$", mdoc, re.MULTILINE)
    return {word for line in lines for word in line.split()}


def overview_entries():
    """The heading line of each command in the overview."""
    section = read_page(OVERVIEW).partition(".Sh COMMANDS\n")[2].partition("\n.Sh ")[0]
    return dict(re.findall(r"^\.It Cm (\S+)(.*)$", section, re.MULTILINE))


def headings_for(command):
    """The lines that introduce a command's options: in its own page, or else in the overview."""
    page = f"qwendiag-{command}.1"
    if not (MAN / page).exists():
        return overview_entries()[command]
    return "\n".join(re.findall(r"^\.It Fl .*$", read_page(page), re.MULTILINE))


class Manual(harness.TestCase):
    def commands(self):
        names = re.findall(r"^  ([a-z-]+)  +\S", self.run("--help").stdout, re.MULTILINE)
        self.assertIn("run", names)
        return names

    def options(self, command):
        """Each long option in a command's help, with its letter or an empty string."""
        text = self.run(command, "--help").stdout
        found = re.findall(r"^  (?:-(\w), |    )--([a-z-]+)", text, re.MULTILINE)
        self.assertEqual(bool(found), "[OPTION...]" in text, text)
        return {name: letter for letter, name in found}

    def test_the_overview_lists_exactly_the_commands(self):
        self.assertCountEqual(overview_entries(), self.commands())

    def test_each_command_documents_exactly_its_options(self):
        for command in self.commands():
            with self.subTest(command):
                self.assertEqual(long_options(headings_for(command)), set(self.options(command)))

    def test_letters_are_documented_beside_their_options(self):
        for command in self.commands():
            with self.subTest(command):
                pairs = re.findall(r"Fl (\w) , Fl \\-([a-z-]+)", headings_for(command))
                self.assertEqual(
                    {name: letter for letter, name in pairs},
                    {name: letter for name, letter in self.options(command).items() if letter},
                )

    def test_every_option_that_a_page_mentions_exists(self):
        anywhere = {name for command in self.commands() for name in self.options(command)}
        own = {f"qwendiag-{command}.1": set(self.options(command)) for command in self.commands()}
        for page in sorted(path.name for path in MAN.glob("*.[157]")):
            with self.subTest(page):
                known = (
                    own.get(page, anywhere) | UNLISTED_OPTIONS | FOREIGN_OPTIONS.get(page, set())
                )
                self.assertEqual(long_options(read_page(page)) - known, set())

    def test_the_kinds_of_change_are_those_that_define_takes(self):
        refusal = self.run("bisect", "--demo", "--define", "mine=nonsense:1", expect=2).stderr
        kinds = re.findall(r"([a-z-]+):", refusal.partition("one of ")[2])
        self.assertIn("request", kinds, refusal)
        documented = re.findall(r"^\.It Ic (\S+) : ", read_page("qwendiag-bisect.1"), re.MULTILINE)
        self.assertCountEqual(documented, kinds)

    def test_the_keys_of_a_bisect_are_documented(self):
        report = self.run_json("bisect", "--demo")
        fix = report["fixes"][0]
        keys = {*report, *fix, *fix["before"], *report["configurations"][0]}
        self.assertEqual(keys - literal_names(read_page("qwendiag-bisect.1")), set())

    def test_the_keys_of_a_fix_are_documented(self):
        report = self.run_json("fix", "--demo")
        own = set(report["fix"]) - literal_names(read_page("qwendiag-bisect.1"))
        keys = {*report, *report["check"], *own}
        self.assertEqual(keys - literal_names(read_page("qwendiag-fix.1")), set())

    def test_the_keys_of_a_gate_and_a_sweep_are_documented(self):
        gate = self.run_json("run", "chess", "--demo", "--max-fail-rate", "5%", expect=1)
        sweep = self.run_json("run", "chess", "--demo", "--vary", "thinking=on,off", expect=1)
        row = gate["scenarios"][0]
        keys = {*gate, *row, *row["gate"], *row["findings"][0], *sweep["scenarios"][0]}
        self.assertEqual(keys - literal_names(read_page("qwendiag-run.1")), set())

    def test_the_keys_of_a_comparison_are_documented(self):
        self.run("run", "chess", "--demo", "-n", "100", "-o", "on", expect=1)
        self.run("run", "chess", "--demo", "-n", "100", "-o", "off", "--set", NO_THINKING)
        report = self.run_json("report", "on", "off")
        keys = {*report, *report["differences"][0]}
        self.assertEqual(keys - literal_names(read_page("qwendiag-report.1")), set())

    def test_the_keys_of_a_baseline_are_documented(self):
        saved = self.run("run", "smoke", "--demo", "--set", NO_THINKING, "--save-baseline", "-")
        baseline = saved.json()
        keys = {*baseline, *baseline["server"], *baseline["scenarios"][0]}
        self.assertEqual(keys - literal_names(read_page("qwendiag-run-directory.5")), set())

    def test_cross_references_lead_to_pages(self):
        for path in MAN.glob("*.[157]"):
            for name, section in re.findall(r"\bXr (qwendiag\S*) (\d)", read_page(path.name)):
                self.assertTrue((MAN / f"{name}.{section}").exists(), f"{path.name}: {name}")
