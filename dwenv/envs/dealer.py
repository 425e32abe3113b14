"""An environment's series of deals."""

from collections.abc import Mapping
from typing import Any

from dwenv import engine
from dwenv.envs.options import CheckedOptions
from dwenv.errors import ArgumentError
from dwenv.rules.deals import check_deal, draw_deal
from dwenv.seeds import Seed


class Dealer:
    """After `start(seed)` the deals are those of a tournament with that seed, in order."""

    def __init__(self, setup: CheckedOptions) -> None:
        self._setup = setup
        self._seed = Seed(None, "deal")
        self.number = -1

    @property
    def seed(self) -> int:
        return self._seed.value

    def start(self, seed: int | None, options: dict[str, Any] | None) -> engine.State:
        """The next game, given the arguments of an environment's `reset`."""
        setup, chosen = self._setup, reset_option(options, "deal")
        given = None if chosen is None else check_deal(chosen, setup.rules)
        self._seed, self.number = (self._seed, self.number + 1) if seed is None else (Seed(seed, "deal"), 0)
        deal = given or draw_deal(setup.deck, setup.rules, self.seed, self.number)
        return engine.start(deal, setup.rules, setup.lang, play_out=setup.play_out)


def reset_option(options: dict[str, Any] | None, name: str) -> Any:
    if options is not None and not isinstance(options, Mapping):
        raise ArgumentError(f"options must be a dict, such as {{{name!r}: ...}}, not a {type(options).__name__}")
    return options.get(name) if options else None
