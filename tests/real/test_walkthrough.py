"""docs/walkthrough.md, typed into a shell: every command must print what the page shows."""

import os
import re
from pathlib import Path

import harness
from cli.harness import QWENDIAG, ROOT, Process

PAGE = ROOT / "docs/walkthrough.md"
GAP = "..."
END = "-- end of output --"


def read_steps(text):
    """Each command of the page with the lines shown under it."""
    steps = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "sh":
            steps.append((block, [GAP]))
            continue
        for line in block.splitlines():
            if line.startswith("$ "):
                steps.append((line[2:], []))
            else:
                steps[-1][1].append(line)
    return steps


def blurred(text):
    """The text without what chance decides: counts, rates and the order of failures."""
    return re.sub(r" +", " ", re.sub(r"[·✗]{2,}|(?<=[ /–(])\d[\d.]*", "N", text))


def pattern_for(shown):
    return "".join(
        r"(.*\n)*?" if line == GAP else re.escape(blurred(line)) + "\n" for line in shown
    )


class Walkthrough(harness.TestCase):
    def walk(self, folder):
        """Return each step that printed something else than the page shows."""
        steps = read_steps(PAGE.read_text().replace("8080", str(harness.free_port())))
        self.assertGreater(len(steps), 5)
        folder.mkdir()
        (folder / "tests").symlink_to(ROOT / "tests")
        programs = (str(Path(path).parent) for path in (QWENDIAG, harness.program("LLAMA_SERVER")))
        env = {**self.env, "PATH": os.pathsep.join([*programs, self.env["PATH"]])}
        # The marker leaves $? as it was.
        script = "".join(f"{command}\ns=$?; echo '{END}'; (exit $s)\n" for command, _ in steps)
        shell = Process(["sh", "-c", script], env=env, cwd=folder)
        self.addCleanup(shell.close)
        result = shell.wait(expect=None)
        return [
            f"$ {command}\n{output}\n--- stderr\n{result.stderr}"
            for (command, shown), output in zip(steps, result.stdout.split(END + "\n"))
            if not re.fullmatch(pattern_for(shown), blurred(output))
        ]

    def test_the_page_tells_the_truth(self):
        # A search and a gate on random failures err a few times in a hundred.
        for attempt in ("first", "second", "third"):
            folder = self.dir / attempt
            if not (surprises := self.walk(folder)):
                break
        self.assertFalse(surprises, "\n".join(surprises))
        self.assertIn('failures="0"', (folder / "junit.xml").read_text())
        self.assertRegex((folder / "bug.md").read_text(), r"(?s)-ctv q4_0.*curl")
