"""GRPO samples several replies to each prompt, and a model reads the prompt anew for each. This has it read once."""

import torch
from transformers import DynamicCache


def share_prompts(model, prompts: int) -> None:
    """For batches that hold this many left-padded prompts. The outputs and gradients stay the same."""
    forward = model.base_model.forward

    def shared_forward(input_ids, attention_mask=None, position_ids=None, cache=None, **options):
        if attention_mask is None:  # generate() drops a mask that hides nothing
            past = 0 if cache is None else cache.get_seq_length()
            attention_mask = input_ids.new_ones(len(input_ids), past + input_ids.shape[1])

        def read(rows, start: int, end: int, cache):
            seen = attention_mask.shape[1] - input_ids.shape[1] + end
            positions = None if position_ids is None else position_ids[rows, start:end]
            inputs = {"input_ids": input_ids[rows, start:end], "attention_mask": attention_mask[rows, :seen]}
            return forward(**inputs, position_ids=positions, cache=cache, **options | {"use_cache": True})

        length, every = input_ids.shape[1], slice(None)
        shared = sum(len(input_ids[:, :end].unique(dim=0)) <= prompts for end in range(1, length))
        if not shared:
            return read(every, 0, length, cache)
        _, groups = input_ids[:, :shared].unique(dim=0, return_inverse=True)
        firsts = torch.stack([(groups == group).nonzero()[0, 0] for group in groups.unique()])
        cache = DynamicCache() if cache is None else cache
        opening = read(firsts, 0, shared, cache).last_hidden_state
        cache.batch_select_indices(groups)
        output = read(every, shared, length, cache)
        output.last_hidden_state = torch.cat([opening[groups], output.last_hidden_state], dim=1)
        return output

    model.base_model.forward = shared_forward
