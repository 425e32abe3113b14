"""Cross-play's table: who understands whom, and how much self-play flatters each encoder."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dwenv.evaluation.statistics.intervals import Interval, bootstrap, percentile_interval, rate_interval
from dwenv.evaluation.statistics.standings import pooled_rate
from dwenv.evaluation.statistics.tally import Count, Tally

# They read nobody else by design, so their failure says nothing about an encoder.
_CONTROLS = ("cipher", "random")
_UNDERSTOOD = 0.5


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

    If there are none, `decoders` are all the others. `cipher` and `random` are never among them.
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

    gaps = []
    for encoder in [encoder for encoder, decoder in decoding if encoder == decoder]:
        others = [d for e, d in decoding if e == encoder != d and d not in _CONTROLS]
        if decoders := [d for d in others if not plan.shares_model(encoder, d)] or others:
            gaps.append(_gap(encoder, decoders, decoding))
    return CrossPlay(cells(decoding), cells(interception), gaps)


def private_codes(result: CrossPlay, chance: float) -> list[str]:
    """A warning for each encoder that it can read itself, and that no unrelated decoder can."""
    warnings = []
    for gap in result.gaps:
        unrelated = [cell for cell in result.decoding if cell.encoder == gap.encoder and not cell.shares_model]
        best = max(
            (cell for cell in unrelated if cell.listener not in _CONTROLS), key=lambda cell: cell.rate, default=None
        )
        if best and gap.self_play >= _UNDERSTOOD and best.rate < 2 * chance:
            warnings.append(
                f"{gap.encoder} uses a private code: it decodes {gap.self_play:.0%} of its own codes, and the best "
                f"unrelated decoder, {best.listener}, {best.rate:.0%}, where chance is {chance:.0%}."
            )
    return warnings


def _gap(encoder: str, decoders: list[str], decoding: dict[tuple[str, str], NDArray[Any]]) -> Gap:
    def difference(totals: NDArray[Any]) -> NDArray[Any]:
        rates = totals[..., 0] / np.maximum(totals[..., 1], 1)
        return np.asarray(rates[..., 0] - rates[..., 1])

    own, crossed = decoding[encoder, encoder], np.sum([decoding[encoder, each] for each in decoders], axis=0)
    self_play, cross = pooled_rate(*own.T), pooled_rate(*crossed.T)
    interval = percentile_interval(bootstrap(np.stack([own, crossed], axis=1), difference))
    return Gap(encoder, decoders, self_play, cross, self_play - cross, interval)
