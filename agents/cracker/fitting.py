"""Fitting a cracker to games whose keywords have been revealed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from dwenv.agents.cracker.evidence import Evidence, Suspects
from dwenv.agents.cracker.listener import slot_features
from dwenv.agents.cracker.saved import VERSION, Card, Learned
from dwenv.agents.listeners.heard import Heard, Listener, Numbers, code_totals
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.listeners.network import Network
from dwenv.agents.neural.small_networks import Learner, code_loss, fit
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_INDEX, codes_of
from dwenv.words import WordList
from dwenv.words.spelling import fold

# Each game's features come from a memory of the other folds, as a new game's will.
_FOLDS = 4
# A keyword is told from its likeliest rivals, and from a sample that stands for the rest of the deck.
_RIVALS = 24
_WORDS_AT_ONCE = 512
_EVIDENCE_WIDTH = 24
_SLOT_WIDTHS = (64, 64, 1)


class Lessons(NamedTuple):
    """Turns whose keywords and codes have been revealed. `heard` has the keywords, and the rest a number a turn.

    `sides` tells one team's part of one game from the next. `exposed` turns are those that could be intercepted.
    """

    heard: Heard
    codes: Numbers
    sides: Numbers
    exposed: NDArray[np.bool_]
    speakers: Numbers

    @classmethod
    def of(cls, *games: Iterable[Record], encoder: str | None = None) -> "Lessons":
        """From each speaker's games: every team's turns, or only those for which `encoder` gave the clues."""
        views, rows = [], []
        for side, (speaker, record) in enumerate((at, each) for at, own in enumerate(games) for each in own):
            for view, turn in record.views("decoder"):
                if encoder is None or (record.match and record.match.entrant(turn.team).encoder == encoder):
                    views.append(view)
                    rows.append(
                        (
                            view.rules.code_numbers[turn.code],
                            2 * side + TEAM_INDEX[turn.team],
                            turn.interceptable,
                            speaker,
                        )
                    )
        if len({view.rules.codes for view in views}) > 1:
            raise DwenvError("the games differ in their slots or codes; study one size at a time")
        if not any(exposed for _, _, exposed, _ in rows):
            whose = f" of {encoder!r}" if encoder else ""
            raise DwenvError(f"the games hold no turn{whose} that could be intercepted, so there is nothing to study")
        codes, sides, exposed, speakers = np.array(rows).T
        return cls(Heard.of(views), codes, sides, exposed.astype(bool), speakers)

    def take(self, turns: Any) -> "Lessons":
        rest: list[Any] = [part[turns] for part in self[1:]]
        return Lessons(self.heard.take(np.flatnonzero(turns)), *rest)

    @property
    def keywords(self) -> Numbers:
        assert self.heard.keywords is not None
        return self.heard.keywords

    def overheard(self) -> Heard:
        return self.heard._replace(keywords=None)

    def targets(self) -> Numbers:
        """The keyword that each clue was given for."""
        slots = np.array(codes_of(self.keywords.shape[1], self.heard.clues.shape[1]))[self.codes]
        return np.take_along_axis(self.keywords, slots, axis=1)


def fit_cracker(
    lessons: Lessons,
    tables: tuple[str, ...],
    lang: str,
    deck: WordList,
    rng: Generator,
    *,
    remembers: bool = True,
    unknown: float = 0.0,
    effort: float = 1.0,
) -> Learned:
    """A best response. In the share `unknown` of the sides it practises as if the deck lacked their keywords."""
    if not lessons.exposed.any():
        raise DwenvError("there is no turn to study that could be intercepted; play more games")
    _, sides = np.unique(lessons.sides, return_inverse=True)
    lens, fold_of = bundled_lens(tables, lang), sides % (_FOLDS if remembers else 1)
    folds = [(lessons.take(fold_of == at), fold_of == at) for at in np.unique(fold_of[lessons.exposed])]
    suspects = [Suspects(lens, deck, _memory(lessons.take(~own))) for _, own in folds]
    evidence = _fit_evidence([part for part, _ in folds], suspects, rng, effort)

    hidden = (rng.random(sides.max() + 1) < unknown)[sides]
    features, codes = [], []
    for (part, own), each in zip(folds, suspects, strict=True):
        exposed = part.take(part.exposed)
        rows = np.where(hidden[own][part.exposed, None], lessons.heard.lexicon.places_in(deck)[exposed.keywords], -1)
        features.append(slot_features(Evidence(each, evidence), exposed.overheard(), rows))
        codes.append(exposed.codes)
    inputs = np.concatenate(features)
    loss = code_loss(np.concatenate(codes), inputs.shape[2], inputs.shape[1])
    steps = round(effort * (100 + len(inputs) / 12))
    slots = fit(Learner(inputs, _SLOT_WIDTHS, rng), inputs, loss, rng, steps=steps, batch=128, rate=4e-3, decay=0.1)
    return Learned(Card(VERSION, lang, tables, _memory(lessons) if remembers else {}), evidence, slots)


def _memory(lessons: Lessons) -> dict[str, dict[str, int]]:
    memory, texts = defaultdict[str, Counter[str]](Counter), lessons.heard.lexicon.texts
    for keyword, clue in zip(lessons.targets().ravel().tolist(), lessons.heard.clues.ravel().tolist(), strict=True):
        memory[fold(texts[keyword])][fold(texts[clue])] += 1
    return {keyword: dict(used) for keyword, used in memory.items()}


def _fit_evidence(folds: Sequence[Lessons], suspects: Sequence[Suspects], rng: Generator, effort: float) -> Network:
    """Learn to name the keyword from one clue, which is the speaker's likelihood turned round by Bayes's rule."""
    speakers, parts = [], []
    for lessons, each in zip(folds, suspects, strict=True):
        heard = lessons.heard
        clues, rows = heard.clues.ravel(), heard.lexicon.places_in(each.deck)[lessons.targets().ravel()]
        # By clue, so that a word's signs are worked out once.
        order = np.flatnonzero(rows >= 0)
        order = order[clues[order].argsort(kind="stable")]
        speakers.append(lessons.speakers.repeat(heard.clues.shape[1])[order])
        for some in np.split(order, range(_WORDS_AT_ONCE, len(order), _WORDS_AT_ONCE)) if len(order) else ():
            used, at = np.unique(clues[some], return_inverse=True)
            words = [heard.lexicon.texts[word] for word in used.tolist()]
            parts.append(_line_ups(each, words, at, rows[some], heard.bans_characters, rng))
    if not parts:
        raise DwenvError("none of the games' keywords is in the deck; give theirs with --deck")
    inputs, offsets = (np.concatenate(each) for each in zip(*parts, strict=True))
    corrections, heads = torch.from_numpy(offsets), torch.from_numpy(np.concatenate(speakers))

    def loss(outputs: Tensor, rows: Tensor) -> Tensor:
        logits = outputs.take_along_dim(heads[rows, None, None], dim=2)[..., 0] + corrections[rows]
        return -logits.log_softmax(dim=1)[:, 0].mean()

    learner = Learner(inputs, (_EVIDENCE_WIDTH, int(heads.max()) + 1), rng)
    return fit(learner, inputs, loss, rng, steps=round(effort * (200 + len(inputs) / 32)), batch=128, rate=2e-2)


def _line_ups(
    suspects: Suspects, words: list[str], at: Numbers, rows: Numbers, bans_characters: bool, rng: Generator
) -> tuple[Floats, Floats]:
    """For each clue of `words[at]`: the signs of its keyword and its rivals, and what to add to each one's logit."""
    signs, size = suspects.signs(words), len(suspects.deck)
    count = min(_RIVALS, size // 2)
    ranked = np.argpartition(-signs.pairs.sum(axis=2), count, axis=1)
    rest = ranked[at[:, None], rng.integers(count, size, size=(len(at), count))]
    chosen = np.column_stack([rows, ranked[at, :count], rest])
    offsets = suspects.bans(words, bans_characters)[at[:, None], chosen]
    offsets[:, -count:] += np.log((size - count) / count)
    offsets[:, 1:][chosen[:, 1:] == rows[:, None]] = -np.inf
    of_words = signs.words[at, None].repeat(chosen.shape[1], axis=1)
    return np.concatenate([signs.pairs[at[:, None], chosen], of_words, signs.keywords[chosen]], axis=2), offsets


def cracks(cracker: Listener, lessons: Lessons) -> NDArray[np.bool_]:
    """For each turn that could be intercepted, whether it is."""
    exposed = lessons.take(lessons.exposed)
    right: NDArray[np.bool_] = code_totals(cracker.scores(exposed.overheard())).argmax(axis=1) == exposed.codes
    return right
