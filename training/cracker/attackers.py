"""The benchmark's attackers. Each plays as a shipped cracker until `fit` gives it the entrant's games to study."""

from collections.abc import Sequence
from typing import Literal

from numpy.random import Generator

from dwenv.agents.interface.agent import Agent, Provenance
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.listeners.bayesian.interceptor import STEPS
from dwenv.agents.listeners.cracker.files import StoredCracker
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.files.formats import short_checksum
from dwenv.rules.records import Record
from dwenv.training.cracker.cloning import clone
from dwenv.training.cracker.fitting import STUDY, study
from dwenv.training.networks import fixed_rounding
from dwenv.training.revealed import RevealedTurns
from dwenv.words import Deck, Vocabulary

# The folder of each one's shipped weights. `unstudied` is `studied` before it has studied.
WEIGHTS = {
    "studied": "reserved-cracker",
    "bayesian": "reserved-cracker",
    "unstudied": "reserved-cracker",
    "no-deck": "reserved-cracker-no-deck",
    "spelling": "spelling-cracker",
}


class StudyingCracker(StoredCracker):
    _deck: Deck | None = None

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        self._deck = deck

    def provenance(self, lang: str) -> Provenance:
        recipe = Provenance((), {"recipe": short_checksum(repr(STUDY).encode())})
        return Provenance.union([super().provenance(lang), recipe])

    @fixed_rounding()
    def fit(self, games: Sequence[Record], rng: Generator) -> StoredCracker | Agent:
        revealed = RevealedTurns.of(games, self._deck)
        return StoredCracker(study(self.cracker(revealed.turns.lang), revealed, rng))


class CloningCracker(StudyingCracker):
    """It studies by cloning the speaker. If the games do not suit that, it stays the cracker that it was."""

    def provenance(self, lang: str) -> Provenance:
        return Provenance.union([super().provenance(lang), Provenance((), {"sampler": f"{STEPS} steps"})])

    @fixed_rounding()
    def fit(self, games: Sequence[Record], rng: Generator) -> StoredCracker | Agent:
        return clone(games, self._deck, rng) or self


def attacker(kind: Literal["studied", "bayesian", "unstudied", "no-deck", "spelling"] = "studied") -> ComposedAgent:
    """It intercepts as that attacker, and otherwise plays as `embedding`."""
    embedding = EmbeddingAgent()
    interceptor = {"unstudied": StoredCracker, "bayesian": CloningCracker}.get(kind, StudyingCracker)
    return ComposedAgent(embedding, embedding, interceptor(WEIGHTS[kind]))
