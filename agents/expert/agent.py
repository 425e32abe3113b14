"""The `expert` agent."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from numpy.random import Generator

from dwenv.agents.base import Agent, Provenance
from dwenv.agents.cracker.listener import Cracker
from dwenv.agents.cracker.saved import Learned
from dwenv.agents.expert.reader import Reader
from dwenv.agents.listeners.heard import ByRole, Heard, Listener, score_views
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.listeners.naming import name_keywords
from dwenv.agents.listeners.network import load_networks
from dwenv.agents.pragmatic import PragmaticAgent
from dwenv.agents.vectors.table import Floats
from dwenv.files.formats import short_checksum
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, GuessView, KeywordView
from dwenv.words import Deck, Vocabulary

TABLES = ("default", "corpus", "tuned")
WEIGHTS = Path(__file__).with_name("weights")
READER_FILE = "reader.npz"


class ExpertAgent(Agent):
    """Decodes with three tables, and intercepts with a cracker that has studied several kinds of speaker."""

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        self._speaker = PragmaticAgent("tuned")
        self._speaker.prepare(lang, deck, vocabulary)

    def provenance(self, lang: str) -> Provenance:
        weights = b"".join(file.read_bytes() for file in sorted((WEIGHTS / lang).iterdir()))
        return Provenance(bundled_lens(TABLES, lang).models, {"weights": short_checksum(weights)})

    def listener(self, lang: str) -> Listener:
        return ByRole(_reader(lang), _cracker(lang, self.keyword_deck(lang)))

    def encode(self, view: EncoderView, rng: Generator) -> Words:
        return self._speaker.encode(view, rng)

    def score_batch(self, views: Sequence[GuessView]) -> list[Floats]:
        return score_views(self.listener, views)

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Words:
        cracker = _cracker(view.lang, self.keyword_deck(view.lang))
        return name_keywords(view, cracker.evidence.suspects.deck, cracker.posterior(Heard.of([view]))[0])


@cache
def _reader(lang: str) -> Reader:
    return Reader(bundled_lens(TABLES, lang), *load_networks(WEIGHTS / lang / READER_FILE, "reader"))


@lru_cache(maxsize=4)
def _cracker(lang: str, deck: Deck) -> Cracker:
    return Learned.load(WEIGHTS / lang).listener(deck)
