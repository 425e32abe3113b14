"""The quality of a generator's raw samples, with no listener to choose among them."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct

from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.rules.views import DecoderView
from dwenv.training.generator.examples import Example
from dwenv.words.spelling import fold


class Quality(Struct, frozen=True):
    """Shares of all `n` clues.

    A `usable` clue is legal and new to its game. It is `read` if `embedding` puts it in the right slot, and `novel`
    if it is no clue of the training data.
    """

    n: int
    legal: float
    usable: float
    read: float
    novel: float


def measure_quality(examples: Sequence[Example], clues: Sequence[str], trained_on: Collection[str]) -> Quality:
    """`clues` has one for each example. `trained_on` holds the folded clues of the training data."""
    listener = EmbeddingAgent()
    legal = [(each, clue) for each, clue in zip(examples, clues, strict=True) if each.view.is_legal(clue)]
    # The prompt holds people's past clues, and a copy of one would be read through no merit of the model's.
    usable = [(each, clue) for each, clue in legal if fold(clue) not in map(fold, each.view.given)]
    views = [DecoderView(lang=each.view.lang, keywords=each.view.keywords, clues=(clue,)) for each, clue in usable]
    read = sum(
        int(np.argmax(scores) == each.slot)
        for scores, (each, _) in zip(listener.score_batch(views), usable, strict=True)
    )
    novel = sum(fold(clue) not in trained_on for _, clue in usable)
    return Quality(len(clues), *(count / len(clues) for count in (len(legal), len(usable), read, novel)))
