"""Several tables side by side."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.listeners.heard import Heard
from dwenv.agents.vectors import load_vectors
from dwenv.agents.vectors.table import Floats, VectorTable, unit_rows
from dwenv.words import bundled_vocabulary
from dwenv.words.spelling import fold

_CROWD = 2048
_SHARPNESS = 16


class Lens:
    def __init__(self, tables: Sequence[VectorTable], lang: str) -> None:
        self.tables = tuple(tables)
        self.models = tuple(dict.fromkeys(model for table in tables for model in table.models))
        words = bundled_vocabulary(lang)
        self._crowds = [table.embed(words[:: len(words) // _CROWD]) for table in tables]
        self._standing: dict[str, Floats] = {}

    def standing(self, keywords: Sequence[str]) -> Floats:
        """Keywords x tables x 3: the mean, spread and soft maximum of each keyword's cosines with words at large.

        They tell whether a cosine is high for that keyword.
        """
        if new := [word for word in dict.fromkeys(keywords) if word not in self._standing]:
            near = np.stack(
                [cosines(t.embed(new), crowd) for t, crowd in zip(self.tables, self._crowds, strict=True)], 1
            )
            # Nearer words than this are mostly the keyword's own forms.
            peak = np.log(np.exp(_SHARPNESS * np.minimum(near, 0.6)).mean(axis=2)) / _SHARPNESS
            self._standing.update(zip(new, np.stack([near.mean(axis=2), near.std(axis=2), peak], axis=2), strict=True))
        return np.array([self._standing[word] for word in keywords])


@lru_cache(maxsize=8)
def bundled_lens(names: tuple[str, ...], lang: str) -> Lens:
    return Lens([load_vectors(name, lang) for name in names], lang)


def likeness(tables: Sequence[VectorTable], heard: Heard) -> Floats:
    """Turns x clues x slots x features: how each clue lies to each slot's past clues, and whether it is one."""
    said, lexicon = (heard.history != heard.lexicon.empty)[:, None], heard.lexicon
    turns, slots, _ = heard.history.shape
    features = []
    for table in tables:
        clues, past = lexicon.units(table)[heard.clues], lexicon.units(table)[heard.history]
        each = cosines(clues, past.reshape(turns, -1, table.dim)).reshape(turns, clues.shape[1], slots, -1)
        nearest = np.where(said, each, -1).max(axis=3) * said.any(axis=3)
        features += [cosines(clues, unit_rows(past.sum(axis=2))), nearest]
    same = lexicon.numbered_by(fold)
    repeats = (same[heard.clues][:, :, None, None] == same[heard.history][:, None]) & said
    return np.stack([*features, repeats.any(axis=3)], axis=-1, dtype=np.float32)
