"""A trained policy's files: `policy.json`, `policy.safetensors` and its tables."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.errors import DwenvError
from dwenv.files.formats import read_json, write_json
from dwenv.files.text import replacing

CARD_FILE = "policy.json"
WEIGHTS_FILE = "policy.safetensors"
TABLES_FOLDER = "tables"
_VERSION = 1


class Card(msgspec.Struct, frozen=True):
    """`vocabulary` is the checksum of the word list that the policy was trained with."""

    version: int
    lang: str
    vocabulary: str
    tables: int


def save_tables(folder: Path, tables: Sequence[VectorTable], lang: str, vocabulary: str) -> None:
    """Copy the tables in, so that the folder plays the same wherever it goes and whatever tables dwenv then ships."""
    for number, table in enumerate(tables):
        table.save(_table_path(folder, number))
    write_json(folder / CARD_FILE, Card(_VERSION, lang, vocabulary, len(tables)))


def load_tables(folder: Path) -> tuple[Card, list[VectorTable]]:
    if not (folder / CARD_FILE).is_file():
        raise DwenvError(f"{folder}: has no {CARD_FILE}, so `dwenv train policy` did not write it")
    card = read_json(folder / CARD_FILE, Card, _VERSION)
    return card, [load_vectors(_table_path(folder, number), card.lang) for number in range(card.tables)]


def save_weights(folder: Path, weights: dict[str, Tensor]) -> None:
    with replacing(folder / WEIGHTS_FILE) as scratch:
        save_file({name: tensor.cpu().contiguous() for name, tensor in weights.items()}, scratch)


def load_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS_FILE)
    except (OSError, SafetensorError) as error:
        raise DwenvError(f"{folder / WEIGHTS_FILE}: missing or damaged: {error}") from None


def _table_path(folder: Path, number: int) -> Path:
    return folder / TABLES_FOLDER / f"{number}.npz"
