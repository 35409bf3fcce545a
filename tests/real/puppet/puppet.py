#!/usr/bin/env python3
"""Build a tiny GGUF model that says what a script tells it to, with set odds.

The weights encode a Markov chain, so a real server's template, sampler, KV cache and
parsers all run while the raw output is known beforehand. README.md has the script format.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import struct
from array import array
from pathlib import Path
from typing import Any, NamedTuple

EOS = "<|im_end|>"
CONTROL = ["<|endoftext|>", "<|im_start|>", EOS]
MARKERS = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
ENTRY = {"thinking": "\n", "direct": "\n\n"}  # the last token of each generation prompt
PIECE = re.compile("|".join(MARKERS) + r"| ?\w+|\s+|.", re.S)

TOP_LOGIT = 60.0  # high, so that a repetition penalty of 1.1 is worth about 5 nats
NEVER = 1e-9
HEAD = 64
SIGNAL = 0.004
OUTLIER = 16.0  # next to this, a quantised V cache rounds SIGNAL away
PAST_F16 = 1e5
PROBE = 1e-3  # small enough to leave the final RMS norm alone


class Tensor(NamedTuple):
    shape: list[int]
    data: array[float]


def byte_alphabet() -> dict[int, str]:
    """GPT-2's printable spelling of each byte, in its order: '!' is token 0."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    rest = [b for b in range(256) if b not in plain]
    return {**{b: chr(b) for b in plain}, **{b: chr(256 + i) for i, b in enumerate(rest)}}


class Chain:
    """The vocabulary, and each scripted token's odds of what comes next."""

    def __init__(self, script: dict[str, list[dict[str, Any]]]) -> None:
        self.tokens = [bytes([b]) for b in byte_alphabet()]
        self.tokens += [text.encode() for text in ["\n\n", *CONTROL, *MARKERS]]
        self.used = {self.token(text) for text in [*ENTRY.values(), EOS]}
        self.next: dict[int, list[tuple[int, float, float]]] = {}

        odds = {"eos": [(self.token(EOS), 1.0, 1.0)]}
        tails = [(self.token(text), state) for state, text in ENTRY.items()]
        self.next[self.token("<think>")] = odds["eos"]
        for state, branches in script.items():
            odds[state] = []
            for branch in branches:
                ids = self.spell(branch["say"])
                weight = branch.get("weight", 1.0)
                first = ids[0] if ids else self.token(EOS)
                odds[state].append((first, weight, branch.get("weight_lossy_kv", weight)))
                self.next.update({a: [(b, 1.0, 1.0)] for a, b in zip(ids, ids[1:])})
                tails += [(last, branch.get("then", "eos")) for last in ids[-1:]]
        self.next.update({last: odds.get(state, odds["eos"]) for last, state in tails})

    def token(self, text: str) -> int:
        if text.encode() not in self.tokens:
            self.tokens.append(text.encode())
        return self.tokens.index(text.encode())

    def is_used(self, text: str) -> bool:
        raw = text.encode()
        return raw in self.tokens and self.tokens.index(raw) in self.used

    def spell(self, text: str) -> list[int]:
        """Cut text into tokens used nowhere else: a token has only one future."""
        pieces: list[str] = []
        pending = ""
        for piece in PIECE.findall(text):
            if piece in MARKERS and pieces and not self.is_used(pieces[-1] + pending):
                pieces[-1] += pending  # a marker stays a token of its own where it can
                pending = ""
            pending += piece
            if pending not in pieces and not self.is_used(pending):
                pieces.append(pending)
                pending = ""
        while pending and (pending in pieces or self.is_used(pending)):
            if not pieces:
                raise SystemExit(f"puppet: {text!r} is said twice; share it with 'then'")
            pending = pieces.pop() + pending
        ids = [self.token(piece) for piece in [*pieces, pending] if piece]
        self.used.update(ids)
        return ids


def matrix(rows: int, columns: int, cells: dict[tuple[int, int], float]) -> Tensor:
    data = array("f", bytes(4 * rows * columns))
    for (row, column), value in cells.items():
        data[row * columns + column] = value
    return Tensor([columns, rows], data)


def weights(chain: Chain, outlier: float) -> dict[str, Tensor]:
    """One-hot embeddings; attention only reports whether the V cache kept its precision."""
    slot = {token: i for i, token in enumerate(chain.next)}
    other, intact = len(slot), len(slot) + 1
    width = math.ceil((intact + 1) / HEAD) * HEAD
    size, gain = len(chain.tokens), math.sqrt(width)

    # A token that opens a branch gets the branch's lossy odds, plus a shift while V is intact.
    output = {(chain.token(EOS), other): TOP_LOGIT / gain}
    for token, options in chain.next.items():
        for target, weight, lossy in options:
            lossy_logit = math.log(lossy or NEVER)
            output[target, slot[token]] = (TOP_LOGIT + lossy_logit) / gain
            output[target, intact] = (math.log(weight or NEVER) - lossy_logit) / (gain * PROBE)

    # Every token attends to <think> alone, along the axis that RoPE turns least.
    think = slot[chain.token("<think>")]
    query = {(HEAD - 1, column): 16 / gain for column in range(intact)}
    key = {(HEAD - 1, think): 16 / gain}
    value = {(0, think): outlier / gain, (1, think): SIGNAL / gain}
    ones = Tensor([width], array("f", [1.0] * width))
    return {
        "token_embd": matrix(size, width, {(t, slot.get(t, other)): 1.0 for t in range(size)}),
        "output_norm": ones,
        "output": matrix(size, width, output),
        "blk.0.attn_norm": ones,
        "blk.0.attn_q": matrix(width, width, query),
        "blk.0.attn_k": matrix(HEAD, width, key),
        "blk.0.attn_v": matrix(HEAD, width, value),
        "blk.0.attn_output": matrix(width, width, {(intact, 1): PROBE / SIGNAL}),
        "blk.0.ffn_norm": ones,
        "blk.0.ffn_gate": matrix(HEAD, width, {}),
        "blk.0.ffn_up": matrix(HEAD, width, {}),
        "blk.0.ffn_down": matrix(width, HEAD, {}),
    }


def metadata(chain: Chain, width: int) -> dict[str, object]:
    alphabet = byte_alphabet()
    kinds = {text.encode(): 3 if text in CONTROL else 4 for text in CONTROL + MARKERS}
    return {
        "general.architecture": "llama",
        "general.name": "puppet",
        "general.file_type": 0,
        "llama.context_length": 262144,
        "llama.embedding_length": width,
        "llama.block_count": 1,
        "llama.feed_forward_length": HEAD,
        "llama.attention.head_count": width // HEAD,
        "llama.attention.head_count_kv": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-12,
        "llama.rope.freq_base": 1e12,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": ["".join(alphabet[b] for b in raw) for raw in chain.tokens],
        "tokenizer.ggml.token_type": [kinds.get(raw, 1) for raw in chain.tokens],
        "tokenizer.ggml.merges": [f"{alphabet[10]} {alphabet[10]}"],
        "tokenizer.ggml.bos_token_id": chain.token(CONTROL[0]),
        "tokenizer.ggml.eos_token_id": chain.token(EOS),
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.chat_template": Path(__file__).with_name("chat.jinja").read_text(),
    }


def text_field(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def typed_field(value: object) -> bytes:
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    if isinstance(value, float):
        return struct.pack("<If", 6, value)
    if isinstance(value, str):
        return struct.pack("<I", 8) + text_field(value)
    assert isinstance(value, list)
    if isinstance(value[0], str):
        return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(text_field, value))
    return struct.pack(f"<IIQ{len(value)}i", 9, 5, len(value), *value)


def write_gguf(script: dict[str, list[dict[str, Any]]], path: Path, overflow: bool = False) -> None:
    chain = Chain(script)
    tensors = weights(chain, PAST_F16 if overflow else OUTLIER)
    fields = metadata(chain, tensors["output_norm"].shape[0])
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(fields))
    head += b"".join(text_field(key) + typed_field(value) for key, value in fields.items())
    body = b""
    for name, (shape, data) in tensors.items():
        head += text_field(name + ".weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(body))
        body += data.tobytes()  # rows are multiples of 64 floats, so tensors stay aligned
    path.write_bytes(head + bytes(-len(head) % 32) + body)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--overflow", action="store_true", help="overflow an f16 V cache into NaN")
    args = parser.parse_args()
    write_gguf(json.loads(args.script.read_text()), args.model, args.overflow)
