"""The puppet as an SGLang model."""

from types import SimpleNamespace

import torch
from puppet_script import Puppet
from sglang.srt.layers.logits_processor import LogitsProcessorOutput
from sglang.srt.model_executor.forward_context import get_req_to_token_pool
from sglang.srt.runtime_context import get_server_args


def seeded_noise(seeds, positions, columns):
    """For SGLang 1.0, whose sampler draws a seeded token from a compiled hash."""
    rows = (
        torch.randint(1 << 32, columns.shape, generator=torch.Generator().manual_seed(hash(key)))
        for key in zip(seeds.tolist(), positions.tolist())
    )
    return torch.stack(list(rows)).to(torch.uint32)


torch.ops.sgl_kernel.murmur_hash32_cpu = SimpleNamespace(default=seeded_noise)


class PuppetForCausalLM(torch.nn.Module):
    def __init__(self, config, quant_config=None, prefix=""):
        super().__init__()
        settings = get_server_args()
        self.config = config
        self.puppet = Puppet(settings.model_path, settings.kv_cache_dtype)

    def forward(self, input_ids, positions, forward_batch, **_):
        lengths = forward_batch.seq_lens.tolist()
        decoding = forward_batch.forward_mode.is_decode()
        counts = [1] * len(lengths) if decoding else forward_batch.extend_seq_lens.tolist()
        tables = get_req_to_token_pool().req_to_token[forward_batch.req_pool_indices]
        for table, length, tokens in zip(tables, lengths, input_ids.split(counts)):
            start = length - len(tokens)
            self.puppet.read(int(table[start - 1]) if start else None, table[start:length], tokens)
        last = tables[range(len(lengths)), forward_batch.seq_lens - 1]
        return LogitsProcessorOutput(next_token_logits=self.puppet.logits(last))

    def load_weights(self, weights):
        pass


EntryClass = PuppetForCausalLM
