"""Choosing a turn's clues one after another, by how a teammate and an eavesdropper would take each candidate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.league.palette import SHORTLIST, Palette
from dwenv.agents.listeners.heard import Lexicon, Numbers
from dwenv.agents.listeners.network import Network
from dwenv.agents.vectors.table import Floats
from dwenv.words import WordList

CANDIDATES = 48
FEATURES = 22
EXCLUDED = -1e4
# The nearnesses at which `habit` gives the log-odds that this speaker says a word for a keyword.
KNOTS = np.linspace(-1, 7, 17, dtype=np.float32)
FIRST_HABIT = np.interp(KNOTS, [-1, 0, 2, 4, 7], [-4, -3, 1.5, 3.5, 4]).astype(np.float32)
# Candidates are drawn from the whole shortlist, and more often from its near end.
_REACH_POWER = 2.0
_TURNS_AT_ONCE = 16
_NO_RIVAL = 8.0
_FINE = 256


class Prompt(NamedTuple):
    """A batch of turns to clue. `keywords` and `history` are as in `Heard`, and `code` is turns x clues."""

    lexicon: Lexicon
    keywords: Numbers
    history: Numbers
    code: Numbers
    exposed: NDArray[np.bool_]


class Choices(NamedTuple):
    """Axes run turn, position in the code, candidate. `words` are the picks' places in the vocabulary, or -1."""

    words: Numbers
    picks: Numbers
    features: Floats
    allowed: NDArray[np.bool_]


class Speaker:
    def __init__(self, palette: Palette, deck: WordList, network: Network, habit: Floats) -> None:
        self.palette, self.network = palette, network
        self._deck_nearness = np.ascontiguousarray(palette.nearness(palette.embed(deck)).T)
        self.adopt(habit)

    def adopt(self, habit: Floats) -> None:
        """Work out what an eavesdropper who knows this habit would make of each word. The last row is no word."""
        self.habit = habit
        self._fine_habit: Floats = np.interp(np.linspace(KNOTS[0], KNOTS[-1], _FINE + 1), KNOTS, habit).astype(
            np.float32
        )
        odds = np.exp(self._habit_at(self._deck_nearness))
        totals = odds.mean(axis=1)
        self._odds = np.vstack([odds / totals[:, None], np.ones_like(odds[0])])
        self._log_totals = np.log(totals)

    def habit_in(self, keywords: Sequence[str], words: Numbers) -> Floats:
        """How much commoner each nearness is between these keywords and their clues than between any two."""
        rows = self.palette.rows(keywords)
        edges = np.concatenate([[-np.inf], (KNOTS[1:] + KNOTS[:-1]) / 2, [np.inf]])
        given = np.histogram(self.palette.profiles.nearness[rows, words], edges)[0] / len(words)
        at_large = np.histogram(self._deck_nearness[::7], edges)[0] + 1.0
        return np.asarray(np.log(given * at_large.sum() / at_large + 0.02), np.float32)

    def choose(self, prompt: Prompt, draws: Floats, temperature: float = 1.0, unseen: Numbers | None = None) -> Choices:
        """`draws` is turns x 2 x clues x `CANDIDATES`, uniform. `unseen` hides a family of tables from each turn."""
        palette, lexicon = self.palette, prompt.lexicon
        used = np.unique(prompt.keywords)
        keywords = palette.rows([lexicon.texts[at] for at in used.tolist()])[used.searchsorted(prompt.keywords)]
        history = lexicon.places_in(palette.words)[prompt.history]
        weights = np.tile(palette.weights, (len(keywords), 1))
        if unseen is not None:
            weights *= palette.family != unseen[:, None]
        whole: tuple[Any, ...] = (keywords, history, prompt.code, prompt.exposed, weights, draws)
        starts = range(0, len(keywords), _TURNS_AT_ONCE)
        parts = [self._choose(temperature, *(each[at : at + _TURNS_AT_ONCE] for each in whole)) for at in starts]
        return Choices(*map(np.concatenate, zip(*parts, strict=True)))

    def _choose(
        self,
        temperature: float,
        keywords: Numbers,
        history: Numbers,
        code: Numbers,
        exposed: NDArray[np.bool_],
        weights: Floats,
        draws: Floats,
    ) -> Choices:
        profiles, (count, length), slots = self.palette.profiles, code.shape, keywords.shape[1]
        turn = np.arange(count)[:, None]
        # From here on slots are in the code's order, with those that it leaves out last.
        ranks = np.full(keywords.shape, length)
        ranks[turn, code] = np.arange(length)
        order = ranks.argsort(axis=1, kind="stable")
        keywords, history = keywords[turn, order], history[turn, order]
        reach = (SHORTLIST * draws[:, 0] ** _REACH_POWER).astype(np.intp).clip(max=SHORTLIST - 1)
        words = profiles.shortlists[keywords[:, :length, None], reach]
        flat = words.reshape(count, 1, -1)
        allowed = ~(
            profiles.banned[keywords[..., None], flat].any(axis=1) | (history.reshape(count, -1, 1) == flat).any(axis=1)
        )
        allowed = allowed.reshape(words.shape)

        read, doubt, alike = self._readings(keywords, history, flat[:, 0], weights)
        leak, exposure = self._leaks(keywords, history, flat[:, 0])
        # Listener x slot x turn x position x candidate. The second teammate doubts where the tables disagree.
        views = np.stack([read, read, leak, alike]).reshape(4, count, slots, length, -1).swapaxes(1, 2)
        doubt = doubt.reshape(count, slots, length, -1).swapaxes(0, 1)
        told = self._habit_at(profiles.nearness[keywords[:, :length, None], words]) - self._log_totals[words]
        said = (history >= 0).sum(axis=2, dtype=np.float32)

        features = np.empty((count, length, FEATURES, CANDIDATES), np.float32)
        picks, noise = np.zeros((count, length), np.intp), -np.log(-np.log(draws[:, 1].clip(1e-7, 1 - 1e-7)))
        # What each earlier pick has in hand against each slot, and how sure the turn is so far, for each listener.
        in_hand, so_far = np.zeros((4, length, slots, count), np.float32), np.zeros((4, count), np.float32)
        for at in range(length):
            margins = views[:, at, None, :, at] - views[:, :, :, at]
            margins[1] -= doubt[:, :, at]
            # Two clues trade slots only if that pays for both together.
            traded = margins[:, :length] + in_hand[:, :, at, :, None]
            traded[:, at] = np.inf
            against = np.stack([_safety(traded), _safety(margins[:, length:])])
            alone = (views[0, at, :, at], views[2, at, :, at], views[3, at, :, at], told[:, at])
            of_word = (self._log_totals[words[:, at]], self.palette.rarity[words[:, at]])
            of_turn = (*so_far[[0, 2]], 1 / (1 + said[:, at]), (said == 0).mean(axis=1), exposure[:, at], exposed)
            of_place = (np.full(count, at == 0), np.full(count, at == length - 1))
            for number, each in enumerate((*against.reshape(8, count, -1), *alone, *of_word)):
                features[:, at, number] = each
            features[:, at, 14:] = np.stack([*of_turn, *of_place], axis=1)[..., None]

            allowed[:, at] &= (words[:, at, None] != words[turn, np.arange(at), picks[:, :at]][..., None]).all(axis=1)
            logits = self.network(features[:, at].mT)[..., 0] + temperature * noise[:, at]
            pick = picks[:, at] = np.where(allowed[:, at], logits, EXCLUDED).argmax(axis=1)
            in_hand[:, at] = margins[:, :, turn[:, 0], pick].clip(-_NO_RIVAL, _NO_RIVAL)
            so_far -= np.logaddexp(0, -against[:, :, turn[:, 0], pick]).sum(axis=0)
        chosen = (turn, np.arange(length), picks)
        return Choices(np.where(allowed[chosen], words[chosen], -1), picks, features.mT, allowed)

    def _readings(self, keywords: Numbers, history: Numbers, words: Numbers, weights: Floats) -> tuple[Floats, ...]:
        """Turns x slots x candidates: nearness to the keyword, how far the tables differ on it, and to the history."""
        palette, slots = self.palette, keywords.shape[1]
        past = (palette.vectors[history] * (history >= 0)[..., None]).sum(axis=2)
        anchors, vectors = np.concatenate([palette.profiles.vectors[keywords], past], axis=1), palette.vectors[words]
        near = np.stack([anchors[..., part] @ vectors[..., part].mT for part in palette.parts])
        # A table that lacks the word has no say on it.
        shares = weights.T[:, :, None, None] * near.any(axis=2, keepdims=True)
        shares /= shares.sum(axis=0) + 1e-6
        mean = (shares * near).sum(axis=0)
        apart = near[:, :, :slots] - mean[:, :slots]
        target = np.arange(words.shape[1]) // CANDIDATES
        apart -= np.take_along_axis(apart, target[None, None, None], axis=2)
        lengths = np.sqrt(np.maximum((history >= 0).sum(axis=2, dtype=np.float32), 1))[..., None]
        return mean[:, :slots], np.sqrt((shares * apart**2).sum(axis=0)), mean[:, slots:] / lengths

    def _leaks(self, keywords: Numbers, history: Numbers, words: Numbers) -> tuple[Floats, Floats]:
        """Each candidate's log-odds from each slot's posterior over the deck, and those of each slot's true keyword."""
        posterior = self._odds[history].prod(axis=2, dtype=np.float64)
        totals = posterior.sum(axis=2, keepdims=True)
        leak = np.log((posterior / totals).astype(np.float32) @ self._odds[words].mT + 1e-6)
        told = self._habit_at(self.palette.profiles.nearness[keywords[..., None], history]) - self._log_totals[history]
        exposure = (told * (history >= 0)).sum(axis=2) - np.log(totals[..., 0] / posterior.shape[2])
        return leak, exposure.clip(-8, 8).astype(np.float32)

    def _habit_at(self, nearness: Floats) -> Floats:
        places = ((nearness - KNOTS[0]) * (_FINE / (KNOTS[-1] - KNOTS[0]))).clip(0, _FINE).astype(np.intp)
        return np.asarray(self._fine_habit.take(places))


def _safety(margins: Floats) -> Floats:
    """A soft minimum over the rivals on axis 1."""
    safety: Floats = -np.log(np.exp(-np.maximum(margins, -30)).sum(axis=1) + np.float32(np.exp(-_NO_RIVAL)))
    return safety
