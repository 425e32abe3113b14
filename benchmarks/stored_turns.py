"""How the games behind the benchmark's `reads` and `cracks` were made. Other games would make another version.

python benchmarks/stored_turns.py FOLDER
"""

import sys
from pathlib import Path

from msgspec.structs import replace

from dwenv.evaluation.benchmarking.protocol import stored_turns
from dwenv.evaluation.runs.runner import Run
from dwenv.replays import write_records
from dwenv.replays.sample import written_games
from dwenv.seeds import hashed_rng
from dwenv.words.written_clues import deck_splits, split_clues

ENCODERS = ("embedding", "pragmatic", "broad")
GAMES = 80


def games(lang):
    """Four rounds of one team, without the guesses. Two in five have model-written clues. The kinds take turns."""
    options = {"lang": lang, "deck": deck_splits(lang)["test"], "deals": GAMES, "rules": "dogwhistle,players=3"}
    runs = [
        Run.of_one_team("benchmark", spec, "embedding", "embedding", seed=seed, stop_after=4, **options).in_order()
        for seed, spec in enumerate(ENCODERS, 100)
    ]
    written = written_games(split_clues(lang, "test"), lang, 2 * GAMES, hashed_rng("stored", lang))
    for group in zip(*runs, written, written, strict=True):
        for game in group:
            turns = tuple(replace(turn, decode=None, intercept=None) for turn in game.turns)
            yield replace(game, rules="dogwhistle", turns=turns, outcome=None, guesses_recorded=False, match=None)


if __name__ == "__main__":
    for lang in ("zh", "en"):
        write_records(Path(sys.argv[1], stored_turns(lang).name), games(lang))
