"""DogWhistle's files (Xu et al. 2021): a row for each clue, tab-separated."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dwenv.errors import DwenvError
from dwenv.files.delimited import find_delimiter, split_lines, split_rows
from dwenv.files.text import PathLike, read_text
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.records import MAX_TURNS
from dwenv.rules.board import History, Turn
from dwenv.rules.records import RECORD_VERSION, Record
from dwenv.rules.sets import CODE_LENGTH, CODES, SLOTS, Words
from dwenv.words import lang_of

Task = Literal["insider", "outsider"]
TASKS: tuple[Task, Task] = ("insider", "outsider")

_MAX_MEGABYTES = 256
_MAX_HEADING_ROWS = 5
_COLUMNS = 5
_BROKEN_TURN = "a turn needs three rows, with distinct labels, whose clues make up column 3"
_LABELS = {form.format(slot): slot for slot in range(SLOTS) for form in ("{}", "{}.0", "{}.00")}
# The published comma comes first, so that a full-width one inside a clue splits nothing.
_COMMAS = [re.compile(each) for each in (",", "，", "[,，]")]
# Nobody has published which of these joins a history, so each of them splits one.
_HISTORY_SEPARATOR = re.compile(r"[\s|/;、]+")


class Row(Struct, frozen=True, gc=False):
    """One clue. `options` has each slot's keyword, or its past clues. `context` is the turn's clues, as written."""

    id: str
    line: int
    options: History
    context: str
    clue: str
    label: int | None

    @property
    def clues(self) -> Words | None:
        """The turn's three clues, if the context splits into three that include this row's."""
        for comma in _COMMAS:
            clues = tuple([clue.strip() for clue in comma.split(self.context)])
            if len(clues) == CODE_LENGTH and self.clue in clues:
                return clues
        return None


class DataFile(Struct, frozen=True):
    """A file's rows. Either all have a label, or none has. `skipped` has the line and id of each bad row."""

    path: Path
    task: Task
    lang: str
    rows: list[Row]
    skipped: list[tuple[int, str]]

    @property
    def labelled(self) -> bool:
        return self.rows[0].label is not None


def check_task(task: str) -> Task:
    for known in TASKS:
        if task.lower() == known:
            return known
    raise DwenvError(f"unknown task {task!r}; choose insider or outsider")


def find_data_files(folder: Path, split: str, task: Task | None = None) -> dict[Task, Path]:
    """The split's file for each task, in a DogWhistle folder or in one of its two subfolders."""
    files = sorted(file for pattern in ("*", "*/*") for file in folder.resolve().glob(pattern))
    named = [file for file in files if file.name.lower() == f"{split.lower()}.tsv"]
    wanted = [task] if task else TASKS
    found = {each: file for each in wanted for file in named if file.parent.name.lower() == each}
    if not found:
        splits = sorted({file.stem for file in files if file.suffix == ".tsv" and file.parent.name.lower() in wanted})
        offer = f"; its splits are {', '.join(splits)}" if splits else ""
        raise DwenvError(f"{folder}: holds no {' or '.join(f'{each}/{split}.tsv' for each in wanted)}{offer}")
    return {each: folder / file.relative_to(folder.resolve()) for each, file in found.items()}


def read_data_file(
    path: PathLike, task: Task | None = None, encoding: str = "utf-8", invalid: InvalidRows | None = None
) -> DataFile:
    """Read one file. The task, if not given, is inferred from the file's path or else from its second column."""
    path, invalid = Path(path), invalid or InvalidRows()
    skipped = []

    def reject(line: int, row_id: str, cause: str) -> None:
        invalid.report(f"{path}, line {line}", cause)
        skipped.append((line, row_id))

    lines = split_lines(path, read_text(path, max_megabytes=_MAX_MEGABYTES, encoding=encoding))
    table = list(_cells(lines, reject))
    task = task or _task_of(path, [cells[1] for _, cells in table])
    labels = {cells[-1] for _, cells in table}
    # A turn's three labels differ, so one value throughout can only be a placeholder.
    unlabelled = len(labels) == 1 and (len(table) >= CODE_LENGTH or not labels & _LABELS.keys())
    parsed: dict[str, History] = {}
    rows = []
    for line, (row_id, joined, context, clue, label) in table:
        if joined not in parsed:
            parsed[joined] = tuple([_option(cell.strip(), task) for cell in _options(joined)])
        if task == "insider" and not all(parsed[joined]):
            reject(line, row_id, "a keyword is empty (for clue histories, pass --task outsider)")
        elif not unlabelled and label not in _LABELS:
            reject(line, row_id, f"the label is {label[:20]!r}, not 0, 1, 2 or 3")
        else:
            rows.append(Row(row_id, line, parsed[joined], context, clue, None if unlabelled else _LABELS[label]))
    if not rows:
        raise invalid.nothing_read(path, "rows")
    return DataFile(path, task, lang_of(row.clue for row in rows), rows, skipped)


def to_records(data: DataFile, invalid: InvalidRows) -> Iterator[Record]:
    """One team's side of a game for each set of four keywords, with its turns in file order."""
    if data.task != "insider" or not data.labelled:
        raise DwenvError(f"{data.path}: games are rebuilt from keywords and labels, so give a labelled insider file")
    games: dict[History, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in data.rows:
        games[row.options][row.context].append(row)
    for options, by_context in games.items():
        turns: list[Turn] = []
        triples = [rows[at : at + CODE_LENGTH] for rows in by_context.values() for at in range(0, len(rows), 3)]
        for rows in sorted(triples, key=lambda rows: rows[0].line):
            turn = _turn(rows, len(turns))
            if turn and len(turns) < MAX_TURNS:
                turns.append(turn)
            else:
                cause = f"a game of over {MAX_TURNS} turns" if turn else _BROKEN_TURN
                invalid.report(f"{data.path}, line {rows[0].line}", cause)
        if turns:
            yield Record(
                version=RECORD_VERSION,
                rules="dogwhistle",
                lang=data.lang,
                keywords=(tuple(option[0] for option in options),),
                turns=tuple(turns),
                guesses_recorded=False,
            )


def _turn(rows: list[Row], round: int) -> Turn | None:
    """The rows in the order that spells their context, which also copes with commas inside clues."""
    context = _normalised(rows[0].context)
    for ordered in permutations(rows):
        clues, code = tuple(row.clue for row in ordered), tuple(row.label or 0 for row in ordered)
        if code in CODES and _normalised(",".join(clues)) == context:
            return Turn(round, "red", code, clues, None, None, interceptable=round > 0)
    return None


def _normalised(context: str) -> str:
    return "".join(context.replace("，", ",").split())


def _options(joined: str) -> list[str]:
    """The cell's four parts, if any kind of comma splits it into four."""
    return next((cells for comma in _COMMAS if len(cells := comma.split(joined)) == SLOTS), joined.split(","))


def _option(cell: str, task: Task) -> Words:
    return tuple(filter(None, _HISTORY_SEPARATOR.split(cell) if task == "outsider" else [cell]))


def _task_of(path: Path, options: list[str]) -> Task:
    for name in (path.name, path.resolve().parent.name):
        named = [task for task in TASKS if task in name.lower()]
        if len(named) == 1:
            return named[0]
    # From the third round on, some slot has two clues; in the second, one has none.
    cells = ([cell.strip() for cell in _options(joined)] for joined in options)
    histories = sum(any(not cell or _HISTORY_SEPARATOR.search(cell) for cell in row) for row in cells)
    return "outsider" if 2 * histories > len(options) else "insider"


def _cells(lines: list[str], reject: Callable[[int, str, str], None]) -> Iterator[tuple[int, list[str]]]:
    """Each well-formed row's line and five cells."""
    headings = _MAX_HEADING_ROWS
    for line, cells in split_rows(lines, find_delimiter(lines), columns=_COLUMNS):
        if (cause := _row_fault(cells)) is None:
            headings = 0
            yield line, [*cells, "", ""][:_COLUMNS]
        elif headings and _is_heading(cells):
            headings -= 1
        else:
            reject(line, cells[0], cause)


def _row_fault(cells: list[str]) -> str | None:
    # The label may be missing, and the clue empty.
    if not _COLUMNS - 2 <= len(cells) <= _COLUMNS:
        return f"expected {_COLUMNS} tab-separated columns, found {len(cells)}"
    if (found := len(_options(cells[1]))) != SLOTS:
        return f"expected four keywords or histories between commas in column 2, found {found}"
    return None


def _is_heading(cells: list[str]) -> bool:
    return not cells[0][:1].isdigit() and all(len(_COMMAS[-1].findall(cell)) < CODE_LENGTH - 1 for cell in cells)
