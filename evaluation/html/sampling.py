"""Choosing the games that a page holds, in one pass and in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from dwenv.evaluation.html.games import Meeting, Numbered, embed, embed_totals, meeting_of
from dwenv.evaluation.runs.plan import MAX_PAIRINGS
from dwenv.files.text import MEGABYTE
from dwenv.rules.records import Record

MAX_GAMES = 200
MAX_BYTES = 2 * MEGABYTE
# A pairing's first game has rank 0, and its second rank 1. The first with another winner comes between them.
_NEW_RESULT = 0.5


class Sample(NamedTuple):
    """`total` counts the games chosen from, and `totals` counts them by who played. The JSON is safe in a script."""

    games: list[str]
    total: int
    totals: str


class _Candidate(NamedTuple):
    """Sorts by pairing, then by the game's number in its plan, and else by content: never by position in a file."""

    pairing: bytes
    planned: int
    content: bytes
    game: Numbered


_Ranked = tuple[float, _Candidate]
_order = itemgetter(0, 1, 2)


def sample_games(games: Iterable[Numbered]) -> Sample:
    """Every pairing's first game, whatever the room; then every pairing's second, and so on until the page is full."""
    held: list[_Candidate] = []
    totals, room = Counter[Meeting](), 2 * MAX_GAMES
    for game in games:
        totals[meeting_of(game)] += 1
        match = game.record.match
        held.append(_Candidate(_pairing(game.record), match.game if match else 0, _digest(game.record), game))
        if len(held) == room:
            # More games only push a candidate further back, so one that is dropped here could never return.
            held = [candidate for _, candidate in _front(held)]
            room = 2 * max(len(held), MAX_GAMES)
    # A game that was asked for alone is shown whatever its size.
    chosen = [embed(held[0].game)] if totals.total() == 1 else _within_size(_front(held))
    return Sample(chosen, totals.total(), embed_totals(totals))


def _pairing(record: Record) -> bytes:
    """The same whichever side each entrant has. People count as players, so that the page has a game of each."""
    sides = record.match and sorted(map(msgspec.json.encode, (record.match.red, record.match.blue)))
    return _digest((sides, record.condition, [person.participant for person in record.people]))


def _front(candidates: list[_Candidate]) -> list[_Ranked]:
    """The candidates with the best claim, each with its rank in its pairing."""
    pairings = groupby(sorted(candidates, key=_order), lambda candidate: candidate.pairing)
    ranked = sorted((each for _, games in pairings for each in _ranked(games)), key=itemgetter(0))
    firsts = sum(rank == 0 for rank, _ in ranked)
    return ranked[: max(MAX_GAMES, min(firsts, MAX_PAIRINGS))]


def _ranked(pairing: Iterable[_Candidate]) -> Iterator[_Ranked]:
    rank, winners, deals = 0, set[object](), set[object]()
    for candidate in pairing:
        record = candidate.game.record
        match, outcome, winner = record.match, record.outcome, None
        if match and match.red == match.blue:
            # Self-play has each deal twice, with nothing swapped. Once is enough to look at.
            if match.game and (match.deal, record.keywords) in deals:
                continue
            deals.add((match.deal, record.keywords))
        elif match and outcome and outcome.winner:
            winner = match.entrant(outcome.winner)
        yield rank if not rank or winner in winners else _NEW_RESULT, candidate
        winners.add(winner)
        rank += 1


def _within_size(ranked: list[_Ranked]) -> list[str]:
    chosen, room = [], MAX_BYTES
    for rank, peers in groupby(ranked, itemgetter(0)):
        full = False
        for _, candidate in peers:
            game = embed(candidate.game)
            if rank == 0 and len(game.encode()) > room:
                game = embed(candidate.game, transcripts=False)
            size = len(game.encode())
            if size <= room or (rank == 0 and size <= MAX_BYTES):
                chosen.append((candidate.game.run, candidate.game.number, game))
                room -= size
            elif size <= MAX_BYTES:
                # Going on to the next rank would favour the pairings whose games are small.
                full = True
        if full:
            break
    return [game for *_, game in sorted(chosen)]


def _digest(value: object) -> bytes:
    return blake2b(msgspec.json.encode(value), digest_size=16).digest()
