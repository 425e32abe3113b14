"""The crackers that ship. They learn from many kinds of speaker, so that they need no study, or only a short one."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace
from numpy.random import Generator

from dwenv.agents.listeners.cracker.files import load_cracker, save_cracker
from dwenv.agents.listeners.cracker.listener import Cracker, CrackerConfig, Evidence
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.knowledge import Source
from dwenv.agents.listeners.network import WEIGHTS
from dwenv.evaluation.runs.runner import Run
from dwenv.replays.sample import written_games
from dwenv.rules.records import Record
from dwenv.training.cracker.fitting import Fold, Recipe, fit_networks, new_cracker
from dwenv.training.revealed import RevealedTurns
from dwenv.words import Deck, bundled_deck, bundled_vocabulary
from dwenv.words.written_clues import split_clues

_SPEAKERS = {
    "embedding": 250,
    "embedding,vectors=corpus": 150,
    "pragmatic": 250,
    "broad": 900,
    "broad,secrecy=0.3": 300,
    "broad,secrecy=3": 600,
}
# These also play with keywords that are in no deck, so that a cracker learns when not to trust its posterior.
_FOREIGN_SPEAKERS = {"embedding": 200, "embedding,vectors=corpus": 100, "pragmatic": 100}
# Once `expert`'s speaker is trained, the crackers that are meant to beat it learn from these games too.
_LATER_SPEAKERS = {"expert": 9000, "pragmatic": 2500, "embedding": 600}
_WRITTEN_GAMES, _SIGNAL_GAMES, _REMEMBERED_GAMES = 1500, 200, 100
_RECIPE = Recipe(pairs=12_000_000, likelihood_steps=2000, epochs=12)


class Design(NamedTuple):
    """`widths` are those of the network for cells, after its inputs."""

    source: Source
    evidence: tuple[Evidence, ...]
    has_adviser: bool = False
    kinds: int = 3
    widths: tuple[int, ...] = (48, 16)


_EVERYTHING: tuple[Evidence, ...] = ("deck", "vectors", "spelling", "eavesdropper")
# `expert`'s interceptor is light, so that it is fast. The crackers that are made after it have it as their adviser.
BEFORE_SPEAKER = {
    "expert-cracker": Design("public", ("deck", "vectors", "eavesdropper"), kinds=1, widths=(24, 4)),
    "public-cracker": Design("public", _EVERYTHING, has_adviser=True),
}
INTERCEPTOR = {
    "expert-cracker": Design("public", ("deck", "vectors", "eavesdropper", "attributes"), kinds=1, widths=(48, 6))
}
ATTACKERS = {
    "reserved-cracker": Design("all", _EVERYTHING, has_adviser=True, widths=(80, 48, 24)),
    "reserved-cracker-no-deck": Design("all", ("vectors", "spelling")),
    "spelling-cracker": Design("public", ("spelling",)),
}


def make_crackers(designs: Mapping[str, Design], lang: str, rng: Generator, *, with_expert: bool) -> None:
    """A part of each speaker's games is learned with a memory of some others. The crackers are saved with none."""
    folds = []
    for turns, deals in chain(
        map(RevealedTurns.of, _games_by_speaker(lang, rng)), _later_games(lang, rng) if with_expert else ()
    ):
        is_remembered, has_memory = deals < _REMEMBERED_GAMES, deals % 3 == 0
        folds.append(Fold(turns[is_remembered | ~has_memory], Memory.empty()))
        if len(later := turns[~is_remembered & has_memory]):
            folds.append(Fold(later, Memory.of(turns[is_remembered])))
    for name, (source, evidence, has_adviser, kinds, widths) in designs.items():
        config = CrackerConfig(lang=lang, source=source, evidence=evidence, has_adviser=has_adviser)
        adviser = load_cracker(WEIGHTS / lang / "expert-cracker") if has_adviser else None
        start = new_cracker(Cracker(config, {}, Memory.empty(), adviser), folds[0].turns, rng, widths, kinds)
        save_cracker(start.copy_with(fit_networks(start, folds, rng, _RECIPE), Memory.empty()), WEIGHTS / lang / name)


def _games_by_speaker(lang: str, rng: Generator) -> Iterator[list[Record]]:
    foreign = Deck([word for word in bundled_vocabulary(lang, 6000)[3000::3] if word not in bundled_deck(lang)])
    for deck, speakers in ((None, _SPEAKERS), (foreign, _FOREIGN_SPEAKERS)):
        for spec, deals in speakers.items():
            yield _played(spec, deals, lang, deck, rng)

    def written(games: int, clue_for: Callable[[int, str, str | None], str]) -> list[Record]:
        """On the `dev` keywords, since the tuned table has learned the others' clues and would be trusted too far."""
        return [_rewritten(game, clue_for) for game in written_games(split_clues(lang, "dev"), lang, games, rng)]

    signals = [*bundled_vocabulary(lang, 100), *map(str, range(100))]
    # People now and then repeat a clue. Then come a fixed signal for each slot, and a slot told by spelling.
    yield written(_WRITTEN_GAMES, lambda slot, clue, last: last if last and rng.random() < 0.03 else clue)
    yield written(_SIGNAL_GAMES, lambda slot, clue, last: last or str(rng.choice(signals)))
    yield written(2 * _SIGNAL_GAMES, lambda slot, clue, last: (clue * 6)[: 2 + slot])
    yield written(2 * _SIGNAL_GAMES, lambda slot, clue, last: f"{slot}{clue}"[:: int(rng.choice([1, -1]))])


def _later_games(lang: str, rng: Generator) -> Iterator[RevealedTurns]:
    """More agents' games, and written clues for keywords that the deck lacks, as in people's recorded games."""
    for spec, deals in _LATER_SPEAKERS.items():
        yield RevealedTurns.of(_played(spec, deals, lang, None, rng))
    clues = split_clues(lang, "dev")
    others = Deck([keyword for keyword in bundled_deck(lang) if keyword not in clues])
    yield RevealedTurns.of(written_games(clues, lang, 2 * _WRITTEN_GAMES, rng), others)


def _played(spec: str, deals: int, lang: str, deck: Deck | None, rng: Generator) -> list[Record]:
    options = {"deals": deals, "seed": int(rng.integers(2**62)), "rules": "dogwhistle,players=3"}
    return Run.of_one_team("training", spec, "broad", "embedding", lang=lang, deck=deck, **options).in_order()


def _rewritten(game: Record, clue_for: Callable[[int, str, str | None], str]) -> Record:
    """`clue_for` is given the slot, the clue, and the slot's last clue."""
    last, turns = dict[int, str](), []
    for turn in game.turns:
        last |= {
            slot: clue_for(slot, clue, last.get(slot)) for slot, clue in zip(turn.code, turn.clues or (), strict=True)
        }
        turns.append(replace(turn, clues=tuple(last[slot] for slot in turn.code)))
    return replace(game, turns=tuple(turns))
