"""An entrant's figures, from its games and the listeners' guesses. Arrays of turns are (games, rounds)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.interface.lexicon import Integers
from dwenv.evaluation.benchmarking.guessing import NO_GUESS, Guesses
from dwenv.evaluation.benchmarking.protocol import BAYESIAN, JUDGE, OPPONENT, UNSTUDIED, WITHOUT_DECK, Protocol
from dwenv.evaluation.benchmarking.results import ListenerScore, Round
from dwenv.evaluation.statistics.intervals import Interval, mean_interval, rate_interval
from dwenv.rules.records import Record
from dwenv.rules.sets import Code, RuleSet, rule_set

Booleans = NDArray[np.bool_]
Figure = tuple[float, Interval]
# A smaller rise in the share of codes cracked, or a smaller gap between sets of games, raises no flag.
_STEEP_RISE, _STEEP_RISE_WHEN_SMALL, _LARGE_GAP = 0.03, 0.10, 0.05
# A gap between sets of games must also exceed this many standard errors.
_GAP_IN_ERRORS = 3.5
# An entrant that survives no longer than this is cracked so well that a better attacker would change little.
_FEW_ROUNDS = 3


class Attack(NamedTuple):
    """For the trial's games: the guesses of the attacker that did best on validation, and which codes they crack."""

    attacker: str
    guesses: Integers
    cracked: Booleans


class Scorer:
    def __init__(self, protocol: Protocol, games: Sequence[Record], attackers: Mapping[str, Guesses]) -> None:
        self._protocol, self._rules, self._splits = protocol, rule_set(protocol.rules), protocol.splits(games)
        self._validation = np.concatenate([split.validation for split in self._splits])
        self.trial = np.array(protocol.trial_games())
        self._codes = self._numbers([turn.code for turn in game.turns] for game in games)
        self._decodes = self._numbers([turn.decode for turn in game.turns] for game in games)
        self._is_forfeit = np.array([[turn.forfeited for turn in game.turns] for game in games])
        self._is_interceptable = np.array([*map(self._rules.allows_interception, range(self._rules.rounds))])
        self._intercepts = {name: self._as_array(guesses) for name, guesses in attackers.items()}
        self._intercepts[OPPONENT] = self._numbers([turn.intercept for turn in game.turns] for game in games)
        self.best = self._best_attack(list(self._intercepts))
        self._decoded = (self._decodes == self._codes)[self.trial]
        self.survived = self._survived(self._decoded, self.best.cracked)

    def figures(self) -> dict[str, Figure]:
        decoded, cracked = self._decoded, self.best.cracked[:, self._is_interceptable]
        return {
            "survived": _mean(self.survived),
            "decoded": rate(decoded),
            "cracked": rate(cracked),
            "cracked_unknown_deck": rate(self._best_attack(WITHOUT_DECK).cracked[:, self._is_interceptable]),
            "edge": _mean(decoded.mean(axis=1) - cracked.mean(axis=1)),
        }

    def rounds(self) -> Iterator[Round]:
        for round, is_interceptable in enumerate(self._is_interceptable):
            figures = {"decoded": rate(self._decoded[:, round]), "surviving": rate(self.survived > round)}
            if is_interceptable:
                figures["cracked"] = rate(self.best.cracked[:, round])
            yield Round(round + 1, **as_fields(figures, absent=["cracked"]))

    def attackers(self) -> Iterator[tuple[str, ListenerScore]]:
        for name, intercepts in self._intercepts.items():
            cracked = self._cracked(intercepts)[self.trial]
            survived = _mean(self._survived(self._decoded, cracked))
            figures = {"survived": survived, "cracked": rate(cracked[:, self._is_interceptable])}
            yield name, ListenerScore(**as_fields(figures))

    def readers(self, others: Mapping[str, Guesses]) -> Iterator[tuple[str, ListenerScore]]:
        by_reader = {JUDGE: self._decodes} | {name: self._as_array(guesses) for name, guesses in others.items()}
        for name, decodes in by_reader.items():
            decoded = (decodes == self._codes)[self.trial]
            survived = _mean(self._survived(decoded, self.best.cracked))
            yield name, ListenerScore(**as_fields({"survived": survived, "decoded": rate(decoded)}))

    def forfeited(self) -> float:
        return float(self._is_forfeit[self.trial].mean())

    def flags(self, learner: str, after_less_study: Guesses, judged_again: Guesses | None) -> Iterator[str]:
        """Signs that the figures may be too good. Each is a sentence that follows the entrant's name."""
        more, less = (
            self._cracked(intercepts)[list(after_less_study.codes)][:, self._is_interceptable].mean(axis=1)
            for intercepts in (self._intercepts[learner], self._as_array(after_less_study))
        )
        rise, (least_rise, _) = _mean(more - less)
        if least_rise > 0 and rise > (_STEEP_RISE_WHEN_SMALL if self._protocol.folds else _STEEP_RISE):
            smaller = "no study" if self._protocol.folds else "a quarter of the study"
            yield (
                f"may be overrated: cracking still rises steeply with the size of the study, "
                f"by {100 * rise:.0f} points over {smaller}."
            )
        with_model, without = (
            self._cracked(self._intercepts[name])[self.trial].sum() for name in (BAYESIAN, UNSTUDIED)
        )
        if self.survived.mean() > _FEW_ROUNDS and with_model <= without:
            cause = "in the few games of the small size" if self._protocol.folds else "in these games"
            yield f"may be overrated: the attacker {BAYESIAN}, often the best, could not model it {cause}."
        if not self._protocol.folds:
            yield from self._differences_in_trial()
        # Another machine may round a near tie the other way.
        if judged_again and (self._as_array(judged_again) != self._decodes)[self.trial].mean() > 0.01:
            yield "has stored guesses that are not those of this judge, so its figures cannot be trusted."

    def _differences_in_trial(self) -> Iterator[str]:
        """All games are dealt alike, so the trial's figures differ only if the entrant has recognised its deals."""
        for figure, guesses in (("decoded", self._decodes), ("intercepted live", self._intercepts[OPPONENT])):
            shares = (guesses == self._codes).mean(axis=1)
            if abs(gap := _clear_gap(shares[self.trial], shares[self._splits[0].study])) > _LARGE_GAP:
                yield f"plays the trial unlike the study: the share {figure} differs by {100 * gap:+.0f} points."
        survived = self._survived(self._decodes == self._codes, self._cracked(self._intercepts[self.best.attacker]))
        if (gap := _clear_gap(survived[self.trial], survived[self._validation])) > 0:
            yield f"plays the trial unlike the other games: it survives {gap:.1f} rounds more than on validation."

    def _best_attack(self, names: Sequence[str]) -> Attack:
        """One attacker is chosen for all the games, and never turn by turn."""
        decoded = (self._decodes == self._codes)[self._validation]

        def rounds_then_cracks(name: str) -> tuple[int, int]:
            cracked = self._cracked(self._intercepts[name])[self._validation]
            return self._survived(decoded, cracked).sum(), -cracked.sum()

        best = min(names, key=rounds_then_cracks)
        return Attack(best, self._intercepts[best][self.trial], self._cracked(self._intercepts[best])[self.trial])

    def _cracked(self, intercepts: Integers) -> Booleans:
        """A forfeited turn counts as cracked."""
        cracked: Booleans = ((intercepts == self._codes) | self._is_forfeit) & self._is_interceptable
        return cracked

    def _survived(self, decoded: Booleans, cracked: Booleans) -> Integers:
        return rounds_survived(self._rules, decoded, cracked)

    def _numbers(self, games: Iterable[list[Code | None]]) -> Integers:
        return np.array([[self._rules.code_numbers.get(code or (), NO_GUESS) for code in game] for game in games])

    def _as_array(self, guesses: Guesses) -> Integers:
        codes = np.full(self._codes.shape, NO_GUESS)
        codes[list(guesses.codes)] = list(guesses.codes.values())
        return codes


def rounds_survived(rules: RuleSet, decoded: Booleans, cracked: Booleans) -> Integers:
    """(games,): the rounds that each game finishes with too few tokens to end it."""
    misses, interceptions = (~decoded).cumsum(axis=1), cracked.cumsum(axis=1)
    tokens = misses + interceptions if rules.pools_tokens else np.maximum(misses, interceptions)
    return np.asarray((tokens < rules.tokens).sum(axis=1))


def share_guessed(guesses: Guesses, games: Sequence[Record]) -> Figure:
    """Of the stored games' codes after the first round."""
    numbers = rule_set(games[0].rules).code_numbers
    truth = [[numbers[turn.code] for turn in games[number].turns] for number in guesses.codes]
    return rate((np.array(list(guesses.codes.values())) == truth)[:, 1:])


def rate(hits: Booleans) -> Figure:
    """Each game is one observation."""
    by_game = hits.reshape(len(hits), -1)
    return float(hits.mean()), rate_interval(by_game.sum(axis=1), np.full(len(hits), by_game.shape[1]))


def as_fields(figures: Mapping[str, Figure], absent: Iterable[str] = ()) -> dict[str, Any]:
    """For a Struct that has `intervals`. The figures that may be `absent` default to `None`."""
    intervals = {name: interval for name, (_, interval) in figures.items()}
    return dict.fromkeys(absent) | {name: value for name, (value, _) in figures.items()} | {"intervals": intervals}


def _clear_gap(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The difference between the means of two sets of games, or 0 if chance could explain it."""
    gap = first.mean() - second.mean()
    standard_error = np.concatenate([first, second]).std() * np.sqrt(1 / len(first) + 1 / len(second))
    return float(gap) if abs(gap) > _GAP_IN_ERRORS * standard_error else 0.0


def _mean(by_game: NDArray[Any]) -> Figure:
    return float(by_game.mean()), mean_interval(by_game)
