"""How far and how fast `shrink` gets, against servers that fail by known rules.

Prints a table of docs/statistics.md. $RUNS is the number of conversations for each rule.
"""

import os
import random
import statistics
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "cli"))
from test_shrink import MARK, OTHER, ROLES, ShrinkCase, conversation, fails_if, has, marked

RUNS = int(os.environ.get("RUNS", 30))
LONG = 12000


def anything(request):
    return True


# A rule's name, the marks that it needs, and its handler for a seed.
RULES = (
    ("One message, 33%", [MARK], lambda seed: fails_if(has(MARK), 0.33, seed)),
    (
        "One message, 80%; else 10%",
        [MARK],
        lambda seed: fails_if(has(MARK), 7 / 9, seed, fails_if(anything, 0.1, seed + RUNS)),
    ),
    (
        "Two messages together, 80%",
        [MARK, OTHER],
        lambda seed: fails_if(has(MARK, OTHER), 0.8, seed),
    ),
    (
        f"Over {LONG:,} bytes, 80%",
        [],
        lambda seed: fails_if(lambda r: len(r.body) > LONG, 0.8, seed),
    ),
    ("Any prompt, 33%", [], lambda seed: fails_if(anything, 0.33, seed)),
)


class Rules(ShrinkCase):
    def measure(self, marks, handler_for, seed):
        """Whether the result is confirmed and right, blames length, its messages, and requests."""
        request = conversation(seed)
        for mark, index in zip(marks, random.Random(seed).sample(range(1, len(ROLES)), len(marks))):
            marked(request, index, mark)
        result = self.shrink(request, handler_for(seed), expect=(0, 4))
        right = result["verdict"] == "shrunk" and all(mark in self.small_text() for mark in marks)
        requests = len(self.server.requests)
        self.server.requests.clear()
        self.server.close()
        messages = len((self.small or request)["messages"])
        return right, result["needs_only_length"], messages, requests

    def runTest(self):
        print(f"{'failure':28}  right  only length  most messages  median requests  most")
        for name, marks, handler_for in RULES:
            runs = [self.measure(marks, handler_for, seed) for seed in range(RUNS)]
            right, length, messages, requests = zip(*runs)
            print(
                f"{name:28}  {sum(right):2}/{RUNS}  {sum(length):11}  {max(messages):13}  "
                f"{statistics.median(requests):15.0f}  {max(requests):4}",
                flush=True,
            )


if __name__ == "__main__":
    unittest.main(defaultTest="Rules")
