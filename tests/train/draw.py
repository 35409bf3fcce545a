#!/usr/bin/env python3
"""Print junk as chat completions, one a line: tokens drawn at random from a vocabulary.

The models that generate.py can run have almost only English tokens. This shows the network what
broken logits give with Qwen's, of which a third are in other scripts.
"""

import argparse
import base64
import json
import random
from pathlib import Path


def junk(vocabulary: list[bytes], rng: random.Random) -> str:
    """Tokens from all of the vocabulary, a stretch of it or only a few, and perhaps stuttered."""
    start = rng.randrange(len(vocabulary) - 5000)
    stock = rng.choice([vocabulary, vocabulary[start : start + 5000]])
    if rng.random() < 0.5:
        stock = rng.sample(stock, rng.choice([4, 8, 20, 60]))
    stutter = rng.choice([1, 1, 6])
    tokens = (rng.choice(stock) * rng.randint(1, stutter) for _ in range(400))
    return b"".join(tokens)[:1400].decode(errors="replace").replace("\0", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="in tiktoken's format")
    parser.add_argument("--replies", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    lines = args.vocabulary.read_text().splitlines()
    vocabulary = [base64.b64decode(line.split()[0]) for line in lines]
    for _ in range(args.replies):
        message = {"content": junk(vocabulary, rng)}
        print(json.dumps({"source": "drawn", "choices": [{"message": message}]}))


if __name__ == "__main__":
    main()
