"""The environments and wrappers that need agents or word vectors."""

from dwenv.agents.envs.players import VectorPlayers
from dwenv.agents.envs.wrappers import SnapToWord, with_ratings, with_similarities, with_word_vectors

__all__ = ["SnapToWord", "VectorPlayers", "with_ratings", "with_similarities", "with_word_vectors"]
