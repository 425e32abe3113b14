"""What a cracker has learned, and its files: `cracker.json` and `cracker.npz`."""

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dwenv.agents.cracker.evidence import Evidence, Suspects
from dwenv.agents.cracker.listener import Cracker
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.listeners.network import Network, load_networks, save_networks
from dwenv.errors import DwenvError
from dwenv.files.formats import read_json, write_json
from dwenv.words import WordList, bundled_deck

CARD_FILE = "cracker.json"
WEIGHTS_FILE = "cracker.npz"
MAX_KEYWORDS = 20_000
VERSION = 1


class Card(Struct, frozen=True):
    """`tables` names bundled ones."""

    version: int
    lang: str
    tables: tuple[str, ...]
    memory: dict[str, dict[str, int]]


class Learned(NamedTuple):
    card: Card
    evidence: Network
    slots: Network

    def listener(self, deck: WordList) -> Cracker:
        """A deck too large to tell much is passed over for the bundled one, as if its keywords were unknown."""
        lens = bundled_lens(self.card.tables, self.card.lang)
        suspects = Suspects(lens, deck if len(deck) <= MAX_KEYWORDS else bundled_deck(self.card.lang), self.card.memory)
        return Cracker(Evidence(suspects, self.evidence), self.slots)

    def save(self, folder: Path) -> None:
        save_networks(folder / WEIGHTS_FILE, {"evidence": self.evidence, "slots": self.slots})
        write_json(folder / CARD_FILE, self.card)

    @classmethod
    def load(cls, folder: Path) -> "Learned":
        if not (folder / CARD_FILE).is_file():
            raise DwenvError(f"{folder}: has no {CARD_FILE}; run `dwenv train cracker` to its end to write one")
        card = read_json(folder / CARD_FILE, Card, VERSION)
        return cls(card, *load_networks(folder / WEIGHTS_FILE, "evidence", "slots"))
