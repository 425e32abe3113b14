"""Choosing the games that a page holds, in one pass and in bounded memory."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from dwenv.evaluation.html.games import embed
from dwenv.files.text import MEGABYTE
from dwenv.rules.records import Record

MAX_GAMES = 200
MAX_BYTES = 2 * MEGABYTE


class Sample(NamedTuple):
    """`games` holds JSON that is safe inside a script element, and `total` counts the games chosen from."""

    games: list[str]
    total: int


class _Candidate(NamedTuple):
    """Sorts by pairing, then by the game's number in its run, and else by content: never by position in a file."""

    pairing: bytes
    game: int
    content: bytes
    record: Record


_order = itemgetter(0, 1, 2)


def sample_games(records: Iterable[Record]) -> Sample:
    """Every pairing's first game, then every pairing's second, and so on until the page is full."""
    held: list[_Candidate] = []
    total = 0
    for record in records:
        total += 1
        match = record.match
        pairing = _digest(match and (match.red, match.blue))
        held.append(_Candidate(pairing, match.game if match else 0, _digest(record), record))
        if len(held) == 2 * MAX_GAMES:
            # More games only push a candidate further back, so one that is dropped here could never return.
            held = [candidate for _, candidate in _front(held)]
    # A game that was asked for alone is shown whatever its size.
    games = [embed(held[0].record)] if total == 1 else _within_size(_front(held))
    return Sample(games, total)


def _front(candidates: list[_Candidate]) -> list[tuple[int, _Candidate]]:
    """The `MAX_GAMES` candidates with the best claim, each with its rank in its pairing."""
    pairings = groupby(sorted(candidates, key=_order), lambda candidate: candidate.pairing)
    ranked = [each for _, games in pairings for each in enumerate(games)]
    return sorted(ranked, key=itemgetter(0))[:MAX_GAMES]


def _within_size(ranked: list[tuple[int, _Candidate]]) -> list[str]:
    chosen, room = [], MAX_BYTES
    for _, peers in groupby(ranked, itemgetter(0)):
        full = False
        for _, candidate in peers:
            game = embed(candidate.record)
            size = len(game.encode())
            if size <= room:
                chosen.append((candidate.game, candidate.content, game))
                room -= size
            elif size <= MAX_BYTES:
                # Going on to the next rank would favour the pairings whose games are small.
                full = True
        if full:
            break
    return [game for *_, game in sorted(chosen)]


def _digest(value: object) -> bytes:
    return blake2b(msgspec.json.encode(value), digest_size=16).digest()
