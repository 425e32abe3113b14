"""The settings of `dwenv train policy`."""

from dataclasses import dataclass, replace

from dwenv.arguments import check_fields, check_ranges
from dwenv.envs.options import CheckedOptions
from dwenv.files.text import PathLike
from dwenv.rules.sets import RuleSet
from dwenv.words import DeckSource, VocabularySource


@dataclass(frozen=True, kw_only=True)
class PolicySettings:
    """docs/training-a-cant-giver.md says what each is for."""

    lang: str | None = None
    rules: str | RuleSet = "dogwhistle"
    deck: DeckSource = None
    vocabulary: VocabularySource = None
    held_out: float = 0.2
    listeners: tuple[str, ...] = ()
    noise: float = 0.08
    naturalness: float = 0.0
    warm_start: PathLike | None = None
    self_play: bool = False
    seed: int = 0
    updates: int = 100
    games: int = 128
    epochs: int = 2
    minibatch: int = 256
    learning_rate: float = 3e-3
    clip: float = 0.2
    entropy: float = 0.01
    discount: float = 0.7
    gae_lambda: float = 0.7

    def with_lang(self) -> "PolicySettings":
        """The language defaults to the deck's."""
        return replace(self, lang=CheckedOptions.of(lang=self.lang, deck=self.deck).lang)

    def __post_init__(self) -> None:
        check_fields(self)
        check_ranges(self, _RANGES)


_RANGES = {
    "noise": (0, 1),
    "naturalness": (0, 100),
    "updates": (0, 10**7),
    "games": (2, 2**16),
    "epochs": (1, 100),
    "minibatch": (1, 2**20),
    "learning_rate": (0, 1),
    "clip": (0, 1),
    "entropy": (0, 100),
    "discount": (0, 1),
    "gae_lambda": (0, 1),
}
