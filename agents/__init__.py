"""Players. `make_agent` builds any of them from a spec, and `Agent` is the class to extend."""

from dwenv.agents.envs.action_agent import ActionAgent
from dwenv.agents.interface.agent import Agent, Provenance, Question
from dwenv.agents.interface.parts import Listener, Speaker
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.agents.ratings import attribute_ratings
from dwenv.agents.specs import compose, make_agent
from dwenv.agents.vectors import VectorTable, load_vectors

__all__ = [
    "ActionAgent",
    "Agent",
    "EmbeddingAgent",
    "Listener",
    "Provenance",
    "Question",
    "Speaker",
    "TurnBatch",
    "VectorTable",
    "attribute_ratings",
    "compose",
    "load_vectors",
    "make_agent",
]
