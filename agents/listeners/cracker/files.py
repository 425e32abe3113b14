"""A cracker's folder, of format 2: `cracker.json`, its networks in `cracker.npz`, and its `memory.npz`.

A cracker that has an adviser keeps a copy of it in the folder `adviser`.
"""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cracker.listener import Cracker, CrackerConfig, check_deck_size
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.network import WEIGHTS, load_networks, reading_arrays, save_arrays, save_networks
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.formats import read_json, short_checksum, stored_version, write_json
from dwenv.words import Deck, Vocabulary, bundled_deck

CONFIG_FILE, WEIGHTS_FILE, MEMORY_FILE, ADVISER_FOLDER = FILES = "cracker.json", "cracker.npz", "memory.npz", "adviser"
VERSION = 2
_NETWORKS = ("likelihood", "kinds", "cells", "codes")
_MEMORY_ARRAYS = ("clues", "targets", "code", "round")


def save_cracker(cracker: Cracker, folder: Path) -> None:
    texts = np.frombuffer(msgspec.json.encode(cracker.memory.texts), np.uint8)
    save_arrays(
        folder / MEMORY_FILE, {"texts": texts} | {name: getattr(cracker.memory, name) for name in _MEMORY_ARRAYS}
    )
    save_networks(folder / WEIGHTS_FILE, cracker.networks)
    if cracker.adviser:
        save_cracker(cracker.adviser, folder / ADVISER_FOLDER)
    write_json(folder / CONFIG_FILE, cracker.config)


def load_cracker(folder: Path) -> Cracker:
    if (folder / CONFIG_FILE).is_file() and stored_version(folder / CONFIG_FILE) == 1:
        raise DwenvError(f"{folder}: a cracker of format 1 plays as cracker,path={folder}, but cannot learn any more")
    config = read_json(folder / CONFIG_FILE, CrackerConfig, VERSION)
    with reading_arrays(folder / MEMORY_FILE) as arrays:
        texts = msgspec.json.decode(arrays["texts"].tobytes(), type=tuple[str, ...])
        memory = Memory(texts, *(arrays[name] for name in _MEMORY_ARRAYS))
    networks = dict(zip(_NETWORKS, load_networks(folder / WEIGHTS_FILE, *_NETWORKS), strict=True))
    return Cracker(config, networks, memory, load_cracker(folder / ADVISER_FOLDER) if config.has_adviser else None)


@cache
def bundled_cracker(name: str, lang: str) -> Cracker:
    return load_cracker(WEIGHTS / lang / name)


class StoredCracker:
    """The listener for a cracker in a folder. Given a name in place of a folder, it plays the bundled one."""

    def __init__(self, source: Cracker | Path | str) -> None:
        self._source = "the interceptor" if isinstance(source, Cracker) else source
        self._loaded = load_cracker(source) if isinstance(source, Path) else None if isinstance(source, str) else source

    def cracker(self, lang: str) -> Cracker:
        cracker = self._loaded or bundled_cracker(str(self._source), lang)
        if cracker.config.lang != lang:
            raise DwenvError(f"{self._source}: this cracker was trained for --lang {cracker.config.lang}, not {lang}")
        return cracker

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if "deck" in self.cracker(lang).config.evidence:
            check_deck_size(deck or bundled_deck(lang))

    def provenance(self, lang: str) -> Provenance:
        cracker = self.cracker(lang)
        arrays = [*(layer for name in _NETWORKS for layer in cracker.networks[name].layers), cracker.memory.clues]
        learned = Provenance((), {"cracker": short_checksum(b"".join(array.tobytes() for array in arrays))})
        return Provenance.union([cracker.knowledge.provenance(), learned])

    def scores(self, turns: TurnBatch) -> Floats:
        return self.cracker(turns.lang).scores(turns)

    def posterior(self, turns: TurnBatch) -> Floats:
        return self.cracker(turns.lang).posterior(turns)
