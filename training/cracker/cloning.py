"""Behaviour cloning of a speaker, for the Bayesian interceptor."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dwenv.agents.interface.lexicon import Array, Integers, positions_in
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.bayesian.arrays import CANDIDATES, CONTEXT, FEATURES, HIDDEN, Scratch, Weights
from dwenv.agents.listeners.bayesian.interceptor import BayesianInterceptor
from dwenv.agents.listeners.bayesian.rounds import TURNS_AT_ONCE, PublicRounds, token_history
from dwenv.agents.listeners.bayesian.usage import WordUsage, with_plain_clues
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.ratings import public_ratings
from dwenv.agents.vectors.table import Floats
from dwenv.rules.records import Record
from dwenv.training.networks import TrainableNetwork, minimise, new_network
from dwenv.training.revealed import RevealedTurns
from dwenv.words import Deck

# The network learns from the first quarter of the games, with word counts from the rest. So, as in play, the counts
# never include the game in question.
_TRAINING_SHARE = 1 / 4
_STEPS, _BATCH, _RATE = 2000, 128, 2e-2
# The network's output is multiplied by this, so that it learns sharp choices in few steps.
_SHARPNESS = 4
# The model needs enough games, and a speaker whose commonest words make up this share of its clues.
_LEAST_GAMES, _LEAST_COVERAGE = 500, 0.4


def clone(games: Sequence[Record], deck: Deck | None, rng: Generator) -> BayesianInterceptor | None:
    """An interceptor with a model of the games' speaker, or `None` if such a model does not suit these games."""
    games = [game for game in games if any(turn.clues for turn in game.turns)]
    if len(games) < _LEAST_GAMES:
        return None
    turns = with_plain_clues(RevealedTurns.of(games, deck).turns)
    if (positions_in(turns.deck)(turns.lexicon, turns.known_keywords) < 0).any():
        return None
    all_rounds = _public_rounds(turns)
    if all_rounds.usage.coverage < _LEAST_COVERAGE:
        return None

    # The first rows of `turns` are these views. A game's last turn has all the others in its history.
    by_game = [[*game.views("decoder")] for game in games[: int(_TRAINING_SHARE * len(games))]]
    last_rows = np.cumsum([*map(len, by_game)]) - 1
    has_token = token_history([views[-1][0] for views in by_game])
    examples = _examples(_public_rounds(turns[last_rows[-1] + 1 :]), turns[last_rows].after(), has_token)
    interceptor = BayesianInterceptor(all_rounds, _fit_weights(*examples, rng))
    interceptor.prepare(turns.lang, deck)
    return interceptor


def _public_rounds(counted: TurnBatch) -> PublicRounds:
    usage = WordUsage(Memory.of(counted), public_ratings(counted.lang), counted.deck)
    return PublicRounds(usage, counted.lang)


def _examples(public_rounds: PublicRounds, games: TurnBatch, has_token: Array) -> tuple[Floats, Floats, Integers]:
    """For each clue that is a candidate: (clues, CANDIDATES, FEATURES), (clues, CONTEXT), and which candidate it is."""
    from dwenv.agents.listeners.bayesian.model_kernel import describe_clues

    rules, parts = games.rules, []
    codes, tables = np.array(rules.codes), public_rounds.usage.tables
    for start in range(0, len(games), TURNS_AT_ONCE):
        part = slice(start, start + TURNS_AT_ONCE)
        rounds = public_rounds(games[part], has_token[part])
        keywords = positions_in(games.deck)(games.lexicon, games.known_keywords[part])
        features = np.empty((*rounds.words.shape, len(FEATURES) * CANDIDATES), np.float32)
        columns = np.full(rounds.words.shape, -1)
        describe_clues(
            tables,
            rounds,
            codes,
            Scratch.of(rules.slots, rules.code_length),
            keywords.astype(np.intp),
            features,
            columns,
        )
        game, round, place = found = np.nonzero(columns >= 0)
        context = np.column_stack([rounds.context[game, round, codes[rounds.code[game, round], place]], place])
        parts.append((features[found], context.astype(np.float32), columns[found]))
    features, context, columns = map(np.concatenate, zip(*parts, strict=True))
    return features.reshape(len(features), len(FEATURES), CANDIDATES).mT, context, columns


def _fit_weights(features: Floats, context: Floats, columns: Integers, rng: Generator) -> Weights:
    """Minimise the cross-entropy of the word that was given."""
    # Training sees standardised features. The weights that are returned take the plain ones.
    mean, scale = features[::16].mean(axis=(0, 1)), 1 / (features[::16].std(axis=(0, 1)) + 0.05)
    network = TrainableNetwork(new_network((len(FEATURES) + len(CONTEXT), HIDDEN, 1), rng, last_scale=0.1))
    linear = nn.Parameter(torch.zeros(len(FEATURES)))

    def loss() -> Tensor:
        batch = rng.integers(len(columns), size=_BATCH)
        standardised = torch.from_numpy((features[batch] - mean) * scale)
        repeated = torch.from_numpy(context[batch, None]).expand(-1, CANDIDATES, -1)
        logits = standardised @ linear + network(torch.cat([standardised, repeated], dim=2))[..., 0]
        return cross_entropy(_SHARPNESS * logits, torch.from_numpy(columns[batch]))

    minimise(loss, [linear, *network.parameters()], steps=_STEPS, learning_rate=_RATE)
    first, last = network.network().layers
    hidden, of_context = first[: len(FEATURES)].T * scale, first[len(FEATURES) :].T.copy()
    of_context[:, -1] -= hidden @ mean
    arrays = hidden, of_context, _SHARPNESS * last[:-1, 0], _SHARPNESS * linear.detach().numpy() * scale
    return Weights(*(np.ascontiguousarray(each, np.float32) for each in arrays))
