"""The paper's word-vector baseline. Its play is fixed, so that every other agent can be compared with it."""

from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.speakers.nearest import NearestSpeaker
from dwenv.agents.vectors import VectorTable
from dwenv.files.text import PathLike


class EmbeddingAgent(ComposedAgent):
    """Scores by cosine similarity, and gives one of the keyword's 16 nearest legal words.

    `vectors` is a bundled table's name, a saved table, or a word2vec text file in the given `encoding`.
    """

    def __init__(self, vectors: PathLike | VectorTable = "default", encoding: str = "utf-8") -> None:
        self._cosine = CosineListener(vectors, encoding)
        super().__init__(NearestSpeaker(vectors, encoding), self._cosine, self._cosine)

    def table(self, lang: str) -> VectorTable:
        return self._cosine.table(lang)
