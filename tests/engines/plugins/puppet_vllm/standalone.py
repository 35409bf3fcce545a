"""The compiled operators of the model runner that vLLM 0.35 has for CPUs, in plain PyTorch.

That runner keeps each request's state in a row of its own, which `rows` gives for the batch. It
does not speculate, so a step samples one token at most.
"""

import torch

from .kernels import spans


def batch(rows, starts):
    return zip(rows.tolist(), spans(starts[1:]))


def gather_block_table_cpu(tables, out, rows, *_):
    out[: len(rows)] = tables[rows]


def compute_slot_mapping_cpu(tables, slots, rows, starts, positions, block_size, _enabled, unused):
    slots.fill_(unused)
    for row, (start, end) in batch(rows, starts):
        at = positions[start:end]
        slots[start:end] = tables[row, at // block_size] * block_size + at % block_size


def prepare_prefill_inputs_cpu(inputs, _ahead, rows, starts, tokens, prompt_lengths, computed):
    for row, (start, end) in batch(rows, starts):
        done = int(computed[row])
        if done < prompt_lengths[row]:
            inputs[start:end] = tokens[row, done : done + end - start]


def prepare_pos_seq_lens_cpu(rows, starts, computed, positions, lengths):
    lengths.zero_()
    for i, (row, (start, end)) in enumerate(batch(rows, starts)):
        positions[start:end] = computed[row] + torch.arange(end - start)
        lengths[i] = computed[row] + end - start


def combine_sampled_and_draft_tokens_cpu(inputs, rows, latest, starts, lengths, prompt_lengths, *_):
    last = starts[1 : len(rows) + 1].long() - 1
    decoding = lengths[: len(rows)] > prompt_lengths[rows]
    inputs[last[decoding]] = latest.flatten()[rows[decoding]].to(inputs.dtype)
    return last


def post_update_cpu(rows, computed, latest, counts, sampled, kept, rejected, starts, tokens, total):
    for i, (row, (start, end)) in enumerate(batch(rows, starts)):
        computed[row] += end - start - rejected[i]
        if kept[i]:
            latest[row] = tokens[row, total[row]] = token = int(sampled[i, 0])
            total[row] += 1
            if counts is not None:
                counts[row, token] += 1


def gumbel_sample_cpu(logits, rows, temperatures, seeds, positions, apply_temperature, *_):
    chosen = []
    for scores, row, position in zip(logits, rows.tolist(), positions.tolist()):
        temperature = float(temperatures[row])
        if temperature:
            generator = torch.Generator().manual_seed(hash((int(seeds[row]), position)))
            noise = -torch.empty_like(scores).exponential_(generator=generator).log()
            scores = (scores / temperature if apply_temperature else scores) + noise
        chosen.append(scores.argmax())
    return torch.stack(chosen)


KERNELS = (
    gather_block_table_cpu,
    compute_slot_mapping_cpu,
    prepare_prefill_inputs_cpu,
    prepare_pos_seq_lens_cpu,
    combine_sampled_and_draft_tokens_cpu,
    post_update_cpu,
    gumbel_sample_cpu,
)
