"""From the evidence of a slot's past clues to the slot of a new one."""

from typing import NamedTuple

import numpy as np

from dwenv.agents.cracker.evidence import Evidence
from dwenv.agents.listeners.heard import Heard, Numbers, in_parts
from dwenv.agents.listeners.lens import likeness
from dwenv.agents.listeners.network import Network, with_leads
from dwenv.agents.vectors.table import Floats

_KEYWORDS_AT_ONCE = 2**15
_TINY = 1e-6


class Cracker(NamedTuple):
    evidence: Evidence
    network: Network

    def scores(self, heard: Heard) -> Floats:
        """They are logits: a code's odds go by the sum of its clues'."""
        return self.network(slot_features(self.evidence, heard))[..., 0]

    def posterior(self, heard: Heard) -> Floats:
        """Turns x slots x deck, over the kinds of speaker, each weighed by how well it explains all the clues."""
        past, _ = _gathered(self.evidence, heard)
        weights, fits = _normalised(past)
        speakers, _ = _normalised(fits.sum(axis=2))
        posterior: Floats = (speakers[:, :, None, None] * weights).sum(axis=1)
        return posterior


def slot_features(evidence: Evidence, heard: Heard, unsuspected: Numbers | None = None) -> Floats:
    """Turns x clues x slots x features. `unsuspected` has rows of the deck to leave out for each turn, or -1."""
    step = 1 + _KEYWORDS_AT_ONCE // len(evidence.suspects.deck)
    left_out = iter(np.split(unsuspected, range(step, len(unsuspected), step)) if unsuspected is not None else ())
    return in_parts(lambda part: _features(evidence, part, next(left_out, None)), heard, step)


def _features(evidence: Evidence, heard: Heard, unsuspected: Numbers | None) -> Floats:
    past, new = _gathered(evidence, heard)
    if unsuspected is not None:
        turn, place = np.nonzero(unsuspected >= 0)
        past[turn, :, :, unsuspected[turn, place]] = -1e4
    odds, counts = np.exp(new), heard.counts()
    weights, fits = _normalised(past)
    # The network is sure of its evidence only for a speaker and a deck that it knows, so a tempered view is given too.
    tempered = np.sqrt(weights)
    tempered /= tempered.sum(axis=-1, keepdims=True)
    likelihoods = np.log(np.concatenate([odds @ weights.mT, odds @ tempered.mT], axis=1) + _TINY)
    pairs = np.concatenate([likelihoods.transpose(0, 2, 3, 1), likeness(evidence.suspects.lens.tables, heard)], axis=-1)

    # Per clue after a slot's first, which any keyword explains.
    links = np.maximum(counts - 1, 0)[:, None]
    team_fit = fits.sum(axis=2, keepdims=True) / np.maximum(links.sum(axis=2, keepdims=True), 1)
    about_slots = (fits / np.maximum(links, 1), np.broadcast_to(team_fit, fits.shape), np.log(weights.max(axis=-1)))
    slots = np.concatenate([*about_slots, 1 / (1 + counts[:, None]), counts[:, None] == 0], axis=1).mT
    beside = np.broadcast_to(slots[:, None], (*pairs.shape[:3], slots.shape[-1]))
    return np.concatenate([with_leads(pairs, axis=2), beside], axis=-1, dtype=np.float32)


def _gathered(evidence: Evidence, heard: Heard) -> tuple[Floats, Floats]:
    """Turns x speakers x slots x deck, summed over each slot's past clues; and the same for the new clues."""
    used = np.unique(np.concatenate([heard.history.ravel(), heard.clues.ravel()]))
    rows = evidence([heard.lexicon.texts[at] for at in used.tolist()], heard.bans_characters)
    past = rows[used.searchsorted(heard.history)].sum(axis=2)
    return past.swapaxes(1, 2), rows[used.searchsorted(heard.clues)].swapaxes(1, 2)


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """The softmax of the last axis, and the logarithm of the mean of its exponentials."""
    peaks = logs.max(axis=-1, keepdims=True)
    weights = np.exp(np.maximum(logs - peaks, -60))
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / totals, (peaks + np.log(totals / logs.shape[-1]))[..., 0]
