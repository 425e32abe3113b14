"""The settings of `dwenv train league`."""

from dataclasses import dataclass

from dwenv.arguments import check_fields, check_ranges
from dwenv.words import DeckSource, VocabularySource


@dataclass(frozen=True, kw_only=True)
class LeagueSettings:
    """docs/training-a-cant-giver.md says what each is for."""

    lang: str | None = None
    deck: DeckSource = None
    vocabulary: VocabularySource = None
    listeners: tuple[str, ...] = ("default", "tuned", "corpus", "distiluse")
    test_listeners: tuple[str, ...] = ("labse",)
    decoded: float = 0.9
    seed: int = 0
    seasons: int = 8
    updates: int = 12
    games: int = 256
    crackers: int = 3
    study: int = 1500
    entropy: float = 0.05
    learning_rate: float = 2e-3

    def __post_init__(self) -> None:
        check_fields(self)
        check_ranges(self, _RANGES)


_RANGES = {
    "decoded": (0, 1),
    "seasons": (0, 1000),
    "updates": (1, 10_000),
    "games": (8, 4096),
    "study": (20, 20_000),
    "crackers": (1, 16),
    "entropy": (0, 100),
    "learning_rate": (0, 1),
}
