#!/usr/bin/env python3
"""Make real degenerate and healthy replies, for measuring the text detectors.

Runs a small Llama model, such as HuggingFaceTB/SmolLM2-135M-Instruct, under sane settings,
penalties, heat and damaged weights. It prints one unlabelled chat completion a line: a setting does
not say how its reply turns out, so each must be read. Needs torch, safetensors and tokenizers<1.
The forward pass is written out, as one large batch is several times as fast on a CPU as a server.
"""

import argparse
import json
import random
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

PROMPTS = [
    "Explain how a hash table works.",
    "Write a long story about a lighthouse keeper.",
    "Write a Python program that merges two CSV files, and explain it.",
    "Describe the causes of the French Revolution in detail.",
    "Plan a week in Portugal, day by day.",
    "A train goes 340 km in 4 hours. How far does it go in 7? Think step by step.",
    "Compare five programming languages in a table.",
    "Why is my web server slow? Think about every possible cause.",
    "Write an essay on what makes a good life.",
    "Which is the 40th prime? Work it out.",
    "Write a product announcement for a new database.",
    "请详细介绍一下中国的历史。",
    "日本の四季について説明してください。",
    "Erkläre ausführlich, wie ein Motor funktioniert.",
]


@dataclass
class Sampler:
    temperature: float = 0.7
    top_k: int = 20
    presence: float = 0
    frequency: float = 0
    repetition: float = 1
    may_stop: bool = False

    def draw(self, logits: Tensor, counts: Tensor) -> Tensor:
        penalised = (
            torch.minimum(logits / self.repetition, logits * self.repetition) - self.presence
        )
        logits = torch.where(counts > 0, penalised, logits) - counts * self.frequency
        best, tokens = logits.topk(self.top_k, sorted=False)
        return tokens.gather(1, (best / self.temperature).softmax(1).multinomial(1))[:, 0]


SAMPLERS = {
    "sane": Sampler(repetition=1.05, may_stop=True),
    "greedy": Sampler(top_k=1),
    "presence": Sampler(presence=4),
    "frequency": Sampler(frequency=2),
    "repetition": Sampler(repetition=1.8),
    "warm": Sampler(temperature=1.6, top_k=1000),
    "hot": Sampler(temperature=3, top_k=10000),
}
# The damage, the samplers that are tried with it, and the most tokens of a reply.
PLAN = [
    ("none", list(SAMPLERS), 448),
    ("noise", ["sane", "presence"], 256),
    ("layer", ["sane", "presence"], 256),
    ("rope", ["sane", "presence"], 256),
]


class Model:
    def __init__(self, folder: Path, damage: str, rows: int, length: int) -> None:
        config = json.loads((folder / "config.json").read_text())
        # Few processors multiply bfloat16 themselves, and without that it is far slower.
        stored = load_file(folder / "model.safetensors")
        self.weights = {name: weights.float() for name, weights in stored.items()}
        self.layers, self.groups = config["num_hidden_layers"], config["num_key_value_heads"]
        self.head = config["hidden_size"] // config["num_attention_heads"]
        self.end, self.epsilon = config["eos_token_id"], config["rms_norm_eps"]
        theta = 30 if damage == "rope" else config["rope_theta"]
        self.speeds = theta ** -(torch.arange(0, self.head, 2) / self.head).repeat(2)
        shape = (self.layers, 2, rows, self.groups, length, self.head)
        self.cache = torch.empty(shape)
        for name, weights in self.weights.items():
            if damage == "noise" and "down_proj" in name:
                weights += torch.randn_like(weights) * weights.std() * 0.6
            if damage == "layer" and f".{self.layers - 2}.mlp.down_proj" in name:
                weights[:] = weights[torch.randperm(len(weights))] * 3

    def project(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"model.{name}.weight"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(
            x, x.shape[1:], self.weights[f"model.{name}.weight"], self.epsilon
        )

    def rotate(self, x: Tensor, position: int) -> Tensor:
        low, high = x.chunk(2, -1)
        angles = self.speeds * position
        return x * angles.cos() + torch.cat((-high, low), -1) * angles.sin()

    def attend(self, layer: int, x: Tensor, position: int) -> Tensor:
        query, key, value = (
            self.project(f"layers.{layer}.self_attn.{part}_proj", x).view(
                len(x), self.groups, -1, self.head
            )
            for part in "qkv"
        )
        keys, values = self.cache[layer, :, :, :, : position + 1]
        keys[:, :, -1:], values[:, :, -1:] = self.rotate(key, position), value
        mixed = functional.scaled_dot_product_attention(self.rotate(query, position), keys, values)
        return self.project(f"layers.{layer}.self_attn.o_proj", mixed.flatten(1))

    def step(self, tokens: Tensor, position: int) -> Tensor:
        x = self.weights["model.embed_tokens.weight"][tokens]
        for layer in range(self.layers):
            name = f"layers.{layer}"
            x = x + self.attend(layer, self.norm(f"{name}.input_layernorm", x), position)
            y = self.norm(f"{name}.post_attention_layernorm", x)
            gate = functional.silu(self.project(f"{name}.mlp.gate_proj", y))
            x = x + self.project(
                f"{name}.mlp.down_proj", gate * self.project(f"{name}.mlp.up_proj", y)
            )
        return self.project("embed_tokens", self.norm("norm", x))


def generate(
    model: Model, samplers: list[Sampler], prompts: list[list[int]], length: int
) -> list[list[int]]:
    """Continue the prompts, an equal share with each sampler, and return the new tokens."""
    texts = [list(prompt) for prompt in prompts]
    counts = torch.zeros(len(texts), len(model.weights["model.embed_tokens.weight"]))
    for position in range(length):
        logits = model.step(torch.tensor([text[position] for text in texts]), position)
        drawn = []
        for sampler, some, seen in zip(
            samplers, logits.chunk(len(samplers)), counts.chunk(len(samplers)), strict=True
        ):
            if not sampler.may_stop:
                some[:, model.end] = -torch.inf
            drawn += sampler.draw(some, seen).tolist()
        for row, (text, token) in enumerate(zip(texts, drawn, strict=True)):
            if len(text) == position + 1:
                text.append(token)
                counts[row, token] += 1
    return [text[len(prompt) :] for text, prompt in zip(texts, prompts, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with the weights, config and tokenizer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replies", type=int, default=3, help="for each damage and sampler")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    torch.manual_seed(args.seed)
    tokenizer = Tokenizer.from_file(str(args.model / "tokenizer.json"))
    for damage, names, length in PLAN:
        turns = [
            f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"
            for prompt in rng.choices(PROMPTS, k=args.replies * len(names))
        ]
        model = Model(args.model, damage, len(turns), length)
        prompts = [tokenizer.encode(turn).ids for turn in turns]
        for row, tokens in enumerate(
            generate(model, [SAMPLERS[name] for name in names], prompts, length)
        ):
            stopped = model.end in tokens
            choice = {
                "message": {
                    "content": tokenizer.decode(
                        tokens[: tokens.index(model.end)] if stopped else tokens
                    )
                },
                "finish_reason": "stop" if stopped else "length",
            }
            print(
                json.dumps(
                    {"source": f"{damage}/{names[row // args.replies]}", "choices": [choice]}
                ),
                flush=True,
            )


if __name__ == "__main__":
    with torch.inference_mode():
        main()
