"""Fitting a cracker's networks, in two stages: first each clue's likelihood, and then the scores of the codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from dwenv.agents.interface.lexicon import positions_in
from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.listeners.cracker.listener import (
    PLACE_AND_ROUND_INPUTS,
    Cracker,
    CrackerConfig,
    code_cell_matrix,
    place_and_round,
    score_codes,
)
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.network import Network
from dwenv.agents.listeners.posterior import OTHER, OWN
from dwenv.training.networks import TrainableNetwork, minimise, new_network
from dwenv.training.revealed import RevealedTurns, code_numbers

_FOLDS = 4
_BANDS, _BAND_WEIGHT = (4, 40), 0.3
_TURNS_IN_BATCH, _PAIRS_IN_BATCH = 256, 2**15


class Fold(NamedTuple):
    """Turns to learn from, and what the cracker remembers while it does. As in play, that holds none of those turns."""

    turns: TurnBatch
    memory: Memory


class Recipe(NamedTuple):
    """The likelihood learns from at most `pairs` pairs of a word and a keyword."""

    pairs: int = 3_000_000
    likelihood_steps: int = 300
    likelihood_rate: float = 1e-2
    epochs: float = 6.0
    scorer_rate: float = 4e-3


STUDY = Recipe()


def new_cracker(
    config: CrackerConfig, example: TurnBatch, rng: Generator, width: int, code_width: int, kinds: int
) -> Cracker:
    """With random weights. The `example` turns show how many features there are."""
    pair_features = Cracker(config, {}, Memory.empty()).pair_features(example)([""])[0].shape[-1]
    networks = {
        "likelihood": new_network((pair_features, 24, 1 + kinds), rng, last_scale=0.1),
        "kinds": new_network((PLACE_AND_ROUND_INPUTS, 1 + kinds), rng, last_scale=0),
    }
    networks["kinds"].layers[0][-1, 0] = -2
    cell_features = Cracker(config, networks, Memory.empty()).features(example[:1].for_interceptor()).shape[-1]
    networks["cells"] = new_network((cell_features, width, code_width), rng)
    networks["codes"] = new_network((code_width, code_width, 1), rng)
    return Cracker(config, networks, Memory.empty())


def study(start: Cracker, games: RevealedTurns, rng: Generator) -> Cracker:
    """A cracker that remembers these games, and whose networks have gone on learning from `start`'s."""
    fold_of = games.deals % _FOLDS
    folds = [Fold(games.turns[fold_of == at], Memory.of(games.turns[fold_of != at])) for at in np.unique(fold_of)]
    recipe = STUDY._replace(likelihood_steps=min(STUDY.likelihood_steps, 30 + len(games.turns) // 40))
    return Cracker(start.config, fit_networks(start, folds, rng, recipe), Memory.of(games.turns))


def fit_networks(start: Cracker, folds: Sequence[Fold], rng: Generator, recipe: Recipe) -> dict[str, Network]:
    networks = dict(start.networks)
    if "deck" in start.config.evidence:
        networks |= fit_likelihood(start, folds, rng, recipe)
    features, codes = [], []
    for turns, memory in folds:
        if len(exposed := turns[turns.is_exposed()]):
            cracker = Cracker(start.config, networks, memory)
            cracker.describe_new_words(exposed)
            features.append(torch.from_numpy(in_parts(cracker.features, exposed.for_interceptor(), 256)))
            codes.append(torch.from_numpy(code_numbers(exposed)))
    return networks | fit_scorer(start, torch.cat(features), torch.cat(codes), rng, recipe)


def fit_scorer(start: Cracker, features: Tensor, codes: Tensor, rng: Generator, recipe: Recipe) -> dict[str, Network]:
    """Minimise the cross-entropy of each turn's code. `features` is (turns, clues, slots, features)."""
    cell_network, code_network = (TrainableNetwork(start.networks[name]) for name in ("cells", "codes"))
    cells = torch.from_numpy(code_cell_matrix(features.shape[2], features.shape[1]))

    def loss() -> Tensor:
        batch = torch.from_numpy(rng.integers(len(codes), size=_TURNS_IN_BATCH))
        return cross_entropy(score_codes(features[batch], cells, cell_network, code_network), codes[batch])

    parameters = [*cell_network.parameters(), *code_network.parameters()]
    steps = 1 + round(recipe.epochs * len(codes) / _TURNS_IN_BATCH)
    minimise(loss, parameters, steps=steps, learning_rate=recipe.scorer_rate, weight_decay=0.02)
    return {"cells": cell_network.network(), "codes": code_network.network()}


def fit_likelihood(start: Cracker, folds: Sequence[Fold], rng: Generator, recipe: Recipe) -> dict[str, Network]:
    """Learn to name, from one clue, its own keyword and the team's other keywords."""
    deck_size = len(folds[0].turns.deck)
    words_in_fold = 1 + recipe.pairs // (deck_size * len(folds))
    batches = [batch for fold in folds for batch in _word_batches(start, fold, words_in_fold, rng)]
    if not batches:
        return {}
    likelihood, kinds = (TrainableNetwork(start.networks[name]) for name in ("likelihood", "kinds"))
    mean_uses = sum(len(batch.word) for batch in batches) / len(batches)

    def loss() -> Tensor:
        batch = batches[rng.integers(len(batches))]
        # (words, 1 + kinds, deck)
        log_posterior = likelihood(batch.features).mT.contiguous().log_softmax(dim=2)
        others = log_posterior[batch.word[:, None], OTHER, batch.other_keywords]
        by_kind = log_posterior[batch.word, OWN:, batch.own_keyword]
        # A clue that is noise says nothing of its keyword.
        with_noise = pad(by_kind, (1, 0), value=-np.log(deck_size))
        log_weights = kinds(batch.place_and_round).log_softmax(dim=1)
        mixed = (log_weights + with_noise).logsumexp(dim=1)
        # Each kind also learns the clues of one band of nearness, which keeps the kinds apart.
        bands = by_kind.shape[1]
        of_band = by_kind.gather(
            1, (batch.nearness_rank[:, None] >= torch.tensor(_BANDS[: bands - 1])).sum(dim=1, keepdim=True)
        )
        return -(mixed.sum() + _BAND_WEIGHT * of_band.sum() + others.sum()) / mean_uses

    # The kinds' weights are few, and must be able to move far in a short study.
    groups = [{"params": likelihood.parameters()}, {"params": kinds.parameters(), "lr": 0.1}]
    minimise(loss, groups, steps=recipe.likelihood_steps, learning_rate=recipe.likelihood_rate)
    return {"likelihood": likelihood.network(), "kinds": kinds.network()}


class _WordBatch(NamedTuple):
    """`features` is (words, deck, features). The others have a row for each time that one of the words was given."""

    features: Tensor
    word: Tensor
    own_keyword: Tensor
    other_keywords: Tensor
    place_and_round: Tensor
    nearness_rank: Tensor


def _word_batches(start: Cracker, fold: Fold, most_words: int, rng: Generator) -> list[_WordBatch]:
    """A sample of the fold's distinct clues, with every use of each. A word's features are then computed once."""
    deck_rows = positions_in(fold.turns.deck)(fold.turns.lexicon, fold.turns.known_keywords)
    in_deck = (deck_rows >= 0).all(axis=1)
    turns, deck_rows = fold.turns[in_deck], deck_rows[in_deck]
    words = rng.permutation(np.unique(turns.clues))[:most_words]
    pair_features = Cracker(start.config, {}, fold.memory).pair_features(turns)
    batches, size = [], 1 + _PAIRS_IN_BATCH // len(turns.deck)
    for first in range(0, len(words), size):
        chosen = np.sort(words[first : first + size])
        turn, place = np.nonzero(np.isin(turns.clues, chosen))
        is_own = turns.known_code[turn, place, None] == np.arange(deck_rows.shape[1])
        features, word = (
            np.concatenate(pair_features(turns.lexicon.texts(chosen))),
            chosen.searchsorted(turns.clues[turn, place]),
        )
        own, others = deck_rows[turn][is_own], deck_rows[turn][~is_own].reshape(len(turn), -1)
        # The first features are the tables' cosines.
        nearness = features[..., : len(start.knowledge.tables)].sum(axis=2)
        ranks = (-nearness).argsort(axis=1).argsort(axis=1)[word, own]
        arrays = features, word, own, others, place_and_round(place, turns.round[turn]), ranks
        batches.append(_WordBatch(*map(torch.from_numpy, arrays)))
    return batches
