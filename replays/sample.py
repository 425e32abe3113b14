"""`sample`: a small dataset in DogWhistle's layout, dealt from the model-written clues when it is first asked for."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from numpy.random import Generator

from dwenv.errors import DwenvError
from dwenv.files.folders import cache_folder
from dwenv.files.formats import short_checksum
from dwenv.files.text import PathLike, replacing
from dwenv.rules.board import Board, Turn
from dwenv.rules.clues import clue_fault
from dwenv.rules.records import RECORD_VERSION, Record
from dwenv.rules.sets import RULE_SETS, Words
from dwenv.seeds import hashed_rng
from dwenv.words import LANGUAGES, check_lang
from dwenv.words.written_clues import split_clues, written_clues

GAMES = {"train": 1500, "dev": 200, "test": 400}
_ROUNDS = 4
_RULES = RULE_SETS["dogwhistle"]
# Raise it when the dealing changes, so that cached files are made again.
_VERSION = 1


def is_sample(path: PathLike) -> bool:
    """Whether the path names the bundled sample. A `sample` of the user's own comes first."""
    return Path(path).parts[:1] == ("sample",) and not Path("sample").exists()


def find_data(path: PathLike, lang: str | None = None) -> Path:
    """The path itself, or the bundled data for `sample`, `sample/en` or a file in them."""
    path = Path(path)
    if not is_sample(path):
        return path
    named = path.parts[1:2] and path.parts[1] in LANGUAGES
    folder = _sample_folder(path.parts[1] if named else check_lang(lang or "zh"))
    if not (found := folder.joinpath(*path.parts[2 if named else 1 :])).exists():
        samples = " and ".join(f"sample/{each}" for each in LANGUAGES)
        raise DwenvError(f"{path}: no such file or folder; the samples are {samples}")
    return found


def written_games(clues: Mapping[str, Words], lang: str, games: int, rng: Generator) -> Iterator[Record]:
    """One team's side of each game, with these keywords and clues. Each keyword's least used clues come first."""
    keywords, uses = list(clues), Counter[tuple[str, str]]()
    for _ in range(games):
        dealt = tuple(keywords[at] for at in rng.choice(len(keywords), _RULES.slots, replace=False))
        given: list[str] = []
        turns = []
        for round in range(_ROUNDS):
            code = _RULES.codes[rng.integers(len(_RULES.codes))]
            for keyword in (dealt[slot] for slot in code):
                shuffled = [clues[keyword][at] for at in rng.permutation(len(clues[keyword]))]
                legal = [clue for clue in shuffled if clue not in given and not clue_fault(clue, dealt, _RULES)]
                given.append(min(legal, key=lambda clue: uses[keyword, clue]))
                uses[keyword, given[-1]] += 1
            turns.append(Turn(round, "red", code, tuple(given[-len(code) :]), None, None, interceptable=round > 0))
        yield Record(
            version=RECORD_VERSION,
            rules=_RULES.name,
            lang=lang,
            keywords=(dealt,),
            turns=tuple(turns),
            guesses_recorded=False,
        )


def sample_games(lang: str, split: str) -> Iterator[Record]:
    return written_games(split_clues(lang, split), lang, GAMES[split], hashed_rng("sample", lang, split))


def _sample_folder(lang: str) -> Path:
    folder = cache_folder() / f"sample-{_VERSION}-{short_checksum(repr(written_clues(lang)).encode())}" / lang
    for split in GAMES:
        files = {task: folder / task / f"{split}.tsv" for task in ("insider", "outsider")}
        games = [] if all(map(Path.exists, files.values())) else list(sample_games(lang, split))
        for task, file in files.items() if games else ():
            rows = (
                row for game in games for board, [turn], _ in game.rounds() for row in _rows(task, game, board, turn)
            )
            with replacing(file) as scratch:
                scratch.write_text("".join(f"{at}\t{row}\n" for at, row in enumerate(rows)), "utf-8")
    return folder


def _rows(task: str, game: Record, board: Board, turn: Turn) -> Iterator[str]:
    options = game.keywords[0] if task == "insider" else map("|".join, board.histories[0])
    known = f"{','.join(options)}\t{','.join(turn.clues or ())}"
    if task == "insider" or turn.interceptable:
        yield from (f"{known}\t{clue}\t{slot}" for slot, clue in zip(turn.code, turn.clues or (), strict=True))
