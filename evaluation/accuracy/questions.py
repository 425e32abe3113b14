"""Dataset rows and recorded turns as questions: a view for the agent, and apart from it the answers."""

import warnings
from collections.abc import Hashable, Iterable
from itertools import chain
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from dwenv.replays.dogwhistle import TASKS, Row, Sheet, Task, find_sheets, read_sheet
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.reading import is_dogwhistle, stream_games
from dwenv.rules.board import History
from dwenv.rules.records import Record
from dwenv.rules.sets import CODE_LENGTH, OPPONENT, Role
from dwenv.rules.views import DecoderView, GuessView, InterceptorView
from dwenv.words import check_lang

ROLE_OF: dict[Task, Role] = {"insider": "decoder", "outsider": "interceptor"}
# A few clues hold a comma. Many more such rows point to another separator.
_MOST_LONE = 0.05


class Item(Struct, frozen=True, gc=False):
    """One clue, at `position` in the view numbered `view`. A `lone` clue's turn is unknown, so its view repeats it."""

    id: str
    view: int
    position: int
    label: int | None
    game: Hashable
    topic: str
    lone: bool = False
    recorded: int | None = None
    line: int = 0


class Exam(Struct):
    """A task's questions. `topic` says what, beside a game, its questions can share."""

    task: Task
    lang: str
    topic: str
    views: list[GuessView] = []
    questions: list[Item] = []
    recorded_by: set[str] = set()
    skipped: list[tuple[int, str]] = []

    @property
    def labelled(self) -> bool:
        return self.questions[0].label is not None


def read_exams(
    path: Path, split: str, task: Task | None, lang: str | None, encoding: str, invalid: InvalidRows
) -> list[Exam]:
    """An exam for each task that the file or folder holds."""
    if not is_dogwhistle(path):
        exams = _from_records(stream_games(path, split, encoding, invalid), [task] if task else TASKS, lang)
        if not exams:
            raise invalid.nothing_read(path, f"{task or 'guessing'} turns")
        return exams
    files = find_sheets(path, split, task).items() if path.is_dir() else [(task, path)]
    return [_from_sheet(read_sheet(file, each, encoding, invalid), lang) for each, file in files]


def _language(asked: str | None, found: str) -> str:
    if asked and check_lang(asked) != found:
        warnings.warn(f"the file is mostly in {found}, and is being read as {asked}", stacklevel=2)
    return asked or found


def _from_sheet(sheet: Sheet, lang: str | None) -> Exam:
    insider = sheet.task == "insider"
    exam = Exam(sheet.task, _language(lang, sheet.lang), "keyword" if insider else "clue")
    games = {} if insider else _games_of_histories(sheet.rows)
    numbers: dict[Hashable, int] = {}
    for row in sheet.rows:
        whole = row.clues
        clues = whole or (row.clue,) * CODE_LENGTH
        number = numbers.setdefault((row.options, clues, whole is None), len(numbers))
        if number == len(exam.views):
            exam.views.append(_view(exam, row.options, clues))
        game = row.options if insider else games[row.options]
        topic = row.options[row.label or 0][0] if insider else row.clue
        position, lone = clues.index(row.clue), whole is None
        exam.questions.append(Item(row.id, number, position, row.label, game, topic, lone, line=row.line))
    exam.skipped = sheet.skipped
    alone = [question for question in exam.questions if question.lone]
    if len(alone) > _MOST_LONE * len(exam.questions):
        warnings.warn(
            f"{sheet.path}, line {alone[0].line}: column 3 is not three clues between commas, with column 4's among "
            f"them; {len(alone):,} such rows are scored alone, also under 'jointly'",
            stacklevel=2,
        )
    return exam


def _view(exam: Exam, options: History, clues: tuple[str, ...]) -> GuessView:
    if exam.task == "insider":
        return DecoderView(lang=exam.lang, keywords=tuple([option[0] for option in options]), clues=clues)
    rounds = -(-sum(map(len, options)) // CODE_LENGTH)
    return InterceptorView(lang=exam.lang, team="blue", round=rounds, history=options, clues=clues)


def _games_of_histories(rows: list[Row]) -> dict[History, Hashable]:
    """Outsider rows name no game, but a turn's history and clues add up to the next turn's history."""

    def pooled(*texts: Iterable[str]) -> str:
        # Characters, so that neither the order of a history nor the parting of a phrase matters.
        return "".join(sorted(filter(str.isalnum, "".join(chain(*texts)))))

    own = {options: pooled(*options) for options in {row.options for row in rows}}
    turns = {(row.options, row.context) for row in rows}
    links = sorted((own[options], pooled(*options, [context])) for options, context in turns)
    first: dict[Hashable, Hashable] = {}
    for before, after in sorted(links, key=lambda link: len(link[0])):
        first.setdefault(after, first.setdefault(before, before))
    return {options: first[key] for options, key in own.items()}


def _from_records(records: Iterable[Record], tasks: Iterable[Task], lang: str | None) -> list[Exam]:
    exams: dict[Task, Exam] = {}
    for number, record in enumerate(records):
        for task in tasks:
            role = ROLE_OF[task]
            for view, turn in record.views(role):
                exam = exams.get(task) or exams.setdefault(task, Exam(task, _language(lang, record.lang), "keyword"))
                keywords = record.keywords_of(turn.team)
                guess = (turn.decode if task == "insider" else turn.intercept) or (-1,) * len(turn.code)
                if record.guesses_recorded:
                    team = turn.team if task == "insider" else OPPONENT[turn.team]
                    exam.recorded_by.add(record.match.entrant(team).spec(role) if record.match else "recorded players")
                for position, slot in enumerate(turn.code):
                    exam.questions.append(
                        Item(
                            id=f"{number}.{turn.round}.{turn.team}.{position}",
                            view=len(exam.views),
                            position=position,
                            label=slot,
                            # By keywords, since games on the same deal are not independent.
                            game=record.keywords,
                            topic=keywords[slot],
                            recorded=guess[position] if record.guesses_recorded else None,
                        )
                    )
                exam.views.append(cast(GuessView, replace(view, lang=exam.lang) if lang else view))
    return [exams[task] for task in tasks if task in exams]
