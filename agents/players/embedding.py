"""The paper's word-vector baseline, which is the fixed yardstick for every other agent."""

import warnings

from numpy.random import Generator

from dwenv.agents.interface.agent import Provenance, answer_as_outsider
from dwenv.agents.listeners.agent import ListeningAgent
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.heard import Listener
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.neighbours import Neighbours, neighbours, unknown_share
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, KeywordView
from dwenv.words import Deck, Vocabulary

NEAREST = 16


class EmbeddingAgent(ListeningAgent):
    """Scores by cosine similarity, and gives one of the keyword's 16 nearest legal words.

    `vectors` is a bundled table's name, a saved table, or a word2vec text file in the given `encoding`.
    A subclass changes how it speaks with `encode`, and how it listens with `listener` or `score`.
    """

    @checked
    def __init__(self, vectors: PathLike | VectorTable = "default", encoding: str = "utf-8") -> None:
        self._source = vectors
        self._encoding = encoding
        self._tables: dict[str, VectorTable] = {}

    def table(self, lang: str) -> VectorTable:
        if isinstance(self._source, VectorTable):
            return self._source
        if lang not in self._tables:
            self._tables[lang] = load_vectors(self._source, lang, self._encoding)
        return self._tables[lang]

    def clue_space(self, lang: str) -> Neighbours:
        return neighbours(self.table(lang), self.clue_words(lang))

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        table, deck = self.table(lang), self.keyword_deck(lang)
        name = self._source if isinstance(self._source, str) else "the vector table"
        if table.lang not in (None, lang):
            raise DwenvError(f"{name}: was built or trained for --lang {table.lang}, not {lang}")
        for kind, words in (("deck", deck), ("clue words", self.clue_words(lang))):
            if (share := unknown_share(table, words)) > 0.5:
                warnings.warn(f"{name} has no vector for {share:.0%} of the {lang} {kind}", stacklevel=2)

    def provenance(self, lang: str) -> Provenance:
        table = self.table(lang)
        return Provenance(table.models, {"vectors": table.checksum})

    def listener(self, lang: str) -> Listener:
        return CosineListener(self.table(lang))

    def encode(self, view: EncoderView, rng: Generator) -> Words:
        return nearest_clues(view, self.clue_space(view.lang), rng)

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Words:
        deck = neighbours(self.table(view.lang), self.keyword_deck(view.lang))
        return tuple(deck.closest_to(clues) for clues in view.history)

    answer_probe = answer_as_outsider


def nearest_clues(view: EncoderView, space: Neighbours, rng: Generator) -> Words:
    """For each slot of the code, any of the `NEAREST` legal words to its keyword."""
    legal = view.legal_mask(space.words)
    clues = []
    for slot, draw in zip(view.code, rng.random(len(view.code)).tolist(), strict=True):
        near = space.nearest(view.keywords[slot], NEAREST, legal)
        if not len(near):
            return ("",) * len(view.code)
        pick = near[int(draw * len(near))]
        legal[pick] = view.rules.clues_repeat
        clues.append(space.words.words[pick])
    return tuple(clues)
