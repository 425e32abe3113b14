"""Several runs of one experiment as one: other seeds for the deals, or agents trained from other seeds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path

from msgspec.structs import astuple, replace

from dwenv.agents.interface.agent import Provenance
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.folder import read_plan, saved_records
from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.results import Results, summarise
from dwenv.evaluation.statistics.spread import Pool, spread_of
from dwenv.evaluation.statistics.tally import Tally
from dwenv.files.manifests import first_difference
from dwenv.rules.records import Entrant, Record

_SETTINGS = ("kind", "rules", "lang", "deck", "vocabulary")
# The options in which two trainings of one agent differ.
_OWN_OPTION = re.compile(r"(,\s*(?:path|seed)\s*=).*?(?=,\s*\w+\s*=| → | / |$)")
_RATES = ("score", "decode_rate", "intercept_rate", "intercepted_rate")


def tally_of(folder: Path, plan: Plan, records: Iterable[Record]) -> Tally:
    tally = Tally.of(plan, records)
    if not tally.games:
        raise DwenvError(f"{folder}: no game of this run has been finished")
    return tally


class Experiment:
    """Runs with the same settings and entrants. An option `path` or `seed` that differs between them reads `*`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._plans = {folder: read_plan(folder) for folder in folders}
        names = [{*plan.agents, *(entrant.name for entrant in plan.entrants)} for plan in self._plans.values()]
        self._common = set.intersection(*names)
        first, agents = self._plans[folders[0]], dict[str, Provenance]()
        for spec, told in chain.from_iterable(plan.agents.items() for plan in self._plans.values()):
            known = agents.setdefault(self._name(spec), told)
            checksums = dict(each for each in known.checksums.items() if each in told.checksums.items())
            agents[self._name(spec)] = Provenance(tuple(dict.fromkeys(known.models + told.models)), checksums)
        self._plan = replace(first, entrants=tuple(map(self._entrant, first.entrants)), agents=agents)
        self._check()

    def records(self, folder: Path) -> Iterator[Record]:
        """The run's games, under the experiment's names and numbered as its first run numbers them."""
        plan, numbers = self._plans[folder], {key: at for at, key in enumerate(self._meetings(self._plan))}
        pairings = [numbers[key] for key in self._meetings(plan)]
        for record in saved_records(folder, plan):
            assert record.match
            deal, pairing = divmod(record.match.game, len(pairings))
            yield replace(record, match=self._plan.match(pairings[pairing], deal))

    def results(self) -> Results:
        plans = {folder: replace(self._plan, seed=each.seed, deals=each.deals) for folder, each in self._plans.items()}
        tallies = {folder: tally_of(folder, plan, self.records(folder)) for folder, plan in plans.items()}
        pooled = Tally.pooled(list(tallies.values()))
        results = summarise(pooled, None, resumed=pooled.games)
        apart = [summarise(tally, None) for tally in tallies.values()]
        # A rating that only the prior bounds would show the prior's spread.
        rated = all(pair.bounded for each in apart for pair in each.head_to_head)
        spread = spread_of(figure for each in apart for figure in _figures(each, rated))
        warnings = [
            f"{folder} has only {tally.games:,} of its {tally.plan.games:,} games."
            for folder, tally in tallies.items()
            if tally.games < tally.plan.games
        ]
        if any(one.agents != other.agents for one, other in combinations(self._plans.values(), 2)):
            warnings.append(
                "The runs' agents differ in their files or options. Intervals by deal hold for these agents alone: "
                "for what another training would give, read the spread between runs."
            )
        pool = Pool(list(map(str, plans)), [plan.seed for plan in plans.values()], spread)
        return replace(results, pool=pool, warnings=results.warnings + warnings)

    def _name(self, name: str) -> str:
        return name if name in self._common else _OWN_OPTION.sub(r"\1*", name)

    def _entrant(self, entrant: Entrant) -> Entrant:
        return Entrant(*map(self._name, astuple(entrant)))

    def _meetings(self, plan: Plan) -> list[tuple[Entrant, Entrant, int]]:
        """The plan's pairings, told in a way that the order of its entrants does not change."""
        entrants = list(map(self._entrant, plan.entrants))
        return [(entrants[red], entrants[blue], leg if red == blue else 0) for red, blue, leg in plan.pairings]

    def _check(self) -> None:
        first, wanted = next(iter(self._plans)), set(self._meetings(self._plan))
        for folder, plan in self._plans.items():
            meetings = self._meetings(plan)
            cause = first_difference(
                *({name: getattr(each, name) for name in _SETTINGS} for each in (plan, self._plan))
            )
            if odd := {*map(self._entrant, plan.entrants)} ^ {*self._plan.entrants}:
                cause = cause or f"only one of them has the entrant {min(each.name for each in odd)!r} as it is there"
            elif set(meetings) != wanted:
                cause = cause or "they differ in who meets whom"
            if cause:
                raise DwenvError(f"{folder}: not the same experiment as {first} ({cause})")
            if len(set(meetings)) < len(meetings):
                raise DwenvError(f"{folder}: several entrants differ only in path or seed, so none can be matched")
        for (folder, one), (twin, other) in combinations(self._plans.items(), 2):
            if (one.seed, one.agents) == (other.seed, other.agents):
                raise DwenvError(f"{twin}: has the same seed and agents as {folder}, so its games would count twice")


def _figures(results: Results, rated: bool) -> Iterator[tuple[str, str, float]]:
    for each in results.standings:
        if rated and each.rating is not None:
            yield each.agent, "rating", each.rating
        yield from ((each.agent, rate, getattr(each, rate)) for rate in _RATES)
    if crossplay := results.crossplay:
        for figure, cells in (("decoded by", crossplay.decoding), ("intercepted by", crossplay.interception)):
            yield from ((cell.encoder, f"{figure} {cell.listener}", cell.rate) for cell in cells if cell.turns)
        yield from ((gap.encoder, "gap", gap.gap) for gap in crossplay.gaps)
