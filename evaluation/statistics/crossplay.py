"""Cross-play's table: who understands whom, and how much self-play overrates each encoder."""

import re
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dwenv.agents.specs import CONTROLS
from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.intervals import Interval, difference_interval, rate_interval
from dwenv.evaluation.statistics.standings import pooled_rate
from dwenv.evaluation.statistics.tally import Count, Tally

# Listeners that are known to read people's clues, whatever they meet in this run.
_KNOWN_READER = re.compile(r"expert|(embedding|pragmatic)(,\s*vectors=(default|stranger|corpus|tuned))?", re.IGNORECASE)
_UNDERSTOOD = 0.5
# How far from chance towards certainty a rate may lie and still be no reading.
_NEAR_CHANCE = 0.05


class Cell(Struct, frozen=True):
    """An encoder's rate with one listener: codes decoded by a decoder, or intercepted by an interceptor."""

    encoder: str
    listener: str
    turns: int
    rate: float
    interval: Interval
    shares_model: bool


class Gap(Struct, frozen=True):
    """An encoder's decode rate with itself, and with the `decoders` that share no model with it.

    A decoder counts only if it is known to read, or here reads an encoder that it shares no model with.
    """

    encoder: str
    decoders: list[str]
    self_play: float
    cross_play: float
    gap: float
    interval: Interval


class CrossPlay(Struct, frozen=True):
    decoding: list[Cell]
    interception: list[Cell]
    gaps: list[Gap]


def cross_play(tally: Tally) -> CrossPlay:
    plan = tally.plan
    decoding: dict[tuple[str, str], Any] = {}
    interception: dict[tuple[str, str], Any] = {}
    for at, _, counts in tally.by_deal():
        entrant = plan.entrants[at]
        for table, listener, columns in (
            (decoding, entrant.decoder, [Count.DECODED, Count.TURNS]),
            (interception, entrant.interceptor, [Count.INTERCEPTED, Count.EXPOSED]),
        ):
            if counts.any():
                table[entrant.encoder, listener] = table.get((entrant.encoder, listener), 0) + counts[:, columns]

    def cells(table: dict[tuple[str, str], NDArray[Any]]) -> list[Cell]:
        return [
            Cell(*pair, int(c[:, 1].sum()), pooled_rate(*c.T), rate_interval(*c.T), plan.shares_model(*pair))
            for pair, c in table.items()
        ]

    decoded = cells(decoding)
    readers = {
        cell.listener
        for cell in decoded
        if _KNOWN_READER.fullmatch(cell.listener) or (not cell.shares_model and cell.interval[0] > _near_chance(plan))
    }
    gaps = []
    for encoder in [encoder for encoder, decoder in decoding if encoder == decoder]:
        if decoders := [d for e, d in decoding if e == encoder and d in readers and not plan.shares_model(e, d)]:
            gaps.append(_gap(encoder, decoders, decoding))
    return CrossPlay(decoded, cells(interception), gaps)


def cross_play_warnings(result: CrossPlay, plan: Plan) -> list[str]:
    """Of private codes, and of what this run cannot tell."""
    warnings = []
    for gap in result.gaps:
        heard = (cell for cell in result.decoding if cell.encoder == gap.encoder and cell.listener in gap.decoders)
        best = max(heard, key=lambda cell: cell.rate)
        if gap.self_play >= _UNDERSTOOD and best.rate < _near_chance(plan) and gap.interval[0] > 0:
            warnings.append(
                f"{gap.encoder} uses a private code: it decodes {gap.self_play:.0%} of its own codes, and the best "
                f"unrelated decoder, {best.listener}, {best.rate:.0%}, where chance is {plan.chance:.0%}."
            )
    encoders = dict.fromkeys(cell.encoder for cell in result.decoding)
    if untested := [each for each in encoders if each not in {gap.encoder for gap in result.gaps}]:
        warnings.append(
            f"This run cannot tell whether others read {'; '.join(untested)}: it has no unrelated decoder that reads "
            "anyone. Add one, such as --decoder embedding,vectors=stranger."
        )
    specs = {name: told.checksums.get("spec", name) for name, told in plan.agents.items() if not told.models}
    if unknown := [name for name, spec in specs.items() if spec.lower() not in CONTROLS]:
        warnings.append(
            f"Cross-play cannot tell whom {'; '.join(unknown)} resembles, as its provenance method names no model. "
            "A listener that shares one with it would overrate it, and would not be marked."
        )
    return warnings


def _near_chance(plan: Plan) -> float:
    return plan.chance + _NEAR_CHANCE * (1 - plan.chance)


def _gap(encoder: str, decoders: list[str], decoding: dict[tuple[str, str], NDArray[Any]]) -> Gap:
    own, crossed = decoding[encoder, encoder], np.sum([decoding[encoder, each] for each in decoders], axis=0)
    self_play, cross = pooled_rate(*own.T), pooled_rate(*crossed.T)
    interval = difference_interval(self_play, rate_interval(*own.T), cross, rate_interval(*crossed.T))
    return Gap(encoder, decoders, self_play, cross, self_play - cross, interval)
