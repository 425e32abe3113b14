"""A league's speaker as files: `speaker.json`, `speaker.npz`, and copies of any tables that are not bundled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dwenv.agents.listeners.network import Network, load_networks, save_networks
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.loading import BUNDLED_NAMES
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.formats import read_json, write_json

CARD_FILE = "speaker.json"
WEIGHTS_FILE = "speaker.npz"
TABLES_FOLDER = "tables"
# Bundled tables of just the commonest clue words and the deck, which is all that a speaker needs.
SMALL_TABLES = {
    "distiluse": "sentence-transformers/distiluse-base-multilingual-cased-v2",
    "labse": "sentence-transformers/LaBSE",
}
_VERSION = 1


class _Card(Struct, frozen=True):
    """`tables` has names of bundled tables, and of files in the folder's `tables/`."""

    version: int
    lang: str
    tables: tuple[str, ...]
    habit: list[float]


class Voice(NamedTuple):
    """All that a speaker has learned."""

    lang: str
    names: tuple[str, ...]
    tables: tuple[VectorTable, ...]
    network: Network
    habit: Floats

    def save(self, folder: Path) -> None:
        names = []
        for number, (name, table) in enumerate(zip(self.names, self.tables, strict=True)):
            names.append(name if name in (*BUNDLED_NAMES, *SMALL_TABLES) else f"{number}.npz")
            if names[-1].endswith(".npz") and not (folder / TABLES_FOLDER / names[-1]).exists():
                table.save(folder / TABLES_FOLDER / names[-1])
        save_networks(folder / WEIGHTS_FILE, {"speaker": self.network})
        write_json(folder / CARD_FILE, _Card(_VERSION, self.lang, tuple(names), self.habit.tolist()))

    @classmethod
    def load(cls, folder: Path) -> "Voice":
        if not (folder / CARD_FILE).is_file():
            raise DwenvError(f"{folder}: has no {CARD_FILE}, so `dwenv train league` did not write it")
        card = read_json(folder / CARD_FILE, _Card, _VERSION)
        sources = [str(folder / TABLES_FOLDER / name) if name.endswith(".npz") else name for name in card.tables]
        [network] = load_networks(folder / WEIGHTS_FILE, "speaker")
        return cls(card.lang, card.tables, load_tables(sources, card.lang), network, np.array(card.habit, np.float32))


def load_tables(sources: Sequence[str], lang: str) -> tuple[VectorTable, ...]:
    return tuple(load_vectors(small_table_path(each, lang) if each in SMALL_TABLES else each, lang) for each in sources)


def small_table_path(name: str, lang: str) -> Path:
    return Path(__file__).with_name("tables") / f"{lang}-{name}.npz"
