"""A run's results as terminal tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from dwenv.cli.output import percent, table
from dwenv.evaluation.statistics.crossplay import Cell, CrossPlay
from dwenv.evaluation.statistics.results import Results
from dwenv.evaluation.statistics.standings import Standing
from dwenv.render import plain


def describe(results: Results) -> Iterator[RenderableType]:
    run = results.run
    timing = f", played in {results.seconds:.1f} s" if results.resumed < results.games else ""
    resumed = f" ({results.resumed:,} were already saved)" if 0 < results.resumed < results.games else ""
    yield f"{results.games:,} games{resumed} and {results.turns:,} turns{timing}."
    yield f"{run.deals:,} deals, {run.rules} rules, {run.lang}, seed {run.seed}. In brackets, 95% intervals by deal."
    yield ""
    if results.crossplay:
        yield from _cross_play(results.crossplay)
    if results.head_to_head:
        yield _rates("Round robin, %", results.standings)
    if results.head_to_head and results.standings[0].rating is not None:
        yield _ratings(results)
    if results.self_play:
        yield _rates("Self-play, %", results.self_play)
    for each in results.forfeits:
        yield f"{each.agent} forfeited {each.count:,} of {each.moves:,} moves ({each.rule}), as in: {each.example}"
    for used in results.usage:
        yield f"{used.agent} used {used.prompt_tokens:,} prompt and {used.completion_tokens:,} completion tokens."
    yield from results.warnings


def _rates(title: str, standings: list[Standing]) -> Table:
    rows = table(title, "", "wins", "draws", "decodes", "intercepts", "intercepted", "forfeits")
    for s in standings:
        rates = s.win_rate, s.draw_rate, s.decode_rate, s.intercept_rate, s.intercepted_rate, s.forfeit_rate
        rows.add_row(plain(s.agent), *map(percent, rates))
    return rows


def _ratings(results: Results) -> Table:
    rows = table("Ratings. A score is wins plus half the draws", "", "score, %", "Elo", "lead on next")
    leads = {(pair.agent, pair.opponent): pair for pair in results.head_to_head}
    for standing, below in zip(results.standings, [*results.standings[1:], None], strict=True):
        lead = leads.get((standing.agent, below.agent)) if below else None
        rows.add_row(
            plain(standing.agent),
            percent(standing.score, standing.intervals["score"]),
            _elo(standing.rating, standing.rating_interval),
            _elo(lead.rating_lead, lead.rating_lead_interval, lead.bounded) if lead else "",
        )
    return rows


def _elo(rating: float | None, interval: tuple[float, float] | None, bounded: bool = True) -> str:
    if not interval:
        return ""
    return f"{rating:.0f} ({interval[0]:.0f}…{f'{interval[1]:.0f}' if bounded else 'unbounded'})"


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
