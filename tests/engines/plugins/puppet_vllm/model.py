"""The puppet as a vLLM model."""

import torch
from puppet_script import Puppet
from vllm.forward_context import get_forward_context
from vllm.model_executor.layers.attention import Attention

from .kernels import spans

LAYER = "model.layers.0.attn"


class PuppetForCausalLM(torch.nn.Module):
    def __init__(self, *, vllm_config, prefix=""):
        super().__init__()
        self.cache = vllm_config.cache_config
        self.puppet = Puppet(vllm_config.model_config.model, self.cache.cache_dtype)
        self.width = vllm_config.model_config.get_hidden_size()
        # Never run: it makes vLLM hand out the cache slots under which the puppet keeps its place.
        self.attn = Attention(1, self.width, 1.0, cache_config=self.cache, prefix=LAYER)

    def embed_input_ids(self, input_ids):
        return torch.zeros(len(input_ids), self.width)

    def forward(self, input_ids, positions, intermediate_tensors=None, inputs_embeds=None):
        """Each token's hidden state is its slot."""
        layers = get_forward_context().attn_metadata
        if not layers:
            return torch.zeros(len(input_ids), self.width)
        batch, size = layers[LAYER], self.cache.block_size
        for row, (start, end) in enumerate(spans(batch.query_start_loc[1:])):
            block, offset = divmod(int(positions[start]) - 1, size)
            before = int(batch.block_table[row, block]) * size + offset if block >= 0 else None
            self.puppet.read(before, batch.slot_mapping[start:end], input_ids[start:end])
        return batch.slot_mapping[:, None].expand(-1, self.width).float()

    def compute_logits(self, hidden_states):
        return self.puppet.logits(hidden_states[:, 0].long())

    def load_weights(self, weights):
        return None
