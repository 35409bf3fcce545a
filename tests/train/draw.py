#!/usr/bin/env python3
"""Print junk as chat completions, one a line: tokens drawn at random from a vocabulary.

The models that generate.py can run have almost only English tokens. This shows the network what
broken logits give with Qwen's, of which a third are in other scripts, and how a damaged model
goes round its own tokens, with far more of them than generate.py has the time for.
"""

import argparse
import base64
import json
import random
import re
from pathlib import Path

COMMON = 3000  # A vocabulary starts with its most common tokens.


def noise(vocabulary: list[bytes], rng: random.Random) -> list[bytes]:
    """Tokens from all of the vocabulary, a stretch of it or only a few, and perhaps stuttered."""
    start = rng.randrange(len(vocabulary) - 5000)
    stock = rng.choice([vocabulary, vocabulary[start : start + 5000]])
    if rng.random() < 0.5:
        stock = rng.sample(stock, rng.choice([4, 8, 20, 60]))
    stutter = rng.choice([1, 1, 6])
    return [rng.choice(stock) * rng.randint(1, stutter) for _ in range(400)]


def muddle(vocabulary: list[bytes], marks: list[bytes], rng: random.Random) -> list[bytes]:
    """Each token copies on from an earlier place, goes back to a recent one, or is new."""
    words = vocabulary[: rng.choice([300, 1000, 5000, 30000, 100000])]
    marks, markedness = (
        rng.sample(marks, rng.choice([2, 4, 12, 40])),
        rng.choice([0, 0.2, 0.5, 0.9]),
    )
    novelty, copying = rng.choice([0.06, 0.12, 0.25, 0.5, 1]), rng.uniform(0, 0.85)

    def new() -> bytes:
        return rng.choice(marks if rng.random() < markedness else words)

    tokens, at = [new(), new(), new()], 0
    while len(tokens) < 600:
        if rng.random() < copying:
            at += 1
        elif rng.random() < novelty:
            tokens.append(new())
            continue
        else:
            at = max(len(tokens) - 1 - int(rng.expovariate(1 / rng.choice([3, 20]))), 0)
        tokens.append(tokens[at])
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="in tiktoken's format")
    parser.add_argument("--replies", type=int, default=40000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    lines = args.vocabulary.read_text().splitlines()
    vocabulary = [base64.b64decode(line.split()[0]) for line in lines]
    marks = [token for token in vocabulary[:COMMON] if re.fullmatch(rb"[\n -@\[-`{-~]+", token)]
    marks += [b"\n", b" "] * 10
    for n in range(args.replies):
        tokens = muddle(vocabulary, marks, rng) if n % 2 else noise(vocabulary, rng)
        message = {"content": b"".join(tokens)[-1400:].decode(errors="replace").replace("\0", "")}
        print(json.dumps({"source": "drawn", "choices": [{"message": message}]}))


if __name__ == "__main__":
    main()
