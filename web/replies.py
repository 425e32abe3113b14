"""What a browser is told of its game. Until the game ends, all that bears on play comes from the seat's view."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace

from dwenv.evaluation.html.games import describe_game
from dwenv.files.text import printable
from dwenv.rules.clues import clue_fault
from dwenv.rules.records import RECORD_VERSION, Record
from dwenv.rules.sets import TEAM_OF
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, View
from dwenv.web.open_games import OpenGame
from dwenv.words.spelling import HAN, fold

_UNKNOWN = "?"


def describe_seat(open_game: OpenGame, seat: str) -> dict[str, Any]:
    seating, state, view = open_game.game.seating, open_game.game.table.state, open_game.game.table.view(seat)
    known = _known(view)
    # Other participants meet the same recorded turns, so those have no review.
    if reviewed := state.over and not seating.script:
        known = replace(known, keywords=state.deal.keywords, keyword_guesses=state.keyword_guesses)
        known = replace(known, outcome=state.outcome)
    # Only the host of a game sees its invitations: a friend could take the seat of an opponent.
    invited = {} if seating.players[seat].invitation else seating.players
    return {
        "changes": seating.changes,
        "seat": seat,
        "rules": asdict(view.rules),
        "game": describe_game(known),
        "task": _task(view),
        "over": state.over,
        "outcome": state.outcome if reviewed else None,
        "only": seating.script and seating.script.role,
        "tieBreak": any(role == "keyword_guesser" for _, role in state.waiting),
        "waiting": [each for each, _ in state.waiting],
        "stalled": bool(open_game.stalled),
        "people": list(seating.players),
        "agents": {each: seating.labels.get(TEAM_OF[each]) for each in view.rules.seats if each not in seating.players},
        "invitations": {each: player.invitation for each, player in invited.items() if not player.participant},
        "friends": [each for each, player in invited.items() if player.participant and each != seat],
    }


def clue_faults(view: EncoderView, clues: Sequence[str]) -> list[dict[str, str] | None]:
    """For each clue, the rule that it breaks, and the keyword if it is about one."""
    return [_fault(view, clue, clues[:at]) for at, clue in enumerate(clues[: view.rules.code_length])]


def _known(view: View) -> Record:
    hidden = (_UNKNOWN,) * view.rules.slots
    keywords = tuple(view.known_keywords if team == view.team else hidden for team in view.rules.encoding_teams)
    return Record(version=RECORD_VERSION, rules=view.rules.name, lang=view.lang, keywords=keywords, turns=view.turns)


def _task(view: View) -> dict[str, Any] | None:
    task: dict[str, Any] = {"role": view.role, "round": view.round}
    task["history"] = [list(map(printable, clues)) for clues in view.history]
    if isinstance(view, EncoderView):
        task["code"] = view.code
    elif isinstance(view, DecoderView | InterceptorView):
        task["clues"] = list(map(printable, view.clues))
    return task if view.role else None


def _fault(view: EncoderView, clue: str, chosen: Sequence[str]) -> dict[str, str] | None:
    fault = view.fault(clue, chosen)
    if fault is None or fault.rule != "keyword":
        return {"rule": fault.rule} if fault else None
    keyword = next(each for each in view.keywords if clue_fault(clue, (each,), view.rules))
    in_part = view.rules.bans_characters and HAN.search(keyword) and fold(keyword) not in fold(clue)
    return {"rule": "character" if in_part else "keyword", "keyword": keyword}
