"""An agent whose guesses are a listener's."""

from collections.abc import Sequence

from dwenv.agents.interface.agent import Agent
from dwenv.agents.listeners.heard import Listener, score_views
from dwenv.agents.vectors.table import Floats
from dwenv.rules.views import GuessView


class ListeningAgent(Agent):
    def listener(self, lang: str) -> Listener:
        raise NotImplementedError(f"{type(self).__name__} names no listener")

    def score_batch(self, views: Sequence[GuessView]) -> list[Floats]:
        return score_views(self.listener, views)
