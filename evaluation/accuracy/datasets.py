"""DogWhistle's rows and recorded turns as labelled examples. The agent is given the views, which hold no label."""

import warnings
from collections.abc import Hashable, Iterable
from itertools import chain
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from dwenv.replays.dogwhistle import TASKS, DataFile, Row, Task, find_data_files, read_data_file
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.reading import is_dogwhistle, stream_games
from dwenv.rules.board import History
from dwenv.rules.records import Record
from dwenv.rules.sets import CODE_LENGTH, OPPONENT, Role
from dwenv.rules.views import DecoderView, GuessView, InterceptorView
from dwenv.words import check_lang

ROLE_OF: dict[Task, Role] = {"insider": "decoder", "outsider": "interceptor"}
# A few clues hold a comma. If many rows cannot be split, the file probably uses another separator.
_MAX_SHARE_WITHOUT_TURN = 0.05


class Example(Struct, frozen=True, gc=False):
    """One clue, at `position` in the view numbered `view`.

    `game` and `topic` are its clusters, for intervals. `recorded` is the slot that the file's own player guessed.
    A clue `without_turn` has a view that repeats it, since the other clues of its turn are unknown.
    """

    id: str
    view: int
    position: int
    label: int | None
    game: Hashable
    topic: str
    without_turn: bool = False
    recorded: int | None = None
    line: int = 0


class Dataset(Struct):
    """One task's examples. `topic` names what their topics are: keywords, or else clues."""

    task: Task
    lang: str
    topic: str
    views: list[GuessView] = []
    examples: list[Example] = []
    recorded_by: set[str] = set()
    skipped: list[tuple[int, str]] = []

    @property
    def labelled(self) -> bool:
        return self.examples[0].label is not None


def read_datasets(
    path: Path, split: str, task: Task | None, lang: str | None, encoding: str, invalid: InvalidRows
) -> list[Dataset]:
    """A dataset for each task that the file or folder holds."""
    if not is_dogwhistle(path):
        datasets = _from_records(stream_games(path, split, encoding, invalid), [task] if task else TASKS, lang)
        if not datasets:
            raise invalid.nothing_read(path, f"{task or 'guessing'} turns")
        return datasets
    files = find_data_files(path, split, task).items() if path.is_dir() else [(task, path)]
    return [_from_data_file(read_data_file(file, each, encoding, invalid), lang) for each, file in files]


def _language(asked: str | None, found: str) -> str:
    if asked and check_lang(asked) != found:
        warnings.warn(f"the file is mostly in {found}, and is being read as {asked}", stacklevel=2)
    return asked or found


def _from_data_file(data: DataFile, lang: str | None) -> Dataset:
    insider = data.task == "insider"
    dataset = Dataset(data.task, _language(lang, data.lang), "keyword" if insider else "clue")
    games = {} if insider else _games_of_histories(data.rows)
    numbers: dict[Hashable, int] = {}
    for row in data.rows:
        whole = row.clues
        clues = whole or (row.clue,) * CODE_LENGTH
        number = numbers.setdefault((row.options, clues, whole is None), len(numbers))
        if number == len(dataset.views):
            dataset.views.append(_view(dataset, row.options, clues))
        game = row.options if insider else games[row.options]
        topic = row.options[row.label or 0][0] if insider else row.clue
        position, without_turn = clues.index(row.clue), whole is None
        dataset.examples.append(Example(row.id, number, position, row.label, game, topic, without_turn, line=row.line))
    dataset.skipped = data.skipped
    alone = [example for example in dataset.examples if example.without_turn]
    if len(alone) > _MAX_SHARE_WITHOUT_TURN * len(dataset.examples):
        warnings.warn(
            f"{data.path}, line {alone[0].line}: column 3 is not three clues between commas, with column 4's among "
            f"them; {len(alone):,} such rows are scored alone, also under 'jointly'",
            stacklevel=2,
        )
    return dataset


def _view(dataset: Dataset, options: History, clues: tuple[str, ...]) -> GuessView:
    if dataset.task == "insider":
        return DecoderView(lang=dataset.lang, keywords=tuple([option[0] for option in options]), clues=clues)
    rounds = -(-sum(map(len, options)) // CODE_LENGTH)
    return InterceptorView(lang=dataset.lang, team="blue", round=rounds, history=options, clues=clues)


def _games_of_histories(rows: list[Row]) -> dict[History, Hashable]:
    """Outsider rows name no game, but a turn's history and clues add up to the next turn's history."""

    def characters(*texts: Iterable[str]) -> str:
        # Characters, so that neither the order of a history nor the splitting of a phrase matters.
        return "".join(sorted(filter(str.isalnum, "".join(chain(*texts)))))

    own = {options: characters(*options) for options in {row.options for row in rows}}
    turns = {(row.options, row.context) for row in rows}
    links = sorted((own[options], characters(*options, [context])) for options, context in turns)
    first: dict[Hashable, Hashable] = {}
    for before, after in sorted(links, key=lambda link: len(link[0])):
        first.setdefault(after, first.setdefault(before, before))
    return {options: first[key] for options, key in own.items()}


def _from_records(records: Iterable[Record], tasks: Iterable[Task], lang: str | None) -> list[Dataset]:
    """The outsider task has each turn that the rules let an opponent intercept, even a first one under `meta`."""
    datasets: dict[Task, Dataset] = {}
    for number, record in enumerate(records):
        for task in tasks:
            role = ROLE_OF[task]
            for view, turn in record.views(role):
                dataset = datasets.get(task) or datasets.setdefault(
                    task, Dataset(task, _language(lang, record.lang), "keyword")
                )
                keywords = record.keywords_of(turn.team)
                guess = (turn.decode if task == "insider" else turn.intercept) or (-1,) * len(turn.code)
                if record.guesses_recorded:
                    team = turn.team if task == "insider" else OPPONENT[turn.team]
                    dataset.recorded_by.add(
                        record.match.entrant(team).spec(role) if record.match else "recorded players"
                    )
                for position, slot in enumerate(turn.code):
                    dataset.examples.append(
                        Example(
                            id=f"{number}.{turn.round}.{turn.team}.{position}",
                            view=len(dataset.views),
                            position=position,
                            label=slot,
                            # By keywords, since games on the same deal are not independent.
                            game=record.keywords,
                            topic=keywords[slot],
                            recorded=guess[position] if record.guesses_recorded else None,
                        )
                    )
                dataset.views.append(cast(GuessView, replace(view, lang=dataset.lang) if lang else view))
    return [datasets[task] for task in tasks if task in datasets]
