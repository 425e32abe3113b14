"""Games from any file that dwenv can read."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays import dogwhistle
from dwenv.replays.human_games import read_human_games
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.records import GAMES_FILE, RECORD_SUFFIXES, read_records
from dwenv.replays.sample import find_data
from dwenv.rules.records import Record

BENCHMARK_FILE = "benchmark.json"


@checked
def read_games(
    path: PathLike, *, split: str = "dev", encoding: str = "utf-8", skip_invalid: bool = False
) -> Iterator[Record]:
    """The games in a run's or a benchmark's folder, a `.jsonl` of records, the human games, or DogWhistle's data."""
    return stream_games(find_data(path), split, encoding, InvalidRows(skip_invalid))


def is_benchmark(path: Path) -> bool:
    return (path / BENCHMARK_FILE).is_file()


def is_dogwhistle(path: Path) -> bool:
    if not path.exists():
        raise DwenvError(f"{path}: no such file or folder")
    if path.is_dir():
        return not ((path / GAMES_FILE).exists() or is_benchmark(path))
    return path.suffix.lower() not in (".json", *RECORD_SUFFIXES)


def stream_games(path: Path, split: str, encoding: str, invalid: InvalidRows) -> Iterator[Record]:
    if is_dogwhistle(path):
        file = dogwhistle.find_data_files(path, split, "insider")["insider"] if path.is_dir() else path
        games = dogwhistle.to_records(dogwhistle.read_data_file(file, None, encoding, invalid), invalid)
    elif is_benchmark(path):
        if of_version_1 := sorted(path.glob("entrants/*/trial.jsonl")):
            warnings.warn(f"{path}: is of the withdrawn version 1, whose games lack the scored guesses", stacklevel=1)
        trials = of_version_1 or sorted(path.glob(f"entrants/*/trial/{GAMES_FILE}"))
        games = (game for file in trials for game in read_records(file, invalid))
    elif path.is_dir():
        games = read_records(path / GAMES_FILE, invalid, torn_end=True)
    elif path.suffix.lower() in RECORD_SUFFIXES:
        games = read_records(path, invalid)
    else:
        games = read_human_games(path, encoding, invalid)
    first = next(games, None)
    if first is None:
        raise invalid.nothing_read(path, "games")
    yield first
    yield from games
