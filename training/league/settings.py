"""The settings of `dwenv train league`."""

from dataclasses import dataclass

from dwenv.arguments import check_fields
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike


@dataclass(frozen=True, kw_only=True)
class LeagueSettings:
    """docs/training-a-cant-giver.md says what each is for."""

    lang: str | None = None
    deck: PathLike | None = None
    vocabulary: PathLike | int | None = None
    listeners: tuple[str, ...] = ()
    test_listeners: tuple[str, ...] = ()
    decoded: float = 0.7
    seed: int = 0
    seasons: int = 8
    updates: int = 24
    games: int = 256
    crackers: int = 3
    entropy: float = 0.01
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        check_fields(self)
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise DwenvError(f"{name} must be between {low:,} and {high:,}, not {getattr(self, name)}")


_RANGES = {
    "decoded": (0, 1),
    "seasons": (0, 1000),
    "updates": (1, 10_000),
    "games": (8, 4096),
    "crackers": (1, 16),
    "entropy": (0, 100),
    "learning_rate": (0, 1),
}
