"""Completion, by pressing Tab in real shells on a terminal."""

import os
import pty
import re
import select
import subprocess

import harness

LINE_START = "\x01"
PROMPT = b"ready> "
# Prints the words of the line that it is put in front of.
SHOW = r"""show() { printf '\036'; printf '%s\037' "$@"; printf '\035'; }"""

FILES = (
    "my scenario.yaml",
    "it's.json",
    "chess-mine.yaml",
    "serve it.sh",
    "saved/inner.sh",
    "old runs/first/run.json",
    "old.txt",
)


class Terminal:
    def __init__(self, command, env, cwd):
        self.fd, device = pty.openpty()
        # Opening the device by name makes it the new session's controlling terminal.
        attach = ["sh", "-c", 'exec "$@" <"$0" >"$0" 2>&1', os.ttyname(device)]
        self.shell = subprocess.Popen([*attach, *command], env=env, cwd=cwd, start_new_session=True)
        self.device = device

    def type(self, keys, until=b""):
        """Returns what the shell printed up to its next prompt, which must follow `until`."""
        os.write(self.fd, keys.encode())
        seen = b""
        while until not in seen or PROMPT not in seen[seen.index(until) :]:
            if not select.select([self.fd], [], [], harness.TIMEOUT_S)[0]:
                raise AssertionError(f"no prompt after {keys!r}: {seen!r}")
            seen += os.read(self.fd, 65536)
        return seen.decode(errors="replace")

    def close(self):
        self.shell.kill()
        self.shell.wait()
        os.close(self.fd)
        os.close(self.device)


class InShell:
    """The cases for every shell. A subclass gives the command, and what loads the script."""

    def setUp(self):
        super().setUp()
        for name in FILES:
            self.write(name, "")
        (self.dir / "bin").mkdir()
        (self.dir / "bin/qwendiag").symlink_to(harness.QWENDIAG)
        env = {**self.env, "PS1": PROMPT.decode(), "TERM": "vt100", "INPUTRC": os.devnull}
        env["PATH"] = f"{self.dir}/bin{os.pathsep}{env['PATH']}"
        self.terminal = Terminal(self.command, env, self.dir)
        self.addCleanup(self.terminal.close)
        self.terminal.type("")
        self.terminal.type(f"{SHOW}; {self.load()}; show\n", until=b"\x1d")

    def enter_line(self, keys):
        """The words that the keys leave on the line, and all that the terminal showed."""
        screen = self.terminal.type(f"{keys}{LINE_START}show \n", until=b"\x1d")
        return re.search("\x1e(.*)\x1f\x1d", screen, re.DOTALL)[1].split("\x1f"), screen

    def check(self, *cases):
        """Each case is what is typed after the program's name, and the words that it ends in."""
        for keys, *expected in cases:
            with self.subTest(keys):
                words, screen = self.enter_line(f"qwendiag {keys}")
                self.assertEqual(words[-len(expected) :], expected, screen)

    def test_names(self):
        self.check(
            ("bis\tX", "bisect", "X"),
            ("help doc\t", "doctor"),
            ("--vers\t", "--version"),
            ("run --max-f\tX", "--max-fail-rate", "X"),
            ("sim --max-f\t", "--max-f"),
            ("run -n 5 smoke tool-\t", "tool-loop"),
            ("run --nudge smo\t", "smoke"),
            ("list sc\t", "scenarios"),
            ("completion z\t", "zsh"),
            ("explain stop-in-th\t", "stop-in-thinking"),
            ("sim --dialect ll\t", "llama.cpp"),
            ("sim --dialect=ll\t", "--dialect=llama.cpp"),
            ("run --url http://box:8000 --set 'a=b c' smo\t", "smoke"),
        )

    def test_paths(self):
        self.check(
            ("run my\tX", "my scenario.yaml", "X"),
            ("run my\\ \t", "my scenario.yaml"),
            ("run 'my s\t", "my scenario.yaml"),
            ('run "my s\t', "my scenario.yaml"),
            ("run it\t", "it's.json"),
            ("run chess-\t", "chess-mine.yaml"),
            ("run ch\t-\t", "chess-mine.yaml"),
            ("classify --request=my\t", "--request=my scenario.yaml"),
            ("classify ~/my\t", f"{self.dir}/my scenario.yaml"),
            ("report old\\ \tf\tX", "old runs/first/X"),
            ("run --baseline old.\t", "old.txt"),
            ("bisect --server @se\t", "@serve it.sh"),
            ("run -- my\t", "my scenario.yaml"),
        )

    def test_the_program_may_be_named_by_its_path(self):
        for program in ("bin/qwendiag", "~/bin/qwendiag", "KEY=1 qwendiag"):
            self.assertEqual(self.enter_line(f"{program} run smo\t")[0][-1], "smoke")

    def test_lists(self):
        self.write("qwendiag.yaml", "flags: {cool: 'request:temperature=0.3'}")
        self.check(
            ("bisect --flags spec,kv\t", "spec,kv-cache"),
            ("bisect --flags=spec,kv\t", "--flags=spec,kv-cache"),
            ("bisect --flags temperature=0.6,coo\t", "temperature=0.6,cool"),
            ("bisect --flags template,temp\t", "template,temperature"),
            ("run --fail-on loop,han\t", "loop,hang"),
        )


class InModernShell(InShell):
    """What a shell can do only if it can change its manner from one completion to the next."""

    def test_no_space_comes_where_the_word_may_go_on(self):
        self.check(
            ("bisect --flags kv\t,spe\t --demo", "kv-cache,spec", "--demo"),
            ("run --vary thi\ton,off", "thinking=on,off"),
            ("sim --fault loo\t5%,han\t1%", "loop=5%,hang=1%"),
            ("bisect --server=@sav\ti\tX", "--server=@saved/inner.sh", "X"),
            ("run -osav\tX", "-osaved/X"),
        )

    def test_only_what_fits_is_offered(self):
        self.check(
            ("run --model my\t", "my"),
            ("explain my\t", "my"),
            ("run --fail-on setup\t", "setup"),
            ("report ol\tX", "old runs/X"),
            ("run --resume=ol\tX", "--resume=old runs/X"),
        )


class Bash(InModernShell, harness.TestCase):
    command = ("bash", "--norc", "--noprofile", "-i")

    def load(self):
        return 'set -u; eval "$(qwendiag completion bash)"'


class BashWithoutCompopt(InShell, harness.TestCase):
    """As bash 3.2 is."""

    command = Bash.command

    def load(self):
        return f"enable -n compopt; BASH_COMPAT=3.2; {Bash.load(self)}"


class Zsh(InModernShell, harness.TestCase):
    command = ("zsh", "-f", "-i")
    COMPINIT = "bindkey -e; autoload compinit; compinit -u -D"

    def load(self):
        self.write("functions/_qwendiag", self.run("completion", "zsh").stdout)
        return f"fpath=($PWD/functions $fpath); {self.COMPINIT}"

    def test_options_are_listed_with_their_help(self):
        screen = self.enter_line("qwendiag run --no-\t")[1]
        self.assertRegex(screen, "--no-stream +-- ask for whole replies")

    def test_the_script_can_be_sourced(self):
        self.terminal.type(
            'compdef -d qwendiag; unfunction _qwendiag; eval "$(qwendiag completion zsh)"; show\n',
            until=b"\x1d",
        )
        self.check(("bis\t", "bisect"))


class Offers(harness.TestCase):
    def offered(self, line):
        rows = self.run("__complete", line).stdout.splitlines()[4:]
        return [row.partition("\t")[0] for row in rows]

    def test_the_commands_and_options_are_those_of_the_help(self):
        commands = re.findall(r"^  ([a-z]+)  +\S", self.run("--help").stdout, re.MULTILINE)
        self.assertIn("run", commands)
        self.assertEqual(self.offered("qwendiag "), commands)
        for command in commands:
            text = self.run(command, "--help").stdout
            options = re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", text, re.MULTILINE)
            self.assertEqual(self.offered(f"qwendiag {command} -"), [*options, "--help"])

    def test_options_come_once_no_argument_can(self):
        self.assertEqual(self.offered("qwendiag explain loop "), ["--json", "--help"])
        self.assertIn("--listen", self.offered("qwendiag watch "))

    def test_a_broken_configuration_leaves_the_built_in_flags(self):
        self.write("qwendiag.yaml", "flags: [")
        self.assertIn("spec", self.offered("qwendiag bisect --flags "))

    def test_a_redirection_takes_files(self):
        self.assertEqual(self.run("__complete", "qwendiag list modes > ").stdout, "files\n\n\n\n")

    def test_a_line_may_stop_anywhere(self):
        for line in ("", "\\", "'", "q run $'\\", "q nonsense ", "q run -", "q run --=", "A=1 "):
            self.assertGreaterEqual(self.run("__complete", line).stdout.count("\n"), 4, line)

    def test_another_shell_is_refused(self):
        self.assertIn("bash or zsh", self.run("completion", "fish", expect=2).stderr)
