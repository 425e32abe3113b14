import importlib
import re
from dataclasses import replace

import pytest
import torch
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
    example = importlib.import_module("trl_grpo")
    rows = example.training_rows().select(range(4))
    words = re.findall(r"Answer:|\w+|,", " ".join(each["content"] for row in rows for each in row["prompt"] + row["completion"]))
    start = save_chat_model(tmp_path / "tiny", words)
    settings = example.Settings(
        out=tmp_path, sft_steps=20, sft_rate=1e-2, grpo_steps=30, grpo_rate=3e-3, prompts=4, temperature=1, bfloat16=False
    )
    supervised, _ = example.supervise(start, rows.repeat(4), settings)
    reinforced, log = example.reinforce(supervised, rows, settings)
    rewards = [entry["reward"] for entry in log if "reward" in entry]
    print(rewards)
    assert rewards[-1] > rewards[0] + 0.3
    assert 0 <= example.measure(reinforced, replace(settings, games=3))["legal"].mean() < 0.5
