"""A sequence-to-sequence model that writes a clue for one slot of an encoder's view."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch
from numpy.random import Generator
from transformers import GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from dwenv.agents.neural.prophetnet import make_causal
from dwenv.agents.pretrained.device import own_randomness, seed_device
from dwenv.agents.pretrained.hub import load_pretrained, token_limit
from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.rules.views import EncoderView
from dwenv.words.spelling import HAN

# Format 1's ProphetNets were trained without `make_causal`, and play without it.
_VERSION = 2
# Part of the format: a trained model knows only these. What may be cut comes last.
_PROMPTS = {"en": "Give a clue for: {}. Not for: {}. Used: {}", "zh": "提示：{}。避开：{}。已用：{}"}
_SEPARATORS = {"en": ", ", "zh": "，"}
_MAX_PROMPT_TOKENS = 128
_MAX_CLUE_TOKENS = 16
_TOP_K = 50
_SAMPLES_AT_ONCE = 64
_IGNORED = -100
_SPACE_BY_HAN = re.compile(rf"(?<={HAN.pattern}) | (?={HAN.pattern})")


class _Settings(msgspec.Struct):
    """Kept in the model's `config.json`, under `dwenv_generator`."""

    version: int
    base: str
    lang: str


class ClueModel:
    """`base` names the model that training started from."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, base: str, lang: str, version: int = _VERSION
    ) -> None:
        self.model, self.tokenizer, self.base, self.lang = model, tokenizer, base, lang
        model.config.dwenv_generator = msgspec.to_builtins(_Settings(version, base, lang))
        if model.config.model_type == "prophetnet" and version > 1:
            make_causal(model)
        self._end = end_token(tokenizer, base)
        # A checkpoint's own settings, such as a summariser's beams and least length, would spoil clues.
        start = model.generation_config.decoder_start_token_id
        model.generation_config = GenerationConfig(
            decoder_start_token_id=model.generation_config.bos_token_id if start is None else start,
            eos_token_id=self._end,
            pad_token_id=tokenizer.pad_token_id,
            # With a cache, transformers' ProphetNet fails if its decoder is deeper than its encoder.
            use_cache=model.config.model_type != "prophetnet",
        )

    @classmethod
    def load(cls, folder: Path) -> "ClueModel":
        model, tokenizer = load_pretrained(str(folder), "sequence-to-sequence model")
        stored = getattr(model.config, "dwenv_generator", None)
        if isinstance(stored, dict):
            check_format(folder, stored.get("version"), _VERSION)
        try:
            settings = msgspec.convert(stored, _Settings)
        except msgspec.ValidationError:
            raise DwenvError(f"{folder}: not a model that dwenv train generator saved") from None
        return cls(model, tokenizer, settings.base, settings.lang, settings.version)

    def can_write(self, clues: Sequence[str]) -> list[bool]:
        """Whether each clue is short enough, and made of tokens that the model has."""
        return [len(ids) <= _MAX_CLUE_TOKENS and self.tokenizer.unk_token_id not in ids for ids in self._targets(clues)]

    def loss(self, slots: Sequence[tuple[EncoderView, int]], clues: Sequence[str]) -> torch.Tensor:
        """The model's own loss."""
        rows = [torch.tensor(ids) for ids in self._targets(clues)]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=_IGNORED)
        loss: torch.Tensor = self.model(
            **self._inputs(slots), labels=labels.to(self.model.device), use_cache=False
        ).loss
        return loss

    def sample(
        self, slots: Sequence[tuple[EncoderView, int]], count: int, rng: Generator, temperature: float = 1.0
    ) -> list[list[str]]:
        """`count` clues for each (view, slot), legal or not. One that never ends, or cannot be spelled, is empty."""
        clues: list[str] = []
        step = max(1, _SAMPLES_AT_ONCE // count)
        # `generate` draws from torch's global generator, which is put back as it was.
        with own_randomness(self.model.device):
            seed_device(self.model.device, int(rng.integers(2**63)))
            for start in range(0, len(slots), step):
                rows = self.model.generate(  # type: ignore[operator]
                    **self._inputs(slots[start : start + step]),
                    do_sample=True,
                    temperature=temperature,
                    top_k=_TOP_K,
                    num_return_sequences=count,
                    max_new_tokens=_MAX_CLUE_TOKENS,
                )
                clues += map(self._text, rows[:, 1:].tolist())
        return [clues[at : at + count] for at in range(0, len(clues), count)]

    def _inputs(self, slots: Sequence[tuple[EncoderView, int]]) -> dict[str, torch.Tensor]:
        batch = self.tokenizer(
            [self._prompt(view, slot) for view, slot in slots],
            padding=True,
            truncation=True,
            max_length=min(_MAX_PROMPT_TOKENS, token_limit(self.model, self.tokenizer)),
            split_special_tokens=True,
            return_tensors="pt",
        )
        return {name: batch[name].to(self.model.device) for name in ("input_ids", "attention_mask")}

    def _prompt(self, view: EncoderView, slot: int) -> str:
        join = _SEPARATORS[self.lang].join
        others = view.keywords[:slot] + view.keywords[slot + 1 :]
        return _PROMPTS[self.lang].format(view.keywords[slot], join(others), join(reversed(view.history[slot])))

    def _targets(self, clues: Sequence[str]) -> list[list[int]]:
        rows = self.tokenizer(text_target=list(clues), split_special_tokens=True, verbose=False)["input_ids"]
        return [ids if self._end in ids else [*ids, self._end] for ids in rows]

    def _text(self, ids: list[int]) -> str:
        if self._end not in ids or self.tokenizer.unk_token_id in ids:
            return ""
        text = str(self.tokenizer.decode(ids[: ids.index(self._end)], skip_special_tokens=True))
        # BERT's tokenizer, which ProphetNet shares, puts spaces round Chinese characters.
        return _SPACE_BY_HAN.sub("", " ".join(text.split()))


def end_token(tokenizer: PreTrainedTokenizerBase, name: str) -> int:
    end = tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id
    if end is None:
        raise DwenvError(f"{name!r}: its tokenizer has no token that ends a text")
    return int(end)
