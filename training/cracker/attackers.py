"""The benchmark's attackers. Each starts from shipped weights, and all but one study the entrant's games."""

from collections.abc import Sequence
from typing import Literal

from numpy.random import Generator

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.listeners.cracker.files import StoredCracker
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.files.formats import short_checksum
from dwenv.rules.records import Record
from dwenv.training.cracker.fitting import STUDY, study
from dwenv.training.revealed import RevealedTurns
from dwenv.words import Deck, Vocabulary

# The folder of each one's shipped weights. `unstudied` is `strongest` before it has studied.
WEIGHTS = {
    "strongest": "reserved-cracker",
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

    def fit(self, games: Sequence[Record], rng: Generator) -> StoredCracker:
        revealed = RevealedTurns.of(games, self._deck)
        return StoredCracker(study(self.cracker(revealed.turns.lang), revealed, rng))


def attacker(kind: Literal["strongest", "unstudied", "no-deck", "spelling"] = "strongest") -> ComposedAgent:
    """It intercepts as that attacker, and otherwise plays as `embedding`."""
    embedding = EmbeddingAgent()
    return ComposedAgent(
        embedding, embedding, (StoredCracker if kind == "unstudied" else StudyingCracker)(WEIGHTS[kind])
    )
