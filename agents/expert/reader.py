"""The expert's decoder."""

from typing import NamedTuple

import numpy as np

from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.heard import Heard, in_parts
from dwenv.agents.listeners.lens import Lens, likeness
from dwenv.agents.listeners.network import Network
from dwenv.agents.vectors.table import Floats

_TURNS_AT_ONCE = 512


class Reader(NamedTuple):
    """Weighs what several tables say of a clue and a keyword, with how the clue lies to the slot's past clues."""

    lens: Lens
    network: Network

    def scores(self, heard: Heard) -> Floats:
        return in_parts(lambda part: self.network(reading_features(self.lens, part))[..., 0], heard, _TURNS_AT_ONCE)


def reading_features(lens: Lens, heard: Heard) -> Floats:
    """Turns x clues x slots x features."""
    assert heard.keywords is not None
    near = np.stack([CosineListener(table).scores(heard) for table in lens.tables], axis=-1)
    used = np.unique(heard.keywords)
    standing = lens.standing([heard.lexicon.texts[at] for at in used.tolist()])[used.searchsorted(heard.keywords)]
    mean, spread, peak = np.moveaxis(standing[:, None], -1, 0)
    # A table that lacks either word gives exactly 0, and then has no say.
    known = near != 0
    return np.concatenate(
        [near, known * mean, known * spread * near, known * peak, likeness(lens.tables, heard)], axis=-1
    )
