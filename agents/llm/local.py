"""A causal model in this process. Each reply has its own seed, so its neighbours in a batch do not change its draws."""

from collections.abc import Sequence
from functools import cached_property
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from transformers import DynamicLayer, GenerationConfig, LogitsProcessor, LogitsProcessorList, PreTrainedTokenizerBase

from dwenv.agents.llm.dialogue import Dialogue
from dwenv.agents.llm.replies import Reply
from dwenv.agents.pretrained.hub import load_pretrained, quiet, token_limit
from dwenv.errors import DwenvError
from dwenv.files.formats import files_checksum

# For a model that has no chat template.
_PLAIN_TEMPLATE = "{% for message in messages %}{{ message.content }}\n\n{% endfor %}"
_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja")


class LocalModel:
    def __init__(self, name: str, temperature: float, max_tokens: int, batch: int, bfloat16: bool) -> None:
        folder = Path(name).expanduser()
        self._name = str(folder.absolute()) if folder.is_dir() else name
        self._temperature, self._max_tokens, self._batch, self._bfloat16 = temperature, max_tokens, batch, bfloat16
        files = sorted(file for file in folder.glob("*") if file.suffix in _MODEL_FILES)
        self.checksums = {"weights": files_checksum(files)} if files else {}
        # Now, so that a model that cannot be loaded is refused before any game.
        _ = self._loaded

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    @cached_property
    def _loaded(self) -> tuple[Any, PreTrainedTokenizerBase]:
        dtype = torch.bfloat16 if self._bfloat16 else torch.float32
        model, tokenizer = load_pretrained(self._name, "causal language model", dtype=dtype)
        tokenizer.chat_template = tokenizer.chat_template or _PLAIN_TEMPLATE
        ends = model.generation_config.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        # Afresh, so that no penalty or beam search of the checkpoint's stands between the model and its samples.
        model.generation_config = GenerationConfig(
            max_new_tokens=self._max_tokens, eos_token_id=sorted(ends), pad_token_id=tokenizer.pad_token_id
        )
        return model, tokenizer

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        while waiting := [each for each in dialogues if each.result is None]:
            # By length, so that a batch holds little padding.
            prompts = sorted(((self._tokens(each), each) for each in waiting), key=lambda pair: len(pair[0]))
            for start in range(0, len(prompts), self._batch):
                tokens, batch = zip(*prompts[start : start + self._batch], strict=True)
                for dialogue, reply in zip(batch, self._replies(tokens, [each.seed for each in batch]), strict=True):
                    dialogue.hear(reply)

    def _tokens(self, dialogue: Dialogue) -> list[int]:
        model, tokenizer = self._loaded
        tokens: Any = tokenizer.apply_chat_template(dialogue.sent(), add_generation_prompt=True, return_dict=False)
        if len(tokens) + self._max_tokens > (limit := token_limit(model, tokenizer)):
            raise DwenvError(
                f"{self._name!r} takes {limit:,} tokens, too few for a prompt of {len(tokens):,} and a reply of "
                f"{self._max_tokens:,}; lower max_tokens or attempts"
            )
        return list(tokens)

    def _replies(self, prompts: Sequence[list[int]], seeds: Sequence[int]) -> list[Reply]:
        model, tokenizer = self._loaded
        sampling = LogitsProcessorList([_Noise(seeds, self._temperature, model.device)] if self._temperature else [])
        with quiet(), torch.inference_mode():
            inputs = self._inputs(prompts)
            rows = model.generate(**inputs, logits_processor=sampling)
        replies, ends = [], model.generation_config.eos_token_id
        for prompt, row in zip(prompts, rows[:, inputs["input_ids"].shape[1] :].tolist(), strict=True):
            end = next((at for at, token in enumerate(row) if token in ends), None)
            text = str(tokenizer.decode(row[:end], skip_special_tokens=True))
            finish, written = ("length", len(row)) if end is None else ("stop", end + 1)
            replies.append(Reply(text, finish=finish, prompt_tokens=len(prompt), completion_tokens=written))
        return replies

    def _inputs(self, prompts: Sequence[list[int]]) -> dict[str, Any]:
        """The opening that the prompts share is read once, and the padding goes after it."""
        model, tokenizer = self._loaded
        columns = zip(*(each[:-1] for each in prompts), strict=False)
        shared = len([*takewhile(lambda column: len(set(column)) == 1, columns)]) if self._ignores_gaps else 0
        rests = tokenizer.pad({"input_ids": [each[shared:] for each in prompts]}, padding_side="left")
        inputs: dict[str, Any] = {
            name: torch.tensor([[*opening, *rest] for rest in rests[name]], device=model.device)
            for name, opening in (("input_ids", prompts[0][:shared]), ("attention_mask", [1] * shared))
        }
        if shared:
            inputs["cache"] = model.base_model(inputs["input_ids"][:1, :shared], use_cache=True).cache
            inputs["cache"].batch_repeat_interleave(len(prompts))
        return inputs

    @cached_property
    def _ignores_gaps(self) -> bool:
        """Whether padding within a prompt changes nothing. A sliding window or a recurrent layer would count it."""
        model, _ = self._loaded
        cache = model(torch.zeros((1, 1), dtype=torch.long, device=model.device), use_cache=True).get("cache")
        layers = {type(layer) for layer in getattr(cache, "layers", ())}
        return layers == {DynamicLayer} and "position_ids" in signature(model.forward).parameters


class _Noise(LogitsProcessor):
    """Gumbel noise, with which the greediest token is a sample at this temperature."""

    def __init__(self, seeds: Sequence[int], temperature: float, device: torch.device) -> None:
        self._generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]
        self._temperature = temperature

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        draws = torch.stack(
            [torch.rand(scores.shape[1], generator=each, device=each.device) for each in self._generators]
        )
        return scores - self._temperature * draws.log_().neg_().log_()
