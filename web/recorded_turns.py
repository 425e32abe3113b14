"""Recorded turns, played again with a person as the decoder or the interceptor.

One team's side of a game becomes a game for three, in which the other two seats repeat what was recorded.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from dwenv import engine
from dwenv.errors import DwenvError, MoveError
from dwenv.replays.dogwhistle import find_data_files
from dwenv.replays.reading import is_dogwhistle, read_games
from dwenv.replays.records import GAMES_FILE
from dwenv.replays.sample import find_data
from dwenv.rules.board import Turn
from dwenv.rules.deals import Deal
from dwenv.rules.moves import Move, check_move, random_code
from dwenv.rules.records import PERSON, Entrant, Match, Original, Record
from dwenv.rules.sets import OPPONENT, Team, Words, rule_set
from dwenv.rules.views import View

Guesser = Literal["decoder", "interceptor"]
SEAT_OF: dict[Guesser, str] = {"decoder": "red_1", "interceptor": "blue_0"}
MAX_SIDES = 2000


class Script(Struct, frozen=True):
    """`role` is the person's, and `replaced` had it in the recorded game. `listener` had the other listening role.

    If no guesses were recorded, `listener` is `random` and nobody is replaced.
    """

    role: Guesser
    rules: str
    lang: str
    keywords: Words
    turns: tuple[Turn, ...]
    encoder: str
    listener: str
    replaced: str | None = None

    def start(self) -> engine.State:
        changes = {"players": 3, "encoder_alternates": False, "codes_repeat": True, "rounds": len(self.turns)}
        deal = Deal((self.keywords,), (tuple(turn.code for turn in self.turns),))
        return engine.start(deal, rule_set(replace(rule_set(self.rules), **changes)), self.lang, play_out=True)

    def match(self) -> Match:
        decoder, rival = (PERSON, self.listener) if self.role == "decoder" else (self.listener, PERSON)
        return Match(Entrant(f"{self.encoder} → {decoder}", self.encoder, decoder, rival), Entrant(*[rival] * 4))

    def original(self) -> Original | None:
        guesses = tuple(turn.decode if self.role == "decoder" else turn.intercept for turn in self.turns)
        return Original(self.replaced, self.role, guesses) if self.replaced else None

    def move(self, view: View, rng: Generator) -> Move | None:
        turn = self.turns[view.round]
        if view.role == "encoder":
            return turn.clues
        if self.listener == "random" and not (turn.decode or turn.intercept):
            return random_code(view.rules, rng)
        return turn.decode if view.role == "decoder" else turn.intercept


def read_scripts(run: str, role: Guesser, encoder: str | None, rounds: int) -> list[Script]:
    """The first sides that the encoder played. No two have the same keywords, as a run's pairings would."""
    scripts: dict[Words, Script] = {}
    encoders = set[str]()
    _check_source(run)
    for record in read_games(run):
        for team in rule_set(record.rules).encoding_teams[: len(record.keywords)]:
            speaker = record.match.entrant(team).encoder if record.match else "recorded"
            encoders.add(speaker)
            if encoder in (None, speaker) and record.keywords_of(team) not in scripts:
                script = _script(record, team, role, speaker, rounds)
                if any(turn.clues and (role == "decoder" or turn.interceptable) for turn in script.turns):
                    scripts[script.keywords] = script
        if len(scripts) >= MAX_SIDES:
            break
    if encoder not in encoders and (encoder or len(encoders) > 1):
        raise DwenvError(f"name the `encoder` whose turns to show; {run} has {'; '.join(sorted(encoders))}")
    return list(scripts.values())


def _check_source(run: str) -> None:
    """`read_games` takes any other folder for DogWhistle's data, and would ask for a file of that."""
    folder = find_data(run)
    if folder.is_dir() and is_dogwhistle(folder):
        try:
            find_data_files(folder, "dev", "insider")
        except DwenvError:
            inside = next(folder.glob(f"*/{GAMES_FILE}"), None)
            advice = f"such as {inside.parent}" if inside else "which is the --out of `dwenv crossplay`"
            raise DwenvError(f"{run} holds no {GAMES_FILE}; give a run's own folder, {advice}") from None


def _script(record: Record, team: Team, role: Guesser, encoder: str, rounds: int) -> Script:
    decoder = interceptor = "recorded" if record.guesses_recorded else None
    if match := record.match:
        decoder, interceptor = match.entrant(team).decoder, match.entrant(OPPONENT[team]).interceptor
    replaced, listener = (decoder, interceptor) if role == "decoder" else (interceptor, decoder)
    turns = tuple(takewhile(lambda turn: turn.round < rounds, _legal_turns(record, team)))
    return Script(
        role, record.rules, record.lang, record.keywords_of(team), turns, encoder, listener or "random", replaced
    )


def _legal_turns(record: Record, team: Team) -> Iterator[Turn]:
    """Up to the first with clues that our rules refuse. A forfeit is kept, since it counts against the encoder."""
    for view, turn in record.views("encoder"):
        if turn.team == team:
            try:
                if turn.clues:
                    check_move(view, turn.clues)
            except MoveError:
                return
            yield turn
