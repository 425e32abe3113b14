"""How the games behind the benchmark's `reads` and `cracks` were made. Version 1's files must never change.

python benchmarks/stored_turns.py FOLDER
"""

import sys
from pathlib import Path

from msgspec.structs import replace

from dwenv.agents import make_agent
from dwenv.evaluation.benchmarking import protocol
from dwenv.evaluation.benchmarking.speeches import Speeches
from dwenv.replays import write_records
from dwenv.replays.sample import written_games
from dwenv.rules import RULE_SETS
from dwenv.rules.records import Entrant, Match
from dwenv.rules.seeds import hashed_rng
from dwenv.words.written_clues import deck_splits, split_clues

ENCODERS = ("embedding", "embedding,vectors=corpus", "pragmatic")
GAMES = 80


def games(lang):
    """One team's side of each, without the guesses. Two in five have model-written clues."""
    for seed, spec in enumerate(ENCODERS, 100):
        cast, deck = Entrant(spec, spec, "embedding", "embedding"), deck_splits(lang)["test"]
        speeches = Speeches(make_agent(spec, lang), cast, RULE_SETS[protocol.RULES], lang, deck, seed, protocol.ROUNDS)
        for game in speeches.play(GAMES, None, None, lambda count: None):
            turns = tuple(replace(turn, decode=None, intercept=None) for turn in game.turns[::2])
            yield replace(game, keywords=game.keywords[:1], turns=turns, outcome=None, guesses_recorded=False)
    written = Entrant(*["model-written clues"] * 4)
    for game in written_games(split_clues(lang, "test"), lang, 2 * GAMES, hashed_rng("stored", lang)):
        yield replace(game, match=Match(written, written))


if __name__ == "__main__":
    for lang in ("zh", "en"):
        write_records(Path(sys.argv[1], protocol.stored_turns(lang).name), games(lang))
