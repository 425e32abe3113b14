"""The settings of `dwenv train league` and `dwenv train policy`. docs/training-a-cant-giver.md explains them."""

from dataclasses import dataclass

from dwenv.arguments import check_fields, check_ranges
from dwenv.files.text import PathLike
from dwenv.rules.sets import RuleSet
from dwenv.words import DeckSource, VocabularySource

_RANGES = {
    "held_out": (0, 0.9),
    "decoded": (0, 1),
    "noise": (0, 1),
    "naturalness": (0, 100),
    "updates": (0, 10**7),
    "games": (2, 4096),
    "samples": (2, 16),
    "epochs": (1, 100),
    "minibatch": (1, 2**20),
    "learning_rate": (0, 1),
    "clip": (0, 1),
    "entropy": (0, 100),
}


@dataclass(frozen=True, kw_only=True)
class SpeakerSettings:
    lang: str | None = None
    rules: str | RuleSet = "dogwhistle"
    deck: DeckSource = None
    vocabulary: VocabularySource = None
    held_out: float = 0.0
    listeners: tuple[str, ...] = ()
    test_listeners: tuple[str, ...] = ()
    decoded: float = 0.85
    noise: float = 0.04
    warm_start: PathLike | None = None
    naturalness: float = 0.0
    seed: int = 0
    updates: int = 20
    games: int = 256
    samples: int = 4
    epochs: int = 1
    minibatch: int = 512
    learning_rate: float = 5e-3
    clip: float = 0.2
    entropy: float = 0.01

    def __post_init__(self) -> None:
        check_fields(self)
        check_ranges(self, _RANGES)


@dataclass(frozen=True, kw_only=True)
class LeagueSettings(SpeakerSettings):
    """In each of the `seasons`, a new cracker studies `study` games, and goes on learning through `updates` updates."""

    seasons: int = 4
    study: int = 1500

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, {"seasons": (0, 1000), "study": (20, 20_000), "updates": (1, 10_000)})


@dataclass(frozen=True, kw_only=True)
class PolicySettings(SpeakerSettings):
    held_out: float = 0.2
    updates: int = 100
    games: int = 128
