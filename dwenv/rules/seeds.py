"""Random generators that tell their holder nothing about any other."""

from hashlib import blake2b

import numpy as np


def hashed_rng(*key: int | str) -> np.random.Generator:
    """A generator seeded by a one-way hash of the key. A spawned one would give its parent's seed away."""
    digest = blake2b("\x1f".join(map(str, key)).encode(), digest_size=16).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))


def seat_rng(seed: int | str, deal: int, leg: int, seat: str) -> np.random.Generator:
    """A seat's generator in one game. Pairings share it, which makes the differences between them less noisy."""
    return hashed_rng(seed, "seat", deal, leg, seat)
