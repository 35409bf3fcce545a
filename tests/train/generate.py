#!/usr/bin/env python3
"""Make real degenerate and healthy replies, for training and measuring the text detectors.

Runs a small Llama model, such as HuggingFaceTB/SmolLM2-135M-Instruct, under sane settings,
penalties, heat and damage. Each reply draws its own strength and its own damage, and so has its own
style. It prints one chat completion a line, without a label: a setting does not say how its reply
turns out. "surprise" is the sound model's loss on the reply's last tokens, in nats a token.

Needs torch, safetensors and tokenizers<1. The forward pass is written out, as one large batch is
several times as fast on a CPU as a server, and as each row of it is damaged differently. It
multiplies in bfloat16, which is slow on a CPU without instructions for that.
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

TASKS = [
    "Explain {} in detail.",
    "Write a long story that involves {}.",
    "Write a Python program about {}, and explain it.",
    "Write a shell script and a JSON configuration for {}.",
    "Compare five views of {} in a table.",
    "What can go wrong with {}? Think about every possible cause.",
    "Write an essay on {}.",
    "Write a poem about {}.",
    "Make a long list of ideas for {}.",
    "Set a sum about {}, and solve it step by step.",
    "Write a product announcement about {}.",
    "I need help with {}. What should I do first?",
    "请详细介绍一下 {}。",
    "{} について説明してください。",
    "Erkläre ausführlich auf Deutsch: {}.",
    "Explique en français : {}.",
]
TOPICS = """hash tables, lighthouses, CSV files, the French Revolution, a week in Portugal, trains,
web servers, prime numbers, databases, engines, bread, volcanoes, chess openings, taxes, jazz,
sleep, git branches, vaccines, football, black holes, bees, job interviews, compilers, mortgages,
Roman law, gardens, neural networks, divorce, sailing, passwords, the four seasons, Buddhism,
unit tests, cats, inflation, bridges, triangles, film noir, memory leaks, elections, coffee, DNA,
a lost parcel"""
JUDGED_TOKENS = 64


@dataclass
class Sampler:
    temperature: float = 0.7
    top_k: int = 20
    presence: float = 0
    frequency: float = 0
    repetition: float = 1

    def draw(self, logits: Tensor, used: Tensor) -> int:
        tokens, counts = used.unique(return_counts=True)
        old = logits[tokens]
        logits[tokens] = (
            torch.minimum(old / self.repetition, old * self.repetition)
            - self.presence
            - counts * self.frequency
        )
        best, tokens = logits.topk(self.top_k, sorted=False)
        return int(tokens[(best / self.temperature).softmax(0).multinomial(1)])


def make_sampler(name: str, rng: random.Random) -> Sampler:
    return {
        "sane": Sampler(temperature=rng.uniform(0.5, 1), repetition=1.05),
        "advised": Sampler(temperature=rng.uniform(0.6, 1), presence=rng.uniform(0, 1.5)),
        "greedy": Sampler(top_k=1),
        "presence": Sampler(presence=rng.uniform(2, 8)),
        "frequency": Sampler(frequency=rng.uniform(1, 4)),
        "repetition": Sampler(repetition=rng.uniform(1.4, 3)),
        "warm": Sampler(temperature=rng.uniform(1.3, 2), top_k=rng.choice([100, 1000])),
        "hot": Sampler(temperature=rng.uniform(2, 4), top_k=rng.choice([40, 10000])),
    }[name]


# Each kind of damage, with the samplers that are tried on it.
PLAN = {
    "none": ["sane", "sane", "greedy", "presence", "frequency", "repetition", "warm", "hot"],
    "noise": ["sane", "sane", "presence", "greedy"],
    "layer": ["sane", "sane", "presence", "repetition"],
    "rope": ["sane", "presence"],
    "cache": ["sane", "frequency"],
}


class Model:
    """A batch whose rows share the weights, and each have a kind of damage from PLAN."""

    def __init__(self, folder: Path, damage: list[str], length: int, bits: int = 0) -> None:
        config = json.loads((folder / "config.json").read_text())
        self.weights = load_file(folder / "model.safetensors")
        self.layers, self.groups = config["num_hidden_layers"], config["num_key_value_heads"]
        self.head = config["hidden_size"] // config["num_attention_heads"]
        self.end, self.epsilon = config["eos_token_id"], config["rms_norm_eps"]
        rows, width = len(damage), config["hidden_size"]
        shape = (self.layers, 2, rows, self.groups, length, self.head)
        self.cache = torch.empty(shape, dtype=torch.bfloat16)

        def strength(kind: str, low: float, high: float) -> Tensor:
            chosen = torch.tensor([[name == kind] for name in damage])
            return torch.empty(rows, 1).uniform_(low, high) * chosen

        rope = strength("rope", 1, 3)
        theta = torch.where(rope > 0, 10**rope, config["rope_theta"])
        self.speeds = (theta ** -(torch.arange(0, self.head, 2) / self.head).repeat(2))[
            :, None, None
        ]
        self.noise = torch.randn(self.layers, rows, config["intermediate_size"])
        self.noise *= strength("noise", 0.3, 0.9)
        self.blur = strength("cache", 0.3, 1)[:, None, None]
        self.gain = strength("layer", 1, 4)
        self.shuffled = torch.randint(1, self.layers, (rows, 1)).where(self.gain > 0, -1)
        self.order = torch.rand(rows, width).argsort()
        for name, weights in self.weights.items():
            if bits and "_proj" in name:
                blocks = weights.view(-1, 32)
                unit = blocks.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 0.5)
                blocks[:] = ((blocks / unit).floor() + 0.5) * unit

    def project(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x.bfloat16(), self.weights[f"model.{name}.weight"]).float()

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(
            x, x.shape[1:], self.weights[f"model.{name}.weight"].float(), self.epsilon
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
        keys[:, :, -1:] = self.rotate(key + key.roll(1, -1) * self.blur, position)
        values[:, :, -1:] = value + value.roll(1, -1) * self.blur
        query = self.rotate(query, position).bfloat16()
        mixed = functional.scaled_dot_product_attention(query, keys, values)
        return self.project(f"layers.{layer}.self_attn.o_proj", mixed.flatten(1))

    def feed(self, layer: int, x: Tensor) -> Tensor:
        name = f"layers.{layer}.mlp"
        x = functional.silu(self.project(f"{name}.gate_proj", x)) * self.project(
            f"{name}.up_proj", x
        )
        # This adds to each column of the weights a random share of its neighbour.
        x = self.project(f"{name}.down_proj", x + x.roll(1, -1) * self.noise[layer])
        return torch.where(self.shuffled == layer, x.gather(1, self.order) * self.gain, x)

    def step(self, tokens: Tensor, position: int) -> Tensor:
        x = self.weights["model.embed_tokens.weight"][tokens].float()
        for layer in range(self.layers):
            name = f"layers.{layer}"
            x = x + self.attend(layer, self.norm(f"{name}.input_layernorm", x), position)
            x = x + self.feed(layer, self.norm(f"{name}.post_attention_layernorm", x))
        return self.project("embed_tokens", self.norm("norm", x))


def generate(
    model: Model, samplers: list[Sampler], prompts: list[list[int]], length: int, may_stop: bool
) -> list[list[int]]:
    """Continue each prompt with its sampler, and return the new tokens, up to any that stops."""
    texts = [list(prompt) for prompt in prompts]
    for position in range(length):
        logits = model.step(torch.tensor([text[position] for text in texts]), position)
        if not may_stop:
            logits[:, model.end] = -torch.inf
        for text, prompt, sampler, row in zip(texts, prompts, samplers, logits, strict=True):
            if len(text) == position + 1:
                text.append(sampler.draw(row, torch.tensor(text[len(prompt) - 1 :])))
    replies = [text[len(prompt) :] for text, prompt in zip(texts, prompts, strict=True)]
    return [reply[: reply.index(model.end)] if model.end in reply else reply for reply in replies]


def surprise(folder: Path, replies: list[list[int]]) -> list[float]:
    # A reply that is too short is read twice or more, which makes it less surprising.
    tokens = torch.tensor(
        [[1, *((reply or [1]) * JUDGED_TOKENS)[-JUDGED_TOKENS:]] for reply in replies]
    )
    model = Model(folder, ["none"] * len(replies), JUDGED_TOKENS)
    losses = [
        functional.cross_entropy(model.step(tokens[:, at], at), tokens[:, at + 1], reduction="none")
        for at in range(JUDGED_TOKENS)
    ]
    # The first tokens have too little before them.
    return list(map(float, torch.stack(losses[8:]).mean(0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with the weights, config and tokenizer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replies", type=int, default=8, help="for each damage and sampler")
    parser.add_argument("--tokens", type=int, default=288, help="of a prompt and its reply")
    parser.add_argument("--bits", type=int, default=0, help="round the weights; no other damage")
    parser.add_argument("--samplers", nargs="+", help="only these, and no damage")
    parser.add_argument("--may-stop", action="store_true", help="let a reply end by itself")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    torch.manual_seed(args.seed)
    tokenizer = Tokenizer.from_file(str(args.model / "tokenizer.json"))
    plan = {"none": args.samplers} if args.samplers else PLAN
    if args.bits:
        plan = {"bits": ["sane", "presence"]}
    rows = [(damage, name) for damage in plan for name in plan[damage]] * args.replies
    asks = [rng.choice(TASKS).format(rng.choice(TOPICS.split(",")).strip()) for _ in rows]
    prompts = [
        tokenizer.encode(f"<|im_start|>user\n{ask}<|im_end|>\n<|im_start|>assistant\n").ids
        for ask in asks
    ]
    replies = generate(
        Model(args.model, [damage for damage, _ in rows], args.tokens, args.bits),
        [make_sampler(name, rng) for _, name in rows],
        prompts,
        args.tokens,
        args.may_stop,
    )
    losses = surprise(args.model, replies)
    for row, prompt, reply, loss in zip(rows, prompts, replies, losses, strict=True):
        finish = "length" if len(prompt) + len(reply) > args.tokens else "stop"
        choice = {"message": {"content": tokenizer.decode(reply)}, "finish_reason": finish}
        print(
            json.dumps({"source": "/".join(row), "surprise": round(loss, 2), "choices": [choice]})
        )


if __name__ == "__main__":
    with torch.inference_mode():
        main()
