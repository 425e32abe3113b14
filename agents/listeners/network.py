"""Small networks that play in NumPy. `dwenv.agents.neural.small_networks` trains them."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.text import replacing


class Network(NamedTuple):
    """Linear layers with a ReLU between each two. A layer's last row is its bias."""

    layers: tuple[Floats, ...]

    def __call__(self, inputs: Floats) -> Floats:
        first = self.layers[0]
        outputs = self.after_first(inputs.reshape(-1, inputs.shape[-1]) @ first[:-1] + first[-1])
        return outputs.reshape(*inputs.shape[:-1], -1)

    def after_first(self, states: Floats) -> Floats:
        """The outputs, from rows of the first layer's sums, which it overwrites."""
        for layer in self.layers[1:]:
            states = np.maximum(states, 0, out=states) @ layer[:-1]
            states += layer[-1]
        return states


def with_leads(features: Floats, axis: int) -> Floats:
    """The features, then each less its best along the axis."""
    return np.concatenate([features, features - features.max(axis=axis, keepdims=True)], axis=-1)


def save_networks(path: Path, networks: Mapping[str, Network]) -> None:
    arrays = {f"{name}.{at}": layer for name, network in networks.items() for at, layer in enumerate(network.layers)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_networks(path: Path, *names: str) -> list[Network]:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            depths = [max(1, sum(key.startswith(f"{name}.") for key in arrays)) for name in names]
            return [
                Network(tuple(arrays[f"{name}.{at}"] for at in range(depth)))
                for name, depth in zip(names, depths, strict=True)
            ]
    except (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise DwenvError(f"{path}: missing or damaged") from None
