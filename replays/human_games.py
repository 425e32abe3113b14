"""The English games that Lupu, Willi and Foerster (2025) recorded people playing."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dwenv.errors import DwenvError
from dwenv.files.text import PathLike, read_text
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.records import record_fault
from dwenv.rules.board import Turn
from dwenv.rules.outcomes import decide_outcome
from dwenv.rules.records import RECORD_VERSION, Entrant, Match, Record
from dwenv.rules.sets import RULE_SETS, Code
from dwenv.words import lang_of
from dwenv.words.spelling import fold

_MAX_MEGABYTES = 512
_RULES = RULE_SETS["meta"]
_PEOPLE = Entrant("people", "people", "people", "people")
# The file does not say who intercepted. In the published games it was Llama-3.1-70B-Instruct.
_INTERCEPTOR = Entrant(*["the recorded interceptor"] * 4)


class _Turn(Struct):
    keywords: tuple[str, ...]
    turn: int
    code: str
    hints: tuple[str, ...]
    guess_bob: tuple[int, ...]
    guess_eve: tuple[int, ...]


class _Game(Struct):
    summarized_history: list[_Turn]


def read_human_games(path: PathLike, encoding: str, invalid: InvalidRows) -> Iterator[Record]:
    text = read_text(path, max_megabytes=_MAX_MEGABYTES, encoding=encoding)
    try:
        games = msgspec.json.decode(text, type=list[msgspec.Raw])
    except msgspec.ValidationError:
        games = []
    except (msgspec.DecodeError, RecursionError) as error:
        is_records = text.startswith('{"version"')
        advice = "; if it has one of dwenv's records on each line, end its name in .jsonl" if is_records else ""
        raise DwenvError(f"{path}: not valid JSON: {error}{advice}") from None
    if not any(b"summarized_history" in bytes(game) for game in games):
        raise DwenvError(
            f"{path}: is JSON of another shape than the human games, a list with a summarized_history each"
        )
    for number, game in enumerate(games):
        try:
            yield _to_record(msgspec.json.decode(game, type=_Game).summarized_history, number)
        except (msgspec.DecodeError, DwenvError) as error:
            invalid.report(f"{path}, game {number}", str(error))


def _to_record(history: list[_Turn], number: int) -> Record:
    if len({tuple(map(fold, turn.keywords)) for turn in history}) != 1:
        raise DwenvError("a game needs at least one turn, and the same keywords in each")
    if not all(turn.code.isdecimal() for turn in history):
        raise DwenvError('a code is three digits, such as "421"')
    turns = tuple(
        Turn(t.turn, "red", _slots(t.code), t.hints, _slots(t.guess_bob), _slots(t.guess_eve), interceptable=True)
        for t in history
    )
    keywords = history[0].keywords
    record = Record(
        version=RECORD_VERSION,
        rules=_RULES.name,
        lang=lang_of(keywords),
        keywords=(keywords,),
        turns=turns,
        match=Match(_PEOPLE, _INTERCEPTOR, number, number),
    )
    if cause := record_fault(record):
        raise DwenvError(cause)
    for _, _, board in record.rounds():
        if outcome := decide_outcome(_RULES, *board.tokens, board.round):
            return replace(record, outcome=outcome, play_out=board.round < len(turns))
    return record


def _slots(counted_from_one: str | tuple[int, ...]) -> Code:
    return tuple(int(slot) - 1 for slot in counted_from_one)
