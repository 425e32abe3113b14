"""An agent's account of its choices."""

from math import ceil

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.interface.composed import ComposedAgent
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, View


class Candidate(Struct, frozen=True):
    """A turn's clues, with the speaker's estimates of being decoded and intercepted, and the value that it ranks by.

    `fits` has, for each clue that is a rated attribute, how well it fits each of the team's keywords.
    """

    clues: Words
    decoded: float
    intercepted: float
    value: float
    fits: tuple[tuple[float, ...] | None, ...] = ()


class Explanation(Struct, frozen=True):
    """`candidates` are an encoder's best turns.

    `beliefs` gives, for each slot, the keywords that an outsider would think likeliest, with their probabilities.
    """

    candidates: list[Candidate]
    beliefs: list[list[tuple[str, float]]]


def explain(agent: ComposedAgent, view: View, count: int = 5, rng: Generator | None = None) -> Explanation:
    """The `count` likeliest keywords for each slot and, for an encoder's view, `count` sets of clues.

    The first set is the one that `encode` gives with this `rng`.
    """
    speaker, turn = agent.players["encoder"], agent.turns_of([view])
    eavesdropper = speaker if hasattr(speaker, "posterior") else agent.players["interceptor"]
    posterior = eavesdropper.posterior(turn.for_interceptor())[0]
    # A posterior may cover only an even sample of a large deck.
    keywords = turn.deck[:: ceil(len(turn.deck) / posterior.shape[1])]
    beliefs = [
        [(keywords[at], float(chances[at])) for at in np.argsort(-chances, kind="stable")[:count].tolist()]
        for chances in posterior
    ]
    if not isinstance(view, EncoderView):
        return Explanation([], beliefs)
    return Explanation(speaker.candidates(turn, count, rng or np.random.default_rng(0)), beliefs)
