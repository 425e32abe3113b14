"""Small networks that play in NumPy. `dwenv.training.networks` fits them."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.text import replacing

# The weights that ship, in a folder for each language.
WEIGHTS = Path(__file__).parents[1] / "weights"
# This many rows' hidden states stay in the processor's cache.
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Network:
    """Linear layers with a ReLU between each two. A layer is (inputs + 1, outputs): its last row is its bias."""

    layers: tuple[Floats, ...]

    def __call__(self, inputs: Floats) -> Floats:
        """From (..., inputs) to (..., outputs)."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = np.empty((len(rows), self.layers[-1].shape[1]), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            states = rows[start : start + _ROWS_AT_ONCE]
            for depth, layer in enumerate(self.layers):
                states = (np.maximum(states, 0, out=states) if depth else states) @ layer[:-1]
                states += layer[-1]
            outputs[start : start + _ROWS_AT_ONCE] = states
        return outputs.reshape(*inputs.shape[:-1], -1)


def save_networks(path: Path, networks: Mapping[str, Network]) -> None:
    save_arrays(path, {f"{name}.{at}": layer for name in networks for at, layer in enumerate(networks[name].layers)})


def load_networks(path: Path, *names: str) -> list[Network]:
    with reading_arrays(path) as arrays:
        depths = [max(1, sum(key.startswith(f"{name}.") for key in arrays)) for name in names]
        return [
            Network(tuple(arrays[f"{name}.{at}"] for at in range(depth)))
            for name, depth in zip(names, depths, strict=True)
        ]


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


@contextmanager
def reading_arrays(path: Path) -> Iterator[NpzFile]:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            yield arrays
    except (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise DwenvError(f"{path}: missing or damaged") from None
