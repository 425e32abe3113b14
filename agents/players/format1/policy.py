"""A policy of format 1, whose folder holds `policy.json`, `policy.safetensors` and its tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.random import Generator
from safetensors import SafetensorError
from safetensors.numpy import load_file

from dwenv.agents.interface.lexicon import Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cosine import CosineListener, raw_vectors
from dwenv.agents.players.format1.policy_network import CANDIDATES, PolicyNetwork
from dwenv.agents.players.format1.stored import StoredPart
from dwenv.agents.speakers.nearest import NearestSpeaker
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.errors import DwenvError
from dwenv.files.formats import read_json, short_checksum
from dwenv.rules.sets import RuleSet, require_usual_codes


class _Config(Struct, frozen=True):
    lang: str
    tables: int


class _PolicySpeaker(StoredPart):
    def __init__(
        self, folder: Path, lang: str, tables: Sequence[VectorTable], weights: dict[str, Floats], temperature: float
    ) -> None:
        checksums = {f"table {number}": table.checksum for number, table in enumerate(tables)}
        checksums["weights"] = short_checksum((folder / "policy.safetensors").read_bytes())
        super().__init__(folder, lang, tables, checksums, most_keywords=np.inf)
        self._network, self._temperature = PolicyNetwork(weights, tables), temperature
        self._fallback = NearestSpeaker(tables[0])

    def check_rules(self, rules: RuleSet) -> None:
        require_usual_codes(rules, f"{self.folder}: this policy")

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        shape = (*turns.known_code.shape, CANDIDATES)
        noise = self._temperature * rng.gumbel(size=shape) if self._temperature else np.zeros(shape)
        clues = self._network.choose(turns, noise)
        # Where every candidate for a slot is illegal, the nearest legal words lie further out.
        if (lacks_clue := (clues < 0).any(axis=1)).any():
            clues[lacks_clue] = self._fallback.clues(turns, rng)[lacks_clue]
        return clues


class _MappedListener(CosineListener):
    """The cosine after a learned linear map. `maps` has one for decoding and one for intercepting."""

    def __init__(self, table: VectorTable, maps: Floats) -> None:
        super().__init__(table)
        self._maps = maps

    def scores(self, turns: TurnBatch) -> Floats:
        vectors, linear_map = raw_vectors(self.table(turns.lang)), self._maps[int(turns.keywords is None)]
        options = turns.history if turns.keywords is None else turns.keywords[..., None]
        slots = vectors(turns.lexicon, options).sum(axis=2)
        return unit_rows(vectors(turns.lexicon, turns.clues) @ linear_map) @ unit_rows(slots @ linear_map).mT


def load_policy(folder: Path, temperature: float) -> tuple[_PolicySpeaker, CosineListener]:
    """Its speaker, and its listener: `embedding`'s, or its own if it was trained by self-play."""
    config = read_json(folder / "policy.json", _Config, 1)
    tables = [load_vectors(folder / "tables" / f"{at}.npz", config.lang) for at in range(config.tables)]
    try:
        weights = load_file(folder / "policy.safetensors")
    except (OSError, SafetensorError) as error:
        raise DwenvError(f"{folder / 'policy.safetensors'}: missing or damaged: {error}") from None
    maps = weights.get("listener.maps")
    listener = CosineListener(tables[0]) if maps is None else _MappedListener(tables[0], maps)
    return _PolicySpeaker(folder, config.lang, tables, weights, temperature), listener
