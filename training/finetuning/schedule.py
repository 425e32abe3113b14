"""The settings of fine-tuning, and the callbacks that report its progress."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from dwenv.arguments import check_fields
from dwenv.errors import DwenvError
from dwenv.replays.invalid import InvalidRows

WARM_UP = 0.1
SEARCHED_RATES = (2e-5, 3e-5, 5e-5)
MAX_TOKENS = 128
SEEDS = 5
DEV_ROWS_ON_A_BUDGET = 600


class Schedule(Struct, frozen=True, kw_only=True):
    """The defaults are the DogWhistle paper's.

    Training ends after `epochs`, or after `steps` if given, or sooner when `minutes` have passed. `layers` trains
    only that many of the top layers. The dev set is measured at the start and `checks` more times, on `dev_rows`
    of its rows: by default all of them, or 600 if there is a budget of steps or minutes.
    """

    learning_rate: float = 3e-5
    batch_size: int = 64
    epochs: int = 3
    steps: int | None = None
    minutes: float | None = None
    layers: int | None = None
    checks: int = 6
    dev_rows: int | None = None
    bfloat16: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("learning_rate", "batch_size", "epochs", "steps", "minutes", "layers", "checks", "dev_rows"):
            if (value := getattr(self, name)) is not None and not 0 < value < inf:
                raise DwenvError(f"--{name.replace('_', '-')} must be above 0, not {value}")
        if not 0 <= self.seed < 2**31:
            raise DwenvError(f"--seed must be from 0 to {2**31 - 1}, not {self.seed}")

    @property
    def dev_limit(self) -> int | None:
        return self.dev_rows or (DEV_ROWS_ON_A_BUDGET if self.steps or self.minutes else None)

    def shared_by(self, fits: int) -> Self:
        """The schedule of each of several models that are trained within these `minutes`."""
        return replace(self, minutes=self.minutes and self.minutes / fits)


PAPER = Schedule()
DUAL = Schedule(learning_rate=1e-4, layers=6)


class Watcher(NamedTuple):
    """`progress` is told how much of the stage at hand is done, and out of how much. `note` is given lines of text."""

    progress: Callable[[int, int], None] = lambda done, total: None
    note: Callable[[str], None] = lambda line: None


SILENT = Watcher()


def note_skipped(watcher: Watcher, invalid: InvalidRows) -> None:
    if invalid.count:
        watcher.note(f"Skipped {invalid.count:,} invalid rows. The first: {invalid.first}")


def rate_factor(progress: float) -> float:
    """Linear warm-up, then linear decay to zero, by the share of the budget that has been used."""
    return max(0.0, min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)))
