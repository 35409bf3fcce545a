"""The compiled operators that vLLM's CPU worker calls, in plain PyTorch."""

import itertools


def spans(ends):
    return itertools.pairwise([0, *ends.tolist()])


def init_cpu_memory_env(nodes):
    """Binding memory to a NUMA node is only for speed."""


def compute_slot_mapping_kernel_impl(starts, positions, block_table, slots, block_size):
    for row, (start, end) in enumerate(spans(starts[1:])):
        at = positions[start:end]
        slots[start:end] = block_table[row, at // block_size] * block_size + at % block_size


def silu_and_mul(out, both):
    gate, value = both.chunk(2, dim=-1)
    out.copy_(gate * gate.sigmoid() * value)


# Speculative decoding. Only n-gram drafts come here, and they have no probabilities.


def expand(out, values, ends, replace_from, replace_to, **_):
    for value, (start, end) in zip(values.tolist(), spans(ends)):
        out[start:end] = replace_to if value == replace_from else value


def keep_accepted(out, drafts, accepted, others, bonus):
    kept = int(accepted.cumprod(0).sum())
    out[:kept] = drafts[:kept]
    out[kept] = others[kept] if kept < len(drafts) else bonus


def rejection_greedy_sample_kernel_impl(out, ends, drafts, best, bonus, is_greedy, _longest):
    for row, (start, end) in enumerate(spans(ends)):
        if is_greedy is None or is_greedy[row]:
            draft, wanted = drafts[start:end], best[start:end]
            keep_accepted(out[row], draft, draft == wanted, wanted, bonus[row])


def rejection_random_sample_kernel_impl(
    out, ends, drafts, _draft_odds, odds, bonus, recovered, uniform, is_greedy, *_
):
    accepted = odds.gather(1, drafts[:, None])[:, 0] >= uniform
    for row, (start, end) in enumerate(spans(ends)):
        if is_greedy is None or not is_greedy[row]:
            part = slice(start, end)
            keep_accepted(out[row], drafts[part], accepted[part], recovered[part], bonus[row])


def sample_recovered_tokens_kernel_impl(out, ends, drafts, _draft_odds, odds, inverse_noise, *_):
    rest = odds.scatter(1, drafts[:, None], 0)
    for row, (start, end) in enumerate(spans(ends)):
        out[start:end] = (rest[start:end] * inverse_noise[row]).argmax(1)


KERNELS = (
    init_cpu_memory_env,
    silu_and_mul,
    compute_slot_mapping_kernel_impl,
    rejection_greedy_sample_kernel_impl,
    rejection_random_sample_kernel_impl,
    sample_recovered_tokens_kernel_impl,
)
