"""A warm start: before PPO, the policy learns to prefer the candidates that are most like recorded clues."""

from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from dwenv.agents.interface.lexicon import positions_in
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.speakers.broad import EXCLUDED, BroadSpeaker
from dwenv.agents.vectors import load_vectors
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays.reading import read_games
from dwenv.replays.sample import find_data
from dwenv.training.networks import minimise
from dwenv.training.revealed import RevealedTurns
from dwenv.training.speaker.ppo import ActorCritic
from dwenv.words import Deck, Vocabulary

_MOST_GAMES, _MOST_TURNS = 25_000, 20_000
_STEPS, _BATCH, _RATE = 300, 256, 1e-2
# A recorded clue is seldom a candidate itself. The target is softmax(_SHARPNESS x each candidate's cosine with it).
_SHARPNESS = 20.0


def recorded_turns(path: PathLike, lang: str, deck: Deck, vocabulary: Vocabulary, held_out: Deck | None) -> TurnBatch:
    """With their clues and codes. None has a held-out keyword."""
    turns = RevealedTurns.of(
        islice(read_games(find_data(path, lang), split="train"), _MOST_GAMES), deck, vocabulary
    ).turns
    if turns.lang != lang:
        raise DwenvError(f"{path}: its games are in {turns.lang}, and the training in {lang}")
    if held_out:
        turns = turns[(positions_in(held_out)(turns.lexicon, turns.known_keywords) < 0).all(axis=1)]
    if not len(turns):
        raise DwenvError(f"{path}: every game has a held-out keyword, so there is nothing to imitate")
    return turns[:_MOST_TURNS]


def imitate(actor: ActorCritic, turns: TurnBatch, rng: Generator) -> None:
    choices = BroadSpeaker(network=actor.policy.network()).choose(replace(turns, clues=turns.clues[:, :0]), rng)
    table = load_vectors("tuned", turns.lang)
    features, utility = torch.from_numpy(choices.features), torch.from_numpy(choices.utility)
    recorded = turns.clues[np.arange(len(turns))[:, None], choices.order]

    def loss() -> Tensor:
        batch = rng.integers(len(turns), size=_BATCH)
        # (turns, clues, candidates)
        cosines = turns.vectors(table, choices.words[batch]) @ turns.vectors(table, recorded[batch])[..., None]
        is_excluded = utility[batch] <= EXCLUDED
        target = (_SHARPNESS * torch.from_numpy(cosines[..., 0])).masked_fill(is_excluded, EXCLUDED).softmax(dim=2)
        return -(target * actor.log_probabilities(features[batch], utility[batch])).sum(dim=2).mean()

    minimise(loss, actor.policy.parameters(), steps=_STEPS, learning_rate=_RATE)
