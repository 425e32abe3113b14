"""A run's results as terminal tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from dwenv.cli.output import percent, table
from dwenv.evaluation.benchmarking.results import Benchmark
from dwenv.evaluation.statistics.crossplay import Cell, CrossPlay
from dwenv.evaluation.statistics.people import PeopleResults
from dwenv.evaluation.statistics.recorded import Comparison
from dwenv.evaluation.statistics.results import Results
from dwenv.evaluation.statistics.spread import Spread
from dwenv.evaluation.statistics.standings import Standing
from dwenv.render import plain


def describe(results: Results | PeopleResults | Benchmark) -> Iterator[RenderableType]:
    if isinstance(results, Benchmark):
        yield from _benchmark(results)
    else:
        yield from _run(results) if isinstance(results, Results) else _people(results)
    yield from results.warnings


def _run(results: Results) -> Iterator[RenderableType]:
    run, pool = results.run, results.pool
    seeds = f"{len(pool.runs)} runs with seeds {', '.join(map(str, pool.seeds))}" if pool else f"seed {run.seed}"
    timing = f", played in {results.seconds:.1f} s" if results.resumed < results.games else ""
    resumed = f" ({results.resumed:,} were already saved)" if 0 < results.resumed < results.games else ""
    yield f"{results.games:,} games{resumed} and {results.turns:,} turns{timing}."
    yield f"{run.deals:,} deals, {run.rules} rules, {run.lang}, {seeds}. In brackets, 95% intervals by deal."
    yield ""
    if results.crossplay:
        yield from _cross_play(results.crossplay)
    if results.head_to_head:
        yield _rates("Round robin, %", results.standings)
    if results.head_to_head and results.standings[0].rating is not None:
        yield _ratings(results)
    if results.self_play:
        yield _rates("Self-play, %", results.self_play)
    if pool:
        yield _spread(pool.spread)
    for each in results.forfeits:
        yield f"{each.agent} forfeited {each.count:,} of {each.moves:,} moves ({each.rule}), as in: {each.example}"
    yield from (used.describe() for used in results.usage)


def _spread(spread: list[Spread]) -> Table:
    title = "Between runs: Elo, or %. The interval takes each run as one measurement"
    rows = table(title, "", "", "mean", "standard deviation", "each run", labels=2)
    for each in spread:
        if each.figure == "rating":
            mean, rest = _elo(each.mean, each.interval), [f"{value:.0f}" for value in (each.deviation, *each.values)]
        else:
            mean, rest = percent(each.mean, each.interval), list(map(percent, (each.deviation, *each.values)))
        rows.add_row(plain(each.agent), plain(each.figure.replace("_rate", " rate")), mean, rest[0], " ".join(rest[1:]))
    return rows


def _people(results: PeopleResults) -> Iterator[RenderableType]:
    yield f"{results.games:,} games and {results.turns:,} turns, by {results.participants:,} participants."
    yield "In brackets, 95% intervals clustered by participant and by deal."
    yield ""
    chances = {each.name: each.chance for each in results.conditions}
    rows = table("People", "", "", "%", "chance", "of", "participants", "median seconds", labels=2)
    for each in results.rates:
        rates = percent(each.rate, each.interval), "" if each.figure == "wins" else percent(chances[each.condition])
        seconds = "" if each.seconds is None else f"{each.seconds:.1f}"
        rows.add_row(plain(each.condition), each.figure, *rates, f"{each.trials:,}", f"{each.participants:,}", seconds)
    yield rows
    if results.differences:
        rows = table("Between conditions, percentage points", "", "", "difference", labels=2)
        for gap in results.differences:
            rows.add_row(plain(f"{gap.condition} minus {gap.other}"), gap.figure, percent(gap.difference, gap.interval))
        yield rows
    if results.comparisons:
        yield _comparisons(results.comparisons)
    if any(each.completed is not None for each in results.conditions):
        rows = table("Participants. The report lists each one", "", "assigned", "completed", "dropped")
        for group in results.conditions:
            rows.add_row(plain(group.name), *(f"{n:,}" for n in (group.assigned, group.completed, group.dropped)))
        yield rows


def _comparisons(comparisons: list[Comparison]) -> Table:
    rows = table("People and the recorded agent, on the same turns", "", "", "right, %", "rounds survived", labels=2)
    for each in comparisons:
        for condition, guesser, rate, survived in (
            (each.condition, "people", each.people_rate, each.people_survived),
            ("", each.agent, each.agent_rate, each.agent_survived),
        ):
            rounds = (
                "{:.2f} ({:.2f}–{:.2f}) of {}".format(survived.value, *survived.interval, each.rounds)
                if survived
                else ""
            )
            rows.add_row(plain(condition), plain(guesser), percent(rate.value, rate.interval), rounds)
    return rows


def _rates(title: str, standings: list[Standing]) -> Table:
    rows = table(title, "", "wins", "draws", "decodes", "intercepts", "intercepted", "forfeits")
    for s in standings:
        rates = s.win_rate, s.draw_rate, s.decode_rate, s.intercept_rate, s.intercepted_rate, s.forfeit_rate
        rows.add_row(plain(s.agent), *map(percent, rates))
    return rows


def _ratings(results: Results) -> Table:
    rows = table("Ratings. A score is wins plus half the draws", "", "score, %", "Elo", "lead on next")
    rows.caption, rows.caption_justify = "* A significant lead: its interval is above zero.", "left"
    leads = {(pair.agent, pair.opponent): pair for pair in results.head_to_head}
    for standing, below in zip(results.standings, [*results.standings[1:], None], strict=True):
        lead = leads.get((standing.agent, below.agent)) if below else None
        rows.add_row(
            plain(standing.agent),
            percent(standing.score, standing.intervals["score"]),
            _elo(standing.rating, standing.rating_interval, standing.bounded_above, standing.bounded_below),
            "*" * lead.significant + _elo(lead.rating_lead, lead.rating_lead_interval, lead.bounded) if lead else "",
        )
    return rows


def _elo(rating: float | None, interval: tuple[float, float] | None, above: bool = True, below: bool = True) -> str:
    """`above` and `below` say whether the interval is bounded there."""
    if not interval:
        return ""
    low, high = (
        f"{end:.0f}" if bounded else "unbounded" for end, bounded in zip(interval, (below, above), strict=True)
    )
    return f"{rating:.0f} ({f'{low}…{high}' if above or below else 'unbounded'})"


def _cross_play(result: CrossPlay) -> Iterator[RenderableType]:
    yield _matrix("Codes decoded, %: encoders down, decoders across", result.decoding)
    yield _matrix("Codes intercepted, %: encoders down, interceptors across", result.interception)
    yield "* The two share a model, so the listener reads this encoder more easily than others would."
    yield ""
    if result.gaps:
        rows = table("Codes decoded by itself and by unrelated decoders, %", "", "self-play", "cross-play", "gap")
        for gap in result.gaps:
            rates = percent(gap.self_play), percent(gap.cross_play), percent(gap.gap, gap.interval)
            rows.add_row(plain(gap.encoder), *rates)
        yield rows


def _matrix(title: str, cells: list[Cell]) -> Table:
    written = {(c.encoder, c.listener): ("*" if c.shares_model else "") + percent(c.rate, c.interval) for c in cells}
    listeners = list(dict.fromkeys(cell.listener for cell in cells))
    rows = table(title, "", *listeners)
    for encoder in dict.fromkeys(cell.encoder for cell in cells):
        rows.add_row(plain(encoder), *(written.get((encoder, listener), "") for listener in listeners))
    return rows


def _benchmark(result: Benchmark) -> Iterator[RenderableType]:
    size = f", {result.protocol.size} size" if result.protocol else ""
    title = f"Benchmark {result.version}, {result.lang}{size}: rounds survived and % of codes, with 95% intervals"
    clues = table(title, "as encoder", "survived", "decoded", "cracked", "best attacker")
    others = table("% of codes", "", "edge", "cracked, deck unknown", "reads", "cracks")
    listeners = table(
        "Each listener: % of codes, and rounds survived", "", "", "decoded", "cracked", "survived", labels=2
    )
    for score in result.ranked():
        name, shown = plain(score.agent), {n: percent(getattr(score, n), ends) for n, ends in score.intervals.items()}
        survived = "" if score.survived is None else _rounds(score.survived, score.intervals["survived"])
        clues.add_row(name, survived, shown["decoded"], shown["cracked"], plain(score.best_attacker or ""))
        others.add_row(name, *map(shown.get, ("edge", "cracked_unknown_deck", "reads", "cracks")))
        for at, (listener, each) in enumerate([*score.readers.items(), *score.attackers.items()]):
            figures = percent(each.decoded), percent(each.cracked), f"{each.survived:.2f}"
            listeners.add_row("" if at else name, plain(listener), *figures)
    yield from (clues, others)
    if listeners.rows:
        yield listeners
    for pair in result.leads():
        yield f"{pair.agent} outlasts {pair.other} by {_rounds(pair.difference, pair.interval)} rounds, deal by deal."
    if result.protocol:
        yield "judge is model-made, and an attacker gives only a lower bound on what can be cracked."
    yield from (each.describe() for score in result.entrants for each in score.usage)


def _rounds(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.2f} ({interval[0]:.2f}{'–' if interval[0] >= 0 else ' to '}{interval[1]:.2f})"
