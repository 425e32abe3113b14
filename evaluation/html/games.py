"""A record as the pages' scripts read it. The rules are applied here, so that the scripts need know none."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from dwenv.files.text import printable
from dwenv.render import write_outcome
from dwenv.rules.board import Turn
from dwenv.rules.outcomes import decide_outcome
from dwenv.rules.records import Entrant, Fault, Record, Transcript
from dwenv.rules.sets import OPPONENT, TEAM_OF, TEAMS, RuleSet, Team, Words, rule_set
from dwenv.words.spelling import fold


class Numbered(NamedTuple):
    """`number` is the game's place in its file, as `dwenv replay --game` counts. `run` is empty if there is but one."""

    run: str
    number: int
    record: Record


class Meeting(NamedTuple):
    """Who played a game, and where."""

    run: str
    condition: str | None
    participants: tuple[str, ...]
    red: Entrant | None
    blue: Entrant | None


def embed(game: Numbered, *, transcripts: bool = True) -> str:
    abridged = bool(game.record.transcripts) and not transcripts
    record = msgspec.structs.replace(game.record, transcripts=()) if abridged else game.record
    return _script_json(
        describe_game(record) | _labels(meeting_of(game)) | {"number": game.number, "abridged": abridged}
    )


def meeting_of(game: Numbered) -> Meeting:
    record, match = game.record, game.record.match
    participants = tuple(person.participant for person in record.people)
    red, blue = (match.red, match.blue) if match else (None, None)
    return Meeting(game.run, record.condition, participants, red, blue)


def embed_totals(totals: Mapping[Meeting, int]) -> str:
    """Each meeting in the shape of a game, so that the viewer's filters apply to it, with its number of games."""
    return _script_json(
        [
            _labels(meeting)
            | {"games": games, "teams": [{"entrant": _entrant(e)} for e in (meeting.red, meeting.blue)]}
            for meeting, games in totals.items()
        ]
    )


def describe_game(record: Record) -> dict[str, Any]:
    rules, rounds = rule_set(record.rules), list(record.rounds())
    endings = (before.round for before, _, after in rounds if decide_outcome(rules, *after.tokens, after.round))
    return {
        "rules": rules.name,
        "lang": record.lang,
        "roundLimit": rules.rounds,
        "slots": list(range(rules.slots)),
        "codeLength": rules.code_length,
        "deal": record.match and record.match.deal,
        "scored": record.guesses_recorded,
        "teams": [_team(record, rules, team) for team in TEAMS],
        "rounds": [
            {
                "turns": [_turn(rules, turn) for turn in turns],
                "tokens": list(map(msgspec.structs.astuple, after.tokens)),
            }
            for _, turns, after in rounds
        ],
        "lastCounted": next(endings, len(rounds) - 1),
        "tieBreak": bool(record.keyword_guesses),
        "outcome": record.outcome and write_outcome(record.outcome, rules),
        "winner": record.outcome and record.outcome.winner,
        "tied": bool(record.outcome and record.outcome.reason in ("points", "keywords", "draw")),
        "faults": [_move(each) | {"rule": _text(each.rule), "detail": _lines(each.detail)} for each in record.faults],
        "transcripts": [
            _move(each) | {"messages": [(_text(message.speaker), _lines(message.text)) for message in each.messages]}
            for each in record.transcripts
        ],
    }


def _script_json(value: object) -> str:
    """JSON without a `<`, so that nothing in it can end a script element or open a comment."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def _labels(meeting: Meeting) -> dict[str, Any]:
    condition = meeting.condition and _text(meeting.condition)
    return {"run": _text(meeting.run), "condition": condition, "participants": _words(meeting.participants)}


def _entrant(entrant: Entrant | None) -> dict[str, str] | None:
    return {role: _text(name) for role, name in msgspec.structs.asdict(entrant).items()} if entrant else None


def _team(record: Record, rules: RuleSet, team: Team) -> dict[str, Any]:
    guess = dict(zip(TEAMS, record.keyword_guesses, strict=False)).get(team)
    named = zip(guess or (), record.keywords_of(OPPONENT[team]), strict=False)
    return {
        "colour": team,
        "entrant": _entrant(record.match.entrant(team) if record.match else None),
        "seats": [seat for seat in rules.seats if TEAM_OF[seat] == team],
        "keywords": _words(record.keywords_of(team)),
        "keywordGuesser": rules.seat(team, "keyword_guesser", 0),
        "keywordGuess": _words(guess) and [(_text(word), fold(word) == fold(keyword)) for word, keyword in named],
    }


def _turn(rules: RuleSet, turn: Turn) -> dict[str, Any]:
    interceptor = rules.seat(OPPONENT[turn.team], "interceptor", turn.round)
    return {
        "code": turn.code,
        "clues": _words(turn.clues),
        "encoder": rules.seat(turn.team, "encoder", turn.round),
        "decoder": (rules.seat(turn.team, "decoder", turn.round), turn.decode, turn.decoded),
        "interceptor": (interceptor, turn.intercept, turn.intercepted) if turn.interceptable else None,
    }


def _move(move: Fault | Transcript) -> dict[str, Any]:
    # A tie-break is recorded once the round count has moved on, and is shown with the round that it follows.
    return {"round": move.round - (move.role == "keyword_guesser"), "seat": _text(move.seat), "role": move.role}


def _words(words: Words | None) -> list[str] | None:
    return list(map(_text, words)) if words else None


def _lines(text: str) -> str:
    return "\n".join(map(_text, text.split("\n")))


def _text(text: str) -> str:
    return text if text.isprintable() else printable(text)
