"""The agent that gives clues in its own words, with a model from `dwenv train generator`."""

from collections.abc import Sequence
from itertools import cycle, islice
from math import inf
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.neural.choice import weights_checksum
from dwenv.agents.neural.finetuned import MODEL_FOLDER
from dwenv.agents.neural.generator_model import ClueModel
from dwenv.agents.neural.reranking import CANDIDATES, SECRECY, RerankingAgent
from dwenv.errors import DwenvError
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, GuessView
from dwenv.words import Deck, Vocabulary
from dwenv.words.spelling import fold

_SAMPLINGS = 4
# Turns cosines into logits.
_SHARPNESS = 10


class GeneratorAgent(RerankingAgent):
    """Samples `candidates` clues for each slot, drops the illegal ones, and lets a listener on `vectors` choose.

    It decodes and intercepts as that listener does.
    """

    def __init__(
        self,
        path: Path,
        *,
        vectors: str = "default",
        candidates: int = CANDIDATES,
        secrecy: float = SECRECY,
        temperature: float = 1.0,
    ) -> None:
        super().__init__(vectors, candidates, secrecy)
        if not 0 < temperature < inf:
            raise DwenvError(f"temperature must be above 0, not {temperature}")
        self._temperature = temperature
        run = Path(path).expanduser()
        self._folder = run / MODEL_FOLDER if (run / MODEL_FOLDER).is_dir() else run
        if not (self._folder / "config.json").is_file():
            raise DwenvError(
                f"{run}: {'holds no model from dwenv train generator' if run.is_dir() else 'no such folder'}"
            )
        self._model = ClueModel.load(self._folder)

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self._model.lang:
            raise DwenvError(f"{self._folder}: was trained for --lang {self._model.lang}, not {lang}")
        super().prepare(lang, deck, vocabulary)

    def scorer_provenance(self) -> Provenance:
        return Provenance((self._model.base,), {"generator": weights_checksum(self._folder)})

    def score_batch(self, views: Sequence[GuessView]) -> list[NDArray[np.float32]]:
        return [_SHARPNESS * np.asarray(scores) for scores in super().score_batch(views)]

    def _drafts(self, view: EncoderView, rng: Generator) -> list[Words]:
        """With no legal sample for some slot there is no draft, and the turn is forfeited: no table stands in."""
        columns: dict[int, list[str]] = {slot: [] for slot in view.code}
        taken = set(map(fold, view.given))
        for _ in range(_SAMPLINGS):
            lacking = [slot for slot, clues in columns.items() if not clues]
            samples = self._model.sample([(view, slot) for slot in lacking], self.candidates, rng, self._temperature)
            # The slots take turns, so that none is robbed of every clue that it shares with another.
            for row in zip(*samples, strict=True):
                for slot, clue in zip(lacking, row, strict=True):
                    if view.is_legal(clue) and fold(clue) not in taken:
                        taken.add(fold(clue))
                        columns[slot].append(clue)
            if all(columns.values()):
                return list(islice(zip(*map(cycle, columns.values()), strict=False), max(map(len, columns.values()))))
        return []
