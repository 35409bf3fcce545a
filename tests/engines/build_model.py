#!/usr/bin/env python3
"""Write a puppet's folder: a tokenizer laid out like Qwen's, a chat template and no weights.

usage: build_model.py FOLDER [--hybrid]

With --hybrid it has the configuration of a small Qwen3.5, for checks that never load a model.
"""

import json
import shutil
import sys
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

PUPPET = Path(__file__).resolve().parents[1] / "real/puppet"
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
MARKERS = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
PIECE = r"[^\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+\n*|\s*\n+|\s+"
CONTEXT_TOKENS = 65536


def scripted_texts():
    for path in sorted(PUPPET.glob("scripts/*.json")):
        for branches in json.loads(path.read_text()).values():
            yield from (branch["say"] for branch in branches)


def tokenizer():
    """Bytes, with '!' as token 0, and a token for each word of the scripts."""
    result = Tokenizer(models.BPE())
    result.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(PIECE), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    result.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    result.train_from_iterator(scripted_texts(), trainer)
    result.add_special_tokens(CONTROL)
    result.add_tokens([AddedToken(marker, normalized=False) for marker in MARKERS])
    return result


def hybrid_config():
    from transformers import Qwen3_5Config

    text = {"num_hidden_layers": 4, "max_position_embeddings": 262144, "mtp_num_hidden_layers": 1}
    config = Qwen3_5Config(text_config={**text, "dtype": "float16"}).to_dict()
    return {**config, "architectures": ["Qwen3_5ForConditionalGeneration"], "dtype": "float16"}


def write_model(folder, hybrid):
    words = tokenizer()
    end_of_text, _, end_of_turn = map(words.token_to_id, CONTROL)
    files = {
        "config.json": {
            "architectures": ["PuppetForCausalLM"],
            "model_type": "qwen3",
            "dtype": "float32",
            "hidden_size": 32,
            "head_dim": 32,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "num_hidden_layers": 1,
            "max_position_embeddings": CONTEXT_TOKENS,
            "vocab_size": words.get_vocab_size(),
            "eos_token_id": end_of_turn,
        },
        "generation_config.json": {"eos_token_id": [end_of_turn, end_of_text]},
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": CONTROL[2],
            "pad_token": CONTROL[0],
            "model_max_length": CONTEXT_TOKENS,
        },
        "script.json": {},
    }
    if hybrid:
        files["config.json"] = hybrid_config()
    folder.mkdir(parents=True, exist_ok=True)
    words.save(str(folder / "tokenizer.json"))
    shutil.copy(PUPPET / "chat.jinja", folder / "chat_template.jinja")
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), "--hybrid" in sys.argv)
