"""A decoder that uses the attribute ratings. `judge` and `expert` both use it, with different knowledge."""

from functools import cache
from pathlib import Path

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.lexicon import WordCache
from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.listeners.knowledge import Knowledge, Source, bundled_knowledge
from dwenv.agents.listeners.network import WEIGHTS, Network, load_networks
from dwenv.agents.vectors.table import Floats
from dwenv.files.formats import files_checksum
from dwenv.words import Deck, Vocabulary

_TURNS_AT_ONCE = 64


class Reader:
    """A network turns what is known of a clue and a keyword into log P(clue | keyword), up to a constant.

    It does not look at past clues, so no team can teach it a private code.
    """

    def __init__(self, knowledge: Knowledge, network: Network) -> None:
        self.knowledge, self._network = knowledge, network
        self._clues, self._keywords = WordCache(knowledge.of_clues), WordCache(knowledge.of_keywords)

    def scores(self, turns: TurnBatch) -> Floats:
        # All the new words are described in one go, before the parts.
        self._clues.locate(turns.lexicon, turns.clues)
        self._keywords.locate(turns.lexicon, turns.known_keywords)
        return in_parts(self._scores, turns, _TURNS_AT_ONCE)

    def _scores(self, turns: TurnBatch) -> Floats:
        clues, keywords = self._clues(turns.lexicon, turns.clues), self._keywords(turns.lexicon, turns.known_keywords)
        return self._network(self.knowledge.features(clues, keywords))[..., 0]


class BundledReader:
    """The reader that ships for each language. With a `temperature`, it samples its guess."""

    def __init__(self, source: Source, temperature: float = 0.0) -> None:
        self._source, self.temperature = source, temperature

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        bundled_knowledge(self._source, lang)

    def provenance(self, lang: str) -> Provenance:
        weights = Provenance((), {"reader": f"{files_checksum([reader_file(self._source, lang)])} {self.temperature}"})
        return Provenance.union([bundled_knowledge(self._source, lang).provenance(), weights])

    def scores(self, turns: TurnBatch) -> Floats:
        return _reader(bundled_knowledge(self._source, turns.lang), self._source).scores(turns)


def reader_file(source: Source, lang: str) -> Path:
    return WEIGHTS / lang / f"{'public' if source == 'public' else 'reserved'}-reader.npz"


@cache
def _reader(knowledge: Knowledge, source: Source) -> Reader:
    return Reader(knowledge, *load_networks(reader_file(source, knowledge.lang), "reader"))
