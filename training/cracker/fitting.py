"""Fitting a cracker's networks, in two stages: first each clue's likelihood, and then the scores of the codes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from dwenv.agents.interface.lexicon import Integers, positions_in
from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.listeners.cracker.listener import Cracker, code_cell_matrix, kind_features, score_codes
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.network import Network
from dwenv.agents.listeners.posterior import OTHER, OWN
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats
from dwenv.training.networks import TrainableNetwork, minimise, new_network
from dwenv.training.revealed import RevealedTurns, code_numbers
from dwenv.words.spelling import fold as folded

_FOLDS = 4
# A clue is of the first kind if its keyword is among its 4 nearest in the deck, and of the second if among its 40.
_BANDS = (4, 40)
_LEAST_STEPS = 10
_TURNS_IN_BATCH, _PAIRS_IN_BATCH = 256, 2**15


class Fold(NamedTuple):
    """Turns to learn from, and what the cracker remembers while it does. As in play, that holds none of those turns."""

    turns: TurnBatch
    memory: Memory


class Recipe(NamedTuple):
    """The likelihood learns from at most `pairs` pairs of a word and a keyword."""

    pairs: int = 9_000_000
    likelihood_steps: int = 1200
    likelihood_rate: float = 1e-2
    epochs: float = 10.0
    scorer_rate: float = 4e-3


STUDY = Recipe()


def new_cracker(blank: Cracker, example: TurnBatch, rng: Generator, widths: Sequence[int], kinds: int) -> Cracker:
    """The `blank` cracker with random networks. The `example` turns show how many features there are."""
    pair_features = blank.pair_features(example)([""])[0].shape[-1]
    kind_inputs = kind_features(np.ones((1, kinds), np.float32), *np.zeros((2, 1), int)).shape[1]
    networks = {
        "likelihood": new_network((pair_features, 32, 1 + kinds), rng, last_scale=0.1),
        "kinds": new_network((kind_inputs, 16, kinds), rng),
    }
    cell_features = blank.copy_with(networks, blank.memory).features(example[:1].for_interceptor()).shape[-1]
    networks["cells"] = new_network((cell_features, *widths), rng)
    networks["codes"] = new_network((widths[-1], widths[-1], 1), rng)
    return blank.copy_with(networks, blank.memory)


def study(start: Cracker, games: RevealedTurns, rng: Generator) -> Cracker:
    """A cracker that remembers these games, and whose networks have gone on learning from `start`'s."""
    fold_of = games.deals % _FOLDS
    folds = [Fold(games.turns[fold_of == at], Memory.of(games.turns[fold_of != at])) for at in np.unique(fold_of)]
    recipe = STUDY._replace(likelihood_steps=min(STUDY.likelihood_steps, 30 + len(games.turns) // 40))
    return start.copy_with(fit_networks(start, folds, rng, recipe), Memory.of(games.turns))


def fit_networks(start: Cracker, folds: Sequence[Fold], rng: Generator, recipe: Recipe) -> dict[str, Network]:
    networks = dict(start.networks)
    if "deck" in start.config.evidence:
        networks |= fit_likelihood(start, folds, rng, recipe)
    crackers = [start.copy_with(networks, fold.memory) for fold in folds]
    if "deck" in start.config.evidence and start.kinds > 1:
        networks["kinds"] = fit_kinds(crackers, folds, rng, recipe)
    features, codes = [], []
    for cracker, (turns, _) in zip(crackers, folds, strict=True):
        cracker.networks["kinds"] = networks["kinds"]
        if len(interceptable := turns[turns.is_interceptable()]):
            cracker.describe_new_words(interceptable)
            features.append(torch.from_numpy(in_parts(cracker.features, interceptable.for_interceptor(), 256)))
            codes.append(torch.from_numpy(code_numbers(interceptable)))
    return networks | fit_scorer(start, torch.cat(features), torch.cat(codes), rng, recipe)


def fit_scorer(start: Cracker, features: Tensor, codes: Tensor, rng: Generator, recipe: Recipe) -> dict[str, Network]:
    """Minimise the cross-entropy of each turn's code. `features` is (turns, clues, slots, features)."""
    cell_network, code_network = (TrainableNetwork(start.networks[name]) for name in ("cells", "codes"))
    cell_matrix = torch.from_numpy(code_cell_matrix(features.shape[2], features.shape[1]))

    def loss() -> Tensor:
        batch = torch.from_numpy(rng.integers(len(codes), size=_TURNS_IN_BATCH))
        return cross_entropy(score_codes(features[batch], cell_matrix, cell_network, code_network), codes[batch])

    parameters = [*cell_network.parameters(), *code_network.parameters()]
    steps = _LEAST_STEPS + round(recipe.epochs * len(codes) / _TURNS_IN_BATCH)
    minimise(loss, parameters, steps=steps, learning_rate=recipe.scorer_rate, weight_decay=0.02)
    return {"cells": cell_network.network(), "codes": code_network.network()}


def fit_likelihood(start: Cracker, folds: Sequence[Fold], rng: Generator, recipe: Recipe) -> dict[str, Network]:
    """Learn to name, from one clue, its own keyword and the team's other keywords."""
    words_in_fold = 1 + recipe.pairs // (len(folds[0].turns.deck) * len(folds))
    batches = [batch for fold in folds for batch in _word_batches(start, fold, words_in_fold, rng)]
    if not batches:
        return {}
    likelihood = TrainableNetwork(start.networks["likelihood"])
    mean_uses = sum(len(batch.word) for batch in batches) / len(batches)

    def loss() -> Tensor:
        batch = batches[rng.integers(len(batches))]
        # (words, 1 + kinds, deck)
        logits = likelihood(batch.features).mT.contiguous()
        others = logits[:, OTHER].log_softmax(dim=1)[batch.word[:, None], batch.other_keywords]
        # log P(kind, keyword | word)
        joint = logits[:, OWN:].flatten(1).log_softmax(dim=1).unflatten(1, (start.kinds, -1))
        log_likelihood: Tensor = joint[batch.word, batch.kind, batch.own_keyword].sum() + others.sum()
        return -log_likelihood / mean_uses

    minimise(loss, likelihood.parameters(), steps=recipe.likelihood_steps, learning_rate=recipe.likelihood_rate)
    return {"likelihood": likelihood.network()}


def fit_kinds(crackers: Sequence[Cracker], folds: Sequence[Fold], rng: Generator, recipe: Recipe) -> Network:
    """Learn each clue's kind from its word, its place, its round and the other clues of its turn."""
    features, kinds = [], []
    for cracker, (turns, _) in zip(crackers, folds, strict=True):
        places = np.arange(turns.clues.shape[1])
        features.append(kind_features(cracker.kind_shares(turns, turns.clues), places, turns.round[:, None]))
        kinds.append(_kinds_of(cracker, turns, turns.clues.ravel(), turns.targets().ravel()))
    inputs, labels = torch.from_numpy(np.concatenate(features)).flatten(0, 1), torch.from_numpy(np.concatenate(kinds))
    network = TrainableNetwork(crackers[0].networks["kinds"])

    def loss() -> Tensor:
        batch = torch.from_numpy(rng.integers(len(labels), size=1024))
        return cross_entropy(network(inputs[batch]), labels[batch])

    minimise(loss, network.parameters(), steps=recipe.likelihood_steps, learning_rate=2e-2)
    return network.network()


def _kinds_of(cracker: Cracker, turns: TurnBatch, clues: Integers, keywords: Integers) -> Integers:
    """(clues,): the band in which each keyword ranks among the deck's, by its cosine with the clue."""
    if cracker.kinds == 1:
        return np.zeros(len(clues), np.intp)
    tables = cracker.knowledge.tables

    def vectors(words: Integers) -> tuple[Floats, Integers]:
        distinct, rows = np.unique(words, return_inverse=True)
        return np.hstack([turns.vectors(table, distinct) for table in tables]), rows

    (clue_vectors, clue_rows), (keyword_vectors, keyword_rows) = vectors(clues), vectors(keywords)
    cosines = clue_vectors @ np.hstack([neighbours(table, turns.deck).vectors for table in tables]).T
    edges = np.minimum(_BANDS[: cracker.kinds - 1], len(turns.deck) - 1)
    thresholds = -np.partition(-cosines, edges, axis=1)[:, edges]
    own = (clue_vectors @ keyword_vectors.T)[clue_rows, keyword_rows]
    return np.asarray((own[:, None] <= thresholds[clue_rows]).sum(axis=1))


class _WordBatch(NamedTuple):
    """`features` is (words, deck, features). The others have a row for each time that one of the words was given."""

    features: Tensor
    word: Tensor
    own_keyword: Tensor
    other_keywords: Tensor
    kind: Tensor


def _word_batches(start: Cracker, fold: Fold, most_words: int, rng: Generator) -> list[_WordBatch]:
    """A sample of the fold's distinct clues, with every use of each. A word's features are then computed once."""
    deck_rows = positions_in(fold.turns.deck)(fold.turns.lexicon, fold.turns.known_keywords)
    in_deck = (deck_rows >= 0).all(axis=1)
    turns, deck_rows = fold.turns[in_deck], deck_rows[in_deck]
    if not len(turns):
        return []
    turns = replace(turns, clues=_one_spelling_each(turns))
    words = rng.permutation(np.unique(turns.clues))[:most_words]
    pair_features = start.copy_with({}, fold.memory).pair_features(turns)
    kinds = _kinds_of(start, turns, turns.clues.ravel(), turns.targets().ravel()).reshape(turns.clues.shape)
    batches, size = [], 1 + _PAIRS_IN_BATCH // len(turns.deck)
    for first in range(0, len(words), size):
        chosen = np.sort(words[first : first + size])
        turn, place = np.nonzero(np.isin(turns.clues, chosen))
        is_own = turns.known_code[turn, place, None] == np.arange(deck_rows.shape[1])
        features = np.concatenate(pair_features(turns.lexicon.texts(chosen)))
        word = chosen.searchsorted(turns.clues[turn, place])
        own, others = deck_rows[turn][is_own], deck_rows[turn][~is_own].reshape(len(turn), -1)
        arrays = features, word, own, others, kinds[turn, place]
        batches.append(_WordBatch(*map(torch.from_numpy, arrays)))
    return batches


def _one_spelling_each(turns: TurnBatch) -> Integers:
    """The clues, with one number for all spellings of a word. Else random capitals would fill the sample of words."""
    distinct, positions = np.unique(turns.clues, return_inverse=True)
    first_spelling: dict[str, int] = {}
    texts = map(folded, turns.lexicon.texts(distinct))
    return np.array([*map(first_spelling.setdefault, texts, distinct.tolist())])[positions]
