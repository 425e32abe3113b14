"""The DogWhistle paper's multiple-choice model (section 4.2), and the agent that plays it."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.neural.reranking import CANDIDATES, SECRECY, RerankingAgent, split_scores
from dwenv.agents.pretrained.hub import load_pretrained, token_limit
from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.replays.dogwhistle import TASKS, Task
from dwenv.rules.views import GuessView

_VERSION = 1
_TOKENS_AT_ONCE = 4096
# What is left of the context and the option beside a clue that fills the sequence by itself.
_MIN_ROOM = 16


class Option(NamedTuple):
    """One slot, as an answer to one clue."""

    context: str
    clue: str
    text: str


def options_of(view: GuessView, position: int) -> list[Option]:
    return [Option(",".join(view.clues), view.clues[position], ",".join(texts)) for texts in view.options]


class _Settings(msgspec.Struct):
    """Kept in the model's `config.json`, under `dwenv`."""

    version: int
    base: str
    max_tokens: int


class ChoiceModel:
    """Scores each option on its own, as the pair (context, clue + " " + option)."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, settings: _Settings) -> None:
        self.model, self.tokenizer, self.base = model, tokenizer, settings.base
        self._limit = token_limit(model, tokenizer)
        self._max_tokens = min(settings.max_tokens, self._limit)
        model.config.dwenv = msgspec.to_builtins(settings)

    @classmethod
    def untrained(cls, encoder: str, max_tokens: int) -> "ChoiceModel":
        model, tokenizer = load_pretrained(encoder, "multiple-choice model", new_head=True)
        return cls(model, tokenizer, _Settings(_VERSION, encoder, max_tokens))

    @classmethod
    def load(cls, folder: Path) -> "ChoiceModel":
        model, tokenizer = load_pretrained(str(folder), "multiple-choice model")
        try:
            settings = msgspec.convert(getattr(model.config, "dwenv", None), _Settings)
        except msgspec.ValidationError:
            raise DwenvError(f"{folder}: not a model that this version of dwenv train choice saved") from None
        check_format(folder, settings.version, _VERSION)
        return cls(model, tokenizer, settings)

    def logits(self, options: Sequence[Option]) -> torch.Tensor:
        """A score for each option, from one batch that is padded to its longest."""
        return self._forward(self.tokenize(options))

    def scores(self, options: Sequence[Option]) -> NDArray[np.float32]:
        """As `logits`, for any number of options. Equal ones are scored once, and none is padded."""
        distinct = sorted(set(options))
        rows = self.tokenize(distinct)
        lengths = np.array([len(row["input_ids"]) for row in rows])
        scores = np.empty(len(rows), dtype=np.float32)
        with torch.no_grad():
            for length in np.unique(lengths):
                alike = np.flatnonzero(lengths == length)
                for batch in np.array_split(alike, -(-len(alike) * length // _TOKENS_AT_ONCE)):
                    scores[batch] = self._forward([rows[at] for at in batch]).cpu().numpy()
        score_of = dict(zip(distinct, scores, strict=True))
        return np.array([score_of[option] for option in options])

    def tokenize(self, options: Sequence[Option]) -> list[dict[str, list[int]]]:
        rows = self._encode(options)
        return [
            row if len(row["input_ids"]) < self._max_tokens else self._encode([self._shortened(option)])[0]
            for option, row in zip(options, rows, strict=True)
        ]

    def _encode(self, options: Sequence[Option]) -> list[dict[str, list[int]]]:
        contexts, answers = [each.context for each in options], [f"{each.clue} {each.text}" for each in options]
        columns = self.tokenizer(contexts, answers, truncation=True, max_length=self._limit)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _shortened(self, option: Option) -> Option:
        """The history loses its oldest clues. The context is cut only if it takes over half of the room."""
        context, clue, text = option
        room = max(
            self._max_tokens - self.tokenizer.num_special_tokens_to_add(pair=True) - self._count(clue), _MIN_ROOM
        )
        context_room = max(room // 2, room - self._count(f" {text}"))
        context = context[
            : bisect_right(range(1, len(context) + 1), context_room, key=lambda n: self._count(context[:n]))
        ]
        room -= self._count(context)
        kept = bisect_right(range(1, len(text) + 1), room, key=lambda n: self._count(f" {text[-n:]}"))
        return Option(context, clue, text[len(text) - kept :])

    def _count(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _forward(self, rows: list[dict[str, list[int]]]) -> torch.Tensor:
        batch = self.tokenizer.pad(rows, return_tensors="pt", verbose=False).to(self.model.device)
        # The model scores options apart from each other, so the whole batch can pass as one question's choices.
        logits: torch.Tensor = self.model(**{name: column[None] for name, column in batch.items()}).logits[0].float()
        return logits


class ChoiceAgent(RerankingAgent):
    """Reads with the insider model and intercepts with the outsider one. If there is only one, it does both."""

    def __init__(
        self,
        folders: Mapping[Task, Path],
        vectors: str = "default",
        candidates: int = CANDIDATES,
        secrecy: float = SECRECY,
        bfloat16: bool = False,
    ) -> None:
        super().__init__(vectors, candidates, secrecy)
        self._folders = folders
        loaded = {task: ChoiceModel.load(folder) for task, folder in folders.items()}
        for each in loaded.values():
            each.model.to(torch.bfloat16 if bfloat16 else torch.float32)
        self._models = {task: loaded.get(task) or next(iter(loaded.values())) for task in TASKS}

    def scorer_provenance(self) -> Provenance:
        checksums: dict[str, str] = {task: weights_checksum(folder) for task, folder in self._folders.items()}
        return Provenance(tuple(each.base for each in self._models.values()), checksums)

    def score_batch(self, views: Sequence[GuessView]) -> list[NDArray[np.float32]]:
        tables: dict[int, NDArray[np.float32]] = {}
        for task, role in zip(TASKS, ("decoder", "interceptor"), strict=True):
            asked = {at: view for at, view in enumerate(views) if view.role == role}
            options = [
                each for view in asked.values() for at in range(len(view.clues)) for each in options_of(view, at)
            ]
            if options:
                scores = split_scores(self._models[task].scores(options), [*asked.values()])
                tables.update(zip(asked, scores, strict=True))
        return [tables[at] for at in range(len(views))]


def weights_checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
