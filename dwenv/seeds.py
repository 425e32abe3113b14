"""Random generators that tell their holder nothing about any other."""

import secrets
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np


def hashed_rng(*key: int | str) -> np.random.Generator:
    """A generator seeded by a one-way hash of the key. A spawned one would give its parent's seed away."""
    digest = blake2b("\x1f".join(map(str, key)).encode(), digest_size=16).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))


def seat_rng(seed: int | str, deal: int, leg: int, seat: str) -> np.random.Generator:
    """A seat's generator in one game. Pairings share it, which makes the differences between them less noisy."""
    return hashed_rng(seed, "seat", deal, leg, seat)


class Seed:
    """An environment's seed, `value`, and an `rng` from it. If none was given, each copy of it draws its own."""

    def __init__(self, given: int | None, purpose: str) -> None:
        self._given, self._purpose = given, purpose
        self.value = secrets.randbits(128) if given is None else given

    @property
    def is_given(self) -> bool:
        return self._given is not None

    @cached_property
    def rng(self) -> np.random.Generator:
        return hashed_rng(self.value, self._purpose)

    def __reduce__(self) -> tuple[Any, ...]:
        return Seed, (self._given, self._purpose), vars(self) if self.is_given else None
