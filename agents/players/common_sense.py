"""The agents that know the attribute ratings: `judge`, `broad` and `expert`."""

from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.interface.explaining import explain
from dwenv.agents.listeners.cracker.files import StoredCracker
from dwenv.agents.listeners.pragmatic import PragmaticListener
from dwenv.agents.listeners.reader import BundledReader
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.agents.speakers.broad import BroadSpeaker
from dwenv.agents.speakers.broad_words import with_attributes
from dwenv.agents.speakers.trained import StoredSpeaker
from dwenv.arguments import checked
from dwenv.words import Vocabulary

# Calibrated odds are for the clues that a rater lists, and a speaker picks clearer ones. So they are sharpened.
JUDGE_TEMPERATURE = 0.5


def judge() -> ComposedAgent:
    """The benchmark's decoder. It samples its guess, so a faint accident of its scores seldom decides it."""
    others = EmbeddingAgent("stranger")
    return ComposedAgent(others, BundledReader("judge", JUDGE_TEMPERATURE), others)


class AttributeAgent(ComposedAgent):
    """An agent whose speaker needs the attributes among its words. Some are not in the bundled vocabulary."""

    def clue_words(self, lang: str) -> Vocabulary:
        return with_attributes(super().clue_words(lang), lang)

    explain = explain


class BroadAgent(AttributeAgent):
    """Gives broad attributes by search. It decodes as `expert` does, and intercepts as `pragmatic`."""

    @checked
    def __init__(self, secrecy: float = 1.0) -> None:
        super().__init__(BroadSpeaker(secrecy), BundledReader("public"), PragmaticListener())


class ExpertAgent(AttributeAgent):
    """The strongest bundled agent. `dwenv train expert` makes its weights, from public data alone."""

    @checked
    def __init__(self, temperature: float = 1.0, secrecy: float = 1.0) -> None:
        speaker = StoredSpeaker("expert-speaker", secrecy, temperature)
        super().__init__(speaker, BundledReader("public"), StoredCracker("expert-cracker"))
