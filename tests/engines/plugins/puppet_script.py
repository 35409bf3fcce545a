"""A model that ignores its prompt and recites a script, in the format of ../../real/puppet.

It stands where the network would, so the server's sampler and all that follows it are real. The
script is script.json in the model's folder, read again whenever it changes. If prompts.jsonl is
there too, each prompt is added to it, as the engine got it.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer

TOP_LOGIT = 60.0  # high, so that a repetition penalty of 1.1 is worth about 5 nats
OTHER_LOGIT = 20.0


class Place(NamedTuple):
    """The tokens that are left of a branch, and the state that follows them."""

    left: tuple = ()
    then: str = "eos"


STARTS = (Place((), "thinking"), Place((), "direct"))  # where a prompt ends


class Puppet:
    def __init__(self, folder, cache_type):
        self.tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        self.path = Path(folder, "script.json")
        self.weight = "weight_lossy_kv" if cache_type.startswith("fp8") else "weight"
        self.text, self.states = None, {}
        self.places = {}  # after the token in each slot of the KV cache
        self.chains = {}  # the token in each slot, paired with the chain of those before it
        self.prompts = Path(folder, "prompts.jsonl")
        self.think, self.eos = self.spell("<think><|im_end|>")

    def spell(self, text):
        return tuple(self.tokenizer.encode(text).ids)

    def load(self):
        text = self.path.read_text()
        if text == self.text:
            return
        (thinking,), (direct, *closing) = self.spell("\n"), self.spell("\n\n</think>\n\n")
        self.text = text
        self.states = {
            "<think>": {
                thinking: (1, Place((), "thinking")),
                direct: (0, Place(tuple(closing), "direct")),
            }
        }
        for state, branches in json.loads(text).items():
            self.states[state] = {}
            for branch in branches:
                first, *left = self.spell(branch["say"]) or [self.eos]
                weight = branch.get(self.weight, branch.get("weight", 1))
                self.states[state][first] = (weight, Place(tuple(left), branch.get("then", "eos")))

    def options(self, place):
        """Each token that may come next, with its weight and where it leads."""
        if place.left:
            return {place.left[0]: (1, Place(place.left[1:], place.then))}
        if place.then == "nan":
            return {0: (math.nan, place)}
        return self.states.get(place.then) or {self.eos: (1, Place())}

    def read(self, slot_before, slots, tokens):
        self.load()
        place = self.places.get(slot_before, Place())
        chain = self.chains.get(slot_before)
        for slot, token in zip(slots.tolist(), tokens.tolist()):
            chain = self.chains[slot] = (token, chain)
            if token == self.think:
                place = Place((), "<think>")
            elif place != Place((), "nan"):
                place = self.options(place).get(token, (0, Place()))[1]
            self.places[slot] = place
        if place in STARTS and self.prompts.exists():
            self.note_prompt(chain)

    def note_prompt(self, chain):
        tokens = []
        while chain:
            token, chain = chain
            tokens.append(token)
        with self.prompts.open("a") as file:
            print(json.dumps(self.tokenizer.decode(tokens[::-1], False)), file=file)

    def logits(self, slots):
        logits = torch.full((len(slots), self.tokenizer.get_vocab_size()), OTHER_LOGIT)
        for row, slot in zip(logits, slots.tolist()):
            place = self.places.get(slot, Place())
            if place == Place((), "crash"):
                raise RuntimeError("the script says to crash")
            for token, (weight, _) in self.options(place).items():
                if math.isnan(weight):
                    row.fill_(weight)
                elif weight:
                    row[token] = TOP_LOGIT + math.log(weight)
        return logits
