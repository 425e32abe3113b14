"""An agent that reasons about its listeners, with no training."""

from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.interface.explaining import explain
from dwenv.agents.listeners.pragmatic import PragmaticListener
from dwenv.agents.speakers.pragmatic import PragmaticSpeaker
from dwenv.agents.vectors import VectorTable
from dwenv.arguments import checked
from dwenv.files.text import PathLike

__all__ = ["PragmaticAgent"]


class PragmaticAgent(ComposedAgent):
    """Weighs being understood against being intercepted. `noise` is how far it expects listeners to differ from it."""

    @checked
    def __init__(
        self, vectors: PathLike | VectorTable = "default", noise: float = 0.08, encoding: str = "utf-8"
    ) -> None:
        listener = PragmaticListener(vectors, encoding)
        super().__init__(PragmaticSpeaker(vectors, noise, encoding), listener, listener)

    explain = explain
