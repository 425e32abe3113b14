"""The `expert` agent."""

from functools import cache, lru_cache
from pathlib import Path

from numpy.random import Generator

from dwenv.agents.cracker.listener import Cracker
from dwenv.agents.cracker.saved import Learned
from dwenv.agents.expert.reader import Reader
from dwenv.agents.interface.agent import Provenance
from dwenv.agents.league.agent import LeagueAgent
from dwenv.agents.listeners.heard import ByRole, Heard, Listener
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.listeners.naming import name_keywords
from dwenv.agents.listeners.network import load_networks
from dwenv.rules.sets import Words
from dwenv.rules.views import KeywordView
from dwenv.words import Deck

TABLES = ("default", "corpus", "tuned")
WEIGHTS = Path(__file__).with_name("weights")
READER_FILE = "reader.npz"


class ExpertAgent(LeagueAgent):
    """Decodes with three tables, intercepts with a cracker of several kinds of speaker, and gives a league's clues."""

    def __init__(self, temperature: float = 1.0) -> None:
        super().__init__(WEIGHTS, temperature)

    def folder(self, lang: str) -> Path:
        return WEIGHTS / lang

    def provenance(self, lang: str) -> Provenance:
        told = super().provenance(lang)
        return Provenance(tuple(dict.fromkeys(told.models + bundled_lens(TABLES, lang).models)), told.checksums)

    def listener(self, lang: str) -> Listener:
        return ByRole(_reader(lang), _cracker(lang, self.keyword_deck(lang)))

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Words:
        cracker = _cracker(view.lang, self.keyword_deck(view.lang))
        return name_keywords(view, cracker.evidence.suspects.deck, cracker.posterior(Heard.of([view]))[0])


@cache
def _reader(lang: str) -> Reader:
    return Reader(bundled_lens(TABLES, lang), *load_networks(WEIGHTS / lang / READER_FILE, "reader"))


@lru_cache(maxsize=4)
def _cracker(lang: str, deck: Deck) -> Cracker:
    return Learned.load(WEIGHTS / lang).listener(deck)
