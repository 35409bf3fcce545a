#!/usr/bin/env python3
"""Run test files in parallel and total their results.

usage: run.py FILE...

A FILE is a cmocka program or a Python file of unittest cases. The output of one is shown only if
it fails. The last line is the total.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILE_TIMEOUT_S = 600
UNITTEST_VERDICT = re.compile(r"^Ran (\d+) tests? in \S+\n\n(?:OK|FAILED)(.*)$", re.MULTILINE)
UNITTEST_FAILURE = re.compile(r"^={70}\n(?:FAIL|ERROR): (\S+ \S+)", re.MULTILINE)


@dataclass
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"


@dataclass
class Outcome:
    path: Path
    counts: Counts
    output: str
    seconds: float


def count_cmocka(output: str) -> Counts:
    started = output.count("[ RUN      ]")
    passed = output.count("[       OK ]")
    skipped = sum(map(int, re.findall(r"\[  SKIPPED \] (?:\S+: )?(\d+) test", output)))
    return Counts(passed, started - passed - skipped, skipped)


def count_unittest(output: str) -> Counts:
    verdicts = UNITTEST_VERDICT.findall(output)
    if not verdicts:
        return Counts()
    ran, details = verdicts[-1]
    tally = {name: int(count) for name, count in re.findall(r"(\w[\w ]*)=(\d+)", details)}
    # A test is listed again for each of its subtests and clean-ups that fails.
    failed = len(set(UNITTEST_FAILURE.findall(output)))
    skipped = tally.get("skipped", 0) + tally.get("expected failures", 0)
    return Counts(max(int(ran) - failed - skipped, 0), failed, skipped)


def execute(command: list[str]) -> tuple[bool, str]:
    """Return whether the command succeeded, and its output."""
    env = dict(os.environ, CMOCKA_MESSAGE_OUTPUT="stdout", PYTHONDONTWRITEBYTECODE="1")
    env.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    # A file, since a pipe would stay open for as long as any server that a test left behind.
    with tempfile.TemporaryFile() as log:
        try:
            status = subprocess.call(
                command,
                cwd=ROOT,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=FILE_TIMEOUT_S,
            )
            ending = f"exit status {status}"
        except (OSError, subprocess.TimeoutExpired) as error:
            status, ending = 1, str(error)
        log.seek(0)
        return status == 0, log.read().decode(errors="replace") + ending


def run_file(path: Path) -> Outcome:
    start = time.monotonic()
    file = path.resolve()
    if file.suffix == ".py":
        discover = ["discover", "-s", str(file.parent), "-p", file.name]
        succeeded, output = execute([sys.executable, "-m", "unittest", *discover])
        counts = count_unittest(output)
    else:
        succeeded, output = execute([str(file)])
        counts = count_cmocka(output)
    # A leak is reported after the last test has passed, and a file without tests is a mistake.
    if not succeeded or counts == Counts():
        counts.failed = max(counts.failed, 1)
    return Outcome(path, counts, output, time.monotonic() - start)


def report(outcome: Outcome) -> None:
    if outcome.counts.failed:
        print(outcome.output)
    verdict = "FAIL" if outcome.counts.failed else "ok"
    print(f"  {verdict:5} {outcome.path} ({outcome.counts}; {outcome.seconds:.1f} s)", flush=True)


def main(files: list[str]) -> int:
    if not files:
        print("run.py: no test files given", file=sys.stderr)
        return 2
    total = Counts()
    # Tests spend much of their time waiting, so one more than the cores keeps them all busy.
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        for future in as_completed([pool.submit(run_file, Path(file)) for file in files]):
            outcome = future.result()
            report(outcome)
            total += outcome.counts
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
