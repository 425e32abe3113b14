"""The `policy` agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.listeners.heard import Heard, Listener
from dwenv.agents.neural.policy.networks import ListeningMaps, Speaker
from dwenv.agents.neural.policy.saved import WEIGHTS_FILE, load_tables, load_weights
from dwenv.agents.neural.policy.situations import CANDIDATES, Lenses
from dwenv.agents.players.embedding import EmbeddingAgent, nearest_clues
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.formats import short_checksum
from dwenv.files.text import PathLike
from dwenv.rules.sets import CODE_LENGTH, RuleSet, Words, require_usual_codes
from dwenv.rules.views import EncoderView
from dwenv.words import Deck, Vocabulary, WordList


class _LearnedListener(NamedTuple):
    table: VectorTable
    maps: ListeningMaps

    @torch.inference_mode()
    def scores(self, heard: Heard) -> Floats:
        clues, options = heard.lexicon.units(self.table)[heard.clues], heard.options(self.table)
        return np.asarray(self.maps(torch.tensor(clues), torch.tensor(options), heard.keywords is None))


class PolicyAgent(EmbeddingAgent):
    """A trained encoder. It guesses as `embedding` does, or with its own listeners if it was trained by self-play.

    At `temperature` 0 it gives its best clues, and at 1 it samples them as it did in training. It plays on the CPU,
    where a batch of games takes less time than a trip to a GPU.
    """

    @checked
    def __init__(self, path: PathLike, temperature: float = 0.0) -> None:
        if not 0 <= temperature < float("inf"):
            raise DwenvError(f"the policy's temperature must be 0 or more, not {temperature}")
        self._folder, self._temperature = Path(path), temperature
        self._card, self._lens_tables = load_tables(self._folder)
        super().__init__(self._lens_tables[0])
        self._weights = load_weights(self._folder)
        self._speakers: dict[WordList, tuple[Lenses, Speaker]] = {}
        self._maps: ListeningMaps | None = None
        if self._part("listener"):
            self._maps = ListeningMaps(self._lens_tables[0].dim)
            self._maps.load_state_dict(self._part("listener"))

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self._card.lang:
            raise DwenvError(f"{self._folder}: this policy was trained for --lang {self._card.lang}, not {lang}")
        super().prepare(lang, deck, vocabulary)
        self._speaker(lang)

    def check_rules(self, rules: RuleSet) -> None:
        require_usual_codes(rules, f"{self._folder}: this policy")

    def provenance(self, lang: str) -> Provenance:
        checksums = {f"table {number}": table.checksum for number, table in enumerate(self._lens_tables)}
        checksums["weights"] = short_checksum((self._folder / WEIGHTS_FILE).read_bytes())
        return Provenance(tuple(dict.fromkeys(m for table in self._lens_tables for m in table.models)), checksums)

    @torch.inference_mode()
    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> list[Words]:
        lenses, speaker = self._speaker(views[0].lang)
        seen = lenses.look(lenses.turns_of(views))
        noise: Tensor | float = 0.0
        if self._temperature:
            draws = np.array([rng.gumbel(size=(CODE_LENGTH, CANDIDATES)) for rng in rngs])
            noise = torch.tensor(self._temperature * draws)
        picks, _ = speaker.choose(seen, noise, distinct=not views[0].rules.clues_repeat)
        chosen = seen.candidates.take_along_dim(picks[..., None], dim=2).squeeze(2).tolist()
        turns = [tuple(lenses.vocabulary[word] for word in words) for words in chosen]
        # Where every candidate for a slot is illegal, the nearest legal words lie further out.
        return [
            clues
            if all(view.is_legal(c, clues[:at]) for at, c in enumerate(clues))
            else nearest_clues(view, self.clue_space(view.lang), rng)
            for clues, view, rng in zip(turns, views, rngs, strict=True)
        ]

    def listener(self, lang: str) -> Listener:
        return super().listener(lang) if self._maps is None else _LearnedListener(self.table(lang), self._maps)

    def _speaker(self, lang: str) -> tuple[Lenses, Speaker]:
        words = self.clue_words(lang)
        if words not in self._speakers:
            lenses = Lenses(self._lens_tables, words, torch.device("cpu"))
            speaker = Speaker(lenses.vectors[0])
            speaker.load_state_dict(self._part("speaker"))
            self._speakers[words] = lenses, speaker
        return self._speakers[words]

    def _part(self, name: str) -> dict[str, Tensor]:
        return {key.removeprefix(f"{name}."): each for key, each in self._weights.items() if key.startswith(name)}
