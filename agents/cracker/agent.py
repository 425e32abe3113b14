"""The `cracker` agent."""

from pathlib import Path

from dwenv.agents.cracker.listener import Cracker
from dwenv.agents.cracker.saved import CARD_FILE, WEIGHTS_FILE, Learned
from dwenv.agents.interface.agent import Provenance
from dwenv.agents.listeners.heard import ByRole, Listener
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.formats import short_checksum
from dwenv.files.text import PathLike
from dwenv.words import Deck, Vocabulary


class CrackerAgent(EmbeddingAgent):
    """Intercepts as `dwenv train cracker` taught it, suspecting the game's deck. Otherwise it is `embedding`."""

    @checked
    def __init__(self, path: PathLike) -> None:
        super().__init__()
        self._folder = Path(path).expanduser()
        self._learned = Learned.load(self._folder)
        self._crackers: dict[Deck, Cracker] = {}

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self._learned.card.lang:
            raise DwenvError(
                f"{self._folder}: this cracker was trained for --lang {self._learned.card.lang}, not {lang}"
            )
        super().prepare(lang, deck, vocabulary)

    def provenance(self, lang: str) -> Provenance:
        files = b"".join((self._folder / name).read_bytes() for name in (CARD_FILE, WEIGHTS_FILE))
        return Provenance(bundled_lens(self._learned.card.tables, lang).models, {"cracker": short_checksum(files)})

    def listener(self, lang: str) -> Listener:
        if (deck := self.keyword_deck(lang)) not in self._crackers:
            self._crackers[deck] = self._learned.listener(deck)
        return ByRole(super().listener(lang), self._crackers[deck])
