"""A causal model in this process. Each reply has its own seed, so its neighbours in a batch do not change its draws."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicLayer, GenerationConfig, LogitsProcessorList
from transformers.utils.hub import cached_file

from dwenv.agents.llm.answers import ANSWER_MARKERS
from dwenv.agents.llm.chat_template import ChatTemplate
from dwenv.agents.llm.dialogue import Dialogue
from dwenv.agents.llm.forcing import ForcedAnswer
from dwenv.agents.llm.replies import Reply, decode_reply
from dwenv.agents.pretrained.hub import load_pretrained, quiet, token_limit
from dwenv.errors import DwenvError
from dwenv.files.formats import files_checksum

_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja")
_MAX_TOKENS, _MAX_TOKENS_WITH_REASONING = 64, 2048
Prompted = tuple[list[int], Dialogue]


class LocalModel:
    def __init__(
        self,
        name: str,
        *,
        temperature: float,
        max_tokens: int | None,
        batch_size: int,
        bfloat16: bool,
        template_options: dict[str, Any],
    ) -> None:
        folder = Path(name).expanduser()
        self._name = str(folder.absolute()) if folder.is_dir() else name
        self._temperature, self._batch_size, self._bfloat16 = temperature, batch_size, bfloat16
        self._template_options = template_options
        # Now, so that a model that cannot be loaded is refused before any game.
        model, template = self._loaded
        self.config: dict[str, Any] = model.config.to_dict()
        self._limit = token_limit(model, template.tokenizer)
        usual_length = min(_MAX_TOKENS_WITH_REASONING, self._limit // 2) if template.may_reason else _MAX_TOKENS
        self.max_tokens = max_tokens or usual_length
        files = sorted(file for file in folder.glob("*") if file.suffix in _MODEL_FILES)
        # A download's folder is named after its commit.
        weights = files_checksum(files) if files else Path(str(cached_file(name, "config.json"))).parent.name[:12]
        self.checksums = {"weights": weights}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    @cached_property
    def _loaded(self) -> tuple[Any, ChatTemplate]:
        dtype = torch.bfloat16 if self._bfloat16 else torch.float32
        model, tokenizer = load_pretrained(self._name, "causal language model", dtype=dtype)
        ends = model.generation_config.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        # A new one, so that no penalty or beam search of the checkpoint's changes the samples.
        model.generation_config = GenerationConfig(eos_token_id=sorted(ends), pad_token_id=tokenizer.pad_token_id)
        return model, ChatTemplate(tokenizer, self._template_options)

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        while waiting := [each for each in dialogues if each.result is None and not each.needs_forcing]:
            for batch in self._batches([each for dialogue in waiting for each in self._prompt(dialogue)]):
                self._reply(batch)
        for batch in self._batches([self._forcing_prompt(each) for each in dialogues if each.result is None]):
            self._force(batch)

    def _prompt(self, dialogue: Dialogue) -> Iterator[Prompted]:
        """Nothing if the model's own replies have filled its context, which counts as a reply that was cut off."""
        tokens = self._loaded[1].prompt(dialogue.messages())
        if len(tokens) + self.max_tokens <= self._limit:
            yield tokens, dialogue
        elif dialogue.replies:
            dialogue.add_reply(Reply(finish="length"))
        else:
            raise DwenvError(
                f"{self._name!r} takes {self._limit:,} tokens, too few for a prompt of {len(tokens):,} and a reply of "
                f"{self.max_tokens:,}; lower max_tokens, or use prompts=short"
            )

    def _forcing_prompt(self, dialogue: Dialogue) -> Prompted:
        """The last reply, continued by the answer's marker. If that does not fit, the question and the marker."""
        template, messages, last = self._loaded[1], dialogue.messages(), dialogue.replies[-1]
        marker = ANSWER_MARKERS[dialogue.view.lang].strip()
        tokens = template.continued(messages[:-1], last.reasoning, f"{last.text}\n{marker}".strip())
        fits = len(tokens) + ForcedAnswer.max_tokens(dialogue.view) <= self._limit
        return tokens if fits else template.continued(messages[:2], "", marker), dialogue

    def _batches(self, prompted: list[Prompted]) -> Iterator[list[Prompted]]:
        """By length, so that a batch holds little padding."""
        prompted.sort(key=lambda each: len(each[0]))
        size = self._batch_size if self._ignores_padding else 1
        return (prompted[start : start + size] for start in range(0, len(prompted), size))

    def _reply(self, batch: list[Prompted]) -> None:
        model, template = self._loaded
        for (prompt, dialogue), row in zip(batch, self._generate(batch, self.max_tokens), strict=True):
            end = next((at for at, token in enumerate(row) if token in model.generation_config.eos_token_id), None)
            finish, length = ("length", len(row)) if end is None else ("stop", end + 1)
            reasoning, text = decode_reply(template.tokenizer, row[:end], template.tokenizer.decode(prompt))
            dialogue.add_reply(Reply(text, reasoning, finish, len(prompt), length))

    def _force(self, batch: list[Prompted]) -> None:
        model, template = self._loaded
        answers, lengths = [ForcedAnswer(dialogue.view, template.tokenizer) for _, dialogue in batch], [0] * len(batch)

        def constrain(_: Tensor, scores: Tensor) -> Tensor:
            allowed = torch.full_like(scores, -torch.inf)  # (batch, vocabulary)
            for row, answer in enumerate(answers):
                token = answer.choose(scores[row])
                lengths[row] += token is not None
                allowed[row, model.generation_config.eos_token_id[0] if token is None else token] = 0
            return allowed

        room = self._limit - max(len(prompt) for prompt, _ in batch)
        self._generate(batch, min(room, max(ForcedAnswer.max_tokens(each.view) for _, each in batch)), constrain)
        for (prompt, dialogue), answer, length in zip(batch, answers, lengths, strict=True):
            text = ANSWER_MARKERS[dialogue.view.lang] + json.dumps(answer.move, ensure_ascii=False)
            dialogue.add_reply(Reply(text, "", "stop" if answer.move else "length", len(prompt), length))

    def _generate(self, batch: list[Prompted], max_tokens: int, *processors: Callable[..., Tensor]) -> list[list[int]]:
        model, _ = self._loaded
        generators = [torch.Generator(model.device).manual_seed(dialogue.seed) for _, dialogue in batch]

        def add_noise(_: Tensor, scores: Tensor) -> Tensor:
            """Gumbel noise, with which the best token is a sample at this temperature."""
            draws = [torch.rand(scores.shape[1], generator=each, device=each.device) for each in generators]
            return scores - self._temperature * torch.stack(draws).log_().neg_().log_()

        steps = LogitsProcessorList([add_noise, *processors] if self._temperature else processors)
        with quiet(), torch.inference_mode():
            inputs = self._inputs([prompt for prompt, _ in batch])
            rows = model.generate(**inputs, max_new_tokens=max_tokens, logits_processor=steps)
        written: list[list[int]] = rows[:, inputs["input_ids"].shape[1] :].tolist()
        return written

    def _inputs(self, prompts: Sequence[list[int]]) -> dict[str, Any]:
        """The prefix that the prompts share is read once, and the padding goes after it."""
        model, template = self._loaded
        columns = zip(*(each[:-1] for each in prompts), strict=False)
        shared = len([*takewhile(lambda column: len(set(column)) == 1, columns)]) if self._ignores_gaps else 0
        rests = template.tokenizer.pad({"input_ids": [each[shared:] for each in prompts]}, padding_side="left")
        inputs: dict[str, Any] = {
            name: torch.tensor([[*prefix, *rest] for rest in rests[name]], device=model.device)
            for name, prefix in (("input_ids", prompts[0][:shared]), ("attention_mask", [1] * shared))
        }
        if shared:
            inputs["cache"] = model.base_model(inputs["input_ids"][:1, :shared], use_cache=True).cache
            inputs["cache"].batch_repeat_interleave(len(prompts))
        return inputs

    @cached_property
    def _ignores_padding(self) -> bool:
        """Whether padding before a prompt changes nothing. Recurrent models read it, and some others count it."""
        model, _ = self._loaded
        return "position_ids" in signature(model.forward).parameters

    @cached_property
    def _ignores_gaps(self) -> bool:
        """The same for padding within a prompt, which is certain only with rotary positions and full attention."""
        model, _ = self._loaded
        if not (self._ignores_padding and getattr(model.config, "rope_parameters", None)):
            return False
        cache = model(torch.zeros((1, 1), dtype=torch.long, device=model.device), use_cache=True).get("cache")
        return {type(layer) for layer in getattr(cache, "layers", ())} == {DynamicLayer}
