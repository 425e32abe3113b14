"""Runs as tidy tables, for a data frame or a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking.reporting import table_rows
from dwenv.evaluation.benchmarking.results import Benchmark, read_benchmark
from dwenv.evaluation.reports.reporting import distinct_paths, flat, report
from dwenv.evaluation.runs.folder import read_plan
from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.people import PeopleResults
from dwenv.files.outputs import output_file
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike
from dwenv.replays.reading import is_benchmark, read_games
from dwenv.replays.records import RECORD_SUFFIXES
from dwenv.rules.board import Turn
from dwenv.rules.records import Record
from dwenv.rules.sets import OPPONENT, Code, Role, Team, rule_set

Row = dict[str, Any]


@checked
def export_rows(runs: PathLike | Sequence[PathLike], *, standings: bool = False) -> Iterator[Row]:
    """A dict for each turn of the runs, or for each line of their standings. All have the same keys."""
    paths = distinct_paths(runs)
    if standings:
        rows = [{"run": str(path)} | row for path in paths for row in _standings(path)]
        blank = dict.fromkeys(chain.from_iterable(rows))
        return (blank | row for row in rows)
    seeds, sizes = zip(*map(_seed_and_size, paths), strict=True)
    return chain.from_iterable(_turns(path, seed, max(sizes)) for path, seed in zip(paths, seeds, strict=True))


@checked
def export(runs: PathLike | Sequence[PathLike], out: PathLike, *, standings: bool = False) -> None:
    """Write `export_rows` to a `.csv`, a `.tsv` or a `.jsonl`. It replaces only an unchanged earlier output."""
    out = Path(out)
    if out.suffix.lower() == ".tex" and len(paths := distinct_paths(runs)) == 1 and is_benchmark(paths[0]):
        report(paths[0], csv=out)
        return
    if out.suffix.lower() not in (".csv", ".tsv", *RECORD_SUFFIXES):
        raise DwenvError(f"{out}: the name must end in .csv, .tsv or .jsonl, or for one benchmark's table in .tex")
    rows = export_rows(runs, standings=standings)
    if out.suffix.lower() not in RECORD_SUFFIXES:
        write_table(out, as_table(rows))
        return
    with output_file(out) as scratch, scratch.open("wb") as lines:
        lines.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


def as_table(rows: Iterable[Row]) -> Iterator[list[object]]:
    """The headings, and then each row's cells."""
    for number, row in enumerate(rows):
        if not number:
            yield list(row)
        yield list(row.values())


def _seed_and_size(path: Path) -> tuple[int | None, int]:
    """The run's seed, if it has one, and the length of its longest code."""
    if (path / Plan.file).is_file():
        plan = read_plan(path)
        return plan.seed, rule_set(plan.rules).code_length
    if is_benchmark(path) and (protocol := read_benchmark(path).protocol):
        return protocol.seed, rule_set(protocol.rules).code_length
    lengths = {len(record.turns[0].code) for record in read_games(path) if record.turns}
    if not lengths:
        raise DwenvError(f"{path}: holds no turns")
    return None, max(lengths)


def _turns(path: Path, seed: int | None, size: int) -> Iterator[Row]:
    for number, record in enumerate(read_games(path)):
        game = {
            "run": str(path),
            "seed": seed,
            "game": number,
            "deal": record.match and record.match.deal,
            "rules": record.rules,
            "lang": record.lang,
            "condition": record.condition,
        }
        for turn in record.turns:
            yield game | _players(record, turn) | _moves(record, turn, size) | _people(record, turn)


def _roles(turn: Turn) -> tuple[tuple[Role, Team], ...]:
    return ("encoder", turn.team), ("decoder", turn.team), ("interceptor", OPPONENT[turn.team])


def _players(record: Record, turn: Turn) -> Row:
    match = record.match
    return {
        "round": turn.round + 1,
        "team": turn.team,
        "entrant": match and match.entrant(turn.team).name,
        "opponent": match and match.entrant(OPPONENT[turn.team]).name,
    } | {role: record.player(team, role, turn.round) for role, team in _roles(turn)}


def _moves(record: Record, turn: Turn, size: int) -> Row:
    keywords, outcome = record.keywords_of(turn.team), record.outcome
    row: Row = {"keywords": "|".join(keywords), "code": _code(turn.code)}
    for name, words in (("keyword", [keywords[slot] for slot in turn.code]), ("clue", turn.clues or ())):
        row |= {f"{name}_{at + 1}": words[at] if at < len(words) else None for at in range(size)}
    scored, exposed = record.guesses_recorded, record.guesses_recorded and turn.interceptable
    return row | {
        "decode": _code(turn.decode),
        "intercept": _code(turn.intercept),
        "forfeited": turn.forfeited,
        "interceptable": turn.interceptable,
        # Numbers, so that a column with gaps still has a mean.
        "decoded": int(turn.decoded) if scored else None,
        "intercepted": int(turn.intercepted) if exposed else None,
        "clues_read": turn.clues_read if scored else None,
        "clues_leaked": turn.clues_leaked if exposed else None,
        "result": outcome and ("lost", "drawn", "won")[1 + outcome.payoff(turn.team)],
        "reason": outcome and outcome.reason,
    }


def _people(record: Record, turn: Turn) -> Row:
    row: Row = {}
    for role, team in _roles(turn):
        person = record.person(team, role, turn.round)
        row[f"{role}_participant"] = person and person.participant
        row[f"{role}_seconds"] = person and person.seconds(turn.round, role)
    return row


def _code(code: Code | None) -> str | None:
    """With spaces, since a spreadsheet takes 2-1-3 for a date."""
    return " ".join(map(str, code)) if code else None


def _standings(path: Path) -> Iterator[Row]:
    results = report(path)
    if isinstance(results, Benchmark):
        yield from table_rows(results)
        return
    if isinstance(results, PeopleResults):
        yield from map(flat, results.rates)
        return
    run = {"seed": results.run.seed, "rules": results.run.rules, "lang": results.run.lang}
    yield from (run | flat(each) for each in results.standings)
    if crossplay := results.crossplay:
        for role, cells in (("decoder", crossplay.decoding), ("interceptor", crossplay.interception)):
            yield from (run | {"role": role} | flat(cell) for cell in cells)
