import importlib
from itertools import permutations

import pytest
import torch
from datasets import Dataset
from support import ROOT
from tiny_models import save_chat_model
from transformers import AutoModelForCausalLM


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def test_sharing_prompts_changes_no_output_and_no_gradient(tmp_path):
    folder = save_chat_model(tmp_path, "abcdefgh")
    prompts = torch.tensor([[0, 0, 4, 5, 6], [7, 8, 9, 10, 11]]).repeat(3, 1)
    tokens = torch.cat([prompts, torch.arange(18).reshape(6, 3) % 7 + 4], dim=1)
    seen, results, rows_read = tokens > 0, [], []
    for shared in (False, True):
        model = AutoModelForCausalLM.from_pretrained(folder)
        if shared:
            importlib.import_module("shared_prompts").share_prompts(model, 2)
            model.model.embed_tokens.register_forward_hook(lambda _, given, __: rows_read.append(given[0].shape))
        logits = model(input_ids=tokens, attention_mask=seen.long()).logits[seen]
        logits.square().mean().backward()
        written = model.generate(input_ids=prompts, attention_mask=seen[:, :5].long(), max_new_tokens=4)
        results.append([logits, written, *(each.grad for each in model.parameters())])
    torch.testing.assert_close(*results)
    assert rows_read[:2] == [(2, 5), (6, 3)]


def test_grpo_raises_the_reward(tmp_path):
    """The supervised start gives a turn's clues in any order, so only the reward can teach the right one."""
    example = importlib.import_module("trl_grpo")
    row = example.training_rows()[0]
    clues = row["completion"][0]["content"].removeprefix("Answer: ").split(", ")
    replies = [[{"role": "assistant", "content": "Answer: " + ", ".join(order)}] for order in permutations(clues)]
    rows = Dataset.from_list([row | {"completion": reply} for reply in replies] * 3)
    settings = example.Settings(
        out=tmp_path, sft_steps=80, sft_rate=1e-2, grpo_steps=40, grpo_rate=3e-3, prompts=2, temperature=1, games=3
    )
    settings.bfloat16 = False
    supervised, _ = example.supervise(save_chat_model(tmp_path / "tiny", ["Answer:", ",", *clues]), rows, settings)
    reinforced, log = example.reinforce(supervised, rows, settings)
    first, *_, last = (entry["reward"] for entry in log if "reward" in entry)
    assert first < 0.35 and last > 0.6
    assert AutoModelForCausalLM.from_pretrained(reinforced).config.dwenv_prompts["version"] == 1
    # It knows three clues, so only its first legal move in a game repeats none.
    figures = example.measure(reinforced, settings)
    assert 0 < figures["repeated"].mean() < figures["legal"].mean() and all(figures["read"] <= figures["legal"])
