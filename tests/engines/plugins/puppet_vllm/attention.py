"""Paged attention in plain PyTorch, under vLLM's own CPU attention backend."""

import torch
from torch.nn.functional import scaled_dot_product_attention
from vllm.v1.attention.backends import cpu_attn

from .kernels import spans


def typed(cache):
    """vLLM keeps an 8-bit cache as bytes."""
    return cache.view(torch.float8_e4m3fn) if cache.dtype == torch.uint8 else cache


def store(key, value, key_cache, value_cache, slots, *_, **__):
    block_size = key_cache.shape[2]
    for new, cache in ((key, key_cache), (value, value_cache)):
        rounded = new[: len(slots)].to(typed(cache).dtype).view(cache.dtype)
        cache[slots // block_size, :, slots % block_size] = rounded


def attend(*, query, key_cache, value_cache, output, query_start_loc, seq_lens, **rest):
    block_size = key_cache.shape[2]
    for row, (start, end) in enumerate(spans(query_start_loc[1:])):
        length = int(seq_lens[row])
        blocks = rest["block_table"][row, : -(-length // block_size)]
        keys, values = (
            typed(cache[blocks]).to(query.dtype).transpose(0, 1).flatten(1, 2)[None, :, :length]
            for cache in (key_cache, value_cache)
        )
        seen = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
        queries = query[start:end].transpose(0, 1)[None]
        output[start:end] = scaled_dot_product_attention(
            queries, keys, values, seen, scale=rest["scale"], enable_gqa=True
        )[0].transpose(0, 1)


def install():
    cpu_attn._get_attn_isa = lambda *_, **__: "vec"
    cpu_attn.ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    cpu_attn.ops.cpu_attn_reshape_and_cache = store
    cpu_attn.ops.cpu_attention_with_kv_cache = attend
